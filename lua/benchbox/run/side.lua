---One platform or variant in a run: its connection, its failures, and all that was found out about it.
local assemble = require("benchbox.result.assemble")
local clock = require("benchbox.clock")
local executors = require("benchbox.run.executor")
local exit = require("benchbox.util.exit")
local interrupt = require("benchbox.interrupt")
local progress = require("benchbox.run.progress")
local protect = require("benchbox.util.protect")
local records = require("benchbox.util.records")
local scenario = require("benchbox.scenario")
local settings_of = require("benchbox.db.settings")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")
local unreachable = require("benchbox.run.unreachable")

local side = {}

local HURRIED_RECONNECT_SECONDS <const> = 2
local HURRIED_TEARDOWN_SECONDS <const> = 30

---@class benchbox.Sample: benchbox.Outcome
---@field id string
---@field iteration integer 0 is the warm-up.
---@field unanswered_ns? integer How long it waited for a timeout, or to lose its connection.
---@field allowed? boolean The problem is one of `allow_errors`.

---@class benchbox.Verdict
---@field digest? string
---@field inspected? boolean Its values were seen, and were as expected.
---@field wrong? benchbox.Error
---@field judge? string The platform whose saved answer it was checked against.

---@alias benchbox.FurtherTarget { session: benchbox.Session, observation: benchbox.Observation, probe?: benchbox.ProbeResult }

---@class benchbox.Side
---@field label? string In a comparison.
---@field id string Its bundle's.
---@field run_spec benchbox.RunSpec
---@field executor benchbox.Executor
---@field session benchbox.Session The executor's.
---@field adapter benchbox.Adapter
---@field definition benchbox.Scenario The copy for set-up and teardown, apart from the executor's.
---@field shares_database_with? benchbox.Side An earlier side on the same database, whose set-up serves this one too.
---@field observation benchbox.Observation
---@field samples benchbox.Sample[]
---@field answers? benchbox.SideAnswers
---@field verdicts table<string, benchbox.Verdict>
---@field stages benchbox.StageReport[]
---@field streams? table<integer, benchbox.Stream> Of the latest stage, by connection.
---@field problems { phase: string, problem: benchbox.Error }[] Those that are not in `samples`.
---@field waits benchbox.Span[] For the first connection to come back.
---@field outages? benchbox.Gap[] Of a serial run, as is the next.
---@field client_pauses? benchbox.Gap[]
---@field probe? benchbox.ProbeResult
---@field cold? benchbox.ColdResets
---@field durations_ns table<string, integer> By phase.
---@field unfinished_stage? fun(): benchbox.StageReport? What the stage under way has measured so far.
---@field unfinished_window? fun(): benchbox.StageReport? Likewise.
---@field global_settings benchbox.Setting[] Those of the variant's session hook that reach the other variants too.
---@field hook_settings benchbox.Setting[] The others of that hook.
---@field targets table<string, benchbox.FurtherTarget>
---@field evidence benchbox.Evidence
---@field captured table<string, benchbox.SentStatement[]> What each `run` hook sent, to explain it.
---@field noted? benchbox.Noted
---@field measuring_since_ns? integer
---@field metrics? benchbox.Metric[] Of a serial run.
---@field failed_metrics table<string, true> Each is reported once, as is each of the next.
---@field failed_events table<string, true>
---@field observer? { tick: fun(tick: table), requests?: fun(lines: string, dropped: integer) }
---@field notes? { message: string }[]
---@field verified? boolean
---@field search? "found"|"none"|"client_limit"
---@field has_restless_server? boolean Some variant's hooks may restart it.
---@field is_set_up? boolean
---@field tables_set_up? table<string, { rows: integer }> What was loaded by the end of set-up. Queries may load more.
---@field scripts_hash? string Of set-up's SQL scripts.
---@field observation_is_stale? boolean Settings may have changed since it was made.
---@field pooling_checked? boolean
---@field is_pooled? boolean Its settings do not stay with its connections.
---@field unreachable? boolean
---@field cut_short? string
---@field watching? table[] What each output for watching delivered and dropped.
local Side = {}
Side.__index = Side

