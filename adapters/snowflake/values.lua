---Values on their way to Snowflake, and its columns on their way back.
local errors = require("benchbox.errors")
local json = require("benchbox.json")

local values = {}

local DAY_SECONDS <const> = 86400
local TYPES = { integer = "FIXED", float = "REAL", string = "TEXT", boolean = "BOOLEAN" }

---@param parameters? benchbox.Parameters
---@return table? bindings
function values.bindings(parameters)
  local bindings = {}
  for position = 1, parameters and parameters.n or 0 do
    local value = parameters and parameters[position]
    local kind = math.type(value) or type(value)
    if value == nil or value == json.null then
      bindings[tostring(position)] = { type = "TEXT", value = json.null }
    else
      bindings[tostring(position)] = {
        type = TYPES[kind] or errors.fault("a %s cannot be bound", kind),
        value = kind == "float" and ("%.17g"):format(value) or tostring(value),
      }
    end
  end
  return next(bindings) and bindings
end

---@param seconds integer Since 1970.
---@return string date
---@return string time
local function calendar(seconds)
  local at = os.date("!*t", seconds) --[[@as osdate]]
  return ("%04d-%02d-%02d"):format(at.year, at.month, at.day), ("%02d:%02d:%02d"):format(at.hour, at.min, at.sec)
end

---@param cell string Seconds since 1970, such as "-1.250000000".
---@param offset_minutes integer
---@return string date
---@return string time
local function moment(cell, offset_minutes)
  local sign, whole, fraction = cell:match("^(%-?)(%d+)%.?(%d*)")
  local seconds, nanos = tonumber(sign .. whole, 10), tonumber((fraction .. "000000000"):sub(1, 9), 10)
  if sign == "-" and nanos > 0 then
    seconds, nanos = seconds - 1, 1000000000 - nanos
  end
  local date, time = calendar(seconds + offset_minutes * 60)
  return date, time .. (".%09d"):format(nanos):gsub("%.?0*$", "")
end

---@param cell string
---@return string
local function zoned(cell)
  local offset = (tonumber(cell:match(" (%d+)$")) or 1440) - 1440 --[[@as integer]]
  local date, time = moment(cell, offset)
  return ("%s %s%s%02d:%02d"):format(
    date,
    time,
    offset < 0 and "-" or "+",
    math.abs(offset) // 60,
    math.abs(offset) % 60
  )
end

---@param read fun(cell: string): string
---@return fun(cell: any): string read It keeps a cell that is not a count of days or seconds.
local function counted(read)
  return function(cell)
    cell = tostring(cell)
    local whole = cell:match("^%-?(%d+)%.?%d* ?%d*$")
    return whole and #whole <= 12 and read(cell) or cell
  end
end

local KINDS = {
  real = "float",
  boolean = "boolean",
  date = counted(function(cell) return (calendar(math.floor(cell:match("^%-?%d+") * DAY_SECONDS))) end),
  time = counted(function(cell) return (select(2, moment(cell, 0))) end),
  timestamp_ntz = counted(function(cell) return table.concat({ moment(cell, 0) }, " ") end),
  timestamp_ltz = counted(zoned),
  timestamp_tz = counted(zoned),
}

---@param document table A reply to a statement.
---@return benchbox.Column[]?
function values.columns(document)
  local row_type = type(document.data) == "table" and document.data.rowtype
  if type(row_type) ~= "table" then return nil end
  local columns = {}
  for index, column in ipairs(row_type) do
    local name = tostring(column.type):lower()
    local kind = name == "fixed" and column.scale == 0 and "integer" or KINDS[name]
    columns[index] = { name = column.name, type = name, kind = kind }
  end
  return columns
end

return values
