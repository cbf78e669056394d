---Has each group's workers drive a window, all at once and with the events beside them, and reports on that.
local clock = require("benchbox.clock")
local finally = require("benchbox.util.finally")
local gaps = require("benchbox.result.gaps")
local journal = require("benchbox.run.journal")
local json = require("benchbox.json")
local measurements = require("benchbox.result.measurements")
local pauses = require("benchbox.pauses")
local pipeline = require("benchbox.db.pipeline")
local progress = require("benchbox.run.progress")
local random = require("benchbox.random")
local stage_report = require("benchbox.result.stage_report")
local stage_sum = require("benchbox.result.stage_sum")
local streams = require("benchbox.result.streams")
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")
local watchers = require("benchbox.run.load.watcher")
local windows = require("benchbox.window")
local worker_pool = require("benchbox.run.load.worker_pool")

---Time for every thread to hear that the windows open.
local LEAD_NS <const> = 10000000
local LEAD_NS_PER_CONNECTION <const> = 50000

---One group in one window.
---@class benchbox.Part: benchbox.Team
---@field window benchbox.Window
---@field series? benchbox.Series
---@field tallies? benchbox.ThreadTally[] Once its threads have finished.
---@field endings table<integer, string> For the request log, as is the next.
---@field dropped integer

---@param side benchbox.Side
---@param group benchbox.Group
---@param turn benchbox.Turn
---@return benchbox.Window
local function new_window(side, group, turn)
  local settings = side.run_spec.settings
  return windows.new({
    queries = #side.executor.queries,
    threads = group.threads,
    seconds = group.seconds,
    requests = group.requests,
    from_per_s = group.ramp and group.ramp.from or group.rate,
    to_per_s = group.ramp and group.ramp.to or group.rate,
    phase = group.phase,
    poisson = group.poisson,
    seed = random
      .new(settings.seed, "arrivals", turn.draw, settings.shard.index, group.first_connection)
      :int(0, 1 << 52),
    has_waits = group.users ~= nil or group.deferred,
    logged = turn.is_logged,
    deferred = group.deferred,
  } --[[@as benchbox.WindowPlan]])
end

---@param side benchbox.Side
---@param part benchbox.Part
---@param so_far? boolean Its threads may still be at work.
---@return benchbox.Tally[]
local function tally_queries(side, part, so_far)
  return json.array(tables.map(side.executor.queries, function(query, index)
    if not tables.find(part.ids, query.id) and part.group.name then return nil end
    local own = part.window:tally(index, so_far)
    local unsorted = own.failed > 0 and { class = "other", count = own.failed, message = "not yet sorted by class" }
    local failures = not so_far and tables.map(part.tallies, function(tally) return tally.failures[index] end)
    return {
      id = query.id,
      histogram = own.latency:export(),
      service_histogram = own.service:export(),
      unanswered_histogram = own.unanswered:export(),
      rows = own.rows,
      retries = own.retries,
      failures = stage_report.add_failures(failures or { { unsorted or nil } }),
    }
  end))
end

---@param report table Gets what the part's threads and its window know once they have finished.
---@param part benchbox.Part
local function add_totals(report, part)
  local group, busiest_ns, cpu_ns, skipped, outages = part.group, 0, 0, 0, {}
  local lateness, elapsed_ns, unsent, drain_ns = part.window:totals()
  for _, tally in ipairs(part.tallies) do
    busiest_ns, cpu_ns, skipped = math.max(busiest_ns, tally.cpu_ns), cpu_ns + tally.cpu_ns, skipped + tally.skipped
    report.reconnects = report.reconnects + tally.reconnects
    report.pipelines = pipeline.how_both(report.pipelines, tally.pipelines)
    report.partly_prepared = report.partly_prepared or tally.partly_prepared
    report.abandoned_connections = report.abandoned_connections + tally.abandoned
    tables.append(outages, tally.outages)
  end
  report.duration_ms, report.drain_ms = units.ms(elapsed_ns), units.ms(drain_ns)
  report.outages, report.unrun = gaps.of(outages, part.window:start_ns()), group.deferred and unsent or nil
  report.rate = group.rate
    and {
      target_per_s = group.rate + 0.0,
      from_per_s = group.ramp and group.ramp.from,
      to_per_s = group.ramp and group.ramp.to,
      arrivals = group.poisson and "poisson" or nil,
      sent = lateness:count() - skipped,
      unsent = unsent + skipped,
    }
  report.client.cpu_ms = units.round(cpu_ns / 1e6, 3)
  -- A deferred group's threads wait on after its last request, if it had any.
  local running_ns = group.deferred and clock.now_ns() - part.window:start_ns() or elapsed_ns
  report.client.busiest_thread_percent = units.round(math.min(100 * busiest_ns / math.max(running_ns, 1), 100), 1)
  report.client.lateness_histogram = lateness:export()
