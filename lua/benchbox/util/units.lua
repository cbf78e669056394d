---Durations, counts and times, as people type and read them.
local units = {}

local SECONDS = { us = 1e-6, ms = 1e-3, s = 1, m = 60, min = 60, h = 3600 }

---@param value any "1.5s", "250ms", "1h30m", or a number of seconds.
---@return number? seconds
function units.seconds(value)
  if type(value) == "string" and not value:find("^[%d.]+$") then
    local total = 0
    local rest, parts = value:gsub("([%d.]+) ?(%a+) ?", function(amount, unit)
      if not (tonumber(amount) and SECONDS[unit]) then return nil end
      total = total + tonumber(amount) * SECONDS[unit]
      return ""
    end)
    value = rest == "" and parts > 0 and total or nil
  end
  value = tonumber(value)
  return value and value >= 0 and value < 1e9 and value or nil
end

---@param nanoseconds number
---@return number milliseconds Rounded to the nanosecond.
function units.ms(nanoseconds) return math.floor(nanoseconds + 0.5) / 1e6 end

---@param value number
---@param digits integer
---@return number
function units.round(value, digits) return tonumber(("%." .. digits .. "f"):format(value)) + 0.0 end

---Three significant digits, and a unit.
---@param ms any
---@return string
function units.format_ms(ms)
  if type(ms) ~= "number" then return "-" end
  if ms == 0 then return "0 ms" end
  local value, unit = ms, "ms"
  if ms < 0.9995 then
    value, unit = ms * 1000, "µs"
  elseif ms >= 999.5 then
    value, unit = ms / 1000, "s"
  end
  return (value >= 99.95 and "%.0f %s" or value >= 9.995 and "%.1f %s" or "%.2f %s"):format(value, unit)
end

---@param count any
---@return string text With thousands separators; small fractions keep some digits.
function units.format_count(count)
  if type(count) ~= "number" then return "-" end
  if count < 100 and count % 1 ~= 0 then return ("%.3g"):format(count) end
  return (("%.0f"):format(count):reverse():gsub("(%d%d%d)", "%1,"):reverse():gsub("^(-?),", "%1"))
end

---@param per_s number
---@return string
function units.format_rate(per_s) return units.format_count(per_s) .. "/s" end

---@param factor number
---@return string change "+177%" for 2.77.
function units.format_change(factor)
  local percent = (factor - 1) * 100
  local size = math.abs(percent)
  if size < 0.05 then return "0%" end
  -- Only nothing at all is 100% less.
  local digits = size < 9.95 and ("%.1f"):format(size)
    or percent < -99 and factor > 0 and ("%.1f"):format(math.min(size, 99.9))
    or units.format_count(math.floor(size + 0.5))
  return (percent < 0 and "-" or "+") .. digits .. "%"
end

---@param bytes number
---@return string
function units.format_bytes(bytes)
  local names, place = { "B", "kB", "MB", "GB", "TB", "PB" }, 1
  while bytes >= 999.5 and names[place + 1] do
    bytes, place = bytes / 1000, place + 1
  end
  local digits = (place == 1 or bytes >= 99.95) and 0 or bytes >= 9.995 and 1 or 2
  return ("%." .. digits .. "f %s"):format(bytes, names[place])
end

---@param count integer
---@param noun string
---@param plural? string
---@return string
function units.plural(count, noun, plural)
  return units.format_count(count) .. " " .. (count == 1 and noun or plural or noun .. "s")
end

---@param unix_ns integer
---@return string
function units.timestamp(unix_ns)
  return os.date("!%Y-%m-%dT%H:%M:%S", unix_ns // 1000000000) .. (".%06d+00:00"):format(unix_ns % 1000000000 // 1000)
end

---@param text string An ISO 8601 time with its offset, or seconds since 1970.
---@return integer? unix_ns
function units.parse_timestamp(text)
  if text:find("^@?%d+%.?%d*$") then return math.tointeger((tonumber((text:gsub("@", ""))) * 1e9) // 1) end
  local y, m, d, hour, minute, second, zone = text:match("^(%d%d%d%d)-(%d%d)-(%d%d)[T ](%d%d):(%d%d):(%d%d%.?%d*)(.+)$")
  local sign, zone_hours, zone_minutes = (zone == "Z" and "+00:00" or zone or ""):match("^([+-])(%d%d):?(%d%d)$")
  if not sign then return nil end
  local year, month, day = tonumber(y), tonumber(m), tonumber(d)
  if month < 1 or month > 12 or day < 1 or day > 31 or hour + 0 > 23 or minute + 0 > 59 or second + 0 >= 61 then
    return nil
  end
  if year < 1678 or year > 2261 then return nil end -- Its nanoseconds would not fit an integer.
  if month <= 2 then
    year, month = year - 1, month + 12
  end
  local days = 365 * year + year // 4 - year // 100 + year // 400 + (153 * (month - 3) + 2) // 5 + day - 719469
  local minutes = (days * 24 + hour) * 60 + minute - (sign .. "1") * (zone_hours * 60 + zone_minutes)
  return math.tointeger(minutes * 60000000000 + math.floor(second * 1e9 + 0.5))
end

---@param text? string Such as "Sun, 06 Nov 1994 08:49:37 GMT".
---@return integer? unix_ns
function units.parse_http_date(text)
  local day, month, year, time = (text or ""):match("(%d%d) (%u%l%l) (%d%d%d%d) (%d%d:%d%d:%d%d)")
  local at = month and ("JanFebMarAprMayJunJulAugSepOctNovDec"):find(month, 1, true)
  return at and units.parse_timestamp(("%s-%02d-%sT%sZ"):format(year, (at + 2) // 3, day, time))
end

---@param value number
---@param digits integer
---@return number
function units.significant(value, digits) return tonumber(("%." .. digits .. "g"):format(value)) or value end

return units
