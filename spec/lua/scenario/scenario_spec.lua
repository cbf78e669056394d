local run = require("spec.support.run")
local shell = require("spec.support.shell")

describe("a scenario", function()
  it("that init wrote runs, and init overwrites nothing", function()
    local dir <close> = shell.folder()
    assert.equal(0, dir:benchbox({ "init" }).status)
    assert.equal(1, dir:benchbox({ "init" }).status)
    local result = dir:benchbox({ "scenario.lua", "--set", "rows=400" })
    assert.equal(0, result.status, result.stderr)
    local path = result.stdout:match("Bundle +(results/orders_sf1_sqlite_sql_%d+_%d+_%x+%.json)")
    local bundle = run.read_bundle(dir.path .. "/" .. path)
    assert.same({ total = 9, passed = 9, failed = 0 }, bundle.summary.queries)
    assert.equal(400, bundle.tables.demo_orders.rows)
    assert.equal(result.stdout, dir:benchbox({ "show", path }).stdout)
    assert.is_nil((result.stdout .. result.stderr):find("[\27\r]"))
  end)

  it("with only queries gets the defaults", function()
    local bundle = run.passing([[return { queries = { { id = "one", sql = "SELECT 1" } } }]])
    assert.equal(4, #bundle.queries)
    assert.same({ "warmup", 0 }, { bundle.queries[1].run_type, bundle.queries[1].iter })
    assert.equal("float", math.type(bundle.benchmark.scale_factor))
    assert.equal("not_validated", bundle.summary.validation)
    assert.matches("%+00:00$", bundle.run.timestamp)
    assert.is_true(bundle.queries[2].ms > 0)
  end)

  it("runs its hooks in order, and its query hooks in a fresh copy of the file", function()
    local _, result = run.passing([[
      local leaked = "fresh"
      local function say(word) return function() print(word) end end
      return {
        session = say("session"),
        setup = function() leaked, global = "stale", "stale"; print("setup") end,
        context = function(db) print("context"); return { rows = db:query("SELECT 7 AS Seven") } end,
        queries = { { id = "q", before = say("before"), after = say("after"), run = function(_, ctx)
          print(leaked, global, ctx.data.rows[1].seven, ctx.data.rows.columns[1], ctx.iteration)
          assert(next(ctx.data) == "rows" and not pcall(function() ctx.data.rows[1][1] = 0 end))
        end } },
        warmup = 0, iterations = 1,
        teardown = say("teardown"),
      }]])
    assert.equal("session\nsetup\ncontext\nbefore\nfresh\tnil\t7\tSeven\t1\nafter\nteardown\n", result.stderr)
  end)

  it("keeps parameter making and untimed hooks out of a statement's time", function()
    local bundle = run.passing(
      [[
      local function pause() require("benchbox.clock").sleep(0.2) return 1 end
      return { warmup = 0, iterations = 1,
        queries = { { id = "q", sql = "SELECT ?", params = pause, before = pause, after = pause }, { id = "r", run = pause } } }]]
    )
    assert.is_true(run.rows(bundle, "q")[1].ms < 200)
    assert.is_true(run.rows(bundle, "r")[1].ms >= 200)
  end)

  it("takes options with their default's type", function()
    local text =
      [[return { options = { n = 1, f = 0.5, s = "a", b = false }, queries = { { id = "q", sql = "SELECT 1" } } }]]
    local bundle = run.passing(text, { "--set", "n=1e3", "--set", "f=2", "--set", "s=007", "--set", "b=true" })
    assert.same({ n = 1000, f = 2.0, s = "007", b = true }, bundle.config.scenario_options)
    assert.matches("%-%-set n must be a whole number", run.scenario(text, { "--set", "n=1.5" }).stderr)
    assert.matches("no option 'x'", run.scenario(text, { "--set", "x=1" }).stderr)
  end)

  it("draws the same values from the same seed, whichever other queries run", function()
    local text = [[
      local function query(id) return { id = id, run = function(_, ctx) print(id, ctx.random:int(1, 1e9)) end } end
      return { queries = { query("a"), query("b") } }]]
    local function draws(...) return (run.scenario(text, { ... }).stderr:gsub("a\t%d+\n", "")) end
    assert.equal(draws(), draws("--queries", "b"))
    assert.not_equal(draws(), draws("--seed", "2"))
  end)

  it("runs the phases that are asked for, and context without set-up", function()
    local dir <close> = shell.folder()
    local text = [[return {
      setup = function(db) db:execute("CREATE TABLE t AS SELECT 5 AS x") end,
      context = function(db) return { x = db:value("SELECT x FROM t") } end,
      queries = { { id = "q", sql = "SELECT ?", params = function(ctx) return ctx.data.x end, expect = { value = 5 } } },
      teardown = function(db) db:execute("DROP TABLE t") end }]]
    local function phase(name) return run.inside(dir, text, { "-p", "sqlite:my data.db", "--phases", name }) end
    assert.equal("not_run", phase("setup").bundle.summary.validation)
    assert.equal("passed", phase("run").bundle.summary.validation)
    assert.equal(0, phase("teardown").status)
    assert.matches("no such table: t", phase("run").stderr)
  end)

  it("never tears down after a set-up that failed", function()
    local result = run.scenario([[return {
      setup = function(db) db:execute("CREATE TABLE") end,
      queries = { { id = "q", sql = "SELECT 1" } },
      teardown = function() print("dropped") end }]])
    assert.equal(1, result.status)
    assert.matches("setup failed: scenario.lua:2: incomplete input", result.stderr)
    assert.is_nil(result.stderr:find("dropped"))
    assert.equal("error", result.bundle.summary.validation)
  end)

  it("reads SQL files, modules and CSV files from beside itself", function()
    local dir <close> = shell.folder()
    dir:write("dé jà/rows.csv", "b;a\r\nx;1\r\ny;2\r\n")
    dir:write("dé jà/q.sql", "\xEF\xBB\xBF-- name: sum\r\nSELECT a, ';' FROM t;\r\nSELECT 2")
    dir:write("dé jà/names.lua", "return { table = 't' }")
    dir:write(
      "dé jà/s.lua",
      [[return { queries = "q.sql", setup = function(db)
        db:execute("CREATE TABLE t (a INTEGER, b TEXT)"); db:load(require("names").table, "rows.csv") end }]]
    )
    local result = dir:benchbox({ "dé jà/s.lua", "-o", "out.json" })
    assert.equal(0, result.status, result.stderr)
    assert.equal(2, run.rows(run.read_bundle(dir.path .. "/out.json"), "sum")[1].rows)
  end)

  it("cannot put text into a bundle on standard output", function()
    local dir <close> = shell.folder()
    dir:write(
      "s.lua",
      [[print("hello"); io.write("there")
      return { queries = { { id = "q", sql = "SELECT 1", expect = { value = 1 } } } }]]
    )
    local result = dir:benchbox({ "s.lua", "-o", "-" })
    assert.equal("passed", assert(require("benchbox.json").decode(result.stdout)).summary.validation)
  end)

  it("prints its statements in a dry run, and touches nothing", function()
    local dir <close> = shell.folder()
    dir:benchbox({ "init" })
    local result = dir:benchbox({ "scenario.lua", "--dry-run", "-p", "postgres://u:hunter2-x@127.0.0.1:1/d" })
    assert.equal(0, result.status, result.stderr)
    assert.matches("CREATE TABLE demo_orders.*GROUP BY day;.*SELECT 1;.*DROP TABLE demo_orders;", result.stdout)
    assert.is_nil(result.stdout:find("hunter2"))
    assert.equal("scenario.lua\n", dir:sh("ls").stdout)
  end)
end)

describe("a faulty scenario", function()
  local QUERIES = "queries = { { id = 'q', sql = 'SELECT 1' } }"
  for _, case in ipairs({
    { "return {\n queries = {\n }}}", "scenario.lua:3: <eof> expected" },
    { "local x = nil\nreturn x.y", "scenario.lua:2: attempt to index" },
    { "local x = 1\nlocal y = 2\n", "scenario.lua:2: a scenario must end by returning a table" },
    {
      "return {\n" .. QUERIES .. ",\n iteratons = 2 }",
      "scenario.lua:3: unknown key 'iteratons' in the scenario; did you mean 'iterations'?",
    },
    {
      "return { queries = {\n { id = 'a', sql = 'x' },\n { id = 'b',\n sqll = 'x' } } }",
      "scenario.lua:4: unknown key 'sqll' in query 'b'",
    },
    { "return { queries = { { id = 'a', sql = 'x' }, { id = 'a', sql = 'x' } } }", "two queries have the id 'a'" },
    { "return { queries = { { id = 'a' } } }", "needs either 'sql' or 'run'" },
    { "return { queries = {} }", "at least one query" },
    { "return { queries = { { id = 'a', sql = { postgres = 'x' } } } }", "no SQL for sqlite" },
    { "return { queries = { { id = 'a', sql = { default = 'x', sqlit = 'y' } } } }", "did you mean 'sqlite'" },
    { "return { queries = { { id = 'a', sql = 'x', expect = {} } } }", "checks nothing" },
    { "return { " .. QUERIES .. ", iterations = 0 }", "must be a whole number from 1, not 0" },
    { "return { " .. QUERIES .. ", allow_errors = { 'constrant' } }", "did you mean 'constraint'" },
    { "return { " .. QUERIES .. ", load = { duration = '1 week' } }", "must be a duration" },
    { "return { " .. QUERIES .. ", thresholds = { qq = { p99_ms = 1 } } }", "unknown query 'qq'" },
    {
      "return { " .. QUERIES .. ", setup = function(db)\n db.execute('x') end }",
      "scenario.lua:2: call db's methods with a colon",
    },
    { "return { " .. QUERIES .. ", context = function() return { f = print } end }", "cannot be shared" },
    {
      "return { queries = { { id = 'a', run = function(db)\n db:execute('SELECT ?, ?', 1) end } } }",
      "scenario.lua:2: the statement has 2 '?' but was given 1",
    },
    {
      "return { queries = { { id = 'a', sql = 'SELECT ?', params = function(ctx)\n return ctx.data.x.y end } } }",
      "scenario.lua:2: attempt to index",
    },
  }) do
    it("gets its file, line and cause: " .. case[2], function()
      local result = run.scenario(case[1])
      assert.equal(2, result.status, result.stderr)
      assert.truthy(result.stderr:find(case[2], 1, true), result.stderr)
      assert.is_nil(result.stderr:find("stack traceback"))
    end)
  end

  it(
    "shows its stack with --verbose",
    function() assert.matches("stack traceback", run.scenario("return nil + 1", { "--verbose" }).stderr) end
  )
end)

describe("the command line", function()
  for _, case in ipairs({
    { { "tpc" }, "did you mean 'tpcb'" },
    { { "missing.lua" }, "missing.lua: No such file" },
    { { "link", "-p", "postgress" }, "did you mean 'postgres'" },
    { { "link", "--iterations", "0" }, "--iterations must be a whole number from 1" },
    { { "link", "--iterations", "1e6" }, "use a load test" },
    { { "link", "--timeout", "soon" }, "--timeout must be a duration" },
    { { "link", "--queries", "round_trp" }, "did you mean 'round_trip'" },
    { { "link", "--phases", "run,cleanup" }, "--phases must be" },
    { { "link", "--client-region", "us east" }, "--client-region must be" },
    { { "link", "--client-cloud", "ibm" }, "--client-cloud must be" },
    { { "link", "--duration", "1s", "--requests", "5" }, "not both" },
    { { "link", "--shard", "0/2", "--duration", "1s" }, "--shard must be" },
    { { "link", "--nonsense" }, "unknown option" },
    { { "tpch", "--scale", "1.5" }, "scale is a whole number" },
  }) do
    it("refuses " .. table.concat(case[1], " "), function()
      local dir <close> = shell.folder()
      local result = dir:benchbox(case[1])
      assert.equal(2, result.status, result.stderr)
      assert.truthy(result.stderr:find(case[2], 1, true), result.stderr)
    end)
  end

  it("refuses an unwritable output before any work", function()
    local dir <close> = shell.folder()
    dir:write(
      "s.lua",
      "return { setup = function() print('worked') end, queries = { { id = 'q', sql = 'SELECT 1' } } }"
    )
    local result = dir:benchbox({ "s.lua", "-o", "s.lua/x/out.json" })
    assert.equal(2, result.status)
    assert.is_nil(result.stderr:find("worked"))
  end)

  it("does not overwrite a file that is not a bundle", function()
    local dir <close> = shell.folder()
    dir:write("app.db", "SQLite format 3")
    assert.equal(2, dir:benchbox({ "link", "-o", "app.db" }).status)
    assert.equal("SQLite format 3", dir:read("app.db"))
  end)

  it("has help with examples, a version and a list", function()
    local dir <close> = shell.folder()
    assert.matches("Examples:", dir:benchbox({ "--help" }).stdout)
    assert.matches("%-%-client%-region R.*Examples:", dir:benchbox({ "run", "--help" }).stdout)
    assert.matches("^benchbox %d+%.%d+%.%d+\n$", dir:benchbox({ "--version" }).stdout)
    assert.matches("tpch.*postgres", dir:benchbox({ "list" }).stdout)
    assert.matches("password +PGPASSWORD", dir:benchbox({ "list", "postgres" }).stdout)
  end)

  it("shows every published bundle", function()
    local folder = shell.shared("bundles")
    if not folder then return pending("the shared bundles are absent") end
    local dir <close> = shell.folder()
    local count = 0
    for _, name in ipairs(require("benchbox.fs").list(folder)) do
      if name:find("_%x+%.json$") then
        local result = dir:benchbox({ "show", folder .. "/" .. name })
        assert.matches("median.*Geomean", result.stdout, nil, nil, result.stderr)
        assert.matches('"runtime_type"', dir:benchbox({ "show", "--json", folder .. "/" .. name }).stdout)
        count = count + 1
      end
    end
    assert.is_true(count >= 8)
  end)
end)
