local postgres = require("spec.support.postgres")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

describe("benchbox pgbench, before it connects,", function()
  local function refusal(arguments, script)
    local dir <close> = shell.folder()
    dir:write("s.sql", script or "SELECT 1;")
    local result = dir:sh('"$BENCHBOX" pgbench -h /nowhere ' .. arguments)
    assert.equal(2, result.status, arguments .. ": " .. result.stderr)
    return result.stderr
  end

  it("refuses by name what it cannot honour", function()
    for arguments, message in pairs({
      ["-l --aggregate-interval=5"] = "--aggregate-interval is not supported",
      ["-P 1 --progress-timestamp"] = "--progress-timestamp is not supported",
      ["-d -c 2"] = "as --debug it is not supported",
      ["--vs x"] = "no flag --vs",
      ["-x"] = "no flag -x",
      ["--pro 1"] = "--pro may be any of",
      ["-c0"] = "-c/--client must be a whole number from 1",
      ["-T"] = "-T/--time takes a value",
      ["--connect=1"] = "takes no value",
      ["-t 1 -T 1"] = "not both",
      ["-i -c 2"] = "-c/--client does not go with -i",
      ["-F 90"] = "-F/--fillfactor needs -i",
      ["--sampling-rate 0.5"] = "needs -l/--log",
      ["--max-tries 0"] = "needs -L or -T",
      ["-D 1x=2"] = "takes NAME=VALUE",
      ["-b s"] = "must name one of",
      ["-f s.sql@0"] = "weight 0",
      ["-f s.sql@x"] = "the weight of s.sql",
      ["-f none.sql"] = "cannot read the script none.sql",
      ["a b"] = "one database",
      ["-- --connections 2"] = "give pgbench's -c",
      ["--max-tries 0 -T 1 -- --requests 5"] = "takes no --requests",
      ["-l -- --vs postgres"] = "-l logs one run",
    }) do
      assert.matches(message, refusal(arguments), 1, true)
    end
  end)

  it("names the line of a mistake in a script", function()
    for script, message in pairs({
      ["\\set x 1 +"] = "the expression is incomplete",
      ["\\set x 1 < 2 < 3"] = "unexpected '<'",
      ["\\set x randon(1, 2)"] = "unknown function 'randon'; did you mean 'random'",
      ["\\set x random(1)"] = "random cannot take 1 arguments",
      ["\\set x 9223372036854775808"] = "the number 9223372036854775808 is too large",
      ["\\set 1x 1"] = "'1x' cannot be a variable's name",
      ["\\set x " .. ("("):rep(500)] = "the expression is nested too deeply",
      ["\\set x 1" .. ("+1"):rep(151)] = "the expression has over 150 operators in a row",
      ["\\if 1"] = "an \\if has no \\endif",
      ["\\else"] = "\\else has no \\if",
      ["\\gset"] = "\\gset must follow a SQL command",
      ["\\sleep 1.5"] = "\\sleep takes a whole number",
      ["\\startpipeline"] = "a pipeline needs -M extended",
      ["\\copy t"] = "unknown command \\copy",
    }) do
      assert.matches("s.sql:5: " .. message, refusal("-f s.sql", "SELECT\n1;\n\\set y \\\n 1\n" .. script), 1, true)
    end
    assert.matches("holds no pgbench commands", refusal("-f s.sql", "-- nothing\n"))
  end)

  it("takes a script up to its limits, and refuses one past them #slow", function()
    local dir <close> = shell.folder()
    local nested = ("\\if true\n"):rep(30) .. "\\set y " .. ("case when true then "):rep(30) .. "7" .. (" end"):rep(30)
    dir:write("s.sql", "\\set x 1" .. ("+1"):rep(150) .. "\n" .. nested .. ("\n\\endif"):rep(30) .. "\nSELECT :x, :y;")
    assert.matches("\nSELECT 151, 7;\n", dir:benchbox({ "pgbench", "-nf", "s.sql", "--", "--dry-run" }).stdout)
    assert.matches("weight 0", refusal("-r -f s.sql@0", (";"):rep(10000)))
    assert.matches("has over 10000 commands", refusal("-f s.sql", (";"):rep(16 << 20)))
    assert.matches("is over 16 MiB", refusal("-f s.sql", (";"):rep((16 << 20) + 1)))
    assert.matches("is too large", refusal("-f s.sql", "\\set x " .. ("1"):rep(1 << 20)))
  end)

  it("leaves the flags that it refuses out of its help", function()
    local dir <close> = shell.folder()
    local help = dir:benchbox({ "pgbench", "--help" }).stdout
    assert.matches("\n   --report FILE", help, 1, true)
    assert.not_matches("--connections N", help, 1, true)
    assert.not_matches("SQLite", help, 1, true)
  end)

  it("prints a dry run, and starts no shell for it", function()
    local dir <close> = shell.folder()
    dir:write("s.sql", "\\set n 6 * 7\nSELECT :n;\n\\shell touch started\n")
    assert.matches("\nSELECT 42;\n", dir:benchbox({ "pgbench", "-nf", "s.sql", "--", "--dry-run" }).stdout)
    assert.equal(1, dir:sh("test -e started").status)
  end)
end)

