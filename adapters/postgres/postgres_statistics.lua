---The server's counters, waits and sizes.
local errors = require("benchbox.errors")
local json = require("benchbox.json")

local statistics = {}

local DATABASE = [[
  SELECT blks_hit AS buffers_hit, blks_read AS buffers_read, tup_returned AS rows_read, temp_files, temp_bytes,
    deadlocks, xact_commit AS commits, xact_rollback AS rollbacks%s
  FROM pg_stat_database WHERE datname = current_database() AND current_setting('track_counts')::boolean]]
local WAL_BYTES = ", (SELECT wal_bytes FROM pg_stat_wal) AS wal_bytes"
local WAL_SYNCS = ", (SELECT wal_sync FROM pg_stat_wal) AS wal_syncs"
local WAL_SYNCS_18 = ", (SELECT sum(fsyncs) FROM pg_stat_io WHERE object = 'wal') AS wal_syncs"

---Another user's sessions have no state, unless ours is in pg_read_all_stats. One that is idle in a transaction is
---waiting for its client.
local WAITS = [[
  SELECT wait_event_type, wait_event, count(*) FROM pg_stat_get_activity(NULL)
  WHERE pid <> pg_backend_pid() AND state <> 'idle' AND wait_event_type IS DISTINCT FROM 'Activity'
    AND datid = (SELECT oid FROM pg_database WHERE datname = current_database())
  GROUP BY 1, 2
  UNION ALL SELECT 'hidden', '', 0 WHERE NOT (current_setting('track_activities')::boolean
    AND (pg_has_role(session_user, 'USAGE') OR pg_has_role('pg_read_all_stats', 'USAGE')))]]

local WAIT_CLASSES = { Lock = "lock", LWLock = "lock", BufferPin = "lock", IO = "io", Client = "client" }

---The events that wait for the log to be written, flushed or replicated, whatever their type.
local WAL_EVENTS = {}
for name in
  ([[walwrite walsync walinsert walbufmapping walinitsync walinitwrite walwritelock wal_insert syncrep]]):gmatch("%S+")
do
  WAL_EVENTS[name] = true
end

---A partitioned table has the sum of its parts. An index's expression may hold a literal, so it is not given.
local SIZES = [[
  WITH RECURSIVE chosen AS (
    SELECT c.oid, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'm') AND (%s)
  ), parts (whole, part) AS (
    SELECT oid, oid FROM chosen UNION SELECT whole, inhrelid FROM parts JOIN pg_inherits ON inhparent = part
  ), sums AS (
    SELECT whole, CASE WHEN min(reltuples) >= 0 THEN sum(reltuples::float8) END AS tuples,
      sum(pg_table_size(part)) AS bytes, sum(pg_indexes_size(part)) AS index_bytes
    FROM parts JOIN pg_class p ON p.oid = part WHERE relkind <> 'p' GROUP BY whole
  )
  SELECT json_strip_nulls(json_build_object('table', relname, 'rows', tuples, 'bytes', bytes, 'index_bytes', index_bytes,
    'indexes', (
      SELECT coalesce(json_agg(json_build_object('name', i.relname, 'unique', indisunique,
        'bytes', CASE WHEN i.relkind = 'i' THEN pg_relation_size(i.oid) END,
        'columns', (SELECT json_agg(coalesce(attname, '(expression)') ORDER BY place)
          FROM unnest(indkey::int2[]) WITH ORDINALITY k (number, place)
          LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = number)) ORDER BY i.relname), '[]')
      FROM pg_index JOIN pg_class i ON i.oid = indexrelid WHERE indrelid = chosen.oid AND indisvalid)))::text
  FROM chosen LEFT JOIN sums ON whole = chosen.oid ORDER BY relname]]

---@param db benchbox.Db
---@return number
local function major_version(db) return tonumber((db.connection:info().version or ""):match("^%d+")) or 0 end

---@param db benchbox.Db
function statistics.flush(db)
  if major_version(db) < 15 then return end
  -- A backend that has read no table publishes nothing, not even its commits.
  local pid = db:value("SELECT pg_backend_pid(), pg_stat_force_next_flush() FROM pg_am LIMIT 1")
  if tostring(pid) ~= db.connection:info().backend_pid then
    errors.raise("unsupported", "behind a pooler, the connections that hold counts back cannot all be reached")
  end
end

---@param db benchbox.Db
---@return table<string, number>
function statistics.counters(db)
  local version, found = major_version(db), {}
  -- They would lack an unknown part of the work.
  if version < 15 then error(errors.new("unsupported", "before PostgreSQL 15, statistics cannot be flushed")) end
  local rows = db:query(DATABASE:format(WAL_BYTES .. (version >= 18 and WAL_SYNCS_18 or WAL_SYNCS)))
  if not rows[1] then error(errors.new("unsupported", "track_counts is off")) end
  for index, name in ipairs(rows.columns) do
    found[name] = tonumber(rows[1][index])
  end
  return found
end

---@param db benchbox.Db
---@return benchbox.Wait[]
function statistics.waits(db)
  local found = {}
  for index, row in ipairs(db:query(WAITS)) do
    local kind, event = row[1], row[2]
    if kind == "hidden" then
      error(errors.new("permission", "track_activities is off, or the role in force cannot see the sessions"))
    elseif type(kind) ~= "string" then
      found[index] = { class = "cpu", event = "CPU", sessions = row[3] }
    else
      local class = WAL_EVENTS[tostring(event):lower()] and "wal" or WAIT_CLASSES[kind] or "other"
      found[index] = { class = class, event = ("%s:%s"):format(kind, event), sessions = row[3] }
    end
  end
  return found
end

---@param db benchbox.Db
---@param wanted? { schema?: string, name: string }[]
---@return benchbox.TableSize[]
function statistics.sizes(db, wanted)
  local conditions, found = { wanted and "false" or "nspname = current_schema() AND NOT relispartition" }, {}
  local function spellings(name) return db.dialect.literal(name) .. ", " .. db.dialect.literal(name:lower()) end
  for index, entry in ipairs(wanted or {}) do
    local place = entry.schema and ("nspname IN (%s)"):format(spellings(entry.schema)) or "pg_table_is_visible(c.oid)"
    conditions[index] = ("relname IN (%s) AND %s"):format(spellings(entry.name), place)
  end
  for index, row in ipairs(db:query(SIZES:format(table.concat(conditions, " OR ")))) do
    found[index] = json.decode(row[1])
  end
  return found
end

return statistics
