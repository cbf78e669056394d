---@meta benchbox.system

---@class benchbox.system
---@field version string
---@field null lightuserdata The same value as benchbox.null.
local system = {}

---@return integer count The processors that this process may use.
function system.cpu_count() end

---@return { os: string, release: string, arch: string, hostname: string, memory_bytes: integer, pid: integer }
function system.describe() end

---@param stream "stdin"|"stdout"|"stderr"
---@return integer? columns Nil when the stream is not a terminal.
function system.terminal_width(stream) end

---@param count integer At most 256.
---@return string
function system.random_bytes(count) end

---Lifts the limit on open files as far as the system allows.
---@return boolean
function system.raise_file_limit() end

---Flushes standard output, and fails if that or any earlier write to it did.
---@return true?
---@return string? message
function system.flush_output() end

return system
