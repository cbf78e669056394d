local clickhouse = require("spec.support.clickhouse")
local mysql = require("spec.support.mysql")
local postgres = require("spec.support.postgres")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

-- BEFORE is run before the data set is built, and the rows of ASK are printed after it.
local SCENARIO = [[local dataset = require("benchbox.dataset")
local designs = { by_c = { pairs = { { "c" } } } }
local data = dataset.define({ name = "d", designs = designs, default_design = { sqlite = "keys", postgres = "keys" },
  tables = {
    { name = "ones", columns = dataset.columns("a integer, b integer, c integer"), key = { "a" } },
    { name = "pairs", columns = dataset.columns("a integer, b integer, c integer"), key = { "a", "b" },
      indexes = { { "b" } } },
  },
  rows = function() return function(i) if i <= 50 then return i, i %% 7, -i end end end })
return { options = { indexes = dataset.indexes_option(designs) }, %s
  setup = function(db, ctx)
    if os.getenv("BEFORE") then db:execute(data:sql(ctx, os.getenv("BEFORE"))) end
    data:build(db, ctx)
    local found = {}
    for index, row in ipairs(os.getenv("ASK") and db:query(os.getenv("ASK")) or {}) do found[index] = row[1] end
    table.sort(found)
    print("found: " .. table.concat(found, " "))
  end,
  context = function(db, ctx) data:check_indexes(db, ctx) end,
  queries = function(ctx)
    local sql = "SELECT sum(x.a + y.b) FROM {ones} x JOIN {pairs} y ON x.c = y.c"
    return { { id = "q", sql = data:sql(ctx, sql), expect = { value = 1423 } } }
  end }]]

