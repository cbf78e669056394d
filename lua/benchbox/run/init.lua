---The flow of a run: connect, observe, set up, measure, probe, explain, tear down, disconnect.
local clock = require("benchbox.clock")
local cold = require("benchbox.run.cold")
local errors = require("benchbox.util.errors")
local evidence = require("benchbox.run.evidence")
local exit = require("benchbox.util.exit")
local finally = require("benchbox.util.finally")
local interrupt = require("benchbox.interrupt")
local load = require("benchbox.run.load")
local pauses = require("benchbox.pauses")
local progress = require("benchbox.run.progress")
local protect = require("benchbox.util.protect")
local serial = require("benchbox.run.serial")
local sharing = require("benchbox.run.sharing")
local steps = require("benchbox.run.steps")
local terminal = require("benchbox.util.terminal")
local turns = require("benchbox.run.turns")
local unreachable = require("benchbox.run.unreachable")

local run = {}

local SAVE_EVERY_NS <const> = 60000000000
local WORTH_SAVING_NS <const> = 1000000000

---@param side benchbox.Side
local function connect(side)
  local title = side.adapter.title
  progress.show("connecting to " .. title, true)
  local ok, problem, reached = side.executor:connect()
  if ok or not problem then return end
  local reason, status = interrupt.reason()
  if reason then exit.raise(status or exit.FAILED, "stopped (%s) while connecting; nothing was measured", reason) end
  local what = reached and "the session hook failed" or "cannot connect to " .. title
  exit.raise(problem.faulty and exit.USAGE or exit.FAILED, "%s: %s", side:prefixed(what), protect.describe(problem))
end

---@param side benchbox.Side
---@param schema string
local function confirm_load(side, schema)
  local question = ("%s bills for loading and storing data, and %s is not loaded yet."):format(
    side.adapter.title,
    schema
  )
  local agreed = terminal.confirm(question .. " Load it?")
  if agreed == nil then exit.usage("%s Add --yes to load it.", question) end
  if not agreed then error(errors.new("other", "the load was declined")) end
end

---@param sides benchbox.Side[]
---@return boolean ready
local function prepare(sides)
  local settings = sides[1].run_spec.settings
  for _, side in ipairs(sides) do
    side:observe()
    if not side:revive() then
      side:fail("setup", unreachable())
      return false
    end
  end
  sharing.find(sides)
  for _, side in ipairs(sides) do
    if side.adapter.billed and not settings.confirmed then
      side.session.confirm_load = function(schema) confirm_load(side, schema) end
    end
    side.is_set_up = not side.shares_database_with and not settings.phases.setup
    if settings.phases.setup and not side.shares_database_with and not steps.set_up(side) then return false end
  end
  for _, side in ipairs(sides) do
    if settings.phases.run and not steps.share_settings(side) then return false end
    -- A teardown on its own may want ctx.data too, and goes on without it.
    if (settings.phases.run or settings.phases.teardown) and not steps.share_context(side) then return false end
  end
  local has_hooks = false
  for _, side in ipairs(sides) do
    has_hooks = has_hooks or turns.are_needed(side)
  end
  for _, side in ipairs(sides) do
    side.session:set_logging(false)
    side.has_restless_server = has_hooks
    side.observation_is_stale = side.observation_is_stale or turns.are_needed(side)
  end
  return not interrupt.reason()
end

---@param sides benchbox.Side[]
---@param save benchbox.Save
---@return boolean complete
local function measure(sides, save)
  local settings = sides[1].run_spec.settings
  if settings.stages then return load.run(sides, save) end
  evidence.listen_serial(sides)
  return serial.run(sides, save)
end

---Once for each database.
---@param sides benchbox.Side[]
local function verify(sides)
  for _, side in ipairs(sides) do
    local first = side.shares_database_with
    if first then
      side.verified = first.verified
    elseif side.durations_ns.measure then
      steps.verify(side)
    end
  end
end

---@param sides benchbox.Side[]
---@return string reason
local function why_cut_short(sides)
  for _, side in ipairs(sides) do
    if side.unreachable then return "connection_lost" end
  end
  return "failure"
end

---What is known of a run as a whole.
---@class benchbox.RunFacts
---@field started_unix_ns integer
---@field elapsed_ns integer

---Writes down what has been measured: at once, or if a minute has passed since the last time.
---@alias benchbox.Save fun(at_once?: boolean)

---Raises only if no connection could be made. Every later failure is recorded in its side.
---@param sides benchbox.Side[]
---@param write_unfinished fun(facts: benchbox.RunFacts)
---@return benchbox.RunFacts
function run.execute(sides, write_unfinished)
  local settings = sides[1].run_spec.settings
  local started_unix_ns, started_ns = clock.unix_ns(), clock.now_ns()
  local function facts() return { started_unix_ns = started_unix_ns, elapsed_ns = clock.now_ns() - started_ns } end
  local saved_ns = started_ns
  local function save(at_once)
    if not at_once and clock.now_ns() - saved_ns < SAVE_EVERY_NS then return end
    write_unfinished(facts())
    saved_ns = clock.now_ns()
  end
  local _ <close> = finally(function()
    for _, side in ipairs(sides) do
      sharing.leave_pool_clean(side)
      side.executor:close()
    end
    terminal.status()
  end)
  math.randomseed(settings.seed)
  pauses.watch()
  for _, side in ipairs(sides) do
    connect(side)
    side:connect_targets()
    if settings.cold then cold.require_disk(side) end
  end

  -- Protected, so that even a fault of ours leads to teardown and a bundle.
  local ok, complete = protect.call(
    function() return prepare(sides) and (not settings.phases.run or measure(sides, save)) end
  )
  if not ok then sides[1]:fail("run", complete) end
  for _, side in ipairs(sides) do
    if not (ok and complete) then side.cut_short = interrupt.reason() or why_cut_short(sides) end
  end
  -- Whoever loses patience with a slow check or teardown keeps the result.
  if sides[1].durations_ns.measure and facts().elapsed_ns > WORTH_SAVING_NS then save(true) end
  verify(sides)
  for _, side in ipairs(ok and complete and sides or {}) do
    evidence.conclude(side)
  end
  for _, side in ipairs(sides) do
    if settings.phases.teardown and side.is_set_up then steps.tear_down(side) end
  end
  return facts()
end

return run
