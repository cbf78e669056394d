---Loads a source that is declared plain into a database in memory, as typed columns.
local bulk = require("benchbox.bulk")

local SIMPLE = { INTEGER = true, BIGINT = true, DATE = true, VARCHAR = true }
local MOST_COLUMNS <const> = 128

---@param db benchbox.Db
---@param table_name string
---@return string? types Nil if the driver cannot fill one of the columns.
local function types_of(db, table_name)
  local types = {}
  for index, row in ipairs(db:query("DESCRIBE " .. table_name)) do
    if not (SIMPLE[row[2]] or row[2]:find("^DECIMAL%(1[0-8],%d%)$")) or index > MOST_COLUMNS then return nil end
    types[index] = row[2]
  end
  return table.concat(types, ";")
end

---@param db benchbox.Db Outside a transaction.
---@param table_name string
---@param source benchbox.RowSource
---@return integer? row_count Nil if the source is left untouched, for COPY.
return function(db, table_name, source)
  local connection = db.connection --[[@as benchbox.NativeConnection]]
  if source.columns or not (bulk.is_plain(source) and connection.begin_load) then return nil end
  -- A file's rows are compressed as they come, which COPY does on every thread and this would on one.
  local types = db.options.path == ":memory:" and types_of(db, table_name)
  if not types then return nil end
  return bulk.stream(db, ("INSERT INTO %s SELECT * FROM benchbox_rows('%s')"):format(table_name, types), source)
end
