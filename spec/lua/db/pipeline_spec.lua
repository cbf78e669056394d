local postgres = require("spec.support.postgres")
local run = require("spec.support.run")

local BODY = [[function(db, ctx)
  db:execute("CREATE TABLE t (x INTEGER PRIMARY KEY)")
  local function failure(body) return assert(select(2, pcall(db.pipeline, db, body))) end
  local function count() return db:value("SELECT count(*) FROM t") end
  %s
end]]

local function in_setup(code, arguments)
  local text = [[return { queries = { { id = "q", sql = "SELECT 1" } }, setup = %s }]]
  return run.passing(text:format(BODY:format(code)), arguments)
end

---Set-up's statements are logged, in Lua. A request's go straight to the driver.
local function in_request(code, arguments)
  return run.passing(([[return { queries = { { id = "q", run = %s } } }]]):format(BODY:format(code)), arguments)
end

local EVERYWHERE = {
  ["gives each statement's rows, and stops at a failure"] = [[
    local counts = db:pipeline(function()
      db:execute("INSERT INTO t VALUES (?), (?), (3)", 1, 2)
      db:execute("UPDATE t SET x = x + 10 WHERE x > ? AND CAST(? AS TEXT) IS NULL", 1, nil)
      db:execute("SELECT * FROM t WHERE x = 99")
      db:execute("SELECT * FROM t")
    end)
    assert(table.concat(counts, " ") == "3 2 0 3" and #db:pipeline(function() end) == 0)
    assert(failure(function() db:execute("INSERT INTO t VALUES (1)") db:execute("DELETE FROM t") end).class == "constraint")
    assert(count() == 3)]],
  ["keeps its order at any length, and nothing of a body that raised"] = [[
    db:execute("INSERT INTO t VALUES (0)")
    for _, shape in ipairs({ { 64, 2 }, { 65, 2 }, { 2, 256 }, { 3, 256 }, { 1, 600 } }) do
      local length, width = table.unpack(shape)
      local sql = "UPDATE t SET x = x + 1 WHERE x IN (?" .. (", ?"):rep(width - 1) .. ")"
      local function body()
        for step = 0, length - 1 do db:execute(sql, step, table.unpack({}, 2, width)) end
      end
      assert(failure(function() body() error("mine", 0) end) == "mine")
      assert(#db:pipeline(body) == length and db:execute("UPDATE t SET x = 0 WHERE x = ?", length) == 1)
    end]],
  ["is part of a transaction"] = [[
    local function insert(x) db:pipeline(function() db:execute("INSERT INTO t VALUES (?)", x) end) end
    db:transaction(function() insert(1) insert(2) end)
    db:transaction(function() insert(3) return benchbox.rollback end)
    assert(not pcall(db.transaction, db, function() insert(4) insert(1) end))
    assert(count() == 2)]],
  ["sends nothing after a misuse"] = [[
    for _, misuse in ipairs({
      function() db:query("SELECT 1") end,
      function() db:send("SELECT 1") end,
      function() db:pipeline(print) end,
      function() db:transaction(print) end,
      function() db:load("t", print) end,
    }) do
      assert(failure(function() db:execute("INSERT INTO t VALUES (1)") misuse() end).message:find("only db:execute"))
    end
    assert(count() == 0)]],
}

local ON_POSTGRES = {
  ["keeps nothing of one that fails, even as it commits"] = [[
    db:execute("CREATE TABLE late (x int UNIQUE DEFERRABLE INITIALLY DEFERRED)")
    for class, last in pairs({
      constraint = { "INSERT INTO late VALUES (1), (1)" }, data = { "SELECT ?", "a\0b" }, syntax = { "SELEC" },
    }) do
      assert(failure(function() db:execute("INSERT INTO t VALUES (1)") db:execute(table.unpack(last)) end).class == class)
    end
    assert(count() == 0)]],
  ["fills the buffers in both directions without a deadlock"] = [[
    local text = ("x"):rep(10000)
    local counts = db:pipeline(function()
      for i = 1, 3000 do db:execute("SELECT ? FROM generate_series(1, ?)", text, i % 3) end
    end)
    for i = 1, 3000 do assert(counts[i] == i % 3) end]],
  ["is cancelled at its timeout, whether or not all of it was sent"] = [[
    local text = ("x"):rep(10000)
    for _, more in ipairs({ 1, 3000 }) do
      db.timeout = 0.2
      local problem = failure(function()
        db:execute("INSERT INTO t VALUES (1)")
        db:execute("SELECT pg_sleep(60)")
        for _ = 1, more do db:execute("SELECT ?", text) end
      end)
      db.timeout = 30
      assert(problem.class == "timeout" and problem.message:find("0.2 s") and db:state() == "idle" and count() == 0)
    end]],
  ["does not commit the part that was sent before its timeout"] = [[
    db.timeout = 0.005
    local problem = failure(function() for i = 1, 200000 do db:execute("INSERT INTO t VALUES (?)", i) end end)
    db.timeout = 30
    assert(problem.class == "timeout" and count() == 0)]],
}

local function hook(code, setup)
  return ([[return { setup = function(db) db:execute(%q) end,
    queries = { { id = "q", run = function(db, ctx) %s end } } }]]):format(setup or "SELECT 1", code)
end

local CONFLICTS = [[CREATE TABLE t (x int); CREATE SEQUENCE tries;
  CREATE FUNCTION conflict() RETURNS void LANGUAGE plpgsql AS $$ BEGIN
    IF nextval('tries') % 2 = 1 THEN RAISE serialization_failure; END IF; END $$]]

local function under_load(db, requests)
  return { "-p", db.url, "--connections", "1", "--requests", tostring(requests), "--prepared", "on", "--warmup", "0" }
end

describe("a pipeline", function()
  for name, code in pairs(EVERYWHERE) do
    it(name .. " on SQLite", function() assert.truthy(in_setup(code)) end)
  end

  for name, code in pairs(require("benchbox.util.tables").merge(EVERYWHERE, ON_POSTGRES)) do
    it(name .. " on PostgreSQL #postgres", function()
      local db <close> = postgres.database()
      assert.truthy(in_setup(code, { "-p", db.url }))
    end)

    it(name .. " in a request #postgres #slow", function()
      local db <close> = postgres.database()
      assert.truthy(in_request(code, under_load(db, 1)))
    end)
  end

  it("is recorded as sent together or in turn, with its rows #postgres", function()
    local db <close> = postgres.database()
    local scenario = hook([[db:pipeline(function() db:execute("SELECT 1") db:execute("SELECT 1 UNION SELECT 2") end)]])
    for platform, how in pairs({ sqlite = "in_turn", [db.url] = "together" }) do
      local bundle = run.passing(scenario, { "-p", platform })
      assert.same({ how, 3 }, { bundle.phases.power_test.pipelines, run.rows(bundle, "q")[1].rows })
      assert.equal(
        how,
        run.stage(run.passing(scenario, { "-p", platform, "--connections", "2", "--requests", "4", "--warmup", "0" })).pipelines
      )
    end
    assert.is_nil(run.passing(hook("")).phases.power_test.pipelines)
  end)

  it("is recorded as sent in turn if any group had to #postgres", function()
    local db <close> = postgres.database()
    local scenario = [[return { warmup = 0, targets = { lite = "sqlite" },
      queries = { { id = "q", run = function(db) db:pipeline(function() db:execute("SELECT 1") end) end } },
      load = { requests = 2, groups = { a = {}, b = { on = "lite" } } } }]]
    local stage = run.stage(run.passing(scenario, { "-p", db.url }))
    assert.same({ "together", "in_turn" }, { stage.groups[1].pipelines, stage.pipelines })
  end)

  it("fails where a statement cannot be prepared, however much follows #postgres", function()
    local db <close> = postgres.database()
    local code = [[local _, problem = pcall(db.pipeline, db, function()
        db:execute("SELECT * FROM absent")
        for _ = 1, 1000 do db:execute("SELECT ?", ("x"):rep(10000)) end
      end)
      assert(problem.code == "42P01")
      assert(db:pipeline(function()
        db:execute("CREATE TABLE absent AS SELECT 1") db:execute("SELECT * FROM absent") db:execute("DROP TABLE absent")
      end)[2] == 1)]]
    run.passing(hook(code), under_load(db, 2))
  end)

  it("is retried after a conflict, and its statements are prepared once #postgres", function()
    local db <close> = postgres.database()
    local code = [[db:pipeline(function()
        db:execute("INSERT INTO t VALUES (?)", 0)
        db:execute("SELECT conflict()")
        db:execute("INSERT INTO t SELECT count(*) FROM pg_prepared_statements WHERE statement ~ 'INTO t|conflict'")
      end)]]
    local stage = run.passing(hook(code, CONFLICTS), under_load(db, 20)).phases.throughput_test.stages[1]
    assert.equal(20, stage.retries)
    assert.equal("40 60", db:psql("SELECT count(*) || ' ' || sum(x) FROM t"))
  end)

  it("is not retried once a part of it has lasted #postgres", function()
    local db <close> = postgres.database()
    local code = [[db:pipeline(function()
        for _, sql in ipairs({ "BEGIN", "INSERT INTO t VALUES (1)", "COMMIT", "SELECT conflict()" }) do db:execute(sql) end
      end)]]
    assert.equal(1, run.scenario(hook(code, CONFLICTS), under_load(db, 1)).status)
    assert.equal("1", db:psql("SELECT count(*) FROM t"))
  end)

  it("prepares again what the server will no longer run #postgres", function()
    local db <close> = postgres.database()
    local code = [[db:execute(("ALTER TABLE t ADD c%d int"):format(ctx.iteration))
      db:pipeline(function() db:execute("INSERT INTO t (x) VALUES (1)") db:execute("SELECT * FROM t") end)]]
    run.passing(hook(code, "CREATE TABLE t (x int)"), under_load(db, 5))
    assert.equal("5", db:psql("SELECT count(*) FROM t"))
  end)

  it("reports a lost connection or a COPY, and the run goes on #postgres", function()
    local db <close> = postgres.database()
    for class, sql in pairs({
      connection = "SELECT pg_terminate_backend(pg_backend_pid())",
      unsupported = "COPY (SELECT 1) TO STDOUT",
    }) do
      local code =
        [[db:pipeline(function() db:execute(ctx.iteration == 2 and %q or "SELECT 1") db:execute("SELECT 2") end)]]
      local stage = run.scenario(hook(code:format(sql)), under_load(db, 5)).bundle.phases.throughput_test.stages[1]
      assert.same({ 1, class }, { stage.failed, stage.failures[1].class })
      assert.equal(1, stage.reconnects)
    end
  end)
end)
