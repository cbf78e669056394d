---Results and comparisons as a file, in the format that its name asks for.
local compare = require("benchbox.compare")
local data = require("benchbox.report.data")
local html = require("benchbox.report.html")
local json = require("benchbox.json")
local markdown = require("benchbox.report.markdown")
local matrix_forms = require("benchbox.compare.matrix_forms")
local outcome = require("benchbox.report.outcome")
local pages = require("benchbox.summary.page")
local render = require("benchbox.compare.render")
local scaling = require("benchbox.compare.scaling")
local summary = require("benchbox.summary")
local tables = require("benchbox.util.tables")
local wording = require("benchbox.compare.wording")

local report = {}

---@class benchbox.ReportSubject
---@field results benchbox.Result[]
---@field comparisons benchbox.Comparison[]
---@field sides? benchbox.Lineup[] Of a run's results.
---@field matrix? benchbox.Matrix
---@field scaling? benchbox.Scaling Then the comparisons are those of its steps.
---@field status? integer The command's exit status, if it judged them.

---@class benchbox.ReportFormat
---@field openings string[] A file that we wrote starts with one of these.
---@field render fun(subject: benchbox.ReportSubject): string

---@param subject benchbox.ReportSubject
---@return benchbox.Page[]
local function pages_of(subject)
  local found, list = outcome.of(subject), {}
  if found.findings[1] then
    list[1] = pages.new()
    outcome.add(list[1], found)
  end
  local overview = subject.scaling and scaling.page(subject.scaling)
    or subject.matrix and matrix_forms.page(subject.matrix, subject.comparisons)
  list[#list + 1] = overview
  for _, part in ipairs(outcome.parts(subject)) do
    local own = tables.map(part.comparisons, function(compared) return render.page({ compared }) end)
    for _, result in ipairs(part.results) do
      own[#own + 1] = summary.page(result, true)
    end
    for _, page in ipairs(own) do
      page.blocks[1].text, page.is_folded = part.prefix .. page.blocks[1].text, overview ~= nil
      list[#list + 1] = page
    end
  end
  return list
end

---@param subject benchbox.ReportSubject
---@return string
local function title_of(subject)
  return subject.scaling and scaling.title(subject.scaling)
    or subject.matrix and matrix_forms.title(subject.matrix)
    or subject.comparisons[1] and wording.heading(subject.comparisons[1])
    or summary.title(subject.results[1])
end

---@type table<string, benchbox.ReportFormat>
local FORMATS = {
  md = { openings = { markdown.OPENING }, render = function(subject) return markdown.render(pages_of(subject)) end },
  html = {
    openings = { html.OPENING },
    render = function(subject) return html.render(pages_of(subject), title_of(subject)) end,
  },
  json = {
    openings = { '{\n  "benchbox_report": ' },
    render = function(subject)
      return json.encode({
        benchbox_report = 1,
        outcome = outcome.of(subject).status,
        results = json.array(tables.map(subject.results, data.of)),
        comparison = subject.comparisons[1] and compare.data(subject.comparisons) or json.null,
        matrix = subject.matrix and matrix_forms.data(subject.matrix) or json.null,
        sweep = subject.scaling and scaling.data(subject.scaling) or json.null,
      })
    end,
  },
  csv = {
    openings = { render.CSV_HEADER, data.CSV_HEADER, matrix_forms.CSV_HEADER, scaling.CSV_HEADER },
    render = function(subject)
      return subject.scaling and scaling.csv(subject.scaling)
        or subject.matrix and matrix_forms.csv(subject.matrix)
        or subject.comparisons[1] and render.csv(subject.comparisons)
        or data.csv(subject.results)
    end,
  },
}

---@param path string
---@return benchbox.ReportFormat?
function report.format_of(path) return FORMATS[path:lower():match("%.(%w+)$")] end

return report
