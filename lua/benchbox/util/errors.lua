---The failure of a statement, a request or a wait.
local suggest = require("benchbox.util.suggest")

local errors = { hint = suggest.hint }

---@alias benchbox.ErrorClass
---| "syntax" # The statement is malformed, or names something that does not exist.
---| "constraint"
---| "data" # A value does not fit: a bad cast, a division by zero.
---| "permission" # Also a refused sign-in.
---| "serialization" # Rolled back in a conflict, and safe to retry.
---| "deadlock" # The same.
---| "resource" # Out of memory, disk, connections or quota.
---| "timeout"
---| "interrupted"
---| "connection" # Lost or unusable. The outcome of a write is unknown.
---| "unsupported"
---| "wrong_answer"
---| "script" # Raised by a scenario's own code.
---| "other"

errors.CLASSES = {
  "syntax",
  "constraint",
  "data",
  "permission",
  "serialization",
  "deadlock",
  "resource",
  "timeout",
  "interrupted",
  "connection",
  "unsupported",
  "wrong_answer",
  "script",
  "other",
}

---@class benchbox.Error
---@field class benchbox.ErrorClass
---@field message string
---@field recorded? string What a bundle says in place of a message that may quote the user's data.
---@field quoting? benchbox.Quoting
---@field code? string The platform's own, such as a SQLSTATE.
---@field where? string The user's file and line.
---@field faulty? boolean The scenario has a bug, as opposed to a failed check.
---@field lasting? boolean Every later request would fail in the same way, so the run ends.
---@field is_unanswered? boolean The service itself failed, which says nothing of what became of the statement.
---@field settled? boolean Its retries are used up, or part of the work may have lasted.
---@field traceback? string With --verbose.
---@field skipped? boolean The request was given up before it began, so it is no part of the achieved rate.
---@field sent? boolean False when a request surely never left.

-- Shared with the errors that C makes.
local registry = debug.getregistry()
local Error = registry["benchbox.error"] or {}
registry["benchbox.error"] = Error

function Error:__tostring() return (self.where and self.where .. ": " or "") .. self.message end

function Error.__concat(a, b) return tostring(a) .. tostring(b) end

---@param class benchbox.ErrorClass
---@param message string
---@param code? string|integer
---@return benchbox.Error
function errors.new(class, message, code)
  return setmetatable({ class = class, message = message, code = code and tostring(code) }, Error)
end

---@param value any
---@return boolean
function errors.is(value) return getmetatable(value) == Error end

---Accepts what an adapter may give as a failure: an error, a plain table like one, or a message.
---@param value any
---@param class benchbox.ErrorClass For a value that names none.
---@return benchbox.Error
function errors.from(value, class)
  if errors.is(value) then return value end
  if type(value) == "table" and type(value.message) == "string" then
    return errors.new(value.class or class, value.message, value.code)
  end
  return errors.new(class, value == nil and "failed without a reason" or tostring(value))
end

---@param class benchbox.ErrorClass
---@param format string
---@param ... any
---@return any never Typed so that it can end an `or`.
function errors.raise(class, format, ...) return error(errors.new(class, format:format(...))) end

---Raises for a misuse of benchbox's functions, which makes the scenario a faulty one.
---@param format string
---@param ... any
---@return any never Typed so that it can end an `or`.
function errors.fault(format, ...)
  local fault = errors.new("script", format:format(...))
  fault.faulty = true
  error(fault)
end

return errors
