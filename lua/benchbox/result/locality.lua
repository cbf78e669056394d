---Where a run's client stood in relation to its platform, in upstream's labels.
local units = require("benchbox.util.units")
local values = require("benchbox.result.values")

local locality = {}

local CLOUD = { managed_cloud = true, serverless = true }
local LOCAL = { local_process = true, dataframe_process = true, docker_container = true }
local PLACEHOLDERS = { unknown = true, none = true, ["local"] = true, unavailable = true, not_applicable = true }

---@param value any
---@return string?
local function name_of(value)
  local name = (values.text(value) or "unknown"):lower()
  return not PLACEHOLDERS[name] and name or nil
end

---@param region string
---@return string
local function bare(region) return (region:gsub("^aws_", ""):gsub("^azure_", ""):gsub("^gcp_", ""):gsub("%W", "")) end

---@param result benchbox.Result
---@return "cloud"|"local"|"remote"|"unavailable"
function locality.deployment_class(result)
  local runtime, deployment = result.environment.platform_runtime.runtime_type, result.platform.deployment
  local kind, endpoint = deployment.deployment_type, deployment.endpoint_class
  if CLOUD[runtime] or CLOUD[kind] or endpoint == "cloud_endpoint" then return "cloud" end
  if LOCAL[runtime] or kind == "embedded" or endpoint == "embedded_process" or endpoint == "localhost_port" then
    return "local"
  end
  return endpoint == "remote_host" and "remote" or "unavailable"
end

---@param result benchbox.Result
---@return string label
---@return boolean flagged
function locality.label(result)
  local link, cloud, class =
    result.environment.client_link or {}, result.platform.cloud, locality.deployment_class(result)
  local client_cloud, client_region = name_of(link.client_cloud), name_of(link.client_region)
  local provider, region = name_of(cloud.provider), name_of(cloud.region) or name_of(cloud.location)
  if not (class == "cloud" or class == "remote" or provider or region) then
    return client_region and ("Local (%s)"):format(client_region) or "Local", false
  end
  -- Only now, since a price list may name a region for a run on localhost.
  region = region or name_of(result.normalized_cost and result.normalized_cost.pricing_region)
  if not client_region then return "Unknown client locality", true end
  if client_cloud and provider and client_cloud ~= provider then
    return ("Cross-cloud: client in %s %s, platform in %s%s"):format(
      client_cloud,
      client_region,
      provider,
      region and " " .. region or ""
    ),
      true
  end
  if not region then return ("Client in %s, platform locality unknown"):format(client_region), true end
  if bare(region) == bare(client_region) then return ("Collocated (%s)"):format(client_region), false end
  local median = link.statement_overhead_ms and link.statement_overhead_ms.median
  local overhead = median and (" (%s median overhead)"):format(units.format_ms(median)) or ""
  return ("Cross-region: client in %s, platform in %s%s"):format(client_region, region, overhead), true
end

return locality
