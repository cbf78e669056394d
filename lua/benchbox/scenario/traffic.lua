---The form of the keys that shape and judge a run: `load`, `events`, `targets`, `metrics` and `thresholds`.
local exit = require("benchbox.util.exit")
local places = require("benchbox.scenario.place")
local protect = require("benchbox.util.protect")
local suggest = require("benchbox.util.suggest")
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")

local traffic = {}

---@alias benchbox.Pause string|number|{ mean: string|number, max?: string|number }|fun(ctx: benchbox.Context): number

---@class benchbox.LoadSpec
---@field connections? integer
---@field threads? integer
---@field duration? string|number
---@field requests? integer
---@field rate? number|{ from: number, to: number } Requests a second, over all connections.
---@field arrivals? "even"|"poisson"
---@field users? integer
---@field think? benchbox.Pause
---@field keying? benchbox.Pause
---@field mix? "random"|"deck"
---@field connect? "once"|"per_request"
---@field prepared? boolean
---@field groups? table<string, benchbox.GroupSpec>
---@field stages? benchbox.LoadSpec[]

---@class benchbox.GroupSpec: benchbox.LoadSpec
---@field queries? (string|integer)[] All that are not deferred, unless given.
---@field on? string
---@field deferred? boolean It runs what `ctx:defer` queues.

---@class benchbox.Event
---@field at string|number
---@field id string
---@field sql? string
---@field run? benchbox.Hook
---@field every? string|number
---@field on? string

---@class benchbox.MetricSpec
---@field kind? "count"|"distribution"
---@field sql? string
---@field delta? boolean
---@field on? string
---@field value? fun(result: benchbox.HookResult): number?
---@field merge? "sum"
---@field unit? string
---@field better? "higher"|"lower"
---@field headline? boolean

local PAUSE <const> = "string|number|table|function"
local SHAPE = {
  connections = "positive_count",
  threads = "positive_count",
  duration = "duration",
  requests = "positive_count",
  rate = "positive|table",
  arrivals = "name",
  users = "positive_count",
  think = PAUSE,
  keying = PAUSE,
  mix = "name",
  connect = "name",
  prepared = "boolean",
}
local GROUP = tables.merge(SHAPE, { queries = "list", on = "name", deferred = "boolean" })
local STAGE = tables.merge(SHAPE, { groups = "table" })
local EVENT = { at = "string|number", id = "name", sql = "name", run = "function", every = "duration", on = "name" }
local METRIC = {
  kind = "name",
  sql = "name",
  delta = "boolean",
  on = "name",
  value = "function",
  merge = "name",
  unit = "string",
  better = "name",
  headline = "boolean",
}
local CHOICES = {
  arrivals = { "even", "poisson" },
  mix = { "random", "deck" },
  connect = { "once", "per_request" },
  kind = { "count", "distribution" },
  better = { "higher", "lower" },
  merge = { "sum" },
}

traffic.PAUSE_FIELDS = { think = PAUSE, keying = PAUSE }
traffic.METRIC_LIMITS = { min = "number", max = "number" }
traffic.LIMITS = {
  median_ms = "amount",
  p90_ms = "amount",
  p99_ms = "amount",
  max_ms = "amount",
  max_error_rate = "fraction",
  min_throughput = "amount",
}

---@param place benchbox.Place
---@param spec table
---@param fields table<string, string>
---@param label string
local function check_with_choices(place, spec, fields, label)
  place:check(spec, fields, label)
  for key, choices in pairs(CHOICES) do
    if spec[key] and not tables.find(choices, spec[key]) then
      place:at(key):refuse("'%s' in %s must be %s, not '%s'", key, label, table.concat(choices, " or "), spec[key])
    end
  end
end

---@param place benchbox.Place
---@param named table
---@param what string
---@return string[] names
local function names_in(place, named, what)
  for name in pairs(named) do
    if type(name) ~= "string" or name == "" then place:refuse("each %s needs a name as its key", what) end
  end
  return tables.sorted_keys(named)
end

---@param place benchbox.Place
---@param holder table A load, a group or a query.
---@param label string
function traffic.check_pauses(place, holder, label)
  for key in pairs(traffic.PAUSE_FIELDS) do
    local pause = holder[key]
    if type(pause) == "table" then
      place:at(key):check(pause, { mean = "duration", max = "duration" }, ("the '%s' of %s"):format(key, label))
      if not pause.mean then place:at(key):refuse("the '%s' of %s needs a 'mean'", key, label) end
    elseif pause and type(pause) ~= "function" and not units.seconds(pause) then
      place:at(key):refuse("'%s' in %s must be a duration such as \"2s\", { mean, max } or a function", key, label)
    end
  end
end

