local histogram = require("benchbox.histogram")
local series = require("benchbox.run.load.series")
local tables = require("benchbox.util.tables")

---`counts` has the requests of each second, and lastly those of what is left. Gives each point's start, length and count.
local function points_of(counts, elapsed_s)
  local own = series.new({ "q" }, nil, false)
  for second, count in ipairs(counts) do
    local row = { id = "q", latency = histogram.new(), unanswered = histogram.new(), failed = count }
    own.add({ count > 0 and row or nil }, second < #counts and second or 0)
  end
  return tables.map(own.finish(elapsed_s), function(point) return { point.at_s, point.duration_s, point.failed } end)
end

describe("a series", function()
  it("joins a sliver at the end to the point before it", function()
    assert.same({ { 0, 1, 5 }, { 1, 1.1, 7 } }, points_of({ 5, 6, 1 }, 2.1))
    assert.same({ { 0, 1, 5 }, { 1, 1, 6 }, { 2, 0.5, 1 } }, points_of({ 5, 6, 1 }, 2.5))
  end)

  it("keeps the empty seconds of a stall, and none after the end", function()
    assert.same({ { 0, 1, 5 }, { 1, 1, 0 }, { 2, 1.1, 1 } }, points_of({ 5, 0, 0, 1 }, 3.1))
    assert.same({ { 0, 1, 5 }, { 1, 0.5, 3 } }, points_of({ 5, 3, 0, 0, 0 }, 1.5))
  end)
end)
