local bundles = require("spec.lua.explorer.bundles")
local shell = require("spec.support.shell")
local sites = require("spec.lua.explorer.sites")

local function standings(list)
  local dir <close> = shell.folder()
  assert.equal(0, bundles.explore(dir, list).status)
  local sql = "SELECT run_id, rank, unranked_reason, marks FROM results WHERE test_type = 'load' ORDER BY run_id"
  return bundles.query(dir, sql)
end

describe("a run's marks", function()
  it(
    "name a missed threshold, a result cache and a brief test; too many errors cost it its rank",
    function()
      assert.same({
        { "brief", 3, false, "lasted 2.00 ms" },
        { "cached", 2, false, "result cache on" },
        { "erring", false, "too many errors", "83.8% errors, missed a threshold" },
        { "late", 1, false, "missed a threshold" },
        { "sound", 4, false, false },
      }, standings(sites.lists()))
    end
  )

  it("are each listed once, and leave out a threshold that was met and a brief stage that is not ranked", function()
    local outages = { { at_s = 0.5, duration_s = 0.1 } }
    local run = bundles.load("staged", 500, 2, { outages = outages, duration_ms = 2 })
    local stages = run.phases.throughput_test.stages
    stages[2] = bundles.load("", 500, 2, { outages = outages }).phases.throughput_test.stages[1]
    run.summary.thresholds = { { id = "all", metric = "max_error_rate", value = 0, limit = 0.01, passed = true } }
    assert.same({ { "staged", 1, false, "outage" } }, standings({ run }))
  end)
end)
