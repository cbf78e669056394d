local compare = require("benchbox.compare")
local json = require("benchbox.json")
local made = require("spec.lua.compare.made")
local render = require("benchbox.compare.render")
local sample = require("spec.support.sample")
local tables = require("benchbox.util.tables")

local steady = made.steady

local function paired(a_ms, b_ms, limit)
  return made.interleaved({ { "q", steady(a_ms, 10) } }, { { "q", steady(b_ms, 10) } }, limit)
end

local function single(a, b) return made.compare(made.run({ { "q", a } }), made.run({ { "q", b } }), 0.1) end

describe("a verdict", function()
  it("follows B's time over A's", function()
    for b_ms, verdict in pairs({ [5] = "faster", [9.7] = "same", [10.4] = "same", [10.6] = "slower" }) do
      local row = paired(10, b_ms).by_id.q
      assert.equal(verdict, row.verdict)
      assert.near(b_ms / 10, row.ratio, 1e-5)
      assert.is_true(row.low <= row.ratio and row.ratio <= row.high)
    end
  end)

  it("is inconclusive, not same, when the interval is wide", function()
    local row = made.interleaved({ { "q", steady(10, 6) } }, { { "q", { 8.01, 12, 9, 11, 10, 10 } } }).by_id.q
    assert.near(1, row.ratio, 0.001)
    assert.equal("inconclusive", row.verdict)
  end)

  it("is not hidden, or made, by two outliers in ten rounds", function()
    for ms, verdict in pairs({ [10] = "same", [13] = "slower" }) do
      local times = steady(ms, 10)
      times[3], times[8] = 900.01, 4000.01
      assert.equal(verdict, made.interleaved({ { "q", steady(10, 10) } }, { { "q", times } }).by_id.q.verdict)
    end
  end)

  it("is not same when most of B's rounds are slow but its quickest are not", function()
    local times = steady(10, 120)
    for round = 1, #times do
      times[round] = times[round] * (round % 3 == 0 and 1 or 2)
    end
    local compared = made.interleaved({ { "q", steady(10, 120) } }, { { "q", times } }, 0.1)
    assert.near(2, compared.by_id.q.ratio, 0.01)
    assert.same({ "inconclusive", "undecided" }, { compared.by_id.q.verdict, compared.gate.status })
  end)

  it("pairs rounds only between two sides of one interleaved run", function()
    local queries = { { "q", steady(10, 10) } }
    local first, other_group = made.side(1, queries), made.side(2, queries)
    other_group.group = "h"
    assert.equal("paired", made.compare(first, made.side(2, queries)).method)
    assert.equal("single", made.compare(first, first).method)
    assert.equal("single", made.compare(first, other_group).method)
  end)

  it("gives single runs an allowance of 20%", function()
    assert.equal("inconclusive", single(steady(10, 10), steady(11.5, 10)).by_id.q.verdict)
    assert.equal("slower", single(steady(10, 10), steady(13, 10)).by_id.q.verdict)
    assert.near(1.2, single(steady(10, 10), steady(10, 10)).by_id.q.high, 0.01)
  end)

  it("is not given from one sample, which a gate neither passes nor fails", function()
    for _, compared in ipairs({
      single({ 10.01 }, { 500.01 }),
      single(steady(10), { 0.101 }),
      made.interleaved({ { "q", { 10.01 } } }, { { "q", { 500.01 } } }, 0.1),
    }) do
      for _, row in ipairs({ compared.by_id.q, compared.geometric_mean }) do
        assert.same({ "inconclusive", "samples", 5 }, { row.verdict, row.reason, row.needed, row.low, row.high })
      end
      assert.same(
        { "undecided", 0, 3 },
        { compared.gate.status, compare.status({ compared }), compare.status({ compared }, true) }
      )
    end
  end)

  it("says how many samples would do, in place of an absurd interval", function()
    local compared = single({ 0.051, 4.01, 0.3 }, { 0.06, 0.052, 9.01 })
    local row = compared.by_id.q
    assert.same({ "inconclusive", "samples" }, { row.verdict, row.reason, row.low, row.high })
    assert.matches(
      ("too few samples, about %d would do"):format(row.needed),
      require("benchbox.report.markdown").of_page(render.page({ compared }))
    )
    local a, b = {}, {}
    for index = 1, row.needed do
      a[index], b[index] = ({ 0.051, 4.01, 0.3 })[index % 3 + 1], ({ 0.06, 0.052, 9.01 })[index % 3 + 1]
    end
    assert.is_number(single(a, b).by_id.q.high)
  end)

  it("is given when every run of one side lies far beyond every run of the other", function()
    local function folder(count, queries, medians)
      local runs = {}
      for place = 1, count do
        local list = {}
        for number = 1, queries do
          list[number] = { "q" .. number, steady(number == 1 and medians[place] or 7) }
        end
        runs[place] = made.run(list)
      end
      return runs
    end
    local quick, slow = { 1.66, 2.33, 3.6, 0.27, 0.63 }, { 84.8, 66.3, 140.8, 67.7, 97.6 }
    for _, plan in ipairs({ { 5, 2 }, { 5, 22 }, { 4, 2 }, { 3, 22 } }) do
      local a, b = folder(plan[1], plan[2], quick), folder(plan[1], plan[2], slow)
      local compared = made.compare(a, b, 0.1)
      assert.same({ "slower", "failed" }, { compared.by_id.q1.verdict, compared.gate.status })
      assert.equal("faster", made.compare(b, a).by_id.q1.verdict)
    end
    assert.equal("inconclusive", made.compare(folder(3, 2, quick), folder(3, 2, { 4, 9, 6 })).by_id.q1.verdict)
  end)

  it("comes from the spread between runs when both sides are folders", function()
    local function runs(...)
      local list = {}
      for index, ms in ipairs({ ... }) do
        list[index] = made.run({ { "q", steady(ms) } })
      end
      return list
    end
    assert.equal("same", made.compare(runs(10, 10.02, 9.98, 10), runs(10.1, 10.12, 10.08, 10.1)).by_id.q.verdict)
    assert.equal("slower", made.compare(runs(10, 10.1, 9.9, 10), runs(11.5, 11.6, 11.4, 11.5)).by_id.q.verdict)
    assert.equal("inconclusive", made.compare(runs(10, 14, 8, 9), runs(13, 17, 11, 12)).by_id.q.verdict)
  end)

  it("needs more when there are more queries or more sides", function()
    local function side(number, count)
      local queries = {}
      for index = 1, count do
        queries[index] = { "q" .. index, { 10.01, 10 + number / 2, 10 + number / 4, 9.7, 10 - number / 3, 10.1 } }
      end
      return { made.side(number, queries), name = require("benchbox.compare.labels").letter(number) }
    end
    local few = compare.sides({ side(1, 1), side(2, 1) })[1]
    local many = compare.sides({ side(1, 9), side(2, 9), side(3, 9) })[1]
    assert.same({ 0.05 / 2, 0.05 / 20 }, { few.alpha, many.alpha })
    assert.is_true(many.queries[1].high > few.queries[1].high)
  end)
end)

