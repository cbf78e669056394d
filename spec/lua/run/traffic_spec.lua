local postgres = require("spec.support.postgres")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

local by = require("benchbox.util.tables").by

describe("users #threads", function()
  it(
    "each have a number, a state and random values of their own, whichever connection serves them #postgres",
    function()
      local db <close> = postgres.database()
      db:psql("CREATE TABLE t (usr int, n int, drawn bigint, conn int)")
      local text =
        [[return { warmup = 0, load = { users = 23, connections = 5, threads = 2, requests = 230, think = "5ms" },
      queries = { { id = "q", sql = "INSERT INTO t VALUES (?, ?, ?, ?)", params = function(ctx)
        ctx.state.n = (ctx.state.n or 0) + 1
        return ctx.user, ctx.state.n, ctx.random:int(1, 1e15), ctx.connection end } } }]]
      local function first_draws()
        assert.equal(23, run.stage((run.passing(text, { "-p", db.url }))).users)
        assert.equal(
          "1|23|23|230|230",
          db:psql(
            "SELECT min(usr), max(usr), count(DISTINCT usr), count(DISTINCT (usr, n)), count(DISTINCT drawn) FROM t"
          )
        )
        assert.equal("t", db:psql("SELECT count(DISTINCT (usr, conn)) > 23 FROM t"))
        return db:psql("SELECT drawn FROM t WHERE n <= 2 ORDER BY usr, n; TRUNCATE t")
      end
      assert.equal(first_draws(), first_draws())
    end
  )

  it("count the wait for a connection as latency, and their pauses not", function()
    local text = [[return { queries = { { id = "q", run = function() require("benchbox.clock").sleep(0.02) end } } }]]
    local crowded = run.stage((run.passing(text, { "--users", "5", "--requests", "20" })))
    assert.is_true(crowded.latency_ms.p50 >= 95 and crowded.latency_ms.p50 > 3 * crowded.service_ms.p50)
    local idle = run.stage((run.passing(text, { "--users", "1", "--think", "300ms", "--requests", "3" })))
    assert.is_true(idle.latency_ms.min < 300 and idle.duration_ms > 600)
  end)

  for name, think in pairs({
    fixed = '"40s"',
    exponential = '{ mean = "40s" }',
    drawn = "function(ctx) return ctx.random:float(0, 80) end",
  }) do
    it(("start at random points of a %s cycle, with no rush #slow"):format(name), function()
      local text =
        "return { load = { users = 40000, duration = 2, think = %s }, queries = { { id = 'q', sql = 'SELECT 1' } } }"
      assert.near(2000, run.stage((run.passing(text:format(think)))).requests, 200)
    end)
  end

  it("keep the mix from the start, when their queries' keying differs #slow", function()
    local text = [[return { warmup = 0, load = { users = 20000, duration = 2, think = "100ms" }, queries = {
      { id = "long", sql = "SELECT 1", keying = "80s" }, { id = "short", sql = "SELECT 1" } } }]]
    local long, short = table.unpack(run.stage((run.passing(text))).queries)
    assert.near(1, long.requests / short.requests, 0.25)
    assert.near(500, long.requests, 100)
  end)

  it("take the nearest pause, and keying too", function()
    local text = [[return { warmup = 0, load = { think = "1h", keying = "1h", duration = "1s" },
      queries = { { id = "q", sql = "SELECT 1", think = "100ms", keying = "100ms" } } }]]
    local requests = run.stage((run.passing(text))).requests
    assert.is_true(requests >= 1 and requests <= 6, requests)
  end)
end)

describe("a deck", function()
  it("deals the weights exactly", function()
    local text = [[return { load = { mix = "deck", requests = 200, connections = 2 }, queries = {
      { id = "a", sql = "SELECT 1", weight = 4.5 }, { id = "b", sql = "SELECT 1", weight = 0.4 }, { id = "c", sql = "SELECT 1", weight = 0.1 } } }]]
    local queries = run.stage((run.passing(text))).queries
    assert.same({ 180, 16, 4 }, { queries[1].requests, queries[2].requests, queries[3].requests })
  end)
end)

