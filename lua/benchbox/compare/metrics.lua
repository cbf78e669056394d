---The part of a profile that holds a scenario's own figures.
local json = require("benchbox.json")
local tables = require("benchbox.util.tables")
local timings = require("benchbox.compare.timings")
local values = require("benchbox.result.values")

local metrics = {}

---Outside these, ratios would overflow.
local SMALLEST <const>, LARGEST <const> = 1e-100, 1e100

---Its `ms` and `samples` are costs: the values, or their inverses where higher is better. So more is always worse.
---@class benchbox.MetricTiming: benchbox.Timing
---@field value? number
---@field unit? string
---@field better? "higher"|"lower"
---@field bounded? true The true value may be any amount higher.

---@param value? number
---@param better? string
---@return number? cost Nil unless a ratio can be taken of it.
local function cost_of(value, better)
  if not (value and value >= SMALLEST and value <= LARGEST) then return nil end
  return values.short(better == "higher" and 1 / value or value)
end

---Leaving out the rounds that have no cost would bias the rest, so then the whole is the only sample.
---@param metric table
---@param rounds? table[]
---@return number[]
local function samples_of(metric, rounds)
  local costs = {}
  for _, round in ipairs(rounds or {}) do
    for _, own in ipairs(round.metrics or {}) do
      costs[#costs + 1] = own.name == metric.name and cost_of(own.value, metric.better) or nil
    end
  end
  return rounds and costs[1] and #costs == #rounds and costs or { cost_of(metric.value, metric.better) }
end

---@param metric table
---@param measured benchbox.Measured
---@param rounds? table[]
---@param id string
---@return benchbox.MetricTiming
local function timing_of(metric, measured, rounds, id)
  local samples = samples_of(metric, rounds)
  return timings.with_errors({
    id = id,
    value = metric.value,
    unit = metric.unit,
    better = metric.better,
    ms = cost_of(metric.value, metric.better),
    samples = timings.in_blocks(samples),
    count = #samples,
    failed = measured.overall.failed > 0 or nil,
    repeats = true,
    attempts = 0,
  }, measured.overall) --[[@as benchbox.MetricTiming]]
end

---Each search tries rates of its own, so nothing but its answer can be compared.
---@param result benchbox.Result
---@return benchbox.MetricTiming[]
local function of_search(result)
  return tables.map(result.summary.metrics or {}, function(metric)
    if metric.name ~= "capacity" then return nil end
    local timing = timing_of(metric, result.stages[#result.stages], nil, metric.name)
    timing.bounded = (result.phases.throughput_test or {}).search == "client_limit" or nil
    return timing
  end)
end

---@param result benchbox.Result
---@return benchbox.MetricTiming[]
function metrics.of(result)
  if result.config.find_rate then return json.array(of_search(result)) end
  local list = json.array()
  for number, measured in ipairs(result.stages) do
    local report, prefix = result.reports[number] or {}, #result.stages > 1 and ("stage %d: "):format(number) or ""
    for _, metric in ipairs(measured.metrics or {}) do
      list[#list + 1] = timing_of(metric, measured, report.rounds, prefix .. metric.name)
    end
  end
  return list
end

return metrics
