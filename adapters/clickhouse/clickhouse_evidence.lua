---ClickHouse's plans, counters, waits and sizes.
local errors = require("benchbox.errors")
local evidence = require("_evidence")

local number = evidence.number

local FIRST_WITH_PLANS <const> = 21006

---Each counter is the sum of those of its events that the server has.
---@type table<string, [string, number?]>
local EVENTS = {
  SelectedRows = { "rows_read" },
  SelectedBytes = { "bytes_scanned" },
  UserTimeMicroseconds = { "cpu_ms", 1e-3 },
  SystemTimeMicroseconds = { "cpu_ms", 1e-3 },
  ExternalProcessingFilesTotal = { "temp_files" },
  ExternalProcessingCompressedBytesTotal = { "temp_bytes" },
}

---Gauges of threads that wait. They take the running queries in this order, and the rest are on the CPU.
local GAUGES = {
  { "RWLockWaitingReaders", "lock" },
  { "RWLockWaitingWriters", "lock" },
  { "DelayedInserts", "other" },
  { "QueryPreempted", "other" },
}

local CATALOG = { schema = "database", name = "name", current_schema = "currentDatabase()" }
local BY_TABLE = benchbox.merge(CATALOG, { name = "table" })

---@param db benchbox.Db
---@param sql string Of a system table.
---@return any[][] rows
local function read(db, sql)
  local connection = db.connection --[[@as benchbox.ClickHouse]]
  return connection.read_system and connection:read_system(sql) or db:query(sql)
end

