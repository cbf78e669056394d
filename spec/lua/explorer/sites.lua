---The runs that lists_checks.cjs and compare_checks.cjs look at.
local bundles = require("spec.lua.explorer.bundles")
local random = require("benchbox.random")
local sample = require("spec.support.sample")
local tables = require("benchbox.util.tables")

local sites = {}

---A TPC-H run of three iterations with 3% of noise, in which each query of `factors` takes so many times as long.
local function daily(id, factors, changes)
  local made, rows, draw = bundles.serial(id, 1, changes), {}, random.new(#id)
  for iter = 1, factors.iterations or 3 do
    for _, row in ipairs(made.queries) do
      local ms = row.ms * (factors[row.id] or factors.all or 1) * draw:float(0.97, 1.03)
      rows[#rows + 1] = tables.merge(row, { iter = iter, ms = ms })
    end
  end
  made.queries = rows
  return made
end

local function staged(id, rates)
  local made = bundles.load(id, rates[1], 9)
  for place, per_s in ipairs(rates) do
    local stage = bundles.load("", per_s, 9).phases.throughput_test.stages[1]
    stage.series = {}
    for second = 1, 10 do
      stage.series[second] = { at_s = second - 1, duration_s = 1, requests = per_s, failed = 0, p50_ms = 1, p99_ms = 9 }
    end
    made.phases.throughput_test.stages[place] = stage
  end
  return made
end

---A client in AWS's us-east-1, and a platform at some distance from it.
local function distant(id, provider, region, floor_ms)
  local made = daily(id, {})
  for _, row in ipairs(made.queries) do
    row.ms = row.ms + floor_ms
  end
  return bundles.cloud(id, 1, region, {
    queries = made.queries,
    ["platform.cloud.provider"] = provider,
    ["environment.client_link.statement_overhead_ms"] = { samples = 5, min = floor_ms, median = floor_ms * 1.1 },
  })
end

function sites.pairs()
  local function side(id, place)
    return daily(id, {}, { ["execution.interleaved"] = { group = "g", side = place, label = id } })
  end
  local function planned(id, factors, operator, buffers)
    local root = { operator = operator, table = "orders", actual_rows = 1, time_ms = 1 }
    local plans = tables.map({ "1", "9" }, function(query)
      local own = query == "9" and root or { operator = "Result" }
      local figures = { buffers_hit = query == "9" and buffers or 1 }
      return { id = query, collection_status = "available", analyzed = true, root = own, figures = figures }
    end)
    return daily(id, factors, { ["execution.evidence.plans"] = plans, ["config.variant"] = id })
  end
  return {
    planned("indexed", {}, "Index Scan", 4),
    planned("scanning", { ["9"] = 50, ["1"] = 3, ["2"] = 3 }, "<img src=x> Scan", 8334),
    daily("before", {}),
    daily("doubled", { ["9"] = 2 }),
    daily("vast", { ["9"] = 851, ["4"] = 167 }, { ["config.variant"] = "vast" }),
    daily("traded", { ["9"] = 2, ["4"] = 0.25 }),
    daily("mostly", { all = 3, ["1"] = 1, ["7"] = 9, ["8"] = 8, ["9"] = 7 }),
    daily("once", { iterations = 1, ["9"] = 2 }),
    daily("other", {}, { ["platform.name"] = "SQLite" }),
    daily("newer", {}, { ["platform.version"] = "17.0" }),
    daily("tuned", {}, { ["config.variant"] = "tuned" }),
    daily("roomy", {}, { ["platform.raw_metadata"] = { settings = { work_mem = "1GB" } } }),
    side("left", 1),
    side("right", 2),
    staged("slow", { 1000, 1000 }),
    staged("quick", { 1000, 2770 }),
    distant("near", "aws", "us-east-1", 1.4),
    distant("near again", "aws", "us-east-1", 1.5),
    distant("far", "aws", "eu-west-1", 70),
    distant("abroad", "gcp", "us-east4", 4),
  }
end

function sites.lists()
  local function sales(value, unit) return { { name = "sales", kind = "value", value = value, unit = unit } } end
  local failures = { { class = "constraint", count = 93317, allowed = true } }
  local erring =
    { failed = 93317, failures = failures, ["queries.1.failed"] = 93317, ["queries.1.failures"] = failures }
  local function missing(made, metric, value, limit)
    local check = { id = "all", metric = metric, value = value, limit = limit, passed = false }
    return sample.with(made, { ["summary.thresholds"] = { check } })
  end
  return {
    bundles.serial("checked", 1, {
      ["config.tags"] = { branch = "main", note = "a; branch=fix" },
      ["summary.metrics"] = sales(10, "/min"),
    }),
    bundles.serial("unchecked", 2, {
      ["summary.validation"] = "not_validated",
      ["benchmark.name"] = "TPC-H Benchmark",
      ["config.tags"] = { branch = "fix" },
      ["summary.metrics"] = sales(30, "/min"),
      ["run.timestamp"] = "2020-01-01T10:00:00.010Z",
    }),
    bundles.serial("small", 1, {
      ["benchmark.scale_factor"] = 0.01,
      ["execution.interleaved"] = { group = "g", side = 1, label = "A" },
      ["summary.metrics"] = sales(20, "/s"),
    }),
    bundles.serial("namesake", 1, { benchmark = { id = "mine", name = "OLTP mix", scale_factor = 10 } }),
    missing(bundles.load("erring", 9000, 2, erring), "max_error_rate", 0.8383, 0.01),
    missing(bundles.load("late", 800, 30), "p99_ms", 30, 10),
    sample.with(bundles.load("cached", 700, 2), { ["platform.compute"] = { result_cache_enabled = true } }),
    bundles.load("brief", 600, 2, { duration_ms = 2 }),
    bundles.load("sound", 500, 2),
  }
end

return sites
