---The end of a run: the bundles through the gate, the summary from what was written, and the exit status.
local answers = require("benchbox.run.answers")
local assemble = require("benchbox.result.assemble")
local clock = require("benchbox.clock")
local compare = require("benchbox.compare")
local errors = require("benchbox.util.errors")
local exit = require("benchbox.util.exit")
local fs = require("benchbox.fs")
local gate = require("benchbox.bundle")
local interrupt = require("benchbox.interrupt")
local locality = require("benchbox.environment.locality")
local matrix = require("benchbox.compare.matrix")
local matrix_forms = require("benchbox.compare.matrix_forms")
local meter = require("benchbox.run.meter")
local output = require("benchbox.run.output")
local protect = require("benchbox.util.protect")
local reader = require("benchbox.result.read")
local render = require("benchbox.compare.render")
local statistics = require("benchbox.util.statistics")
local statuses = require("benchbox.result.status")
local summary = require("benchbox.summary")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")
local views = require("benchbox.result.view")

local report = {}

local worse = statuses.worse

local COLLECTION_SECONDS <const> = 2

---@param side benchbox.Side
---@return boolean
local function is_faulty(side)
  for _, list in ipairs({ side.problems, side.samples }) do
    for _, entry in ipairs(list) do
      if entry.problem and entry.problem.faulty then return true end
    end
  end
  for _, verdict in pairs(side.verdicts) do
    if verdict.wrong and verdict.wrong.faulty then return true end
  end
  return false
end

