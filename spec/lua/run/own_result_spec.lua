local json = require("benchbox.json")
local postgres = require("spec.support.postgres")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

local function values(bundle)
  local found = {}
  for _, metric in ipairs(bundle.summary.metrics) do
    found[metric.name] = metric.value
  end
  return found
end

local SCENARIO = [[return { setup = function(db) db:execute("CREATE TABLE t (x)") end,
  queries = { { id = "add", run = function(db, ctx)
    db:execute("INSERT INTO t VALUES (1)") ctx:count("added") ctx:record("step", ctx.iteration)
    pcall(db.transaction, db, function() ctx:count("added", 100) error("undone") end)
  end } },
  metrics = {
    added = { kind = "count" }, step = { kind = "distribution" },
    grown = { sql = "SELECT count(*) FROM t", delta = true }, size = { sql = "SELECT count(*) FROM t" },
    each = { value = function(result) return result.metrics.twice.value / result.queries.add.requests end },
    twice = { value = function(result) return 2 * result.metrics.added end },
    nothing = { value = function() return 0 / 0 end },
  }, %s }]]

describe("metrics", function()
  for name, flags in pairs({ serially = { "--iterations", "5" }, ["under load"] = { "--requests", "5" } }) do
    it("of all four sources leave out the warm-up " .. name, function()
      local expected = { added = 5, step = 3, grown = 5, size = 6, each = 2, twice = 10, nothing = json.null }
      assert.same(expected, values((run.passing(SCENARIO:format(""), flags))))
    end)
  end

  it("see a figure that is false as false, and not as absent", function()
    local scenario = [[return { queries = { { id = "q", sql = "SELECT 1" } },
      metrics = { seen = { value = function(result) return result.prepared == false and 1 or 0 end } } }]]
    assert.same({ seen = 1 }, values((run.passing(scenario, { "--requests", "1" }))))
  end)

  it("are each side's own, on a database that they share", function()
    local dir <close> = shell.folder()
    for _, order in ipairs({ "interleaved", "blocks" }) do
      local result = run.sides(
        dir,
        SCENARIO:format("variants = { { name = 'a' }, { name = 'b' } }"),
        { "--iterations", "4", "--order", order }
      )
      assert.same(
        { 4, 4, 4 },
        { values(result.bundles[1]).grown, values(result.bundles[2]).grown, values(result.bundles[2]).added }
      )
    end
  end)

  it("leave out the untimed reads that follow a variant's set-up #postgres", function()
    local db <close> = postgres.database()
    local dir <close> = shell.folder()
    db:psql("CREATE SEQUENCE s; SELECT nextval('s')")
    local text = [[return { queries = { { id = "q", sql = "SELECT nextval('s') * 0", read_only = true } },
      metrics = { reads = { sql = "SELECT last_value FROM s", delta = true } },
      variants = { { name = "a" }, { name = "b", setup = function() end } } }]]
    local bundles = run.sides(dir, text, { "-p", db.url, "--iterations", "4" }).bundles
    assert.same({ 4, 4 }, { values(bundles[1]).reads, values(bundles[2]).reads })
  end)

  it("are given a serial side's own time, without the other's turns", function()
    local dir <close> = shell.folder()
    local text = [[return { options = { s = 0.0 },
      queries = { { id = "q", run = function(_, ctx) require("benchbox.clock").sleep(ctx.options.s) end } },
      metrics = { ms = { value = function(result) return result.duration_ms end } },
      variants = { { name = "a" }, { name = "b", options = { s = 0.02 } } } }]]
    local bundles = run.sides(dir, text, { "--iterations", "4" }).bundles
    for side = 1, 2 do
      assert.near(bundles[side].summary.timing.total_ms, values(bundles[side]).ms, 0.001)
    end
  end)

  it("meet thresholds or miss them, from the scenario or a flag, and one without a value misses", function()
    local text = SCENARIO:format("thresholds = function(ctx) return { added = { min = 3 * ctx.scale } } end")
    for flag, status in pairs({
      ["added:max=3"] = 0,
      ["added:min=4"] = 3,
      ["nothing:max=1"] = 3,
      ["max_ms=0"] = 3,
      ["add:max_ms=1e6"] = 0,
      ["x"] = 2,
    }) do
      assert.equal(status, run.scenario(text, { "--threshold", flag }).status, flag)
    end
  end)

  for source, expected in pairs({
    ["sql = 'SELECT NULL'"] = { 1, "'m': its SQL gave NULL" },
    ["value = function(result) return result.metrics.m end"] = { 2, "depends on itself" },
    ["value = function(result) result.requests = 1 end"] = { 2, "read-only" },
    ["value = function() return 'many' end"] = { 2, "returned a string" },
  }) do
    it("that cannot be had fail the run, which is kept: " .. source, function()
      local result = run.scenario(
        ("return { queries = { { id = 'q', sql = 'SELECT 1' } }, metrics = { m = { %s } } }"):format(source)
      )
      assert.same({ expected[1], json.null }, { result.status, values(result.bundle).m })
      assert.matches(expected[2], result.stderr, 1, true)
    end)
  end

  it("must be declared", function()
    local result = run.scenario("return { queries = { { id = 'q', run = function(_, ctx) ctx:count('typo') end } } }")
    assert.equal(2, result.status)
    assert.matches("'metrics' has no such count", result.stderr)
  end)
end)

