---Results for programs and spreadsheets: their figures, without the histograms and the environment.
local caveats = require("benchbox.result.caveats")
local json = require("benchbox.json")
local spreadsheet = require("benchbox.summary.spreadsheet")
local tables = require("benchbox.util.tables")
local tags = require("benchbox.result.tags")

local data = {}

local FIGURES = {
  "succeeded",
  "failed",
  "allowed",
  "timeouts",
  "throughput_per_s",
  "cold_ms",
  "min_ms",
  "median_ms",
  "p90_ms",
  "p99_ms",
  "max_ms",
}
local COLUMNS = { "run_id", "stage", "group", "kind", "name", "value", "unit", "check", table.unpack(FIGURES) }

data.CSV_HEADER = spreadsheet.header(COLUMNS)

---@param figures benchbox.Figures
---@return table
local function figures_of(figures)
  local own = { id = figures.id, check = figures.check } ---@type table<string, any>
  for _, name in ipairs(FIGURES) do
    own[name] = figures[name] or json.null
  end
  return own
end

---@param metric table
---@return table
local function metric_of(metric)
  local own = tables.merge({ value = json.null }, metric)
  own.values, own.counts = nil, nil
  return own
end

---A report has no more of a failure than a public bundle does.
---@param entries benchbox.FailureText[]
---@return table[]
local function without_details(entries)
  return json.array(tables.map(entries, function(entry)
    local own = tables.merge(entry)
    own.detail = nil
    return own
  end))
end

---@param measured benchbox.Measured
---@param report? benchbox.StageReport
---@return table
local function stage_of(measured, report)
  local function group_of(group)
    return tables.merge(stage_of(measured.groups[group.name], group), { name = group.name })
  end
  return {
    users = report and report.users,
    groups = report and report.groups and json.array(tables.map(report.groups, group_of)),
    events = report and report.events and without_details(report.events),
    metrics = report and report.metrics and json.array(tables.map(report.metrics, metric_of)),
    connections = report and report.connections,
    duration_ms = report and report.duration_ms,
    rate = report and report.rate,
    all = report and figures_of(measured.overall),
    queries = json.array(tables.map(measured.queries, figures_of)),
  }
end

---@param result benchbox.Result
---@return table
function data.of(result)
  return {
    run_id = result.run.id,
    timestamp = result.run.timestamp,
    benchmark = { id = result.benchmark.id, name = result.benchmark.name, scale_factor = result.benchmark.scale_factor },
    platform = { name = result.platform.name, version = result.platform.version },
    side = (result.execution.interleaved or {}).label,
    tags = tags.of(result),
    validation = result.summary.validation,
    cut_short = result.execution.cut_short,
    stages = json.array(
      tables.map(result.stages, function(measured, number) return stage_of(measured, result.reports[number]) end)
    ),
    metrics = json.array(tables.map(result.summary.metrics or {}, metric_of)),
    verify = (result.phases.validation or {}).verify,
    search = (result.phases.throughput_test or {}).search,
    targets = result.execution.targets and json.array(tables.pluck(result.execution.targets, "name")),
    thresholds = result.summary.thresholds or json.array(),
    caveats = json.array(caveats.of(result)),
    errors = without_details(result.distinct_errors),
  }
end

---@param results benchbox.Result[]
---@return string
function data.csv(results)
  local lines = { data.CSV_HEADER }
  local function add(place, kind, row)
    lines[#lines + 1] = spreadsheet.line(COLUMNS, tables.merge({ name = row.id }, row, place, { kind = kind }))
  end
  local function add_stage(place, stage)
    for _, query in ipairs(stage.queries) do
      add(place, "query", query)
    end
    if stage.all then add(place, "all", stage.all) end
  end
  for _, result in ipairs(tables.map(results, data.of)) do
    for number, stage in ipairs(result.stages) do
      local place = { run_id = result.run_id, stage = number }
      for _, part in ipairs(stage.groups or { stage }) do
        add_stage(tables.merge(place, { group = part.name }), part)
      end
      for _, metric in ipairs(number == #result.stages and result.metrics or stage.metrics or {}) do
        add(place, "metric", metric)
      end
      for _, event in ipairs(stage.events or {}) do
        add(place, "event", { id = event.id, value = event.duration_ms, unit = "ms", check = event.status })
      end
    end
  end
  return table.concat(lines)
end

return data
