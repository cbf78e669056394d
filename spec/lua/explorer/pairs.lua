---Seeded random runs and pairs of them, which between them reach every verdict and warning.
local bundles = require("spec.lua.explorer.bundles")
local sample = require("spec.support.sample")

local pairs_of_runs = {}

local DIFFERENCES = {
  { ["benchmark.scale_factor"] = 0.1 },
  { ["benchmark.id"] = "ssb" },
  { ["benchmark.scenario_digest"] = "feed", ["config.scenario_options"] = { constructor = 1 } },
  { ["platform.version"] = "17.0" },
  { ["platform.name"] = "Other" },
  { ["config.seed"] = 2 },
  { ["config.link_probe"] = { statement = "SELECT 2" } },
  { ["platform.raw_metadata.settings"] = { __proto__ = "x", toString = 1, work_mem = "4MB" } },
  { ["platform.storage"] = { table_format = "ducklake", storage_location = "cloud_object_store" } },
  { ["platform.compute"] = { result_cache_enabled = true, source = "requested" } },
  { ["platform.cloud"] = { provider = "aws", region = "eu-west-1" } },
  { ["environment.client_link.client_region"] = "us-east-1" },
  { ["environment.client_host.cpu_count"] = 64 },
  { ["execution.cut_short"] = "max_time" },
  { ["queries.2.status"] = "FAILED" },
  { ["queries.2.status"] = "SKIPPED" },
  { queries = { { id = "1", ms = 0 }, { id = "2", ms = 1 } } },
  { tables = { t = { rows = 20 } } },
  { ["run.fetch_mode"] = "arrow", ["platform.deployment.connection_mode"] = "in-memory" },
  { ["queries.1.ms"] = 0 },
  { ["queries.1.id"] = "constructor" },
  { ["phases.validation.queries.1.digest"] = "other" },
  { ["phases.validation.queries.1"] = { id = "1", digest = "other", by_value = true, check = "passed" } },
}

---They rise with the run's number, so that sides of several runs differ.
local function metrics_of(number)
  return {
    { name = "sales", kind = "value", value = 1.1 ^ number, better = "higher", unit = "/min" },
    { name = "wal", kind = "sql", value = 1.1 ^ number, better = "lower", unit = number == 9 and "kB" or "bytes" },
    { name = "waste", kind = "count", value = 0.9 ^ number, better = "higher" },
    { name = "lag", kind = "sql", value = number % 9 > 0 and number % 7 - 1 or nil, better = "lower" },
    number % 5 > 0 and { name = "seen", kind = "count", value = number } or nil,
  }
end

local function random_run(draw, id, group, iterations)
  local rows, noise, slowness =
    {}, draw:choice({ 0, 0.002, 0.05, 0.4, 0.9 }), draw:choice({ 1, 1, 1, 1.03, 1.3, 3, 50 })
  local is_coarse, count = draw:int(1, 6) == 1, draw:choice({ 4, 4, 4, 4, 4, 4, 4, 5 })
  local error_rate = draw:choice({ 0, 0, 0, 0.1, 0.3 })
  for iter = 1, iterations do
    for number = 1, iterations == 2 and 18 or 4 do
      local ms = 0.3 * number ^ 2 * slowness * (1 + noise * draw:float(-1, 1))
      ms = is_coarse and math.floor(ms * 10 + 0.5) / 10 or ms
      rows[#rows + 1] = { id = tostring(number), iter = iter, ms = ms, rows = number == 3 and count or 1 }
      if number == 4 and draw:float(0, 1) < error_rate then rows[#rows].status = "SKIPPED" end
    end
  end
  -- Some are exact halves, which C and JavaScript round differently.
  local floor = draw:choice({ 0.002, 0.0625, 0.4, 1.125, 1.125, 12.25, 150.5 })
  return bundles.serial(id, 1, {
    queries = rows,
    tables = { t = { rows = 10 } },
    ["config.seed"] = 1,
    ["benchmark.scenario_digest"] = "beef",
    ["platform.compute"] = { source = "observed" },
    ["environment.client_host.cpu_count"] = 8,
    ["environment.client_link"] = {
      collection_status = "partial",
      statement_overhead_ms = { samples = 5, min = floor, median = floor * draw:choice({ 1, 1.2, 4 }) },
    },
    ["phases.validation.queries"] = {
      { id = "1", digest = "one", by_value = true, check = draw:choice({ "passed", "unchecked" }) },
    },
    ["execution.interleaved"] = group,
  })
end

---@return table[] runs
---@return string[][][] pairs For each, the runs' ids on either side.
function pairs_of_runs.make(draw, groups, crossings)
  local runs, chosen = {}, {}
  for group = 1, groups do
    local iterations = draw:choice({ 1, 2, 3, 10, 10, 12, 45 })
    for side = 1, 2 do
      local place =
        { group = "g" .. group, side = side, order = group > #DIFFERENCES and group % 2 == 0 and "blocks" or nil }
      local run = random_run(draw, ("r%03d"):format(#runs), place, iterations)
      run.summary.metrics = metrics_of(#runs)
      runs[#runs + 1] = sample.with(run, side == 2 and sample.copy(DIFFERENCES[group] or {}) or {})
    end
    chosen[group] = { { runs[#runs - 1].run.id }, { runs[#runs].run.id } }
    if group % 3 == 0 then chosen[group] = { chosen[group][2], chosen[group][1] } end
  end
  chosen[#chosen + 1] = { { "r060", "r061", "r062", "r063" }, { "r076", "r077", "r078", "r079" } }
  chosen[#chosen + 1] = { chosen[#chosen][2], chosen[#chosen][1] }
  for _ = 1, crossings do
    local pair, taken = { {}, {} }, {}
    for _, side in ipairs(pair) do
      for _ = 1, draw:choice({ 1, 1, 2, 3, 6 }) do
        local id = draw:choice(runs).run.id
        side[#side + 1], taken[id] = (not taken[id] or #side == 0) and id or nil, true
      end
    end
    chosen[#chosen + 1] = pair
  end
  return runs, chosen
end

return pairs_of_runs
