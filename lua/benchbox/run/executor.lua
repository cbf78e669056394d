---Runs a scenario's queries on one session, from a copy of the scenario that is loaded afresh for it.
local adapters = require("benchbox.platform.adapter")
local answer = require("benchbox.scenario.answer")
local connector = require("benchbox.run.connector")
local contexts = require("benchbox.run.context")
local errors = require("benchbox.util.errors")
local journals = require("benchbox.run.journal")
local pipeline = require("benchbox.db.pipeline")
local plan = require("benchbox.run.load.plan")
local protect = require("benchbox.util.protect")
local random = require("benchbox.random")
local requests = require("benchbox.requests")
local scenario = require("benchbox.scenario")
local scenario_options = require("benchbox.scenario.options")
local sessions = require("benchbox.db.session")
local suggest = require("benchbox.util.suggest")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")

local executor = {}

local SAME_DRAWS <const> = " (the sides draw the same values from ctx.random, and write to one database;"
  .. " for a key of its own, use ctx.random:uuid() or ctx:unique())"

---All that an executor is made from. Plain data.
---@class benchbox.RunSpec
---@field source benchbox.Source
---@field settings benchbox.Settings
---@field target benchbox.Target
---@field targets table<string, benchbox.Target> The further ones.
---@field context benchbox.ConnectContext
---@field variant? integer
---@field side integer From 1.
---@field shares_database? boolean With another side.
---@field session_settings benchbox.Setting[] Those that set-up made, which every connection needs.
---@field variant_settings? benchbox.Setting[] Those that the variant's set-up made, while it is in force.
---@field data? integer What `context` returned, as `frozen.new` numbers it.

---@class benchbox.Executor
---@field run_spec benchbox.RunSpec
---@field definition benchbox.Scenario
---@field variant? benchbox.Variant
---@field queries benchbox.ReadyQuery[]
---@field session benchbox.Session
---@field requests benchbox.Requests
---@field ctx benchbox.Context
---@field reconnects integer
---@field all_ids string[] Of the scenario's queries, chosen or not.
---@field sql_file? benchbox.SqlFile Where the queries came from, if from SQL.
---@field journal benchbox.Journal
---@field on? string The target that its session reaches; nil for the main platform.
---@field has_queries_elsewhere boolean Some are `on` another target.
---@field replacements table<integer, benchbox.ReadyQuery> What `requests` is given in place of those queries.
---@field peers table<string, benchbox.Executor> By target, with "" for the main platform. They share all but a session.
---@field package timeout number
---@field around_variant? fun(hook: function) Calls the variant's session hook.
---@field prepared? boolean Set under load: first as wanted, then as granted.
---@field package defined benchbox.ReadyQuery[] As `requests` has them: a stream replaces their SQL.
---@field stays_in_transaction? boolean Its session hook opened one.
---@field package broken_block? benchbox.Error What ended the transaction that the next queries belong to.
local Executor = tables.merge(connector)
Executor.__index = Executor

