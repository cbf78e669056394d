---The runs of a sweep as one table and its charts, as JSON and as CSV.
local compare = require("benchbox.compare")
local json = require("benchbox.json")
local labels = require("benchbox.compare.labels")
local likeness = require("benchbox.result.likeness")
local matrix = require("benchbox.compare.matrix")
local metrics = require("benchbox.summary.metrics")
local pages = require("benchbox.summary.page")
local spreadsheet = require("benchbox.summary.spreadsheet")
local stage_report = require("benchbox.result.stage_report")
local tables = require("benchbox.util.tables")
local timings = require("benchbox.compare.timings")
local units = require("benchbox.util.units")
local warnings = require("benchbox.compare.warnings")
local wording = require("benchbox.compare.wording")

local scaling = {}

local FIGURES = {
  "throughput_per_s",
  "p50_ms",
  "p99_ms",
  "errors",
  "total_ms",
  "geometric_mean_ms",
  "load_ms",
  "bytes",
  "metric",
  "change",
}
local CSV_COLUMNS = { "sweep", "value", "side", "label", "run_id", "sound", "remarks", table.unpack(FIGURES) }

scaling.CSV_HEADER = spreadsheet.header(CSV_COLUMNS)

local CAUTIONS = tables.merge(
  matrix.DOUBTS,
  { load = false, timeouts = "timeouts", client_pause = "client paused", unchecked = "unchecked answers" }
)

---A missed rate is not among them: where a server stops keeping up is what a sweep is to show.
local UNSOUND = { failed = true, result_cache = true, timeouts = true, outage = true }

---One value of a sweep.
---@class benchbox.SweepStep
---@field value string As it may be shown.
---@field sides benchbox.Lineup[] None if it was not run.
---@field comparisons benchbox.Comparison[]

---One side at one value.
---@class benchbox.SweepPoint
---@field step integer
---@field place integer Its side's.
---@field value string
---@field side? benchbox.Lineup
---@field is_sound boolean Its figures may be drawn, and compared with others.
---@field remarks string[]
---@field figures table<string, number?>

---@class benchbox.Scaling
---@field name string
---@field steps benchbox.SweepStep[]
---@field points benchbox.SweepPoint[]
---@field first benchbox.Result
---@field names string[] Of the sides.
---@field headline? table A metric.
---@field left_out string[]

