---Times a trivial statement, for the round-trip floor.
local batches = require("benchbox.run.batches")
local clock = require("benchbox.clock")
local errors = require("benchbox.util.errors")
local probe_policy = require("benchbox.scenario.probe_policy")
local protect = require("benchbox.util.protect")
local requests = require("benchbox.requests")
local units = require("benchbox.util.units")

local probe = {}

---Plain data.
---@class benchbox.ProbeResult
---@field times_ns? integer[]
---@field problem? benchbox.Error

---Stands in for the executor, whose own queries these are not.
local FAILURES = { settle_failure = function(_, raised) return protect.problem_of(raised) end }

---@param executor benchbox.Executor
---@param spec benchbox.ProbeSpec
---@param statement benchbox.Requests
---@return integer[] times_ns
local function take_samples(executor, spec, statement)
  local db, times_ns = executor.session.db, {}
  assert(executor:connect_if_deferred())
  if db:state() == "lost" then error(errors.new("connection", "the connection was lost")) end
  if executor.prepared then executor.session:reuse_statements(false) end
  while #times_ns < spec.samples do
    assert(clock.check())
    if spec.run then
      local started_ns = clock.now_ns()
      spec.run(db, executor.ctx)
      times_ns[#times_ns + 1] = clock.now_ns() - started_ns
    else
      local outcomes = batches.run(statement, 0, spec.samples - #times_ns)
      for outcome in outcomes do
        times_ns[#times_ns + 1] = outcome.ns or error(outcome.problem)
      end
    end
  end
  assert(clock.check())
  return times_ns
end

---Does what can be done ahead, as the first round trips after any work of the client's are slow.
---@param executor benchbox.Executor The one that does the work.
---@return fun(): benchbox.ProbeResult run Never raises: a failed probe does not fail a run.
function probe.prepare(executor)
  local session = executor.session
  local spec = probe_policy.choose(executor.definition, session.adapter)
  local seconds = assert(units.seconds(spec.timeout))
  local statement = requests.new(FAILURES, session.sender, executor.ctx, protect.note, session.db, 1)
  statement:define(1, { id = "probe", sql = spec.statement, weight = 1, allowed = {} })
  return function()
    local ok, result = session:call_within(seconds, take_samples, executor, spec, statement)
    if ok then return { times_ns = result } end
    session:roll_back()
    return { problem = result }
  end
end

---@param executor benchbox.Executor
---@return benchbox.ProbeResult
function probe.run(executor) return probe.prepare(executor)() end

return probe
