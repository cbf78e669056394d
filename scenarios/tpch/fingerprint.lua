---Reduces a query's result to a figure or two for each column, the same whatever types the platform used.
local null = benchbox.null

local fingerprint = {}

---A hash of an exact column; "null" for a lone NULL; or the plain and position-weighted sums of a real column, with
---how far rounding may have moved each.
---@alias benchbox.tpch.Figure string|{ [1]: number, [2]: number, slack?: number[] }

local FLOAT_ERROR = 1e-12 -- Relative. A plain sum of three million doubles errs by about a twentieth of this.
local FEWEST_PLACES, MOST_PLACES = 2, 9

---@param value any
---@param kind string
---@return string|number|nil normal Nil when the value is not of that kind.
local function normalize(value, kind)
  if kind == "text" then return type(value) == "string" and value:match("^(.-) *$") or nil end
  local number = tonumber(value)
  if not number or number - number ~= 0 then return nil end -- NaN and infinity too.
  if kind == "real" then return number + 0.0 end
  return math.tointeger(kind == "cents" and math.floor(number * 100.0 + 0.5) or number)
end

---@param rows any[][]
---@param shape benchbox.tpch.Shape
---@return any[][]? normal
---@return string? reason
local function normalize_rows(rows, shape)
  local normal = {}
  for position, row in ipairs(rows) do
    if #row ~= #shape.columns then return nil, ("expected %d columns, got %d"):format(#shape.columns, #row) end
    normal[position] = {}
    for index, column in ipairs(shape.columns) do
      local value = normalize(row[index], column.kind)
      if not value then
        local found = row[index] == null and "NULL"
          or ("not %s"):format(column.kind == "text" and "text" or "a valid number")
        return nil, ("%s in row %d is %s"):format(column.name, position, found)
      end
      normal[position][index] = value
    end
  end
  return normal
end

---@param a any[]
---@param b any[]
---@param order integer[]
---@return boolean
local function precedes(a, b, order)
  for _, key in ipairs(order) do
    local index = math.abs(key)
    if a[index] ~= b[index] then return (a[index] < b[index]) == (key > 0) end
  end
  return false
end

---Rows that tie in ORDER BY may come in any order, so this gives them one.
---@param rows any[][]
---@param shape benchbox.tpch.Shape
local function break_ties(rows, shape)
  local order = { table.unpack(shape.order) }
  for index = 1, #shape.columns do
    order[#order + 1] = index
  end
  table.sort(rows, function(a, b) return precedes(a, b, order) end)
end

---FNV-1a, folded to 32 bits.
---@param rows any[][]
---@param index integer
---@return string
local function hash_column(rows, index)
  local hash = 0xcbf29ce484222325
  for _, row in ipairs(rows) do
    local text = row[index] .. "\n"
    for position = 1, #text do
      hash = (hash ~ text:byte(position)) * 0x100000001b3
    end
  end
  return ("%08x"):format((hash ~ hash >> 32) & 0xffffffff)
end

---One in the last decimal place that a column's values use. A platform that gives more digits is held to them.
---@param rows any[][]
---@param index integer
---@return number
local function last_place(rows, index)
  local places = FEWEST_PLACES
  for _, row in ipairs(rows) do
    while places < MOST_PLACES and tonumber(("%." .. places .. "f"):format(row[index])) ~= row[index] do
      places = places + 1
    end
  end
  return 10.0 ^ -places
end

---@param rows any[][]
---@param index integer
---@return benchbox.tpch.Figure
local function sum_column(rows, index)
  local unit = last_place(rows, index)
  local plain, weighted, plain_slack, weighted_slack = 0.0, 0.0, 0.0, 0.0
  for position, row in ipairs(rows) do
    local slack = unit + math.abs(row[index]) * FLOAT_ERROR
    plain, weighted = plain + row[index], weighted + position * row[index]
    plain_slack, weighted_slack = plain_slack + slack, weighted_slack + position * slack
  end
  return { plain, weighted, slack = { plain_slack, weighted_slack } }
end

---@param rows any[][]
---@param shape benchbox.tpch.Shape
---@return benchbox.tpch.Figure[]? figures Nil when the rows have the wrong form or order.
---@return string? reason
function fingerprint.take(rows, shape)
  if #rows == 1 and #rows[1] == 1 and #shape.columns == 1 and rows[1][1] == null then return { "null" } end
  local normal, reason = normalize_rows(rows, shape)
  if not normal then return nil, reason end
  for position = 2, #normal do
    if precedes(normal[position], normal[position - 1], shape.order) then
      return nil, ("row %d is out of order"):format(position)
    end
  end
  break_ties(normal, shape)
  local figures = {}
  for index, column in ipairs(shape.columns) do
    figures[index] = (column.kind == "real" and sum_column or hash_column)(normal, index)
  end
  return figures
end

---@param taken benchbox.tpch.Figure From `take`.
---@param known benchbox.tpch.Figure
---@return boolean
function fingerprint.agrees(taken, known)
  if type(taken) == "string" or type(known) == "string" then return taken == known end
  return math.abs(taken[1] - known[1]) <= taken.slack[1] and math.abs(taken[2] - known[2]) <= taken.slack[2]
end

return fingerprint
