local json = require("benchbox.json")
local made = require("spec.lua.compare.made")
local rules = require("benchbox.compare.rules")
local sample = require("spec.support.sample")

local QUERIES = { { "q", made.steady(10) } }

local function between(a, b) return made.compare(made.run(QUERIES, a), made.run(QUERIES, b)) end

describe("a comparison", function()
  it("of like runs has no warning", function() assert.same({}, between({}, {}).warnings) end)

  it("warns of a side whose measured samples were retried", function()
    local function retried(iteration)
      local details = { { id = "q", samples = { { iter = iteration, retries = 1 } } } }
      return between({}, { ["phases.power_test"] = { status = "COMPLETED", query_details = details } }).warnings
    end
    assert.same({ "retries", {} }, { retried(1)[1].code, retried(0) })
  end)

  it("refuses another benchmark or scale, also within a folder, and runs with no query in common", function()
    for code, changes in pairs({ benchmark = { ["benchmark.id"] = "ssb" }, scale = { ["benchmark.scale_factor"] = 10 } }) do
      local compared = between({}, changes)
      assert.same({ false, code, {} }, { compared.comparable, compared.warnings[1].code, compared.queries })
      local folder = { made.run(QUERIES), made.run(QUERIES, changes) }
      assert.is_false(made.compare(folder, made.run(QUERIES)).comparable)
      assert.is_false(made.compare(made.run(QUERIES), folder).comparable)
    end
    assert.is_false(made.compare(made.run(QUERIES), made.run({ { "other", { 1.5 } } })).comparable)
  end)

  it("knows upstream's two names for one benchmark, phase or scale", function()
    local old =
      { ["benchmark.id"] = "star_schema", ["benchmark.test_type"] = "standard", ["benchmark.scale_factor"] = 1 }
    assert.is_true(between({ ["benchmark.id"] = "ssb" }, old).comparable)
  end)

  for _, case in ipairs({
    { "scenario", "benchmark.scenario_digest", "aa", "bb" },
    { "scenario", "config.scenario_options.rows", 10, 20 },
    { "version", "platform.version", "16.1", "17.0" },
    { "settings", "platform.raw_metadata.settings.work_mem", "4MB", "64MB" },
    { "settings", "config.mode", "sql", "dataframe" },
    { "hardware", "environment.client_host.cpu_count", 2, 64 },
    { "hardware", "platform.compute.warehouse_size", "Small", "Large" },
    { "storage", "platform.storage.storage_location", "local_filesystem", "cloud_object_store" },
    { "evidence", "platform.compute.source", "requested", "observed" },
  }) do
    it("warns when " .. case[2] .. " differs", function()
      local compared = between({ [case[2]] = case[3] }, { [case[2]] = case[4] })
      assert.same({ true, 1 }, { compared.comparable, #compared.warnings })
      assert.matches(case[3] .. " against " .. case[4], compared.by_code[case[1]], 1, true)
    end)
  end

  it("does not set the versions and settings of two platforms against each other", function()
    local other = { ["platform.name"] = "SQLite", ["platform.version"] = "3", ["platform.raw_metadata.settings.x"] = 1 }
    assert.same({}, between({}, other).warnings)
  end)

  it("warns of a result cache, a run cut short and a folder of unlike runs", function()
    local warned = between(
      { ["platform.compute.result_cache_enabled"] = true },
      { ["execution.cut_short"] = "max_time" }
    )
    assert.equal("A ran with the result cache on.", warned.by_code.result_cache)
    assert.equal("B was cut short.", warned.by_code.incomplete)
    local folder = { made.run(QUERIES), made.run(QUERIES, { ["platform.version"] = "17.0" }) }
    assert.matches("16.1 against PostgreSQL 17.0", made.compare(made.run(QUERIES), folder).by_code.mixed)
  end)

  it("gives the same outcome after profiles and rules have been through JSON", function()
    local a, b = made.side(1, { { "q", { 1.01, "SKIPPED", 1.2, 1.1 } } }), made.side(2, { { "q", made.steady(2, 4) } })
    assert.same(made.compare(a, b).queries, made.compare(sample.copy(a), sample.copy(b)).queries)
    assert.same(rules, json.decode(json.encode(rules)))
  end)
end)

describe("locality", function()
  local function cloud(client_cloud, client_region, region)
    return {
      ["platform.deployment.endpoint_class"] = "cloud_endpoint",
      ["platform.cloud"] = { provider = "aws", region = region },
      ["environment.client_link"] = {
        client_cloud = client_cloud,
        client_region = client_region,
        statement_overhead_ms = { min = 60.0, median = 70.0 },
      },
    }
  end

  for label, case in pairs({
    ["Local"] = { { ["normalized_cost.pricing_region"] = "us-east-1" }, false },
    ["Local (westus3)"] = { { ["environment.client_link.client_region"] = "westus3" }, false },
    ["Unknown client locality"] = { cloud(nil, nil, "us-east-1"), true },
    ["Cross-cloud: client in gcp us-east4, platform in aws us-east-1"] = { cloud("gcp", "us-east4", "us-east-1"), true },
    ["Client in us-east-1, platform locality unknown"] = { cloud("aws", "us-east-1"), true },
    ["Cross-region: client in eu-west-1, platform in us-east-1 (70.0 ms median overhead)"] = {
      cloud("aws", "eu-west-1", "us-east-1"),
      true,
    },
    ["Collocated (us-east-1)"] = { cloud("unknown", "us-east-1", "AWS_US_EAST_1"), false },
  }) do
    it("is labelled " .. label, function()
      assert.same({ label = label, flagged = case[2] }, made.run(QUERIES, case[1]).locality)
      assert.equal(case[2], between(case[1], case[1]).by_code.locality ~= nil)
    end)
  end

  it("and storage backing keep runs in separate cohorts", function()
    local function cohort(changes) return made.run(QUERIES, changes).cohort.cohort_id end
    assert.equal(cohort({}), cohort({ ["platform.name"] = "SQLite" }))
    assert.equal(cohort(cloud("aws", "us-east-1", "us-east-1")), cohort(cloud("aws", "eu-west-1", "eu-west-1")))
    assert.not_equal(cohort(cloud("aws", "us-east-1", "us-east-1")), cohort(cloud("aws", "eu-west-1", "us-east-1")))
    assert.not_equal(cohort({}), cohort({ ["platform.storage.data_path_is_cloud"] = true }))
  end)

  local function floor(ms, probe)
    local overhead = { min = ms, median = ms * 1.1 }
    return { ["environment.client_link.statement_overhead_ms"] = overhead, ["config.link_probe"] = probe }
  end

  it("names the queries that differ by no more than the floors, and subtracts nothing", function()
    local compared = made.compare(
      made.run({ { "short", made.steady(2) }, { "long", made.steady(100) } }, floor(1.4)),
      made.run({ { "short", made.steady(80) }, { "long", made.steady(400) } }, floor(81.4))
    )
    local message = compared.by_code.locality
    assert.matches("1.40 ms in A, 81.4 ms in B. These differ by no more than the floors do: short%.$", message)
    assert.near(40, compared.by_id.short.ratio, 1e-6)
  end)

  it("passes over floors whose difference is small, or does not matter to any query", function()
    assert.same({}, between(floor(1.4), floor(1.6)).warnings)
    assert.same({}, between(floor(0.002), floor(0.05)).warnings)
    local tiny = { { "q", made.steady(0.06) } }
    assert.is_string(made.compare(made.run(tiny, floor(0.002)), made.run(tiny, floor(0.05))).by_code.locality)
  end)

  it("does not take a custom probe's floor for a standard one", function()
    local message = between(floor(1), floor(90, { statement = "SELECT 2" })).by_code.locality
    assert.equal("The round-trip floors were measured with different probes, so they cannot be compared.", message)
  end)
end)
