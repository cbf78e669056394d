---A loopback TCP relay that stands for a slow or broken network.
local server = require("spec.support.server")
local shell = require("spec.support.shell")

local relay = {}

local Relay = {}
Relay.__index = Relay

local function command(self, line)
  local before = self.process:output()
  self.folder:write("control", line)
  self.process:signal("USR1")
  local function obeyed() return self.process:output():find("done\n", #before + 1, true) end
  assert(server.wait_until(obeyed, 10), "the relay did not answer")
end

---Delays each direction, so a round trip grows by twice as much.
function Relay:delay(milliseconds) command(self, "delay " .. milliseconds) end

---Holds every byte until `resume`. Connections stay open, and new ones are accepted.
function Relay:silence() command(self, "silence") end

function Relay:resume() command(self, "resume") end

---Closes the connections that are open. New ones work.
function Relay:cut() command(self, "cut") end

---Whether either side of any connection began with these eight bytes, in hexadecimal.
function Relay:saw_opening(hex) return self.process:output():find("opening " .. hex, 1, true) ~= nil end

function Relay:close()
  local _ <close> = self.folder
  self.process:stop()
end

Relay.__close = Relay.close

---Relays from its own `port` to a loopback port: `local link <close> = relay.start(db.port, { delay_ms = 10 })`.
function relay.start(target_port, options)
  local self = setmetatable({ port = server.free_port(), folder = shell.folder() }, Relay)
  local script = shell.root .. "/spec/support/relay.py"
  local words = { "python3", script, self.port, target_port, self.folder.path .. "/control" }
  self.process = server.start(words, { port = self.port })
  if options and options.delay_ms then self:delay(options.delay_ms) end
  return self
end

return relay
