local interval = require("benchbox.compare.interval")
local made = require("spec.lua.compare.made")
local random = require("benchbox.random")

describe("the interval's arithmetic", function()
  it("gives the values of a t table", function()
    for _, case in ipairs({
      { 0.05, 1, 12.706 },
      { 0.05, 2, 4.303 },
      { 0.01, 5, 4.032 },
      { 0.001, 4, 8.610 },
      { 0.001, 30, 3.646 },
      { 0.05, 120, 1.980 },
      { 0.05, 2.9, 4.303 },
    }) do
      assert.near(case[3], interval.critical_t(case[1], case[2]), 0.001)
    end
  end)

  it("trims a fifth at each end, and takes Yuen's standard error", function()
    local trimmed = interval.trim({ 1000, 2, false, 4, 3, -50 })
    assert.same({ 5, 3, 2 }, { trimmed.count, trimmed.centre, trimmed.degrees })
    -- Clamped, the values are 4, 2, 4, 3, 2, whose squared deviations add up to 4.
    assert.near(math.sqrt(4 / (3 * 2)), interval.standard_error({ trimmed }), 1e-12)
  end)
end)

describe("in simulation", function()
  local dice

  before_each(function() dice = random.new(7) end)

  local function normal()
    return math.sqrt(-2 * math.log(1 - dice:float(0, 1))) * math.cos(2 * math.pi * dice:float(0, 1))
  end

  ---One time in twenty is up to ten times too long.
  local function noise(spread) return math.exp(spread * normal()) * (dice:int(1, 20) == 1 and dice:float(1, 10) or 1) end

  ---Both sides share each round's drift. The first query takes `factor` times as long on the second side.
  local function interleaved(plan)
    local sides = { {}, {} }
    for query = 1, plan.queries do
      sides[1][query], sides[2][query] = { "q" .. query, {} }, { "q" .. query, {} }
      for round = 1, plan.rounds do
        local drift = math.exp((plan.drift or 0.3) * normal())
        for side = 1, 2 do
          local cold = (round + side) % 2 == 0 and plan.first_pays or 1
          local factor = side == 2 and query == 1 and plan.factor or 1
          sides[side][query][2][round] = 3 * drift * cold * factor * noise(0.04)
        end
      end
    end
    return made.interleaved(sides[1], sides[2], 0.1)
  end

  ---Each run is faster or slower as a whole, by a spread of `drift`.
  local function stored(plan)
    local sides = { {}, {} }
    for side = 1, 2 do
      for run = 1, plan.runs do
        local queries, drift = {}, math.exp(plan.drift * normal())
        for query = 1, plan.queries do
          local ms = 3 * drift * (side == 2 and query == 1 and plan.factor or 1)
          queries[query] = { "q" .. query, { ms * noise(0.03), ms * noise(0.03), ms * noise(0.03) } }
        end
        sides[side][run] = made.run(queries)
      end
    end
    return made.compare(sides[1], sides[2], 0.1)
  end

  ---The shares of trials with any false verdict, with any interval that misses, and with the first query slower.
  local function rates(simulate, plan, trials)
    local alarms, misses, found = 0, 0, 0
    for _ = 1, trials do
      local compared, alarm, miss = simulate(plan), false, false
      for index, row in ipairs({ compared.geometric_mean, table.unpack(compared.queries) }) do
        local truth = (plan.factor or 1) ^ (index == 1 and 1 / plan.queries or index == 2 and 1 or 0)
        alarm = alarm or truth == 1 and (row.verdict == "faster" or row.verdict == "slower")
        miss = miss or row.low and (row.low > truth or row.high < truth)
      end
      alarms, misses = alarms + (alarm and 1 or 0), misses + (miss and 1 or 0)
      found = found + (compared.queries[1].verdict == "slower" and 1 or 0)
    end
    return { alarms = alarms / trials, misses = misses / trials, found = found / trials }
  end

  local function in_order(less, more) assert.is_true(less <= more, ("%g is above %g"):format(less, more)) end

  for name, plan in pairs({
    ["22 queries over 10 rounds #slow"] = { queries = 22, rounds = 10 },
    ["3 queries over 100 rounds #slow"] = { queries = 3, rounds = 100 },
    ["a side that pays for going first"] = { queries = 5, rounds = 10, first_pays = 4, drift = 0 },
  }) do
    it("interleaved intervals hold together, with few false alarms, for " .. name, function()
      local rate = rates(interleaved, plan, 100)
      in_order(rate.alarms, 0.03)
      in_order(rate.misses, 0.09)
    end)
  end

  it("ten rounds find a 30% slowdown through drift and outliers", function()
    local rate = rates(interleaved, { queries = 5, rounds = 10, factor = 1.3 }, 150)
    in_order(0.9, rate.found)
    in_order(rate.misses, 0.09)
  end)

  it("ten rounds mostly find it even when going first costs more than it does", function()
    local plan = { queries = 2, rounds = 10, factor = 1.3, first_pays = 4, drift = 0 }
    in_order(0.7, rates(interleaved, plan, 100).found)
  end)

  it("folders of runs allow for drift that whole runs share", function()
    local rate = rates(stored, { queries = 5, runs = 5, drift = 0.15 }, 150)
    in_order(rate.alarms, 0.05)
    in_order(rate.misses, 0.09)
    in_order(0.9, rates(stored, { queries = 5, runs = 10, drift = 0.05, factor = 1.3 }, 50).found)
  end)

  it("ranks add few false alarms to a handful of very noisy runs #slow", function()
    for runs = 2, 5 do
      in_order(rates(stored, { queries = 1, runs = runs, drift = 1 }, 200).alarms, 0.05)
    end
    in_order(0.95, rates(stored, { queries = 20, runs = 5, drift = 0.6, factor = 50 }, 20).found)
  end)

  it(
    "single runs stand a drift of 7% each",
    function() in_order(rates(stored, { queries = 5, runs = 1, drift = 0.07 }, 200).alarms, 0.05) end
  )

  it("the rounds that an undecided gate asks for mostly do decide it", function()
    local undecided, decided = 0, 0
    for _ = 1, 60 do
      local plan = { queries = 2, rounds = 4, drift = 0 }
      local outcome = interleaved(plan).gate
      if outcome.status == "undecided" then
        plan.rounds = math.min(outcome.needed.count, 200)
        undecided, decided = undecided + 1, decided + (interleaved(plan).gate.status == "passed" and 1 or 0)
      end
    end
    in_order(30, undecided)
    in_order(0.7, decided / undecided)
  end)
end)
