---The settings of one connection: its role and database, the variables that differ from the server's, and its user
---variables.

---These differ without having been set, or cannot be.
local DERIVED = {
  character_set_database = true,
  collation_database = true,
  gtid_owned = true,
  max_allowed_packet = true,
  max_user_connections = true,
  net_buffer_length = true,
}

---MySQL gives the roles in the form that SET ROLE takes.
local ROLE_AND_DATABASE = [[
  SELECT coalesce(/*M! concat('`', replace(current_role(), '`', '``'), '`'), 'NONE', */ current_role()), database()]]

local USER_VARIABLES = [[
  SELECT variable_name FROM /*M! information_schema.user_variables */
    /*!80000 performance_schema.user_variables_by_thread WHERE thread_id = ps_current_thread_id() */ ORDER BY 1]]

---For each connection, the value that a variable had when it last was the server's.
---@type table<benchbox.Connection, table<string, string>>
local inherited = setmetatable({}, { __mode = "k" })

---@param db benchbox.Db
---@param variable string
---@param default string
---@param like? string The variable to take the value from, if not this one.
---@return benchbox.Setting
local function setting_of(db, variable, default, like)
  local value
  local sql = ("SELECT %s LIMIT 1"):format(like or variable)
  local count, problem, details = db:send(sql, nil, function(row) value = row[1] end)
  if not count then error(problem) end
  -- A decimal, or a very large integer, comes as text.
  local kind = details and details.types and details.types[1]
  local is_number = type(value) == "string" and (kind == "numeric" or kind == "integer")
  local assign = ("SET %s = "):format(variable)
  return {
    name = variable,
    set = assign .. (is_number and value or db.dialect.literal(value)),
    undo = assign .. default,
  }
end

---sql_select_limit would cut these lists short, so it is lifted meanwhile.
---@param db benchbox.Db
---@return { place: benchbox.Rows, global: benchbox.Rows, session: benchbox.Rows, user: benchbox.Rows }
local function read_lists(db)
  local limit = tostring(db:value("SELECT @@sql_select_limit LIMIT 1"))
  db:execute("SET sql_select_limit = 1000000")
  local _ <close> = benchbox.finally(function() db:try("SET sql_select_limit = " .. limit) end)
  local session = db:query("SHOW SESSION VARIABLES")
  for _, row in ipairs(session) do
    if row[1] == "sql_select_limit" then row[2] = limit end
  end
  local place, global = db:query(ROLE_AND_DATABASE), db:query("SHOW GLOBAL VARIABLES")
  return { place = place, global = global, session = session, user = db:query(USER_VARIABLES) }
end

---@param db benchbox.Db
---@return benchbox.Setting[]
return function(db)
  local lists, global, followed = read_lists(db), { sql_log_bin = "ON" }, inherited[db.connection] or {}
  inherited[db.connection] = followed
  local role, database = table.unpack(lists.place[1])
  local found = { { name = "role", set = "SET ROLE " .. role } }
  if type(database) == "string" then found[2] = { name = "database", set = "USE " .. db.dialect.quote(database) } end
  for _, row in ipairs(lists.global) do
    global[row[1]] = row[2]
  end
  for _, row in ipairs(lists.session) do
    local name, value = row[1], row[2]
    if global[name] == value then
      followed[name] = value
    elseif global[name] and not DERIVED[name] then
      -- SET GLOBAL leaves this connection with the old value, which must not be handed to the new ones.
      local is_behind = followed[name] == value or nil
      local setting = setting_of(db, "@@SESSION." .. name, "DEFAULT", is_behind and "@@GLOBAL." .. name)
      found[#found + 1], setting.pending = setting, is_behind
    end
  end
  for _, row in ipairs(lists.user) do
    local setting = setting_of(db, "@" .. db.dialect.quote(row[1]), "NULL")
    found[#found + 1] = setting.set ~= setting.undo and setting or nil -- One that is NULL is as good as unset.
  end
  return found
end
