local postgres = require("spec.support.postgres")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

local function in_setup(code, arguments)
  local text = "return { queries = { { id = 'q', sql = 'SELECT 1' } }, setup = function(db, ctx)\n%s\nend }"
  return run.passing(text:format(code), arguments)
end

---Set-up's statements are logged, in Lua. A request's go straight to the driver.
local function in_request(code, platform)
  local text = "return { queries = { { id = 'q', run = function(db, ctx)\n%s\nend } } }"
  local once = { "-p", platform, "--connections", "1", "--requests", "1", "--warmup", "0", "--prepared", "on" }
  return run.passing(text:format(code), once)
end

local CODE = {
  ["gives each result its own columns, even when one statement's change"] = [[
    db:execute("CREATE TABLE t (a INTEGER, b TEXT)")
    db:execute("INSERT INTO t VALUES (-12, ''), (NULL, 'x')")
    local first, second = db:query("SELECT * FROM t"), db:query("SELECT * FROM t")
    table.remove(first.columns, 1)
    assert(#first.columns == 1 and #second.columns == 2 and #second == 2 and second[3] == nil)
    assert(first[1].A == -12 and first[1].b == "" and first[2].a == benchbox.null)
    assert(db:value("SELECT * FROM t") == -12 and db:value("SELECT a FROM t WHERE b = 'x'") == benchbox.null)
    db:execute("ALTER TABLE t RENAME COLUMN b TO c")
    assert(db:query("SELECT * FROM t")[2].c == "x" and second[2].b == "x" and second[2].c == nil)]],
  ["sends and reads numbers exactly"] = [[
    for _, number in ipairs({ 0, 7, -10, 99, 100, -101, 2 ^ 31 // 1 | 0, math.mininteger, math.maxinteger }) do
      assert(db:value("SELECT CAST(? AS TEXT)", number) == tostring(number) and db:value("SELECT ?", number) == number)
    end
    for _, number in ipairs({ 1 / 3, -2.5e-300, 5e-324, math.huge, -math.huge }) do
      assert(db:query("SELECT ?, ?, ?", 1, number, "a")[1][2] == number)
    end]],
  ["tells a thousand statements apart"] = [[
    for i = 1, 2000 do
      assert(db:value(("SELECT %d + ?"):format(i % 1000), 1) == i % 1000 + 1)
      if i % 250 == 0 then collectgarbage() end
    end]],
  ["checks a transaction's options each time"] = [[
    local options = { isolation = "serializable" }
    assert(db:transaction(function() return 1 end, options) == 1)
    options.readonly = true
    assert(select(2, pcall(db.transaction, db, print, options)).message:find("readonly"))]],
  ["begins and ends a transaction through a db.execute that the script has wrapped"] = [[
    local execute, seen = db.execute, {}
    for round = 1, 4 do
      if round == 4 then db.execute = function(self, sql) seen[#seen + 1] = sql return execute(self, sql) end end
      assert(db:transaction(function() return db:state() end) == "transaction" and db:state() == "idle")
    end
    db.execute = execute
    assert(#seen == 2 and seen[1]:find("^BEGIN") and seen[2] == "COMMIT")]],
  ["lets a coroutine yield inside a transaction, which is still retried, committed or rolled back"] = [[
    db:execute("CREATE TABLE t (x INTEGER)")
    local conflict, tries = select(2, db:try("SELEC")), 0
    conflict.class = "serialization"
    local step = coroutine.wrap(function()
      coroutine.yield(db:transaction(function()
        tries = tries + 1
        db:execute("INSERT INTO t VALUES (?)", coroutine.yield(ctx.random:int(1, 1 << 40)))
        return tries == 3 and "done" or error(conflict)
      end))
      db:transaction(function() db:execute("DELETE FROM t") error(coroutine.yield("deleted"), 0) end)
    end)
    local drawn = step()
    assert(step(1) == drawn and step(2) == drawn and db:state() == "transaction" and step(3) == "done")
    assert(db:state() == "idle" and step() == "deleted" and select(2, pcall(step, "no")):find("no$"))
    assert(db:state() == "idle" and db:transaction(function() return db:value("SELECT sum(x) FROM t") end) == 3)]],
  ["binds ? outside quotes and comments only"] = [[
    local row = db:query("SELECT ? AS Whole, '?', /* ? */ ? AS absent, ? -- ?", 9007199254740993, nil, "it's; --")[1]
    assert(row.whole == 9007199254740993 and row[2] == "?" and row.ABSENT == benchbox.null and row[4] == "it's; --")
    assert(db:value("SELECT ?", 0.1) == 0.1 and db:value("SELECT 1 WHERE 1 = 0") == nil)
    assert(db:query("SELECT 1 AS a WHERE 1 = 0").columns[1] == "a")]],
  ["counts rows returned and rows changed"] = [[
    assert(db:execute("CREATE TABLE t (x INTEGER)") == 0)
    assert(db:execute("INSERT INTO t VALUES (1), (2), (3)") == 3)
    assert(db:execute("CREATE INDEX i ON t (x)") == 0)
    assert(db:execute("UPDATE t SET x = 0 WHERE x > ?", 1) == 2 and db:execute("SELECT * FROM t") == 3)]],
  ["raises with the platform's message and a class"] = [[
    db:execute("CREATE TABLE t (x INTEGER PRIMARY KEY)")
    local ok, problem = pcall(db.execute, db, "INSERT INTO t VALUES (1), (1)")
    assert(not ok and problem.class == "constraint" and ("" .. problem):lower():find("unique"))
    assert(select(2, db:try("SELEC")).class == "syntax")]],
  ["raises a misuse as an error of the class script"] = [[
    for _, misuse in ipairs({
      function() db:execute() end,
      function() db.execute("SELECT 1") end,
      function() db:transaction(function() db:transaction(function() end) end) end,
    }) do
      assert(select(2, pcall(misuse)).class == "script")
    end]],
  ["goes on working whatever a script stores in it"] = [[
    db.lost, db.rows, db.retries, db.info, db.ledger = true, "mine", "mine", "mine", "mine"
    db:execute("CREATE TABLE t (x INTEGER)")
    assert(db:load("t", function(i) if i == 1 then return 1 end end) == 1)
    assert(db:transaction(function() return db:execute("DELETE FROM t") end) == 1 and db.rows == "mine")]],
  ["rolls a transaction back on request, even after an error, and succeeds"] = [[
    db:execute("CREATE TEMP TABLE t (n integer)")
    assert(db:transaction(function() db:execute("INSERT INTO t VALUES (1)") return benchbox.rollback end) == benchbox.rollback)
    db:transaction(function() db:execute("INSERT INTO t VALUES (2)") db:try("SELECT missing") return benchbox.rollback end)
    assert(db:state() == "idle" and db:value("SELECT count(*) FROM t") == 0)]],
  ["binds and loads every byte, even after many rows without one"] = [[
    db:execute(("CREATE TABLE t (n INTEGER, b %s)"):format(db.dialect.binary))
    local value, hex = ctx.random:bytes(5000), db.platform == "sqlite" and "lower(hex(b))" or "encode(b, 'hex')"
    db:load("t", function(i) if i <= 50000 then return i, i == 50000 and value or nil end end)
    db:execute("INSERT INTO t VALUES (0, ?)", benchbox.bytes("\\101z"))
    db:pipeline(function() db:execute("INSERT INTO t VALUES (?, ?)", 1, benchbox.bytes("\0\xff")) end)
    local rows = db:query(("SELECT %s FROM t WHERE b IS NOT NULL ORDER BY n"):format(hex))
    assert(rows[1][1] == "5c3130317a" and rows[2][1] == "00ff" and rows[3][1] == value:hex())]],
  ["commits a transaction, or rolls it back and passes the error on"] = [[
    db:execute("CREATE TABLE t (x INTEGER)")
    assert(db:transaction(function() return db:execute("INSERT INTO t VALUES (1)") end, { isolation = "serializable" }) == 1)
    local own = {}
    assert(select(2, pcall(db.transaction, db, function() db:execute("INSERT INTO t VALUES (2)") error(own) end)) == own)
    assert(db:value("SELECT count(*) FROM t") == 1)]],
  ["loads awkward values exactly, and nothing from a source that raises"] = [[
    db:execute("CREATE TABLE t (n INTEGER, s TEXT)")
    local texts = { 'a,"b"\r\n\\', "", "\\.", "NULL", "é\t" }
    assert(db:load("t", function(i) if i <= 6 then return i, texts[i] end end) == 6)
    for i, row in ipairs(db:query("SELECT s FROM t ORDER BY n")) do assert(row.s == (texts[i] or benchbox.null)) end
    assert(not pcall(db.load, db, "t", function(i) assert(i < 50000) return i, "filler" end))
    assert(not pcall(db.load, db, "t", function(i) if i == 1 then return 1 end end))
    assert(db:load("t", function(i) if i == 1 then return "x" end end, { columns = { "s" } }) == 1)
    assert(db:value("SELECT count(*) FROM t") == 7)]],
}

for name, code in pairs(CODE) do
  describe("db", function()
    it(name .. " on SQLite", function() assert.truthy(in_setup(code)) end)

    it(name .. " on PostgreSQL #postgres", function()
      local db <close> = postgres.database()
      assert.truthy(in_setup(code, { "-p", db.url }))
    end)

    it(name .. " in a request #postgres #slow", function()
      local db <close> = postgres.database()
      assert.truthy(in_request(code, db.url))
    end)
  end)
end

describe("params", function()
  it(
    "may give more values than Lua's stack had room for",
    function()
      assert.truthy(run.passing([[return { queries = { {
      id = "q",
      sql = "SELECT 1 WHERE ? = x'00' AND 900 IN (" .. ("?"):rep(900, ", ") .. ")",
      params = function()
        local values = { benchbox.bytes("\0") }
        for number = 1, 900 do values[number + 1] = number end
        return table.unpack(values)
      end,
      expect = { rows = 1 },
    } } }]]))
    end
  )
end)

describe("an adapter without a binary type", function()
  it("refuses to bind or load one", function()
    local dir <close> = shell.folder()
    dir:write(
      "plain.lua",
      [[return { api = 1, name = "plain",
      connect = function() return { execute = function() return 1, 1000 end } end,
      load = function(_, _, source) source:next() return 1 end }]]
    )
    local result = run.inside(
      dir,
      [[return { queries = { { id = "q", sql = "SELECT 1" } }, setup = function(db)
      local value = benchbox.bytes("a")
      print(select(2, db:try("SELECT ?", value)))
      print(select(2, pcall(db.load, db, "t", function(i) if i == 1 then return value end end)))
    end }]],
      { "-p", "plain.lua" }
    )
    assert.matches("plain takes no binary values.*plain loads no binary values", result.stderr)
  end)
end)

describe("PostgreSQL #postgres", function()
  it("gives decimals and dates as text, and leaves casts and operators alone", function()
    local db <close> = postgres.database()
    local code = [[
      local row = db:query("SELECT 1.10::numeric, DATE '2020-01-02' + ?, '{\"a\":1}'::jsonb ?? ?, $$?$$, '12:30'::time", 1, "a")[1]
      assert(table.concat({ row[1], row[2], tostring(row[3]), row[4], row[5] }, " ") == "1.10 2020-01-03 true ? 12:30:00")
      assert(db:value("SELECT '{}'::jsonb ? 'a'") == false)
      assert(db:execute("COPY (SELECT generate_series(1, 5000)) TO STDOUT") == 5000)
      db:execute("CREATE TABLE t (x int)")
      assert(not db:try("COPY t FROM STDIN"))
      db:execute("BEGIN") db:try("SELECT 1/0") assert(not db:try("COMMIT"))
      assert(not pcall(db.transaction, db, function() db:execute("INSERT INTO t VALUES (1)") db:try("SELECT 1/0") end))]]
    assert.truthy(in_setup(code, { "-p", db.url }))
  end)

  it("runs a SQL file with no Lua, and goes on after a failure inside a transaction", function()
    local db <close> = postgres.database()
    local dir <close> = shell.folder()
    dir:write(
      "mine.sql",
      [[-- setup
CREATE FUNCTION two() RETURNS int AS $$ BEGIN RETURN 2; END; $$ LANGUAGE plpgsql;
-- name: open
BEGIN;
-- name: late_failure
SELECT 1 / (3000 - n) FROM generate_series(1, 3000) n;
-- name: close
COMMIT;
-- name: call
SELECT two();
-- teardown
DROP FUNCTION two]]
    )
    local result = run.inside(dir, "mine.sql", { "-p", db.url })
    assert.equal(1, result.status)
    assert.matches("mine.sql:6: division by zero", result.stderr)
    assert.same({ total = 12, passed = 6, failed = 6 }, result.bundle.summary.queries)
    assert.equal("0", db:psql("SELECT count(*) FROM pg_proc WHERE proname = 'two'"))
  end)

  it("is reached through PG variables, .pgpass, verified TLS and a Unix socket", function()
    local db <close> = postgres.database()
    local dir <close> = shell.folder()
    local function over_tls(arguments, variables)
      local text = [[return { queries = { { id = "q", run = function(db)
        print(db:value("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")) end } }, warmup = 0, iterations = 1 }]]
      return run.inside(dir, text, arguments, variables).stderr
    end
    local variables = { PGHOST = db.host, PGPORT = db.port, PGUSER = db.user, PGDATABASE = db.name }
    assert.matches("cannot connect to PostgreSQL.*no password", over_tls({ "-p", "postgres" }, variables))
    dir:sh(("echo '*:*:*:*:%s' >pgpass; chmod 600 pgpass"):format(db.password))
    variables.PGPASSFILE = dir.path .. "/pgpass"
    assert.equal("true\n", over_tls({ "-p", "postgres" }, variables))
    assert.matches("cannot connect.*certificate", over_tls({ "-p", db.url .. "?sslmode=verify-full" }))
    assert.equal("true\n", over_tls({ "-p", db.url .. "?sslmode=verify-full&sslrootcert=" .. db.certificate }))
    assert.equal(
      "false\n",
      over_tls({ "-p", ("postgresql://%s@/%s?host=%s&port=%d"):format(db.user, db.name, db.socket_dir, db.port) })
    )
  end)

  it("drops the rows of a 1 GB result as they arrive #slow", function()
    local db <close> = postgres.database()
    local dir <close> = shell.folder()
    dir:write("big.sql", "SELECT repeat('x', 1000) FROM generate_series(1, 1000000)")
    for _, flags in ipairs({ "--iterations 1", "--requests 1" }) do
      local mebibytes, result =
        run.peak_memory(dir, ("big.sql -o out.json %s -p '%s?sslmode=disable'"):format(flags, db.url))
      assert.equal(0, result.status, result.stderr)
      assert.equal(1000000, run.rows(run.read_bundle(dir.path .. "/out.json"), "1")[1].rows)
      assert.is_true(mebibytes < 64 or os.getenv("BENCHBOX_SANITIZE") ~= nil, mebibytes)
    end
  end)
end)

describe("a transaction of several queries", function()
  local SQL = "-- setup\nCREATE TABLE IF NOT EXISTS t AS SELECT 1 AS x;\n-- name: open\nBEGIN;\n-- name: read\nSELECT %s FROM t;"
    .. "\n-- name: wipe\nDELETE FROM t;\n-- name: undo\nROLLBACK;\n-- name: left\nSELECT * FROM t"

  it("sends nothing more once one of them has failed", function()
    local dir <close> = shell.folder()
    local bundle = run.inside(dir, dir:write("q.sql", SQL:format("typo"))).bundle
    assert.same({ "FAILED", 1 }, { run.rows(bundle, "wipe")[1].status, run.rows(bundle, "left")[3].rows })
  end)

  it("is never split, left open, or run as a mix", function()
    local dir <close> = shell.folder()
    local path = dir:write("q.sql", SQL:format("x"))
    assert.equal(0, run.inside(dir, path, { "--queries", "open,wipe,undo" }).status)
    assert.matches("needs 'open' and 'undo'", run.inside(dir, path, { "--queries", "wipe" }).stderr)
    assert.matches("picks queries at random", run.inside(dir, path, { "--requests", "5" }).stderr)
    assert.matches("no later query ends", run.inside(dir, dir:write("open.sql", "BEGIN; SELECT 1")).stderr)
    local result = run.inside(dir, "return { queries = { { id = 'q', run = function(db) db:execute('BEGIN') end } } }")
    assert.same({ 2, 0 }, { result.status, result.bundle.summary.queries.passed })
  end)
end)

describe("a setting made in set-up #postgres", function()
  it("reaches every connection and the bundle", function()
    local db <close> = postgres.database()
    local dir <close> = shell.folder()
    local path = dir:write(
      "q.sql",
      "-- setup\nSET work_mem = '77MB';\n-- name: q\nSELECT 1 / (current_setting('work_mem') = '77MB')::int"
    )
    local script = "return { setup = function(db) db:execute([[SET work_mem = '77MB']]) end,"
      .. " queries = { { id = 'q', run = function(db) assert(db:value('SHOW work_mem') == '77MB') end } } }"
    for _, case in ipairs({
      { path },
      { path, "--requests", "4" },
      { path, "--phases", "run" },
      { script, "--requests", "4" },
    }) do
      local result = run.inside(dir, case[1], { "-p", db.url, table.unpack(case, 2) })
      assert.same({ 0, "77MB" }, { result.status, result.bundle.platform.raw_metadata.settings.work_mem })
    end
    assert.equal(0, run.inside(dir, script, { "-p", db.url, "--vs", db.url, "--iterations", "2" }).status)
  end)
end)

describe("a retry #postgres", function()
  local CONFLICT = [[DO $$ BEGIN IF nextval('tries') % 3 > 0 THEN RAISE serialization_failure; END IF; END $$]]
  local function attempt(query, ...)
    local db <close> = postgres.database()
    db:psql("CREATE SEQUENCE tries; CREATE TABLE t (x int)")
    local text = ("local CONFLICT = %q return { warmup = 0, iterations = 1, queries = { %s } }"):format(CONFLICT, query)
    return run.scenario(text, { "-p", db.url, ... }), db:psql("SELECT count(*) FROM t")
  end

  it("of a transaction replays the same random values, and is counted", function()
    local result, rows = attempt([[{ id = "q", run = function(db, ctx) db:transaction(function()
      print(ctx.random:int(1, 1e9)) db:execute("INSERT INTO t VALUES (1)") db:execute(CONFLICT) end) end }]])
    assert.matches("^(%d+)\n%1\n%1\n$", result.stderr)
    assert.equal("1", rows)
    assert.equal(2, result.bundle.phases.power_test.query_details[1].samples[1].retries)
    assert.matches("Retried +q", result.stdout)
  end)

  it("repeats a plain statement, under load too", function()
    local stage = run.stage(attempt("{ id = 'q', sql = CONFLICT }", "--requests", "4").bundle)
    assert.same({ 4, 8, 0 }, { stage.requests, stage.retries, stage.failed })
  end)

  it("never repeats a hook whose write has lasted", function()
    local result, rows =
      attempt([[{ id = "q", run = function(db) db:execute("INSERT INTO t VALUES (1)") db:execute(CONFLICT) end }]])
    assert.equal("1", rows)
    assert.equal("serialization", result.bundle.errors[1].type)
  end)
end)
