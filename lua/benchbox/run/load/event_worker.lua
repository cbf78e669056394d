---The thread of one event, which has a connection of its own from when it first needs one.
local clock = require("benchbox.clock")
local contexts = require("benchbox.run.context")
local executors = require("benchbox.run.executor")
local serialize = require("benchbox.util.serialize")
local sources = require("benchbox.run.load.sources")
local tables = require("benchbox.util.tables")
local traffic = require("benchbox.scenario.traffic")
local windows = require("benchbox.window")
local worker_loop = require("benchbox.run.load.worker_loop")

local NAP_SECONDS <const> = 0.05

---@type benchbox.Executor, benchbox.PlannedEvent, string[]
local executor, event, query_ids

---@class benchbox.Firing
---@field id string
---@field started_ns integer
---@field ended_ns integer
---@field problem? benchbox.Error

---Whole numbers, so that an event on the border of two rounds belongs to just one.
---@param seconds? number
---@return number
local function to_ns(seconds) return seconds and math.floor(seconds * 1e6 + 0.5) * 1000 or math.huge end

local actions = {}

function actions.connect(order)
  event = order.event
  executor = executors.new(order.run_spec, order.number, { on = event.on })
  query_ids = tables.pluck(executor.queries, "id")
  local written = traffic.resolve(executor.definition, "events", order.run_spec.source, executor.ctx) or {}
  for _, own in ipairs(written) do
    if own.id == event.id then
      executor:take_instead({ id = own.id, sql = own.sql, run = own.run, weight = 1, allowed = {} })
    end
  end
  executor:disconnect_until_used()
  if order.states then executor.ctx.state = serialize.decode(order.states[1])[1] end
end

function actions.states() return contexts.pack_states({ executor.ctx.state }) end

---Fires it at each of its times from `from_s` up to `to_s` of the stage. One that comes while it still runs is left out.
function actions.drive(order)
  local window <close> = windows.hold(order.window)
  local firings, ctx = {}, executor.ctx
  local at_ns, every_ns, from_ns = to_ns(event.at_s), math.max(to_ns(event.every_s), 1), to_ns(order.from_s)
  executor.journal.noted = {}
  function executor.journal.queue(id, queued_ns, values)
    if not order.queues[id] then return end
    local deferred <close> = windows.hold(order.windows[order.queues[id]])
    deferred:defer(tables.find(query_ids, id) --[[@as integer]], queued_ns, values)
  end
  ctx.random:seed(ctx.seed, order.draw, "event", event.id)
  local function skip_to(time_ns)
    if at_ns >= time_ns then return end
    at_ns = event.every_s and at_ns + every_ns * math.ceil((time_ns - at_ns) / every_ns) or math.huge
  end
  skip_to(from_ns)
  while at_ns < to_ns(order.to_s) and sources.sleep_until(window, window:start_ns() + at_ns - from_ns, NAP_SECONDS) do
    -- The server may have been restarted since the last time.
    executor:look_for_loss()
    if executor.session:state() == "lost" then executor:disconnect_until_used() end
    if executor.queries[1].sql then executor:connect_if_deferred() end
    local started_ns = clock.now_ns()
    local problem = executor:run(1, #firings + 1).problem
    firings[#firings + 1] = { id = event.id, started_ns = started_ns, ended_ns = clock.now_ns(), problem = problem }
    skip_to(math.max(from_ns + clock.now_ns() - window:start_ns(), at_ns + 1))
  end
  return { firings = firings, noted = executor.journal.noted }
end

return worker_loop(actions, function()
  if executor then executor:close() end
end)
