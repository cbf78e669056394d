local fs = require("benchbox.fs")
local json = require("benchbox.json")
local postgres = require("spec.support.postgres")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

describe("a deferred group #threads", function()
  local text = [[return { warmup = 0,
    queries = { { id = "buy", run = function(_, ctx) ctx:defer("ship") end },
      { id = "ship", run = function() require("benchbox.clock").sleep(0.02) end } },
    load = { groups = { web = { queries = { "buy" }, requests = 10 }, back = { queries = { "ship" }, deferred = true } } } }]]

  it("has its throughput over the time that it took, in the stage's figures too", function()
    local stage = run.stage((run.passing(text)))
    local buy, ship = stage.queries[1].throughput_per_s, stage.queries[2].throughput_per_s
    assert.near(stage.groups[1].throughput_per_s, ship, 0.01)
    assert.is_true(ship <= 50)
    assert.near(buy + ship, stage.throughput_per_s, 0.01)
  end)

  it("has its catching up in the stage's series, over the time that it took #slow", function()
    local stage = run.stage((run.passing((text:gsub("requests = 10", "requests = 70")))))
    for _, point in ipairs(stage.series) do
      assert.is_true(point.queries[#point.queries].requests <= 50 * point.duration_s + 2, point.duration_s)
    end
  end)

  it("runs what an event defers, even after the others have ended", function()
    local events = [[, events = { { id = "e", at = 0, run = function(_, ctx)
      require("benchbox.clock").sleep(0.5) ctx:defer("ship") end } } }]]
    local group =
      run.stage((run.passing(text:sub(1, -2):gsub("requests = 10", "duration = 0.1, rate = 10") .. events))).groups[1]
    assert.same({ "back", 2, 0 }, { group.name, group.requests, group.unrun })
  end)

  it("is passed binary values whole", function()
    local binary = [[return { warmup = 0, setup = function(db) db:execute("CREATE TABLE t (b BLOB)") end,
      queries = { { id = "buy", run = function(_, ctx) ctx:defer("ship", benchbox.bytes("a\0\255\n")) end },
        { id = "ship", sql = "INSERT INTO t VALUES (?)" } },
      verify = function(db) return db:value("SELECT typeof(b) || hex(b) FROM t") == "blob6100FF0A" end,
      load = { groups = { web = { requests = 1 }, back = { queries = { "ship" }, deferred = true } } } }]]
    assert.equal("passed", run.passing(binary).summary.validation)
  end)

  it(
    "may lose its queries to --queries",
    function() assert.equal(10, run.stage((run.passing(text, { "--queries", "buy" }))).requests) end
  )
end)

describe("interleaved rounds #threads", function()
  local function sides(keys)
    local dir <close> = shell.folder()
    local text = [[return { warmup = 0, queries = { { id = "q", sql = "SELECT 1" } },
      variants = { { name = "a" }, { name = "b" } }, %s }]]
    local result = run.sides(dir, text:format(keys), { "--iterations", "10" })
    assert.equal(0, result.status, result.stderr)
    return run.stage(result.bundles[1]), run.stage(result.bundles[2])
  end

  it("keep a rate that is slower than they are #slow", function()
    for _, rate in ipairs({ "3", "{ from = 0, to = 6 }" }) do
      for _, stage in ipairs({ sides("load = { duration = 1, rate = " .. rate .. " }") }) do
        assert.equal(3, stage.rate.sent + stage.rate.unsent)
      end
    end
  end)

  it("fire an event on the border of two just once #slow", function()
    local stage = sides([[load = { duration = 1, rate = 50 }, events = { { id = "e", at = 0.3, sql = "SELECT 1" } }]])
    assert.equal(1, #stage.events)
  end)
end)

describe("connections that pause #threads", function()
  it("open with no rush #slow", function()
    local text = [[return { warmup = 0, queries = { { id = "q", sql = "SELECT 1" } },
      load = { duration = 1, connections = 400, think = { mean = "10s" } } }]]
    assert.near(40, run.stage((run.passing(text))).requests, 20)
  end)
end)

describe("a group #threads #slow", function()
  it("under a rate does not rush out its backlog as the end cuts a pause short", function()
    local text = [[return { warmup = 0, queries = { { id = "q", sql = "SELECT 1" } },
      load = { duration = 1, connections = 1, rate = 200, think = "300ms" } }]]
    local stage = run.stage((run.passing(text)))
    assert.is_true(stage.requests <= 4 and stage.rate.missed, stage.requests)
  end)

  it("has no empty seconds after its end", function()
    local text = [[return { warmup = 0, queries = { { id = "q", sql = "SELECT 1" } },
      load = { rate = 50, groups = { long = { duration = 3 }, short = { duration = 1 } } } }]]
    local short = run.stage((run.passing(text))).groups[2]
    local last = short.series[#short.series]
    assert.near(short.duration_ms / 1000, last.at_s + last.duration_s, 0.5)
  end)
end)

describe("a later shard", function()
  local text = [[return { queries = { { id = "q", sql = "SELECT 1" } }, load = { requests = 10 },
    metrics = { wal = { sql = "SELECT 5" }, each = { value = function(result) return result.metrics.wal / 5 end } },
    thresholds = { wal = { max = 4 }, each = { max = 4 }, q = { max_error_rate = 0 } } }]]

  it("leaves the server's metrics, and what follows from them, for the first to judge", function()
    local dir <close> = shell.folder()
    local later = run.sides(dir, text, { "--shard", "2/2" })
    assert.equal(0, later.status, later.stderr)
    local checks = later.bundles[1].summary.thresholds
    assert.same({ 1, "q" }, { #checks, checks[1].id })
    assert.equal(3, run.scenario(text, { "--shard", "1/2" }).status)
  end)
end)

describe("a search that is stopped", function()
  it("does not say that no rate passed", function()
    local text = [[return { warmup = 0, queries = { { id = "q", run = function(_, ctx) ctx:count("unknown") end } } }]]
    local bundle = run.scenario(text, { "--find-rate", "--duration", "100ms" }).bundle
    assert.equal("failure", bundle.execution.cut_short)
    assert.is_nil(bundle.phases.throughput_test.search)
  end)
end)

describe("a connection that is made on first use #postgres", function()
  local text = [[return { warmup = 0, load = { requests = 2, %s }, queries = { { id = "q", run = function(db)
    db = %s
    db:pipeline(function() for _ = 1, 2 do db:execute("INSERT INTO t SELECT txid_current()") end end) end } } }]]

  for name, parts in pairs({ request = { 'connect = "per_request"', "db" }, target = { "", 'db:on("other")' } }) do
    it("sends a pipeline together, for a " .. name, function()
      local db <close> = postgres.database()
      db:psql("CREATE TABLE t (tx bigint)")
      local bundle = run.passing(text:format(table.unpack(parts)), { "-p", db.url, "--target", "other=" .. db.url })
      assert.equal("4|2", db:psql("SELECT count(*), count(DISTINCT tx) FROM t"))
      assert.equal("together", run.stage(bundle).pipelines)
    end)
  end

  it("loads by the bulk path", function()
    local db <close> = postgres.database()
    db:psql("CREATE TABLE t (n int, how text DEFAULT current_query())")
    local loading = [[return { warmup = 0, load = { requests = 1, connect = "per_request" }, queries = { { id = "q",
      run = function(db) db:load("t", function(i) if i == 1 then return 1 end end, { columns = { "n" } }) end } } }]]
    run.passing(loading, { "-p", db.url })
    assert.matches("^COPY", db:psql("SELECT how FROM t"))
  end)
end)

describe("the values of a group's query #postgres", function()
  it("are checked on the group's target", function()
    local main <close> = postgres.database()
    local replica <close> = postgres.database()
    main:psql("CREATE TABLE t AS SELECT 1 AS n")
    replica:psql("CREATE TABLE t AS SELECT 2 AS n")
    local text = [[return { queries = { { id = "q", sql = "SELECT n FROM t", expect = { value = %d } } },
      load = { requests = 2, groups = { readers = { on = "replica" } } } }]]
    local arguments = { "-p", main.url, "--target", "replica=" .. replica.url }
    assert.equal("passed", run.scenario(text:format(2), arguments).bundle.summary.validation)
    assert.equal("failed", run.scenario(text:format(1), arguments).bundle.summary.validation)
  end)
end)

describe("merged shards #slow", function()
  local text = [[return { warmup = 0, load = { duration = 0.5, rate = 100 },
    queries = { { id = "q", run = function(_, ctx) ctx:count("lost") ctx:count("sold", 2) end } },
    metrics = { lost = { kind = "count" }, sold = { kind = "count" } } }]]

  it("are held to the strictest threshold that any of them had", function()
    local dir <close> = shell.folder()
    dir:write("s.lua", text)
    local merged = run.shards(
      dir,
      "s.lua",
      2,
      function(index) return { "--threshold", "sold:max=" .. 1000 // index ^ 4 } end
    )
    assert.same({ 3, 62 }, { merged.status, merged.bundle.summary.thresholds[1].limit })
  end)

  it("have no value for a metric that one of them lacks", function()
    local dir <close> = shell.folder()
    dir:write("s.lua", text)
    local stage = run.stage(run.shards(dir, "s.lua", 2, {}).bundle)
    for _, name in ipairs(fs.list(dir.path .. "/shards")) do
      local bundle = run.read_bundle(dir.path .. "/shards/" .. name)
      if bundle.config.shard.index == 2 then table.remove(run.stage(bundle).metrics, 1) end
      dir:write("shards/" .. name, json.encode(bundle))
    end
    dir:benchbox({ "merge", "shards", "-o", "out.json" })
    local metrics = run.read_bundle(dir.path .. "/out.json").summary.metrics
    assert.same({ json.null, 2 * stage.requests }, { metrics[1].value, metrics[2].value })
  end)
end)
