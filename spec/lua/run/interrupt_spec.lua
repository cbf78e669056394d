local gate = require("benchbox.bundle")
local postgres = require("spec.support.postgres")
local run = require("spec.support.run")
local server = require("spec.support.server")

local ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"

---The second measured execution of `slow` never ends.
local function stalling(stall)
  return ([[return { warmup = 0,
    queries = { { id = "quick", sql = "SELECT 1" },
      { id = "slow", run = function(db, ctx) if ctx.iteration > 1 then print("stalling") %s end end } },
    teardown = function(db) db:execute("SELECT 2") print("torn down") end }]]):format(stall)
end

local function assert_cut_short(result, status, reason)
  assert.equal(status, result.status, result.output)
  assert.matches("torn down", result.output)
  assert.same({}, gate.validate(result.bundle))
  assert.same({ "interrupted", reason }, { result.bundle.summary.validation, result.bundle.execution.cut_short })
  assert.equal(0, result.bundle.summary.queries.failed)
end

local function sleepers(db)
  return db:psql("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'")
end

describe("--timeout", function()
  it("stops a SQLite statement, and the others run", function()
    local text = ("return { queries = { { id = 'slow', sql = %q }, { id = 'q', sql = 'SELECT 1' } } }"):format(ENDLESS)
    local result = run.scenario(text, { "--timeout", "200ms", "--warmup", "0", "--iterations", "1" })
    assert.equal(1, result.status)
    assert.same(
      { "timeout", "timed out after 0.2 s; --timeout sets the limit" },
      { result.bundle.errors[1].type, result.bundle.errors[1].message }
    )
    assert.equal("SUCCESS", run.rows(result.bundle, "q")[1].status)
  end)

  for _, sql in ipairs({ "SELECT pg_sleep(600)", "SELECT generate_series(1, 100000000000)" }) do
    it("cancels " .. sql .. " on the server, and keeps the connection #postgres", function()
      local db <close> = postgres.database()
      local text = ("return { queries = { { id = 'slow', sql = %q }, { id = 'q', sql = 'SELECT 1' } } }"):format(sql)
      local result = run.scenario(text, { "-p", db.url, "--timeout", "500ms", "--warmup", "0", "--iterations", "1" })
      assert.equal("timeout", result.bundle.errors[1].type)
      assert.equal("SUCCESS", run.rows(result.bundle, "q")[1].status)
      assert.equal(0, result.bundle.phases.power_test.reconnects)
      assert.equal("0", sleepers(db))
    end)
  end
end)

describe("a run that is stopped", function()
  for signal, status in pairs({ INT = 130, TERM = 143 }) do
    it("by SIG" .. signal .. " cancels its statement, tears down and keeps its samples #postgres", function()
      local db <close> = postgres.database()
      local job <close> =
        run.start(stalling("db:transaction(function() db:execute('SELECT pg_sleep(600)') end)"), { "-p", db.url })
      assert.truthy(server.wait_until(function() return sleepers(db) == "1" end, 30))
      job:signal(signal)
      local result = job:finish()
      assert_cut_short(result, status, "SIG" .. signal)
      assert.equal(3, result.bundle.summary.queries.passed)
      assert.equal("0", sleepers(db))
    end)
  end

  -- ThreadSanitizer holds a signal back until the next library call, hence os.time.
  for name, stall in pairs({
    ["a SQLite statement"] = ("db:execute(%q)"):format(ENDLESS),
    ["a Lua loop"] = "while true do os.time() end",
  }) do
    for _, flags in ipairs({ {}, { "--connections", "2", "--duration", "1h" } }) do
      it(("breaks into %s #threads %s"):format(name, table.concat(flags, " ")), function()
        local job <close> = run.start(stalling(stall), flags)
        job:await("stalling")
        job:signal("INT")
        assert_cut_short(job:finish(), 130, "SIGINT")
      end)
    end
  end

  it("by --max-time exits 1", function()
    local job <close> = run.start(stalling("while true do end"), { "--max-time", "2s" })
    assert_cut_short(job:finish(), 1, "max_time")
  end)

  it("by --max-time in its teardown says so, and exits 1", function()
    local text = "return { queries = { { id = 'q', sql = 'SELECT 1' } }, teardown = function() while true do end end }"
    local result = run.scenario(text, { "--max-time", "2s" })
    assert.same({ 1, 3 }, { result.status, result.bundle.summary.queries.passed })
    assert.matches("teardown failed: .*interrupted", result.stderr)
  end)

  it("while verifying has not failed its verification", function()
    local job <close> = run.start([[return { queries = { { id = "q", sql = "SELECT 1" } },
      verify = function() print("checking") while true do end end, teardown = function() print("torn down") end }]])
    job:await("checking")
    job:signal("INT")
    local result = job:finish()
    assert_cut_short(result, 130, "SIGINT")
    assert.is_nil(result.bundle.phases.validation.verify)
  end)

  it("exits at once on a second Ctrl-C", function()
    local job <close> =
      run.start([[return { queries = { { id = "q", run = function() print("stalling") while true do end end } },
      teardown = function() require("benchbox.clock").sleep(0.1) print("tearing") while true do end end }]])
    job:await("stalling")
    job:signal("INT")
    job:await("tearing")
    job:signal("INT")
    assert.equal(130, job:finish().status)
  end)
end)
