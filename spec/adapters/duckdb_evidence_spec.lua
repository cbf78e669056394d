local adapter = require("spec.support.adapter")
local evidence = require("spec.support.evidence")
local shell = require("spec.support.shell")

local LITERAL = evidence.LITERAL
local ORDERS = "CREATE TABLE orders AS SELECT i AS id, i AS customer, md5(i::TEXT) AS note FROM range(100000) t (i)"

describe("DuckLake's evidence #ducklake", function()
  it("gives a plan, and the bytes of a table's files", function()
    local folder <close> = shell.folder()
    local db = assert(adapter.connect("ducklake:" .. folder.path .. "/shop.lake", {
      library = os.getenv("BENCHBOX_TEST_DUCKLAKE_LIBRARY"),
      extension_directory = os.getenv("BENCHBOX_TEST_DUCKLAKE_EXTENSIONS"),
      install_extensions = "false",
    }))
    db:execute(ORDERS)
    local plan = evidence.explain(db, "SELECT id FROM orders WHERE note NOT LIKE ?", true, "%" .. LITERAL .. "%")
    assert.is_true(evidence.confines_literal(plan))
    assert.equal(100000, evidence.reading(plan, "orders").actual_rows)
    local size, on_disk = evidence.size(db, "orders"), folder:sh("cat shop.lake.files/main/orders/* | wc -c").stdout
    db.connection:close()
    assert.same({ 100000, tonumber(on_disk) }, { size.rows, size.bytes })
  end)
end)

for major = 1, 2 do
  describe(("DuckDB %d's evidence #duckdb"):format(major), function()
    local folder, db

    before_each(function()
      folder = shell.folder()
      local library = os.getenv("BENCHBOX_TEST_DUCKDB_" .. major)
      db = assert(adapter.connect("duckdb", { path = folder.path .. "/shop.duckdb", library = library }))
      db:execute(ORDERS .. "; CREATE INDEX by_customer ON orders (customer)")
    end)
    after_each(function()
      local _ <close> = folder
      db.connection:close()
    end)

    it("shows that an index was dropped", function()
      local sql = "SELECT note FROM orders WHERE customer = ? ORDER BY id"
      local before = evidence.explain(db, sql, true, 7)
      db:execute("DROP INDEX by_customer")
      local after = evidence.explain(db, sql, true, 7)
      local found, scanned = evidence.reading(before, "orders"), evidence.reading(after, "orders")
      assert.same(
        { "INDEX_SCAN", "SEQ_SCAN", "main", 1 },
        { found.operator, scanned.operator, found.schema, found.actual_rows }
      )
      assert.is_true(after.analyzed and after.root.time_ms >= scanned.time_ms)
      assert.is_true(after.figures.cpu_ms > 0 and after.figures.peak_memory_bytes > 0)
      assert.equal(after.root.operator, evidence.explain(db, sql, false, 7).root.operator)
    end)

    it("keeps a literal, and the name of a file, in the detail", function()
      local file = folder:write(LITERAL .. ".csv", "id\n1\n")
      local sql = ("SELECT * FROM orders JOIN '%s' USING (id) WHERE note LIKE '%%%s%%'"):format(file, LITERAL)
      assert.is_true(evidence.confines_literal(evidence.explain(db, sql, false)))
      assert.is_true(evidence.confines_literal(evidence.explain(db, sql, true)))
    end)

    it(
      "has a plan for a query that reads no row",
      function() assert.is_string(evidence.explain(db, "SELECT count(*) FROM orders", true).root.operator) end
    )

    it("publishes no literal #slow", function()
      db.connection:close()
      local library = "library=" .. os.getenv("BENCHBOX_TEST_DUCKDB_" .. major)
      evidence.keeps_literal_private("duckdb:" .. folder.path .. "/shop.duckdb", "--platform-option", library)
    end)

    it("plans a write without making it", function()
      assert.matches("^DELETE", evidence.explain(db, "DELETE FROM orders WHERE id > ?", false, 7).root.operator)
      assert.matches("single statement", evidence.refusal(db, "SELECT 1; DELETE FROM orders"))
      assert.equal(100000, db:value("SELECT count(*) FROM orders"))
    end)

    it("does not advance a sequence that a view hides", function()
      db:execute("CREATE SEQUENCE ids; CREATE VIEW hidden AS SELECT nextval('ids') AS id")
      assert.is_false((pcall(evidence.explain, db, "SELECT * FROM hidden", true)))
      assert.is_table(evidence.explain(db, "SELECT * FROM hidden", false).root)
      assert.same({ "idle", 1 }, { db:state(), db:value("SELECT * FROM hidden") })
    end)

    it("gives rows, bytes once they are written, and keys without their literals", function()
      db:execute(("CREATE INDEX odd ON orders (id, (note || '%s), id'))"):format(LITERAL))
      db:execute([[CREATE SCHEMA app; CREATE TABLE app."Pairs" (a INT, "b c" INT, PRIMARY KEY ("b c", a))]])
      db:execute([[CREATE INDEX spaced ON app."Pairs" ("b c"); INSERT INTO app."Pairs" VALUES (1, 2)]])
      local pairs_size = evidence.size(db, "pairs", "app")
      assert.same({ { "b c", "a" }, { "b c" } }, { pairs_size.indexes[1].columns, pairs_size.indexes[2].columns })
      assert.is_nil(pairs_size.bytes)
      db:execute("CHECKPOINT")
      local orders = evidence.size(db, "orders")
      assert.same({ by_customer = { "customer" }, odd = { "id", "(expression)" } }, evidence.index_columns(orders))
      assert.equal(100000, orders.rows)
      -- No compression makes a digest smaller than its 16 bytes.
      local file_bytes = db:value("SELECT total_blocks * block_size FROM pragma_database_size()")
      assert.is_true(orders.bytes > 16 * 100000 and orders.bytes < file_bytes)
      assert.equal(1, #db.adapter.sizes(db))
    end)
  end)
end
