---The part of a profile that holds what was measured: one entry for each figure that gets a verdict.
local interval = require("benchbox.compare.interval")
local json = require("benchbox.json")
local tables = require("benchbox.util.tables")
local values = require("benchbox.result.values")

local timings = {}

local MOST_SAMPLES <const> = 40
local LARGE_ORDER_EFFECT <const> = math.log(1.25)
local HISTOGRAM_ROUNDING <const> = 0.004
local LEAST_BEYOND_PERCENTILE <const> = 10
---Outside these, in ms, a figure is no time and its ratios would overflow.
local SHORTEST <const>, LONGEST <const> = 1e-9, 1e15
local SHARE_BEYOND = { p50 = 0.5, p90 = 0.1, p99 = 0.01 }

---@class benchbox.Timing: benchbox.Answer
---@field id string
---@field metric? "throughput"|"p50"|"p90"|"p99" In a load test.
---@field query? string In a load test, unless it is of the whole mix.
---@field stage? integer In a load test of several.
---@field ms? number The median. For throughput, the time between two completions, so that more is always slower.
---@field samples (number|false)[] In order of time, in ms; false where there is none.
---@field count integer How many iterations, rounds or seconds the samples stand for.
---@field rounding? number How far rounding, or drift between long turns, may have moved `ms`, as a logarithm.
---@field failed? true
---@field attempts integer
---@field errors? integer Of those, allowed or not.
---@field timeouts? integer Of those errors.
---@field capped? true So many timed out that the true figure may be any amount greater.
---@field many? true Each sample stands for many requests.
---@field repeats? true Another timing has the same requests.

---Neighbouring samples share their noise, so a long run is cut into blocks. Each has as many rounds of either order.
---@param count integer
---@return integer
local function block_size(count) return count <= MOST_SAMPLES and 1 or 2 * math.ceil(count / (2 * MOST_SAMPLES)) end

---@param logs (number|false)[]
---@return number|false
local function typical_of(logs)
  local trimmed = interval.trim(logs)
  return trimmed.count > 0 and trimmed.centre
end

---@param logs (number|false)[]
---@return number|false
local function least_of(logs)
  local least = math.huge
  for _, log in ipairs(logs) do
    least = math.min(least, log or least)
  end
  return least < math.huge and least
end

