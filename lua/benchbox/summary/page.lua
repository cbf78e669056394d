---What a summary or a comparison says, apart from how it is drawn: as text here, or by benchbox.report.
local plot = require("benchbox.summary.plot")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")

local pages = {}

---@class benchbox.Row
---@field [integer] benchbox.Cell
---@field below? string[] Lines of text that go with it.
---@field opens_part? boolean A picture draws a rule above it.

---One figure of several sides. A bar without a value has only its text.
---@class benchbox.Bars
---@field title string
---@field bars { name: string, series: integer, value?: number, text: string, style?: benchbox.Style }[]

---@class benchbox.Block
---@field kind "heading"|"line"|"fact"|"table"|"chart"|"bars"|"gap"
---@field text? string
---@field style? benchbox.Style
---@field label? string Of a fact.
---@field header? string[] This and the next two are of a table.
---@field rows? benchbox.Row[]
---@field alignment? string "l" or "r" for each column.
---@field chart? benchbox.Chart
---@field panels? benchbox.Bars[]

---@class benchbox.Page
---@field blocks benchbox.Block[]
---@field detailed boolean It is for a report, which has room for more than a screen has.
---@field is_folded? boolean A picture shows only its heading, until it is opened.
local Page = {}
Page.__index = Page

---@param detailed? boolean
---@return benchbox.Page
function pages.new(detailed) return setmetatable({ blocks = {}, detailed = detailed or false }, Page) end

---@param text string
---@return string
local function one_line(text) return (text:gsub("[\t\r\n]%s*", " ")) end

---@param text string
function Page:heading(text) table.insert(self.blocks, { kind = "heading", text = one_line(text) }) end

---@param style benchbox.Style?
---@param format string
---@param ... any
function Page:line(style, format, ...)
  table.insert(self.blocks, { kind = "line", text = one_line(format:format(...)), style = style })
end

function Page:gap() table.insert(self.blocks, { kind = "gap" }) end

---@param label string A screen shows it once for facts in a row.
---@param text string
---@param style? benchbox.Style
function Page:fact(label, text, style)
  table.insert(self.blocks, { kind = "fact", label = label, text = one_line(text), style = style })
end

---@param header string[]
---@param rows benchbox.Row[]|benchbox.Cell[][]
---@param alignment string
function Page:table(header, rows, alignment)
  table.insert(self.blocks, { kind = "table", header = header, rows = rows, alignment = alignment })
end

---@param chart benchbox.Chart
function Page:chart(chart) table.insert(self.blocks, { kind = "chart", chart = chart }) end

---Only a picture shows them, so they must repeat what a table says.
---@param panels benchbox.Bars[]
function Page:bars(panels) table.insert(self.blocks, { kind = "bars", panels = panels }) end

---@param paint benchbox.Paint
---@return string
function Page:text(paint)
  local lines, label = {}, nil
  local function gap() lines[#lines + 1] = lines[#lines] ~= "" and "" or nil end
  local function set_apart(own)
    gap()
    for _, line in ipairs(own) do
      lines[#lines + 1] = "  " .. line
    end
    gap()
  end
  for _, block in ipairs(self.blocks) do
    if block.kind == "table" then
      local titles = tables.map(block.header, function(title) return { title, style = "dim" } end)
      local rows, own = table.move(block.rows, 1, #block.rows, 2, { titles }), {}
      for index, line in ipairs(terminal.columns(rows, block.alignment, paint)) do
        own[#own + 1] = line
        for _, text in ipairs(rows[index].below or {}) do
          own[#own + 1] = "    " .. paint("cyan", one_line(text))
        end
      end
      set_apart(own)
    elseif block.kind == "chart" then
      set_apart(plot.lines(block.chart, paint))
    elseif block.kind == "fact" then
      local margin = ("%-11s"):format(block.label ~= label and block.label or "")
      lines[#lines + 1] = paint("dim", margin) .. paint(block.style, block.text)
    elseif block.kind ~= "bars" then
      if block.kind ~= "line" then gap() end
      lines[#lines + 1] = block.text and paint(block.kind == "heading" and "bold" or block.style, block.text)
    end
    label = block.label
  end
  return table.concat(lines, "\n") .. "\n"
end

---@param cell benchbox.Cell
---@return string text
---@return benchbox.Style? style
function pages.read_cell(cell)
  if type(cell) == "table" then return cell[1], cell.style end
  return cell
end

return pages
