return {
  options = { think = { default = "fixed", choices = { "fixed", "exponential" } } },
  load = function(ctx)
    local think = ctx.options.think == "fixed" and "20s" or { mean = "20s" }
    return { users = 100000, connections = 32, think = think, duration = "25s" }
  end,
  queries = {
    {
      id = "visit",
      sql = "SELECT ?::int",
      params = function(ctx)
        ctx.state.visits = (ctx.state.visits or 0) + 1
        return ctx.random:int(1, 1000)
      end,
    },
  },
}
