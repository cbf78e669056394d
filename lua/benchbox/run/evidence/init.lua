---Collects what the platform can tell of a run: counters, waits, plans and sizes. None of it is timed.
local ask = require("benchbox.run.evidence.ask")
local capture = require("benchbox.run.evidence.capture")
local clock = require("benchbox.clock")
local counters = require("benchbox.run.evidence.counters")
local interrupt = require("benchbox.interrupt")
local json = require("benchbox.json")
local plans = require("benchbox.run.evidence.plans")
local protect = require("benchbox.util.protect")
local sizes = require("benchbox.run.evidence.sizes")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")
local turns = require("benchbox.run.turns")
local waits = require("benchbox.run.evidence.waits")

local evidence = {}

local RECONNECT_SECONDS <const> = 5

---@return benchbox.Lack
local function not_requested() return { collection_status = "not_requested" } end

---@param side benchbox.Side
---@return boolean
local function is_monitored(side)
  local asked = side.run_spec.settings.monitor
  return asked or asked == nil and not side.adapter.billed
end

---Only the server's own word shows that two addresses are two servers.
---@param side benchbox.Side
---@param sides benchbox.Side[]
---@return boolean
local function may_share_server(side, sides)
  local function family(own) return own.adapter.lineage[#own.adapter.lineage] end
  for _, other in ipairs(sides) do
    local a, b = side.observation.server_id, other.observation.server_id
    -- An adapter with no counters may reach a server of any kind.
    local is_related = family(side) == family(other) or not other.adapter.counters
    if other ~= side and not other.session.info.embedded and is_related and not (a and b and a ~= b) then
      return true
    end
  end
  return false
end

---Call it before a serial run warms up.
---@param sides benchbox.Side[]
function evidence.listen_serial(sides)
  for _, side in ipairs(sides[1].run_spec.settings.explain and sides or {}) do
    capture.start(side.executor)
  end
end

---@param side benchbox.Side
---@param crew benchbox.Crew
---@param warm_up fun()
function evidence.listen_during(side, crew, warm_up)
  local function order(step)
    for _, team in ipairs(side.run_spec.settings.explain and crew.teams or {}) do
      local workers = team.workers
      local ok, found = protect.call(workers.order, workers, { action = "capture", step = step }, { only_first = true })
      side.captured = tables.merge(ok and found[1] or nil, side.captured)
    end
  end
  order("start")
  warm_up()
  order("stop")
end

---@param side benchbox.Side
---@return string? work What a serial run does between its measurements, and the counters would include.
local function unmeasured_work(side)
  local settings = side.run_spec.settings
  return settings.cold and "the resets of --cold"
    or settings.in_blocks and "the warm-ups of --order blocks"
    or side.has_restless_server and "the variants' set-up"
    or nil
end

---Call it just before a serial run measures.
---@param sides benchbox.Side[]
---@return fun() finish Call it straight after the probes.
function evidence.count_serial(sides)
  local finishes = {}
  for _, side in ipairs(sides) do
    side.captured = capture.stop(side.executor)
    local shares = { server = may_share_server(side, sides), time = #sides > 1 }
    if not is_monitored(side) then
      side.evidence.counters = not_requested()
    elseif unmeasured_work(side) then
      side.evidence.counters = ask.unavailable(("they would mix %s with the queries"):format(unmeasured_work(side)))
    else
      finishes[side] = counters.start(side, nil, shares)
    end
  end
  return function()
    for _, side in ipairs(sides) do
      side.evidence.counters = finishes[side] and finishes[side]() or side.evidence.counters
    end
  end
end

---Gives one turn of a load test its counters and waits.
---@param side benchbox.Side
---@param crew benchbox.Crew
---@param shares_process boolean With another side.
---@return fun(measure: fun(stop: fun()): benchbox.StageReport) watch `measure` calls `stop` before it probes.
---@return fun(report: benchbox.StageReport) finish
function evidence.monitor_turn(side, crew, shares_process)
  local finish, stop_counting = not_requested, function() end
  local seen = not_requested() ---@type benchbox.Waits
  if is_monitored(side) then
    finish, stop_counting = counters.start(side, crew, { process = shares_process })
  end
  local function watch(measure)
    if not is_monitored(side) or side.run_spec.settings.shard.index > 1 then
      measure(stop_counting)
      return
    end
    seen = waits.during(side, function(stop_sampling)
      return measure(function()
        stop_counting()
        stop_sampling()
      end)
    end)
  end
  return watch, function(report)
    report.counters, report.waits = finish(), seen
  end
end

---By the first side on a database: why a variant may have left it half changed.
---@type table<benchbox.Side, string>
local unsettled = setmetatable({}, { __mode = "k" })

---A turn that is taken for evidence alone, so that what fails in it is a warning and no failure of the run.
---@param side benchbox.Side
---@param collect fun()
---@return string? reason If it went wrong.
local function take_extra_turn(side, collect)
  local reason
  local stand_in = setmetatable({ waits = {} }, { __index = side }) --[[@as benchbox.Side]]
  function stand_in.fail(_, phase, problem)
    reason = reason or ("the %s failed when it ran again for the plans"):format(phase)
    if problem.class == "interrupted" and not phase:find("teardown") then return end
    local text = "the %s failed when it ran again for --explain, and may have left its work half done: %s"
    terminal.report("warning", side:prefixed(text:format(phase, protect.describe(problem))))
  end
  local ok = turns.within_variant(stand_in, collect)
  return not ok and (reason or "the connection was lost") or nil
end

---@param side benchbox.Side
---@param reason string
local function go_without(side, reason)
  local found, lack = side.evidence, ask.unavailable(reason)
  if side.run_spec.settings.explain and not found.plans then
    found.plans =
      json.array(tables.map(side.executor.queries, function(query) return tables.merge(lack, { id = query.id }) end))
  end
  found.sizes = found.sizes or is_monitored(side) and lack or not_requested()
end

---Plans and sizes, which come when all the measuring is over.
---@param side benchbox.Side
function evidence.conclude(side)
  local settings, found, started_ns = side.run_spec.settings, side.evidence, clock.now_ns()
  if interrupt.reason() or side.unreachable or settings.shard.index > 1 then return end
  local function collect()
    local ok, problem = protect.call(function()
      local planned = {}
      if settings.explain then
        if settings.stages then -- The connection has sat idle.
          side.executor:look_for_loss()
          side.executor:revive(RECONNECT_SECONDS)
        end
        found.plans, planned = plans.collect(side)
      end
      found.sizes = is_monitored(side) and sizes.collect(side, planned) or not_requested()
    end)
    if not ok then found.sizes = ask.failure(problem) end
  end
  local first = side.shares_database_with or side
  if unsettled[first] then
    go_without(side, "on another side of this database, " .. unsettled[first])
  elseif not turns.are_needed(side) or not (settings.explain or is_monitored(side)) then
    collect()
  elseif settings.explain then
    unsettled[first] = take_extra_turn(side, collect)
    if unsettled[first] then go_without(side, unsettled[first]) end
  else
    found.sizes = ask.unavailable("the variant's set-up would have to run again, as it does with --explain")
  end
  side.durations_ns.evidence = clock.now_ns() - started_ns
end

return evidence
