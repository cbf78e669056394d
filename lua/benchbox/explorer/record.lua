---All that the Explorer keeps of a bundle. The names of a row's fields are those of the read model's columns.
local exit = require("benchbox.util.exit")
local json = require("benchbox.json")
local likeness = require("benchbox.result.likeness")
local load = require("benchbox.explorer.load")
local locality = require("benchbox.result.locality")
local marks = require("benchbox.explorer.marks")
local metrics = require("benchbox.summary.metrics")
local profile = require("benchbox.compare.profile")
local ranking = require("benchbox.explorer.ranking")
local sections = require("benchbox.explorer.sections")
local server_evidence = require("benchbox.explorer.server_evidence")
local statistics = require("benchbox.util.statistics")
local tables = require("benchbox.util.tables")
local tags = require("benchbox.result.tags")
local units = require("benchbox.util.units")
local values = require("benchbox.result.values")

local record = {}

local MOST_ERRORS <const> = 12
local MOST_OUTLINED <const> = 48
local NONE = {}

---@class benchbox.QueryRow
---@field query_id string
---@field succeeded number
---@field failed number Without the errors that the scenario allows.
---@field allowed number Those errors.
---@field timeouts number Of either kind.
---@field throughput_per_s? number
---@field min_ms? number
---@field median_ms? number
---@field p90_ms? number
---@field p99_ms? number
---@field p999_ms? number
---@field max_ms? number
---@field cold_ms? number
---@field service_median_ms? number
---@field service_p99_ms? number
---@field series? any[][]
---@field answer? string

---@alias benchbox.ResultRow table<string, any> The columns of the read model's `results`, and of the page's index.

---@class benchbox.Record
---@field result benchbox.ResultRow
---@field cohort benchbox.CohortRow
---@field queries benchbox.QueryRow[][] For each stage; a serial run has one.
---@field stages benchbox.StageRow[]
---@field metrics table[][] For each stage.
---@field tags { name: string, value: string }[]
---@field targets table[]
---@field headline? table The metric that ranks it.
---@field sections benchbox.Section[]
---@field errors string[]
---@field plans table[]
---@field activity table[] The counters and waits of each stage.
---@field sizes? table
---@field profile benchbox.Profile

---@param figures benchbox.Figures
---@return benchbox.QueryRow
local function row_of(figures)
  return {
    query_id = figures.id,
    succeeded = figures.succeeded,
    failed = figures.failed,
    allowed = figures.allowed,
    timeouts = figures.timeouts,
    throughput_per_s = figures.throughput_per_s,
    min_ms = figures.min_ms,
    median_ms = figures.median_ms,
    p90_ms = figures.p90_ms,
    p99_ms = figures.p99_ms,
    p999_ms = figures.p999_ms,
    max_ms = figures.max_ms,
    cold_ms = figures.cold_ms,
    answer = figures.check,
  }
end

---A query that was planned but never measured gets a row too, so that the gap shows.
---@param measured benchbox.Measured
---@return benchbox.QueryRow[]
local function query_rows(measured)
  local rows = json.array()
  for index, figures in ipairs(measured.planned) do
    if measured.by_id[figures.id] ~= figures then exit.fatal("a query of a load test has no id of its own") end
    rows[index] = row_of(figures)
  end
  return rows
end

---@param rows benchbox.QueryRow[]
---@return number? milliseconds Nil unless every query has a time.
local function geomean_of(rows)
  local medians = tables.map(rows, function(row) return row.median_ms or 0 end)
  local mean = medians[1] and statistics.geometric_mean(medians)
  return mean and units.significant(mean, 9)
end

