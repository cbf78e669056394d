---Translates one of pgbench's expressions into Lua, which calls the functions of `benchbox.pgbench`.
local suggest = require("benchbox.util.suggest")
local tables = require("benchbox.util.tables")

local expression = {}

local MOST_ARGUMENTS <const> = 16
local MOST_LEVELS <const> = 100
local MOST_IN_A_ROW <const> = 150 -- Each operator is a call round the last, and Lua nests about 190.
local LEAST_INTEGER <const> = "9223372036854775808" -- Only after a minus.

local NOT <const>, IS <const>, COMPARISON <const>, BITS <const>, SIGN <const> = 3, 4, 5, 6, 9

---@param going_on boolean The left value for which the right one is needed.
---@return string
local function lazy(going_on)
  return ("(function() local left = boolean(%%s) if left ~= %s then return left end return boolean(%%s) end)()"):format(
    going_on
  )
end

---Precedence and form. `>` works out its right side first, which shows in the order of random values.
---@type table<string, { [1]: integer, [2]: string, swaps?: true }>
local BINARY = {
  ["or"] = { 1, lazy(false) },
  ["and"] = { 2, lazy(true) },
  ["="] = { COMPARISON, "equal(%s, %s)" },
  ["<>"] = { COMPARISON, "unequal(%s, %s)" },
  ["!="] = { COMPARISON, "unequal(%s, %s)" },
  ["<"] = { COMPARISON, "less(%s, %s)" },
  ["<="] = { COMPARISON, "at_most(%s, %s)" },
  [">"] = { COMPARISON, "less(%s, %s)", swaps = true },
  [">="] = { COMPARISON, "at_most(%s, %s)", swaps = true },
  ["|"] = { BITS, "bit_or(%s, %s)" },
  ["#"] = { BITS, "bit_xor(%s, %s)" },
  ["&"] = { BITS, "bit_and(%s, %s)" },
  ["<<"] = { BITS, "shift_left(%s, %s)" },
  [">>"] = { BITS, "shift_right(%s, %s)" },
  ["+"] = { 7, "add(%s, %s)" },
  ["-"] = { 7, "subtract(%s, %s)" },
  ["*"] = { 8, "multiply(%s, %s)" },
  ["/"] = { 8, "divide(%s, %s)" },
  ["%"] = { 8, "mod(%s, %s)" },
}
local PREFIX = {
  ["not"] = { NOT, "negate(%s)" },
  ["~"] = { BITS, "bit_xor(-1, %s)" },
  ["-"] = { SIGN, "subtract(0, %s)" },
  ["+"] = { SIGN, "%s" },
}
local CONSTANTS = { null = true, ["true"] = true, ["false"] = true }
local NULL_TESTS = { isnull = "(%s == null)", notnull = "(%s ~= null)" }

---The least and the most arguments. With `seeded`, the last is `:default_seed` unless given.
---@type table<string, { [1]: integer, [2]?: integer, form?: string, seeded?: true }>
local FUNCTIONS = {
  abs = { 1 },
  debug = { 1, form = "debug(client, COMMAND, %s)" },
  double = { 1 },
  exp = { 1 },
  greatest = { 1, MOST_ARGUMENTS },
  hash = { 1, 2, seeded = true, form = "hash_murmur2(%s)" },
  hash_fnv1a = { 1, 2, seeded = true },
  hash_murmur2 = { 1, 2, seeded = true },
  int = { 1 },
  least = { 1, MOST_ARGUMENTS },
  ln = { 1 },
  mod = { 2 },
  permute = { 2, 3, seeded = true },
  pi = { 0, form = ("%q"):format(math.pi) },
  pow = { 2 },
  power = { 2, form = "pow(%s)" },
  random = { 2, form = "random(generator, %s)" },
  random_exponential = { 3, form = "random_exponential(generator, %s)" },
  random_gaussian = { 3, form = "random_gaussian(generator, %s)" },
  random_zipfian = { 3, form = "random_zipfian(generator, %s)" },
  sqrt = { 1 },
}

local EXPONENT <const> = "[eE][-+]?%d+"
local TOKENS = {
  "^:[%w_\128-\255]+",
  "^[%a_\128-\255][%w_\128-\255]*",
  "^%d+" .. EXPONENT,
  "^%d+%.%d*" .. EXPONENT,
  "^%.%d+" .. EXPONENT,
  "^%d+%.?%d*",
  "^%.%d+",
  "^[<>!]=",
  "^<[<>]",
  "^>>",
  "^.",
}

---@class benchbox.PgbenchParser
---@field tokens string[] In lower case, except for variables.
---@field at integer
---@field level integer
---@field command integer
---@field refuse fun(format: string, ...: any): any
local Parser = {}
Parser.__index = Parser

---@return string?
function Parser:take()
  self.at = self.at + 1
  return self.tokens[self.at - 1]
