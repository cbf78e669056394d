---The blocks of a bundle that say where the client and the platform ran, and how well that is known.
local address = require("benchbox.environment.address")
local container = require("benchbox.environment.container")
local docker = require("benchbox.environment.docker")
local host = require("benchbox.environment.host")
local system = require("benchbox.system")
local tables = require("benchbox.util.tables")

local environment = {}

---@alias benchbox.RuntimeType "local_process"|"dataframe_process"|"docker_container"|"remote_server"|"managed_cloud"|"serverless"|"unknown"

---What an adapter's `observe` returns. A block keeps its own `source` (`metadata_source` in `deployment`) and
---`collection_status`. Without them it takes the observation's `source`, and is `available` only if that is "observed".
---@class benchbox.Observation
---@field title? string The product that answered, where the adapter reaches several.
---@field version? string
---@field client_version? string
---@field runtime_type? benchbox.RuntimeType For what the connection cannot show. A claim of `docker_container`, or of a local process that is not `embedded`, is ignored.
---@field source? string "observed" if the platform itself said so. The default is "requested".
---@field error_class? string Observing failed, wholly or in part.
---@field deployment? table<string, any> Fields beside, or instead of, those that follow from the connection.
---@field cloud? table<string, any>
---@field compute? table<string, any>
---@field storage? table<string, any>
---@field settings? table<string, any> The platform's settings that change results.
---@field database_id? string The same for one database, by whatever address it is reached. Not recorded.
---@field server_id? string Differs between two servers. Not recorded.
---@field namespace? string Where a table goes that is made without naming a schema. Not recorded.
---@field metadata? table<string, any> Anything else for `raw_metadata`.

---@class (private) benchbox.Shape
---@field runtime table
---@field deployment table
---@field container? table

local STATUS_OF_SOURCE = { observed = "available", unavailable = "unavailable" }

-- Only names that a provider gives to its own database services. A virtual machine's name says nothing.
local MANAGED_DOMAINS = {
  ".rds.amazonaws.com",
  ".redshift.amazonaws.com",
  ".redshift-serverless.amazonaws.com",
  ".database.azure.com",
}

local function table_or_empty(value) return type(value) == "table" and value or {} end

local function text_or_nil(value) return type(value) == "string" and value or nil end

local function status_of(source) return STATUS_OF_SOURCE[source] or "partial" end

---@return benchbox.Shape
local function shape(source, runtime_type, deployment_type, endpoint_class, connection_mode)
  return {
    runtime = { runtime_type = runtime_type, source = source, collection_status = status_of(source) },
    deployment = {
      deployment_type = deployment_type,
      endpoint_class = endpoint_class,
      connection_mode = connection_mode,
      metadata_source = source,
      collection_status = status_of(source),
    },
  }
end

local function embedded_shape(runtime_type)
  local found = runtime_type == "dataframe_process" and shape("observed", runtime_type, "dataframe", "embedded_process")
    or shape("observed", "local_process", "embedded", "embedded_process", "embedded")
  local machine = system.describe()
  found.runtime = tables.merge(found.runtime, { os = machine.os, os_release = machine.release, arch = machine.arch })
  return found
end

---A local port or socket may lead to a process, a container, or a tunnel to anywhere.
local function unproven_shape(connection_mode, error_class)
  local found = shape("inferred", "unknown", "self_hosted", "localhost_port", connection_mode)
  found.runtime = tables.merge(found.runtime, { source = "unavailable", collection_status = "unavailable" })
  found.runtime.collection_error_class = error_class
  return found
end

local function localhost_shape(ip, port)
  local block, error_class = container.find(docker.sockets(os.getenv), ip, port)
  if not block then return unproven_shape("localhost", error_class) end
  local found = shape("observed", "docker_container", "self_hosted", "localhost_port", "localhost")
  found.runtime.os, found.runtime.arch, found.container = block.os, block.arch, block
  return found
end

local function is_managed(host_name)
  local name = host_name:lower():gsub("%.$", "")
  for _, domain in ipairs(MANAGED_DOMAINS) do
    if name:sub(-#domain) == domain then return true end
  end
  return false
end

---@param info benchbox.ConnectionInfo
---@param observation benchbox.Observation
---@return benchbox.Shape
local function find_shape(info, observation)
  local claimed, ip = observation.runtime_type, text_or_nil(info.address)
  if info.embedded then return embedded_shape(claimed) end
  local source = text_or_nil(observation.source) or (observation.error_class and "unavailable" or "requested")
  if claimed == "managed_cloud" or claimed == "serverless" then
    return shape(source, claimed, "managed_cloud", "cloud_endpoint", claimed == "serverless" and "serverless" or nil)
  end
  if is_managed(text_or_nil(info.host) or "") then
    return shape("inferred", "managed_cloud", "managed_cloud", "cloud_endpoint")
  end
  if info.socket then return unproven_shape("unix_socket") end
  if ip and address.is_loopback(ip) then return localhost_shape(ip, info.port) end
  if claimed == "remote_server" then return shape(source, claimed, "self_hosted", "remote_host", "remote") end
  if ip then return shape("inferred", "remote_server", "self_hosted", "remote_host", "remote") end
  return shape("unavailable", "unknown", "unknown", "unknown")
end

---@param fields any
---@param observation benchbox.Observation
local function facet(fields, observation)
  local block = tables.merge(table_or_empty(fields))
  local has_facts = false
  for key in pairs(block) do
    has_facts = has_facts or key ~= "source" and key ~= "collection_status"
  end
  block.source = block.source or has_facts and (text_or_nil(observation.source) or "requested") or "unavailable"
  if not block.collection_status then
    local status = has_facts and status_of(block.source) or "unavailable"
    block.collection_status = status == "available" and observation.error_class and "partial" or status
  end
  return block
end

---Call it once, after the run. It never raises, and takes less than a second.
---@param info? benchbox.ConnectionInfo
---@param observation? benchbox.Observation
---@return table environment `client_host` and its flat copies, `platform_runtime` and `container`.
---@return table platform `deployment`, `cloud`, `compute`, `storage` and `raw_metadata`.
function environment.describe(info, observation)
  info, observation = table_or_empty(info), table_or_empty(observation)
  local found = find_shape(info, observation)
  found.runtime.collection_error_class = text_or_nil(observation.error_class) or found.runtime.collection_error_class

  local stated = table_or_empty(observation.deployment)
  local deployment = tables.merge(found.deployment, stated)
  deployment.metadata_source, deployment.source =
    stated.metadata_source or stated.source or deployment.metadata_source, nil
  deployment.collection_status = stated.collection_status or status_of(deployment.metadata_source)

  local settings = table_or_empty(observation.settings)
  local client_host = host.describe()
  return tables.merge(client_host, {
    client_host = tables.merge(client_host, { machine_id = host.machine_id() }),
    platform_runtime = found.runtime,
    container = found.container or { source = "unavailable", collection_status = "unavailable" },
  }),
    {
      deployment = deployment,
      cloud = facet(observation.cloud, observation),
      compute = facet(observation.compute, observation),
      storage = facet(observation.storage, observation),
      raw_metadata = tables.merge(table_or_empty(observation.metadata), { settings = next(settings) and settings }),
    }
end

return environment
