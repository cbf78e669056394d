---`sysbench.rand`: the distributions of sysbench 1.0, drawn from our own generator.
local whole = require("benchbox.import.sysbench.luajit").whole

local rand = {}

local floor = math.floor
local MOST_DIGITS <const> = 15 -- In one draw.

---Each is the format for a template, and for each of its places the largest number, or false for a letter.
---@type table<string, { format: string, [integer]: integer|false }>
local templates = setmetatable({}, { __mode = "v" })

---@param template string # is a digit, and @ a letter.
---@return table
local function compile(template)
  local places = {}
  places.format = template:gsub("%%", "%%%%"):gsub("[#@]" .. ("#?"):rep(MOST_DIGITS - 1), function(run)
    local letter, digits = run:match("^(@?)(#*)$")
    if letter ~= "" then places[#places + 1] = false end
    if digits ~= "" then places[#places + 1] = math.tointeger(10 ^ #digits) - 1 end
    return (letter ~= "" and "%c" or "") .. (digits ~= "" and "%0" .. #digits .. "d" or "")
  end)
  templates[template] = places
  return places
end

---Each step can be undone, so no two 32-bit values give the same result.
---@param value integer
---@return integer
local function scatter(value)
  for _ = 1, 2 do
    value = (value & 0xffffffff) * 0x9e3779b1 & 0xffffffff
    value = value ~ value >> 15
  end
  return value
end

---@param generator benchbox.Random
---@param options table<string, any> sysbench's.
---@param ctx { seed: integer, unique: fun(): integer }
---@return table<string, function>
function rand.new(generator, options, ctx)
  local float, int = generator.float, generator.int
  local draws, hot_width = options.rand_spec_iter, options.rand_spec_pct / 100
  local cold_share = 1 - options.rand_spec_res / 100
  local pareto_power = math.log(options.rand_pareto_h) / math.log(1 - options.rand_pareto_h)

  local function bell()
    local sum = 0
    for _ = 1, draws do
      sum = sum + float(generator)
    end
    return sum / draws
  end

  ---@param offset fun(span: integer): number From the low end.
  local function ranged(offset)
    return function(low, high)
      low = whole(low)
      return low + floor(offset(whole(high) - low))
    end
  end

  local api = {
    uniform = ranged(function(span) return float(generator) * (span + 1) end),
    gaussian = ranged(function(span) return bell() * (span + 1) end),
    pareto = ranged(function(span) return float(generator) ^ pareto_power * (span + 1) end),
    -- The draw that chooses the hot range also gives the place in it, so its first part is never hit, as in sysbench.
    special = ranged(function(span)
      local drawn = float(generator)
      if drawn < cold_share then return bell() * span end
      return span * (1 - hot_width) / 2 + drawn * (span * hot_width + 1)
    end),
    uniform_double = function() return float(generator) end,
    uniform_uint64 = function() return int(generator, 0, math.maxinteger) end,
    unique = function() return scatter(ctx.unique() + scatter(ctx.seed)) end,
    string = function(template)
      local places, values = templates[template] or compile(template), {}
      for index = 1, #places do
        local most = places[index]
        values[index] = most and int(generator, 0, most) or int(generator, 97, 122)
      end
      return places.format:format(table.unpack(values))
    end,
  }
  api.default = api[options.rand_type]
  return api
end

return rand
