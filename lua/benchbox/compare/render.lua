---Comparisons as a page, or as CSV.
local compare = require("benchbox.compare")
local pages = require("benchbox.summary.page")
local spreadsheet = require("benchbox.summary.spreadsheet")
local wording = require("benchbox.compare.wording")

local render = {}

local CSV_COLUMNS = { "side", "id", "unit", "a", "b", "ratio", "low", "high", "verdict", "reason" }

render.CSV_HEADER = spreadsheet.header(CSV_COLUMNS)

---@param comparisons benchbox.Comparison[]
---@return benchbox.Page
function render.page(comparisons)
  local page = pages.new()
  for _, compared in ipairs(comparisons) do
    page:heading(wording.heading(compared))
    page:gap()
    for _, cells_of in ipairs({ wording.cells, wording.metric_cells }) do
      local header, rows = cells_of(compared)
      if rows[1] then page:table(header, rows, "lrrrrl") end
    end
    for _, note in ipairs(wording.notes(compared)) do
      page:fact(note.label, note.text, note.style)
    end
  end
  return page
end

---@param comparisons benchbox.Comparison[]
---@param paint benchbox.Paint
---@return string
function render.table(comparisons, paint) return render.page(comparisons):text(paint) end

---@param comparisons benchbox.Comparison[]
---@return string
function render.csv(comparisons)
  local lines = { render.CSV_HEADER }
  for _, compared in ipairs(comparisons) do
    local data = compare.data({ compared })
    for _, rows in ipairs({ data.queries, data.geometric_means, data.metrics }) do
      for _, row in ipairs(rows) do
        lines[#lines + 1] = spreadsheet.line(CSV_COLUMNS, row)
      end
    end
  end
  return table.concat(lines)
end

return render
