local clock = require("benchbox.clock")
local postgres = require("spec.support.postgres")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

local SCENARIO = [[return { warmup = 0, load = { connections = 2, rate = 100, requests = 201 },
  setup = function(db) db:execute("CREATE TABLE t (u int PRIMARY KEY, r bigint UNIQUE, shard int)") end,
  queries = { { id = "q", sql = "INSERT INTO t VALUES (?, ?, ?)",
    params = function(ctx) return ctx:unique(), ctx.random:int(1, 1e15), ctx.shard end } },
  teardown = function(db) db:execute("DROP TABLE t") end }]]

local function soon(seconds) return ("%.3f"):format(clock.unix_ns() / 1e9 + seconds) end

local function assert_merges(dir, db)
  local merged = dir:benchbox({ "merge", "shards", "-o", "merged.json" })
  assert.equal(0, merged.status, merged.stderr)
  local bundle = run.read_bundle(dir.path .. "/merged.json")
  local stage, in_series = run.stage(bundle), 0
  assert.same({ 201, 4, 100 }, { stage.requests, stage.connections, stage.rate.target_per_s })
  assert.equal("1|101\n2|100", db:psql("SELECT shard, count(*) FROM t GROUP BY 1 ORDER BY 1"))
  for _, point in ipairs(stage.series) do
    in_series = in_series + point.requests
  end
  assert.equal(201, in_series)
  assert.equal(5, bundle.execution.clients[2].client_link.statement_overhead_ms.samples)
  return bundle
end

describe("shards #postgres", function()
  it("split the rate and the seeds, and merge only as a whole", function()
    local db <close> = postgres.database()
    local dir <close> = shell.folder()
    run.inside(dir, SCENARIO, { "-p", db.url, "--phases", "setup" })
    local start = soon(1)
    local command = ([["$BENCHBOX" scenario.lua -p '%s' --start-at %s -o shards/s.json --shard]]):format(db.url, start)
    local result = dir:sh(
      ("SLURM_PROCID=0 SLURM_NTASKS=2 %s auto & JOB_COMPLETION_INDEX=1 %s auto/2; wait"):format(command, command)
    )
    local first = assert(run.read_bundle(dir.path .. "/shards/s-shard_1.json"), result.stderr)
    local second = run.read_bundle(dir.path .. "/shards/s-shard_2.json")
    assert.is_true(require("benchbox.util.units").parse_timestamp(run.stage(first).timestamp) >= start * 1e9)
    local pooled = require("benchbox.histogram")
      .new(run.stage(first).histogram)
      :merge(require("benchbox.histogram").new(run.stage(second).histogram))
    assert.equal(pooled:percentile(99) / 1e6, run.stage(assert_merges(dir, db)).latency_ms.p99)

    local function refusal(...)
      local refused = dir:benchbox({ "merge", "-o", "refused.json", "shards/s-shard_1.json", ... })
      assert.equal(1, refused.status)
      return refused.stderr
    end
    local function altered(change)
      local copy = run.read_bundle(dir.path .. "/shards/s-shard_2.json")
      change(copy)
      return dir:write("altered.json", require("benchbox.json").encode(copy))
    end
    assert.matches("shard 2 of 2 is missing", refusal())
    assert.matches("shard 1 is repeated", refusal("shards/s-shard_1.json"))
    assert.matches("not a measured shard", refusal("out.json"))
    assert.matches("foreign: its seed", refusal(altered(function(copy) copy.config.seed = 2 end)))
    assert.matches("foreign: its scenario", refusal(altered(function(copy) copy.benchmark.scenario_digest = "0" end)))
    assert.matches(
      "did not run at the same time",
      refusal(altered(function(copy) run.stage(copy).timestamp = "2020-01-01T00:00:00Z" end))
    )
    assert.matches(
      "histogram.counts%[0%]: must be a number",
      refusal(altered(function(copy) run.stage(copy).queries[1].histogram.counts = { "x" } end))
    )
  end)
end)

describe("shards under mpirun #mpi #postgres", function()
  it("take their ranks from it", function()
    local db <close> = postgres.database()
    local dir <close> = shell.folder()
    run.inside(dir, SCENARIO, { "-p", db.url, "--phases", "setup" })
    local launcher = "mpirun --allow-run-as-root --oversubscribe --mca plm_rsh_agent false -np 2"
    local result = dir:sh(
      ([[%s "$BENCHBOX" scenario.lua -p '%s' --shard auto --start-at %s -o shards/]]):format(launcher, db.url, soon(3))
    )
    assert.equal(0, result.status, result.stderr)
    assert_merges(dir, db)
  end)
end)
