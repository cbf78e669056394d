---Statistics of a list of numbers, which must not be empty.
local statistics = {}

---@param values number[]
---@return number[]
local function sorted(values)
  local copy = table.move(values, 1, #values, 1, {})
  table.sort(copy)
  return copy
end

---@param values number[]
---@return number
function statistics.sum(values)
  local total = 0
  for _, value in ipairs(values) do
    total = total + value
  end
  return total
end

---@param values number[]
---@return number
function statistics.mean(values) return statistics.sum(values) / #values end

---@param values number[]
---@return number
function statistics.median(values)
  local order = sorted(values)
  return (order[(#order + 1) // 2] + order[#order // 2 + 1]) / 2
end

---By nearest rank, so it is always one of the values. 0 gives the least, and 100 the greatest.
---@param values number[]
---@param percent number
---@return number
function statistics.percentile(values, percent)
  return sorted(values)[math.max(1, math.ceil(#values * percent / 100 - 1e-9))]
end

---@param values number[] At least two.
---@return number deviation The sample's.
function statistics.deviation(values)
  local mean, squares = statistics.mean(values), 0
  for _, value in ipairs(values) do
    squares = squares + (value - mean) ^ 2
  end
  return math.sqrt(squares / (#values - 1))
end

---@param values number[]
---@return number? mean Nil unless every value is above 0.
function statistics.geometric_mean(values)
  local logs = 0
  for _, value in ipairs(values) do
    if value <= 0 then return nil end
    logs = logs + math.log(value)
  end
  return math.exp(logs / #values)
end

return statistics
