---The machine that runs the client.
local gate = require("benchbox.bundle")
local system = require("benchbox.system")

local host = {}

local VENDORS = { GenuineIntel = "Intel", AuthenticAMD = "AMD" }

---@return string? model
---@return string? vendor
local function processor()
  local file <close> = io.open("/proc/cpuinfo", "rb")
  local text = "\n" .. (file and file:read(4096) or "")
  local vendor = text:match("\nvendor_id%s*: *([^\n]*%S)")
  return text:match("\nmodel name%s*: *([^\n]*%S)"), VENDORS[vendor] or vendor
end

---The gate leaves it out of public bundles.
---@return string id Salted, so that it says nothing to somebody without the salt.
function host.machine_id()
  local file <close> = io.open("/etc/machine-id", "rb")
  -- Containers of one image share that file, and unrelated machines can share a name.
  return gate.pseudonym("machine", (file and file:read("l") or "") .. "|" .. system.describe().hostname)
end

---@return table client_host
function host.describe()
  local machine = system.describe()
  local model, vendor = processor()
  return {
    os = machine.os .. " " .. machine.release,
    arch = machine.arch,
    cpu_count = system.cpu_count(),
    memory_gb = math.floor(machine.memory_bytes / 2 ^ 30 * 100 + 0.5) / 100,
    cpu_model = model,
    cpu_vendor = vendor,
    cpu_identity_provenance = (model or vendor) and "measured",
  }
end

return host
