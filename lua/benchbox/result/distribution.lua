---The values of a metric, to three significant digits, in a form that adds up.
local json = require("benchbox.json")
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")

local distribution = {}

---Plain data.
---@class benchbox.Distribution
---@field counts table<number, integer> By rounded value.
---@field sum number
---@field min? number
---@field max? number

---@return benchbox.Distribution
function distribution.new() return { counts = {}, sum = 0.0 } end

---@param into benchbox.Distribution
---@param value number
function distribution.record(into, value)
  local rounded = math.type(value) == "integer" and -1000 < value and value < 1000 and value
    or units.significant(value, 3)
  into.counts[rounded], into.sum = (into.counts[rounded] or 0) + 1, into.sum + value
  into.min, into.max = math.min(into.min or value, value), math.max(into.max or value, value)
end

---@param into benchbox.Distribution
---@param from benchbox.Distribution
function distribution.add(into, from)
  local least, most = from.min, from.max
  if not (least and most) then return end
  for value, count in pairs(from.counts) do
    into.counts[value] = (into.counts[value] or 0) + count
  end
  into.sum = into.sum + from.sum
  into.min, into.max = math.min(into.min or least, least), math.max(into.max or most, most)
end

---@param metric benchbox.Metric
---@return benchbox.Distribution
function distribution.of(metric)
  local found = { counts = {}, sum = metric.sum or 0.0, min = metric.min, max = metric.max }
  for index, value in ipairs(metric.values or {}) do
    found.counts[value] = metric.counts[index]
  end
  return found
end

---@param values benchbox.Distribution
---@return table fields Those of a benchbox.Metric.
function distribution.describe(values)
  if not values.min then return { count = 0 } end
  local sorted, count = tables.sorted_keys(values.counts), 0
  table.sort(sorted)
  for _, value in ipairs(sorted) do
    count = count + values.counts[value]
  end
  local function percentile(percent)
    local rank, index = math.ceil(count * percent / 100), 0
    while rank > 0 do
      index = index + 1
      rank = rank - values.counts[sorted[index]]
    end
    return math.max(values.min, math.min(sorted[index], values.max))
  end
  return {
    value = percentile(50),
    count = count,
    sum = values.sum,
    min = values.min,
    mean = values.sum / count,
    p90 = percentile(90),
    p99 = percentile(99),
    max = values.max,
    values = json.array(sorted),
    counts = json.array(tables.map(sorted, function(value) return values.counts[value] end)),
  }
end

return distribution
