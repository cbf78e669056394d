---`sysbench.sql`: connections, statements, parameters and results, over benchbox's sessions.
local errors = require("benchbox.util.errors")
local null = require("benchbox.system").null
local scanner = require("benchbox.sql")
local tables = require("benchbox.util.tables")
local whole = require("benchbox.import.sysbench.luajit").whole

local sql = { RESTART_EVENT = 1, TYPES = {} }

local BULK_BYTES <const> = 512 * 1024
local RESTARTING_STATES = { ["40P01"] = true, ["40001"] = true, ["23505"] = true }
local SERVER_LOST <const> = 2013

for number, name in ipairs({
  "NONE",
  "TINYINT",
  "SMALLINT",
  "INT",
  "BIGINT",
  "FLOAT",
  "DOUBLE",
  "TIME",
  "DATE",
  "DATETIME",
  "TIMESTAMP",
}) do
  sql.TYPES[name] = number - 1
end
sql.TYPES.CHAR, sql.TYPES.VARCHAR = 11, 12

---@param value any
---@return string? text As the server wrote it.
local function as_text(value)
  if value == null then return nil end
  if type(value) == "boolean" then return value and "t" or "f" end
  if math.type(value) ~= "float" then return tostring(value) end
  local short = ("%.15g"):format(value)
  return tonumber(short) == value and short or ("%.17g"):format(value)
end

---@class benchbox.SysbenchResult
---@field nrows integer
---@field nfields? integer
---@field package rows? any[][]
---@field package fetched integer
local Result = {}
Result.__index = Result

---@return (string?)[]? row
function Result:fetch_row()
  if not self.rows then errors.fault("the rows of this prepared statement were not kept") end
  self.fetched = self.fetched + 1
  local row, texts = self.rows[self.fetched], {}
  if not row then return nil end
  for column = 1, #row do
    texts[column] = as_text(row[column])
  end
  return texts
end

function Result:free()
  self.rows = {}
  return true
end

---@class benchbox.SysbenchConnection
---@field package thread benchbox.SysbenchThread
---@field package session? benchbox.Session Nil once it is closed.
---@field package bulk? { head: string, rows: string[], bytes: integer }
local Connection = {}
Connection.__index = Connection

---@param self benchbox.SysbenchConnection
---@return benchbox.Session
local function session_for(self) return self.session or errors.fault("the connection is closed") end

---Raises what sysbench would: a table that restarts the event, or an error that ends the run.
---@param self benchbox.SysbenchConnection
---@param problem any
---@param text string
---@return any never
local function fail(self, problem, text)
  if not errors.is(problem) or problem.faulty or problem.class == "interrupted" then error(problem, 0) end
  local thread, session = self.thread, session_for(self)
  thread.ignored_errors = thread.ignored_errors + 1 -- Also if the script catches it.
  local is_lost, is_mysql = session:state() == "lost", thread.driver_name == "mysql"
  local described = {
    connection = self,
    query = text,
    sql_errno = is_mysql and (tonumber(problem.code) or is_lost and SERVER_LOST) or 0,
    sql_state = not is_mysql and problem.code or "HY000",
    sql_errmsg = problem.message,
  }
  local ignored, hook = thread.options.mysql_ignore_errors, thread.api.hooks.sql_error_ignorable
  local is_listed = RESTARTING_STATES[described.sql_state]
    or is_mysql and (tables.find(ignored, "all") or tables.find(ignored, tostring(described.sql_errno)))
  problem.settled = true -- Only the script's own rules restart it.
  if not (is_listed or hook and hook(described)) then
    problem.lasting = true
    error(problem, 0)
  end
  if is_lost then error(problem, 0) end -- The run reconnects, and states the outage.
  if is_mysql and session:state() == "failed" or is_listed and not is_mysql then session:roll_back() end
  described.errcode, described.problem = sql.RESTART_EVENT, problem
  error(described, 0)
end

