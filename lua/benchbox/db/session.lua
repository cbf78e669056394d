---One connection to a platform, and all that benchbox keeps about it. Scripts see only its `db`.
local bytes = require("benchbox.bytes")
local clock = require("benchbox.clock")
local dialects = require("benchbox.platform.dialect")
local errors = require("benchbox.util.errors")
local finally = require("benchbox.util.finally")
local handles = require("benchbox.db.handle")
local loads = require("benchbox.db.loads")
local pipeline = require("benchbox.db.pipeline")
local privacy = require("benchbox.privacy")
local protect = require("benchbox.util.protect")
local quoting = require("benchbox.util.quoting")
local random = require("benchbox.random")
local rows = require("benchbox.util.rows")
local script = require("benchbox.db.script")
local sender = require("benchbox.sender")
local settings = require("benchbox.db.settings")
local shapes = require("benchbox.db.shapes")
local sql = require("benchbox.sql")
local sql_text = require("benchbox.db.sql_text")
local tables = require("benchbox.util.tables")
local transactions = require("benchbox.db.transactions")

local session = {}

local CONNECT_SECONDS <const> = 30
local CLOSE_SECONDS <const> = 5
local ROLLBACK_SECONDS <const> = 5
local UNKEPT_STATEMENTS <const> = "unkept_statements" -- A driver's code: its prepared statements get lost.
local MOST_ATTEMPTS <const> = 100
local LONGEST_RETRY_PAUSE_SECONDS <const> = 0.02

---@class benchbox.ParsedStatement
---@field fragments string[]
---@field native? string With the platform's own placeholders, where they do not depend on the values.

---@class benchbox.SessionSpec
---@field adapter benchbox.Adapter
---@field options table<string, any> The platform's.
---@field timeout number Seconds for each statement.
---@field folder string Where the scenario's files are.
---@field random benchbox.Random The scenario's.
---@field number integer The connection's.
---@field reach? fun(target: string): benchbox.Db
---@field reconnect? fun() Replaces the connection, or raises.

---@class benchbox.Session: benchbox.SessionSpec
---@field db benchbox.Db
---@field sender benchbox.Sender
---@field begins table<string, string> The statements that begin transactions, by their options.
---@field connection benchbox.Connection
---@field info benchbox.ConnectionInfo
---@field context benchbox.ConnectContext What it was last opened with.
---@field wind_down? fun() Under load: the scenario's last work on it, after the probe.
---@field ledger benchbox.Ledger
---@field on_progress? fun(text: string)
---@field confirm_load? fun(schema: string) Raises unless the user agrees to pay for a load.
---@field load_parts? fun(data: table, ctx: benchbox.Context, parts: benchbox.TablePart[]): benchbox.LoadedPart[]? In set-up.
---@field variant_options? table<string, any> The scenario options that its variant sets.
---@field log benchbox.SettingsLog
---@field queue? benchbox.QueuedStatement[] A pipeline that the sender is handing over.
---@field pipelines? "together"|"in_turn" How they were sent, once a query has used one.
---@field in_session_hook? boolean
---@field loading? boolean Inside `db:load`, whose statements are not loads of their own.
---@field logging? boolean Every statement goes through `send`, and into the log.
---@field inspection? { start_again: fun(), difference: function, without_values: function } Takes the rows of the request under way.
---@field package parsed table<string, benchbox.ParsedStatement>
---@field package jitter benchbox.Random
---@field package lost? boolean
---@field package was_unprepared? boolean On a connection that it has closed.
local Session = {}
Session.__index = Session

---@param spec benchbox.SessionSpec
---@return benchbox.Session session Not yet connected.
function session.new(spec)
  local self = setmetatable(tables.merge(spec, { info = {}, ledger = { tables = {} }, begins = {} }), Session)
  local methods
  self.sender, methods = sender.new(self, spec.random, protect.note)
  self.db, self.jitter = handles.new(self, methods), random.new(spec.number)
  self.parsed = setmetatable({}, { __mode = "v" })
  self.log = settings.new_log(self)
  self:set_timeout(spec.timeout)
  self.sender:attach(nil)
  return self
end

---@param seconds number
function Session:set_timeout(seconds)
  self.timeout = seconds
  self.sender:set_timeout(seconds)
end

---@param connection benchbox.Connection
function Session:attach(connection)
  self.connection, self.lost = connection, false
  self.sender:attach(connection)
end

---@param logging? boolean
function Session:set_logging(logging)
  self.logging = logging
  self.sender:attach(self.connection)
end

---For our own statements, which also take no place among the prepared ones.
---@param fn function
---@param ... any
---@return any ...
function Session:unlogged(fn, ...)
  local logging = self.logging
  local native = type(self.connection) == "userdata" and self.connection --[[@as benchbox.NativeConnection]]
  local was_paused = native and native:pause_reuse(true)
  self:set_logging(false)
  local _ <close> = finally(function()
    if native then native:pause_reuse(was_paused) end
    self:set_logging(logging)
  end)
  return fn(...)
