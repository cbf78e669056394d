---Standard SQL: what an adapter's `dialect` starts from.
local bytes = require("benchbox.bytes")
local errors = require("benchbox.util.errors")
local null = require("benchbox.system").null

---A table of a built-in data set.
---@class benchbox.TableSpec
---@field name string
---@field columns { name: string, type: string }[] integer, bigint, decimal(p,s), date, timestamp, char(n) or varchar(n).
---@field key? string[]
---@field indexes? string[][]

---@class benchbox.Index
---@field columns string[] Empty for one that is not simply on columns, such as a partial one.
---@field is_key? boolean
---@field name? string This and the next are only in what `list` gives.
---@field has_our_name? boolean It has the name that the dialect would give it. No other is ever dropped.

---How a loaded table's indexes are changed. `add` and `drop` must be all or nothing, and keep the rows.
---@class benchbox.IndexDialect
---@field list fun(db: benchbox.Db, schema: string, table_name: string): benchbox.Index[] The oldest first.
---@field add fun(db: benchbox.Db, schema: string, spec: benchbox.TableSpec, index: benchbox.Index)
---@field drop fun(db: benchbox.Db, schema: string, spec: benchbox.TableSpec, index: benchbox.Index)
---@field sort_key_only? boolean A table has one order, by its key, and no other index.

---@class benchbox.Dialect
---@field syntax benchbox.Syntax
---@field placeholder fun(position: integer): string
---@field bind? false|fun(fragments: string[], parameters: benchbox.Parameters): string, benchbox.Parameters? Instead of `placeholder`, where the SQL depends on the values.
---@field literal fun(value: any): string
---@field binary? string|false The type of a column for `benchbox.bytes`. Without one, such values are refused.
---@field quote fun(name: string): string
---@field begin (fun(options: { isolation?: string, read_only?: boolean }): string)|false False where there are no transactions.
---@field date fun(iso: string): string
---@field year fun(expression: string): string
---@field wide fun(expression: string): string Makes a decimal fit for division and averages.
---@field standard fun(query: string): string Makes a built-in query mean what standard SQL says, where the platform's defaults differ.
---@field type fun(portable: string): string
---@field qualify fun(schema: string, name: string): string
---@field required_columns? false|fun(db: benchbox.Db, table_name: string): string[] Those that take no NULL.
---@field list_tables fun(db: benchbox.Db, schema: string): string[] None if the schema is missing.
---@field create_schema fun(db: benchbox.Db, schema: string)
---@field create_table fun(db: benchbox.Db, schema: string, spec: benchbox.TableSpec)
---@field drop_table fun(db: benchbox.Db, schema: string, name: string)
---@field empty_table fun(db: benchbox.Db, schema: string, name: string)
---@field opens_transactions? boolean Some setting makes any statement open one.
---@field is_setting fun(statement: string): boolean It does nothing but change a setting of its connection.
---@field reset_settings? false|string A statement that undoes all of a connection's settings.
---@field uptime? false|string A query whose last value is the seconds since the server started, by which --cold sees a restart.
---@field keeps_settings? false|fun(db: benchbox.Db): boolean False behind a pooler that passes connections round.
---@field index? false|fun(db: benchbox.Db, schema: string, spec: benchbox.TableSpec) Adds keys and indexes after the load.
---@field indexes? false|benchbox.IndexDialect Without it, a data set has no choice of designs.
---@field analyze? false|fun(db: benchbox.Db, schema: string, spec: benchbox.TableSpec)
---@field exclusively fun(db: benchbox.Db, schema: string, build: function) Keeps two runs from building at once.

local dialect = {}

