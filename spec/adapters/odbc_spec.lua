local adapter = require("spec.support.adapter")
local clock = require("benchbox.clock")
local conflicts = require("spec.support.mysql_conflicts")
local conformance = require("spec.support.conformance")
local direct = require("spec.support.direct")
local mysql = require("spec.support.mysql")
local null = require("benchbox.system").null
local postgres = require("spec.support.postgres")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

local function platform_of(driver, database, dialect, more)
  local text = "odbc:Driver={%s};Server=%s;Port=%d;Database=%s;UID=%s;PWD=%s;%s"
  local url = text:format(driver, database.host, database.port, database.name, database.user, database.password, more)
  return { platform = url, options = { dialect = dialect } }
end

local function on_postgres(database, dialect)
  return platform_of("PostgreSQL Unicode", database, dialect or "postgres", "BoolsAsChar=0")
end

local function on_mariadb(database) return platform_of("MariaDB Unicode", database, "mariadb", "Charset=utf8mb4") end

local function on_sqlite(folder)
  local url = ("odbc:Driver=SQLite3;Database=%s/data.db;BigInt=1;SyncPragma=OFF"):format(folder.path)
  return { platform = url, options = { dialect = "sqlite" } }
end

local function failure(db, ...) return select(2, db:try(...)) end

local function loads_and_binds(platform)
  local db, _ <close> = direct.open(platform)
  db:execute("CREATE TABLE t (id INTEGER PRIMARY KEY, flag BOOLEAN, body TEXT)")
  local long = ("é"):rep(20000)
  local function load(last_id)
    return db:load("t", function(id)
      if id <= 2500 then return id == 2500 and last_id or id, id == 2, id == 2 and long or id > 2 and "x" or null end
    end)
  end
  assert.equal("constraint", direct.failure(load, 1).class)
  assert.same({ "idle", 0 }, { db:state(), db:value("SELECT count(*) FROM t") })
  assert.equal(2500, load(2500))
  assert.equal(long, db:value("SELECT body FROM t WHERE flag"))
  assert.equal(2499, db:value("SELECT count(body) FROM t"))

  db:execute(
    ("CREATE TABLE b (id INTEGER, data %s)"):format(platform.options.dialect == "postgres" and "BYTEA" or "BLOB")
  )
  for id, data in ipairs({ "\0\255'", ("\0\200"):rep(5000) }) do
    db:execute("INSERT INTO b VALUES (?, ?)", id, require("benchbox").bytes(data))
    assert.equal(data, db:value("SELECT data FROM b WHERE id = ?", id))
  end
end

