---One platform or variant in a run: its set-up and teardown, and all that was found out about it.
local assemble = require("benchbox.result.assemble")
local clock = require("benchbox.clock")
local contexts = require("benchbox.run.context")
local errors = require("benchbox.util.errors")
local executors = require("benchbox.run.executor")
local exit = require("benchbox.util.exit")
local finally = require("benchbox.util.finally")
local frozen = require("benchbox.frozen")
local fs = require("benchbox.fs")
local interrupt = require("benchbox.interrupt")
local load_parts = require("benchbox.run.part_loaders")
local null = require("benchbox.system").null
local paths = require("benchbox.util.paths")
local progress = require("benchbox.run.progress")
local protect = require("benchbox.util.protect")
local scenario = require("benchbox.scenario")
local settings_of = require("benchbox.db.settings")
local sharing = require("benchbox.run.sharing")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")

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
---@field problems { phase: string, problem: benchbox.Error, query_id?: string }[] Those that are not in `samples`.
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
---@field observers? { tick?: fun(tick: table), requests?: fun(lines: string, dropped: integer) }[]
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

---@param self benchbox.Side
---@param path string From the working folder, whereas `db:script` starts at the scenario's.
---@param may_be_trimmed? boolean
local function run_script(self, path, may_be_trimmed)
  local is_same = self.session.folder == "."
  self.session:run_script(is_same and path or paths.resolve(fs.real_path(".") or ".", path), may_be_trimmed)
end

---@param self benchbox.Side
---@param section "setup"|"teardown"
local function run_sql(self, section)
  local db, file = self.session.db, self.executor.sql_file
  for _, statement in ipairs(file and file[section] or {}) do
    if statement.is_dump then
      run_script(self, statement.file, statement.may_be_trimmed)
    else
      local count, problem = db:send(statement.sql)
      if not count then
        problem.where = statement.file .. ":" .. statement.line
        error(problem)
      end
    end
  end
end

---@param self benchbox.Side
---@param section "setup"|"teardown"
---@return string[] paths From the command line.
local function scripts_of(self, section) return (self.run_spec.source.scripts or {})[section] or {} end

---@param self benchbox.Side
---@param section "setup"|"teardown"
---@return boolean
local function has_work(self, section)
  local file = self.executor.sql_file
  return (self.definition[section] or file and file[section][1] or scripts_of(self, section)[1]) ~= nil
end

---Raises on failure, as does the next.
function Side:run_set_up()
  for _, path in ipairs(scripts_of(self, "setup")) do
    run_script(self, path)
  end
  if self.definition.setup then self.definition.setup(self.session.db, self:context_for("setup")) end
  run_sql(self, "setup")
end

function Side:run_teardown()
  run_sql(self, "teardown")
  if self.definition.teardown then self.definition.teardown(self.session.db, self:context_for("teardown")) end
  for _, path in ipairs(scripts_of(self, "teardown")) do
    run_script(self, path)
  end
end