describe("a rate", function()
  local TIMES =
    [[return { warmup = 0, load = %s, metrics = { early = { kind = "count" }, gap = { kind = "distribution" } },
    queries = { { id = "q", sql = "SELECT 1" } } }]]

  local function due_times(load, arguments)
    local dir <close> = shell.folder()
    local result = run.inside(dir, TIMES:format(load), { "--request-log", "log.csv", table.unpack(arguments or {}) })
    assert.equal(0, result.status, result.stderr)
    local times = {}
    for due in dir:read("log.csv"):gmatch("\n([%d.]+),") do
      times[#times + 1] = tonumber(due)
    end
    table.sort(times)
    return times, run.stage(result.bundle)
  end

  it("may be a ramp", function()
    local times, stage = due_times("{ rate = { from = 0, to = 400 }, duration = 1 }")
    assert.same({ 200, 200 }, { stage.rate.target_per_s, #times + stage.rate.unsent })
    assert.near(0.5, times[51], 1e-4)
  end)

  it("may have Poisson arrivals, which a seed repeats", function()
    local load = "{ rate = 4000, requests = 2000, arrivals = 'poisson', connections = 2 }"
    local times, short = due_times(load), 0
    for index = 2, #times do
      short = short + (times[index] - times[index - 1] < 1 / 4000 and 1 or 0)
    end
    assert.near(1 - math.exp(-1), short / #times, 0.04)
    assert.same(times, (due_times(load)))
    assert.are_not.same(times, (due_times(load, { "--seed", "2" })))
  end)
end)

describe("connect = per_request #postgres", function()
  it("makes a connection, with its session hook, inside each request's time", function()
    local db <close> = postgres.database()
    db:psql("CREATE TABLE t (pid int)")
    local text = [[return { warmup = 0, load = { connect = "per_request", requests = 10, connections = 2 },
      session = function(db) db:execute("SELECT pg_sleep(0.02)") end,
      queries = { { id = "plain", sql = "INSERT INTO t VALUES (pg_backend_pid())", expect = { rows = 1 } },
        { id = "hook", expect = { rows = 1 }, run = function(db) db:transaction(function() db:execute("INSERT INTO t VALUES (pg_backend_pid())") end) end } } }]]
    local bundle = run.passing(text, { "-p", db.url })
    assert.equal("10", db:psql("SELECT count(DISTINCT pid) FROM t"))
    assert.is_true(run.stage(bundle).latency_ms.min > 20)
    assert.equal(5, bundle.environment.client_link.statement_overhead_ms.samples)
  end)
end)

local SHOP = [[return { warmup = 0,
  queries = {
    { id = "buy", run = function(db, ctx)
      db:transaction(function()
        local id = ctx.random:uuid()
        db:execute("INSERT INTO orders VALUES (?, ?)", id, ctx.user)
        ctx:count("sold", 2) ctx:record("size", ctx.iteration % 2 == 0 and -1.5 or 2000.5) ctx:defer("ship", id, nil)
        db:execute("DO $$ BEGIN IF nextval('tries') % 4 = 0 THEN RAISE serialization_failure; END IF; END $$")
      end) end },
    { id = "ship", sql = "INSERT INTO shipped VALUES (?, ?)" },
    { id = "look", sql = "SELECT 1" },
  },
  load = { duration = "1s", groups = {
    web = { queries = { "buy" }, connections = 2, users = 6, think = "50ms" },
    post = { queries = { "ship" }, deferred = true, connections = 2 },
    rest = { queries = { "look" }, rate = 30 },
  } },
  events = { { at = 0.1, id = "tick", sql = "INSERT INTO ticks VALUES (1)" },
    { at = 0.5, id = "tock", sql = "INSERT INTO ticks VALUES (2)" }, { at = 0.9, id = "tuck", sql = "INSERT INTO ticks VALUES (3)" } },
  metrics = {
    sold = { kind = "count" }, size = { kind = "distribution" },
    ticks = { sql = "SELECT count(*) FROM ticks", delta = true },
    double = { merge = "sum", value = function(result) return result.metrics.sold * 2 end },
    web_share = { value = function(result) return result.groups.web.requests / result.requests end },
  },
  thresholds = { web = { max_error_rate = 0 }, ticks = { min = 1 }, sold = { min = 2 } },
  VARIANTS
}]]

describe("groups, deferred requests, events and metrics #postgres #threads", function()
  local function prepared()
    local db = postgres.database()
    db:psql(
      "CREATE TABLE orders (id uuid PRIMARY KEY, usr int); CREATE TABLE shipped (id uuid PRIMARY KEY, note text); CREATE TABLE ticks (n int); CREATE SEQUENCE tries"
    )
    return db
  end

  local function assert_agree(db, bundles, users)
    local sold = 0
    for _, bundle in ipairs(bundles) do
      local stage, metrics = run.stage(bundle), by(bundle.summary.metrics, "name")
      local groups = by(stage.groups, "name")
      sold = sold + groups.web.requests
      assert.is_true(groups.web.retries > 0)
      assert.same({ 2 * groups.web.requests, 4 * groups.web.requests }, { metrics.sold.value, metrics.double.value })
      assert.same({ groups.web.requests, -1.5, 2000.5 }, { metrics.size.count, metrics.size.min, metrics.size.max })
      assert.same(
        { groups.web.requests, 0, 30 },
        { groups.post.requests, groups.post.unrun, groups.rest.requests + groups.rest.rate.unsent }
      )
      assert.same({ 3, 3, "tick" }, { #stage.events, metrics.ticks.value, stage.series[1].events[1] })
    end
    assert.equal(
      ("%d|%d|%d"):format(sold, sold, users),
      db:psql("SELECT count(*), count(shipped.id), count(DISTINCT usr) FROM orders LEFT JOIN shipped USING (id)")
    )
    assert.equal(
      ("%d|%d"):format(sold, 3 * #bundles),
      db:psql("SELECT count(*), (SELECT count(*) FROM ticks) FROM shipped")
    )
  end

  it("agree with the server, and a retried attempt leaves no trace", function()
    local db <close> = prepared()
    assert_agree(db, { (run.passing(SHOP:gsub("VARIANTS", ""), { "-p", db.url })) }, 6)
  end)

  it("agree with it when interleaved", function()
    local db <close> = prepared()
    local dir <close> = shell.folder()
    local result = run.sides(
      dir,
      SHOP:gsub("VARIANTS", "variants = { { name = 'a' }, { name = 'b' } }"),
      { "-p", db.url, "--iterations", "2" }
    )
    assert.equal(0, result.status, result.stderr)
    assert_agree(db, result.bundles, 6)
  end)

  it("agree with it across three shards #slow", function()
    local db <close> = prepared()
    local dir <close> = shell.folder()
    dir:write("shop.lua", (SHOP:gsub("VARIANTS", "")))
    local result = run.shards(dir, "shop.lua", 3, { "-p", db.url })
    assert.equal(0, result.status, result.output .. result.stderr)
    assert_agree(db, { result.bundle }, 6)
    assert.matches("'web_share' is left without a value", result.stderr)
  end)
end)

describe("an event #postgres", function()
  it("that locks a table shows in that second's p99 of the blocked group only #slow", function()
    local db <close> = postgres.database()
    db:psql("CREATE TABLE a (x int); CREATE TABLE b (x int)")
    local text =
      [[return { queries = { { id = "qa", sql = "SELECT * FROM a" }, { id = "qb", sql = "SELECT * FROM b" } },
      load = { duration = 3, rate = 50, groups = { blocked = { queries = { "qa" } }, free = { queries = { "qb" } } } },
      events = { { at = "1.1s", id = "lock", sql = "BEGIN; LOCK a; SELECT pg_sleep(0.6); COMMIT" } } }]]
    local groups = by(run.stage((run.passing(text, { "-p", db.url }))).groups, "name")
    local blocked, free = groups.blocked.series[2], groups.free.series[2]
    assert.same({ "lock" }, blocked.events)
    assert.is_true(blocked.p99_ms > 500 and blocked.queries[1].p99_ms > 500 and free.p99_ms < blocked.p99_ms / 2)
  end)

  it("fails the run if it fails, or never runs", function()
    local text =
      "return { queries = { { id = 'q', sql = 'SELECT 1' } }, events = { { id = 'e', at = %q, sql = 'SELEC' } } }"
    local result = run.scenario(text:format("0s"), { "--duration", "200ms" })
    assert.same(
      { 1, "FAILED", "event" },
      { result.status, run.stage(result.bundle).events[1].status, result.bundle.errors[1].phase }
    )
    result = run.scenario(text:format("1h"), { "--requests", "5" })
    assert.equal(1, result.status)
    assert.matches("'e' never ran", result.stderr)
  end)
end)

describe("targets #postgres", function()
  local SCENARIO = [[return { warmup = 0, targets = { side = "sqlite:side.db" },
    setup = function(db) db:on("side"):execute("CREATE TABLE t (x)") end,
    queries = {
      { id = "main", sql = "INSERT INTO t VALUES (1)" },
      { id = "replica", on = "replica", sql = "INSERT INTO t VALUES (?)", params = function() return 2 end },
      { id = "lite", on = "side", sql = { sqlite = "INSERT INTO t VALUES (3)" } },
    },
    metrics = { lite_rows = { sql = "SELECT count(*) FROM t", on = "side" } }, %s }]]

  for name, case in pairs({
    serially = { "" },
    ["under load"] = { "load = { requests = 9, mix = 'deck' }" },
    ["by group"] = {
      "load = { requests = 3, groups = { a = { queries = { 'main' } }, b = { queries = { 'replica' }, on = 'replica' }, c = { queries = { 'lite' } } } }",
    },
  }) do
    it("get their own queries, environment and probe " .. name, function()
      local main <close> = postgres.database()
      local replica <close> = postgres.database()
      main:psql("CREATE TABLE t (x int)")
      replica:psql("CREATE TABLE t (x int)")
      local dir <close> = shell.folder()
      local result =
        run.inside(dir, SCENARIO:format(case[1]), { "-p", main.url, "--target", "replica=" .. replica.url })
      assert.equal(0, result.status, result.stderr)
      assert.same({ "3", "6", 3 }, {
        main:psql("SELECT sum(x) FROM t"),
        replica:psql("SELECT sum(x) FROM t"),
        result.bundle.summary.metrics[1].value,
      })
      local targets = by(result.bundle.execution.targets, "name")
      assert.same({ "PostgreSQL", "SQLite" }, { targets.replica.platform.name, targets.side.platform.name })
      assert.equal(5, targets.replica.environment.client_link.statement_overhead_ms.samples)
      for _, private in ipairs({ replica.password, replica.name, replica.user }) do
        assert.not_matches(private, dir:read("out.json"), 1, true)
      end
    end)
  end
end)

describe("a variant's set-up #postgres #slow", function()
  for name, flags in pairs({ serially = {}, ["under load"] = { "--requests", "8" } }) do
    it("may restart the server, " .. name, function()
      local db <close> = postgres.private_server()
      local dir <close> = shell.folder()
      local text = [[local function crash(db) db:try("COPY (SELECT 1) TO PROGRAM 'kill -9 $PPID'") end
        return { queries = { { id = "q", sql = "SELECT 1" } }, variants = { { name = "a" }, { name = "b",
          setup = crash, teardown = crash } } }]]
      local result = run.sides(dir, text, { "-p", db.url, "--order", "blocks", table.unpack(flags) })
      assert.equal(0, result.status, result.stderr)
      assert.equal("blocks", result.bundles[2].execution.interleaved.order)
      assert.equal(4, select(2, shell.read(db.socket_dir .. "/log"):gsub("reinitializing", "")))
      for _, bundle in ipairs(result.bundles) do
        assert.equal(5, bundle.environment.client_link.statement_overhead_ms.samples)
        assert.is_nil(bundle.phases.power_test.outages)
      end
    end)
  end
end)

describe("--order blocks", function()
  it("gives each side two long turns", function()
    local dir <close> = shell.folder()
    local text =
      [[return { options = { side = "" }, warmup = 0, queries = { { id = "q", run = function(_, ctx) io.write(ctx.options.side) end } },
      variants = { { name = "a", options = { side = "a" } }, { name = "b", options = { side = "b" } } } }]]
    assert.equal("aabbbbaa", run.sides(dir, text, { "--order", "blocks", "--iterations", "4" }).stderr)
  end)
end)

describe("--find-rate #slow", function()
  local SLEEPS = [[return { load = { connections = 4, duration = 1 }, warmup = 0,
    queries = { { id = "q", run = function() require("benchbox.clock").sleep(0.05) end } } }]]

  it("confirms a rate near the capacity in at most 12 stages", function()
    local bundle = run.passing(SLEEPS, { "--find-rate", "--threshold", "p99_ms=400" })
    local stages, capacity = bundle.phases.throughput_test.stages, bundle.summary.metrics[1]
    assert.same(
      { "capacity", capacity.value, false },
      { capacity.name, stages[#stages].rate.target_per_s, stages[#stages].rate.missed }
    )
    assert.is_true(#stages <= 12 and capacity.value > 40 and capacity.value < 90, capacity.value)
  end)

  it("says when no rate passes", function()
    local result = run.scenario(SLEEPS, { "--find-rate", "--threshold", "q:median_ms=10" })
    assert.same({ 3, "none" }, { result.status, result.bundle.phases.throughput_test.search })
  end)
end)

describe("a mistake in the traffic", function()
  for keys, message in pairs({
    ["load = { grups = {} }"] = "unknown key 'grups' in load; did you mean 'groups'",
    ["load = { groups = { web = { queries = { 'x' } } } }"] = "group 'web' names the unknown query 'x'",
    ["load = { groups = { web = { on = 'replica' } } }"] = "group 'web' names the unknown target 'replica'",
    ["load = { groups = { q = {} } }"] = "group 'q' needs another name",
    ["load = { groups = { d = { deferred = true, queries = { 'q' } } } }"] = "every group is deferred",
    ["load = { mix = 'fair' }"] = "must be random or deck",
    ["load = { think = 'soon' }"] = "'think' in load must be a duration",
    ["load = { rate = { from = 1, to = 5 }, requests = 9 }"] = "a ramp needs a duration",
    ["load = function() return { rat = 1 } end"] = "unknown key 'rat' in load",
    ["load = { duration = 5 }, events = { { at = '5s', id = 'e', sql = 'SELECT 1' } }"] = "event 'e' is at 5 s, after the end",
    ["events = { { at = '5s', id = 'e', sql = 'SELECT 1' } }"] = "needs a load test",
    ["metrics = { q = { kind = 'count' } }"] = "metric 'q' needs another name",
    ["metrics = { m = { kind = 'count', sql = 'SELECT 1' } }"] = "needs one source",
    ["thresholds = { sales = { min = 1 } }"] = "a threshold names the unknown",
    ["thresholds = { q = { min = 1 } }"] = "'q' takes no threshold 'min'",
  }) do
    it("is refused before any work: " .. keys, function()
      local result = run.scenario(
        ("return { setup = function() print('set up') end, queries = { { id = 'q', sql = 'SELECT 1' } }, %s }"):format(
          keys
        )
      )
      assert.equal(2, result.status)
      assert.matches(message, result.stderr, 1, true)
      assert.not_matches("set up", result.stderr)
    end)
  end
end)
