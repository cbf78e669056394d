---The summary's lines on where the engine ran, where the client stood, and the round trip between them.
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")
local values = require("benchbox.result.values")

local link = {}

link.NEAR_FLOOR_NOTE = "  * mostly the round-trip floor, so it says little about the engine"

local TUNNEL_FLOOR_MS <const> = 5
local DISTURBED_ABOVE <const> = 3

local RUNTIMES = {
  local_process = "in the client's process",
  dataframe_process = "in a DataFrame process",
  docker_container = "in a container",
  remote_server = "on a remote server",
  managed_cloud = "in a managed cloud",
  serverless = "serverless",
}
local CLOUDS = { aws = "AWS", gcp = "GCP", azure = "Azure" }

---@param cloud? string
---@param region? string
---@return string?
local function place(cloud, region)
  local name = CLOUDS[cloud]
  return name and region and name .. " " .. region or name or region
end

---@param result benchbox.Result
---@return number? milliseconds
local function probed_ms(result)
  local overhead = result.environment.client_link and result.environment.client_link.statement_overhead_ms
  return overhead and overhead.min
end

---@param result benchbox.Result
---@return boolean is_disturbed The probe took far longer than every query, as when another shard was still at work.
local function is_disturbed(result)
  local medians = tables.pluck(result.stages[#result.stages].queries, "median_ms")
  for _, median_ms in ipairs(medians) do
    if (probed_ms(result) or 0) <= DISTURBED_ABOVE * median_ms then return false end
  end
  return medians[1] ~= nil
end

---@param result benchbox.Result
---@return number? milliseconds
function link.floor_ms(result) return not is_disturbed(result) and probed_ms(result) or nil end

---@param figures benchbox.Figures
---@param floor_ms? number
---@return boolean?
function link.is_near_floor(figures, floor_ms)
  return floor_ms and figures.median_ms and figures.median_ms < 2 * floor_ms
end

---@param block table A client_link.
---@param custom? boolean
---@return string
local function describe(block, custom)
  local overhead, client = block.statement_overhead_ms, place(block.client_cloud, block.client_region)
  local text = block.collection_error_class and ("the probe failed (%s)"):format(block.collection_error_class)
    or "not probed"
  if overhead and overhead.min then
    local samples = units.plural(overhead.samples or 0, custom and "custom probe" or "probe")
    text = ("round trip %s min, %s median (%s)"):format(
      units.format_ms(overhead.min),
      units.format_ms(overhead.median),
      samples
    )
  end
  return text .. (client and "; client in " .. client or "")
end

---@param page benchbox.Page
---@param result benchbox.Result
function link.add(page, result)
  local cloud, on_localhost = result.platform.cloud, result.platform.deployment.endpoint_class == "localhost_port"
  local runtime = RUNTIMES[result.environment.platform_runtime.runtime_type]
    or on_localhost and "behind a local port or socket"
  local region = place(cloud.provider, cloud.region or cloud.location)
  if runtime then page:fact("Engine", runtime .. (region and ", " .. region or "")) end

  local custom, block = result.config.link_probe ~= nil, result.environment.client_link
  local clients = result.execution.clients
  for index, client in ipairs(clients or {}) do
    page:fact("Links", ("shard %d: %s"):format(index, describe(client.client_link or {}, custom)))
  end
  for _, target in ipairs(result.execution.targets or {}) do
    local platform, own = target.platform or {}, (target.environment or {}).client_link or {}
    local name = values.with_version(platform.name or "unknown", platform.version)
    page:fact("Targets", ("%s: %s; %s"):format(target.name, name, describe(own, custom)))
  end
  if block and not clients then page:fact("Link", describe(block, custom)) end
  if is_disturbed(result) then
    page:fact(
      clients and "Links" or "Link",
      "The probe was far slower than every query, so it shows no floor.",
      "yellow"
    )
  end
  if not block or clients then return end
  if on_localhost and not custom and not block.client_region and (link.floor_ms(result) or 0) > TUNNEL_FLOOR_MS then
    page:fact("Link", "That is slow for localhost. If it is a tunnel or proxy, add --locality always.", "yellow")
  end
end

return link