---@param self benchbox.SysbenchConnection
---@param text string
---@param values? benchbox.Parameters
---@param prepared boolean
---@return benchbox.SysbenchResult? result Nil for a statement that gives no rows.
local function read(self, text, values, prepared)
  local session, rows, thread = session_for(self), {}, self.thread
  local connection = session.connection
  local switches = thread.prepares and not prepared and session:state() ~= "lost"
  if switches then connection:reuse_statements(false) end
  local count, problem, details = session:send(text, values, function(row) rows[#rows + 1] = row end)
  if switches then connection:reuse_statements(true) end
  if not count then return fail(self, problem, text) end
  thread.statements = thread.statements + 1
  session.sender:count_rows(count)
  local fields = details and details.columns and #details.columns or 0
  return fields > 0 and setmetatable({ nrows = count, nfields = fields, rows = rows, fetched = 0 }, Result) or nil
end

---@param text string
---@return benchbox.SysbenchResult?
function Connection:query(text) return read(self, text, nil, false) end

---@param text string
---@return string? ...
function Connection:query_row(text)
  local result = self:query(text)
  if not result or result.nrows == 0 then return nil end
  return table.unpack(result:fetch_row() or {}, 1, result.nfields)
end

---@param head string
function Connection:bulk_insert_init(head)
  self.bulk = { head = head, rows = {}, bytes = #head }
  return true
end

---A failure here restarts no event, as the rows of many would be lost.
---@param self benchbox.SysbenchConnection
local function send_bulk(self)
  local bulk = self.bulk
  if not (bulk and bulk.rows[1]) then return end
  self:bulk_insert_init(bulk.head)
  local ok, raised = pcall(self.query, self, bulk.head .. table.concat(bulk.rows, ","))
  if ok then return end
  local problem = raised ---@type any
  problem = type(problem) == "table" and problem.problem or problem
  if errors.is(problem) and problem.class ~= "interrupted" then problem.lasting = true end
  error(problem, 0)
end

---@param row string
function Connection:bulk_insert_next(row)
  if not self.bulk then errors.fault("bulk_insert_next comes after bulk_insert_init") end
  if self.bulk.bytes + #row + 1 > BULK_BYTES then send_bulk(self) end
  local bulk = assert(self.bulk)
  bulk.rows[#bulk.rows + 1], bulk.bytes = row, bulk.bytes + #row + 1
  return true
end

function Connection:bulk_insert_done()
  send_bulk(self)
  self.bulk = nil
  return true
end

function Connection:reconnect()
  self.thread:renew(session_for(self))
  return true
end

function Connection:disconnect()
  if self.session then self.thread:release(self.session) end
  self.session = nil
  return true
end

---@class benchbox.SysbenchParameter
---@field package convert fun(value: any): any
---@field package value any
---@field package random_text fun(template: string): string
local Parameter = {}
Parameter.__index = Parameter

---@param value any
function Parameter:set(value) self.value = value and self.convert(value) end

---@param template string
function Parameter:set_rand_str(template) self.value = self.convert(self.random_text(template)) end

---@class benchbox.SysbenchStatement
---@field connection benchbox.SysbenchConnection
---@field package text string
---@field package reads boolean
---@field package parameters benchbox.SysbenchParameter[]
---@field package values benchbox.Parameters
---@field package kept_on? benchbox.Connection
local Statement = {}
Statement.__index = Statement

---@param text string
---@return benchbox.SysbenchStatement
function Connection:prepare(text)
  self.thread:note_preparation()
  local reads = scanner.is_read(text, session_for(self).adapter.dialect.syntax)
    or text:lower():find("^%s*select") ~= nil
  return setmetatable({ connection = self, text = text, reads = reads, parameters = {}, values = { n = 0 } }, Statement)
end

---@param kind integer One of `sysbench.sql.type`.
---@param most_bytes? integer
---@return benchbox.SysbenchParameter
function Statement:bind_create(kind, most_bytes)
  local types, made = sql.TYPES, { random_text = self.connection.thread.api.rand.string }
  if kind == types.CHAR or kind == types.VARCHAR then
    made.convert, made.value = function(text) return #text > most_bytes and text:sub(1, most_bytes) or text end, ""
  elseif kind == types.FLOAT or kind == types.DOUBLE then
    made.convert, made.value = function(number) return number + 0.0 end, 0.0
  elseif math.type(kind) and kind >= types.TINYINT and kind <= types.BIGINT then
    made.convert, made.value = whole, 0
  else
    errors.fault("bind_create takes an integer, float or text type, not %s", kind)
  end
  return setmetatable(made, Parameter)
end

---@param ... benchbox.SysbenchParameter
function Statement:bind_param(...)
  self.parameters, self.values = { ... }, { n = select("#", ...) }
  return 0
end

---@param self benchbox.SysbenchStatement
---@param session benchbox.Session
---@return string text With its values written in.
local function filled(self, session)
  local pieces = self.values.n > 0 and scanner.fragments(self.text, session.adapter.dialect.syntax) or { self.text }
  if #pieces - 1 ~= self.values.n then
    errors.fault("the statement has %d '?' but was given %d values", #pieces - 1, self.values.n)
  end
  for index = 1, self.values.n do
    local value = self.values[index]
    local literal = type(value) == "string" and "'" .. value:gsub("'", "''") .. "'" or value and as_text(value)
    pieces[index] = pieces[index] .. (literal or "NULL")
  end
  return table.concat(pieces)
end

---@return benchbox.SysbenchResult?
function Statement:execute()
  local connection, parameters, values = self.connection, self.parameters, self.values
  local session, thread = connection.session or session_for(connection), connection.thread
  for index = 1, values.n do
    values[index] = parameters[index].value
  end
  if not thread.prepares then return read(connection, filled(self, session), nil, false) end
  if self.kept_on ~= session.connection and session:state() ~= "lost" then
    self.kept_on = session.connection
    session:keep_prepared(self.text, values.n > 0)
  end
  if thread.keeps_rows then return read(connection, self.text, values.n > 0 and values or nil, true) end
  local db = session.db
  local ok, count = pcall(db.execute, db, self.text, table.unpack(values, 1, values.n))
  if not ok then fail(connection, count, "<prepared statement>") end
  thread.statements = thread.statements + 1
  return self.reads and setmetatable({ nrows = count }, Result) or nil
end

---The server's statement goes with its connection.
function Statement.close() return 0 end

---@param thread benchbox.SysbenchThread
---@param session benchbox.Session
---@return benchbox.SysbenchConnection
function sql.connection(thread, session) return setmetatable({ thread = thread, session = session }, Connection) end

return sql
