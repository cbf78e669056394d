local bundles = require("spec.lua.explorer.bundles")
local reader = require("benchbox.result.read")
local sample = require("spec.support.sample")
local shell = require("spec.support.shell")

local serial, cloud, query = bundles.serial, bundles.cloud, bundles.query

local function build(dir, list)
  local result = bundles.explore(dir, list)
  assert.same({ 0, "" }, { result.status, result.stderr })
end

local function by_run(dir, column)
  local values = {}
  for _, row in ipairs(query(dir, "SELECT run_id, " .. column .. " FROM results")) do
    values[row[1]] = row[2]
  end
  return values
end

describe("the read model", function()
  it("has its version, and the client link's columns", function()
    local dir <close> = shell.folder()
    build(dir, { cloud("a", 1, "us-east-1"), serial("b", 1) })
    assert.same(
      { { 13, 13 } },
      query(dir, "SELECT read_model_version, user_version FROM metadata, pragma_user_version")
    )
    assert.same(
      { { "aws", "us-east-1", "available", 1.42, 1.68 }, { false, false, false, false, false } },
      query(
        dir,
        [[SELECT client_cloud, client_region, link_status, statement_overhead_min_ms, statement_overhead_median_ms
          FROM results ORDER BY run_id]]
      )
    )
    assert.same({}, query(dir, "PRAGMA foreign_key_check"))
  end)

  it("has every column in the manual, and answers the manual's query", function()
    local dir <close> = shell.folder()
    build(dir, { cloud("a", 1, "us-east-1"), serial("b", 1) })
    local manual = shell.read(shell.root .. "/docs/explorer.md")
    local columns = "SELECT c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'"
    for _, row in ipairs(query(dir, columns)) do
      assert.truthy(manual:find("`" .. row[1] .. "`", 1, true), row[1])
    end
    assert.same({ "Warehouse", "us-east-1", "1", 10.5, 13.5 }, query(dir, manual:match("```sql\n(.-);\n```"))[1])
  end)

  it("agrees with the summary's figures on real runs", function()
    local dir <close> = shell.folder()
    local made = dir:sh([[
      "$BENCHBOX" init && "$BENCHBOX" scenario.lua --set rows=1000 --iterations 4 -o in/serial.json &&
      "$BENCHBOX" scenario.lua --set rows=1000 --requests 200 --connections 1 -o in/load.json]])
    assert.equal(0, made.status, made.stderr)
    build(dir)
    for _, name in ipairs({ "serial", "load" }) do
      local view, expected = assert(reader.read(("%s/in/%s.json"):format(dir.path, name))), {}
      for index, each in ipairs(view.stages[1].planned) do
        expected[index] = { each.id, each.succeeded, each.min_ms, each.median_ms, each.max_ms }
      end
      local sql = [[SELECT query_id, succeeded, min_ms, median_ms, max_ms FROM query_results
        JOIN results USING (result_id) WHERE run_id = '%s' ORDER BY query_results.rowid]]
      assert.same(expected, query(dir, sql:format(view.run.id)))
    end
    assert.same({ { 200, 1 } }, query(dir, "SELECT succeeded, connections FROM load_stages"))
  end)

  it("scores a serial run by the geometric mean of its medians, without the warm-up", function()
    local dir <close> = shell.folder()
    local rows = {}
    for index, row in ipairs({ { "1", 0, 900 }, { "1", 1, 2 }, { "1", 2, 1 }, { "1", 3, 50 }, { "2", 1, 8 } }) do
      rows[index] = { id = row[1], iter = row[2], ms = row[3] }
    end
    build(dir, { serial("a", 1, { queries = rows }) })
    assert.same({ a = 4 }, by_run(dir, "geomean_ms"))
  end)

  it("keeps times in UTC, however they were written", function()
    local dir <close> = shell.folder()
    local list = {}
    for id, time in pairs({ a = "2026-03-01T01:30:00+02:00", b = "2026-03-01 01:30:00.250999", c = "2026-03-01" }) do
      list[#list + 1] = serial(id, 1, { ["run.timestamp"] = time })
    end
    build(dir, list)
    assert.same(
      { a = "2026-02-28T23:30:00.000Z", b = "2026-03-01T01:30:00.250Z", c = "2026-03-01T00:00:00.000Z" },
      by_run(dir, "started_at")
    )
  end)
end)

describe("a ranking", function()
  it("puts the fastest first, and lets equal scores share a rank", function()
    local dir <close> = shell.folder()
    build(dir, { serial("a", 3), serial("b", 1), serial("c", 1, { ["summary.validation"] = "not_validated" }) })
    assert.same({ a = 3, b = 1, c = 1 }, by_run(dir, "rank"))
  end)

  it("goes by throughput under load, and by p99 at a fixed rate", function()
    local dir <close> = shell.folder()
    local paced, missed = { rate = { target_per_s = 100 } }, { rate = { target_per_s = 100, missed = true } }
    build(dir, {
      bundles.load("a", 1000, 3),
      bundles.load("b", 2000, 9),
      bundles.load("c", 99, 3, paced),
      bundles.load("d", 100, 9, paced),
      bundles.load("e", 50, 1, missed),
      bundles.load("f", 10, 9, { connections = 1 }),
    })
    assert.same({ a = 2, b = 1, c = 1, d = 2, e = false, f = 1 }, by_run(dir, "rank"))
  end)

  it("shows a faulty run beside its like, with no rank and no score", function()
    local dir <close> = shell.folder()
    local wrong_count = { status = "FAILED", expected = 5, actual = 4 }
    local faults = {
      { "cut short", { ["execution.cut_short"] = "max_time" } },
      { "queries failed", { ["queries.22.status"] = "FAILED" } },
      { "queries failed", { ["queries.22.status"] = "TIMEOUT" } },
      { "queries failed", { ["queries.22.row_count_validation"] = wrong_count } },
      { "queries failed", { ["summary.queries.failed"] = 1 } },
      { "queries not measured", { ["queries.22.status"] = "SKIPPED" } },
      { "queries not measured", { ["queries.22.run_type"] = "warmup" } },
      { "queries not measured", { ["queries.22"] = sample.ABSENT, ["phases.validation.queries"] = { { id = "22" } } } },
      { "wrong answers", { ["phases.validation.queries"] = { { id = "1", check = "failed" } } } },
      { "validation is partial", { ["summary.validation"] = "partial" } },
      { "data loading failed", { ["phases.data_loading.status"] = "FAILED" } },
      { "one shard of a test", { ["config.shard"] = { index = 1, count = 2 } } },
      { "times too coarse", { ["queries.1.ms"] = 0 } },
    }
    local list, reasons = { serial("sound", 1) }, { sound = false }
    for index, fault in ipairs(faults) do
      list[index + 1], reasons["r" .. index] = serial("r" .. index, 0.5, fault[2]), fault[1]
    end
    build(dir, list)
    assert.same(reasons, by_run(dir, "unranked_reason"))
    assert.same({ { "sound", 1 } }, query(dir, "SELECT run_id, rank FROM results WHERE rank OR geomean_ms"))
    assert.same({ { 1 } }, query(dir, "SELECT count(*) FROM cohorts"))
  end)

  it("marks the runs whose answers differ, where compare would void the verdict", function()
    local dir <close> = shell.folder()
    local function answering(id, digest, changes)
      return sample.with(serial(id, 1, { ["phases.validation.queries"] = { { id = "1", digest = digest } } }), changes)
    end
    build(dir, {
      answering("three", "aa"),
      answering("three and a half", "bb"),
      answering("other seed", "cc", { ["config.seed"] = 2 }),
      answering("four rows", "aa", { ["benchmark.scale_factor"] = 2.0 }),
      answering("no rows", "aa", { ["benchmark.scale_factor"] = 2.0, ["queries.2.rows"] = 0 }),
    })
    local marked = "answers differ"
    assert.same({
      three = marked,
      ["three and a half"] = marked,
      ["other seed"] = false,
      ["four rows"] = marked,
      ["no rows"] = marked,
    }, by_run(dir, "marks"))
  end)

  it("marks a run with allowed errors or timeouts", function()
    local dir <close> = shell.folder()
    local function failing(id, class)
      local failures = { { class = class, count = 200, allowed = true } }
      return bundles.load(
        id,
        900,
        2,
        { failed = 200, failures = failures, ["queries.1.failed"] = 200, ["queries.1.failures"] = failures }
      )
    end
    build(dir, { bundles.load("clean", 500, 30), failing("conflicts", "conflict"), failing("hangs", "timeout") })
    assert.same({ clean = false, conflicts = "10% errors", hangs = "timeouts, 10% errors" }, by_run(dir, "marks"))
  end)

  it("ranks each amount of data apart, and keeps the id of the oldest run's cohort", function()
    local dir <close> = shell.folder()
    local function loaded(id, rows, day)
      return serial(
        id,
        rows,
        { tables = { t = { rows = rows } }, ["run.timestamp"] = ("2026-01-0%dT00:00:00Z"):format(day) }
      )
    end
    build(dir, { loaded("small", 10, 1) })
    local id = by_run(dir, "cohort_id").small
    build(dir, { loaded("large", 200000, 2) })
    assert.same({ small = 1, large = 1 }, by_run(dir, "rank"))
    assert.equal(id, by_run(dir, "cohort_id").small)
    assert.same(
      { { "rows loaded 10" }, { "rows loaded 200,000" } },
      query(dir, "SELECT workload FROM cohorts ORDER BY 1")
    )
  end)

  it("never mixes unlike runs", function()
    local dir <close> = shell.folder()
    local function lake(catalog, location)
      return {
        ["platform.storage"] = { table_format = "ducklake", catalog_backend = catalog, storage_location = location },
      }
    end
    local list = { cloud("near", 1, "us-east-1"), cloud("far", 1, "eu-west-1") }
    for index, changes in ipairs({
      {},
      { ["benchmark.id"] = "ssb" },
      { ["benchmark.scale_factor"] = 10.0 },
      { ["benchmark.test_type"] = "throughput", ["run.streams"] = 2 },
      { ["benchmark.test_type"] = "throughput", ["run.streams"] = 4 },
      { ["queries.22"] = sample.ABSENT },
      { ["queries.22.id"] = "23" },
      { ["config.scenario_options"] = { rows = 5 } },
      { ["benchmark.id"] = "mine", ["benchmark.scenario_digest"] = "0123456789abcdef" },
      { ["benchmark.id"] = "mine", ["benchmark.scenario_digest"] = "fedcba9876543210" },
      { ["platform.deployment"] = { endpoint_class = "remote_host" } },
      { ["platform.deployment"] = sample.ABSENT },
      lake("duckdb", "local_filesystem"),
      lake("postgres", "local_filesystem"),
      lake("postgres", "cloud_object_store"),
    }) do
      list[#list + 1] = serial("r" .. index, 1, changes)
    end
    build(dir, list)
    assert.same({ { #list } }, query(dir, "SELECT count(*) FROM cohorts"))
    assert.equal("ducklake, postgres catalog, cloud object store", by_run(dir, "storage_backing").r15)
    local topology = by_run(dir, "(SELECT topology FROM cohorts WHERE cohort_id = results.cohort_id)")
    assert.same({ "cloud, collocated", "cloud, cross-region", "local" }, { topology.near, topology.far, topology.r1 })
  end)

  it("takes another tool's names for the same test as the same", function()
    local dir <close> = shell.folder()
    local ours = {
      ["benchmark.scenario_digest"] = "0123456789abcdef",
      ["benchmark.built_in"] = true,
      ["config.scenario_options"] = {},
    }
    build(
      dir,
      { serial("a", 1, ours), serial("b", 2, { ["benchmark.test_type"] = "standard", ["benchmark.scale_factor"] = 1 }) }
    )
    assert.same({ a = 1, b = 2 }, by_run(dir, "rank"))
  end)
end)
