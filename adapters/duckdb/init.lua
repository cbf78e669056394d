local bulk = require("benchbox.bulk")
local connection = require("benchbox.connection")
local crypto = require("benchbox.crypto")
local dialect = require("benchbox.platform.dialect")
local errors = require("benchbox.errors")
local evidence = require("duckdb_evidence")
local fs = require("benchbox.fs")
local load_plain_rows = require("plain_rows")

local MEMORY <const> = ":memory:"
local ROWS_PER_TIMEOUT <const> = 250000

local COPY = "COPY %s%s FROM %s (FORMAT csv, AUTO_DETECT false, COMPRESSION 'none', ALLOW_QUOTED_NULLS false,"
  .. [[ QUOTE '"', ESCAPE '"', MAX_LINE_SIZE 8000000, BUFFER_SIZE 16000000, %s)]]
local OUR_LAYOUT = [[HEADER false, DELIMITER ',', NEW_LINE '\n', PARALLEL %s]]

local SETTINGS = [[
  SELECT name, value FROM duckdb_settings() WHERE name IN (
    'threads', 'external_threads', 'memory_limit', 'access_mode', 'preserve_insertion_order', 'checkpoint_threshold',
    'disabled_optimizers', 'enable_external_file_cache', 'enable_http_metadata_cache', 'parquet_metadata_cache')]]

---@param db benchbox.Db
---@return benchbox.Setting[]
local function session_settings(db)
  local found, quote, literal = {}, db.dialect.quote, db.dialect.literal
  -- `schema` is a view of `search_path`.
  for _, row in
    ipairs(db:query("SELECT name, value, scope FROM duckdb_settings() WHERE value IS NOT NULL AND name <> 'schema'"))
  do
    local shared = row[3] == "GLOBAL"
    local setting = (shared and "GLOBAL " or "SESSION ") .. quote(row[1])
    found[#found + 1] = {
      name = row[1],
      set = ("SET %s = %s"):format(setting, literal(row[2])),
      undo = "RESET " .. setting,
      shared = shared,
    }
  end
  for _, row in ipairs(db:query("SELECT name, value, type FROM duckdb_variables() WHERE value IS NOT NULL")) do
    local variable = "VARIABLE " .. quote(row[1])
    found[#found + 1] = {
      name = variable,
      set = ("SET %s = CAST(%s AS %s)"):format(variable, literal(row[2]), row[3]),
      undo = "RESET " .. variable,
    }
  end
  return found
end

---One spelling for each file, whether or not it exists yet.
---@param path string
---@return string
local function full_path(path)
  local folder = fs.real_path(path:match("^.*/") or ".")
  return fs.real_path(path) or folder and folder .. "/" .. path:match("[^/]*$") or path
end

