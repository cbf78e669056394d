local bulk = require("benchbox.bulk")
local csv = require("benchbox.csv")
local dialect = require("benchbox.platform.dialect")
local errors = require("benchbox.errors")
local evidence = require("_evidence")
local json = require("benchbox.json")
local service = require("benchbox.service")
local sql_text = require("benchbox.sql")
local trino_evidence = require("trino_evidence")
local url = require("benchbox.url")

local literal, null = dialect.STANDARD.literal, json.null

local BATCH_BYTES <const> = 900000 -- By default, a server takes statements of up to a million characters.
local OBSERVE_SECONDS <const> = 5 -- For each statement: over a long link, its nine requests take more than one.
local NO_TRANSACTION <const> = "NONE"

---Tried in order on an error's name.
---@type [string, benchbox.ErrorClass][]
local CLASSES = {
  { "^PERMISSION_DENIED$", "permission" },
  { "^EXCEEDED_TIME_LIMIT$", "timeout" },
  { "^CONSTRAINT_VIOLATION$", "constraint" },
  { "^TRANSACTION_CONFLICT$", "serialization" },
  { "^SERVER_S%u+ING_", "connection" },
  { "^NOT_SUPPORTED$", "unsupported" },
  { "^AUTOCOMMIT_WRITE_CONFLICT$", "unsupported" },
  { "^DIVISION_BY_ZERO$", "data" },
  { "^INVALID_%u+_ARGUMENT$", "data" },
  { "^INVALID_LITERAL$", "data" },
  { "_OUT_OF_RANGE$", "data" },
  { "^SYNTAX_ERROR$", "syntax" },
  { "^TYPE_MISMATCH$", "syntax" },
  { "^AMBIGUOUS_", "syntax" },
  { "^MISSING_", "syntax" },
  { "_NOT_FOUND$", "syntax" },
  { "_ALREADY_EXISTS$", "syntax" },
  { "LIMIT_EXCEEDED$", "resource" },
}

local KINDS = { boolean = "boolean", real = "float", double = "float" }
for _, name in ipairs({ "tinyint", "smallint", "integer", "bigint" }) do
  KINDS[name] = "integer"
end

---@type benchbox.RowLayout
local ROWS = {
  path = "data",
  columns = function(document)
    for _, column in ipairs(document.columns or {}) do
      column.kind = KINDS[column.type]
    end
    return document.columns
  end,
}

---The client holds the session. Each header that we send, and the ones by which the server changes it.
local SINGLE_HEADERS = {
  ["X-Trino-Catalog"] = "x-trino-set-catalog",
  ["X-Trino-Schema"] = "x-trino-set-schema",
  ["X-Trino-Path"] = "x-trino-set-path",
  ["X-Trino-Transaction-Id"] = "x-trino-started-transaction-id",
}
local LIST_HEADERS = {
  ["X-Trino-Session"] = { set = "x-trino-set-session", clear = "x-trino-clear-session" },
  ["X-Trino-Prepared-Statement"] = { set = "x-trino-added-prepare", clear = "x-trino-deallocated-prepare" },
  ["X-Trino-Role"] = { set = "x-trino-set-role" },
}

---@class benchbox.TrinoConnection: benchbox.ServiceConnection
---@field stats? table Of the last statement.

---@class (private) benchbox.TrinoSession
---@field tally benchbox.Tally
---@field headers table<string, string|number|false>
---@field aborted? boolean A statement of the open transaction has failed.

