---Where each client's random values come from. pgbench deals all its generators out of one, in a fixed order.
local pgbench = require("benchbox.pgbench")
local tables = require("benchbox.util.tables")

local seeds = {}

local GENERATORS_OF_THREAD <const> = 3 -- For choosing scripts, for the rate, and for sampling the log.

---@type table<benchbox.PgbenchJob, { values: integer[], choices: integer[], default_seed: integer? }>
local dealt = setmetatable({}, { __mode = "k" })

---@param job benchbox.PgbenchJob
---@param clients integer
local function deal(job, clients)
  local base, own = pgbench.generator(job.seed), { values = {}, choices = {} }
  for client = 1, clients do
    own.values[client] = pgbench.next(base)
  end
  own.default_seed = not job.given.variables.default_seed and pgbench.next(base) or nil
  -- As if each client had a thread: those that share one in pgbench draw in an order that depends on timing.
  for client = 1, clients do
    for generator = 1, GENERATORS_OF_THREAD do
      local seed = pgbench.next(base)
      if generator == 1 then own.choices[client] = seed end
    end
  end
  dealt[job] = own
end

---Plain data, which is kept in `ctx.state` so that it lasts through the rounds of a comparison.
---@class benchbox.PgbenchState
---@field variables benchbox.PgbenchVariables
---@field generator benchbox.PgbenchGenerator
---@field chooser benchbox.PgbenchGenerator

---@param job benchbox.PgbenchJob
---@param ctx benchbox.Context
---@return benchbox.PgbenchState
function seeds.state_of(job, ctx)
  if ctx.state.client then return ctx.state.client end
  if not dealt[job] then deal(job, job.given.client * ctx.shards) end
  -- Without a fixed seed, the stages of a search for the rate must not ask for the same rows again.
  local own, salt = dealt[job], math.type(job.given.random_seed) and 0 or ctx.random:int(0, 1 << 52)
  ctx.state.client = {
    generator = pgbench.generator(own.values[ctx.user] ~ salt),
    chooser = pgbench.generator(own.choices[ctx.user] ~ salt),
    variables = tables.merge({
      scale = ctx.data.scale or job.given.scale,
      client_id = ctx.user - 1,
      default_seed = own.default_seed,
      random_seed = job.seed,
    }, job.given.variables),
  }
  return ctx.state.client
end

return seeds
