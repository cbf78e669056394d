---The values that go into TPC-H's queries, under the specification's names.
local stream_orders = require("stream_orders")

local parameters = {}

---@alias benchbox.tpch.Parameters table<string, any>
---@alias benchbox.tpch.Random { int: fun(self: any, low: integer, high: integer): integer }

---@param text string
---@param pattern? string
---@return string[]
local function list(text, pattern)
  local items = {}
  for item in text:gmatch(pattern or "%S+") do
    items[#items + 1] = item
  end
  return items
end

local COLORS = list([[
  almond antique aquamarine azure beige bisque black blanched blue blush brown burlywood burnished chartreuse
  chiffon chocolate coral cornflower cornsilk cream cyan dark deep dim dodger drab firebrick floral forest
  frosted gainsboro ghost goldenrod green grey honeydew hot indian ivory khaki lace lavender lawn lemon light
  lime linen magenta maroon medium metallic midnight mint misty moccasin navajo navy olive orange orchid pale
  papaya peach peru pink plum powder puff purple red rose rosy royal saddle salmon sandy seashell sienna sky
  slate smoke snow spring steel tan thistle tomato turquoise violet wheat white yellow]])
local SEGMENTS = list("AUTOMOBILE BUILDING FURNITURE HOUSEHOLD MACHINERY")
local SHIP_MODES = { "REG AIR", "AIR", "RAIL", "TRUCK", "MAIL", "FOB", "SHIP" }
local GRADES = list("STANDARD SMALL MEDIUM LARGE ECONOMY PROMO")
local FINISHES = list("ANODIZED BURNISHED PLATED POLISHED BRUSHED")
local METALS = list("TIN NICKEL BRASS STEEL COPPER")
local CONTAINER_SIZES = list("SM LG MED JUMBO WRAP")
local CONTAINER_KINDS = list("CASE BOX BAG JAR PACK PKG CAN DRUM")
local REGIONS = { "AFRICA", "AMERICA", "ASIA", "EUROPE", "MIDDLE EAST" }
local NATIONS = list( -- Five for each region, in the regions' order.
  "ALGERIA,ETHIOPIA,KENYA,MOROCCO,MOZAMBIQUE,ARGENTINA,BRAZIL,CANADA,PERU,UNITED STATES,INDIA,INDONESIA,JAPAN,CHINA,"
    .. "VIETNAM,FRANCE,GERMANY,ROMANIA,RUSSIA,UNITED KINGDOM,EGYPT,IRAN,IRAQ,JORDAN,SAUDI ARABIA",
  "[^,]+"
)

---@return benchbox.tpch.Parameters[] values New tables, which the caller may change.
local function validation_values()
  return {
    [1] = { delta = 90 },
    [2] = { size = 15, type = "BRASS", region = "EUROPE" },
    [3] = { segment = "BUILDING", date = "1995-03-15" },
    [4] = { date = "1993-07-01" },
    [5] = { region = "ASIA", date = "1994-01-01" },
    [6] = { date = "1994-01-01", discount = 0.06, quantity = 24 },
    [7] = { nation1 = "FRANCE", nation2 = "GERMANY" },
    [8] = { nation = "BRAZIL", region = "AMERICA", type = "ECONOMY ANODIZED STEEL" },
    [9] = { color = "green" },
    [10] = { date = "1993-10-01" },
    [11] = { nation = "GERMANY" },
    [12] = { shipmode1 = "MAIL", shipmode2 = "SHIP", date = "1994-01-01" },
    [13] = { word1 = "special", word2 = "requests" },
    [14] = { date = "1995-09-01" },
    [15] = { date = "1996-01-01" },
    [16] = { brand = "Brand#45", type = "MEDIUM POLISHED", sizes = { 49, 14, 23, 45, 19, 3, 36, 9 } },
    [17] = { brand = "Brand#23", container = "MED BOX" },
    [18] = { quantity = 300 },
    [19] = {
      brand1 = "Brand#12",
      brand2 = "Brand#23",
      brand3 = "Brand#34",
      quantity1 = 1,
      quantity2 = 10,
      quantity3 = 20,
    },
    [20] = { color = "forest", date = "1994-01-01", nation = "CANADA" },
    [21] = { nation = "SAUDI ARABIA" },
    [22] = { codes = { 13, 31, 23, 29, 30, 18, 17 } },
  }
end

---One word from each list.
---@param random benchbox.tpch.Random
---@param ... string[]
---@return string
local function pick(random, ...)
  local words = {}
  for index, choices in ipairs({ ... }) do
    words[index] = choices[random:int(1, #choices)]
  end
  return table.concat(words, " ")
end

---@param random benchbox.tpch.Random
---@param count integer
---@param low integer
---@param high integer
---@return integer[]
local function distinct(random, count, low, high)
  local left, chosen = {}, {}
  for value = low, high do
    left[#left + 1] = value
  end
  for index = 1, count do
    chosen[index] = table.remove(left, random:int(1, #left))
  end
  return chosen
end

---The first day of a month; months are counted from January 1993, which is 0.
---@param random benchbox.tpch.Random
---@param first integer
---@param last integer
---@return string
local function month(random, first, last)
  local drawn = random:int(first, last)
  return ("%d-%02d-01"):format(1993 + drawn // 12, drawn % 12 + 1)
end

---@param random benchbox.tpch.Random
---@return string
local function year(random) return ("%d-01-01"):format(random:int(1993, 1997)) end

---@param random benchbox.tpch.Random
---@return string
local function brand(random) return ("Brand#%d%d"):format(random:int(1, 5), random:int(1, 5)) end

---@type (fun(r: benchbox.tpch.Random): benchbox.tpch.Parameters)[]
local RULES = {
  [1] = function(r) return { delta = r:int(60, 120) } end,
  [2] = function(r) return { size = r:int(1, 50), type = pick(r, METALS), region = pick(r, REGIONS) } end,
  [3] = function(r) return { segment = pick(r, SEGMENTS), date = ("1995-03-%02d"):format(r:int(1, 31)) } end,
  [4] = function(r) return { date = month(r, 0, 57) } end,
  [5] = function(r) return { region = pick(r, REGIONS), date = year(r) } end,
  [6] = function(r) return { date = year(r), discount = r:int(2, 9) / 100, quantity = r:int(24, 25) } end,
  [7] = function(r)
    local pair = distinct(r, 2, 1, #NATIONS)
    return { nation1 = NATIONS[pair[1]], nation2 = NATIONS[pair[2]] }
  end,
  [8] = function(r)
    local nation = r:int(1, #NATIONS)
    return { nation = NATIONS[nation], region = REGIONS[(nation + 4) // 5], type = pick(r, GRADES, FINISHES, METALS) }
  end,
  [9] = function(r) return { color = pick(r, COLORS) } end,
  [10] = function(r) return { date = month(r, 1, 24) } end,
  [11] = function(r) return { nation = pick(r, NATIONS) } end,
  [12] = function(r)
    local pair = distinct(r, 2, 1, #SHIP_MODES)
    return { shipmode1 = SHIP_MODES[pair[1]], shipmode2 = SHIP_MODES[pair[2]], date = year(r) }
  end,
  [13] = function(r)
    return {
      word1 = pick(r, { "special", "pending", "unusual", "express" }),
      word2 = pick(r, { "packages", "requests", "accounts", "deposits" }),
    }
  end,
  [14] = function(r) return { date = month(r, 0, 59) } end,
  [15] = function(r) return { date = month(r, 0, 57) } end,
  [16] = function(r) return { brand = brand(r), type = pick(r, GRADES, FINISHES), sizes = distinct(r, 8, 1, 50) } end,
  [17] = function(r) return { brand = brand(r), container = pick(r, CONTAINER_SIZES, CONTAINER_KINDS) } end,
  [18] = function(r) return { quantity = r:int(312, 315) } end,
  [19] = function(r)
    return {
      brand1 = brand(r),
      brand2 = brand(r),
      brand3 = brand(r),
      quantity1 = r:int(1, 10),
      quantity2 = r:int(10, 20),
      quantity3 = r:int(20, 30),
    }
  end,
  [20] = function(r) return { color = pick(r, COLORS), date = year(r), nation = pick(r, NATIONS) } end,
  [21] = function(r) return { nation = pick(r, NATIONS) } end,
  [22] = function(r) return { codes = distinct(r, 7, 10, 34) } end,
}

---@param number integer
local function check_number(number)
  if not RULES[number] then error(("TPC-H has no query %s"):format(number), 3) end
end

---Query 11's fraction is text, because with an exponent it would be a floating-point literal.
---@param values benchbox.tpch.Parameters
---@param number integer
---@param scale number
---@return benchbox.tpch.Parameters
local function with_fraction(values, number, scale)
  if number == 11 then values.fraction = ("%.10f"):format(0.0001 / scale):gsub("%.?0*$", "") end
  return values
end

---The values for which the answers are known.
---@param number integer
---@param scale number
---@return benchbox.tpch.Parameters
function parameters.validation(number, scale)
  check_number(number)
  return with_fraction(validation_values()[number], number, scale)
end

---Values by the specification's substitution rules.
---@param number integer
---@param scale number
---@param random benchbox.tpch.Random
---@return benchbox.tpch.Parameters
function parameters.draw(number, scale, random)
  check_number(number)
  return with_fraction(RULES[number](random), number, scale)
end

---@param stream integer From 0; after 40 the orders repeat.
---@return integer[] numbers
function parameters.order(stream) return { table.unpack(stream_orders[stream % #stream_orders + 1]) } end

return parameters
