---MySQL's SQL. A schema is a database.
local clock = require("benchbox.clock")
local crypto = require("benchbox.crypto")
local dialect = require("benchbox.platform.dialect")

---Whether a backslash escapes depends on sql_mode, so text that has one is written in hexadecimal.
---@param value any
---@return string
local function literal(value)
  local is_plain = type(value) ~= "string" or utf8.len(value) and not value:find("[\\\0]")
  if is_plain then return dialect.STANDARD.literal(value) end
  return ("%sX'%s'"):format(utf8.len(value) and "_utf8mb4 " or "", crypto.hex(value))
end

---@type benchbox.Dialect|{}
return {
  syntax = {
    backslash_escapes = true,
    plain_backticks = true,
    hash_comments = true,
    mysql_comments = true,
    delimiter_lines = true,
  },
  literal = literal,
  binary = "LONGBLOB",
  uptime = "SHOW GLOBAL STATUS LIKE 'Uptime'",
  opens_transactions = true,
  is_setting = function(statement) return dialect.STANDARD.is_setting((statement:gsub("^/%*M?!%d*", ""))) end,
  quote = function(name) return "`" .. name:gsub("`", "``") .. "`" end,
  begin = function(options)
    local isolation = options.isolation and ("SET TRANSACTION ISOLATION LEVEL %s; "):format(options.isolation:upper())
    return (isolation or "") .. "START TRANSACTION" .. (options.read_only and " READ ONLY" or "")
  end,
  -- A quotient has only four more places than its dividend.
  wide = function(expression) return ("CAST(%s AS DECIMAL(38,10))"):format(expression) end,
  -- TIMESTAMP ends in 2038, and follows the session's time zone.
  type = function(portable) return portable == "timestamp" and "DATETIME(6)" or portable:upper() end,
  required_columns = dialect.required_by_describe,
  list_tables = function(db, schema)
    local sql = "SELECT table_name FROM information_schema.tables WHERE table_schema = "
    return dialect.first_column(db:query(sql .. literal(schema)))
  end,
  create_schema = function(db, schema)
    -- IF NOT EXISTS would need the right to create databases even when an administrator has made this one.
    if not db:value("SELECT 1 FROM information_schema.schemata WHERE schema_name = " .. literal(schema)) then
      db:execute("CREATE DATABASE " .. schema)
    end
  end,
  -- InnoDB stores rows by their key, so adding one later would copy the table. The usual collations ignore case.
  create_table = function(db, schema, spec)
    local key = spec.key and (", PRIMARY KEY (%s)"):format(table.concat(spec.key, ", ")) or ""
    local name, columns = db.dialect.qualify(schema, spec.name), dialect.column_definitions(db, spec)
    db:execute(("CREATE TABLE %s (%s%s) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"):format(name, columns, key))
  end,
  empty_table = function(db, schema, name) db:execute("TRUNCATE " .. db.dialect.qualify(schema, name)) end,
  index = function(db, schema, spec)
    for _, columns in ipairs(spec.indexes or {}) do
      local name = db.dialect.qualify(schema, spec.name)
      db:execute(("ALTER TABLE %s ADD INDEX (%s)"):format(name, table.concat(columns, ", ")))
    end
  end,
  indexes = require("mysql_indexes"),
  analyze = function(db, schema, spec) db:execute("ANALYZE TABLE " .. db.dialect.qualify(schema, spec.name)) end,
  exclusively = function(db, schema, build)
    while db:value(("SELECT GET_LOCK(%s, 0)"):format(literal(schema))) ~= 1 do
      if db.on_progress then db.on_progress("waiting for another run to load " .. schema) end
      assert(clock.sleep(0.2))
    end
    local _ <close> = benchbox.finally(function() db:try(("SELECT RELEASE_LOCK(%s)"):format(literal(schema))) end)
    build()
  end,
}