---@param rows benchbox.QueryRow[]
---@return string outline For each query a digit, which falls by 3 for each tenfold drop from the slowest; or "x".
local function outline_of(rows)
  local slowest, digits = 0, {}
  for _, row in ipairs(rows) do
    slowest = math.max(slowest, row.median_ms or 0)
  end
  for index = 1, math.min(#rows, MOST_OUTLINED) do
    local ms = rows[index].median_ms
    digits[index] = not ms and "x" or ms <= 0 and 0 or math.floor(math.max(9.5 + 3 * math.log(ms / slowest, 10), 0))
  end
  return table.concat(digits)
end

---@param timestamp string With no offset, it is taken as UTC.
---@return string
local function in_utc(timestamp)
  local date, time, zone = timestamp:match("^([%d-]+)[T ]?([%d:.]*)(.*)$")
  time = time .. ("00:00:00"):sub(#time + 1)
  local year = tonumber(date:sub(1, 4))
  local unix_ns = year >= 1971
    and year < 2262
    and units.parse_timestamp(date .. "T" .. time .. (zone:match(".+") or "Z"))
  if not unix_ns then exit.fatal("run.timestamp: is not a real time") end
  return units.timestamp(unix_ns --[[@as integer]]):sub(1, 23) .. "Z"
end

---@param result benchbox.Result
---@param compared benchbox.Profile
---@return benchbox.ResultRow
local function result_row(result, compared)
  local platform, host, link = result.platform, result.environment.client_host, result.environment.client_link or NONE
  local overhead, started_at = link.statement_overhead_ms or NONE, in_utc(result.run.timestamp)
  return {
    result_id = likeness.short_id({ result.run.id, started_at, result.benchmark.id, platform.name }),
    run_id = result.run.id,
    started_at = started_at,
    benchmark_id = compared.identity.benchmark,
    benchmark_name = result.benchmark.name:match(".*%S") or result.benchmark.id,
    scale_factor = result.benchmark.scale_factor + 0.0,
    test_type = compared.identity.phase,
    platform_name = platform.name,
    platform_version = platform.version ~= "unknown" and platform.version or nil,
    variant = result.config.variant or values.text(platform.variant),
    interleaved_group = compared.group,
    interleaved_side = compared.group and values.text(result.execution.interleaved.label),
    deployment_class = locality.deployment_class(result),
    runtime_type = result.environment.platform_runtime.runtime_type,
    platform_cloud = platform.cloud.provider,
    platform_region = platform.cloud.region or platform.cloud.location,
    storage_backing = compared.cohort.storage_backing,
    client_os = values.text(host.os),
    client_arch = values.text(host.arch),
    client_cpu_model = values.text(host.cpu_model),
    client_cpu_count = host.cpu_count,
    client_memory_gb = host.memory_gb,
    client_cloud = link.client_cloud,
    client_region = link.client_region,
    link_status = link.collection_status,
    statement_overhead_min_ms = overhead.min,
    statement_overhead_median_ms = overhead.median,
    custom_probe = result.config.link_probe ~= nil,
    locality = compared.locality.label,
    validation = result.summary.validation,
    storage_medium = compared.traits.medium["data in"],
    settings_id = likeness.short_id({ values.text(compared.traits.settings) or "" }),
    remarks = marks.of(result),
    tags = tags.describe(compared.tags),
    tag_values = compared.tags,
    metric_values = result.summary.metrics
      and json.array(
        tables.map(
          result.summary.metrics,
          function(metric)
            return { name = metric.name, value = metric.value, unit = metric.unit, better = metric.better }
          end
        )
      ),
  }
end

---@param result benchbox.Result
---@return string[]
local function error_lines(result)
  local lines, more = json.array(), #result.distinct_errors - MOST_ERRORS
  for index = 1, math.min(#result.distinct_errors, MOST_ERRORS) do
    local entry = result.distinct_errors[index]
    local subject = entry.query_id and "Query " .. entry.query_id or entry.phase or "Run"
    lines[index] = ("%s (%s): "):format(subject, entry.type or "error") .. (entry.message or "")
  end
  lines[#lines + 1] = more > 0 and ("and %d more"):format(more) or nil
  return lines
end

---@param target table
---@return table
local function target_row(target)
  local platform, link = target.platform or NONE, (target.environment or NONE).client_link or NONE
  return {
    name = target.name,
    platform_name = platform.name,
    platform_version = platform.version ~= "unknown" and platform.version or nil,
    statement_overhead_min_ms = (link.statement_overhead_ms or NONE).min,
  }
end

---@param measured benchbox.Measured
---@param report benchbox.StageReport
---@return benchbox.StageRow
local function stage_row(measured, report)
  local row = load.complete(row_of(measured.overall), report)
  row.groups = json.array(tables.map(report.groups or {}, function(group)
    local own = measured.groups[group.name]
    local queries = json.array(tables.map(own.queries, row_of))
    load.complete_queries(queries, group)
    return tables.merge(load.complete(row_of(own.overall), group), { group_name = group.name, queries = queries })
  end))
  return row
end

---What would rank each stage before the last. It has no value if the stage did less than it was meant to.
---@param made benchbox.Record
---@return { metric: string, value?: number }[]
local function stage_scores(made)
  local scores = {}
  for index = 1, #made.stages - 1 do
    local stage = made.stages[index]
    local metric = ranking.cohort(tables.merge(made, { stages = { stage } }) --[[@as benchbox.Record]]).metric
    local headline = made.headline and tables.by(made.metrics[index], "name")[made.headline.name] or NONE
    local is_whole = stage.succeeded > 0 and stage.failed == 0 and not stage.rate_missed
    local value = metric == "headline" and headline.value or stage[metric]
    scores[index] = { metric = metric, value = is_whole and value or nil }
  end
  return scores
end

---@param result benchbox.Result An anonymized one.
---@return benchbox.Record
function record.of(result)
  local compared, labels, headline = profile.of(result), tags.of(result), metrics.headline(result.summary.metrics)
  local made = {
    result = result_row(result, compared),
    queries = {},
    stages = json.array(),
    metrics = {},
    tags = tables.map(tables.sorted_keys(labels), function(name) return { name = name, value = labels[name] } end),
    targets = tables.map(result.execution.targets or {}, target_row),
    headline = headline and headline.better and headline,
    sections = sections.of(result),
    errors = error_lines(result),
    plans = server_evidence.plans(result),
    activity = {},
    sizes = server_evidence.sizes(result),
    profile = compared,
  }
  for index, measured in ipairs(result.stages) do
    made.queries[index] = query_rows(measured)
    local report = result.reports[index]
    if report then load.complete_queries(made.queries[index], report) end
    made.stages[index] = report and stage_row(measured, report)
    made.activity[index] = server_evidence.activity(result, index)
    made.metrics[index] = measured.metrics or json.array()
  end
  local row, queries, last = made.result, made.queries[#made.queries], made.stages[#made.stages]
  if last then
    row.throughput_per_s, row.p99_ms = last.throughput_per_s, last.p99_ms
  else
    row.geomean_ms = geomean_of(queries)
  end
  row.headline = made.headline and made.headline.value
  made.cohort = ranking.cohort(made)
  row.cohort_id, row.outline = made.cohort.cohort_id, outline_of(queries)
  -- The stages of one search are not those of another.
  row.stage_scores = made.stages[2] and not result.config.find_rate and stage_scores(made) or nil
  row.unranked_reason = ranking.unranked_reason(made, result)
  if row.unranked_reason then
    row.geomean_ms, row.throughput_per_s, row.p99_ms, row.headline = nil, nil, nil, nil
  end
  return made
end

return record
