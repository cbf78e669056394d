---Changes the sort keys of a data set's loaded tables.
local dialect = require("benchbox.platform.dialect")

local SORT_KEY <const> = "(sort key)"

local LIST = [[
  SELECT '(sort key)', 1, arrayJoin(splitByString(', ', sorting_key)) FROM system.tables
  WHERE database = ? AND name = ? AND sorting_key <> '']]
local SKIPPING = "SELECT name, 0, NULL FROM system.data_skipping_indices WHERE database = ? AND table = ?"

---Sorts the rows into a copy, which has the table's skipping indexes too, and then takes its place in one step.
---@param db benchbox.Db
---@param schema string
---@param spec benchbox.TableSpec
---@param columns string[]
local function sort_by(db, schema, spec, columns)
  local name, copy = db.dialect.qualify(schema, spec.name), db.dialect.qualify(schema, "benchbox_sorting")
  local order = ("tuple(%s)"):format(table.concat(columns, ", "))
  db:execute("DROP TABLE IF EXISTS " .. copy)
  db:execute(("CREATE TABLE %s AS %s ENGINE = MergeTree PRIMARY KEY %s ORDER BY %s"):format(copy, name, order, order))
  db:execute(("INSERT INTO %s SELECT * FROM %s"):format(copy, name))
  db:execute(("EXCHANGE TABLES %s AND %s"):format(copy, name))
  db:execute("DROP TABLE " .. copy)
end

---@type benchbox.IndexDialect
return {
  sort_key_only = true,
  list = function(db, schema, table_name)
    local rows = db:query(LIST, schema, table_name)
    for _, row in ipairs(db:try(SKIPPING, schema, table_name) or {}) do
      rows[#rows + 1] = row
    end
    return dialect.indexes_from(rows, function(index) return index.name == SORT_KEY end)
  end,
  add = function(db, schema, spec, index)
    if db:query(LIST, schema, spec.name)[1] then
      error(("%s.%s has a sort key that benchbox did not give it"):format(schema, spec.name), 0)
    end
    sort_by(db, schema, spec, index.columns)
  end,
  drop = function(db, schema, spec) sort_by(db, schema, spec, {}) end,
}
