local checks = require("spec.lua.explorer.checks")
local sites = require("spec.lua.explorer.sites")

describe("the Explorer's filters, search and Rankings #browser", function()
  checks.report("lists_checks.cjs", function(dir)
    checks.build(dir, "lists", sites.lists())
    checks.build(dir, "pairs", sites.pairs())
  end)
end)
