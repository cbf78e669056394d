---Rows: arrays that also answer to a column's name, in any case.
local rows = {}

---@alias benchbox.FetchedRow table<integer|string, any>
---@alias benchbox.Rows { columns: string[], [integer]: benchbox.FetchedRow }

---@param columns string[]
---@return table<string, integer> positions By name, as written and in lower case.
function rows.positions(columns)
  local positions = {}
  for position = #columns, 1, -1 do
    positions[columns[position]:lower()] = position
  end
  for position = #columns, 1, -1 do
    positions[columns[position]] = position
  end
  return positions
end

---@param columns string[]
---@return metatable
function rows.metatable(columns)
  local positions = rows.positions(columns)
  return {
    columns = columns,
    __index = function(row, name)
      local position = type(name) == "string" and (positions[name] or positions[name:lower()])
      if position then return rawget(row, position) end
    end,
  }
end

---@param list any[][]
---@param columns string[]
---@return benchbox.Rows
function rows.name(list, columns)
  local metatable = rows.metatable(columns)
  for _, row in ipairs(list) do
    setmetatable(row, metatable)
  end
  return setmetatable(list, { __index = { columns = columns }, of_rows = columns })
end

return rows
