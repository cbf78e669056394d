local histogram = require("benchbox.histogram")
local random = require("benchbox.random")
local statistics = require("benchbox.statistics")

describe("a histogram", function()
  it("gives the percentiles of the raw samples, from 100 ns to days, however they were split", function()
    for seed = 1, 30 do
      local draw, samples, parts = random.new(seed), {}, { histogram.new(), histogram.new(), histogram.new() }
      for index = 1, draw:int(1, 3000) do
        samples[index] = math.floor(10 ^ draw:float(2, 2 + seed * 0.42))
        draw:choice(parts):record(samples[index])
      end
      local whole = histogram.new(parts[1]:export()):merge(parts[2]):merge(histogram.new(parts[3]:export()))
      assert.equal(#samples, whole:count())
      for _, percent in ipairs({ 0, 1, 50, 90, 99, 99.9, 100 }) do
        local exact = statistics.percentile(samples, percent)
        assert.near(exact, whole:percentile(percent), (percent == 0 or percent == 100) and 0 or exact * 0.004)
      end
    end
  end)

  it("clips nothing, and never leaves the recorded range", function()
    local values = histogram.new()
    for _ = 1, 10 do
      values:record(math.maxinteger)
    end
    assert.equal(math.maxinteger, values:percentile(50))
    values:record(0)
    assert.equal(0, values:percentile(0))
  end)

  it("has no percentile when empty", function() assert.is_nil(histogram.new():percentile(50)) end)

  it("refuses an export that makes no sense", function()
    for _, change in ipairs({ { counts = { -1 } }, { values_ns = { 9999 } }, { counts = {} }, { min_ns = "x" } }) do
      local export = require("benchbox.util.tables").merge(
        { min_ns = 5, max_ns = 5, sum_ns = 5, values_ns = { 5 }, counts = { 1 } },
        change
      )
      assert.error_matches(function() histogram.new(export) end, "malformed")
    end
  end)
end)
