---The block of a bundle that says where the client stood, and what a bare round trip cost.
local json = require("benchbox.json")
local statistics = require("benchbox.util.statistics")
local units = require("benchbox.util.units")

local client_link = {}

local ERROR_NAMES = { timeout = "TimeoutError", connection = "ConnectionError", interrupted = "InterruptedError" }

---@param result? benchbox.ProbeResult Nil if the probe was switched off.
---@param locality benchbox.Locality
---@return table client_link
function client_link.of(result, locality)
  local times_ns, problem = result and result.times_ns, result and result.problem
  local status = locality.region and (times_ns and "available" or "partial")
    or times_ns and "partial"
    or result and "unavailable"
    or "not_requested"
  local error_name = problem and (ERROR_NAMES[problem.class] or "StatementError")
  return {
    collection_status = status,
    source = locality.source,
    client_cloud = locality.cloud or json.null,
    client_region = locality.region or json.null,
    statement_overhead_ms = times_ns and {
      samples = #times_ns,
      min = units.ms(statistics.percentile(times_ns, 0)),
      median = units.ms(statistics.median(times_ns)),
    },
    collection_error_class = error_name or json.null,
    -- The driver's own text could name a host.
    collection_error_message = error_name and error_name .. ": statement overhead probe failed" or json.null,
  }
end

return client_link
