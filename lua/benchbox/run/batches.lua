---Requests that are run back to back, and looked at only afterwards.
local batch = require("benchbox.batch")

local batches = {}

local TIMING <const> = "jjjj"
local TIMING_BYTES <const> = string.packsize(TIMING)

---Takes the arguments of `batch.run`.
---@param ... any
---@return fun(): benchbox.Outcome?, integer, integer next_outcome Also gives when that request began and ended.
---@return integer count
---@return boolean ok Only the last can have failed.
function batches.run(...)
  local timings, last = batch.run(...)
  local at = 1
  local function next_outcome()
    if at > #timings then return nil end
    local started_ns, ended_ns, ns, rows
    started_ns, ended_ns, ns, rows, at = string.unpack(TIMING, timings, at)
    local outcome = at > #timings and last or { retries = 0 }
    if not outcome.problem then
      outcome.ns, outcome.rows = ns, rows
    end
    return outcome, started_ns, ended_ns
  end
  return next_outcome, #timings // TIMING_BYTES, not last.problem
end

return batches
