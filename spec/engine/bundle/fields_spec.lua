local bundle = require("benchbox.bundle")
local clock = require("benchbox.clock")
local reader = require("benchbox.result.read")
local run = require("spec.support.run")
local sample = require("spec.support.sample")
local shell = require("spec.support.shell")

local SCENARIO = [[return {
  options = { rows = 3 },
  probe = { statement = "SELECT 2" },
  thresholds = { all = { p99_ms = 1e6 } },
  setup = function(db) db:execute("CREATE TABLE t (n int)") db:load("t", coroutine.wrap(function() coroutine.yield(1) end)) end,
  queries = {
    { id = "one", sql = "SELECT 1", expect = { rows = 1, value = 1 } },
    { id = "drawn", sql = "SELECT ?", params = function(ctx) return ctx.random:int(1, 9) end },
    %s
  },
}]]
local FAILING = [[{ id = "bad", sql = "SELECT nothing" }, { id = "wrong", sql = "SELECT 1", expect = { value = 2 } }]]

local function undeclared(value) return bundle.validate(value, { declared_only = true }) end

local function assert_declared(folder, count)
  local files = reader.find({ folder })
  assert.equal(count, #files)
  for _, file in ipairs(files) do
    assert.same({}, undeclared(run.read_bundle(file)), file)
  end
end

describe("the table of fields", function()
  it("is what finds a field that nobody declared", function()
    local value = sample.bundle({ ["config.novelty"] = 1 })
    assert.same({}, bundle.validate(value))
    assert.equal("config.novelty", undeclared(value)[1].path)
  end)

  for kind, case in pairs({
    serial = { "--private --queries one --warmup 10ms --client-region us-east-1", 1 },
    load = { "--connections 2 --requests 40 --rate 2000", 1 },
    interleaved = { "--vs sqlite --iterations 2", 2 },
    ["interleaved load"] = { "--vs sqlite --connections 1 --requests 40 --iterations 2", 2 },
    failing = { "--iterations 2", 1, FAILING },
    ["failing load"] = { "--connections 1 --requests 40", 1, FAILING },
    unfinished = { "--connections 1 --duration 30s --max-time 500ms", 1 },
  }) do
    it("has all that a run writes: " .. kind, function()
      local dir <close> = shell.folder()
      dir:write("s.lua", SCENARIO:format(case[3] or ""))
      local result = dir:sh('"$BENCHBOX" s.lua -o out/ ' .. case[1])
      assert.not_equal(2, result.status, result.stderr)
      assert_declared(dir.path .. "/out", case[2])
    end)
  end

  it("has all that shards and their merger write", function()
    local dir <close> = shell.folder()
    dir:write("s.sql", "SELECT 1;")
    local start = clock.unix_ns() / 1e9 + 2
    local shard = ('"$BENCHBOX" s.sql --rate 50 --duration 1s --start-at %.3f -o out/ --shard'):format(start)
    local result = dir:sh(('%s 1/2 & %s 2/2; wait; "$BENCHBOX" merge out -o out/all.json'):format(shard, shard))
    assert.equal(0, result.status, result.stderr)
    assert_declared(dir.path .. "/out", 3)
  end)

  it(
    "has all that 0.1.0 wrote",
    function() assert_declared(shell.root .. "/spec/releases/0.1.0/stored/bundles", 11) end
  )

  it("types our own blocks", function()
    local value = sample.bundle({ ["phases.throughput_test.stages"] = { 1 } })
    assert.same(
      { { path = "phases.throughput_test.stages[0]", message = "must be an object" } },
      bundle.validate(value)
    )
  end)

  it("lets other tools, but not us, give a shared name another type", function()
    local value = sample.bundle({ ["config.warmup"] = true })
    assert.same({}, bundle.validate(value))
    assert.equal("config.warmup", bundle.validate(sample.with(value, { ["export.tool"] = "benchbox-c" }))[1].path)
  end)
end)
