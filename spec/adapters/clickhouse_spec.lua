local adapter = require("spec.support.adapter")
local clickhouse = require("spec.support.clickhouse")
local conformance = require("spec.support.conformance")
local manual = require("spec.support.manual")
local null = require("benchbox.json").null
local random = require("benchbox.random")
local run = require("spec.support.run")
local server = require("spec.support.server")
local shell = require("spec.support.shell")

local ENDLESS = "SELECT sum(cityHash64(number)) FROM system.numbers"

---What holds for the old server and the current engine alike.
local function behaves(running)
  local function connect(options) return assert(adapter.connect(running().url, options)) end

  it("binds any bytes as text and nothing else", function()
    local db, draw, pieces =
      connect(), random.new(7), { "'", "\\", "\\'", "\0", "\n", "\xFF", "?", "--", "x27", "{a:b}" }
    for _ = 1, 60 do
      local text = ""
      for _ = 1, draw:int(0, 8) do
        text = text .. (draw:int(0, 1) == 0 and pieces[draw:int(1, #pieces)] or string.char(draw:int(0, 255)))
      end
      assert.equal(require("benchbox.crypto").hex(text), db:value("SELECT lower(hex(?))", text))
    end
  end)

  it("observes its threads, memory limit and table engines", function()
    local db = connect({ settings = "max_threads=3,max_memory_usage=900000000" })
    db:execute("CREATE TABLE observed (n Int32) ENGINE = TinyLog")
    local observation = db.adapter.observe(db)
    db:execute("DROP TABLE observed")
    assert.same({ 3, "900000000 B" }, { observation.compute.threads, observation.compute.memory_limit })
    assert.matches("TinyLog", observation.storage.table_engine)
    assert.matches("disk", observation.storage.medium)
  end)

  it("keeps what a session sets, for that connection alone", function()
    local db, other = connect({ settings = "max_block_size=777,max_insert_block_size=888" }), connect()
    local read = "SELECT value FROM system.settings WHERE name = ?"
    db:execute("/* a hook */ set max_block_size = 1234")
    db:execute("USE system")
    assert.same({ "1234", "888" }, { db:value(read, "max_block_size"), db:value(read, "max_insert_block_size") })
    assert.equal("system", db:value("SELECT currentDatabase()"))
    assert.not_equal("1234", other:value(read, "max_block_size"))
  end)

  it("has the server send progress every 50 s, in a session too", function()
    local db = connect()
    local read =
      "SELECT value FROM system.settings WHERE name LIKE '%http_headers%' AND name LIKE '%progress%' ORDER BY name"
    local function values() return require("benchbox.platform.dialect").first_column(db:query(read)) end
    assert.same({ "50000", "1" }, values())
    db:execute("SET max_block_size = 1234")
    assert.same({ "50000", "1" }, values())
  end)

  it("stops a statement on the server when it times out, and keeps the session", function()
    local db = connect()
    db:execute("SET max_block_size = 1234")
    db.timeout = 0.5
    assert.equal("timeout", select(2, db:try(ENDLESS)).class)
    db.timeout = 60
    assert.equal(0, db:value("SELECT count() FROM system.processes WHERE query LIKE 'SELECT sum(city%'") or 0)
    assert.equal("1234", db:value("SELECT value FROM system.settings WHERE name = 'max_block_size'"))
  end)

  it("loads an empty CSV value as empty text where a column takes no NULL", function()
    local db = connect()
    local dir <close> = shell.folder()
    db:execute("CREATE TABLE blanks (n Int32, a String DEFAULT 'x', b Nullable(String)) ENGINE = Memory")
    db:load("blanks", dir:write("f.csv", "1,,\n"))
    assert.same({ 1, "", null }, { table.unpack(db:query("SELECT * FROM blanks")[1]) })
  end)

  it("loads NULL apart from empty text, zero and a default", function()
    local db = connect()
    db:execute("CREATE TABLE gaps (a Nullable(Int32), b Nullable(String), c Nullable(Int32) DEFAULT 5) ENGINE = Memory")
    local rows = { { null, null, null }, { 0, "", 0 }, { null, ',,"\n\n,', null }, { 1, "\\N", null } }
    assert.equal(4, db:load("gaps", function(index) return table.unpack(rows[index] or {}) end))
    for index, row in ipairs(db:query("SELECT * FROM gaps")) do
      assert.same(rows[index], { table.unpack(row) })
    end
    assert.equal(4, db:value("SELECT count() FROM gaps"))
  end)

  it("keeps secrets", function() conformance.keeps_secrets({ platform = running().url }) end)
end

describe("the ClickHouse adapter on Debian's server #clickhouse", function()
  local running

  lazy_setup(function() running = clickhouse.start_server() end)
  lazy_teardown(function() running.close() end)

  behaves(function() return running end)

  it("reports a wrong password, and an unknown setting, on connecting", function()
    assert.equal("permission", select(2, adapter.connect(running.url, { password = "not-this-one" })).class)
    assert.matches("Unknown setting", select(2, adapter.connect(running.url, { settings = "max_thread=1" })).message)
  end)

  it("fails on an error that follows many rows", function()
    local db, seen = assert(adapter.connect(running.url)), 0
    local sql = "SELECT number, throwIf(number = 900000) FROM numbers(1000000)"
    local count, problem = db:send(sql, nil, function() seen = seen + 1 end)
    assert.same({ nil, "395", true }, { count, problem.code, seen > 100000 })
  end)

  it("refuses a format whose rows it cannot count", function()
    local db = assert(adapter.connect(running.url))
    assert.is_nil((db:try("SELECT 1 FORMAT CSV")))
    assert.is_nil((db:try("SELECT 1 FORMAT JSONEachRow")))
    assert.equal(0, db:execute("SELECT 1 FORMAT Null"))
  end)

  it("counts a session that has expired as a lost connection", function()
    local db = assert(adapter.connect(running.url))
    db:execute("SET max_block_size = 1234")
    db.connection.session = "one-that-is-gone"
    assert.same({ "connection", "lost" }, { select(2, db:try("SELECT 1")).class, db:state() })
  end)

  it("stops a statement on the server at Ctrl-C", function()
    local db = assert(adapter.connect(running.url))
    local function busy() return db:execute("SELECT 1 FROM system.processes WHERE query = ?", ENDLESS) == 1 end
    local job <close> =
      run.start(("return { queries = { { id = 'q', sql = %q } } }"):format(ENDLESS), { "-p", running.url })
    assert(server.wait_until(busy, 30))
    job:signal("INT")
    assert.same({ 130, false }, { job:finish().status, busy() })
  end)

  it("runs 40 connections at once on one thread, each in its session", function()
    local scenario = [[return {
      session = function(db, ctx) db:execute("SET max_block_size = ?", 1000 + ctx.connection) end,
      queries = { { id = "q", run = function(db, ctx)
        local size = db:value("SELECT value, sleep(0.5) FROM system.settings WHERE name = 'max_block_size'")
        assert(tonumber(size) == 1000 + ctx.connection)
        print("running " .. db:value("SELECT count() FROM system.processes"))
      end } } }]]
    local flags = { "-p", running.url, "--connections", "40", "--threads", "1", "--requests", "120", "--warmup", "0" }
    local bundle, result = run.passing(scenario, flags)
    assert.equal(120, run.stage(bundle).queries[1].requests)
    assert.matches("running [1-4]%d", result.stderr)
  end)

  it("streams a large load and a large result in little memory, and keeps the server's time", function()
    local dir <close> = shell.folder()
    dir:write(
      "large.lua",
      [[
      local pad = ("x"):rep(1000)
      return {
        setup = function(db)
          db:execute("CREATE TABLE large (n Int64, pad String) ENGINE = Log")
          db:load("large", function(n) if n <= 200000 then return n, pad end end)
        end,
        queries = { { id = "all", sql = "SELECT * FROM large", expect = { rows = 200000 } } },
        iterations = 1,
      }]]
    )
    local peak, result = run.peak_memory(dir, "large.lua -o out.json -p " .. shell.quote(running.url))
    assert.message(result.stderr).equal(0, result.status)
    assert.message(peak .. " MiB").is_true(peak < 100 or os.getenv("BENCHBOX_SANITIZE") ~= nil)
    local bundle = run.read_bundle(dir.path .. "/out.json")
    local samples = bundle.phases.power_test.query_details[1].samples
    assert.is_true(samples[#samples].server_ms > 0 and samples[#samples].server_ms < run.rows(bundle, "all")[1].ms)
  end)
end)

describe("the ClickHouse adapter on the current engine #clickhouse", function()
  local running

  lazy_setup(function() running = clickhouse.start_engine() end)
  lazy_teardown(function() running.close() end)

  behaves(function() return running end)

  it("conforms", function() conformance.passes({ platform = running.url }, { "booleans", "transactions" }) end)

  it("runs the example of its page", function()
    local replace = { ["clickhouse://localhost"] = running.url, ["CLICKHOUSE_PASSWORD[^\n]*"] = "" }
    assert.equal(1, manual.run("docs/platforms/clickhouse.md", { replace = replace, small = true }))
  end)

  it("is stopped by a faulty row in a load, and stays usable", function()
    local db = assert(adapter.connect(running.url))
    db:execute("CREATE TABLE faulty (n Int64) ENGINE = Memory")
    local function rows(index) return index < 100000 and index or error("no more", 0) end
    assert.has_error(function() db:load("faulty", rows) end, "no more")
    assert.equal(0, db:value("SELECT count() FROM faulty"))
  end)

  it("asks a cloud service for its size in SQL that the engine takes", function()
    local db = assert(adapter.connect(running.url))
    db.connection.in_cloud = true
    -- The library lacks this table of the server's.
    db:execute("CREATE TABLE system.asynchronous_metrics (metric String, value Float64) ENGINE = Memory")
    db:execute("INSERT INTO system.asynchronous_metrics VALUES ('CGroupMaxCPU', 4), ('CGroupMemoryTotal', ?)", 16 << 30)
    local observation = db.adapter.observe(db)
    assert.same({ "managed_cloud", "4 vCPU, 16 GiB" }, { observation.runtime_type, observation.compute.worker_shape })
  end)

  it("gives each type's values", function()
    local sql = "SELECT true, -inf, toUInt64(-1), toDecimal128('1.10', 20), toLowCardinality(toNullable(7)), [1, 2]"
    local row = assert(adapter.connect(running.url)):query(sql)[1]
    assert.same(
      { true, -math.huge, "18446744073709551615", "1.10000000000000000000", 7, "[1,2]" },
      { table.unpack(row) }
    )
  end)

  it("observes the caches as off, or as a session hook left them", function()
    local function observed(hook)
      local scenario = "return { session = function(db) %s end, queries = { { id = 'q', sql = 'SELECT 1' } } }"
      local platform = run.passing(scenario:format(hook), { "-p", running.url }).platform
      local compute, settings = platform.compute, platform.raw_metadata.settings
      return {
        compute.result_cache_enabled,
        compute.cache_control.validated,
        settings.use_query_condition_cache,
        platform.version:match("^%d+"),
      }
    end
    assert.same({ false, true, "0", "26" }, observed(""))
    assert.same({ true, true, "0", "26" }, observed("db:execute('SET use_query_cache = 1')"))
  end)
end)

describe("a ClickHouse user's own defaults #clickhouse", function()
  local function compute_of(running, cache)
    local _ <close> = setmetatable({}, { __close = running.close })
    local sql = cache and "SELECT toUInt8(getSetting('use_query_cache')) SETTINGS " .. cache or "SELECT 0"
    local scenario = ("return { queries = { { id = 'q', sql = %q, expect = { value = 0 } } } }"):format(sql)
    return run.passing(scenario, { "-p", running.url }).platform.compute
  end

  it("have the query cache turned off where that is allowed", function()
    local compute = compute_of(clickhouse.start_engine("use_query_cache = 1"), "max_threads = 1")
    assert.same({ false, "observed" }, { compute.result_cache_enabled, compute.source })
  end)

  it("have it recorded as on where it is not", function()
    local compute = compute_of(clickhouse.start_engine("use_query_cache = 1, readonly = 1"))
    assert.same({ true, "observed" }, { compute.result_cache_enabled, compute.source })
  end)

  it("name the platform ClickHouse Cloud where they have its cloud_mode", function()
    for profile, name in pairs({ ["cloud_mode = 1"] = "ClickHouse Cloud", ["cloud_mode = 0"] = "ClickHouse" }) do
      local running = clickhouse.start_engine(profile)
      local _ <close> = setmetatable({}, { __close = running.close })
      assert.equal(name, run.passing("link", { "-p", running.url, "--iterations", "1" }).platform.name)
    end
  end)

  it("may be read-only, on the old server and the new engine", function()
    assert.is_false(compute_of(clickhouse.start_server("<readonly>1</readonly>")).result_cache_enabled)
    assert.is_false(compute_of(clickhouse.start_engine("readonly = 1")).result_cache_enabled)
  end)
end)