---@param value any
---@return string
local function literal(value)
  if value == nil or value == null then return "NULL" end
  if type(value) == "string" then return "'" .. value:gsub("'", "''") .. "'" end
  if bytes.is(value) then return "X'" .. value:hex() .. "'" end
  if type(value) == "boolean" then return value and "TRUE" or "FALSE" end
  if type(value) ~= "number" or value ~= value or math.abs(value) == math.huge then
    errors.fault("%s cannot be written as an SQL value", type(value) == "number" and value or "a " .. type(value))
  end
  local text = math.type(value) == "integer" and tostring(value) or ("%.16e"):format(value)
  return text:sub(1, 1) == "-" and "(" .. text .. ")" or text -- After a minus, a bare one would start a comment.
end

---The `literal` of a dialect in whose text a backslash escapes.
---@param value any
---@return string
function dialect.backslash_literal(value)
  if type(value) ~= "string" then return literal(value) end
  return "'" .. value:gsub("[\\'\n\r]", { ["\\"] = "\\\\", ["'"] = "\\'", ["\n"] = "\\n", ["\r"] = "\\r" }) .. "'"
end

---The `literal` of a dialect in which X'00ff' is not a binary value.
---@param decode string Makes one from hexadecimal text, such as "unhex(%s)".
---@param write? fun(value: any): string For other values; the standard way unless given.
---@return fun(value: any): string
function dialect.literal_with_hex(decode, write)
  return function(value)
    if bytes.is(value) then return decode:format(literal(value:hex())) end
    return (write or literal)(value)
  end
end

---@param db benchbox.Db
---@param spec benchbox.TableSpec
---@param suffix? string Such as " NOT NULL".
---@return string definitions What goes between the brackets of CREATE TABLE.
function dialect.column_definitions(db, spec, suffix)
  local definitions = {}
  for index, column in ipairs(spec.columns) do
    definitions[index] = column.name .. " " .. db.dialect.type(column.type) .. (suffix or "")
  end
  return table.concat(definitions, ", ")
end

---@param rows benchbox.Rows
---@return any[]
function dialect.first_column(rows)
  local values = {}
  for index, row in ipairs(rows) do
    values[index] = row[1]
  end
  return values
end

