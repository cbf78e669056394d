local adapter = require("spec.support.adapter")
local clock = require("benchbox.clock")
local evidence = require("spec.support.evidence")
local mysql = require("spec.support.mysql")
local threads = require("benchbox.threads")

local LITERAL = evidence.LITERAL
local SCHEMA = [[
  CREATE TABLE orders (id INT PRIMARY KEY, customer INT, note VARCHAR(200), KEY by_customer (customer, note(5)))
    STATS_AUTO_RECALC = 0;
  INSERT INTO orders WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 900)
    SELECT i, i, repeat(sha2(i, 256), 3) FROM n;
  ANALYZE TABLE orders]]
local OPERATORS = { mariadb = { "ref", "ALL" }, mysql = { "index_lookup", "table_scan" } }

local function specs(product)
  local database, db, opened
  local function connect(url)
    opened[#opened + 1] = assert(adapter.connect(url or database.url))
    return opened[#opened]
  end

  before_each(function()
    database, opened = mysql.database(product), {}
    database:sql(SCHEMA)
    db = connect()
  end)
  after_each(function()
    local _ <close> = database
    for _, each in ipairs(opened) do
      each.connection:close()
    end
  end)

  ---The waits, once they show nothing but `event`. A session is still listed for a moment after it has answered.
  local function settled_waits(asker, event)
    local seen
    for _ = 1, 3000 do
      seen = evidence.waiting(asker)
      if next(seen) == event and next(seen, event) == nil then break end
      clock.sleep(0.01)
    end
    return seen
  end

  ---The waits seen while `sql` waits for what `holder` has taken.
  local function waits_behind(holder, sql, event)
    local waiter, seen = connect(), nil
    threads.interleave({
      function() waiter:execute(sql) end,
      function()
        seen = settled_waits(db, event)
        holder:execute("ROLLBACK")
      end,
    }, function(work) work() end)
    return seen
  end

  it("shows that an index was dropped", function()
    local sql = "SELECT note FROM orders WHERE customer = ?"
    local found = evidence.reading(evidence.explain(db, sql, true, 7), "orders")
    database:sql("DROP INDEX by_customer ON orders")
    local after = evidence.explain(db, sql, true, 7)
    local scanned = evidence.reading(after, "orders")
    assert.same(OPERATORS[product], { found.operator, scanned.operator })
    assert.same({ "by_customer", 1 }, { found.index, found.actual_rows, scanned.index })
    assert.near(900, scanned.actual_rows + (scanned.removed_rows or 0), 0.001)
    assert.is_true(after.analyzed and after.root.time_ms >= scanned.time_ms)
  end)

  it("keeps the order of a join, and a literal in the detail", function()
    database:sql("CREATE TABLE zones (id INT); INSERT INTO zones VALUES (1), (2)")
    local sql = [[SELECT note FROM zones STRAIGHT_JOIN orders ON customer = zones.id
      WHERE note <> ? AND customer > (SELECT max(id) FROM zones AS z WHERE z.id < customer) ORDER BY note = '%s']]
    for _, analyze in ipairs({ false, true }) do
      local plan, tables = evidence.explain(db, sql:format(LITERAL), analyze, [[\", "key": "]] .. LITERAL .. "'\n"), {}
      assert.is_true(evidence.confines_literal(plan))
      for _, node in ipairs(evidence.nodes(plan.root)) do
        tables[#tables + 1] = node.table
      end
      assert.same({ 3, "zones", "orders" }, { #tables, tables[1], tables[2] })
    end
  end)

  it("publishes no literal #slow", function() evidence.keeps_literal_private(database.url) end)

  it("plans a write without making it, and leaves the session as it was", function()
    local settings =
      "SHOW SESSION VARIABLES WHERE variable_name RLIKE '^(explain|information_schema|autocommit|t.*_read_only)'"
    local before = db:query(settings)
    local plan = evidence.explain(db, "UPDATE orders SET customer = 0 WHERE id < ?", false, 7)
    assert.equal("PRIMARY", evidence.reading(plan, "orders").index)
    assert.is_table(evidence.explain(db, "SELECT * FROM orders WHERE id = 1 FOR UPDATE", false).root)
    assert.is_table(evidence.explain(db, "SELECT * FROM orders WHERE id = 1 LOCK IN SHARE MODE", false).root)
    assert.matches("single statement", evidence.refusal(db, "SELECT 1; DELETE FROM orders"))
    assert.is_false((pcall(evidence.explain, db, "SELECT * FROM absent", true)))
    db.adapter.sizes(db)
    assert.equal("900|1", database:sql("SELECT count(*), min(customer) FROM orders"))
    assert.same({ before, "idle" }, { db:query(settings), db:state() })
  end)

  it("keeps nothing that a function wrote while the optimizer called it", function()
    db:execute("CREATE TABLE calls (n INT)")
    db:execute("CREATE FUNCTION noted() RETURNS INT DETERMINISTIC BEGIN INSERT INTO calls VALUES (1); RETURN 1; END")
    pcall(evidence.explain, db, "SELECT * FROM orders WHERE id = noted()", false)
    pcall(evidence.explain, db, "DELETE FROM orders WHERE id = noted()", false)
    assert.equal("0", database:sql("SELECT count(*) FROM calls"))
  end)

  it("executes no write that a view hides, even where no rollback would undo it", function()
    db:execute("CREATE TABLE calls (n INT) ENGINE = MyISAM")
    db:execute("CREATE FUNCTION noted() RETURNS INT DETERMINISTIC BEGIN INSERT INTO calls VALUES (1); RETURN 1; END")
    db:execute("CREATE VIEW hidden AS SELECT noted() AS n")
    for _, analyze in ipairs({ true, false }) do
      for _, sql in ipairs({
        "SELECT * FROM hidden",
        "WITH w AS (SELECT * FROM hidden) SELECT * FROM w JOIN orders ON id = n",
      }) do
        pcall(evidence.explain, db, sql, analyze)
        assert.message(sql).equal("0", database:sql("SELECT count(*) FROM calls"))
      end
    end
    pcall(evidence.explain, db, "DELETE FROM orders WHERE id = noted()", false)
    assert.equal("0", database:sql("SELECT count(*) FROM calls"))
  end)

  it("counts rows, the log and a sort's files, and sampling adds no file", function()
    local read = evidence.growth(db, function() db:execute("SELECT note FROM orders") end)
    assert.is_true(read.rows_read >= 900 and read.buffers_hit > 0)
    local written = evidence.growth(
      db,
      function() database:sql("UPDATE orders SET note = reverse(note); FLUSH ENGINE LOGS") end
    )
    assert.is_true(written.wal_bytes > 900 * 100)
    db:execute("SET sort_buffer_size = 32768")
    assert.is_true(evidence.growth(db, function() db:execute("SELECT * FROM orders ORDER BY note") end).temp_files > 0)
    local idle = evidence.growth(db, function() db.adapter.waits(db) end)
    assert.same({ 0, 0 }, { idle.temp_files, idle.deadlocks })
  end)

  it("shows a session that waits for a row, and one that waits for a table", function()
    local holder = connect()
    assert.same({}, settled_waits(db))
    local grown = evidence.growth(db, function()
      holder:execute("START TRANSACTION; UPDATE orders SET customer = 0 WHERE id = 1")
      assert.same({ ["lock: row lock"] = 1 }, waits_behind(holder, "DELETE FROM orders WHERE id = 1", "lock: row lock"))
    end)
    assert.equal(1, grown.lock_waits)
    holder:execute("START TRANSACTION; SELECT * FROM orders")
    assert.same({ ["lock: metadata lock"] = 1 }, waits_behind(holder, "DROP TABLE orders", "lock: metadata lock"))
  end)

  it("gives no bytes from statistics that are older than the rows", function()
    db:execute("CREATE TABLE fresh (id INT PRIMARY KEY) STATS_PERSISTENT = 1 STATS_AUTO_RECALC = 0")
    db:execute("INSERT INTO fresh SELECT a.id * 10 + b.id FROM orders a JOIN orders b ON b.id <= 10")
    assert.is_nil(evidence.size(db, "fresh").bytes)
    db:execute("ANALYZE TABLE fresh")
    assert.is_true(evidence.size(db, "fresh").bytes > 9000 * 22)
  end)

  it("gives sizes and keys, and what it can to a user with few rights", function()
    local orders = evidence.size(db, "orders", database.name)
    assert.same(
      { { "id" }, { by_customer = { "customer", "note" } } },
      { orders.sort_key, evidence.index_columns(orders) }
    )
    assert.is_true(orders.rows > 450 and orders.bytes > 900 * 192)
    assert.equal(orders.index_bytes, orders.indexes[1].bytes)
    database:sql(
      ("REVOKE ALL ON *.* FROM %s; GRANT SELECT ON %s.* TO %s"):format(database.user, database.name, database.user)
    )
    local reader = connect()
    orders.indexes[1].bytes = nil
    assert.same({ orders }, reader.adapter.sizes(reader))
    assert.is_number(reader.adapter.counters(reader).buffers_hit)
    assert.same({}, settled_waits(reader))
    assert.equal("permission", select(2, pcall(evidence.explain, reader, "DELETE FROM orders", false)).class)
  end)
end

describe("MariaDB's evidence #mariadb", function() specs("mariadb") end)
describe("MySQL's evidence #mysql", function() specs("mysql") end)
