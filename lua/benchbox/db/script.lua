---`db:script`: runs a SQL file, and puts the connection's settings back.
local bulk = require("benchbox.db.bulk")
local clock = require("benchbox.clock")
local errors = require("benchbox.util.errors")
local finally = require("benchbox.util.finally")
local loads = require("benchbox.db.loads")
local paths = require("benchbox.util.paths")
local protect = require("benchbox.util.protect")
local settings = require("benchbox.db.settings")
local sql_script = require("benchbox.input.sql_script")
local strings = require("benchbox.util.strings")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")
local units = require("benchbox.util.units")

local script = {}

local HEAD_BYTES <const> = 1000

---Statements of a dump that concern the roles, the version or the replication of the server that it came from, not its data.
local FOREIGN = {
  "^ALTER [^\n]* OWNER TO [^\n]*$",
  "^GRANT ",
  "^REVOKE ",
  "^ALTER DEFAULT PRIVILEGES ",
  "^SET SESSION AUTHORIZATION ",
  "^COMMENT ON ",
  "^SET [%l_]+_timeout = 0$",
  "^SET @@GLOBAL%.GTID_PURGED",
  "^SET @@SESSION%.SQL_LOG_BIN",
}
local UNQUOTED <const> = "the statement failed; the message is not kept, as it may quote the file's data"
local ENDS_THE_RUN = { timeout = true, interrupted = true, connection = true }

---@param statement string
---@return boolean
local function is_foreign(statement) return strings.matches_any(statement, FOREIGN) end

---@param text string
---@return string? name The one that it starts with, which may be qualified and quoted.
local function leading_name(text)
  local at = 1
  while true do
    local after = text:match('^%b""()', at) or text:match("^%b``()", at) or text:match("^[%w_$.\128-\255]+()", at)
    if not after then return text:sub(1, at - 1):match(".+") end
    at = after
  end
end

---@param session benchbox.Session
---@param name? string
---@param rows integer
---@param started_ns integer
local function note_load(session, name, rows, started_ns)
  if name and utf8.len(name) then loads.count(session.ledger, name, rows, clock.now_ns() - started_ns) end
end

---@param session benchbox.Session
---@param file benchbox.SqlScript
---@param statement string
---@return integer row_count
local function copy_rows(session, file, statement)
  session:require_connection()
  local connection = session.connection --[[@as benchbox.NativeConnection]]
  if not (file.syntax.inline_copy and connection.begin_load) then
    errors.raise("unsupported", "%s cannot take the rows of a COPY; pg_dump has --inserts", session.adapter.name)
  end
  local next_chunk = file:rows()
  local function next_watched()
    if session.on_progress then
      session.on_progress(("%s: line %s"):format(file.path, units.format_count(file.line)))
    end
    return next_chunk()
  end
  return bulk.stream(session.db, statement, { next = next_watched })
end

---@param session benchbox.Session
---@param file benchbox.SqlScript
---@param statement string
---@param line integer
local function run_statement(session, file, statement, line)
  local head, started_ns = statement:sub(1, HEAD_BYTES), clock.now_ns()
  local verb = head:match("^%a*"):upper()
  if file.dump and file.dump.leaves_database and head:find("^%u+ DATABASE ") then
    file:refuse(line, "this dump makes a database of its own, and a run stays in one; dump it without --create")
  end
  local adds_rows = verb == "INSERT" or verb == "REPLACE"
  -- A dump's rows are compared by their counts.
  if not (file.dump and adds_rows) then loads.note_script(session.ledger, statement) end
  if verb == "COPY" and statement:lower():gsub("'[^']*'", ""):find('[%s)"]from%s+stdin%f[^%w_]') then
    return note_load(session, leading_name(head:match("^%a+%s*(.*)")), copy_rows(session, file, statement), started_ns)
  end
  local count, problem
  if adds_rows then
    count, problem = session:unlogged(session.send, session, statement)
  else
    count, problem = session:send(statement)
  end
  if not count then error(problem) end
  if file.dump and adds_rows then
    note_load(session, leading_name(head:match(" INTO (.*)") or ""), count, started_ns)
  end
end

