---A stage of a load test as a bundle holds it. Every percentile comes from a histogram, so stage_sum.lua can add reports up.
local histogram = require("benchbox.histogram")
local json = require("benchbox.json")
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")

local stage_report = {}

local pluck = tables.pluck

local MISSED_BELOW <const> = 0.97
local BUSY_PERCENT <const> = 90
local LATE_MS <const> = 1
local LATE_USER_MS <const> = 50 -- Without a rate, lateness only lengthens a pause.
local LATE_SHARE <const> = 0.25
local LATE_POINT_SECONDS <const> = 0.05
local POISSON_DEVIATIONS <const> = 4

---@class benchbox.FailureCount
---@field class benchbox.ErrorClass
---@field count integer
---@field allowed? boolean
---@field message? string The first one's.
---@field detail? string The same, with the values that it quoted.

---@class benchbox.Tally
---@field id? string
---@field histogram? benchbox.HistogramExport
---@field service_histogram? benchbox.HistogramExport With a rate.
---@field unanswered_histogram? benchbox.HistogramExport Waits that ended in a timeout or a lost connection.
---@field rows integer
---@field retries integer
---@field failures benchbox.FailureCount[]
---@field requests? integer Successful ones. This and the rest are derived.
---@field failed? integer
---@field throughput_per_s? number|lightuserdata
---@field latency_ms? table
---@field service_ms? table

---@class benchbox.StageReport: benchbox.Tally
---@field connections integer
---@field threads integer
---@field prepared boolean
---@field partly_prepared? boolean A connection had more statements than it keeps.
---@field timestamp string
---@field duration_ms number
---@field drain_ms? number The part of it after the last request was sent.
---@field reconnects integer
---@field pipelines? string
---@field abandoned_connections integer
---@field rate? { target_per_s: number, from_per_s?: number, to_per_s?: number, arrivals?: string, sent: integer, unsent: integer, achieved_per_s?: number, missed?: boolean }
---@field client { embedded: boolean, cpu_ms: number, busiest_thread_percent: number, lateness_histogram?: benchbox.HistogramExport, lateness_ms?: table, cpu_us_per_request?: number, bottleneck?: boolean }
---@field queries benchbox.Tally[]
---@field series benchbox.Point[]
---@field outages? benchbox.Gap[]
---@field client_pauses? benchbox.Gap[]
---@field counters? benchbox.Counters
---@field waits? benchbox.Waits
---@field users? integer
---@field groups? benchbox.StageReport[]
---@field name? string This and the next three are of a group.
---@field on? string
---@field deferred? boolean
---@field unrun? integer Deferred requests that it never got to.
---@field events? { id: string, at_s: number, duration_ms: number, status: string, message?: string }[]
---@field metrics? benchbox.Metric[]
---@field rounds? table[] In an interleaved comparison.

---@class benchbox.Point
---@field at_s number Its start, from the start of the stage.
---@field duration_s number
---@field requests integer Those that ended successfully in it.
---@field failed integer
---@field p50_ms number|lightuserdata
---@field p99_ms number|lightuserdata
---@field queries? table[] The same figures, with an `id`, for each query that had a request.
---@field events? string[]
---@field histogram? benchbox.HistogramExport In a shard, for merging.
---@field unanswered_histogram? benchbox.HistogramExport Likewise.

---A wait without an answer counts as at least its length, and so can raise a percentile but never lower it.
---@param answered benchbox.Histogram
---@param unanswered? benchbox.Histogram
---@return fun(percent: number): number|lightuserdata percentile In milliseconds.
local function percentile_in(answered, unanswered)
  local all = unanswered and unanswered:count() > 0 and histogram.new():merge(answered):merge(unanswered) or answered
  return function(percent)
    local nanoseconds = all:percentile(percent)
    return nanoseconds and units.ms(math.max(nanoseconds, answered:percentile(percent) or 0)) or json.null
  end
end

