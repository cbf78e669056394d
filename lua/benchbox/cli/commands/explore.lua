local exit = require("benchbox.util.exit")
local explorer = require("benchbox.explorer")
local reader = require("benchbox.result.read")
local terminal = require("benchbox.util.terminal")
local units = require("benchbox.util.units")

---@type benchbox.Command
return {
  summary = "Build the Results Explorer: a static site and a SQLite file",
  examples = { "benchbox explore results/ -o site" },
  configure = function(parser)
    parser:argument("file", "A bundle, or a folder of them."):args("+")
    parser:option("-o --output", "The site's folder. An earlier site in it is replaced."):argname("<dir>"):count(1)
  end,
  run = function(args)
    if args.output == "" or args.output == "-" then exit.usage("--output must name a folder") end
    local files = reader.find(args.file)
    if #files == 0 then exit.fatal("no bundles in %s", table.concat(args.file, ", ")) end
    local built = explorer.build(files, args.output, function(why) terminal.report("warning", "skipped " .. why) end)
    local parts = { units.plural(built.results, "result") }
    if built.repeats > 0 then parts[#parts + 1] = units.plural(built.repeats, "repeat") .. " left out" end
    if built.skipped > 0 then parts[#parts + 1] = units.plural(built.skipped, "file") .. " skipped" end
    io.stdout:write(terminal.clean(("%s. Open %s"):format(table.concat(parts, ", "), built.page)), "\n")
  end,
}
