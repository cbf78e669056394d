---Runs a command in the background for as long as a spec needs it.
local fs = require("benchbox.fs")
local shell = require("spec.support.shell")
local system = require("benchbox.system")
local time = require("system")

local server = {}

local function read_if_present(path)
  local file <close> = io.open(path, "rb")
  return file and file:read("a") or ""
end

---Calls `condition` until it gives a true value, and gives that; nil once `seconds` have passed.
function server.wait_until(condition, seconds)
  local deadline = time.monotime() + seconds
  repeat
    local value = condition()
    if value then return value end
    time.sleep(0.01)
  until time.monotime() > deadline
end

-- These ask the kernel instead of connecting, so that a stand-in sees no connection but the spec's own.
local function port_listens(port)
  local sockets = read_if_present("/proc/net/tcp") .. read_if_present("/proc/net/tcp6")
  return sockets:find((":%04X 0+:0000 0A "):format(port)) ~= nil
end

local function socket_listens(path)
  for bound in read_if_present("/proc/net/unix"):gmatch(" 00010000 %x+ %x+ +%d+ ([^\n]+)") do
    if bound == path then return true end
  end
  return false
end

---A name for a database or a role that no other spec has.
function server.unique_name(prefix) return ("%s_%010x"):format(prefix, (string.unpack("I5", system.random_bytes(5)))) end

---A port that nothing listens on and that no other spec of this run is given. It lies below the range from which
---outgoing connections take theirs.
function server.free_port()
  local claims = os.getenv("BENCHBOX_TEST_PORTS")
  while true do
    local port = 20000 + string.unpack("I2", require("benchbox.system").random_bytes(2)) % 12000
    local claimed = not claims or os.execute(("mkdir %s/%d 2>/dev/null"):format(shell.quote(claims), port))
    if claimed and not port_listens(port) then return port end
  end
end

local function state_and_parent(pid)
  local state, parent = read_if_present("/proc/" .. pid .. "/stat"):match("^.*%) (%a) (%d+)")
  return state, tonumber(parent)
end

local function has_ended(pid)
  local state = state_and_parent(pid)
  -- A process whose first thread is a zombie holds its sockets until the other threads have gone too.
  return not state or state == "Z" and #(fs.list("/proc/" .. pid .. "/task") or {}) <= 1
end

local function with_descendants(pid)
  local children = {}
  for _, name in ipairs(assert(fs.list("/proc"))) do
    local parent = tonumber(name) and select(2, state_and_parent(name))
    if parent then
      children[parent] = children[parent] or {}
      table.insert(children[parent], tonumber(name))
    end
  end
  local family = { pid }
  for _, member in ipairs(family) do
    local found = children[member] or {}
    table.move(found, 1, #found, #family + 1, family)
  end
  return family
end

local function send(signal, pids) os.execute(("kill -s %s %s 2>/dev/null"):format(signal, table.concat(pids, " "))) end

---One thread takes SIGSTOP, and the others go on until it has told them.
local function has_stopped(pid)
  for _, thread in ipairs(fs.list(("/proc/%s/task"):format(pid)) or {}) do
    local state = state_and_parent(pid .. "/task/" .. thread)
    if state == "R" or state == "S" then return false end
  end
  return true
end

local Server = {}
Server.__index = Server

---What it has written to standard output and standard error.
function Server:output() return self.last_output or read_if_present(self.log_path) end

function Server:running() return self.pipe ~= nil and not has_ended(self.pid) end

---Sends a signal, such as "STOP", to the process and its descendants.
function Server:signal(name)
  assert(self.pipe, "the server has been stopped")
  send(name, { self.pid }) -- First, so that a stopped parent can start no child that the list would miss.
  local descendants = { table.unpack(with_descendants(self.pid), 2) }
  if #descendants > 0 then send(name, descendants) end
  for _, pid in ipairs(name == "STOP" and { self.pid, table.unpack(descendants) } or {}) do
    server.wait_until(function() return has_stopped(pid) end, 5)
  end
end

---Sends `signal` (TERM by default), waits a little, then kills the process and its descendants.
function Server:stop(signal)
  if not self.pipe then return end
  if signal == "KILL" then send("STOP", { self.pid }) end
  local family = with_descendants(self.pid)
  if signal ~= "KILL" then
    send(signal or "TERM", { self.pid })
    send("CONT", family)
    server.wait_until(function() return has_ended(self.pid) end, 5)
  end
  for _, pid in ipairs(family) do
    if not has_ended(pid) then send("KILL", { pid }) end
  end
  for _, pid in ipairs(family) do
    server.wait_until(function() return has_ended(pid) end, 5)
  end
  self.pipe:close()
  self.pipe, self.last_output = nil, self:output()
  if self.log_folder then fs.remove_tree(self.log_folder) end
end

function Server:close() self:stop() end

Server.__close = Server.close
Server.__gc = Server.close

---Starts `command`, a list of words or one shell command: `local web <close> = server.start(words, { port = port })`.
---Waits until it listens on `port` or `socket`, and until `ready(server)` is true, for at most `timeout` seconds (30).
---Other options: `env`, `cwd`, and `log`, a file to which its output is appended.
function server.start(command, options)
  options = options or {}
  local words = {}
  for name, value in pairs(options.env or {}) do
    words[#words + 1] = shell.quote(name .. "=" .. value)
  end
  for _, word in ipairs(type(command) == "table" and command or { "bash", "-c", command }) do
    words[#words + 1] = shell.quote(word)
  end
  local self = { port = options.port, socket = options.socket }
  self.log_folder = not options.log and assert(fs.temporary_directory())
  self.log_path = options.log or self.log_folder .. "/output"
  local script = "echo $$; exec </dev/null >>%s 2>&1; cd %s && exec env %s"
  local line = table.concat(words, " ")
  self.pipe = assert(io.popen(script:format(shell.quote(self.log_path), shell.quote(options.cwd or "."), line)))
  self.pid = assert(tonumber(self.pipe:read("l")))
  setmetatable(self, Server)

  local outcome = server.wait_until(function()
    local listens = (not self.port or port_listens(self.port)) and (not self.socket or socket_listens(self.socket))
    if listens and (not options.ready or options.ready(self)) then return "ready" end
    return not self:running() and "ended before it was ready"
  end, options.timeout or 30)
  if outcome == "ready" then return self end
  self:stop()
  error(("%s %s:\n%s"):format(line, outcome or "was not ready in time", self:output()), 2)
end

return server
