---The figures in a bundle, per query and overall. This is the only place where rows are grouped by query.
local records = require("benchbox.util.records")
local statistics = require("benchbox.util.statistics")
local tables = require("benchbox.util.tables")

local figures = {}

---@class benchbox.Figures
---@field id? string Nil for all queries together.
---@field succeeded integer
---@field failed integer Without the errors that the scenario allows.
---@field allowed integer Those errors.
---@field timeouts integer Those of both kinds that timed out. Each counts in the times as at least its length.
---@field min_ms? number In a serial run, a query that failed has none of these three.
---@field median_ms? number
---@field max_ms? number
---@field check? "passed"|"failed"|"unchecked" This and the next two are only in our own bundles.
---@field by_value? boolean The check looked at values, not only at the row count.
---@field digest? string
---@field executions? table[] The measured rows, in order, with `timed_out_ms` where it applies. This and the next two are of a serial run.
---@field times_ms? number[] Of those that succeeded, and then of those that timed out.
---@field rows? { [1]: integer, [2]: integer } The fewest and the most.
---@field cold_ms? number With --cold, its first execution, which is in no other figure.
---@field throughput_per_s? number This and the rest are of a load test.
---@field p90_ms? number
---@field p99_ms? number
---@field p999_ms? number

---A serial run, or one stage of a load test.
---@class benchbox.Measured
---@field queries benchbox.Figures[] Those that were measured, in reading order.
---@field planned benchbox.Figures[] The same in the order of running, and then those that were never measured.
---@field by_id table<string, benchbox.Figures>
---@field overall benchbox.Figures
---@field groups? table<string, benchbox.Measured>
---@field metrics? benchbox.Metric[] Of a stage or a serial run, and not of a group.

---@param id? string
---@return benchbox.Figures
local function empty(id)
  return { id = id, succeeded = 0, failed = 0, allowed = 0, timeouts = 0, executions = {}, times_ms = {} }
end

---@param measured benchbox.Measured
---@param id string
---@return benchbox.Figures
local function find_or_add(measured, id)
  if not measured.by_id[id] then
    measured.by_id[id] = empty(id)
    table.insert(measured.planned, measured.by_id[id])
  end
  return measured.by_id[id]
end

---@param row table
---@return "succeeded"|"allowed"|"failed"
local function outcome_of(row)
  return row.status == "SUCCESS" and row.ms and "succeeded" or row.status == "SKIPPED" and "allowed" or "failed"
end

---@param own benchbox.Figures
---@param row table
---@param kind any See benchbox.util.records.
local function add_row(own, row, kind)
  records.add(own.executions, row, kind)
  local outcome = outcome_of(row)
  own[outcome] = own[outcome] + 1
  if outcome ~= "succeeded" then return end
  own.times_ms[own.succeeded] = row.ms
  own.min_ms, own.max_ms = math.min(own.min_ms or row.ms, row.ms), math.max(own.max_ms or row.ms, row.ms)
  if row.rows then
    local range = own.rows or { row.rows, row.rows }
    own.rows, range[1], range[2] = range, math.min(range[1], row.rows), math.max(range[2], row.rows)
  end
end

---A timeout or a lost connection counts as its length or the median, whichever is longer, so that it never makes a query look faster.
---@param own benchbox.Figures
local function add_timeouts(own)
  local rows = records.distinct(own.executions) -- Each of those is of its own kind.
  local lengths = tables.map(rows, function(row) return row.timed_out_ms or row.lost_after_ms end)
  own.timeouts = #tables.pluck(rows, "timed_out_ms")
  local typical_ms = own.times_ms[1] and statistics.median(own.times_ms)
  for _, length_ms in ipairs(typical_ms and lengths or {}) do
    table.insert(own.times_ms, math.max(length_ms, typical_ms))
    own.max_ms = math.max(own.max_ms, length_ms)
  end
  own.median_ms = typical_ms and lengths[1] and statistics.median(own.times_ms) or typical_ms
end

---The executions that happened to succeed say little of a query that also failed. A wait in vain has a length, and counts.
---@param own benchbox.Figures
local function drop_time_if_failed(own)
  for _, row in ipairs(own.failed > 0 and records.distinct(own.executions) or {}) do
    if outcome_of(row) == "failed" and not (row.timed_out_ms or row.lost_after_ms) then
      own.min_ms, own.median_ms, own.max_ms = nil, nil, nil
    end
  end
end

