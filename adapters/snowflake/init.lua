---@module "adapters.snowflake.config"
local config = require("config")
local dialect = require("benchbox.platform.dialect")
local errors = require("benchbox.errors")
local privacy = require("benchbox.privacy")
---@module "adapters.snowflake.query"
local query = require("query")
local service = require("benchbox.service")
---@module "adapters.snowflake.session"
local sessions = require("session")
local stage = require("stage")

local OBSERVE_SECONDS <const> = 5

local text = service.text

---@param db benchbox.Db
---@return table cloud
local function observe_cloud(db)
  local row = db:query("SELECT CURRENT_REGION(), CURRENT_ACCOUNT(), CURRENT_USER()")[1]
  privacy.identifier("account", text(row[2]))
  privacy.identifier("user", text(row[3]))
  -- Such as PUBLIC.AWS_US_WEST_2.
  local provider, region = row[1]:lower():gsub("^.*%.", ""):match("^(%l+)_(.+)$")
  return { provider = provider, region = region and region:gsub("_", "-") }
end

---@param db benchbox.Db
---@param name string
---@return table? compute
local function observe_warehouse(db, name)
  for _, row in ipairs(db:query("SHOW WAREHOUSES LIKE " .. db.dialect.literal(name))) do
    if row.name == name then
      local size = text(row.size)
      return {
        warehouse_size = size and size:upper():gsub("-", ""),
        warehouse_type = text(row.type),
        warehouse_state = text(row.state),
      }
    end
  end
  return nil
end

---@param db benchbox.Db
---@return string? enabled
local function observe_cache(db) return db:query("SHOW PARAMETERS LIKE 'USE_CACHED_RESULT' IN SESSION")[1].value end

---@param try fun(fn: function, ...: any): any
---@param db benchbox.Db
---@return benchbox.Observation
local function observe(try, db)
  local connection = db.connection --[[@as benchbox.ServiceConnection]]
  local session = connection.protocol --[[@as benchbox.SnowflakeSession]]
  local cloud, cached = try(observe_cloud, db), try(observe_cache, db)
  local warehouse = session.warehouse and try(observe_warehouse, db, session.warehouse)
  local partial = { source = "requested", collection_status = "partial" }
  return {
    version = connection:info().version,
    runtime_type = "managed_cloud",
    source = (cloud or warehouse or cached ~= nil) and "observed" or "requested",
    cloud = benchbox.merge(cloud or partial, { account = session.options.account }),
    compute = benchbox.merge(
      warehouse or partial,
      { warehouse = session.warehouse or session.options.warehouse },
      service.cache_state(db.options.result_cache, cached)
    ),
    storage = {
      staging_location_type = "internal_stage",
      compression = "gzip",
      source = "requested",
    },
  }
end

return {
  api = 1,
  name = "snowflake",
  title = "Snowflake",
  summary = "A cloud warehouse, through its drivers' session protocol",
  billed = true,
  options = config.OPTIONS,

  from_url = function(url)
    local database, schema = url.path:match("^/([^/]+)/?([^/]*)$")
    return { account = url.host, user = url.user, password = url.password, database = database, schema = text(schema) }
  end,

  connect = function(given)
    local options = config.resolve(given)
    return service.connect(options, sessions.new(options, query.execute))
  end,

  dialect = {
    binary = "BINARY",
    bind = dialect.bind_with_hex("TO_BINARY(%s, 'HEX')", dialect.STANDARD.placeholder),
    syntax = query.SYNTAX,
    literal = dialect.backslash_literal,
    begin = function(options)
      if options.read_only or (options.isolation or "read committed") ~= "read committed" then
        errors.raise("unsupported", "Snowflake's transactions are always read committed, and never read-only")
      end
      return "BEGIN"
    end,
    create_schema = function(db, schema)
      -- A new schema becomes the session's, which would set this connection apart from the others.
      local current = text(db:value("SELECT CURRENT_SCHEMA()"))
      dialect.STANDARD.create_schema(db, schema)
      if current then db:execute("USE SCHEMA " .. db.dialect.quote(current)) end
    end,
  },

  conformance = { lacks = { floats = "Snowflake rounds the doubles of a result in JSON" } },

  load = stage.load,

  observe_timeout = 3 * OBSERVE_SECONDS + 1,
  observe = function(db) return service.observe(observe, OBSERVE_SECONDS, db) end,
}