---@param seen benchbox.Seen
---@param keeps_histograms? boolean For merging.
---@return table figures Those of a point, or of one query in it.
function stage_report.figures_of(seen, keeps_histograms)
  local percentile = percentile_in(seen.latency, seen.unanswered)
  return {
    requests = seen.latency:count(),
    failed = seen.failed,
    p50_ms = percentile(50),
    p99_ms = percentile(99),
    histogram = keeps_histograms and seen.latency:export() or nil,
    unanswered_histogram = keeps_histograms and seen.unanswered:export() or nil,
  }
end

---@param at_s number
---@param duration_s number
---@param seen benchbox.Seen
---@param keeps_histograms? boolean
---@return benchbox.Point
function stage_report.point(at_s, duration_s, seen, keeps_histograms)
  local times = { at_s = units.round(at_s, 3), duration_s = units.round(duration_s, 3) }
  return tables.merge(times, stage_report.figures_of(seen, keeps_histograms))
end

---Names each event in the points in which it began.
---@param stage benchbox.StageReport
function stage_report.mark_events(stage)
  for _, part in ipairs({ stage, table.unpack(stage.groups or {}) }) do
    local index = 1
    for _, event in ipairs(part.series[1] and stage.events or {}) do
      -- A point begins a moment after its second does.
      while part.series[index + 1] and part.series[index + 1].at_s <= event.at_s + LATE_POINT_SECONDS do
        index = index + 1
      end
      local point = part.series[index]
      point.events = point.events or json.array()
      tables.add_once(point.events, event.id)
    end
  end
end

---All null unless a request was answered.
---@param export? benchbox.HistogramExport
---@param unanswered? benchbox.HistogramExport
---@return table
local function percentiles(export, unanswered)
  local values, others, figures = histogram.new(export), export and unanswered and histogram.new(unanswered), {}
  local percentile = percentile_in(values, others)
  for name, percent in pairs({ min = 0, p50 = 50, p90 = 90, p99 = 99, p999 = 99.9, max = 100 }) do
    figures[name] = percentile(percent)
  end
  local mean_ns = export and export.sum_ns / values:count()
  if export and unanswered and others then
    mean_ns = math.max(mean_ns or 0, (export.sum_ns + unanswered.sum_ns) / (values:count() + others:count()))
  end
  figures.mean = mean_ns and units.ms(mean_ns) or json.null
  return figures
end

---@param holders table[]
---@param field string
---@return benchbox.Histogram
function stage_report.merged(holders, field)
  local total = histogram.new()
  for _, holder in ipairs(holders) do
    if holder[field] then total:merge(histogram.new(holder[field])) end
  end
  return total
end

---@param holders table[]
---@param field string
---@param how? fun(a: number, b: number): number
---@return any
function stage_report.fold(holders, field, how)
  local result = holders[1][field]
  for index = 2, #holders do
    result = how and how(result, holders[index][field]) or result + holders[index][field]
  end
  return result
end

local merged, fold = stage_report.merged, stage_report.fold

---@param lists table<any, benchbox.FailureCount>[]
---@return benchbox.FailureCount[]
function stage_report.add_failures(lists)
  local by_kind = {}
  for _, list in ipairs(lists) do
    for _, entry in pairs(list) do
      local kind = entry.class .. tostring(entry.allowed)
      by_kind[kind] =
        tables.merge(by_kind[kind] or entry, { count = (by_kind[kind] and by_kind[kind].count or 0) + entry.count })
    end
  end
  return json.array(tables.map(tables.sorted_keys(by_kind), function(kind) return by_kind[kind] end))
end

---@param tallies benchbox.Tally[]
---@return benchbox.Tally
function stage_report.add_tallies(tallies)
  return {
    histogram = merged(tallies, "histogram"):export(),
    service_histogram = merged(tallies, "service_histogram"):export(),
    unanswered_histogram = merged(tallies, "unanswered_histogram"):export(),
    rows = tallies[1] and fold(tallies, "rows") or 0,
    retries = tallies[1] and fold(tallies, "retries") or 0,
    failures = stage_report.add_failures(pluck(tallies, "failures")),
  }
end