---@param sides benchbox.Side[]
---@param index integer
---@param facts benchbox.RunFacts
---@param args table
---@param place benchbox.Locality
---@return table bundle
---@return string path
local function assemble_side(sides, index, facts, args, place)
  local side = sides[index]
  local bundle = assemble.bundle(side, facts, place)
  if #sides > 1 then
    bundle.execution.interleaved = { group = sides[1].id, side = index, sides = #sides, label = side.label }
    bundle.execution.interleaved.order = side.run_spec.settings.in_blocks and "blocks" or nil
  end
  local sweep = side.run_spec.settings.sweep
  bundle.execution.sweep = sweep
    and { group = sweep.group, name = sweep.name, place = sweep.place, places = sweep.places }
  bundle.execution.watching = side.watching
  if args.shard then require("benchbox.result.shards").mark(bundle, side) end
  return bundle, output.path(args.output, bundle, output.suffixes(sides)[index])
end

---Puts what has been measured where the bundles will go, in case the process is killed. It never fails the run.
---@param sides benchbox.Side[]
---@param facts benchbox.RunFacts
---@param args table
function report.write_unfinished(sides, facts, args)
  if args.output == "-" or (fs.stat(args.output) or {}).kind == "other" then return end
  local unfinished = tables.map(sides, function(side)
    local stages = tables.merge(side.stages)
    stages[#stages + 1] = side.unfinished_stage and side.unfinished_stage()
    local measure_ns = stages[1] and 1e6 * statistics.sum(tables.pluck(stages, "duration_ms"))
    local durations_ns = tables.merge(side.durations_ns, { measure = measure_ns })
    return setmetatable({ stages = stages, durations_ns = durations_ns, cut_short = "unfinished" }, { __index = side })
  end)
  for index, side in ipairs(unfinished) do
    local place = locality.find(tables.merge(side.run_spec.settings.locality, { mode = "off" }))
    local ok, bundle, path = protect.call(assemble_side, unfinished, index, facts, args, place)
    local written, message = nil, bundle
    if ok then
      written, message = gate.write(bundle, path, { private = args.private })
    end
    if not written then terminal.report("warning", "the results so far could not be saved: " .. message) end
  end
end

---Any target that is elsewhere is a reason to ask where the client is.
---@param side benchbox.Side
---@return benchbox.Locality
local function find_locality(side)
  local infos = tables.map(tables.sorted_keys(side.targets), function(name) return side.targets[name].session.info end)
  return locality.find(side.run_spec.settings.locality, side.session.info, table.unpack(infos))
end

---@param side benchbox.Side
---@param facts benchbox.RunFacts
---@return benchbox.Result result For the hooks that add to the bundle before it is written.
local function draft_of(side, facts) return reader.normalize(assemble.bundle(side, facts, { source = "unavailable" })) end

---A serial run's figures are worked out from its rows, so its `value` metrics wait for those.
---@param side benchbox.Side
---@param facts benchbox.RunFacts
local function derive_serial_metrics(side, facts)
  local function figures() return views.of_serial(draft_of(side, facts)) end
  meter.derive(side, side.metrics, figures, not side.cut_short)
end

---@param result benchbox.Result
---@param extra? table
---@return table result As a scenario is given it.
local function script_view(result, extra)
  local by_name = tables.by(result.summary.metrics, "name")
  local figures = result.is_load and views.of_stage(result.reports[#result.reports]) or views.of_serial(result)
  return views.new(tables.merge(figures, extra), tables.sorted_keys(by_name), function(name) return by_name[name] end)
end

---@param side benchbox.Side
---@param facts benchbox.RunFacts
local function take_notes(side, facts)
  local is_measured = side.stages[1] or side.samples[1]
  if not (side.definition.notes and is_measured) then return end
  local ok, problem = protect.call(function()
    local result = draft_of(side, facts)
    local lines = side.definition.notes(script_view(result), side:context_for("notes")) or {}
    if type(lines) ~= "table" then errors.fault("'notes' must return a list of texts") end
    side.notes = lines[1] and tables.map(lines, function(line) return { message = tostring(line) } end)
  end)
  if not (ok or side.cut_short) then side:fail("notes", problem) end
end

---@param side benchbox.Side
---@param written { view: benchbox.Result, path?: string }
---@return integer status
local function export(side, written)
  if not (side.definition.export and side.durations_ns.measure) then return 0 end
  local given = script_view(written.view, { bundle = written.view.document, path = written.path, label = side.label })
  local ok, problem = clock.clean_up(math.huge, protect.call, side.definition.export, given, side.executor.ctx)
  if ok then return 0 end
  terminal.report("error", side:prefixed("export failed: " .. protect.describe(problem)))
  return problem.faulty and exit.USAGE or exit.FAILED
end

---@param results benchbox.Result[]
---@param args table
---@return benchbox.Lineup[]
local function line_up(results, args)
  return compare.line_up(tables.map(results, function(result)
    -- As it passed the gate, since reports are as private as the bundles.
    return { results = { result }, label = args.label and result.execution.interleaved.label }
  end))
end

---Each side against the first; and then all in one table, if there are more than two.
---@param subject benchbox.ReportSubject Gets the comparisons, and their status.
---@param sides benchbox.Side[]
---@param stream "stdout"|"stderr"
---@param args table
local function print_comparisons(subject, sides, stream, args)
  local comparisons, paint = compare.sides(subject.sides or {}, args.fail_on_regression), terminal.painter(stream)
  io[stream]:write(render.table(comparisons, paint))
  answers.report_differences(sides, stream)
  subject.comparisons, subject.status = comparisons, worse(subject.status, compare.status(comparisons, args.strict))
  subject.matrix = sides[3] and matrix.of_comparisons(comparisons)
end

---The values that a load test's errors quote, which its summary leaves out. A serial run shows them as they happen.
---@param side benchbox.Side
---@param entries { query_id?: string, detail?: string }[]
local function report_details(side, entries)
  local shown = tables.map(entries, function(entry) return not entry.query_id and entry.detail or nil end)
  for _, entry in ipairs(entries) do
    local is_new = entry.detail and not tables.find(shown, entry.detail)
    if is_new and not (side.verdicts[entry.query_id] or {}).wrong then
      terminal.report("error", side:prefixed(("query %s: %s"):format(entry.query_id, entry.detail)))
    end
  end
end

---@param sides benchbox.Side[]
---@param facts benchbox.RunFacts
---@param args table
---@return benchbox.ReportSubject subject Without results, if the scenario is too faulty to have any.
function report.conclude(sides, facts, args)
  local first = sides[1]
  if is_faulty(first) and not (first.samples[1] or first.stages[1]) then
    return { results = {}, comparisons = {}, status = exit.USAGE }
  end
  local status, written = 0, {}
  local stream = args.output == "-" and "stderr" or "stdout"
  for index, side in ipairs(sides) do
    local settings, problem = side.run_spec.settings, side.probe and side.probe.problem
    if problem and not side.cut_short then
      terminal.report("warning", side:prefixed("the link probe failed: " .. protect.describe(problem)))
    end
    clock.clean_up(math.huge, derive_serial_metrics, side, facts)
    clock.clean_up(math.huge, take_notes, side, facts)
    local bundle, path = clock.clean_up(
      COLLECTION_SECONDS,
      function() return assemble_side(sides, index, facts, args, find_locality(side)) end
    )
    if side.stages[1] then report_details(side, bundle.errors or {}) end
    local keeps_file = not settings.phases.run and output.holds_measurements(path)
    local result, message = nil, nil
    if keeps_file then
      terminal.report("warning", ("%s holds measurements and this run has none, so it is left as it is"):format(path))
    else
      result, message = gate.write(bundle, path, { private = args.private })
    end
    if not (result or keeps_file) then
      terminal.report("error", message)
      status = worse(status, exit.FAILED)
    end
    local view = reader.normalize(result or gate.sanitize(bundle))
    local options = { measured = settings.phases.run, strict = args.strict, label = side.label }
    status = worse(status, is_faulty(side) and exit.USAGE or statuses.of(view, options))
    written[index] = { path = result and path, view = view }
  end
  for _, each in ipairs(written) do
    io[stream]:write(summary.render(each.view, terminal.painter(stream), each.path ~= "-" and each.path or nil))
  end
  for index, each in ipairs(written) do
    status = worse(status, export(sides[index], each))
  end
  local results = tables.pluck(written, "view")
  local subject = { results = results, comparisons = {}, status = status } ---@type benchbox.ReportSubject
  subject.sides = (sides[2] or args.sweep) and line_up(results, args)
  if sides[2] and (first.run_spec.settings.phases.run or args.fail_on_regression) then
    print_comparisons(subject, sides, stream, args)
  end
  answers.report_saved(first, stream)
  if subject.matrix then
    io[stream]:write(matrix_forms.page(subject.matrix, subject.comparisons):text(terminal.painter(stream)))
  end
  return subject
end

---For a run that only sets up, whose failures have been reported as they came.
---@param sides benchbox.Side[]
---@return integer status
function report.status_without_bundle(sides)
  local status = 0
  for _, side in ipairs(sides) do
    status = worse(status, is_faulty(side) and exit.USAGE or (side.problems[1] or side.cut_short) and exit.FAILED or 0)
  end
  return select(2, interrupt.reason()) or status
end

return report