---@param session benchbox.Session
---@param file benchbox.SqlScript
---@return string? last_statement
local function run_statements(session, file)
  local last, passed_over, first, databases = nil, 0, nil, {}
  for statement, line in file.next, file do
    if session.on_progress then session.on_progress(("%s: line %s"):format(file.path, units.format_count(line))) end
    local ok, problem = protect.call(run_statement, session, file, statement, line)
    if not ok then
      local has_place = problem.faulty and problem.message:find(file.path, 1, true)
      problem.where = not has_place and ("%s:%d"):format(file.path, line) or nil
      if not (problem.faulty or ENDS_THE_RUN[problem.class]) then problem.recorded = UNQUOTED end
      local may_go_on = file.dump and not ENDS_THE_RUN[problem.class] and session:state() == "idle"
      if not (may_go_on and is_foreign(statement)) then error(problem) end
      passed_over, first = passed_over + 1, first or problem
    end
    local used = file.dump and statement:match("^USE `(.*)`$")
    if used and used ~= session.info.database and not databases[used] then
      local text = "%s:%d: the dump fills the database %s, which is not the one that the queries will use"
      terminal.report("warning", text:format(file.path, line, used))
      databases[used] = true
    end
    last = statement
  end
  if not (last or file.dump) then errors.fault("%s: the file holds no SQL statement", file.path) end
  if first then
    local text = "went on past %s about the server that the dump came from; the first: %s"
    terminal.report("warning", text:format(units.plural(passed_over, "failed statement"), protect.describe(first)))
  end
  return last
end

---What the platform cannot undo goes with the connection.
---@param session benchbox.Session
---@param changes benchbox.Setting[] The connection's own.
---@param earlier benchbox.Setting[] Those that were sent before the script.
local function put_back(session, changes, earlier)
  settings.undo(session.db, changes)
  if #tables.pluck(changes, "undo") == #changes or session:state() == "lost" then return end
  -- A new connection would run the session hook, and so this script, again.
  if session:state() ~= "idle" or session.info.embedded or session.in_session_hook or not session.reconnect then
    return terminal.report("warning", "a script's settings stay in force, as they cannot be put back here")
  end
  session.reconnect()
  settings.apply(session.db, earlier)
end

---Another kind of platform may take a plain dump, so it is tried first.
---@param problem benchbox.Error
---@param file benchbox.SqlScript
---@param adapter benchbox.Adapter
---@return benchbox.Error
local function with_kind_of_dump(problem, file, adapter)
  local origin = file.dump and file.dump.platform
  if origin and not tables.find(adapter.lineage, origin) and not ENDS_THE_RUN[problem.class] then
    local text = "%s; this is a %s dump, and the platform is %s: choose one with -p"
    problem.message = text:format(problem.message, origin, adapter.name)
  end
  return problem
end

---@param session benchbox.Session
---@param path string
---@param may_be_trimmed? boolean A dump that lacks its closing comment gets only a warning.
function script.run(session, path, may_be_trimmed)
  if type(path) ~= "string" then errors.fault("db:script takes the path of a SQL file") end
  local file <close> = sql_script.open(paths.resolve(session.folder, path), session.adapter.dialect.syntax)
  file.may_be_trimmed = may_be_trimmed
  session:require_connection()
  local log, was_logging, was_idle = session.log, session.logging, session:state() == "idle"
  local earlier, changes = tables.merge(log.judged), log:watch()
  session:set_logging(true)
  local _ <close> = finally(function() session:set_logging(was_logging) end)
  local last
  local ok, problem = protect.call(function()
    last = run_statements(session, file)
    if was_idle and session:state() ~= "idle" then errors.fault("%s leaves a transaction open", file.path) end
  end)
  if was_idle then
    session:roll_back()
    session.sender:note_commit()
  end
  local made = tables.map(
    changes(),
    function(change) return not (change.shared or change.pending) and change or nil end
  )
  log.judged = earlier
  session:set_logging(false)
  put_back(session, made, earlier)
  if not ok then error(with_kind_of_dump(problem, file, session.adapter)) end
  if made[1] and not file.dump and session.adapter.dialect.is_setting(last) then
    local text = "%s ends with a setting, but a script's settings end with it; use `-- setup` or db:execute to keep one"
    terminal.report("warning", text:format(file.path))
  end
end

return script
