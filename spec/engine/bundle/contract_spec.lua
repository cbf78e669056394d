-- The client-link and execution-environment contracts: on our own fixtures, and on the BenchBox project's if at hand.
local bundle = require("benchbox.bundle")
local json = require("benchbox.json")
local reader = require("benchbox.result.read")
local sample = require("spec.support.sample")
local shell = require("spec.support.shell")

local function at(value, path)
  return sample.get(value, (path:gsub("%.(%d+)%.", function(index) return "." .. index + 1 .. "." end)))
end

local function check_examples(examples)
  for _, example in ipairs(examples) do
    it(example.title .. " is valid, is read as it stands, and is already public", function()
      local value = sample.bundle({ environment = example.blocks.environment or example.blocks })
      sample.with(value.platform, example.blocks.platform)
      assert.same({}, bundle.validate(value))
      assert.same(value, bundle.sanitize(value))
      local view = reader.normalize(value)
      for _, section in ipairs({ "environment", "platform" }) do
        for name, block in pairs(value[section]) do
          for key, stated in pairs(type(block) == "table" and block or {}) do
            if stated ~= json.null then assert.same(stated, view[section][name][key]) end
          end
        end
      end
    end)
  end
end

local function check_environments(path)
  local function bundle_of(case)
    local value =
      sample.bundle({ environment = sample.copy(case.execution_environment), ["platform.name"] = case.platform })
    value.environment.system_profile = case.system_profile
    for key, block in pairs(case) do
      if key:find("^platform_") then value.platform[key:sub(10)] = block end
    end
    return value
  end

  for _, case in ipairs(json.decode(shell.read(path)).cases) do
    it(case.id .. " is read", function()
      assert.same({}, bundle.validate(bundle_of(case)))
      local view = reader.normalize(bundle_of(case))
      for place, expected in pairs(case.assertions) do
        assert.equal(expected, at(view, place), place)
      end
    end)

    it(case.id .. " is anonymized", function()
      local value = bundle_of(case)
      local public = bundle.sanitize(value)
      if not case.public_export then return assert.same(value, public) end
      assert.same({}, bundle.validate(public))
      for _, private in ipairs(case.public_export.absent) do
        assert.not_matches(private, json.encode(public), 1, true)
      end
      for place, prefix in pairs(case.public_export.prefixes) do
        assert.equal(prefix, at(public, place):sub(1, #prefix), place)
      end
    end)
  end
end

describe(
  "our example",
  function() check_examples(json.decode(shell.read("spec/engine/bundle/contract/examples.json"))) end
)

describe("our environment", function() check_environments("spec/engine/bundle/contract/environments.json") end)

describe("a contract's example", function()
  local folder = shell.shared("contract")
  if not folder then return pending("needs the shared folder") end

  local examples = {}
  for _, name in ipairs({ "client-link.txt", "execution-environment.txt" }) do
    for title, text in shell.read(folder .. "/" .. name):gmatch("([^\n]+)\n\n({\n.-\n})") do
      examples[#examples + 1] = { title = title, blocks = assert(json.decode(text)) }
    end
  end

  it("is found six times", function() assert.equal(6, #examples) end)

  check_examples(examples)
end)

describe("a golden environment", function()
  local path = shell.shared("bundles/environment/environment_capture_schema_cases.json")
  if not path then return pending("needs the shared folder") end
  check_environments(path)
end)
