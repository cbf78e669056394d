---Which side of a row had more errors. Times say nothing of the requests that failed, even where that was allowed.
local rules = require("benchbox.compare.rules")

local failures = {}

---@class benchbox.Failures
---@field attempts integer
---@field errors integer Timeouts among them.
---@field timeouts integer

---@param own benchbox.Failures
---@param other benchbox.Failures
---@param kind "errors"|"timeouts"
---@return boolean more
---@return boolean plainly
local function exceeds(own, other, kind)
  if own[kind] == 0 or other.attempts == 0 then return false, false end
  local excess = own[kind] / own.attempts - other[kind] / other.attempts
  local shared = (own[kind] + other[kind]) / (own.attempts + other.attempts)
  local deviation = math.sqrt(shared * (1 - shared) * (1 / own.attempts + 1 / other.attempts))
  local is_new, is_large = other[kind] == 0, excess >= rules.errors.excess
  local plainly = excess > rules.errors.deviations * deviation or is_new and (is_large or kind == "timeouts")
  return plainly or is_new or is_large, plainly
end

---@param own benchbox.Failures
---@param other benchbox.Failures
---@return boolean more Enough that the side's times must not count in its favour.
---@return boolean plainly Enough to fail a gate.
function failures.more(own, other)
  local errors, plain_errors = exceeds(own, other, "errors")
  local timeouts, plain_timeouts = exceeds(own, other, "timeouts")
  return errors or timeouts, plain_errors or plain_timeouts
end

---@param own benchbox.Failures
---@return string
function failures.describe(own)
  local timeouts = own.timeouts > 0 and rules.words.timed_out:format(own.timeouts) or ""
  local percent = ("%.1f"):format(100 * own.errors / math.max(own.attempts, 1))
  return rules.words.error_rate:format(own.errors, own.attempts, percent, timeouts)
end

return failures
