---Numbers as people write them in CSV files. Digits are moved as text, so an exact decimal is never rounded.
local numbers = {}

numbers.AMBIGUOUS = 'is ambiguous; set decimal = "," if the file writes one and a half as 1,5, '
  .. 'or decimal = "." if as 1.5'

---Whether a point could be a thousands mark: 1.234, but not 0.234 or 1.23.
---@param value string
---@return boolean
function numbers.point_could_group(value) return value:find("^[+-]?[1-9]%d?%d?%.%d%d%d$") ~= nil end

---@param whole string
---@param mark string The thousands mark that goes with the decimal mark.
---@return string? digits
local function ungroup(whole, mark)
  if whole:find("^%d*$") then return whole end
  local grouped = whole:gsub("\u{A0}", " "):gsub("\u{202F}", " "):gsub("\u{2019}", " "):gsub("'", " ")
  if not grouped:find(" ") then grouped = grouped:gsub("%" .. mark, " ") end
  local middle = grouped:match("^[1-9]%d?%d?(.*) %d%d%d$")
  -- Groups of two are India's.
  if middle and middle:gsub(" %d%d%d?", "") == "" then return (grouped:gsub(" ", "")) end
end

---@param value string
---@param decimal? string
---@return string? number
---@return string? fault
function numbers.number(value, decimal)
  if not decimal and value:find("^[^%a$%%]*%d[^%a$%%]*$") and (value:find(",") or value:find("%..*%.")) then
    return nil, numbers.AMBIGUOUS
  end
  local sign, rest = value:gsub("^\u{2212}", "-"):match("^([+-]?)(.*)")
  local mantissa, exponent = rest:match("^(.*)([eE][+-]?%d+)$")
  local whole, fraction = (mantissa or rest):match(decimal == "," and "^([^,]*),?(%d*)$" or "^([^.]*)%.?(%d*)$")
  whole = whole and ungroup(whole, decimal == "," and "." or ",")
  if not whole or whole .. fraction == "" then
    return nil, "is not a number" .. (decimal and (' with decimal = "%s"'):format(decimal) or "")
  end
  local digits = (whole:match("[1-9]%d*") or "0") .. (fraction == "" and "" or "." .. fraction) .. (exponent or "")
  if tonumber(digits) == math.huge then return nil, "is too large a number" end
  return (sign == "-" and sign or "") .. digits
end

---@param value string
---@param decimal? string
---@return string? integer
---@return string? fault
function numbers.integer(value, decimal)
  if not decimal and numbers.point_could_group(value) then return nil, numbers.AMBIGUOUS end
  local number, fault = numbers.number(value, decimal)
  if not number then return nil, fault end
  if number:find("[eE]") then return nil, "has an exponent, so digits may have been lost; write the integer in full" end
  local digits = number:gsub("%.0+$", "")
  if digits:find(".", 1, true) then return nil, "is not an integer" end
  if math.type(tonumber(digits)) ~= "integer" then return nil, "does not fit in 64 bits" end
  return digits
end

return numbers
