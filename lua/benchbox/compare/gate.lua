---The regression gate, and how much more data would settle what is undecided.
local interval = require("benchbox.compare.interval")
local pair = require("benchbox.compare.pair")
local rules = require("benchbox.compare.rules")
local tables = require("benchbox.util.tables")

local gate = {}

---A ratio on the very edge is never decided, so no estimate aims at an interval narrower than this.
local FINEST_REACH <const> = 0.01
local MOST_PERCENT <const> = 1e6

---About how much data would decide: iterations of each single run, runs on each side, or interleaved rounds.
---@class benchbox.Need
---@field count integer
---@field of "iterations"|"runs"|"rounds"

---@class benchbox.Gate
---@field limit number 0.1 for 10%.
---@field status "passed"|"failed"|"undecided"
---@field regressed string[]
---@field broken string[] Missing or failed; or all, when nothing was measured.
---@field erring string[] With plainly more errors or timeouts than before.
---@field undecided string[]
---@field needed? benchbox.Need To decide those that more data can.

---@param text string
---@return number? limit
---@return string wanted
function gate.read_limit(text)
  local percent = tonumber(text:match("^%s*([%d.]+)%s*%%%s*$") or "")
  return percent and percent < MOST_PERCENT and percent / 100 or nil, "a percentage such as 10%"
end

---@param compared benchbox.Pair
---@param rows benchbox.ComparedRow[]
---@param reach_of fun(point: number): number How narrow an interval around that logarithm must be.
---@param for_all boolean Or else for the one that needs least.
---@return benchbox.Need? need Nil if no amount of data would help.
local function need_of(compared, rows, reach_of, for_all)
  local open, reaches, clear = {}, {}, 0
  local allowance = math.log(rules.single_run)
  for _, row in ipairs(rows) do
    local can_help = not row.reason or row.reason == "samples"
    local reach = can_help and math.max(reach_of(row.estimate.shown), FINEST_REACH) - row.estimate.rounding or 0
    if reach > 0 then
      open[#open + 1], reaches[row] = row, reach
      clear = clear + (reach - allowance > FINEST_REACH and 1 or 0)
    end
  end
  if not open[1] then return nil end
  local single, is_serial = compared.method == "single", compared.geometric_mean ~= nil
  local iterate = single and is_serial and clear >= (for_all and #open or 1)
  local count
  for _, row in ipairs(open) do
    local reach = reaches[row] - (iterate and allowance or 0)
    if reach > 0 then
      local own = math.max(interval.count_for(row.estimate, row.count, reach, compared.alpha), row.needed or 0)
      count = (for_all and math.max or math.min)(count or own, own)
    end
  end
  if iterate then return { count = count, of = "iterations" } end
  if compared.method == "runs" then return { count = count, of = "runs" } end
  return { count = math.max(count, rules.least_rounds), of = "rounds" }
end

---@param compared benchbox.Pair
---@return benchbox.ComparedRow[] rows The queries, and their geometric mean.
function gate.rows(compared)
  local rows = table.move(compared.queries, 1, #compared.queries, 1, {})
  rows[#rows + 1] = compared.geometric_mean
  return rows
end

---@param compared benchbox.Pair
---@return benchbox.ComparedRow[] rows Those, and the metrics that can be better or worse.
local function judged_rows(compared)
  local rows = gate.rows(compared)
  for _, row in ipairs(compared.metrics) do
    rows[#rows + 1] = row.better and row or nil
  end
  return rows
end

---@param compared benchbox.Pair
---@return benchbox.Need? need To give one more of the inconclusive rows a verdict.
function gate.needed_for_a_verdict(compared)
  local same = math.log(rules.same)
  local rows = tables.map(judged_rows(compared), function(row) return row.verdict == "inconclusive" and row or nil end)
  return need_of(compared, rows, function(point)
    local size = math.abs(point)
    return size > same and size - math.log(rules.apart) or same - size
  end, false)
end

---@param row benchbox.ComparedRow
---@param bound number
---@return "broken"|"regressed"|"erring"|"undecided"|nil finding Nil if it passes.
local function finding_of(row, bound)
  if row.is_metric and row.reason ~= "failed" then
    -- A metric that the baseline lacks cannot have regressed.
    if not row.a then return row.reason == "unmeasured" and "undecided" or nil end
    if not row.b or row.better == "higher" and row.a > 0 and row.b <= 0 then return "broken" end
    local is_no_worse = row.better == "higher" and row.b >= row.a or row.better == "lower" and row.b <= row.a
    if row.reason == "zero" and is_no_worse then return nil end
  end
  if row.reason == "failed" or row.reason == "missing" then return "broken" end
  if row.low and (row.low > bound or row.ratio > bound and pair.verdict_of_times(row) == "slower") then
    return "regressed"
  end
  if row.erring then return "erring" end
  -- A mean with nothing in it adds nothing to what its queries say.
  if row.left_out and not row.ratio then return nil end
  local is_open = not row.high or row.high > bound or row.reason == "answers" or row.flattered.b
  return is_open and "undecided" or nil
end

---@param compared benchbox.Pair
---@param limit number
---@return benchbox.Gate
function gate.apply(compared, limit)
  ---@type table<string, any>
  local outcome = { limit = limit, regressed = {}, broken = {}, erring = {}, undecided = {} }
  local measured, open, bound = #tables.pluck(compared.queries, "ratio") > 0, {}, 1 + limit
  for _, row in ipairs(judged_rows(compared)) do
    local is_query = row ~= compared.geometric_mean and not row.is_metric
    local finding = not measured and is_query and "broken" or finding_of(row, bound)
    if finding then table.insert(outcome[finding], row.id) end
    open[#open + 1] = finding == "undecided" and row or nil
  end
  local failed = outcome.regressed[1] or outcome.broken[1] or outcome.erring[1]
  outcome.status = failed and "failed" or open[1] and "undecided" or "passed"
  local edge = math.log(bound)
  outcome.needed = need_of(compared, open, function(point)
    if point > edge and point > math.log(rules.same) then return point - math.min(edge, math.log(rules.apart)) end
    return math.abs(point - edge)
  end, true)
  return outcome
end

return gate