describe("rounded times", function()
  it("do not show that 0.2 ms is slower than 0.1 ms", function()
    assert.equal("inconclusive", single({ 0.1, 0.1, 0.1 }, { 0.2, 0.2, 0.2 }).by_id.q.verdict)
    assert.equal("slower", single({ 10.1, 10.1, 10.1 }, { 20.2, 20.2, 20.2 }).by_id.q.verdict)
  end)

  it(
    "do not show that a whole 2 ms is slower than 1 ms",
    function() assert.equal("inconclusive", single({ 1, 1, 1 }, { 2, 2, 2 }).by_id.q.verdict) end
  )

  it("give nulls for zero, and a gate does not pass on them", function()
    local compared = single({ 0, 0, 0 }, { 3, 3, 3 })
    local row = compare.data({ compared }).queries[1]
    assert.same({ json.null, json.null, json.null, "inconclusive" }, { row.ratio, row.low, row.high, row.verdict })
    assert.equal("failed", compared.gate.status)
  end)
end)

describe("the geometric mean", function()
  it("is over the common queries, and names the rest", function()
    local compared = made.interleaved(
      { { "x", steady(1) }, { "y", steady(100) }, { "gone", steady(1) }, { "broken", steady(1) } },
      { { "x", steady(2) }, { "y", steady(800) }, { "new", steady(1) }, { "broken", { 0.001, "FAILED" } } }
    )
    local mean = compared.geometric_mean
    assert.near(4, mean.ratio, 1e-6)
    assert.near(10, mean.a, 1e-6)
    assert.same({ "slower", { "gone", "broken", "new" } }, { mean.verdict, mean.left_out })
    assert.equal("A lacks: new.B lacks: gone.", compared.by_code.queries)
    assert.is_nil(compared.by_id.broken.ratio)
  end)
end)

