local bulk = require("benchbox.bulk")
local clock = require("benchbox.clock")
local crypto = require("benchbox.crypto")
local dialect = require("benchbox.platform.dialect")
local errors = require("benchbox.errors")
local evidence = require("clickhouse_evidence")
local json = require("benchbox.json")
local service = require("benchbox.service")
local sql_text = require("benchbox.sql")

local SYNTAX =
  { backslash_escapes = true, backticks = true, dollar_quotes = true, hash_comments = true, nested_comments = true }
local FORMAT <const> = "JSONCompact"
local SESSION_IDLE_SECONDS <const> = 3600 -- The most that a server allows by default.
local CACHED_SYSTEM_TABLE <const> = "719"
local BATCH_BYTES <const> = 32 << 20

---Each is sent only to a server that knows it and lets this user change it.
local SETTINGS = {
  use_query_cache = "0",
  use_query_condition_cache = "0",
  output_format_decimal_trailing_zeros = "1",
  output_format_json_quote_denormals = "1", -- Otherwise NaN and infinity come as NULL.
}
---A balancer may cut a connection after 60 silent seconds. More often would pass the limits on a reply's headers.
local PROGRESS_SETTINGS = { send_progress_in_http_headers = "1", http_headers_progress_interval_ms = "50000" }
local LOAD_SETTINGS = { async_insert = "0", insert_deduplicate = "0", input_format_csv_detect_header = "0" }
local SYSTEM_SETTINGS = {
  -- With the query cache on, reading a system table is otherwise an error.
  query_cache_system_table_handling = "ignore",
  query_cache_nondeterministic_function_handling = "ignore",
  system_events_show_zero_values = "1",
}
local RECORDED = {
  max_threads = true,
  max_memory_usage = true,
  join_algorithm = true,
  async_insert = true,
  enable_http_compression = true,
}

---@type table<string, benchbox.ErrorClass>
local CLASSES = {}
for class, codes in pairs({
  syntax = "10 16 36 42 43 46 47 50 57 60 62 81 82 115 184 215 352 386",
  data = "6 26 27 38 41 53 69 70 72 117 153 321 349 395 407",
  constraint = "469",
  permission = "164 192 193 194 195 291 452 497 516",
  resource = "158 173 201 202 241 243 252 307 396",
  timeout = "159 160",
  unsupported = "48 344",
  connection = "372", -- The session is gone, and with it what the session hooks set.
}) do
  for code in codes:gmatch("%d+") do
    CLASSES[code] = class
  end
end

---The last query, though cancelled, still holds the session or the id.
local STILL_BUSY = { ["216"] = true, ["373"] = true }

local KINDS = { Int = "integer", UInt = "integer", Float = "float", BFloat = "float", Bool = "boolean" }
local TYPES = { integer = "Int32", bigint = "Int64", date = "Date32", timestamp = "DateTime64(6)" }

---@type benchbox.RowLayout
local ROWS = {
  path = "data",
  numbers_as_text = true,
  columns = function(document)
    for _, column in ipairs(document.meta or {}) do
      column.kind = KINDS[column.type:gsub("^LowCardinality%(", ""):gsub("^Nullable%(", ""):match("^%a*")]
    end
    return document.meta
  end,
}

---@class benchbox.ClickHouse: benchbox.ServiceConnection
---@field database? string
---@field changeable table<string, string> The server's settings that may be changed, with their values.
---@field settings table<string, string> Sent with each statement, until there is a session to hold them.
---@field session? string
---@field in_cloud? boolean
---@field read_system fun(self: benchbox.ClickHouse, sql: string): any[][]
---@field statistics? table What the last reply said of its query.
---@field counted_host? string The server whose counters were first read.
---@field must_cache? boolean The query cache is on, and this user can neither turn it off nor read system tables.

---@param text string
---@param mark string
---@return string quoted In which no byte of the text can end the quotes or start an escape.
local function in_quotes(text, mark)
  return mark .. text:gsub("[%c\\" .. mark .. "]", function(byte) return ("\\x%02X"):format(byte:byte()) end) .. mark
end

local literal = dialect.literal_with_hex(
  "unhex(%s)",
  function(value) return type(value) == "string" and in_quotes(value, "'") or dialect.STANDARD.literal(value) end
)

