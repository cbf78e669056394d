---From a command line to the sides of one run, checked as far as they can be without connecting.
local assemble = require("benchbox.result.assemble")
local built_ins = require("benchbox.util.built_ins")
local cold = require("benchbox.run.cold")
local exit = require("benchbox.util.exit")
local fs = require("benchbox.fs")
local labels = require("benchbox.compare.labels")
local names = require("benchbox.run.names")
local privacy = require("benchbox.privacy")
local scenario = require("benchbox.scenario")
local settings_of = require("benchbox.run.settings")
local side = require("benchbox.run.side")
local tables = require("benchbox.util.tables")
local targets = require("benchbox.platform.target")
local terminal = require("benchbox.util.terminal")

local plan = {}

---@param args table
---@return benchbox.TargetRequest[]
local function requests_of(args)
  local first = { platform = args.platform, profile = args.profile, options = args.platform_option }
  local rivals = tables.map(args.vs or {}, function(rival)
    if rival.platform or rival.profile then return rival end
    -- --vs-option alone means the same platform, with that difference.
    return tables.merge(first, { options = tables.merge(first.options, rival.options) })
  end)
  return { first, table.unpack(rivals) }
end

---@param args table
---@param overrides? table
---@return benchbox.Target[]
local function resolve_targets(args, overrides)
  return tables.map(
    requests_of(args),
    function(request) return targets.resolve(tables.merge(request, { overrides = overrides })) end
  )
end

---@param args table
---@return string[] references Of each side's adapter, whether or not its options are complete.
function plan.references(args) return tables.map(requests_of(args), targets.reference_of) end

---@param args table
---@param definition benchbox.Scenario
---@return table<string, benchbox.Target>
local function resolve_further_targets(args, definition)
  local written, resolved = tables.merge(definition.targets, args.target), {}
  if args.vs and next(written) then exit.usage("a run with further targets cannot take --vs") end
  for _, name in ipairs(tables.sorted_keys(written)) do
    local request = type(written[name]) == "string" and { platform = written[name] } or written[name]
    resolved[name] = targets.resolve(tables.merge(request, { overrides = definition.platform_options }))
  end
  return resolved
end

---@param args table
---@param flag "setup"|"teardown"
---@return string[] paths
local function scripts_of(args, flag)
  for _, path in ipairs(args[flag] or {}) do
    local facts = fs.stat(path)
    if not facts or facts.kind == "directory" then
      exit.usage("--%s takes a SQL file, and %s is not one", flag, path)
    end
    if path:find("/", 1, true) then privacy.identifier("path", path) end
  end
  return args[flag] or {}
end

---@param first benchbox.Side
local function warn_of_lost_order(first)
  local file, settings = first.executor.sql_file, first.run_spec.settings
  if not (file and file.sequence and (settings.stages or settings.cold)) then return end
  local text = "the statements of %s are separate queries, which will not run in their order; --per-file makes them one"
  terminal.report("warning", text:format(file.sequence))
end

---@param source benchbox.Source
---@param phases table<string, boolean>
local function warn_of_skipped_scripts(source, phases)
  for _, phase in ipairs({ "setup", "teardown" }) do
    if source.scripts[phase][1] and not phases[phase] then
      local text = "--%s %s is skipped, as this run has no %s phase; see --phases"
      terminal.report("warning", text:format(phase, table.concat(source.scripts[phase], ", "), phase))
    end
  end
end

---@param args table
---@return benchbox.Source
function plan.source(args)
  local source = args.source or scenario.read(args.scenario, built_ins.command_names())
  source.per_file = args.per_file
  source.scripts = { setup = scripts_of(args, "setup"), teardown = scripts_of(args, "teardown") }
  return source
end

---@param args table
---@param count integer Of the sides.
local function check_count(args, count)
  for _, flag in ipairs(count == 1 and { "fail-on-regression", "label" } or {}) do
    if args[flag:gsub("-", "_")] then exit.usage("--%s needs --vs, or a scenario with variants", flag) end
  end
  labels.check_count(args.label, count)
end

---@param args table
---@return benchbox.Side[]
function plan.sides(args)
  local source = plan.source(args)
  local definition, sides = scenario.load(source), {}
  local further, platforms =
    resolve_further_targets(args, definition), resolve_targets(args, definition.platform_options)
  local settings
  local function add_side(target, label, variant)
    local is_own = not settings or settings_of.depend_on_side(definition)
    local own = is_own and settings_of.settle(args, definition, source, target, variant) or settings
    settings = settings or own
    if #(own.stages or {}) ~= #(settings.stages or {}) then
      exit.usage("'load' must give every side the same number of stages, as they take turns at each")
    end
    local number = #sides + 1
    sides[number] = side.new({
      source = source,
      settings = own,
      target = target,
      targets = further,
      context = variant and sides[1] and sides[1].run_spec.context
        or { id = assemble.new_id(), shared = (own.stages or variant) ~= nil },
      side = number,
      variant = variant and number,
      session_settings = {},
    }, (args.label or {})[number] or label)
    if is_own then names.check(sides[number]) end
  end
  for _, variant in ipairs(definition.variants or {}) do
    add_side(platforms[1], variant.name, variant)
  end
  for index, target in ipairs(not definition.variants and platforms or {}) do
    add_side(target, args.vs and labels.letter(index))
  end
  check_count(args, #sides)
  require(settings.stages and "benchbox.run.load" or "benchbox.run.serial").check(sides)
  if settings.cold then cold.check(sides) end
  warn_of_lost_order(sides[1])
  warn_of_skipped_scripts(source, settings.phases)
  return sides
end

return plan
