---Dates and times as people write them in CSV files, brought to the ISO form that every platform reads.
local dates = {}

local MONTHS <const> = "january february march april may june july august september october november december"
local DAYS <const> = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 }
local NOT_A_DATE <const> = "is not a date such as 2024-01-31"

---@param name string? Whole, or cut to three letters or more.
---@return integer?
local function month_number(name)
  local at = name and #name >= 3 and MONTHS:find("%f[%a]" .. name:lower())
  return at and select(2, MONTHS:sub(1, at):gsub(" ", "")) + 1 or nil
end

---@param year string|integer|nil
---@param month string|integer|nil
---@param day string|integer|nil
---@return string? iso nil if the calendar has no such day.
local function calendar_day(year, month, day)
  local y, m, d = math.tointeger(tonumber(year)), math.tointeger(tonumber(month)), math.tointeger(tonumber(day))
  if not (y and d and DAYS[m]) or y < 1 or d < 1 then return nil end
  local leap = m == 2 and y % 4 == 0 and (y % 100 ~= 0 or y % 400 == 0)
  return d <= DAYS[m] + (leap and 1 or 0) and ("%04d-%02d-%02d"):format(y, m, d) or nil
end

---@param value string
---@return string? iso
local function named_month_day(value)
  local day, name, year = value:match("^(%d%d?)%.?[ /-](%a+)[.,]?[ /-](%d%d%d%d)$")
  if not day then
    name, day, year = value:match("^(%a+)%.? (%d%d?),? (%d%d%d%d)$")
  end
  return calendar_day(year, month_number(name), day)
end

---@param value string
---@param order? "dmy"|"mdy"
---@return string? iso
---@return string? fault
local function parse_day(value, order)
  local first, second, year = value:match("^(%d%d?)[./-](%d%d?)[./-](%d%d%d%d)$")
  if first then
    local readings = { dmy = calendar_day(year, second, first), mdy = calendar_day(year, first, second) }
    if order then return readings[order], ('is not a date with date_order = "%s"'):format(order) end
    if readings.dmy and readings.mdy and readings.dmy ~= readings.mdy then
      return nil, ('is ambiguous; set date_order = "dmy" for %s, or "mdy" for %s'):format(readings.dmy, readings.mdy)
    end
    return readings.dmy or readings.mdy, NOT_A_DATE
  end
  if value:find("^%d%d?[./-]%w+[./-]%d%d$") then return nil, "has no century; write the year with four digits" end
  return calendar_day(value:match("^(%d%d%d%d)[./-](%d%d?)[./-](%d%d?)$")) or calendar_day(
    value:match("^(%d%d%d%d)(%d%d)(%d%d)$")
  ) or named_month_day(value),
    NOT_A_DATE
end

---@param zone string
---@return string? offset
local function parse_zone(zone)
  if zone == "" then return "" end
  if zone == "Z" or zone == "UTC" or zone == "GMT" then return "+00:00" end
  local hours, minutes = zone:match("^([+-][01]%d):?([0-5]%d)$")
  hours = hours or zone:match("^[+-][01]%d$")
  return hours and hours .. ":" .. (minutes or "00")
end

---@param value string
---@return string? time
local function parse_time(value)
  local hours, minutes, rest = value:upper():gsub("\u{202F}", " "):match("^(%d%d?):([0-5]%d)(.*)")
  if not hours then return nil end
  local seconds = rest:match("^:[0-5]%d[.,]%d+") or rest:match("^:[0-5]%d") or ""
  rest = rest:sub(#seconds + 1)
  local hour, half, after = tonumber(hours), rest:match("^ ?([AP])M(.*)")
  if hour > (half and 12 or 23) then return nil end
  if half then hour = hour % 12 + (half == "P" and 12 or 0) end
  local offset = parse_zone((after or rest):match("^ ?(.*)"))
  return offset and ("%02d:%s%s%s"):format(hour, minutes, seconds == "" and ":00" or seconds:gsub(",", "."), offset)
end

---@param value string
---@param order? "dmy"|"mdy"
---@return string? iso
---@return string? fault
function dates.timestamp(value, order)
  local day_text, time_text = value:match("^(.-),?[ Tt](%d%d?:.*)")
  local day, fault = parse_day(day_text or value, order)
  if not day then return nil, fault end
  local time = parse_time(time_text or "0:00")
  if not time then return nil, "has no time such as 13:45:00 or 13:45:00+01:00" end
  return day .. " " .. time
end

---@param value string
---@param order? "dmy"|"mdy"
---@return string? iso
---@return string? fault
function dates.date(value, order)
  local timestamp, fault = dates.timestamp(value, order)
  if not timestamp then return nil, fault end
  if not timestamp:find("^ 00:00:00[.0+:]*$", 11) then return nil, "has a time of day, which a date would lose" end
  return timestamp:sub(1, 10)
end

return dates
