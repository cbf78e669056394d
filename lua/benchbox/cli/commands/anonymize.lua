local bundle = require("benchbox.bundle")
local exit = require("benchbox.util.exit")
local output = require("benchbox.run.output")
local reader = require("benchbox.result.read")
local terminal = require("benchbox.util.terminal")

---@type benchbox.Command
return {
  summary = "Write a bundle's public form, without secrets or identifiers",
  examples = { "benchbox anonymize private.json -o public.json" },
  configure = function(parser)
    parser:argument("file", "The bundle.")
    parser:option("-o --output", "Where to write it; - is standard output."):argname("FILE"):count(1)
  end,
  run = function(args)
    output.protect_from_bundle(args.output)
    -- The result is validated, not the input: anonymizing mends some faults, such as a host name in client_link.
    local raw, problems = reader.load(args.file)
    if type(raw) ~= "table" then exit.fatal("%s", problems[1]) end
    local written, why = bundle.write(raw, args.output, { copy = true })
    if not written then exit.fatal("%s: %s", args.file, why) end
    if args.output ~= "-" then io.stdout:write("Wrote ", terminal.clean(args.output), "\n") end
  end,
}
