---Changes the keys and indexes of a data set's loaded tables.
local dialect = require("benchbox.platform.dialect")

local LONGEST_NAME <const> = 63

local LIST = [[
  SELECT x.relname, i.indisprimary, CASE WHEN i.indpred IS NULL AND i.indisvalid AND m.amname = 'btree' THEN a.attname END
  FROM pg_index i JOIN pg_class x ON x.oid = i.indexrelid JOIN pg_am m ON m.oid = x.relam
    CROSS JOIN unnest(CAST(i.indkey AS int2[])) WITH ORDINALITY AS k (number, place)
    LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.number
  WHERE i.indrelid = to_regclass(%s) ORDER BY i.indexrelid, k.place]]

---@type benchbox.IndexDialect
return {
  list = function(db, schema, table_name)
    local rows = db:query(LIST:format(db.dialect.literal(db.dialect.qualify(schema, table_name))))
    -- The server chooses the names, and shortens a long one in the middle.
    return dialect.indexes_from(rows, function(index)
      local suffix, name = index.is_key and "_pkey" or "_idx", index.name --[[@as string]]
      local whole = table_name .. (index.is_key and "" or "_" .. table.concat(index.columns, "_")) .. suffix
      return name == whole or #whole > LONGEST_NAME and #name == LONGEST_NAME and name:sub(-#suffix) == suffix
    end)
  end,
  add = function(db, schema, spec, index)
    local sql = index.is_key and "ALTER TABLE %s ADD PRIMARY KEY (%s)" or "CREATE INDEX ON %s (%s)"
    db:execute(sql:format(db.dialect.qualify(schema, spec.name), table.concat(index.columns, ", ")))
  end,
  drop = function(db, schema, spec, index)
    local name = db.dialect.quote(assert(index.name))
    if not index.is_key then
      db:execute("DROP INDEX " .. db.dialect.qualify(schema, name))
      return
    end
    -- A key leaves its columns NOT NULL, which a table that never had one lacks, and the planner uses.
    local changes = { "DROP CONSTRAINT " .. name }
    for _, column in ipairs(index.columns) do
      changes[#changes + 1] = ("ALTER %s DROP NOT NULL"):format(db.dialect.quote(column))
    end
    db:execute(("ALTER TABLE %s %s"):format(db.dialect.qualify(schema, spec.name), table.concat(changes, ", ")))
  end,
}
