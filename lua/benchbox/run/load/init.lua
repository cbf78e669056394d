---Coordinates a load test: its stages, their warm-up and, in a comparison, their alternating rounds.
local clock = require("benchbox.clock")
local crews = require("benchbox.run.load.crew")
local drive = require("benchbox.run.load.drive")
local errors = require("benchbox.util.errors")
local evidence = require("benchbox.run.evidence")
local exit = require("benchbox.util.exit")
local interrupt = require("benchbox.interrupt")
local meter = require("benchbox.run.meter")
local pacing = require("benchbox.run.load.pacing")
local plan = require("benchbox.run.load.plan")
local probe = require("benchbox.run.probe")
local progress = require("benchbox.run.progress")
local protect = require("benchbox.util.protect")
local request_log = require("benchbox.run.request_log")
local search = require("benchbox.run.load.search")
local serial = require("benchbox.run.serial")
local stage_sum = require("benchbox.result.stage_sum")
local statistics = require("benchbox.util.statistics")
local system = require("benchbox.system")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")
local turns = require("benchbox.run.turns")
local view = require("benchbox.result.view")
local worker_pool = require("benchbox.run.load.worker_pool")

local load = {}

---One side's turn at one stage.
---@class benchbox.Turn
---@field title string
---@field draw string Names its random values.
---@field stage integer
---@field from_s number How much of the stage this side has run already.
---@field warm_up_share number
---@field first boolean
---@field last boolean It is followed by the probe.
---@field save benchbox.Save
---@field is_logged boolean
---@field is_compared boolean
---@field is_warm_up? boolean
---@field states? table[] Each thread's `ctx.state` tables, by team, if another round of the stage needs them.

---@param side benchbox.Side
---@param team benchbox.Team
---@return integer[] indexes Of the queries that have now had a warm-up execution on the team's first connection.
local function inspect(side, team)
  local indexes = tables.map(serial.unchecked(side), function(index)
    local query = side.executor.queries[index]
    return query.weight > 0 and tables.find(team.ids, query.id) and index or nil
  end)
  if not indexes[1] or side.definition.stream or team.group.deferred then return {} end
  for id, verdict in pairs(team.workers:order({ action = "inspect", indexes = indexes }, { only_first = true })[1]) do
    side.verdicts[id] = verdict
    if verdict.wrong then
      local problem = worker_pool.restore_error(verdict.wrong)
      terminal.report("error", side:prefixed(("query %s: %s"):format(id, protect.describe(problem))))
    end
  end
  return indexes
end

---A timed one has windows of its own, so that neither its samples nor its backlog reach the measurement.
---@param side benchbox.Side
---@param crew benchbox.Crew
---@param stage benchbox.Stage
---@param turn benchbox.Turn
local function warm_up(side, crew, stage, turn)
  local warmup = side.run_spec.settings.warmup
  local is_timed = (warmup.seconds or 0) > 0
  if not is_timed and ((warmup.passes or 0) == 0 or side.definition.stream) then return end
  turn = tables.merge(
    turn,
    { title = turn.title .. ", warming up", draw = "warm-up " .. turn.draw, is_warm_up = true, is_logged = false }
  )
  progress.show(turn.title, true)
  local inspected = tables.map(crew.teams, function(team) return inspect(side, team) end)
  if is_timed then
    local _, _, fault = drive(side, crew, plan.warm_up(stage, warmup.seconds * turn.warm_up_share), turn)
    if fault then error(fault) end
    return
  end
  for position, team in ipairs(crew.teams) do
    if not team.group.deferred then
      team.workers:order({
        action = "warm_up",
        passes = warmup.passes,
        draw = turn.draw,
        inspected = inspected[position],
      })
    end
  end
end

---@param side benchbox.Side
---@param crew benchbox.Crew
local function probe_links(side, crew)
  local function probe_on(target)
    local found = crew:ask(side, target, "probe") or probe.run(side.executor:at(target))
    found.problem = found.problem and worker_pool.restore_error(found.problem)
    return found
  end
  side.probe = probe_on(nil)
  for name, target in pairs(side.targets) do
    target.probe = probe_on(name)
  end
end

