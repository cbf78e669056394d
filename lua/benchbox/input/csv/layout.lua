---Works out, from the start of a CSV file and the table's columns, the delimiter, the header and what goes where.
local cells = require("benchbox.input.csv.cells")
local column_names = require("benchbox.input.column_names")
local csv_parser = require("benchbox.csv_parser")
local numbers = require("benchbox.input.csv.numbers")
local suggest = require("benchbox.util.suggest")

local layout = {}

local DELIMITERS <const> = { ",", ";", "\t", "|" }
local SAMPLE_ROWS <const> = 50
local SLICE_BYTES <const> = 4096

---@class benchbox.CsvLayout: benchbox.CsvHabits
---@field delimiter string
---@field columns table<integer, benchbox.TableColumn> By position in a row. A cell without one must be empty.
---@field header? benchbox.CsvRow
---@field trim? boolean

---The first rows, as one delimiter reads them.
---@class benchbox.CsvSample
---@field delimiter string
---@field rows benchbox.CsvRow[]
---@field fault? string
---@field line? integer

---@param row benchbox.CsvRow
---@return integer filled How many cells are not empty.
---@return integer last The position of the last such.
local function count_filled(row)
  local filled, last = 0, 0
  for position, cell in ipairs(row) do
    if cells.content(cell) ~= "" then
      filled, last = filled + 1, position
    end
  end
  return filled, last
end

