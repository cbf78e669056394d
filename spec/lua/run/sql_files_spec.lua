local run = require("spec.support.run")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")

local function ids_of(result)
  assert(result.status == 0, result.stderr)
  return tables.pluck(result.bundle.phases.validation.queries, "id")
end

local function sqlite(dir, sql) return (dir:sh(("sqlite3 a.db %s"):format(shell.quote(sql))).stdout:gsub("\n$", "")) end

describe("queries as paths", function()
  it("may come from a function, as one path or a list", function()
    local dir <close> = shell.folder()
    dir:write("q/b.sql", "SELECT 1")
    dir:write("q/a.sql", "-- setup\nCREATE TABLE t (n INT);\nSELECT * FROM t; SELECT 2")
    local one = "return { options = { from = 'q' }, queries = function(ctx) return ctx.options.from end }"
    assert.same({ "a_1", "a_2", "b" }, ids_of(run.inside(dir, one)))
    assert.same({ "1" }, ids_of(run.inside(dir, one, { "--set", "from=q/b.sql" })))
    local list = "return { queries = function() return { 'q/b.sql', 'q/a.sql' } end }"
    assert.same({ "b", "a_1", "a_2" }, ids_of(run.inside(dir, list)))
  end)

  it("go by platform, under one digest that follows every file", function()
    local dir <close> = shell.folder()
    dir:write("own.lua", "return { api = 1, name = 'own', extends = 'sqlite' }")
    dir:write("any.sql", "-- name: any\nSELECT 1")
    dir:write("own.sql", "-- name: own\nSELECT 1")
    local scenario = "return { queries = { default = 'any.sql', own = 'own.sql' } }"
    local usual, own = run.inside(dir, scenario), run.inside(dir, scenario, { "-p", "own.lua" })
    assert.same({ { "any" }, { "own" } }, { ids_of(usual), ids_of(own) })
    assert.equal(usual.bundle.benchmark.scenario_digest, own.bundle.benchmark.scenario_digest)
    dir:write("own.sql", "SELECT 2")
    assert.not_equal(usual.bundle.benchmark.scenario_digest, run.inside(dir, scenario).bundle.benchmark.scenario_digest)
    assert.matches("no files for sqlite", run.inside(dir, "return { queries = { postgres = 'any.sql' } }").stderr)
    assert.matches("either queries", run.inside(dir, "return { queries = { 'SELECT 1' } }").stderr)
  end)

  it("name ./ for a folder given as a bare word", function()
    local dir <close> = shell.folder()
    dir:write("mine/a.sql", "SELECT 1")
    assert.matches("as in ./mine", run.inside(dir, "mine").stderr, 1, true)
  end)
end)

describe("a folder of SQL", function()
  local VIEW = "CREATE TEMP VIEW v AS SELECT 1 UNION SELECT 2;\nSELECT * FROM v;\nDROP VIEW v;"

  it("has one query for each file with --per-file, which a load test names", function()
    local dir <close> = shell.folder()
    dir:write("q/15.sql", VIEW)
    dir:write("q/2.sql", "SELECT 1")
    local result = run.inside(dir, "./q", { "--per-file" })
    assert.same({ "2", "15" }, ids_of(result))
    assert.equal(2, run.rows(result.bundle, "15")[3].rows)
    local whole = run.inside(dir, "./q", { "--per-file", "--requests", "50", "--warmup", "0" })
    assert.same({ 0, 50 }, { whole.status, run.stage(whole.bundle).requests })
    assert.not_matches("warning", whole.stderr)
    assert.matches(
      "^[^\n]*15.sql [^\n]*%-%-per%-file",
      run.inside(dir, "./q", { "--requests", "9", "--warmup", "0" }).stderr
    )
    dir:write("q/15.sql", "SELECT 1;\nSELECT * FROM absent")
    assert.matches("query 15: ./q/15.sql:2: no such table", run.inside(dir, "./q", { "--per-file" }).stderr, 1, true)
  end)

  it("names --setup first for a schema among the queries, and then leaves that file out", function()
    local dir <close> = shell.folder()
    dir:write("q/create.sql", "BEGIN; CREATE TABLE t (n INT); CREATE INDEX i ON t (n); COMMIT")
    dir:write("q/1a.sql", "SELECT * FROM t")
    assert.matches("^[^\n]*add %-%-setup ./q/create.sql\n", run.inside(dir, "./q").stderr)
    assert.same({ "1a" }, ids_of(run.inside(dir, "./q", { "--setup", "q/create.sql" })))
  end)

  it("runs a setup.sql that was cut down from a dump, with a warning", function()
    local dir <close> = shell.folder()
    dir:write("q/a.sql", "SELECT * FROM t")
    dir:write("q/setup.sql", "-- MySQL dump 10.13\nCREATE TABLE t (n INT);\n")
    local result = run.inside(dir, "./q")
    assert.same({ "a" }, ids_of(result))
    assert.matches("warning: ./q/setup.sql may be a dump that was cut short", result.stderr)
    dir:write("q/setup.sql", "-- MySQL dump 10.13\nCREATE TABLE t (n INT);\nINSERT INTO t VALUES (1)")
    assert.equal(2, run.inside(dir, "./q").status)
  end)

  it("takes the share of each query from -- weight:", function()
    local dir <close> = shell.folder()
    local text = "-- setup\nCREATE TABLE t (k);\n-- name: a\n-- weight: 9\nINSERT INTO t VALUES ('a');\n"
      .. "-- weight: 5 kg\nINSERT INTO t VALUES ('b');\n-- Weight:0\nINSERT INTO t VALUES ('c'); -- weight: 2"
    dir:write("q.sql", "-- setup\nPRAGMA synchronous = OFF;\n" .. text)
    local result = run.inside(dir, "q.sql", { "-p", "sqlite:a.db", "--requests", "1000", "--warmup", "0" })
    assert.matches("q.sql:11: a weight is ignored", result.stderr)
    assert.matches("q.sql:9: a weight is ignored", result.stderr)
    assert.equal("1000|0", sqlite(dir, "SELECT count(*), sum(k = 'c') FROM t"))
    assert.near(900, tonumber(sqlite(dir, "SELECT sum(k = 'a') FROM t")), 40)
  end)
end)

