---Matches the names in a data file to a table's columns.
local suggest = require("benchbox.util.suggest")
local tables = require("benchbox.util.tables")

local column_names = {}

---Case, spaces and punctuation aside: `Order ID` is `order_id`.
---@param name string
---@return string
local function loose_name(name)
  local function lower_latin(second) return "\xC3" .. string.char(second:byte() + 32) end
  return (name:lower():gsub("\xC3([\x80-\x9E])", lower_latin):gsub("\u{A0}", ""):gsub("[%s%p]", ""))
end

---@param table_columns benchbox.TableColumn[]
---@return fun(name: string): benchbox.TableColumn?
function column_names.finder(table_columns)
  local exact, loose = {}, {}
  for _, column in ipairs(table_columns) do
    local key = loose_name(column.name)
    exact[column.name], loose[key] = column, key ~= "" and loose[key] == nil and column
  end
  return function(name) return exact[name] or loose[loose_name(name)] or nil end
end

---@param name string
---@param table_columns benchbox.TableColumn[]
---@return string fault
function column_names.unknown(name, table_columns)
  local hint = suggest.hint(name, tables.map(table_columns, function(column) return column.name end))
  return ("the table has no column '%s'; %s"):format(name:gsub("%c", " "), hint)
end

return column_names
