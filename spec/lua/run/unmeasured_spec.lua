local clock = require("benchbox.clock")
local postgres = require("spec.support.postgres")
local run = require("spec.support.run")
local server = require("spec.support.server")
local shell = require("spec.support.shell")

describe("a timeout that is allowed #postgres", function()
  local HANGS = [[return { allow_errors = { "timeout" }, warmup = 0, thresholds = { q = { max_ms = 150 } },
    queries = { { id = "q", sql = "SELECT pg_sleep(?)", params = function(ctx) return ctx.iteration == 2 and 60 or 0 end } } }]]

  for name, flags in pairs({ serially = { "--iterations", "5" }, ["under load"] = { "--requests", "5" } }) do
    it("counts as at least its length " .. name, function()
      local db <close> = postgres.database()
      local result = run.scenario(HANGS, { "-p", db.url, "--timeout", "200ms", table.unpack(flags) })
      assert.equal(3, result.status)
      assert.is_true(result.bundle.summary.thresholds[1].value >= 200)
      assert.matches("1 request timed out", result.stdout)
    end)
  end

  it("never lowers a percentile", function()
    local db <close> = postgres.database()
    local text = [[return { allow_errors = { "timeout" }, warmup = 0, queries = { { id = "q", run = function(db, ctx)
      if ctx.iteration > 1 then error({ class = "timeout", message = "gave up at once" }) end
      db:execute("SELECT pg_sleep(0.05)") end } } }]]
    local stage = run.stage(run.passing(text, { "-p", db.url, "--requests", "9" }))
    assert.same({ 1, 8, true }, { stage.requests, stage.failed, stage.latency_ms.p50 >= 50 })
  end)
end)

describe("an outage #postgres #slow", function()
  local SCENARIO = [[return { allow_errors = { "connection" }, thresholds = { q = { max_ms = 500 } }, load = %s,
    queries = { { id = "q", sql = "SELECT pg_sleep(0.002)", before = function(_, ctx) if ctx.iteration == 50 then print("under way") end end } },
    teardown = function(db) db:execute("CREATE TABLE torn_down ()") end }]]

  it("is charged to the next request, stated, and in the series when it happened", function()
    local db <close> = postgres.private_server()
    local job <close> = run.start(SCENARIO:format("{ duration = 7, connections = 2 }"), { "-p", db.url })
    job:await("under way")
    db:stop()
    clock.sleep(2.5)
    db:start()
    local result = job:finish()
    local stage = run.stage(result.bundle)
    assert.equal(3, result.status)
    assert.is_true(stage.latency_ms.max > 2500 and stage.outages[1].duration_s > 2.5)
    assert.matches("could not be reached for", result.output)
    local second = math.floor(stage.outages[1].at_s) + 1
    assert.equal(2, stage.series[second].failed + stage.series[second + 1].failed)
  end)

  it("at a stage's end leaves the later stages and the teardown to run", function()
    local db <close> = postgres.private_server()
    local job <close> = run.start(SCENARIO:format("{ duration = 1, stages = { {}, {} } }"), { "-p", db.url })
    job:await("under way")
    db:stop()
    clock.sleep(1.5)
    db:start()
    local bundle = job:finish().bundle
    assert.is_nil(bundle.execution.cut_short)
    assert.is_true(run.stage(bundle, 1).latency_ms.max > 300 and run.stage(bundle, 2).requests > 0)
    assert.equal("0", db:psql("SELECT count(*) FROM torn_down"))
  end)
end)

describe("a pause of the client #slow", function()
  local SCENARIO = [[return { warmup = 0, queries = { { id = "q", run = function(_, ctx)
    if ctx.iteration == 2 then print("under way") end require("benchbox.clock").sleep(0.01) end } } }]]

  for name, flags in pairs({ serially = { "--iterations", "100" }, ["under load"] = { "--requests", "100" } }) do
    it("is reported as the client's " .. name, function()
      local job <close> = run.start(SCENARIO, flags)
      job:await("under way")
      job:signal("STOP")
      clock.sleep(1)
      job:signal("CONT")
      assert.matches("Paused +the client stood still", job:finish().output)
    end)
  end
end)

