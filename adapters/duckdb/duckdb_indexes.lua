---Changes the indexes of a data set's loaded tables. A key is a unique index, since a constraint cannot be dropped.
local dialect = require("benchbox.platform.dialect")

local LIST = [[
  SELECT index_name, is_unique, CASE WHEN regexp_full_match(expressions, '\[[\w, "'']+\]') THEN part END
  FROM duckdb_indexes(), unnest(regexp_extract_all(expressions, '\w+')) WITH ORDINALITY AS parts (part, place)
  WHERE database_name = current_database() AND lower(schema_name) = ? AND table_name = ? ORDER BY index_oid, place]]

---@param table_name string
---@param index benchbox.Index
---@return string
local function name_of(table_name, index) return ("benchbox_%s_%s"):format(table_name, table.concat(index.columns, "_")) end

---@type benchbox.IndexDialect
return {
  list = function(db, schema, table_name)
    local rows = db:query(LIST, schema, table_name)
    return dialect.indexes_from(rows, function(index) return index.name == name_of(table_name, index) end)
  end,
  add = function(db, schema, spec, index)
    local kind, name = index.is_key and "UNIQUE INDEX" or "INDEX", db.dialect.qualify(schema, spec.name)
    db:execute(
      ("CREATE %s %s ON %s (%s)"):format(kind, name_of(spec.name, index), name, table.concat(index.columns, ", "))
    )
  end,
  drop = function(db, schema, _, index) db:execute("DROP INDEX " .. db.dialect.qualify(schema, assert(index.name))) end,
}
