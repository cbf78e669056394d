---Pages as one HTML file, which holds no script and fetches nothing.
local embedded = require("benchbox.embedded")
local pages = require("benchbox.summary.page")
local plot = require("benchbox.summary.plot")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")

local html = {}

html.OPENING = "<!doctype html>\n<!-- benchbox report -->\n"

local DOCUMENT <const> = [[
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>%s</title>
<style>
%s</style>
</head>
<body>
%s
</body>
</html>
]]

local ENTITIES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;", ["'"] = "&#39;" }
local WIDTH <const>, HEIGHT <const> = 460, 200
local LEFT <const>, RIGHT <const>, TOP <const>, BOTTOM <const> = 64, 430, 18, 176
local COLOURS <const> = 8 -- As many as the style sheet has.
local CHARACTERS_ACROSS <const> = 52
local MOST_MARK_LABELS <const> = 6

---@param text string
---@return string
local function escape(text) return (terminal.clean(text):gsub("[&<>\"']", ENTITIES)) end

---@param name string
---@param class? string
---@param text string
---@return string
local function element(name, class, text)
  return ("<%s%s>%s</%s>"):format(
    name,
    class and class ~= "" and (' class="%s"'):format(class) or "",
    escape(text),
    name
  )
end

---@param series integer
---@return string
local function colour_of(series) return "line-" .. (series - 1) % COLOURS + 1 end

---@param panel benchbox.Bars
---@return string
local function bars_of(panel)
  local most = math.max(0, table.unpack(tables.pluck(panel.bars, "value")))
  local rows = tables.map(panel.bars, function(bar)
    local share = bar.value and (most > 0 and bar.value / most or 0)
    local shape = share and ('<i class="%s" style="--share:%.4f"></i>'):format(colour_of(bar.series), share) or ""
    local text = element("span", bar.style or not share and "dim" or nil, bar.text)
    return ("%s<div>%s%s</div>"):format(element("span", nil, bar.name), shape, text)
  end)
  return ('<figure>%s<div class="bars">%s</div></figure>'):format(
    element("figcaption", nil, panel.title),
    table.concat(rows)
  )
end

---@param block benchbox.Block
---@return string
local function table_of(block)
  local function row_of(name, cells)
    local parts = {}
    for column = 1, #block.alignment do
      local text, style = pages.read_cell(cells[column] or "")
      local classes = { style } ---@type string[]
      classes[#classes + 1] = block.alignment:sub(column, column) == "r" and "number" or nil
      local shade = type(cells[column]) == "table" and cells[column].shade
      classes[#classes + 1] = shade and "shade-" .. shade or nil
      parts[column] = element(name, table.concat(classes, " "), text)
    end
    for _, text in ipairs(cells.below or {}) do
      parts[#parts + 1] = ('</tr>\n<tr class="below"><td colspan="%d">%s</td>'):format(#block.alignment, escape(text))
    end
    return (cells.opens_part and '<tr class="part">' or "<tr>") .. table.concat(parts) .. "</tr>\n"
  end
  local body = table.concat(tables.map(block.rows, function(cells) return row_of("td", cells) end))
  return ('<div class="table"><table>\n%s%s</table></div>'):format(row_of("th", block.header), body)
end

---@param chart benchbox.Chart
---@return string
local function figure_of(chart)
  local across, up, shapes, keys = plot.axis(chart, "x"), plot.axis(chart, "y"), {}, {}
  local function x_of(share) return LEFT + share * (RIGHT - LEFT) end
  local function y_of(share) return BOTTOM - share * (BOTTOM - TOP) end
  local function add(format, ...) shapes[#shapes + 1] = format:format(...) end
  local function label(x, y, anchor, text)
    add('<text x="%.1f" y="%.1f" text-anchor="%s">%s</text>', x, y, anchor, escape(text))
  end
  for share = 0, 1, 0.25 do
    add('<path class="grid" d="M%d %.1fH%d"/>', LEFT, y_of(share), RIGHT)
    label(LEFT - 6, y_of(share) + 4, "end", chart.format_y(up.value(share)))
    if not chart.ticks then label(x_of(share), BOTTOM + 16, "middle", chart.format_x(across.value(share))) end
  end
  for _, tick in ipairs(chart.ticks and plot.ticks(chart, across, CHARACTERS_ACROSS) or {}) do
    label(
      x_of(tick.share),
      BOTTOM + 16,
      #tick.label > 8 and (tick.share == 0 and "start" or tick.share == 1 and "end") or "middle",
      tick.label
    )
  end
  for index, mark in ipairs(chart.marks or {}) do
    local x = x_of(across.share(mark.x))
    add('<path class="mark" d="M%.1f %dV%d"><title>%s</title></path>', x, TOP, BOTTOM, escape(mark.label))
    if index <= MOST_MARK_LABELS then label(x, TOP - 6, "middle", mark.label) end
  end
  for index, line in ipairs(chart.lines) do
    local steps, is_drawing = {}, false
    for _, point in ipairs(line.points) do
      if point.y then
        local x, y = x_of(across.share(point.x)), y_of(up.share(point.y))
        if point.label then
          add('<circle cx="%.1f" cy="%.1f" r="4"/>', x, y)
          label(x, y - 8, "middle", point.label)
        else
          steps[#steps + 1] = (is_drawing and "L%.1f %.1f" or "M%.1f %.1fh0"):format(x, y)
          if line.symbol then add('<circle class="dot %s" cx="%.1f" cy="%.1f" r="3.5"/>', colour_of(index), x, y) end
        end
      end
      is_drawing = point.y ~= nil
    end
    add('<path class="line %s" d="%s"/>', colour_of(index), table.concat(steps))
    keys[index] = chart.lines[2] and element("span", colour_of(index), line.name)
  end
  local title = escape(plot.title(chart, up))
  local frame =
    '<figure><figcaption>%s <div>%s</div></figcaption><svg role="img" aria-label="%s" viewBox="0 0 %d %d">%s</svg></figure>'
  return frame:format(title, table.concat(keys, " "), title, WIDTH, HEIGHT, table.concat(shapes))
end

---@param page benchbox.Page
---@return string
local function section_of(page)
  local parts, label = {}, nil
  for _, block in ipairs(page.blocks) do
    if label and not block.label then parts[#parts + 1] = "</dl>" end
    if block.label and not label then parts[#parts + 1] = "<dl>" end
    if block.label and block.label ~= label then parts[#parts + 1] = element("dt", nil, block.label) end
    parts[#parts + 1] = block.kind == "table" and table_of(block)
      or block.panels and '<div class="panels">' .. table.concat(tables.map(block.panels, bars_of)) .. "</div>"
      or block.chart and figure_of(block.chart)
      or block.text and element(({ heading = "h2", line = "p", fact = "dd" })[block.kind], block.style, block.text)
    label = block.label
  end
  parts[#parts + 1] = label and "</dl>"
  if page.is_folded then
    parts[1], parts[#parts + 1] = "<details>" .. element("summary", nil, page.blocks[1].text), "</details>"
  end
  return "<section>\n" .. table.concat(parts, "\n") .. "\n</section>"
end

---@param list benchbox.Page[]
---@param title string
---@return string
function html.render(list, title)
  local style = assert(embedded.read("lua/benchbox/report/style.css"))
  return html.OPENING .. DOCUMENT:format(escape(title), style, table.concat(tables.map(list, section_of), "\n"))
end

return html
