---A user's file of CSV, or of COPY's text form, as a row source of load CSV, read in bounded memory.
local csv_parser = require("benchbox.csv_parser")
local data_options = require("benchbox.input.data_options")
local fs = require("benchbox.fs")
local layout = require("benchbox.input.csv.layout")
local new_converter = require("benchbox.input.csv.rows")
local tables = require("benchbox.util.tables")
local text = require("benchbox.input.text")
local whole_file = require("benchbox.input.csv.whole_file")

local csv_file = {}

local HEAD_BYTES <const> = 1024 * 1024
local SLICE_BYTES <const> = 64 * 1024
local MERGED_ROWS <const> = "a quote here joins several lines that could each be a row; "
  .. [[set quote = false if quotes are only characters, or quote = '"' if this is one row]]

---@class benchbox.CsvReading
---@field path string
---@field stream benchbox.TextStream
---@field head string What was already read from the stream.
---@field found benchbox.CsvLayout
---@field options benchbox.DataOptions
---@field has_sep_line boolean

---@param options benchbox.DataOptions
---@return benchbox.DataOptions options For the cells as the parser gives them.
local function cell_options(options)
  return options.format == "text" and tables.merge(options, { null = "\\N" }) or options
end

---@param reading benchbox.CsvReading
---@return benchbox.WholeFile?
local function as_whole_file(reading)
  local options = reading.options
  local is_standard = options.format ~= "text" and (options.quote == nil or options.quote == '"') and not options.escape
  if not is_standard or reading.has_sep_line or not reading.stream:is_plain() then return nil end
  if (fs.stat(reading.path) or {}).kind ~= "file" then return nil end
  return whole_file(reading.path, reading.found, new_converter(reading.found, options))
end

---@param reading benchbox.CsvReading
---@return benchbox.FileSource
local function make_source(reading)
  local path, stream, head, found, options = reading.path, reading.stream, reading.head, reading.found, reading.options
  local parser = csv_parser.new(found.delimiter, options, found.trim)
  local converter = new_converter(found, cell_options(options))
  local header_line, head_at, closed, has_form = found.header and found.header.line or 0, 1, false, false
  local doubts_quotes = options.quote == nil and options.escape == nil and options.format ~= "text"
  local source = { columns = converter.names, row_count = 0, warnings = {}, header = found.header }

  function source.close()
    closed = true
    stream:close()
    parser:close()
  end

  function source.whole_file() return as_whole_file(reading) end

  ---@param message string
  ---@param line? integer
  local function fail(message, line)
    source.close()
    error(line and ("%s:%d: %s"):format(path, line, message) or message, 0)
  end

  ---@param message string Given once, for its first line.
  ---@param line integer
  local function warn(message, line)
    source.warnings[message] = source.warnings[message] or ("%s:%d: %s"):format(path, line, message)
  end

  ---@return string?
  local function next_text()
    if head_at <= #head then
      head_at = head_at + SLICE_BYTES
      return head:sub(head_at - SLICE_BYTES, head_at - 1)
    end
    local chunk, message = stream:read()
    if message then fail(message) end
    return chunk
  end

  ---@param row benchbox.CsvRow
  ---@return string? line
  local function judge(row)
    if row.line <= header_line then return nil end
    if converter:is_empty(row) then
      if #row > 1 then warn("this row has no value; it and any others like it are left out", row.line) end
      return nil
    end
    local line, fault = converter:convert(row)
    if not line then return fail(tostring(fault), row.line) end
    if doubts_quotes and line:find("\n", 1, true) < #line and converter:could_be_several(row) then
      -- Programs that write commas or semicolons quote their values. With other delimiters, many do not.
      local report = found.delimiter:find("[,;]") and warn or fail
      report(MERGED_ROWS, row.line)
    end
    source.row_count = source.row_count + 1
    return line
  end

  function source.next()
    local lines = {}
    while #lines == 0 and not closed do
      local chunk = next_text()
      local rows, fault, line, plain_count = parser:feed(chunk)
      for _, row in ipairs(rows) do
        lines[#lines + 1] = type(row) == "string" and row or judge(row)
      end
      if fault then fail(fault, line) end
      source.row_count = source.row_count + plain_count
      if converter.width and not has_form then
        has_form = true
        converter:delegate(parser)
      end
      if not chunk then source.close() end
    end
    return lines[2] and table.concat(lines) or lines[1]
  end

  return source
end

---@param path string
---@param stream benchbox.TextStream
---@param table_columns benchbox.TableColumn[]
---@param options benchbox.DataOptions
---@return benchbox.FileSource?
---@return string? message
---@return boolean? is_empty
local function start(path, stream, table_columns, options)
  local head, is_whole = stream:read_head(HEAD_BYTES)
  if not head then return nil, tostring(is_whole) end
  local declared, after = head:match('^"?[Ss][Ee][Pp]=([%p\t])"?[,;\t]*()\n') -- Excel's way to name the delimiter.
  if options.format == "text" then
    declared, options.delimiter = nil, options.delimiter or "\t"
  elseif declared then
    head, options.delimiter = head:sub(after), options.delimiter or declared
  end
  if is_whole and options.format ~= "text" and not head:find("%S") then
    return nil, path .. ": the CSV file is empty", true
  end
  local found, fault, line = layout.detect(head, is_whole == true, table_columns, options)
  if not found then return nil, ("%s:%d: %s"):format(path, line, fault) end
  local has_sep_line = declared ~= nil
  return make_source({
    path = path,
    stream = stream,
    head = head,
    found = found,
    options = options,
    has_sep_line = has_sep_line,
  })
end

---@param path string
---@param table_columns benchbox.TableColumn[] In the table's order.
---@param given? benchbox.DataOptions
---@return benchbox.FileSource?
---@return string? message
---@return boolean? is_empty That is why there is no source.
function csv_file.open(path, table_columns, given)
  assert(#table_columns > 0, "a CSV file is read against a table's columns")
  local options = tables.merge(given)
  local fault = data_options.check(options, options.format or "csv")
  if fault then return nil, fault end
  local what = options.format == "text" and "data file" or "CSV file"
  local stream, unread = text.open(path, what, { is_data = true, encoding = options.encoding })
  if not stream then return nil, unread end
  local source, message, is_empty = start(path, stream, table_columns, options)
  if not source then stream:close() end
  return source, message, is_empty
end

return csv_file
