local search = require("benchbox.run.load.search")

---Searches from 100/s, where `keeps_up(rate, stage)` stands for the server. Gives the capacity, the rates and the verdict.
local function searched(keeps_up)
  local group = { rate = 100, seconds = 10, connections = 1, threads = 1 }
  local side, rates = { stages = {}, run_spec = { settings = { stages = { { groups = { group } } } } } }, {}
  search.run(side, function(stage)
    table.insert(rates, stage.groups[1].rate)
    local missed = not keeps_up(rates[#rates], #rates)
    table.insert(side.stages, {
      requests = 1,
      failed = 0,
      failures = {},
      duration_ms = 10000,
      drain_ms = 0,
      queries = {},
      client = {},
      rate = { missed = missed },
    })
    return true
  end)
  return side.stages[#side.stages].metrics[1].value, rates, side.search
end

describe("the search for a rate", function()
  it("steps back for as long as it has stages, on a server that has slowed down", function()
    local capacity, rates, verdict = searched(function(rate, stage) return rate <= (stage == 1 and 100 or 40) end)
    assert.same({ 35, "found" }, { capacity, verdict })
    assert.same({ 100, 94, 85, 70, 35 }, { table.unpack(rates, #rates - 4) })
  end)

  it("gives none when the last stage fails too", function()
    local _, rates, verdict = searched(function(_, stage) return stage == 1 end)
    assert.same({ 12, "none" }, { #rates, verdict })
  end)
end)
