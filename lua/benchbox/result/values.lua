---A bundle's values in the forms that are compared.
local json = require("benchbox.json")

local values = {}

---Any value as a text that is the same whenever the value is.
---@param value any
---@return string?
function values.text(value)
  if value == nil or value == json.null or value == "" then return nil end
  if type(value) == "table" then return (json.encode(value, { compact = true }):gsub("\n$", "")) end
  return math.type(value) == "float" and ("%.15g"):format(value) or tostring(value)
end

---@param value number
---@return number rounded To six digits, which keeps a profile short.
function values.short(value)
  if value < 1e5 and value * 10 % 1 == 0 then return value + 0.0 end -- Most of upstream's times, and much quicker.
  return tonumber(("%.6g"):format(value)) + 0.0
end

---@param value number?
---@return any value For JSON, which has no infinity.
function values.short_or_null(value) return value and value < math.huge and values.short(value) or json.null end

---@param name string
---@param version? string
---@return string
function values.with_version(name, version) return version and version ~= "unknown" and name .. " " .. version or name end

---Each machine has its own salt, so two pseudonyms that differ may stand for one value.
---@param value any
---@return boolean
function values.is_pseudonym(value)
  return type(value) == "string" and value:find("^%l+_" .. ("%x"):rep(12) .. "$") ~= nil
end

return values
