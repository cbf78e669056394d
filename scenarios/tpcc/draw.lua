-- The skewed values of clauses 2.1.6 and 4.3.2.3.
local seeded = require("benchbox.random").new

local draw = { ITEMS = 100000, DISTRICTS = 10, CUSTOMERS = 3000 }

local SYLLABLES = { [0] = "BAR", "OUGHT", "ABLE", "PRI", "PRES", "ESE", "ANTI", "CALLY", "ATION", "EING" }

---NURand's C for each field. All terminals share them.
---@alias benchbox.tpcc.Constants { last_name: integer, customer?: integer, item?: integer }

---@type benchbox.tpcc.Constants
draw.AT_LOAD = { last_name = 157 }

---The popular names of a run must not be the common names of the load.
---@param seed integer
---@return benchbox.tpcc.Constants
function draw.constants(seed)
  local random = seeded(seed, "NURand")
  while true do
    local last_name = random:int(0, 255)
    local delta = math.abs(last_name - draw.AT_LOAD.last_name)
    if delta >= 65 and delta <= 119 and delta ~= 96 and delta ~= 112 then
      return { last_name = last_name, customer = random:int(0, 1023), item = random:int(0, 8191) }
    end
  end
end

---@param random benchbox.Random
---@param a integer
---@param c integer
---@param low integer
---@param high integer
---@return integer
local function nurand(random, a, c, low, high)
  return ((random:int(0, a) | random:int(low, high)) + c) % (high - low + 1) + low
end

---@param number integer From 0 to 999.
---@return string
function draw.name_of(number) return SYLLABLES[number // 100] .. SYLLABLES[number // 10 % 10] .. SYLLABLES[number % 10] end

---@param random benchbox.Random
---@param constants benchbox.tpcc.Constants
---@return string
function draw.last_name(random, constants) return draw.name_of(nurand(random, 255, constants.last_name, 0, 999)) end

---@param random benchbox.Random
---@param constants benchbox.tpcc.Constants
---@return integer
function draw.customer(random, constants) return nurand(random, 1023, constants.customer, 1, draw.CUSTOMERS) end

---@param random benchbox.Random
---@param constants benchbox.tpcc.Constants
---@return integer
function draw.item(random, constants) return nurand(random, 8191, constants.item, 1, draw.ITEMS) end

---@param random benchbox.Random
---@param percent integer The chance that it is not `home`, if there is another.
---@param home integer
---@param warehouses integer
---@return integer
function draw.warehouse(random, percent, home, warehouses)
  if warehouses == 1 or random:int(1, 100) > percent then return home end
  return (home + random:int(1, warehouses - 1) - 1) % warehouses + 1
end

return draw
