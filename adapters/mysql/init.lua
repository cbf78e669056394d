local activity = require("mysql_activity")
local bulk = require("benchbox.bulk")
local clock = require("benchbox.clock")
local connect = require("connect")
---@module "adapters.mysql.dialect"
local dialect = require("dialect")
---@module "adapters.mysql.observe"
local observe = require("observe")

local LOAD = "LOAD DATA LOCAL INFILE 'benchbox' INTO TABLE %s CHARACTER SET utf8mb4"
  .. [[ FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"' ESCAPED BY '' LINES TERMINATED BY X'0a'%s]]
local MODES = "SET sql_notes = %d, sql_mode = '%s'"

---Also after the load's time has run out.
---@param db benchbox.Db
---@param sql string
local function clean_up(db, sql) clock.clean_up(db.timeout, db.connection.execute, db.connection, sql) end

---@param db benchbox.Db
---@param table_name string
---@param source benchbox.RowSource
---@return integer row_count
local function send_rows(db, table_name, source)
  local has_begun, held = false, nil
  source = bulk.with_bytes(source)
  local watched = {
    next = function()
      has_begun = true
      local chunk = source:next()
      -- LOAD DATA reads its file as text, so from the first binary value on, the rows go as INSERT statements.
      held = chunk and bulk.holds_bytes(chunk) and chunk or nil
      return not held and chunk or nil
    end,
  }
  local ok, result = pcall(bulk.stream, db, LOAD:format(table_name, bulk.column_list(db, source)), watched)
  local function next_of_rest()
    local chunk = held or source:next()
    held = nil
    return chunk
  end
  local function insert(rows) return bulk.insert(db, table_name, rows, { is_fallback = true }) end
  if ok then return result + (held and insert({ next = next_of_rest, columns = source.columns }) or 0) end
  local problem = result --[[@as benchbox.Error]]
  if has_begun or problem.class ~= "unsupported" then error(problem, 0) end
  return insert(source) -- The server's local_infile is off.
end

---A load is several statements, and must be kept whole or not at all.
---@param db benchbox.Db
---@param table_name string
---@param source benchbox.RowSource
---@return integer row_count
local function load(db, table_name, source)
  -- Any warning fails LOAD DATA, and a note, such as of a rounded decimal, would count as one. INSERT must be strict.
  local notes, mode = table.unpack(db:query("SELECT @@sql_notes, @@sql_mode")[1])
  db:execute(MODES:format(0, (mode == "" and "" or mode .. ",") .. "STRICT_ALL_TABLES"))
  local is_outermost, is_kept = db:state() == "idle", false
  local _ <close> = benchbox.finally(function()
    if is_outermost then db:roll_back() end
    if not (is_outermost or is_kept) then clean_up(db, "ROLLBACK TO SAVEPOINT benchbox_load") end
    clean_up(db, MODES:format(notes, mode))
  end)
  db:execute(is_outermost and "START TRANSACTION" or "SAVEPOINT benchbox_load")
  local count = send_rows(db, table_name, source)
  is_kept = true
  if is_outermost then db:execute("COMMIT") end
  return count
end

return {
  api = 1,
  name = "mysql",
  title = "MySQL",
  summary = "A server, through libmariadb",
  options = connect.OPTIONS,
  connect = connect.open,
  dialect = dialect,
  load = load,
  settings = require("session_variables"),
  observe = observe,
  explain = require("mysql_plans"),
  counters = activity.counters,
  waits = activity.waits,
  sizes = require("mysql_sizes"),
  conformance = { float = "DOUBLE", lacks = { booleans = "MySQL's booleans are the integers 0 and 1" } },
}
