local run = require("spec.support.run")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")

describe("in a comparison #threads", function()
  it("each side has its own load, events and thresholds", function()
    local dir <close> = shell.folder()
    local result = run.sides(
      dir,
      [[return { options = { n = 1 }, queries = { { id = "q", sql = "SELECT 1" } },
      variants = { { name = "one" }, { name = "two", options = { n = 2 } } },
      load = function(ctx) return { connections = ctx.options.n, rate = 50 * ctx.options.n, duration = 0.2 } end,
      events = function(ctx) return { ctx.options.n == 2 and { id = "e", at = 0, sql = "SELECT 2" } or nil } end,
      thresholds = function(ctx) return { q = { max_ms = 9000 * ctx.options.n } } end }]],
      { "--iterations", "2" }
    )
    assert.equal(0, result.status, result.stderr)
    assert.same(
      { { 1, 50, 0, 9000 }, { 2, 100, 1, 18000 } },
      tables.map(result.bundles, function(bundle)
        local stage = run.stage(bundle)
        local limit = bundle.summary.thresholds[1].limit
        return { stage.connections, stage.rate.target_per_s, #(stage.events or {}), limit }
      end)
    )
  end)

  it("sides with different numbers of stages are refused", function()
    local dir <close> = shell.folder()
    local result = run.sides(
      dir,
      [[return { options = { n = 1 }, queries = { { id = "q", sql = "SELECT 1" } },
      variants = { { name = "one" }, { name = "two", options = { n = 2 } } },
      load = function(ctx) return ctx.options.n == 2 and { requests = 5 } or nil end }]]
    )
    assert.equal(2, result.status)
    assert.matches("same number of stages", result.stderr)
  end)

  local journey = [[return { warmup = 0, metrics = { logins = { kind = "count" } },
    queries = { { id = "q", run = function(db, ctx)
      if not ctx.state.token then ctx:count("logins") end
      ctx.state.token = %s
    end } },
    load = { connections = 3, threads = 2, requests = 60, users = %s } }]]

  for users, logins in pairs({ ["nil"] = 3, ["6"] = 6 }) do
    it("ctx.state lasts from round to round, with users = " .. users, function()
      local dir <close> = shell.folder()
      local result = run.sides(dir, journey:format("{ 1 }", users), { "--vs", "sqlite", "--iterations", "4" })
      assert.equal(0, result.status, result.stderr)
      for side = 1, 2 do
        assert.equal(logins, result.bundles[side].summary.metrics[1].value)
      end
    end)
  end

  it("a ctx.state that cannot be kept is an error", function()
    local dir <close> = shell.folder()
    local result = run.sides(dir, journey:format("print", "nil"), { "--vs", "sqlite", "--iterations", "2" })
    assert.equal(2, result.status)
    assert.matches("ctx.state cannot be kept", result.stderr)
  end)
end)

describe("a deferred group that falls behind #threads", function()
  it("is named in the summary, and fails its rate in a search #slow", function()
    local dir <close> = shell.folder()
    local text = [[return { warmup = 0,
      queries = { { id = "buy", run = function(_, ctx) ctx:defer("ship") end },
        { id = "ship", run = function() require("benchbox.clock").sleep(0.025) end } },
      load = { duration = "500ms", groups = { web = { rate = 120 }, back = { queries = { "ship" }, deferred = true } } } }]]
    assert.matches("Backlog +it fell behind", run.inside(dir, text, {}).stdout)
    local searched = run.inside(dir, text:gsub("web = { rate = 120 }", "web = { think = 0.008 }"), { "--find-rate" })
    assert.matches("back fell behind", searched.stdout)
    assert.is_true((tonumber(searched.bundle.summary.metrics[1].value) or 0) < 60)
  end)
end)

describe("benchbox.rollback", function()
  for _, name in ipairs({ "rolback", "rollBack", "roll_back", "rollbakc" }) do
    it("does not commit when it is spelt " .. name, function()
      local result = run.scenario(([[return { setup = function(db) db:execute("CREATE TABLE t (n integer)") end,
        queries = { { id = "q", run = function(db)
          db:transaction(function() db:execute("INSERT INTO t VALUES (1)") return benchbox.%s end) end } },
        teardown = function(db) print("rows", db:value("SELECT count(*) FROM t")) end }]]):format(name))
      assert.equal(2, result.status)
      assert.matches("scenario.lua:3: there is no benchbox." .. name .. "; did you mean.*rows%s+0", result.stderr)
    end)
  end

  it(
    "leaves other unknown names nil",
    function()
      run.passing([[for _, name in ipairs({ "savepoint", "callback", "rollback_to", "rollbacks", "versions", 1 }) do
        assert(benchbox[name] == nil)
      end
      return { queries = { { id = "q", sql = "SELECT 1" } } }]])
    end
  )

  it("is refused from a pipeline, which then sends nothing", function()
    local dir <close> = shell.folder()
    local result = run.inside(
      dir,
      [[return { setup = function(db) db:execute("CREATE TABLE t (n integer)") end,
      queries = { { id = "q", run = function(db) db:transaction(function()
        db:pipeline(function() db:execute("INSERT INTO t VALUES (1)") return benchbox.rollback end) end) end } },
      teardown = function(db) print("rows", db:value("SELECT count(*) FROM t")) end }]],
      {}
    )
    assert.equal(2, result.status)
    assert.matches("db:pipeline cannot roll back.*rows%s+0", result.stderr)
  end)
end)

describe("shards whose verify failed #threads", function()
  it("merge to a bundle that has failed", function()
    local dir <close> = shell.folder()
    dir:write(
      "s.lua",
      [[return { queries = { { id = "q", sql = "SELECT 1" } }, load = { duration = 1, rate = 20 },
      verify = function(_, ctx) return ctx.shard == 1, "lost an order" end }]]
    )
    local result = run.shards(dir, "s.lua", 2, {})
    assert.same({ 1, "failed" }, { result.status, result.bundle.summary.validation })
    assert.same({ "lost an order" }, tables.pluck(result.bundle.errors, "message"))
  end)
end)

describe("an event that repeats #threads #slow", function()
  it("fires once at each of its times, on the border of two rounds too, and keeps its ctx.state", function()
    local dir <close> = shell.folder()
    local text =
      [[return { warmup = 0, queries = { { id = "q", sql = "SELECT 1" } }, load = { duration = 2, rate = 10 },
      metrics = { turns = { kind = "count" } },
      events = { { id = "e", at = 0, every = "1s", run = function(_, ctx)
        ctx.state.n = (ctx.state.n or 0) + 1
        ctx:count("turns", ctx.state.n)
      end } } }]]
    local bundles = run.sides(dir, text, { "--vs", "sqlite", "--iterations", "4" }).bundles
    for side = 1, 2 do
      assert.same({ 2, 1 + 2 }, { #run.stage(bundles[side]).events, bundles[side].summary.metrics[1].value })
    end
  end)
end)

describe("an error that ends a load test #threads", function()
  it("is said once as it happens, and once in the summary", function()
    local result = run.scenario([[return { load = { connections = 1, requests = 5 }, warmup = 0,
      queries = { { id = "q", run = function(db)
        local _, problem = db:try("SELECT json_extract('{}', ?)", "zzqq")
        db:transaction(print, { isolation = "odd " .. problem.message })
      end } } }]])
    assert.equal(2, result.status)
    assert.equal(1, select(2, result.stderr:gsub("unknown isolation", "")), result.stderr)
    assert.equal(1, select(2, result.stdout:gsub("unknown isolation", "")), result.stdout)
    assert.matches("query q (script)", result.stdout, 1, true)
  end)
end)