---@param self benchbox.Executor
---@param on? string
local function add_session(self, on)
  local run_spec = self.run_spec
  local target = run_spec.targets[on] or run_spec.target
  self.on, self.defined, self.reconnects, self.peers[on or ""] = on, {}, 0, self
  self.session = sessions.new({
    adapter = adapters.of(target),
    options = tables.merge(target.options),
    timeout = self.timeout,
    folder = run_spec.source.folder,
    random = self.ctx.random,
    number = self.ctx.connection,
    reach = function(name) return self:reach(name) end,
    reconnect = function() self:connect_anew() end,
  })
  self.requests = requests.new(self, self.session.sender, self.ctx, protect.note, self.session.db, #self.queries)
  self:define_all()
end

---@param run_spec benchbox.RunSpec
---@param number integer The connection's.
---@param role? { on?: string, only?: string[], timeout?: number, prepared?: boolean } Under load: what its group does.
---@return benchbox.Executor executor Not yet connected.
function executor.new(run_spec, number, role)
  role = role or {}
  local settings, definition, others = run_spec.settings, scenario.load(run_spec.source), {}
  local variant, home =
    run_spec.variant and definition.variants[run_spec.variant], run_spec.targets[role.on] or run_spec.target
  local ctx = contexts.new({ settings = settings, target = home }, number)
  ctx.options, ctx.data =
    tables.merge(ctx.options, scenario_options.of_variant(definition, variant)), contexts.shared_data(run_spec.data)
  random.distinguish(ctx.random, run_spec.side)
  for name, target in pairs(run_spec.targets) do
    others[name] = adapters.of(target)
  end
  local self = setmetatable({
    run_spec = run_spec,
    definition = definition,
    variant = variant,
    ctx = ctx,
    peers = {},
    replacements = {},
    timeout = role.timeout or settings.timeout,
    prepared = role.prepared,
    has_queries_elsewhere = false,
  }, Executor)
  self.queries, self.all_ids, self.sql_file = scenario.queries(
    definition,
    run_spec.source,
    { own = adapters.of(home), others = others },
    ctx,
    settings.queries,
    { side = run_spec.context.id .. run_spec.side, shard = settings.shard }
  )
  for _, query in ipairs(self.queries) do
    if role.only and not tables.find(role.only, query.id) then
      query.weight, query.is_elsewhere = 0, true
    end
    self.has_queries_elsewhere = self.has_queries_elsewhere
      or (query.on or role.on) ~= role.on and not query.is_elsewhere
  end
  add_session(self, role.on)
  self.journal =
    journals.new(ctx, self.session.sender, definition.metrics or {}, plan.deferred_in(settings.stages or {}))
  return self
end

---The same executor, with a connection to that target, which is made when it is first used.
---@param name? string Nil for the main platform.
---@return benchbox.Executor
function Executor:at(name)
  if self.peers[name or ""] then return self.peers[name or ""] end
  local peer = setmetatable(tables.merge(self), Executor)
  peer.around_variant, peer.stays_in_transaction, peer.has_queries_elsewhere = nil, nil, false
  add_session(peer, name)
  peer.session.sender:share_journal(self.session.sender)
  peer:disconnect_until_used()
  return peer
end

---@param index integer
---@return benchbox.Executor executor The one that runs that query.
function Executor:of(index)
  local on = self.queries[index].on
  return on and self:at(on) or self
end

---For `db:on`.
---@param name any
---@return benchbox.Db
function Executor:reach(name)
  if not self.run_spec.targets[name] then
    local known = tables.sorted_keys(self.run_spec.targets)
    errors.fault(
      "db:on names the unknown target '%s'; %s",
      name,
      known[1] and suggest.hint(tostring(name), known) or "the scenario has none"
    )
  end
  local peer = self:at(name)
  if peer.session:state() == "lost" then peer:disconnect_until_used() end
  self.session.sender:note_commit() -- What the hook writes there would not be rolled back.
  return peer.session.db
end

---Makes it run this one query, in place of the scenario's.
---@param query benchbox.ReadyQuery
function Executor:take_instead(query)
  self.queries, self.has_queries_elsewhere = { query }, false
  self:define_all()
end

---@param count integer
function Executor:keep_notes(count) self.journal.keep(count) end

---Sets what a request for the query at `index` does.
---@param index integer
---@param query benchbox.ReadyQuery
function Executor:define(index, query)
  local may_open = query.run or self.session.adapter.dialect.opens_transactions
  local must_end_idle = may_open and not query.block and not self.stays_in_transaction
  self.defined[index] = query
  self.requests:define(index, query, query.expect and query.expect.rows, must_end_idle)
end

function Executor:define_all()
  for index, query in ipairs(self.queries) do
    self:define(index, self.replacements[index] or query)
  end
end

---@param raised any
---@param index integer
---@return benchbox.Error
function Executor:settle_failure(raised, index)
  local problem = protect.problem_of(raised)
  problem.where = problem.where or self.defined[index].where
  local hide_values = self.defined[index].hide_values
  if hide_values then problem.message = hide_values(problem.message) end
  local draws = self.defined[index].params or self.defined[index].run
  if
    problem.class == "constraint"
    and self.run_spec.shares_database
    and draws
    and not problem.message:find(SAME_DRAWS, 1, true)
  then
    problem.message = problem.message .. SAME_DRAWS
  end
  for _, peer in pairs(self.peers) do
    peer.session:roll_back()
  end
  return problem
end

---@param rows integer
---@param index integer
---@return benchbox.Error
function Executor:refuse_row_count(rows, index)
  local difference = answer.count_difference(rows, self.defined[index].expect.rows)
  return self:settle_failure(errors.new("wrong_answer", tostring(difference)), index)
end

---Its writes would be timed without their commit, and then lost.
---@param index integer
---@return benchbox.Error
function Executor:refuse_open_transaction(_, index)
  if self.session:state() == "lost" then return errors.new("connection", "the connection was lost") end
  local advice = self.run_spec.source.maker and "" or "; use db:transaction, or end it in 'after'"
  local complaint = "query '%s' left a transaction open" .. advice
  if not self.queries[index].run then complaint = "query '%s' left a transaction open; is autocommit off?" end
  return self:settle_failure(select(2, pcall(errors.fault, complaint, self.queries[index].id)), index)
end

---@param details? benchbox.Details
---@param index integer
---@return benchbox.Error?
function Executor:find_wrong_values(details, index)
  local ok, difference = protect.call(self.session.inspection.difference, details and details.columns, self.ctx)
  if not difference then return nil end
  local problem = ok and errors.new("wrong_answer", difference) or difference
  if problem.class == "script" and not problem.faulty then problem.class = "wrong_answer" end
  if not problem.faulty then
    problem.quoting = { message = problem.message, stand_in = self.session.inspection.without_values(problem.message) }
  end
  return self:settle_failure(problem, index)
end

---Runs one request outside a load test's loop.
---@param index integer The query's.
---@param iteration integer
---@param reads_values? boolean To check them, so the time is not a measurement.
---@param keeper? benchbox.RowKeeper Is given the rows that are read.
---@return benchbox.Outcome
---@return string? digest Of the values, if they were read and were as expected.
function Executor:run(index, iteration, reads_values, keeper)
  local query, broken, runner = self.queries[index], self.broken_block, self:of(index)
  if runner ~= self then
    runner:revive()
    return runner:run(index, iteration, reads_values, keeper)
  end
  if query.block and broken and query.id ~= query.block.first then
    -- Outside its transaction, a write that was meant to be rolled back would last.
    return { problem = errors.new(broken.class, "not sent, as its transaction had failed"), retries = 0 }
  end
  local inspection = reads_values and query.sql and answer.inspect(self.defined[index].expect, keeper) or nil
  self.session.inspection = inspection
  local outcome = self.requests:run(index, iteration, inspection and inspection.on_row)
  self.broken_block, self.session.inspection = query.block and outcome.problem, nil
  return outcome, inspection and not outcome.problem and inspection.digest() or nil
end

---A failure to observe is recorded as such, and never fails the run.
---@return benchbox.Observation
function Executor:observe()
  local session, adapter = self.session, self.session.adapter
  if not (adapter.observe and self:connect_if_deferred()) then return {} end
  local ok, found =
    session:unlogged(session.call_within, session, adapter.observe_timeout or 1, adapter.observe, session.db)
  if not ok and found.faulty then
    terminal.report("warning", "the adapter's observe failed: " .. protect.describe(found))
  end
  session:roll_back()
  return ok and (type(found) == "table" and found or {}) or { error_class = found.class }
end

---@return string? how They were sent, on any target.
function Executor:pipelines()
  local how
  for _, peer in pairs(self.peers) do
    how = pipeline.how_both(how, peer.session.pipelines)
  end
  return how
end

return executor