end

---@param side benchbox.Side
---@param parts benchbox.Part[]
---@param watcher benchbox.Watcher
---@param began { unix_ns: integer, cpu_ns: integer }
---@param so_far? boolean
---@return benchbox.StageReport
local function report_on(side, parts, watcher, began, so_far)
  local start_ns, cpu_ms = parts[1].window:start_ns(), units.round((clock.cpu_ns() - began.cpu_ns) / 1e6, 3)
  local reports = tables.map(parts, function(part)
    local group = part.group
    local report = {
      name = group.name,
      on = group.on,
      deferred = group.deferred,
      connections = group.connections,
      users = group.users,
      threads = group.threads,
      prepared = group.prepared,
      timestamp = units.timestamp(began.unix_ns),
      duration_ms = units.ms(watcher.sampled_ns),
      drain_ms = 0.0,
      reconnects = 0,
      abandoned_connections = 0,
      client = { embedded = part.is_embedded, cpu_ms = 0.0, busiest_thread_percent = 0.0 },
      queries = tally_queries(side, part, so_far),
    }
    if not so_far then add_totals(report, part) end
    return report
  end)
  local stage = parts[1].group.name and stage_sum.of_groups(reports, tables.pluck(side.executor.queries, "id"))
    or reports[1]
  for index, part in ipairs(stage.groups and parts or {}) do
    local own = stage.groups[index]
    own.series = so_far and part.series.points or part.series.finish(own.duration_ms / 1000)
  end
  -- A deferred group may have worked on after the stage.
  local longest_ms = stage_report.fold(stage.groups or { stage }, "duration_ms", math.max)
  stage.series = so_far and watcher.series.points or watcher.series.finish(longest_ms / 1000)
  stage.client.cpu_ms, stage.client_pauses = cpu_ms, gaps.of(pauses.since(start_ns), start_ns)
  return stage_report.finish(stage)
end

---@param side benchbox.Side
---@param report benchbox.StageReport
---@param firings benchbox.Firing[]
---@param start_ns integer
local function add_events(side, report, firings, start_ns)
  table.sort(firings, function(a, b) return a.started_ns < b.started_ns end)
  report.events = json.array(tables.map(firings, function(firing)
    local problem = firing.problem and worker_pool.restore_error(firing.problem)
    local text = problem and measurements.describe(problem) or {}
    if problem and not side.failed_events[firing.id] then
      side.failed_events[firing.id], problem.message = true, ("'%s': %s"):format(firing.id, problem.message)
      side:fail("event", problem)
    end
    return {
      id = firing.id,
      at_s = units.round((firing.started_ns - start_ns) / 1e9, 3),
      duration_ms = units.ms(firing.ended_ns - firing.started_ns),
      status = problem and "FAILED" or "SUCCESS",
      message = text.message,
      detail = text.detail,
    }
  end))
  stage_report.mark_events(report)
end

---Gives the deferred groups a while to catch up.
---@param parts benchbox.Part[]
---@param meanwhile fun(): number
local function await_deferred(parts, meanwhile)
  local ended_ns = clock.now_ns()
  for _, part in ipairs(parts) do
    if part.group.deferred then
      part.window:close_queue()
      part.tallies = part.workers:collect(function()
        if clock.now_ns() - ended_ns > part.drain_seconds * 1e9 then part.window:abort() end
        return meanwhile()
      end)
    end
  end
