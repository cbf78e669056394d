local json = require("benchbox.json")
local postgres = require("spec.support.postgres")
local run = require("spec.support.run")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")

local ORDERS = [[
  CREATE TABLE orders (id int PRIMARY KEY, note text, n int DEFAULT 0) WITH (autovacuum_enabled = false);
  INSERT INTO orders SELECT n, md5(n::text) FROM generate_series(1, 20000) n;
  CREATE TABLE unrelated_salaries (id int);
  VACUUM ANALYZE]]

local function evidence_of(bundle) return bundle.execution.evidence end

local function plans_of(bundle) return tables.by(evidence_of(bundle).plans, "id") end

---SQLite, with other ways to collect evidence.
local function adapter_with(keys) return ([[return { api = 1, name = "own", extends = "sqlite", %s }]]):format(keys) end

describe("evidence from PostgreSQL #postgres", function()
  it("executes reads for their plans, and never a write", function()
    local db <close> = postgres.database()
    db:psql(ORDERS .. [[; CREATE TABLE calls (id int);
      CREATE FUNCTION bump() RETURNS int LANGUAGE sql AS 'INSERT INTO calls VALUES (1) RETURNING id';
      CREATE VIEW hidden AS SELECT bump()]])
    local bundle = run.passing(
      [[return { queries = {
        { id = "read", sql = "SELECT * FROM orders WHERE id = ?;", params = function() return 7 end },
        { id = "write", sql = "UPDATE orders SET n = n + 1 WHERE id = 1" },
        { id = "two", sql = "SELECT 1; UPDATE orders SET n = n + 1 WHERE id = 2" },
        { id = "view", sql = "SELECT * FROM hidden" },
        { id = "prepared", sql = "SELECT 1", before = function(db) db:execute("UPDATE orders SET n = n + 1 WHERE id = 3") end },
        { id = "hook", run = function(db)
          db:transaction(function()
            db:value("SELECT note FROM orders WHERE id = ?", 4)
            db:execute("UPDATE orders SET n = n + 1 WHERE id = ?", 4)
          end)
        end },
      } }]],
      { "-p", db.url, "--explain", "--iterations", 2 }
    )
    assert.equal("3\n3\n3\n3", db:psql("SELECT n FROM orders WHERE id <= 4"))
    assert.equal("3", db:psql("SELECT count(*) FROM calls"))
    local plans = plans_of(bundle)
    local scan = plans.read.root
    assert.same({ true, "Index Scan", "orders", "orders_pkey", 1 }, {
      plans.read.analyzed,
      scan.operator,
      scan.table,
      scan.index,
      scan.actual_rows,
    })
    assert.matches("does not show that it only reads", plans.write.reason)
    assert.matches("failed to execute", plans.view.reason)
    assert.matches("may write are only planned", plans.hook.reason)
    assert.is_nil(plans.read.reason)
    assert.same({ false, "Update" }, { plans.write.analyzed, plans.write.root.operator })
    assert.same({ "available", false }, { plans.view.collection_status, plans.view.analyzed })
    assert.same({ "unavailable", "unavailable" }, { plans.two.collection_status, plans.prepared.collection_status })
    local steps = plans.hook.root.children
    assert.same({ "Index Scan", "Update" }, tables.pluck(steps, "operator"))
    assert.same({ 1 }, tables.pluck(steps, "actual_rows"))
    local sizes = evidence_of(bundle).sizes.tables
    local orders = tables.by(sizes, "table").orders
    assert.same({ 20000, { "id" }, true }, { orders.rows, orders.indexes[1].columns, orders.indexes[1].unique })
    assert.equal(db:psql("SELECT pg_table_size('orders')"), tostring(orders.bytes))
    assert.is_nil(tables.by(sizes, "table").unrelated_salaries)
  end)

  it("moves no sequence and makes no table, also inside a hook's transaction #slow", function()
    local db <close> = postgres.database()
    db:psql("CREATE TABLE t (n int); CREATE SEQUENCE ids; CREATE VIEW hidden AS SELECT nextval('ids')")
    local bundle = run.passing(
      [[return { queries = {
        { id = "cte", sql = "WITH added AS (INSERT INTO t VALUES (1) RETURNING n) SELECT * FROM added" },
        { id = "into", sql = "SELECT * INTO made FROM t", after = function(db) db:execute("DROP TABLE made") end },
        { id = "next", sql = "SELECT nextval('ids')" },
        { id = "inside", sql = "SELECT * FROM hidden", read_only = true,
          before = function(db) db:execute("BEGIN") end, after = function(db) db:execute("COMMIT") end },
      } }]],
      { "-p", db.url, "--explain", "--iterations", 1 }
    )
    assert.equal("2|4|", db:psql("SELECT count(*), (SELECT last_value FROM ids), to_regclass('made') FROM t"))
    assert.same({ false, false, false, false }, tables.pluck(evidence_of(bundle).plans, "analyzed"))
  end)

  it("gives plans but no counters behind a pooler #slow", function()
    local db <close> = postgres.database()
    local pooler <close> = db:pooler("transaction")
    local bundle =
      run.passing([[return { queries = { { id = "q", sql = "SELECT 1" } } }]], { "-p", pooler.url, "--explain" })
    assert.same(
      { "unavailable", true },
      { evidence_of(bundle).counters.collection_status, plans_of(bundle).q.analyzed }
    )
  end)

  it("gives no counters from across a new connection, which may be another server's #slow", function()
    local db <close> = postgres.database()
    local result = run.scenario(
      [[return { queries = { { id = "q", run = function(db, ctx)
        if ctx.iteration == 1 then db:execute("SELECT pg_terminate_backend(pg_backend_pid())") end
        db:execute("SELECT 1")
      end } } }]],
      { "-p", db.url, "--iterations", 2 }
    )
    assert.matches("replaced", evidence_of(result.bundle).counters.reason)
  end)

  it("keeps a literal out of public bundles, reports and sites, and in a private bundle", function()
    local db <close> = postgres.database()
    local dir <close> = shell.folder()
    db:psql(ORDERS .. "; CREATE INDEX ON orders ((note || 'plantedliteral')) WHERE note <> 'plantedliteral'")
    dir:write(
      "s.lua",
      [[return { queries = {
        { id = "q", sql = "SELECT note || 'plantedliteral' FROM orders WHERE note <> 'plantedliteral' ORDER BY 1 LIMIT 1" },
        { id = "bound", sql = "SELECT id FROM orders WHERE note = ?", params = function() return "plantedliteral" end },
        { id = "late", sql = "SELECT id FROM orders WHERE id = ?",
          params = function(ctx) calls = (calls or 0) + 1; return calls > 2 and "plantedliteral" or 1 end },
      } }]]
    )
    local made = dir:sh(([[set -e; mkdir public; run() { "$BENCHBOX" s.lua -p %s --explain --iterations 1 "$@"; }
      run -o public/run.json --report public/run.html --report public/run.md >public/screen.txt
      run --private -o private.json >/dev/null
      "$BENCHBOX" anonymize private.json -o public/anonymized.json
      "$BENCHBOX" show public/run.json --plan q >public/plan.txt
      "$BENCHBOX" compare private.json public/run.json --report public/compared.html
      "$BENCHBOX" explore private.json public/run.json -o public/site]]):format(shell.quote(db.url)))
    assert.equal(0, made.status, made.stderr)
    assert.equal(1, dir:sh("grep -ra plantedliteral public").status)
    local private, public =
      run.read_bundle(dir.path .. "/private.json"), run.read_bundle(dir.path .. "/public/anonymized.json")
    assert.matches("plantedliteral", plans_of(private).bound.root.detail)
    assert.matches("plantedliteral", plans_of(private).late.detail)
    assert.matches("plantedliteral", dir:benchbox({ "show", "private.json", "--plan", "bound" }).stdout)
    local function strip(value)
      value.detail = nil
      for _, member in pairs(value) do
        if type(member) == "table" then strip(member) end
      end
      return value
    end
    assert.same(strip(evidence_of(private)), evidence_of(public))

    plans_of(public).q.root.detail = "Filter: plantedliteral"
    dir:write("tampered.json", json.encode(public))
    local refused = dir:benchbox({ "validate", "--submission", "tampered.json" })
    assert.matches("detail: must be left out of a public bundle", refused.stdout .. refused.stderr)
  end)

  it("publishes no literal #slow", function()
    local db <close> = postgres.database()
    db:psql(ORDERS)
    require("spec.support.evidence").keeps_literal_private(db.url)
  end)

  it("counts the commits of queries that read no table", function()
    local db <close> = postgres.database()
    local bundle =
      run.passing([[return { queries = { { id = "q", sql = "SELECT 1" } } }]], { "-p", db.url, "--iterations", 200 })
    assert.is_true(evidence_of(bundle).counters.values.commits >= 200)
  end)

  it("connects again for the plans, if a load test has lost the connection of its set-up #slow", function()
    local db <close> = postgres.database()
    local bundle = run.passing(
      [[return { context = function(db) return { pid = db:value("SELECT pg_backend_pid()") } end,
        queries = { { id = "q", sql = "SELECT pg_terminate_backend(?, 60000)", params = function(ctx) return ctx.data.pid end } } }]],
      { "-p", db.url, "--connections", 1, "--requests", 1, "--warmup", 0, "--explain" }
    )
    assert.same(
      { "unavailable", false },
      { evidence_of(bundle).counters.collection_status, plans_of(bundle).q.analyzed }
    )
  end)

  local SPILL = [[{ id = "q", sql = "SELECT * FROM orders ORDER BY note OFFSET 20000" }]]
  local function with_memory(size)
    return ([[function(db) db:execute("SET work_mem = '%s'; SET max_parallel_workers_per_gather = 0") end]]):format(
      size
    )
  end

  it("counts the measured work and not the warm-up, serially and under load", function()
    local db <close> = postgres.database()
    db:psql(ORDERS)
    local scenario = ("return { session = %s, queries = { %s } }"):format(with_memory("1MB"), SPILL)
    local load = run.passing(scenario, { "-p", db.url, "--connections", 2, "--requests", 4 })
    assert.equal(4, run.stage(load).counters.values.temp_files)
    assert.same(run.stage(load).counters, evidence_of(load).counters)
    -- Last, as the server counts the plan's own spill at some later time.
    local serial = run.passing(scenario, { "-p", db.url, "--iterations", 3, "--explain" })
    assert.equal(3, evidence_of(serial).counters.values.temp_files)
    assert.is_true(plans_of(serial).q.root.children[1].spilled)
  end)

  it("never credits a side with another's work #slow", function()
    local db <close> = postgres.database()
    local dir <close> = shell.folder()
    db:psql(ORDERS)
    local scenario = ([[return { queries = { %s }, variants = { { name = "big", session = %s }, { name = "small", session = %s } } }]]):format(
      SPILL,
      with_memory("64MB"),
      with_memory("1MB")
    )
    local load = run.sides(dir, scenario, { "-p", db.url, "--connections", 1, "--requests", 8, "--iterations", 2 })
    assert.same({ 0, 8 }, tables.map(load.bundles, function(own) return run.stage(own).counters.values.temp_files end))
    local serial = run.sides(dir, scenario, { "-p", db.url, "--iterations", 2, "--explain" })
    for side, bundle in ipairs(serial.bundles) do
      assert.matches("one server", evidence_of(bundle).counters.reason)
      assert.equal(side == 2, plans_of(bundle).q.root.children[1].spilled or false)
    end
  end)

  it("sees a lock's waiter, with no further connection #slow", function()
    local db <close> = postgres.database()
    -- Whoever has the lock keeps it until the server has been sampled three times with the other waiting.
    db:psql([[CREATE FUNCTION hold() RETURNS void LANGUAGE plpgsql AS $$
      DECLARE seen timestamptz[] := '{}'; BEGIN
        PERFORM pg_advisory_xact_lock(1);
        WHILE nextval('calls') > 0 AND cardinality(seen) < 3 AND NOT EXISTS (SELECT FROM done) LOOP
          PERFORM pg_sleep(0.01), pg_stat_clear_snapshot();
          seen := ARRAY(SELECT unnest(seen) UNION SELECT query_start FROM pg_stat_activity
            WHERE datname = current_database() AND query LIKE '%pg_stat_get_activity%'
              AND EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'));
        END LOOP;
        INSERT INTO done SELECT count(*) FROM pg_stat_activity WHERE usename = current_user AND application_name <> 'psql';
      END $$; CREATE SEQUENCE calls; CREATE TABLE done (connections int)]])
    local bundle = run.passing(
      [[return { queries = { { id = "q", sql = "SELECT hold()" } } }]],
      { "-p", db.url, "--connections", 2, "--requests", 2, "--warmup", 0 }
    )
    local waits = run.stage(bundle).waits
    assert.equal("lock", tables.by(waits.events, "event")["Lock:advisory"].class)
    assert.is_true(#tables.pluck(tables.pluck(waits.series, "classes"), "lock") > 0)
    assert.equal("3", db:psql("SELECT max(connections) FROM done"))
  end)

  it("explains a hook under load, from its warm-up #slow", function()
    local db <close> = postgres.database()
    db:psql(ORDERS)
    local bundle = run.passing(
      [[return { queries = { { id = "q", run = function(db)
        db:pipeline(function() db:execute("UPDATE orders SET n = n + 1 WHERE id = ?", 1) end)
      end } } }]],
      { "-p", db.url, "--connections", 1, "--requests", 5, "--explain" }
    )
    assert.equal("Update", plans_of(bundle).q.root.operator)
    assert.equal("6", db:psql("SELECT sum(n) FROM orders"))
  end)

  it("is unavailable without the privilege, and not asked for with --monitor off #slow", function()
    local db <close> = postgres.database()
    db:psql("REVOKE SELECT ON pg_stat_database FROM PUBLIC; ALTER ROLE CURRENT_USER NOSUPERUSER")
    local scenario = [[return { queries = { { id = "q", sql = "SELECT 1" } } }]]
    local counters = evidence_of(run.passing(scenario, { "-p", db.url })).counters
    assert.same({ collection_status = "unavailable", reason = "the user lacks a privilege" }, counters)
    db:log_statements()
    local before = #db:log()
    local off = run.passing(scenario, { "-p", db.url, "--monitor", "off", "--connections", 1, "--requests", 3 })
    local nothing = { collection_status = "not_requested" }
    assert.same({ counters = nothing, waits = nothing, sizes = nothing }, evidence_of(off))
    local sent = table.concat(tables.pluck({ table.unpack(db:log(), before + 1) }, "statement"), "\n")
    assert.matches("SELECT 1", sent)
    assert.is_nil(sent:find("pg_stat_", 1, true))
  end)
end)

describe("an adapter's evidence", function()
  local function run_with(keys, ...)
    local dir <close> = shell.folder()
    dir:write("own.lua", adapter_with(keys))
    local scenario = [[return { queries = { { id = "q", sql = "SELECT 1" } },
      verify = function(db) return db:state() == "idle" end }]]
    local result = run.inside(dir, scenario, { "-p", "./own.lua", ... })
    assert.equal(0, result.status, result.stderr)
    return evidence_of(result.bundle), result
  end

  it("cannot fail a run, or leave a transaction open", function()
    local found, result = run_with(
      [[explain = function(db) db:execute("BEGIN"); error("broken") end, counters = function() return "many" end,
      sizes = function() return { { table = "q", rows = 0 / 0, bytes = "big", indexes = { {} } }, { rows = 1 } } end]],
      "--explain"
    )
    assert.equal("unavailable", found.plans[1].collection_status)
    assert.matches("the adapter's 'counters' gave a string", result.stderr)
    assert.same({ { table = "q", indexes = { { columns = {} } } } }, found.sizes.tables)
    assert.equal("partial", found.counters.collection_status)
    assert.is_true(found.counters.values.cpu_ms >= 0 and found.counters.values.peak_memory_bytes > 1e6)
  end)

  it("comes after verify, which so sees no extra work of a hook", function()
    local found = run.passing(
      [[return { setup = function(db) db:execute("CREATE TABLE calls (n)") end,
        queries = { { id = "q", sql = "SELECT 1", read_only = true,
          before = function(db) db:execute("INSERT INTO calls VALUES (1)") end } },
        verify = function(db) return db:value("SELECT count(*) FROM calls") == 3 end }]],
      { "-p", "sqlite", "--iterations", 2, "--explain" }
    )
    assert.is_true(plans_of(found).q.analyzed)
  end)

  it("fails no run when a variant's hook fails round the plans, and takes none after it", function()
    local dir <close> = shell.folder()
    local scenario = [[local function fail_once_verified(db)
        if db:value("SELECT count(*) FROM verified") > 0 then db:execute("SELECT * FROM absent") end
      end
      return { setup = function(db) db:execute("CREATE TABLE verified (n)") end,
        verify = function(db) db:execute("INSERT INTO verified VALUES (1)") return true end,
        teardown = function(db) db:execute("DROP TABLE verified") end,
        queries = { { id = "q", sql = "SELECT 1" } },
        variants = { { name = "a", %s = fail_once_verified }, { name = "b" } } }]]
    for hook, own_status in pairs({ setup = "unavailable", teardown = "available" }) do
      local result = run.sides(dir, scenario:format(hook), { "-p", "sqlite:a.db", "--iterations", 2, "--explain" })
      assert.equal(0, result.status, result.stderr)
      assert.matches("warning[^\n]*variant " .. hook .. " failed when it ran again for %-%-explain", result.stderr)
      assert.same({}, result.bundles[1].errors or {})
      assert.equal(own_status, plans_of(result.bundles[1]).q.collection_status)
      assert.matches("another side.*variant " .. hook, plans_of(result.bundles[2]).q.reason)
    end
  end)

  it("does not pass a variant's set-up or a block's warm-up for the queries' work", function()
    local dir <close> = shell.folder()
    local scenario =
      [[return { queries = { { id = "q", sql = "SELECT 1" } }, variants = { { name = "a" }, { name = "b", %s } } }]]
    for reason, case in pairs({ ["set%-up"] = { "setup = function() end" }, blocks = { "", "--order", "blocks" } }) do
      local result =
        run.sides(dir, scenario:format(case[1]), { "-p", "sqlite", "--iterations", 2, table.unpack(case, 2) })
      assert.matches(reason, evidence_of(result.bundles[2]).counters.reason)
    end
  end)

  it("lets a sample end before the probe #slow", function()
    local dir <close> = shell.folder()
    dir:write(
      "own.lua",
      adapter_with(
        [[
      waits = function()
        assert(require("benchbox.fs").write("asking", ""))
        require("benchbox.clock").sleep(0.5)
        os.remove("asking")
        return {}
      end,
      probe = { run = function(db) assert(not io.open("asking"), "a sample is under way"); db:execute("SELECT 1") end }]]
      )
    )
    local scenario = [[return { queries = { { id = "q", run = function(db)
      while not io.open("asking") do require("benchbox.clock").sleep(0.01) end
      db:execute("SELECT 1")
    end } } }]]
    local result = run.inside(dir, scenario, { "-p", "./own.lua", "--connections", 1, "--requests", 1, "--warmup", 0 })
    assert.equal(5, result.bundle.environment.client_link.statement_overhead_ms.samples)
  end)

  it("cannot hang a run #slow", function()
    local found = run_with([[sizes = function() assert(require("benchbox.clock").sleep(3600)) end]])
    assert.equal("the platform did not answer in time", found.sizes.reason)
  end)

  it("keeps the scans of a plan that is deeper than a bundle may be", function()
    local found = run_with(
      [[explain = function()
        local node = { operator = "Scan", table = "deep" }
        for _ = 1, 100 do node = { operator = "Join", children = { node } } end
        return { analyzed = false, root = node }
      end]],
      "--explain"
    )
    local nodes = require("benchbox.result.plan").nodes(found.plans[1].root)
    assert.same({ "partial", 101, "deep" }, { found.plans[1].collection_status, #nodes, nodes[101].table })
  end)

  local COUNTING = [[counters = function(db) return { changes = db:value("SELECT total_changes()") }, "connection" end]]
  local INSERTS = [[return { session = function(db) db:execute("CREATE TEMP TABLE t (n)") end,
    queries = { { id = "q", sql = "INSERT INTO t VALUES (1)" } } }]]

  it("adds up the counters of connections, and of shards #slow", function()
    local dir <close> = shell.folder()
    dir:write("own.lua", adapter_with(COUNTING))
    dir:write("s.lua", INSERTS)
    local alone = run.inside(dir, "s.lua", { "-p", "./own.lua", "--connections", 3, "--requests", 50 })
    assert.equal(50, evidence_of(alone.bundle).counters.values.changes)

    local stage_sum, stage = require("benchbox.result.stage_sum"), run.stage(alone.bundle)
    assert.equal(100, stage_sum.of_shards({ stage, stage }).counters.values.changes)
    stage.counters.scope = "server"
    assert.equal(50, stage_sum.of_shards({ stage, stage }).counters.values.changes)
  end)

  it("gives no counters that were reset, and none unasked where the platform is billed", function()
    local reset = run_with("counters = function() calls = (calls or 0) + 1; return { commits = 100 - calls } end")
    assert.matches("reset", reset.counters.reason)
    assert.is_nil(reset.counters.values.commits)
    assert.equal("not_requested", run_with("billed = true, " .. COUNTING).counters.collection_status)
    assert.equal(0, run_with("billed = true, " .. COUNTING, "--monitor", "on").counters.values.changes)
  end)
end)

describe("a deferred query's plan #threads", function()
  it("comes from where its own group ran, and not from a group that takes all the rest", function()
    local scenario = [[return { warmup = 0, targets = { other = "sqlite" },
      setup = function(db) db:execute("CREATE TABLE parcels (n)") end,
      queries = { { id = "buy", run = function(_, ctx) ctx:defer("ship") end },
        { id = "ship", sql = "SELECT n FROM parcels" } },
      load = { groups = { a = { on = "other", requests = 1 }, b = { queries = { "ship" }, deferred = true } } } }]]
    local plan = plans_of(run.passing(scenario, { "--explain" })).ship
    assert.equal("available", plan.collection_status, plan.detail)
  end)
end)
