---Asks the platform for evidence in a way that cannot fail a run, hang it or spoil its session.
local interrupt = require("benchbox.interrupt")
local protect = require("benchbox.util.protect")
local terminal = require("benchbox.util.terminal")

local ask = {}

---Stands in for any kind of evidence.
---@class benchbox.Lack: benchbox.Reading, benchbox.Waits, benchbox.Sizes

local LEAST_SECONDS <const> = 5
local LONGEST_DETAIL <const> = 500

local REASONS = {
  permission = "the user lacks a privilege",
  timeout = "the platform did not answer in time",
  connection = "the connection was lost",
  interrupted = "the run was stopped",
  unsupported = "the platform does not support it",
}

---@type table<string, true>
local reported = {}

---@param reason string
---@return benchbox.Lack
function ask.unavailable(reason) return { collection_status = "unavailable", reason = reason } end

---@return benchbox.Lack
function ask.not_told() return ask.unavailable("the platform's adapter does not tell") end

---The message may quote a literal, so it goes where only a private bundle keeps it.
---@param problem benchbox.Error
---@return benchbox.Lack
function ask.failure(problem)
  if problem.faulty and not reported[problem.message] then
    reported[problem.message] = true
    terminal.report("warning", "collecting evidence failed: " .. protect.describe(problem))
  end
  local block = ask.unavailable(REASONS[problem.class] or ("asking failed (%s)"):format(problem.class))
  local message = tostring(problem.message)
  local start = message:sub(1, LONGEST_DETAIL)
  local _, first_invalid = utf8.len(start)
  block.detail = start:sub(1, (first_invalid or 0) - 1)
  return block
end

---@param session benchbox.Session
---@param fn fun(db: benchbox.Db): any
---@param seconds? number
---@return any found
---@return benchbox.Lack? failure In its place.
function ask.within(session, fn, seconds)
  if interrupt.reason() then return nil, ask.unavailable(REASONS.interrupted) end
  local state = session:state()
  if state == "lost" then return nil, ask.unavailable(REASONS.connection) end
  -- A failure would end that transaction.
  if state ~= "idle" then return nil, ask.unavailable("the connection is kept in a transaction") end
  seconds = seconds or math.max(session.adapter.observe_timeout or 0, LEAST_SECONDS)
  local ok, found = session:unlogged(session.call_within, session, seconds, fn, session.db)
  session:roll_back()
  if ok then return found end
  return nil, ask.failure(found)
end

return ask
