---The server that gives a container the keys of its role: ECS's, or the Pod Identity agent of EKS.
local clock = require("benchbox.clock")
local errors = require("benchbox.errors")
local http = require("benchbox.http")
local imds = require("benchbox.imds")
local privacy = require("benchbox.privacy")
local service = require("benchbox.service")

local container = {}

local SECONDS <const> = 5
local REPLY_BYTES <const> = 64 << 10
local AGENTS = { ["169.254.170.2"] = true, ["169.254.170.23"] = true, ["fd00:ec2::23"] = true }

---@param host string
---@return boolean
local function is_loopback(host) return service.is_loopback(host) and host ~= "0.0.0.0" and host ~= "::" end

---Where AWS_CONTAINER_CREDENTIALS_FULL_URI leads, by the rule of AWS's own clients. Makes no request.
---@param given string
---@param redirected boolean BENCHBOX_IMDS_ENDPOINT is set, and stands for every such server on another machine, so none is asked.
---@return string? url
---@return string? message
function container.locate(given, redirected)
  local origin = http.origin(given)
  if origin and is_loopback(origin.host) then return given end
  if not (origin and (origin.tls or AGENTS[origin.host])) then
    return nil, "AWS_CONTAINER_CREDENTIALS_FULL_URI must be https://, or http:// to loopback or to ECS's or EKS's agent"
  end
  if not AGENTS[origin.host] then privacy.identifier("host", origin.host) end
  if not redirected then return given end
  if not AGENTS[origin.host] then
    return nil,
      "unset BENCHBOX_IMDS_ENDPOINT to use AWS_CONTAINER_CREDENTIALS_FULL_URI, whose token is for its own host"
  end
  return imds.url("ecs", "/" .. given:match("^[^/]*/*[^/?#]*/?(.*)$"))
end

---Raises unless the answer is HTTP 200. Another answer's body is not shown, as it may quote the token.
---@param url string
---@param headers table<string, string|false>
---@return string body
function container.ask(url, headers)
  local client <close> = http.client({ proxy = false })
  local request = { url = url, headers = headers, max_body = REPLY_BYTES }
  local reply, problem = clock.within(SECONDS, client.request, client, request)
  assert(clock.check())
  if reply and reply.status == 200 then return reply.body end
  local reason = reply and "it answered HTTP " .. reply.status or problem
  error(errors.new("permission", ("no AWS keys from AWS_CONTAINER_CREDENTIALS_FULL_URI: %s"):format(reason)))
end

return container
