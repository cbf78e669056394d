---One statement through Databricks' Statement Execution API: sent, waited for, and read to its last chunk.
local clock = require("benchbox.clock")
local errors = require("benchbox.errors")
local json = require("benchbox.json")
local service = require("benchbox.service")
---@module "adapters.databricks.session"
local sessions = require("session")
local sql = require("benchbox.sql")

local query = {}

---@type benchbox.Syntax
query.SYNTAX =
  { backslash_escapes = true, backticks = true, nested_comments = true, dollar_quotes = true, script_blocks = true }

local STATEMENTS <const> = "/api/2.0/sql/statements"
local SHORTEST_WAIT_SECONDS <const> = 5
local LONGEST_WAIT_SECONDS <const> = 50
local REPLY_SECONDS <const> = 2
local HELD_SECONDS <const> = 15

local RUNNING = { PENDING = true, RUNNING = true }
local UNANSWERED = { timeout = true, interrupted = true, connection = true }
local NEEDS_SESSION = { SET = true, RESET = true, USE = true, DECLARE = true }
local TYPES = { integer = "BIGINT", float = "DOUBLE", string = "STRING", boolean = "BOOLEAN" }
local KINDS = {
  BYTE = "integer",
  SHORT = "integer",
  INT = "integer",
  LONG = "integer",
  FLOAT = "float",
  DOUBLE = "float",
  BOOLEAN = "boolean",
}

---@param value any
---@return table fields Empty if the field is absent or null.
local function fields_of(value) return type(value) == "table" and value or {} end

---@param document table
---@return benchbox.Column[]?
local function columns_in(document)
  local described, columns = fields_of(fields_of(document.manifest).schema).columns, {}
  for index, column in ipairs(fields_of(described)) do
    columns[index] = { name = column.name, type = column.type_text, kind = KINDS[column.type_name] }
  end
  return columns[1] and columns
end

local ROWS = { path = "result.data_array", columns = columns_in }

---@param parameters? benchbox.Parameters
---@return table? list
local function named(parameters)
  local list = {}
  for position = 1, parameters and parameters.n or 0 do
    local value, entry = parameters and parameters[position], { name = "p" .. position, type = "VOID" }
    local kind = math.type(value) or type(value)
    if value ~= nil and value ~= json.null then
      entry.type = TYPES[kind] or errors.fault("a %s cannot be bound", kind)
      entry.value = kind == "float" and ("%.17g"):format(value) or tostring(value)
    end
    -- LIMIT takes no BIGINT.
    if kind == "integer" and value >= -(1 << 31) and value < 1 << 31 then entry.type = "INT" end
    list[position] = entry
  end
  return list[1] and json.array(list)
end

---Only the reply names the statement, so until it comes there are two ways to stay able to cancel. With time to spare,
---the server is asked to answer before the deadline, and Ctrl-C closes the session. Without that time or a session,
---the shortest wait is sat out.
---@param statement benchbox.Statement
---@param session benchbox.DatabricksSession
---@param request benchbox.Request
---@return benchbox.Reply
local function submit(statement, session, request)
  assert(clock.check())
  local wait = math.floor(math.min((clock.remaining() or math.huge) - REPLY_SECONDS, LONGEST_WAIT_SECONDS))
  local held = wait < SHORTEST_WAIT_SECONDS or not session.id
  request.json.wait_timeout = (held and SHORTEST_WAIT_SECONDS or wait) .. "s"
  local ok, reply
  if held then
    ok, reply = clock.clean_up(HELD_SECONDS, pcall, statement.request, statement, request)
  else
    ok, reply = pcall(statement.request, statement, request)
  end
  if ok then return reply end
  if errors.is(reply) and UNANSWERED[reply.class] and session.id and not statement.in_on_row then
    statement.connection.lost = true
    function statement.cancel() session.close(statement.connection) end
  end
  error(reply, 0)
end

---@param reply benchbox.Reply
---@return string?
local function state_of(reply) return fields_of(reply.json.status).state end

