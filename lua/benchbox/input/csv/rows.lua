---Turns the rows of a CSV file into lines of load CSV, and says which of them the parser may convert by itself.
local cells = require("benchbox.input.csv.cells")
local strings = require("benchbox.util.strings")

local PLAIN_KINDS <const> = { integer = "i", number = "n", boolean = "b", date = "d", timestamp = "s", text = "t" }

---@class benchbox.RowConverter
---@field names string[] The table's own, in the file's order.
---@field width? integer Known from the first row.
---@field package found benchbox.CsvLayout
---@field package options benchbox.DataOptions
---@field package positions integer[]
---@field package readers benchbox.CellReader[]
---@field package fields string[]
local Converter = {}
Converter.__index = Converter

---@param row benchbox.CsvRow
---@return boolean
function Converter:is_empty(row)
  -- Programs write the text form, and its rows of empty text are meant.
  if self.options.format == "text" then return #self.positions > 1 and #row == 1 and row[1] == '""' end
  if #row == 1 then return not row[1]:find("%S") end -- In a file of one column, "" is a value.
  for _, cell in ipairs(row) do
    if cell:find('[^%s"]') or cells.content(cell) ~= "" then return false end
  end
  return true
end

---@param row benchbox.CsvRow
---@return string? line With its LF.
---@return string? fault
function Converter:convert(row)
  local positions, header, fields = self.positions, self.found.header, self.fields
  -- Rows may end in spare delimiters, but all alike: one more in a single row is a value that lacks its quotes.
  local width = self.width or math.max(#row, positions[#positions])
  self.width = width
  if #row ~= width then
    local needs = self.options.format == "text" and "a backslash before it" or "double quotes"
    local advice = #row > width and "; a value that holds the delimiter needs " .. needs or ""
    return nil, ("this row has %d value%s, not %d%s"):format(#row, #row == 1 and "" or "s", width, advice)
  end
  for position = 1, width > #positions and width or 0 do
    if not self.found.columns[position] and cells.content(row[position]) ~= "" then
      return nil, ("value %d, %s, belongs to no column"):format(position, cells.show(row[position]))
    end
  end
  if header and width > 1 and row[1] == header[1] and table.concat(row) == table.concat(header) then
    return nil, "this row repeats the header"
  end
  for index, read in ipairs(self.readers) do
    local cell = row[positions[index]]
    local field, fault = read(cell)
    if not field then return nil, ("%s in the column %s %s"):format(cells.show(cell), self.names[index], fault) end
    fields[index] = field
  end
  return table.concat(fields, ",") .. "\n"
end

---Whether each line of a row that spans several would be a row too, if its quotes were only characters.
---@param row benchbox.CsvRow
---@return boolean
function Converter:could_be_several(row)
  local delimiter = self.found.delimiter
  for line in table.concat(row, delimiter):gmatch("[^\n]+") do
    local other = {}
    for cell in (line .. delimiter):gsub(strings.as_pattern(delimiter), "\0"):gmatch("([^\0]*)\0") do
      other[#other + 1] = '"' .. cell:gsub('"', '""') .. '"'
    end
    if #other ~= #row then return false end
    for index, position in ipairs(self.positions) do
      local kind = self.found.columns[position].kind or "text"
      if kind ~= "text" and not self.readers[index](other[position]) then return false end
    end
  end
  return true
end

---Has the parser convert the rows that need no judgement, once the width is known.
---@param parser benchbox.CsvParser
---@return string? kinds Nothing if every row needs judgement.
function Converter:delegate(parser)
  local found, options, kinds = self.found, self.options, {}
  local null = options.null
  if found.trim or found.delimiter:find("[%w .:+-]") or null and null:find('[%s"]') then return nil end
  local has_point = options.decimal ~= "," and not found.point_in_doubt
  for position = 1, self.width do
    local column = found.columns[position]
    if column and not column.kind and options.decimal == "," then return nil end
    local kind = column and (cells.keeps_empty(column, options) and "r" or PLAIN_KINDS[column.kind] or "u") or "-"
    kinds[position] = kind == "n" and not has_point and "i" or kind
  end
  local asks = null == nil
  local first_name = found.header and found.header[1]:gsub('^"(.*)"$', "%1")
  if first_name == "" then return nil end -- A repeated header would not be noticed.
  local letters = table.concat(kinds)
  parser:convert_plain_rows(
    letters,
    null,
    asks and "NULL",
    asks and "\\N",
    asks and found.quotes_all and "",
    first_name
  )
  return letters
end

---@param found benchbox.CsvLayout
---@param options benchbox.DataOptions
---@return benchbox.RowConverter
return function(found, options)
  local self = { found = found, options = options, names = {}, positions = {}, readers = {}, fields = {} }
  for position in pairs(found.columns) do
    table.insert(self.positions, position)
  end
  table.sort(self.positions)
  for index, position in ipairs(self.positions) do
    local column = found.columns[position]
    self.names[index], self.readers[index] = column.name, cells.column_reader(column, options, found)
  end
  return setmetatable(self, Converter)
end
