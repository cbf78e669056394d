---The exit status that a bundle calls for.
local caveats = require("benchbox.result.caveats")
local exit = require("benchbox.util.exit")
local terminal = require("benchbox.util.terminal")
local thresholds = require("benchbox.result.thresholds")

local status = {}

local SEVERITY = { [0] = 0, [exit.GATE] = 1, [exit.FAILED] = 2, [exit.USAGE] = 3 }

---@param a integer
---@param b integer
---@return integer
function status.worse(a, b) return SEVERITY[a] >= SEVERITY[b] and a or b end

---@param result benchbox.Result
---@param options { measured: boolean, strict?: boolean, label?: string }
---@return integer
function status.of(result, options)
  local checks, prefix = result.summary.thresholds or {}, options.label and options.label .. ": " or ""
  if result.execution.cut_short or result.phases.validation.status == "FAILED" then return exit.FAILED end
  for _, entry in ipairs(result.errors or {}) do
    if not thresholds.cover_errors(checks, entry.query_id, result.reports) then return exit.FAILED end
  end
  if options.measured and result.summary.queries.passed + result.summary.queries.failed == 0 then
    local hint = (result.reports[1] or {}).users and "; were the users' pauses longer than the test?" or ""
    terminal.report("error", prefix .. "no query succeeded, so nothing was measured" .. hint)
    return exit.FAILED
  end
  local objections = options.strict and caveats.strict(result) or {}
  for _, caveat in ipairs(objections) do
    terminal.report("error", ("%s--strict: %s"):format(prefix, caveat.message))
  end
  for _, check in ipairs(checks) do
    if not check.passed then return exit.GATE end
  end
  local found_none = result.phases.throughput_test.search == "none"
  return (objections[1] or found_none) and exit.GATE or 0
end

return status
