local dataset = require("benchbox.dataset")

local squares = dataset.define({
  name = "squares",
  tables = { { name = "numbers", columns = dataset.columns("n integer, square bigint"), key = { "n" } } },
  rows = function()
    return function(i) if i <= 100 then return i, i * i end end
  end,
})

return {
  setup = function(db, ctx) squares:build(db, ctx) end,
  queries = function(ctx)
    local sql = squares:sql(ctx, "SELECT count(*), sum(square) FROM {numbers}")
    return { { id = "sum", sql = sql, expect = { values = { { 100, 338350 } } } } }
  end,
}
