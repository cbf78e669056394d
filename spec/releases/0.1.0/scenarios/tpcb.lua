-- The transaction that pgbench runs by default, on tables of the same shape.
local dataset = require("benchbox.dataset")

local PER_SCALE = { branches = 1, tellers = 10, accounts = 100000 }

---@param ctx benchbox.Context
---@param name string
---@return integer
local function count(ctx, name) return math.ceil(PER_SCALE[name] * ctx.scale) end

local bank = dataset.define({
  name = "tpcb",
  tables = {
    { name = "branches", key = { "bid" }, columns = dataset.columns("bid integer, bbalance integer, filler char(88)") },
    {
      name = "tellers",
      key = { "tid" },
      columns = dataset.columns("tid integer, bid integer, tbalance integer, filler char(84)"),
    },
    {
      name = "accounts",
      key = { "aid" },
      columns = dataset.columns("aid integer, bid integer, abalance integer, filler char(84)"),
    },
    {
      name = "history",
      grows = true,
      columns = dataset.columns(
        "tid integer, bid integer, aid integer, delta integer, mtime timestamp, filler char(22)"
      ),
    },
  },
  rows = function(name, ctx)
    if name == "history" then return nil end
    local last, filler = count(ctx, name), name == "accounts" and (" "):rep(84) or nil
    return function(id)
      if id > last then return end
      if name == "branches" then return id, 0, filler end
      return id, (id - 1) // PER_SCALE[name] + 1, 0, filler
    end
  end,
})

---@type benchbox.Scenario
return {
  name = "tpcb",
  title = "TPC-B-like",
  description = "pgbench's bank transaction; 100,000 accounts for each unit of --scale",
  load = { connections = 8, duration = "10s", prepared = true },

  setup = function(db, ctx)
    bank:build(db, ctx)
    -- As pgbench does, so that each run starts from the same state.
    if ctx.platform ~= "postgres" then return end
    db:execute(bank:sql(ctx, "TRUNCATE {history}"))
    db:execute(bank:sql(ctx, "VACUUM {branches}, {tellers}"))
  end,

  queries = function(plan)
    local accounts, branches, tellers = count(plan, "accounts"), count(plan, "branches"), count(plan, "tellers")
    local credit_account = bank:sql(plan, "UPDATE {accounts} SET abalance = abalance + ? WHERE aid = ?")
    local read_account = bank:sql(plan, "SELECT abalance FROM {accounts} WHERE aid = ?")
    local credit_teller = bank:sql(plan, "UPDATE {tellers} SET tbalance = tbalance + ? WHERE tid = ?")
    local credit_branch = bank:sql(plan, "UPDATE {branches} SET bbalance = bbalance + ? WHERE bid = ?")
    local log =
      bank:sql(plan, "INSERT INTO {history} (tid, bid, aid, delta, mtime) VALUES (?, ?, ?, ?, CURRENT_TIMESTAMP)")

    local function transfer(db, ctx)
      local random = ctx.random
      local aid, bid, tid = random:int(1, accounts), random:int(1, branches), random:int(1, tellers)
      local delta = random:int(-5000, 5000)
      db:transaction(function()
        db:execute(credit_account, delta, aid)
        db:execute(read_account, aid)
        db:execute(credit_teller, delta, tid)
        db:execute(credit_branch, delta, bid)
        db:execute(log, tid, bid, aid, delta)
      end)
    end
    return { { id = "transaction", run = transfer, expect = { rows = 5 } } }
  end,
}
