return {
  context = function(db) return db:query("SELECT aid, bid, md5(aid::text) AS token FROM accounts LIMIT 200000") end,
  queries = {
    {
      id = "point",
      sql = "SELECT abalance FROM accounts WHERE aid = ?",
      params = function(ctx) return ctx.data[ctx.random:int(1, #ctx.data)].aid end,
      expect = { rows = 1 },
    },
  },
}
