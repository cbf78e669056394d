local fs = require("benchbox.fs")
local gzip = require("benchbox.gzip")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

local function entry(session, text) return ("2024-01-31 10:00:00.000 UTC [%d] %s\n"):format(session, text) end

local function statements(session, ...)
  local log = ""
  for _, text in ipairs({ ... }) do
    log = log .. entry(session, "LOG:  statement: " .. text)
  end
  return log
end

local function general_log(...)
  local log = ""
  for _, text in ipairs({ ... }) do
    log = log .. "2024-01-31T10:00:00.000000Z\t    9 Query\t" .. text .. "\n"
  end
  return log
end

local function failure(session, text) return entry(session, "ERROR:  no") .. entry(session, "STATEMENT:  " .. text) end

---Gives the command's result, with the scenario's `code`, `queries` by id, `weights`, and the `rows` of each file.
local function import(log, ...)
  local dir <close> = shell.folder()
  dir:write("server.log", log)
  local result = dir:benchbox({ "import", "server.log", "-o", "out", ... })
  if result.status ~= 0 then return result end
  result.code, result.queries, result.weights, result.rows = dir:read("out/init.lua"), {}, {}, {}
  for _, query in ipairs(assert(load(result.code, "init.lua", "t", {}))().queries) do
    result.queries[query.id], result.weights[query.id] = query, query.weight
    result.rows[query.id] = query.params and dir:read("out/" .. query.params.file):match("\n(.*)")
  end
  return result
end