describe("verify", function()
  it("runs before teardown, and decides the validation", function()
    local keys = [[verify = function(db) return db:value("SELECT count(*) FROM t") == 4, "rows are missing" end,
      teardown = function(db) db:execute("DROP TABLE t") end]]
    assert.equal("passed", run.passing(SCENARIO:format(keys)).summary.validation)
    local result = run.scenario(SCENARIO:format(keys), { "--requests", "2" })
    assert.same(
      { 1, "failed", "rows are missing" },
      { result.status, result.bundle.summary.validation, result.bundle.errors[1].message:match("rows.*") }
    )
  end)

  it("passes with no answer or a true one, in whichever form the platform gives it", function()
    for body, status in pairs({
      [""] = 0,
      ["return db:value('SELECT 1 = 1')"] = 0,
      ["return db:value('SELECT 1 = 2')"] = 1,
      ["return db:value('SELECT NULL = 1')"] = 1,
      ["return nil, 'why'"] = 1,
    }) do
      assert.equal(status, run.scenario(SCENARIO:format("verify = function(db) " .. body .. " end")).status, body)
    end
  end)
end)

describe("notes", function()
  it("are shown and kept, and their failure fails the run", function()
    local bundle, result =
      run.passing(SCENARIO:format('notes = function(result) return { "added " .. result.metrics.added.value } end'))
    assert.same({ { message = "added 3" } }, bundle.summary.notes)
    assert.matches("Note +added 3", result.stdout)
    result = run.scenario(SCENARIO:format('notes = function() error("no ink") end'))
    assert.matches("no ink", result.stderr)
    assert.same({ 1, 3 }, { result.status, result.bundle.summary.queries.passed })
  end)
end)

describe("export", function()
  for _, module in ipairs({ "cjson", "benchbox.json" }) do
    it("can encode the result and ctx.data with " .. module, function()
      local keys = [[context = function() return { 7 } end, export = function(result, ctx)
        local whole = { result = result, data = ctx.data }
        io.write(require(%q).encode(whole)) assert(whole.result == result) end]]
      local whole = json.decode(run.scenario(SCENARIO:format(keys:format(module))).stderr)
      assert.same({ 3, 3, { 7 } }, { #whole.result.queries.add.times_ms, whole.result.metrics.added.value, whole.data })
    end)
  end

  it("is given the result as it was written, and its failure loses nothing", function()
    local keys = [[export = function(result)
      print(#result.queries.add.times_ms, result.metrics.added, result.bundle.benchmark.id, io.open(result.path) ~= nil)
      error("no disk") end]]
    local result = run.scenario(SCENARIO:format(keys))
    assert.matches("^3\t3\tscenario\ttrue\nerror: export failed", result.stderr)
    assert.same({ 1, 3 }, { result.status, result.bundle.summary.queries.passed })
  end)
end)
