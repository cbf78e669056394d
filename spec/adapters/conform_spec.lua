local conformance = require("spec.support.conformance")
local shell = require("spec.support.shell")

-- SQLite, with `spoil(sql, parameters, on_row, execute)` in place of each execution.
local BROKEN = [[
local sqlite = require("benchbox.platform.adapter").find("sqlite")
local function each_value(change)
  return function(sql, parameters, on_row, execute)
    return execute(sql, parameters, on_row and function(row)
      for index, value in ipairs(row) do row[index] = change(value) end
      on_row(row)
    end)
  end
end
local own = { api = 1, name = "broken", extends = "sqlite" }
local spoil
%s
own.connect = own.connect or function(options, context)
  local real = assert(sqlite.connect(options, context))
  local function execute(...) return real:execute(...) end
  return setmetatable({
    execute = spoil and function(_, sql, parameters, on_row) return spoil(sql, parameters, on_row, execute) end,
  }, { __index = function(_, name) return function(_, ...) return real[name](real, ...) end end })
end
return own]]

local function conform(fault, skip)
  local folder <close> = shell.folder()
  folder:write("broken.lua", BROKEN:format(fault))
  return conformance.run({ platform = "broken.lua", skip = skip }, folder)
end

local function on_load(pattern, replacement)
  return ([[own.load = function(db, name, source)
    local function next() local chunk = source:next(); return chunk and (chunk:gsub(%q, %q)) end
    return sqlite.load(db, name, { columns = source.columns, next = next })
  end]]):format(pattern, replacement)
end

-- The check that must notice, the fault, and its code.
local FAULTS = {
  { "connect", "cannot connect", [[own.connect = function() return nil, "refused" end]] },
  {
    "integers",
    "rounds big integers",
    [[spoil = each_value(function(v) return math.type(v) == "integer" and math.tointeger(v + 0.0) or v end)]],
  },
  {
    "floats",
    "prints floats with 14 digits",
    [[spoil = each_value(function(v) return math.type(v) == "float" and tonumber(tostring(v)) or v end)]],
  },
  {
    "explain",
    "puts a literal in an operator",
    [[own.explain = function(_, sql) return { analyzed = false, root = { operator = sql } } end]],
  },
  {
    "explain",
    "executes a write to explain it",
    [[own.explain = function(db, sql, parameters, how)
      if not parameters then db:execute(sql) end
      return sqlite.explain(db, sql, parameters, how)
    end]],
  },
  {
    "counters",
    "has a counter that falls",
    [[local n = 9; own.counters = function() n = n - 1; return { commits = n } end]],
  },
  {
    "waits",
    "makes up a class of wait",
    [[own.waits = function() return { { class = "disk", event = "a", sessions = 1 } } end]],
  },
  { "sizes", "gives a size as text", [[own.sizes = function() return { { table = "numbers", bytes = "8 kB" } } end]] },
  { "booleans", "hides that it lacks booleans", [[own.conformance = { lacks = { decimals = "floats" } }]] },
  { "decimals", "hides that it lacks decimals", [[own.conformance = { lacks = { booleans = "integers" } }]] },
  {
    "dates",
    "adds a time to dates",
    [[spoil = each_value(function(v) return tostring(v):find("^%d+-%d+-%d+$") and v .. " 00:00" or v end)]],
  },
  { "nulls", "gives NULL as text", [[spoil = each_value(function(v) return v == benchbox.null and "" or v end)]] },
  {
    "columns",
    "takes names from the first row",
    [[spoil = function(sql, parameters, on_row, execute)
      local count, ns, details = execute(sql, parameters, on_row)
      if count == 0 and sql:find("zebra") then details.columns = {} end
      return count, ns, details
    end]],
  },
  {
    "binding",
    "doubles backslashes",
    [[own.dialect = { bind = function(fragments, values)
      for i = 1, values.n do if type(values[i]) == "string" then values[i] = values[i]:gsub("\\", "\\\\") end end
      return table.concat(fragments, "?"), values
    end }]],
  },
  {
    "placeholders",
    "rewrites every question mark",
    [[spoil = function(sql, parameters, on_row, execute) return execute(sql:gsub("'%?'", "'$1'"), parameters, on_row) end]],
  },
  { "load", "loads empty text as NULL", on_load(',""\n', ",\n") },
  {
    "load_file",
    "ignores the order of columns",
    [[own.load = function(db, name, source) return sqlite.load(db, name, { next = source.next }) end]],
  },
  {
    "row_counts",
    "counts only the first page",
    [[spoil = function(sql, parameters, on_row, execute)
      local count, ns, details = execute(sql, parameters, on_row)
      return count and math.min(count, 10000), ns, details
    end]],
  },
  {
    "errors",
    "takes an error for an empty result",
    [[spoil = function(sql, parameters, on_row, execute)
      local count, ns, details = execute(sql, parameters, on_row)
      if count then return count, ns, details end
      return 0, 1000
    end]],
  },
  {
    "timeout",
    "is unusable after a timeout",
    [[local stuck = false
    spoil = function(sql, parameters, on_row, execute)
      if stuck then stuck = false; return nil, "another command is in progress" end
      local count, problem, details = execute(sql, parameters, on_row)
      stuck = not count and problem.class == "timeout"
      return count, problem, details
    end]],
  },
  {
    "timeout",
    "ignores the deadline",
    [[own.conformance = { slow = "SELECT 'slow'" }
    spoil = function(sql, parameters, on_row, execute)
      if sql ~= own.conformance.slow then return execute(sql, parameters, on_row) end
      os.execute("sleep 0.6")
      return 1, 600000000
    end]],
  },
  {
    "transactions",
    "commits instead of rolling back",
    [[spoil = function(sql, parameters, on_row, execute)
      return execute(sql == "ROLLBACK" and "COMMIT" or sql, parameters, on_row)
    end]],
  },
  {
    "load_test",
    "binds a prepared statement only once",
    [[local first
    spoil = function(sql, parameters, on_row, execute)
      if sql:find("n = %?") then first = first or parameters; parameters = first end
      return execute(sql, parameters, on_row)
    end]],
  },
  { "probe", "has a probe that fails", [[own.probe = { statement = "SELECT nothing" }]] },
  { "environment", "fails to observe", [[own.observe = function(db) db:query("SELECT nothing") end]] },
  { "bundle", "makes an invalid bundle", [[own.observe = function() return { cloud = { source = "guess" } } end]] },
  {
    "tpch",
    "reads years wrongly",
    [[own.dialect = { year = function(date) return "substr(" .. date .. ", 1, 3)" end }]],
  },
  {
    "bytes",
    "binds binary values as text",
    [[own.dialect = { binary = "BLOB" }
    spoil = function(sql, parameters, on_row, execute)
      if parameters then parameters[1] = tostring(parameters[1]) end
      return execute(sql, parameters, on_row)
    end]],
  },
  {
    "clean_up",
    "cannot drop tables",
    [[own.dialect = { drop_table = function() end,
      create_schema = function(db, schema) db:execute("CREATE TABLE " .. schema .. "__t (n)") end }]],
  },
}