---@param run_spec benchbox.RunSpec
---@param label? string
---@return benchbox.Side
function side.new(run_spec, label)
  local executor = executors.new(run_spec, 1)
  executor.session.on_progress = progress.show
  executor.session.variant_options = executor.variant and executor.variant.options
  executor.session:set_logging(true)
  local self = setmetatable({
    id = assemble.new_id(),
    global_settings = {},
    hook_settings = {},
    targets = {},
    evidence = {},
    captured = {},
    failed_metrics = {},
    failed_events = {},
    label = label,
    run_spec = run_spec,
    executor = executor,
    session = executor.session,
    adapter = executor.session.adapter,
    definition = scenario.load(run_spec.source),
    observation = {},
    samples = {},
    verdicts = {},
    stages = {},
    problems = {},
    waits = {},
    durations_ns = {},
  }, Side)
  function executor.around_variant(hook)
    local changes = executor.session.log:watch()
    hook()
    self.hook_settings = changes()
    local global = tables.map(self.hook_settings, function(change) return change.shared and change end)
    -- They are in force only during this side's turns.
    if not self.global_settings[1] then self.global_settings = global end
    executor.session:unlogged(settings_of.undo, executor.session.db, global)
  end
  return self
end

---@param message string
---@return string
function Side:prefixed(message) return self.label and self.label .. ": " .. message or message end

---Records and reports a failure outside the queries.
---@param phase string
---@param problem benchbox.Error
function Side:fail(phase, problem)
  if problem.class == "interrupted" and not phase:find("teardown") then return end
  self.problems[#self.problems + 1] = { phase = phase, problem = problem }
  terminal.report("error", self:prefixed(("%s failed: %s"):format(phase, protect.describe(problem))))
end

---@param phase string
---@param fn function
---@param ... any
---@return boolean ok
function Side:attempt(phase, fn, ...)
  local started_ns = clock.now_ns()
  local ok, problem = protect.call(fn, ...)
  self.durations_ns[phase] = (self.durations_ns[phase] or 0) + clock.now_ns() - started_ns
  if not ok then
    self.session:roll_back()
    self:fail(phase, problem)
  end
  return ok
end

---@return table<string, true> ids Of the queries that have timed out outside a load test.
function Side:timed_out()
  local ids = {}
  for _, sample in ipairs(records.distinct(self.samples)) do
    if sample.problem and sample.problem.class == "timeout" then ids[sample.id] = true end
  end
  return ids
end

---@return boolean usable After reconnecting, if the connection was lost.
function Side:revive()
  if self.unreachable or self.session:state() ~= "lost" then return not self.unreachable end
  progress.show(self:prefixed("reconnecting"), true)
  local usable, outage = self.executor:revive(interrupt.reason() and HURRIED_RECONNECT_SECONDS or nil)
  self.unreachable, self.waits[#self.waits + 1] = not usable and not interrupt.reason(), outage
  return usable
end

---Like `revive`, for a connection that has sat idle. The wait is no outage, as nothing is being measured.
---@return boolean usable
function Side:ping()
  self.executor:look_for_loss()
  local count = #self.waits
  local usable = self:revive()
  self.waits[count + 1] = nil
  return usable
end

---A later observation that fails does not replace an earlier one.
---@param found? benchbox.Observation Made on another of its connections.
function Side:observe(found)
  found = found or self.executor:observe()
  if found.settings or not self.observation.settings then self.observation = found end
  self.observation_is_stale = false
end

---A context for the hooks that run once, with random values of their own.
---@param hook string
---@return benchbox.Context
function Side:context_for(hook)
  local settings, ctx = self.run_spec.settings, self.executor.ctx
  ctx.random:seed(settings.seed, hook)
  return tables.merge(ctx, { options = tables.merge(settings.options), iteration = 0 })
end

---Clean-up that follows Ctrl-C goes on in spite of it, but not for long.
---@param phase string
---@param fn function
---@return boolean ok
function Side:clean_up(phase, fn)
  local function attempt()
    return self:attempt(phase, function()
      local reach = (self.run_spec.settings.stages or self.has_restless_server) and self.ping or self.revive
      if not reach(self) then error(unreachable()) end
      self.session:roll_back()
      fn()
    end)
  end
  if interrupt.reason() then return clock.clean_up(HURRIED_TEARDOWN_SECONDS, attempt) end
  return attempt()
end

---Raises if one cannot be reached.
function Side:connect_targets()
  for _, name in ipairs(tables.sorted_keys(self.run_spec.targets)) do
    local executor = self.executor:at(name)
    local ok, problem = executor:connect_if_deferred()
    if problem and not ok then exit.fatal("cannot connect to the target '%s': %s", name, protect.describe(problem)) end
    self.targets[name] = { session = executor.session, observation = executor:observe() }
  end
end

return side