---@param list? any Such as "a=1,b=2", with the values encoded.
---@param added? string
---@param removed? string Names.
---@return string? list
local function amend(list, added, removed)
  local by_name, entries = {}, {}
  for name, value in ((list or "") .. "," .. (added or "")):gmatch("([^,=%s]+)=([^,%s]*)") do
    by_name[name] = value
  end
  for name in (removed or ""):gmatch("[^,%s]+") do
    by_name[name] = nil
  end
  for name, value in pairs(by_name) do
    entries[#entries + 1] = name .. "=" .. value
  end
  table.sort(entries)
  return entries[1] and table.concat(entries, ",")
end

---@param headers table<string, string|number|false> Ours.
---@param changes table<string, string> The reply's.
local function update_session(headers, changes)
  for ours, theirs in pairs(SINGLE_HEADERS) do
    headers[ours] = changes[theirs] or headers[ours]
  end
  for ours, theirs in pairs(LIST_HEADERS) do
    local added, removed = changes[theirs.set], changes[theirs.clear]
    if added or removed then headers[ours] = amend(headers[ours], added, removed) end
  end
  if changes["x-trino-clear-transaction-id"] then headers["X-Trino-Transaction-Id"] = NO_TRANSACTION end
end

---@param failure table
---@return benchbox.ErrorClass
local function class_of(failure)
  for _, rule in ipairs(CLASSES) do
    if tostring(failure.errorName):find(rule[1]) then return rule[2] end
  end
  return failure.errorType == "INSUFFICIENT_RESOURCES" and "resource" or "other"
end

---A server behind a proxy or a tunnel may not know the name by which we reach it. No other host is ever asked.
---@param channel benchbox.ServiceChannel
---@param next_uri any
---@return string url
local function on_our_server(channel, next_uri)
  local path = type(next_uri) == "string" and next_uri:match("^https?://[^/]*.-(/v1/statement/.*)$")
  if not path then errors.raise("connection", "the server's nextUri is not a statement's") end
  return channel.endpoint .. path
end

---@param statement benchbox.Statement
---@param sql string
---@param session benchbox.TrinoSession
local function follow_pages(statement, sql, session)
  local connection = statement.connection --[[@as benchbox.TrinoConnection]]
  session.tally:begin()
  local reply = statement:request({
    path = "/v1/statement",
    headers = { ["Content-Type"] = "text/plain; charset=utf-8" },
    body = sql,
    repeatable = sql_text.is_read(sql),
    rows = ROWS,
  })
  local changed
  while true do
    local page = reply.json
    if not page.id then errors.raise("connection", "the server's reply is not Trino's") end
    update_session(session.headers, reply.headers)
    if page.error or not page.nextUri then
      local stats = type(page.stats) == "table" and page.stats or {}
      connection.stats = stats
      session.tally:add({
        cpu_ms = stats.cpuTimeMillis,
        rows_read = stats.processedRows,
        bytes_scanned = stats.processedBytes,
        temp_bytes = stats.spilledBytes,
      })
    end
    if page.error then error(service.failure(class_of(page.error), page.error.message, page.error.errorName)) end
    if page.updateType then changed = page.updateCount or changed or 0 end
    -- The statement has ended when there is no next page, whatever its state says.
    if not page.nextUri then break end
    local next_url = on_our_server(connection.channel, page.nextUri)
    function statement.cancel() connection:request({ url = next_url, method = "DELETE", text = true }) end
    reply = statement:follow({ url = next_url, rows = ROWS })
  end
  statement.row_count = changed or statement.row_count
  statement.server_ms = reply.json.stats and tonumber(reply.json.stats.elapsedTimeMillis)
end

---@param options table
---@return benchbox.ServiceConnection?
---@return benchbox.Error|string|nil
local function connect(options)
  if options.password and not options.user then return nil, "a password needs the option 'user'" end
  local secret, tls, properties = options.password or options.token, options.tls, {}
  if tls == nil then tls = secret ~= nil or options.port == 8443 or options.port == 443 end
  for name, value in pairs(service.settings(options.settings)) do
    properties[#properties + 1] = name .. "=" .. url.encode(value)
  end
  local headers = {
    Authorization = options.token and "Bearer " .. options.token or secret and service.basic(options.user, secret),
    ["X-Trino-User"] = options.user or not options.token and "benchbox" or nil,
    ["X-Trino-Source"] = "benchbox",
    ["X-Trino-Client-Capabilities"] = "PATH,PARAMETRIC_DATETIME",
    ["X-Trino-Catalog"] = options.catalog,
    ["X-Trino-Schema"] = options.schema,
    ["X-Trino-Session"] = amend(table.concat(properties, ",")),
    ["X-Trino-Transaction-Id"] = NO_TRANSACTION,
  }
  local session =
    { headers = headers, tally = evidence.tally({ "cpu_ms", "rows_read", "bytes_scanned", "temp_bytes" }) }
  local info = { user = options.user, database = options.catalog, namespace = options.schema }
  local function in_transaction() return headers["X-Trino-Transaction-Id"] ~= NO_TRANSACTION end
  local function end_transaction() headers["X-Trino-Transaction-Id"] = NO_TRANSACTION end
  return service.connect(options, {
    endpoint = service.endpoint(options.host, options.port or tls and 8443 or 8080, tls),
    plain_http = not secret,
    headers = headers,
    info = info,
    tally = session.tally,
    open = function(connection) info.version = connection:query("SELECT version()")[1][1] end,
    close = function(connection)
      if in_transaction() then connection:execute("ROLLBACK") end
    end,
    state = function() return not in_transaction() and "idle" or session.aborted and "failed" or "transaction" end,
    execute = function(statement, sql)
      local was_aborted = in_transaction() and session.aborted
      session.aborted = true -- Unless the statement comes to its end.
      local verb = sql:match("^%s*(%a*)"):upper()
      -- The server forgets a transaction that it fails to end, and does not say so.
      local _ <close> = (verb == "COMMIT" or verb == "ROLLBACK") and benchbox.finally(end_transaction) or nil
      follow_pages(statement, sql, session)
      session.aborted = was_aborted
    end,
  })
end

---@param value any
---@return string|lightuserdata
local function as_text(value)
  if math.type(value) ~= "float" then return value == null and null or tostring(value) end
  return tostring(math.tointeger(value) or json.encode(value, { compact = true }))
end

---The protocol has no bulk path. Rows go as one JSON text in an INSERT, which is planned far faster than VALUES.
---@param db benchbox.Db
---@param table_name string
---@param source benchbox.RowSource
---@return integer row_count
local function load(db, table_name, source)
  source = bulk.with_bytes(source, bulk.marked_hex)
  local list, casts = bulk.column_list(db, source), {}
  local count, problem, details =
    db:send(("SELECT %s FROM %s LIMIT 0"):format(source.columns and list:sub(3, -2) or "*", table_name))
  if not (count and details) then error(problem) end
  for index, kind in ipairs(details.types) do
    -- A cast would cut text that is too long, where INSERT refuses it.
    local form = kind:find("^%l*char") and "r[%d]" or kind == "json" and "json_parse(r[%d])" or "CAST(r[%d] AS %s)"
    casts[index] = form:format(index, kind)
    if kind == "varbinary" then casts[index] = bulk.from_marked_hex(("r[%d]"):format(index), "from_hex(%s)", kind) end
  end
  local head = ("INSERT INTO %s%s SELECT %s FROM UNNEST(CAST(json_parse('["):format(
    table_name,
    list,
    table.concat(casts, ", ")
  )
  local batch, bytes, total = {}, #head, 0
  local function flush()
    if batch[1] then
      total = total + db:execute(head .. table.concat(batch, ",") .. "]') AS ARRAY(ARRAY(VARCHAR)))) t (r)")
    end
    batch, bytes = {}, #head
  end
  for chunk in source.next, source do
    for _, row in ipairs(csv.rows(chunk)) do
      if #row ~= #casts then errors.raise("data", "a row has %d values, but %s takes %d", #row, table_name, #casts) end
      for index, value in ipairs(row) do
        row[index] = as_text(value)
      end
      local text = json.encode(row, { compact = true }):gsub("'", "''")
      if bytes + #text > BATCH_BYTES then flush() end
      batch[#batch + 1], bytes = text, bytes + #text + 1
    end
  end
  flush()
  return total
end

---@param db benchbox.Db
---@return benchbox.Observation
local function observe(db)
  return service.observe(function(try)
    local settings, in_force = {}, {}
    for _, row in ipairs(try(db.query, db, "SHOW SESSION") or {}) do
      in_force[row[1]] = row[2]
      settings[row[1]] = row[2] ~= row[3] and row[2] or nil -- Those that differ from the cluster's own.
    end
    local connector = "SELECT connector_name FROM system.metadata.catalogs WHERE catalog_name = current_catalog"
    local nodes = try(db.value, db, "SELECT count(*) FROM system.runtime.nodes WHERE state = 'active'")
    local format = db.options.catalog and try(db.value, db, connector)
    return {
      source = "observed",
      compute = {
        node_count = nodes,
        threads = tonumber(in_force.task_concurrency),
        memory_limit = in_force.query_max_memory_per_node,
      },
      storage = { table_format = format, medium = format == "memory" and "memory" or nil },
      settings = settings,
    }
  end, OBSERVE_SECONDS)
end

return {
  api = 1,
  name = "trino",
  title = "Trino",
  summary = "A cluster, over HTTP",

  options = service.options({
    host = { default = "localhost", identifying = "host", help = "The coordinator." },
    port = { type = "integer", help = "8080, or 8443 with TLS." },
    tls = { type = "boolean", help = "On with a password or a token, and for ports 443 and 8443, unless given." },
    user = { identifying = "user", help = "benchbox, or the token's owner, unless given." },
    password = { env = "TRINO_PASSWORD", secret = true, help = "The user's." },
    token = { secret = true, help = "A JWT or an OAuth access token, instead of a password." },
    catalog = { identifying = "catalog", help = "For names without one. Built-in scenarios make their schema in it." },
    schema = { identifying = "schema", help = "For names without one." },
    settings = { help = "Session properties, such as join_distribution_type=BROADCAST,task_concurrency=4." },
  }),

  from_url = function(given)
    local catalog, schema = given.path:match("^/([^/]+)"), given.path:match("^/[^/]+/(.+)")
    local place = { host = given.host, port = given.port, catalog = catalog, schema = schema }
    return benchbox.merge(place, { user = given.user, password = given.password })
  end,

  connect = connect,
  load = load,
  observe = observe,
  observe_timeout = 3 * OBSERVE_SECONDS,
  explain = trino_evidence.explain,
  counters = evidence.tallied,
  waits = trino_evidence.waits,
  sizes = trino_evidence.sizes,
  probe = { timeout = 30 }, -- Each statement takes about nine requests.

  dialect = {
    binary = "VARBINARY",
    bind = function(fragments, parameters)
      local values = {}
      for position = 1, parameters.n do
        values[position] = literal(parameters[position])
      end
      local immediate = "EXECUTE IMMEDIATE " .. literal(table.concat(fragments, "?"))
      return values[1] and immediate .. " USING " .. table.concat(values, ", ") or immediate
    end,
    begin = function(options)
      local modes = { options.isolation and "ISOLATION LEVEL " .. options.isolation:upper() }
      modes[#modes + 1] = options.read_only and "READ ONLY" or nil
      return "START TRANSACTION " .. table.concat(modes, ", ")
    end,
    wide = function(expression) return ("CAST(%s AS DOUBLE)"):format(expression) end,
    -- CHAR would be padded, and several connectors lack it.
    type = function(portable) return (portable:gsub("^char", "varchar"):upper()) end,
  },

  conformance = { lacks = { transactions = "most connectors write only outside a transaction" } },
}
