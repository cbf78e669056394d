---Intervals for a ratio of times: Yuen's trimmed means of logarithms, with Student's t, narrowed by ranks where the
---two sides' samples lie apart. Nothing here is random.
local rules = require("benchbox.compare.rules")
local tables = require("benchbox.util.tables")

local interval = {}

local MOST_DEGREES <const> = 200
local ASSUMED_DEVIATION <const> = 0.1
local MOST_NEEDED <const> = 1e6
---Two samples land close together too often for their spread to set a margin.
local LEAST_RANKED <const> = 3

---@class benchbox.Trimmed
---@field count integer The values that are present.
---@field centre number Their trimmed mean; 0 without any.
---@field degrees integer Of freedom; 0 if the spread is unknown.
---@field values (number|false)[] As they were given.
---@field terms number[] One for each place. Their squares add up to the variance of `centre`.

---A logarithm of a ratio, and what makes it uncertain.
---@class benchbox.Estimate
---@field centre number The middle of the interval.
---@field shown number That of the two figures that are shown, which the interval always covers.
---@field parts benchbox.Trimmed[] Independent sources of sampling error.
---@field allowance number For noise that lasts a whole run, and so does not average out.
---@field rounding number
---@field lone? boolean A side has one sample, which says nothing of its noise.

---@param values (number|false)[]
---@return (number|false)[]
function interval.logs(values)
  return tables.map(values, function(value) return value and value > 0 and math.log(value) end)
end