describe("an expectation on a statement that may write", function()
  local SCENARIO = [[return { setup = function(db) db:execute("CREATE TABLE t (x)") end, queries = {
    { id = "plain", sql = "SELECT 1", expect = { value = 1 } },
    { id = "call", sql = "SELECT unicode('a')", expect = { value = 12345 }, %s } } }]]

  it("is checked in the warm-up of a load test", function()
    for _, warmup in ipairs({ "1", "10ms" }) do
      local result = run.scenario(SCENARIO:format(""), { "--requests", "9", "--connections", "2", "--warmup", warmup })
      assert.same({ 1, "failed" }, { result.status, result.bundle.summary.validation })
    end
  end)

  it("costs no extra write", function()
    local dir <close> = shell.folder()
    local text = [[return { setup = function(db) db:execute("CREATE TABLE t (x)") end,
      queries = { { id = "q", sql = "INSERT INTO t VALUES (7) RETURNING x", expect = { value = 7 } } },
      teardown = function(db) print(db:value("SELECT count(*) FROM t")) end }]]
    local result = run.inside(dir, text, { "--requests", "10", "--connections", "2" })
    assert.same({ "12\n", "passed" }, { result.stderr, result.bundle.summary.validation })
  end)

  it("is named if there is no warm-up, with read_only as the cure", function()
    local flags = { "--requests", "20", "--warmup", "0" }
    local result = run.scenario(SCENARIO:format(""), flags)
    assert.same({ 0, "uncertain" }, { result.status, result.bundle.summary.validation })
    assert.matches("Unchecked +the values of call .*read_only", result.stdout)
    assert.equal(3, run.scenario(SCENARIO:format(""), { "--strict", table.unpack(flags) }).status)
    assert.equal("failed", run.scenario(SCENARIO:format("read_only = true"), flags).bundle.summary.validation)
  end)
end)

describe("a fault in a transaction #postgres", function()
  it("is the scenario's, while other connections raise allowed errors", function()
    local db <close> = postgres.database()
    local text = [[return { allow_errors = { "data" }, warmup = 0, queries = { { id = "q", run = function(db, ctx)
      db:transaction(function()
        if ctx.connection == 1 and ctx.iteration == 20 then return ctx.data.missing.field end
        db:execute("SELECT 1 / 0")
      end) end } } }]]
    local result = run.scenario(text, { "-p", db.url, "--connections", "8", "--threads", "1", "--requests", "800" })
    assert.equal(2, result.status)
  end)
end)

describe("merge #postgres #slow", function()
  it("fails for shards that failed, and refuses those of different databases", function()
    local one <close> = postgres.database()
    local other <close> = postgres.database()
    local dir <close> = shell.folder()
    dir:write("q.sql", "SELECT pg_sleep(0.01); SELECT 1 / 0")
    assert.equal(1, run.shards(dir, "q.sql", 2, { "-p", one.url, "--duration", "1s" }).status)
    local result = run.shards(
      dir,
      "q.sql",
      2,
      function(index) return { "-p", (index == 1 and one or other).url, "--duration", "1s", "--queries", "1" } end
    )
    assert.same({ 1 }, { result.status, result.bundle })
    assert.matches("ran on another database", result.stderr)
  end)
end)

describe("what was measured", function()
  local function saved(job, is_enough, seconds)
    return server.wait_until(function()
      local bundle = run.read_bundle(job.dir.path .. "/out.json")
      return bundle and is_enough(bundle) and bundle
    end, seconds)
  end

  it("is on disk after each stage, marked as cut short", function()
    local text = [[return { queries = { { id = "q", sql = "SELECT 1" } },
      load = { stages = { { requests = 5 }, { requests = 6 }, { rate = 1, duration = 600 } } } }]]
    local job <close> = run.start(text)
    assert(saved(job, function(bundle) return run.stage(bundle, 2) end, 60))
    job:signal("KILL")
    local bundle = job:finish().bundle
    assert.same({ "unfinished", 6 }, { bundle.execution.cut_short, run.stage(bundle, 2).requests })
    assert.equal(0, job.dir:benchbox({ "validate", "out.json" }).status)
  end)

  it("is on disk after each minute #slow", function()
    local text = [[return { queries = { { id = "q", run = function() require("benchbox.clock").sleep(0.1) end } } }]]
    local serial <close> = run.start(text, { "--iterations", "9000" })
    local load <close> = run.start(text, { "--duration", "15m" })
    assert.is_true(saved(serial, next, 120).summary.queries.passed > 100)
    assert.is_true(run.stage(saved(load, next, 60)).requests > 100)
  end)

  it("is kept, and torn down, when a later stage runs out of file descriptors", function()
    local dir <close> = shell.folder()
    dir:write(
      "s.lua",
      [[return { queries = { { id = "q", sql = "SELECT 1" } }, teardown = function() print("torn down") end,
      load = { requests = 60, stages = { { connections = 2 }, { connections = 4 }, { connections = 60 } } } }]]
    )
    for limit = 100, 103 do
      local result = dir:sh(('ulimit -n %d; "$BENCHBOX" s.lua -p sqlite:a.db -o out.json'):format(limit))
      assert.matches("Too many open files.*torn down", result.stderr)
      assert.same({ 1, 2 }, { result.status, #run.read_bundle(dir.path .. "/out.json").phases.throughput_test.stages })
    end
  end)
end)

describe("what would be dropped in silence", function()
  it("gets a warning", function()
    local text = [[return { queries = { { id = "all", sql = "SELECT 1" } }, thresholds = { all = { max_ms = 1e6 } },
      load = { requests = 2, stages = { { rate = 100 }, { rate = 200 } } } }]]
    local _, result = run.passing(text, { "--rate", "300" })
    assert.matches("stages differ in 'rate', but %-%-rate makes them all the same", result.stderr)
    assert.matches("'all' judge all queries together", result.stderr)
  end)
end)
