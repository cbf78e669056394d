---One statement on a Snowflake session: sent, waited for, and read to its last chunk.
local crypto = require("benchbox.crypto")
local errors = require("benchbox.errors")
local gzip = require("benchbox.gzip")
local json = require("benchbox.json")
local service = require("benchbox.service")
---@module "adapters.snowflake.session"
local sessions = require("session")
local sql = require("benchbox.sql")
---@module "adapters.snowflake.values"
local values = require("values")

local query = {}

---@type benchbox.Syntax
query.SYNTAX = { backslash_escapes = true, dollar_quotes = true, slash_comments = true, script_blocks = true }

local CHUNK_BYTES <const> = 512 << 20
local IN_PROGRESS = { ["333333"] = true, ["333334"] = true }
local NOT_EXECUTING <const>, ABORT_ATTEMPTS <const> = "000605", 6
local TRANSFERS = { PUT = true, GET = true }
local ROWS = { path = "data.rowset", columns = values.columns }

-- Ranges of statementTypeId.
local DML <const>, LAST_DML <const>, TRANSACTION <const>, DDL <const>, LAST_DDL <const> =
  0x3000, 0x3500, 0x5000, 0x6000, 0x6FFF

---@param body string
---@return string rows Without the brackets round them all.
local function unpack_chunk(body)
  if not body:find("^\x1f\x8b") then return body end
  local text, message = gzip.decompress(body, CHUNK_BYTES)
  return text or error(errors.new("connection", "a chunk of the result is damaged: " .. message))
end

---@param statement benchbox.Statement
---@param data table
---@param arrow boolean
local function read_chunks(statement, data, arrow)
  local headers = type(data.chunkHeaders) == "table" and data.chunkHeaders
    or service.text(data.qrmk)
      and {
        ["x-amz-server-side-encryption-customer-algorithm"] = "AES256",
        ["x-amz-server-side-encryption-customer-key"] = data.qrmk,
      }
  for _, chunk in ipairs(type(data.chunks) == "table" and data.chunks or {}) do
    local body =
      statement:request(service.link(chunk.url, headers or nil, { text = true, max_body = CHUNK_BYTES })).body
    if not arrow then statement:read("[" .. unpack_chunk(body) .. "]", { path = "" }) end
  end
end

---@param statement benchbox.Statement
---@param data table
local function read_rows(statement, data)
  local arrow, total = data.queryResultFormat == "arrow", math.tointeger(data.total)
  if arrow and (not total or statement.on_row and total > 0) then
    errors.raise("unsupported", "the server answered in Arrow, whose rows benchbox counts but cannot read")
  end
  read_chunks(statement, data, arrow)
  if arrow then
    statement.row_count = total --[[@as integer]]
  end
  if total and statement.row_count ~= total then
    errors.raise("other", "Snowflake sent %d of the result's %d rows", statement.row_count, total)
  end
end

---@param reply benchbox.Reply To a write, whose one row has a count for each kind of change.
---@param columns benchbox.Column[]
---@return integer
local function rows_changed(reply, columns)
  local counts, changed = json.decode(reply.body:match('"rowset"%s*:%s*%[%s*(%b[])') or "[]") or {}, 0
  for index, column in ipairs(columns) do
    if not column.name:find("multi%-joined") then changed = changed + (math.tointeger(counts[index]) or 0) end
  end
  return changed
end

---@param session benchbox.SnowflakeSession
---@param text string
---@param kind integer
local function follow_transaction(session, text, kind)
  if kind >= DDL and kind <= LAST_DDL then
    session.in_transaction = false
  elseif kind >= TRANSACTION and kind < DDL then
    local first = (sql.split(text, query.SYNTAX) or {})[1]
    local word = first and first.sql:upper():match("^%a+")
    session.in_transaction = word == "BEGIN" or word == "START"
  end
end

---An abort can overtake its statement, and is then answered as if that had ended.
---@param connection benchbox.ServiceConnection
---@param id string The statement's requestId.
local function abort(connection, id)
  for _ = 1, ABORT_ATTEMPTS do
    local ok, problem = pcall(connection.request, connection, {
      path = "/queries/v1/abort-request",
      query = { requestId = crypto.uuid() },
      json = { requestId = id },
      repeatable = true,
    })
    if ok then return end
    ---@cast problem any
    if not (errors.is(problem) and problem.code == NOT_EXECUTING) then error(problem, 0) end
  end
end

---@param statement benchbox.Statement
---@param text string
---@param parameters? benchbox.Parameters
---@param manner benchbox.Request Its `repeatable`, and any `headers`.
---@return table data
local function run(statement, text, parameters, manner)
  local connection, id = statement.connection, crypto.uuid()
  local session = connection.protocol --[[@as benchbox.SnowflakeSession]]
  session.sequence = session.sequence + 1
  local request = {
    path = sessions.QUERY_PATH,
    query = { requestId = id },
    headers = manner.headers,
    json = { sqlText = text, asyncExec = false, sequenceId = session.sequence, bindings = values.bindings(parameters) },
    repeatable = manner.repeatable,
    rows = ROWS,
  }
  function statement.cancel() abort(connection, id) end
  -- A BEGIN that times out may still reach the server, so count the transaction as open already.
  session.in_transaction = session.in_transaction or text == "BEGIN"

  local reply = statement:request(request)
  while IN_PROGRESS[reply.json.code] do
    local path = tostring(sessions.data_of(reply).getResultUrl)
    if not path:find("^/") then errors.raise("connection", "Snowflake did not say where the result will be") end
    statement.columns = nil
    reply = statement:follow({ path = path, rows = ROWS })
  end
  statement.cancel = false

  local data = sessions.data_of(reply)
  local kind, columns = math.tointeger(data.statementTypeId) or 0, statement.columns or {}
  follow_transaction(session, text, kind)
  read_rows(statement, data)
  if kind >= DML and kind <= LAST_DML then
    statement.row_count = rows_changed(reply, columns)
  elseif kind > LAST_DML and #columns == 1 and columns[1].name == "status" then
    statement.row_count = 0
  end
  sessions.note_names(data, "final%sName")
  sessions.note_service(session, data)
  session.warehouse = service.text(data.finalWarehouseName) or session.warehouse
  return data
end

---The drivers repeat writes too, and trust the server to know the requestId. No specification promises that it does.
---@param statement benchbox.Statement
---@param text string
---@param parameters? benchbox.Parameters
function query.execute(statement, text, parameters)
  if TRANSFERS[text:match("^%s*(%a*)"):upper()] then
    errors.raise("unsupported", "PUT and GET would move no file, as that is a driver's work; use db:load")
  end
  run(statement, text, parameters, { repeatable = sql.is_read(text, query.SYNTAX) })
end

---PUT moves nothing: its answer says where the client is to put the file, and with what keys.
---@param statement benchbox.Statement
---@param text string
---@return table data
function query.put(statement, text)
  return run(statement, text, nil, { repeatable = true, headers = { Accept = "application/json" } })
end

return query
