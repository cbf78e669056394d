---DuckDB's plans and sizes. It keeps no cumulative counters.
local errors = require("benchbox.errors")
local evidence = require("_evidence")

local number = evidence.number

---These only carry the EXPLAIN itself.
local WRAPPERS = { RESULT_COLLECTOR = true, EXECUTE = true, EXPLAIN_ANALYZE = true }

---The operator's own name does not tell these apart.
local SCANS = { ["Sequential Scan"] = "SEQ_SCAN", ["Index Scan"] = "INDEX_SCAN" }

local CATALOG =
  { schema = "lower(schema_name)", name = "lower(table_name)", current_schema = "lower(current_schema())" }

local TABLES = [[SELECT schema_name, table_name, estimated_size FROM duckdb_tables()
  WHERE database_name = current_database() AND %s ORDER BY ALL]]
local OF_TABLE <const> = " WHERE database_name = current_database() AND schema_name = ? AND table_name = ?"
local KEYS = "SELECT constraint_name, unnest(constraint_column_names) FROM duckdb_constraints()"
  .. OF_TABLE
  .. " AND constraint_type IN ('PRIMARY KEY', 'UNIQUE')"
local INDEXES = "SELECT index_name, is_unique, sql FROM duckdb_indexes()" .. OF_TABLE .. " ORDER BY index_name"

---Rows that no checkpoint has written yet have no blocks, and would go uncounted.
local BLOCK_BYTES = [[
  WITH segments AS (SELECT persistent, block_id, additional_block_ids FROM pragma_storage_info(%s))
  SELECT count(DISTINCT id) * (SELECT block_size FROM pragma_database_size() WHERE database_name = current_database())
  FROM (SELECT unnest(list_append(additional_block_ids, block_id)) AS id FROM segments) WHERE id >= 0
  HAVING (SELECT bool_and(persistent) FROM segments)]]
local LAKE_BYTES = "SELECT sum(data_file_size_bytes) FROM ducklake_list_files(current_database(), ?, schema => ?)"

---@param step table
---@return string name
local function name_of(step) return tostring(step.name or step.operator_name or step.type):match("^[%w_]*") end

---@param step table In the form of version 1 or of version 2.
---@return benchbox.PlanNode
local function node_of(step)
  local info = type(step.extra_info) == "table" and step.extra_info or {}
  local qualified = type(info.Table) == "string" and info.Table or nil
  local node = {
    operator = SCANS[info.Type] or name_of(step),
    table = qualified and (qualified:match('%."([^"]*)"$') or qualified:match("[^.]*$")),
    schema = qualified and qualified:match("%.([%w_]+)%.[^.]*$"),
    estimated_rows = number(info["Estimated Cardinality"]),
    actual_rows = number(step.operator_cardinality or step.intermediate_rows),
    time_ms = number(step.operator_timing or step.timing, 1e3),
  }
  info.Table, info["Estimated Cardinality"] = nil, nil
  node.detail = evidence.detail(info)
  for index, child in ipairs(step.children or {}) do
    node.children = node.children or {}
    node.children[index] = node_of(child)
    node.time_ms = node.time_ms and node.time_ms + (node.children[index].time_ms or 0)
  end
  return node
end

---@param db benchbox.Db
---@param sql string
---@param parameters? benchbox.Parameters
---@param analyze boolean
---@return table document
---@return table? top The first step.
local function ask(db, sql, parameters, analyze)
  -- DuckDB then refuses to advance a sequence that a view hides.
  local is_guarded = analyze and db:state() == "idle"
  if is_guarded then db:execute("BEGIN TRANSACTION READ ONLY") end
  local _ <close> = is_guarded and evidence.restoring(db, "ROLLBACK") or nil
  local rows = evidence.query(db, ("EXPLAIN (%sFORMAT JSON) %s"):format(analyze and "ANALYZE, " or "", sql), parameters)
  local document = evidence.decode(rows[#rows][2])
  local top = (document.operator or document.children or document)[1]
  while top and WRAPPERS[name_of(top)] do
    top = (top.children or {})[1]
  end
  return document, top
end

---@param db benchbox.Db
---@param sql string
---@param parameters? benchbox.Parameters
---@param how { analyze: boolean }
---@return benchbox.Plan
local function explain(db, sql, parameters, how)
  sql = evidence.lone_statement(db, sql)
  local document, top = ask(db, sql, parameters, how.analyze)
  -- A query that is answered from statistics leaves no profile.
  if how.analyze and not top then return explain(db, sql, parameters, { analyze = false }) end
  if not top then return errors.raise("unsupported", "DuckDB gave an empty plan") end
  if not how.analyze then return { analyzed = false, root = node_of(top) } end
  local query, system = document.query or {}, document.system or {}
  local figures = {
    cpu_ms = number(document.cpu_time or query.cpu_time, 1e3),
    execution_ms = number(document.latency or query.total_time, 1e3),
    peak_memory_bytes = number(document.system_peak_buffer_memory or system.peak_buffer_memory),
    temp_bytes = number(document.system_peak_temp_dir_size or system.peak_temp_dir_size),
  }
  return { analyzed = true, root = node_of(top), figures = figures }
end

---@param db benchbox.Db
---@param schema string
---@param name string
---@return table[]
local function indexes_of(db, schema, name)
  local indexes, is_column = {}, {}
  for _, row in ipairs(db:query(KEYS, schema, name)) do
    if (indexes[#indexes] or {}).name ~= row[1] then
      indexes[#indexes + 1] = { name = row[1], unique = true, columns = {} }
    end
    table.insert(indexes[#indexes].columns, row[2])
  end
  for _, row in ipairs(db:query("SELECT column_name FROM duckdb_columns()" .. OF_TABLE, schema, name)) do
    is_column[row[1]] = true
  end
  for _, row in ipairs(db:query(INDEXES, schema, name)) do
    local key = tostring(row[3]):gsub("%b''", "''"):match("(%b());?$") or "()"
    indexes[#indexes + 1] =
      { name = row[1], unique = row[2], columns = evidence.key_columns(key:sub(2, -2), is_column) }
  end
  return indexes
end

---@param db benchbox.Db
---@param tables? { schema?: string, name: string }[]
---@return benchbox.TableSize[]
local function sizes(db, tables)
  local found, lowered, quote = {}, evidence.in_lower_case(tables), db.dialect.quote
  local kind = db:value("SELECT type FROM duckdb_databases() WHERE database_name = current_database()")
  for index, row in ipairs(db:query(TABLES:format(evidence.about_tables(db, lowered, CATALOG)))) do
    local schema, name = row[1], row[2]
    local stored = kind == "ducklake" and db:try(LAKE_BYTES, name, schema)
      or kind == "duckdb" and db:try(BLOCK_BYTES:format(db.dialect.literal(quote(schema) .. "." .. quote(name))))
    local bytes = stored and stored[1] and number(stored[1][1]) or 0
    found[index] = {
      table = name,
      rows = number(row[3]),
      bytes = bytes > 0 and bytes or nil,
      indexes = indexes_of(db, schema, name),
    }
  end
  return found
end

return { explain = explain, sizes = sizes }
