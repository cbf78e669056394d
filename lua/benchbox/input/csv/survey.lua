---Works out the header and the kinds of a CSV file's columns from all of its values, where no table gives them.
local cells = require("benchbox.input.csv.cells")
local csv = require("benchbox.csv")
local dates = require("benchbox.input.csv.dates")
local null = require("benchbox.system").null
local numbers = require("benchbox.input.csv.numbers")

local survey = {}

local UUID <const> = "^%x%x%x%x%x%x%x%x%-%x%x%x%x%-%x%x%x%x%-%x%x%x%x%-%x+$"

---A column's kind, by the one form that all its values have. ISO dates are sent as they are written.
local KINDS <const> = { number = "number", boolean = "boolean", date = "date", timestamp = "timestamp" }

---@param value string
---@return boolean
local function is_written_number(value)
  if value:find("^%-?[1-9]%d*$") then return #value >= 19 and math.type(tonumber(value)) == "integer" end
  if value:find("^%-?%d%.%d+[eE][+-]?%d+$") then return true end
  if value:find("^ +%-?[1-9][%d.]* *$") or value:find("^ +%-?0%.%d+ *$") or value == " 0" then
    return tonumber(value) ~= nil
  end
  if not value:find(",") then return false end
  return (numbers.number(value, ".") or numbers.number(value, ",")) ~= nil
end

---@param value any As `csv.rows` gives it.
---@return string? form Nil for NULL.
local function form_of(value)
  if value == null then return nil end
  if type(value) == "number" then return "number" end
  local lower = #value <= 5 and value:lower()
  if lower == "true" or lower == "false" then return "boolean" end
  if value:find(UUID) then return "uuid" end
  if value:find("^%d%d%d%d%-%d%d%-%d%d") then return "iso" end
  if is_written_number(value) then return "number" end
  if value:find("^%-?%d+%.?%d*$") then return "digits" end -- Quoted, with a leading zero, or too long for a number.
  if value:find("%d%d%d%d") and (dates.timestamp(value, "dmy") or dates.timestamp(value, "mdy")) then
    return value:find(":") and "timestamp" or "date"
  end
  return "text"
end

---@class benchbox.ColumnSurvey
---@field first any The value of the first row, which may be a name.
---@field counts table<string, integer> Of the other rows, by form.
---@field text? string The first that has no form of its own.

---@param column benchbox.ColumnSurvey
---@param value any
local function count(column, value)
  local form = form_of(value)
  if not form then return end
  column.counts[form] = (column.counts[form] or 0) + 1
  if form == "text" then column.text = column.text or value end
end

---@param columns benchbox.ColumnSurvey[]
---@return boolean? has_header Nil if the values do not tell.
local function has_header(columns)
  local names, data = false, false
  for _, column in ipairs(columns) do
    local form, is_plain = form_of(column.first), next(column.counts) and not column.text
    names, data = names or form == "text" and is_plain or false, data or form ~= nil and form ~= "text"
  end
  if names ~= data then return names end
end

---@param column benchbox.ColumnSurvey
---@return benchbox.ColumnKind? kind Nil if a few words stand among numbers, as a total's label would.
local function kind_of(column)
  local counts = column.counts
  if counts.text and counts.text < (counts.number or 0) then return nil end
  local form = next(counts)
  return form and not next(counts, form) and KINDS[form] or "text"
end

---Raises on bad input.
---@param source benchbox.FileSource Of columns without kinds, and read as having no header.
---@param header? boolean If it is declared.
---@param declared? benchbox.ColumnKind[]
---@return { header: boolean, kinds: benchbox.ColumnKind[] }?
---@return string? doubt
function survey.of(source, header, declared)
  local columns = {}
  for chunk in source.next do
    for _, row in ipairs(csv.rows(chunk)) do
      for position, value in ipairs(row) do
        if columns[position] then
          count(columns[position], value)
        else
          columns[position] = { first = value, counts = {} }
        end
      end
    end
  end
  if header == nil then header = has_header(columns) end
  if header == nil then return nil, "the first row could be a header or values; set header = true or false" end
  local kinds = {}
  for position, column in ipairs(columns) do
    if not header then count(column, column.first) end
    kinds[position] = declared and declared[position] or kind_of(column)
    if not kinds[position] then
      local doubt = "column %d holds numbers, but also %s; remove that, or set types"
      return nil, doubt:format(position, cells.show(column.text or ""))
    end
  end
  return { header = header, kinds = kinds }
end

return survey
