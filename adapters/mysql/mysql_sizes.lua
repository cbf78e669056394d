---The sizes of tables and indexes, as the server last estimated them.
local evidence = require("_evidence")

local EXPIRY <const> = "information_schema_stats_expiry"
local INNODB_ROW_HEADER_BYTES <const> = 18

local CATALOG = { schema = "table_schema", name = "table_name", current_schema = "database()" }

local TABLES = [[SELECT table_name, table_rows, data_length, index_length, engine FROM information_schema.tables
  WHERE %s AND table_type <> 'VIEW' ORDER BY 1]]
local INDEXES = [[SELECT table_name, index_name, non_unique, column_name FROM information_schema.statistics
  WHERE %s ORDER BY 1, 2, seq_in_index]]
local INDEX_BYTES = [[SELECT table_name, index_name, stat_value * @@innodb_page_size FROM mysql.innodb_index_stats
  WHERE %s AND stat_name = 'size']]

---@param db benchbox.Db
---@param tables? { schema?: string, name: string }[]
---@param found benchbox.TableSize[]
local function add_sizes(db, tables, found)
  local condition, by_name, is_clustered, indexes = evidence.about_tables(db, tables, CATALOG), {}, {}, {}
  for _, row in ipairs(db:query(TABLES:format(condition))) do
    local size = { table = row[1], indexes = {} }
    size.rows, size.bytes, size.index_bytes = evidence.number(row[2]), evidence.number(row[3]), evidence.number(row[4])
    -- InnoDB's rows follow each change, but its bytes wait for the next statistics.
    if row[5] == "InnoDB" and (size.rows or 0) * INNODB_ROW_HEADER_BYTES > (size.bytes or 0) then
      size.bytes, size.index_bytes = nil, nil
    end
    found[#found + 1], by_name[row[1]], is_clustered[row[1]] = size, size, row[5] == "InnoDB"
  end
  for _, row in ipairs(db:query(INDEXES:format(condition))) do
    local size, key = by_name[row[1]], row[1] .. "\0" .. row[2]
    if size and not indexes[key] then
      indexes[key] = { name = row[2], unique = tonumber(row[3]) == 0, columns = {} }
      -- InnoDB's primary key is the table itself.
      if row[2] == "PRIMARY" and is_clustered[row[1]] then
        size.sort_key = indexes[key].columns
      else
        table.insert(size.indexes, indexes[key])
      end
    end
    if size then table.insert(indexes[key].columns, type(row[4]) == "string" and row[4] or evidence.EXPRESSION) end
  end
  condition = evidence.about_tables(db, tables, benchbox.merge(CATALOG, { schema = "database_name" }))
  for _, row in ipairs(db:try(INDEX_BYTES:format(condition)) or {}) do
    local index = indexes[row[1] .. "\0" .. row[2]]
    if index and by_name[row[1]].bytes then index.bytes = evidence.number(row[3]) end
  end
end

---@param db benchbox.Db
---@param tables? { schema?: string, name: string }[]
---@return benchbox.TableSize[]
return function(db, tables)
  -- MySQL would otherwise answer with what it found up to a day ago.
  local found, expiry = {}, db:try("SELECT @@" .. EXPIRY)
  local _ <close> = expiry and evidence.restoring(db, ("SET %s = %d"):format(EXPIRY, expiry[1][1]))
  if expiry then db:execute(("SET %s = 0"):format(EXPIRY)) end
  if not tables then add_sizes(db, nil, found) end
  -- One at a time, since for a condition with OR, MariaDB opens every table that it has.
  for _, wanted in ipairs(tables or {}) do
    add_sizes(db, { wanted }, found)
  end
  return found
end
