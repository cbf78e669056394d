---A load test on standard error: a table that is redrawn, or a line now and then.
local progress = require("benchbox.run.progress")
local seconds = require("benchbox.run.watch.seconds")
local series = require("benchbox.run.load.series")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")
local units = require("benchbox.util.units")

local screen = {}

local BARS = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" }
local SPARK_SECONDS <const> = 20
local MOST_ROWS <const> = 12
local LONGEST_NAME <const> = 20
---Ticks are about a second apart, and this much of one does not count.
local SLACK_SECONDS <const> = 0.25

---@param second benchbox.Second
---@return string
local function position_of(second)
  local planned = second.seconds and ("/%g"):format(second.seconds) or ""
  return ("%s %.0f%s s"):format(second.title, second.at_s + second.duration_s, planned)
end

---@param history number[]
---@return string sparkline From 0 to its highest value; a blank where nothing was answered.
local function sparkline(history)
  local highest = math.max(table.unpack(history))
  return table.concat(
    tables.map(history, function(per_s) return per_s > 0 and BARS[math.ceil(per_s / highest * #BARS)] or " " end)
  )
end

---@param row benchbox.SecondFigures
---@return string
local function name_of(row)
  local name = terminal.clean(row.group and row.group .. "/" .. row.id or row.id or "all")
  return utf8.len(name) > LONGEST_NAME and name:sub(1, utf8.offset(name, LONGEST_NAME) - 1) .. "…" or name
end

---@return benchbox.Outlet
function screen.table()
  local title, histories, errors = nil, {}, {}
  local function cells_of(row)
    local history = histories[row.key] or {}
    histories[row.key], history[#history + 1] = history, row.per_s
    if #history > SPARK_SECONDS then table.remove(history, 1) end
    errors[row.key] = (errors[row.key] or 0) + row.failed
    local latencies = { units.format_ms(row.p50_ms), units.format_ms(row.p99_ms) }
    local per_s, failed = units.format_count(row.per_s), units.format_count(errors[row.key])
    return { name_of(row), per_s, latencies[1], latencies[2], failed, sparkline(history) }
  end
  local function show(second)
    if second.is_sliver then return end
    if second.title ~= title then
      title, histories, errors = second.title, {}, {}
    end
    local rows = { { "query", "per second", "p50", "p99", "errors", "throughput" } }
    for index = 1, math.min(#second.rows, MOST_ROWS) do
      rows[index + 1] = cells_of(second.rows[index])
    end
    if #second.rows > MOST_ROWS then rows[#rows + 1] = { ("and %d more"):format(#second.rows - MOST_ROWS) } end
    if #second.rows ~= 1 then
      rows[#rows + 1] = cells_of(seconds.figures(series.sum_of(second.rows), second.duration_s))
    end
    local lines = terminal.columns(rows, "lrrrrl", function(_, text) return text end)
    terminal.status(position_of(second), tables.map(lines, function(line) return "  " .. line end))
  end
  return { show = show }
end

---Each line has the figures since the line before, of one side, stage and phase.
---@param interval number Seconds.
---@return benchbox.Outlet
function screen.lines(interval)
  progress.start_lines(interval)
  local spans = {}
  local function show(second)
    local phase = ("%d %s"):format(second.stage, second.warming_up)
    local span = spans[second.side or ""]
    if not span or span.phase ~= phase then span = { phase = phase, duration_s = 0 } end
    span.seen = series.sum_of({ series.sum_of(second.rows), span.seen })
    span.duration_s = span.duration_s + second.duration_s
    local is_due = span.duration_s >= interval - SLACK_SECONDS
    spans[second.side or ""] = not is_due and span or nil
    local figures = seconds.figures(span.seen, span.duration_s)
    local text = ("%s: %s/s, p50 %s, p99 %s, %s"):format(
      position_of(second),
      units.format_count(figures.per_s),
      units.format_ms(figures.p50_ms),
      units.format_ms(figures.p99_ms),
      units.plural(figures.failed, "error")
    )
    progress.line(text, is_due)
  end
  return { show = show }
end

return screen
