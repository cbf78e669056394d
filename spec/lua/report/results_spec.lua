local bundles = require("spec.lua.explorer.bundles")
local json = require("benchbox.json")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

local DAY = require("spec.lua.report.day")

local function has(text, part) assert(text:find(part, 1, true), ("no %q in:\n%s"):format(part, text)) end

describe("a run with metrics, groups, events and a target", function()
  it("shows each in the summary and the reports", function()
    local dir <close> = shell.folder()
    local result = run.inside(dir, DAY, { "--report", "r.json", "--report", "r.csv", "--report", "r.html" })
    assert.equal(0, result.status, result.stderr)
    local sold = run.stage(result.bundle).queries[2].requests
    assert.matches("^\n[^\n]+\nscore: 1,500/min\n", result.stdout)
    assert.matches("Group web: 20 users on 1 connection\n\n[^\n]+\n  view [^\n]+\n\n", result.stdout)
    assert.matches("Group batch: 1 connection\n\n[^\n]+\n  buy +" .. sold, result.stdout)
    assert.matches(("basket +7 items  median of %d, min 7"):format(sold), result.stdout)
    for _, line in ipairs({ "Events     tidy at second 0.", "Verify     passed", "Targets    replica: SQLite" }) do
      has(result.stdout, line)
    end
    local data = json.decode(dir:read("r.json")).results[1]
    assert.same({ "batch", sold }, { data.stages[1].groups[1].name, data.stages[1].groups[1].all.succeeded })
    for _, part in ipairs({ ",1,batch,query,buy,", (",1,,metric,sold,%d,"):format(sold), ",1,,event,tidy," }) do
      has(dir:read("r.csv"), part)
    end
    has(dir:read("r.html"), "Group web")
  end)

  it("is in the read model, ranked by its headline, and compared by group #slow", function()
    local dir <close> = shell.folder()
    dir:write("s.lua", DAY)
    for name, score in pairs({ low = "-5", high = "20", none = "x" }) do
      dir:benchbox({ "s.lua", "-o", "in/" .. name .. ".json" }, { SCORE = score })
    end
    assert.equal(0, bundles.explore(dir).status)
    local function rows(sql) return bundles.query(dir, sql) end
    assert.same({ { false, false }, { 1, 20 }, { 2, -5 } }, rows("SELECT rank, headline FROM results ORDER BY rank"))
    assert.same(
      { { "headline", "score", "higher" } },
      rows("SELECT metric, headline_name, headline_better FROM cohorts")
    )
    local first = " JOIN results USING (result_id) WHERE rank = 1 ORDER BY 1"
    assert.same({ { "batch", false }, { "web", 20 } }, rows("SELECT group_name, users FROM load_groups" .. first))
    assert.same({ { "tidy", "SUCCESS" } }, rows("SELECT event_id, status FROM events" .. first))
    assert.same({ { "branch", "main" } }, rows("SELECT name, value FROM tags" .. first))
    assert.same({ { "replica", "SQLite" } }, rows("SELECT name, targets.platform_name FROM targets" .. first))
    assert.same({ "basket", 7, "items" }, rows("SELECT name, value, unit FROM metrics" .. first)[1])
    local compared = dir:benchbox({ "compare", "in/low.json", "in/high.json" }).stdout
    has(compared, "web: all throughput")
    assert.matches("score +%-5/min +20/min +%- +%- +inconclusive: no ratio", compared)
  end)
end)

describe("runs of different traffic", function()
  it("are warned of, and ranked apart", function()
    local dir <close> = shell.folder()
    dir:write("s.sql", "SELECT 1;")
    dir:benchbox({ "s.sql", "--requests", "20", "-o", "in/a.json" })
    dir:benchbox({ "s.sql", "--requests", "20", "--think", "1ms", "-o", "in/b.json" })
    has(dir:benchbox({ "compare", "in/a.json", "in/b.json" }).stdout, "The traffic differs: think_ms none against 1.")
    assert.equal(0, bundles.explore(dir).status)
    assert.same({ { 2 } }, bundles.query(dir, "SELECT count(*) FROM cohorts"))
  end)
end)

describe("an interleaved load test #slow", function()
  local VARIANTS = [[return {
    warmup = 0, options = { size = 10 },
    variants = { { name = "old" }, { name = "new", options = { size = 20 } } },
    queries = { { id = "q", run = function(db, ctx) ctx:count("bytes", ctx.options.size) end } },
    metrics = { bytes = { kind = "count", better = "lower" } },
  }]]

  it("gives a metric a verdict from its rounds, in blocks too", function()
    local dir <close> = shell.folder()
    for order, method in pairs({ interleaved = "paired", blocks = "blocks" }) do
      local flags = { "--requests", "400", "--order", order, "--fail-on-regression", "10%", "--report", "r.json" }
      assert.equal(3, run.sides(dir, VARIANTS, flags).status)
      local compared = json.decode(dir:read("r.json")).comparison
      local row = compared.metrics[1]
      assert.same({ method, 4000, 8000, "worse" }, { compared.sides[2].method, row.a, row.b, row.verdict })
      assert.near(order == "blocks" and 2 / 1.2 or 2, row.low, 0.01)
    end
  end)
end)

describe("two searches for a rate", function()
  local made, sample = require("spec.lua.compare.made"), require("spec.support.sample")
  local profile, reader = require("benchbox.compare.profile"), require("benchbox.result.read")

  it("are alike whatever rates they tried, and are compared by capacity alone", function()
    local dir <close> = shell.folder()
    local base =
      run.inside(dir, "return { queries = { { id = 1, sql = 'SELECT 1' } } }", { "--requests", "5", "--rate", "500" })
    local function search(capacity, stages, outcome, limit)
      local bundle = sample.with(sample.copy(base.bundle), {
        ["config.find_rate"] = true,
        ["phases.throughput_test.search"] = outcome or "found",
        ["phases.throughput_test.stages.1.rate.target_per_s"] = capacity,
        ["summary.metrics"] = {
          { name = "capacity", kind = "value", value = capacity, unit = "/s", better = "higher", headline = true },
        },
        ["summary.thresholds"] = { { id = "all", metric = "p99_ms", limit = limit or 20, passed = true } },
      })
      for number = 2, stages do
        bundle.phases.throughput_test.stages[number] = run.stage(bundle)
      end
      dir:write("search.json", json.encode(bundle))
      return profile.of(reader.normalize(bundle))
    end
    local first = { search(1000, 2), search(1010, 3), search(990, 4) }
    local compared = made.compare(first, { search(500, 5), search(505, 2), search(495, 3) }, 0.1)
    assert.same({ {}, { "capacity" } }, { compared.queries, compared.gate.regressed })
    assert.is_nil(compared.by_code.settings or compared.by_code.mixed)
    assert.equal(first[1].cohort.cohort_id, first[2].cohort.cohort_id)
    assert.not_equal(first[1].cohort.cohort_id, search(1000, 2, "found", 50).cohort.cohort_id)
    assert.equal("bounded", made.compare(first, search(700, 3, "client_limit")).metrics[1].reason)
    local shown = dir:benchbox({ "show", "search.json" }).stdout
    has(shown, "Capacity   at least 700/s: the client was the limit")
    assert.same({ nil, "Stage 3" }, { shown:match("Stage 1"), shown:match("Stage 3") })
  end)
end)
