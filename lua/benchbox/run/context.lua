---The `ctx` that hooks are given.
local adapters = require("benchbox.platform.adapter")
local errors = require("benchbox.util.errors")
local random = require("benchbox.random")
local serialize = require("benchbox.util.serialize")
local tables = require("benchbox.util.tables")

local context = {}

---@class benchbox.Context
---@field options table<string, any>
---@field scale number
---@field seed integer
---@field phases { setup?: true, run?: true, teardown?: true }
---@field platform string
---@field dialect benchbox.Dialect
---@field random benchbox.Random
---@field data any What `context` returned, read-only.
---@field connection integer From 1.
---@field shard integer From 1.
---@field shards integer How many there are.
---@field stream? integer In the `stream` hook: the connection's number over all shards.
---@field iteration integer 0 outside the measurement. Under load, the connection's count of requests.
---@field user integer From 1, and unique across groups and shards. Without `users`, a connection is one.
---@field state table The user's own.
---@field count fun(self: benchbox.Context, metric: string, amount?: number)
---@field record fun(self: benchbox.Context, metric: string, value: number)
---@field defer fun(self: benchbox.Context, id: string, ...: any)
---@field unique fun(): integer A positive integer that no other call, connection or shard gets.

local function refuse_change() errors.fault("ctx.data is read-only: all connections share it") end

---@type table<integer|"none", any>
local opened = { none = serialize.read_only({}, refuse_change) }

---@param number? integer From `frozen.new`.
---@return any data All connections, on every thread, share one copy, which none can change.
function context.shared_data(number)
  if number and opened[number] == nil then opened[number] = serialize.open_frozen(number, refuse_change) end
  return opened[number or "none"]
end

---For another thread.
---@param states table<integer, table> Values of `ctx.state`.
---@return string encoded
function context.pack_states(states)
  local ok, encoded = pcall(serialize.encode, states)
  if not ok then errors.fault("ctx.state cannot be kept for the comparison's next round: %s", encoded) end
  return encoded
end

---What a hook is given before there is any connection.
---@param run_spec { settings: { options: table, scale: number, seed: integer, phases?: table, shard: table }, target: benchbox.Target }
---@param number integer The connection's.
---@return benchbox.Context
function context.new(run_spec, number)
  local settings, adapter = run_spec.settings, adapters.of(run_spec.target)
  local function too_early() errors.fault("only a query or an event can count, record or defer") end
  return {
    count = too_early,
    record = too_early,
    defer = too_early,
    options = tables.merge(settings.options),
    scale = settings.scale,
    seed = settings.seed,
    phases = tables.merge(settings.phases),
    platform = adapter.name,
    dialect = adapter.dialect,
    random = random.new(settings.seed, "session", settings.shard.index, number),
    data = context.shared_data(),
    connection = number,
    shard = settings.shard.index,
    shards = settings.shard.count,
    iteration = 0,
    user = 1,
    state = {},
    unique = function() return random.next_serial() * settings.shard.count + settings.shard.index end,
  }
end

return context
