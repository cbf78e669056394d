---Bulk loading: turns a function or a file into a row source, and gives adapters ways to deliver one.
local binary_fields = require("benchbox.db.binary_fields")
local clock = require("benchbox.clock")
local csv = require("benchbox.csv")
local errors = require("benchbox.util.errors")
local finally = require("benchbox.util.finally")
local fs = require("benchbox.fs")
local loads = require("benchbox.db.loads")
local pipeline = require("benchbox.db.pipeline")
local protect = require("benchbox.util.protect")
local session_of = require("benchbox.db.session_of")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")
local units = require("benchbox.util.units")
local validate = require("benchbox.util.validate")

local bulk = {
  holds_bytes = binary_fields.are_in,
  marked_hex = binary_fields.marked_hex,
  from_marked_hex = binary_fields.from_marked_hex,
}

local CHUNK_BYTES <const> = 256 * 1024
local FILE_BYTES <const> = 256 * 1024 * 1024
local ABANDON_SECONDS <const> = 2
local UNQUOTED <const> = "a data file could not be loaded; the message is not kept, as it may quote its path and values"

---@class benchbox.RowSource
---@field next fun(self: benchbox.RowSource): string? Whole lines of load CSV; nil at the end. Raises on bad input.
---@field columns? string[] Without it, all of the table's in order.
---@field row_count? integer Rows given so far.
---@field table_name? string Where `db:load` is putting it.
---@field accept_bytes? function See `bulk.with_bytes`.
---@field whole_file? function See `bulk.whole_file`.
---@field is_plain? boolean See `bulk.is_plain`.
---@field close? fun(self: benchbox.RowSource)

---What set-up took, for the bundle.
---@class benchbox.Ledger
---@field tables table<string, { rows: integer, initial_rows?: integer, ns?: integer }>
---@field scripts_hash? string Of the statements that `db:script` has run, and of data sets' definitions.
---@field index_ns? integer
---@field statistics_ns? integer
---@field reused? boolean
---@field by_insert? boolean Some rows went by INSERT, though the platform has a bulk path.
---@field schema? string The data set's.
---@field first_load_ms? number How long the data set took to load, whether in this run or an earlier one.
---@field index_design? string The data set's, as observed.

---@param ... any
---@return string? line
local function line_of(...)
  local count = select("#", ...)
  if count == 0 or count == 1 and ... == nil then return nil end
  if count == 1 and type(...) == "table" then
    errors.fault("a row is returned as values, not as a table: return a, b, c")
  end
  return csv.line(...)
end

