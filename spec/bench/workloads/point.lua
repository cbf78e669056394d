return {
  queries = {
    {
      id = "point",
      sql = "SELECT abalance FROM accounts WHERE aid = ?",
      params = function(ctx) return ctx.random:int(1, 1000000) end,
    },
  },
}
