local postgres = require("spec.support.postgres")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

local SCENARIO = [[local function value(i) return i * %d end
local data = require("benchbox.dataset").define({ name = "mine", %s
  tables = { { name = "t", columns = require("benchbox.dataset").columns("n %s") } },
  rows = function(_, ctx) return %s end })
return { options = { rows = 10, other = 1 }, setup = function(db, ctx) data:build(db, ctx) end,
  queries = function(ctx) return { { id = "q", sql = data:sql(ctx, "SELECT * FROM {t} WHERE %s") } } end }]]

local GENERATED = "function(i) if i <= ctx.options.rows then return value(i) end end"

local function reuses(dir, parts, arguments)
  parts = parts or {}
  local text = SCENARIO:format(
    parts.factor or 1,
    parts.keys or "",
    parts.type or "integer",
    parts.rows or GENERATED,
    parts.where or "n > 0"
  )
  local result = run.inside(dir, text, { "-p", "sqlite:a.db", table.unpack(arguments or {}) })
  assert.equal(0, result.status, result.stderr)
  return result.bundle.phases.data_loading.reused == true, run.rows(result.bundle, "q")[1].rows
end

describe("a data set", function()
  it("is reused only if its definition, options and seed match", function()
    local dir <close> = shell.folder()
    assert.same({ false, 10 }, { reuses(dir) })
    assert.same({ true, 5 }, { reuses(dir, { where = "n > 5" }, { "--iterations", "1" }) })
    assert.same({ false, 20 }, { reuses(dir, {}, { "--set", "rows=20" }) })
    for _, change in ipairs({ { {}, { "--seed", "2" } }, { { factor = 2 } }, { { type = "bigint" } } }) do
      reuses(dir)
      assert.is_false((reuses(dir, table.unpack(change))))
    end
  end)

  it("has a digest that a release's new methods leave alone", function()
    local digest, other = require("benchbox.util.value_digest"), require("benchbox.dataset").define({ tables = {} })
    local before, methods = digest(other), debug.getmetatable(other)
    finally(function() methods.added = nil end)
    methods.added = print
    assert.equal(before, digest(other))
  end)

  it("may declare what it depends on", function()
    local dir <close> = shell.folder()
    local parts = { keys = "depends_on = function(ctx) return { ctx.options.rows } end," }
    reuses(dir, parts)
    assert.is_true((reuses(dir, parts, { "--set", "other=2", "--seed", "2" })))
    assert.same({ false, 3 }, { reuses(dir, parts, { "--set", "rows=3" }) })
    parts.factor = -1
    assert.same({ false, 0 }, { reuses(dir, parts, { "--set", "rows=3" }) })
  end)

  describe("in parts", function()
    local function load(platform, value, place)
      local define = [[data = dataset.define({ name = "split",
        tables = { { name = "t", columns = dataset.columns("part integer, n bigint, loader integer"), parts = 5 } },
        rows = function(_, ctx, part, parts)
          return function(i) if i <= parts then return part, %s, ctx.connection end end
        end })]]
      define = define:format(value or "ctx.random:int(1, 1 << 40)")
      local text = [[local dataset, data = require("benchbox.dataset") %s
        return { queries = { { id = "q", sql = "SELECT 1" } }, setup = function(db, ctx) %s
          data:build(db, ctx)
          print(table.unpack(db:query(data:sql(ctx, "SELECT count(DISTINCT n), sum(n), min(loader) FROM {t}"))[1]))
        end }]]
      local result = run.scenario(text:format(place and "" or define, place and define or ""), { "-p", platform })
      return result, result.stderr:match("(%d+)\t(%d+)\t(%d+)")
    end

    it("has the same rows on several connections as on one #postgres", function()
      local database <close> = postgres.database()
      local _, distinct, sum, loader = load("sqlite")
      assert.same({ "25", "1" }, { distinct, loader })
      local result, _, parallel_sum, first_loader = load(database.url)
      assert.same({ sum, 25 }, { parallel_sum, result.bundle.summary.data.rows_loaded })
      assert.is_true(tonumber(first_loader) > 1)
      database:psql("DROP SCHEMA benchbox_split_sf1 CASCADE")
      assert.same({ "25", sum, "1" }, { select(2, load(database.url, nil, "inside setup")) })
    end)

    it("is not complete if a part fails #postgres", function()
      local database <close> = postgres.database()
      local result = load(database.url, "part == 3 and 'three' or i")
      assert.equal(1, result.status)
      assert.matches("three", result.stderr)
      assert.equal("0", database:psql("SELECT count(*) FROM benchbox_split_sf1.benchbox_receipt"))
    end)

    local function scenario(rows, setup)
      local text = [[local dataset, count = require("benchbox.dataset"), 0
        local data = dataset.define({ name = "split", rows = function(_, ctx, part) return function(i) %s end end,
          tables = { { name = "t", columns = dataset.columns("n integer"), parts = 4, grows = true } } })
        return { queries = { { id = "q", sql = "SELECT 1" } }, setup = function(db, ctx) %s end }]]
      return text:format(rows, setup)
    end

    it("sees the variables and the context that set-up gives it #postgres", function()
      local database <close> = postgres.database()
      run.passing(scenario("if i <= count then return i end", "count = 3 data:build(db, ctx)"), { "-p", database.url })
      assert.equal("12", database:psql("SELECT count(*) FROM benchbox_split_sf1.t"))
      local doubled = "data:build(db, benchbox.merge(ctx, { scale = 2 }))"
      run.passing(scenario("if i <= ctx.scale then return i end", doubled), { "-p", database.url })
      assert.equal("8", database:psql("SELECT count(*) FROM benchbox_split_sf2.t"))
    end)

    it("is not complete after Ctrl-C, and is then loaded once #postgres", function()
      local database <close> = postgres.database()
      local rows = [[if i == 2 and part == 3 and not os.getenv("HURRY") then
          print("stuck") assert(require("benchbox.clock").sleep(60))
        end
        if i <= 2 then return i end]]
      local text = scenario(rows, "data:build(db, ctx)")
      local job <close> = run.start(text, { "-p", database.url })
      job:await("stuck")
      job:signal("INT")
      assert.equal(130, job:finish().status)
      assert.equal("0", database:psql("SELECT count(*) FROM benchbox_split_sf1.benchbox_receipt"))
      run.passing(text, { "-p", database.url }, { HURRY = "1" })
      assert.equal("8", database:psql("SELECT count(*) FROM benchbox_split_sf1.t"))
    end)
  end)

  local function total(dir, prelude, value, keys, ...)
    local text = [[local dataset = require("benchbox.dataset")
      %s
      local function define(name) return dataset.define({ name = name, %s
        tables = { { name = "t", columns = dataset.columns("n bigint") } },
        rows = function(_, ctx) return function(i) if i == 1 then return %s end end end }) end
      local first, second = define("first"), define("second")
      return { options = { schema = { type = "string" } },
        setup = function(db, ctx)
          first:build(db, ctx)
          second:build(db, ctx)
          print("total", db:value(second:sql(ctx, "SELECT sum(n) FROM {t}")))
        end, queries = { { id = "q", sql = "SELECT 1" } } }]]
    local result = run.inside(dir, text:format(prelude, keys or "", value), { "-p", "sqlite:a.db", ... })
    assert.equal(0, result.status, result.stderr)
    return tonumber(result.stderr:match("total\t(%d+)"))
  end

  it("keeps its rows when another before it is reused", function()
    local dir <close> = shell.folder()
    assert.equal(total(dir, "", "ctx.random:int(1, 1 << 40)"), total(dir, "", "ctx.random:int(1, 1 << 40)"))
  end)

  it("follows aliases, metatables, boolean keys and generators", function()
    for prelude, value in pairs({
      ["SIZE1, SIZE2 = { 1 }, { 2 } USED = SIZE%d"] = "USED[1]",
      ["local sizes = setmetatable({}, { __index = { n = %d } })"] = "sizes.n",
      ["local sizes = { [true] = %d }"] = "sizes[true]",
      ["local own = require('benchbox.random').new(%d)"] = "own:int(1, 1 << 40)",
    }) do
      local dir <close> = shell.folder()
      assert.are_not.equal(total(dir, prelude:format(1), value), total(dir, prelude:format(2), value), prelude)
    end
  end)

  it("is not taken at its word without a mark, in a schema whose name gives no scale", function()
    local dir <close> = shell.folder()
    local unmark = [[return { queries = { { id = "q", sql = "SELECT 1" } }, setup = function(db)
      db:execute("DELETE FROM " .. db.dialect.qualify("mine", "benchbox_receipt") .. " WHERE table_name LIKE '#%'")
    end }]]
    local function at(scale)
      return total(
        dir,
        "",
        "ctx.scale // 1 | 0",
        "depends_on = function() return {} end,",
        "--set",
        "schema=mine",
        "--scale",
        scale
      )
    end
    assert.equal(1, at("1"))
    assert.equal(0, run.inside(dir, unmark, { "-p", "sqlite:a.db" }).status)
    assert.equal(2, at("2"))
  end)

  it("replaces only our own tables in a schema that the user names #postgres", function()
    local database <close> = postgres.database()
    local function set_up(scenario, scale)
      return run.scenario(
        scenario,
        { "-p", database.url, "--set", "schema=shop", "--scale", scale, "--phases", "setup" }
      )
    end
    database:psql("CREATE SCHEMA shop; CREATE TABLE shop.orders AS SELECT 7 AS mine")
    assert.equal(0, set_up("tpcb", "0.001").status)
    assert.matches("orders.* exists, but benchbox did not make it", set_up("tpch", "0.001").stderr)
    assert.equal("7", database:psql("SELECT mine FROM shop.orders"))
    assert.equal(0, set_up("oltp", "0.001").status)
    database:psql("DELETE FROM shop.benchbox_receipt WHERE table_name NOT LIKE '+%'") -- As a load that was cut short.
    assert.equal(1, set_up("tpch", "0.001").status)
    assert.equal(0, set_up("tpcb", "0.002").status)
    assert.equal("200|7", database:psql("SELECT count(*), (SELECT mine FROM shop.orders) FROM shop.accounts"))
  end)

  it("leaves a user's table that has taken the place of ours, or stands beside an empty receipt #postgres", function()
    local database <close> = postgres.database()
    local function set_up()
      local flags = { "-p", database.url, "--set", "schema=public", "--scale", "0.001", "--phases", "setup" }
      return run.scenario("tpcb", flags)
    end
    assert.equal(0, set_up().status)
    database:psql("DROP TABLE history; CREATE TABLE history AS SELECT 7 AS mine")
    for _, damage in ipairs({ "SELECT 1", "DROP TABLE accounts, branches, tellers", "DELETE FROM benchbox_receipt" }) do
      database:psql(damage)
      assert.matches("history.* exists, but benchbox did not make it", set_up().stderr)
      assert.equal("7", database:psql("SELECT mine FROM history"))
    end
  end)

  it("says why it is loaded anew after its table was changed", function()
    local dir <close> = shell.folder()
    dir:write("s.lua", shell.read(shell.root .. "/spec/releases/0.1.0/user/squares.lua"))
    for sql, reason in pairs({ ["DELETE FROM"] = "has gained or lost rows", ["DROP TABLE"] = "is gone" }) do
      dir:write("damage.sql", sql .. " benchbox_squares_sf1__numbers")
      shell.succeeded(dir:benchbox({ "s.lua", "-p", "sqlite:s.db", "--teardown", "damage.sql" }))
      assert.matches("its table numbers " .. reason, dir:benchbox({ "s.lua", "-p", "sqlite:s.db" }).stderr)
    end
  end)

  it("is loaded anew when its file has changed", function()
    local dir <close> = shell.folder()
    dir:write("t.csv", "n\n1\n2\n")
    reuses(dir, { rows = "'t.csv'" })
    assert.same({ true, 2 }, { reuses(dir, { rows = "'t.csv'" }) })
    dir:write("t.csv", "n\n1\n0\n")
    assert.same({ false, 1 }, { reuses(dir, { rows = "'t.csv'" }) })
  end)

  it("is loaded anew when a file of its folder or glob has changed, or one has come", function()
    for _, rows in ipairs({ "'d'", "'d/*.csv'" }) do
      local dir <close> = shell.folder()
      dir:write("d/a.csv", "n\n1\n2\n")
      reuses(dir, { rows = rows })
      assert.same({ true, 2 }, { reuses(dir, { rows = rows }) })
      dir:write("d/a.csv", "n\n1\n0\n")
      assert.same({ false, 1 }, { reuses(dir, { rows = rows }) })
      dir:write("d/b.csv", "n\n5\n")
      assert.same({ false, 2 }, { reuses(dir, { rows = rows }) })
    end
  end)

  it("of oltp follows the seed, and not the queries' options", function()
    local dir <close> = shell.folder()
    local function reused(...)
      local arguments = { "-p", "sqlite:a.db", "--scale", "0.001", "--phases", "setup", ... }
      return run.inside(dir, "oltp", arguments).bundle.phases.data_loading.reused == true
    end
    assert.same({ false, true, false }, { reused(), reused("--set", "distribution=zipfian"), (reused("--seed", "2")) })
  end)
end)