---@param tally benchbox.Tally
---@param stage benchbox.StageReport
local function derive(tally, stage)
  tally.requests = histogram.new(tally.histogram):count()
  tally.failed = tally.failures[1] and fold(tally.failures, "count") or 0
  tally.throughput_per_s = stage.duration_ms > 0 and units.round(tally.requests / stage.duration_ms * 1000, 4)
    or json.null
  tally.latency_ms = percentiles(tally.histogram, tally.unanswered_histogram)
  tally.service_ms = (stage.rate or stage.users or stage.deferred) and percentiles(tally.service_histogram) or nil
end

---A deferred group may work on after the stage has ended, so its requests are spread over its own time.
---@param stage benchbox.StageReport
local function spread_deferred(stage)
  local ids = pluck(stage.queries, "id")
  for _, group in ipairs(stage.duration_ms > 0 and stage.groups or {}) do
    for _, own in ipairs(group.deferred and group.duration_ms > stage.duration_ms and group.queries or {}) do
      local excess = 1000 * own.requests * (1 / stage.duration_ms - 1 / group.duration_ms)
      for _, tally in ipairs({ stage, stage.queries[tables.find(ids, own.id)] }) do
        tally.throughput_per_s = units.round(tally.throughput_per_s - excess, 4)
      end
    end
  end
end

---@param stage benchbox.StageReport
---@param group benchbox.StageReport
---@return number? ms How long a deferred group worked on after the stage, if for longer than its last requests explain.
function stage_report.backlog_ms(stage, group)
  local after_ms = group.deferred and group.duration_ms - stage.duration_ms or 0
  local explained_ms = (1 - MISSED_BELOW) * stage.duration_ms + (tonumber((group.service_ms or {}).max) or 0)
  return after_ms > explained_ms and after_ms or nil
end

---@param part benchbox.StageReport A stage without groups, or a group.
---@return boolean missed It fell short of its rate, or never got to some deferred requests.
function stage_report.missed_rate(part) return (part.rate or {}).missed == true or (part.unrun or 0) > 0 end

---An embedded engine works on the client's own threads, where being busy is the point.
---@param client table A stage's.
---@return boolean
function stage_report.is_busy(client) return not client.embedded and client.busiest_thread_percent >= BUSY_PERCENT end

---@param stage benchbox.StageReport
local function judge_client(stage)
  local client, attempts = stage.client, stage.requests + stage.failed
  client.cpu_us_per_request = attempts > 0 and units.round(client.cpu_ms * 1000 / attempts, 3) or nil
  client.lateness_ms = (stage.rate or client.lateness_histogram) and percentiles(client.lateness_histogram)
  local late = client.lateness_histogram and stage.histogram and client.lateness_ms.p90
  client.bottleneck = stage_report.is_busy(client)
    or late and late > (stage.rate and LATE_MS or LATE_USER_MS) and late > LATE_SHARE * stage.latency_ms.p90
    or false
end

---Works out the totals and all derived figures.
---@param stage table A stage without them.
---@return benchbox.StageReport
function stage_report.finish(stage)
  local total = stage_report.add_tallies(stage.queries)
  for _, entry in ipairs(total.failures) do
    entry.message, entry.detail = nil, nil
  end
  stage = tables.merge(stage, total)
  for _, tally in ipairs({ stage, table.unpack(stage.queries) }) do
    derive(tally, stage)
  end
  spread_deferred(stage)
  local rate = stage.rate
  if rate then
    local sending_ms = stage.duration_ms - (stage.drain_ms or 0)
    rate.achieved_per_s = sending_ms > 0 and units.round(rate.sent / sending_ms * 1000, 4) or 0.0
    local chance = rate.arrivals and POISSON_DEVIATIONS / math.sqrt(rate.sent + 1) or 0
    rate.missed = rate.unsent > 0 or rate.achieved_per_s < (MISSED_BELOW - chance) * rate.target_per_s
  end
  judge_client(stage)
  for _, group in ipairs(stage.groups or {}) do
    stage.client.bottleneck = stage.client.bottleneck or group.client.bottleneck
  end
  return stage
end

return stage_report
