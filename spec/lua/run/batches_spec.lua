local random = require("benchbox.random")
local run = require("spec.support.run")

describe("a serial run's quick queries, which run in batches", function()
  it("get the values, the order and the rows that they would get one by one", function()
    local bundle, result = run.passing(
      [[return {
        queries = {
          { id = "plain", sql = "SELECT 1" },
          { id = "drawn", sql = "SELECT 1 WHERE ? = 1", params = function(ctx) return ctx.random:int(0, 1) end },
          { id = "hook", run = function(_, ctx) ctx:count("iterations", ctx.iteration) end },
          { id = "last", sql = "SELECT 1 UNION SELECT 2" },
        },
        metrics = { iterations = { kind = "count" } },
        probe = { samples = 1, run = function(_, ctx) print(ctx.iteration, ctx.random:int(1, 1 << 40)) end },
      }]],
      { "--iterations", "1100", "--seed", "7" }
    )
    local expected, found = {}, {}
    for pass = 0, 1100 do
      local drawn = random.new(7, "drawn", pass):int(0, 1)
      expected[pass + 1] = ("plain %d 1, drawn %d %d, hook %d 0, last %d 2"):format(pass, pass, drawn, pass, pass)
    end
    for index, row in ipairs(bundle.queries) do
      found[index] = ("%s %d %d"):format(row.id, row.iter, row.rows)
    end
    assert.equal(table.concat(expected, ", "), table.concat(found, ", "))
    assert.equal(1100 * 1101 // 2, bundle.summary.metrics[1].value)
    assert.equal(("1100\t%d\n"):format(random.new(7, "last", 1100):int(1, 1 << 40)), result.stderr)
  end)

  it("put each failure and retry at its own iteration, the last included", function()
    local result = run.scenario(
      [[local tried
      return { queries = { { id = "q", run = function(_, ctx)
        if ctx.iteration == 3 or ctx.iteration == 8 then error("no") end
        if ctx.iteration == 5 and not tried then
          tried = true
          error(require("benchbox.errors").new("deadlock", "lost"))
        end
      end } } }]],
      { "--iterations", "8" }
    )
    local letters = ""
    for _, row in ipairs(result.bundle.queries) do
      letters = letters .. row.status:sub(1, 1)
    end
    assert.same({ 1, "SSSFSSSSF", 2 }, { result.status, letters, #result.bundle.errors })
    assert.same({ { iter = 5, retries = 1 } }, result.bundle.phases.power_test.query_details[1].samples)
  end)
end)