---For a platform whose DESCRIBE gives each column's name, its type and whether it takes NULL.
---@param db benchbox.Db
---@param table_name string
---@return string[] names
function dialect.required_by_describe(db, table_name)
  local names = {}
  for _, row in ipairs(db:try("DESCRIBE " .. table_name) or {}) do
    names[#names + 1] = row[3] == "NO" and row[1] or nil
  end
  return names
end

---@param rows benchbox.Rows An index's name, whether it is the key, and a column or NULL for anything else; in order.
---@param is_our_name fun(index: benchbox.Index): boolean
---@return benchbox.Index[]
function dialect.indexes_from(rows, is_our_name)
  local list, by_name, is_odd = {}, {}, {}
  for _, row in ipairs(rows) do
    local index = by_name[row[1]] or { name = row[1], is_key = row[2] == true or row[2] == 1, columns = {} }
    if not by_name[row[1]] then list[#list + 1] = index end
    by_name[row[1]], is_odd[index] = index, is_odd[index] or type(row[3]) ~= "string"
    index.columns[#index.columns + 1] = row[3]
  end
  for _, index in ipairs(list) do
    if is_odd[index] then index.columns = {} end
    index.has_our_name = not is_odd[index] and is_our_name(index)
  end
  return list
end

---Joins the text round the placeholders with what stands for each.
---@param fragments string[]
---@param stand_in fun(position: integer): string
---@return string
function dialect.fill(fragments, stand_in)
  local parts = { fragments[1] }
  for position = 1, #fragments - 1 do
    local following = fragments[position + 1]
    parts[#parts + 1] = (parts[#parts]:find("[%w_]$") and " " or "") .. stand_in(position)
    parts[#parts + 1] = (following:find("^[%w_]") and " " or "") .. following
  end
  return table.concat(parts)
end

---A `bind` that writes the values into the SQL.
---@param write fun(value: any): string
---@return fun(fragments: string[], parameters: benchbox.Parameters): string
function dialect.bind_literals(write)
  return function(fragments, parameters)
    return dialect.fill(fragments, function(position) return write(parameters[position]) end)
  end
end

---A `bind` that sends binary values as hexadecimal text.
---@param decode string As for `literal_with_hex`.
---@param placeholder fun(position: integer, value: any): string
---@return fun(fragments: string[], parameters: benchbox.Parameters): string, benchbox.Parameters
function dialect.bind_with_hex(decode, placeholder)
  return function(fragments, parameters)
    local sent = { n = parameters.n }
    local text = dialect.fill(fragments, function(position)
      local value = parameters[position]
      sent[position] = bytes.is(value) and value:hex() or value
      return (bytes.is(value) and decode or "%s"):format(placeholder(position, sent[position]))
    end)
    return text, sent
  end
end

local PASSING_OR_GLOBAL = " local transaction constraints global persist persist_only password "

---@param statement string
---@return string? verb
---@return string word The next one, or nothing. Both are in lower case.
function dialect.first_words(statement)
  local head = statement:sub(1, 1000):gsub("/%*.-%*/", " "):gsub("%-%-[^\n]*", " "):lower()
  local verb, word = head:match("^%s*(%a+)%s*([%w_.]*)")
  return verb, word or ""
end

---@param statement string
---@return boolean
local function is_setting(statement)
  local verb, word = dialect.first_words(statement)
  if verb == "set" or verb == "reset" then return not PASSING_OR_GLOBAL:find(" " .. word .. " ", 1, true) end
  if verb == "pragma" then return statement:find("=", 1, true) ~= nil end
  return verb == "unset" or verb == "use" or verb == "alter" and word == "session"
end

---@type benchbox.Dialect
dialect.STANDARD = {
  syntax = {},
  placeholder = function() return "?" end,
  literal = literal,
  quote = function(name) return '"' .. name:gsub('"', '""') .. '"' end,
  begin = function(options)
    local isolation = options.isolation and " ISOLATION LEVEL " .. options.isolation:upper() or ""
    return "BEGIN" .. isolation .. (options.read_only and " READ ONLY" or "")
  end,
  date = function(iso) return ("DATE '%s'"):format(iso) end,
  year = function(expression) return ("extract(year FROM %s)"):format(expression) end,
  wide = function(expression) return expression end,
  standard = function(query) return query end,
  type = function(portable) return portable:upper() end,
  qualify = function(schema, name) return schema .. "." .. name end,
  list_tables = function(db, schema)
    local sql = "SELECT table_name FROM information_schema.tables WHERE lower(table_schema) = "
      .. db.dialect.literal(schema)
    return dialect.first_column(db:query(sql))
  end,
  create_schema = function(db, schema) db:execute("CREATE SCHEMA IF NOT EXISTS " .. schema) end,
  create_table = function(db, schema, spec)
    db:execute(
      ("CREATE TABLE %s (%s)"):format(db.dialect.qualify(schema, spec.name), dialect.column_definitions(db, spec))
    )
  end,
  drop_table = function(db, schema, name) db:execute("DROP TABLE " .. db.dialect.qualify(schema, name)) end,
  empty_table = function(db, schema, name)
    db:execute(("DELETE FROM %s WHERE 1 = 1"):format(db.dialect.qualify(schema, name)))
  end,
  opens_transactions = false,
  is_setting = is_setting,
  exclusively = function(_, _, build) build() end,
}

---@type table<string, string>
dialect.FIELDS = {
  bind = "function|boolean",
  binary = "name|boolean",
  index = "function|boolean",
  indexes = "table|boolean",
  analyze = "function|boolean",
  keeps_settings = "function|boolean",
  reset_settings = "name|boolean",
  required_columns = "function|boolean",
  uptime = "name|boolean",
}
for name, value in pairs(dialect.STANDARD) do
  dialect.FIELDS[name] = name == "begin" and "function|boolean" or type(value)
end

return dialect
