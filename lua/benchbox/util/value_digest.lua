---A digest of Lua values, functions included, that is the same in every run.
local crypto = require("benchbox.crypto")
local random = require("benchbox.random")
local tables = require("benchbox.util.tables")

local GENERATOR <const> = getmetatable(random.new())

---@param source string A function's.
---@return boolean
local function is_ours(source) return (source:find("^@benchbox:") or source:find("^@built%-in:")) ~= nil end

---Each script has its own copy of the global `benchbox`, which holds the release's number.
---@param value table
---@return boolean
local function is_library(value) return rawget(value, "sorted_keys") == tables.sorted_keys end

---@param value any
---@param parts string[]
---@param skipped table<any, integer|true> Gets the place of what has been seen.
local function add(value, parts, skipped)
  local kind = type(value)
  if kind == "string" or kind == "number" or kind == "boolean" then
    parts[#parts + 1] = ("%q"):format(value)
  elseif skipped[value] then
    parts[#parts + 1] = "@" .. tostring(skipped[value])
  elseif kind == "userdata" and getmetatable(value) == GENERATOR then
    local copy = random.new()
    copy:copy_from(value)
    add(copy:int(0, math.maxinteger), parts, skipped)
  elseif kind == "table" and not is_library(value) then
    skipped[value], parts[#parts + 1] = #parts, "{"
    for _, key in ipairs(tables.sorted_keys(value)) do
      if type(key) == "string" or type(key) == "number" or type(key) == "boolean" then
        add(key, parts, skipped)
        add(value[key], parts, skipped)
      end
    end
    parts[#parts + 1] = "}"
    add(getmetatable(value), parts, skipped)
  elseif kind == "function" then
    skipped[value] = #parts
    local facts = debug.getinfo(value, "Su")
    if facts.what == "C" or is_ours(facts.source) then return end
    parts[#parts + 1] = string.dump(value, true)
    for index = 1, facts.nups do
      add(select(2, debug.getupvalue(value, index)), parts, skipped)
    end
  end
end

---A function counts by its code and by the variables that it uses. Our own code, built-ins included, counts for nothing.
---@param value any
---@param ... table Tables that differ from run to run without mattering.
---@return string digest 32 hex digits.
return function(value, ...)
  local parts, skipped = {}, {}
  for _, list in ipairs({ package.loaded, { ... } }) do
    for _, each in pairs(list) do
      skipped[each] = true
    end
  end
  add(value, parts, skipped)
  return crypto.hex(crypto.sha256(table.concat(parts, "\0"))):sub(1, 32)
end
