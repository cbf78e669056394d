local bundle = require("benchbox.bundle")
local exit = require("benchbox.util.exit")
local reader = require("benchbox.result.read")
local submission = require("benchbox.run.submission")
local terminal = require("benchbox.util.terminal")

---@param file string
---@param problems string[]
---@param praise string What a file with no problems is called.
---@return boolean passed
local function print_verdict(file, problems, praise)
  local paint = terminal.painter("stdout")
  for _, problem in ipairs(problems) do
    terminal.report("error", problem)
  end
  local verdict = #problems == 0 and paint("green", praise) or paint("red", "invalid")
  io.stdout:write(paint(nil, file), ": ", verdict, "\n"):flush()
  return #problems == 0
end

---@type benchbox.Command
return {
  summary = "Check bundles against the schema, or as a results host would",
  examples = { "benchbox validate results/", "benchbox validate --submission --require-manifest bundles/" },
  configure = function(parser)
    parser:argument("file", "A bundle, or a folder of them."):args("+")
    parser:flag("--submission", "Also apply the rules for publishing, the privacy scan and the manifest's hashes.")
    parser:flag("--require-manifest", "With --submission, refuse a bundle that has no manifest.")
    parser:flag("--strict", "With --submission, refuse what the BenchBox project would, instead of warning.")
  end,
  run = function(args)
    if args.require_manifest and not args.submission then exit.usage("--require-manifest needs --submission") end
    if args.strict and not args.submission then exit.usage("--strict needs --submission") end
    local files, status = reader.find(args.file), 0
    if #files == 0 then exit.fatal("no bundles in %s", table.concat(args.file, ", ")) end
    local reports = args.submission and bundle.check_submissions(files, { require_manifest = args.require_manifest })
    for index, file in ipairs(files) do
      local problems, praise
      if reports then
        problems = submission.weigh(file, reports[index], args.strict)
        praise = reports[index].has_manifest and "valid for submission" or "valid for submission, with no manifest"
      else
        problems, praise = select(2, reader.load(file)), "valid"
      end
      if not print_verdict(file, problems, praise) then status = exit.FAILED end
    end
    return status
  end,
}
