---@meta benchbox.pauses

---Internal: the times at which this whole process stood still for 0.2 s or more.
---@class benchbox.pauses
local pauses = {}

---From the main thread.
function pauses.watch() end

---@param from_ns integer
---@return benchbox.Span[]
function pauses.since(from_ns) end

return pauses
