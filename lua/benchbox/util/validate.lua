---Checks the keys and value types of a table that a user wrote.
local suggest = require("benchbox.util.suggest")
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")

local validate = {}

---@param value any
---@return integer?
local function whole(value) return type(value) == "number" and math.tointeger(value) or nil end

---@param value any
---@return boolean
local function is_finite(value) return type(value) == "number" and math.abs(value) < math.huge end

---What each kind is called in a message, and its test. Any other kind is a Lua type.
---@type table<string, { [1]: string, [2]: fun(value: any): any }>
local KINDS = {
  any = { "any value", function() return true end },
  name = { "a text that is not empty", function(value) return type(value) == "string" and value:find("%S") end },
  count = { "a whole number from 0", function(value) return (whole(value) or -1) >= 0 end },
  positive_count = { "a whole number from 1", function(value) return (whole(value) or 0) >= 1 end },
  amount = { "a number from 0", function(value) return is_finite(value) and value >= 0 end },
  positive = { "a number above 0", function(value) return is_finite(value) and value > 0 end },
  fraction = { "a number from 0 to 1", function(value) return is_finite(value) and value >= 0 and value <= 1 end },
  duration = { 'a duration such as "30s"', function(value) return (units.seconds(value) or 0) > 0 end },
  list = { "a list", tables.is_list },
}

---@param value any
---@param kinds string Such as "string|function".
---@return string? complaint
function validate.mismatch(value, kinds)
  local wanted = {}
  for kind in kinds:gmatch("[^|]+") do
    local known = KINDS[kind]
    if type(value) == kind or known and known[2](value) then return nil end
    wanted[#wanted + 1] = known and known[1] or "a " .. kind
  end
  local found = type(value) == "number" and tostring(value) or value == nil and "nil" or "a " .. type(value)
  if type(value) == "string" and #value <= 20 then found = ("%q"):format(value) end
  return ("must be %s, not %s"):format(table.concat(wanted, " or "), found)
end

---@param value any
---@param fields table<string, string> The kinds that each key may hold. Every key is optional.
---@param label string What messages call the table.
---@return string? complaint
---@return string? key The one at fault.
function validate.check(value, fields, label)
  if type(value) ~= "table" then return label .. " " .. validate.mismatch(value, "table") end
  for _, key in ipairs(tables.sorted_keys(value)) do
    if type(key) ~= "string" then return ("%s has a value with no key; write key = value"):format(label) end
    if not fields[key] then
      return ("unknown key '%s' in %s; %s"):format(key, label, suggest.hint(key, tables.sorted_keys(fields))), key
    end
    local complaint = validate.mismatch(value[key], fields[key])
    if complaint then return ("'%s' in %s %s"):format(key, label, complaint), key end
  end
  return nil
end

local BOOLEANS = { ["true"] = true, yes = true, on = true, ["1"] = true }
for _, word in ipairs({ "false", "no", "off", "0" }) do
  BOOLEANS[word] = false
end

---Reads a value that was typed as text.
---@param text string
---@param kind "string"|"integer"|"number"|"boolean"|"duration"
---@return any value Nil if the text is not of that kind. A duration is in seconds.
function validate.convert(text, kind)
  if kind == "boolean" then return BOOLEANS[text:lower()] end
  if kind == "duration" then return units.seconds(text) end
  if kind == "string" then return text end
  local number = tonumber(text)
  if not is_finite(number) then return nil end
  return kind == "number" and number or whole(number)
end

---@type table<string, string>
validate.TYPED_AS = {
  string = "text",
  integer = "a whole number",
  number = "a number",
  boolean = "true or false",
  duration = "a duration such as 30s",
}

return validate
