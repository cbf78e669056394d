local null = require("benchbox").null
local postgres = require("spec.support.postgres")
local run = require("spec.support.run")
local server = require("spec.support.server")
local shell = require("spec.support.shell")

local SELECT = "return { queries = { { id = 'q', sql = 'SELECT 1' } } }"

describe("a load test #threads", function()
  it("runs the weighted mix, and reports one consistent result", function()
    local bundle, result = run.passing([[return { load = { connections = 3, requests = 4000 }, queries = {
      { id = "often", sql = "SELECT 1", weight = 9 }, { id = "seldom", run = function(db) db:execute("SELECT 2") end },
      { id = "never", sql = "nonsense", weight = 0 } } }]])
    local stage, in_series = run.stage(bundle), 0
    assert.equal(4000, stage.requests)
    assert.near(3600, stage.queries[1].requests, 80)
    assert.near(4000 / stage.duration_ms * 1000, stage.throughput_per_s, 0.001)
    local latency = stage.latency_ms
    assert.is_true(
      latency.min <= latency.p50
        and latency.p50 <= latency.p99
        and latency.p99 <= latency.p999
        and latency.p999 <= latency.max
    )
    for _, point in ipairs(stage.series) do
      in_series = in_series + point.requests
    end
    assert.equal(4000, in_series)
    assert.same({ "throughput", stage.queries[1].latency_ms.p50 }, { bundle.benchmark.test_type, bundle.queries[1].ms })
    assert.same({ "SKIPPED", null }, { bundle.queries[3].status, stage.queries[3].latency_ms.p50 })
    assert.matches("~ too few requests", result.stdout)
  end)

  it("gives the percentiles of the samples that the scenario itself saw", function()
    local dir <close> = shell.folder()
    dir:write(
      "scripted.lua",
      [[return { api = 1, name = "scripted", connect = function() return {
        execute = function(_, _, parameters) return 1, parameters and parameters[1] or 1 end } end }]]
    )
    local text =
      [[return { warmup = 0, load = { connections = 4, threads = 2, requests = 3000 }, queries = { { id = "q", sql = "?",
      params = function(ctx) local ns = math.floor(10 ^ ctx.random:float(2, 13)) io.write(ns .. "\n") return ns end } } }]]
    local result, samples = run.inside(dir, text, { "-p", "scripted.lua" }), {}
    for ns in result.stderr:gmatch("%d+") do
      samples[#samples + 1] = ns / 1e6
    end
    assert.equal(3000, #samples)
    for name, percent in pairs({ min = 0, p50 = 50, p90 = 90, p99 = 99, p999 = 99.9, max = 100 }) do
      local exact = require("benchbox.statistics").percentile(samples, percent)
      assert.near(exact, run.stage(result.bundle).latency_ms[name], exact * 0.004)
    end
  end)

  it("keeps errors apart from successes, by class", function()
    local result = run.scenario([[return { warmup = 0, load = { requests = 90 },
      setup = function(db) db:execute("CREATE TABLE t (k INTEGER PRIMARY KEY)") end,
      queries = { { id = "q", sql = "INSERT INTO t SELECT ? WHERE ?", expect = { rows = 1 }, allow_errors = { "constraint" },
        params = function(ctx) return ctx.iteration % 30, ctx.iteration <= 80 end } } }]])
    local stage = run.stage(result.bundle)
    assert.same({ 1, 30, 60 }, { result.status, stage.requests, stage.failed })
    assert.same(
      { { class = "constraint", count = 50, allowed = true }, { class = "wrong_answer", count = 10 } },
      stage.failures
    )
    assert.equal("FAILED", result.bundle.queries[1].status)
  end)

  it("checks values too", function()
    local result = run.scenario(
      "return { queries = { { id = 'q', sql = 'SELECT 1', expect = { value = 2 } } } }",
      { "--requests", "5" }
    )
    assert.same({ 1, "failed" }, { result.status, result.bundle.summary.validation })
  end)

  it("stops at a fault in the scenario, and names its line", function()
    for _, query in ipairs({ "sql = 'SELECT ?', params", "run" }) do
      local text = "return { warmup = 0, queries = { { id = 'q', %s = function()\n return nil + 1 end } } }"
      local result = run.scenario(text:format(query), { "--connections", "2", "--duration", "1h" })
      assert.equal(2, result.status)
      assert.matches("scenario.lua:2: attempt to perform arithmetic", result.stderr)
    end
  end)

  it("gives each stage a result, and keeps the warm-up out of them", function()
    local bundle = run.passing(
      [[return { warmup = "50ms", queries = { { id = "q", sql = "SELECT 1" } },
      load = { requests = 10, stages = { { connections = 1 }, { connections = 3, rate = 1000 }, { duration = "100ms" } } } }]]
    )
    assert.same(
      { 10, 10, 3 },
      { run.stage(bundle, 1).requests, run.stage(bundle, 2).requests, run.stage(bundle, 2).connections }
    )
    assert.is_true(run.stage(bundle, 3).duration_ms >= 100)
    assert.equal(1, #bundle.queries)
  end)

  it("reports a missed rate with what was not sent", function()
    local text = "return { queries = { { id = 'q', run = function() require('benchbox.clock').sleep(0.02) end } } }"
    local bundle, result = run.passing(text, { "--rate", "1000", "--duration", "500ms" })
    local stage = run.stage(bundle)
    assert.same({ true, 500 }, { stage.rate.missed, stage.rate.sent + stage.rate.unsent })
    assert.is_true(stage.rate.achieved_per_s <= 52 and stage.latency_ms.max > 400 and stage.service_ms.min >= 20)
    assert.matches("MISSED: target 1,000/s", result.stdout)
  end)

  it("does not call a rate missed because the last request was slow", function()
    local bundle, result = run.passing([[return { warmup = 0, load = { connections = 2, rate = 2, duration = "1s" },
      queries = { { id = "q", run = function() require("benchbox.clock").sleep(1.5) end } } }]])
    assert.same({ false, 2 }, { run.stage(bundle).rate.missed, run.stage(bundle).rate.achieved_per_s })
    assert.matches("Drain +the last", result.stdout)
  end)

  it("counts an assert in params as that request's failure", function()
    local stage = run.stage(
      run.passing(
        [[return { warmup = 0, load = { requests = 10 }, allow_errors = { "script" },
      queries = { { id = "q", sql = "SELECT ?", params = function(ctx) return assert(ctx.iteration ~= 3) end } } }]]
      )
    )
    assert.same({ 9, 1 }, { stage.requests, stage.failed })
  end)

  it("runs the built-in scenarios on SQLite", function()
    assert.equal(50, run.stage(run.passing("tpcb", { "--requests", "50", "--scale", "0.01" })).requests)
    local bundle = run.passing("oltp", { "--requests", "200", "--scale", "0.01", "--set", "distribution=zipfian" })
    assert.same({ "uniform", "zipfian" }, bundle.config.distributions)
    assert.equal(200, run.passing("link").environment.client_link.statement_overhead_ms.samples)
  end)
end)

describe("a load test on PostgreSQL #postgres #threads", function()
  it("has all the connections of one thread waiting at once", function()
    local db <close> = postgres.database()
    local job <close> = run.start(
      [[return { warmup = 0, load = { connections = 12, threads = 1, requests = 12 }, queries = {
        { id = "plain", sql = "SELECT pg_sleep(600)" },
        { id = "nested", run = function(db) table.sort({ 1, 2 }, function() pcall(db.execute, db, "SELECT pg_sleep(600)") end) end } } }]],
      { "-p", db.url }
    )
    local sql = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
    assert.truthy(server.wait_until(function() return db:psql(sql) == "12" end, 30))
    job:signal("TERM")
    assert.equal(143, job:finish().status)
    assert.equal("0", db:psql(sql))
  end)

  it("draws the same values on each connection, however many threads there are", function()
    local db <close> = postgres.database()
    local function values(threads)
      db:psql("DROP TABLE IF EXISTS t; CREATE TABLE t (c int, i int, v bigint, u int UNIQUE)")
      local text =
        [[return { warmup = 0, load = { connections = 4, requests = 200, prepared = true }, queries = { { id = "q",
        sql = "INSERT INTO t VALUES (?, ?, ?, ?)",
        params = function(ctx) return ctx.connection, ctx.iteration, ctx.iteration % 7 > 0 and ctx.random:int(1, 4e9) or nil, ctx:unique() end } } }]]
      run.passing(text, { "-p", db.url, "--threads", threads })
      return db:psql("SELECT count(DISTINCT v), md5(string_agg(v::text, ',' ORDER BY c, i)) FROM t")
    end
    local on_one = values("1")
    assert.matches("^172|", on_one)
    assert.equal(on_one, values("3"))
  end)

  it("prepares a statement once for each connection", function()
    local db <close> = postgres.database()
    local text = [[return { load = { requests = 20, prepared = true }, queries = { { id = "q", run = function(db, ctx)
      db:execute("SELECT ?", ctx.iteration)
      local count = db:value("SELECT count(*) FROM pg_prepared_statements")
      assert(count == 2, count) end } } }]]
    assert.is_true(run.stage(run.passing(text, { "-p", db.url })).prepared)
  end)

  it("says when a connection had more statements than it keeps prepared", function()
    local db <close> = postgres.database()
    local text = [[return { warmup = 0, load = { requests = 1, prepared = true, connect = %s }, queries = { { id = "q",
      run = function(db)
        local count = "SELECT count(*) FROM pg_prepared_statements"
        db:value(count)
        for i = 2, %d do db:execute("SELECT " .. i) end
        assert(db:value(count) == 256)
      end } } }]]
    assert.is_nil(run.stage(run.passing(text:format("nil", 256), { "-p", db.url })).partly_prepared)
    for _, connect in ipairs({ "nil", "'per_request'" }) do
      local bundle, result = run.passing(text:format(connect, 257), { "-p", db.url })
      assert.is_true(run.stage(bundle).partly_prepared)
      assert.matches(", partly prepared.*first 256 distinct", result.stdout .. result.stderr)
    end
  end)

  it("charges a one-second lock to the requests that it held up", function()
    local db <close> = postgres.database()
    db:psql("CREATE TABLE t AS SELECT 1 AS x")
    local job <close> = run.start(
      [[return { warmup = 0, load = { connections = 2, rate = 500, duration = "4s" }, queries = { { id = "q", sql = "SELECT x FROM t WHERE ?",
        params = function(ctx) if ctx.iteration == 10 then print("running") end return true end } } }]],
      { "-p", db.url }
    )
    job:await("running")
    db:psql("BEGIN; LOCK t; SELECT pg_sleep(1); COMMIT")
    local stage = run.stage(job:finish().bundle)
    assert.is_true(stage.latency_ms.p99 > 900, stage.latency_ms.p99)
    assert.is_true(stage.service_ms.p99 < stage.latency_ms.p99 / 2, stage.service_ms.p99)
    assert.equal(2000, stage.rate.sent + stage.rate.unsent)
  end)

  it("copes when a statement that was quick and small turns large, long or endless", function()
    local db <close> = postgres.database()
    local text = [[return { load = { requests = 6 }, queries = { { id = "q", allow_errors = { "timeout" },
      sql = "SELECT pg_sleep(?), repeat('x', 100), length(?) FROM generate_series(1, ?)",
      params = function(ctx)
        return ctx.iteration == 2 and 600 or 0, ("y"):rep(ctx.iteration == 3 and 4e6 or 1), ctx.iteration == 4 and 5000 or 1
      end } } }]]
    local stage = run.stage(run.passing(text, { "-p", db.url, "--timeout", "2s" }))
    assert.same({ 5, 1, 5004, 0 }, { stage.requests, stage.failed, stage.rows, stage.reconnects })
  end)

  it("keeps tpcb's books balanced", function()
    local db <close> = postgres.database()
    assert.equal(
      300,
      run.stage(run.passing("tpcb", { "-p", db.url, "--requests", "300", "--warmup", "0", "--scale", "0.1" })).requests
    )
    local sql =
      [[SET search_path = benchbox_tpcb_sf0_1; SELECT count(*), sum(delta) = ALL (SELECT sum(abalance) FROM accounts
      UNION ALL SELECT sum(tbalance) FROM tellers UNION ALL SELECT sum(bbalance) FROM branches) FROM history]]
    assert.matches("300|t$", db:psql(sql))
  end)

  it("says which connection could not be made", function()
    local db <close> = postgres.database()
    db:psql(("ALTER ROLE %s NOSUPERUSER CONNECTION LIMIT 3"):format(db.user))
    local result = run.scenario(SELECT, { "-p", db.url, "--connections", "8", "--threads", "1" })
    assert.equal(1, result.status)
    assert.matches("connection %d of 8: .*too many connections", result.stderr)
  end)
end)

describe("the client", function()
  it("is named as the bottleneck when a thread is saturated or late, unless the engine is embedded", function()
    local function judged(client)
      local sample = { min_ns = 4000000, max_ns = 4000000, sum_ns = 4000000, values_ns = { 4000000 }, counts = { 1 } }
      client.cpu_ms, client.lateness_histogram = 1, client.late and sample
      return require("benchbox.result.stage_report").finish({
        duration_ms = 1000,
        client = client,
        rate = client.late and { target_per_s = 1, sent = 1, unsent = 0 },
        queries = { { histogram = sample, rows = 1, retries = 0, failures = {} } },
      }).client.bottleneck
    end
    assert.is_true(judged({ busiest_thread_percent = 95 }))
    assert.is_true(judged({ busiest_thread_percent = 10, late = true }))
    assert.is_false(judged({ busiest_thread_percent = 50 }))
    assert.is_false(judged({ busiest_thread_percent = 95, embedded = true }))
  end)

  it("uses no more memory for many requests than for few #slow", function()
    local dir <close> = shell.folder()
    dir:write(
      "s.lua",
      [[return { queries = { { id = "a", sql = "SELECT 1" },
      { id = "b", run = function(db, ctx) db:execute("SELECT ? + " .. ctx.iteration, 1) end } } }]]
    )
    local few, many =
      run.peak_memory(dir, "s.lua --requests 20000"), run.peak_memory(dir, "s.lua --requests 1000000 --rate 1e9")
    assert.is_true(many < few + 4, many - few)
  end)

  it("holds 500 connections in under 100 MiB #postgres #slow", function()
    local db <close> = postgres.private_server()
    local dir <close> = shell.folder()
    local mebibytes, result =
      run.peak_memory(dir, ("oltp --scale 0.1 --connections 500 --requests 5000 -p '%s'"):format(db.url))
    assert.equal(0, result.status, result.stderr)
    assert.is_true(mebibytes < 100, mebibytes)
  end)
end)
