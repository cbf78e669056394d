local postgres = require("spec.support.postgres")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

local LOAD = { "--connections", "2", "--requests", "6" }

local function joined(first, second) return table.move(second, 1, #second, #first + 1, { table.unpack(first) }) end

local function settings_of(bundle) return bundle.platform.raw_metadata.settings end

---Each measured request asserts that `question` gives `answer`.
local function scenario(setup, question, answer)
  local text = [[return { setup = function(db) %s end,
    queries = { { id = "q", run = function(db) local found = db:value(%q) assert(tostring(found) == %q, found) end } } }]]
  return text:format(setup, question, answer)
end

describe("a setting made in set-up #postgres", function()
  for name, case in pairs({
    ["after a comment"] = { [[db:execute("-- tuning\n/* more */ SET work_mem = '77MB'")]], "SHOW work_mem", "77MB" },
    ["in a block"] = {
      [[db:execute("DO $$ BEGIN EXECUTE 'SET work_' || 'mem = 77000'; END $$")]],
      "SHOW work_mem",
      "77000kB",
    },
    ["with bound values"] = {
      [[db:value("SELECT set_config(?, ?, false)", "app.tenant", "it's")]],
      "SHOW app.tenant",
      "it's",
    },
    ["by a stored function"] = { [[db:execute("SELECT enter()")]], "SHOW app.deep", "7" },
    ["as a role"] = {
      [[db:execute("SET log_min_duration_statement = 9999; SET ROLE pg_monitor")]],
      "SELECT current_user",
      "pg_monitor",
    },
    ["and rolled back"] = {
      [[db:execute("BEGIN") db:execute("SET work_mem = '77MB'") db:execute("ROLLBACK")]],
      "SHOW work_mem",
      "4MB",
    },
  }) do
    it(name .. " is the same on every measuring connection", function()
      local db <close> = postgres.database()
      db:psql("CREATE FUNCTION enter() RETURNS text LANGUAGE sql AS $$ SELECT set_config('app.deep', '7', false) $$")
      run.passing(scenario(table.unpack(case)), joined({ "-p", db.url }, LOAD))
    end)
  end

  it("is repeated without the rest of its batch", function()
    local db <close> = postgres.database()
    db:psql("CREATE TABLE t (x int)")
    local setup = [[db:execute("SET lock_timeout = '5s'; TRUNCATE t") db:execute("INSERT INTO t VALUES (1)")]]
    local text = scenario(setup, "SELECT current_setting('lock_timeout') || count(*) FROM t", "5s1")
    assert.equal("5s", settings_of((run.passing(text, joined({ "-p", db.url }, LOAD)))).lock_timeout)
    assert.equal("1", db:psql("SELECT count(*) FROM t"))
  end)

  it("does not replace what each connection's session hook chose", function()
    local db <close> = postgres.database()
    local text = [[return { session = function(db, ctx) db:execute("SET app.n = " .. ctx.connection) end,
      setup = function(db) db:value("SELECT current_setting('app.n')") end,
      queries = { { id = "q", run = function(db, ctx) assert(db:value("SHOW app.n") == tostring(ctx.connection)) end } } }]]
    run.passing(text, joined({ "-p", db.url }, LOAD))
  end)

  it("is said to be lost to a later run", function()
    local db <close> = postgres.database()
    local text = scenario([[db:execute("SET work_mem = '77MB'")]], "SELECT 1", "1")
    assert.matches(
      "set%-up changed work_mem.*'session' hook",
      run.scenario(text, { "-p", db.url, "--phases", "setup" }).stderr
    )
  end)
end)

describe("a setting made in set-up on SQLite", function()
  it("is repeated in any spelling, and a PRAGMA that writes is not", function()
    local dir <close> = shell.folder()
    local setup = [[db:execute("PRAGMA user_version = 1; PRAGMA cache_size(77); ATTACH 'more.db' AS more")
      db:execute("CREATE TABLE more.t AS SELECT 5 AS x; PRAGMA user_version(2)")]]
    local question = "SELECT cache_size || user_version || x FROM pragma_cache_size, pragma_user_version, more.t"
    local result = run.inside(dir, scenario(setup, question, "7725"), joined({ "-p", "sqlite:a.db" }, LOAD))
    assert.equal(0, result.status, result.stderr)
  end)
end)

describe("a setting made in set-up, on a platform that cannot tell", function()
  it("is found by splitting the text", function()
    local dir <close> = shell.folder()
    dir:write("mine.lua", 'return { api = 1, name = "mine", extends = "sqlite", settings = false }')
    local setup = [[db:execute("CREATE TABLE t (x); /* small */ PRAGMA cache_size = 77; INSERT INTO t VALUES (1)")]]
    local text = scenario(setup, "SELECT cache_size || count(*) FROM pragma_cache_size, t", "771")
    local result = run.inside(dir, text, joined({ "-p", "mine.lua" }, LOAD))
    assert.equal(0, result.status, result.stderr)
  end)
end)

local VARIANTS = [[return { options = { wanted = "" }, iterations = 2,
  queries = { { id = "q", run = function(db, ctx) local found = db:value(%q) assert(found == ctx.options.wanted, found) end } },
  variants = { { name = "a", options = { wanted = %q }, %s }, { name = "b", options = { wanted = %q }, %s } } }]]

describe("a variant's settings", function()
  for name, flags in pairs({ serially = {}, ["under load"] = LOAD }) do
    it("are in force, and in its bundle, " .. name .. " #postgres", function()
      local db <close> = postgres.database()
      local dir <close> = shell.folder()
      local text = VARIANTS:format(
        "SHOW work_mem",
        "64MB",
        [[setup = function(db) db:execute("SET work_mem = '64MB'") end]],
        "4MB",
        ""
      )
      local result = run.sides(dir, text, joined({ "-p", db.url, "--iterations", "2" }, flags))
      assert.equal(0, result.status, result.stderr)
      assert.same(
        { "64MB", "4MB" },
        { settings_of(result.bundles[1]).work_mem, settings_of(result.bundles[2]).work_mem }
      )
    end)

    for _, hook in ipairs({ "session", "setup" }) do
      it(("from its %s hook do not reach the other variant, %s #duckdb"):format(hook, name), function()
        local dir <close> = shell.folder()
        local own = hook .. [[ = function(db) db:execute("SET threads = 1") end]]
        local text = VARIANTS:format("SELECT current_setting('threads')::text", "1", own, "3", "")
        local variables = { BENCHBOX_DUCKDB_LIBRARY = os.getenv("BENCHBOX_TEST_DUCKDB_1") }
        local result = run.sides(
          dir,
          text,
          joined({ "-p", "duckdb", "--platform-option", "threads=3", "--iterations", "2" }, flags),
          variables
        )
        assert.equal(0, result.status, result.stderr)
        assert.same({ "1", "3" }, { settings_of(result.bundles[1]).threads, settings_of(result.bundles[2]).threads })
      end)
    end
  end

  it("do not outlive a variant whose set-up fails #duckdb", function()
    local dir <close> = shell.folder()
    local text = [[return { queries = { { id = "q", sql = "SELECT 1" } },
      teardown = function(db) print("threads at the end: " .. db:value("SELECT current_setting('threads')::text")) end,
      variants = { { name = "a" },
        { name = "b", session = function(db) db:execute("SET threads = 1") end, setup = function() error("no") end } } }]]
    local variables = { BENCHBOX_DUCKDB_LIBRARY = os.getenv("BENCHBOX_TEST_DUCKDB_1") }
    local result = run.sides(dir, text, { "-p", "duckdb", "--platform-option", "threads=3" }, variables)
    assert.matches("threads at the end: 3", result.stdout .. result.stderr)
  end)

  it("are recorded before its teardown resets the server #postgres #slow", function()
    local db <close> = postgres.private_server()
    local dir <close> = shell.folder()
    local function altering(size)
      return ([[setup = function(db) db:execute("ALTER SYSTEM SET max_wal_size = '%s'") db:execute("ALTER SYSTEM SET commit_delay = 9")
          db:execute("SELECT pg_reload_conf(), pg_sleep(0.2)") end,
        teardown = function(db) db:execute("ALTER SYSTEM RESET ALL") db:execute("SELECT pg_reload_conf()") end]]):format(
        size
      )
    end
    local text = VARIANTS:format("SHOW max_wal_size", "2GB", altering("2GB"), "3GB", altering("3GB"))
    for _, flags in ipairs({ {}, LOAD }) do
      local bundles = run.sides(dir, text, joined({ "-p", db.url, "--iterations", "2" }, flags)).bundles
      local a, b = settings_of(bundles[1]), settings_of(bundles[2])
      assert.same({ "2GB", "3GB", "9" }, { a.max_wal_size, b.max_wal_size, a.commit_delay })
    end
  end)
end)

describe("the sides of a comparison #postgres", function()
  local TABLE = [[return { setup = function(db) db:execute("CREATE TABLE t AS SELECT 1 AS x") end,
    queries = { { id = "q", sql = "SELECT * FROM t", expect = { rows = 1 } } } }]]

  it("each get a set-up in a schema of their own", function()
    local db <close> = postgres.database()
    local dir <close> = shell.folder()
    db:psql("CREATE SCHEMA a; CREATE SCHEMA b")
    local path = db.url .. "?options=-csearch_path%3D"
    assert.equal(0, run.sides(dir, TABLE, { "-p", path .. "a", "--vs", path .. "b", "--iterations", "2" }).status)
    assert.equal("2", db:psql("SELECT count(*) FROM pg_tables WHERE tablename = 't'"))
  end)

  it("share one set-up through a pooler, however many they are", function()
    local db <close> = postgres.database()
    local pooler <close> = db:pooler("transaction")
    local dir <close> = shell.folder()
    local arguments = { "-p", db.url, "--vs", pooler.url, "--vs", db.url, "--vs-option", "options=-c work_mem=9MB" }
    local result = run.sides(dir, TABLE, joined(arguments, { "--iterations", "2" }))
    assert.equal(0, result.status, result.stderr)
    assert.same({ "4MB", "9MB" }, { settings_of(result.bundles[2]).work_mem, settings_of(result.bundles[3]).work_mem })
  end)

  it("are refused when a variable has made two profiles one", function()
    local db <close> = postgres.database()
    local dir <close> = shell.folder()
    dir:write(
      ".config/benchbox/profiles.ini",
      ("[old]\nplatform = %s_old\n[new]\nplatform = %s_new\n"):format(db.url, db.url)
    )
    local result = run.sides(dir, TABLE, { "--profile", "old", "--vs-profile", "new" }, { PGDATABASE = db.name })
    assert.equal(2, result.status)
    assert.matches(
      "PGDATABASE overrides 'database' of the profile 'old'.*makes A and B one and the same",
      result.stderr
    )
    assert.equal("0", db:psql("SELECT count(*) FROM pg_tables WHERE tablename = 't'"))
  end)

  it("draw the same values, but for their UUIDs", function()
    local db <close> = postgres.database()
    local dir <close> = shell.folder()
    db:psql("CREATE TABLE n (k bigint PRIMARY KEY); CREATE TABLE u (k uuid PRIMARY KEY)")
    local text = [[return { variants = { { name = "a" }, { name = "b" } },
      queries = { { id = "q", sql = "INSERT INTO %s VALUES (?)", params = function(ctx) return ctx.random:%s end } } }]]
    local flags = joined({ "-p", db.url, "--iterations", "2", "--warmup", "0" }, LOAD)
    assert.matches("draw the same values.*uuid", run.sides(dir, text:format("n", "int(1, 1e15)"), flags).stdout)
    assert.equal(0, run.sides(dir, text:format("u", "uuid()"), flags).status)
    assert.equal("12", db:psql("SELECT count(*) FROM u WHERE k::text ~ '^.{14}4.{4}[89ab]'"))
    assert.equal(1, run.sides(dir, text:format("u", "uuid()"), flags).status)
    assert.equal("12", db:psql("SELECT count(*) FROM u"))
  end)
end)

describe("behind a pooler #postgres", function()
  local MIX =
    [[return { queries = { { id = "read", sql = "SELECT 1" }, { id = "write", sql = "INSERT INTO t VALUES (1)" } } }]]

  it("prepared statements stop the run at once, unless the pooler keeps them", function()
    local db <close> = postgres.database()
    db:psql("CREATE TABLE t (x int)")
    for mode, status in pairs({ session = 0, transaction = 1 }) do
      local pooler <close> = db:pooler(mode)
      db:psql("TRUNCATE t")
      local flags =
        { "-p", pooler.url, "--prepared", "on", "--connections", "4", "--requests", "4000", "--warmup", "0" }
      local result = run.scenario(MIX, flags)
      assert.equal(status, result.status)
      assert.equal(status == 1, result.stderr:find("--prepared off", 1, true) ~= nil)
      assert.equal(tostring(run.stage(result.bundle).queries[2].requests), db:psql("SELECT count(*) FROM t"))
    end
  end)

  it("a setting that would reach only some requests is refused", function()
    local db <close> = postgres.database()
    local text = scenario([[db:execute("SET work_mem = '77MB'")]], "SHOW work_mem", "77MB")
    local keeping <close> = db:pooler("session")
    local passing <close> = db:pooler("transaction")
    run.passing(text, joined({ "-p", keeping.url }, LOAD))
    for _ = 1, 2 do -- The second time, the setting is there already.
      local result = run.scenario(text, joined({ "-p", passing.url }, LOAD))
      assert.equal(1, result.status)
      assert.matches("use session pooling", result.stderr)
    end
  end)
end)

describe("a prepared statement that the server has invalidated #postgres", function()
  for name, change in pairs({
    ["by DISCARD ALL"] = "DISCARD ALL",
    ["unseen"] = "DO $$ BEGIN EXECUTE 'DEALLOCATE ALL'; END $$",
    ["by a new column"] = "DO $$ BEGIN EXECUTE 'ALTER TABLE t ADD c' || nextval('s') || ' int'; END $$",
  }) do
    it(name .. " is prepared again, in a transaction too", function()
      local db <close> = postgres.database()
      db:psql("CREATE TABLE t AS SELECT 1 AS x; CREATE TABLE log (x int); CREATE SEQUENCE s")
      local text = [[return { load = { requests = 60, prepared = true }, warmup = 0, queries = {
        { id = "change", sql = %q }, { id = "read", sql = "SELECT * FROM t", expect = { rows = 1 } },
        { id = "both", run = function(db) db:transaction(function()
          db:execute("INSERT INTO log VALUES (1)") db:execute("SELECT * FROM t WHERE true") end) end } } }]]
      local stage = run.stage(run.passing(text:format(change), { "-p", db.url }))
      assert.same({ 60, tostring(stage.queries[3].requests) }, { stage.requests, db:psql("SELECT count(*) FROM log") })
    end)
  end
end)

describe("a setting that set-up gives the value which the first side had already", function()
  it("reaches the other side", function()
    local dir <close> = shell.folder()
    local text = [[local function tune(db) db:execute("PRAGMA cache_size = 77") end
      return { setup = tune, variants = { { name = "a", session = tune }, { name = "b" } },
        queries = { { id = "q", sql = "SELECT * FROM pragma_cache_size", expect = { value = 77 } } } }]]
    local result = run.sides(dir, text, { "-p", "sqlite:a.db", "--iterations", "2" })
    assert.equal(0, result.status, result.stderr)
    assert.equal(77, result.bundles[2].platform.raw_metadata.settings.cache_size)
  end)
end)
