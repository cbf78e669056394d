local bundles = require("spec.lua.explorer.bundles")
local json = require("benchbox.json")
local made = require("spec.lua.compare.made")
local profile = require("benchbox.compare.profile")
local reader = require("benchbox.result.read")
local sample = require("spec.support.sample")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")

local function scan(changes)
  return tables.merge({ operator = "Seq Scan", table = "orders", estimated_rows = 1, actual_rows = 1 }, changes)
end

local function above(operator, changes, ...)
  return tables.merge({ operator = operator, actual_rows = 1, children = { ... } }, changes)
end

local function planned(root, figures)
  return { plans = { { id = "q", collection_status = "available", analyzed = true, root = root, figures = figures } } }
end

local function sized(size) return { sizes = { collection_status = "available", tables = { size } } } end

local function serial(ms, evidence, changes)
  return made.run({ { "q", made.steady(ms) } }, tables.merge({ ["execution.evidence"] = evidence }, changes))
end

---2,000 ms, at `per_s` on two connections.
local function load(per_s, values, events, changes, waits, reshape)
  local stage = {
    series = {
      { at_s = 0, duration_s = 1, requests = per_s, failed = 0 },
      { at_s = 1, duration_s = 1, requests = per_s, failed = 0 },
    },
    latency_ms = { mean = 2000 / per_s, p50 = 2000 / per_s },
    counters = { collection_status = "available", scope = "server", values = values },
    waits = waits or { collection_status = "available", samples = 20, events = json.array(events) },
  }
  local bundle = sample.with(bundles.load("r", per_s, 5, stage), { ["execution.evidence"] = {} })
  if reshape then reshape(bundle.phases.throughput_test.stages) end
  return profile.of(reader.normalize(sample.with(bundle, changes)))
end

local function said(a, b, id)
  local row = made.compare(a, b).by_id[id or "q"]
  assert.is_truthy(row.verdict == "slower" or row.verdict == "faster")
  return tables.pluck(row.why, "message")
end

local function lacking(a, b) return tables.by(made.compare(a, b).why, "code").none.message end

