---A bundle, for a person to read.
local caveats = require("benchbox.result.caveats")
local link = require("benchbox.summary.link")
local metrics = require("benchbox.summary.metrics")
local pages = require("benchbox.summary.page")
local tables = require("benchbox.util.tables")
local tags = require("benchbox.result.tags")
local thresholds = require("benchbox.result.thresholds")
local units = require("benchbox.util.units")
local values = require("benchbox.result.values")

local summary = {}

local MOST_ERROR_LINES <const> = 12

local CUT_SHORT = {
  max_time = "it reached --max-time",
  connection_lost = "the connection was lost",
  failure = "a step failed",
  unfinished = "this was saved on the way, and the run never finished",
}

---The others have their place under each stage.
local CAVEAT_LABELS = { timeouts = "Timeouts", outage = "Outage", client_pause = "Paused", unchecked = "Unchecked" }

---@param result benchbox.Result
---@return string
function summary.title(result)
  local benchmark, platform = result.benchmark, result.platform
  local side = result.execution.interleaved
  local scale = (benchmark.scale_factor ~= 1 or benchmark.id:find("^tpc"))
      and (" at scale %g"):format(benchmark.scale_factor)
    or ""
  local label = side and tostring(side.label) .. ": " or ""
  return ("%s%s%s on %s"):format(label, benchmark.name, scale, values.with_version(platform.name, platform.version))
end

