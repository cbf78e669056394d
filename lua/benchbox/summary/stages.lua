---Several stages at a glance: a row for each, and latency against throughput.
local metrics = require("benchbox.summary.metrics")
local stage_report = require("benchbox.result.stage_report")
local tables = require("benchbox.util.tables")
local thresholds = require("benchbox.result.thresholds")
local units = require("benchbox.util.units")

local stages = {}

---@param rate table A stage's.
---@return string
function stages.target_of(rate)
  if not (rate.from_per_s and rate.to_per_s) then return units.format_rate(rate.target_per_s) end
  return units.format_count(rate.from_per_s) .. " to " .. units.format_rate(rate.to_per_s)
end

---The bundle of a search judges only its last stage, so the others are judged here.
---@param result benchbox.Result
---@param number integer
---@return benchbox.ThresholdCheck[]
local function checks_of(result, number)
  local checks, limits = result.summary.thresholds or {}, {}
  if not result.config.find_rate or number == #result.stages then
    return tables.map(checks, function(check) return check.stage == number and check or nil end)
  end
  for _, check in ipairs(checks) do
    limits[check.id] = tables.merge(limits[check.id], { [check.metric] = check.limit })
  end
  return thresholds.check_attempt(limits, result.reports[number])
end

---@param result benchbox.Result
---@param number integer
---@return benchbox.Cell
local function remark_on(result, number)
  local report, remarks = result.reports[number], {}
  for _, check in ipairs(checks_of(result, number)) do
    if not check.passed then remarks[1] = "missed a threshold" end
  end
  for _, part in ipairs(report.groups or { report }) do
    local whose = part.name and part.name .. " " or ""
    remarks[#remarks + 1] = stage_report.missed_rate(part) and whose .. "missed its rate" or nil
    remarks[#remarks + 1] = stage_report.backlog_ms(report, part) and whose .. "fell behind" or nil
  end
  remarks[#remarks + 1] = report.client.bottleneck and "client-bound" or nil
  return { table.concat(remarks, ", "), style = "yellow" }
end

---@param page benchbox.Page
---@param result benchbox.Result
function stages.add(page, result)
  local header, rows, points = { "stage", "connections", "target", "per second", "p50", "p99", "errors" }, {}, {}
  local headline = not result.config.find_rate and metrics.headline(result.summary.metrics)
  header[#header + 1] = headline and headline.name or nil
  for number, report in ipairs(result.reports) do
    local all = result.stages[number].overall
    local targets = tables.map(
      tables.pluck(report.groups or { report }, "rate"),
      function(rate) return stages.target_of(rate) end
    )
    rows[number] = {
      tostring(number),
      units.format_count(report.connections),
      targets[1] and table.concat(targets, " + ") or "-",
      { units.format_count(all.throughput_per_s), style = "bold" },
      units.format_ms(all.median_ms),
      { units.format_ms(all.p99_ms), style = "bold" },
      { units.format_count(all.failed + all.allowed), style = all.failed > 0 and "red" or nil },
    }
    local own = headline and metrics.headline(report.metrics) or {}
    rows[number][#header + 1] = remark_on(result, number)
    if headline then rows[number][#header] = metrics.format(own.value, own.unit) end
    points[#points + 1] = all.throughput_per_s
      and all.p99_ms
      and { x = all.throughput_per_s, y = all.p99_ms, label = tostring(number) }
  end
  page:table(header, rows, "l" .. ("r"):rep(#header - 1) .. "l")
  if not points[2] then return end
  page:chart({
    title = "p99 against throughput, by stage",
    format_x = units.format_rate,
    format_y = units.format_ms,
    lines = { { name = "p99", points = points } },
  })
end

---@param page benchbox.Page
---@param report benchbox.StageReport A stage, or one of its groups.
---@param events? table[]
function stages.add_series(page, report, events)
  local seconds = tables.map(report.series, function(point) return point.duration_s > 0 and point or nil end)
  if not (page.detailed and seconds[2]) then return end
  local marks = tables.map(events or {}, function(event) return event.at_s and { x = event.at_s, label = event.id } end)
  local function line(name, value_of)
    local function point_of(point) return { x = point.at_s + point.duration_s, y = value_of(point) } end
    return { name = name, points = tables.map(seconds, point_of) }
  end
  local function add(title, format_y, lines)
    local function format_x(at_s) return units.format_count(at_s) .. " s" end
    page:chart({
      title = title,
      format_x = format_x,
      format_y = format_y,
      lines = lines,
      marks = marks,
      over_time = true,
    })
  end
  add("Requests a second", units.format_count, {
    line("succeeded", function(point) return point.requests / point.duration_s end),
    report.failed > 0 and line("failed", function(point) return point.failed / point.duration_s end) or nil,
  })
  add("Latency over time", units.format_ms, {
    line("p50", function(point) return point.p50_ms end),
    line("p99", function(point) return point.p99_ms end),
  })
end

return stages
