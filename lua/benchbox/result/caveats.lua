---What a result's figures do not say by themselves: whatever was not measured, or not as it was meant to be.
local statistics = require("benchbox.util.statistics")
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")

local caveats = {}

---@class benchbox.Caveat
---@field code "timeouts"|"outage"|"client_pause"|"client_bottleneck"|"missed_rate"|"unchecked"
---@field message string

---Those for which --strict exits with 3.
local STRICT = { client_bottleneck = true, missed_rate = true, unchecked = true }

---@param gaps benchbox.Gap[]
---@return string
local function describe(gaps)
  local total = units.format_ms(1000 * statistics.sum(tables.pluck(gaps, "duration_s")))
  if #gaps == 1 then return ("for %s, from second %.1f"):format(total, gaps[1].at_s) end
  return ("%d times, for %s in all, first at second %.1f"):format(#gaps, total, gaps[1].at_s)
end

---@param result benchbox.Result
---@return string[] ids Of the queries that ran, and whose values were to be checked but were not.
local function unchecked_ids(result)
  return tables.map(
    result.stages[#result.stages].queries,
    function(figures)
      return figures.by_value and figures.check == "unchecked" and figures.succeeded > 0 and figures.id or nil
    end
  )
end

---@param result benchbox.Result
---@return string[] ids Of the serial queries whose times include a retry.
function caveats.retried_ids(result)
  local ids = {}
  for _, entry in ipairs(result.phases.power_test and result.phases.power_test.query_details or {}) do
    for _, sample in ipairs(entry.samples) do
      if sample.retries and sample.iter ~= 0 and ids[#ids] ~= entry.id then ids[#ids + 1] = entry.id end
    end
  end
  return ids
end

---@param result benchbox.Result
---@return benchbox.Caveat[]
function caveats.of(result)
  local found = {}
  for number = result.first_judged, #result.stages do
    local measured = result.stages[number]
    local function add(code, format, ...)
      local place = #result.stages > 1 and ("in stage %d, "):format(number) or ""
      found[#found + 1] = { code = code, message = place .. format:format(...) }
    end
    local report = result.reports[number] or result.phases.power_test or {}
    if measured.overall.timeouts > 0 then
      add(
        "timeouts",
        "%s timed out, so the times are a lower bound",
        units.plural(measured.overall.timeouts, "request")
      )
    end
    if report.outages then add("outage", "the server could not be reached %s", describe(report.outages)) end
    if report.client_pauses then
      add("client_pause", "the client stood still %s; that is not the server's doing", describe(report.client_pauses))
    end
    if result.is_load and report.client.bottleneck then add("client_bottleneck", "the client was the bottleneck") end
    for _, part in ipairs(report.groups or { report }) do
      local whose = part.name and (" of group '%s'"):format(part.name) or ""
      if result.is_load and part.rate and part.rate.missed then
        add("missed_rate", "the rate of %s/s%s was missed", units.format_count(part.rate.target_per_s), whose)
      end
      if (part.unrun or 0) > 0 then
        add("missed_rate", "%s%s never ran", units.plural(part.unrun, "deferred request"), whose)
      end
    end
  end
  local unchecked = unchecked_ids(result)
  if unchecked[1] then
    local text = "the values of %s were not checked: it may write, and had no warm-up (read_only = true says that "
      .. "it does not); or --answers had none to check it by"
    found[#found + 1] = { code = "unchecked", message = text:format(table.concat(unchecked, ", ")) }
  end
  local unjudged = tables.map(
    (result.phases.validation or {}).queries or {},
    function(entry) return entry.unjudged and not tables.find(unchecked, entry.id) and entry.id or nil end
  )
  if unjudged[1] then
    local text = "--answers did not judge %s: that takes one statement that reads, and its saved answer"
    found[#found + 1] = { code = "unchecked", message = text:format(table.concat(unjudged, ", ")) }
  end
  return found
end

---@param result benchbox.Result
---@return benchbox.Caveat[] caveats Those that --strict does not let pass.
function caveats.strict(result)
  return tables.map(caveats.of(result), function(caveat) return STRICT[caveat.code] and caveat end)
end

return caveats
