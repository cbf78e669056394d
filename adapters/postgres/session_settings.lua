---The settings of one connection.
local clock = require("benchbox.clock")
local dialect = require("benchbox.platform.dialect")

local session = {}

---pg_settings lists neither the role nor a setting that no extension has defined, such as app.tenant. Those are asked
---for by every name that the script, or a function in the database, mentions. The role comes last, as it may not be
---allowed to set the others.
local SESSION_SETTINGS = [[
  SELECT name, setting FROM (
    SELECT 1, name, setting FROM pg_settings WHERE source = 'session' AND name NOT LIKE 'transaction\_%'
    UNION ALL
    SELECT 2, name, nullif(current_setting(name, true), '') FROM (
      SELECT unnest(string_to_array(?, ' '))
      UNION SELECT lower((regexp_matches(prosrc, '[a-z_]\w*\.[\w.]+', 'gi'))[1]) FROM pg_proc
        WHERE oid >= 16384 AND prosrc ~* 'set_config|\mset\M'
      EXCEPT SELECT lower(name) FROM pg_settings) mentioned (name)
    UNION ALL SELECT 3, 'session_authorization', session_user
    UNION ALL SELECT 4, 'role', nullif(current_setting('role'), 'none')
  ) found (rank, name, setting) WHERE setting IS NOT NULL ORDER BY rank, name]]

local POOLER_TEST_SECONDS <const> = 2

---What ALTER DATABASE and ALTER ROLE have set since this connection was made. A new one would have it.
local PENDING_SETTINGS = [[
  SELECT name, value FROM (
    SELECT DISTINCT ON (1) lower(split_part(entry, '=', 1)), substr(entry, strpos(entry, '=') + 1)
    FROM pg_db_role_setting, unnest(setconfig) entry
    WHERE setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
      AND setrole IN (0, (SELECT oid FROM pg_roles WHERE rolname = session_user))
    ORDER BY 1, setrole DESC, setdatabase DESC) stored (name, value)
  JOIN pg_settings USING (name)
  WHERE context = 'user' AND source NOT IN ('session', 'client') AND value NOT IN (setting, current_setting(name))]]

---@param db benchbox.Db
---@param names string[]
---@return benchbox.Setting[]
function session.settings(db, names)
  local found, literal = {}, db.dialect.literal
  local function add(rows, pending)
    for _, row in ipairs(rows) do
      local call = ("SELECT set_config(%s, %%s, false)"):format(literal(row[1]))
      found[#found + 1] =
        { name = row[1], set = call:format(literal(row[2])), undo = call:format("NULL"), pending = pending }
    end
  end
  add(db:query(PENDING_SETTINGS), true)
  add(db:query(SESSION_SETTINGS, table.concat(names, " ")), nil)
  return found
end

---@param statement string
---@return boolean
function session.is_setting(statement)
  local call = statement:lower():match("^select%s+[%w_.]*set_config%s*(%b())$")
  return call and call:find(",%s*false%s*%)$") ~= nil or dialect.STANDARD.is_setting(statement)
end

---Behind a pooler, a second connection shows whether the server's process stays ours between transactions.
---@param db benchbox.Db
---@return boolean
function session.keeps_settings(db)
  local ours = db:state() == "idle" and db:try("SELECT pg_backend_pid()")
  local pid = ours and ours[1][1]
  if not pid or tostring(pid) == db.connection:info().backend_pid then return true end
  local other = clock.within(POOLER_TEST_SECONDS, db.adapter.connect, db.options, { id = "", shared = true })
  if not other then return true end
  local _ <close> = benchbox.finally(function() other:close() end)
  local probe = ("BEGIN; SELECT 1 WHERE pg_backend_pid() = %d"):format(pid)
  local is_taken = clock.within(POOLER_TEST_SECONDS, other.execute, other, probe) == 1
  local is_kept = not is_taken and db:value("SELECT pg_backend_pid()") == pid
  clock.within(POOLER_TEST_SECONDS, other.execute, other, "ROLLBACK")
  return is_kept
end

return session
