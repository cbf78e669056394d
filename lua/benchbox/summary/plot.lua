---Charts: their axes, and how one is drawn in characters.
local plot = {}

local WIDTH <const>, HEIGHT <const> = 48, 8
---Values that span more than this factor get a logarithmic axis.
local WIDE_SPAN <const> = 20

---@alias benchbox.ChartPoint { x: number, y: number?, label: string? } Without `y`, a break in the line.

---@class benchbox.Chart
---@field title string
---@field format_x fun(value: number): string
---@field format_y fun(value: number): string
---@field lines { name: string, points: benchbox.ChartPoint[], symbol?: string }[] With a symbol, each point is marked.
---@field ticks? { x: number, label: string }[] The only places along x, which then spans just these.
---@field marks? { x: number, label: string }[] Moments, such as events.
---@field over_time? boolean Only a picture has room for it.

---@class benchbox.Axis
---@field share fun(value: number): number From 0 to 1.
---@field value fun(share: number): number
---@field logarithmic boolean

---@param most number
---@return number bound At least that, and with quarters that are round.
local function round_end(most)
  local unit = 10 ^ math.floor(math.log(most, 10))
  for _, factor in ipairs({ 1, 1.2, 1.6, 2, 3, 4, 6, 8 }) do
    if factor * unit >= most then return factor * unit end
  end
  return 10 * unit
end

---@param least number
---@param most number
---@return benchbox.Axis
local function logarithmic(least, most)
  return {
    share = function(value) return math.log(value / least) / math.log(most / least) end,
    value = function(share) return least * (most / least) ^ share end,
    logarithmic = true,
  }
end

---@param ticks { x: number }[]
---@return benchbox.Axis
local function axis_of_ticks(ticks)
  local least, most = math.huge, -math.huge
  for _, tick in ipairs(ticks) do
    least, most = math.min(least, tick.x), math.max(most, tick.x)
  end
  if least > 0 and most > least * WIDE_SPAN then return logarithmic(least, most) end
  local span = most > least and most - least or 1
  return {
    share = function(value) return (value - least) / span end,
    value = function(share) return least + span * share end,
    logarithmic = false,
  }
end

---@param chart benchbox.Chart
---@param across benchbox.Axis
---@param width integer In characters.
---@return { share: number, start: integer, label: string }[] ticks From the left; those whose labels have room.
function plot.ticks(chart, across, width)
  local ticks, kept, free = table.move(chart.ticks, 1, #chart.ticks, 1, {}), {}, 0
  table.sort(ticks, function(a, b) return a.x < b.x end)
  for _, tick in ipairs(ticks) do
    local share, length = across.share(tick.x), utf8.len(tick.label) or #tick.label
    local start = math.max(math.min(math.floor(share * (width - 1) + 0.5) - length // 2, width - length), 0)
    if start >= free then
      kept[#kept + 1], free = { share = share, start = start, label = tick.label }, start + length + 1
    end
  end
  return kept
end

---@param chart benchbox.Chart
---@param name "x"|"y"
---@return benchbox.Axis
function plot.axis(chart, name)
  if name == "x" and chart.ticks then return axis_of_ticks(chart.ticks) end
  local least, most = math.huge, 0.0
  for _, line in ipairs(chart.lines) do
    for _, point in ipairs(line.points) do
      least, most = math.min(least, point[name] or least), math.max(most, point[name] or most)
    end
  end
  if name == "y" and least > 0 and most > least * WIDE_SPAN then return logarithmic(least, most) end
  most = most > 1e-12 and most < 1e300 and round_end(most) or 1
  return {
    share = function(value) return math.min(math.max(value / most, 0), 1) end,
    value = function(share) return most * share end,
    logarithmic = false,
  }
end

---@param chart benchbox.Chart
---@param up benchbox.Axis
---@return string
function plot.title(chart, up)
  local across = chart.ticks and axis_of_ticks(chart.ticks).logarithmic
  local note = across and (up.logarithmic and "both axes logarithmic" or "logarithmic across")
    or up.logarithmic and "logarithmic"
  return chart.title .. (note and (" (%s)"):format(note) or "")
end

---Each point is its label. Those that fall on one spot stand side by side.
---@param chart benchbox.Chart
---@param across benchbox.Axis
---@param up benchbox.Axis
---@return string[] rows From the bottom.
local function draw_points(chart, across, up)
  local spots, rows = {}, {}
  for _, line in ipairs(chart.lines) do
    for _, point in ipairs(line.points) do
      local row = point.y and math.floor(up.share(point.y) * (HEIGHT - 1) + 1.5) or 0
      spots[row] = spots[row] or {}
      table.insert(
        spots[row],
        { column = math.floor(across.share(point.x) * (WIDTH - 1) + 0.5), point.label or line.symbol or "*" }
      )
    end
  end
  for row = 1, HEIGHT do
    local own, text = spots[row] or {}, ""
    table.sort(own, function(a, b) return a.column < b.column or a.column == b.column and a[1] < b[1] end)
    for _, spot in ipairs(own) do
      local room = spot.column - #text
      text = text .. (room <= 0 and text ~= "" and "," or (" "):rep(room)) .. spot[1]
    end
    rows[row] = text
  end
  return rows
end

---@param chart benchbox.Chart
---@param paint benchbox.Paint
---@return string[]
function plot.lines(chart, paint)
  local across, up = plot.axis(chart, "x"), plot.axis(chart, "y")
  local top, bottom, right = chart.format_y(up.value(1)), chart.format_y(up.value(0)), chart.format_x(across.value(1))
  local margin = math.max(utf8.len(top) or 0, utf8.len(bottom) or 0)
  local function padded(text) return (" "):rep(margin - utf8.len(text)) .. text end
  local rows, lines = draw_points(chart, across, up), { paint("dim", plot.title(chart, up)) }
  for row = HEIGHT, 1, -1 do
    local tick = row == HEIGHT and top or row == 1 and bottom
    lines[#lines + 1] = paint("dim", padded(tick or "") .. (tick and " ┤" or " │")) .. paint("cyan", rows[row])
  end
  lines[#lines + 1] = paint("dim", padded("") .. " └" .. ("─"):rep(WIDTH))
  local below, keys = chart.ticks and "" or "0" .. (" "):rep(WIDTH - 1 - utf8.len(right)) .. right, {}
  for _, tick in ipairs(chart.ticks and plot.ticks(chart, across, WIDTH) or {}) do
    below = below .. (" "):rep(tick.start - (utf8.len(below) or #below)) .. tick.label
  end
  lines[#lines + 1] = paint("dim", padded("") .. "  " .. below)
  for _, line in ipairs(chart.lines) do
    keys[#keys + 1] = line.symbol
        and line.symbol ~= "*"
        and line.symbol ~= line.name
        and line.symbol .. ": " .. line.name
      or nil
  end
  lines[#lines + 1] = keys[1] and paint("dim", padded("") .. "  " .. table.concat(keys, "   "))
  return lines
end

return plot