describe("benchbox conform", function()
  for _, fault in ipairs(FAULTS) do
    local check, title, code = table.unpack(fault)
    it(("fails '%s' for an adapter that %s"):format(check, title), function()
      local others = {}
      for _, each in ipairs(FAULTS) do
        if each[1] ~= check and each[1] ~= "connect" and each[1] ~= "clean_up" then others[#others + 1] = each[1] end
      end
      local result = conform(code, table.concat(others, ","))
      assert.message(result.stdout .. result.stderr).same({ check }, result.FAILED)
      assert.equal(1, result.status)
      assert.message(result.stdout).equal(check ~= "connect", result.stdout:find("FAILED[^\n]*\n +%S") ~= nil)
      assert.message(result.stdout).equal(check == "connect" and 0 or check == "clean_up" and 1 or 2, #result.ok)
    end)
  end

  it("leaves out the check of a key that the adapter lacks, and skips one that the server refuses", function()
    local result =
      conform([[own.explain = false; own.sizes = function(db) db:query("SELECT * FROM catalog") end]], "timeout,tpch")
    assert.equal(0, result.status)
    assert.matches("skipped sizes +no such table: catalog\n", result.stdout)
    assert.not_matches(" explain ", result.stdout)
  end)

  it("shows why each check is skipped", function()
    local result = conform([[own.dialect = { begin = false }]], "tpch,timeout,load_test")
    assert.matches("skipped booleans +SQLite gives 1 and 0\n", result.stdout)
    assert.matches("skipped transactions +the dialect has none\n", result.stdout)
    assert.matches("skipped tpch +%-%-skip\n", result.stdout)
  end)

  it("refuses a check that does not exist, and a lack without a reason", function()
    local result = conform("", "tcph")
    assert.equal(2, result.status)
    assert.matches("tpch", result.stderr)
    assert.matches("must say why", conform([[own.conformance = { lacks = { dates = true } }]]).stderr)
  end)

  it("does not connect to a billed platform unasked", function()
    local folder <close> = shell.folder()
    folder:write("billed.lua", BROKEN:format([[own.billed = true; own.connect = function() os.exit(9) end]]))
    local result = folder:benchbox({ "conform", "-p", "billed.lua" })
    assert.equal(2, result.status)
    assert.matches("Add %-%-yes", result.stderr)
  end)

  it("cleans up after Ctrl-C", function()
    local folder <close> = shell.folder()
    local result = folder:sh([[
      "$BENCHBOX" conform -p sqlite:app.db >log &
      until grep -q errors log; do sleep 0.01; done
      kill -TERM $!; wait $!; status=$?; cat log; exit $status]])
    assert.equal(143, result.status)
    assert.matches("skipped tpch +SIGTERM", result.stdout)
    assert.matches("ok +clean_up", result.stdout)
  end)
end)

describe("the planted-secret check", function()
  it("fails for an adapter that prints a secret", function()
    local folder <close> = shell.folder()
    local path = folder:write(
      "leaky.lua",
      BROKEN:format([[own.options = { key = { secret = true } }
      own.observe = function(db) io.stderr:write(db.options.key) end]])
    )
    assert.error_matches(
      function() conformance.keeps_secrets({ platform = path, options = { key = "zq7leaked4key" } }) end,
      "zq7leaked4key is in the output"
    )
  end)
end)
