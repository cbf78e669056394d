---The summary's table for a serial run.
local caveats = require("benchbox.result.caveats")
local cold = require("benchbox.result.cold")
local link = require("benchbox.summary.link")
local statistics = require("benchbox.util.statistics")
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")

local serial = {}

local BAR_CELLS <const> = 16
local EIGHTHS = { "▏", "▎", "▍", "▌", "▋", "▊", "▉" }
local WIDE_SPREAD <const> = 0.5
local CHECKS = { passed = { "ok", style = "green" }, failed = { "WRONG", style = "red" } }

---@param share number From 0 to 1.
---@return string
local function bar(share)
  local eighths = math.max(1, math.floor(share * BAR_CELLS * 8 + 0.5))
  return ("█"):rep(eighths // 8) .. (EIGHTHS[eighths % 8] or "")
end

---@param figures benchbox.Figures
---@param is_ours boolean Another tool's skipped query did not run.
---@return benchbox.Cell
local function check_cell(figures, is_ours)
  local failed, allowed, timeouts, parts = figures.failed, figures.allowed, figures.timeouts, {}
  if figures.check == "failed" then return CHECKS.failed end
  if failed + allowed == 0 then return CHECKS[figures.check] or { "-", style = "dim" } end
  if failed > 0 then parts[1] = figures.succeeded + allowed > 0 and failed .. " FAILED" or "FAILED" end
  if allowed > 0 then
    parts[#parts + 1] = is_ours and units.plural(allowed, "allowed error") or allowed .. " skipped"
  end
  local waits = timeouts > 0 and (" (%d timed out)"):format(timeouts) or ""
  return { table.concat(parts, ", ") .. waits, style = failed > 0 and "red" or "yellow" }
end

---@param figures benchbox.Figures
---@param longest_ms number
---@param marks string
---@param is_ours boolean
---@return benchbox.Cell[]
local function row_of(figures, longest_ms, marks, is_ours)
  local median, rows = figures.median_ms, figures.rows
  local spread = figures.succeeded > 1 and (median or 0) > 0 and (figures.max_ms - figures.min_ms) / median
  return {
    figures.id,
    { units.format_ms(median), style = "bold" },
    units.format_ms(figures.min_ms),
    units.format_ms(figures.max_ms),
    spread and { ("%.0f%%"):format(spread * 100), style = spread > WIDE_SPREAD and "yellow" or nil } or "-",
    rows and units.format_count(rows[1]) .. (rows[2] > rows[1] and "-" .. units.format_count(rows[2]) or "") or "-",
    check_cell(figures, is_ours),
    { (median and longest_ms > 0 and bar(median / longest_ms) or "") .. marks, style = "cyan" },
  }
end

---@param page benchbox.Page
---@param result benchbox.Result
local function add_cold(page, result)
  local queries, done, undone = result.stages[1].planned, cold.describe(result)
  local times = tables.pluck(queries, "cold_ms")
  local missing = tables.map(queries, function(figures) return not figures.cold_ms and figures.id or nil end)
  -- A cold execution that timed out is the slowest, so a mean of the others would flatter.
  local mean = not missing[1] and times[1] and statistics.geometric_mean(times)
  local why = missing[1] and ", as there is no cold time for " .. table.concat(missing, ", ") or ""
  page:fact("Cold", mean and "geomean " .. units.format_ms(mean) or "no geomean" .. why, "bold")
  page:fact("Reset by", assert(done))
  if undone then page:fact("Not seen", undone .. "; caches may have stayed warm", "yellow") end
end

---@param page benchbox.Page
---@param result benchbox.Result
function serial.add(page, result)
  local queries = result.stages[1].queries
  if not queries[1] then return page:line("dim", "No query was measured.") end
  local floor_ms, medians = link.floor_ms(result), tables.pluck(queries, "median_ms")
  local longest_ms = medians[1] and statistics.percentile(medians, 100) or 0
  local rows, missing, empty, any_near_floor = {}, {}, {}, false
  for index, figures in ipairs(queries) do
    local near_floor = link.is_near_floor(figures, floor_ms)
    if near_floor then any_near_floor = true end
    rows[index] = row_of(figures, longest_ms, near_floor and " *" or "", result.export.tool == "benchbox-c")
    if result.config.cold then table.insert(rows[index], 2, units.format_ms(figures.cold_ms)) end
    if not figures.median_ms then missing[#missing + 1] = figures.id end
    if figures.digest and figures.check == "unchecked" and figures.rows and figures.rows[2] == 0 then
      empty[#empty + 1] = figures.id
    end
  end
  if result.config.cold then
    page:table({ "query", "cold", "hot median", "min", "max", "spread", "rows", "check" }, rows, "lrrrrrrll")
  else
    page:table({ "query", "median", "min", "max", "spread", "rows", "check" }, rows, "lrrrrrll")
  end
  if any_near_floor then
    page:line("dim", link.NEAR_FLOOR_NOTE)
    page:gap()
  end

  local mean = medians[1] and statistics.geometric_mean(medians)
  local basis = ("of %s, %s each"):format(
    units.plural(#medians, result.config.cold and "hot median" or "median"),
    units.plural(result.run.iterations or 1, "iteration")
  )
  local without = missing[1] and "; without " .. table.concat(missing, ", ") or ""
  page:fact(
    "Geomean",
    mean and ("%s (%s%s)"):format(units.format_ms(mean), basis, without) or "none, as a time is 0 or missing",
    "bold"
  )
  if result.config.cold then add_cold(page, result) end
  if empty[1] then page:fact("No rows", table.concat(empty, ", ") .. " always came back empty", "yellow") end
  local retried = caveats.retried_ids(result)
  if retried[1] then
    page:fact("Retried", table.concat(retried, ", ") .. "; the times include the retries", "yellow")
  end
end

return serial
