---Compares two sides. It works on profiles alone, and the Explorer's page does the same in JavaScript.
local failures = require("benchbox.compare.failures")
local interval = require("benchbox.compare.interval")
local likeness = require("benchbox.result.likeness")
local rules = require("benchbox.compare.rules")
local statistics = require("benchbox.util.statistics")
local tables = require("benchbox.util.tables")
local warnings = require("benchbox.compare.warnings")
local why = require("benchbox.compare.why")

local pair = {}

---One side: the profiles of its repeated runs.
---@class benchbox.Runs
---@field name string
---@field path? string
---@field [integer] benchbox.Profile

---@alias benchbox.ComparedVerdict "faster"|"slower"|"same"|"inconclusive"
---@alias benchbox.Method "paired"|"blocks"|"runs"|"single"

---@class benchbox.ComparedRow
---@field id string
---@field unit? string "ms" or "per_s"; or a metric's own.
---@field is_metric? true Then "slower" means worse, and `ratio` is that of the costs.
---@field better? "higher"|"lower" A metric without it has no interval or verdict.
---@field a? number
---@field b? number
---@field ratio? number B's time over A's.
---@field low? number
---@field high? number
---@field verdict benchbox.ComparedVerdict
---@field reason? "missing"|"failed"|"answers"|"unmeasured"|"errors"|"samples"|"repeats"|"zero"|"bounded" Why it is inconclusive, if not for noise.
---@field needed? integer About how many samples would do, where there are too few.
---@field failures? { a: benchbox.Failures, b: benchbox.Failures, repeats?: boolean }
---@field flattered? { a: boolean, b: boolean } Errors or timeouts may make that side look better than it is.
---@field erring? boolean B plainly has more errors.
---@field missing_in? string
---@field digests_differ? boolean
---@field estimate? benchbox.Estimate
---@field count? integer The iterations, rounds or runs behind it, on the side that has fewer.
---@field why? benchbox.Why[] What changed, under "slower" or "faster".
---@field left_out? string[] Of the geometric mean.

---@class benchbox.Pair
---@field comparable boolean
---@field warnings benchbox.Warning[]
---@field queries benchbox.ComparedRow[]
---@field metrics benchbox.ComparedRow[]
---@field geometric_mean? benchbox.ComparedRow Not for a load test.
---@field why? benchbox.Why[] Of the runs as a whole.
---@field method? benchbox.Method
---@field alpha? number For each interval.

---What a side's runs say of one query.
---@class (private) benchbox.Pooled: benchbox.Timing
---@field failures benchbox.Failures
---@field timings benchbox.Timing[]
---@field inputs string[] Of the run that each comes from.

