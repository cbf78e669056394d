-- pipeline.pgbench's statements.
local function transfer(db, ctx)
  local random = ctx.random
  local aid, bid, tid, delta = random:int(1, 1000000), random:int(1, 10), random:int(1, 100), random:int(-5000, 5000)
  db:pipeline(function()
    db:execute("BEGIN")
    db:execute("UPDATE accounts SET abalance = abalance + ? WHERE aid = ?", delta, aid)
    db:execute("SELECT abalance FROM accounts WHERE aid = ?", aid)
    db:execute("UPDATE tellers SET tbalance = tbalance + ? WHERE tid = ?", delta, tid)
    db:execute("UPDATE branches SET bbalance = bbalance + ? WHERE bid = ?", delta, bid)
    db:execute(
      "INSERT INTO history (tid, bid, aid, delta, mtime) VALUES (?, ?, ?, ?, CURRENT_TIMESTAMP)",
      tid,
      bid,
      aid,
      delta
    )
    db:execute("COMMIT")
  end)
end

return { queries = { { id = "transaction", run = transfer } } }
