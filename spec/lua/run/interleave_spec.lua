local postgres = require("spec.support.postgres")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

local function interleave(text, arguments, labels)
  local dir <close> = shell.folder()
  local result = run.inside(dir, text, arguments)
  assert.equal(0, result.status, result.stderr)
  return result,
    run.read_bundle(("%s/out-%s.json"):format(dir.path, labels[1])),
    run.read_bundle(("%s/out-%s.json"):format(dir.path, labels[2]))
end

describe("--vs", function()
  it("alternates the sides with the same parameters, and gives each a bundle", function()
    local text = [[return { warmup = 0, queries = { { id = "q", run = function(db, ctx)
      io.write(db.options.cache_size or 1, ":", ctx.random:int(100, 999), " ") end } } }]]
    local result, a, b = interleave(text, { "--vs-option", "cache_size=2", "--iterations", "3" }, { "a", "b" })
    assert.matches("^1:(%d+) 2:%1 2:(%d+) 1:%2 1:(%d+) 2:%3 ", result.stderr)
    assert.equal(a.execution.interleaved.group, b.execution.interleaved.group)
    assert.same({ 1, 2 }, { a.execution.interleaved.side, b.execution.interleaved.side })
    assert.equal(2, b.platform.raw_metadata.settings.cache_size)
  end)

  it("runs at least ten rounds, and sets up once when both sides are one database #postgres", function()
    local db <close> = postgres.database()
    local text = [[return { setup = function(db) db:execute("CREATE TABLE t (x int)") end,
      queries = { { id = "q", sql = "SELECT * FROM t" } }, teardown = function(db) db:execute("DROP TABLE t") end }]]
    local _, a, b = interleave(text, { "-p", db.url, "--vs", db.url }, { "a", "b" })
    assert.is_true(a.run.iterations >= 10 and a.run.iterations == b.run.iterations)
  end)

  it("splits a load test into rounds #threads", function()
    local text = "return { queries = { { id = 'q', sql = 'SELECT 1' } }, load = { connections = 2, requests = 105 } }"
    local _, a = interleave(text, { "--vs", "sqlite" }, { "a", "b" })
    assert.same({ 105, 10, 12 }, { run.stage(a).requests, #run.stage(a).rounds, run.stage(a).rounds[1].requests })
  end)
end)

describe("variants", function()
  it("each see their own set-up, session and options, and nothing of the other's", function()
    local text = [[return { options = { indexes = 0 },
      setup = function(db) db:execute("CREATE TABLE t (x)") end,
      queries = { { id = "q", run = function(db, ctx)
        assert(db:value("SELECT count(*) FROM sqlite_master WHERE type = 'index'") == ctx.options.indexes)
        assert(db:value("PRAGMA foreign_keys") == ctx.options.indexes) end } },
      variants = { { name = "plain" }, { name = "with index", options = { indexes = 1 },
        session = function(db) db:execute("PRAGMA foreign_keys = 1") end,
        setup = function(db) db:execute("CREATE INDEX i ON t (x)") end,
        teardown = function(db) db:execute("DROP INDEX i") end } } }]]
    local _, plain, indexed = interleave(text, { "--iterations", "4" }, { "plain", "with_index" })
    assert.same({ 4, 4 }, { plain.summary.queries.passed, indexed.summary.queries.passed })
    assert.equal("with index", indexed.config.variant)
  end)

  it("warm a read again after their hooks, but call no hook more often, and repeat no write #postgres", function()
    local db <close> = postgres.database()
    db:log_statements()
    local text = [[local drawn = 0
      return { setup = function(db) db:execute("CREATE TABLE t (x int)") end,
        queries = { { id = "quick", sql = "SELECT 'quick', ?::int", params = function() drawn = drawn + 1 return drawn end },
          { id = "slow", sql = "SELECT 'slow', pg_sleep(0.01)", read_only = true },
          { id = "hooked", sql = "SELECT 'hooked'", before = function(db) db:execute("SELECT 'before'") end },
          { id = "write", sql = "INSERT INTO t VALUES (1)" } },
        teardown = function(db) db:execute("DROP TABLE t") end,
        variants = { { name = "a" }, { name = "b", setup = function(db) db:execute("CREATE INDEX i ON t (x)") end,
          teardown = function(db) db:execute("DROP INDEX i") end } } }]]
    local _, a = interleave(text, { "-p", db.url, "--iterations", "4", "--warmup", "1" }, { "a", "b" })
    local counts, values = {}, {}
    for _, entry in ipairs(db:log()) do
      local name = (entry.statement or ""):match("^SELECT '(%a+)'") or (entry.statement or ""):match("^INSERT")
      if name then counts[name] = (counts[name] or 0) + 1 end
      local value = tonumber(entry.message:match("^[Pp]arameters: %$1 = '(%d+)'$"))
      if value then values[value] = true end
    end
    local warm_ups, rounds = 2, 8
    local once, twice = warm_ups + rounds, warm_ups + 2 * rounds
    assert.same({ once, twice, twice, twice }, { counts.INSERT, counts.slow, counts.hooked, counts.before })
    assert.is_true(counts.quick > twice and counts.quick <= warm_ups + 51 * rounds, counts.quick)
    assert.equal(twice // 2, #values) -- Each side counts for itself.
    assert.equal(4 * 4, a.summary.queries.passed)
  end)
end)
