---Looks at a query's values on an untimed execution.
local digest = require("benchbox.digest")
local null = require("benchbox.system").null
local rows = require("benchbox.util.rows")
local tables = require("benchbox.util.tables")
local without_values = require("benchbox.util.without_values")

local answer = {}

local DEFAULT_TOLERANCE <const> = 1e-9

---@param expect? benchbox.Expectation
---@return boolean
function answer.needs_values(expect)
  return expect ~= nil and (expect.value ~= nil or expect.values ~= nil or expect.check ~= nil)
end

---@param value any
---@return string
local function show(value)
  if type(value) ~= "string" then return tostring(value) end
  return ("%q"):format(#value > 60 and "a text of " .. #value .. " bytes" or value)
end

---Allows for the types that platforms choose: decimals as text, booleans as 0 and 1, padded CHAR.
---@param found any
---@param expected any
---@param tolerance number
---@return boolean
local function same(found, expected, tolerance)
  if found == expected then return true end
  if found == nil or found == null or expected == null then return false end
  if type(expected) == "boolean" then return found == (expected and 1 or 0) end
  if type(found) == "boolean" then return expected == (found and 1 or 0) end
  if type(found) == "string" and type(expected) == "string" and found:gsub("%f[ ] +$", "") == expected then
    return true
  end
  local a, b = tonumber(found), tonumber(expected)
  if
    not (a and b)
    or type(found) == "string" and type(expected) == "string" and not (found .. expected):find(".", 1, true)
  then
    return false
  end
  if math.type(a) == "integer" and math.type(b) == "integer" and tolerance == DEFAULT_TOLERANCE then return a == b end
  return a == b or math.abs(a - b) < math.huge and math.abs(a - b) <= tolerance * math.max(math.abs(a), math.abs(b))
end

---@param found any
---@param expected any
---@param tolerance? number
---@return boolean
function answer.same(found, expected, tolerance) return same(found, expected, tolerance or DEFAULT_TOLERANCE) end

---@param found any[]
---@param expected any[]
---@param tolerance number
---@return string? difference
local function row_difference(found, expected, tolerance)
  if #found ~= #expected then return ("expected %d columns, got %d"):format(#expected, #found) end
  for column = 1, #expected do
    if not same(found[column], expected[column], tolerance) then
      return ("column %d: expected %s, got %s"):format(column, show(expected[column]), show(found[column]))
    end
  end
  return nil
end

---@param found any[][]
---@param expect benchbox.Expectation
---@param tolerance number
---@return string? difference
local function values_difference(found, expect, tolerance)
  local unmatched = table.move(found, 1, #expect.values, 1, {})
  for index, expected in ipairs(expect.values) do
    local difference = row_difference(found[index], expected, tolerance)
    if expect.any_order then
      difference = "no row matches it"
      for place, candidate in ipairs(unmatched) do
        if not row_difference(candidate, expected, tolerance) then
          difference = table.remove(unmatched, place) and nil
          break
        end
      end
    end
    if difference then return ("row %d, %s"):format(index, difference) end
  end
  return nil
end

---@param sum integer Of the rows' hashes.
---@return string
local function format_digest(sum) return ("%016x"):format(sum) end

---@param found any[][]
---@return string digest As an inspection of these rows gives it.
function answer.digest(found)
  local sum = 0
  for _, row in ipairs(found) do
    sum = sum + digest.row(row)
  end
  return format_digest(sum)
end

---@param difference string As this module words it.
---@return string
local function without_own_values(difference)
  local is_first_value = difference:find("^expected ") and not difference:find("^expected %d+ rows?, ")
  local place = difference:match("^row %d+, column %d+: ") or is_first_value and ""
  return place and place .. "expected [value], got " .. (difference:find(" no row$") and "no row" or "[value]")
    or difference
end

---@alias benchbox.RowKeeper { add: fun(row: any[]), clear: fun(), text: fun(): string? }

---@class benchbox.Inspection
---@field on_row fun(row: any[])
---@field start_again fun() Forgets the rows of an attempt that was given up.
---@field digest fun(): string
---@field difference fun(columns: string[]?, ctx: benchbox.Context): string? Calls the scenario's `check`.
---@field without_values fun(message: string): string For what `difference` gave or raised.

---Keeps only as many rows as the expectation needs.
---@param expect? benchbox.Expectation
---@param keeper? benchbox.RowKeeper Is given every row.
---@return benchbox.Inspection
function answer.inspect(expect, keeper)
  expect = expect or {}
  local kept, seen, sum = {}, 0, 0
  local is_worded_by_check = false
  local room = expect.check and math.huge or expect.values and #expect.values or 1
  local tolerance = expect.tolerance or DEFAULT_TOLERANCE
  return {
    on_row = function(row)
      seen, sum = seen + 1, sum + digest.row(row)
      if #kept < room then kept[#kept + 1] = row end
      if keeper then keeper.add(row) end
    end,
    start_again = function()
      kept, seen, sum = {}, 0, 0
      if keeper then keeper.clear() end
    end,
    digest = function() return format_digest(sum) end,
    difference = function(columns, ctx)
      local first = kept[1] and kept[1][1]
      if expect.value ~= nil and not same(first, expect.value, tolerance) then
        return ("expected %s, got %s"):format(show(expect.value), kept[1] and show(first) or "no row")
      end
      if expect.values then
        local difference = answer.count_difference(seen, #expect.values) or values_difference(kept, expect, tolerance)
        if difference then return difference end
      end
      if not expect.check then return nil end
      is_worded_by_check = true
      local right, reason = expect.check(rows.name(kept, columns or {}), ctx)
      is_worded_by_check = reason and true or false
      return not right and tostring(reason or "the scenario's check did not return true") or nil
    end,
    without_values = function(message)
      if not is_worded_by_check then return without_own_values(message) end
      local values = {}
      for _, row in ipairs(kept) do
        tables.append(values, row)
      end
      return without_values(message, values, "")
    end,
  }
end

---@param count integer
---@param expected? integer
---@return string? difference
function answer.count_difference(count, expected)
  if not expected or count == expected then return nil end
  return ("expected %d row%s, got %d"):format(expected, expected == 1 and "" or "s", count)
end

return answer
