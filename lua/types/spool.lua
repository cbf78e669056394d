---@meta benchbox.spool

---Internal: lines that a thread of their own writes out, so that whoever adds them never waits for a disk.
---@class benchbox.spool
local spool = {}

---The file is opened, and emptied, on that thread.
---@param path? string Without it, standard error.
---@param capacity integer The most bytes that may wait.
---@return benchbox.Spool?
---@return string? message
function spool.open(path, capacity) end

---@class benchbox.Spool
local Spool = {}

---Drops them all if they do not fit.
---@param lines string Each with its line end.
function Spool:write(lines) end

---Has `text` written, after the seconds since the spool was opened, whenever nothing was written for so long.
---@param seconds number
---@param text? string Without it, nothing is.
function Spool:remind(seconds, text) end

---Closes the spool. What is not written within `seconds` is dropped.
---@param seconds number
---@return integer written Lines, as is the next.
---@return integer dropped
---@return string? message Of the error that ended the writing.
function Spool:finish(seconds) end

return spool