---@param page benchbox.Page
---@param result benchbox.Result
local function add_preparation(page, result)
  local phases, data, parts = result.phases, result.summary.data, {}
  if not (data and data.rows_loaded and data.rows_loaded > 0) then return end
  for _, step in ipairs({ { "data_loading", "loaded" }, { "indexing", "indexed" }, { "statistics", "analyzed" } }) do
    local phase = phases[step[1]] or {}
    local ms = step[1] == "data_loading" and data.load_time_ms or phase.duration_ms
    if phase.reused then parts[#parts + 1] = "from an earlier load" end
    if ms and ms > 0 then parts[#parts + 1] = step[2] .. " in " .. units.format_ms(ms) end
    if phase.by_insert then parts[#parts + 1] = "by INSERT in place of a bulk load" end
  end
  page:fact("Data", table.concat({ units.plural(data.rows_loaded, "row"), table.unpack(parts) }, ", "))
end

---@param page benchbox.Page
---@param result benchbox.Result
local function add_checks(page, result)
  local validation = result.phases.validation or {}
  if not validation.queries then return page:fact("Answers", (result.summary.validation:gsub("_", " "))) end
  if not result.queries[1] then return end
  local checked, wrong, drawn_once = 0, 0, {}
  for _, entry in ipairs(validation.queries) do
    if entry.check == "passed" or entry.check == "failed" then checked = checked + 1 end
    if entry.check == "failed" then wrong = wrong + 1 end
    if entry.check == "passed" and entry.one_draw then drawn_once[#drawn_once + 1] = entry.id end
  end
  if checked == 0 then return page:fact("Answers", "not checked") end
  local rest = #validation.queries > checked and ("; %d not checked"):format(#validation.queries - checked) or ""
  if drawn_once[1] then
    rest = ("%s; checked for one set of parameter values only: %s"):format(rest, table.concat(drawn_once, ", "))
  end
  if wrong > 0 then return page:fact("Answers", ("%d of %d wrong%s"):format(wrong, checked, rest), "red") end
  page:fact(
    "Answers",
    ("%s%d right%s"):format(rest == "" and checked > 1 and "all " or "", checked, rest),
    drawn_once[1] and "yellow" or "green"
  )
end

---@param page benchbox.Page
---@param result benchbox.Result
local function add_errors(page, result)
  local count = #result.distinct_errors
  for index = 1, math.min(count, MOST_ERROR_LINES) do
    local entry = result.distinct_errors[index]
    local subject = entry.query_id and "query " .. entry.query_id or entry.phase
    local text = ("%s (%s): %s"):format(subject, tostring(entry.type):gsub("_", " "), entry.message or "")
    page:fact("Failed", text, "red")
  end
  if count > MOST_ERROR_LINES then page:fact("Failed", ("and %d more"):format(count - MOST_ERROR_LINES), "red") end
  local reason = result.execution.cut_short
  if reason then page:fact("Cut short", CUT_SHORT[reason] or ("stopped by %s"):format(reason), "red") end
end

---@param check benchbox.ThresholdCheck
---@return string
local function threshold_name(check)
  return ("%s%s %s"):format(check.stage and "stage " .. check.stage .. ", " or "", check.id, check.metric)
end

---@param check benchbox.ThresholdCheck
---@return benchbox.Cell[]
local function threshold_row(check)
  return {
    threshold_name(check),
    check.value and ("%.6g"):format(check.value) or "not measured",
    ("%g"):format(check.limit),
    check.passed and { "met", style = "green" } or { "MISSED", style = "red" },
  }
end

---@param page benchbox.Page
---@param result benchbox.Result
local function add_thresholds(page, result)
  local checks, missed = result.summary.thresholds or {}, 0
  if page.detailed and checks[1] then
    return page:table({ "threshold", "measured", "limit", "outcome" }, tables.map(checks, threshold_row), "lrrl")
  end
  for _, each in ipairs(checks) do
    if not each.passed then
      missed = missed + 1
      page:fact("Thresholds", threshold_name(each) .. " " .. thresholds.describe_miss(each), "red")
    end
  end
  if not checks[1] or missed > 0 then return end
  local doubted = caveats.of(result)[1]
  local text = ("all %d met%s"):format(#checks, doubted and ", as far as was measured; see above" or "")
  page:fact("Thresholds", text, doubted and "yellow" or "green")
end

---@param result benchbox.Result
---@param detailed? boolean For a report.
---@return benchbox.Page
function summary.page(result, detailed)
  local page, labels = pages.new(detailed), tags.describe(tags.of(result))
  page:heading(summary.title(result))
  metrics.add_headline(page, result)
  require(result.is_load and "benchbox.summary.load" or "benchbox.summary.serial").add(page, result)
  if not result.is_load then metrics.add_table(page, result.summary.metrics) end
  add_checks(page, result)
  local verified = (result.phases.validation or {}).verify
  if verified then page:fact("Verify", verified, verified == "passed" and "green" or "red") end
  for _, caveat in ipairs(caveats.of(result)) do
    if CAVEAT_LABELS[caveat.code] then page:fact(CAVEAT_LABELS[caveat.code], caveat.message, "yellow") end
  end
  if result.platform.compute.result_cache_enabled == true then
    page:fact("Cache", "the platform's result cache was on, so a repeated query may not have been run", "yellow")
  end
  add_thresholds(page, result)
  for _, note in ipairs(result.summary.notes or {}) do
    page:fact("Note", note.message)
  end
  add_errors(page, result)
  add_preparation(page, result)
  link.add(page, result)
  for _, client in ipairs(result.execution.clients or { result.execution }) do
    for _, own in ipairs(client.watching or {}) do
      local text = "%s of --%s%s, which changes no figure"
      local lost =
        units.plural(own.dropped, table.unpack(own.output == "prometheus" and { "push", "pushes" } or { "line" }))
      local place = client.shard and " in shard " .. client.shard or ""
      if own.dropped > 0 then page:fact("Dropped", text:format(lost, own.output, place), "yellow") end
    end
  end
  if labels then page:fact("Tags", labels) end
  if detailed then page:fact("Run", ("%s, at %s"):format(result.run.id, result.run.timestamp)) end
  return page
end

---@param result benchbox.Result
---@param paint benchbox.Paint
---@param path? string
---@return string
function summary.render(result, paint, path)
  local page = summary.page(result)
  if path then page:fact("Bundle", path .. (result.export.anonymized == false and " (private)" or "")) end
  return page:text(paint)
end

return summary