describe("a speed-up", function()
  local function speed_up(a, b)
    local function run(ms, answer)
      return made.run({ { "q", steady(ms), rows = answer.rows } }, {
        ["config.seed"] = answer.seed or 1,
        ["phases.validation.queries"] = {
          { id = "q", digest = answer.digest, check = answer.check or "unchecked", by_value = not answer.rows_only },
        },
      })
    end
    local compared = made.compare(run(10, a), run(1, b))
    return { compared.by_id.q.verdict, compared.by_id.q.reason }, compared
  end

  it("is void when digests or row counts differ, or a check failed", function()
    local outcome, compared = speed_up({ digest = "aa" }, { digest = "bb" })
    assert.same({ "inconclusive", "answers" }, outcome)
    assert.same({ "q" }, compared.geometric_mean.left_out)
    assert.matches("voids the verdict on: q", compared.by_code.answers)
    assert.same({ "inconclusive", "answers" }, (speed_up({ rows = 7 }, { rows = 0 })))
    assert.same({ "inconclusive", "answers" }, (speed_up({ digest = "aa", check = "passed" }, { digest = "bb" })))
    local counted = { digest = "bb", check = "passed", rows_only = true }
    assert.same({ "inconclusive", "answers" }, (speed_up({ digest = "aa", check = "passed" }, counted)))
    assert.same({ "inconclusive", "failed" }, (speed_up({}, { check = "failed" })))
  end)

  it("stands, with a warning, when both passed their checks or had other inputs", function()
    for _, b in ipairs({ { digest = "bb", check = "passed" }, { digest = "bb", seed = 2 } }) do
      local outcome, compared = speed_up({ digest = "aa", check = "passed" }, b)
      assert.same({ "faster" }, outcome)
      assert.is_string(compared.by_code.digests)
    end
    assert.same({ "faster" }, (speed_up({ digest = "aa" }, {})))
  end)
end)

describe("the gate", function()
  it("fails on a slowdown beyond its limit, and passes on one within it", function()
    assert.same({ "q", "geometric mean" }, paired(10, 11.5, 0.1).gate.regressed)
    assert.equal("passed", paired(10, 10.8, 0.1).gate.status)
    assert.equal("failed", paired(10, 10.3, 0.01).gate.status)
  end)

  it("fails on a query that is missing or failed", function()
    local a = { { "x", steady(1) }, { "y", steady(1) } }
    for _, b in ipairs({ { a[1] }, { a[1], { "y", { "FAILED" } } }, { a[1], { "y", { "SKIPPED" } } } }) do
      local compared = made.interleaved(a, b, 0.1)
      assert.same({ { "y" }, 3 }, { compared.gate.broken, compare.status({ compared }) })
    end
  end)

  it("asks single runs for more iterations only when those can help", function()
    assert.equal("rounds", single(steady(10), steady(10.2)).gate.needed.of)
    assert.equal("iterations", single({ 10.01, 14, 8 }, { 20.01, 30, 15 }).gate.needed.of)
  end)
end)

describe("allowed errors", function()
  local function times(ms, errors, count)
    local list = steady(ms, count or 20)
    for index = 1, errors do
      list[index * 2] = "SKIPPED"
    end
    return { { "q", list } }
  end

  it("are shown, and the side with more is neither faster nor through the gate", function()
    local compared = made.interleaved(times(10, 0), times(5, 2), 0.1)
    for _, row in ipairs({ compared.by_id.q, compared.geometric_mean }) do
      assert.same({ "inconclusive", "errors" }, { row.verdict, row.reason })
    end
    assert.matches("q, 0 of 20 (0.0%) in A against 2 of 20 (10.0%) in B", compared.by_code.errors, 1, true)
    assert.same({ { "q" }, 3 }, { compared.gate.erring, compare.status({ compared }) })
    local row = compare.data({ compared }).queries[1]
    assert.same({ 0, 0.1 }, { row.error_rate_a, row.error_rate_b })
  end)

  it("do not make the baseline look faster, or hide that the other side is slower", function()
    assert.equal("errors", made.interleaved(times(5, 2), times(10, 0)).by_id.q.reason)
    assert.equal("slower", made.interleaved(times(5, 0), times(10, 2)).by_id.q.verdict)
    local compared = made.interleaved(times(10, 2), times(5, 0), 0.1)
    assert.same({ "faster", "passed" }, { compared.by_id.q.verdict, compared.gate.status })
  end)

  it("leave the verdict at a like rate, and the gate undecided at one that chance may explain", function()
    local alike = made.interleaved(times(10, 20, 1000), times(5, 22, 1000), 0.1)
    assert.same({ "faster", "passed" }, { alike.by_id.q.verdict, alike.gate.status })
    assert.equal("undecided", made.interleaved(times(10, 1), times(5, 3), 0.1).gate.status)
    assert.equal("failed", made.interleaved(times(10, 20, 1000), times(5, 60, 1000), 0.1).gate.status)
  end)
end)

