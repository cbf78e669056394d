---SQLite's plans, counters and sizes.
local evidence = require("_evidence")

---Of a larger database, only the tables that are asked for by name are walked.
local MOST_BYTES_WALKED <const> = 256 << 20

---What a step's text starts with, the longer of two first. Names and expressions follow.
local OPERATORS = {
  "BLOOM FILTER",
  "CO-ROUTINE",
  "COMPOUND QUERY",
  "CORRELATED LIST SUBQUERY",
  "CORRELATED SCALAR SUBQUERY",
  "CREATE BLOOM FILTER",
  "EXCEPT",
  "INDEX",
  "INTERSECT",
  "LEFT-MOST SUBQUERY",
  "LEFT",
  "LIST SUBQUERY",
  "MATERIALIZE",
  "MERGE",
  "MULTI-INDEX OR",
  "RECURSIVE STEP",
  "REUSE",
  "RIGHT-JOIN",
  "RIGHT",
  "SCALAR SUBQUERY",
  "SCAN",
  "SEARCH",
  "SETUP",
  "UNION ALL",
  "UNION",
  "USE TEMP B-TREE FOR DISTINCT",
  "USE TEMP B-TREE FOR GROUP BY",
  "USE TEMP B-TREE FOR ORDER BY",
  "USE TEMP B-TREE",
  "USING INDEX",
  "USING ROWID SEARCH",
}

local ACCESS_PATHS = { "AUTOMATIC", "COVERING INDEX", "INDEX", "INTEGER PRIMARY KEY", "PRIMARY KEY" }

local COUNTERS = [[SELECT benchbox_counter('buffers_hit'), benchbox_counter('buffers_read'),
  benchbox_counter('lock_waits'), benchbox_counter('lock_wait_ns') / 1e6]]

local TABLES = [[SELECT name FROM sqlite_master
  WHERE type = 'table' AND rootpage > 0 AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name]]

---In a table with row ids only the leaves hold rows. In an index, and so in a table without them, every page does.
local PAGES = [[SELECT sum(pgsize), sum(iif(pagetype = 'leaf', ncell, 0)), sum(ncell) FROM dbstat WHERE name = ?]]