---@param place benchbox.Place
---@param spec benchbox.LoadSpec
---@param fields table<string, string>
---@param label string
local function check_shape(place, spec, fields, label)
  check_with_choices(place, spec, fields, label)
  traffic.check_pauses(place, spec, label)
  if spec.duration and spec.requests then place:at("requests"):refuse("give 'duration' or 'requests', not both") end
  local ramp = spec.rate
  if type(ramp) == "table" then
    place:at("rate"):check(ramp, { from = "amount", to = "amount" }, "the ramp of " .. label)
    if not (ramp.from and ramp.to and ramp.from + ramp.to > 0) then
      place:at("rate"):refuse("the ramp of %s needs 'from' and 'to', and one of them above 0", label)
    end
  end
  if spec.groups and not next(spec.groups) then place:at("groups"):refuse("'groups' is empty") end
  for _, name in ipairs(names_in(place:at("groups"), spec.groups or {}, "group")) do
    local group, here = spec.groups[name], place:at("groups"):at(name)
    check_shape(here, group, GROUP, ("group '%s'"):format(name))
    local pace = group.rate or group.users or group.requests or group.duration or group.think or group.keying
    if group.deferred and (pace or not group.queries) then
      here:refuse("the deferred group '%s' needs 'queries', and takes its pace and length from ctx:defer alone", name)
    end
  end
end

---@type table<string, fun(place: benchbox.Place, value: table)>
local CHECKS = {}

function CHECKS.load(place, load)
  check_shape(place, load, tables.merge(STAGE, { stages = "list" }), "load")
  if load.stages and #load.stages == 0 then place:at("stages"):refuse("'stages' is empty") end
  for index, stage in ipairs(load.stages or {}) do
    check_shape(place:at("stages"), stage, STAGE, "stage " .. index)
  end
end

function CHECKS.events(place, events)
  if not tables.is_list(events) then place:refuse("'events' must be a list") end
  local seen = {}
  for index, event in ipairs(events) do
    place:check(event, EVENT, "event " .. index)
    if not event.id or seen[event.id] then place:refuse("event %d needs an 'id' of its own", index) end
    seen[event.id] = true
    if not units.seconds(event.at) then place:refuse("event '%s' needs 'at', a time such as \"10s\"", event.id) end
    if (event.sql == nil) == (event.run == nil) then
      place:refuse("event '%s' needs either 'sql' or 'run'", event.id)
    end
  end
end

function CHECKS.thresholds(place, thresholds)
  for id, limits in pairs(thresholds) do
    if traffic.LIMITS[id] and type(limits) ~= "table" then
      place:at(id):refuse("thresholds go by query id, or under 'all': all = { %s = ... }", id)
    end
    place
      :at(id)
      :check(limits, tables.merge(traffic.LIMITS, traffic.METRIC_LIMITS), ("the thresholds of '%s'"):format(id))
  end
end

function CHECKS.targets(place, targets)
  for _, name in ipairs(names_in(place, targets, "target")) do
    if type(targets[name]) ~= "string" then
      place
        :at(name)
        :check(targets[name], { platform = "name", profile = "name", options = "table" }, ("target '%s'"):format(name))
      if not (targets[name].platform or targets[name].profile) then
        place:at(name):refuse("target '%s' needs a 'platform' or a 'profile'", name)
      end
    end
  end
end

function CHECKS.metrics(place, metrics)
  local headline
  for _, name in ipairs(names_in(place, metrics, "metric")) do
    local metric, here, label = metrics[name], place:at(name), ("metric '%s'"):format(name)
    check_with_choices(here, metric, METRIC, label)
    if (metric.kind and 1 or 0) + (metric.sql and 1 or 0) + (metric.value and 1 or 0) ~= 1 then
      here:refuse("%s needs one source: 'kind', 'sql' or 'value'", label)
    end
    if (metric.delta or metric.on) and not metric.sql then
      here:refuse("'delta' and 'on' in %s go with 'sql'", label)
    end
    if metric.merge and not metric.value then here:refuse("'merge' in %s goes with 'value'", label) end
    if metric.headline and not metric.better then here:refuse("the headline %s needs 'better', to rank by", label) end
    if metric.headline and headline then
      here:refuse("only one of '%s' and '%s' can be the headline", headline, name)
    end
    headline = headline or metric.headline and name
  end
end

---Those of the keys that are written as tables.
---@param definition benchbox.Scenario
---@param source benchbox.Source
function traffic.check(definition, source)
  for _, key in ipairs(tables.sorted_keys(CHECKS)) do
    if type(definition[key]) == "table" then CHECKS[key](places.top(source):at(key), definition[key]) end
  end
end

---The value of a key that may be a function of `ctx`.
---@param definition benchbox.Scenario
---@param key "load"|"events"|"thresholds"
---@param source benchbox.Source
---@param ctx benchbox.Context
---@return table?
function traffic.resolve(definition, key, source, ctx)
  if type(definition[key]) ~= "function" then return definition[key] end
  local place, ok, value = places.top(source):at(key), protect.call(definition[key], ctx)
  if not ok then exit.usage("%s", protect.describe(value)) end
  if value ~= nil and type(value) ~= "table" then place:refuse("the function '%s' must return a table", key) end
  if value then CHECKS[key](place, value) end
  return value
end

---@param place benchbox.Place
---@param who string
---@param what string
---@param name any
---@param known string[]
function traffic.require_known(place, who, what, name, known)
  if name == nil or tables.find(known, tostring(name)) then return end
  local hint = known[1] and suggest.hint(tostring(name), known) or "the scenario has none"
  place:refuse("%s names the unknown %s '%s'; %s", who, what, name, hint)
end

return traffic
