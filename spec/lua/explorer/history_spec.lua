local bundles = require("spec.lua.explorer.bundles")
local shell = require("spec.support.shell")
local view_sites = require("spec.lua.explorer.view_sites")

---The runs of each cohort, as in "a b | c".
local function cohorts_in(dir)
  local rows = bundles.query(
    dir,
    [[SELECT group_concat(ids, ' | ') FROM (SELECT group_concat(run_id, ' ') AS ids
      FROM (SELECT * FROM results ORDER BY run_id) GROUP BY cohort_id ORDER BY ids)]]
  )
  return rows[1][1]
end

describe("a scenario's history", function()
  it("outlasts a new comment in its script, its parts and its SQL, but not a new query #slow", function()
    local dir <close> = shell.folder()
    local function run(name, comment, number)
      dir:write("s.lua", comment .. 'return { queries = require("part") }')
      dir:write("part.lua", comment .. 'return "q.sql"')
      dir:write("q.sql", ("%sSELECT %s %d;"):format(comment, comment, number))
      assert.equal(0, dir:benchbox({ "s.lua", "--tag", "name=" .. name, "-o", "in/" }).status)
    end
    run("a", "", 1)
    run("b", "-- It's a note.\n\n", 1)
    run("c", "", 2)
    assert.equal(0, bundles.explore(dir).status)
    local sql = "SELECT count(DISTINCT cohort_id) FROM results JOIN tags USING (result_id) WHERE value IN (%s)"
    assert.same({ { 1 } }, bundles.query(dir, sql:format("'a', 'b'")))
    assert.same({ { 2 } }, bundles.query(dir, sql:format("'a', 'c'")))
  end)

  it("keeps the runs that do not state their work, and its address", function()
    local dir <close> = shell.folder()
    local function run(id, day, text, work)
      return bundles.serial(id, 1, {
        ["run.timestamp"] = ("2026-03-%02dT10:00:00Z"):format(day),
        ["benchmark.id"] = "mine",
        ["benchmark.scenario_digest"] = text:rep(16),
        ["benchmark.work_digest"] = work and work:rep(16),
      })
    end
    local address = "SELECT cohort_id FROM results WHERE run_id = 'a'"
    bundles.explore(dir, { run("a", 1, "1") })
    local before = bundles.query(dir, address)
    bundles.explore(dir, { run("b", 2, "2", "e"), run("c", 3, "1", "e"), run("d", 4, "3", "f"), run("e", 5, "4") })
    assert.equal("a b c | d | e", cohorts_in(dir))
    assert.same(before, bundles.query(dir, address))
  end)
end)

describe("a site", function()
  it("holds a plan's shape and none of its literals", function()
    local dir <close> = shell.folder()
    assert.equal(0, bundles.explore(dir, view_sites.results()).status)
    assert.equal(0, dir:sh("grep -rq " .. view_sites.LITERAL .. " in && grep -rq orders_day site/data").status)
    assert.equal(1, dir:sh("grep -rq " .. view_sites.LITERAL .. " site").status)
  end)

  it("gives p99.9 and service time in its read model", function()
    local dir <close> = shell.folder()
    bundles.explore(dir, { view_sites.results()[1] })
    for _, name in ipairs({ "load_stages", "query_results" }) do
      local sql = "SELECT DISTINCT p999_ms, service_median_ms, service_p99_ms FROM " .. name
      assert.same({ { 48, 0.7, 1.5 } }, bundles.query(dir, sql))
    end
  end)
end)