end

---Raises if no connection can be made.
---@param context benchbox.ConnectContext
function Session:open(context)
  local limit = self.options.connect_timeout or CONNECT_SECONDS
  local ok, connection, problem = clock.within(limit, protect.call, self.adapter.connect, self.options, context)
  if not ok then error(connection) end
  if not connection then
    problem = errors.from(problem, "connection")
    if problem.class == "timeout" then problem = errors.new("connection", "the server did not answer in time") end
    error(problem)
  end
  if not connection.execute then
    errors.fault("the connection of the adapter '%s' has no 'execute'", self.adapter.name)
  end
  self:attach(connection)
  self.context = context
  local info = connection.info and connection:info() or {}
  privacy.secret(info.password)
  self.info, info.password = info, nil
  for field, kind in pairs({ host = "host", address = "host", socket = "path", user = "user", database = "database" }) do
    privacy.identifier(kind, info[field])
  end
end

---Makes a connection that was put off until its first use, for work that depends on what the real one can do.
function Session:require_connection()
  local connect = type(self.connection) == "table" and rawget(self.connection, "connect_now")
  if not connect then return end
  local ok, problem = connect()
  if not ok then error(self:explain(problem)) end
end

---@param prepared boolean
---@return boolean granted
function Session:reuse_statements(prepared)
  local connection = self.connection
  self.sender:attach(connection)
  return connection.reuse_statements and connection:reuse_statements(prepared) or false
end

---@return boolean? did Any of its connections had more statements than it could keep prepared.
function Session:ran_unprepared()
  local connection = self.connection
  return self.was_unprepared or connection and connection.ran_unprepared and connection:ran_unprepared() or nil
end

function Session:close()
  local connection = self.connection
  self.was_unprepared = self:ran_unprepared()
  if connection and connection.close then clock.clean_up(CLOSE_SECONDS, pcall, connection.close, connection) end
  self.lost = true
end

Session.__close = Session.close

Session.run_script = script.run
Session.send_queue = pipeline.send_queue
Session.begin_statement = transactions.begin_statement
Session.end_transaction = transactions.finish

---@param names string
function Session.metatables_for(_, names) return shapes.metatables_for(names) end

---@param list any[][]
---@param details? benchbox.Details
function Session.name_rows(_, list, details) return rows.name(list, details and details.columns or {}) end

---@return "idle"|"transaction"|"failed"|"lost"
function Session:state()
  local connection = self.connection
  if connection.state then return connection:state() end
  return self.lost and "lost" or "idle"
end

---@return boolean sees An `idle` state shows that no transaction is open.
function Session:sees_transactions() return self.connection.state ~= nil and not self.connection.misses_transactions end

---@param problem any What the connection gave.
---@param statements? benchbox.QueuedStatement[] What was sent, whose values the message may quote.
---@return benchbox.Error
function Session:explain(problem, statements)
  problem = errors.from(problem, "other")
  if self.adapter.classify and problem.class ~= "interrupted" then
    local class = self.adapter.classify(problem) or problem.class
    if not tables.find(errors.CLASSES, class) then errors.fault("'classify' gave the unknown class '%s'", class) end
    problem.class = class
  end
  if problem.class == "connection" then self.lost = true end
  problem.lasting = problem.lasting or problem.code == UNKEPT_STATEMENTS or nil
  if problem.message == "timed out" and clock.check() then
    problem.message = ("timed out after %g s; --timeout sets the limit"):format(self.timeout)
  end
  if statements then quoting.note(problem, statements, self.adapter.dialect.syntax) end
  return problem
end

---@param complaint string About the script's use of `db`.
function Session.refuse(_, complaint) errors.fault("%s", complaint) end

---@param dialect benchbox.Dialect
---@param fragments string[]
---@return benchbox.ParsedStatement
local function statement_of(dialect, fragments)
  return { fragments = fragments, native = not dialect.bind and dialects.fill(fragments, dialect.placeholder) or nil }
end

---@param self benchbox.Session
---@param text string
---@return benchbox.ParsedStatement
local function parse(self, text)
  local dialect, statement = self.adapter.dialect, self.parsed[text]
  if statement then return statement end
  statement = statement_of(dialect, sql.fragments(text, dialect.syntax))
  self.parsed[text] = statement
  return statement
end

---@param text string
---@param has_values boolean
---@return string? native_sql What a native connection may be sent without `send`.
---@return boolean reads
---@return integer? placeholders
function Session:describe(text, has_values)
  local reads, is_usual = sql.is_read(text, self.adapter.dialect.syntax), not (self.logging or text:find("\0", 1, true))
  if not has_values then return is_usual and text or nil, reads end
  local statement = parse(self, text)
  return is_usual and statement.native or nil, reads, #statement.fragments - 1