---What stands in for set-up's settings when set-up is skipped.
---@param self benchbox.Side
---@return benchbox.Setting[]
local function settings_in_file(self)
  local file, found = self.executor.sql_file, {}
  for _, statement in ipairs(file and file.setup or {}) do
    found[#found + 1] = self.adapter.dialect.is_setting(statement.sql) and { set = statement.sql } or nil
  end
  return found
end

---@param self benchbox.Side
local function warn_of_lost_settings(self)
  local repeated, lost = table.concat(tables.pluck(settings_in_file(self), "set"), "\n"):lower(), {}
  for _, change in ipairs(self.run_spec.session_settings) do
    if not repeated:find((change.name or change.set):lower(), 1, true) then
      lost[#lost + 1] = change.name or "a setting"
    end
  end
  local text = "set-up changed %s, which a later run without set-up will not have; do that in the 'session' hook"
  if lost[1] then terminal.report("warning", self:prefixed(text:format(table.concat(lost, ", ")))) end
end

---@return boolean ok
function Side:set_up()
  if not has_work(self, "setup") then
    self.is_set_up = self:attempt("setup", function() end)
    return true
  end
  progress.show(self:prefixed("setting up"), true)
  self.is_set_up = self:attempt("setup", function()
    local changes = self.session.log:watch()
    function self.session.load_parts(...)
      return load_parts(tables.merge(self.run_spec, { session_settings = changes() }), ...)
    end
    self:run_set_up()
    if self.session:state() == "transaction" then errors.fault("set-up left a transaction open") end
    self.run_spec.session_settings = changes()
  end)
  self.session.load_parts = nil
  self.tables_set_up, self.scripts_hash = tables.merge(self.session.ledger.tables), self.session.ledger.scripts_hash
  self.observation_is_stale = not self.adapter.billed
  if not self.run_spec.settings.phases.run then warn_of_lost_settings(self) end
  return self.is_set_up
end

---A setting made in set-up reaches only one connection. This gives it to the others, and to the bundle.
---@return boolean ok
function Side:share_settings()
  local run_spec, first = self.run_spec, self.shares_database_with or self
  run_spec.session_settings = run_spec.settings.phases.setup and first.run_spec.session_settings
    or settings_in_file(self)
  self.observation_is_stale = first.observation_is_stale or run_spec.session_settings[1] ~= nil
  return self:attempt("settings", function()
    local db, changes = self.session.db, run_spec.session_settings
    local made_them = first == self and run_spec.settings.phases.setup
    settings_of.apply(db, made_them and settings_of.pending(changes) or changes)
    if changes[1] then settings_of.apply(db, self.hook_settings) end -- The variant's must win.
    sharing.warn_if_evened_out(self)
    sharing.check_pooling(self)
  end)
end

---@return boolean ok
function Side:share_context()
  local _ <close> = self.definition.context and finally(frozen.release_originals)
  return not self.definition.context
    or self:attempt("context", function()
      local changes, run_spec = self.session.log:watch(), self.run_spec
      local data = self.definition.context(self.session.db, self:context_for("context"))
      local made = changes()
      run_spec.session_settings =
        table.move(made, 1, #made, #run_spec.session_settings + 1, tables.merge(run_spec.session_settings))
      self.observation_is_stale = self.observation_is_stale or made[1] ~= nil
      sharing.check_pooling(self)
      local ok, shared = pcall(frozen.new, data == nil and {} or data)
      if not ok then
        errors.fault("%s: what 'context' returned cannot be shared: %s", self.run_spec.source.path, shared)
      end
      local scale_of = (self.definition.internals or {}).scale_of
      if scale_of then run_spec.settings = tables.merge(run_spec.settings, { scale = scale_of(data) + 0.0 }) end
      self.run_spec.data = shared
      self.executor.ctx.data = contexts.shared_data(shared)
    end)
end

---Clean-up that follows Ctrl-C goes on in spite of it, but not for long.
---@param phase string
---@param fn function
---@return boolean ok
function Side:clean_up(phase, fn)
  local function attempt()
    return self:attempt(phase, function()
      local reach = (self.run_spec.settings.stages or self.has_restless_server) and self.ping or self.revive
      if not reach(self) then error(errors.new("connection", "the platform cannot be reached")) end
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

function Side:verify()
  if not self.definition.verify or interrupt.reason() then return end
  progress.show(self:prefixed("verifying"), true)
  local problems_before = #self.problems
  self.verified = self:clean_up("verify", function()
    local answer = table.pack(self.definition.verify(self.session.db, self:context_for("verify")))
    -- Where a platform has no booleans, a false condition is 0.
    local wrong = answer[1] == null and "NULL" or (not answer[1] or answer[1] == 0) and tostring(answer[1])
    if answer.n > 0 and wrong then
      error(errors.new("wrong_answer", tostring(answer[2] or ("the hook returned %s"):format(wrong))))
    end
  end)
  if interrupt.reason() and #self.problems == problems_before and not self.verified then
    self.verified, self.cut_short = nil, self.cut_short or interrupt.reason()
  end
end

function Side:tear_down()
  if not has_work(self, "teardown") then return end
  progress.show(self:prefixed("tearing down"), true)
  self:clean_up("teardown", function() self:run_teardown() end)
end

---@return boolean
function Side:takes_turns()
  local variant = self.executor.variant or {}
  return (variant.setup or variant.teardown or self.global_settings[1]) ~= nil
end

---@param self benchbox.Side
local function enter_variant(self)
  local session, variant = self.session, self.executor.variant or {}
  settings_of.apply(session.db, self.global_settings, true)
  if not variant.setup then return end
  session:set_logging(true)
  local _ <close> = finally(function() session:set_logging(false) end)
  local changes = session.log:watch()
  variant.setup(session.db, self.executor.ctx)
  -- It may have restarted the server.
  if not self:ping() then error(errors.new("connection", "the platform cannot be reached")) end
  self.run_spec.variant_settings = changes()
  settings_of.apply(session.db, settings_of.pending(self.run_spec.variant_settings))
  sharing.check_pooling(self)
end

---Runs `fn` between the variant's own set-up and teardown. The settings that it made end with it.
---@param fn function
---@return boolean ok False if either of them failed.
function Side:within_variant(fn)
  if self.has_restless_server then self:ping() end
  if not self:takes_turns() then return self:attempt("run", fn) end
  local variant, db, ctx = self.executor.variant or {}, self.session.db, self.executor.ctx
  if not self:revive() then return false end
  if not self:attempt("variant setup", enter_variant, self) then
    local global = self.global_settings
    if global[1] then self:clean_up("variant teardown", function() settings_of.undo(db, global) end) end
    return false
  end
  local ok = self:attempt("run", fn)
  local changes = self.run_spec.variant_settings or {}
  self.run_spec.variant_settings = nil
  if not (variant.teardown or changes[1] or self.global_settings[1]) then return ok end
  return self:clean_up("variant teardown", function()
    if variant.teardown then variant.teardown(db, ctx) end
    settings_of.undo(db, changes)
    settings_of.undo(db, self.global_settings)
  end) and ok
end

---The order of one round. It is reversed each time, so that neither drift nor going first favours a side.
---@param sides benchbox.Side[]
---@param round integer
---@return benchbox.Side[]
function side.in_turn(sides, round)
  local order = {}
  for index in ipairs(sides) do
    order[index] = sides[round % 2 == 1 and index or #sides + 1 - index]
  end
  return order
end

return side
