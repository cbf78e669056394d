local postgres = require("spec.support.postgres")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

describe("--cold", function()
  local NOTING = [[
    local function note(id) return { id = id, sql = ("INSERT INTO log VALUES ('%s', pg_backend_pid(), "
      .. "current_setting('work_mem'))"):format(id) } end
    return {
      setup = function(db) db:execute("CREATE TABLE log (step text, pid int, work_mem text, n serial); SET work_mem = '7MB'") end,
      cold = function(db) db:execute(note("-").sql) end,
      queries = { note("a"), note("b") } }]]

  it("resets before each query, whose hot executions follow on the same new connection #postgres", function()
    local db <close> = postgres.database()
    local bundle, result = run.passing(NOTING, { "-p", db.url, "--cold", "--iterations", "2" })
    local by_connection = "SELECT string_agg(step, '' ORDER BY n), min(work_mem) FROM log GROUP BY pid ORDER BY min(n)"
    assert.equal("-|7MB\naaa-|7MB\nbbb|7MB", db:psql(by_connection))
    local resets = bundle.phases.power_test.cold
    assert.same(
      { 2, 2, 0, 0 },
      { resets.connections, resets.hooks, resets.server_restarts, bundle.phases.power_test.reconnects }
    )
    assert.matches("Reset by +a new connection, a cold hook\n *Not seen +a restart of the server", result.stdout)
  end)

  it("keeps the cold time out of the hot figures, and gives both to the scenario #postgres", function()
    local db <close> = postgres.database()
    local bundle, result = run.passing(
      [[return {
      queries = { { id = "q", sql = "SELECT ?", params = function() return 1 end, expect = { value = 1 } } },
      notes = function(result)
        return { ("%.6f %d %d"):format(result.queries.q.cold_ms, #result.queries.q.times_ms, result.cold.hooks) }
      end }]],
      { "-p", db.url, "--cold" }
    )
    assert.same({ 4, 0, 3 }, { #bundle.queries, bundle.queries[1].iter, bundle.summary.queries.total })
    assert.equal(("%.6f 3 0"):format(bundle.queries[1].ms), bundle.summary.notes[1].message)
    assert.equal("passed", bundle.summary.validation)
    assert.matches("query +cold +hot median", result.stdout)
  end)

  it("waits for a server that the hook restarts, and records that #postgres #slow", function()
    local server <close> = postgres.private_server()
    local job <close> = run.start(
      [[return { cold = function(db) print("restart now") db:try("SELECT pg_sleep(60)") end,
        queries = { { id = "q", sql = "SELECT 1" } } }]],
      { "-p", server.url, "--cold" }
    )
    job:await("restart now")
    server:stop()
    server:start()
    local result = job:finish()
    assert.equal(0, result.status, result.output)
    assert.same(
      { 1 },
      { result.bundle.phases.power_test.cold.server_restarts, result.bundle.phases.power_test.outages }
    )
  end)

  it("keeps what set-up set for a whole embedded engine #duckdb", function()
    local scenario = [[return { setup = function(db) db:execute("SET threads = 7") end,
      queries = { { id = "q", sql = "FROM duckdb_settings() WHERE name = 'threads' AND value = '7'", expect = { rows = 1 } } } }]]
    local library = "library=" .. os.getenv("BENCHBOX_TEST_DUCKDB_1")
    local bundle = run.passing(scenario, { "-p", "duckdb:a.duckdb", "--platform-option", library, "--cold" })
    assert.equal("passed", bundle.summary.validation)
  end)

  it("leaves the hook and the cold execution out of a metric's delta", function()
    local bundle = run.passing(
      [[return { setup = function(db) db:execute("CREATE TABLE t AS SELECT 100 n") end,
      cold = function(db) db:execute("UPDATE t SET n = 0") end,
      metrics = { added = { sql = "SELECT n FROM t", delta = true } },
      queries = { { id = "a", sql = "UPDATE t SET n = n + 1" }, { id = "b", sql = "UPDATE t SET n = n + 10" } } }]],
      { "-p", "sqlite:a.db", "--cold", "--iterations", "2" }
    )
    assert.equal(22, bundle.summary.metrics[1].value)
  end)

  it("gives no cold mean when a cold execution failed", function()
    local result = run.scenario(
      [[return { queries = { { id = "a", sql = "SELECT 1" },
      { id = "b", run = function(db, ctx) db:execute(ctx.iteration == 0 and "SELECT absent" or "SELECT 1") end } } }]],
      { "-p", "sqlite:a.db", "--cold" }
    )
    assert.matches("Cold +no geomean, as there is no cold time for b", result.stdout)
  end)

  it("is refused when a query's setting would not reach the next", function()
    local dir <close> = shell.folder()
    dir:write("q.sql", "PRAGMA cache_size = 7; SELECT 1")
    local result = run.inside(dir, "q.sql", { "-p", "sqlite:a.db", "--cold" })
    assert.equal(2, result.status)
    assert.matches("lose the setting that '1' makes", result.stderr)
  end)

  it("makes a run unlike one without it, and measures nothing after a hook that fails", function()
    local dir <close> = shell.folder()
    dir:benchbox({ "link", "-p", "sqlite:a.db", "--iterations", "3", "-o", "hot.json" })
    dir:benchbox({ "link", "-p", "sqlite:a.db", "--iterations", "3", "-o", "cold.json", "--cold" })
    local compared = dir:benchbox({ "compare", "hot.json", "cold.json" })
    assert.matches("nothing%s+against%s+a%s+new%s+connection", compared.stdout .. compared.stderr)
    local failing = "return { cold = function() error('no sudo') end, queries = { { id = 'q', sql = 'SELECT 1' } } }"
    local result = run.inside(dir, failing, { "-p", "sqlite:a.db", "--cold" })
    assert.same({ 1, 0 }, { result.status, #result.bundle.queries })
    assert.equal(0, run.inside(dir, failing, { "-p", "sqlite:a.db" }).status)
  end)

  it("is refused where it would not be cold", function()
    for flags, message in pairs({
      [{}] = "in memory",
      [{ "--warmup", "1" }] = "no warm-up",
      [{ "--requests", "5" }] = "serial run",
      [{ "--vs", "sqlite:b.db" }] = "compare the bundles",
    }) do
      local result =
        run.scenario("return { queries = { { id = 'q', sql = 'SELECT 1' } } }", { "--cold", table.unpack(flags) })
      assert.equal(2, result.status)
      assert.matches(message, result.stderr, 1, true)
    end
  end)
end)