describe("the explanation of a verdict", function()
  local by_index = planned(scan({ operator = "Index Scan", index = "orders_id" }), { buffers_hit = 4 })
  local by_scan = planned(scan(), { buffers_hit = 8000, buffers_read = 334 })

  it("names a changed scan and its buffers, in both directions", function()
    local slow, fast = serial(100, by_scan), serial(1, by_index)
    assert.same({ "plan: Index Scan on orders became Seq Scan; 4 buffers became 8,334" }, said(fast, slow))
    assert.same({ "plan: Seq Scan on orders became Index Scan; 8,334 buffers became 4" }, said(slow, fast))
  end)

  it("says nothing without a verdict", function()
    local compared = made.compare(serial(1, by_index), serial(1, by_scan))
    assert.is_nil(compared.by_id.q.why)
    assert.same({}, compared.why)
  end)

  it("names another index, another join, another order and a wrong estimate", function()
    local function line(a, b) return said(serial(1, planned(a)), serial(100, planned(b)))[1] end
    local other = scan({ table = "parts" })
    assert.equal(
      "plan: Seq Scan using a on orders became Seq Scan using b",
      line(scan({ index = "a" }), scan({ index = "b" }))
    )
    assert.equal(
      "plan: Hash Join became Nested Loop; the planner now expects 1 row from Seq Scan on orders, which gives 5,000",
      line(
        above("Hash Join", nil, scan({ estimated_rows = 5000, actual_rows = 5000 }), other),
        above("Nested Loop", nil, scan({ actual_rows = 5000 }), other)
      )
    )
    assert.equal(
      "plan: the same operators run in another order",
      line(above("Join", nil, scan(), other), above("Join", nil, other, scan()))
    )
  end)

  it("tells a spill, more rows, bloat, cache misses and JIT apart", function()
    local before = { buffers_hit = 100, buffers_read = 0, temp_bytes = 0, jit_ms = 0 }
    local function lines(sort, table_scan, figures, size)
      local function side(ms, root, own, bytes)
        return serial(
          ms,
          tables.merge(planned(root, tables.merge(before, own)), sized({ table = "orders", bytes = bytes }))
        )
      end
      return said(
        side(1, above("Sort", nil, scan({ removed_rows = 999 })), nil, 1e6),
        side(100, above("Sort", sort, scan(tables.merge({ removed_rows = 999 }, table_scan))), figures, size or 1e6)
      )
    end
    assert.same(
      { "spill: Sort now spills to disk; 0 B spilled became 5.00 MB" },
      lines({ spilled = true }, nil, { temp_bytes = 5e6 })
    )
    assert.same(
      { "rows: the rows read went from 1,000 to 10,000; 100 buffers became 1,000" },
      lines(nil, { removed_rows = 9999 }, { buffers_hit = 1000 })
    )
    assert.same(
      { "io: 100 buffers became 1,000; orders went from 1.00 MB to 10.0 MB" },
      lines(nil, nil, { buffers_hit = 1000 }, 1e7)
    )
    assert.same(
      { "io: buffers that missed the cache went from 0 to 90" },
      lines(nil, nil, { buffers_hit = 10, buffers_read = 90 })
    )
    assert.same({ "cpu: JIT compilation went from 0 ms to 80.0 ms" }, lines(nil, nil, { jit_ms = 80 }))
    assert.same({ "the server's evidence is the same (plan)" }, lines(nil, nil, { jit_ms = 2, buffers_hit = 120 }))
    assert.same(
      { "rows: the rows read went from 1,000 to 1,500; 100 buffers became 150" },
      lines(nil, { removed_rows = 1499 }, { buffers_hit = 150 })
    )
  end)

  it("names a lost index without plans, but not one that it cannot see", function()
    local with = serial(1, sized({ table = "orders", indexes = { { columns = { "id", "day" } } } }))
    local without = serial(100, sized({ table = "orders", indexes = json.array() }))
    assert.same({ "plan: the index on orders (id, day) is gone" }, said(with, without))
    assert.same({}, said(with, serial(100, sized({ table = "orders" }))))
  end)

  it("names the link only if its floor moved by enough", function()
    local function linked(ms, floor)
      local overhead = { samples = 5, min = floor, median = floor * 1.1 }
      return serial(
        ms,
        nil,
        { ["environment.client_link"] = sample.with(sample.client_link(), { statement_overhead_ms = overhead }) }
      )
    end
    assert.same({ "link: the round trip went from 100 µs to 20.0 ms" }, said(linked(1, 0.1), linked(21, 20)))
    assert.same({}, said(linked(1, 0.1), linked(1000, 1)))
  end)

  it("gives a load test's waits and counters for one request, above their noise", function()
    local quick, id = load(1000, { wal_syncs = 0, buffers_hit = 2000 }, {}), "all throughput"
    local lock = { class = "lock", event = "Lock:relation", sessions = 1.8 }
    assert.same({
      "locks: summed over all sessions, ours or not, waiting for locks went from 0 ms to 18.0 ms for each request (Lock:relation)",
    }, said(quick, load(100, { wal_syncs = 0, buffers_hit = 200 }, { lock }), id))
    assert.same({ "wal: 0 log flushes became 1 per request" }, said(quick, load(100, { wal_syncs = 200 }, {}), id))
    local seldom = tables.merge(lock, { sessions = 0.45 })
    assert.same(
      { "the server's evidence is the same (counters, waits)" },
      said(quick, load(100, { wal_syncs = 40, buffers_hit = 4000 }, { seldom }), id)
    )
  end)

  it("gives a stage's counters to the stage, and not to one of its queries or groups", function()
    local line = "rows: the rows read went from 1 to 100,000 per request"
    local function of_two_queries(stages)
      local stage = stages[1]
      stage.queries[2] = tables.merge(stage.queries[1], { id = "ping", latency_ms = stage.latency_ms })
    end
    local function of_two_groups(stages)
      stages[1].groups = { tables.merge(stages[1], { name = "web" }), tables.merge(stages[1], { name = "batch" }) }
    end
    local function sides(reshape)
      return load(1000, { rows_read = 2000 }, {}, nil, nil, reshape),
        load(100, { rows_read = 2e7 }, {}, nil, nil, reshape)
    end
    local function causes(a, b)
      return tables.map(made.compare(a, b).why, function(each) return each.code ~= "none" and each.message or nil end)
    end
    local a, b = sides(of_two_queries)
    assert.same({ { line }, {}, {} }, { said(a, b, "all throughput"), said(a, b, "ping"), causes(a, b) })
    a, b = sides(of_two_groups)
    assert.same({ {}, { line } }, { said(a, b, "web: all throughput"), causes(a, b) })
    a, b = sides(function(stages)
      stages[2] = tables.merge(stages[1])
      of_two_groups(stages)
    end)
    assert.same({ { line }, { "stage 1: " .. line } }, { said(a, b, "stage 2: all throughput"), causes(a, b) })
  end)

  it("gives a query no counters of a serial run in which either side had others", function()
    local function counted(rows)
      return { counters = { collection_status = "available", values = { rows_read = rows } } }
    end
    local mixed = made.run(
      { { "q", made.steady(100) }, { "other", made.steady(1) } },
      { ["execution.evidence"] = counted(1e8) }
    )
    assert.same({}, said(serial(1, counted(1)), mixed))
    assert.equal("rows", made.compare(serial(1, counted(1)), mixed).why[1].code)
  end)

  it("says that a serial run samples no waits, where it names no cause", function()
    local function notes(a, b) return table.concat(tables.pluck(made.compare(a, b).why, "message"), "\n") end
    assert.matches("samples no waits", notes(serial(1, by_index), serial(100, by_index)))
    assert.equal("", notes(serial(1, by_index), serial(100, by_scan)))
    assert.no.matches("samples no waits", notes(load(1000, {}, {}), load(100, {}, {})))
  end)

  it("does not call waits the same when their sampling broke off", function()
    local waits = { collection_status = "partial", samples = 2, events = json.array() }
    local slow = load(100, { wal_syncs = 0 }, {}, nil, waits)
    assert.same(
      { "the server's evidence is the same (counters)" },
      said(load(1000, { wal_syncs = 0 }, {}), slow, "all throughput")
    )
  end)

  it("does not divide the server's counts by one shard's requests", function()
    local shard = { ["config.shard"] = { index = 1, count = 2 } }
    assert.same(
      {},
      said(load(1000, { wal_syncs = 0 }, {}), load(100, { wal_syncs = 200 }, {}, shard), "all throughput")
    )
  end)

  it("keeps only what differs in every repeat", function()
    local fast = { serial(1, by_index), serial(1.01, by_index), serial(1.02, by_index) }
    assert.equal(1, #said(fast, { serial(100, by_scan), serial(101, by_scan), serial(102, by_scan) }))
    assert.same({}, said(fast, { serial(100, by_scan), serial(101, by_index), serial(102, by_scan) }))
  end)

  it("says what is lacking, and never that it is the same", function()
    assert.same({}, said(serial(1, by_index), serial(100)))
    assert.matches("No evidence.*%-%-explain", lacking(serial(1, by_index), serial(100)))
    assert.matches("no plans.*%-%-explain", lacking(serial(1, by_index), serial(100, {})))
    local failed = { plans = { { id = "q", collection_status = "unavailable" } } }
    assert.matches("no plan to compare for q", lacking(serial(1, by_index), serial(100, failed)))
    local other = serial(100, by_scan, { ["platform.name"] = "Other" })
    assert.same({}, said(serial(1, by_index), other))
    assert.matches("different platforms", lacking(serial(1, by_index), other))
  end)
end)

describe("show --plan", function()
  it("marks the nodes that take the time themselves, and says why there is no plan", function()
    local dir <close> = shell.folder()
    local root = above("Join", { time_ms = 100 }, scan({ time_ms = 90 }), scan({ table = "parts", time_ms = 5 }))
    local evidence = planned(root)
    local mixed = { operator = "Statements", children = { scan(), { operator = "Update" } } }
    evidence.plans[3] =
      { id = "hook", collection_status = "available", analyzed = false, root = mixed, reason = "a write" }
    evidence.plans[2] = { id = "w", collection_status = "unavailable", reason = "it is not one statement" }
    dir:write("with.json", json.encode(sample.bundle({ ["execution.evidence"] = evidence })))
    dir:write("without.json", json.encode(sample.bundle()))
    local drawn = dir:benchbox({ "show", "with.json", "--plan", "q" }).stdout
    assert.matches("├ Seq Scan on orders[^\n]* 90.0 ms  ◀ 90%%", drawn)
    assert.is_nil(drawn:find("Join[^\n]*◀") or drawn:find("parts[^\n]*◀"))
    assert.matches("partly executed.*Reason +a write", dir:benchbox({ "show", "with.json", "--plan", "hook" }).stdout)
    for _, case in ipairs({
      { "with.json", "w", 1, "it is not one statement" },
      { "with.json", "x", 2, "unknown query 'x'" },
      { "without.json", "q", 1, "%-%-explain" },
    }) do
      local result = dir:benchbox({ "show", case[1], "--plan", case[2] })
      assert.equal(case[3], result.status)
      assert.matches(case[4], result.stderr)
    end
  end)
end)
