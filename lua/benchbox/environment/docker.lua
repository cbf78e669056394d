---Finds and asks the Docker Engine API, which Podman serves too.
local cjson = require("cjson")
local crypto = require("benchbox.crypto")
local fs = require("benchbox.fs")
local http = require("benchbox.http")
local json = require("benchbox.json")
local text = require("benchbox.input.text")

local docker = {}

local MAX_BYTES = 4 << 20

---The value under those keys, if it has the wanted type. Daemons differ in what they leave out or set to null.
---@param wanted type
---@param value any
---@param ... string|integer
---@return any
function docker.field(wanted, value, ...)
  for _, key in ipairs({ ... }) do
    if type(value) ~= "table" then return nil end
    value = value[key]
  end
  if type(value) == wanted and value ~= "" then return value end
end

local function read_json(path)
  if (fs.stat(path) or {}).kind ~= "file" then return nil end -- Opening a pipe would wait for ever.
  local content = text.read(path, { limit = MAX_BYTES, what = "Docker configuration" })
  local decoded, document = pcall(cjson.decode, content)
  return decoded and document
end

---A daemon that is reached in any other way may be on another machine, and so proves nothing about this one's ports.
local function only_if_local(daemon) return { daemon and daemon:match("^unix://(/[^\0]+)$") } end

---The sockets to ask, in order. A daemon that the user chose is the only one. Nothing is contacted here.
---@param getenv fun(name: string): string?
---@return string[]
function docker.sockets(getenv)
  if getenv("DOCKER_HOST") then return only_if_local(getenv("DOCKER_HOST")) end
  local function variable(name) return docker.field("string", getenv(name)) end
  local home, runtime = variable("HOME"), variable("XDG_RUNTIME_DIR")
  local folder = variable("DOCKER_CONFIG") or home and home .. "/.docker"
  local context = variable("DOCKER_CONTEXT")
    or folder and docker.field("string", read_json(folder .. "/config.json"), "currentContext")
  if context and context ~= "default" then
    local meta = folder
      and read_json(("%s/contexts/meta/%s/meta.json"):format(folder, crypto.hex(crypto.sha256(context))))
    return only_if_local(docker.field("string", meta, "Endpoints", "docker", "Host"))
  end
  local sockets = { "/var/run/docker.sock" }
  if runtime then
    table.insert(sockets, runtime .. "/docker.sock")
    table.insert(sockets, runtime .. "/podman/podman.sock")
  end
  table.insert(sockets, "/run/podman/podman.sock")
  return sockets
end

---@class benchbox.DockerDaemon
---@field runtime "docker"|"podman"
---@field version? string
---@field package client benchbox.HttpClient
---@field package prefix string
local Daemon = {}
Daemon.__index = Daemon

---@param failure benchbox.HttpError
local function class_of(failure)
  if failure.class == "timeout" then return "docker_timeout" end
  if failure.sent then return "docker_command_failed" end
  return failure.message:find("Permission denied", 1, true) and "permission_denied" or "docker_not_found"
end

---@param client benchbox.HttpClient
---@param path string
---@return benchbox.HttpResponse?
---@return string? error_class
local function fetch(client, path)
  local response, failure = client:request({ url = "http://localhost" .. path, max_body = MAX_BYTES })
  if not response then
    return nil, class_of(failure --[[@as benchbox.HttpError]])
  end
  if response.status == 401 or response.status == 403 then return nil, "permission_denied" end
  if response.status ~= 200 then return nil, "docker_command_failed" end
  return response
end

---@param path string
---@return table?
---@return string? error_class
function Daemon:get(path)
  local response, error_class = fetch(self.client, self.prefix .. path)
  if not response then return nil, error_class end
  local value = json.decode(response.body)
  if type(value) ~= "table" then return nil, "inspect_parse_error" end
  return value
end

function Daemon:__close() self.client:close() end

---Each daemon accepts only a range of API versions, so it is spoken to in its own. A ping's headers give that;
---for /version, Podman queries the package manager, which can take longer than we have.
---@param socket string
---@return benchbox.DockerDaemon?
---@return string? error_class
function docker.connect(socket)
  local client = http.client({ unix_socket = socket })
  local ping, error_class = fetch(client, "/_ping")
  local api = ping and (ping.headers["api-version"] or ""):match("^%d+%.%d+$")
  if not (ping and api) then
    client:close()
    return nil, error_class or "inspect_parse_error"
  end
  local product, version = (ping.headers.server or ""):match("^(%a+)/(%S+)")
  local runtime = product == "Libpod" and "podman" or "docker"
  local daemon = setmetatable({ client = client, prefix = "/v" .. api, runtime = runtime, version = version }, Daemon)
  return daemon
end

return docker
