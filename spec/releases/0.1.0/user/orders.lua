return {
  setup = function(db)
    db:execute("CREATE TABLE orders (id INTEGER PRIMARY KEY, total REAL)")
    db:load("orders", function(i) if i <= 100 then return i, i * 0.25 end end)
  end,
  queries = {
    { id = "total", sql = "SELECT sum(total) FROM orders", expect = { value = 1262.5 } },
    { id = "lookup", sql = "SELECT total FROM orders WHERE id = ?", expect = { rows = 1 },
      params = function(ctx) return ctx.random:int(1, 100) end },
  },
  teardown = function(db) db:execute("DROP TABLE orders") end,
}
