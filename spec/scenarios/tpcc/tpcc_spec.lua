local mysql = require("spec.support.mysql")
local postgres = require("spec.support.postgres")
local random = require("benchbox.random")
local run = require("spec.support.run")
local script = require("benchbox.input.script")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")

local PAYMENTS_BY_HOME <const> = "SELECT h_w_id, count(*) - 30000 FROM shop.history GROUP BY 1 ORDER BY 1"

local function part(name) return script.built_in_part("scenarios/tpcc", name) end

local by = require("benchbox.util.tables").by

describe("tpcc's draws", function()
  local draw = part("draw")

  it("give the hottest customer about 1.9%", function()
    local generator, constants, counts, most = random.new(1), draw.constants(1), {}, 0
    for _ = 1, 100000 do
      local id = draw.customer(generator, constants)
      counts[id] = (counts[id] or 0) + 1
      most = math.max(most, counts[id])
    end
    assert.near(1900, most, 150)
  end)

  it("keep the delta rule for every seed", function()
    for seed = 1, 500 do
      local delta = math.abs(draw.constants(seed).last_name - draw.AT_LOAD.last_name)
      assert.is_true(delta >= 65 and delta <= 119 and delta ~= 96 and delta ~= 112)
    end
  end)

  it(
    "spell last names as the specification's examples do",
    function() assert.same({ "PRICALLYOUGHT", "BARPRESBAR" }, { draw.name_of(371), draw.name_of(40) }) end
  )

  it("take every warehouse but home as a remote one", function()
    local generator, seen = random.new(1), {}
    for _ = 1, 100 do
      seen[draw.warehouse(generator, 100, 2, 4)] = true
    end
    assert.same({ true, nil, true, true }, seen)
  end)
end)

describe("tpcc's notes", function()
  local rules = part("rules")
  local function notes(change)
    local result = { failed = 0, queries = {}, metrics = { skipped_districts = { value = 0 } } }
    result.groups = { terminals = { users = 10, requests = 3400, duration_ms = 7200000 } }
    for _, kind in ipairs({ { id = "deferred_delivery", share = 4 }, table.unpack(rules.TRANSACTIONS) }) do
      result.queries[kind.id] = { requests = 34 * kind.share, latency_ms = { p90 = 5000 } }
    end
    change(result)
    return table.concat(rules.notes(result, { scale = 1, shard = 1, shards = 1, options = { waits = true } }), "\n")
  end

  it("find no fault with a run that keeps the rules", function()
    assert.matches("Mix: new_order 45.0%%, payment 43.0%%.*Efficiency: 99.1%%[^\n]*$", notes(function() end))
  end)

  it("do not round a short run up to the length that it missed", function()
    local text = notes(function(result) result.groups.terminals.duration_ms = 7190000 end)
    assert.matches("measured for 119.83 minutes, not 120", text, 1, true)
  end)

  it("name each rule that is not met", function()
    local text = notes(function(result)
      result.queries.payment = { requests = 1400, latency_ms = { p90 = 5100 } }
      result.queries.deferred_delivery.requests, result.groups.terminals.duration_ms = 100, 60000
    end)
    for _, words in ipairs({
      "payment was 41.2%",
      "payment took 5.1 s",
      "1.00 minutes, not 120",
      "36 of 136 deliveries",
    }) do
      assert.matches(words, text, 1, true)
    end
  end)
end)

