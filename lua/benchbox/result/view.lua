---The `result` that a scenario's `value` metrics and `export` hook are given: a stage's figures, by name.
local errors = require("benchbox.util.errors")
local serialize = require("benchbox.util.serialize")
local statistics = require("benchbox.util.statistics")
local tables = require("benchbox.util.tables")
local null = require("benchbox.system").null

local view = {}

local function refuse_change() errors.fault("the result is read-only") end

---@param value any
---@return any copy In which a null is absent.
local function copy(value)
  if value == null then return nil end
  if type(value) ~= "table" then return value end
  local own = {}
  for key, item in pairs(value) do
    own[key] = copy(item)
  end
  return own
end

---@param value table
---@return table
local function read_only(value) return serialize.read_only(copy(value), refuse_change) end

---@param report benchbox.StageReport
---@return table figures Without its metrics.
function view.of_stage(report)
  local figures = tables.merge(
    report,
    { queries = tables.by(report.queries, "id"), groups = tables.by(report.groups, "name", view.of_stage) }
  )
  figures.series, figures.rounds, figures.metrics = nil, nil, nil
  return figures
end

---Under the names of a load test, where they apply.
---@param own benchbox.Figures
---@return table
local function of_serial_figures(own)
  local times = own.times_ms --[[@as number[] ]]
  local latency = times[1] and { mean = statistics.mean(times), p50 = statistics.median(times) } or {}
  for name, percent in pairs(times[1] and { min = 0, p90 = 90, p99 = 99, max = 100 } or {}) do
    latency[name] = statistics.percentile(times, percent)
  end
  return {
    id = own.id,
    requests = own.succeeded,
    failed = own.failed + own.allowed,
    rows = statistics.sum(tables.pluck(own.executions, "rows")),
    times_ms = times,
    -- The phase's length would hold the other sides' turns too.
    duration_ms = statistics.sum(times),
    median_ms = latency.p50,
    cold_ms = own.cold_ms,
    latency_ms = latency,
  }
end

---@param result benchbox.Result
---@return table figures Without its metrics.
function view.of_serial(result)
  local measured = result.stages[1]
  return tables.merge(of_serial_figures(measured.overall), {
    timing = result.summary.timing,
    cold = (result.phases.power_test or {}).cold,
    queries = tables.by(measured.planned, "id", of_serial_figures),
    groups = {},
  })
end

---@param operand any
---@return any
function view.number_of(operand)
  if type(operand) == "table" then return operand.value end
  return operand
end

local number_of = view.number_of

---A metric stands for its value in arithmetic.
local ARITHMETIC = {
  __add = function(a, b) return number_of(a) + number_of(b) end,
  __sub = function(a, b) return number_of(a) - number_of(b) end,
  __mul = function(a, b) return number_of(a) * number_of(b) end,
  __div = function(a, b) return number_of(a) / number_of(b) end,
  __lt = function(a, b) return number_of(a) < number_of(b) end,
  __le = function(a, b) return number_of(a) <= number_of(b) end,
  __tostring = function(a) return tostring(a.value) end,
}

---@param figures table
---@param names string[]
---@param metric_of fun(name: string): benchbox.Metric? Is asked only when the metric is read.
---@return table result
function view.new(figures, names, metric_of)
  local function read(_, name)
    local metric = metric_of(name)
    local guard = metric and read_only(metric)
    return guard and setmetatable({}, tables.merge(getmetatable(guard), ARITHMETIC))
  end
  local function walk(metrics)
    local index = 0
    return function()
      index = index + 1
      return names[index], names[index] and metrics[names[index]]
    end
  end
  local result = read_only(figures)
  serialize.unguarded(result).metrics = setmetatable(
    {},
    { guarded = {}, __index = read, __newindex = refuse_change, __pairs = walk }
  )
  return result
end

return view