---@param generate fun(index: integer): ...
---@param columns? string[]
---@return benchbox.RowSource
local function from_function(generate, columns)
  local source, ended = { row_count = 0, columns = columns }, false
  function source.next()
    local lines, size = {}, 0
    while not ended and size < CHUNK_BYTES do
      local line = line_of(generate(source.row_count + #lines + 1))
      ended, lines[#lines + 1], size = not line, line, size + #(line or "")
    end
    source.row_count = source.row_count + #lines
    return lines[1] and table.concat(lines)
  end
  return source
end

local KINDS = {
  { "interval", "text" },
  { "point", "text" },
  { "bool", "boolean" },
  { "timestamp", "timestamp" },
  { "datetime", "timestamp" },
  { "date", "date" },
  { "int", "integer" },
  { "long", "integer" },
  { "dec", "number" },
  { "num", "number" },
  { "fixed", "number" },
  { "real", "number" },
  { "floa", "number" },
  { "doub", "number" },
  { "char", "text" },
  { "text", "text" },
  { "string", "text" },
  { "varbinary", "text" },
}

---@param db benchbox.Db
---@param table_name string
---@return benchbox.TableColumn[]
function bulk.table_columns(db, table_name)
  local count, problem, details = db:send(("SELECT * FROM %s WHERE 1 = 0"):format(table_name), nil, function() end)
  if not count then error(problem) end
  local columns = {}
  for index, name in ipairs(details and details.columns or {}) do
    local column = { name = name, type = details and details.types and details.types[index] }
    for _, rule in ipairs(KINDS) do
      column.kind = column.kind or (column.type or ""):lower():find(rule[1], 1, true) and rule[2] or nil
    end
    columns[index] = column
  end
  return columns
end

---@param db benchbox.Db
---@param table_name string
---@param source benchbox.RowSource
---@param may_differ? boolean The table may take fewer rows, as a trigger would have it.
---@return integer row_count
local function deliver(db, table_name, source, may_differ)
  local _ <close> = finally(function()
    if source.close then source:close() end
  end)
  local watched = setmetatable({}, { __index = source }) -- An adapter sees its columns, and its count as that grows.
  local takes_bytes = false
  function watched.accept_bytes() takes_bytes = true end
  function watched.next()
    local going_on, problem = clock.check()
    if not going_on then error(problem) end
    if db.on_progress then
      db.on_progress(("loading %s: %s rows"):format(table_name, units.format_count(source.row_count or 0)))
    end
    local chunk = source:next()
    if chunk and not takes_bytes and binary_fields.are_in(chunk) then
      errors.raise("unsupported", "%s loads no binary values", db.platform)
    end
    watched.row_count = source.row_count
    return chunk
  end
  function watched.whole_file(accepts)
    local file = source.whole_file and source.whole_file()
    if not file or not accepts(file) then return nil end
    source.row_count, may_differ = file.rows, false
    return file
  end
  watched.table_name, watched.is_plain = table_name, rawget(source, "is_plain")
  local loaded = (db.adapter.load or bulk.insert)(db, table_name, watched)
  if source.row_count and loaded ~= source.row_count then
    local message = ("%s took %s of the %d rows that it was sent"):format(table_name, loaded, source.row_count)
    if not may_differ then error(errors.new("data", message)) end
    terminal.report("warning", message)
  end
  return loaded
end

---@param db benchbox.Db
---@param table_name string
---@return benchbox.TableColumn[]
local function columns_for_files(db, table_name)
  local columns = bulk.table_columns(db, table_name)
  local required = db.dialect.required_columns and db.dialect.required_columns(db, table_name) or {}
  for _, column in ipairs(columns) do
    column.required = tables.find(required, column.name) ~= nil
  end
  return columns
end

---@param db benchbox.Db
---@param table_name string
---@param given string A file, a folder or a glob.
---@param options benchbox.DataOptions
---@return integer row_count
local function deliver_files(db, table_name, given, options)
  local data_files = require("benchbox.input.data_files")
  local files, unlisted = data_files.list(session_of(db).folder, given)
  if not files then return errors.fault("%s", unlisted) end
  local columns, total, first, warned = columns_for_files(db, table_name), 0, nil, {}
  for _, path in ipairs(files) do
    local source, message, is_empty = data_files.open(path, columns, options, db)
    if not source and not (is_empty and #files > 1) then errors.fault("%s", message) end
    if source then
      local doubt = first and data_files.compare(first, source, columns, options)
      if doubt then
        source.close()
        errors.fault("%s: %s", path, doubt)
      end
      first, total = first or source, total + deliver(db, table_name, source --[[@as benchbox.RowSource]], true)
      for kind, warning in pairs(source.warnings or {}) do
        if not warned[kind] then terminal.report("warning", warning) end
        warned[kind] = true
      end
    end
  end
  if not first then errors.fault("%s: every file is empty", given) end
  if total == 0 then terminal.report("warning", ("%s gave %s no rows"):format(given, table_name)) end
  return total
end

---@param db benchbox.Db
---@param table_name string
---@param given any
---@param options? table
---@return integer row_count
function bulk.load(db, table_name, given, options)
  if type(table_name) ~= "string" then errors.fault("db:load needs a table's name") end
  local session = session_of(db)
  pipeline.refuse_inside(session)
  local started_ns, was_loading = clock.now_ns(), session.loading
  session.loading = true
  local _ <close> = finally(function() session.loading = was_loading end)
  local loaded
  if type(given) == "string" then
    local ok, result = xpcall(deliver_files, protect.note, db, table_name, given, options or {})
    if not ok then protect.raise_unquoted(result, UNQUOTED) end
    loaded = result
  elseif type(given) == "function" then
    local complaint = validate.check(options or {}, { columns = "list" }, "db:load's options")
    if complaint then errors.fault("%s", complaint) end
    loaded = deliver(db, table_name, from_function(given, options and options.columns))
  elseif type(given) == "table" and given.next then
    loaded = deliver(db, table_name, given)
  else
    return errors.fault("db:load takes the path of a CSV file or other data, or a function that returns each row")
  end
  loads.count(session.ledger, table_name, loaded, clock.now_ns() - started_ns)
  session.sender:note_commit()
  return loaded
end

---The file behind a source, if a reader on this machine would make the same rows of it. The adapter then loads that,
---and does not call `next`. A source that was wrapped has none, as the wrapper may change the rows.
---@param source benchbox.RowSource
---@param accepts fun(file: benchbox.WholeFile): boolean
---@return benchbox.WholeFile?
function bulk.whole_file(source, accepts) return rawget(source, "whole_file") and source.whole_file(accepts) end

---A source may declare that it never uses the connection, and that its rows are ASCII without NULLs or quotes inside
---a text, with numbers and dates that fit their columns as they are. One that was wrapped declares nothing.
---@param source benchbox.RowSource
---@return boolean
function bulk.is_plain(source) return rawget(source, "is_plain") == true end

---An adapter's `load` is given binary values only through this, as they would otherwise be stored as their digits.
---@param source benchbox.RowSource
---@param write? fun(content: string): string Gives the text to load for one. Without it, they stay as in load CSV.
---@return benchbox.RowSource
function bulk.with_bytes(source, write)
  if source.accept_bytes then source.accept_bytes() end
  if not write then return source end
  local function next_rewritten()
    local chunk = source:next()
    return chunk and binary_fields.rewrite(chunk, write)
  end
  return setmetatable({ next = next_rewritten }, { __index = source })
end

---@param db benchbox.Db
---@param source benchbox.RowSource
---@return string list Such as ` ("a", "b")`; empty when the source fills every column.
function bulk.column_list(db, source)
  if not source.columns then return "" end
  local names = {}
  for index, name in ipairs(source.columns) do
    names[index] = db.dialect.quote(name)
  end
  return " (" .. table.concat(names, ", ") .. ")"
end

---Delivers through a native connection's bulk path. The timeout holds for each chunk, not for the whole.
---A connection that an adapter has wrapped may lack that path, and gets INSERT statements.
---@param db benchbox.Db
---@param statement string
---@param source benchbox.RowSource
---@return integer row_count
function bulk.stream(db, statement, source)
  local connection = db.connection --[[@as benchbox.NativeConnection]]
  if not connection.begin_load then
    return bulk.insert(db, assert(source.table_name), source, { is_fallback = true })
  end
  local function step(method, argument)
    local result, problem = clock.within(db.timeout, method, connection, argument)
    return result or error(db:explain(problem))
  end
  step(connection.begin_load, statement)
  local ok, raised = xpcall(function()
    for chunk in source.next, source do
      step(connection.load_chunk, chunk)
    end
  end, protect.note)
  if ok then return step(connection.end_load, true) end
  clock.clean_up(ABANDON_SECONDS, connection.end_load, connection, false)
  error(raised, 0)
end

---Delivers through a temporary file, filled again for every 256 MiB, to an engine on this machine.
---@param source benchbox.RowSource
---@param load_file fun(path: string): integer Gives the rows loaded.
---@return integer row_count
function bulk.spool(source, load_file)
  local function check(result, message)
    return result or error(errors.new("resource", "cannot write rows to a temporary file: " .. message))
  end
  local folder = check(fs.temporary_directory())
  local _ <close> = finally(function() fs.remove_tree(folder) end)
  local path, total, chunk = folder .. "/rows.csv", 0, source:next()
  while chunk do
    local file <close>, size = check(io.open(path, "wb")), 0
    while chunk and size < FILE_BYTES do
      check(file:write(chunk))
      size, chunk = size + #chunk, source:next()
    end
    check(file:flush())
    total = total + load_file(path)
  end
  return total
end

---Delivers as INSERT statements of many rows each, for a platform with no bulk path. With `is_fallback`, it has one that
---could not be used, and the result says so beside the load time.
---@param db benchbox.Db
---@param table_name string
---@param source benchbox.RowSource
---@param options? { max_bytes?: integer, is_fallback?: boolean, literal?: fun(value: any, position: integer): string }
---@return integer row_count
function bulk.insert(db, table_name, source, options)
  if db.dialect.binary then source = bulk.with_bytes(source) end
  if options and options.is_fallback then session_of(db).ledger.by_insert = true end
  local literal = options and options.literal or db.dialect.literal
  local max_bytes = options and options.max_bytes or 200000
  local head = ("INSERT INTO %s%s VALUES "):format(table_name, bulk.column_list(db, source))
  local tuples, size, total = {}, #head, 0
  local function flush()
    if tuples[1] then db:execute(head .. table.concat(tuples, ",")) end
    tuples, size, total = {}, #head, total + #tuples
  end
  for chunk in source.next, source do
    for _, row in ipairs(csv.rows(chunk)) do
      for position, value in ipairs(row) do
        row[position] = literal(value, position)
      end
      local tuple = "(" .. table.concat(row, ",") .. ")"
      if size + #tuple > max_bytes then flush() end
      tuples[#tuples + 1], size = tuple, size + #tuple + 1
    end
  end
  flush()
  return total
end

return bulk
