---The standard library as a LuaJIT script expects it: Lua 5.1's names, `bit`, and numbers that are all of one kind.
local random = require("benchbox.random")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")
local translate = require("benchbox.import.sysbench.translate")

local luajit = {}

local kind_of, format = math.type, string.format

---As C converts: towards zero.
---@param value any
---@return any whole What is not a number is left for the caller to refuse.
function luajit.whole(value)
  if kind_of(value) == "integer" then return value end
  local number = tonumber(value)
  return number and (number < 0 and math.ceil(number) or math.floor(number)) or value
end
local whole = luajit.whole

---@param value any
---@return any
local function written(value) return kind_of(value) == "float" and format("%.14g", value) or value end

---@param fn function
---@param convert fun(value: any): any
---@param ... integer The positions of the arguments to convert; all, if none.
---@return function
local function converting(fn, convert, ...)
  local positions = { ... }
  return function(...)
    local values = table.pack(...)
    for index = 1, positions[1] and #positions or values.n do
      local at = positions[index] or index
      values[at] = convert(values[at])
    end
    return fn(table.unpack(values, 1, values.n))
  end
end

local right_operand
local AWAITING_LEFT = setmetatable({}, { __bor = function(left) return written(left) .. right_operand end })
local JOIN = setmetatable({}, {
  __band = function(_, right)
    right_operand = written(right)
    return AWAITING_LEFT
  end,
})

---@type table<string, { text: string, [integer]: function|false }>
local formats = setmetatable({}, { __mode = "v" })

---@param template string
---@param ... any
---@return string
local function format_as_luajit(template, ...)
  local known = formats[template]
  if not known then
    known = {}
    known.text = tostring(template):gsub("%%([-+ #%d.]*)(.)", function(flags, letter)
      if letter == "%" then return nil end
      known[#known + 1] = letter:find("[diuxXoc]") and whole or letter:find("[sq]") and written or false
      return letter == "u" and "%" .. flags .. "d" or nil
    end)
    formats[template] = known
  end
  local values = { ... }
  for index = 1, #known do
    local convert = known[index]
    if convert and kind_of(values[index]) ~= "integer" then values[index] = convert(values[index]) end
  end
  return format(known.text, table.unpack(values, 1, select("#", ...)))
end

---@param text string
---@param pattern string
---@param by any
---@param most? integer
---@return string
---@return integer count
local function gsub_as_luajit(text, pattern, by, most)
  local replacement = type(by) == "function" and function(...) return written((by(...))) end
    or type(by) == "table" and function(key) return written(by[key]) end
    or written(by)
  return string.gsub(written(text), pattern, replacement, most)
end

---@param value number
---@return integer
local function signed(value) return ((whole(value) + 0x80000000) & 0xffffffff) - 0x80000000 end

---@param operate fun(a: integer, b: integer): integer
---@return fun(...: number): integer
local function folding(operate)
  local function fold(first, second, ...)
    if second == nil then return signed(first) end
    return fold(operate(signed(first), signed(second)), ...)
  end
  return fold
end

---@param operate fun(bits: integer, count: integer): integer
---@return fun(value: number, count: number): integer
local function shifting(operate)
  return function(value, count) return signed(operate(signed(value) & 0xffffffff, signed(count) & 31)) end
end

local BIT = {
  tobit = signed,
  bnot = function(value) return ~signed(value) end,
  band = folding(function(a, b) return a & b end),
  bor = folding(function(a, b) return a | b end),
  bxor = folding(function(a, b) return a ~ b end),
  lshift = shifting(function(bits, count) return bits << count end),
  rshift = shifting(function(bits, count) return bits >> count end),
  arshift = shifting(function(bits, count) return signed(bits) // (1 << count) end),
  rol = shifting(function(bits, count) return bits << count | bits >> 32 - count end),
  ror = shifting(function(bits, count) return bits >> count | bits << 32 - count end),
  bswap = function(value) return (string.unpack("<i4", string.pack(">i4", signed(value)))) end,
  tohex = function(value, digits)
    local count = signed(digits or 8)
    local text = format(count < 0 and "%08X" or "%08x", signed(value) & 0xffffffff)
    return text:sub(count < 0 and count or 0 - count)
  end,
}

local STRING = {
  format = format_as_luajit,
  gsub = gsub_as_luajit,
  rep = converting(string.rep, whole, 2),
  sub = converting(string.sub, whole, 2, 3),
  char = converting(string.char, whole),
}
for _, name in ipairs(translate.METHODS) do
  string[name .. translate.SUFFIX] = STRING[name] -- luacheck: ignore 122
end

local TABLE = {
  getn = function(list) return #list end,
  maxn = function(list)
    local most = 0
    for key in pairs(list) do
      most = type(key) == "number" and key > most and key or most
    end
    return most
  end,
  concat = function(list, separator, first, last)
    local texts = {}
    first, last = first or 1, last or #list
    for index = first, last do
      texts[index] = written(list[index])
    end
    return table.concat(texts, separator, first, last)
  end,
}

---@param generator benchbox.Random
---@return table
local function new_math(generator)
  return tables.merge(math, {
    pow = function(base, exponent) return base ^ exponent end,
    log10 = function(value) return math.log(value, 10) end,
    atan2 = math.atan,
    randomseed = function(seed) generator = random.new(tostring(seed)) end,
    random = function(low, high)
      if not low then return generator:float() end
      if not high then
        low, high = 1, low
      end
      return math.floor(generator:float() * (high - low + 1)) + low
    end,
  })
end

---To standard error, as a scenario's does.
---@param ... any
local function print_aside(...)
  local words = table.pack(...)
  for index = 1, words.n do
    words[index] = terminal.clean(written(words[index]))
  end
  terminal.make_room()
  io.stderr:write(table.concat(words, "\t"), "\n")
end

---@param generator benchbox.Random For `math.random`, until the script seeds it.
---@return table globals With libraries of their own, which the script may change.
function luajit.new_globals(generator)
  local globals = tables.merge(_G, {
    [translate.JOIN] = JOIN,
    bit = tables.merge(BIT),
    io = tables.merge(io, { write = converting(io.write, written) }),
    math = new_math(generator),
    print = print_aside,
    string = tables.merge(string, STRING),
    table = tables.merge(table, TABLE),
    tostring = function(value) return tostring(written(value)) end,
    unpack = table.unpack,
  })
  globals._G = globals
  function globals.load(text, name)
    return load(type(text) == "string" and translate.source(text) or text, name, "t", globals)
  end
  globals.loadstring = globals.load
  return globals
end

return luajit
