local json = require("benchbox.json")
local mysql = require("spec.support.mysql")
local postgres = require("spec.support.postgres")
local shell = require("spec.support.shell")
local sysbench = require("spec.support.sysbench")

local passed, script = shell.succeeded, sysbench.script
local CONNECTS <const> = "function thread_init() con = sysbench.sql.driver():connect() end\n"

describe("benchbox sysbench #postgres", function()
  local db
  lazy_setup(function() db = postgres.database() end)
  before_each(function() db:psql("DROP TABLE IF EXISTS t; CREATE TABLE t (a text, b bigint UNIQUE)") end)
  lazy_teardown(function() db:close() end)

  it("gives each thread its own globals and connection, and calls each hook once", function()
    local result = passed(script(
      db,
      [[
      local function note(what) con:query("INSERT INTO t VALUES ('" .. what .. "')") end
      function init() con = sysbench.sql.driver():connect() note("init") end
      function thread_init(tid) con, n = sysbench.sql.driver():connect(), 0 note("start " .. tid) end
      function event() n = n + 1 con:query("SELECT 2") end
      function thread_done() note("end " .. sysbench.tid .. " " .. n) con:disconnect() end
      function done() note("done") end]],
      "--threads=3 --events=6 run"
    ))
    assert.equal(
      "done,end 0 2,end 1 2,end 2 2,init,start 0,start 1,start 2",
      db:psql("SELECT string_agg(a, ',' ORDER BY a) FROM t")
    )
    assert.equal(6, sysbench.metric(result, "statements"))
  end)

  it("probes before thread_done, and fails if that does", function()
    db:log_statements()
    local result = script(
      db,
      CONNECTS .. "function event() con:query('SELECT 2') end function thread_done() con:query('SELECT nil') end"
    )
    assert.equal(1, result.status)
    assert.matches('column "nil" does not exist', result.stderr)
    local sent = {}
    for _, entry in ipairs(db:log()) do
      sent[#sent + 1] = entry.statement
    end
    assert.matches("SELECT 2;SELECT 1;SELECT 1;SELECT 1;SELECT 1;SELECT 1;", table.concat(sent, ";"))
  end)

  it("restarts an event after a duplicate key, and counts that", function()
    local result = passed(script(db, CONNECTS .. [[
      tries = 0
      function event()
        tries = tries + 1
        con:query("BEGIN")
        con:query(("INSERT INTO t VALUES ('%s', %d)"):format(tostring(state), tries / 2))
        con:query("COMMIT")
      end
      function sysbench.hooks.before_restart_event(problem) state = problem.sql_state end]], "--events=3 run"))
    assert.equal("nil|0\nnil|1\n23505|2", db:psql("SELECT * FROM t ORDER BY b"))
    assert.equal(1, sysbench.metric(result, "ignored_errors"))
  end)

  it("warns of a script that prepares in every event, and not only in its first #slow", function()
    local text = CONNECTS .. "function event() s = %s con:prepare('SELECT 2') s:execute() end"
    assert.matches("prepares in its events", passed(script(db, text:format(""), "--events=3 run")).stderr)
    assert.not_matches("prepares in its events", passed(script(db, text:format("s or"), "--events=3 run")).stderr)
  end)

  it("numbers its threads over all shards, which must share a seed #slow", function()
    local dir <close> = shell.folder()
    dir:write(
      "test.lua",
      [[function event() db_query("INSERT INTO t VALUES ('" .. thread_id .. "/" .. num_threads .. "', " .. sb_rand_uniq() .. ")") end]]
    )
    assert.matches("same %-%-rand%-seed", sysbench.ours(dir, db, "test.lua run", "--shard 1/2").stderr)
    for shard = 1, 2 do
      passed(sysbench.ours(dir, db, "test.lua --threads=2 --events=8 --rand-seed=3 run", "--shard " .. shard .. "/2"))
    end
    assert.equal("0/4|2\n1/4|2\n2/4|2\n3/4|2", db:psql("SELECT a, count(*) FROM t GROUP BY a ORDER BY a"))
  end)

  it("ends the run at any other error, unless the script ignores it #slow", function()
    local text = CONNECTS
      .. [[
      n = 0
      function event() n = n + 1 con:query("INSERT INTO t VALUES (1 / " .. n - 2 .. ")") end]]
    local result = script(db, text, "--events=5 run")
    assert.equal(1, result.status)
    assert.matches("test.lua:3: division by zero", result.stderr .. result.stdout)
    assert.equal("1", db:psql("SELECT count(*) FROM t"))
    local hook = " function sysbench.hooks.sql_error_ignorable(problem) return problem.sql_state == '22012' end"
    passed(script(db, text .. hook, "--events=5 run"))
    assert.equal("6", db:psql("SELECT count(*) FROM t"))
  end)

  it("prepares every statement that the script does, however many, and no other", function()
    passed(script(
      db,
      [[
      function thread_init()
        con, statements = sysbench.sql.driver():connect(), {}
        for i = 1, 300 do statements[i] = con:prepare("SELECT 1000 + " .. i) end
      end
      function event()
        for i = 1, 300 do con:query("SELECT 2000 + " .. i) statements[i]:execute() end
      end
      function thread_done()
        con:query("INSERT INTO t SELECT left(statement, 11), count(*) FROM pg_prepared_statements WHERE statement LIKE '%000 +%' GROUP BY 1")
      end]]
    ))
    assert.equal("SELECT 1000|300", db:psql("SELECT * FROM t"))
  end)

  it("binds, cuts and reads values, prepared or not #slow", function()
    for _, mode in ipairs({ "auto", "disable" }) do
      local result = passed(script(db, CONNECTS .. [[
        function event()
          local statement, types = con:prepare("SELECT ?::text, ?::int, ?::text, ?::int"), sysbench.sql.type
          local p = { statement:bind_create(types.CHAR, 4), statement:bind_create(types.INT),
            statement:bind_create(types.VARCHAR, 30), statement:bind_create(types.INT) }
          statement:bind_param(unpack(p))
          p[1]:set("it's cut") p[2]:set(7.9) p[3]:set_rand_str("@@%-##################") p[4]:set(nil)
          print(unpack(statement:execute():fetch_row(), 1, 4))
        end]], "--events=1 --db-ps-mode=" .. mode .. " run"))
      assert.matches("it's\t7\t%l%l%%%-" .. ("%d"):rep(18) .. "\tnil", result.stderr)
    end
  end)

  it("really connects, reconnects and disconnects", function()
    passed(script(db, CONNECTS .. [[
      function event()
        local other = sysbench.sql.driver():connect()
        other:query("INSERT INTO t VALUES ('other', pg_backend_pid())")
        other:disconnect()
        con:reconnect()
        con:query("INSERT INTO t VALUES ('own', pg_backend_pid())")
      end]], "--events=3 run"))
    assert.equal("6", db:psql("SELECT count(DISTINCT b) FROM t"))
  end)

  it("runs the API of sysbench 0.5, with unique values across threads", function()
    passed(
      script(
        db,
        [[function event() db_query("INSERT INTO t VALUES ('" .. db_driver .. my_word .. "', " .. sb_rand_uniq() .. ")") end]],
        "--my-word=hi --num-threads=4 --max-requests=200 run"
      )
    )
    assert.equal("pgsqlhi|200", db:psql("SELECT a, count(*) FROM t WHERE b BETWEEN 0 AND 4294967295 GROUP BY a"))
  end)

  it("prepares in parallel and runs on both sides of --vs, keeping the bundles private #slow", function()
    local other <close> = postgres.database()
    other:psql("CREATE TABLE t (a text, b bigint)")
    local dir <close> = shell.folder()
    dir:write("work/part.lua", "return 'part'")
    dir:write("work/test.lua", CONNECTS .. [[
      local part = require("part")
      sysbench.cmdline.options = { rows = { "", 5 } }
      sysbench.cmdline.commands = { prepare = { function()
        sysbench.sql.driver():connect():query(("INSERT INTO t VALUES ('%s', %d)"):format(part, sysbench.tid))
      end, sysbench.cmdline.PARALLEL_COMMAND } }
      function event() con:query("INSERT INTO t VALUES ('event')") end]])
    passed(sysbench.ours(dir, db, "work/test.lua --threads=3 prepare", "--vs " .. other.url))
    assert.equal("work\n", dir:sh("ls").stdout)
    assert.equal(1, sysbench.ours(dir, db, "work/test.lua prepare").status) -- Its row is there already.
    passed(sysbench.ours(dir, db, "work/test.lua run --rows=9 --events=20", "-o both/ --vs " .. other.url))
    for _, each in ipairs({ db, other }) do
      assert.equal("event|20\npart|3", each:psql("SELECT a, count(*) FROM t GROUP BY a ORDER BY a"))
    end
    local written = dir:sh("cat both/*.json").stdout
    assert.matches('"rows": 9', written)
    for _, private in ipairs({ db.password, db.user, db.name, other.password }) do
      assert.falsy(written:find(private, 1, true))
    end
  end)

  it("repeats its values for a seed, and only then #slow", function()
    local function drawn(words)
      local text = "function event() print('<' .. sysbench.rand.string('############') .. math.random(1e6) .. '>') end"
      return assert(passed(script(db, text, words .. " --events=1 run")).stderr:match("<%d+>"))
    end
    assert.equal(drawn("--rand-seed=5"), drawn("--rand-seed=5"))
    assert.not_equal(drawn(""), drawn(""))
  end)

  it("publishes no value of an undeclared option", function()
    local words = "--pgsql-pasword=swordfish --mysql-pasword=918273645 --events=1 run"
    local result = passed(script(db, "function event() end", words))
    assert.falsy(json.encode(result.bundle):find("918273645"))
    assert.falsy(json.encode(result.bundle):find("swordfish"))
  end)

  it("refuses by name what it cannot do #slow", function()
    local event = "function event() end "
    for _, case in ipairs({
      {
        "local ffi = require('ffi')\nffi.new('int[1]')",
        "run",
        "test.lua:2: the script uses ffi.new, which needs LuaJIT",
      },
      { "function event() ffi.C.getpid() end", "run", "uses ffi.C.getpid, which needs LuaJIT" },
      { "function event() return true end", "run", "to stop its thread" },
      { "x = = 1", "run", "test.lua:1: unexpected symbol" },
      { "x = 1", "run", "no event function" },
      { event .. "function thread_run() end", "run", "thread_run" },
      { event, "warm", "no command 'warm'" },
      { event, "--mysql-compression run", "cannot honour sysbench's --mysql-compression" },
      { event, "--events=5 --time=5 run", "--events or at --time" },
      { event, "--threads=0 run", "--threads must be a whole number" },
      { event, "--rand-type=zipfian run", "--rand-type must be one of" },
      { event .. "sysbench.cmdline.options = { rows = { '', 1 } }", "--rowz=2 run", "unknown option --rowz" },
    }) do
      local result = script(db, case[1], case[2])
      assert.matches(case[3], result.stderr .. result.stdout, 1, true)
      assert.equal(2, result.status, case[3])
    end
    assert.matches("%-%-scale does not apply", script(db, event, "run", "--scale 5").stderr)
    assert.matches("not on SQLite", script(nil, event, "run", "-p sqlite").stderr)
  end)
end)

describe("benchbox sysbench #mariadb #slow", function()
  it("restarts an event only for the errors of --mysql-ignore-errors", function()
    local db <close> = mysql.database("mariadb")
    db:sql("CREATE TABLE t (b int PRIMARY KEY)")
    local text = CONNECTS
      .. "n = 0 function event() n = n + 1 con:query(('INSERT INTO t VALUES (%d)'):format(n / 2)) end"
    assert.equal(1, script(db, text, "--events=4 run").status)
    assert.equal("2", db:sql("SELECT count(*) FROM t; DELETE FROM t"))
    local result = passed(script(db, text, "--events=4 --mysql-ignore-errors=1062 run"))
    assert.equal("4", db:sql("SELECT count(*) FROM t"))
    assert.equal(2, sysbench.metric(result, "ignored_errors"))
  end)
end)
