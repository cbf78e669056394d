local conformance = require("spec.support.conformance")
local postgres = require("spec.support.postgres")
local shell = require("spec.support.shell")

-- SQLite's adapter, whose keys, methods and results are its own to remove.
local WHOLE = [[
local sqlite = benchbox.adapter("sqlite")
local own = benchbox.merge(sqlite, { name = "less", dialect = benchbox.merge(sqlite.own_dialect) })
own.lineage, own.own_dialect = nil, nil
local absent = {}
function own.connect(options, context)
  local real, connection = assert(sqlite.connect(benchbox.merge({ path = ":memory:" }, options), context)), {}
  for name in ("close state info reuse_statements begin_load load_chunk end_load"):gmatch("%%S+") do
    if not absent[name] then connection[name] = function(_, ...) return real[name](real, ...) end end
  end
  function connection.execute(_, sql, parameters, on_row)
    local count, ns, details = real:execute(sql, parameters, on_row)
    if not count then return nil, { class = ns.class, message = ns.message, code = not absent.code and ns.code or nil } end
    if absent.types and details then details.types = nil end
    return count, not absent.time and ns or nil, (on_row or not absent.details) and details or nil
  end
  return connection
end
%s
return own]]

local function conform(adapter, skip)
  local folder <close> = shell.folder()
  folder:write("adapter.lua", adapter)
  return conformance.run({ platform = "adapter.lua", skip = skip }, folder)
end

describe("benchbox conform, on what the manual calls optional #slow", function()
  local REMOVALS = {
    ["own.%s = nil"] = "title summary schemes load settings explain counters sizes observe_timeout blocking",
    ["own.dialect.%s = nil"] = "binary syntax is_setting required_columns create_table index indexes analyze exclusively",
    ["absent.%s = true"] = "close info reuse_statements time details types code",
    -- SQLite's `load` and `observe` themselves ask for these.
    ["own.load, own.dialect.exclusively, absent.%s = nil, nil, true"] = "state",
    ["own.observe, own.%s = nil, nil"] = "observe options",
  }
  for removal, names in pairs(REMOVALS) do
    for name in names:gmatch("%S+") do
      it("fails nothing after " .. removal:format(name), function()
        local result = conform(WHOLE:format(removal:format(name)), "tpch,timeout")
        assert.message(result.stdout .. result.stderr).equal(0, result.status)
      end)
    end
  end

  it("fails nothing with only 'execute' and the platform's placeholders #postgres", function()
    local db <close> = postgres.database()
    local result = conform(
      ([[
      local function connect()
        local real = assert(require("benchbox.connection").open("postgres", (require("benchbox.connection").parse_conninfo(%q))))
        return { execute = function(_, sql, parameters, on_row)
          local count, problem, details = real:execute(sql, parameters, on_row)
          if not count then return nil, { class = problem.class, message = problem.message } end
          return count, nil, on_row and { columns = details.columns }
        end }
      end
      return { api = 1, name = "bare", connect = connect, dialect = { placeholder = function(n) return "$" .. n end } }
    ]]):format(db.url),
      "tpch"
    ) -- Without indexes, it takes minutes.
    assert.message(result.stdout .. result.stderr).equal(0, result.status)
    assert.same({ "bytes", "environment", "tpch" }, result.skipped)
    assert.matches("environment +[^\n]*give the connection an 'info'", result.stdout)
  end)

  it("skips tpch for a slow query only if the dialect makes no indexes", function()
    local SLOW_Q13 =
      [[own.dialect.standard = function(query) return query:find("c_count") and "SELECT slow" or query end
      function own.classify(problem) return problem.message:find("slow") and "timeout" or nil end
      ]]
    -- The indexes are made all the same, to keep the spec short.
    local without = conform(WHOLE:format(SLOW_Q13 .. "own.dialect.analyze, own.dialect.index = own.dialect.index, nil"))
    assert.message(without.stdout).equal(0, without.status)
    assert.matches("skipped tpch +query 13 timed out; give the dialect 'index'", without.stdout)
    assert.same({ "tpch" }, conform(WHOLE:format(SLOW_Q13)).FAILED)
  end)

  describe("binding", function()
    local function binding(lacks, change)
      local altered = ([[
        own.conformance = benchbox.merge(sqlite.conformance, { lacks = { %s = "it has none" } })
        local connect = own.connect
        function own.connect(...)
          local connection = assert(connect(...))
          local execute = connection.execute
          function connection.execute(self, sql, parameters, on_row)
            %s
            return execute(self, sql, parameters, on_row)
          end
          return connection
        end]]):format(lacks, change)
      return conform(WHOLE:format(altered), "tpch,timeout,load_test").stdout:match("(%a+) +binding ")
    end

    it("spares big integers only on a platform that lacks them", function()
      local ROUNDS = 'if sql:find("big = ?", 1, true) then parameters = { parameters[1] + 0.0, n = 1 } end'
      assert.same({ "ok", "FAILED" }, { binding("integers", ROUNDS), binding("booleans", ROUNDS) })
    end)

    it("spares booleans only on a platform that lacks them, and where a condition is no value", function()
      local REFUSES = 'sql = sql:gsub("%(id = 2%)", "not a value")'
      assert.same({ "ok", "FAILED" }, { binding("booleans", REFUSES), binding("integers", REFUSES) })
      local MISBINDS = 'if parameters and parameters[1] == true then parameters = { "true", n = 1 } end'
      assert.equal("FAILED", binding("booleans", MISBINDS))
    end)
  end)

  for removal, advice in pairs({
    ["own.dialect.list_tables = nil"] = "give the dialect 'list_tables'",
    ["own.dialect.create_schema = nil"] = "Give the dialect 'create_schema'",
    ["own.dialect.qualify = nil"] = "'qualify' or 'create_table'",
    ["own.conformance = { lacks = sqlite.conformance.lacks }"] = "give 'conformance.drop_schema'",
    ["own.conformance = { drop_schema = function() end }"] = "say why in 'conformance.lacks.booleans'",
    ['own.load, own.dialect.begin = nil, function() return "START" end'] = "set 'begin = false'",
  }) do
    it("names the key that a platform needs after " .. removal, function()
      local result = conform(WHOLE:format(removal), "tpch,timeout,load_test")
      assert.equal(1, result.status)
      assert.matches(advice, result.stdout, 1, true)
    end)
  end
end)