---@param side benchbox.Lineup
---@param compared? benchbox.Comparison With the first side.
---@return string[]
local function remarks_on(side, compared)
  local result, remarks = side.results[1], {}
  local function remark(text) tables.add_once(remarks, text) end
  for _, caution in ipairs(side[1].cautions) do
    if CAUTIONS[caution.code] then remark(CAUTIONS[caution.code]) end
  end
  local report = result.reports[#result.reports]
  for _, part in ipairs(report and (report.groups or { report }) or {}) do
    if stage_report.missed_rate(part) then remark("missed its rate") end
  end
  if report and report.client.bottleneck then remark("client-bound") end
  for _, check in ipairs(result.summary.thresholds or {}) do
    if not check.passed then remark("missed a threshold") end
  end
  if compared and compared.gate and compared.gate.status ~= "passed" then remark("gate " .. compared.gate.status) end
  return remarks
end

---@param point benchbox.SweepPoint
---@param column benchbox.MatrixColumn
local function add_load(point, column)
  local result = column.side.results[1]
  local stage = result.stages[#result.stages]
  -- A search has no rows in a matrix, so the last stage is judged here too.
  local all, is_wrong = stage.overall, tables.find(tables.pluck(stage.planned, "check"), "failed")
  local flaw = is_wrong and "wrong answers" or column.flaws[1] or (all.failed > 0 or all.succeeded == 0) and "failed"
  if flaw and not tables.find(point.remarks, flaw) then table.insert(point.remarks, 1, flaw) end
  point.is_sound = not flaw
  for _, caution in ipairs(point.side[1].cautions) do
    point.is_sound = point.is_sound and not UNSOUND[caution.code]
  end
  point.figures = tables.merge(point.figures, {
    throughput_per_s = all.throughput_per_s,
    p50_ms = timings.has_enough(all.succeeded, "p50") and all.median_ms or nil,
    p99_ms = timings.has_enough(all.succeeded, "p99") and all.p99_ms or nil,
    errors = result.is_load and all.failed + all.allowed or nil,
  })
end

---That may be meant, as when the value chooses the database; so it is only remarked on.
---@param first benchbox.Profile
---@param later benchbox.Profile
---@return boolean
local function answers_changed(first, later)
  if first.inputs ~= later.inputs or first.identity.scale ~= later.identity.scale then return false end
  local earlier = tables.by(first.queries, "id")
  for _, timing in ipairs(later.queries) do
    if earlier[timing.id] and likeness.answers_differ(earlier[timing.id], timing, true) then return true end
  end
  return false
end

---@param name string
---@param steps benchbox.SweepStep[] The first was run.
---@return benchbox.Scaling
function scaling.of(name, steps)
  local first, points, step_of = steps[1].sides[1].results[1], {}, {}
  for number, step in ipairs(steps) do
    for place = 1, math.max(#step.sides, 1) do
      local side = step.sides[place]
      local remarks = side and remarks_on(side, step.comparisons[place - 1]) or { "not run" }
      if side and answers_changed(steps[1].sides[place][1], side[1]) then
        remarks[#remarks + 1] = "other answers than at first"
      end
      points[#points + 1] = {
        step = number,
        place = place,
        value = step.value,
        side = side,
        is_sound = false,
        remarks = remarks,
        figures = {},
      }
      step_of[side or step] = number
    end
  end
  local run = tables.map(points, function(point) return point.side and point end)
  local function ended(point) return not point.side.results[1].execution.cut_short and point or nil end
  -- A run that was stopped half-way must not take queries out of the others' totals.
  local whole, is_load = tables.map(run, ended), first.config.load ~= nil
  local found = not whole[1] and { columns = {}, queries = {}, left_out = {} }
    or matrix.of(tables.pluck(whole, "side"), function(a, b) return step_of[a] == step_of[b] end)
  local headline, baselines = nil, {}
  for index, point in ipairs(whole) do
    local column, result = found.columns[index], point.side.results[1]
    local own = metrics.headline(result.summary.metrics)
    headline = headline or own
    point.figures = { load_ms = column.load_ms, bytes = column.bytes, metric = own and own.value }
    if column.is_by_insert then table.insert(point.remarks, "loaded by INSERT") end
    if is_load then
      add_load(point, column)
    else
      point.is_sound, point.figures.total_ms, point.figures.geometric_mean_ms =
        column.is_complete, column.total_ms, column.mean_ms
      if column.answered < #found.queries then
        table.insert(point.remarks, 1, ("answered %d of %d"):format(column.answered, #found.queries))
      end
    end
    local figure = point.is_sound and (point.figures.throughput_per_s or point.figures.total_ms)
    if point.step == 1 then baselines[point.place] = figure end
    point.figures.change = figure and point.step > 1 and baselines[point.place] and figure / baselines[point.place]
      or nil
  end
  local names = tables.pluck(steps[1].sides, "name")
  local left_out = not is_load and found.left_out or {}
  return {
    name = name,
    steps = steps,
    points = points,
    first = first,
    names = names,
    headline = headline,
    left_out = left_out,
  }
end

---@param found benchbox.Scaling
---@return { title: string, key: string, chart: string?, format: (fun(value: number): string) }[]
local function columns_of(found)
  local headline = found.headline or {}
  local function format_metric(value) return metrics.format(value, headline.unit) end
  local metric = { title = headline.name, key = "metric", format = format_metric, chart = headline.name }
  local columns = found.first.config.load
      and {
        { title = "throughput", key = "throughput_per_s", format = units.format_rate, chart = "Throughput" },
        { title = "change", key = "change", format = units.format_change },
        { title = "p50", key = "p50_ms", format = units.format_ms },
        { title = "p99", key = "p99_ms", format = units.format_ms, chart = "p99" },
        { title = "errors", key = "errors", format = units.format_count },
        metric,
      }
    or {
      { title = "total", key = "total_ms", format = units.format_ms, chart = "Total time" },
      { title = "change", key = "change", format = wording.factor },
      { title = "geometric mean", key = "geometric_mean_ms", format = units.format_ms },
      metric,
      { title = "load time", key = "load_ms", format = units.format_ms },
      { title = "size", key = "bytes", format = units.format_bytes },
    }
  local figures = tables.pluck(found.points, "figures")
  return tables.map(
    columns,
    function(column) return column.title and tables.pluck(figures, column.key)[1] and column or nil end
  )
end

---Numbers stand where their values put them, and anything else in the order given.
---@param steps benchbox.SweepStep[]
---@return { x: number, label: string }[]
local function ticks_of(steps)
  local numbers = tables.map(steps, function(step)
    local number = tonumber(step.value)
    return number and math.abs(number) < 1e300 and number or nil
  end)
  return tables.map(
    steps,
    function(step, place) return { x = #numbers == #steps and numbers[place] or place, label = step.value } end
  )
end

---@param found benchbox.Scaling
---@param column table
---@return benchbox.Chart? chart Nil with fewer than two points.
local function chart_of(found, column)
  local ticks, drawn = ticks_of(found.steps), 0
  local lines = tables.map(found.names, function(name, place)
    local symbol = found.names[2] and labels.letter(place) or "*"
    local points = tables.map(found.points, function(point)
      if point.place ~= place then return nil end
      local y = point.is_sound and point.figures[column.key] or nil
      drawn = drawn + (y and 1 or 0)
      return { x = ticks[point.step].x, y = y }
    end) --[[@as benchbox.ChartPoint[] ]]
    table.sort(points, function(a, b) return a.x < b.x end)
    return { name = name, symbol = symbol, points = points }
  end)
  local title = ("%s by %s"):format(column.chart, found.name)
  return drawn > 1
      and { title = title, format_x = units.format_count, format_y = column.format, lines = lines, ticks = ticks }
    or nil
end

---@param found benchbox.Scaling
---@return string
function scaling.title(found)
  local platform = not found.names[2] and " on " .. found.steps[1].sides[1][1].title or ""
  return ("%s%s, by %s"):format(found.first.benchmark.name, platform, found.name)
end

---@param found benchbox.Scaling
---@return benchbox.Page
function scaling.page(found)
  local page, columns, has_sides = pages.new(), columns_of(found), found.names[2] ~= nil
  local header = { found.name, has_sides and "side" or nil }
  local alignment = ("l"):rep(#header) .. ("r"):rep(#columns) .. "l"
  tables.append(header, tables.pluck(columns, "title"))
  local rows = tables.map(found.points, function(point)
    local row = {} ---@type benchbox.Row
    row[1], row[2] = point.value, has_sides and (point.side and found.names[point.place] or "") or nil
    for place, column in ipairs(columns) do
      local figure = point.figures[column.key]
      row[#row + 1] = {
        figure and column.format(figure) or "-",
        style = not point.is_sound and "dim" or place == 1 and "bold" or nil,
      }
    end
    row[#row + 1] = { table.concat(point.remarks, ", "), style = point.is_sound and "yellow" or "red" }
    row.opens_part = has_sides and point.place == 1
    return row
  end)
  page:heading(scaling.title(found))
  for _, column in ipairs(columns) do
    local chart = column.chart and chart_of(found, column)
    if chart then page:chart(chart) end
  end
  page:table(header, rows, alignment)
  page:fact("Change", "Against the first value. Each value is one run, so a small change may be noise.")
  if found.first.stages[2] then page:fact("Figures", "Of each run's last stage.") end
  if found.left_out[1] then
    local text = "The totals are without what some run did not answer rightly and in time: %s."
    page:fact("Left out", text:format(warnings.list(found.left_out)), "yellow")
  end
  return page
end

---@param found benchbox.Scaling
---@return table
function scaling.data(found)
  local points = tables.map(found.points, function(point)
    local side = point.side
    ---@type table<string, any>
    local own = {
      value = point.value,
      side = side and compare.key_of(side) or json.null,
      label = side and found.names[point.place] or json.null,
      run_id = side and side[1].run or json.null,
      sound = point.is_sound,
      remarks = json.array(tables.merge(point.remarks)),
    }
    for _, name in ipairs(FIGURES) do
      own[name] = point.figures[name] or json.null
    end
    return own
  end)
  local comparisons = tables.map(
    found.steps,
    function(step) return step.comparisons[1] and tables.merge(compare.data(step.comparisons), { value = step.value }) end
  )
  return {
    name = found.name,
    points = json.array(points),
    comparisons = json.array(comparisons),
    left_out = json.array(tables.merge(found.left_out)),
  }
end

---@param found benchbox.Scaling
---@return string
function scaling.csv(found)
  local lines = tables.map(scaling.data(found).points, function(point)
    local more = { sweep = found.name, remarks = table.concat(point.remarks, ", ") }
    return spreadsheet.line(CSV_COLUMNS, tables.merge(point, more))
  end)
  return scaling.CSV_HEADER .. table.concat(lines)
end

return scaling
