---The metatables that name a result's columns, made once for all results with the same ones.
local rows = require("benchbox.util.rows")
local tables = require("benchbox.util.tables")

local shapes = {}

---@type table<string, { of_row: metatable }>
local known = setmetatable({}, { __mode = "v" })

---A script may change the `columns` that it is given, so they are a copy.
---@param list benchbox.Rows
---@param key any
---@return string[]?
local function own_columns(list, key)
  if key ~= "columns" then return nil end
  local named = rows.name({}, tables.merge(getmetatable(list).of_rows))
  return setmetatable(list, getmetatable(named)).columns
end

---@param names string The columns', each with a NUL after it.
---@return metatable of_list
---@return metatable of_row
function shapes.metatables_for(names)
  local shape = known[names]
  if not shape then
    local columns = {}
    for name in names:gmatch("([^\0]*)\0") do
      columns[#columns + 1] = name
    end
    shape = { __index = own_columns, of_rows = columns, of_row = rows.metatable(columns) }
    known[names] = shape
  end
  return shape, shape.of_row
end

return shapes