end

---For a statement that a script asks to have prepared: it is, however many others the connection has seen.
---@param text string
---@param has_values boolean
function Session:keep_prepared(text, has_values)
  local native, connection = self:describe(text, has_values), self.connection
  if native and connection.keep_statement then connection:keep_statement(native) end
end

---@param text string
---@param parameters benchbox.Parameters
---@return string native_sql
---@return benchbox.Parameters? parameters Those that are not written into it.
function Session:bind(text, parameters)
  local statement = parse(self, text)
  if #statement.fragments - 1 ~= parameters.n then
    local marks = #statement.fragments - 1
    local advice = marks > parameters.n and "; write ?? for a ? that is an operator"
      or text:find("[^%w_$][$:]1%f[^%w_]") and "; write ? for each value, on every platform, in place of $1"
    errors.fault("the statement has %d '?' but was given %d values%s", marks, parameters.n, advice or "")
  end
  if sql_text.is_among(parameters) then
    local fragments
    fragments, parameters = sql_text.write_in(statement.fragments, parameters)
    if parameters.n == 0 then return fragments[1] end
    statement = statement_of(self.adapter.dialect, fragments)
  end
  -- Every native driver binds binary values; an adapter's own connection might send them as text.
  if not self.adapter.dialect.binary and not (statement.native and type(self.connection) == "userdata") then
    for position = 1, parameters.n do
      if bytes.is(parameters[position]) then
        self:require_connection()
        if statement.native and type(self.connection) == "userdata" then break end
        errors.raise("unsupported", "%s takes no binary values", self.adapter.name)
      end
    end
  end
  if statement.native then return statement.native, parameters end
  return self.adapter.dialect.bind(statement.fragments, parameters)
end

function Session:begin_queue() self.queue = {} end

---@param text string
---@param ... any
function Session:enqueue(text, ...) self.queue[#self.queue + 1] = { sql = text, n = select("#", ...), ... } end

function Session:note_pipeline() self.pipelines = "together" end

---One statement, in the connection's own terms: a failure is returned.
---@param text string
---@param parameters? benchbox.Parameters
---@param on_row? fun(row: any[])
---@return integer? row_count
---@return any elapsed_ns Or the error.
---@return benchbox.Details? details
function Session:send(text, parameters, on_row)
  pipeline.refuse_inside(self)
  local written, values = text, parameters
  if parameters then
    text, parameters = self:bind(text, parameters)
  end
  local connection, started_ns = self.connection, clock.now_ns()
  local count, elapsed_ns, details =
    clock.within(self.timeout, connection.execute, connection, text, parameters, on_row)
  if self.logging then self.log:note(text, parameters, count ~= nil) end
  if not count then return nil, self:explain(elapsed_ns, { tables.merge({ n = 0 }, values, { sql = written }) }) end
  if details and details.retries then self.sender:count_retries(details.retries) end
  elapsed_ns = elapsed_ns or clock.now_ns() - started_ns
  if self.logging then loads.note(self, text, count, elapsed_ns) end
  return count, elapsed_ns, details
end

---Leaves no transaction open, even after a timeout or Ctrl-C.
---@param surely_open? boolean For a connection that cannot tell.
function Session:roll_back(surely_open)
  local state = self:state()
  if state == "lost" or state == "idle" and (self:sees_transactions() or not surely_open) then return end
  clock.clean_up(ROLLBACK_SECONDS, self.connection.execute, self.connection, "ROLLBACK")
end

---The retry policy: work that lost a conflict is tried again.
---@param raised any
---@param unit "statement"|"hook"|"transaction"
---@param attempt integer The one that failed, from 1.
---@param has_written boolean A write of the hook has lasted, and must not be made again.
---@return boolean
function Session:may_retry(raised, unit, attempt, has_written)
  if unit ~= "statement" then self:roll_back(unit == "transaction") end
  if has_written or not errors.is(raised) or raised.settled or self:state() ~= "idle" then return false end
  if raised.class ~= "serialization" and raised.class ~= "deadlock" then return false end
  raised.settled = attempt >= MOST_ATTEMPTS
  if raised.settled then return false end
  if self.inspection and unit == "statement" then self.inspection.start_again() end
  -- Rivals that all come straight back would collide for ever.
  local longest = math.min(5e-5 * 2 ^ attempt, LONGEST_RETRY_PAUSE_SECONDS)
  return attempt <= 2 or clock.sleep(self.jitter:float(0, longest)) == true
end

---Like protect.call, under one deadline that stands in for the timeout of each statement.
---@param seconds number
---@param fn function
---@param ... any
---@return boolean ok
---@return any result Or the error.
function Session:call_within(seconds, fn, ...)
  local timeout = self.timeout
  self:set_timeout(seconds)
  local ok, result = clock.within(seconds, protect.call, fn, ...)
  self:set_timeout(timeout)
  return ok, result
end

return session