---@param side benchbox.Runs
---@param ids string[] Gets those that it lacks, in order.
---@param known table<string, true>
---@param kind "queries"|"metrics"
---@return table<string, benchbox.Pooled>
local function pool(side, ids, known, kind)
  local by_id = {}
  for place, run in ipairs(side) do
    for _, timing in ipairs(run[kind]) do
      local id = timing.id
      if not known[id] then
        ids[#ids + 1], known[id] = id, true
      end
      local pooled = by_id[id] or { metric = timing.metric, timings = {}, inputs = {}, samples = {}, rounding = 0 }
      for before = #pooled.samples + 1, place - 1 do
        pooled.samples[before] = false
      end
      pooled.samples[place], pooled.failed = timing.ms or false, pooled.failed or timing.failed
      pooled.rounding = math.max(pooled.rounding, timing.rounding or 0)
      pooled.failures = pooled.failures or { attempts = 0, errors = 0, timeouts = 0 }
      for name, count in pairs(pooled.failures) do
        pooled.failures[name] = count + (timing[name] or 0)
      end
      pooled.capped = pooled.capped or timing.capped
      table.insert(pooled.timings, timing)
      table.insert(pooled.inputs, run.inputs)
      by_id[id] = pooled
    end
  end
  for _, pooled in pairs(by_id) do
    local medians = tables.map(pooled.samples, function(ms) return ms or nil end)
    pooled.ms, pooled.count = medians[1] and statistics.median(medians), #pooled.timings
    if #pooled.timings == 1 then
      pooled.samples, pooled.count = pooled.timings[1].samples, pooled.timings[1].count
    end
  end
  return by_id
end

---@param a benchbox.Pooled
---@param b benchbox.Pooled
---@return boolean differ No run of one side agrees with any of the other.
---@return boolean digests_differ Though that may prove nothing.
local function answers_differ(a, b)
  local all_differ, all_digests_differ = true, true
  for i, first in ipairs(a.timings) do
    for j, second in ipairs(b.timings) do
      local differ, digests = likeness.answers_differ(first, second, a.inputs[i] == b.inputs[j])
      all_differ, all_digests_differ = all_differ and differ, all_digests_differ and digests
    end
  end
  return all_differ, all_digests_differ
end

---@param a benchbox.Pooled
---@param b benchbox.Pooled
---@param method benchbox.Method
---@return benchbox.Estimate
local function estimate_of(a, b, method)
  local first, second = interval.logs(a.samples), interval.logs(b.samples)
  local shown = math.log(b.ms / a.ms)
  local estimate = { shown = shown, allowance = 0, rounding = a.rounding + b.rounding }
  if method == "paired" and a.count == b.count then
    local ratios = tables.map(first, function(log, at) return log and second[at] and second[at] - log or false end)
    local part = interval.trim(ratios)
    if part.degrees > 0 then
      estimate.centre, estimate.parts = part.centre, { part }
      estimate.allowance = rules.lasting_noise * interval.standard_error({ part }) ^ 2 * part.degrees
      return estimate
    end
  end
  local parts, allowances = { interval.trim(first), interval.trim(second) }, 0
  if #a.timings == 1 or #b.timings == 1 then allowances = 1 end
  for index, side in ipairs({ a, b }) do
    if parts[index].degrees == 0 then
      allowances, estimate.lone = allowances + 1, estimate.lone or not side.timings[1].many
    end
  end
  estimate.centre = parts[1].count > 0 and parts[2].count > 0 and parts[2].centre - parts[1].centre or shown
  estimate.parts, estimate.allowance = parts, allowances * math.log(rules.single_run)
  return estimate
end

---@param row benchbox.ComparedRow One that has an interval.
---@return benchbox.ComparedVerdict
function pair.verdict_of_times(row)
  if row.low >= 1 / rules.same and row.high <= rules.same then return "same" end
  if row.low > rules.apart and row.ratio > rules.same then return "slower" end
  if row.high < 1 / rules.apart and row.ratio < 1 / rules.same then return "faster" end
  return "inconclusive"
end

---@param row benchbox.ComparedRow
---@param alpha number
local function set_verdict(row, alpha)
  local estimate = row.estimate
  if not estimate then return end
  row.ratio, row.low, row.high = math.exp(estimate.shown), interval.bounds(estimate, alpha)
  local verdict, reach = pair.verdict_of_times(row), math.log(row.high / row.low) / 2
  local is_absurd = reach - estimate.allowance - estimate.rounding > math.log(rules.samples.widest)
  if estimate.lone and row.is_metric then row.reason = row.reason or "repeats" end
  if estimate.lone or is_absurd and verdict == "inconclusive" then
    row.low, row.high = nil, nil
    if not row.reason then
      local needed = interval.count_for(estimate, row.count, math.log(rules.samples.wanted), alpha)
      row.reason, row.needed = "samples", math.max(needed, rules.samples.least)
    end
  end
  if row.reason then return end
  if row.flattered[verdict == "slower" and "a" or "b"] then
    row.reason = "errors"
  else
    row.verdict = verdict
  end
end

---@param row benchbox.ComparedRow
---@param a benchbox.Pooled
---@param b benchbox.Pooled
local function add_failures(row, a, b)
  local more, plainly = failures.more(b.failures, a.failures)
  row.failures, row.erring = { a = a.failures, b = b.failures, repeats = a.timings[1].repeats }, plainly
  row.flattered = { a = a.capped or (failures.more(a.failures, b.failures)), b = b.capped or more }
end

---@param id string
---@param a? benchbox.Pooled
---@param b? benchbox.Pooled
---@param method benchbox.Method
---@return benchbox.ComparedRow
local function row_of(id, a, b, method)
  local is_rate = (a or b or {}).metric == "throughput"
  local function figure(side) return side and side.ms and (is_rate and 1000 / side.ms or side.ms) end
  local row = { id = id, unit = is_rate and "per_s" or "ms", a = figure(a), b = figure(b), verdict = "inconclusive" }
  if a and b then add_failures(row, a, b) end
  if not (a and b) then
    row.reason = "missing"
  elseif a.failed or b.failed then
    row.reason = "failed"
  else
    local measured, differ, digests_differ = (a.ms or 0) > 0 and (b.ms or 0) > 0, answers_differ(a, b)
    row.digests_differ = digests_differ
    row.reason = differ and "answers" or not measured and "unmeasured" or nil
    row.estimate, row.count = measured and estimate_of(a, b, method) or nil, math.min(a.count, b.count)
  end
  return row
end

---@param pooled? benchbox.Pooled
---@return number? value The median; nil unless every run measured it.
local function value_of(pooled)
  local measured = tables.pluck(pooled and pooled.timings or {}, "value")
  return pooled and #measured == #pooled.timings and statistics.median(measured) or nil
end

---@param id string
---@param a? benchbox.Pooled
---@param b? benchbox.Pooled
---@param method benchbox.Method
---@return benchbox.ComparedRow
local function metric_row(id, a, b, method)
  local row = row_of(id, a, b, method)
  local all = tables.append(tables.merge(a and a.timings), b and b.timings or {})
  ---@cast all benchbox.MetricTiming[]
  row.is_metric, row.unit, row.better, row.a, row.b = true, all[1].unit, all[1].better, value_of(a), value_of(b)
  for _, timing in ipairs(all) do
    if timing.better ~= row.better or timing.unit ~= row.unit then row.better = nil end
  end
  if row.reason ~= "missing" and row.reason ~= "failed" then
    row.reason = not (row.a and row.b) and "unmeasured"
      or #tables.pluck(all, "ms") < #all and "zero"
      or tables.pluck(all, "bounded")[1] and "bounded"
      or nil
  end
  if row.reason or not row.better then row.estimate = nil end
  return row
end

---@param a benchbox.Runs
---@param b benchbox.Runs
---@param kind "queries"|"metrics"
---@param method benchbox.Method
---@return benchbox.ComparedRow[]
local function rows_of(a, b, kind, method)
  local ids, known = {}, {}
  local first = pool(a, ids, known, kind)
  local second = pool(b, ids, known, kind)
  return tables.map(ids, function(id)
    local row = (kind == "metrics" and metric_row or row_of)(id, first[id], second[id], method)
    row.missing_in = not first[id] and a.name or not second[id] and b.name or nil
    return row
  end)
end

---@param rows benchbox.ComparedRow[]
---@return benchbox.ComparedRow
local function geometric_mean(rows)
  local mean = { id = "geometric mean", unit = "ms", verdict = "inconclusive", left_out = {}, flattered = {} }
  local estimates, first, second = {}, {}, {}
  for _, row in ipairs(rows) do
    if row.reason then
      table.insert(mean.left_out, row.id)
    else
      local place = #estimates + 1
      estimates[place], first[place], second[place] = row.estimate, row.a, row.b
      mean.flattered = { a = mean.flattered.a or row.flattered.a, b = mean.flattered.b or row.flattered.b }
      mean.count = math.min(mean.count or math.maxinteger, row.count or 0)
    end
  end
  if estimates[1] then
    mean.estimate, mean.a, mean.b =
      interval.mean(estimates), statistics.geometric_mean(first), statistics.geometric_mean(second)
  else
    mean.reason = "unmeasured"
  end
  return mean
end

---@param a benchbox.Runs
---@param b benchbox.Runs
---@return benchbox.Method
local function method_of(a, b)
  if #a > 1 and #b > 1 then return "runs" end
  local interleaved = #a == #b and a[1].group ~= nil and a[1].group == b[1].group and a[1].side ~= b[1].side
  return not interleaved and "single" or a[1].in_blocks and "blocks" or "paired"
end

---@param a benchbox.Runs
---@param b benchbox.Runs
---@param pairs_count? integer How many sides are compared with `a`, as they share the chance of a false alarm.
---@return benchbox.Pair
function pair.compare(a, b, pairs_count)
  local refusals = warnings.refusals(a, b)
  if refusals[1] then return { comparable = false, warnings = refusals, queries = {}, metrics = {} } end
  local method = method_of(a, b)
  local rows, metrics = rows_of(a, b, "queries", method), rows_of(a, b, "metrics", method)
  local decisive = rows[1] and rows or metrics
  if #tables.pluck(decisive, "missing_in") == #decisive then
    local message = rules.words.nothing_shared:format(a.name, b.name)
    return { comparable = false, warnings = { { code = "queries", message = message } }, queries = {}, metrics = {} }
  end
  local mean = a[1].identity.phase ~= "load" and geometric_mean(rows) or nil
  local intervals = #tables.pluck(rows, "estimate") + #tables.pluck(metrics, "estimate")
  local alpha = rules.alpha / (math.max(intervals + (mean and 1 or 0), 1) * (pairs_count or 1))
  for _, list in ipairs({ rows, metrics, { mean } }) do
    for _, row in ipairs(list) do
      set_verdict(row, alpha)
    end
  end
  return {
    comparable = true,
    warnings = warnings.of(a, b, rows),
    why = why.add(a, b, rows),
    queries = rows,
    metrics = metrics,
    geometric_mean = mean,
    method = method,
    alpha = alpha,
  }
end

return pair
