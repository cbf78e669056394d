---Changes the keys and indexes of a data set's loaded tables. For a key, InnoDB copies the table.
local dialect = require("benchbox.platform.dialect")

local LIST = [[
  SELECT index_name, index_name = 'PRIMARY', IF(sub_part IS NULL, column_name, NULL) FROM information_schema.statistics
  WHERE table_schema = %s AND table_name = %s ORDER BY length(index_name), index_name, seq_in_index]]

---@type benchbox.IndexDialect
return {
  list = function(db, schema, table_name)
    local rows = db:query(LIST:format(db.dialect.literal(schema), db.dialect.literal(table_name)))
    -- The server names an index after its first column, and numbers the later ones.
    return dialect.indexes_from(rows, function(index)
      local name, first = index.name, index.columns[1] ---@cast name string
      return index.is_key or name == first or name:match("^(.*)_%d+$") == first
    end)
  end,
  add = function(db, schema, spec, index)
    local name, kind = db.dialect.qualify(schema, spec.name), index.is_key and "PRIMARY KEY" or "INDEX"
    db:execute(("ALTER TABLE %s ADD %s (%s)"):format(name, kind, table.concat(index.columns, ", ")))
  end,
  drop = function(db, schema, spec, index)
    local what = index.is_key and "PRIMARY KEY" or "INDEX " .. db.dialect.quote(assert(index.name))
    db:execute(("ALTER TABLE %s DROP %s"):format(db.dialect.qualify(schema, spec.name), what))
  end,
}