---@param text string
---@param starts string[]
---@return string? start
local function starting_with(text, starts)
  for _, start in ipairs(starts) do
    if text:sub(1, #start) == start then return start end
  end
  return nil
end

---@param text string Such as "SEARCH o USING INDEX by_day (day=?)".
---@return benchbox.PlanNode
local function node_of(text)
  local node = { operator = starting_with(text, OPERATORS) or "STEP", detail = text }
  if node.operator ~= "SCAN" and node.operator ~= "SEARCH" then return node end
  local rest = text:sub(#node.operator + 2):gsub(" LEFT%-JOIN$", "")
  local name, path = rest:match("^(.-) USING (.*)")
  name = rest:match("^(.-) VIRTUAL TABLE INDEX") or name or rest
  if not (name:find("^%(") or name:find("CONSTANT ROWS?$") or name:find("VALUES CLAUSE$")) then node.table = name end
  local access = path and starting_with(path, ACCESS_PATHS)
  if access then node.operator = ("%s USING %s"):format(node.operator, access:gsub("^AUTOMATIC", "%0 INDEX")) end
  if access and access:find("INDEX") then node.index = path:sub(#access + 2):gsub(" %b()$", "") end
  return node
end

---@param db benchbox.Db
---@return table<string, number>
---@return "connection"
local function counters(db)
  local row = db:query(COUNTERS)[1]
  return { buffers_hit = row[1], buffers_read = row[2], lock_waits = row[3], lock_wait_ms = row[4] }, "connection"
end

---SQLite has no figures for a step, so those of an analyzed plan are of the whole statement.
---@param db benchbox.Db
---@param sql string
---@param parameters? benchbox.Parameters
---@param how { analyze: boolean }
---@return benchbox.Plan
local function explain(db, sql, parameters, how)
  sql = evidence.lone_statement(db, sql)
  db:execute("SELECT 1 FROM sqlite_master LIMIT 1") -- EXPLAIN alone would miss another connection's change of schema.
  local nodes = { [0] = { operator = "QUERY PLAN" } }
  for _, row in ipairs(evidence.query(db, "EXPLAIN QUERY PLAN " .. sql, parameters)) do
    local node, parent = node_of(row[4]), nodes[row[2]] or nodes[0]
    nodes[row[1]], parent.children = node, parent.children or {}
    table.insert(parent.children, node)
  end
  if not how.analyze then return { analyzed = false, root = nodes[0] } end
  local before = counters(db)
  local execution_ms = evidence.execute(db, sql, parameters)
  local after = counters(db)
  local figures = {
    execution_ms = execution_ms,
    buffers_hit = after.buffers_hit - before.buffers_hit,
    buffers_read = after.buffers_read - before.buffers_read,
  }
  return { analyzed = true, root = nodes[0], figures = figures }
end

---@param db benchbox.Db
---@param name string
---@return table[] indexes
---@return boolean has_row_ids
---@return boolean has_key Its primary key is an index.
local function indexes_of(db, name)
  local indexes, has_row_ids, has_key = {}, true, false
  for _, row in ipairs(db:query([[SELECT name, "unique", origin FROM pragma_index_list(?) ORDER BY name]], name)) do
    local index, points_at_rows = { name = row[1], unique = row[2] == 1, columns = {} }, false
    for _, column in ipairs(db:query("SELECT cid, name, key FROM pragma_index_xinfo(?) ORDER BY seqno", row[1])) do
      if column[3] == 1 then table.insert(index.columns, column[1] >= 0 and column[2] or evidence.EXPRESSION) end
      points_at_rows = points_at_rows or column[1] == -1
    end
    has_key, has_row_ids = has_key or row[3] == "pk", has_row_ids and points_at_rows
    -- Without row ids, the key is the table itself.
    if points_at_rows or row[3] ~= "pk" then indexes[#indexes + 1] = index end
  end
  return indexes, has_row_ids, has_key
end

---Only a walk over its pages tells a table's size, so a large database gets the sizes that fit in the time.
---@param db benchbox.Db
---@param size table
---@param name string
---@param has_row_ids boolean
local function add_bytes(db, size, name, has_row_ids)
  local pages, index_bytes = db:query(PAGES, name)[1], 0
  size.bytes, size.rows = pages[1], pages[has_row_ids and 2 or 3]
  for _, index in ipairs(size.indexes) do
    index.bytes = db:value(PAGES, index.name)
    index_bytes = index_bytes + index.bytes
  end
  size.index_bytes = index_bytes
end

---@param db benchbox.Db
---@param tables? { schema?: string, name: string }[]
---@return benchbox.TableSize[]
local function sizes(db, tables)
  local shown, found, walks = {}, {}, {}
  for _, wanted in ipairs(tables or {}) do
    local has_prefix = wanted.schema and wanted.schema ~= "main"
    shown[(has_prefix and db.dialect.qualify(wanted.schema, wanted.name) or wanted.name):lower()] = wanted.name
  end
  for _, row in ipairs(db:query(TABLES)) do
    local name = row[1]
    if not tables or shown[name:lower()] then
      local indexes, has_row_ids, has_key = indexes_of(db, name)
      local size = { table = shown[name:lower()] or name, indexes = indexes }
      local estimate = db:try("SELECT max(CAST(stat AS INTEGER)) FROM sqlite_stat1 WHERE tbl = ?", name)
      size.rows = estimate and evidence.number(estimate[1][1])
      -- A key with no index of its own is the row id.
      if not (has_row_ids and has_key) then
        for _, column in ipairs(db:query("SELECT name FROM pragma_table_info(?) WHERE pk > 0 ORDER BY pk", name)) do
          size.sort_key = size.sort_key or {}
          table.insert(size.sort_key, column[1])
        end
      end
      found[#found + 1], walks[#found + 1] = size, { size, name, has_row_ids }
    end
  end
  if not tables and db:value("PRAGMA page_count") * db:value("PRAGMA page_size") > MOST_BYTES_WALKED then
    return found
  end
  -- Also fails on a build without dbstat.
  evidence.for_a_while(function()
    for _, walk in ipairs(walks) do
      add_bytes(db, table.unpack(walk))
    end
  end)
  return found
end

return { explain = explain, counters = counters, sizes = sizes }
