---Checks, before any work, that every name in a run stands for something: queries, groups, targets and metrics.
local exit = require("benchbox.util.exit")
local places = require("benchbox.scenario.place")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")
local traffic = require("benchbox.scenario.traffic")

local names = {}

---@param side benchbox.Side
---@param top benchbox.Place
---@param kinds table<string, string> By name, what it stands for. Gets the groups.
local function check_groups(side, top, kinds)
  local targets = tables.sorted_keys(side.run_spec.targets)
  for _, stage in ipairs(side.run_spec.settings.stages or {}) do
    local deferred_by = {}
    for _, group in ipairs(stage.groups[1].name and stage.groups or {}) do
      local name = group.name --[[@as string]]
      local place, who = top:at("groups"):at(name), ("group '%s'"):format(name)
      if name == "all" or (kinds[name] or "group") ~= "group" then
        place:refuse("%s needs another name, as '%s' is taken", who, name)
      end
      kinds[name] = "group"
      traffic.require_known(place, who, "target", group.on, targets)
      if group.queries and not group.queries[1] then place:refuse("%s has no queries", who) end
      for _, id in ipairs(group.queries or {}) do
        traffic.require_known(place, who, "query", id, side.executor.all_ids)
        if group.deferred and deferred_by[id] then place:refuse("two deferred groups name the query '%s'", id) end
        deferred_by[id] = deferred_by[id] or group.deferred
      end
    end
  end
end

---@param side benchbox.Side
---@param top benchbox.Place
---@param kinds table<string, string>
local function check_thresholds(side, top, kinds)
  local limits = side.run_spec.settings.thresholds
  if limits.all and kinds.all then
    terminal.report(
      "warning",
      "the thresholds under 'all' judge all queries together, not the query of that name; rename it"
    )
  end
  for _, id in ipairs(tables.sorted_keys(limits)) do
    local place = top:at("thresholds"):at(id)
    if id ~= "all" then traffic.require_known(place, "a threshold", "query", id, tables.sorted_keys(kinds)) end
    for key in pairs(limits[id]) do
      if (kinds[id] == "metric") ~= (traffic.METRIC_LIMITS[key] ~= nil) then
        local known = tables.sorted_keys(kinds[id] == "metric" and traffic.METRIC_LIMITS or traffic.LIMITS)
        place:refuse("'%s' takes no threshold '%s', only %s", id, key, table.concat(known, ", "))
      end
    end
  end
end

---@param side benchbox.Side
---@param top benchbox.Place
local function check_events(side, top)
  local settings = side.run_spec.settings
  for _, event in ipairs(settings.events) do
    local who = ("event '%s'"):format(event.id)
    traffic.require_known(top:at("events"), who, "target", event.on, tables.sorted_keys(side.run_spec.targets))
    if not settings.stages and settings.phases.run then exit.usage("%s needs a load test; add --duration", who) end
    for _, stage in ipairs(settings.phases.run and settings.stages or {}) do
      if stage.seconds and event.at_s >= stage.seconds then
        top:at("events"):refuse("%s is at %g s, after the end: a stage lasts %g s", who, event.at_s, stage.seconds)
      end
    end
  end
end

---@param side benchbox.Side
function names.check(side)
  local top, kinds = places.top(side.run_spec.source), {}
  for _, id in ipairs(side.executor.all_ids) do
    kinds[id] = "query"
  end
  check_groups(side, top, kinds)
  local metrics = side.definition.metrics or {}
  for _, name in ipairs(tables.sorted_keys(metrics)) do
    local place, who = top:at("metrics"):at(name), ("metric '%s'"):format(name)
    if kinds[name] or name == "all" or name == "capacity" and side.run_spec.settings.find_rate then
      place:refuse("%s needs another name, as '%s' is taken", who, name)
    end
    kinds[name] = "metric"
    traffic.require_known(place, who, "target", metrics[name].on, tables.sorted_keys(side.run_spec.targets))
  end
  kinds.capacity = side.run_spec.settings.find_rate and "metric" or kinds.capacity
  check_thresholds(side, top, kinds)
  check_events(side, top)
end

return names