describe("an adapter that extends another", function()
  it("has tpcb's history emptied #postgres", function()
    local db <close> = postgres.database()
    local dir <close> = shell.folder()
    dir:write("mine.lua", 'return { api = 1, name = "mine", extends = "postgres" }')
    local variables =
      { PGHOST = db.host, PGPORT = db.port, PGUSER = db.user, PGPASSWORD = db.password, PGDATABASE = db.name }
    for _ = 1, 2 do
      run.inside(dir, "tpcb", { "-p", "mine.lua", "--scale", "0.01", "--requests", "16", "--warmup", "0" }, variables)
      assert.equal("16", db:psql("SELECT count(*) FROM benchbox_tpcb_sf0_01.history"))
    end
  end)

  it("loads through a connection that it has wrapped", function()
    local dir <close> = shell.folder()
    dir:write(
      "mine.lua",
      [[return { api = 1, name = "mine", extends = "sqlite", connect = function(...)
        local native = benchbox.adapter("sqlite").connect(...)
        return { execute = function(_, ...) return native:execute(...) end }
      end }]]
    )
    local text = [[return { queries = { { id = "q", sql = "SELECT sum(n) FROM t", expect = { value = 6 } } },
      setup = function(db) db:execute("CREATE TABLE t (n INTEGER)") db:load("t", function(i) if i < 4 then return i end end) end }]]
    local result = run.inside(dir, text, { "-p", "mine.lua" })
    assert.equal("passed", result.bundle and result.bundle.summary.validation, result.stderr)
  end)
end)
