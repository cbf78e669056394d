---Finds out whether a platform's own reader would make the same rows of a CSV file as we do.
local clock = require("benchbox.clock")
local csv_parser = require("benchbox.csv_parser")
local fs = require("benchbox.fs")

local FIRST_LINES_BYTES <const> = 1024 * 1024
local SLICE_BYTES <const> = 256 * 1024 * 1024

---@param path string A regular file of UTF-8.
---@param found benchbox.CsvLayout
---@param converter benchbox.RowConverter A new one.
---@return benchbox.WholeFile?
return function(path, found, converter)
  local file <close> = io.open(path, "rb")
  local start = file and file:read(FIRST_LINES_BYTES) or ""
  local first, ending, after = start:match("^([^\r\n]*)(\r?\n)()")
  local parser <close> = csv_parser.new(found.delimiter, {})
  local row = first and parser:feed(first .. "\n")[1]
  if not row or (found.header and found.header.line ~= 1 or not found.header and first:find("^\u{FEFF}")) then
    return nil
  end
  converter.width = #row
  local kinds = converter:delegate(parser)
  if not kinds or not kinds:find("^[^-]+%-?$") then return nil end
  local size, rows = assert(fs.stat(path)).size, 0
  for from = found.header and after - 1 or 0, size - 1, SLICE_BYTES do
    assert(clock.check())
    local count = parser:count_plain_rows(path, from, math.min(from + SLICE_BYTES, size), #ending == 2)
    if not count then return nil end
    rows = rows + count
  end
  return { path = path, rows = rows, delimiter = found.delimiter, header = found.header ~= nil, line_end = ending }
end
