local compare = require("benchbox.compare")
local json = require("benchbox.json")
local made = require("spec.lua.compare.made")
local render = require("benchbox.compare.render")
local tables = require("benchbox.util.tables")

local function run_with(value, better, changes)
  local metric = { name = "m", kind = "value", value = value or json.null, unit = "/min", better = better }
  return made.run({ { "q", made.steady(10) } }, tables.merge({ ["summary.metrics"] = { metric } }, changes))
end

local function runs_around(value, better, changes)
  return tables.map(made.steady(value), function(each) return run_with(each, better, changes) end)
end

---The metric's row of --json, the gate, and the table.
local function judged(a, b)
  local compared = made.compare(a, b, 0.1)
  return compare.data({ compared }).metrics[1],
    compared.gate,
    render.table({ compared }, function(_, text) return text end)
end

describe("a metric in a comparison", function()
  it("is worse or better as `better` says, and trips the gate only when worse", function()
    for _, case in ipairs({
      { "higher", 70, "worse", "failed" },
      { "higher", 130, "better", "passed" },
      { "lower", 130, "worse", "failed" },
      { "lower", 70, "better", "passed" },
      { "lower", 100, "same", "passed" },
    }) do
      local row, gate = judged(runs_around(100, case[1]), runs_around(case[2], case[1]))
      assert.same({ case[3], case[4] }, { row.verdict, gate.status })
      assert.same({ 100, case[2], case[2] / 100 }, { row.a, row.b, row.ratio })
      assert.is_true(row.low < row.ratio and row.ratio < row.high)
    end
  end)

  it("is only shown without `better`, and stays out of the geometric mean", function()
    local a, b = runs_around(100), runs_around(900)
    local row, gate, text = judged(a, b)
    assert.same({ 9, json.null, json.null, "passed" }, { row.ratio, row.low, row.verdict, gate.status })
    assert.matches("m +100/min +900/min +9.00 +%- +%-\n", text)
    assert.near(1, made.compare(a, b).geometric_mean.ratio, 1e-9)
  end)

  it("has no interval from one sample a side, however far apart", function()
    local row, gate = judged(run_with(100, "higher"), run_with(1, "higher"))
    assert.same({ json.null, "inconclusive", "repeats" }, { row.low, row.verdict, row.reason })
    assert.same({ "undecided", {} }, { gate.status, gate.regressed })
  end)

  it("is never good news when it was not measured, or has no ratio", function()
    local function status(better, before, after)
      return select(2, judged(before, after or runs_around(5, better))).status
    end
    local none = tables.map(made.steady(10), function(ms) return made.run({ { "q", made.steady(ms) } }) end)
    local with_gap, with_zero = runs_around(5, "lower"), runs_around(5, "lower")
    with_gap[2], with_zero[2] = run_with(nil, "lower"), run_with(0, "lower")
    assert.equal("failed", status("lower", runs_around(5, "lower"), with_gap))
    assert.equal("failed", status("lower", runs_around(5, "lower"), none))
    assert.equal("failed", status("higher", runs_around(5, "higher"), runs_around(0, "higher")))
    assert.equal("undecided", status("lower", with_gap))
    assert.equal("undecided", status("lower", runs_around(0, "lower")))
    assert.equal("passed", status("lower", runs_around(0, "lower"), runs_around(0, "lower")))
    assert.equal("passed", status("lower", none))
    assert.equal("zero", judged(runs_around(9, "lower"), with_zero).reason)
  end)
end)

describe("a run that failed its verification", function()
  it("is never faster or better, and fails the gate", function()
    local wrong = runs_around(200, "higher", { ["phases.validation.verify"] = "failed" })
    local row, gate, text = judged(runs_around(100, "higher"), wrong)
    assert.same({ "failed", { "q", "m" } }, { row.reason, { gate.broken[1], gate.broken[#gate.broken] } })
    assert.matches("B failed its verification", text)
  end)
end)

describe("sides that took long turns", function()
  local function compared(order)
    local function side(number, ms)
      local place = { group = "g", side = number, sides = 2, order = order }
      return made.run({ { "q", made.steady(ms, 20) } }, { ["execution.interleaved"] = place })
    end
    return made.compare(side(1, 10), side(2, 11.5))
  end

  it("get wider intervals the more a side drifted between its turns", function()
    local function reach(later_ms)
      local times = table.move(made.steady(later_ms, 20), 1, 20, 21, made.steady(10, 20))
      local run = made.run(
        { { "q", times } },
        { ["execution.interleaved"] = { group = "g", side = 1, order = "blocks" } }
      )
      return run.queries[1].rounding or 0
    end
    assert.near(0, reach(10), 1e-9)
    assert.near(math.log(2) / 2, reach(20), 1e-5)
  end)

  it("are not paired, so a difference that drift could make is inconclusive", function()
    local paired, blocks = compared(nil), compared("blocks")
    assert.same({ "paired", "slower" }, { paired.method, paired.by_id.q.verdict })
    assert.same({ "blocks", "inconclusive" }, { blocks.method, blocks.by_id.q.verdict })
    assert.is_true(blocks.by_id.q.high > 1.15 * 1.2)
    assert.matches("Not paired", render.table({ blocks }, function(_, text) return text end))
  end)
end)