---@param values (number|false)[]
---@return benchbox.Trimmed
function interval.trim(values)
  local order = {}
  for _, value in ipairs(values) do
    order[#order + 1] = value or nil
  end
  table.sort(order)
  local count = #order
  local cut = math.floor(count * rules.trim + 1e-9)
  local kept, least, most, sum, terms = count - 2 * cut, order[cut + 1], order[count - cut], 0, {}
  for index = cut + 1, count - cut do
    sum = sum + order[index]
  end
  if kept < 2 then return { count = count, centre = sum, degrees = 0, terms = terms, values = values } end
  local clamped_mean, scale = (sum + cut * (least + most)) / count, math.sqrt(kept * (kept - 1))
  for index, value in ipairs(values) do
    terms[index] = value and (math.min(math.max(value, least), most) - clamped_mean) / scale or 0
  end
  return { count = count, centre = sum / kept, degrees = kept - 1, terms = terms, values = values }
end

---The chance that |t| is below sqrt(degrees) * tan(angle), which is a finite series for whole degrees.
---@param angle number
---@param degrees integer
---@return number
local function central_mass(angle, degrees)
  local cosine, odd = math.cos(angle), degrees % 2 == 1
  local term, sum = odd and cosine or 1, 0
  for power = degrees % 2, degrees - 2, 2 do
    sum, term = sum + term, term * cosine * cosine * (power + 1) / (power + 2)
  end
  return odd and (angle + math.sin(angle) * sum) * 2 / math.pi or math.sin(angle) * sum
end

---The value that |t| exceeds with this chance. Degrees are rounded down, which errs on the wide side.
---@param alpha number
---@param degrees number
---@return number
function interval.critical_t(alpha, degrees)
  local whole, low, high = math.floor(math.min(math.max(degrees + 1e-9, 1), MOST_DEGREES)), 0, math.pi / 2
  for _ = 1, 50 do
    local middle = (low + high) / 2
    if central_mass(middle, whole) < 1 - alpha then
      low = middle
    else
      high = middle
    end
  end
  return math.sqrt(whole) * math.tan(high)
end

---@param parts benchbox.Trimmed[]
---@return number error The standard error of the difference between their centres.
---@return number degrees By Welch and Satterthwaite.
function interval.standard_error(parts)
  local variance, weights = 0, 0
  for _, part in ipairs(parts) do
    local own = 0
    for _, term in ipairs(part.terms) do
      own = own + term * term
    end
    variance, weights = variance + own, weights + own * own / math.max(part.degrees, 1)
  end
  return math.sqrt(variance), weights > 0 and variance * variance / weights or 1
end

---@param values (number|false)[]
---@return { least: number, most: number, count: integer }
local function extent_of(values)
  local least, most, count = math.huge, -math.huge, 0
  for _, value in ipairs(values) do
    least, most, count = math.min(least, value or least), math.max(most, value or most), count + (value and 1 or 0)
  end
  return { least = least, most = most, count = count }
end

---The least and the greatest ratio that any two samples give. That all of these lie on one side of the true ratio is a
---matter of ranks alone, with a known chance. Where that chance is above `alpha`, a margin makes up for it.
---@param parts benchbox.Trimmed[] The rounds' ratios, or the two sides.
---@param alpha number
---@return number low A logarithm, as is the next.
---@return number high
local function rank_bounds(parts, alpha)
  local a = parts[2] and extent_of(parts[1].values) or { least = 0, most = 0, count = math.maxinteger }
  local b = extent_of(parts[#parts].values)
  local count, chance = math.min(a.count, b.count), 2
  if count < LEAST_RANKED then return -math.huge, math.huge end
  for index = 1, count do
    chance = chance * (parts[2] and index / (count + index) or 0.5)
  end
  local spread = math.max(a.most - a.least, b.most - b.least)
  local margin = spread * math.max((chance / alpha) ^ (1 / (#parts * (count - 1))) - 1, 0)
  return b.least - a.most - margin, b.most - a.least + margin
end

---@param estimate benchbox.Estimate
---@param alpha number
---@return number low
---@return number high
function interval.bounds(estimate, alpha)
  local error, degrees = interval.standard_error(estimate.parts)
  local reach, fixed = interval.critical_t(alpha, degrees) * error, estimate.allowance + estimate.rounding
  local low, high = estimate.centre - reach, estimate.centre + reach
  local rank_low, rank_high = rank_bounds(estimate.parts, alpha)
  local plain = math.log(rules.same) + rules.plain_allowances * estimate.allowance + estimate.rounding
  if math.max(rank_low, -rank_high) > plain then
    low, high = math.max(low, rank_low), math.min(high, rank_high)
  end
  return math.exp(math.min(low, estimate.shown) - fixed), math.exp(math.max(high, estimate.shown) + fixed)
end

---How many samples would bring the interval within `reach` of its middle, if the noise stays as it is.
---@param estimate benchbox.Estimate
---@param count integer How many there are.
---@param reach number A logarithm.
---@param alpha number
---@return integer
function interval.count_for(estimate, count, reach, alpha)
  count = math.max(count, 1)
  local error, degrees = interval.standard_error(estimate.parts)
  if count == 1 then error = ASSUMED_DEVIATION end
  local needed = count
  repeat
    needed = math.ceil(needed * 1.2)
    local growth = needed / count
  until interval.critical_t(alpha, degrees * growth) * error / math.sqrt(growth) <= reach or needed > MOST_NEEDED
  local step = 10 ^ math.max(#tostring(needed) - 2, 0)
  return math.tointeger(math.ceil(needed / step) * step) --[[@as integer]]
end

---@param estimates benchbox.Estimate[]
---@param index integer Of a part.
---@return (number|false)[] values The mean at each place where all have a value.
local function mean_values(estimates, index)
  return tables.map(estimates[1].parts[index] and estimates[1].parts[index].values or {}, function(_, place)
    local sum = 0
    for _, estimate in ipairs(estimates) do
      local value = #estimate.parts == #estimates[1].parts and estimate.parts[index].values[place]
      if not value then return false end
      sum = sum + value
    end
    return sum / #estimates
  end)
end

---The estimate of a geometric mean. Terms are added place by place, so noise that queries share does not average out.
---@param estimates benchbox.Estimate[] At least one.
---@return benchbox.Estimate
function interval.mean(estimates)
  local mean = { centre = 0, shown = 0, allowance = 0, rounding = 0, parts = {} }
  for _, estimate in ipairs(estimates) do
    for _, name in ipairs({ "centre", "shown", "allowance", "rounding" }) do
      mean[name] = mean[name] + estimate[name] / #estimates
    end
    mean.lone = mean.lone or estimate.lone
    for index, part in ipairs(estimate.parts) do
      local sum = mean.parts[index] or { degrees = MOST_DEGREES, terms = {}, values = mean_values(estimates, index) }
      if part.degrees > 0 then sum.degrees = math.min(sum.degrees, part.degrees) end
      for place, term in ipairs(part.terms) do
        sum.terms[place] = (sum.terms[place] or 0) + term / #estimates
      end
      mean.parts[index] = sum
    end
  end
  return mean
end

return interval