describe("tpcc", function()
  local loaded
  lazy_teardown(function()
    if loaded then loaded:close() end
  end)

  local function flags_for(url, warehouses, ...)
    return { "-p", url, "--set", "schema=shop", "--scale", warehouses, "--warmup", "0", ... }
  end

  ---Copying them costs far less than loading.
  local function two_warehouses()
    if not loaded then
      loaded = postgres.database()
      run.passing("tpcc", flags_for(loaded.url, "2", "--phases", "setup"))
    end
    return loaded:copy()
  end

  ---`ask` runs SQL in which @ starts a table's name, and gives its answer as text.
  local function holds_under_contention(dir, url, ask, warehouses)
    local flags = flags_for(url, warehouses or "1")
    local result = run.inside(dir, "tpcc", { "--connections", "4", "--requests", "800", table.unpack(flags) })
    assert.equal(0, result.status, result.stderr .. result.stdout)
    assert.equal("passed", result.bundle.phases.validation.verify)
    assert.matches("Rule not met: there were no keying and think times", result.stdout)
    local stage, metrics = run.stage(result.bundle), by(result.bundle.summary.metrics, "name")
    local done, duration_ms = by(stage.queries, "id"), by(stage.groups, "name").terminals.duration_ms
    local function count(sql) return tonumber(ask(sql)) end
    assert.is_true(metrics.rolled_back.value > 0)
    assert.equal(
      done.new_order.requests,
      count("SELECT sum(d_next_o_id - 3001) FROM @district") + metrics.rolled_back.value
    )
    assert.near(done.new_order.requests, metrics.new_orders.value * duration_ms / 60000, 0.01)
    assert.equal(done.payment.requests, count("SELECT sum(c_payment_cnt - 1) FROM @customer"))
    assert.equal(10 * done.delivery.requests, count("SELECT sum(c_delivery_cnt) FROM @customer"))
    assert.equal(
      ask("SELECT count(*), sum(ol_quantity) FROM @order_line WHERE ol_o_id > 3000"),
      ask("SELECT sum(s_order_cnt), sum(s_ytd) FROM @stock WHERE s_quantity BETWEEN 10 AND 100")
    )
    return flags
  end

  it("keeps the conditions on PostgreSQL, and tells of each that is broken #postgres #slow", function()
    local database <close> = two_warehouses()
    local dir <close> = shell.folder()
    local function ask(sql) return database:psql((sql:gsub("@", "shop."))) end
    local flags = holds_under_contention(dir, database.url, ask, "2")
    -- Each of the four terminals deals two whole decks.
    assert.equal("1|172\n2|172", ask(PAYMENTS_BY_HOME))
    assert.equal("t|t", ask("SELECT sum(s_remote_cnt) > 0, sum(s_remote_cnt) < 0.03 * sum(s_order_cnt) FROM @stock"))
    assert.near(0.15, tonumber(ask("SELECT avg((h_w_id <> h_c_w_id)::int) FROM @history WHERE h_amount <> 10")), 0.07)
    assert.equal(
      "6000|1000",
      ask("SELECT count(*) FILTER (WHERE c_credit = 'BC'), count(DISTINCT c_last) FROM @customer")
    )
    assert.equal("10000", ask("SELECT count(*) FROM @item WHERE i_data LIKE '%ORIGINAL%'"))
    assert.equal("60000", ask("SELECT count(DISTINCT (o_w_id, o_d_id, o_c_id)) FROM @orders WHERE o_id <= 3000"))
    local apart =
      [[SELECT count(*) FROM @orders JOIN @order_line ON (ol_w_id, ol_d_id, ol_o_id) = (o_w_id, o_d_id, o_id)
      WHERE o_id = 1 AND ol_delivery_d <> o_entry_d AND ol_delivery_d::date = o_entry_d::date]]
    assert.equal("0", ask(apart))

    ask(
      [[UPDATE @warehouse SET w_ytd = w_ytd + 0.01; UPDATE @district SET d_next_o_id = d_next_o_id + 1 WHERE d_id = 1;
      DELETE FROM @new_order WHERE no_o_id = 2900; UPDATE @orders SET o_ol_cnt = 4, o_carrier_id = NULL WHERE o_id = 1;
      UPDATE @history SET h_d_id = 2 WHERE h_c_id = 1; UPDATE @customer SET c_balance = c_balance + 1 WHERE c_id = 1]]
    )
    local result = run.inside(dir, "tpcc", { "--requests", "8", table.unpack(flags) })
    assert.same({ 1, "failed" }, { result.status, result.bundle.summary.validation })
    local broken = {}
    for number in result.stderr:gmatch("condition (%d+)") do
      broken[#broken + 1] = number
    end
    assert.equal("1 2 2 3 4 5 6 7 8 9 10 12", table.concat(broken, " "))
  end)

  it("spreads the homes over its shards, whose figures add up #postgres #slow", function()
    local database <close> = two_warehouses()
    local dir <close> = shell.folder()
    local result = run.shards(dir, "tpcc", 2, flags_for(database.url, "2", "--connections", "1", "--requests", "1000"))
    assert.equal(0, result.status, result.output .. result.stderr)
    assert.equal("1|215\n2|215", database:psql(PAYMENTS_BY_HOME))
    local rolled_back = by(result.bundle.summary.metrics, "name").rolled_back.value
    assert.equal(450, by(run.stage(result.bundle).queries, "id").new_order.requests)
    assert.equal(450, database:psql("SELECT sum(d_next_o_id - 3001) FROM shop.district") + rolled_back)
    assert.matches("^Derived from TPC%-C", result.bundle.summary.notes[1].message)
    assert.matches("Rule not met: a shard's terminals numbered 1, not 10", result.stdout)
  end)

  it("counts each side's new orders when interleaved #postgres #slow", function()
    local first <close> = two_warehouses()
    local second <close> = two_warehouses()
    local dir <close> = shell.folder()
    local flags = flags_for(first.url, "2", "--vs", second.url)
    local result = run.sides(dir, "tpcc", { "--connections", "2", "--requests", "400", table.unpack(flags) })
    assert.equal(0, result.status, result.stderr)
    for side, database in ipairs({ first, second }) do
      local stage, metrics = run.stage(result.bundles[side]), by(result.bundles[side].summary.metrics, "name")
      local made = database:psql("SELECT sum(d_next_o_id - 3001) FROM shop.district") + metrics.rolled_back.value
      assert.near(made, metrics.new_orders.value * by(stage.groups, "name").terminals.duration_ms / 60000, 0.01)
    end
  end)

  it("keeps them on SQLite, also with waits #slow", function()
    local dir <close> = shell.folder()
    local function ask(sql)
      dir:write(
        "ask.lua",
        ([[return { queries = { { id = "q", sql = "SELECT 1" } },
        setup = function(db) print(table.concat(db:query(%q)[1], "|")) end }]]):format(
          (sql:gsub("@", "shop__"))
        )
      )
      return run.inside(dir, "ask.lua", { "-p", "sqlite:a.db" }).stderr:match("[%d|]+")
    end
    local flags = holds_under_contention(dir, "sqlite:a.db", ask)
    ask("UPDATE @customer SET c_balance = c_balance + 0.01 WHERE c_d_id = 1 AND c_id = 1 RETURNING c_id")
    local result = run.inside(dir, "tpcc", { "--set", "waits=true", "--duration", "6s", table.unpack(flags) })
    assert.equal(1, result.status)
    assert.matches("condition 10", result.stderr)
    local terminals = by(run.stage(result.bundle).groups, "name").terminals
    assert.same({ 10, true, true }, { terminals.users, terminals.requests <= 20, terminals.duration_ms >= 6000 })
    assert.matches("Efficiency", table.concat(tables.pluck(result.bundle.summary.notes, "message")))
  end)

  for product, tag in pairs({ mariadb = "#mariadb", mysql = "#mysql" }) do
    it(("keeps them on %s %s #slow"):format(product, tag), function()
      local database <close> = mysql.database(product)
      local dir <close> = shell.folder()
      holds_under_contention(dir, database.url, function(sql) return database:sql((sql:gsub("@", "shop."))) end)
    end)
  end
end)