---@param db benchbox.Db
---@param table_name string
---@param source benchbox.RowSource
---@return integer row_count
local function copy(db, table_name, source)
  local columns, literal = bulk.column_list(db, source), db.dialect.literal
  -- COPY would take such a path for a glob, or for a partition's value. SQL must be UTF-8.
  local file = bulk.whole_file(source, function(file)
    local path = full_path(file.path)
    return file.query ~= nil or utf8.len(path) ~= nil and not path:find("[*?[=\\]")
  end)
  if file then
    -- The timeout holds for each part of a load, and this is all parts at once.
    local timeout = db.timeout
    local _ <close> = benchbox.finally(function() db.timeout = timeout end)
    db.timeout = timeout * (1 + file.rows // ROWS_PER_TIMEOUT)
    if file.query then return db:execute(("INSERT INTO %s%s %s"):format(table_name, columns, file.query)) end
    local line_end = file.line_end == "\n" and [[\n]] or [[\r\n]]
    local layout = ("HEADER %s, DELIMITER %s, NEW_LINE '%s'"):format(file.header, literal(file.delimiter), line_end)
    return db:execute(COPY:format(table_name, columns, literal(full_path(file.path)), layout))
  end
  source = bulk.with_bytes(source, function(content) return (crypto.hex(content):gsub("..", "\\x%0")) end)
  local lines = 0
  local function next_counted()
    local chunk = source:next()
    local at = chunk and chunk:find("\n", 1, true)
    while chunk and at do
      lines, at = lines + 1, chunk:find("\n", at + 1, true)
    end
    return chunk
  end
  return bulk.spool({ next = next_counted }, function(path)
    -- Readers that start in the middle of the file can take a quoted line break for the end of a row.
    local parallel = lines == source.row_count
    return db:execute(COPY:format(table_name, columns, literal(path), OUR_LAYOUT:format(parallel)))
  end)
end

return {
  api = 1,
  name = "duckdb",
  title = "DuckDB",
  summary = "Embedded, through libduckdb; in memory unless given a file",
  blocking = true,

  options = {
    path = { default = MEMORY, identifying = "path", help = "The database file." },
    library = {
      default = "libduckdb.so",
      env = "BENCHBOX_DUCKDB_LIBRARY",
      identifying = "path",
      help = "DuckDB's C library, 1.5 or later.",
    },
    threads = { type = "integer", help = "Shared by all connections; one for each processor unless given." },
    memory_limit = { help = "Such as 4GB." },
    read_only = { type = "boolean", help = "Refuse writes, and let other processes read the file too." },
    extension_directory = { identifying = "path", help = "In place of ~/.duckdb/extensions." },
    install_extensions = { default = true, help = "Let DuckDB download an extension that it needs." },
  },

  ---An adapter that extends this one may name a database in memory as its path, and add `start_up` settings.
  connect = function(options, context)
    local path = options.path == MEMORY and MEMORY .. context.id or options.path
    return connection.open(
      "duckdb",
      benchbox.merge({
        library = options.library,
        path = path:sub(1, #MEMORY) == MEMORY and path or full_path(path),
        threads = options.threads,
        memory_limit = options.memory_limit,
        access_mode = options.read_only and "READ_ONLY" or nil,
        extension_directory = options.extension_directory,
        autoinstall_known_extensions = options.install_extensions,
      }, options.start_up)
    )
  end,

  dialect = {
    binary = "BLOB",
    literal = dialect.literal_with_hex("unhex(%s)"),
    syntax = { dollar_quotes = true, nested_comments = true, escape_strings = true },
    -- Every transaction has snapshot isolation, which is at least as strict as the other three levels.
    begin = function(options)
      if options.isolation == "serializable" then
        errors.raise("unsupported", "DuckDB has snapshot isolation, which is weaker than serializable")
      end
      return options.read_only and "BEGIN TRANSACTION READ ONLY" or "BEGIN TRANSACTION"
    end,
    list_tables = function(db, schema)
      local sql = "SELECT table_name FROM information_schema.tables"
        .. " WHERE table_catalog = current_database() AND lower(table_schema) = ?"
      return dialect.first_column(db:query(sql, schema))
    end,
    required_columns = dialect.required_by_describe,
    indexes = require("duckdb_indexes"),
    -- Rows are compressed at a checkpoint. Without one, the first run would read other data than the next.
    analyze = function(db) db:execute("CHECKPOINT") end,
  },

  load = function(db, table_name, source)
    if db:state() ~= "idle" then return copy(db, table_name, source) end
    local plain_count = load_plain_rows(db, table_name, source)
    if plain_count then return plain_count end
    -- Not db:transaction, whose retry would find the source used up.
    db:execute("BEGIN TRANSACTION")
    local _ <close> = benchbox.finally(function() db:roll_back() end)
    local loaded = copy(db, table_name, source)
    db:execute("COMMIT")
    return loaded
  end,

  settings = session_settings,
  explain = evidence.explain,
  sizes = evidence.sizes,

  observe = function(db)
    local settings = {}
    for _, row in ipairs(db:query(SETTINGS)) do
      settings[row[1]] = row[2]
    end
    local file = db:value("SELECT path FROM duckdb_databases() WHERE database_name = current_database()")
    local is_file = type(file) == "string" and file:sub(1, #MEMORY) ~= MEMORY
    return {
      source = "observed",
      compute = { threads = tonumber(settings.threads), memory_limit = settings.memory_limit },
      storage = { table_engine = "duckdb", medium = is_file and "disk" or "memory" },
      settings = settings,
      deployment = { connection_mode = db.options.path == MEMORY and "in-memory" or "file" },
    }
  end,
}
