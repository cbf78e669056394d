---What this process and its children have used, for an engine that runs in them.
local clock = require("benchbox.clock")
local fs = require("benchbox.fs")

local usage = {}

local MS_PER_TICK <const> = 10 -- /proc counts in hundredths of a second, whatever the kernel's own tick.

---@param path string
---@return string
local function content_of(path)
  local file <close> = io.open(path, "rb")
  return file and file:read("a") or ""
end

---@param pid string
---@param found string[] Gets it and its descendants.
---@return string[] found
local function add_family(pid, found)
  found[#found + 1] = pid
  for _, thread in ipairs(fs.list(("/proc/%s/task"):format(pid)) or {}) do
    for child in content_of(("/proc/%s/task/%s/children"):format(pid, thread)):gmatch("%d+") do
      add_family(child, found)
    end
  end
  return found
end

---@return { cpu_ms: number, peak_memory_bytes?: integer }
function usage.read()
  local cpu_ms, peak = clock.cpu_ns() / 1e6, nil
  for place, pid in ipairs(add_family("self", {})) do
    local fields = {}
    for field in (content_of(("/proc/%s/stat"):format(pid)):match("^.*%) (.*)") or ""):gmatch("%S+") do
      fields[#fields + 1] = tonumber(field) or 0
    end
    -- 12 and 13 are its own times, which the clock tells better for us; 14 and 15 are those of children that ended.
    for field = place == 1 and 14 or 12, 15 do
      cpu_ms = cpu_ms + (fields[field] or 0) * MS_PER_TICK
    end
    local kilobytes = content_of(("/proc/%s/status"):format(pid)):match("VmHWM:%s*(%d+)")
    peak = kilobytes and (peak or 0) + tonumber(kilobytes) * 1024 or peak
  end
  return { cpu_ms = cpu_ms, peak_memory_bytes = peak }
end

return usage