describe("a load test", function()
  local function load(per_s, p99_ms, changes)
    local function tally(id, requests)
      local latency_ms = { p50 = 1.0, p90 = 1.5, p99 = p99_ms }
      return {
        id = id,
        requests = requests,
        failed = 0,
        throughput_per_s = per_s,
        latency_ms = latency_ms,
        failures = {},
      }
    end
    local stage = tally(nil, 10000)
    stage.connections, stage.queries, stage.series = 4, { tally("often", 9900), tally("seldom", 100) }, {}
    stage.client = {}
    for second, requests in ipairs(steady(per_s)) do
      stage.series[second] = { duration_s = 1.0, requests = requests, p50_ms = 1.0, p99_ms = p99_ms }
    end
    return made.run({ { "often", { 1.0 } } }, { ["phases.throughput_test.stages"] = { sample.with(stage, changes) } })
  end

  it("compares throughput and percentiles, with more always slower", function()
    local compared = made.compare(load(1000, 2), load(2000, 8))
    local throughput = compared.by_id["all throughput"]
    assert.same({ "faster", "per_s", 1000, 2000 }, { throughput.verdict, throughput.unit, throughput.a, throughput.b })
    assert.near(0.5, throughput.ratio, 1e-9)
    assert.same({ "slower", "slower" }, { compared.by_id["all p99"].verdict, compared.by_id["often p99"].verdict })
    assert.equal("unmeasured", compared.by_id["seldom p99"].reason)
    assert.is_nil(compared.geometric_mean)
  end)

  it("gains nothing from errors, and warns of a different load", function()
    local changes =
      { ["queries.2.failures"] = { { class = "other", count = 9 } }, ["queries.2.failed"] = 9, connections = 8 }
    local compared = made.compare(load(1000, 2), load(2000, 2, changes))
    assert.equal("failed", compared.by_id["all throughput"].reason)
    assert.matches("connections 4 against 8", compared.by_code.settings)
  end)

  it("is not faster for timeouts that its figures leave out, as those of 0.1.0 do", function()
    local failures = { { class = "timeout", count = 1100, allowed = true } }
    local changes =
      { failures = failures, failed = 1100, ["queries.1.failures"] = failures, ["queries.1.failed"] = 1100 }
    local hanging = load(1000, 2, changes)
    local compared = made.compare(load(1000, 30), hanging, 0.1)
    assert.same({ "errors", "errors" }, { compared.by_id["all p99"].reason, compared.by_id["often p99"].reason })
    assert.equal("failed", compared.gate.status)
    assert.matches("1100 of 11000 (10.0%, 1100 timed out) in B", compared.by_code.errors, 1, true)
    -- Equal timeouts say nothing of how long those requests would have taken.
    assert.is_truthy(tables.find(made.compare(hanging, hanging, 1).gate.undecided, "all p99"))
    assert.is_nil(tables.find(made.compare(hanging, hanging, 1).gate.undecided, "all p50"))
  end)

  it("fails a strict comparison if it missed its rate or was limited by its client", function()
    assert.equal(0, compare.status({ made.compare(load(1000, 2), load(1000, 2)) }, true))
    local rate = { target_per_s = 2000, achieved_per_s = 1000, missed = true }
    for _, changes in ipairs({ { rate = rate }, { client = { bottleneck = true, busiest_thread_percent = 99 } } }) do
      local compared = { made.compare(load(1000, 2), load(1000, 2, changes)) }
      assert.same({ 0, 3 }, { compare.status(compared), compare.status(compared, true) })
    end
  end)

  it("is not compared with a serial run", function()
    local compared = made.compare(load(1000, 2), made.run({ { "often", steady(1) } }))
    assert.same({ false, "phase" }, { compared.comparable, compared.warnings[1].code })
  end)
end)
