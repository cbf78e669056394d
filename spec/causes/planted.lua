---Ten causes of slowness. `before` and `plant` are SQL; `code` and `says` are what the first line must be.
local ORDERS = [[
  CREATE TABLE orders (id int, customer int, note text) WITH (autovacuum_enabled = false);
  INSERT INTO orders SELECT n, n * 7919::bigint % 100000, md5(n::text) FROM generate_series(1, 100000) n;
  CREATE INDEX orders_id ON orders (id);
  VACUUM ANALYZE orders;]]
---Else the plant would change the plan too.
local NO_WORKERS = "ALTER ROLE CURRENT_USER SET max_parallel_workers_per_gather = 0;"
local FEW_ORDERS = ORDERS .. "DELETE FROM orders WHERE id > 10000; VACUUM FULL orders; VACUUM ANALYZE orders;"

local function pairs_of_kind(kind)
  local fill = "TRUNCATE %s; INSERT INTO %s SELECT n, " .. kind .. " FROM generate_series(1, 1000) n;"
  return fill:format("buyers", "buyers") .. fill:format("sellers", "sellers")
end

local LOAD = { "--connections", 2, "--duration", "3s" }
local UPDATE =
  [[sql = "UPDATE orders SET customer = 1 WHERE id = ?", params = function(ctx) return ctx.random:int(1, 1000) end]]

return {
  {
    name = "index",
    title = "A dropped index",
    before = ORDERS,
    query = [[sql = "SELECT * FROM orders WHERE id = 77"]],
    plant = "DROP INDEX orders_id",
    code = "plan",
    says = "Index Scan on orders became Seq Scan",
  },
  {
    name = "statistics",
    title = "Stale statistics",
    before = [[CREATE TABLE buyers (id int, kind int) WITH (autovacuum_enabled = false);
      CREATE TABLE sellers (LIKE buyers) WITH (autovacuum_enabled = false);]]
      .. pairs_of_kind(1)
      .. "VACUUM ANALYZE",
    query = [[sql = "SELECT count(*) FROM buyers b JOIN sellers s USING (id) WHERE b.kind = 1 AND s.kind = 1"]],
    plant = pairs_of_kind(0) .. "ANALYZE;" .. pairs_of_kind(1) .. "VACUUM",
    code = "plan",
    says = "the planner now expects 1 row",
  },
  {
    name = "spill",
    title = "A sort that spills",
    before = [[CREATE TABLE notes AS SELECT n * 7919 % 10000 AS id, repeat('x', 1000) AS note FROM generate_series(1, 10000) n;
      VACUUM ANALYZE notes; ALTER ROLE CURRENT_USER SET work_mem = '64MB';]] .. NO_WORKERS,
    query = [[sql = "SELECT * FROM notes ORDER BY id OFFSET 10000"]],
    plant = "ALTER ROLE CURRENT_USER SET work_mem = '64kB'",
    code = "spill",
    says = "Sort now spills",
  },
  {
    name = "lock",
    title = "A lock holder",
    before = ORDERS,
    query = UPDATE,
    flags = LOAD,
    neighbour = "DO $$ BEGIN LOOP LOCK orders; PERFORM pg_sleep(0.05); COMMIT; END LOOP; END $$",
    code = "locks",
    says = "Lock:relation",
  },
  {
    name = "commit",
    title = "`synchronous_commit` on",
    before = ORDERS .. "ALTER SYSTEM SET fsync = on; ALTER ROLE CURRENT_USER SET synchronous_commit = off",
    query = UPDATE,
    flags = LOAD,
    plant = "ALTER ROLE CURRENT_USER SET synchronous_commit = on",
    code = "wal",
    says = "log",
  },
  {
    name = "buffers",
    title = "Small `shared_buffers`",
    before = [[CREATE TABLE pages WITH (fillfactor = 10) AS SELECT repeat('x', 500) AS note FROM generate_series(1, 3000);
      VACUUM ANALYZE pages;]] .. NO_WORKERS,
    query = [[sql = "SELECT count(*) FROM pages"]],
    plant = "ALTER SYSTEM SET shared_buffers = '256kB'",
    restarts = true,
    code = "io",
    says = "missed the cache",
  },
  {
    name = "bloat",
    title = "Bloat",
    before = FEW_ORDERS .. NO_WORKERS,
    query = [[sql = "SELECT max(customer) FROM orders"]],
    plant = [[INSERT INTO orders SELECT -n, 0, repeat('x', 1000) FROM generate_series(1, 100000) n;
      DELETE FROM orders WHERE id < 0; VACUUM (ANALYZE, TRUNCATE false) orders]],
    code = "io",
    says = "orders went from [%d.]+ kB to",
  },
  {
    name = "rows",
    title = "Ten times the rows",
    before = FEW_ORDERS,
    query = [[sql = "SELECT count(*) FROM orders WHERE customer >= 0 HAVING count(*) < 0"]],
    plant = "INSERT INTO orders SELECT orders.* FROM orders, generate_series(1, 9); VACUUM ANALYZE orders",
    code = "rows",
    says = "10,000 to 100,000",
  },
  {
    name = "jit",
    title = "JIT",
    before = ORDERS,
    query = [[sql = "SELECT sum(customer + id), max(note) FROM orders WHERE id < 500"]],
    plant = "ALTER ROLE CURRENT_USER SET jit_above_cost = 0; ALTER ROLE CURRENT_USER SET jit_optimize_above_cost = 0",
    code = "cpu",
    says = "JIT",
  },
  {
    name = "relay",
    title = "A relay that adds 20 ms",
    before = ORDERS,
    query = [[sql = "SELECT * FROM orders WHERE id = 77"]],
    delay_ms = 10,
    code = "link",
    says = "round trip",
  },
}