end

---@param side benchbox.Side
---@param crew benchbox.Crew
---@param stage benchbox.Stage What the crew's groups are to do in this window.
---@param turn benchbox.Turn
---@return benchbox.StageReport report
---@return benchbox.Noted noted
---@return benchbox.Error? fault
return function(side, crew, stage, turn)
  ---@type benchbox.Part[]
  local parts, queues = {}, {}
  local _ <close> = finally(function()
    side.unfinished_window = nil
    for _, part in ipairs(parts) do
      part.window:abort()
      part.window:close()
    end
  end)
  for position, team in ipairs(crew.teams) do
    local group = tables.merge(stage.groups[position], { threads = team.group.threads, prepared = team.group.prepared })
    parts[position] = tables.merge(team, { group = group, window = new_window(side, group, turn) })
    for _, id in ipairs(group.deferred and team.ids or {}) do
      queues[id] = position
    end
  end
  local ids = tables.map(parts, function(part) return part.window:id() end)
  for position, part in ipairs(parts) do
    part.workers:order({
      action = "prepare",
      windows = ids,
      position = position,
      queues = queues,
      group = part.group,
      draw = turn.draw,
    })
  end
  progress.show(turn.title, true)

  -- It stays open for as long as any group runs, whichever ends first.
  local clockwork <close> = windows.new({ queries = 1, threads = 1 })
  local start_ns = clock.now_ns() + LEAD_NS + LEAD_NS_PER_CONNECTION * stage.connections
  local began = { unix_ns = clock.unix_ns() + start_ns - clock.now_ns(), cpu_ns = clock.cpu_ns() }
  local _ <close> = finally(function() clockwork:abort() end)
  clockwork:open(start_ns)
  for _, part in ipairs(parts) do
    part.window:open(start_ns)
  end
  local watcher, events = watchers.new(side, parts, stage, turn), turn.is_warm_up and {} or crew.events
  for _, part in ipairs(parts) do
    part.workers:send({ action = "drive" })
  end
  for _, workers in ipairs(events) do
    local to_s = stage.seconds and turn.from_s + stage.seconds
    workers:send({
      action = "drive",
      window = clockwork:id(),
      windows = ids,
      queues = queues,
      draw = turn.draw,
      from_s = turn.from_s,
      to_s = to_s,
    })
  end
  function side.unfinished_window()
    return watcher.sampled_ns > 0 and report_on(side, parts, watcher, began, true) or nil
  end
  local function look()
    local due_s = watcher.look()
    if not turn.is_warm_up then turn.save() end
    return due_s
  end
  local function await_events(meanwhile)
    -- With a duration, an event knows the end itself; and a slow rate may leave the groups idle well before it.
    if parts[1].window:is_stopped() or not stage.seconds then clockwork:abort() end
    return tables.map(events, function(workers) return workers:collect(meanwhile)[1] end)
  end
  for _, part in ipairs(parts) do
    part.tallies = not part.group.deferred and part.workers:collect(look) or nil
  end
  -- An event that is under way may still defer something.
  local outcomes = next(queues) and await_events(look)
  await_deferred(parts, look)
  watcher.look_last()

  local report, noted, firings, fault = report_on(side, parts, watcher, began), {}, {}, nil
  for _, part in ipairs(parts) do
    for _, tally in ipairs(part.tallies) do
      journal.add(noted, tally.noted)
      if not turn.is_warm_up then streams.add(side.streams, tally.streams) end
      fault = fault or tally.fault
    end
  end
  for _, outcome in ipairs(outcomes or await_events()) do
    journal.add(noted, outcome.noted)
    tables.append(firings, outcome.firings)
  end
  if events[1] then add_events(side, report, firings, start_ns) end
  return report, noted, fault and worker_pool.restore_error(fault)
end
