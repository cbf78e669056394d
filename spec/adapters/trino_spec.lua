local adapter = require("spec.support.adapter")
local clock = require("benchbox.clock")
local conformance = require("spec.support.conformance")
local evidence = require("spec.support.evidence")
local manual = require("spec.support.manual")
local null = require("benchbox.json").null
local run = require("spec.support.run")
local server = require("spec.support.server")
local shell = require("spec.support.shell")
local threads = require("benchbox.threads")
local trino = require("spec.support.trino")

describe("the Trino adapter #trino", function()
  local running

  lazy_setup(function() running = trino.start() end)
  lazy_teardown(function() running.close() end)

  local function connect(options) return assert(adapter.connect(running.url, options)) end

  it("carries the session from statement to statement", function()
    local db = connect({ settings = "task_concurrency=2" })
    db:execute("USE tpch.tiny")
    db:execute("SET SESSION join_distribution_type = 'BROADCAST'")
    db:execute("SET TIME ZONE '+05:30'")
    db:execute("PREPARE counted FROM SELECT count(*), 'a=b,c' FROM nation")
    assert.same({ 25, "+05:30" }, { db:value("EXECUTE counted"), db:value("SELECT current_timezone()") })
    assert.equal("BROADCAST", db:query("SHOW SESSION LIKE 'join_distribution_type'")[1].value)
    db:execute("RESET SESSION join_distribution_type")
    db:execute("DEALLOCATE PREPARE counted")
    assert.equal("AUTOMATIC", db:query("SHOW SESSION LIKE 'join_distribution_type'")[1].value)
    assert.equal("2", db:query("SHOW SESSION LIKE 'task_concurrency'")[1].value)
    assert.is_nil((db:try("EXECUTE counted")))
  end)

  it("carries a transaction, and ends one that has failed", function()
    local db = connect()
    db:execute("CREATE TABLE entries (id INTEGER)")
    db:transaction(
      function() assert.same({ 0, "transaction" }, { db:value("SELECT count(*) FROM entries"), db:state() }) end,
      { isolation = "read committed", read_only = true }
    )
    assert.equal("idle", db:state())
    db:execute("START TRANSACTION")
    assert.equal("unsupported", select(2, db:try("INSERT INTO entries VALUES (1)")).class)
    assert.equal("failed", db:state())
    assert.is_nil((db:try("COMMIT")))
    assert.same({ "idle", 2 }, { db:state(), db:execute("INSERT INTO entries VALUES (?), (?)", 1, nil) })
  end)

  it("loads each type, and refuses text that would be cut", function()
    local db = connect()
    db:execute("CREATE TABLE kinds (a INTEGER, b DOUBLE, c BOOLEAN, d TIMESTAMP(6), e VARCHAR(3), f DECIMAL(30,2))")
    local row = { 3, 0.1 + 0.2, true, "2024-02-29 01:02:03.123456", "1.5", "12345678901234567890.12" }
    db:load("kinds", function(index)
      if index == 1 then return 3.0, row[2], true, row[4], 1.5, row[6] end
    end)
    assert.same(row, { table.unpack(db:query("SELECT * FROM kinds")[1]) })
    local function load_text(text)
      return pcall(db.load, db, "kinds", function(index) return index == 1 and text or nil end, { columns = { "e" } })
    end
    assert.same({ true, false }, { load_text("abc"), (load_text("abcd")) })
    assert.equal(null, db:value("SELECT a FROM kinds WHERE e = 'abc'"))
  end)

  it("stops a statement on the server when it times out, or when its rows are unwanted", function()
    local db = connect()
    local function stopped(sql)
      local find = "SELECT error_code FROM system.runtime.queries WHERE query = ? AND state = 'FAILED'"
      return server.wait_until(function() return db:value(find, sql) end, 20)
    end
    local slow, long = "SELECT sum(quantity) FROM tpch.sf1000.lineitem", "SELECT orderkey FROM tpch.sf1000.orders"
    db.timeout = 2
    assert.equal("timeout", select(2, db:try(slow)).class)
    db.timeout = 60
    assert.has_error(function()
      db:send(long, nil, function() error("enough", 0) end)
    end, "enough")
    assert.same({ "USER_CANCELED", "USER_CANCELED" }, { stopped(slow), stopped(long) })
  end)

  it("streams a large result in little memory, and keeps the server's time", function()
    local dir <close> = shell.folder()
    local sql = "SELECT orderkey, rpad('', 10000, 'x') FROM tpch.tiny.orders"
    dir:write("large.lua", ("return { queries = { { id = 'all', sql = %q, expect = { rows = 15000 } } } }"):format(sql))
    local peak, result = run.peak_memory(dir, "large.lua --iterations 1 --no-link-probe -o out.json -p " .. running.url)
    assert.message(result.stderr).equal(0, result.status)
    assert.message(peak .. " MiB").is_true(peak < 100 or os.getenv("BENCHBOX_SANITIZE") ~= nil)
    local sample = run.read_bundle(dir.path .. "/out.json").phases.power_test.query_details[1].samples[1]
    assert.is_true(sample.server_ms > 0 and sample.polls > 1)
  end)

  it("runs 20 connections on one thread, each in its session", function()
    local scenario = [[return {
      session = function(db, ctx) db:execute(("PREPARE mine FROM SELECT %d"):format(ctx.connection)) end,
      queries = { { id = "q", run = function(db, ctx) assert(db:value("EXECUTE mine") == ctx.connection) end } } }]]
    local flags = { "-p", running.url, "--connections", "20", "--threads", "1", "--requests", "40", "--warmup", "0" }
    assert.equal(40, run.stage((run.passing(scenario, flags))).queries[1].requests)
  end)

  it(
    "gives a plan across its fragments, with literals only in the detail, and plans a write without making it",
    function()
      local db = connect()
      local sql = "SELECT count(*) FROM tpch.tiny.nation JOIN tpch.tiny.region USING (regionkey) WHERE nation.name <> ?"
      local plan = evidence.explain(db, sql, true, evidence.LITERAL)
      assert.is_true(evidence.confines_literal(plan))
      local region = evidence.reading(plan, "region")
      assert.same({ "tiny", 5 }, { region.schema, region.estimated_rows })
      assert.matches("^Scan", evidence.reading(plan, "nation").operator)
      assert.is_true(plan.analyzed and plan.figures.execution_ms > 0)
      db:execute("CREATE TABLE planned AS SELECT * FROM tpch.tiny.region")
      assert.equal("Output", evidence.explain(db, "INSERT INTO planned SELECT * FROM planned", false).root.operator)
      assert.equal(5, evidence.growth(db, function() db:execute("SELECT name FROM planned") end).rows_read)
      assert.same({ table = "planned", rows = 5 }, evidence.size(db, "Planned"))
    end
  )

  it("shows a running query among its waits", function()
    local db, other, seen = connect(), connect(), {}
    local slow = "SELECT sum(quantity) FROM tpch.sf1000.lineitem"
    threads.interleave({
      function() other:try(slow) end,
      function()
        for _ = 1, 1000 do
          seen = evidence.waiting(db)
          if seen["cpu: RUNNING"] == 1 then break end
          clock.sleep(0.05)
        end
        local id = db:value("SELECT query_id FROM system.runtime.queries WHERE query = ?", slow)
        db:execute(("CALL system.runtime.kill_query('%s', 'seen')"):format(id))
      end,
    }, function(work) work() end)
    assert.equal(1, seen["cpu: RUNNING"])
  end)

  it("conforms", function() conformance.passes({ platform = running.url }, { "transactions" }) end)

  it("runs the example of its page", function()
    local replace = { ["trino://localhost:8080/memory"] = running.url, ["TRINO_PASSWORD[^\n]*"] = "" }
    assert.equal(1, manual.run("docs/platforms/trino.md", { replace = replace, small = true }))
  end)

  it("records the cluster's size, the connector and the session's properties", function()
    local flags = { "-p", running.url .. "?settings=task_concurrency=64", "--iterations", "1", "--no-link-probe" }
    local platform = run.passing("link", flags).platform
    assert.same(
      { "434", 1, "memory" },
      { platform.version:match("^%d+"), platform.compute.node_count, platform.storage.table_format }
    )
    assert.same({ 64, "memory" }, { platform.compute.threads, platform.storage.medium })
    assert.same({ task_concurrency = "64" }, platform.raw_metadata.settings)
  end)

  it("keeps secrets", function()
    -- A server without TLS refuses a password, and ignores a token.
    local options = { user = "planted_trino_user", token = "planted-trino-token", tls = false }
    conformance.keeps_secrets({ platform = ("trino://127.0.0.1:%d"):format(running.port), options = options })
  end)
end)
