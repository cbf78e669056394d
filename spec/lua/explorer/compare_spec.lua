local checks = require("spec.lua.explorer.checks")
local sites = require("spec.lua.explorer.sites")

describe("the Explorer's Compare #browser", function()
  checks.report("compare_checks.cjs", function(dir) checks.build(dir, "pairs", sites.pairs()) end)
end)
