local answers = require("benchbox.run.answers")
local extra_files = require("benchbox.run.extra_files")
local flags = require("benchbox.run.flags")
local fs = require("benchbox.fs")
local interrupt = require("benchbox.interrupt")
local output = require("benchbox.run.output")
local plan = require("benchbox.run.plan_sides")
local privacy = require("benchbox.privacy")
local protect = require("benchbox.util.protect")
local report = require("benchbox.run.report")
local run = require("benchbox.run")
local submission = require("benchbox.run.submission")
local system = require("benchbox.system")
local watch = require("benchbox.run.watch")

local function keep_this_machine_private()
  privacy.identifier("host", system.describe().hostname)
  privacy.identifier("user", os.getenv("USER"))
  privacy.identifier("path", os.getenv("HOME"))
  privacy.identifier("path", (fs.real_path(".")))
end

---@type benchbox.Command
return {
  summary = "Run a scenario and write its bundle",
  examples = {
    "benchbox tpch",
    "benchbox tpch --scale 1 -p postgres://me@localhost/bench",
    "benchbox queries.sql -p sqlite:app.db --iterations 10",
    "benchbox tpcb -p postgres:///bench --connections 16 --duration 30s",
    "benchbox scenario.lua -p postgres://old-host/app --vs postgres://new-host/app",
    "benchbox tpch -p sqlite --vs duckdb --vs postgres:///bench --report engines.html",
    "benchbox tpcb -p postgres:///bench --sweep connections=1,4,16,64",
  },

  configure = function(parser)
    parser:usage("Usage: benchbox [run] SCENARIO [options]")
    parser
      :argument("scenario", "A .lua file, a .sql file, a folder of them, or a built-in ('benchbox list').")
      :argname("SCENARIO")
    flags.declare(parser)
  end,

  run = function(args)
    protect.verbose = args.verbose
    io.output(io.stderr) -- A scenario's io.write must not get into a bundle on standard output.
    flags.convert(args)
    keep_this_machine_private()
    interrupt.catch(args.max_time)
    if args.sweep then return require("benchbox.run.sweep").run(args) end
    local sides = plan.sides(args)
    if args.dry_run then
      for _, each in ipairs(sides) do
        require("benchbox.run.dry").run(each)
      end
      return 0
    end
    answers.prepare(sides, args)
    if args.only_sets_up and not (args.output or args.report[1]) then
      local finish_watching = watch.prepare(sides, args, extra_files.check(args))()
      run.execute(sides, function() end)
      finish_watching()
      local status = report.status_without_bundle(sides)
      if status == 0 then io.stderr:write("done\n") end
      return status
    end
    args.output = args.output or "results/"
    output.check(args.output, output.suffixes(sides))
    local files = extra_files.check(args, output.suffixes(sides))
    local finish_watching = watch.prepare(sides, args, files)()
    submission.note_scale(sides)
    local facts = run.execute(sides, function(so_far) report.write_unfinished(sides, so_far, args) end)
    finish_watching()
    local subject = report.conclude(sides, facts, args)
    local status = subject.results[1] and files:write_reports(subject) or subject.status
    return select(2, interrupt.reason()) or status
  end,
}
