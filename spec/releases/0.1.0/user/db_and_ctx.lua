-- Each query uses one documented part of `db` or `ctx`. Run it with --scale 2 --set rows=7 --iterations 2.
local function equal(expected, actual)
  assert(expected == actual, ("expected %s, got %s"):format(tostring(expected), tostring(actual)))
end

local function between(low, high, value) assert(low <= value and value <= high, tostring(value)) end

local iterations, hooks = {}, {}

return {
  name = "db_and_ctx",
  title = "db and ctx",
  description = "The documented methods and fields",
  options = { rows = 3 },
  warmup = 1,
  platform_options = { sqlite = { cache_size = 123 } },
  probe = { statement = "SELECT 2", samples = 3, timeout = "5s" },
  session = function(db) db:execute("PRAGMA foreign_keys = ON") end,
  setup = function(db, ctx)
    db:execute("CREATE TABLE items (id INTEGER PRIMARY KEY, label TEXT)")
    db:execute("CREATE TABLE orders (id INTEGER, total REAL, day DATE)")
    local function row(i) if i <= ctx.options.rows then return "item " .. i, i end end
    equal(7, db:load("items", row, { columns = { "label", "id" } }))
    equal(2, db:load("orders", "orders.csv", { decimal = ",", date_order = "dmy" }))
  end,
  context = function(db) return { top = db:value("SELECT max(id) FROM items") } end,
  queries = {
    { id = "execute", run = function(db)
        equal(7, db:execute("SELECT * FROM items"))
        equal(2, db:execute("UPDATE items SET label = label WHERE id <= ?", 2))
      end },
    { id = "query", run = function(db)
        local rows = db:query("SELECT id, label, ? AS absent, 1.5 AS half FROM items ORDER BY id", nil)
        equal(7, #rows)
        equal(4, #rows.columns)
        equal("label", rows.columns[2])
        equal("integer", math.type(rows[1][1]))
        equal("item 1", rows[1].LABEL)
        equal(benchbox.null, rows[1].absent)
        equal(1.5, rows[1].half)
      end },
    { id = "value", run = function(db)
        equal("?", db:value("SELECT '?' WHERE 1 = ?", 1))
        equal(nil, db:value("SELECT 1 WHERE 0"))
      end },
    { id = "try", run = function(db)
        equal(1, db:try("SELECT 1")[1][1])
        local rows, problem = db:try("INSERT INTO items VALUES (1, 'again')")
        equal(nil, rows)
        equal("constraint", problem.class)
        assert(problem.message:find("UNIQUE") and problem.code)
        equal("syntax", select(2, pcall(db.execute, db, "SELEC 1")).class)
      end },
    { id = "transaction", run = function(db)
        local function count() return db:value("SELECT count(*) FROM items") end
        equal(7, db:transaction(count, { isolation = "serializable", read_only = true }))
        equal(false, pcall(db.transaction, db, function()
          db:execute("DELETE FROM items")
          error("undo")
        end))
        equal(7, count())
      end },
    { id = "fields", run = function(db, ctx)
        equal("sqlite", db.platform)
        equal("sqlite", ctx.platform)
        equal(2, ctx.scale)
        equal(7, ctx.data.top)
        equal(false, pcall(function() ctx.data.top = 0 end))
        equal(1, ctx.connection)
        equal(1, ctx.shard)
        equal(#iterations, ctx.iteration)
        iterations[#iterations + 1] = ctx.iteration
        assert(ctx:unique() > 0 and ctx:unique() ~= ctx:unique())
      end },
    { id = "random", run = function(_, ctx)
        between(3, 5, ctx.random:int(3, 5))
        between(0.5, 0.75, ctx.random:float(0.5, 0.75))
        between(1, 9, ctx.random:zipfian(1, 9, 1.2))
        between(1, 9, ctx.random:gaussian(1, 9, 2))
        equal("only", ctx.random:choice({ "only" }))
        assert(ctx.random:string(4):find("^%l%l%l%l$"))
      end },
    { id = "dialect", run = function(db, ctx)
        local dialect = ctx.dialect
        equal("it's", db:value("SELECT " .. dialect.literal("it's")))
        equal('"a b"', dialect.quote("a b"))
        equal(2026, db:value(dialect.standard("SELECT " .. dialect.year(dialect.date("2026-01-31")))))
        equal("mine__items", dialect.qualify("mine", "items"))
      end },
    { id = "hooks", sql = { default = "SELECT 0", sqlite = "SELECT ?" }, expect = { value = 7, rows = 1 },
      params = function(ctx) return ctx.data.top end,
      before = function() hooks.before = true end,
      after = function() assert(hooks.before) end },
    { id = "csv", sql = "SELECT total, day FROM orders",
      expect = { values = { { 20, "2026-02-01" }, { 9.51, "2026-01-31" } }, any_order = true, tolerance = 0.01 } },
    { id = "session", sql = "PRAGMA foreign_keys", expect = { check = function(rows) return rows[1][1] == 1 end } },
    { id = "platform_options", sql = "PRAGMA cache_size", expect = { value = 123 } },
  },
  teardown = function(db) db:execute("DROP TABLE items") end,
}
