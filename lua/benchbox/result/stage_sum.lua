---Adds up stage reports: of groups that ran at once, of rounds that ran in turn, and of shards.
local evidence = require("benchbox.result.evidence")
local gaps = require("benchbox.result.gaps")
local json = require("benchbox.json")
local metrics = require("benchbox.result.metrics")
local pipeline = require("benchbox.db.pipeline")
local stage_report = require("benchbox.result.stage_report")
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")

local stage_sum = {}

local pluck, merged, fold = tables.pluck, stage_report.merged, stage_report.fold

---@param holders table[]
---@param field string
---@return any sum Nil if none has that field.
local function sum_of(holders, field)
  local having = tables.map(holders, function(holder) return holder[field] and holder end)
  return having[1] and fold(having, field)
end

---@param lists table[][]
---@return table<string, table[]> by_id
local function gather(lists)
  local by_id = {}
  for _, list in ipairs(lists) do
    for _, entry in ipairs(list) do
      by_id[entry.id] = by_id[entry.id] or {}
      table.insert(by_id[entry.id], entry)
    end
  end
  return by_id
end

---@param reports benchbox.StageReport[]
---@param offsets_s number[] When each began.
---@param ids? string[] The queries, unless they are the first one's.
---@return benchbox.StageReport partial Without what depends on whether they ran together or in turn.
local function add_up(reports, offsets_s, ids)
  local first, clients, by_id = reports[1], pluck(reports, "client"), gather(pluck(reports, "queries"))
  local pipelines
  for _, report in ipairs(reports) do
    pipelines = pipeline.how_both(pipelines, report.pipelines)
  end

  return {
    connections = first.connections,
    users = first.users,
    threads = first.threads,
    prepared = first.prepared,
    partly_prepared = pluck(reports, "partly_prepared")[1],
    pipelines = pipelines,
    timestamp = first.timestamp,
    reconnects = fold(reports, "reconnects"),
    abandoned_connections = fold(reports, "abandoned_connections"),
    client = {
      embedded = first.client.embedded,
      cpu_ms = units.round(fold(clients, "cpu_ms"), 3),
      busiest_thread_percent = fold(clients, "busiest_thread_percent", math.max),
      lateness_histogram = merged(clients, "lateness_histogram"):export(),
    },
    outages = gaps.overlay(reports, "outages", offsets_s),
    client_pauses = gaps.overlay(reports, "client_pauses", offsets_s),
    queries = json.array(
      tables.map(
        ids or pluck(first.queries, "id"),
        function(id) return tables.merge(stage_report.add_tallies(by_id[id] or {}), { id = id }) end
      )
    ),
    series = json.array(),
  }
end

