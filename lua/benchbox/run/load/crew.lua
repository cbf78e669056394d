---The threads and connections of one turn: a team for each group, and a thread for each event.
local adapters = require("benchbox.platform.adapter")
local plan = require("benchbox.run.load.plan")
local progress = require("benchbox.run.progress")
local protect = require("benchbox.util.protect")
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")
local worker_pool = require("benchbox.run.load.worker_pool")

local crew = {}

local LEAST_DRAIN_SECONDS <const> = 30

---@class benchbox.Team
---@field group benchbox.Group With the threads that it got, and whether it prepares.
---@field ids string[] Its queries.
---@field workers benchbox.Workers
---@field is_embedded boolean
---@field drain_seconds number How long a deferred group may go on after the others.

---@class benchbox.Crew
---@field teams benchbox.Team[]
---@field events benchbox.Workers[]
local Crew = {}
Crew.__index = Crew

---@param self benchbox.Crew
---@return benchbox.Workers[]
local function all_workers(self) return tables.append(tables.pluck(self.teams, "workers"), self.events) end

function Crew:__close()
  for _, workers in ipairs(all_workers(self)) do
    workers:__close()
  end
end

---@param side benchbox.Side
---@param stage benchbox.Stage
---@param group benchbox.Group
---@return benchbox.ReadyQuery[]
function crew.queries_of(side, stage, group)
  return tables.map(
    side.executor.queries,
    function(query) return plan.runs(stage, group, query.id) and query or nil end
  )
end

---@return benchbox.Crew
function crew.new() return setmetatable({ teams = {}, events = {} }, Crew) end

---@param side benchbox.Side
---@param stage benchbox.Stage
---@param turn benchbox.Turn
function Crew:connect(side, stage, turn)
  local run_spec, states = side.run_spec, turn.states or {}
  local order = { action = "connect", run_spec = run_spec, verbose = protect.verbose, patient = not turn.first }
  progress.show(("%s, making %s"):format(turn.title, units.plural(stage.connections, "connection")), true)
  for position, group in ipairs(stage.groups) do
    local queries, blocks = crew.queries_of(side, stage, group), false
    for _, query in ipairs(queries) do
      blocks = blocks or adapters.of(run_spec.targets[query.on or group.on] or run_spec.target).blocking == true
    end
    group = tables.merge(group, { threads = blocks and group.connections or nil })
    local team = {
      group = group,
      ids = tables.pluck(queries, "id"),
      workers = worker_pool.start(group.threads, "benchbox.run.load.worker"),
      is_embedded = blocks,
      drain_seconds = math.max(stage.seconds or 0, LEAST_DRAIN_SECONDS),
    }
    self.teams[position] = team
    group.prepared =
      team.workers:order(tables.merge(order, { group = group, ids = team.ids, states = states[position] }))[1]
  end
  for index, event in ipairs(run_spec.settings.shard.index == 1 and run_spec.settings.events or {}) do
    self.events[index] = worker_pool.start(1, "benchbox.run.load.event_worker")
    self.events[index]:order(
      tables.merge(order, { event = event, number = stage.connections + index, states = states[#self.teams + index] })
    )
  end
end

---Each round has new threads, and `ctx.state` must last for the stage.
---@param states table[] Gets what the next round's `connect` needs.
function Crew:hand_over(states)
  for place, workers in ipairs(all_workers(self)) do
    states[place] = workers:order({ action = "states" })
  end
end

---Gives the order to a connection that measures on the target, if there is one.
---@param side benchbox.Side
---@param target? string Nil for the main platform.
---@param action "probe"|"observe"
---@return any
function Crew:ask(side, target, action)
  for _, team in ipairs(self.teams) do
    for _, query in ipairs(side.executor.queries) do
      if (query.on or team.group.on) == target and tables.find(team.ids, query.id) then
        return team.workers:order({ action = action, on = target }, { only_first = true })[1]
      end
    end
  end
end

return crew
