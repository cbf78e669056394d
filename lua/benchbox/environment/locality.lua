---Where the client runs: what the user said, or else what a cloud's metadata service says.
local address = require("benchbox.environment.address")
local http = require("benchbox.http")
local imds = require("benchbox.imds")

local locality = {}

---@class benchbox.LocalityOptions
---@field mode? "auto"|"always"|"off" The default is "auto".
---@field cloud? string
---@field region? string

---@class benchbox.Locality
---@field source "observed"|"cli_option"|"unavailable"
---@field cloud? string
---@field region? string

---@param infos benchbox.ConnectionInfo[]
local function has_left_this_machine(infos)
  for _, info in ipairs(infos) do
    if info.address and not address.is_loopback(info.address) or info.remote_store then return true end
  end
  return http.reached_remote()
end

---Takes up to 250 ms, so call it outside all timing.
---@param options benchbox.LocalityOptions
---@param ... benchbox.ConnectionInfo Of the servers that were reached.
---@return benchbox.Locality
function locality.find(options, ...)
  if options.cloud or options.region then
    return { source = "cli_option", cloud = options.cloud or "unknown", region = options.region }
  end
  local mode = options.mode or "auto"
  if mode == "always" or mode == "auto" and has_left_this_machine({ ... }) then
    local cloud, region = imds.discover()
    if cloud then return { source = "observed", cloud = cloud, region = region } end
  end
  return { source = "unavailable" }
end

return locality