---@param side benchbox.Side
---@param stage benchbox.Stage
---@param turn benchbox.Turn
---@param reports benchbox.StageReport[] Gets this turn's, even if it then fails.
local function take_turn(side, stage, turn, reports)
  local settings = side.run_spec.settings
  local crew <close> = crews.new()
  crew:connect(side, stage, turn)
  -- Before the warm-up, whose writes would change what a slower shard reads as its context.
  if turn.first then progress.wait_until(settings.start_at_ns) end
  evidence.listen_during(side, crew, function() warm_up(side, crew, stage, turn) end)
  if side.observation_is_stale then side:observe(crew:ask(side, nil, "observe")) end
  local watch, add_evidence = evidence.monitor_turn(side, crew, turn.is_compared)
  local read_metrics = meter.start(side)
  assert(clock.check())

  local report, noted, fault
  watch(function(stop_watching)
    report, noted, fault = drive(side, crew, stage, turn)
    stop_watching()
    reports[#reports + 1] = report
    side.durations_ns.measure = (side.durations_ns.measure or 0) + math.floor(report.duration_ms * 1e6)
    if turn.last and settings.link_probe then probe_links(side, crew) end
    return report
  end)
  report.metrics = read_metrics(noted)
  add_evidence(report)
  if fault then error(fault) end
  for _, team in ipairs(not interrupt.reason() and crew.teams or {}) do
    team.workers:order({ action = "wind_down" })
  end
  if turn.states and not interrupt.reason() then crew:hand_over(turn.states) end
  local had_outage = report.abandoned_connections + report.reconnects > 0 or report.events
  if had_outage and not interrupt.reason() and not side:ping() then
    error(errors.new("connection", "the connections were lost, and could not be made again"))
  end
end

---@param side benchbox.Side
---@param reports benchbox.StageReport[]
---@param rounds integer
---@param is_whole boolean
---@return benchbox.StageReport?
local function conclude(side, reports, rounds, is_whole)
  for _, report in ipairs(rounds > 1 and reports or {}) do
    meter.derive(side, report.metrics, function() return view.of_stage(report) end, false)
  end
  local stage = reports[1] and (rounds > 1 and stage_sum.of_rounds(reports) or reports[1])
  if stage then meter.derive(side, stage.metrics, function() return view.of_stage(stage) end, is_whole) end
  return stage
end

---@param side benchbox.Side
---@param report benchbox.StageReport
local function fail_unfired_events(side, report)
  local fired = tables.pluck(report.events or {}, "id")
  for _, event in ipairs(report.events and side.run_spec.settings.events or {}) do
    if not tables.find(fired, event.id) then
      side:fail(
        "event",
        errors.new("other", ("'%s' never ran, as the stage ended before %g s"):format(event.id, event.at_s))
      )
    end
  end
end

---@param sides benchbox.Side[]
---@param stages benchbox.Stage[] Each side's.
---@param place { number: integer, title: string, last: boolean }
---@param save benchbox.Save
---@return boolean complete
local function run_stage(sides, stages, place, save)
  local settings, reports, states, complete = sides[1].run_spec.settings, {}, {}, true
  local rounds = #sides > 1 and settings.iterations or 1
  for _, stage in ipairs(stages) do
    rounds = plan.rounds_for(stage, rounds)
  end
  for _, side in ipairs(sides) do
    reports[side], states[side], side.streams = {}, rounds > 1 and {} or nil, {}
    function side.unfinished_stage()
      local own = tables.merge(reports[side])
      own[#own + 1] = side.unfinished_window and side.unfinished_window()
      return own[1] and (rounds > 1 and stage_sum.of_rounds(own) or own[1])
    end
  end
  for round = 1, rounds do
    for _, side in ipairs(turns.order(sides, round)) do
      local stage = stages[side.run_spec.side]
      local run_ms = statistics.sum(tables.pluck(reports[side], "duration_ms"))
      local turn = {
        title = side:prefixed(rounds > 1 and ("%s, round %d/%d"):format(place.title, round, rounds) or place.title),
        draw = ("stage %d round %d"):format(place.number, round),
        stage = place.number,
        from_s = stage.seconds and stage.seconds * (round - 1) / rounds or run_ms / 1000,
        warm_up_share = settings.in_blocks and 1 or 1 / rounds,
        first = place.number == 1 and round == 1 and side == sides[1],
        last = place.last and round == rounds,
        save = save,
        is_logged = request_log.is_wanted(side),
        is_compared = #sides > 1,
        states = states[side],
      }
      complete = complete
        and turns.within_variant(
          side,
          function() take_turn(side, plan.slice(stage, round, rounds), turn, reports[side]) end
        )
        and not interrupt.reason()
    end
    if complete and round < rounds then save() end
  end
  for _, side in ipairs(sides) do
    local report = conclude(side, reports[side], rounds, complete)
    side.stages[#side.stages + 1], side.unfinished_stage = report, nil
    if report and complete then fail_unfired_events(side, report) end
  end
  return complete
end

---@param side benchbox.Side
local function check_mixes(side)
  for _, stage in ipairs(not side.definition.stream and side.run_spec.settings.stages or {}) do
    for _, group in ipairs(stage.groups) do
      local queries = crews.queries_of(side, stage, group)
      for _, query in ipairs(queries) do
        if query.block then
          local text =
            "query '%s' opens a transaction, but a load test picks queries at random; use a 'run' hook with db:transaction"
          exit.usage(text, query.id)
        end
      end
      local weights = tables.pluck(queries, "weight")
      if statistics.sum(weights) == 0 and not group.deferred then
        if not group.name then exit.usage("every query has weight 0, so a load test has nothing to run") end
        exit.usage("group '%s' has nothing to run: its queries have weight 0, or --queries leaves them out", group.name)
      end
      if group.deck and not pacing.deck_of(weights) then
        exit.usage('these weights are too fine for mix = "deck"; give whole numbers')
      end
    end
  end
end

---Refuses, before any work, a scenario that cannot run as a mix.
---@param sides benchbox.Side[]
function load.check(sides)
  if sides[1].run_spec.settings.find_rate then search.check(sides[1].run_spec.settings, #sides) end
  for _, side in ipairs(sides) do
    check_mixes(side)
  end
end

---@param sides benchbox.Side[]
---@param save benchbox.Save
---@return boolean complete
function load.run(sides, save)
  local settings, complete = sides[1].run_spec.settings, true
  system.raise_file_limit()
  for _, side in ipairs(sides) do
    serial.check_remaining(side)
  end
  if settings.find_rate then
    complete = search.run(sides[1], function(stage)
      local number = #sides[1].stages + 1
      if number > 1 then save(true) end
      return run_stage(sides, { stage }, { number = number, title = "search, stage " .. number, last = true }, save)
    end)
  end
  for number in ipairs(not settings.find_rate and settings.stages or {}) do
    local stages = tables.map(sides, function(side) return side.run_spec.settings.stages[number] end)
    local title = #settings.stages > 1 and ("stage %d/%d"):format(number, #settings.stages) or "load"
    complete = complete
      and run_stage(sides, stages, { number = number, title = title, last = number == #settings.stages }, save)
    if complete and number < #settings.stages then save(true) end
  end
  for _, side in ipairs(sides) do
    if settings.link_probe then
      side.probe = side.probe or { problem = errors.new("interrupted", "the run ended early") }
    end
  end
  return complete
end

return load
