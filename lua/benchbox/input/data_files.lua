---The files that a path, a folder or a glob stands for, each as a row source of load CSV.
local data_options = require("benchbox.input.data_options")
local fs = require("benchbox.fs")
local paths = require("benchbox.util.paths")
local tables = require("benchbox.util.tables")

local data_files = {}

---@alias benchbox.ColumnKind "integer"|"number"|"boolean"|"date"|"timestamp"|"text"

---@class benchbox.TableColumn
---@field name string
---@field type? string
---@field kind? benchbox.ColumnKind
---@field required? boolean It takes no NULL.

---A file that the platform's own reader may be given in place of a source's rows.
---@class benchbox.WholeFile
---@field path string
---@field rows integer
---@field query? string For Parquet, DuckDB's SELECT of the rows. Otherwise it is standard CSV with a row on each line.
---@field delimiter? string Each line may end with a spare one.
---@field header? boolean
---@field line_end? string

---@class benchbox.FileSource
---@field columns string[] The table's own names, in the file's order.
---@field next fun(): string? Raises on bad input.
---@field close fun()
---@field row_count integer
---@field header? string[]
---@field warnings? table<string, string>
---@field whole_file? fun(): benchbox.WholeFile? Only before `next`.

local READERS <const> = {
  csv = "benchbox.input.csv",
  text = "benchbox.input.csv",
  jsonl = "benchbox.input.json_lines",
  parquet = "benchbox.input.parquet",
}
local FORMATS_BY_ENDING <const> = { jsonl = "jsonl", ndjson = "jsonl", json = "jsonl", parquet = "parquet" }

---@param path string
---@return string
local function as_pattern(path) return (path:gsub("[*?[\\]", "\\%0")) end

---@param path string
---@return string
local function unpacked_name(path) return (path:gsub("%.gz$", ""):gsub("%.zst$", "")) end

---@param folder string What a relative path starts from.
---@param given string
---@return string[]? paths
---@return string? message
function data_files.list(folder, given)
  local path = paths.resolve(folder, given)
  local facts = fs.stat(path)
  if facts and facts.kind ~= "directory" or not facts and not given:find("[*?[]") then return { path } end
  -- Spark and Hadoop leave notes such as _SUCCESS beside the data.
  local pattern = facts and as_pattern(path):gsub("/*$", "/[!_]*", 1) or paths.resolve(as_pattern(folder), given)
  local found, message = fs.glob(pattern)
  if not found then return nil, "cannot read " .. message end
  if not found[1] then return nil, path .. (facts and ": the folder holds no data file" or ": no file matches") end
  local packed_twin = {}
  for _, each in ipairs(found) do
    if (fs.stat(each) or {}).kind == "directory" then
      return nil, ("%s is a folder; name the files with a glob, such as */*.csv"):format(each)
    end
    local stem = unpacked_name(each)
    if packed_twin[stem] then
      return nil, ("%s and %s may hold the same rows; name one kind with a glob"):format(packed_twin[stem], each)
    end
    packed_twin[stem] = each
  end
  return found
end

---@param path string
---@return string
local function format_of(path)
  local file <close> = (fs.stat(path) or {}).kind == "file" and io.open(path, "rb") or nil
  if file and file:read(5) == "PAR1\x15" then return "parquet" end
  return FORMATS_BY_ENDING[unpacked_name(path:lower()):match("%.(%w+)$")] or "csv"
end

---@param path string
---@param table_columns benchbox.TableColumn[]
---@param options benchbox.DataOptions
---@param db? benchbox.Db Where the rows go.
---@return benchbox.FileSource?
---@return string? message
---@return boolean? is_empty That is why there is no source.
function data_files.open(path, table_columns, options, db)
  local format = options.format or format_of(path)
  local fault = data_options.check(options, format)
  if fault then return nil, fault end
  local facts = unpacked_name(path) ~= path and fs.stat(path)
  if facts and facts.kind == "file" and facts.size == 0 then return nil, path .. " is cut off: it has no bytes" end
  return require(READERS[format]).open(path, table_columns, options, db)
end

---Parts that were cut from one file have its header only in the first.
---@param first benchbox.FileSource
---@param later benchbox.FileSource
---@param table_columns benchbox.TableColumn[]
---@param options benchbox.DataOptions
---@return string? doubt
function data_files.compare(first, later, table_columns, options)
  if not first.header then return nil end
  if options.header and later.header and table.concat(first.header, "\0") ~= table.concat(later.header, "\0") then
    return "its first row is not the header of the first file, and may be data; leave out header = true, or load it apart"
  end
  local in_order = tables.map(table_columns, function(column) return column.name end)
  if not later.header and table.concat(first.columns, "\0") ~= table.concat(in_order, "\0") then
    return "it has no header, and that of the first file is not in the table's order; give it one, or load it apart"
  end
end

return data_files
