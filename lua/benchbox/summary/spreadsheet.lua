---CSV that a spreadsheet opens safely.
local json = require("benchbox.json")
local terminal = require("benchbox.util.terminal")

local spreadsheet = {}

---@param value any
---@return string
function spreadsheet.field(value)
  if value == nil or value == json.null then return "" end
  if type(value) == "number" then return ("%.15g"):format(value) end
  -- A spreadsheet would run it as a formula.
  local text = terminal.clean(value):gsub("^%s*[=+%-@]", "'%0"):gsub("^[\t\n]", "'%0")
  return text:find('[",;\t\n]') and '"' .. text:gsub('"', '""') .. '"' or text
end

---@param columns string[]
---@return string line With its line end, as is the next.
function spreadsheet.header(columns) return table.concat(columns, ",") .. "\n" end

---@param columns string[]
---@param row table<string, any>
---@return string line
function spreadsheet.line(columns, row)
  local fields = {}
  for index, name in ipairs(columns) do
    fields[index] = spreadsheet.field(row[name])
  end
  return table.concat(fields, ",") .. "\n"
end

return spreadsheet
