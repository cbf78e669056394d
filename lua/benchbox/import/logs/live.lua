---A running PostgreSQL's pg_stat_statements, which has shapes and counts, but no values and no transactions.
local adapters = require("benchbox.platform.adapter")
local exit = require("benchbox.util.exit")
local protect = require("benchbox.util.protect")
local random = require("benchbox.random")
local sessions = require("benchbox.db.session")
local statement = require("benchbox.import.logs.statement")
local tables = require("benchbox.util.tables")

local live = {}

local STATEMENT_SECONDS <const> = 60
local SCHEMA <const> = "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'pg_stat_statements'"

-- Statements inside functions are run by their callers. Before version 14, no column says which those are.
local STATEMENTS <const> = [[
SELECT query, sum(calls)::bigint FROM %s.pg_stat_statements s
WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database()) AND calls > 0
  AND coalesce(to_jsonb(s) ->> 'toplevel', 'true') = 'true'
GROUP BY query ORDER BY query]]

local IS_CONTROL <const> = { begin = true, commit = true, rollback = true, transaction_mode = true }

---@param db benchbox.Db
---@return benchbox.Rows
local function fetch(db)
  local schema = db:value(SCHEMA)
  if not schema then return {} end
  return db:query(STATEMENTS:format(schema))
end

---@param target benchbox.Target
---@param mix benchbox.Mix
---@param options benchbox.ImportOptions
function live.read(target, mix, options)
  local adapter = adapters.of(target)
  if not tables.find(adapter.lineage, "postgres") then
    exit.usage("only PostgreSQL has pg_stat_statements; for MySQL and MariaDB, import a slow or general log")
  end
  local session = sessions.new({
    adapter = adapter,
    options = tables.merge(target.options),
    timeout = STATEMENT_SECONDS,
    folder = ".",
    random = random.new(1),
    number = 1,
  })
  local ok, rows = protect.call(function()
    session:open({ id = "import", shared = false })
    return fetch(session.db)
  end)
  session:close()
  if not ok then exit.fatal("cannot read pg_stat_statements: %s", protect.describe(rows)) end
  if not rows.columns then
    exit.fatal("this database lacks pg_stat_statements; add it with CREATE EXTENSION pg_stat_statements")
  end

  local read = statement.reader(adapter.dialect.syntax)
  for _, row in ipairs(rows) do
    local text, calls = row[1], row[2]
    local logged = type(text) == "string" and text ~= "<insufficient privilege>" and read(text, 1)
    local kind = logged and logged.shape.kind
    if not logged then
      mix:leave_out("hidden", calls)
    elseif logged.flaw and logged.flaw ~= "no_values" then
      mix:leave_out(logged.flaw, calls)
    elseif text:find("pg_stat_statements", 1, true) or text:find("FROM pg_extension WHERE extname", 1, true) then
      mix:leave_out("other", calls)
    elseif kind == "read" or options.writes and (kind == "write" or kind == "call") then
      mix:add({ logged }, calls)
    elseif not IS_CONTROL[kind] then
      mix:leave_out((kind == "write" or kind == "call" or kind == "setting") and kind or "other", calls)
    end
  end
end

return live
