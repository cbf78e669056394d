---How to run: the command line laid over the scenario, laid over the defaults.
local contexts = require("benchbox.run.context")
local exit = require("benchbox.util.exit")
local metrics = require("benchbox.result.metrics")
local plan = require("benchbox.run.load.plan")
local rules = require("benchbox.compare.rules")
local scenario_options = require("benchbox.scenario.options")
local tables = require("benchbox.util.tables")
local tags = require("benchbox.result.tags")
local traffic = require("benchbox.scenario.traffic")
local turns = require("benchbox.run.turns")
local units = require("benchbox.util.units")

local settings = {}

---@alias benchbox.PlannedEvent { id: string, at_s: number, every_s?: number, on?: string }

---Plain data.
---@class benchbox.Settings
---@field scale number
---@field options table<string, any>
---@field queries? string[]
---@field warmup { passes?: integer, seconds?: number }
---@field iterations integer
---@field open_ended boolean Interleaved rounds may go on past `iterations` while they are quick.
---@field seed integer
---@field timeout number
---@field phases { setup?: true, run?: true, teardown?: true }
---@field stages? benchbox.Stage[] For a load test.
---@field sweep? { group: string, name: string, place: integer, places: integer, suffix: string } Its place in one.
---@field find_rate? boolean
---@field cold? boolean
---@field explain? boolean
---@field monitor? boolean Nil leaves it to the platform.
---@field in_blocks? boolean Sides take a few long turns.
---@field events benchbox.PlannedEvent[]
---@field thresholds table<string, table<string, number>>
---@field shard { index: integer, count: integer }
---@field start_at_ns? integer
---@field link_probe boolean
---@field locality benchbox.LocalityOptions
---@field tags? benchbox.Tags
---@field confirmed boolean Billed loads need no asking.

---@param warmup integer|string
---@return { passes?: integer, seconds?: number }
local function read_warmup(warmup)
  local passes = math.tointeger(tonumber(warmup))
  return passes and { passes = passes } or { seconds = units.seconds(warmup) }
end

---@param written? table<string|integer, table<string, number>>
---@param typed { name: string, key: string, limit: number }[]
---@param is_judged fun(name: string): boolean
---@return table<string, table<string, number>>
local function settle_thresholds(written, typed, is_judged)
  local limits = {}
  for name, own in pairs(written or {}) do
    limits[tostring(name)] = tables.merge(own)
  end
  for _, each in ipairs(typed) do
    limits[each.name] = tables.merge(limits[each.name], { [each.key] = each.limit })
  end
  for name in pairs(limits) do
    limits[name] = is_judged(name) and limits[name] or nil
  end
  return limits
end

---@param event benchbox.Event
---@return benchbox.PlannedEvent
local function settle_event(event)
  return { id = event.id, at_s = units.seconds(event.at) or 0, every_s = units.seconds(event.every), on = event.on }
end

---@param args table The run command's, converted.
---@param definition benchbox.Scenario
---@param source benchbox.Source
---@param target benchbox.Target The side's, as is the next.
---@param variant? benchbox.Variant
---@return benchbox.Settings
function settings.settle(args, definition, source, target, variant)
  local shard = args.shard or { index = 1, count = 1 }
  local interleaved = (args.vs or definition.variants) ~= nil
  if args.vs and definition.variants then exit.usage("this scenario has variants, so it cannot take --vs as well") end
  if args.shard and interleaved then exit.usage("an interleaved comparison cannot be sharded") end
  if args.shard and args.phases and (args.phases.setup or args.phases.teardown) then
    exit.usage("shards run only the run phase; do --phases setup once before them, and --phases teardown after")
  end
  if args.order and not interleaved then exit.usage("--order needs --vs, or a scenario with variants") end
  if args.cold and tonumber(args.warmup or 0) ~= 0 then exit.usage("--cold has no warm-up") end
  local basics = {
    scale = (args.scale or definition.scale or 1) + 0.0,
    options = scenario_options.settle(definition, args.set),
    seed = args.seed or 1,
    phases = args.phases or args.shard and { run = true } or { setup = true, run = true, teardown = true },
    shard = shard,
  }
  local ctx = contexts.new({ settings = basics, target = target }, 1)
  ctx.options = tables.merge(ctx.options, scenario_options.of_variant(definition, variant))
  local function resolve(key) return traffic.resolve(definition, key, source, ctx) end
  local stages, in_blocks = plan.settle(args, resolve("load"), definition.stream ~= nil, shard), args.order == "blocks"
  -- The first shard alone reads the server, and a `value` metric may need what it reads.
  local specs = definition.metrics or {}
  local function is_judged(name)
    return shard.index == 1 or not (metrics.ask_server(specs) and specs[name] and not specs[name].kind)
  end
  if stages and args.iterations and not interleaved then
    exit.usage("--iterations is for a serial run; a load test takes --duration or --requests")
  end
  local iterations = definition.iterations or 3
  local rounds = stages and in_blocks and turns.BLOCKS or math.max(iterations, rules.least_rounds)
  return tables.merge(basics, {
    queries = args.queries,
    warmup = read_warmup(args.cold and 0 or args.warmup or definition.warmup or 1),
    cold = args.cold,
    explain = args.explain,
    monitor = args.monitor,
    iterations = math.tointeger(args.iterations or interleaved and rounds or iterations),
    open_ended = interleaved and not (args.iterations or in_blocks),
    timeout = args.timeout or plan.TIMEOUT_SECONDS,
    stages = stages,
    find_rate = args.find_rate,
    in_blocks = in_blocks,
    events = tables.map(resolve("events") or {}, settle_event),
    thresholds = settle_thresholds(resolve("thresholds"), args.thresholds or {}, is_judged),
    start_at_ns = args.start_at,
    link_probe = not args.no_link_probe,
    locality = { mode = args.locality, cloud = args.client_cloud, region = args.client_region },
    tags = tags.settle(definition.tags, args.tag),
    confirmed = args.yes or false,
  })
end

---@param definition benchbox.Scenario
---@return boolean
function settings.depend_on_side(definition)
  for _, key in ipairs({ "load", "events", "thresholds" }) do
    if type(definition[key]) == "function" then return true end
  end
  return false
end

return settings
