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

  it("leave out the errors of the stages in which a search overloaded the server", function()
    local failures = { { class = "timeout", count = 500, allowed = true } }
    local run = bundles.load("search", 500, 2, { failed = 500, failures = failures })
    run.config = { find_rate = true }
    run.phases.throughput_test.search = "found"
    run.phases.throughput_test.stages[2] = bundles.load("", 500, 2).phases.throughput_test.stages[1]
    assert.same({ { "search", 1, false, false } }, standings({ run }))
  end)

  it("do not take the only shard of a test for a part of it", function()
    local run = bundles.load("alone", 500, 2)
    run.config = { shard = { index = 1, count = 1 } }
    assert.same({ { "alone", 1, false, false } }, standings({ run }))
  end)
end)
