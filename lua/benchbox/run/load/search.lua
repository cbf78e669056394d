---Finds the highest rate that is achieved and meets the thresholds: a stage flat out, a bisection, and a confirmation.
local exit = require("benchbox.util.exit")
local metrics = require("benchbox.result.metrics")
local json = require("benchbox.json")
local plan = require("benchbox.run.load.plan")
local stage_report = require("benchbox.result.stage_report")
local tables = require("benchbox.util.tables")
local thresholds = require("benchbox.result.thresholds")
local units = require("benchbox.util.units")

local search = {}

local MOST_STAGES <const> = 12
local CLOSE_ENOUGH <const> = 1.07
local FEWEST_REQUESTS <const> = 5

---The share of a rate that each try at confirming it takes. Any further try halves the one before.
local CONFIRMATIONS = { 1, 0.94, 0.85, 0.7 }
---The bisection leaves these stages for confirming.
local RESERVED_STAGES <const> = 3

---@param stage benchbox.Stage
---@return integer? position Of the one group whose rate is sought.
local function sought_in(stage)
  local free = tables.map(
    stage.groups,
    function(group, position) return not group.deferred and (#stage.groups == 1 or not group.rate) and position or nil end
  )
  return #free == 1 and free[1] or nil
end

---@param settings benchbox.Settings
---@param side_count integer
function search.check(settings, side_count)
  local stage = settings.stages[1]
  if side_count > 1 or settings.shard.count > 1 then
    exit.usage("--find-rate takes one client and one side; search each side in a run of its own")
  end
  if #settings.stages > 1 then exit.usage("--find-rate makes its own stages, so the scenario must not have several") end
  if not stage.seconds then exit.usage("--find-rate needs stages of a duration; add --duration") end
  if not sought_in(stage) then exit.usage("--find-rate needs exactly one group without a rate of its own") end
  if stage.groups[sought_in(stage)].ramp then exit.usage("--find-rate sets the rate, so it takes no ramp") end
end

---@param report benchbox.StageReport
---@param limits table<string, table<string, number>>
---@return boolean
local function passes(report, limits)
  for _, part in ipairs(report.groups or { report }) do
    if stage_report.missed_rate(part) or stage_report.backlog_ms(report, part) then return false end
    if part.requests == 0 and not part.deferred then return false end
  end
  local checks = thresholds.check_attempt(limits, report)
  for _, check in ipairs(checks) do
    if not check.passed then return false end
  end
  for _, query in ipairs(report.queries) do
    for _, failure in ipairs(query.failures) do
      if not (failure.allowed or thresholds.cover_errors(checks, query.id, { report })) then return false end
    end
  end
  return true
end

---One hiccup can fail a stage, so a failure is tried again before it settles the answer.
---@param first number
---@param least number
---@param try fun(rate: number): boolean? Nil once nothing more may be tried.
---@param left fun(): integer Stages.
---@return number? rate The highest that passed.
---@return number? failure The lowest above it that did not.
local function bisect(first, least, try, left)
  local rate, step, low, failures, retried = first, 1.2, nil, {}, {}
  while left() > (low and RESERVED_STAGES or 1) do
    local passed = try(rate)
    if passed == nil or not passed and not low and rate <= least then return nil end
    if failures[#failures] == rate then table.remove(failures) end
    low, failures[#failures + 1] = passed and rate or low, not passed and rate or nil
    local high = failures[#failures]
    if low and high and high / low <= CLOSE_ENOUGH then
      if retried[high] then break end
      rate, retried[high], step = high, true, CLOSE_ENOUGH
    else
      rate = low and high and math.sqrt(low * high) or low and low * step or math.max(rate / step, least)
      step = step * step
    end
  end
  return low, failures[#failures]
end

---Steps back from a rate that once passed, until one passes again or the stages run out.
---@param low number
---@param failure number?
---@param least number
---@param try fun(rate: number): boolean?
---@param left fun(): integer
---@return number? rate
---@return number? failure The lowest above it that did not pass.
local function confirm(low, failure, least, try, left)
  local rate = low
  for attempt = 1, left() do
    rate = CONFIRMATIONS[attempt] and low * CONFIRMATIONS[attempt] or rate / 2
    if attempt > RESERVED_STAGES and rate < least then break end
    local passed = try(rate)
    if passed then return rate, failure end
    if passed == nil then break end
    failure = rate
  end
  return nil, failure
end

---@param side benchbox.Side
---@param run fun(stage: benchbox.Stage): boolean Adds a stage's report to the side, and gives whether the run goes on.
---@return boolean complete
function search.run(side, run)
  local settings, complete, by_client = side.run_spec.settings, true, {}
  local base, limits = settings.stages[1], settings.thresholds
  local position = assert(sought_in(base))

  local function measure(rate)
    local groups = tables.merge(base.groups)
    groups[position] = tables.merge(groups[position], { rate = rate })
    complete = complete and run(plan.stage_of(groups))
    local report = side.stages[#side.stages]
    return complete and report or nil, complete and (report.groups or {})[position] or report
  end
  local function rounded(rate) return units.significant(rate, 3) end
  local function try(rate)
    local report = measure(rounded(rate))
    local passed = report and passes(report, limits)
    by_client[rate] = report and report.client.bottleneck
    return passed
  end

  local first, least = base.groups[position].rate, FEWEST_REQUESTS / base.groups[position].seconds
  if not first then
    local _, part = measure(nil)
    first = complete and 0.9 * (tonumber(part.throughput_per_s) or 0) or 0
  end
  local function left() return MOST_STAGES - #side.stages end
  local low, failure, found = nil, nil, nil
  if complete then
    low, failure = bisect(math.max(first, least), least, try, left)
  end
  if low then
    found, failure = confirm(low, failure, least, try, left)
  end
  local last = side.stages[#side.stages]
  if last then
    last.metrics = last.metrics or json.array()
    local spec = { unit = "/s", better = "higher", headline = true }
    for _, metric in ipairs(last.metrics) do
      metric.headline = nil
    end
    table.insert(last.metrics, metrics.entry("capacity", spec, found and rounded(found) or nil))
  end
  side.search = complete and (not found and "none" or by_client[failure] and "client_limit" or "found") or nil
  return complete
end

return search
