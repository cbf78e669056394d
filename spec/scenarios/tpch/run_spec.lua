local postgres = require("spec.support.postgres")
local run = require("spec.support.run")
local server = require("spec.support.server")
local shell = require("spec.support.shell")

local function assert_all_right(result)
  assert.equal(0, result.status, result.stderr)
  assert.same({ "passed", 22 }, { result.bundle.summary.validation, result.bundle.phases.validation.checked })
end

describe("benchbox tpch", function()
  it("has all 22 answers right on SQLite, spares the user's tables, and reuses its load", function()
    local dir <close> = shell.folder()
    local user =
      [[return { setup = function(db) db:execute("CREATE TABLE IF NOT EXISTS orders AS SELECT 42 AS mine") end,
      queries = { { id = "q", sql = "SELECT mine FROM orders", expect = { value = 42 } } } }]]
    run.inside(dir, user, { "-p", "sqlite:app.db" })
    local first = run.inside(dir, "tpch", { "-p", "sqlite:app.db", "--iterations", "1" })
    assert_all_right(first)
    assert.same(
      { "tpch", "TPC-H", 0.01 },
      { first.bundle.benchmark.id, first.bundle.benchmark.name, first.bundle.benchmark.scale_factor }
    )
    assert.equal(60175, first.bundle.tables.lineitem.rows)
    assert.same(
      { "SUCCESS", "SUCCESS" },
      { first.bundle.phases.indexing.status, first.bundle.phases.statistics.status }
    )
    local second = run.inside(dir, "tpch", { "-p", "sqlite:app.db", "--queries", "Q6" })
    assert.same({ status = "SKIPPED", reused = true }, second.bundle.phases.data_loading)
    assert.equal(0, run.inside(dir, user, { "-p", "sqlite:app.db", "--phases", "run" }).status)
  end)

  it("says that the answers were not checked at another scale", function()
    local bundle, result = run.passing("tpch", { "--scale", "0.002", "--iterations", "1" })
    assert.equal("not_validated", bundle.summary.validation)
    assert.matches("Answers +not checked", result.stdout)
  end)

  it("on PostgreSQL notices changed data, and runs the throughput test #postgres", function()
    local db <close> = postgres.database()
    assert_all_right(run.scenario("tpch", { "-p", db.url, "--iterations", "1" }))

    db:log_statements()
    local stage = run.stage(run.passing("tpch", { "-p", db.url, "--connections", "3" }))
    assert.equal(66, stage.requests)
    local orders, texts = {}, {}
    for _, entry in ipairs(db:log()) do
      local discounts = entry.message:match("l_discount [Bb][Ee][Tt]%a+ .*")
      orders[entry.pid] = (orders[entry.pid] or 0) + (entry.message:find("benchbox_tpch") and 1 or 0)
      if discounts then texts[entry.message] = orders[entry.pid] end
    end
    local positions = {}
    for _, position in pairs(texts) do
      positions[#positions + 1] = position
    end
    table.sort(positions)
    assert.same({ 1, 4, 7 }, { table.unpack(positions, 1, 3) }) -- Query 6's place in streams 2, 3 and 1.

    db:psql("UPDATE benchbox_tpch_sf0_01.lineitem SET l_tax = 0.5 WHERE l_orderkey = 1")
    assert.matches("1 +%- .*WRONG", run.scenario("tpch", { "-p", db.url, "--queries", "1" }).stdout)
  end)
end)

describe("a built-in data set #postgres", function()
  local BRIEF = { "--requests", "8", "--scale", "0.01" }
  local function oltp(db) return run.scenario("oltp", { "-p", db.url, table.unpack(BRIEF) }) end

  it("is loaded again when rows are missing or the load did not finish", function()
    local db <close> = postgres.database()
    assert.equal("SUCCESS", oltp(db).bundle.phases.data_loading.status)
    assert.equal("SKIPPED", oltp(db).bundle.phases.data_loading.status)
    for _, damage in ipairs({
      "DELETE FROM %s.items WHERE id = 5",
      "DELETE FROM %s.benchbox_receipt",
      "DROP TABLE %s.events",
    }) do
      db:psql(damage:format("benchbox_oltp_sf0_01"))
      assert.equal("SUCCESS", oltp(db).bundle.phases.data_loading.status)
    end
  end)

  it("is loaded again after SIGKILL in the middle of its load", function()
    local db <close> = postgres.database()
    local job <close> = run.start("oltp", { "-p", db.url, "--scale", "2", "--duration", "1h" })
    assert.truthy(
      server.wait_until(function() return db:psql("SELECT to_regclass('benchbox_oltp_sf2.items')") ~= "" end, 30)
    )
    job:signal("KILL")
    assert.is_nil(job:finish().bundle)
    assert.equal(200000, run.passing("oltp", { "-p", db.url, "--scale", "2", "--requests", "8" }).tables.items.rows)
  end)

  it("never touches a table that it did not make", function()
    local db <close> = postgres.database()
    db:psql("CREATE SCHEMA benchbox_oltp_sf0_01; CREATE TABLE benchbox_oltp_sf0_01.items AS SELECT 42")
    assert.matches("benchbox did not make it", oltp(db).stderr)
    assert.equal("42", db:psql("TABLE benchbox_oltp_sf0_01.items"))
  end)

  it("is loaded once when two runs start together", function()
    local db <close> = postgres.database()
    for _, url in ipairs({ db.url, "sqlite:both.db" }) do
      local dir <close> = shell.folder()
      local command = ([["$BENCHBOX" oltp --requests 8 -p '%s']]):format(url)
      local result = dir:sh(("%s & first=$!; %s && wait $first"):format(command, command))
      assert.equal(0, result.status, result.stderr)
      assert.equal(1, select(2, result.stdout:gsub("from an earlier load", "")))
    end
  end)
end)
