---What the local engines say of their compute and storage.
local postgres = require("spec.support.postgres")
local run = require("spec.support.run")

local function observed(setup, arguments, variables)
  local text = [[return { iterations = 1, queries = { { id = "a", sql = "SELECT 1 AS n" } },
    setup = function(db) for sql in (%q):gmatch("[^;]+") do db:execute(sql) end end }]]
  local platform = run.passing(text:format(setup), arguments, variables).platform
  local compute, storage = platform.compute, platform.storage
  assert.same({ "observed", "observed" }, { compute.source, storage.source })
  return { compute.threads, compute.memory_limit or false, storage.table_engine, storage.medium }
end

describe("compute and storage are observed", function()
  it("on SQLite", function()
    assert.same({ 1, false, "btree", "memory" }, observed(""))
    local setup = "PRAGMA threads = 2; PRAGMA hard_heap_limit = 900000000"
    assert.same({ 3, "900000000 B", "btree", "disk" }, observed(setup, { "-p", "sqlite:disk" }))
  end)

  it("on DuckDB #duckdb", function()
    local variables = { BENCHBOX_DUCKDB_LIBRARY = os.getenv("BENCHBOX_TEST_DUCKDB_1") }
    local setup = "SET threads = 3; SET memory_limit = '512MiB'"
    assert.same({ 3, "512.0 MiB", "duckdb", "memory" }, observed(setup, { "-p", "duckdb" }, variables))
    assert.equal("disk", observed(setup, { "-p", "duckdb:a.db" }, variables)[4])
  end)

  it("on PostgreSQL #postgres", function()
    local database <close> = postgres.database()
    local setup = "SET max_parallel_workers_per_gather = 4; CREATE TABLE t (n int)"
    assert.same({ 5, false, "heap", "disk" }, observed(setup, { "-p", database.url }))
  end)
end)
