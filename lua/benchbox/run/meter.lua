---Takes the measurements of a scenario's `metrics`, for one side.
local errors = require("benchbox.util.errors")
local interrupt = require("benchbox.interrupt")
local json = require("benchbox.json")
local distribution = require("benchbox.result.distribution")
local metrics = require("benchbox.result.metrics")
local protect = require("benchbox.util.protect")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")
local unreachable = require("benchbox.run.unreachable")
local view = require("benchbox.result.view")

local meter = {}

---@param side benchbox.Side
---@return table<string, benchbox.MetricSpec>
local function specs_of(side) return side.definition.metrics or {} end

---@param side benchbox.Side
---@param name string
---@param problem benchbox.Error
local function fail_once(side, name, problem)
  if side.failed_metrics[name] then return end
  side.failed_metrics[name] = true
  problem.message = ("'%s': %s"):format(name, problem.message)
  side:fail("metric", problem)
end

---@param side benchbox.Side
---@param spec benchbox.MetricSpec
---@return number
local function ask(side, spec)
  local executor = side.executor:at(spec.on)
  if not executor:ping() then error(unreachable()) end
  local value = executor.session.db:value(spec.sql)
  local number = tonumber(value)
  if number and math.abs(number) < math.huge then return number end
  return errors.raise(
    "data",
    "its SQL gave %s, not a number",
    value == nil and "no row" or value == json.null and "NULL" or "other text"
  )
end

---@param side benchbox.Side
---@param only_deltas boolean
---@return table<string, number>
local function read(side, only_deltas)
  local found = {}
  for _, name in ipairs(side.run_spec.settings.shard.index == 1 and tables.sorted_keys(specs_of(side)) or {}) do
    local spec = specs_of(side)[name]
    if spec.sql and (spec.delta or not only_deltas) and not interrupt.reason() then
      local ok, value = protect.call(ask, side, spec)
      if not ok then fail_once(side, name, value) end
      found[name] = ok and value or nil
    end
  end
  return found
end

---@param side benchbox.Side
---@return boolean
function meter.asks_server(side) return metrics.ask_server(specs_of(side)) end

---@param side benchbox.Side
---@return boolean
local function leaves_server_to_first_shard(side)
  return side.run_spec.settings.shard.index > 1 and meter.asks_server(side)
end

---@param side benchbox.Side
---@param noted benchbox.Noted
---@param read_values? table<string, number>
---@return benchbox.Metric[]? metrics Those of the kind `value` are still null.
function meter.list(side, noted, read_values)
  local specs = specs_of(side)
  local names = tables.sorted_keys(specs)
  table.sort(names, function(a, b) return tables.natural_key(a) .. "\0" .. a < tables.natural_key(b) .. "\0" .. b end)
  local list = tables.map(names, function(name)
    local nothing = specs[name].kind and (specs[name].kind == "count" and 0 or distribution.new())
    return metrics.entry(name, specs[name], noted[name] or nothing or (read_values or {})[name])
  end)
  return list[1] and json.array(list)
end

---Call it just before measuring.
---@param side benchbox.Side
---@return fun(noted: benchbox.Noted): benchbox.Metric[]? finish Call it after the probe.
---@return fun(work: function) leave_out Does work that must not count in the deltas.
function meter.start(side)
  local before = read(side, true)
  local function leave_out(work)
    local from = read(side, true)
    work()
    local to = read(side, true)
    for name, value in pairs(before) do
      before[name] = from[name] and to[name] and value + (to[name] - from[name])
    end
  end
  local function finish(noted)
    local after = read(side, false)
    for name, value in pairs(after) do
      if specs_of(side)[name].delta then after[name] = before[name] and value - before[name] end
    end
    return meter.list(side, noted, after)
  end
  return finish, leave_out
end

---Fills in the metrics of the kind `value`, each of which may use the others.
---@param side benchbox.Side
---@param list? benchbox.Metric[]
---@param figures fun(): table
---@param is_whole boolean Not a part that may lack some figures; there, an error only leaves a value out.
function meter.derive(side, list, figures, is_whole)
  local specs, by_name, state, result = specs_of(side), tables.by(list, "name"), {}, nil
  local function metric_of(name)
    if state[name] == "under way" then errors.fault("the metric '%s' depends on itself", name) end
    if state[name] or not (specs[name] and specs[name].value) then return by_name[name] end
    state[name] = "under way"
    result = result or view.new(figures(), tables.sorted_keys(by_name), metric_of)
    local ok, value = protect.call(specs[name].value, result)
    value = ok and view.number_of(value) or not ok and value or nil
    if ok and value ~= nil and not math.type(value) then
      ok, value = pcall(errors.fault, "its function returned a %s, not a number", type(value))
    end
    if not ok and is_whole and not leaves_server_to_first_shard(side) then fail_once(side, name, value) end
    if ok and value == nil and is_whole and not leaves_server_to_first_shard(side) then
      terminal.report("warning", side:prefixed(("the function of the metric '%s' returned nil"):format(name)))
    end
    state[name], by_name[name].value = "done", ok and value and math.abs(value) < math.huge and value or json.null
    return by_name[name]
  end
  for _, metric in ipairs(list or {}) do
    metric_of(metric.name)
  end
end

return meter
