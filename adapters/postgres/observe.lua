---What the server says of itself.

---Those that change timings most, and every other that is not at its default, but for those that only say where the
---server is, how it talks to clients, or what commands it runs.
local SETTINGS = [[
  SELECT name, current_setting(name) FROM pg_settings WHERE name IN (
    'shared_buffers', 'work_mem', 'maintenance_work_mem', 'effective_cache_size', 'huge_pages', 'max_connections',
    'max_worker_processes', 'max_parallel_workers', 'max_parallel_workers_per_gather', 'jit', 'random_page_cost',
    'effective_io_concurrency', 'fsync', 'synchronous_commit', 'full_page_writes', 'wal_level', 'max_wal_size',
    'checkpoint_timeout', 'autovacuum', 'default_transaction_isolation', 'plan_cache_mode')
  OR setting <> boot_val AND source NOT IN ('default', 'override') AND context <> 'internal'
    AND category !~ '^(File Locations|Connections and Authentication|Client Connection Defaults / Locale)'
    AND name !~ 'conninfo|command|^(application_name|cluster_name|log_timezone|log_line_prefix|max_stack_depth)$']]

local PLACE = [[
  SELECT extract(epoch FROM pg_postmaster_start_time()) || '/' || current_database(), current_setting('search_path'),
    current_schema()]]

---@param db benchbox.Db
---@return { database_id?: string, server_id?: string, namespace?: string }
local function place_of(db)
  local row = (db:try(PLACE) or {})[1]
  if not row then return {} end
  -- The first schema of the path, even if set-up has yet to make it.
  local first = row[2]:match('^%s*"?([^,"]*)')
  return {
    database_id = row[1],
    server_id = row[1]:match("^[^/]*"),
    namespace = first == "$user" and tostring(row[3]) or first,
  }
end

local RESOURCES = [[
  SELECT current_setting('max_parallel_workers_per_gather')::int, current_setting('max_parallel_workers')::int,
    current_setting('shared_buffers'), current_setting('work_mem'),
    (SELECT string_agg(DISTINCT amname::text, ',') FROM pg_class c JOIN pg_am a ON a.oid = c.relam
      WHERE relkind = 'r' AND c.oid >= 16384)]] -- Lower numbers are the system's.

---@param db benchbox.Db
---@return table? compute
---@return table? storage
local function resources(db)
  local row = (db:try(RESOURCES) or {})[1]
  if not row then return nil end
  local compute =
    { threads = 1 + math.min(row[1], row[2]), buffer_memory = row[3], work_memory = row[4], source = "observed" }
  return compute, { table_engine = type(row[5]) == "string" and row[5] or nil, medium = "disk", source = "observed" }
end

---@param db benchbox.Db
---@return benchbox.Observation
return function(db)
  local rows, problem = db:try(SETTINGS)
  local settings = {}
  for _, row in ipairs(rows or {}) do
    settings[row[1]] = row[2]
  end
  local version = db.connection:info().version
  local compute, storage = resources(db)
  return benchbox.merge(place_of(db), {
    version = version and version:match("^%S+"),
    compute = compute,
    storage = storage,
    settings = settings,
    error_class = problem and problem.class,
  })
end
