---Turns a CSV file's cell into a field of load CSV, by the kind of its column. What is in doubt is refused.
local dates = require("benchbox.input.csv.dates")
local numbers = require("benchbox.input.csv.numbers")
local strings = require("benchbox.util.strings")

local cells = {}

local byte, find = string.byte, string.find
local QUOTE <const> = byte('"')
local VALUE_LIMIT_BYTES <const> = 1000
local REMEMBERED_VALUES <const> = 4096

local BOOLEANS <const> = {}
for yes, no in ("true/false t/f yes/no y/n on/off 1/0"):gmatch("(%w+)/(%w+)") do
  BOOLEANS[yes], BOOLEANS[no] = "true", "false"
end

local LIKELY_NULLS <const> = {}
for marker in ("null \\n na n/a #n/a nan none nil - ?"):gmatch("%S+") do
  LIKELY_NULLS[marker] = true
end

---What the first rows show of the program that wrote the file.
---@class benchbox.CsvHabits
---@field point_in_doubt? boolean 1.234 might be a thousand and more.
---@field quotes_all? boolean

---@alias benchbox.CellReader fun(cell: string): string?, string? The field, or nil and what is wrong.

---A cell without its quotes and outer spaces.
---@param cell string
---@return string
function cells.content(cell)
  if byte(cell) == QUOTE then cell = cell:sub(2, -2):gsub('""', '"') end
  local first = find(cell, "%S")
  return first and cell:match("^.*%S", first) or ""
end

---A cell for a message: short, and with nothing that a terminal would obey.
---@param cell string
---@return string
function cells.show(cell)
  local content = strings.cut(cells.content(cell), 40, "...")
  return "'" .. content:gsub("%c", " "):gsub("\xC2[\x80-\x9F]", " ") .. "'"
end

---@param options benchbox.DataOptions
---@param habits benchbox.CsvHabits
---@return benchbox.CellReader
local function text_reader(options, habits)
  -- Quotes mark a cell as text, unless the file puts them round everything.
  local markers = {}
  for _, marker in ipairs(options.null == nil and { "", "NULL", "\\N" } or { options.null or nil }) do
    markers[marker] = marker
    if habits.quotes_all or options.null == "" then markers['"' .. marker .. '"'] = marker end
  end
  return function(cell)
    if cell == "" or options.null and markers[cell] then return "" end
    if markers[cell] then
      return nil, ("is ambiguous; set null = %q if it means NULL, or null = false if it is text"):format(markers[cell])
    end
    if byte(cell) == QUOTE then return cell end
    return '"' .. (find(cell, '"', 1, true) and cell:gsub('"', '""') or cell) .. '"'
  end
end

---@param options benchbox.DataOptions
---@param parse benchbox.CellReader Takes the cell's content.
---@return benchbox.CellReader
local function typed_reader(options, parse)
  return function(cell)
    local value = cells.content(cell)
    if value == "" or value == options.null then return "" end
    if #value > VALUE_LIMIT_BYTES then return nil, "is too long for the column's type" end
    local field, fault = parse(value)
    if field or not LIKELY_NULLS[value:lower()] then return field, fault end
    return nil, ("%s; if it means NULL, set null = %q"):format(fault, value)
  end
end

---Dates and booleans repeat, and are slow to parse.
---@param read benchbox.CellReader
---@return benchbox.CellReader
local function remembering(read)
  local known, count = {}, 0
  return function(cell)
    if known[cell] then return known[cell] end
    local field, fault = read(cell)
    if count < REMEMBERED_VALUES and #cell <= 40 then
      known[cell], count = field, count + 1
    end
    return field, fault
  end
end

---@param cell string
---@return boolean
local function is_plain_integer(cell) return #cell < 19 and find(cell, "^%-?[1-9]%d*$") ~= nil or cell == "0" end

---@param cell string
---@return boolean
local function is_plain_decimal(cell)
  return #cell < 40 and (find(cell, "^%-?[1-9]%d*%.%d+$") or find(cell, "^%-?0%.%d+$")) ~= nil
end

---@type table<string, fun(options: benchbox.DataOptions, habits: benchbox.CsvHabits): benchbox.CellReader>
local READERS <const> = { text = text_reader }

function READERS.integer(options)
  local read = typed_reader(options, function(value) return numbers.integer(value, options.decimal) end)
  return function(cell)
    if is_plain_integer(cell) and cell ~= options.null then return cell end
    return read(cell)
  end
end

function READERS.number(options, habits)
  local read = typed_reader(options, function(value)
    if habits.point_in_doubt and numbers.point_could_group(value) then return nil, numbers.AMBIGUOUS end
    return numbers.number(value, options.decimal)
  end)
  local has_point = options.decimal ~= "," and not habits.point_in_doubt
  return function(cell)
    if (has_point and is_plain_decimal(cell) or is_plain_integer(cell)) and cell ~= options.null then return cell end
    return read(cell)
  end
end

function READERS.boolean(options)
  return remembering(typed_reader(options, function(value) return BOOLEANS[value:lower()], "is not true or false" end))
end

for _, kind in ipairs({ "date", "timestamp" }) do
  READERS[kind] = function(options)
    return remembering(typed_reader(options, function(value)
      local iso, fault = dates[kind](value, options.date_order)
      return iso and '"' .. iso .. '"', fault
    end))
  end
end

---In a column of unknown type, a plain number is a number, and the rest is text for the platform to judge.
---@param options benchbox.DataOptions
---@param habits benchbox.CsvHabits
---@return benchbox.CellReader
local function untyped_reader(options, habits)
  local read = text_reader(options, habits)
  return function(cell)
    local is_number = is_plain_integer(cell) or options.decimal ~= "," and is_plain_decimal(cell)
    if is_number and cell ~= options.null then return cell end
    return read(cell)
  end
end

---@param kind? benchbox.ColumnKind
---@param options benchbox.DataOptions
---@param habits benchbox.CsvHabits
---@return benchbox.CellReader
function cells.reader(kind, options, habits)
  if not kind then return untyped_reader(options, habits) end
  return assert(READERS[kind], "unknown kind of column")(options, habits)
end

---A text column that takes no NULL can only mean empty text by an empty cell, unless `null` says otherwise.
---@param column benchbox.TableColumn
---@param options benchbox.DataOptions
---@return boolean
function cells.keeps_empty(column, options)
  return column.required and column.kind == "text" and options.null ~= "" or false
end

---@param column benchbox.TableColumn
---@param options benchbox.DataOptions
---@param habits benchbox.CsvHabits
---@return benchbox.CellReader
function cells.column_reader(column, options, habits)
  local read = cells.reader(column.kind, options, habits)
  if (column.type or ""):lower() == "tinyint(1)" then -- MySQL's BOOLEAN, which holds other integers too.
    return function(cell)
      local content = cells.content(cell)
      local truth = content ~= options.null and BOOLEANS[content:lower()]
      if truth then return truth == "true" and "1" or "0" end
      return read(cell)
    end
  end
  if not cells.keeps_empty(column, options) then return read end
  return function(cell)
    if cell == "" or cell == '""' then return '""' end
    return read(cell)
  end
end

return cells
