local bulk = require("benchbox.bulk")
local connection = require("benchbox.connection")
local connection_string = require("connection_string")
local crypto = require("benchbox.crypto")
local dialect = require("benchbox.platform.dialect")

local DIALECTS = {
  "standard",
  "postgres",
  "mysql",
  "mariadb",
  "sqlite",
  "duckdb",
  "clickhouse",
  "snowflake",
  "databricks",
  "redshift",
}

---SQLite's driver gives every error the state HY000, and ends its message with SQLite's own number.
local SQLITE_CLASSES =
  { [1] = "syntax", [5] = "serialization", [8] = "permission", [13] = "resource", [19] = "constraint" }

---The standard has no indexes, but without them a built-in scenario would time scans. This form is nearly universal.
---@type fun(db: benchbox.Db, schema: string, spec: benchbox.TableSpec)
local function index(db, schema, spec)
  local function create(kind, suffix, columns)
    local name = db.dialect.qualify(schema, spec.name)
    db:execute(("CREATE %s %s_%s ON %s (%s)"):format(kind, spec.name, suffix, name, table.concat(columns, ", ")))
  end
  if spec.key then create("UNIQUE INDEX", "key", spec.key) end
  for number, columns in ipairs(spec.indexes or {}) do
    create("INDEX", number, columns)
  end
end

---By what a driver calls its product.
local DIALECT_OF = { PostgreSQL = "postgres", MySQL = "mysql", MariaDB = "mariadb", SQLite = "sqlite" }
local has_advised = false

---@param options table
---@return benchbox.Connection?
---@return benchbox.Error?
local function connect(options)
  local text = options.connection_string:gsub(";*$", ";", 1)
    .. connection_string.attribute("UID", options.user)
    .. connection_string.attribute("PWD", options.password)
  local place = connection_string.register(text)
  local opened, problem = connection.open("odbc", {
    connection_string = text,
    host = place.host,
    port = place.port,
    target = text:find(":memory:", 1, true) and "" or crypto.hex(crypto.sha256(place.target)),
    connect_timeout = math.ceil(options.connect_timeout),
  })
  -- The driver gives the string back with what a data source added to it.
  if opened then connection_string.register(opened:info().password or "") end
  return opened, problem
end

return {
  api = 1,
  name = "odbc",
  title = "ODBC",
  summary = "Any platform with a driver for unixODBC",

  options = {
    connection_string = { required = true, secret = true, help = "Also odbc:STRING, such as odbc:DSN=sales." },
    user = { identifying = "user", help = "Added to the string as UID." },
    password = { secret = true, help = "Added to the string as PWD." },
    dialect = { default = "standard", choices = DIALECTS, help = "The SQL that the platform speaks." },
    connect_timeout = { type = "duration", default = 30, help = "The limit on connecting." },
  },

  from_url = function(url) return { connection_string = url.opaque and url.path:match(".+") or nil } end,
  connect = connect,

  dialect_of = function(options) return options.dialect ~= "standard" and options.dialect or { index = index } end,
  -- Values and transactions go through ODBC's calls, whatever the platform.
  dialect = {
    placeholder = dialect.STANDARD.placeholder,
    bind = false,
    begin = dialect.STANDARD.begin,
    keeps_settings = false,
  },
  conformance = { question_operator = false },

  classify = function(problem) return SQLITE_CLASSES[tonumber(problem.message:match("^%[SQLite%].*%((%d+)%)$"))] end,

  load = function(db, table_name, source)
    local marks = ("?"):rep(#(source.columns or bulk.table_columns(db, table_name)), ", ")
    return bulk.stream(
      db,
      ("INSERT INTO %s%s VALUES (%s)"):format(table_name, bulk.column_list(db, source), marks),
      bulk.with_bytes(source)
    )
  end,

  observe = function(db)
    local product = db.connection:info().product
    if db.platform == "odbc" and db.options.dialect == "standard" and DIALECT_OF[product] and not has_advised then
      has_advised = true
      benchbox.warn(("this is %s, so you may want --platform-option dialect=%s"):format(product, DIALECT_OF[product]))
    end
    -- An adapter that extends this one has a title of its own.
    return { title = db.platform == "odbc" and product and product .. " (ODBC)" or nil }
  end,
}
