local bundles = require("spec.lua.explorer.bundles")
local compare = require("benchbox.compare")
local reader = require("benchbox.result.read")
local sample = require("spec.support.sample")
local scaling = require("benchbox.compare.scaling")

local function remarks_with(unrun)
  local bundle = bundles.load("run", 500, 2)
  local stage = bundle.phases.throughput_test.stages[1]
  stage.groups = { sample.with(sample.copy(stage), { name = "back", deferred = true, unrun = unrun }) }
  bundle.config = { load = { {} } }
  local sides = compare.line_up({ { results = { reader.normalize(bundle) } } })
  return scaling.of("n", { { value = "1", sides = sides, comparisons = {} } }).points[1].remarks
end

describe("a sweep's table", function()
  it("remarks on deferred requests that never ran", function()
    assert.same({}, remarks_with(0))
    assert.same({ "missed its rate" }, remarks_with(7))
  end)
end)
