---Takes a row's values out of an error message. A server may cut, convert or compute with a value before it shows it,
---so looking for the values is not enough: the message ends where it starts to quote anything but a name.
local null = require("benchbox.system").null

local WORD <const> = "[%w_\x80-\xFF]+"
local TELLING_BYTES <const> = 8

---@param text string
---@param set table<string, boolean>
---@return table<string, boolean> set
local function add_words(text, set)
  for word in text:lower():gmatch(WORD) do
    set[word:sub(1, TELLING_BYTES)] = true
  end
  return set
end

---@param quoted string
---@param code string
---@return boolean
local function is_name_in(quoted, code)
  local name = quoted:match("^[%a_][%w_]*$") or quoted:match("^[%a_][%w_]*%.([%a_][%w_]*)$")
  return name ~= nil and code:lower():find("%f[%w_]" .. name:lower() .. "%f[^%w_]") ~= nil
end

---@param message string
---@param code string
---@return integer? position
local function first_possible_value(message, code)
  local at = message:find("[\"'`(:%d\n]", message:match("^%u[%a ]* Error: ()"))
  while at do
    local _, quoted, after = message:match("^([\"'`])(.-)%1()", at)
    if message:find("^%an't", at - 2) then
      after = at + 1
    elseif is_name_in(message:match("^: (%S+)$", at) or "", code) then
      return nil
    elseif not (quoted and is_name_in(quoted, code)) then
      return at
    end
    at = message:find("[\"'`(:%d\n]", after)
  end
end

---@param message string
---@param row any[]
---@param code string The text that holds the SQL, whose names may stay.
---@return string
return function(message, row, code)
  local private = {}
  for _, value in ipairs(row) do
    if value ~= null then add_words(tostring(value), private) end
  end
  local cut = first_possible_value(message, code)
  local kept = cut and message:sub(1, cut - 1):gsub(message:find("^%d", cut) and "%S*$" or "$", "", 1) or message
  kept = kept:gsub(WORD, function(word) return private[word:lower():sub(1, TELLING_BYTES)] and "[value]" end)
  return cut and kept:gsub("%S$", "%0 ") .. "[value]..." or kept
end