---An error may follow HTTP 200 and any number of rows: as text, as a key of the JSON, or between marks.
---@param reply benchbox.Reply
---@return benchbox.Error? problem
---@return benchbox.Again? again
local function judge(reply)
  local text = reply.json and tostring(reply.json.exception or "") or reply.body
  local message, code = text:match("(Code: (%d+)[.,] [%w:.() =]-Exception.*)")
  message = message and message:gsub("%s*%d+ %w+\r\n__exception__.*", "") or reply.json and reply.json.exception
  if message then
    return service.failure(CLASSES[code] or "other", message, code), STILL_BUSY[code] and "refused" or nil
  end
  -- The status has gone out with the first progress header, so this alone may tell of a failure.
  code = reply.headers["x-clickhouse-exception-code"]
  if code then
    return service.failure(CLASSES[code] or "other", "the statement failed with code " .. code, code), nil
  end
  if reply.status ~= 200 then return service.judge(reply) end
  if reply.json and reply.json.meta or reply.body == "" then return nil end
  if (reply.headers["x-clickhouse-format"] or FORMAT) ~= FORMAT then
    return service.failure("unsupported", "rows cannot be counted in that format; leave out the FORMAT clause"), nil
  end
  return service.failure("connection", "the server's reply was cut off, or is not ClickHouse's"), nil
end

---@param connection benchbox.ClickHouse
---@param wanted table<string, string>
---@return table<string, string> changes
local function permitted(connection, wanted)
  local changes = {}
  for name, value in pairs(wanted) do
    changes[name] = (connection.changeable[name] or value) ~= value and value or nil
  end
  return changes
end

