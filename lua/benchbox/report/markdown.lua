---Pages as Markdown for a pull request. Text from bundles stays text.
local pages = require("benchbox.summary.page")
local plot = require("benchbox.summary.plot")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")

local markdown = {}

markdown.OPENING = "<!-- benchbox report -->\n"

local STRONG = { bold = true, red = true, green = true }

---Beside markup, it breaks up what a forge would turn into a link or a mention.
---@param text string
---@return string
local function escape(text)
  text = terminal.clean((text:gsub("[\t\r\n]+", " "))):gsub("[\\`*_%[%]<>|~&$!]", "\\%0")
  return (text:gsub("[@#]", "%0&#8203;"):gsub("://", ":&#8203;//"):gsub("([Ww][Ww][Ww])%.", "%1&#8203;."))
end

---@param text string
---@param style? benchbox.Style
---@return string
local function styled(text, style)
  text = escape(text:match("^%s*(.*%S)") or "")
  return STRONG[style] and text ~= "" and "**" .. text .. "**" or text
end

---@param block benchbox.Block
---@return string
local function table_of(block)
  local function row_of(cells)
    local texts = {}
    for column = 1, #block.alignment do
      texts[column] = styled(pages.read_cell(cells[column] or ""))
    end
    for _, text in ipairs(cells.below or {}) do
      texts[#texts] = texts[#texts] .. "<br>" .. escape(text)
    end
    return "| " .. table.concat(texts, " | ") .. " |"
  end
  local rule = block.alignment:gsub(".", { l = "|:--", r = "|--:" }) .. "|"
  return row_of(block.header) .. "\n" .. rule .. "\n" .. table.concat(tables.map(block.rows, row_of), "\n")
end

---@type table<string, fun(block: benchbox.Block): string?>
local DRAW = {
  heading = function(block) return "### " .. escape(block.text) end,
  line = function(block) return styled(block.text, block.style) end,
  fact = function(block) return ("- **%s:** %s"):format(escape(block.label), escape(block.text)) end,
  table = table_of,
  chart = function(block)
    if block.chart.over_time then return nil end
    -- A label must not end the block.
    local lines = plot.lines(block.chart, function(_, text) return (terminal.clean(text):gsub("`", "'")) end)
    return "```text\n" .. table.concat(lines, "\n") .. "\n```"
  end,
  bars = function() return nil end,
  gap = function() return nil end,
}

---@param page benchbox.Page
---@return string
function markdown.of_page(page)
  local parts, last_kind = {}, nil
  for _, block in ipairs(page.blocks) do
    local text = DRAW[block.kind](block)
    if text then
      local separator = not last_kind and "" or block.kind == "fact" and last_kind == "fact" and "\n" or "\n\n"
      parts[#parts + 1], last_kind = separator .. text, block.kind
    end
  end
  return table.concat(parts) .. "\n"
end

---@param list benchbox.Page[]
---@return string
function markdown.render(list) return markdown.OPENING .. "\n" .. table.concat(tables.map(list, markdown.of_page), "\n") end

return markdown
