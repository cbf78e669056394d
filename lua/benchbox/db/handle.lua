---The `db` that hooks and adapters are given. It keeps no state: that is its session's.
local bulk = require("benchbox.db.bulk")
local errors = require("benchbox.util.errors")
local protect = require("benchbox.util.protect")
local session_of = require("benchbox.db.session_of")
local tables = require("benchbox.util.tables")

local handle = {}

---The session's fields that adapters may read.
local SHOWN = { adapter = true, connection = true, timeout = true, on_progress = true }

---@class benchbox.Db
---@field platform string The adapter's name.
---@field dialect benchbox.Dialect
---@field options table<string, any> The platform's.
---@field adapter benchbox.Adapter
---@field connection benchbox.Connection
---@field timeout number Seconds for each statement.
---@field on_progress? fun(text: string)
---@field execute fun(self: benchbox.Db, sql: string, ...: any): integer Gives the rows returned or changed.
---@field query fun(self: benchbox.Db, sql: string, ...: any): benchbox.Rows
---@field value fun(self: benchbox.Db, sql: string, ...: any): any The first of the first row; nil when there is no row.
---@field transaction fun(self: benchbox.Db, body: (fun(db: benchbox.Db): any), options?: { isolation?: string, read_only?: boolean }): any Gives what `body` does. Commits if it returns, and rolls back if it raises or returns `benchbox.rollback`. After a serialization failure or a deadlock, runs it again with the same random values.
---@field pipeline fun(self: benchbox.Db, body: fun(db: benchbox.Db): any): integer[] Sends the `db:execute` calls of `body` together, once it has returned, and gives their row counts.
---@field send fun(self: benchbox.Db, sql: string, parameters?: benchbox.Parameters, on_row?: fun(row: any[])): integer?, any, benchbox.Details? As a connection's `execute`, with `?` and the timeout.
---@field state fun(self: benchbox.Db): "idle"|"transaction"|"failed"|"lost"
---@field roll_back fun(self: benchbox.Db) Leaves no transaction open, even after a timeout or Ctrl-C.
---@field explain fun(self: benchbox.Db, problem: any): benchbox.Error Makes an error of what the connection gave.
local Db = {}

for _, name in ipairs({ "send", "state", "roll_back", "explain" }) do
  Db[name] = function(db, ...)
    local session = session_of(db)
    return session[name](session, ...)
  end
end

---Like `query`, but a failure is returned.
---@param text string
---@param ... any
---@return benchbox.Rows?
---@return benchbox.Error?
function Db:try(text, ...)
  local ok, result = xpcall(self.query, protect.note, self, text, ...)
  if ok then return result end
  local problem = result --[[@as benchbox.Error]]
  if not errors.is(problem) or problem.faulty then error(problem, 0) end
  return nil, problem
end

---Runs a SQL file of any size, such as a dump, and puts back the settings that it changed.
---@param path string
function Db:script(path) session_of(self):run_script(path) end

---@param target string One of the scenario's `targets`.
---@return benchbox.Db
function Db:on(target) return assert(session_of(self).reach)(target) end

---@param table_name string As it is written in SQL.
---@param source string|benchbox.RowSource|fun(index: integer): ... A data file, folder or glob, or a function that gives each row.
---@param options? benchbox.DataOptions For files; or `columns`, the ones that a function fills.
---@return integer row_count
function Db:load(table_name, source, options)
  session_of(self):require_connection()
  return bulk.load(self, table_name, source, options)
end

---@param session benchbox.Session
---@param methods table<string, function> Those that are written in C.
---@return benchbox.Db
function handle.new(session, methods)
  local adapter = session.adapter
  local own = { platform = adapter.name, dialect = adapter.dialect, options = session.options }
  return setmetatable(tables.merge(Db, methods, own, { [session_of] = session }), {
    __index = function(_, key) return SHOWN[key] and session[key] or nil end,
    __newindex = function(db, key, value)
      if key == "timeout" then return session:set_timeout(value) end
      rawset(db, key, value)
    end,
  })
end

return handle
