---A Parquet file as a row source of load CSV. DuckDB's library reads it.
local column_names = require("benchbox.input.column_names")
local connection = require("benchbox.connection")
local fs = require("benchbox.fs")
local tables = require("benchbox.util.tables")
local text_scan = require("benchbox.text_scan")

local parquet = {}

local BATCH_ROWS <const> = 200000
local CHUNK_BYTES <const> = 256 * 1024
local MICROSECONDS <const> = { s = 1000000, ms = 1000, us = 1 }
local EXPORT <const> = "COPY (SELECT %s FROM %s WHERE file_row_number BETWEEN %d AND %d) TO %s"
  .. " (FORMAT csv, HEADER false%s)"

---DuckDB's types, by what must be done with them. The first pattern that matches counts.
local FAMILIES <const> = {
  { "[%]]$", "nested" },
  { "^STRUCT", "nested" },
  { "^MAP", "nested" },
  { "INT$", "integer" },
  { "^U?INTEGER", "integer" },
  { "^DECIMAL", "fraction" },
  { "^DOUBLE", "fraction" },
  { "^FLOAT", "fraction" },
  { "^BOOLEAN", "boolean" },
  { "^TIMESTAMP WITH", "instant" },
  { "^TIMESTAMP", "timestamp" },
  { "^BLOB", "binary" },
}
local IS_BARE <const> = { integer = true, fraction = true, boolean = true }

---What text must look like for a kind of column. Platforms would round other text, or guess at it, each in its own way.
local TEXT_FORMS <const> = {
  integer = { [[^[+-]?\d+$]], "is not an integer" },
  date = { [[^\d{4}-\d\d-\d\d$]], "is not a date such as 2024-01-31" },
  timestamp = { [[^\d{4}-\d\d-\d\d]], "does not start with a date such as 2024-01-31" },
}

---@param value string
---@return string
local function literal(value) return "'" .. value:gsub("'", "''") .. "'" end

---@param type_name string
---@return string
local function family_of(type_name)
  for _, rule in ipairs(FAMILIES) do
    if type_name:find(rule[1]) then return rule[2] end
  end
  return "other"
end

---@param condition string
---@param column benchbox.TableColumn
---@param fault string
---@param value string
---@return string
local function stop_if(condition, column, fault, value)
  local message = literal(("a value in the column %s %s"):format(column.name, fault))
  return ("CASE WHEN %s THEN error(%s) ELSE %s END"):format(condition, message, value)
end

---A cast that stops the load where DuckDB's own would round.
---@param value string
---@param type_name string
---@param column benchbox.TableColumn
---@param fault string
---@return string
local function exactly(value, type_name, column, fault)
  local cast = ("CAST(%s AS %s)"):format(value, type_name)
  return stop_if(cast .. " <> " .. value, column, fault, cast)
end

---One expression serves DuckDB's own tables and the export for other platforms, so that both get the same.
---@param name string
---@param type_name string
---@param column benchbox.TableColumn
---@param epoch? string
---@return string? expression
---@return string family_or_fault
local function conversion(name, type_name, column, epoch)
  local value, family, kind = '"' .. name:gsub('"', '""') .. '"', family_of(type_name), column.kind
  if family == "integer" and (kind == "date" or kind == "timestamp") then
    local fault = "the column %s holds integers; if they count from 1970 (a date in days), "
    if not epoch then return nil, fault:format(name) .. 'set epoch = "s", "ms" or "us" for the unit of timestamps' end
    if kind == "date" then return ("DATE '1970-01-01' + CAST(%s AS INTEGER)"):format(value), "other" end
    return ("make_timestamp(CAST(%s AS BIGINT) * %d)"):format(value, MICROSECONDS[epoch]), "other"
  end
  if family == "instant" then value = ("make_timestamp(epoch_us(%s))"):format(value) end
  if kind == "date" and (family == "timestamp" or family == "instant") then
    return exactly(value, "DATE", column, "has a time of day, which a date would lose"), "other"
  end
  if family == "instant" then return ("CAST(%s AS VARCHAR) || '+00:00'"):format(value), "other" end
  if family == "fraction" and kind == "integer" then
    return exactly(value, "HUGEINT", column, "is not an integer"), family
  end
  if family == "integer" and kind == "boolean" then
    return stop_if(value .. " NOT IN (0, 1)", column, "is not true or false", value .. " = 1"), "boolean"
  end
  local form = type_name == "VARCHAR" and TEXT_FORMS[kind]
  if form then
    return stop_if(("NOT regexp_matches(%s, '%s')"):format(value, form[1]), column, form[2], value), family
  end
  if family == "boolean" and kind == "integer" then return ("CAST(%s AS INTEGER)"):format(value), family end
  if family == "binary" and (column.type or ""):lower():find("binary") then return value, family end
  if family == "binary" and kind == "text" then return ("decode(%s)"):format(value), "other" end
  if family == "nested" and kind == "text" then return ("CAST(to_json(%s) AS VARCHAR)"):format(value), "other" end
  -- Widened directly, 0.1 would become 0.10000000149.
  if type_name == "FLOAT" and column.type ~= "FLOAT" then value = ("CAST(%s AS VARCHAR)"):format(value) end
  return value, kind == "text" and "other" or family
end

---@class benchbox.ParquetPlan
---@field columns string[]
---@field values string[] For a table of DuckDB's.
---@field fields string[] For load CSV.
---@field quoted string[] The fields that are text.

