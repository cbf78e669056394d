---What every adapter's spec asserts. Both functions take a platform: { platform = "name or URL", options = { k = v },
---env = { NAME = value } }.
local assert = require("luassert")
local json = require("benchbox.json")
local option = require("benchbox.platform.option")
local shell = require("spec.support.shell")

local conformance = {}

local function arguments(platform, ...)
  local words = { ... }
  table.move({ "-p", platform.platform }, 1, 2, #words + 1, words)
  for name, value in pairs(platform.options or {}) do
    table.move({ "--platform-option", name .. "=" .. tostring(value) }, 1, 2, #words + 1, words)
  end
  return words
end

---Runs the command, leaving out the checks in `platform.skip` ("a,b"). The result also has `ok`, `FAILED` and
---`skipped`: the names of those checks, in order.
function conformance.run(platform, folder)
  local own <close> = not folder and shell.folder() or nil
  local words = arguments(platform, "conform", "--yes", "--skip", platform.skip or "")
  local result = (folder or own):benchbox(words, platform.env)
  result.ok, result.FAILED, result.skipped = {}, {}, {}
  for outcome, name in result.stdout:gmatch("%f[^\n\0](%a+) +([%l_]+) ") do
    table.insert(result[outcome], name)
  end
  return result
end

---Asserts that no check fails, and that exactly these are skipped:
---`conformance.passes({ platform = "sqlite" }, { "booleans", "decimals" })`.
function conformance.passes(platform, skipped)
  local result = conformance.run(platform)
  assert.message(result.stdout .. result.stderr).equal(0, result.status)
  assert.same(skipped or {}, result.skipped)
  assert.equal("clean_up", result.ok[#result.ok])
end

local SCENARIO = [[
local function every_value(db, ctx)
  local values = { ctx.options.api_token }
  for _, value in pairs(db.options) do values[#values + 1] = tostring(value) end
  return values
end
return {
  options = { api_token = "" },
  queries = {
    { id = "fine", sql = "SELECT 1" },
    { id = "raised", run = function(db, ctx) error("planted " .. table.concat(every_value(db, ctx), " and ")) end },
    { id = "refused", run = function(db, ctx)
      local messages = {}
      for _, value in ipairs(every_value(db, ctx)) do
        local _, problem = db:try("SELECT 1 FROM " .. db.dialect.quote(value))
        messages[#messages + 1] = problem and problem.message:sub(1, 300):match("^(.*)%s") or nil
      end
      error(table.concat(messages, " and ", 1, math.min(#messages, 10)))
    end },
  },
}]]

-- Reaches nothing, so that every option can hold a marker at once.
local UNPLUGGED = [[
return { api = 1, name = "unplugged", extends = %q, observe = function() return {} end,
  connect = function() return { execute = function() return 1, 1000 end, close = function() end } end }]]

local TOKEN = "planted-scenario-token-5c1e"

local function markers_of(adapter, options)
  local targets, secrets, identifiers = require("benchbox.platform.target"), { TOKEN }, {}
  for name, value in pairs(options) do
    local spec = adapter.options[name]
    local telling = type(value) == "string" and #value >= 6 and value ~= spec.default
    if telling and targets.is_secret(name, spec) then
      -- Of a key in PEM, its first line of data.
      secrets[#secrets + 1] = value:match("^%-%-%-%-%-[^\n]*\n([^\n]+)") or value
    elseif telling and spec.identifying and value ~= "127.0.0.1" and value ~= "localhost" then
      identifiers[#identifiers + 1] = value
    end
  end
  return secrets, identifiers
end

local function assert_absent(markers, text, place)
  for _, marker in ipairs(markers) do
    local at = text:find(marker, 1, true)
    assert(not at, at and ("%s is in %s: %s"):format(marker, place, text:sub(math.max(at - 200, 1), at + 200)))
  end
end

local function assert_hidden(folder, platform, secrets, identifiers)
  local function run(...)
    local words = arguments(platform, "planted.lua", "--warmup", "0", "--iterations", "1", "--locality", "off", ...)
    table.move({ "--set", "api_token=" .. TOKEN, "--verbose" }, 1, 3, #words + 1, words)
    local result = folder:benchbox(words, platform.env)
    assert_absent(secrets, result.stdout .. result.stderr, "the output of " .. table.concat({ ... }, " "))
    return result
  end
  for _, flags in ipairs({ { "-o", "-" }, { "-o", "-", "--private" } }) do
    local result = run(table.unpack(flags))
    local bundle = assert(json.decode(result.stdout), result.stderr)
    assert.message(result.stderr).equal(1, bundle.summary.queries.passed)
    assert.matches("planted ", bundle.errors[1].message)
    if not flags[3] then assert_absent(identifiers, result.stdout, "the public bundle") end
  end
  assert.matches("SELECT 1", run("--dry-run").stdout)
end

---Asserts that no secret reaches any output, and no identifier a public bundle. First with the options given, which
---must connect and should have values that occur nowhere else; then, without connecting, with a marker in every
---secret and identifying option. `platform.secrets` and `platform.identifiers` list more values to look for.
function conformance.keeps_secrets(platform)
  local adapters, targets = require("benchbox.platform.adapter"), require("benchbox.platform.target")
  local folder <close> = shell.folder()
  folder:write("planted.lua", SCENARIO)
  local given = {}
  for name, value in pairs(platform.options or {}) do
    given[name] = tostring(value)
  end
  local target = targets.resolve({ platform = platform.platform, options = given })
  local adapter = adapters.find(target.reference)
  local secrets, identifiers = markers_of(adapter, target.options)
  table.move(platform.secrets or {}, 1, #(platform.secrets or {}), #secrets + 1, secrets)
  table.move(platform.identifiers or {}, 1, #(platform.identifiers or {}), #identifiers + 1, identifiers)
  assert_hidden(folder, platform, secrets, identifiers)

  local marked = {}
  for name, spec in pairs(adapter.options) do
    local private = (spec.identifying or targets.is_secret(name, spec)) and option.type_of(spec) == "string"
    marked[name] = private and not spec.choices and "zq7" .. name:gsub("_", "") .. "x9marker" or target.options[name]
  end
  folder:write("unplugged.lua", UNPLUGGED:format(target.reference))
  assert_hidden(folder, { platform = "unplugged.lua", options = marked }, markers_of(adapter, marked))
end

return conformance
