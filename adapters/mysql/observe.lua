---What the server says about itself.

---Those that change timings: memory, durability, caching and planning. Each server has only some.
local SETTINGS = [[
  SHOW VARIABLES WHERE variable_name IN (
    'innodb_buffer_pool_size', 'innodb_log_file_size', 'innodb_redo_log_capacity', 'innodb_flush_log_at_trx_commit',
    'innodb_flush_method', 'innodb_doublewrite', 'innodb_io_capacity', 'innodb_adaptive_hash_index',
    'innodb_snapshot_isolation', 'log_bin', 'sync_binlog', 'binlog_format', 'max_connections', 'thread_handling',
    'sort_buffer_size', 'join_buffer_size', 'tmp_table_size', 'query_cache_type', 'query_cache_size',
    'performance_schema', 'transaction_isolation', 'tx_isolation', 'autocommit', 'default_storage_engine',
    'version_comment')]]

---MariaDB has no server_uuid, so the second it started in tells apart two containers with the same name and folders.
local IDENTITY = [[
  SELECT concat_ws(' ', @@hostname, @@port, @@datadir /*!80000 , @@server_uuid */
    /*M! , (SELECT unix_timestamp() - variable_value FROM information_schema.global_status
      WHERE variable_name = 'UPTIME') */), coalesce(database(), '')]]

---With OR for the UNION, MariaDB would open every table that it has.
local ENGINES = [[
  SELECT engine FROM information_schema.tables WHERE engine IS NOT NULL AND table_schema = database() UNION
  SELECT engine FROM information_schema.tables WHERE engine IS NOT NULL AND table_schema LIKE 'benchbox%' ORDER BY 1]]

local MEDIA = { InnoDB = "disk", MyISAM = "disk", Aria = "disk", ROCKSDB = "disk", MEMORY = "memory" }

---Other products put their name after the version of MySQL that they imitate, as in 8.0.11-TiDB-v7.5.0.
local PRODUCTS = { "MariaDB", "TiDB", "Vitess", "OceanBase" }

---@param banner string
---@return string title
---@return string? version
local function identify(banner)
  banner = banner:gsub("^5%.5%.5%-", "")
  for _, title in ipairs(PRODUCTS) do
    if banner:find("-" .. title, 1, true) then
      return title, banner:match(title .. "[%w_]*%-v([%d.]+)") or banner:match("^[%d.]+")
    end
  end
  return "MySQL", banner:match("^[%d.]+")
end

---@param db benchbox.Db
---@return table? storage
local function storage(db)
  local engines, media = {}, {}
  for index, row in ipairs(db:try(ENGINES) or {}) do
    engines[index], media[MEDIA[row[1]] or "other"] = row[1], true
  end
  local medium = not media.other and table.concat(benchbox.sorted_keys(media), ",") or nil
  return engines[1] and { table_engine = table.concat(engines, ","), medium = medium, source = "observed" }
end

---@param db benchbox.Db
---@return benchbox.Observation
return function(db)
  local title, version = identify(db.connection:info().version or "")
  local rows, problem = db:try(SETTINGS)
  local settings = {}
  for _, row in ipairs(rows or {}) do
    settings[row[1]] = row[2]
  end
  local identity = (db:try(IDENTITY) or {})[1] or {}
  local buffer, work = settings.innodb_buffer_pool_size, settings.sort_buffer_size
  return {
    -- An adapter that extends these has a title of its own.
    title = (db.platform == "mysql" or db.platform == "mariadb") and title or nil,
    version = version,
    server_id = identity[1],
    database_id = identity[1],
    namespace = identity[2],
    compute = buffer and { buffer_memory = buffer, work_memory = work, source = "observed" },
    storage = storage(db),
    settings = settings,
    error_class = problem and problem.class,
  }
end
