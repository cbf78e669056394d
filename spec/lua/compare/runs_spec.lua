local json = require("benchbox.json")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")

local STORED = shell.root .. "/spec/releases/0.1.0/stored/bundles"

local function with_shards()
  local dir = shell.folder()
  local copy = "mkdir shards && cp %s/shard-*.json shards/ && cp %s/merged.json ."
  assert.equal(0, dir:sh(copy:format(shell.quote(STORED), shell.quote(STORED))).status)
  return dir
end

local function compared(dir, path)
  local result = dir:benchbox({ "compare", "merged.json", path, "--json" })
  assert.equal(0, result.status, result.stderr)
  local data = assert(json.decode(result.stdout))
  return data, tables.by(data.warnings, "code").shard, result.stderr
end

describe("compare, given shards", function()
  it("merges a whole set into one run", function()
    local dir <close> = with_shards()
    local data, warning, stderr = compared(dir, "shards")
    assert.same({ 1 }, { data.sides[2].runs, warning })
    assert.matches("2 shards in shards are merged", stderr)
    assert.is_true(data.queries[1].a > 0)
    assert.same(tables.pluck(data.queries, "a"), tables.pluck(data.queries, "b"))
  end)

  it("takes the shards of each start for a run of their own", function()
    local dir <close> = with_shards()
    for index = 1, 2 do
      local again = assert(json.decode(dir:read(("shards/shard-shard_%d.json"):format(index))))
      again.run.id, again.config.shard.start_at = "again" .. index, "2020-01-01T00:00:00Z"
      dir:write(("shards/again-%d.json"):format(index), json.encode(again))
    end
    local data, warning = compared(dir, "shards")
    assert.same({ 2 }, { data.sides[2].runs, warning })
  end)

  it("warns of one alone, and of a set that cannot be merged", function()
    local dir <close> = with_shards()
    local _, warning = compared(dir, "shards/shard-shard_1.json")
    assert.matches("one shard's.*benchbox merge", warning.message)
    local foreign = assert(json.decode(dir:read("shards/shard-shard_2.json")))
    foreign.config.seed = 77
    dir:write("shards/shard-shard_2.json", json.encode(foreign))
    local _, again, stderr = compared(dir, "shards")
    assert.equal(warning.message, again.message)
    assert.matches("cannot be merged.*its seed differs", stderr)
  end)
end)