describe("benchbox import", function()
  it("counts an execution once, whatever else is logged of it", function()
    local log = ""
    for _, step in ipairs({ "parse S_1", "bind S_1/C_1", "execute S_1/C_1", "execute fetch from S_1/C_1" }) do
      log = log
        .. entry(
          1,
          "LOG:  00000: duration: 0.1 ms  " .. step .. ": SELECT *\n\tFROM t WHERE a = $2 AND b = $1 AND c = $3"
        )
      log = log .. entry(1, "DETAIL:  Parameters: $1 = 'it''s, $2 = \n\t''x''', $2 = NULL, $3 = ''")
    end
    local result = import(
      log .. entry(1, "LOG:  duration: 0.1 ms") .. entry(1, "LOG:  duration: 1 ms  plan:\n\tQuery Text: SELECT 1")
    )
    assert.same({ select_t = 1 }, result.weights)
    assert.equal("SELECT * FROM t WHERE a = ? AND b = ? AND c = ?", result.queries.select_t.sql)
    assert.equal([[\N,"it's, $2 = ]] .. '\n\'x\'",""\n', result.rows.select_t)
  end)

  it("accounts for each statement that it leaves out", function()
    local result = import(
      statements(1, "SELECT 1 FROM a", "SELECT 2 FROM a", "SELECT 1 FROM b", "UPDATE a SET n = 1", "SELECT pay(1)")
        .. statements(1, "SET work_mem = '1GB'", "ALTER ROLE me PASSWORD 'hunter2'", "SELECT $1", "SELECT oops")
        .. entry(1, "ERROR:  no such column")
        .. entry(1, "STATEMENT:  SELECT oops")
        .. statements(2, "BEGIN", "SELECT 3 FROM a")
        .. statements(3, "SELECT '\xFF'", "SELECT '" .. ("x"):rep(2 << 20) .. "'"),
      "--top",
      "1"
    )
    assert.same({ select_a = 2 }, result.weights)
    assert.matches("covering 2 of 12 statements (16.6%)", result.stdout, 1, true)
    for _, reason in ipairs({
      "write or",
      "call a",
      "are of rarer",
      "failed",
      "were in",
      "have param",
      "change a",
      "are of other",
      "have over",
      "are cut",
    }) do
      assert.matches("  1  8.3%  " .. reason, result.stdout, 1, true)
    end
  end)

  it("gets through the longest names, brackets and prefixes #slow", function()
    local long = ("a"):rep(900000)
    local result = import(
      statements(1, "SELECT 1 FROM " .. long .. ".b", "SELECT 1 FROM c WHERE " .. ("("):rep(900000))
        .. statements(1, "BEGIN", ('SAVEPOINT "%s b"'):format(long), "DELETE FROM d", "COMMIT")
        .. ("1"):rep(900000)
        .. " LOG:  statement: SELECT 1 FROM e\n",
      "--writes"
    )
    assert.same({ select_b = 1, select_c = 1, tx_delete_d = 1 }, result.weights)
  end)

  it("keeps each session's transaction together, with its mode, its savepoints and its end", function()
    local result = import(
      statements(1, "BEGIN ISOLATION LEVEL SERIALIZABLE")
        .. statements(2, "BEGIN; SET TRANSACTION ISOLATION LEVEL SERIALIZABLE")
        .. statements(1, 'SAVEPOINT "s1"', "DELETE FROM t WHERE a = 1")
        .. statements(2, 'SAVEPOINT "s 2"', "DELETE FROM t WHERE a = 2")
        .. statements(2, 'ROLLBACK TO "s 2"', "SELECT 20", "ROLLBACK")
        .. statements(1, 'ROLLBACK TO "s1"', "SELECT 10", "ROLLBACK"),
      "--writes"
    )
    assert.same({ tx_delete_t = 2 }, result.weights)
    assert.equal("1,10\n2,20\n", result.rows.tx_delete_t)
    assert.matches(
      '"ROLLBACK TO point_1".*return benchbox.rollback\n *end, { isolation = "serializable" }',
      result.code
    )
    assert.equal("", result.stderr)
  end)

  it("says when it cannot tell sessions apart, and is told by --prefix", function()
    local log = ""
    for line, step in ipairs({
      "7 a:BEGIN",
      "8 b:BEGIN",
      "7 a:SELECT 1 FROM t",
      "8 b:SELECT 1 FROM u",
      "7 a:COMMIT",
      "8 b:COMMIT",
    }) do
      log = log .. ("%d %s LOG:  statement: %s\n"):format(line, step:match("(.*):(.*)"))
    end
    assert.matches("may be grouped wrongly", import(log).stderr)
    local result = import(log, "--prefix", "%l %p %q%d ")
    assert.same({ tx_select_t = 1, tx_select_u = 1 }, result.weights)
    assert.matches("from a, b; --database chooses one", result.stderr, 1, true)
    assert.same({ tx_select_u = 1 }, import(log, "--prefix", "%l %p %d ", "--database", "b").weights)
    assert.matches("does not fit --prefix", import(log, "--prefix", "%m [%p] ").stderr, 1, true)
  end)

  it("follows MySQL's transactions when autocommit is off", function()
    local log = general_log(
      "SET autocommit=0",
      "SELECT 1 FROM t",
      "SELECT 2\nFROM u",
      "commit",
      "SET autocommit = ON",
      "SELECT 3 FROM t",
      "BEGIN",
      "SELECT 4 FROM lost_to_a_deadlock",
      "BEGIN"
    )
    assert.same({ tx_select_t = "1,2\n", select_t = "3\n" }, import(log).rows)
  end)

  it("keeps no lock, sequence or lasting setting without --writes", function()
    local log = statements(1, "BEGIN", "LOCK TABLE t", "SELECT a FROM t", "COMMIT")
    assert.not_matches("LOCK", import(log).code)
    assert.matches("LOCK TABLE t", import(log, "--writes").code)
    local result =
      import(general_log("BEGIN", "SET LOCAL a = 0, GLOBAL b = 1", "SELECT NEXT VALUE FOR s", "SELECT 1", "COMMIT"))
    assert.matches("covering 1 of 3", result.stdout)
  end)

  it("writes a parameter into a list only where it is not inside a string", function()
    local result = import(
      entry(1, [[LOG:  execute a: SELECT a FROM t WHERE a IN (E'\'', $1, ' $1? ', $$1 $1$$, $2)]])
        .. entry(1, "DETAIL:  parameters: $1 = '); DELETE FROM t; --', $2 = NULL")
    )
    assert.equal([["E'\'', '); DELETE FROM t; --', ' $1? ', $$1 $1$$, NULL"]] .. "\n", result.rows.select_t)
    assert.matches("no statement can be", import(statements(1, "SELECT a FROM t WHERE a IN ('a', $1)")).stderr)
  end)

  it("keeps together PostgreSQL's statements of one message, and an XA transaction", function()
    local first, second = "UPDATE a SET n = 1", "UPDATE b SET n = 2"
    local log = statements(1, first .. "; " .. second, "SET work_mem = 64; SELECT 3")
    assert.same({ tx_update_a = "1,2\n", select = "3\n" }, import(log, "--writes").rows)
    log = general_log("XA START 'x'", first, second, "XA END 'x'", "XA COMMIT 'x' ONE PHASE")
    assert.same({ tx_update_a = "1,2\n" }, import(log, "--writes").rows)
  end)

  it("does not commit part of a transaction", function()
    for _, lost in ipairs({ "UPDATE b SET n = $1", "UPDATE b SET n = '" .. ("x"):rep(1 << 20) .. "'" }) do
      local result = import(statements(1, "BEGIN", "UPDATE a SET n = 1", lost, "COMMIT", "SELECT 1"), "--writes")
      assert.same({ select = 1 }, result.weights)
      assert.matches("1  33.3%  were in a transaction with", result.stdout, 1, true)
    end
  end)

  it("follows a failed COMMIT and a recovery, whether or not what failed was logged as it began", function()
    for _, is_logged in ipairs({ true, false }) do
      local function failing(text) return (is_logged and statements(1, text) or "") .. failure(1, text) end
      local result = import(
        statements(1, "BEGIN", "SELECT 1 FROM lost")
          .. failing("COMMIT")
          .. statements(1, "SELECT 1 FROM t", "BEGIN", "SAVEPOINT a")
          .. failing("SELECT oops")
          .. statements(1, "ROLLBACK TO a", "SELECT 1 FROM u", "COMMIT")
      )
      assert.same({ select_t = 1, tx_select_u = 1 }, result.weights)
      assert.matches("covering 4 of 6", result.stdout)
    end
  end)

  it("reads CRLF, and leaves out an entry that is half written", function()
    local log = statements(1, "SELECT 'a\n\tb' FROM t", "SELECT 1 FROM t\n\tWHERE a"):gsub("\n", "\r\n")
    local result = import("\u{FEFF}" .. log:sub(1, -4))
    assert.same({ select_t = "\"'a\nb'\"\n" }, result.rows)
    assert.matches("ends in the middle of an entry", result.stderr)
  end)

  it("reads csvlog, jsonlog and a compressed log", function()
    local csv = '2024-01-31 10:00:00.000 UTC,"me","db",1,"",65ba1a2b.1f,1,"idle",,3/0,0,LOG,00000,%s,,,,,,,,,""\n'
    for _, log in ipairs({
      csv:format('"statement: SELECT 7\nFROM ""t"""'),
      '{"session_id":"65ba1a2b.1f","error_severity":"LOG","message":"statement: SELECT 7 FROM t"}\n',
      gzip.compressor():finish(statements(1, "SELECT 7 FROM t")),
    }) do
      assert.same({ select_t = "7\n" }, import(log).rows)
    end
  end)

  it("gives a wide statement all its values", function()
    local query = import(statements(1, "SELECT 1" .. (", 1"):rep(29) .. " FROM t")).queries.select_t
    assert.equal(30, #query.params.types)
  end)

  it("keeps a log's text as text in the scenario", function()
    for _, name in ipairs({
      '"]] error() --[["',
      '"]=]]]\\"',
      '"a\n\tb FROM c"',
      '"x FROM y"' .. (", a"):rep(50),
      "a[b[c]]",
    }) do
      local _, query = next(import(statements(1, "SELECT " .. name)).queries)
      assert.equal("SELECT " .. name:gsub("\t", ""), query.sql)
    end
  end)

  it("overwrites nothing, and writes nothing for a file that is no log", function()
    local dir <close> = shell.folder()
    dir:write("server.log", statements(1, "SELECT 1"))
    dir:write("mine/init.lua", "mine")
    for _, output in ipairs({ "mine", "mine/init.lua" }) do
      assert.matches("exists already", dir:benchbox({ "import", "server.log", "-o", output }).stderr)
    end
    assert.equal("mine", dir:read("mine/init.lua"))
    local result = dir:benchbox({ "import", "mine/init.lua", "-o", "out" })
    assert.equal(1, result.status)
    assert.matches("has no entry of a PostgreSQL log", result.stderr)
    assert.is_nil((fs.stat(dir.path .. "/out")))
  end)

  it("samples evenly, and keeps the frequent shapes among endless rare ones #slow", function()
    local dir <close> = shell.folder()
    local file = assert(io.open(dir.path .. "/server.log", "w"))
    for number = 1, 30000 do
      file:write(
        statements(number, ("SELECT %d, '%s' FROM t"):format(number, ("x"):rep(600)), "SELECT 1 FROM temp_" .. number)
      )
    end
    file:close()
    local peak_mib, result = run.peak_memory(dir, "import server.log --top 1 -o out")
    assert.matches("covering 30,000 of 60,000", result.stdout)
    assert.matches("too rare to keep count of", result.stdout)
    assert.is_true(peak_mib < 256 or os.getenv("BENCHBOX_SANITIZE") ~= nil)
    local count, sum = 0, 0
    for number in dir:read("out/values/select_t.csv"):gmatch("\n(%d+),") do
      count, sum = count + 1, sum + tonumber(number)
    end
    assert.is_true(count > 5000 and count < 20000)
    assert.near(15000, sum / count, 300)
  end)
end)
