---How one connection draws its queries and its pauses.
local errors = require("benchbox.util.errors")
local plan = require("benchbox.run.load.plan")
local statistics = require("benchbox.util.statistics")
local tables = require("benchbox.util.tables")
local traffic = require("benchbox.scenario.traffic")
local units = require("benchbox.util.units")

local pacing = {}

local MOST_CARDS <const> = 100000

---@class benchbox.Pacing
---@field random benchbox.Random
---@field has_pauses boolean
---@field has_keying? boolean
---@field pick fun(): integer As the group's `mix` says.
---@field pick_by_weight fun(): integer
---@field think_ns fun(query: integer): number
---@field keying_ns fun(query: integer): number

---@param a integer
---@param b integer
---@return integer
local function common_divisor(a, b) return b == 0 and a or common_divisor(b, a % b) end

---The fewest cards that hold the weights exactly.
---@param weights number[]
---@return integer[]? cards Nil if there would be too many.
function pacing.deck_of(weights)
  local divisor, size, cards = 0, 0, {}
  local thousandths = tables.map(weights, function(weight) return math.floor(weight * 1000 + 0.5) end)
  for index, count in ipairs(thousandths) do
    if not math.tointeger(count) or math.abs(count - weights[index] * 1000) > 1e-6 then return nil end
    divisor, size = common_divisor(count, divisor), size + count
  end
  if size > MOST_CARDS * divisor then return nil end
  for index, count in ipairs(thousandths) do
    for _ = 1, count // math.max(divisor, 1) do
      cards[#cards + 1] = index
    end
  end
  return cards
end

---@param cards integer[]
---@param random benchbox.Random
---@return fun(): integer
local function dealing(cards, random)
  local left = 0
  return function()
    left = left > 1 and left - 1 or #cards
    local drawn = random:int(1, left)
    cards[drawn], cards[left] = cards[left], cards[drawn]
    return cards[left]
  end
end

---@param pause? benchbox.Pause
---@param random benchbox.Random
---@param ctx benchbox.Context
---@return (fun(): number)? draw Gives nanoseconds.
local function drawing(pause, random, ctx)
  if type(pause) == "function" then
    return function()
      local seconds = units.seconds(pause(ctx))
      return 1e9 * (seconds or errors.fault("a function for 'think' or 'keying' must return seconds, from 0"))
    end
  elseif type(pause) == "table" then
    local mean, most = units.seconds(pause.mean), units.seconds(pause.max) or math.huge
    return function() return 1e9 * math.min(-mean * math.log(1 - random:float()), most) end
  end
  local nanoseconds = 1e9 * (units.seconds(pause) or 0)
  return nanoseconds > 0 and function() return nanoseconds end or nil
end

---@param executor benchbox.Executor
---@param group benchbox.Group
---@param random benchbox.Random
---@return benchbox.Pacing
function pacing.new(executor, group, random)
  local self, pauses = { random = random, has_pauses = false }, {}
  local weights = tables.pluck(executor.queries, "weight")
  local total = statistics.sum(weights) --[[@as integer]]
  for _, key in ipairs({ "think", "keying" }) do
    local pause, draws = group[key], {}
    if pause == true then
      local load = traffic.resolve(executor.definition, "load", executor.run_spec.source, executor.ctx)
      pause = plan.written(load, group.stage, group.name)[key]
    end
    for index, query in ipairs(executor.queries) do
      draws[index] = query.weight > 0 and drawing(query[key] or pause, random, executor.ctx) or nil
    end
    self.has_pauses = self.has_pauses or next(draws) ~= nil
    if key == "keying" then self.has_keying = next(draws) ~= nil end
    pauses[key] = function(index) return draws[index] and draws[index]() or 0 end
  end
  self.think_ns, self.keying_ns = pauses.think, pauses.keying

  function self.pick_by_weight()
    local point, index = random:float() * total, 1
    while index < #weights and point >= weights[index] do
      point, index = point - weights[index], index + 1
    end
    return index
  end
  local picker = (executor.definition.internals or {}).picker
  self.pick = group.deck and dealing(assert(pacing.deck_of(weights)), random)
    or picker and picker(executor.ctx, weights, total)
    or self.pick_by_weight
  return self
end

return pacing