---@param step table
---@return benchbox.PlanNode
local function node_of(step)
  local node = { operator = tostring(step["Node Type"]):match("^%w*") }
  local details = { type(step.Description) == "string" and step.Description or nil }
  if node.operator == "ReadFromMergeTree" then
    node.schema, node.table = (details[1] or ""):match("^([^.]*)%.(.+)")
  end
  for _, index in ipairs(step.Indexes or {}) do
    local name, condition = index.Name or index.Type, index.Condition
    if index.Type == "Skip" or index.Type == "PrimaryKey" and condition ~= "true" then node.index = name end
    local kept = ("%s of %s granules"):format(number(index["Selected Granules"]), number(index["Initial Granules"]))
    details[#details + 1] = ("%s%s: %s"):format(name, condition and " " .. condition or "", kept)
  end
  node.detail = details[1] and table.concat(details, "; ")
  for position, child in ipairs(step.Plans or {}) do
    node.children = node.children or {}
    node.children[position] = node_of(child)
  end
  return node
end

---ClickHouse has no figures for a step, so those of an analyzed plan are of the whole query.
---@param db benchbox.Db
---@param sql string
---@param parameters? benchbox.Parameters
---@param how { analyze: boolean }
---@return benchbox.Plan
local function explain(db, sql, parameters, how)
  local statement, verb = evidence.lone_statement(db, sql)
  if verb ~= "select" and verb ~= "with" and verb ~= "from" then
    errors.raise("unsupported", "ClickHouse has plans only for queries")
  end
  local major, minor = db:value("SELECT version()"):match("^(%d+)%.(%d+)")
  if major and major * 1000 + minor < FIRST_WITH_PLANS then
    errors.raise("unsupported", "ClickHouse %s.%s has no plans in JSON; they need 21.6 or later", major, minor)
  end
  local lines = {}
  for index, row in ipairs(evidence.query(db, "EXPLAIN json = 1, indexes = 1 " .. statement, parameters)) do
    lines[index] = row[1]
  end
  local root = node_of(evidence.decode(table.concat(lines, "\n"))[1].Plan)
  if not how.analyze then return { analyzed = false, root = root } end
  evidence.execute(db, statement, parameters)
  local statistics = (db.connection --[[@as benchbox.ClickHouse]]).statistics or {}
  local figures = { bytes_scanned = number(statistics.bytes_read), execution_ms = number(statistics.elapsed, 1e3) }
  return { analyzed = true, root = root, figures = figures }
end

---@param db benchbox.Db
local function refuse_cloud(db)
  if
    (db.connection --[[@as benchbox.ClickHouse]]).in_cloud
  then
    errors.raise("unsupported", "each replica of a Cloud service tells only of its own share of the queries")
  end
end

---@param db benchbox.Db
---@return table<string, number>
local function counters(db)
  refuse_cloud(db)
  local found, connection = {}, db.connection --[[@as benchbox.ClickHouse]]
  local sql = "SELECT event, value, hostName() FROM system.events WHERE event IN ('%s')"
  for _, row in ipairs(read(db, sql:format(table.concat(benchbox.sorted_keys(EVENTS), "', '")))) do
    local name, factor = EVENTS[row[1]][1], EVENTS[row[1]][2]
    found[name], connection.counted_host =
      (found[name] or 0) + number(row[2], factor), connection.counted_host or row[3]
    if connection.counted_host ~= row[3] then errors.raise("unsupported", "the address leads to several servers") end
  end
  return found
end

---@param db benchbox.Db
---@return benchbox.Wait[]
local function waits(db)
  refuse_cloud(db)
  local found, names, values = {}, { "Query" }, {}
  for _, gauge in ipairs(GAUGES) do
    names[#names + 1] = gauge[1]
  end
  local sql = "SELECT metric, value FROM system.metrics WHERE metric IN ('%s')"
  for _, row in ipairs(read(db, sql:format(table.concat(names, "', '")))) do
    values[row[1]] = number(row[2])
  end
  local running = (values.Query or 0) - 1
  for _, gauge in ipairs(GAUGES) do
    local sessions = math.min(values[gauge[1]] or 0, running)
    evidence.add_wait(found, gauge[2], gauge[1], sessions)
    running = running - math.max(sessions, 0)
  end
  evidence.add_wait(found, "cpu", "running", running)
  return found
end

---@param db benchbox.Db
---@param tables? { schema?: string, name: string }[]
---@return benchbox.TableSize[]
local function sizes(db, tables)
  local found, by_name, columns = {}, {}, {}
  local of_tables, of_parts = evidence.about_tables(db, tables, CATALOG), evidence.about_tables(db, tables, BY_TABLE)
  local function rows_of(fields, rest) return read(db, ("SELECT concat(database, '.', %s FROM %s"):format(fields, rest)) end
  for _, row in ipairs(rows_of("table), name", "system.columns WHERE " .. of_parts)) do
    columns[row[1]] = columns[row[1]] or {}
    columns[row[1]][row[2]] = true
  end
  local listed = ("system.tables WHERE %s AND engine NOT LIKE '%%View' ORDER BY name"):format(of_tables)
  for _, row in ipairs(rows_of("name), name, sorting_key, engine", listed)) do
    local key, empty = evidence.key_columns(row[3], columns[row[1]] or {}), row[4]:find("MergeTree$") and 0 or nil
    local size = { table = row[2], sort_key = key[1] and key, rows = empty, bytes = empty, indexes = {} }
    found[#found + 1], by_name[row[1]] = size, size
  end
  local parts = ("system.parts WHERE active AND %s GROUP BY database, table"):format(of_parts)
  for _, row in ipairs(rows_of("table), sum(rows), sum(bytes_on_disk)", parts)) do
    local size = by_name[row[1]] or {}
    size.rows, size.bytes = number(row[2]), number(row[3])
  end
  -- An old server has no such table.
  local skipping = "system.data_skipping_indices WHERE " .. of_parts
  local ok, indexes = pcall(rows_of, "table), name, expr, data_compressed_bytes", skipping)
  for _, row in ipairs(ok and indexes or {}) do
    local size, bytes = by_name[row[1]], number(row[4]) or 0
    if size and size.bytes then
      table.insert(
        size.indexes,
        { name = row[2], columns = evidence.key_columns(row[3], columns[row[1]]), bytes = bytes }
      )
      size.bytes, size.index_bytes = size.bytes - bytes, (size.index_bytes or 0) + bytes
    end
  end
  return found
end

return { explain = explain, counters = counters, waits = waits, sizes = sizes }
