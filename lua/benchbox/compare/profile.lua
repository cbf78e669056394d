---All that a comparison needs of a bundle, as compact plain data. The Explorer's page gets it as JSON.
local caveats = require("benchbox.result.caveats")
local json = require("benchbox.json")
local likeness = require("benchbox.result.likeness")
local metrics = require("benchbox.compare.metrics")
local statistics = require("benchbox.util.statistics")
local tables = require("benchbox.util.tables")
local tags = require("benchbox.result.tags")
local timings = require("benchbox.compare.timings")
local values = require("benchbox.result.values")
local why_facts = require("benchbox.compare.why_facts")

local profile = {}

---Two caveats share the one code that scripts already know them by.
local WARNING_CODES = { missed_rate = "load", client_bottleneck = "load" }

---@class benchbox.Profile: benchbox.Likeness
---@field run string The run's id.
---@field title string The platform and its version, after the variant if there is one.
---@field group? string Of an interleaved run.
---@field side? string Its place in that group.
---@field tags? benchbox.Tags
---@field in_blocks? true Its sides took a few long turns.
---@field metrics benchbox.MetricTiming[]
---@field floor? { min_ms: number, median_ms: number, probe: string } `probe` is "standard", or the custom one.
---@field evidence? benchbox.Facts
---@field cautions benchbox.Warning[]
---@field doubts string[] The caveats that --strict does not let pass.
---@field queries benchbox.Timing[]

---@param result benchbox.Result
---@return table?
local function floor_of(result)
  local overhead = (result.environment.client_link or {}).statement_overhead_ms
  if not (overhead and overhead.min) then return nil end
  local probe = values.text(result.config.link_probe) or "standard"
  return { min_ms = overhead.min, median_ms = overhead.median or overhead.min, probe = probe }
end

---@param result benchbox.Result
---@return string? fault What voids all of its figures, as it did other work than was meant.
local function fault_of(result)
  if (result.phases.validation or {}).verify == "failed" then return "failed its verification." end
  for _, events in ipairs(tables.pluck(result.reports, "events")) do
    for _, event in ipairs(events) do
      if event.status ~= "SUCCESS" then return ("had the event '%s' fail."):format(event.id) end
    end
  end
  return nil
end

---What is wrong with the run itself.
---@param result benchbox.Result
---@return benchbox.Warning[] cautions Each message goes after the side's name.
local function cautions_of(result)
  local cautions, compute = json.array(), result.platform.compute
  local function caution(applies, code, message)
    if applies then cautions[#cautions + 1] = { code = code, message = message } end
  end
  local is_cached = compute.result_cache_enabled == true
  local is_unseen = type(compute.cache_control) == "table" and compute.cache_control.validated == false
  caution(fault_of(result), "failed", fault_of(result))
  caution(result.execution.cut_short, "incomplete", "was cut short.")
  local unmerged = "is not merged, so each figure is one shard's; give all the shards to 'benchbox merge'."
  caution(result.is_shard, "shard", unmerged)
  caution(is_cached, "result_cache", "ran with the result cache on.")
  caution(is_unseen and not is_cached, "evidence", "requested that the result cache be off, but did not observe it.")
  local retries = statistics.sum(tables.pluck(result.reports, "retries"))
  caution(retries > 0 or caveats.retried_ids(result)[1], "retries", "had retries, which are part of its times.")
  local unseen = tables.map(
    (result.phases.validation or {}).queries or {},
    function(entry) return entry.several_statements and entry.id or nil end
  )
  local text = "left the answers of %s unchecked: a file of several statements has none to compare."
  caution(unseen[1], "unchecked", text:format(table.concat(unseen, ", ")))
  for _, caveat in ipairs(caveats.of(result)) do
    caution(true, WARNING_CODES[caveat.code] or caveat.code, ("reports that %s."):format(caveat.message))
  end
  return cautions
end

---@param result benchbox.Result
---@return string
local function title_of(result)
  local version, variant = values.text(result.platform.version), values.text(result.config.variant)
  local platform = values.with_version(result.platform.name, version)
  return variant and ("%s, on %s"):format(variant, platform) or platform
end

---@param result benchbox.Result
---@return benchbox.Profile
function profile.of(result)
  local interleaved = result.execution.interleaved or {}
  local queries, own = result.is_load and timings.of_load(result) or timings.of_serial(result), metrics.of(result)
  for _, list in ipairs(fault_of(result) and { queries, own } or {}) do
    for _, timing in ipairs(list) do
      timing.failed = true
    end
  end
  return tables.merge(likeness.of(result), {
    run = result.run.id,
    title = title_of(result),
    group = values.text(interleaved.group),
    side = values.text(interleaved.side),
    tags = tags.settle(tags.of(result)),
    in_blocks = interleaved.order == "blocks" or nil,
    metrics = own,
    floor = floor_of(result),
    evidence = why_facts.of(result),
    cautions = cautions_of(result),
    doubts = json.array(tables.pluck(caveats.strict(result), "message")),
    queries = queries,
  })
end

return profile
