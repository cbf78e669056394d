local exit = require("benchbox.util.exit")
local extra_files = require("benchbox.run.extra_files")
local json = require("benchbox.json")
local plan_tree = require("benchbox.summary.plan_tree")
local reader = require("benchbox.result.read")
local summary = require("benchbox.summary")
local terminal = require("benchbox.util.terminal")

---@type benchbox.Command
return {
  summary = "Print a bundle's summary",
  examples = { "benchbox show results/run.json", "benchbox show old.json --json | jq .environment" },

  configure = function(parser)
    parser:argument("file", "A bundle of schema 2.x."):argname("FILE")
    parser:flag("--json", "Print the whole bundle, with what older ones lack filled in.")
    parser:option("--plan", "Draw that query's plan, which a run keeps with --explain."):argname("ID")
    extra_files.declare_report(parser)
  end,

  run = function(args)
    if args.plan and args.json then exit.usage("--plan and --json cannot be combined; the JSON has every plan") end
    local files = extra_files.check(args)
    local result = exit.unless(reader.read(args.file))
    local paint = terminal.painter("stdout")
    io.stdout:write(
      args.plan and plan_tree.page(result, args.plan):text(paint)
        or args.json and json.encode(result.document)
        or summary.render(result, paint, args.file)
    )
    return files:write_reports({ results = { result }, comparisons = {} })
  end,
}
