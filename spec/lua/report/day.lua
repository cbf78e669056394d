---A short scenario with metrics, groups, an event, a target and a tag.
return [[return {
  warmup = 0,
  tags = { branch = "main" },
  targets = { replica = "sqlite" },
  queries = {
    { id = "view", sql = "SELECT 1", on = "replica" },
    { id = "buy", run = function(db, ctx) ctx:count("sold", 1) ctx:record("basket", 7) end },
  },
  load = { duration = "0.6s", groups = {
    web = { queries = { "view" }, connections = 1, users = 20, think = "50ms" },
    batch = { queries = { "buy" }, connections = 1, rate = 100 },
  } },
  events = { { at = "0.2s", id = "tidy", sql = "SELECT 2" } },
  metrics = {
    sold = { kind = "count" },
    basket = { kind = "distribution", unit = "items" },
    score = { unit = "/min", better = "higher", headline = true,
      value = function() return tonumber(os.getenv("SCORE") or 1500) end },
  },
  verify = function() return true end,
}]]
