local compare = require("benchbox.compare")
local exit = require("benchbox.util.exit")
local extra_files = require("benchbox.run.extra_files")
local gate = require("benchbox.compare.gate")
local json = require("benchbox.json")
local labels = require("benchbox.compare.labels")
local markdown = require("benchbox.report.markdown")
local matrix = require("benchbox.compare.matrix")
local matrix_forms = require("benchbox.compare.matrix_forms")
local render = require("benchbox.compare.render")
local runs = require("benchbox.compare.runs")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")
local wording = require("benchbox.compare.wording")

---@param args table
---@return benchbox.Lineup[]
local function read_sides(args)
  local paths, given, wanted = { args.baseline, table.unpack(args.others) }, labels.read(args.label or "")
  if args.label and not given then exit.usage("--label must be %s, not '%s'", wanted, args.label) end
  labels.check_count(given, #paths)
  return compare.line_up(
    tables.map(
      paths,
      function(path, index) return { results = runs.read(path), path = path, label = (given or {})[index] } end
    )
  )
end

---CSV has no place for them.
---@param comparisons benchbox.Comparison[]
local function report_notes(comparisons)
  for _, compared in ipairs(comparisons) do
    for _, note in ipairs(wording.notes(compared)) do
      local label = note.style == "red" and "error" or note.style == "yellow" and "warning" or "note"
      local text = ("%s against %s: %s"):format(compared.b.name, compared.a.name, note.text)
      if note.style or note.label == "Left out" or note.label == "Baseline" then terminal.report(label, text) end
    end
  end
end

---@type benchbox.Command
return {
  summary = "Say whether results really differ",
  examples = {
    "benchbox compare before.json after.json",
    "benchbox compare main-runs/ branch-runs/ --fail-on-regression 10%",
    "benchbox compare a.json b.json c.json --matrix --markdown",
  },

  configure = function(parser)
    parser:argument("baseline", "A bundle, or a folder of repeated runs."):argname("A")
    parser:argument("others", "Each is compared with A."):argname("B"):args("+")
    parser:mutex(
      parser:flag("--json", "Print JSON."),
      parser:flag("--markdown", "Print Markdown, as for a pull request."),
      parser:flag("--csv", "Print CSV; warnings go to standard error.")
    )
    parser:flag("--matrix", "One table of queries by sides, with totals, load times and sizes.")
    parser:option("--label", "A name for each side. The default is what differs."):argname("A,B,...")
    extra_files.declare_report(parser)
    parser
      :option("--fail-on-regression", "Exit 3 if a query is slower by more than this, is missing, or has more errors.")
      :argname("10%")
    parser:flag(
      "--strict",
      "Also exit 3 for an undecided gate, differing or unchecked answers, a missed rate or a busy client."
    )
  end,

  run = function(args)
    local limit, wanted = gate.read_limit(args.fail_on_regression or "")
    if args.fail_on_regression and not limit then
      exit.usage("--fail-on-regression must be %s, not '%s'", wanted, args.fail_on_regression)
    end
    local files = extra_files.check(args)
    local sides = read_sides(args)
    local comparisons = compare.sides(sides, limit)
    local found = args.matrix and matrix.of_comparisons(comparisons) or nil
    local page = found and matrix_forms.page(found, comparisons) or render.page(comparisons)
    io.stdout:write(
      args.json
          and json.encode(tables.merge(compare.data(comparisons), { matrix = found and matrix_forms.data(found) }))
        or args.markdown and markdown.of_page(page)
        or args.csv and (found and matrix_forms.csv(found) or render.csv(comparisons))
        or page:text(terminal.painter("stdout"))
    )
    if args.csv then report_notes(comparisons) end
    for _, compared in ipairs(args.strict and comparisons or {}) do
      for _, doubt in ipairs(compare.doubts(compared)) do
        terminal.report("error", ("--strict, %s against %s: %s"):format(compared.b.name, compared.a.name, doubt))
      end
    end
    local status = compare.status(comparisons, args.strict)
    return files:write_reports({ results = {}, comparisons = comparisons, matrix = found, status = status })
  end,
}
