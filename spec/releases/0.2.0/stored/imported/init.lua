-- Imported from a PostgreSQL log. It covers 2 of 2 statements (100.0%).
-- It changes data: run it on a copy.
-- Each weight is a count of executions. The load is only a start: set it to your own.
local function values(id, types)
  return { file = "values/" .. id .. ".csv", types = types, header = true, delimiter = ",", null = "\\N" }
end

---@type benchbox.Scenario
return {
  load = { connections = 8, duration = "30s" },

  queries = {
    {
      id = "select_orders",
      weight = 1,
      sql = "SELECT note FROM orders WHERE id IN (?)",
      params = values("select_orders", { "sql" }),
    },
    {
      id = "tx_insert_orders",
      weight = 1,
      params = values("tx_insert_orders", { "sql", "text" }),
      run = function(db, ctx, row)
        db:transaction(function()
          db:execute("INSERT INTO orders VALUES (?, ?)", row[1], row[2])
          return benchbox.rollback
        end)
      end,
    },
  },
}
