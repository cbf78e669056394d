---Judges a scenario's thresholds against a bundle.
local json = require("benchbox.json")
local reader = require("benchbox.result.read")
local statistics = require("benchbox.util.statistics")
local tables = require("benchbox.util.tables")

local thresholds = {}

local PERCENTILES = { p90_ms = 90, p99_ms = 99 }

---@class benchbox.ThresholdCheck
---@field id string
---@field metric string
---@field limit number
---@field value number|lightuserdata Null if it was not measured, which fails.
---@field stage? integer
---@field passed boolean

---@param figures benchbox.Figures?
---@param metric string
---@return number?
local function value_of(figures, metric)
  if not figures then return nil end
  if metric == "min_throughput" then return figures.throughput_per_s end
  if PERCENTILES[metric] and figures.times_ms and figures.times_ms[1] then
    return statistics.percentile(figures.times_ms, PERCENTILES[metric])
  end
  if metric ~= "max_error_rate" then return figures[metric] end
  local errors = figures.failed + figures.allowed
  return figures.succeeded + errors > 0 and errors / (figures.succeeded + errors) or nil
end

---@param measured benchbox.Measured
---@param id string
---@return benchbox.Figures? figures
---@return boolean? is_left_out The stage has groups, and none of them is or runs it.
local function figures_in(measured, id)
  if id == "all" then return measured.overall end
  if not measured.groups then return measured.by_id[id] end
  if measured.groups[id] then return measured.groups[id].overall end
  for _, group in pairs(measured.groups) do
    if group.by_id[id] then return measured.by_id[id] end
  end
  return nil, true
end

---@param metrics? benchbox.Metric[]
---@param name string
---@return number?
local function metric_in(metrics, name)
  local found = tables.by(metrics, "name")[name]
  return found and tonumber(found.value)
end

---Every stage of a load test must meet every threshold, but of a search only the last. `all` stands for the requests of
---all queries together.
---@param limits table<string, table<string, number>>
---@param bundle table As it is assembled, before the gate has seen its other blocks.
---@return benchbox.ThresholdCheck[]
function thresholds.check(limits, bundle)
  local result, checks = reader.normalize({ queries = bundle.queries, phases = bundle.phases }), json.array()
  local stages, judged = result.stages, {}
  for stage = (bundle.config or {}).find_rate and #stages or 1, #stages do
    local metrics = (result.reports[stage] or bundle.summary or {}).metrics
    for _, id in ipairs(tables.sorted_keys(limits)) do
      local figures, is_left_out = figures_in(stages[stage], id)
      local is_absent = is_left_out or not figures and result.is_load
      for _, metric in ipairs(tables.sorted_keys(limits[id])) do
        local limit, is_own = limits[id][metric], metric == "min" or metric == "max"
        local value = is_own and metric_in(metrics, id) or not is_own and value_of(figures, metric) or nil
        -- A group need not be in every stage, but it must be in one.
        if is_own or not is_absent or stage == #stages and not judged[id] then
          checks[#checks + 1] = {
            id = id,
            metric = metric,
            limit = limit,
            value = value or json.null,
            stage = #stages > 1 and stage or nil,
            passed = value ~= nil and (value == limit or (value > limit) == (metric:find("^min") ~= nil)),
          }
        end
      end
      judged[id] = judged[id] or not is_absent
    end
  end
  return checks
end

---One stage of a search, by itself. The capacity is known only when the search is over.
---@param limits table<string, table<string, number>>
---@param report benchbox.StageReport
---@return benchbox.ThresholdCheck[]
function thresholds.check_attempt(limits, report)
  local own = tables.merge(limits)
  own.capacity = nil
  return thresholds.check(own, { phases = { throughput_test = { stages = { report } } } })
end

---Whether a threshold decides about this query's errors, so that they do not fail the run by themselves.
---@param checks benchbox.ThresholdCheck[]
---@param id? string
---@param stages? benchbox.StageReport[]
---@return boolean
function thresholds.cover_errors(checks, id, stages)
  local covering, is_in_bare_group, is_in_group = {}, false, false
  for _, check in ipairs(checks) do
    covering[check.id] = covering[check.id] or check.metric == "max_error_rate"
  end
  for _, groups in ipairs(tables.pluck(stages or {}, "groups")) do
    for _, group in ipairs(groups) do
      local runs_it = tables.find(tables.pluck(group.queries, "id"), id) ~= nil
      is_in_group, is_in_bare_group = is_in_group or runs_it, is_in_bare_group or runs_it and not covering[group.name]
    end
  end
  return id ~= nil and (covering.all or covering[id] or is_in_group and not is_in_bare_group)
end

---@param check benchbox.ThresholdCheck A missed one, as it is read from a bundle.
---@return string finding It follows the threshold's name.
function thresholds.describe_miss(check)
  return check.value and ("is %.4g, and the limit is %g"):format(check.value, check.limit) or "was not measured"
end

return thresholds
