local run = require("spec.support.run")
local shell = require("spec.support.shell")

describe("a query's values", function()
  it("are checked before its after hook", function()
    local bundle = run.passing([[local n
      return { queries = { { id = "q", sql = "SELECT 7", before = function() n = 7 end, after = function() n = nil end,
        expect = { check = function(rows) return rows[1][1] == n end } } } }]])
    assert.equal("passed", bundle.summary.validation)
  end)

  it("are those of the last attempt", function()
    local dir <close> = shell.folder()
    dir:write(
      "flaky.lua",
      [[local sent = 0
      return { api = 1, name = "flaky", connect = function() return { execute = function(_, _, _, on_row)
        sent = sent + 1
        if on_row then on_row({ sent }) end
        if sent == 1 then return nil, { class = "serialization", message = "conflict" } end
        return 1
      end } end }]]
    )
    local text =
      "return { queries = { { id = 'q', sql = 'UPDATE t SET n = 1 RETURNING n', expect = { value = %d } } } }"
    assert.equal("failed", run.inside(dir, text:format(1), { "-p", "flaky.lua" }).bundle.summary.validation)
    assert.equal("passed", run.inside(dir, text:format(2), { "-p", "flaky.lua" }).bundle.summary.validation)
  end)
end)

describe("a stream that repeats", function()
  it("sees the connection's count of requests", function()
    local bundle = run.passing(
      [[return { setup = function(db) db:execute("CREATE TABLE t (n INTEGER PRIMARY KEY)") end,
        queries = { { id = "q", sql = "INSERT INTO t VALUES (-1)" } },
        stream = function(ctx) return { { id = "q", sql = ("INSERT INTO t VALUES (%d)"):format(ctx.iteration) } } end }]],
      { "--requests", "20" }
    )
    assert.equal(20, run.stage(bundle).requests)
  end)
end)

describe("the summary", function()
  it("speaks of the round-trip floor only when a query is near it", function()
    local slow = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 50000) SELECT max(i) FROM n"
    local _, result = run.passing(("return { queries = { { id = 'q', sql = %q } } }"):format(slow))
    assert.not_matches("mostly the round", result.stdout)
    assert.not_matches("shows no floor", result.stdout)
  end)

  it("takes no floor from a probe that was far slower than every query", function()
    local _, result = run.passing([[return { queries = { { id = "q", sql = "SELECT 1" } }, iterations = 9,
      probe = { samples = 1, run = function() require("benchbox.clock").sleep(0.2) end } }]])
    assert.not_matches("mostly the round", result.stdout)
    assert.matches("shows no floor", result.stdout)
  end)

  it("says that a shard's figures are its own", function()
    local dir <close> = shell.folder()
    local bundles = shell.root .. "/spec/releases/0.1.0/stored/bundles/"
    assert.matches("Shard 2 of 2 alone", dir:benchbox({ "show", bundles .. "shard-shard_2.json" }).stdout)
    assert.not_matches("alone", dir:benchbox({ "show", bundles .. "merged.json" }).stdout)
  end)
end)
