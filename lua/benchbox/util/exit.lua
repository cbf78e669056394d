---Ends a command with a message and an exit status, and no stack trace.
local exit = {}

exit.FAILED, exit.USAGE, exit.GATE = 1, 2, 3

---@class benchbox.Exit
---@field status integer
---@field message string
local Exit = { __tostring = function(self) return self.message end }

---@param status integer
---@param format string
---@param ... any
function exit.raise(status, format, ...) error(setmetatable({ status = status, message = format:format(...) }, Exit), 0) end

---A mistake in the command line or in a scenario.
---@param format string
---@param ... any
---@return any never Typed so that it can end an `or`.
function exit.usage(format, ...) return exit.raise(exit.USAGE, format, ...) end

---The work could not be done, or a file is invalid.
---@param format string
---@param ... any
function exit.fatal(format, ...) exit.raise(exit.FAILED, format, ...) end

---Like assert, for work that may fail through no fault of ours.
---@generic T
---@param result T?
---@param message any
---@return T
function exit.unless(result, message) return result or exit.raise(exit.FAILED, "%s", message) end

---@param value any
---@return boolean
function exit.is(value) return getmetatable(value) == Exit end

return exit