describe("--setup, --teardown and db:script", function()
  it("run round the scenario's own hooks, and leave no setting", function()
    local dir <close> = shell.folder()
    dir:write("first.sql", "PRAGMA cache_size = 77;\nCREATE TABLE log (step); INSERT INTO log VALUES ('first')")
    dir:write("second.sql", "-- name: ignored\nINSERT INTO log VALUES ('second');")
    dir:write("last.sql", "INSERT INTO log VALUES ('last');")
    dir:write("shop/sql/own.sql", "PRAGMA cache_size = 88; INSERT INTO log SELECT * FROM pragma_cache_size")
    dir:write(
      "shop/init.lua",
      [[return {
      setup = function(db) db:execute("PRAGMA cache_size = 55") db:script("sql/own.sql") end,
      queries = { { id = "q", sql = "INSERT INTO log SELECT * FROM pragma_cache_size" } },
      teardown = function(db) db:execute("INSERT INTO log VALUES ('hook')") end }]]
    )
    local flags = "--setup first.sql --setup <(cat second.sql) --teardown last.sql --warmup 0 --iterations 1"
    local result = dir:sh('"$BENCHBOX" ./shop -p sqlite:a.db ' .. flags)
    assert.equal(0, result.status, result.stderr)
    assert.equal("first\nsecond\n88\n55\nhook\nlast", sqlite(dir, "SELECT * FROM log"))
  end)

  it("make runs unlike when their statements differ, whatever their comments", function()
    local dir <close> = shell.folder()
    for name, text in pairs({
      a = "CREATE TABLE t (n)",
      b = "-- again\nCREATE TABLE t (n);",
      c = "CREATE TABLE t (n UNIQUE)",
    }) do
      dir:write("s.sql", text)
      dir:benchbox({ "link", "--setup", "s.sql", "--iterations", "3", "-o", name .. ".json" })
    end
    assert.not_matches("set-up files", dir:benchbox({ "compare", "a.json", "b.json" }).stdout, 1, true)
    assert.matches("set-up files differ", dir:benchbox({ "compare", "a.json", "c.json" }).stdout, 1, true)
  end)

  it("replace the connection where the platform cannot tell its settings #postgres", function()
    local dir <close> = shell.folder()
    local db <close> = require("spec.support.postgres").database()
    dir:write("blind.lua", "return { api = 1, name = 'blind', extends = 'postgres', settings = false }")
    dir:write("own.sql", "SET work_mem = '7MB'; SET lock_timeout = '7s'")
    local scenario = [[return { setup = function(db) db:execute("SET lock_timeout = '5s'") db:script("own.sql") end,
      queries = { { id = "q", sql = "SELECT current_setting('work_mem'), current_setting('lock_timeout')",
        expect = { values = { { "4MB", "5s" } } } } } }]]
    local variables = { PGHOST = db.socket_dir, PGPORT = db.port, PGUSER = db.user, PGDATABASE = db.name }
    assert.same({ "q" }, ids_of(run.inside(dir, scenario, { "-p", "blind.lua" }, variables)))
    local in_hook =
      "return { session = function(db) db:script('own.sql') end, queries = { { id = 'q', sql = 'SELECT 1' } } }"
    local result = run.inside(dir, in_hook, { "-p", "blind.lua" }, variables)
    assert.same({ "q" }, ids_of(result))
    assert.matches("stay in force", result.stderr)
  end)

  it("warn of a last setting, which can have been meant only for the queries", function()
    local dir <close> = shell.folder()
    for text, warns in pairs({ ["PRAGMA cache_size = 7"] = true, ["PRAGMA cache_size = 7; CREATE TABLE t (n)"] = false }) do
      dir:write("s.sql", text)
      local result = run.inside(dir, "link", { "--setup", "s.sql" })
      assert.same({ 0, warns }, { result.status, result.stderr:find("s.sql ends with a setting") ~= nil })
    end
  end)

  it("keep the values that a failure quotes out of the bundle", function()
    local dir <close> = shell.folder()
    dir:write("s.sql", "CREATE TABLE t (n);\nINSERT INTO t VALUES (Zebedee);")
    local result = run.inside(dir, "link", { "--setup", "s.sql" })
    assert.matches("Zebedee", result.stderr)
    assert.matches("^s.sql:2: the statement failed; [%l ,']+$", result.bundle.errors[1].message)
  end)

  it("refuse a pipe that two databases would need, before either is set up", function()
    local dir <close> = shell.folder()
    local result = dir:sh([["$BENCHBOX" link -p sqlite:a.db --vs sqlite:b.db --setup <(echo 'CREATE TABLE t (n)')]])
    assert.matches("can be read only once", result.stderr)
    assert.same({ 2, "0" }, { result.status, sqlite(dir, "SELECT count(*) FROM sqlite_schema") })
  end)

  it("are not skipped in silence", function()
    local dir <close> = shell.folder()
    dir:write("s.sql", "SELECT 1;")
    assert.matches(
      "%-%-setup s.sql is skipped",
      run.inside(dir, "link", { "--setup", "s.sql", "--phases", "run" }).stderr
    )
    assert.not_matches("is skipped", run.inside(dir, "link", { "--setup", "s.sql" }).stderr)
  end)

  it("say when a dump that fails is from another kind of platform", function()
    local dir <close> = shell.folder()
    for kind, text in pairs({
      postgres = "-- PostgreSQL database dump\nCREATE TABLE public.t (n int);\n-- PostgreSQL database dump complete\n",
      mysql = "-- MySQL dump 10.13\nCREATE TABLE t (n int) ENGINE=InnoDB;\n-- Dump completed\n",
    }) do
      dir:write("s.sql", text)
      local result = run.inside(dir, "link", { "--setup", "s.sql" })
      assert.equal(1, result.status)
      assert.matches(("this is a %s dump, and the platform is sqlite"):format(kind), result.stderr)
    end
  end)

  it("name the file and line of a fault, and measure nothing", function()
    local dir <close> = shell.folder()
    for text, message in pairs({
      ["SELECT 1;\n\nSELECT * FROM absent;"] = "s.sql:3: no such table",
      ["SELECT 1;\n\\i other.sql\n"] = "s.sql:2: \\i is a command of psql",
      ["SELECT 1;\nSELECT 'a;"] = "s.sql:2: this quote is never closed",
      ["BEGIN; CREATE TABLE t (n);"] = "s.sql leaves a transaction open",
      ["COPY t FROM stdin;\n1\n\\.\n"] = "s.sql:1: sqlite cannot take the rows of a COPY",
      ["-- MySQL dump 1\nSELECT 1;\n-- Dump completed\n-- MySQL dump 1\nSELECT 2;"] = "the dump is cut short",
      ["-- soon"] = "holds no SQL statement",
    }) do
      dir:write("s.sql", text)
      local result = run.inside(dir, "link", { "--setup", "s.sql" })
      assert.matches(message, result.stderr, 1, true)
      assert.is_true(result.status ~= 0 and not (result.bundle and result.bundle.queries[1]))
    end
    assert.equal(2, run.inside(dir, "link", { "--teardown", "absent.sql" }).status)
  end)
end)