---@param head string
---@param is_whole boolean
---@param delimiter string
---@param options benchbox.DataOptions
---@return benchbox.CsvSample
local function take_sample(head, is_whole, delimiter, options)
  local parser <close> = csv_parser.new(delimiter, options)
  local sample = { delimiter = delimiter, rows = {} }
  for at = 1, #head + (is_whole and SLICE_BYTES or 0), SLICE_BYTES do
    local rows
    rows, sample.fault, sample.line = parser:feed(at <= #head and head:sub(at, at + SLICE_BYTES - 1) or nil)
    for _, row in ipairs(rows) do
      if #sample.rows < SAMPLE_ROWS and count_filled(row) > 0 then table.insert(sample.rows, row) end
    end
    if sample.fault or #sample.rows == SAMPLE_ROWS then break end
  end
  return sample
end

---@class benchbox.CsvHeader
---@field sample benchbox.CsvSample
---@field index integer In the sample.
---@field columns table<integer, benchbox.TableColumn>
---@field named integer

---The row that names the most columns.
---@param samples benchbox.CsvSample[]
---@param table_columns benchbox.TableColumn[]
---@return benchbox.CsvHeader?
local function likeliest_header(samples, table_columns)
  local find_column, best = column_names.finder(table_columns), nil
  for _, sample in ipairs(samples) do
    for index, row in ipairs(sample.rows) do
      local header = { sample = sample, index = index, columns = {}, named = 0 }
      for position, cell in ipairs(row) do
        header.columns[position] = find_column(cells.content(cell))
        header.named = header.named + (header.columns[position] and 1 or 0)
      end
      if header.named > (best and best.named or 0) then best = header end
    end
  end
  return best
end

---@param row benchbox.CsvRow
---@param columns table<integer, benchbox.TableColumn>
---@return boolean? evidence Whether a cell suits a column that is not text; nil when there is no such cell to go by.
local function looks_like_data(row, columns)
  local evidence
  for position, cell in ipairs(row) do
    local kind, content = columns[position] and columns[position].kind or "text", cells.content(cell)
    if kind ~= "text" and content ~= "" then
      if content:find("^%p?%d[%d%p ]*$") or cells.column_reader(columns[position], {}, {})(cell) then return true end
      evidence = false
    end
  end
  return evidence
end

---@param row benchbox.CsvRow?
---@param width integer
---@return boolean
local function has_width(row, width) return row ~= nil and #row >= width and select(2, count_filled(row)) <= width end

---@param header benchbox.CsvHeader
---@param table_columns benchbox.TableColumn[]
---@param options benchbox.DataOptions
---@return string? fault
local function check_names(header, table_columns, options)
  local row, names, seen = header.sample.rows[header.index], {}, {}
  local in_order = has_width(row, #table_columns)
  for position, column in ipairs(table_columns) do
    names[position], in_order = column.name, in_order and (header.columns[position] or column) == column
  end
  if in_order and options.header then header.columns = table_columns end
  for position, cell in ipairs(row) do
    local column = header.columns[position]
    if column and seen[column] then return ("the header names the column %s twice"):format(column.name) end
    if column then
      seen[column] = true
    elseif cells.content(cell) ~= "" then
      local fix = in_order and " (header = true loads by position; header = false if this row is data)" or ""
      return ("the table has no column %s; %s%s"):format(
        cells.show(cell),
        suggest.hint(cells.content(cell), names),
        fix
      )
    end
  end
end

---@param header benchbox.CsvHeader
---@param table_columns benchbox.TableColumn[]
---@param options benchbox.DataOptions
---@return benchbox.CsvLayout?
---@return string? fault
---@return integer? line
local function by_header(header, table_columns, options)
  local row = header.sample.rows[header.index]
  local fault = check_names(header, table_columns, options)
  if fault then return nil, fault, row.line end
  for index = 1, options.header and 0 or header.index - 1 do
    local above = header.sample.rows[index]
    local is_title = #row > 1 and count_filled(above) == 1
    if not is_title and #above == #row and looks_like_data(above, header.columns) ~= false then
      fault = "this row could be data, but line %d could be a header; set header = true to skip what is above it, "
      return nil, fault:format(row.line) .. "or header = false to load both", above.line
    end
  end
  return { delimiter = header.sample.delimiter, columns = header.columns, header = row }
end

---@param samples benchbox.CsvSample[]
---@param table_columns benchbox.TableColumn[]
---@param options benchbox.DataOptions
---@return benchbox.CsvLayout?
---@return string? fault
---@return integer? line
local function by_position(samples, table_columns, options)
  local fitting, widest = {}, samples[1]
  for _, sample in ipairs(samples) do
    if has_width(sample.rows[1], #table_columns) then fitting[#fitting + 1] = sample end
    if #(sample.rows[1] or {}) > #(widest.rows[1] or {}) then widest = sample end
  end
  local first = (fitting[1] or widest).rows[1]
  if not first then return nil, widest.fault or "the CSV file has no row in its first 1 MiB", widest.line end
  -- Any delimiter that a row lacks would fit a table of one column, so only the first counts.
  if #fitting == 0 or #table_columns == 1 and fitting[1] ~= samples[1] then
    local fault = "no header names the table's columns, and this row fills %d of them, not %d; "
      .. 'name the columns in a header, or set delimiter = "..."'
    if options.header ~= nil then fault = "this row fills %d of the columns, not %d" end
    return nil, fault:format(#widest.rows[1], #table_columns), first.line
  end
  if #fitting > 1 and #table_columns > 1 then
    local fault = "the delimiter is ambiguous; set delimiter = %q or %q"
    return nil, fault:format(fitting[1].delimiter, fitting[2].delimiter):gsub("\\9", "\\t"), first.line
  end
  if options.header == nil and not looks_like_data(first, table_columns) then
    local fault = "this row names none of the table's columns, but may not be data; set header = true to skip it "
    return nil, fault .. "and load by position, or header = false to load it", first.line
  end
  return { delimiter = fitting[1].delimiter, columns = table_columns, header = options.header and first or nil }
end

---Files that are typed as `a, b, c` mean no space in `b`. Elsewhere spaces belong to the text. A quoted value shows
---nothing, as most programs want its quote straight after the delimiter.
---@param found benchbox.CsvLayout
---@param rows benchbox.CsvRow[]
---@return boolean
local function is_padded(found, rows)
  local header, padded, tight = found.header, 0, 0
  if header and (header[2] or ""):find("^[^ ]") then return false end
  for _, row in ipairs(rows) do
    local second = (not header or row.line >= header.line) and row[2] or ""
    padded, tight = padded + (second:find("^ ") and 1 or 0), tight + (second:find('^[^ "]') and 1 or 0)
  end
  return padded > tight and (tight == 0 or header ~= nil)
end

---@param found benchbox.CsvLayout
---@param rows benchbox.CsvRow[]
---@return boolean
local function shows_decimal_point(found, rows)
  for _, row in ipairs(rows) do
    for position, column in pairs(found.columns) do
      local value = column.kind == "number" and cells.content(row[position] or "") or ""
      if value:find("^[+-]?%d+%.%d+$") and not numbers.point_could_group(value) then return true end
    end
  end
  return false
end

---@param rows benchbox.CsvRow[]
---@param header? benchbox.CsvRow
---@return boolean
local function quotes_all(rows, header)
  for _, row in ipairs(rows) do
    for _, cell in ipairs(row.line >= (header and header.line or 0) and row or {}) do
      if not cell:find('^"') then return false end
    end
  end
  return true
end

---@param head string The start of the file.
---@param is_whole boolean
---@param table_columns benchbox.TableColumn[]
---@param options benchbox.DataOptions
---@return benchbox.CsvLayout?
---@return string? fault
---@return integer? line
function layout.detect(head, is_whole, table_columns, options)
  if options.format == "text" and not options.header then
    return { delimiter = options.delimiter, columns = table_columns }
  end
  local samples, rows_by_delimiter = {}, {}
  for index, delimiter in ipairs(options.delimiter and { options.delimiter } or DELIMITERS) do
    samples[index] = take_sample(head, is_whole, delimiter, options)
    rows_by_delimiter[delimiter] = samples[index].rows
  end
  local header = options.header ~= false and likeliest_header(samples, table_columns) or nil
  if header and header.index > 1 and not options.header then
    -- A value that happens to be a column's name does not make a header.
    local rows = header.sample.rows
    local starts_with_data = has_width(rows[1], #table_columns) and looks_like_data(rows[1], table_columns)
    if starts_with_data and header.named < #rows[header.index] then header = nil end
  end
  local found, fault, line
  if header then
    found, fault, line = by_header(header, table_columns, options)
  else
    found, fault, line = by_position(samples, table_columns, options)
  end
  if not found then return nil, fault, line end
  local rows = rows_by_delimiter[found.delimiter]
  found.trim = is_padded(found, rows)
  found.quotes_all = options.format ~= "text" and quotes_all(rows, found.header)
  -- Spreadsheets write semicolons where the comma is the decimal mark.
  found.point_in_doubt = found.delimiter == ";" and not options.decimal and not shows_decimal_point(found, rows)
  return found
end

return layout
