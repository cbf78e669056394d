---What --sweep's name stands for, and how each of its values reaches a run.
local adapters = require("benchbox.platform.adapter")
local exit = require("benchbox.util.exit")
local flags = require("benchbox.run.flags")
local labels = require("benchbox.compare.labels")
local option = require("benchbox.platform.option")
local plan = require("benchbox.run.plan_sides")
local scenario = require("benchbox.scenario")
local scenario_options = require("benchbox.scenario.options")
local suggest = require("benchbox.util.suggest")
local tables = require("benchbox.util.tables")
local targets = require("benchbox.platform.target")
local values = require("benchbox.result.values")

local swept = {}

local OF_THE_RUN = { scale = {}, connections = {}, rate = {} }
local KINDS = { "run", "scenario", "platform" }
local TITLES =
  { run = "a setting of the run", scenario = "an option of the scenario", platform = "an option of the platform" }

---@alias benchbox.SweptKind "run"|"scenario"|"platform"

---@class benchbox.Swept
---@field kind benchbox.SweptKind
---@field name string
---@field values string[] As typed.
---@field spec benchbox.OptionSpec Empty for a setting of the run.

---@param args table
---@param definition benchbox.Scenario
---@return table<benchbox.SweptKind, table<string, benchbox.OptionSpec>>
---@return benchbox.Adapter[]
local function candidates(args, definition)
  local found = tables.map(plan.references(args), function(reference) return adapters.find(reference) end)
  local of_platforms = {}
  for _, adapter in ipairs(found) do
    of_platforms = tables.merge(adapter.options, of_platforms)
  end
  return { run = OF_THE_RUN, scenario = scenario_options.specs(definition), platform = of_platforms }, found
end

---@param typed string
---@param specs table<benchbox.SweptKind, table<string, benchbox.OptionSpec>>
---@return benchbox.SweptKind
---@return string name
local function identify(typed, specs)
  local chosen, rest = typed:match("^(%l+)%.(.+)$")
  local name, names = specs[chosen] and rest or typed, {}
  local function spelled(kind) return specs[kind][name] and name or (name:gsub("-", "_")) end
  local kinds = tables.map(specs[chosen] and { chosen } or KINDS, function(kind)
    names = tables.merge(names, specs[kind])
    return specs[kind][spelled(kind)] and kind
  end)
  if not kinds[1] then
    local text =
      "--sweep takes scale, connections, rate, or an option of the scenario or the platform, and '%s' is none; %s"
    exit.usage(text, typed, suggest.hint(name, tables.sorted_keys(names)))
  end
  if kinds[2] then
    local ways = tables.map(kinds, function(kind) return kind .. "." .. name end)
    local titles = tables.map(kinds, function(kind) return TITLES[kind] end)
    exit.usage("'%s' is %s; give --sweep %s", name, table.concat(titles, " and "), table.concat(ways, " or "))
  end
  return kinds[1], spelled(kinds[1])
end

---@param setting benchbox.Swept
---@param args table
---@param definition benchbox.Scenario
---@return string? rival What else gives it a value.
local function rival_of(setting, args, definition)
  local name = setting.name
  local function has(options) return options and (options[name] or options[name:gsub("_", "-")]) ~= nil end
  if setting.kind == "run" then
    return args[name] and "--" .. name or name == "rate" and args.find_rate and "--find-rate" or nil
  end
  if setting.kind == "scenario" then
    return has(args.set) and "--set"
      or tables.map(
        definition.variants or {},
        function(variant) return has(variant.options) and ("the variant '%s'"):format(variant.name) or nil end
      )[1]
  end
  return has(args.platform_option) and "--platform-option"
    or tables.map(args.vs or {}, function(rival) return has(rival.options) and "--vs-option" or nil end)[1]
end

---@param setting benchbox.Swept
---@param text string
---@return any
local function convert(setting, text)
  if setting.kind == "run" then return flags.read("--" .. setting.name, text, "--sweep " .. setting.name) end
  local value, wanted = option.convert(setting.spec, text)
  if value == nil then
    exit.usage("--sweep %s must be %s, not '%s'", setting.name, wanted, option.shown(text, false))
  end
  return value
end

---Raises unless the name is one thing, which nothing else sets, and each value is one that it takes.
---@param args table With its `source`.
---@return benchbox.Swept
function swept.resolve(args)
  local definition = scenario.load(args.source)
  local specs, platforms = candidates(args, definition)
  local kind, name = identify(args.sweep.name, specs)
  local setting, seen = { kind = kind, name = name, values = args.sweep.values, spec = specs[kind][name] }, {}
  if kind ~= "run" and (kind == "platform" and targets or option).is_secret(name, setting.spec) then
    exit.usage("'%s' is a secret, which --sweep would show", name)
  end
  for _, adapter in ipairs(kind == "platform" and platforms or {}) do
    if not adapter.options[name] then
      exit.usage("--sweep %s is for every side, and %s has no such option", name, adapter.name)
    end
  end
  local rival = rival_of(setting, args, definition)
  if rival then exit.usage("--sweep and %s would both set '%s'", rival, name) end
  for _, text in ipairs(setting.values) do
    local value = convert(setting, text)
    if seen[value] then exit.usage("--sweep %s has a value twice", name) end
    seen[value] = true
  end
  return setting
end

---@param setting benchbox.Swept
---@param place integer
---@param args table
---@return table args Of that value's run.
function swept.apply(setting, place, args)
  local name, text = setting.name, setting.values[place]
  local given = { [name] = text }
  if setting.kind == "platform" then
    local rivals = args.vs
      and tables.map(
        args.vs,
        function(rival) return tables.merge(rival, { options = tables.merge(rival.options, given) }) end
      )
    return tables.merge(args, { platform_option = tables.merge(args.platform_option, given), vs = rivals })
  end
  -- Another tool's script takes nothing from our flags.
  if args.peer then return tables.merge(args, { source = args.source_with(setting.kind, name, text) }) end
  if setting.kind == "scenario" then return tables.merge(args, { set = tables.merge(args.set, given) }) end
  return tables.merge(args, { [name] = convert(setting, text) })
end

---Raises if something has replaced the value, as the runs would then differ in name only.
---@param setting benchbox.Swept
---@param place integer
---@param sides benchbox.Side[]
function swept.check_reached(setting, place, sides)
  local name = setting.name
  for _, side in ipairs(sides) do
    if setting.kind == "platform" and side.run_spec.target.sources[name] == "runtime_override" then
      exit.usage("the scenario sets the platform's option '%s' itself, so --sweep cannot", name)
    end
    for _, stage in ipairs(setting.kind == "run" and name == "connections" and side.run_spec.settings.stages or {}) do
      for _, group in ipairs(stage.groups) do
        if group.connections < convert(setting, setting.values[place]) then
          exit.usage("--sweep connections=%s has more connections than there are users", setting.values[place])
        end
      end
    end
  end
end

---@param setting benchbox.Swept
---@param place integer
---@param result? benchbox.Result Its run's, which holds the value as the privacy gate let it pass.
---@return string text Never an identifier that the bundle hides.
function swept.shown(setting, place, result)
  local spec, text = setting.spec, setting.values[place]
  if setting.kind == "run" then return text end
  local is_plain = option.type_of(spec) ~= "string" or option.is_freed(spec) or text:find("^%d+%.?%d*%a?%a?%a?$")
  if is_plain and labels.is_published(setting.name, convert(setting, text), option.declaration(setting.name, spec)) then
    return text
  end
  local recorded = result and (result.config[setting.kind .. "_options"] or {})[setting.name]
  return values.text(recorded) or ("#" .. place)
end

return swept