---A session lives on one server, so none is opened until a statement needs it: a balancer may lead to several.
---@param connection benchbox.ClickHouse
local function open_session(connection)
  local id, assignments = crypto.uuid(), {}
  for name, value in pairs(connection.settings) do
    assignments[#assignments + 1] = name .. " = " .. (value:match("^%d+%.?%d*$") or literal(value))
  end
  connection:request({
    query = { session_id = id, session_timeout = SESSION_IDLE_SECONDS },
    body = assignments[1] and "SET " .. table.concat(assignments, ", ") or "SELECT 1 FORMAT Null",
    text = true,
  })
  connection.session, connection.settings = id, {}
  if connection.database then connection:query("USE " .. in_quotes(connection.database, "`")) end
  connection.database = nil
end

---@param statement benchbox.Statement
---@param request benchbox.Request
---@return benchbox.Reply
local function send(statement, request)
  local connection = statement.connection --[[@as benchbox.ClickHouse]]
  local id = crypto.uuid()
  function statement.cancel()
    for _, scope in ipairs({ "", connection.in_cloud and " ON CLUSTER default" or nil }) do
      local kill = ("KILL QUERY%s WHERE query_id = '%s' SYNC"):format(scope, id)
      connection:request({ body = kill, text = true, judge = service.judge })
    end
  end
  local session = connection.session
    and { session_id = connection.session, session_check = 1, session_timeout = SESSION_IDLE_SECONDS }
  local own = { database = connection.database, query_id = id, default_format = FORMAT }
  request.query, request.rows, request.text =
    benchbox.merge(connection.settings, own, session, request.query), ROWS, true
  local reply = statement:request(request)
  local summary = json.decode(reply.headers["x-clickhouse-summary"] or "{}") or {}
  connection.statistics = reply.json and reply.json.statistics
  if reply.json then
    local seconds = reply.json.statistics and tonumber(reply.json.statistics.elapsed)
    statement.server_ms = seconds and seconds * 1e3
  else -- Only with no body does the header tell of the whole statement.
    statement.row_count = math.tointeger(tonumber(summary.written_rows)) or 0
    statement.server_ms = tonumber(summary.elapsed_ns) and summary.elapsed_ns / 1e6
  end
  return reply
end

---@param statement benchbox.Statement
---@param sql string
local function execute(statement, sql)
  local connection = statement.connection --[[@as benchbox.ClickHouse]]
  local first = (sql_text.split(sql, SYNTAX) or {})[1]
  local words = first and first.sql:sub(1, 60):upper() or ""
  local verb = words:match("^[%s(]*(%a*)")
  if not connection.session and (verb == "SET" or verb == "USE" or words:find("^CREATE[%a%s]*%sTEMPORARY%s")) then
    open_session(connection)
  end
  local reply = send(statement, { body = sql, repeatable = sql_text.is_read(sql, SYNTAX) })
  if verb == "SELECT" and not reply.json and not sql:upper():find("FORMAT%s+`?NULL") then
    errors.raise("connection", "the server's reply to a query was empty")
  end
end

---@param connection benchbox.ClickHouse
---@param wanted table<string, any> Its keys name the settings to read.
---@param settings? table<string, string>
---@return table<string, table<string, any>> found The rows of system.settings, by name.
local function read_settings(connection, wanted, settings)
  local names = benchbox.sorted_keys(wanted)
  local sql, rows = ("SELECT * FROM system.settings WHERE name IN ('%s')"):format(table.concat(names, "', '")), {}
  local request = { body = sql, query = settings, repeatable = true, patient = true } -- An idle service is slow to wake.
  local count, problem, details = connection:perform(function(row) rows[#rows + 1] = row end, send, request)
  if not (count and details) then error(problem) end
  local found = {}
  for _, row in ipairs(rows) do
    local fields = {}
    for index, name in ipairs(details.columns) do
      fields[name] = row[index]
    end
    found[fields.name] = fields
  end
  return found
end

---Finds out which of the settings that we send this server knows, and lets this user change.
---@param connection benchbox.ClickHouse
local function find_changeable(connection)
  local facts = { cloud_mode = true, readonly = true }
  local known = benchbox.merge(facts, SETTINGS, PROGRESS_SETTINGS, LOAD_SETTINGS, SYSTEM_SETTINGS)
  local ok, found = pcall(read_settings, connection, known)
  if not ok and found.code == CACHED_SYSTEM_TABLE then
    ok, found = pcall(read_settings, connection, known, { use_query_cache = "0" })
    connection.must_cache = not ok and found.class == "permission"
    if connection.must_cache then return end
    if ok then found.use_query_cache.value = "1" end
  end
  if not ok then error(found) end
  local is_read_only = found.readonly and found.readonly.value == "1"
  for name, row in pairs(found) do
    -- An old server does not say which are fixed.
    local is_fixed = row.readonly == 1 or row.readonly == nil and is_read_only
    connection.changeable[name] = not is_fixed and row.value or nil
  end
  connection.in_cloud = found.cloud_mode and found.cloud_mode.value == "1"
end

---@param connection benchbox.ClickHouse
---@param sql string Of a system table.
---@return any[][] rows
local function read_system(connection, sql)
  local rows, request = {}, { body = sql, query = permitted(connection, SYSTEM_SETTINGS), repeatable = true }
  local count, problem = connection:perform(function(row) rows[#rows + 1] = row end, send, request)
  return count and rows or error(problem)
end

---@param host string
---@return string? region
---@return string? provider
local function cloud_of(host) return host:lower():match("%.([%w-]+)%.(%l+)%.clickhouse%.cloud%.?$") end

---@param options table
---@return benchbox.ServiceConnection?
---@return benchbox.Error?
local function connect(options)
  local tls, wanted = options.tls, service.settings(options.settings)
  if tls == nil then tls = cloud_of(options.host) ~= nil or options.port == 8443 or options.port == 443 end
  return service.connect(options, {
    endpoint = service.endpoint(options.host, options.port or tls and 8443 or 8123, tls),
    plain_http = true,
    headers = { Authorization = service.basic(options.user, options.password) },
    info = { user = options.user, database = options.database },
    judge = judge,
    execute = execute,
    open = function(connection)
      ---@cast connection benchbox.ClickHouse
      connection.database, connection.changeable, connection.read_system = options.database, {}, read_system
      find_changeable(connection)
      -- At the server's own interval, of 100 ms, the headers would outgrow libcurl's limit within minutes.
      local progress = connection.changeable.http_headers_progress_interval_ms and PROGRESS_SETTINGS or nil
      connection.settings = benchbox.merge(permitted(connection, benchbox.merge(SETTINGS, progress)), wanted)
      -- Here, a mistake in the option is reported once, and not by every query.
      if next(wanted) then connection:query("SELECT 1") end
    end,
  })
end

---Streams the rows in batches, each of which has the whole timeout.
---@param db benchbox.Db
---@param table_name string
---@param source benchbox.RowSource
---@return integer row_count
local function load(db, table_name, source)
  local connection = db.connection --[[@as benchbox.ClickHouse]]
  source = bulk.with_bytes(source, tostring)
  local insert = ("INSERT INTO %s%s FORMAT CSV"):format(table_name, bulk.column_list(db, source))
  local query, chunk, written, counted =
    benchbox.merge(permitted(connection, LOAD_SETTINGS), { query = insert }), source:next(), 0, true
  while chunk do
    local bytes = 0
    local function body()
      if not chunk or bytes >= BATCH_BYTES then return nil end
      -- An empty field would get the column's default, or zero.
      local marked = service.staging.mark_nulls(chunk, "\\N")
      chunk, bytes = source:next(), bytes + #marked
      return marked
    end
    local function send_batch(statement)
      counted = send(statement, { query = query, body = body }).headers["x-clickhouse-summary"] ~= nil
    end
    local count, problem = clock.within(db.timeout, connection.perform, connection, nil, send_batch)
    written = written + (count or error(db:explain(problem)))
  end
  -- The server's count includes the rows of materialized views, and an old server gives none.
  local sent = source.row_count or written
  return counted and math.min(written, sent) or sent
end

---@param connection benchbox.ClickHouse
---@return table compute
local function cloud_size(connection)
  local sql = [[SELECT (SELECT count() FROM system.clusters WHERE cluster = 'default'),
    sumIf(value, metric = 'CGroupMaxCPU'), sumIf(value, metric = 'CGroupMemoryTotal') FROM system.asynchronous_metrics]]
  local replicas, cores, bytes = table.unpack(connection:query(sql)[1])
  local known = cores > 0 and bytes > 0
  return {
    node_count = replicas > 0 and replicas or nil,
    worker_shape = known and ("%g vCPU, %.0f GiB"):format(cores, bytes / 2 ^ 30) or nil,
  }
end

---@param connection benchbox.ClickHouse
---@return table storage Of the tables that this user can see.
local function storage_of(connection)
  local sql = [[SELECT DISTINCT engine FROM system.tables
    WHERE lower(database) NOT IN ('system', 'information_schema') AND engine NOT LIKE '%View' ORDER BY engine]]
  local engines, media = dialect.first_column(read_system(connection, sql)), {}
  for _, engine in ipairs(engines) do
    local is_stored = not connection.in_cloud and (engine:find("MergeTree$") or engine:find("Log$"))
    media[engine == "Memory" and "memory" or is_stored and "disk" or "other"] = true
  end
  local medium = table.concat(benchbox.sorted_keys(media), ",")
  return engines[1]
      and { table_engine = table.concat(engines, ","), medium = not media.other and medium or nil, source = "observed" }
    or {}
end

---@param db benchbox.Db
---@return benchbox.Observation
local function observe(db)
  local connection = db.connection --[[@as benchbox.ClickHouse]]
  local wanted = service.settings(db.options.settings)
  return service.observe(function(try)
    local found =
      try(read_settings, connection, benchbox.merge(RECORDED, SETTINGS, wanted), permitted(connection, SYSTEM_SETTINGS))
    local settings, is_known =
      { use_query_cache = connection.must_cache and "1" or nil }, found or connection.must_cache or nil
    for name, row in pairs(found or {}) do
      settings[name] = row.value
    end
    local function caches(values) return (values.use_query_cache or "0") ~= "0" end
    local compute = service.cache_state(caches(wanted), is_known and caches(settings))
    compute.source = is_known and "observed" or "requested"
    compute.threads = tonumber((settings.max_threads or ""):match("[1-9]%d*")) -- It may be 'auto(8)'.
    compute.memory_limit = (settings.max_memory_usage or "0") ~= "0" and settings.max_memory_usage .. " B" or nil
    local region, provider = cloud_of(connection.in_cloud and db.options.host or "")
    return {
      title = connection.in_cloud and "ClickHouse Cloud" or nil,
      version = try(db.value, db, "SELECT version()"),
      runtime_type = connection.in_cloud and "managed_cloud" or nil,
      source = connection.in_cloud and "observed" or "inferred",
      cloud = { provider = provider, region = region, source = region and "inferred" },
      compute = benchbox.merge(compute, connection.in_cloud and try(cloud_size, connection) or nil),
      storage = found and try(storage_of, connection),
      settings = settings,
    }
  end)
end

return {
  api = 1,
  name = "clickhouse",
  title = "ClickHouse",
  summary = "A server or ClickHouse Cloud, over HTTP",

  options = service.options({
    host = { default = "localhost", env = "CLICKHOUSE_HOST", identifying = "host", help = "A name or an address." },
    port = { type = "integer", help = "The HTTP port: 8123, or 8443 with TLS." },
    tls = { type = "boolean", help = "On for ClickHouse Cloud and for ports 443 and 8443, unless given." },
    user = { default = "default", env = "CLICKHOUSE_USER", identifying = "user", help = "Who signs in." },
    password = { env = "CLICKHOUSE_PASSWORD", secret = true, help = "Empty unless given." },
    database = { identifying = "database", help = "The user's default unless given." },
    settings = { help = "For every statement, such as max_threads=4,use_query_cache=1." },
    connect_timeout = { default = 120, help = "The limit on connecting, and on waking an idle service." },
  }),

  connect = connect,
  load = load,
  observe = observe,
  observe_timeout = 4,
  explain = evidence.explain,
  counters = evidence.counters,
  waits = evidence.waits,
  sizes = evidence.sizes,

  dialect = {
    binary = "String",
    syntax = SYNTAX,
    literal = literal,
    quote = function(name) return in_quotes(name, "`") end,
    bind = dialect.bind_literals(literal),
    begin = false,
    uptime = "SELECT uptime()",
    wide = function(expression) return ("toFloat64(%s)"):format(expression) end,
    -- Otherwise an outer join fills in zeros and a sum of no rows is 0, so TPC-H's queries 13 and 17 are wrong.
    standard = function(query) return query .. "\nSETTINGS join_use_nulls = 1, aggregate_functions_null_for_empty = 1" end,
    type = function(portable)
      return TYPES[portable] or portable:find("^decimal") and "D" .. portable:sub(2) or "String"
    end,
    required_columns = function(db, table_name)
      local names = {}
      for _, row in ipairs(db:try("DESCRIBE TABLE " .. table_name) or {}) do
        names[#names + 1] = not row[2]:find("Nullable(", 1, true) and row[1] or nil
      end
      return names
    end,
    list_tables = function(db, schema)
      local sql, connection = "SELECT name FROM system.tables WHERE database = " .. literal(schema), db.connection --[[@as benchbox.ClickHouse]]
      if not connection.changeable then return dialect.first_column(db:query(sql)) end -- Another driver has this dialect.
      return dialect.first_column(clock.within(db.timeout, read_system, connection, sql))
    end,
    create_schema = function(db, schema) db:execute("CREATE DATABASE IF NOT EXISTS " .. schema) end,
    -- Nullable columns are slower, so a table with a key, as those of the benchmarks have, gets none.
    create_table = function(db, schema, spec)
      local order, columns = spec.key or spec.indexes and spec.indexes[1], {}
      for index, column in ipairs(spec.columns) do
        columns[index] = (order and "%s %s" or "%s Nullable(%s)"):format(column.name, db.dialect.type(column.type))
      end
      local sql = "CREATE TABLE %s.%s (%s) ENGINE = MergeTree ORDER BY tuple(%s)"
      db:execute(sql:format(schema, spec.name, table.concat(columns, ", "), table.concat(order or {}, ", ")))
    end,
    indexes = require("clickhouse_indexes"),
    -- Otherwise the first queries would compete with background merges.
    analyze = function(db, schema, spec) db:execute(("OPTIMIZE TABLE %s.%s FINAL"):format(schema, spec.name)) end,
  },

  conformance = {
    lacks = { booleans = "a comparison gives the integer 0 or 1" },
    float = "Float64",
    drop_schema = function(db, schema) db:execute("DROP DATABASE " .. schema) end,
  },
}
