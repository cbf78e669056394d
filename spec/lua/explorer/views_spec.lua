-- Builds the sites, and reports each check of views_checks.cjs as a spec.
local checks = require("spec.lua.explorer.checks")
local view_sites = require("spec.lua.explorer.view_sites")

describe("History and a result's page #browser", function()
  checks.report("views_checks.cjs", function(dir)
    for _, name in ipairs({ "daily", "together", "moved", "results" }) do
      assert.not_matches("skipped", checks.build(dir, name, view_sites[name]()).stderr)
    end
  end)
end)