end

---@param token string
---@return boolean
function Parser:accept(token) return self.tokens[self.at] == token and self:take() ~= nil end

---@param token? string
---@return any never
function Parser:unexpected(token)
  return token and self.refuse("unexpected '%s' in the expression", token)
    or self.refuse("the expression is incomplete")
end

---@param token string
function Parser:expect(token)
  if not self:accept(token) then self:unexpected(self:take()) end
end

---@param name string
---@return string
local function variable(name) return ("read(variables, %q)"):format(name) end

---@param name string
---@return string
function Parser:call(name)
  local spec = FUNCTIONS[name]
    or self.refuse("unknown function '%s'; %s", name, suggest.hint(name, tables.sorted_keys(FUNCTIONS)))
  local arguments, most = {}, spec[2] or spec[1]
  while not self:accept(")") do
    if arguments[1] then self:expect(",") end
    arguments[#arguments + 1] = self:operation(0)
  end
  if #arguments < spec[1] or #arguments > most then self.refuse("%s cannot take %d arguments", name, #arguments) end
  arguments[#arguments + 1] = spec.seeded and #arguments < most and variable("default_seed") or nil
  return (spec.form or name .. "(%s)"):gsub("COMMAND", self.command):format(table.concat(arguments, ", "))
end

---@return string
function Parser:case()
  local branches = {}
  self:expect("when")
  repeat
    local condition = self:operation(0)
    self:expect("then")
    branches[#branches + 1] = ("if truth(%s) then return %s end"):format(condition, self:operation(0))
  until not self:accept("when")
  local otherwise = self:accept("else") and self:operation(0) or "null"
  self:expect("end")
  return ("(function() %s return %s end)()"):format(table.concat(branches, " "), otherwise)
end

---@return string
function Parser:operand()
  local token = self:take() or self:unexpected()
  if token == "-" and self:accept(LEAST_INTEGER) then return ("%q"):format(math.mininteger) end
  if PREFIX[token] then return PREFIX[token][2]:format(self:operation(PREFIX[token][1])) end
  if CONSTANTS[token] then return token end
  if token == "case" then return self:case() end
  if token:find("^:.") then return variable(token:sub(2)) end
  if token:find("^%.?%d") then
    local number = tonumber(token)
    local fits = token:find("%D") and number < math.huge or math.type(number) == "integer"
    return fits and ("%q"):format(number) or self.refuse("the number %.40s is too large", token)
  end
  if token:find("^[%a_]") and self:accept("(") then return self:call(token) end
  if token ~= "(" then self:unexpected(token) end
  local inner = self:operation(0)
  self:expect(")")
  return inner
end

---@param tested string
---@return string
function Parser:test(tested)
  local word = self:take()
  if NULL_TESTS[word] then return NULL_TESTS[word]:format(tested) end
  local operator, constant = self:accept("not") and "~=" or "==", self:take()
  return CONSTANTS[constant] and ("(%s %s %s)"):format(tested, operator, constant) or self:unexpected(constant)
end

---@param above integer Only operators that bind tighter than this are taken.
---@return string
function Parser:operation(above)
  self.level = self.level + 1
  if self.level > MOST_LEVELS then self.refuse("the expression is nested too deeply") end
  local left, last, count = self:operand(), nil, 0
  while true do
    local token = self.tokens[self.at]
    local operator = BINARY[token]
    local precedence = operator and operator[1] or (token == "is" or NULL_TESTS[token]) and IS or 0
    if precedence <= above then break end
    if precedence == COMPARISON and last == COMPARISON then self:unexpected(token) end
    count = count + 1
    if count > MOST_IN_A_ROW then self.refuse("the expression has over %d operators in a row", MOST_IN_A_ROW) end
    if operator then
      self:take()
      local right = self:operation(precedence)
      left = operator.swaps and operator[2]:format(right, left) or operator[2]:format(left, right)
    else
      left = self:test(left)
    end
    last = precedence
  end
  self.level = self.level - 1
  return left
end

---@param text string
---@param command integer The number of the script's command, which `debug` prints.
---@param refuse fun(format: string, ...: any): any
---@return string lua It uses the locals `variables`, `generator` and `client`.
function expression.translate(text, command, refuse)
  local tokens, at = {}, text:find("%S")
  while at do
    local token
    for _, pattern in ipairs(TOKENS) do
      token = token or text:match(pattern, at)
    end
    tokens[#tokens + 1], at = token:find("^:") and token or token:lower(), text:find("%S", at + #token)
  end
  local parser = setmetatable({ tokens = tokens, at = 1, level = 0, command = command, refuse = refuse }, Parser)
  local lua = parser:operation(0)
  if tokens[parser.at] then parser:unexpected(parser:take()) end
  return lua
end

return expression