local function attempt(dir, platform, design, variables, ...)
  local arguments = { "-p", platform, "--iterations", "1", ... }
  if design then table.move({ "--set", "indexes=" .. design }, 1, 2, #arguments + 1, arguments) end
  variables = variables or {}
  variables.BENCHBOX_DUCKDB_LIBRARY = variables.BENCHBOX_DUCKDB_LIBRARY or os.getenv("BENCHBOX_TEST_DUCKDB_1")
  return run.inside(dir, SCENARIO:format(""), arguments, variables)
end

---Gives the design in the bundle, what the engine's catalog has, and whether the rows were kept.
local function outcome(...)
  local result = attempt(...)
  assert.equal(0, result.status, result.stderr)
  assert.equal("passed", result.bundle.summary.validation)
  local bundle = result.bundle
  return { bundle.benchmark.index_design, result.stderr:match("found: ([^\n]*)"), bundle.phases.data_loading.reused }
end

local function changes_designs(platform, ask, catalog, variables)
  local dir <close> = shell.folder()
  local function under(design, before)
    return outcome(dir, platform, design, { ASK = ask, BEFORE = before, BENCHBOX_DUCKDB_LIBRARY = variables })
  end
  assert.same({ "by_c", catalog.by_c }, under("by_c"))
  for _, design in ipairs({ "none", "all", "keys" }) do
    assert.same({ design, catalog[design], true }, under(design))
  end
  assert.same({ "none and 1 more", "mine", true }, under("none", "CREATE INDEX mine ON {ones} (b)"))
end

local SQLITE_INDEXES = [[SELECT replace(name, 'benchbox_d_sf1__', '') FROM sqlite_master
  WHERE type = 'index' OR sql LIKE '%PRIMARY KEY%']]
local POSTGRES_INDEXES = "SELECT indexname FROM pg_indexes WHERE schemaname = 'benchbox_d_sf1'"

describe("a data set's indexes", function()
  it("change on SQLite, while the rows and the user's index stay", function()
    local keys = "ones pairs_key"
    local more = "ones pairs_1 pairs_key"
    changes_designs("sqlite:a.db", SQLITE_INDEXES, { none = "", keys = keys, all = more, by_c = more })
  end)

  it("change on PostgreSQL #postgres #slow", function()
    local database <close> = postgres.database()
    changes_designs(database.url, POSTGRES_INDEXES, {
      none = "",
      keys = "ones_pkey pairs_pkey",
      all = "ones_pkey pairs_b_idx pairs_pkey",
      by_c = "ones_pkey pairs_c_idx pairs_pkey",
    })
  end)

  for product, tag in pairs({ mariadb = "#mariadb", mysql = "#mysql" }) do
    it("change on " .. tag, function()
      local database <close> = mysql.database(product)
      local ask = [[SELECT index_name FROM information_schema.statistics
        WHERE table_schema = 'benchbox_d_sf1' AND seq_in_index = 1]]
      local keys = "PRIMARY PRIMARY"
      changes_designs(database.url, ask, { none = "", keys = keys, all = keys .. " b", by_c = keys .. " c" })
    end)
  end

  for major = 1, 2 do
    it(("change on DuckDB %d #duckdb"):format(major), function()
      local keys = "ones_a pairs_a_b"
      local catalog = { none = "", keys = keys, all = keys .. " pairs_b", by_c = keys .. " pairs_c" }
      local ask = "SELECT replace(index_name, 'benchbox_', '') FROM duckdb_indexes()"
      changes_designs("duckdb:a.db", ask, catalog, os.getenv("BENCHBOX_TEST_DUCKDB_" .. major))
    end)
  end

  it("are sort keys on ClickHouse, where no more than the keys can be in force #clickhouse", function()
    local server, dir <close> = clickhouse.start_engine(), shell.folder()
    local _ <close> = setmetatable({}, { __close = server.close })
    local function under(design, before)
      local ask = "SELECT sorting_key FROM system.tables WHERE database = 'benchbox_d_sf1' AND sorting_key <> ''"
      return outcome(dir, server.url, design, { ASK = ask, BEFORE = before })
    end
    assert.same({ "none", "" }, under("none"))
    assert.same({ "keys", "a a, b", true }, under("all"))
    assert.same({ "none and 1 more", "", true }, under("none", "ALTER TABLE {ones} ADD INDEX mine b TYPE minmax"))
  end)

  it("leave a user's index that has the name and columns of one that we dropped #postgres #slow", function()
    local database <close> = postgres.database()
    local dir <close> = shell.folder()
    outcome(dir, database.url, "all")
    outcome(dir, database.url, "keys")
    database:psql("CREATE INDEX ON benchbox_d_sf1.pairs (b)")
    outcome(dir, database.url, "all")
    assert.same(
      { "none and 1 more", "pairs_b_idx", true },
      outcome(dir, database.url, "none", { ASK = POSTGRES_INDEXES })
    )
  end)

  it("are completed, statistics too, after a change that was cut short #postgres #slow", function()
    local database <close> = postgres.database()
    local dir <close> = shell.folder()
    outcome(dir, database.url, "none")
    local analyzed = "SELECT count(DISTINCT tablename) FROM pg_stats WHERE schemaname = 'benchbox_d_sf1'"
    database:psql("UPDATE benchbox_d_sf1.pairs SET a = 1, b = 1 WHERE c = -2") -- The second key cannot be made.
    assert.equal(1, attempt(dir, database.url, "keys").status)
    assert.equal("ones_pkey", database:psql(POSTGRES_INDEXES))
    database:psql("UPDATE benchbox_d_sf1.pairs SET a = 2, b = 2 WHERE c = -2")
    assert.matches("cut short", attempt(dir, database.url, nil, nil, "--phases", "run").stderr)
    local function forget(name)
      database:psql(
        ("ALTER TABLE benchbox_d_sf1.%s ALTER a TYPE bigint, ALTER b TYPE bigint, ALTER c TYPE bigint"):format(name)
      )
    end
    forget("ones")
    forget("pairs")
    assert.equal("0", database:psql(analyzed .. " AND tablename <> 'benchbox_receipt'"))
    assert.same({ "none", "", true }, outcome(dir, database.url, "none", { ASK = POSTGRES_INDEXES }))
    assert.equal("2", database:psql(analyzed .. " AND tablename <> 'benchbox_receipt'"))
  end)

  it("are the platform's default unless asked, and what is found in a run without set-up", function()
    local dir <close> = shell.folder()
    local fresh = attempt(dir, "sqlite:a.db", "all").bundle
    local first, phases = fresh.execution.evidence.first_load_ms, fresh.phases
    -- Each phase is in whole milliseconds.
    assert.near(
      fresh.summary.data.load_time_ms + phases.indexing.duration_ms + phases.statistics.duration_ms,
      first,
      2.1
    )
    assert.equal("all", attempt(dir, "sqlite:a.db", nil, nil, "--phases", "run").bundle.benchmark.index_design)
    local refused = attempt(dir, "sqlite:a.db", "none", nil, "--phases", "run")
    assert.equal(1, refused.status)
    assert.matches("has the indexes 'all', not 'none'", refused.stderr, 1, true)
    assert.is_true(first > 0)
    assert.equal(first, attempt(dir, "sqlite:a.db", "all").bundle.execution.evidence.first_load_ms)
    local bundle = attempt(dir, "sqlite:a.db").bundle
    assert.same({ "keys" }, { bundle.benchmark.index_design, bundle.execution.evidence.first_load_ms })
  end)

  it("stay as they are for one who may only read, unless others are asked for #postgres #slow", function()
    local database <close> = postgres.database()
    local dir <close> = shell.folder()
    outcome(dir, database.url, "all")
    database:psql(("ALTER DATABASE %s SET default_transaction_read_only = on"):format(database.name))
    local result = attempt(dir, database.url)
    assert.same({ 0, "all" }, { result.status, result.bundle.benchmark.index_design }, result.stderr)
    assert.matches("the indexes of benchbox_d_sf1 stay as they are", result.stderr, 1, true)
    assert.equal(1, attempt(dir, database.url, "keys").status)
  end)

  it("cannot differ between variants, which share a database", function()
    local variants = 'variants = { { name = "a" }, { name = "b", options = { indexes = "none" } } },'
    local dir <close> = shell.folder()
    dir:write("s.lua", SCENARIO:format(variants))
    local result = dir:benchbox({ "s.lua" })
    assert.equal(1, result.status)
    assert.matches("has the indexes 'keys', not 'none'", result.stderr, 1, true)
  end)

  it("cannot be chosen on a platform that cannot change them", function()
    local dir <close> = shell.folder()
    dir:write("fixed.lua", 'return { api = 1, name = "fixed", extends = "sqlite", dialect = { indexes = false } }')
    assert.matches("fixed has no choice of indexes", attempt(dir, "fixed.lua", "keys").stderr)
    assert.same({ nil, "ones pairs_1 pairs_key" }, outcome(dir, "fixed.lua", nil, { ASK = SQLITE_INDEXES }))
  end)

  it("change in TPC-H's tables as 0.1.0 loaded them #slow", function()
    local dir <close> = shell.folder()
    dir:sh(("gzip -dc %s >old.db"):format(shell.quote(shell.root .. "/spec/releases/0.1.0/stored/tpch.db.gz")))
    local digests
    for _, design in ipairs({ "all", "none", "dates", "keys" }) do
      local flags = { "-p", "sqlite:old.db", "--scale", "0.001", "--iterations", "1", "--queries", "4,12,13,16" }
      local bundle = run.inside(dir, "tpch", { "--set", "indexes=" .. design, table.unpack(flags) }).bundle
      digests = digests or bundle.phases.validation.queries
      assert.same({ design, true }, { bundle.benchmark.index_design, bundle.phases.data_loading.reused })
      assert.same(digests, bundle.phases.validation.queries)
      assert.is_nil((bundle.execution.evidence or {}).first_load_ms)
    end
  end)
end)
