---A Podman service with its own socket and storage, which can run this machine's programs in a container.
local http = require("benchbox.http")
local server = require("spec.support.server")
local shell = require("spec.support.shell")

local podman = {}

local IMAGE = "registry.corp.example/team/database:1"

-- The image holds only links into /usr, which each container mounts.
local MAKE_IMAGE = [[set -e
  mkdir -p image/{usr,etc,tmp}
  for name in bin lib lib64; do ln -s usr/$name image/$name; done
  grep ^nobody: /etc/passwd >image/etc/passwd
  tar -C image -c . | %s import - %s]]

-- The container's own address is on loopback too, so that the server in it listens on nothing else.
podman.INNER_ADDRESS = "127.1.0.100"
local RUN = "%s run --detach --pull never --ulimit nofile=1024:1024 --ulimit nproc=1024:1024 "
  .. "--network slirp4netns:cidr=127.1.0.0/24 --volume /usr:/usr:ro %s %s %s"

local Podman = {}
Podman.__index = Podman

local function succeed(self, script)
  local result = shell.succeeded(self.folder:sh(script))
  return (result.stdout:gsub("\n$", ""))
end

---Gives the container's id. Both arguments are shell words.
function Podman:run(options, command) return succeed(self, RUN:format(self.command, options, IMAGE, command)) end

function Podman:remove_containers() succeed(self, self.command .. " rm --all --force --time 1") end

function Podman:__close()
  local _ <close> = self.folder
  local _ <close> = self.service
  self:remove_containers()
end

---`local engine <close> = podman.start()`; its `docker_host` is a value for DOCKER_HOST.
function podman.start()
  local self = setmetatable({ folder = shell.folder() }, Podman)
  local command = "podman --runtime runc --storage-driver vfs --cgroup-manager cgroupfs --events-backend none "
    .. "--root @/storage --runroot @/run --tmpdir @/tmp --network-config-dir @/networks"
  self.command = command:gsub("@", shell.quote(self.folder.path))
  succeed(self, MAKE_IMAGE:format(self.command, IMAGE))
  local socket = self.folder.path .. "/socket"
  self.docker_host = "unix://" .. socket
  local serve = ("exec %s system service --time 0 %s"):format(self.command, shell.quote(self.docker_host))
  local client <close> = http.client({ unix_socket = socket })
  local function answers() return client:request({ url = "http://localhost/containers/json" }) end
  self.service = server.start(serve, { socket = socket, ready = answers })
  return self
end

return podman
