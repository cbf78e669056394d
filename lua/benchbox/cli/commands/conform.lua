local adapters = require("benchbox.platform.adapter")
local conformance = require("benchbox.conformance")
local exit = require("benchbox.util.exit")
local interrupt = require("benchbox.interrupt")
local protect = require("benchbox.util.protect")
local targets = require("benchbox.platform.target")
local terminal = require("benchbox.util.terminal")

local STYLES = { ok = "green", FAILED = "red", skipped = "yellow" }

---@param adapter benchbox.Adapter
local function confirm(adapter)
  local warning = ("%s bills for these checks, which load about 10 MB and send a few hundred statements."):format(
    adapter.title
  )
  local agreed = terminal.confirm(warning .. " Run them?")
  if agreed == nil then exit.usage("%s Add --yes to run them.", warning) end
  if not agreed then exit.fatal("nothing was checked") end
end

---@type benchbox.Command
return {
  summary = "Check that a platform and its adapter do all that a run needs",
  examples = {
    "benchbox conform -p postgres://me@localhost/bench",
    "benchbox conform -p my_adapter.lua --skip tpch",
    "benchbox conform --profile warehouse --yes",
  },

  configure = function(parser)
    parser:option("-p --platform", "What to check. The default is in-memory SQLite."):argname("NAME|URL|FILE.lua")
    parser:option("--platform-option", "One of the platform's options."):argname("K=V"):count("*")
    parser:option("--profile", "Options saved in ~/.config/benchbox/profiles.ini."):argname("NAME")
    parser:option("--skip", "Checks to leave out."):argname("A,B")
    parser:flag("--yes", "Use a billed platform without asking.")
  end,

  run = function(args)
    protect.verbose = args.verbose
    local options = targets.parse_pairs(args.platform_option, "--platform-option")
    local target = targets.resolve({ platform = args.platform, profile = args.profile, options = options })
    local adapter, unwanted = adapters.of(target), {}
    for name in (args.skip or ""):gmatch("[^,%s]+") do
      unwanted[#unwanted + 1] = name
    end
    local skips = conformance.skips(adapter, unwanted)
    if adapter.billed and not args.yes then confirm(adapter) end
    interrupt.catch()

    local paint, counts = terminal.painter("stdout"), { ok = 0, FAILED = 0, skipped = 0 }
    conformance.run(target, skips, function(outcome, name, detail, advice)
      counts[outcome] = counts[outcome] + 1
      terminal.status()
      local line = ("%-13s %s"):format(name, paint(nil, detail):gsub("%s*\n%s*", " "))
      if advice then line = ("%s\n%22s%s"):format(line, "", advice) end
      io.stdout:write(paint(STYLES[outcome], ("%-8s"):format(outcome)), line, "\n"):flush()
    end)
    local total = "\n%s: %d passed, %d failed, %d skipped\n"
    io.stdout:write(total:format(paint(nil, adapter.title), counts.ok, counts.FAILED, counts.skipped))
    return select(2, interrupt.reason()) or counts.FAILED > 0 and exit.FAILED or 0
  end,
}
