---Asks a cloud's metadata service for credentials. Only an option of the user's may lead here.
local clock = require("benchbox.clock")
local errors = require("benchbox.util.errors")
local http = require("benchbox.http")
local imds = require("benchbox.imds")

local metadata = {}

local SECONDS <const> = 5
local REPLY_BYTES <const> = 64 << 10

---@param reason any
local function refuse(reason) errors.raise("permission", "no credentials from the metadata service: %s", reason) end

---Raises unless the answer is HTTP 200.
---@param service "aws"|"ecs"|"gcp"
---@param method string
---@param path string
---@param headers? table<string, string|number>
---@return benchbox.HttpResponse
function metadata.ask(service, method, path, headers)
  local url, message = imds.url(service, path)
  if not url then refuse(message) end
  local client <close> = http.client({ proxy = false })
  local request = { url = url, method = method, headers = headers, max_body = REPLY_BYTES }
  local reply, problem = clock.within(SECONDS, client.request, client, request)
  assert(clock.check())
  if not reply or reply.status ~= 200 then refuse(problem or ("it answered HTTP " .. reply.status)) end
  return reply
end

return metadata
