local adapter = require("spec.support.adapter")
local evidence = require("spec.support.evidence")
local run = require("spec.support.run")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")

local LITERAL = evidence.LITERAL
local SCHEMA = [[
  CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, note TEXT);
  WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)
    INSERT INTO orders SELECT i, i, printf('%0200d', i) FROM n;
  CREATE INDEX by_customer ON orders (customer)]]

describe("SQLite's evidence", function()
  local folder, db
  local function connect() return assert(adapter.connect("sqlite", { path = folder.path .. "/shop.db" })) end

  before_each(function()
    folder = shell.folder()
    db = connect()
    db:execute("PRAGMA synchronous = off;" .. SCHEMA)
  end)
  after_each(function()
    local _ <close> = folder
    db.connection:close()
  end)

  it("shows that another connection has dropped an index, and what that costs in pages", function()
    local sql = "SELECT note FROM orders WHERE customer = ?"
    local before, other = evidence.explain(db, sql, true, 7), connect()
    other:execute("DROP INDEX by_customer")
    other.connection:close()
    local after = evidence.explain(db, sql, true, 7)
    local found, scanned = evidence.reading(before, "orders"), evidence.reading(after, "orders")
    assert.same({ "SEARCH USING INDEX", "by_customer" }, { found.operator, found.index })
    assert.same({ "SCAN" }, { scanned.operator, scanned.index })
    assert.is_true(before.figures.buffers_hit + before.figures.buffers_read < 10)
    assert.is_true(after.figures.buffers_hit + after.figures.buffers_read > 250)
  end)

  it("nests steps, and names only tables", function()
    local sql = [[SELECT (SELECT max(id) FROM orders WHERE note = column1) FROM (VALUES ('%s'), ('b')) ORDER BY 1]]
    local plan, named = evidence.explain(db, sql:format(LITERAL), false), {}
    for _, node in ipairs(evidence.nodes(plan.root)) do
      named[#named + 1] = node.table
      if node.operator == "CORRELATED SCALAR SUBQUERY" then assert.equal("orders", node.children[1].table) end
    end
    assert.same({ "orders" }, named)
    assert.is_false(plan.analyzed)
    evidence.confines_literal(plan)
  end)

  it(
    "publishes no literal #slow",
    function() evidence.keeps_literal_private("sqlite:" .. folder.path .. "/shop.db") end
  )

  it("plans a write without making it, and refuses what EXPLAIN would not hold back", function()
    local plan = evidence.explain(db, "DELETE FROM orders WHERE id = ?;", false, 7)
    assert.equal("SEARCH USING INTEGER PRIMARY KEY", evidence.reading(plan, "orders").operator)
    assert.matches("single statement", evidence.refusal(db, "SELECT 1; DELETE FROM orders"))
    assert.matches("only a query", evidence.refusal(db, "PRAGMA query_only = 1"))
    assert.same({ 5000, 0 }, { db:value("SELECT count(*) FROM orders"), db:value("PRAGMA query_only") })
  end)

  it("counts the pages of many statements, and none for reading the counters", function()
    local function read_rows(count)
      for _ = 1, count do
        db:execute("SELECT note FROM orders WHERE id = 7")
      end
    end
    read_rows(1)
    local one = evidence.growth(db, function() read_rows(1) end).buffers_hit
    assert.is_true(one >= 2)
    assert.equal(1000 * one, evidence.growth(db, function() read_rows(1000) end).buffers_hit)
    assert.equal(0, evidence.growth(db, function() end).buffers_hit)
    assert.equal("connection", select(2, db.adapter.counters(db)))
  end)

  it("counts a wait for another connection's lock", function()
    local holder = connect()
    holder:execute("BEGIN IMMEDIATE")
    local grown = evidence.growth(db, function()
      -- On a busy machine, the time may run out before the statement meets the lock.
      for _, seconds in ipairs({ 0.05, 1, 20 }) do
        db.timeout = seconds
        assert.equal("timeout", select(2, db:try("DELETE FROM orders")).class)
        db.timeout = 60
        if db.adapter.counters(db).lock_waits > 0 then break end
      end
    end)
    holder.connection:close()
    assert.equal(1, grown.lock_waits)
    assert.is_true(grown.lock_wait_ms > 0)
  end)

  it("lists each table of a data set once, though its schema is a prefix #slow", function()
    local bundle = run.passing("tpch", { "--scale", 0.001, "--queries", 6, "--iterations", 1, "--explain" })
    assert.equal(
      "customer lineitem nation orders part partsupp region supplier",
      table.concat(tables.pluck(bundle.execution.evidence.sizes.tables, "table"), " ")
    )
  end)

  it("gives sizes that add up to the file, and keys without their literals", function()
    db:execute(("CREATE UNIQUE INDEX odd ON orders (id, note || '%s')"):format(LITERAL))
    db:execute(
      "CREATE TABLE app__pairs (a, b, c, PRIMARY KEY (b, a)) WITHOUT ROWID; INSERT INTO app__pairs VALUES (1, 2, 3)"
    )
    local orders, pairs_size = evidence.size(db, "orders"), evidence.size(db, "pairs", "app")
    assert.same({ 5000, { "id" } }, { orders.rows, orders.sort_key })
    assert.same({ by_customer = { "customer" }, odd = { "id", "(expression)" } }, evidence.index_columns(orders))
    assert.same({ false, true }, { orders.indexes[1].unique, orders.indexes[2].unique })
    assert.same({ 1, { "b", "a" }, {} }, { pairs_size.rows, pairs_size.sort_key, pairs_size.indexes })
    local pages = db:value("PRAGMA page_count") - db:value("PRAGMA freelist_count") - 1 -- Less the schema's own.
    assert.equal(pages * db:value("PRAGMA page_size"), orders.bytes + orders.index_bytes + pairs_size.bytes)
    assert.equal(2, #db.adapter.sizes(db))
  end)
end)
