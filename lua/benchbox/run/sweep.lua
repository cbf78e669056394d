---A run for each value of --sweep, and then one table. Every run is checked before the first starts.
local answers = require("benchbox.run.answers")
local dry = require("benchbox.run.dry")
local exit = require("benchbox.util.exit")
local extra_files = require("benchbox.run.extra_files")
local interrupt = require("benchbox.interrupt")
local output = require("benchbox.run.output")
local plan = require("benchbox.run.plan_sides")
local report = require("benchbox.run.report")
local run = require("benchbox.run")
local scaling = require("benchbox.compare.scaling")
local statuses = require("benchbox.result.status")
local swept = require("benchbox.run.swept")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")
local watch = require("benchbox.run.watch")

local sweep = {}

local UNFIT_FLAGS = { "shard", "start-at", "save-answers" }

---@class (private) benchbox.PlannedStep
---@field args table
---@field sides benchbox.Side[]
---@field start_watching? fun(): fun()

---@param args table
---@param setting benchbox.Swept
---@return benchbox.PlannedStep[]
local function plan_steps(args, setting)
  local suffixes, group =
    output.distinct(
      tables.map(setting.values, function(_, place) return setting.name .. "_" .. swept.shown(setting, place) end)
    ),
    nil
  return tables.map(setting.values, function(_, place)
    local own = swept.apply(setting, place, args)
    local sides = plan.sides(own)
    swept.check_reached(setting, place, sides)
    group = group or sides[1].id
    for _, side in ipairs(sides) do
      side.run_spec.settings.sweep =
        { group = group, name = setting.name, place = place, places = #setting.values, suffix = suffixes[place] }
    end
    return { args = own, sides = sides }
  end)
end

---@param steps benchbox.PlannedStep[]
---@param args table
---@return benchbox.ExtraFiles
local function check_outputs(steps, args)
  local suffixes = {}
  for _, step in ipairs(steps) do
    local own = output.suffixes(step.sides)
    tables.append(suffixes, own)
  end
  output.check(args.output, suffixes)
  local files = extra_files.check(args, suffixes)
  for _, step in ipairs(steps) do
    answers.prepare(step.sides, step.args)
    step.start_watching =
      watch.prepare(step.sides, step.args, files:suffixed(step.sides[1].run_spec.settings.sweep.suffix))
  end
  return files
end

---@param step benchbox.PlannedStep
---@return benchbox.ReportSubject
local function run_step(step)
  local finish_watching = assert(step.start_watching)()
  local ok, facts = pcall(
    run.execute,
    step.sides,
    function(so_far) report.write_unfinished(step.sides, so_far, step.args) end
  )
  finish_watching()
  if ok then return report.conclude(step.sides, facts, step.args) end
  if not exit.is(facts) then error(facts, 0) end
  -- It could not start, which must not cost the table of the others.
  local problem = facts --[[@as benchbox.Exit]]
  terminal.report("error", problem)
  return { results = {}, comparisons = {}, status = interrupt.reason() and exit.FAILED or problem.status }
end

---@param args table
---@return integer status
function sweep.run(args)
  for _, flag in ipairs(UNFIT_FLAGS) do
    if args[flag:gsub("-", "_")] then exit.usage("--sweep makes several runs, so it takes no --%s", flag) end
  end
  if args.only_sets_up then exit.usage("--sweep needs something to measure, and this command only prepares") end
  args.output, args.source = args.output or "results/", plan.source(args)
  local setting = swept.resolve(args)
  local steps, paint = plan_steps(args, setting), terminal.painter("stdout")
  local files = not args.dry_run and check_outputs(steps, args)
  local subject, done, is_stopped = { results = {}, comparisons = {}, status = 0 }, {}, false
  for place, step in ipairs(steps) do
    local own = { results = {}, comparisons = {} } ---@type benchbox.ReportSubject
    if not (is_stopped or interrupt.reason()) then
      local title = ("%s=%s (%d of %d)"):format(setting.name, swept.shown(setting, place), place, #steps)
      io.stdout:write(files and "\n" or "-- ", paint("bold", title), "\n"):flush()
      if not files then tables.map(step.sides, dry.run) end
      own = files and run_step(step) or own
    end
    -- A run without a bundle reached no server or has a faulty scenario, as would the next.
    is_stopped = files and not own.results[1]
    subject.status = statuses.worse(subject.status, own.status or files and exit.FAILED or 0)
    tables.append(subject.results, own.results)
    local value = swept.shown(setting, place, own.results[1])
    done[place], step.sides = { value = value, sides = own.sides or {}, comparisons = own.comparisons }, {}
  end
  if not (files and subject.results[1]) then return select(2, interrupt.reason()) or subject.status end
  if not args.phases or args.phases.run then
    subject.scaling = scaling.of(setting.name, done)
    io.stdout:write(scaling.page(subject.scaling):text(paint))
  end
  local status = files:write_reports(subject)
  return select(2, interrupt.reason()) or status
end

return sweep
