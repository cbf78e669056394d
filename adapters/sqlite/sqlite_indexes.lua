---Changes the keys and indexes of a data set's loaded tables. The dialect's `exclusively` makes that one transaction.
local dialect = require("benchbox.platform.dialect")
local errors = require("benchbox.errors")

local ROW_ID <const> = "(row id)"

local LIST = [[
  SELECT m.name, l."unique", CASE WHEN NOT l.partial THEN c.name END
  FROM pragma_index_list(?) l JOIN sqlite_master m ON m.name = l.name, pragma_index_info(l.name) c
  ORDER BY m.rowid, c.seqno]]
local ROW_ID_COLUMN = [[
  SELECT name FROM pragma_table_info(?) WHERE pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?) WHERE origin = 'pk')]]

---A lone key is the row id, so it takes a new table. That gets the old one's rows, indexes and triggers.
---@param db benchbox.Db
---@param schema string
---@param spec benchbox.TableSpec
---@param key? string[]
local function remake(db, schema, spec, key)
  local name = db.dialect.qualify(schema, spec.name)
  if db:value("PRAGMA foreign_keys") == 1 then
    errors.raise("other", "changing the key of %s could delete rows that refer to it; turn foreign_keys off", name)
  end
  local attached =
    db:query("SELECT sql FROM sqlite_master WHERE tbl_name = ? AND type <> 'table' AND sql NOT NULL", name)
  db:execute(("CREATE TEMP TABLE benchbox_rows AS SELECT * FROM %s; DROP TABLE %s"):format(name, name))
  db.dialect.create_table(db, schema, { name = spec.name, columns = spec.columns, key = key })
  db:execute(("INSERT INTO %s SELECT * FROM temp.benchbox_rows; DROP TABLE temp.benchbox_rows"):format(name))
  for _, row in ipairs(attached) do
    assert(db:send(row[1]))
  end
end

---@type benchbox.IndexDialect
return {
  list = function(db, schema, table_name)
    local name = db.dialect.qualify(schema, table_name)
    local rows, row_id = db:query(LIST, name), db:value(ROW_ID_COLUMN, name, name)
    if row_id then table.insert(rows, 1, { ROW_ID, true, row_id }) end
    return dialect.indexes_from(rows, function(index)
      local own = index.name --[[@as string]]
      return own == ROW_ID or own == name .. "_key" or own:match("^(.*)_%d+$") == name
    end)
  end,
  add = function(db, schema, spec, index)
    if index.is_key and #index.columns == 1 then return remake(db, schema, spec, index.columns) end
    local name, number = db.dialect.qualify(schema, spec.name), 1
    while db:value("SELECT 1 FROM sqlite_master WHERE name = ?", name .. "_" .. number) do
      number = number + 1
    end
    local kind, suffix = index.is_key and "UNIQUE INDEX" or "INDEX", index.is_key and "key" or number
    db:execute(("CREATE %s %s_%s ON %s (%s)"):format(kind, name, suffix, name, table.concat(index.columns, ", ")))
  end,
  drop = function(db, schema, spec, index)
    if index.name == ROW_ID then return remake(db, schema, spec) end
    db:execute("DROP INDEX " .. db.dialect.quote(assert(index.name)))
  end,
}
