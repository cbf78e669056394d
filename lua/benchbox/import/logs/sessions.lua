---Follows each session of a log, and hands on its work a statement or a whole transaction at a time.
local lines = require("benchbox.import.logs.lines")
local statement = require("benchbox.import.logs.statement")
local tables = require("benchbox.util.tables")

local sessions = {}

local MOST_STATEMENTS <const> = 1000
local MOST_OPEN_BYTES <const> = 24 * 1024 * 1024
local MOST_DATABASES <const> = 100
local SESSION_BYTES <const> = 400
local STATEMENT_BYTES <const> = 400
local VALUE_BYTES <const> = 60

local IS_WORK <const> = { read = true, write = true, call = true }
local IS_BOUNDARY <const> = { begin = true, commit = true, rollback = true }
local REASON_WITHOUT_WRITES <const> = { write = "write", lock = "write", call = "call" }

---@class benchbox.LoggedTransaction
---@field [integer] benchbox.LoggedStatement
---@field options table
---@field bytes integer
---@field is_implicit? boolean
---@field is_split? boolean Its statements are handed on one by one.
---@field has_failed? boolean
---@field is_partial? boolean It lacks a statement that cannot be run again.
---@field rolls_back? boolean

---@class benchbox.LoggedSession
---@field database? string
---@field transaction? benchbox.LoggedTransaction
---@field next_options? table
---@field autocommit_off? boolean
---@field stray_ends integer In a row.
---@field waiting? { text: string, parameters?: table, bytes: integer } Logged before it ran, so it may yet fail.

---@class benchbox.LogSessions
---@field databases table<string, integer> Their numbers of statements.
---@field transactions integer
---@field mismatches integer Transactions that began inside another, or ended without having begun.
---@field split integer Transactions that were too long to keep together.
---@field is_cut? boolean
---@field package open table<string, benchbox.LoggedSession>
---@field package open_bytes integer
---@field package database_count integer
---@field package mix benchbox.Mix
---@field package options benchbox.ImportOptions
---@field package is_mysql boolean
---@field package read function
local Sessions = {}
Sessions.__index = Sessions

---@param mix benchbox.Mix
---@param syntax benchbox.Syntax
---@param options benchbox.ImportOptions
---@return benchbox.LogSessions
function sessions.new(mix, syntax, options)
  return setmetatable({
    mix = mix,
    options = options,
    is_mysql = syntax.mysql_comments == true,
    read = statement.reader(syntax),
    open = {},
    open_bytes = 0,
    databases = {},
    database_count = 0,
    transactions = 0,
    mismatches = 0,
    split = 0,
  }, Sessions)
end

---@param reason string
function Sessions:leave_out(reason) self.mix:leave_out(reason, 1) end

---The file ends in the middle of an entry.
function Sessions:note_cut() self.is_cut = true end

---@param self benchbox.LogSessions
---@param logged benchbox.LoggedStatement
local function add_alone(self, logged)
  if IS_WORK[logged.shape.kind] then return self.mix:add({ logged }) end
  self:leave_out("other")
end

---@param self benchbox.LogSessions
---@param transaction benchbox.LoggedTransaction
local function split(self, transaction)
  for index, logged in ipairs(transaction) do
    add_alone(self, logged)
    transaction[index] = nil
  end
  self.open_bytes, transaction.bytes, transaction.is_split = self.open_bytes - transaction.bytes, 0, true
end