---@param reports benchbox.StageReport[]
---@param offsets_s number[]
---@param add fun(reports: benchbox.StageReport[]): benchbox.StageReport For their groups.
---@return benchbox.StageReport partial Of one stage or group, in several rounds or shards.
local function add_alike(reports, offsets_s, add)
  local first, rates, events = reports[1], pluck(reports, "rate"), json.array()
  for index, report in ipairs(reports) do
    for _, event in ipairs(report.events or {}) do
      events[#events + 1] = tables.merge(event, { at_s = units.round(event.at_s + offsets_s[index], 3) })
    end
  end
  return tables.merge(add_up(reports, offsets_s), {
    name = first.name,
    on = first.on,
    deferred = first.deferred,
    unrun = sum_of(reports, "unrun"),
    rate = #rates == #reports
        and { arrivals = first.rate.arrivals, sent = fold(rates, "sent"), unsent = fold(rates, "unsent") }
      or nil,
    events = first.events and events,
    groups = first.groups and json.array(
      tables.map(first.groups, function(_, index) return (add(pluck(pluck(reports, "groups"), index))) end)
    ),
  })
end

---@param reports benchbox.StageReport[] One for each group.
---@param ids string[] All the queries.
---@return benchbox.StageReport stage Not yet finished, but for its groups.
function stage_sum.of_groups(reports, ids)
  local stage = add_up(reports, tables.map(reports, function() return 0 end), ids)
  local paced = tables.map(reports, function(report) return not report.deferred and report or nil end)
  stage.connections, stage.threads, stage.users =
    fold(reports, "connections"), fold(reports, "threads"), sum_of(reports, "users")
  stage.duration_ms, stage.client.lateness_histogram = fold(paced, "duration_ms", math.max), nil
  local sent_ms = 0
  for _, report in ipairs(reports) do
    stage.prepared, stage.client.embedded =
      stage.prepared and report.prepared, stage.client.embedded or report.client.embedded
    sent_ms = math.max(sent_ms, report.deferred and 0 or report.duration_ms - report.drain_ms)
    if report.deferred then report.duration_ms = math.max(report.duration_ms, stage.duration_ms) end
  end
  stage.drain_ms = units.round(stage.duration_ms - sent_ms, 6)
  stage.groups = json.array(tables.map(reports, stage_report.finish))
  return stage
end

---@param tally benchbox.Tally
---@return table
local function round_figures(tally)
  local latency = tally.latency_ms --[[@as table]]
  return {
    id = tally.id,
    requests = tally.requests,
    throughput_per_s = tally.throughput_per_s,
    p50_ms = latency.p50,
    p90_ms = latency.p90,
    p99_ms = latency.p99,
  }
end

---Adds up the rounds of an interleaved comparison, and keeps each one's main figures.
---@param reports benchbox.StageReport[]
---@return benchbox.StageReport
function stage_sum.of_rounds(reports)
  local offsets_s = { 0 }
  for index, report in ipairs(reports) do
    offsets_s[index + 1] = offsets_s[index] + report.duration_ms / 1000
  end
  local stage = tables.merge(add_alike(reports, offsets_s, stage_sum.of_rounds), {
    duration_ms = units.round(fold(reports, "duration_ms"), 6),
    drain_ms = units.round(fold(reports, "drain_ms"), 6),
    metrics = metrics.add_up(reports, false),
    counters = evidence.add_counters(evidence.counters_of(reports)),
    waits = evidence.add_waits(reports, offsets_s),
    rounds = json.array(),
  })
  local rate, rates = stage.rate, pluck(reports, "rate")
  if rate then
    rate.target_per_s = units.round(fold(rates, "target_per_s") / #rates, 6)
    rate.from_per_s, rate.to_per_s = rates[1].from_per_s, rates[#rates].to_per_s
  end
  for index, report in ipairs(reports) do
    for _, point in ipairs(report.series) do
      stage.series[#stage.series + 1] = tables.merge(point, { at_s = units.round(point.at_s + offsets_s[index], 3) })
    end
    local queries = json.array(tables.map(report.queries, round_figures))
    stage.rounds[index] =
      tables.merge(round_figures(report), { queries = queries, metrics = metrics.brief(report.metrics) })
  end
  return stage_report.finish(stage)
end

---@param points table[]
---@return benchbox.Seen
local function seen_in(points)
  return {
    latency = merged(points, "histogram"),
    unanswered = merged(points, "unanswered_histogram"),
    failed = fold(points, "failed"),
  }
end

---@param reports benchbox.StageReport[]
---@param offsets_s number[]
---@return benchbox.Point[]
local function overlay_series(reports, offsets_s)
  local by_second, ids = {}, pluck(reports[1].queries, "id")
  for index, report in ipairs(reports) do
    for _, point in ipairs(report.series) do
      local second = math.floor(point.at_s + offsets_s[index] + 0.5)
      by_second[second] = by_second[second] or {}
      table.insert(by_second[second], point)
    end
  end
  local seconds = tables.sorted_keys(by_second)
  table.sort(seconds)
  return json.array(tables.map(seconds, function(second)
    local group = by_second[second]
    local point, lists =
      stage_report.point(second, fold(group, "duration_s", math.max), seen_in(group)), pluck(group, "queries")
    local by_id = gather(lists)
    point.queries = #lists == #group
        and json.array(
          tables.map(
            ids,
            function(id) return by_id[id] and tables.merge(stage_report.figures_of(seen_in(by_id[id])), { id = id }) end
          )
        )
      or nil
    return point
  end))
end

---The window runs from the first start to the last end, so shards that did not overlap gain nothing.
---@param reports benchbox.StageReport[]
---@return benchbox.StageReport stage
---@return number overlap The share of that window in which all of them ran.
function stage_sum.of_shards(reports)
  local starts_ns, offsets_s = {}, {}
  for index, report in ipairs(reports) do
    starts_ns[index] = assert(units.parse_timestamp(report.timestamp), "a stage has no valid timestamp")
  end
  local first_ns, last_start_s, first_end_s, last_end_s = math.min(table.unpack(starts_ns)), 0, math.huge, 0
  local last_sent_ms = 0
  for index, report in ipairs(reports) do
    offsets_s[index] = (starts_ns[index] - first_ns) / 1e9
    local end_s = offsets_s[index] + report.duration_ms / 1000
    last_sent_ms = math.max(last_sent_ms, end_s * 1000 - report.drain_ms)
    last_start_s, first_end_s, last_end_s =
      math.max(last_start_s, offsets_s[index]), math.min(first_end_s, end_s), math.max(last_end_s, end_s)
  end
  local stage = tables.merge(add_alike(reports, offsets_s, stage_sum.of_shards), {
    connections = fold(reports, "connections"),
    users = sum_of(reports, "users"),
    threads = fold(reports, "threads"),
    timestamp = units.timestamp(first_ns),
    duration_ms = units.round(last_end_s * 1000, 6),
    drain_ms = units.round(last_end_s * 1000 - last_sent_ms, 6),
    metrics = metrics.add_up(reports, true),
    series = overlay_series(reports, offsets_s),
    -- The server counts every shard's work, whichever asks.
    counters = (reports[1].counters or {}).scope == "connection" and evidence.add_counters(
      evidence.counters_of(reports)
    ) or reports[1].counters,
    waits = reports[1].waits,
  })
  for _, field in ipairs(stage.rate and { "target_per_s", "from_per_s", "to_per_s" } or {}) do
    local sum = sum_of(pluck(reports, "rate"), field)
    stage.rate[field] = sum and units.round(sum, 6)
  end
  stage_report.mark_events(stage)
  return stage_report.finish(stage), last_end_s > 0 and math.max(first_end_s - last_start_s, 0) / last_end_s or 0
end

return stage_sum