---@param described any[][] The file's columns, each with its name and type.
---@param table_columns benchbox.TableColumn[]
---@param options benchbox.DataOptions
---@return benchbox.ParquetPlan?
---@return string? fault
local function make_plan(described, table_columns, options)
  local find, wanted, seen = column_names.finder(table_columns), {}, {}
  local plan = { columns = {}, values = {}, fields = {}, quoted = {} }
  for _, name in ipairs(options.columns or {}) do
    if not find(name) then return nil, column_names.unknown(name, table_columns) end
    wanted[find(name)] = name
  end
  for _, row in ipairs(described) do
    local column = find(row[1])
    if not column and not options.columns then
      return nil, column_names.unknown(row[1], table_columns) .. " (columns = { ... } names those to load)"
    end
    if column and (wanted[column] or not options.columns) then
      if seen[column] then return nil, ("the file names the column %s twice"):format(column.name) end
      local value, family = conversion(row[1], row[2], column, options.epoch)
      if not value then return nil, family end
      local index = #plan.columns + 1
      local field = family == "binary" and "'\\x' || lower(hex(%s))" or family == "nested" and "to_json(%s)" or "%s"
      seen[column], plan.columns[index], plan.values[index] = true, column.name, value
      plan.fields[index] = ("%s AS benchbox_%d"):format(field:format(value), index)
      if not IS_BARE[family] and family ~= "binary" then table.insert(plan.quoted, "benchbox_" .. index) end
    end
  end
  for column, name in pairs(wanted) do
    if not seen[column] then return nil, ("the file has no column '%s'"):format(name) end
  end
  return plan
end

---@param file file*
---@return string? rows Whole ones: a line break inside quotes ends none.
local function read_rows(file)
  local pieces, quotes, piece = {}, 0, file:read(CHUNK_BYTES)
  while piece do
    pieces[#pieces + 1], quotes = piece, quotes + text_scan.count(piece, '"')
    piece = (quotes % 2 == 1 or piece:byte(-1) ~= 10) and file:read("L") or nil
  end
  return pieces[1] and table.concat(pieces)
end

---@param path string
---@param reader benchbox.NativeConnection
---@param table_columns benchbox.TableColumn[]
---@param options benchbox.DataOptions
---@return benchbox.FileSource
local function make_source(path, reader, table_columns, options)
  local function ask(sql)
    local rows = {}
    local count, problem = reader:execute(sql, nil, function(row) rows[#rows + 1] = row end)
    if count then return rows, count end
    local failure = problem --[[@as benchbox.Error]]
    failure.message = ("%s: %s"):format(path, failure.message:match("[^\n]*"))
    error(failure)
  end
  local name = literal((fs.real_path(path) or path):gsub("[*?[]", "[%0]"))
  local from = ("read_parquet(%s, hive_partitioning = false)"):format(name)
  local plan, fault = make_plan(ask("DESCRIBE FROM " .. from), table_columns, options)
  if not plan then error(("%s: %s"):format(path, fault), 0) end
  local total = ask("SELECT count(*) FROM " .. from)[1][1]
  local groups = ask(("SELECT max(row_group_num_rows) FROM parquet_metadata(%s)"):format(name))[1][1]
  local batch_rows = math.max(BATCH_ROWS, math.tointeger(groups) or 0)
  local source = { columns = plan.columns, row_count = 0 }
  local folder ---@type string
  local batch ---@type file*

  local function export_batch()
    folder = folder or assert(fs.temporary_directory())
    local quoting = plan.quoted[1] and (", FORCE_QUOTE (%s)"):format(table.concat(plan.quoted, ", ")) or ""
    local fields, into = table.concat(plan.fields, ", "), folder .. "/rows.csv"
    local first, last = source.row_count, math.min(source.row_count + batch_rows, total) - 1
    local _, count = ask(EXPORT:format(fields, from, first, last, literal(into), quoting))
    if count ~= last + 1 - first then error(path .. ": DuckDB gave other rows than the file declares", 0) end
    batch, source.row_count = assert(io.open(into, "rb")), source.row_count + count
  end

  function source.next()
    local chunk = batch and read_rows(batch)
    if not chunk and source.row_count < total then
      if batch then batch:close() end
      export_batch()
      chunk = read_rows(batch)
    end
    if chunk and chunk:find("\0", 1, true) then error(path .. ": a text value holds a NUL byte", 0) end
    return chunk
  end

  function source.whole_file()
    return { path = path, rows = total, query = ("SELECT %s FROM %s"):format(table.concat(plan.values, ", "), from) }
  end

  function source.close()
    if io.type(batch) == "file" then batch:close() end
    if folder then fs.remove_tree(folder) end
    reader:close()
  end

  return source
end

---@param path string
---@param table_columns benchbox.TableColumn[]
---@param options benchbox.DataOptions
---@param db? benchbox.Db Its library is used, if it is DuckDB.
---@return benchbox.FileSource?
---@return string? message
function parquet.open(path, table_columns, options, db)
  local facts, unread = fs.stat(path)
  if not facts then return nil, "cannot read the Parquet file " .. unread end
  local library = db and tables.find(db.adapter.lineage, "duckdb") and db.options.library
  local reader, problem = connection.open("duckdb", {
    library = library or os.getenv("BENCHBOX_DUCKDB_LIBRARY") or "libduckdb.so",
    path = ":memory:",
    autoinstall_known_extensions = "false",
  })
  if not reader then return nil, ("%s: Parquet is read with DuckDB's library: %s"):format(path, problem) end
  local ok, source = pcall(make_source, path, reader, table_columns, options)
  if ok then return source end
  reader:close()
  return nil, tostring(source)
end

return parquet