---@param details? table[] The bundle's `query_details`.
---@return table<string, table<integer, table>> samples By query and iteration.
local function timeouts_in(details)
  local lengths = {}
  for _, entry in ipairs(details or {}) do
    lengths[entry.id] = {}
    for _, sample in ipairs(entry.samples) do
      lengths[entry.id][sample.iter or 0] = (sample.timed_out_ms or sample.lost_after_ms) and sample
    end
  end
  return lengths
end

---Upstream runs numbered queries in a shuffled order.
---@param queries benchbox.Figures[]
local function sort_if_numbered(queries)
  for _, query in ipairs(queries) do
    if not tonumber(query.id) then return end
  end
  table.sort(queries, function(a, b) return tonumber(a.id) < tonumber(b.id) end)
end

---@param rows table[]
---@param timeouts table<string, table<integer, table>>
---@return benchbox.Measured
local function of_rows(rows, timeouts)
  local measured = { queries = {}, planned = {}, by_id = {}, overall = empty() }
  measured.overall.executions = records.like(rows)
  for index, row in ipairs(rows) do
    if row.run_type == "measurement" then
      local wait = timeouts[row.id] and timeouts[row.id][row.iter]
      row = wait and tables.merge(row, { timed_out_ms = wait.timed_out_ms, lost_after_ms = wait.lost_after_ms }) or row
      if not measured.by_id[row.id] then find_or_add(measured, row.id).executions = records.like(rows) end
      local kind = not wait and records.kind_at(rows, index) or nil
      add_row(measured.by_id[row.id], row, kind)
      add_row(measured.overall, row, kind)
    end
  end
  for index = 0, #measured.planned do
    add_timeouts(measured.planned[index] or measured.overall)
  end
  for _, own in ipairs(measured.planned) do
    drop_time_if_failed(own)
  end
  measured.queries = tables.merge(measured.planned)
  sort_if_numbered(measured.queries)
  return measured
end

---@param tally benchbox.Tally
---@return benchbox.Figures
local function of_tally(tally)
  local latency, allowed, timeouts = tally.latency_ms or {}, 0, 0
  for _, entry in ipairs(tally.failures) do
    allowed = allowed + (entry.allowed and entry.count or 0)
    timeouts = timeouts + (entry.class == "timeout" and entry.count or 0)
  end
  return {
    id = tally.id,
    succeeded = tally.requests,
    failed = math.max(tally.failed - allowed, 0),
    allowed = allowed,
    timeouts = timeouts,
    throughput_per_s = tally.throughput_per_s,
    min_ms = latency.min,
    median_ms = latency.p50,
    p90_ms = latency.p90,
    p99_ms = latency.p99,
    p999_ms = latency.p999,
    max_ms = latency.max,
  }
end

---@param report benchbox.StageReport
---@return benchbox.Measured
local function of_stage(report)
  local queries = tables.map(report.queries, of_tally)
  local groups = report.groups and {}
  for position, group in ipairs(report.groups or {}) do
    group.name = group.name or tostring(position) -- The schema cannot require it, as a stage has none.
    groups[group.name] = of_stage(group)
  end
  return {
    queries = queries,
    planned = tables.merge(queries),
    by_id = tables.by(queries, "id"),
    overall = of_tally(report),
    groups = groups,
  }
end

---@param document table A valid bundle, as the reader completes it.
---@param reports benchbox.StageReport[]
---@return benchbox.Measured[] stages A serial run has one.
function figures.of(document, reports)
  local phases, stages = document.phases, tables.map(reports, of_stage)
  stages[1] = stages[1] or of_rows(document.queries, timeouts_in((phases.power_test or {}).query_details))
  for number, measured in ipairs(stages) do
    measured.metrics = number == #stages and document.summary.metrics or (reports[number] or {}).metrics
    for _, row in ipairs(records.distinct(document.queries)) do
      local own = row.run_type == "warmup" and find_or_add(measured, row.id)
      if own and (document.config or {}).cold and row.status == "SUCCESS" then own.cold_ms = row.ms end
    end
    for _, entry in ipairs(phases.validation and phases.validation.queries or {}) do
      local own = find_or_add(measured, entry.id)
      own.check, own.by_value, own.digest = entry.check, entry.by_value, entry.digest
      for _, group in pairs(entry.check == "failed" and measured.groups or {}) do
        if group.by_id[entry.id] then group.by_id[entry.id].check = "failed" end
      end
    end
  end
  return stages
end

return figures
