local adapter = require("spec.support.adapter")
local clickhouse = require("spec.support.clickhouse")
local clock = require("benchbox.clock")
local evidence = require("spec.support.evidence")
local threads = require("benchbox.threads")

local LITERAL = evidence.LITERAL

local function with_orders(running)
  local db = assert(adapter.connect(running.url))
  local create = "CREATE TABLE orders (id Int64, note String) ENGINE = MergeTree ORDER BY (id, concat(note, '%s, id'))"
  db:execute(create:format(LITERAL))
  db:execute("INSERT INTO orders SELECT number, toString(number) FROM numbers(100000)")
  return db
end

local function assert_sizes(db)
  local orders = evidence.size(db, "orders", "default")
  assert.same({ 100000, { "id", "(expression)" } }, { orders.rows, orders.sort_key })
  local on_disk = db:value("SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND table = 'orders'")
  assert.equal(on_disk, orders.bytes + (orders.index_bytes or 0))
  assert.same({ orders }, db.adapter.sizes(db))
  return orders
end

describe("the evidence of a current ClickHouse #clickhouse", function()
  local running, db

  lazy_setup(function()
    running = clickhouse.start_engine()
    db = with_orders(running)
    db:execute("ALTER TABLE orders ADD INDEX by_note note TYPE bloom_filter(0.0001) GRANULARITY 1")
    db:execute("ALTER TABLE orders MATERIALIZE INDEX by_note SETTINGS mutations_sync = 1")
  end)
  lazy_teardown(function() running.close() end)

  it("shows which index a read uses, and the bytes that it saves", function()
    local sql = "SELECT sum(id) FROM orders WHERE note = ? SETTINGS use_skip_indexes = %d"
    local with, without =
      evidence.explain(db, sql:format(1), true, "77"), evidence.explain(db, sql:format(0), true, "77")
    local node = evidence.reading(with, "orders")
    assert.same({ "ReadFromMergeTree", "by_note" }, { node.operator, node.index })
    assert.not_equal("by_note", evidence.reading(without, "orders").index)
    assert.is_true(without.figures.bytes_scanned > 3 * with.figures.bytes_scanned)
    assert.equal(
      "PrimaryKey",
      evidence.reading(evidence.explain(db, "SELECT * FROM orders WHERE id = 7"), "orders").index
    )
    assert.is_nil(evidence.reading(evidence.explain(db, "SELECT * FROM orders"), "orders").index)
  end)

  it("keeps a literal in the detail, and refuses a write", function()
    local sql = ("SELECT note = '%s' FROM orders WHERE note > '%s' AND id = 1 ORDER BY 1"):format(LITERAL, LITERAL)
    evidence.confines_literal(evidence.explain(db, sql, false))
    local keyed = evidence.explain(db, "SELECT * FROM orders WHERE id = 73519", false)
    assert.matches("73519", evidence.reading(keyed, "orders").detail)
    assert.matches("only for queries", evidence.refusal(db, "INSERT INTO orders SELECT * FROM orders"))
  end)

  it("publishes no literal #slow", function() evidence.keeps_literal_private(running.url) end)

  it("counts rows, and the first files that a sort spills to", function()
    local sql = [[SELECT * FROM orders ORDER BY note
      SETTINGS max_bytes_before_external_sort = 1, max_bytes_ratio_before_external_sort = 0]]
    local grown = evidence.growth(db, function() db:execute(sql) end)
    assert.is_true(grown.rows_read >= 100000 and grown.temp_files > 0 and grown.temp_bytes > 0)
  end)

  it("gives sizes, and keys without their literals", function()
    local orders = assert_sizes(db)
    assert.same({ by_note = { "note" } }, evidence.index_columns(orders))
    assert.is_true(orders.index_bytes > 0)
  end)
end)

describe("the evidence of an old ClickHouse #clickhouse", function()
  local running, db

  lazy_setup(function()
    running = clickhouse.start_server()
    db = with_orders(running)
  end)
  lazy_teardown(function() running.close() end)

  it("says why it has no plans", function() assert.matches("21.6 or later", evidence.refusal(db, "SELECT 1")) end)

  it("gives sizes and CPU time", function()
    assert_sizes(db)
    assert.is_number(db.adapter.counters(db).cpu_ms)
  end)

  it("shows a running query other than its own", function()
    local other, seen = assert(adapter.connect(running.url)), nil
    threads.interleave({
      function() other:try("SELECT count() FROM system.numbers WHERE sleep(0.1) = 0") end,
      function()
        for _ = 1, 3000 do
          local is_listed =
            db:value("SELECT count() FROM system.processes WHERE query LIKE 'SELECT count() FROM system.n%'")
          seen = is_listed == 1 and evidence.waiting(db) or {}
          if seen["cpu: running"] == 1 then break end
          clock.sleep(0.01)
        end
        db:execute("KILL QUERY WHERE query LIKE 'SELECT count() FROM system.n%' SYNC")
      end,
    }, function(work) work() end)
    assert.same({ ["cpu: running"] = 1 }, seen)
  end)
end)
