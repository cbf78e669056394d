---@module "adapters.databricks.config"
local config = require("config")
local dialect = require("benchbox.platform.dialect")
local privacy = require("benchbox.privacy")
---@module "adapters.databricks.query"
local query = require("query")
local service = require("benchbox.service")
---@module "adapters.databricks.session"
local sessions = require("session")
local volume = require("volume")

local OBSERVE_SECONDS <const> = 10
local SOCKET_SECONDS <const> = 30

local text = service.text

local PROVIDERS =
  { ["%.azuredatabricks%.net$"] = "azure", ["%.gcp%.databricks%.com$"] = "gcp", ["%.cloud%.databricks%.com$"] = "aws" }

---@param connection benchbox.ServiceConnection
---@return table cloud
local function observe_cloud(connection)
  -- A metastore is always in its workspaces' region.
  local found = connection:request({ path = "/api/2.1/unity-catalog/metastore_summary" }).json
  return { provider = text(found.cloud), region = text(found.region) }
end

---@param host string
---@return table? cloud
local function infer_cloud(host)
  for pattern, provider in pairs(PROVIDERS) do
    if host:find(pattern) then return { provider = provider, source = "inferred" } end
  end
  return nil
end

---@param connection benchbox.ServiceConnection
---@param id string
---@return table compute
local function observe_warehouse(connection, id)
  local found = connection:request({ path = "/api/2.0/sql/warehouses/" .. id }).json
  privacy.identifier("warehouse", text(found.name))
  privacy.identifier("user", text(found.creator_name))
  return {
    warehouse_size = text(found.cluster_size),
    warehouse_type = found.enable_serverless_compute == true and "SERVERLESS" or text(found.warehouse_type),
    cluster_count = math.tointeger(found.num_clusters),
    photon_enabled = found.enable_photon == true,
  }
end

---@param db benchbox.Db
---@return string? enabled
local function observe_cache(db) return db:query("SET use_cached_result")[1][2] end

---@return table fields
local function unknown_cache()
  benchbox.warn("Databricks refused to open a session, so queries may be answered from its result cache")
  return { cache_control = { cache_disabled = false, validated = false, source = "unavailable" } }
end

---@param try fun(fn: function, ...: any): any
---@param db benchbox.Db
---@return benchbox.Observation
local function observe(try, db)
  local connection = db.connection --[[@as benchbox.ServiceConnection]]
  local session = connection.protocol --[[@as benchbox.DatabricksSession]]
  local id = session.options.warehouse_id
  local cloud, warehouse = try(observe_cloud, connection), try(observe_warehouse, connection, id)
  local cache = session.id and service.cache_state(db.options.result_cache, try(observe_cache, db)) or unknown_cache()
  return {
    version = text(try(db.value, db, "SELECT current_version().dbsql_version")),
    runtime_type = warehouse and warehouse.warehouse_type == "SERVERLESS" and "serverless" or "managed_cloud",
    source = warehouse and "observed" or "requested",
    cloud = cloud and benchbox.merge(cloud, { source = "observed" }) or infer_cloud(connection.channel.origin.host),
    compute = benchbox.merge(warehouse, { warehouse = id }, cache),
    storage = { staging_location_type = "volume", compression = "gzip", source = "requested" },
  }
end

---@param position integer
---@return string
local function placeholder(position) return ":p" .. position end

return {
  api = 1,
  name = "databricks",
  title = "Databricks",
  summary = "A SQL warehouse, through the Statement Execution API",
  billed = true,
  options = config.OPTIONS,

  from_url = function(url)
    local signs_as_client = url.user and url.user ~= "token"
    return {
      host = url.host and url.host .. (url.port and ":" .. url.port or ""),
      http_path = url.path:match("^/.+"),
      workspace_id = config.take_workspace(url.query),
      client_id = signs_as_client and url.password and url.user or nil,
      [signs_as_client and "client_secret" or "token"] = url.password,
    }
  end,

  connect = function(given)
    local options = config.resolve(given)
    -- A warehouse may take minutes to start, but a host that is down should not take as long to report.
    options.connect_timeout = math.min(options.connect_timeout, SOCKET_SECONDS)
    return service.connect(options, sessions.new(options, query.execute))
  end,

  dialect = {
    binary = "BINARY",
    bind = dialect.bind_with_hex("unhex(%s)", placeholder), -- No parameter may be binary.
    syntax = query.SYNTAX,
    placeholder = placeholder,
    literal = dialect.backslash_literal,
    quote = function(name) return "`" .. name:gsub("`", "``") .. "`" end,
    begin = false,
    -- CHAR would pad its values.
    type = function(portable) return portable:find("char") and "STRING" or portable:upper() end,
    analyze = function(db, schema, spec)
      db:execute(("ANALYZE TABLE %s COMPUTE STATISTICS FOR ALL COLUMNS"):format(db.dialect.qualify(schema, spec.name)))
    end,
  },

  conformance = { float = "DOUBLE" },

  load = volume.load,

  observe_timeout = 4 * OBSERVE_SECONDS + 1,
  observe = function(db) return service.observe(observe, OBSERVE_SECONDS, db) end,
}
