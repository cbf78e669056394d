local dialect = require("benchbox.platform.dialect")
local fs = require("benchbox.fs")
local json = require("benchbox.json")
local public_names = require("spec.support.public_names")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")

-- By type, the keys that a script may write or read.
local FORMS = {
  Scenario = [[queries name title description tags scale options platform_options setup context session teardown cold
    stream warmup iterations load thresholds events targets metrics verify notes export variants probe allow_errors]],
  Query = "id sql params run before after expect read_only weight think keying on allow_errors",
  OptionSpec = "default type choices secret identifying stored help env required",
  ParamsFile = "file order types header delimiter",
  DataOptions = "format quote escape encoding columns",
  LoadSpec = "connections threads duration requests rate arrivals users think keying mix connect prepared groups stages",
  GroupSpec = "queries on deferred connections users rate",
  Event = "at id sql run every on",
  MetricSpec = "kind sql delta on value merge unit better headline",
  HookResult = "queries groups metrics bundle",
  Db = "execute query value try load script transaction pipeline on platform dialect options connection send state",
  Context = "options scale seed phases platform dialect random data connection shard iteration user state count record defer unique",
  Random = "int float zipfian gaussian choice string uuid bytes timestamp exponential weighted words permute",
  DatasetTable = "name columns key indexes parts grows create",
  Dataset = "build sql schema check_indexes",
  AdapterForm = [[api name title summary extends options connect dialect dialect_of load classify settings observe
    observe_timeout explain counters flush_counters waits sizes probe blocking billed mode conformance]],
  DialectForm = table.concat(tables.sorted_keys(dialect.FIELDS), " "),
}

local SCENARIO = [[
---@type benchbox.Scenario
return {
  options = { rows = 100000, engine = { default = "a", choices = { "a", "b" } }, key = { default = "", secret = true } },
  tags = { commit = "abc" },
  targets = { replica = "postgres://replica/app" },
  queries = {
    { id = "view", sql = "SELECT ?", params = { file = "ids.csv", order = "cycle" }, on = "replica" },
    { id = "buy", think = { mean = "2s" }, run = function(db, ctx)
        db:transaction(function()
          if db:execute("SELECT ?, ?", ctx.random:uuid(), benchbox.bytes("a")) == 0 then ctx:count("sold_out") end
          return benchbox.rollback
        end)
        db:on("replica"):load("t", "*.gz", { format = "text", quote = false })
      end },
    { id = "report", sql = "SELECT 42", read_only = true, expect = { value = 42 } },
  },
  load = { duration = "60s", groups = { web = { queries = { "view" }, users = 10, rate = { from = 1, to = 5 } } } },
  events = { { at = "10s", id = "vacuum", sql = "VACUUM" } },
  metrics = {
    sold_out = { kind = "count" },
    sales = { headline = true, value = function(result) return 60 * result.queries.buy.throughput_per_s end },
  },
  thresholds = { view = { p99_ms = 20 }, sales = { min = 1000 } },
  verify = function(db) return db:value("SELECT 1") >= 0, "negative" end,
}]]

local ADAPTER = [[
local service = require("benchbox.service")
---@type benchbox.AdapterForm
return {
  api = 1,
  name = "mine",
  options = service.options({ key = { secret = true }, ca_file = false }),
  connect = function(options)
    return service.connect(options, {
      execute = function(statement, sql) statement:request({ body = sql, rows = { path = "rows" } }) end,
    })
  end,
  dialect = { begin = false, index = false, year = function(date) return "year(" .. date .. ")" end },
  explain = false,
  observe = function(db) return { version = db:value("SELECT version()") } end,
}]]

describe("the installed type stubs #linters #slow", function()
  local dir, findings

  local function reads_of_every_name()
    local lines = { "---@diagnostic enable: no-unknown" }
    for module, names in pairs(public_names) do
      for _, name in ipairs(names) do
        lines[#lines + 1] = ("do local value = require(%q).%s; print(value) end"):format(module, name)
      end
    end
    for _, name in ipairs(public_names.benchbox) do
      lines[#lines + 1] = ("do local value = benchbox.%s; print(value) end"):format(name)
    end
    for form, keys in pairs(FORMS) do
      for key in keys:gmatch("%S+") do
        lines[#lines + 1] = ("do local value = (_G.given --[[@as benchbox.%s]]).%s; print(value) end"):format(form, key)
      end
    end
    return table.concat(lines, "\n")
  end

  lazy_setup(function()
    dir = shell.folder()
    dir:write("user/scenario.lua", SCENARIO)
    dir:write("user/adapter.lua", ADAPTER)
    dir:write("user/bare.lua", '---@type benchbox.AdapterForm\nreturn { api = 1, name = "a", extends = "sqlite" }')
    local reads = reads_of_every_name()
    dir:write("user/names.lua", reads)
    dir:write("user/absent_names.lua", (reads:gsub("; print", "_absent; print")))
    dir:write("user/wrong_scenario.lua", (SCENARIO:gsub("ctx:count", "ctx:cuont")))
    dir:write("user/wrong_adapter.lua", (ADAPTER:gsub("statement:request", "statement:reqeust")))
    dir:write(
      "user/.luarc.json",
      json.encode({
        ["runtime.version"] = "Lua 5.4",
        ["workspace.library"] = { dir.path .. "/installed/share/benchbox/types" },
        ["diagnostics.neededFileStatus"] = { ["no-unknown"] = "Any" },
      })
    )
    local result = dir:sh(
      [[cmake --install "$(dirname "$BENCHBOX")" --component types --prefix installed &&
      "$BENCHBOX_TEST_LUA_SERVER" --check=user --checklevel=Warning --check_format=json --logpath=log --metapath=meta]]
    )
    assert(fs.stat(dir.path .. "/log/check.json"), result.stdout .. result.stderr)
    findings = {}
    for uri, list in pairs(json.decode(dir:read("log/check.json"))) do
      local name, lines = uri:match("[^/]*$"), {}
      for line in dir:read("user/" .. name):gmatch("([^\n]*)\n?") do
        lines[#lines + 1] = line
      end
      findings[name] = {}
      for _, finding in ipairs(list) do
        findings[name][lines[finding.range.start.line + 1]] = finding.message
      end
    end
  end)

  lazy_teardown(function() fs.remove_tree(dir.path) end)

  it("know every name of a public module and every key of a form, and no other", function()
    assert.is_nil(findings["names.lua"])
    for line in dir:read("user/absent_names.lua"):gmatch("\n([^\n]+)") do
      assert.message(line).truthy(findings["absent_names.lua"][line] or line:find("HookResult"))
    end
  end)

  it("pass a scenario and an adapter, and find a misspelt method in each", function()
    assert.same({}, { findings["scenario.lua"], findings["adapter.lua"], findings["bare.lua"] })
    assert.matches("cuont", json.encode(findings["wrong_scenario.lua"]))
    assert.matches("reqeust", json.encode(findings["wrong_adapter.lua"]))
  end)
end)