describe("benchbox pgbench #postgres", function()
  local db, dir

  lazy_setup(function() db = postgres.database() end)
  lazy_teardown(function() db:close() end)
  before_each(function()
    dir = shell.folder()
    db:psql("DROP TABLE IF EXISTS t; CREATE TABLE t (client int, n bigint)")
  end)
  after_each(function() getmetatable(dir).__close(dir) end)

  local function pgbench(script, theirs, ours)
    dir:write("s.sql", script)
    local result = dir:sh(('"$BENCHBOX" pgbench -f s.sql %s %s -- -o out.json %s'):format(theirs, db.url, ours or ""))
    result.bundle = run.read_bundle(dir.path .. "/out.json")
    return result
  end

  local function metric(bundle, name)
    for _, each in ipairs(bundle.summary.metrics) do
      if each.name == name then return each end
    end
  end

  local DRAW <const> = "\\set n random(1, 1000000000000)\nINSERT INTO t VALUES (:client_id, :n);\n"

  it("gives each client its transactions, no warm-up, and new values each run", function()
    for _ = 1, 2 do
      assert.equal(15, run.stage(pgbench(DRAW, "-n -c3 -t5").bundle).requests)
    end
    assert.equal("0|10\n1|10\n2|10", db:psql("SELECT client, count(DISTINCT n) FROM t GROUP BY 1 ORDER BY 1"))
    assert.equal("30", db:psql("SELECT count(*) FROM t"))
  end)

  it("connects by pgbench's flags, which a connection string beats #slow", function()
    dir:write("s.sql", DRAW)
    for _, flags in ipairs({
      ("-h %s -p %d -U %s %s"):format(db.socket_dir, db.port, db.user, db.name),
      ("--host=%s --port %d --user=%s -d %s"):format(db.socket_dir, db.port, db.user, db.name),
      ("-h /nowhere -U nobody %s"):format(db.url),
      ("-h /nowhere -p %d 'host=%s user=%s dbname=%s'"):format(db.port, db.socket_dir, db.user, db.name),
    }) do
      assert.equal(0, dir:sh('"$BENCHBOX" pgbench -nt1 -f - <s.sql ' .. flags).status)
    end
    assert.equal("4", db:psql("SELECT count(*) FROM t"))
  end)

  it("reads the scale from the tables, and vacuums first", function()
    assert.matches("run 'benchbox pgbench %-i'", pgbench(DRAW, "-S").stderr)
    assert.equal(0, dir:benchbox({ "pgbench", "-i", "-I", "dt", db.url }).status)
    assert.equal(1, dir:sh("test -e results").status)
    db:psql("INSERT INTO pgbench_branches VALUES (1), (2), (3); INSERT INTO pgbench_history VALUES (1)")
    local result = pgbench("INSERT INTO t VALUES (0, :scale)", "-b select@0 -s 7 -t 1")
    assert.matches("the scale is that of the tables, 3", result.stderr)
    assert.equal(3, result.bundle.benchmark.scale_factor)
    assert.equal("3|0", db:psql("SELECT n, (SELECT count(*) FROM pgbench_history) FROM t"))
  end)

  it("keeps variables and draws going through the rounds of a comparison #slow", function()
    local other <close> = postgres.database()
    other:psql("CREATE TABLE t (client int, n bigint)")
    local script = "\\set i :i + 1\n\\set n random(1, 1000000000000)\nINSERT INTO t VALUES (:i, :n);"
    assert.equal(0, pgbench(script, "-n -t 12 -D i=0", "--iterations 3 --vs " .. other.url).status)
    assert.equal("12|12", db:psql("SELECT max(client), count(DISTINCT n) FROM t"))
    assert.equal(db:psql("TABLE t ORDER BY 1"), other:psql("TABLE t ORDER BY 1"))
  end)

  it("gives each client its transactions in a comparison too #slow", function()
    local other <close> = postgres.database()
    other:psql("CREATE TABLE t (client int, n bigint)")
    assert.equal(0, pgbench(DRAW, "-n -c 3 -t 4", "--vs " .. other.url).status)
    assert.equal("0|4\n1|4\n2|4", other:psql("SELECT client, count(*) FROM t GROUP BY 1 ORDER BY 1"))
  end)

  it(
    "gives a shard the whole of -R",
    function() assert.matches("target 500/s", pgbench(DRAW, "-n -t 2 -R 500", "--shard 1/2").stdout, 1, true) end
  )

  it("connects for -C before the first command", function()
    local age = "extract(epoch FROM now() - backend_start) * 1000"
    local script = "\\sleep 100 ms\nINSERT INTO t SELECT 0, %s FROM pg_stat_activity WHERE pid = pg_backend_pid()"
    assert.equal(0, pgbench(script:format(age), "-n -C -t 2").status)
    assert.equal("2", db:psql("SELECT count(*) FROM t WHERE n >= 100"))
  end)

  it("goes on after the server's timeouts if told to, but never after its own #slow", function()
    local waits = "DO 'BEGIN IF (SELECT count(*) FROM t) < 3 THEN RAISE lock_not_available; END IF; END'"
    local result = pgbench(DRAW .. waits, "-n -t 3 --continue-on-error")
    assert.same({ 0, 2 }, { result.status, run.stage(result.bundle).failed })
    assert.is_true(pgbench(DRAW .. "SELECT pg_sleep(60)", "-n -t 3 --continue-on-error", "--timeout 1s").status > 0)
    assert.equal("4", db:psql("SELECT count(*) FROM t"))
  end)

  it("begins no try once the time is up #slow", function()
    local script = "\\set i :i + 1\nINSERT INTO t VALUES (0, :i);\n\\sleep 600 ms\n"
      .. "\\if :i > 1\nDO 'BEGIN RAISE deadlock_detected; END';\n\\endif"
    assert.equal(0, pgbench(script, "-n -T 1 --max-tries 0 -D i=0").status)
    assert.equal("t", db:psql("SELECT max(n) <= 2 FROM t"))
  end)

  it("waits for a shell command that has closed its output #slow", function()
    assert.equal(0, pgbench("\\shell exec >log; sleep 1.7; echo over", "-n -t 1").status)
    assert.equal("over\n", dir:read("log"))
  end)

  it("keeps the log's path out of the bundle", function()
    assert.matches("cannot write the log", pgbench(DRAW, "-n -l --log-prefix acme/missing/log").stderr)
    assert.is_nil(dir:read("out.json"):find("acme"))
  end)

  it("numbers the clients over all shards #slow", function()
    for shard = 1, 2 do
      assert.equal(0, pgbench(DRAW, "-c 2 -t 3 --random-seed 1", ("--shard %d/2"):format(shard)).status)
    end
    assert.equal("4|3|12", db:psql("SELECT count(DISTINCT client), max(client), count(DISTINCT n) FROM t"))
  end)

  it("ends the run at an error, and names its line #slow", function()
    for ending, message in pairs({
      ["SELECT 1 / 0;"] = "s:3: division by zero",
      ["\\set x 9223372036854775807 + 1"] = "s:3: the result does not fit",
      ["\\set x :nothing"] = "s:3: the variable 'nothing' is not set",
      ["\\set x random_zipfian(1, 9, 1)"] = "s:3: the distribution's parameter must be from 1.001",
      ["\\if 1 AND true\n\\endif"] = "s:3: a boolean is needed",
      ["SELECT 1 AS a WHERE false \\gset"] = "s:3: \\gset needs one row, and got 0",
      ["SELECT 1 AS a \\; UPDATE t SET n = 1 WHERE client = 0 \\gset"] = "s:3: \\gset needs one row, and got 0",
      ["SELECT 1 AS a \\; SELECT FROM generate_series(1, 2) \\gset"] = "s:3: \\gset needs one row, and got 2",
      ["SELECT 1 \\gset"] = "s:3: '?column?' cannot be a variable's name",
      ["\\shell exit 4"] = "s:3: the shell command ended with status 4",
      ["BEGIN;"] = "left a transaction open",
      ["\\startpipeline"] = "left a pipeline open",
    }) do
      local result = pgbench(DRAW .. ending, ending:find("pipeline") and "-n -M extended" or "-n")
      assert.matches(message, result.stderr, 1, true)
      assert.is_true(result.status > 0)
    end
    assert.equal("12", db:psql("SELECT count(*) FROM t"))
  end)

  it("counts conflicts and retries, and logs them #slow", function()
    db:psql([[CREATE SEQUENCE tries;
      CREATE FUNCTION clash() RETURNS int LANGUAGE plpgsql AS
        'BEGIN IF nextval(''tries'') % 3 <> 0 THEN RAISE deadlock_detected; END IF; RETURN 1; END']])
    local result = pgbench("SELECT 1; INSERT INTO t VALUES (clash())", "-n -t 4 --max-tries 2 -l --failures-detailed")
    local stage = run.stage(result.bundle)
    assert.same({ 0, 2, 2, 2 }, { result.status, stage.requests, stage.failed, stage.retries })
    assert.equal("2|6", db:psql("SELECT count(*), (SELECT last_value FROM tries) FROM t"))
    local retried = pgbench("SELECT 1; INSERT INTO t VALUES (clash())", "-n -t 2 --max-tries 3")
    assert.same({ 4, 4 }, { run.stage(retried.bundle).retries, run.stage(retried.bundle).rows })
    local two = "0 %d deadlock 0 %%d+ %%d+ 1\n0 %d %%d+ 0 %%d+ %%d+ 0\n"
    assert.matches("^" .. two:format(1, 2) .. two:format(3, 4) .. "$", dir:sh("cat pgbench_log.*").stdout)
  end)

  it("commits each part of a pipeline on its own #slow", function()
    local script = [[
      \set i :i + 1
      \startpipeline
      INSERT INTO t VALUES (1, :i);
      \syncpipeline
      INSERT INTO t VALUES (2, :i);
      SELECT 1 / ((:i::int + 1) % 2);
      \syncpipeline
      INSERT INTO t VALUES (3, :i);
      \syncpipeline
      \endpipeline]]
    for _, protocol in ipairs({ "extended", "prepared" }) do
      local stage = run.stage(pgbench(script, "-n -t 4 -D i=0 --continue-on-error -M " .. protocol).bundle)
      assert.same({ 2, 2 }, { stage.requests, stage.failed })
    end
    assert.equal("1|8\n2|4\n3|8", db:psql("SELECT client, count(*) FROM t GROUP BY 1 ORDER BY 1"))
  end)

  it("skips what is late under a rate, and times each command #slow", function()
    local result = pgbench("\\sleep 30 ms\n" .. DRAW, "-n -t 20 -R 2000 -L 25 -r")
    local sent = tonumber(db:psql("SELECT count(*) FROM t"))
    assert.is_true(sent < 20)
    assert.same({ sent, 20 - sent }, { metric(result.bundle, "late").value, metric(result.bundle, "skipped").value })
    assert.equal(sent, run.stage(result.bundle).requests)
    local rate = run.stage(result.bundle).rate
    assert.same({ sent, 20 - sent, true }, { rate.sent, rate.unsent, rate.missed })
    assert.matches(("-L skipped %d transactions"):format(20 - sent), result.stdout, 1, true)
    result = pgbench("\\sleep 30 ms\n" .. DRAW, "-n -t 2 -r")
    assert.is_true(metric(result.bundle, "s:1").min >= 30)
    assert.equal(2, metric(result.bundle, "s:3").count)
  end)

  it("keeps scripts and secret variables out of the bundle, and off the screen", function()
    local result = pgbench("SELECT 'own text';\nSELECT ':password'::int;", "-n -D password=swordfish7 -D rows=5")
    assert.matches("invalid input syntax", result.stderr)
    assert.equal(5, result.bundle.config.scenario_options.rows)
    for _, secret in ipairs({ "swordfish7", "own text", db.password }) do
      assert.is_nil((dir:read("out.json") .. result.stdout .. result.stderr):find(secret, 1, true))
    end
  end)
end)