---Times a large result out at every stage. Some drivers free its rows when they are cancelled.
local function survives_timeouts(platform)
  local db, _ <close> = direct.open(platform)
  db:execute("CREATE TABLE n (n INTEGER)")
  db:load("n", function(n) return n <= 100 and n or nil end)
  local sql, started_ns = "SELECT a.n, b.n, 'some text' FROM n a, n b", clock.now_ns()
  assert.equal(10000, #db:query(sql))
  local seconds = (clock.now_ns() - started_ns) / 1e9
  for step = 1, 200 do
    db.timeout = seconds * step / 200
    local rows, problem = db:try(sql)
    assert.equal(rows and 10000 or "timeout", rows and #rows or problem.class)
    db.timeout = 60
    assert.equal(100, db:value("SELECT count(*) FROM n"))
  end
end

describe("the ODBC adapter #odbc", function()
  it("conforms on PostgreSQL #postgres", function()
    local database <close> = postgres.database()
    conformance.passes(on_postgres(database))
    loads_and_binds(on_postgres(database))
  end)

  it("conforms on MariaDB #mariadb", function()
    local database <close> = mysql.database("mariadb")
    conformance.passes(on_mariadb(database), { "booleans" })
    loads_and_binds(on_mariadb(database))
  end)

  it("repeats no write that lasted before a deadlock #mariadb", function()
    local database <close> = mysql.database("mariadb")
    conflicts.repeat_no_write(database, on_mariadb(database).platform .. ";Option=67108864") -- Several statements.
  end)

  it("conforms on SQLite", function()
    local folder <close> = shell.folder()
    local platform = on_sqlite(folder)
    platform.skip = "floats,placeholders" -- Its driver keeps 15 digits, and counts a ? in a comment.
    conformance.passes(platform, { "floats", "booleans", "decimals", "placeholders" })
    loads_and_binds(on_sqlite(folder))
  end)

  it("survives a timeout at any moment #mariadb", function()
    local folder <close> = shell.folder()
    survives_timeouts(on_sqlite(folder))
    local database <close> = mysql.database("mariadb")
    survives_timeouts(on_mariadb(database))
  end)

  it("reads long text that holds a NUL #mariadb", function()
    local database <close> = mysql.database("mariadb")
    local db, _ <close> = direct.open(on_mariadb(database))
    assert.equal(("a\0bcdefgh"):rep(1000), db:value("SELECT repeat('a\\0bcdefgh', 1000)"))
  end)

  it("tells databases apart by all but their passwords", function()
    local folder <close> = shell.folder()
    local function target(more)
      local _, connection <close> = direct.open({ platform = on_sqlite(folder).platform .. more, options = {} })
      return connection:info().target
    end
    assert.equal(target(";PWD=first-word;pqopt={password=first-word}"), target(";pqopt={password=other-word}"))
    assert.not_equal(target(""), target(";Port=1"))
  end)

  it("keeps the secrets and names in a connection string #postgres", function()
    local database <close> = postgres.database()
    local platform = on_postgres(database)
    platform.secrets, platform.identifiers = { database.password }, { database.name, database.user }
    conformance.keeps_secrets(platform)
  end)

  it("keeps the password of a data source, and one that needs braces #postgres", function()
    local database <close> = postgres.database()
    local folder <close> = shell.folder()
    local password = "zq7;pl}an=ted"
    local source =
      "[shop]\nDriver=PostgreSQL Unicode\nServername=127.0.0.1\nPort=%d\nDatabase=%s\nUsername=%s\nPassword=%s\n"
    local sources =
      folder:write("odbc.ini", source:format(database.port, database.name, database.user, database.password))
    for _, secret in ipairs({ database.password, password }) do
      database:psql(("ALTER ROLE %s PASSWORD '%s'"):format(database.user, secret))
      local scenario = [[return { queries = { { id = "q", run = function() error("planted %s") end } } }]]
      local variables = { ODBCINI = sources, BENCHBOX_ODBC_PASSWORD = secret == password and password or nil }
      local result = run.inside(folder, scenario:format(secret), { "-p", "odbc:DSN=shop", "--private" }, variables)
      assert.matches("planted <redacted>", assert(result.bundle, result.stderr).errors[1].message)
      assert.equal("localhost_port", result.bundle.platform.deployment.endpoint_class)
    end
  end)

  it("is extended in a few lines, over the dialect that the option picks #postgres #threads", function()
    local database <close> = postgres.database()
    local folder <close> = shell.folder()
    local own = folder:write(
      "own.lua",
      [[return { api = 1, name = "own", title = "Own", extends = "odbc",
      dialect = { type = function(portable) return portable == "integer" and "BIGINT" or portable end } }]]
    )
    local text = on_postgres(database).platform:sub(#"odbc:" + 1)
    local flags = { "-p", own, "--scale", "0.01", "--connections", "4", "--requests", "200", "--warmup", "0" }
    local bundle =
      run.passing("tpcb", flags, { BENCHBOX_OWN_CONNECTION_STRING = text, BENCHBOX_OWN_DIALECT = "postgres" })
    assert.equal("Own", bundle.platform.name)
    local sums =
      "SELECT count(*), sum(delta) = (SELECT sum(abalance) FROM @.accounts), min(pg_typeof(aid)::text) FROM @.history"
    assert.equal("200|t|bigint", database:psql((sums:gsub("@", "benchbox_tpcb_sf0_01"))))
    assert.equal("3", database:psql("SELECT count(*) FROM pg_indexes WHERE schemaname LIKE 'benchbox%'"))
  end)

  it("indexes the built-in tables in standard SQL too, and names the better dialect #postgres", function()
    local database <close> = postgres.database()
    local folder <close> = shell.folder()
    local flags = { "-p", on_postgres(database).platform, "--scale", "0.01", "--requests", "5" }
    local result = run.inside(folder, "tpcb", flags)
    assert.equal(0, result.status, result.stderr)
    assert.matches("--platform-option dialect=postgres", result.stderr, 1, true)
    assert.equal("3", database:psql("SELECT count(*) FROM pg_indexes WHERE schemaname LIKE 'benchbox%'"))
  end)

  it("makes transactions in standard SQL, and commits none after an error #postgres", function()
    local database <close> = postgres.database()
    local db, _ <close> = direct.open(on_postgres(database, "standard"))
    assert.equal("PostgreSQL (ODBC)", db.adapter.observe(db).title)
    db:execute("CREATE TABLE t (n INTEGER)")
    local function isolation() return db:value("SHOW transaction_isolation") end
    assert.equal("serializable", db:transaction(isolation, { isolation = "serializable" }))
    assert.equal("read committed", db:transaction(isolation))
    db:execute("start transaction;")
    db:execute("INSERT INTO t VALUES (1)")
    local problem = failure(db, "SELECT 1 / 0")
    assert.same({ "data", "22012", "failed" }, { problem.class, problem.code, db:state() })
    assert.matches("aborted", failure(db, "COMMIT").message)
    assert.equal("0", database:psql("SELECT count(*) FROM t"))
    assert.equal("unsupported", failure(db, "BEGIN; INSERT INTO t VALUES (1); COMMIT").class)
    for _, ending in ipairs({ "END", "ABORT" }) do
      db:execute("BEGIN")
      db:execute("INSERT INTO t VALUES (1)")
      db:execute(ending)
      db:execute("INSERT INTO t VALUES (10)")
    end
    assert.same({ "idle", "21" }, { db:state(), database:psql("SELECT sum(n) FROM t") })
  end)

  it("cancels on the server, and leaves one that is frozen #postgres #threads", function()
    local database <close> = postgres.private_server()
    local platform = on_postgres(database)
    local db, _ <close> = direct.open(platform)
    local other, _ <close> = direct.open(platform)
    db.timeout = 0.2
    assert.same({ "timeout", "idle" }, { failure(db, "SELECT pg_sleep(60)").class, db:state() })
    assert.equal("0", database:psql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"))
    database:freeze()
    assert.same({ "timeout", "lost" }, { failure(db, "SELECT 1").class, db:state() })
    database:kill()
    assert.same({ "connection", "lost" }, { failure(other, "SELECT 1").class, other:state() })
    assert.equal("connection", select(2, adapter.connect(platform.platform)).class)
  end)

  it(
    "says which driver is missing",
    function() assert.matches("Nowhere", select(2, adapter.connect("odbc:Driver=Nowhere")).message) end
  )
end)