---@param reply benchbox.Reply
---@return benchbox.Error
local function failure_in(reply)
  local status = fields_of(reply.json.status)
  local problem = fields_of(status.error)
  local message = service.text(problem.message) or ("the statement ended as %s"):format(status.state)
  local state = service.text(status.sql_state) or message:match("SQLSTATE: (%w%w%w%w%w)")
  -- Delta's code for a conflict with another writer.
  local class = state == "2D521" and "serialization" or service.class_of_state(state)
  local failure = service.failure(class, message, state or problem.error_code)
  if class == "other" and sessions.has_ended(failure) then failure.class = "connection" end
  return failure
end

---@param statement benchbox.Statement
---@param reply benchbox.Reply
---@return benchbox.Reply succeeded
local function await(statement, reply)
  local connection, id = statement.connection, service.text(reply.json.statement_id)
  -- A statement that is rejected at once is given no id.
  if not id and state_of(reply) == "FAILED" then error(failure_in(reply)) end
  if not (id and id:find("^[%w-]+$")) then errors.raise("connection", "the reply is not one of Databricks'") end
  local path = STATEMENTS .. "/" .. id
  function statement.cancel()
    local since_ns = clock.now_ns()
    connection:request({ path = path .. "/cancel", json = {}, repeatable = true })
    while RUNNING[state_of(connection:request({ path = path }))] do
      service.pause(since_ns)
    end
  end
  while RUNNING[state_of(reply)] do
    reply = statement:poll({ path = path, rows = ROWS })
  end
  statement.cancel = false
  assert(clock.check())
  return state_of(reply) == "SUCCEEDED" and reply or error(failure_in(reply))
end

---@param statement benchbox.Statement
---@param reply benchbox.Reply
local function read_rows(statement, reply)
  local manifest, chunk, last = fields_of(reply.json.manifest), fields_of(reply.json.result), reply
  while true do
    local following = chunk.next_chunk_internal_link
    for _, link in ipairs(fields_of(chunk.external_links)) do
      last = statement:request(service.link(link.external_link, fields_of(link.http_headers), { rows = { path = "" } }))
      following = link.next_chunk_internal_link or chunk.next_chunk_internal_link
    end
    if not (service.text(following) or ""):find("^/") then break end
    chunk = statement:request({ path = following, rows = { path = "data_array" } }).json
  end
  local total = math.tointeger(manifest.total_row_count) or statement.row_count
  if manifest.truncated == true or total ~= statement.row_count then
    errors.raise("other", "Databricks sent only %d of the result's rows", statement.row_count)
  end
  local first = statement.columns and statement.columns[1]
  if total == 1 and first and first.name == "num_affected_rows" then
    statement.row_count = math.tointeger(last.body:match('%[%s*%[%s*"(%d+)"')) or 0
  end
end

---@param statement benchbox.Statement
---@param text string
---@param parameters? benchbox.Parameters
---@param session? benchbox.DatabricksSession In place of the connection's.
function query.execute(statement, text, parameters, session)
  session = session or statement.connection.protocol --[[@as benchbox.DatabricksSession]]
  local options, reads = session.options, sql.is_read(text, query.SYNTAX)
  local first = not session.id and (sql.split(text, query.SYNTAX) or {})[1]
  if first and NEEDS_SESSION[first.sql:upper():match("^%a*")] then
    errors.raise("unsupported", "the workspace refused to open a session, so this statement would have no effect")
  end
  local body = benchbox.merge({
    statement = text,
    parameters = named(parameters),
    warehouse_id = options.warehouse_id,
    format = "JSON_ARRAY",
    disposition = (options.external_links or session.large[text]) and "EXTERNAL_LINKS" or "INLINE",
    on_wait_timeout = "CONTINUE",
  }, session.id and { session_id = session.id } or { catalog = options.catalog, schema = options.schema })

  local request = { path = STATEMENTS, json = body, repeatable = reads, rows = ROWS }
  local function attempt() read_rows(statement, await(statement, submit(statement, session, request))) end
  local ok, raised = pcall(attempt)
  if ok then return end
  if not (errors.is(raised) and tostring(raised):find("Inline byte limit exceeded") and not statement.in_on_row) then
    error(raised, 0)
  end
  if not reads then
    errors.raise("resource", "the result is over 25 MiB; give --platform-option external_links=true")
  end
  session.large[text], body.disposition, statement.columns = true, "EXTERNAL_LINKS", nil
  statement:restart()
  attempt()
end

return query
