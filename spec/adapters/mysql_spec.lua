local adapter = require("spec.support.adapter")
local benchbox = require("benchbox")
local clock = require("benchbox.clock")
local conflicts = require("spec.support.mysql_conflicts")
local conformance = require("spec.support.conformance")
local direct = require("spec.support.direct")
local mysql = require("spec.support.mysql")
local null = require("benchbox.system").null
local run = require("spec.support.run")
local server = require("spec.support.server")
local shell = require("spec.support.shell")

local function open(database, options) return direct.open({ platform = database.url, options = options or {} }) end

local function failure(db, ...) return select(2, db:try(...)) end

local function running(database, word)
  local sql = "SELECT count(*) FROM information_schema.processlist WHERE id <> connection_id() AND info LIKE '%%%s%%'"
  return tonumber(database:sql(sql:format(word)))
end

local function specs_of(product, title)
  it("conforms, and leaves no database behind", function()
    local database <close> = mysql.database(product)
    conformance.passes({ platform = database.url }, { "booleans" })
    assert.equal("", database:sql("SHOW DATABASES LIKE 'benchbox%'"))
  end)

  it("runs tpcb and oltp, and names the product that answered", function()
    local database <close> = mysql.database(product)
    local as_other = database.url:gsub("^%l+", product == "mysql" and "mariadb" or "mysql")
    local flags = { "-p", as_other, "--scale", "0.02", "--connections", "4", "--requests", "300", "--warmup", "0" }
    local platform = run.passing("tpcb", flags).platform
    local sums = "SELECT count(*), sum(delta) = (SELECT sum(abalance) FROM @.accounts) FROM @.history"
    assert.equal("300|1", database:sql((sums:gsub("@", "benchbox_tpcb_sf0_02"))))
    assert.same({ title, database:sql("SELECT version()"):match("^[%d.]+") }, { platform.name, platform.version })
    assert.equal(database:sql("SELECT @@innodb_buffer_pool_size"), platform.compute.buffer_memory)

    local function executions() return tonumber(database:sql("SHOW GLOBAL STATUS LIKE 'Com_stmt_execute'"):match("%d+")) end
    local before = executions()
    local storage = run.passing("oltp", flags).platform.storage
    assert.same({ "InnoDB", "disk" }, { storage.table_engine, storage.medium })
    assert.is_true(executions() - before >= 300)
  end)

  it("retries a transaction that deadlocks, and counts each once", function()
    local database <close> = mysql.database(product)
    database:sql("CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (0, 0), (1, 0)")
    local scenario = [[return { queries = { { id = "both", run = function(db, ctx)
      db:transaction(function()
        local first = ctx.random:int(0, 1)
        db:execute("UPDATE t SET n = n + 1 WHERE id = ?", first)
        db:execute("UPDATE t SET n = n + 1 WHERE id = ?", 1 - first)
      end)
    end } } }]]
    local flags = { "-p", database.url, "--connections", "4", "--requests", "200", "--warmup", "0", "--prepared", "on" }
    assert.is_true(run.stage((run.passing(scenario, flags))).queries[1].retries > 0)
    assert.equal("200\n200", database:sql("SELECT n FROM t"))
  end)

  it("repeats no write that lasted before a deadlock", function()
    local database <close> = mysql.database(product)
    conflicts.repeat_no_write(database, database.url, {
      ["BEGIN; INSERT INTO t VALUES (1); COMMIT; BEGIN; CALL lose()"] = false,
      ["BEGIN; CALL work(); COMMIT;"] = true,
    })
  end)

  it("gives the measuring connections the settings of set-up", function()
    local database <close> = mysql.database(product)
    local scenario = [[return {
      setup = function(db)
        db:execute("CREATE TABLE seen (what TEXT); CREATE PROCEDURE tune() SET sort_buffer_size = 333333, @`a b` = 1.50")
        db:execute("CALL tune(); SET time_zone = '+03:00', long_query_time = 2.5, @word = ?; USE mysql", "it's")
      end,
      queries = { { id = "look", sql = [=[INSERT INTO %s.seen SELECT concat_ws(' ', @@sort_buffer_size, @@time_zone,
        @@long_query_time = 2.5, @`a b`, @word, database())]=] } } }]]
    local flags = { "-p", database.url, "--connections", "3", "--requests", "9", "--warmup", "0" }
    run.passing(scenario:format(database.name), flags)
    assert.equal("333333 +03:00 1 1.50 it's mysql", database:sql("SELECT DISTINCT what FROM seen"))
  end)

  it("gives them set-up's role and its SET GLOBAL, whatever sql_select_limit is", function()
    local database <close> = mysql.database(product)
    database:sql("CREATE TABLE seen (what TEXT); CREATE ROLE tuner; GRANT tuner TO " .. database.user)
    local _ <close> = benchbox.finally(
      function() database:sql("DROP ROLE tuner; SET GLOBAL sort_buffer_size = DEFAULT, max_allowed_packet = DEFAULT") end
    )
    local scenario = [[return {
      setup = function(db)
        db:execute("SET GLOBAL sort_buffer_size = 333824, max_allowed_packet = 33554432")
        db:execute("SET ROLE tuner; SET sql_select_limit = 1")
      end,
      queries = { { id = "look", sql = [=[INSERT INTO seen
        VALUES (concat_ws(' ', @@sort_buffer_size, @@sql_select_limit, current_role() LIKE '%tuner%'))]=] } } }]]
    run.passing(scenario, { "-p", database.url, "--connections", "3", "--requests", "9", "--warmup", "0" })
    assert.equal("333824 1 1", database:sql("SELECT DISTINCT what FROM seen"))
    database:sql("DELETE FROM seen; SET GLOBAL sort_buffer_size = DEFAULT")
    run.passing(scenario, { "-p", database.url, "--iterations", "1", "--warmup", "0" }) -- On set-up's connection.
    assert.equal("333824 1 1", database:sql("SELECT DISTINCT what FROM seen"))
  end)

  it("times no write without its commit when autocommit is off", function()
    local database <close> = mysql.database(product)
    local dir <close> = shell.folder()
    database:sql("CREATE TABLE t (n INTEGER)")
    local scenario = [[return { setup = function(db) db:execute("SET autocommit = 0") end,
      queries = { { id = "add", sql = "INSERT INTO t VALUES (1)" } } }]]
    local result = run.inside(dir, scenario, { "-p", database.url, "--requests", "5", "--warmup", "0" })
    assert.equal(2, result.status)
    assert.matches("'add' left a transaction open; is autocommit off?", result.stderr, 1, true)
  end)

  it("knows a database by whatever way it is reached", function()
    local database <close> = mysql.database(product)
    local function identity(options)
      local db, _ <close> = open(database, options)
      local found = db.adapter.observe(db)
      return { assert(found.database_id), found.namespace }
    end
    local by_port = identity()
    assert.equal(database.name, by_port[2])
    assert.same(by_port, identity({ host = "localhost", socket = database.socket }))
  end)

  it("keeps binary values whole, prepared or late in a load", function()
    local database <close> = mysql.database(product)
    local scenario = [[local value = benchbox.bytes("\0\xff\\101z")
      return { queries = { { id = "q", sql = "INSERT INTO t VALUES (0, ?)", params = function() return value end } },
        setup = function(db)
          db:execute("CREATE TABLE t (n INT, b BLOB)")
          db:load("t", function(i) if i <= 90000 then return i, i == 50000 and value or nil end end)
        end }]]
    run.passing(
      scenario,
      { "-p", database.url, "--connections", "1", "--requests", "2", "--warmup", "0", "--prepared", "on" }
    )
    assert.equal("90002 3", database:sql("SELECT concat(count(*), ' ', sum(hex(b) = '00FF5C3130317A')) FROM t"))
  end)

  it("gives the same values prepared and unprepared", function()
    local database <close> = mysql.database(product)
    database:sql([[
      CREATE TABLE t (u BIGINT UNSIGNED, d DOUBLE, n DECIMAL(9,3), at DATETIME(3), b BLOB, long_text TEXT, nothing INT);
      INSERT INTO t VALUES (18446744073709551615, 0.1e0 + 0.2e0, 1.5, '2001-02-03 04:05:06.7', X'00ff', repeat('x', 5000), NULL);
      DELIMITER //
      CREATE PROCEDURE twice(n INT) BEGIN SELECT n; SELECT n + 1; END]])
    local db, connection <close> = open(database)
    local row =
      { "18446744073709551615", 0.1 + 0.2, "1.500", "2001-02-03 04:05:06.700", "\0\255", ("x"):rep(5000), null }
    for _, prepared in ipairs({ false, true, true }) do
      connection:reuse_statements(prepared)
      assert.same(row, { table.unpack(db:query("SELECT * FROM t WHERE n = ?", 1.5)[1]) })
      assert.equal("a\\'\0?", db:value("SELECT ? # ?", "a\\'\0?"))
      assert.equal(1, db:execute("UPDATE t SET d = d WHERE n > ?", 1))
      assert.equal(8, db:query("CALL twice(?)", 7)[2][1])
      assert.equal("data", failure(db, "SELECT ?", math.huge).class)
      db:transaction(function()
        assert.equal("permission", failure(db, "DELETE FROM t").class)
        assert.equal("transaction", db:state())
      end, { isolation = "serializable", read_only = true })
    end
    db:execute("SET sql_mode = 'NO_BACKSLASH_ESCAPES'")
    connection:reuse_statements(false)
    assert.same({ "a\\'", "a\\'" }, { table.unpack(db:query("SELECT ?, " .. db.dialect.literal("a\\'"), "a\\'")[1]) })
  end)

  it("kills a statement that is late or unwanted, which is then no success", function()
    local database <close> = mysql.database(product)
    database:sql("CREATE TABLE t (n INT)")
    local db, connection <close> = open(database, { ssl_mode = "required" })
    db:load("t", function(n) return n <= 1000 and n or nil end)
    local endless = "SELECT repeat('x', 2000) AS endless FROM t a, t b"
    db.timeout = 0.3
    for index, sql in ipairs({ "SELECT sleep(60) AS endless", endless, "SELECT sleep(61) AS endless", endless .. " " }) do
      connection:reuse_statements(index > 2)
      assert.equal("timeout", direct.failure(db.execute, db, sql).class)
      assert.equal(0, running(database, "endless"))
    end
    db.timeout = 60
    assert.has_error(function()
      db:send(endless, nil, function() error("enough", 0) end)
    end, "enough")
    assert.equal(0, running(database, "endless"))
    assert.equal(1000, db:value("SELECT count(*) FROM t"))
  end)

  it("classes errors, and commits nothing after a deadlock", function()
    local database <close> = mysql.database(product)
    database:sql("CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 0), (2, 0), (3, 0), (4, 0)")
    local db, _ <close> = open(database)
    assert.equal("constraint", failure(db, "INSERT INTO t VALUES (1, 0)").class)
    assert.equal("data", failure(db, "INSERT INTO t VALUES (9, 'x')").class)
    assert.equal("1146", failure(db, "SELECT 1; SELECT * FROM missing").code)

    db:execute("START TRANSACTION")
    db:execute("UPDATE t SET n = 1 WHERE id = 1")
    db:execute("SAVEPOINT early")
    -- The rival has written more, so the server picks us.
    local sql = "BEGIN; UPDATE t SET n = 2 WHERE id > 1; UPDATE t SET n = 2 WHERE id = 1 AND 'rival' <> ''; ROLLBACK"
    local _ <close> =
      server.start({ "mariadb", "--no-defaults", "-uroot", "-S", database.socket, database.name, "-e", sql })
    assert(server.wait_until(function() return running(database, "rival") == 1 end, 30))
    assert.equal("deadlock", failure(db, "UPDATE t SET n = 1 WHERE id = 2").class)
    assert.equal("failed", db:state())
    assert.is_table(failure(db, "ROLLBACK TO SAVEPOINT early"))
    assert.matches("aborted", failure(db, "UPDATE t SET n = 1 WHERE id = 3").message)
    assert.matches("aborted", failure(db, "COMMIT").message)
    assert.same({ "idle", "0" }, { db:state(), database:sql("SELECT sum(n) FROM t") })

    database:sql("KILL " .. db:value("SELECT connection_id()"))
    assert.same({ "connection", "lost" }, { failure(db, "SELECT sleep(5)").class, db:state() })
  end)

  for _, local_infile in ipairs({ 1, 0 }) do
    it("loads all rows or none, with local_infile = " .. local_infile, function()
      local database <close> = mysql.database(product)
      database:sql(
        "CREATE TABLE t (id INT PRIMARY KEY, flag BOOL, price DECIMAL(5,1), note VARCHAR(9)) CHARSET utf8mb4"
      )
      database:sql("SET GLOBAL local_infile = " .. local_infile)
      local db, _ <close> = open(database)
      local notes = { "NULL", null, "", 'a",\n"', "\\N\\", "true", "🙂" }
      local function load(count, last_note)
        return db:load("t", function(id)
          if id <= count then return id, id % 2 == 0, 1.25, id == count and last_note or notes[id] end
        end)
      end
      db:execute("SET sql_mode = ''") -- In which INSERT would cut a value.
      local function overflow() assert.equal("data", direct.failure(load, 20000, "far too long a note").class) end
      overflow()
      db:transaction(overflow)
      assert.equal("0", database:sql("SELECT count(*) FROM t"))
      assert.equal(#notes, load(#notes))
      for id, row in ipairs(db:query("SELECT flag, price, note FROM t ORDER BY id")) do
        assert.same({ 1 - id % 2, "1.3", notes[id] }, { table.unpack(row) })
      end
      assert.matches("Duplicate", direct.failure(load, 1).message)
      assert.equal(local_infile == 1, db:query("SHOW STATUS LIKE 'Com_insert'")[1][2] == "0")
      assert.same({ "idle", 1, "" }, { db:state(), table.unpack(db:query("SELECT @@sql_notes, @@sql_mode")[1]) })
    end)

    it("says whether a data set's parts went by INSERT, with local_infile = " .. local_infile, function()
      local database <close> = mysql.database(product)
      database:sql("SET GLOBAL local_infile = " .. local_infile)
      local text = ([[local dataset = require("benchbox.dataset")
        local data = dataset.define({ name = "split%d",
          tables = { { name = "t", columns = dataset.columns("n integer"), parts = 3 } },
          rows = function() return function(i) return i == 1 and i or nil end end })
        return { queries = { { id = "q", sql = "SELECT 1" } }, setup = function(db, ctx) data:build(db, ctx) end }]]):format(
        local_infile
      )
      local fresh, reused = run.scenario(text, { "-p", database.url }), run.scenario(text, { "-p", database.url })
      assert.equal(local_infile == 0 or nil, fresh.bundle.phases.data_loading.by_insert)
      assert.is_true(reused.bundle.phases.data_loading.reused)
      assert.equal(local_infile == 0, reused.bundle.execution.evidence.first_load_ms == nil)
    end)
  end

  it("sends no file that the server asks for", function()
    local database <close> = mysql.database(product)
    local folder <close> = shell.folder()
    database:sql("CREATE TABLE t (line TEXT); SET GLOBAL local_infile = 1")
    local ask = ("LOAD DATA LOCAL INFILE '%s' INTO TABLE t"):format(folder:write("private", "text\n"))
    local db, _ <close> = open(database)
    assert.matches("use db:load", failure(db, ask).message)
    assert.matches("use db:load", select(2, adapter.connect(database.url, { init_command = ask })).message)
    assert.equal(0, db:value("SELECT count(*) FROM t"))
  end)

  it("uses TLS as it is asked to", function()
    local database <close> = mysql.database(product)
    local function cipher(options)
      local db, problem = adapter.connect(database.url, options)
      if not db then return nil, problem end
      local _ <close> = db.connection
      return db:query("SHOW STATUS LIKE 'Ssl_cipher'")[1][2]
    end
    assert.equal("", cipher({})) -- On MySQL, a user's first sign-in, which needs the server's key.
    assert.matches("%u", cipher({ ssl_mode = "required" }))
    assert.matches("%u", cipher({ ssl_ca = database.certificate }))
    assert.matches("%u", cipher({ ssl_ca = database.certificate, ssl_mode = "verify_identity", host = "localhost" }))
    local folder <close> = shell.folder()
    local function file(line) return folder:write("my.cnf", "[client]\n" .. line) end
    assert.matches("%u", cipher({ ssl_ca = database.certificate, defaults_file = file("ssl-mode=DISABLED") }))
    assert.matches("%u", cipher({ defaults_file = file("tls-version=TLSv1.3") }))
    assert.matches("%u", cipher({ defaults_file = file("enable-ssl") }))
    assert.is_nil(cipher({ ssl_ca = database.certificate, ssl_mode = "verify_identity" }))
    assert.is_nil(cipher({ ssl_mode = "verify_identity", host = "localhost" }))
    assert.is_nil(cipher({ ssl_ca = "/etc/ssl/certs/ca-certificates.crt" }))
    assert.equal("permission", select(2, cipher({ password = "not the password" })).class)
  end)
end

describe("the MySQL adapter #mysql", function() specs_of("mysql", "MySQL") end)

describe("the MariaDB adapter #mariadb", function()
  specs_of("mariadb", "MariaDB")

  it("keeps secrets", function()
    local database <close> = mysql.database("mariadb")
    conformance.keeps_secrets({ platform = database.url })
  end)

  it("connects by option files, variables and sockets", function()
    local database <close> = mysql.database("mariadb")
    local folder <close> = shell.folder()
    local scenario = [[return { queries = { { id = "who", run = function(db)
      local who = db:query("SELECT host, db FROM information_schema.processlist WHERE id = connection_id()")[1]
      print(who[1]:match("^[^:]*"), who[2], db:query("SHOW STATUS LIKE 'Ssl_cipher'")[1][2] ~= "")
      error("planted ]] .. database.password .. [[")
    end } } }]]
    local function reached(platform, variables)
      local result = run.inside(folder, scenario, { "-p", platform, "--warmup", "0", "--iterations", "1" }, variables)
      direct.assert_absent({ database.password }, result.stdout .. result.stderr .. folder:read("out.json"))
      return (result.stderr:match("([^\n]*\t[^\n]*)") or result.stderr):gsub(database.name, "db") .. ""
    end
    local url = ("mariadb://%s@localhost/%s"):format(database.user, database.name)
    assert.equal(
      "localhost\tdb\tfalse",
      reached(url .. "?socket=" .. database.socket, { MYSQL_PWD = database.password })
    )

    local file = "[mysqld]\nport = 1\n[client]\nuser=%s\ndatabase = %s # note\nsocket=%s\n!includedir %s/more\n"
    folder:write(".my.cnf", file:format(database.user, database.name, database.socket, folder.path))
    folder:write("more/a.cnf", ('[client]\npassword = "%s"\nloose-ssl-mode=REQUIRED\n'):format(database.password))
    assert.equal("localhost\tdb\ttrue", reached("mariadb", { MYSQL_PWD = "overruled" }))
    assert.equal(
      "127.0.0.1\tdb\ttrue",
      reached("mariadb", { MYSQL_HOST = "127.0.0.1", MYSQL_TCP_PORT = database.port })
    )
    assert.equal("127.0.0.1\tdb\tfalse", reached(("mariadb://localhost:%d?ssl-mode=disabled"):format(database.port)))

    -- The URL beats the file even when a variable says the same.
    folder:write("more/b.cnf", "[client]\nport = 1\n")
    local typed = ("mariadb://127.0.0.1:%d"):format(database.port)
    assert.equal("127.0.0.1\tdb\ttrue", reached(typed, { MYSQL_TCP_PORT = database.port }))
  end)

  it("runs a SQL file with DELIMITER and MySQL's comments", function()
    local database <close> = mysql.database("mariadb")
    local folder <close> = shell.folder()
    folder:write(
      "work.sql",
      [[
-- setup
CREATE TABLE `a;b` (n INT) /*!50100 ENGINE = MEMORY */; # it's a comment
DELIMITER $$
CREATE PROCEDURE work() BEGIN INSERT INTO `a;b` VALUES (1--1); SELECT 1; END$$
DELIMITER ;
-- name: work
CALL work();]]
    )
    local result = run.inside(folder, "work.sql", { "-p", database.url, "--warmup", "0", "--iterations", "2" })
    assert.message(result.stderr).equal(0, result.status)
    assert.equal("4", database:sql("SELECT sum(n) FROM `a;b`"))
    assert.matches("ENGINE=MEMORY", database:sql("SHOW CREATE TABLE `a;b`"))
  end)

  it("waits on many connections of one thread at once, and kills them all on Ctrl-C #threads", function()
    local database <close> = mysql.database("mariadb")
    -- Not SLEEP, of which MariaDB takes seconds to kill several at once.
    local holder, _ <close> = open(database)
    holder:execute("DO get_lock('held', 0)")
    local job <close> = run.start(
      [[return { queries = { { id = "nap", sql = "SELECT get_lock('held', 600) AS nap" } } }]],
      { "-p", database.url, "--connections", "12", "--threads", "1", "--duration", "60s", "--warmup", "0" }
    )
    assert(server.wait_until(function() return running(database, "nap") == 12 end, 60))
    job:signal("INT")
    assert.equal(130, job:finish().status)
    assert.equal(0, running(database, "nap"))
  end)

  it("never signs in without the TLS that was asked for, and gives up on a frozen server", function()
    local own <close> = mysql.private_server("mariadb", { "--skip-ssl", "--general-log", "--log-output=table" })
    local database = own:database()
    assert.matches("SSL is required", select(2, adapter.connect(database.url, { ssl_mode = "required" })).message)
    local sign_ins = "SELECT count(*) FROM mysql.general_log WHERE command_type = 'Connect' AND argument LIKE 'owner%'"
    assert.equal("0", own:sql(sign_ins))
    local db, _ <close> = open(database)
    assert.equal("1", own:sql(sign_ins))

    own:freeze()
    db.timeout = 0.1
    assert.same({ "timeout", "lost" }, { failure(db, "SELECT 1").class, db:state() })
    assert.equal("timeout", select(2, clock.within(0.1, adapter.connect, database.url)).class)
  end)
end)