---@param times (number|false)[]
---@param reduce? fun(logs: (number|false)[]): number|false
---@return (number|false)[]
function timings.in_blocks(times, reduce)
  local samples, size = json.array(), block_size(#times)
  for first = 1, #times - size + 1, size do
    local ms = times[first]
    if size > 1 then
      local log = (reduce or typical_of)(interval.logs(table.move(times, first, first + size - 1, 1, {})))
      ms = log and math.exp(log)
    end
    samples[#samples + 1] = ms and values.short(ms)
  end
  return samples
end

---After a heavy query, the side that goes first pays for cold caches. That would swamp a few rounds, so where it is
---large and explains most of the spread, half of it is moved from the slow rounds to the quick ones.
---@param times (number|false)[]
---@return (number|false)[]
local function without_order_effect(times)
  local logs, halves = interval.logs(times), { {}, {} }
  for round, log in ipairs(logs) do
    table.insert(halves[2 - round % 2], log)
  end
  local odd, even = interval.trim(halves[1]), interval.trim(halves[2])
  local effect = odd.centre - even.centre
  if math.min(odd.count, even.count) < 5 or math.abs(effect) < LARGE_ORDER_EFFECT then return times end
  if math.abs(effect) < 6 * interval.standard_error({ odd, even }) then return times end
  local evened = {}
  for round, log in ipairs(logs) do
    evened[round] = log and math.exp(log + (round % 2 == 1 and -effect or effect) / 2)
  end
  return evened
end

---Widens a timing by half the range of its side's long turns, which no number of samples within them averages out.
---@param timing benchbox.Timing
---@param turns (number|false)[] Their times.
local function add_drift(timing, turns)
  local least, most = math.huge, 0
  for _, ms in ipairs(turns) do
    least, most = math.min(least, ms or least), math.max(most, ms or most)
  end
  if most > least then timing.rounding = values.short((timing.rounding or 0) + math.log(most / least) / 2) end
end

---In a serial run each side takes two long turns.
---@param times (number|false)[]
---@return (number|false)[]
local function halves_of(times)
  return tables.map({ { 1, #times // 2 }, { #times // 2 + 1, #times } }, function(range)
    local log = typical_of(interval.logs(table.move(times, range[1], range[2], 1, {})))
    return log and math.exp(log)
  end)
end

---@param result benchbox.Result
---@return "rounds"|"blocks"|nil order In which its side and the others took turns.
local function order_of(result)
  local side = result.execution.interleaved
  return side and (side.order == "blocks" and "blocks" or "rounds")
end

---Upstream rounds to 0.1 ms, and once cut times down to whole milliseconds.
---@param rows table[]
---@return number step In ms; 0 for times that are exact.
local function rounding_step(rows)
  local step = 1
  for _, row in ipairs(rows) do
    local ms = row.status == "SUCCESS" and row.ms
    if ms and math.type(ms) == "float" and ms > 0 then
      if ms > 0.05 and math.abs(ms * 10 - math.floor(ms * 10 + 0.5)) > 1e-9 then return 0 end
      step = 0.1
    end
  end
  return step
end

---@param ms number
---@param step number
---@return number?
local function rounding_of(ms, step)
  if step == 1 then return values.short(math.log(1 + 1 / ms)) end
  if step == 0 or ms < 0.05 then return nil end
  return values.short(math.log(1 + 0.05 / math.max(ms - 0.05, 0.05)))
end

---@param timing benchbox.Timing
---@param figures benchbox.Figures
---@return benchbox.Timing timing
local function with_check(timing, figures)
  timing.digest, timing.checked = values.text(figures.digest), figures.check == "passed" and figures.by_value or nil
  timing.failed = timing.failed or figures.failed > 0 or figures.check == "failed" or nil
  return timing
end

---@param timing benchbox.Timing
---@param figures benchbox.Figures
---@return benchbox.Timing timing
function timings.with_errors(timing, figures)
  local errors, timeouts = figures.failed + figures.allowed, figures.timeouts
  local share = SHARE_BEYOND[timing.metric] or SHARE_BEYOND.p50
  timing.attempts = figures.succeeded + errors
  timing.errors, timing.timeouts = errors > 0 and errors or nil, timeouts > 0 and timeouts or nil
  timing.capped = timeouts > 0 and timeouts >= share * timing.attempts or nil
  return timing
end

---@param figures benchbox.Figures
---@param step number
---@param order? string
---@return benchbox.Timing
local function serial_timing(figures, step, order)
  local median, ordered, interleaved = figures.median_ms, {}, order == "rounds"
  local timing = { id = figures.id, count = #figures.executions, rows = figures.rows, failed = figures.succeeded == 0 }
  for index, row in ipairs(figures.executions) do
    local ms = row.status == "SUCCESS" and row.ms or row.timed_out_ms or row.lost_after_ms
    ordered[index] = ms and (ms >= SHORTEST and ms or step > 0 and step / 2) or false
    if row.row_count_validation and row.row_count_validation.status == "FAILED" then timing.failed = true end
  end
  if interleaved and block_size(#ordered) == 1 then ordered = without_order_effect(ordered) end
  -- Other processes only ever add time, so a block's quickest round is the one that they disturbed least.
  timing.samples = timings.in_blocks(ordered, interleaved and least_of or typical_of)
  timing.ms = median and values.short(median >= SHORTEST and median or 0)
  timing.rounding = timing.ms and timing.ms > 0 and rounding_of(timing.ms, step) or nil
  if order == "blocks" then add_drift(timing, halves_of(ordered)) end
  return timings.with_errors(with_check(timing, figures), figures)
end

---@param result benchbox.Result
---@return benchbox.Timing[]
function timings.of_serial(result)
  local step, order = rounding_step(result.queries), order_of(result)
  local function timing_of(figures) return serial_timing(figures, step, order) end
  return json.array(tables.map(result.stages[1].queries, timing_of))
end

---@param holder table A stage, one of its queries, rounds or seconds.
---@param metric string
---@return number|false ms
local function figure_of(holder, metric)
  local ms = holder.latency_ms and holder.latency_ms[metric] or holder[metric .. "_ms"]
  if metric == "throughput" then
    local per_s = holder.throughput_per_s or holder.duration_s and holder.requests / holder.duration_s
    ms = per_s and 1000 / per_s
  end
  return ms and ms >= SHORTEST and ms < LONGEST and ms or false
end

---The series has no p90, and that of 0.1.0 only the whole mix; so it is scaled to each figure, which then varies as it did.
---@param stage benchbox.StageReport
---@param id? string Of a query.
---@param metric string
---@param ms number|false
---@return (number|false)[]
local function seconds_of(stage, id, metric, ms)
  local tracked = metric == "p90" and "p99" or metric
  local times = tables.map(ms and stage.series or {}, function(point)
    if not (id and point.queries) then return figure_of(point, tracked) end
    return figure_of(point.queries[tables.find(tables.pluck(point.queries, "id"), id) or 0] or {}, tracked)
  end)
  local typical = math.exp(typical_of(interval.logs(times)) or 0)
  return tables.map(times, function(time) return time and time * ms / typical end)
end

---@param requests integer
---@param metric string Such as "p99".
---@return boolean enough For that percentile to mean something.
function timings.has_enough(requests, metric) return requests * SHARE_BEYOND[metric] >= LEAST_BEYOND_PERCENTILE end

---@param stage benchbox.StageReport
---@param position? integer Of a query; without it, the whole mix.
---@param metric string
---@param id string
---@param order? string
---@return benchbox.Timing
local function load_timing(stage, position, metric, id, order)
  local function part(holder) return position and (holder.queries[position] or {}) or holder end
  local requests = part(stage).requests
  local enough = metric == "throughput" or timings.has_enough(requests, metric)
  local ms = enough and figure_of(part(stage), metric)
  local turns = tables.map(stage.rounds or {}, function(round) return figure_of(part(round), metric) end)
  local times = (#turns == 0 or order == "blocks") and seconds_of(stage, part(stage).id, metric, ms) or turns
  local failed = requests == 0 and not position
  for _, entry in ipairs(part(stage).failures) do
    failed = failed or not entry.allowed
  end
  local timing = {
    id = id,
    metric = metric,
    query = position and part(stage).id,
    ms = ms and values.short(ms) or nil,
    samples = timings.in_blocks(times),
    count = #times,
    rounding = metric ~= "throughput" and HISTOGRAM_ROUNDING or nil,
    failed = failed or nil,
    many = timings.has_enough(requests, "p50") or nil,
    repeats = not position or metric ~= "p50" or nil,
  }
  if order == "blocks" then add_drift(timing, turns) end
  return timing
end

---@param list benchbox.Timing[] Gets those of a stage without groups, or of a group.
---@param report benchbox.StageReport
---@param stage benchbox.Measured The whole, which has the checks.
---@param prefix string
---@param order? string
local function add_traffic(list, report, stage, prefix, order)
  local measured, overall = stage.groups and stage.groups[report.name] or stage, {}
  for index, metric in ipairs({ "throughput", "p50", "p90", "p99" }) do
    local timing = load_timing(report, nil, metric, prefix .. "all " .. metric, order)
    overall[index], list[#list + 1] = timings.with_errors(timing, measured.overall), timing
  end
  for position, query in ipairs(measured.queries) do
    for _, metric in ipairs(#measured.queries > 1 and { "p50", "p99" } or { "p50" }) do
      local timing =
        load_timing(report, position, metric, prefix .. query.id .. (metric == "p99" and " p99" or ""), order)
      list[#list + 1] = timings.with_errors(with_check(timing, stage.by_id[query.id] or query), query)
    end
    -- A failed query makes the figures of the whole mix fail too.
    for _, timing in ipairs(overall) do
      timing.failed = timing.failed or list[#list].failed
    end
  end
end

---@param result benchbox.Result
---@return benchbox.Timing[] timings None for a search, whose stages are at rates of its own.
function timings.of_load(result)
  local list = json.array()
  for number, report in ipairs(result.config.find_rate and {} or result.reports) do
    local prefix = #result.stages > 1 and ("stage %d: "):format(number) or ""
    local first = #list + 1
    for _, part in ipairs(report.groups or { report }) do
      add_traffic(
        list,
        part,
        result.stages[number],
        prefix .. (part ~= report and part.name .. ": " or ""),
        order_of(result)
      )
    end
    for place = first, #result.stages > 1 and #list or 0 do
      list[place].stage = number
    end
  end
  return list
end

return timings
