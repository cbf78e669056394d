local dialect = require("benchbox.platform.dialect")
local public_names = require("spec.support.public_names")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")

local function section(page, heading)
  local text = shell.read("docs/" .. page) .. "\n## "
  local _, last = text:find("\n## " .. heading .. "\n", 1, true)
  assert(last, ("%s has no section %s"):format(page, heading))
  return text:match("(.-)\n## ", last)
end

---The names in the first column of a text's tables: true for one with a signature. Methods are left out.
local function names_in(text)
  local found = {}
  for cell in text:gmatch("\n| (`[^|]*)") do
    for name, following in cell:gmatch("`([%w_]+)([(`])") do
      found[name] = following == "("
    end
  end
  return found
end

local function assert_describes(text, values, internal)
  local described = names_in(text)
  for name, value in pairs(values) do
    if not (internal or ""):find("`" .. name .. "`", 1, true) then
      assert.message(name .. " needs a row, or to be listed as internal").not_nil(described[name])
      assert
        .message(name .. " has a signature only if it is a function")
        .equal(type(value) == "function", described[name])
    end
  end
  for name in pairs(described) do
    assert.message(name .. " is described, but does not exist").not_nil(values[name])
  end
end

describe("the manual's reference", function()
  local OWN_PAGES = {
    ["benchbox.service"] = function() return section("service.md", "Functions") end,
    ["benchbox.dataset"] = function() return section("datasets.md", "Reference"):match("^(.-\n)\n| A def") end,
  }

  for module, names in pairs(public_names) do
    it("describes every name in " .. module, function()
      local text, values = section("modules.md", "`" .. module .. "`"), {}
      for _, name in ipairs(names) do
        values[name] = require(module)[name]
      end
      if module == "benchbox" then values.read_part = print end -- The loader of scripts adds it.
      assert_describes(OWN_PAGES[module] and OWN_PAGES[module]() or text, values, text:match("\nInternal: .*"))
    end)
  end

  it("lists as internal no name that a built-in adapter or scenario uses", function()
    local folder <close> = shell.folder()
    local sources =
      folder:sh('find "$ROOT/adapters" "$ROOT/scenarios" -name "*.lua" | xargs cat', { ROOT = shell.root })
    assert.matches("bulk%.insert%(", sources.stdout)
    for line in shell.read("docs/modules.md"):gmatch("\nInternal: ([^\n]*)") do
      for name in line:gmatch("`([%w_]+)`") do
        assert.message(name).is_nil(sources.stdout:find("[%w_]%." .. name .. "%("))
      end
    end
  end)

  it(
    "describes every function of service.staging",
    function() assert_describes(section("service.md", "Staging"), require("benchbox.service").staging) end
  )

  it("describes every key of a dialect", function()
    local described = names_in(shell.read("docs/dialect.md"))
    for _, key in ipairs(tables.sorted_keys(dialect.FIELDS)) do
      assert.message(key).equal(dialect.FIELDS[key]:find("function") ~= nil, described[key])
    end
  end)

  it("names every key that the types give an adapter, a protocol and their parts", function()
    local INTERNAL = { lineage = true, own_dialect = true, in_on_row = true, stored = true }
    for page, sources in pairs({
      ["adapters.md"] = {
        ["benchbox/platform/adapter"] = { "Adapter", "OptionSpec", "ConnectContext" },
        ["benchbox/environment/init"] = { "Observation" },
        ["types/adapter_api"] = { "Details" },
      },
      ["conformance.md"] = { ["benchbox/platform/adapter"] = { "ConformanceSpec" } },
      ["dialect.md"] = { ["benchbox/platform/dialect"] = { "IndexDialect" }, ["types/sql"] = { "Syntax" } },
      ["datasets.md"] = { ["benchbox/db/dataset"] = { "DatasetTable" } },
      ["service.md"] = {
        ["benchbox/service/init"] = { "Protocol", "ServiceConnection" },
        ["benchbox/service/channel"] = { "Service", "Request" },
        ["benchbox/service/statement"] = { "Statement", "RowLayout" },
      },
    }) do
      local text = shell.read("docs/" .. page)
      for path, classes in pairs(sources) do
        for _, class in ipairs(classes) do
          local fields = shell.read("lua/" .. path .. ".lua"):match("@class benchbox%." .. class .. "%f[%W](.-)\n[^-]")
          for key in assert(fields, class):gmatch("@field ([%w_]+)") do
            local is_named = key == "package" or INTERNAL[key] or text:find("[`.]" .. key .. "[`(]")
            assert.message(("%s lacks %s of %s"):format(page, key, class)).truthy(is_named)
          end
        end
      end
    end
  end)
end)