---@param self benchbox.LogSessions
---@param session benchbox.LoggedSession
---@param how "commit"|"rollback"|"unfinished"
local function end_transaction(self, session, how)
  local transaction = session.transaction
  if not transaction then return end
  if how == "unfinished" and transaction.is_implicit then split(self, transaction) end
  session.transaction, self.open_bytes = nil, self.open_bytes - transaction.bytes
  local has_work = false
  for _, logged in ipairs(transaction) do
    has_work = has_work or IS_WORK[logged.shape.kind]
  end
  local reason = transaction.has_failed and "failed"
    or how == "unfinished" and how
    or transaction.is_partial and "partial"
    or not has_work and "other"
  if reason then return self.mix:leave_out(reason, #transaction) end
  transaction.rolls_back = how == "rollback"
  self.mix:add(transaction)
end

---@param self benchbox.LogSessions
---@param session benchbox.LoggedSession
---@param options? table
---@param is_implicit? boolean
local function begin(self, session, options, is_implicit)
  -- MySQL would commit it here, but more often a deadlock that the log does not show has rolled it back.
  local is_abandoned = session.transaction and not session.transaction.is_implicit
  if is_abandoned then self.mismatches = self.mismatches + 1 end
  end_transaction(self, session, is_abandoned and "unfinished" or "commit")
  session.transaction = { options = tables.merge(session.next_options, options), bytes = 0, is_implicit = is_implicit }
  session.next_options, self.transactions = nil, self.transactions + 1
end

---@param self benchbox.LogSessions
---@param session benchbox.LoggedSession
---@param shape benchbox.LoggedShape
local function finish(self, session, shape)
  local transaction = session.transaction
  session.stray_ends = transaction and 0 or session.stray_ends + 1
  if not transaction and not session.autocommit_off then
    self.mismatches = self.mismatches + 1
    -- A pool's connections turned it off before the log began.
    session.autocommit_off = self.is_mysql and session.stray_ends > 1
  end
  end_transaction(self, session, shape.kind --[[@as "commit"|"rollback"]])
  if shape.chains then begin(self, session, transaction and transaction.options) end
end

---@param self benchbox.LogSessions
---@param session benchbox.LoggedSession
---@param logged benchbox.LoggedStatement
local function follow_setting(self, session, logged)
  local lower = logged.shape.sql:lower()
  local before, value = lower:match("^(.-)%f[%w_]autocommit ?:?= ?([%w?]+)")
  if lower:find("^use ") then session.database = logged.shape.sql:match("^... `?([^`]*)") end
  if not before or before:find("global") then return end
  if value == "?" then value = tostring(logged.values[select(2, before:gsub("%?", "")) + 1]):lower():gsub("'", "") end
  local is_off = value == "0" or value == "off" or value == "false"
  if session.autocommit_off and not is_off then end_transaction(self, session, "commit") end
  session.autocommit_off = is_off
end

---@param self benchbox.LogSessions
---@param session benchbox.LoggedSession
---@param logged benchbox.LoggedStatement
---@return string? reason For leaving it out.
local function why_not(self, session, logged)
  local kind, wanted = logged.shape.kind, self.options.database
  if wanted and session.database ~= wanted then return session.database and "database" or "no_database" end
  if logged.flaw then return logged.flaw end
  if kind == "setting" or kind == "other" then return kind end
  return not self.options.writes and REASON_WITHOUT_WRITES[kind] or nil
end

---The rest of a transaction must not be committed without a statement that is lost.
---@param self benchbox.LogSessions
---@param session benchbox.LoggedSession
local function note_loss(self, session)
  if session.transaction and self.options.writes then session.transaction.is_partial = true end
end

---@param self benchbox.LogSessions
---@param session benchbox.LoggedSession
---@param logged benchbox.LoggedStatement
local function take(self, session, logged)
  local shape = logged.shape
  local kind = shape.kind
  if kind == "begin" then return begin(self, session, shape.options) end
  if kind == "commit" or kind == "rollback" then return finish(self, session, shape) end
  if kind == "transaction_mode" then
    local explicit = not self.is_mysql and session.transaction
    if explicit then explicit.options = tables.merge(explicit.options, shape.options) end
    session.next_options = self.is_mysql and shape.options or nil
    return
  end
  if kind == "setting" and self.is_mysql then follow_setting(self, session, logged) end
  if session.autocommit_off and not session.transaction and IS_WORK[kind] then begin(self, session, nil, true) end
  local transaction, reason = session.transaction, why_not(self, session, logged)
  if logged.flaw and logged.flaw ~= "failed" then note_loss(self, session) end
  if reason then return self:leave_out(reason) end
  if transaction and shape.recovers then transaction.has_failed = nil end
  if not transaction or transaction.is_split then return add_alone(self, logged) end
  local bytes = STATEMENT_BYTES + #shape.sql
  for _, value in ipairs(logged.values) do
    bytes = bytes + VALUE_BYTES + (value and #value or 0)
  end
  transaction[#transaction + 1], transaction.bytes = logged, transaction.bytes + bytes
  self.open_bytes = self.open_bytes + bytes
  if #transaction > MOST_STATEMENTS or transaction.bytes > lines.LONGEST then
    self.split = self.split + 1
    split(self, transaction)
  end
end

---@param self benchbox.LogSessions
---@param session benchbox.LoggedSession
---@param text string
---@param parameters? table
---@param has_failed? boolean
local function take_all(self, session, text, parameters, has_failed)
  local all, from, work, has_boundary = {}, 1, 0, false
  while from <= #text do
    local logged
    logged, from = self.read(text, from, parameters)
    local kind = logged and logged.shape.kind
    all[#all + 1], work, has_boundary = logged, work + (IS_WORK[kind] and 1 or 0), has_boundary or IS_BOUNDARY[kind]
  end
  -- PostgreSQL runs the statements of one message as one transaction.
  local is_implicit = work > 1 and not (self.is_mysql or has_boundary or session.transaction)
  if is_implicit then begin(self, session) end
  for _, logged in ipairs(all) do
    if has_failed then
      logged.flaw = "failed"
      if session.transaction and (not self.is_mysql or logged.shape.kind == "commit") then
        session.transaction.has_failed = true
      end
    end
    take(self, session, logged)
  end
  if is_implicit then end_transaction(self, session, "commit") end
end

---@param self benchbox.LogSessions
---@param session benchbox.LoggedSession
---@param has_failed? boolean
local function take_waiting(self, session, has_failed)
  local waiting = session.waiting
  if not waiting then return end
  session.waiting, self.open_bytes = nil, self.open_bytes - waiting.bytes
  take_all(self, session, waiting.text, waiting.parameters, has_failed)
end

---@param id string
function Sessions:close(id)
  local session = self.open[id]
  if not session then return end
  take_waiting(self, session)
  end_transaction(self, session, "unfinished")
  self.open[id], self.open_bytes = nil, self.open_bytes - SESSION_BYTES - #id
end

---In the order of their ids, so that one log always gives one scenario.
function Sessions:close_all()
  for _, id in ipairs(tables.sorted_keys(self.open)) do
    self:close(id)
  end
end

---A log need not say when a session ends. Those that are between transactions are the cheapest to forget.
---@param self benchbox.LogSessions
local function make_room(self)
  for _, id in ipairs(tables.sorted_keys(self.open)) do
    take_waiting(self, self.open[id])
    if not (self.open[id].transaction or self.is_mysql) then self:close(id) end
  end
  if self.open_bytes > MOST_OPEN_BYTES / 2 then self:close_all() end
end

---@param self benchbox.LogSessions
---@param id string
---@return benchbox.LoggedSession
local function session_of(self, id)
  if self.open_bytes > MOST_OPEN_BYTES then make_room(self) end
  if not self.open[id] then
    self.open[id], self.open_bytes = { stray_ends = 0 }, self.open_bytes + SESSION_BYTES + #id
  end
  return self.open[id]
end

---@param id string
---@param database? string
function Sessions:use(id, database) session_of(self, id).database = database ~= "using" and database or nil end

---@param id string The session's.
---@param database? string If this entry names it.
---@param text string
---@param parameters? (string|false)[]
---@param may_fail? boolean
function Sessions:statement(id, database, text, parameters, may_fail)
  local session = session_of(self, id)
  take_waiting(self, session)
  database = database or session.database
  session.database = database
  if database and (self.databases[database] or self.database_count < MOST_DATABASES) then
    self.database_count = self.database_count + (self.databases[database] and 0 or 1)
    self.databases[database] = (self.databases[database] or 0) + 1
  end
  if #text > lines.LONGEST then
    note_loss(self, session)
    return self:leave_out("large")
  end
  if not may_fail then return take_all(self, session, text, parameters) end
  local bytes = STATEMENT_BYTES + #text
  for _, value in ipairs(parameters or {}) do
    bytes = bytes + VALUE_BYTES + (value and #value or 0)
  end
  session.waiting, self.open_bytes = { text = text, parameters = parameters, bytes = bytes }, self.open_bytes + bytes
end

---@param id string
---@param text? string The statement that failed. It may not have been logged as it started.
function Sessions:failure(id, text)
  local session = self.open[id]
  if not session then return end
  local was_logged = session.waiting and session.waiting.text == text
  take_waiting(self, session, was_logged)
  if not was_logged and type(text) == "string" and #text <= lines.LONGEST then
    take_all(self, session, text, nil, true)
  end
  if session.transaction and not self.is_mysql then session.transaction.has_failed = true end
end

return sessions
