---Changes to the sample bundle that a results host must refuse, with the place that the finding names.
---`ours` marks those that the BenchBox project's validator lets through.
local json = require("benchbox.json")
local sample = require("spec.support.sample")

local function timed(ms)
  local rows = sample.bundle().queries
  for index, row in ipairs(rows) do
    row.ms = ms(index)
  end
  return rows
end

local function link(changes) return sample.with(sample.client_link(), changes) end

return {
  { "summary.validation", { ["summary.validation"] = "not_validated" } },
  { "phases.validation.status", { ["phases.validation.status"] = "NOT_RUN" } },
  { "summary.queries.total", { ["summary.queries"] = { total = 0 } } },
  { "summary.queries: counts", { ["summary.queries.passed"] = 21 } },
  { "queries: must all succeed", { ["queries.3.status"] = "FAILED" } },
  { "queries[2].ms", { ["queries.3.ms"] = sample.ABSENT } },
  { "queries: needs a measurement", { queries = timed(function() return 0 end) } },
  { "1 of the benchmark's queries: 22", { ["queries.22.id"] = "Q21" } },
  { "13 of the benchmark's queries: 1.1, 1.2", { ["benchmark.id"] = "ssb" } },
  { "queries: 14a, 14b, 23a", { ["benchmark.id"] = "tpcds" } },
  {
    "queries[0].row_count_validation",
    { ["queries.1.row_count_validation"] = { status = "SKIPPED", expected = json.null, actual = 4 } },
  },
  { "benchmark.scale_factor", { ["benchmark.scale_factor"] = 0 } },
  { "benchmark.compliance_class", { ["benchmark.compliance_class"] = "unofficial_subscale" } },
  { "execution.translation.status", { ["execution.translation.status"] = "fallback" } },
  {
    "platform.compute.cache_control",
    { ["platform.compute.cache_control"] = { validated = true, cache_disabled = false } },
  },
  { "result_cache_enabled", { ["platform.name"] = "Snowflake", ["platform.compute.result_cache_enabled"] = true } },
  { "cost.total_usd", { ["cost.total_usd"] = 0 } },
  { "normalized_cost.cost_model_source", { ["normalized_cost.cost_model_source"] = "mine" } },
  {
    "statement_overhead_ms.samples",
    { ["environment.client_link"] = link({ ["statement_overhead_ms.samples"] = -1 }) },
  },
  { "timing-plateau", { queries = timed(function(index) return 1000 + index end) } },
  {
    "small-scale-floor",
    { ["benchmark.scale_factor"] = 0.1, queries = timed(function(index) return 2001 * index end) },
  },
  { "config.note", { ["config.note"] = "/home/leak/x" } },
  { "config.path_", { ["config./home/leak/x"] = 1 } },
  { "export.anonymized", { ["export.anonymized"] = false }, ours = true },
  { "platform.raw_config.password: holds a secret", { ["platform.raw_config.password"] = "leak" }, ours = true },
  { "platform.raw_config.host: holds an identifier", { ["platform.raw_config.host"] = "leak" }, ours = true },
  { "errors[0].message", { errors = { { message = "ask leak@acme.example" } } }, ours = true },
  { "environment.machine_id", { ["environment.machine_id"] = "leak" }, ours = true },
  { "client_link.client_region", { ["environment.client_link"] = link({ client_region = "leak.acme" }) }, ours = true },
  { "client_link: holds more", { ["environment.client_link"] = link({ vpc = "leak" }) }, ours = true },
  { "1 of the benchmark's queries: 5", { ["queries.5.run_type"] = "warmup" }, ours = true },
}
