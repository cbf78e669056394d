---Calls the user's Lua, so that an error comes back with its class, file and line.
local errors = require("benchbox.util.errors")
local exit = require("benchbox.util.exit")
local quoting = require("benchbox.util.quoting")

---With `verbose`, errors also get a stack trace.
local protect = { verbose = false }

local OUR_CHUNKS <const> = "@benchbox:"

---@param message string
---@return string? where The innermost place in the user's code.
---@return string message Without the position that Lua put in front.
local function locate(message)
  local source, line, rest = message:match("^([^\n]-):(%d+): (.*)$")
  local innermost
  for level = 3, 200 do
    local frame = debug.getinfo(level, "Sl")
    if not frame then break end
    if frame.source:sub(1, 1) == "@" and frame.source:sub(1, #OUR_CHUNKS) ~= OUR_CHUNKS then
      if frame.short_src == source then return frame.source:sub(2) .. ":" .. line, rest end
      innermost = innermost or frame.source:sub(2) .. ":" .. frame.currentline
    end
  end
  return innermost, innermost and source and source:find("^benchbox:") and rest or message
end

---By Lua thread, as each connection of a load test has its own.
---@type table<thread, { raised: any, problem: benchbox.Error }>
local noted = setmetatable({}, { __mode = "k" })

---A message handler that leaves the error as it is, but notes where it came from while the stack still shows that.
---@param raised any
---@return any raised
function protect.note(raised)
  local last = noted[coroutine.running()]
  if last and rawequal(raised, last.raised) then return raised end
  local problem = errors.from(raised, "script")
  if exit.is(raised) then
    problem.faulty = raised.status == exit.USAGE
  elseif type(raised) == "string" then
    local raiser = debug.getinfo(2, "f").func
    problem.faulty = raiser ~= error and raiser ~= assert
    problem.where, problem.message = locate(raised)
  elseif not problem.where then
    problem.where = locate("")
  end
  quoting.inherit(problem)
  if protect.verbose then problem.traceback = problem.traceback or debug.traceback("", 2) end
  noted[coroutine.running()] = { raised = raised, problem = problem }
  return raised
end

---Raises it again as it is, but with other words for a bundle. A timeout or a lost connection quotes nothing.
---@param raised any What a call that `note` handled gave.
---@param recorded string
function protect.raise_unquoted(raised, recorded)
  local last = noted[coroutine.running()]
  if last and quoting.is_possible(last.problem) then last.problem.recorded = recorded end
  error(raised, 0)
end

---@param raised any What a call that `note` handled gave.
---@return benchbox.Error
function protect.problem_of(raised)
  local last = noted[coroutine.running()]
  noted[coroutine.running()] = nil
  return last and rawequal(raised, last.raised) and last.problem or errors.from(raised, "script")
end

---@param ok boolean
---@param ... any
---@return any ...
local function finish(ok, ...)
  if ok then return true, ... end
  return false, protect.problem_of((...))
end

---Like pcall, but the error is always a benchbox.Error.
---@param fn function
---@param ... any
---@return boolean ok
---@return any ...
function protect.call(fn, ...) return finish(xpcall(fn, protect.note, ...)) end

---@param problem benchbox.Error
---@return string text For the screen.
function protect.describe(problem) return tostring(problem) .. (problem.traceback or "") end

return protect
