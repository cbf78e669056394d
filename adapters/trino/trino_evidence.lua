---Trino's plans, waits and sizes.
local clock = require("benchbox.clock")
local errors = require("benchbox.errors")
local evidence = require("_evidence")
local service = require("benchbox.service")
local sql_text = require("benchbox.sql")

local number = evidence.number

local MOST_STATISTICS <const> = 30

local CATALOG = { schema = "table_schema", name = "table_name", current_schema = "current_schema" }
local TABLES = [[SELECT table_schema, table_name FROM information_schema.tables
  WHERE %s AND table_type = 'BASE TABLE' ORDER BY 2]]

---By a query's state.
local WAIT_CLASSES = { QUEUED = "other", PLANNING = "cpu", RUNNING = "cpu" }

---@param step table
---@param fragments table<string, table> Each is used once.
---@return benchbox.PlanNode
local function node_of(step, fragments)
  local descriptor, estimates, children = step.descriptor or {}, step.estimates or {}, {}
  local node = {
    operator = tostring(step.name):match("^%w*"),
    estimated_rows = number((estimates[#estimates] or {}).outputRowCount),
    detail = evidence.detail(descriptor),
  }
  -- Each connector has its own text for a table, which may go on with filters, or be a whole query.
  node.schema, node.table = tostring(descriptor.table):match("^[%w_-]+:([%w_]+)[:.]([%a_][%w_]*)")
  for _, child in ipairs(step.children or {}) do
    children[#children + 1] = node_of(child, fragments)
  end
  for id in (descriptor.sourceFragmentIds or ""):gmatch("%d+") do
    local fragment = fragments[id]
    fragments[id] = nil
    children[#children + 1] = fragment and node_of(fragment, fragments)
  end
  node.children = children[1] and children
  return node
end

---EXPLAIN ANALYZE gives only text, so the figures of an analyzed plan are of the whole query.
---@param db benchbox.Db
---@param sql string
---@param parameters? benchbox.Parameters
---@param how { analyze: boolean }
---@return benchbox.Plan
local function explain(db, sql, parameters, how)
  local statement = evidence.lone_statement(db, sql)
  local bound = statement
  if parameters and parameters.n > 0 then
    bound = db.dialect.bind(sql_text.fragments(statement, db.dialect.syntax), parameters)
  end
  local fragments = evidence.decode(db:value("EXPLAIN (FORMAT JSON) " .. bound))
  local top = fragments["0"] or errors.raise("unsupported", "this server's plan has no fragments")
  local root = node_of(top, fragments)
  if not how.analyze then return { analyzed = false, root = root } end
  evidence.execute(db, statement, parameters)
  local stats = (db.connection --[[@as benchbox.TrinoConnection]]).stats or {}
  local figures = {
    cpu_ms = number(stats.cpuTimeMillis),
    execution_ms = number(stats.elapsedTimeMillis),
    peak_memory_bytes = number(stats.peakMemoryBytes),
    bytes_scanned = number(stats.processedBytes),
    temp_bytes = number(stats.spilledBytes),
  }
  return { analyzed = true, root = root, figures = figures }
end

---From the coordinator's list, since a query of system.runtime would itself be work for the cluster.
---@param db benchbox.Db
---@return benchbox.Wait[]
local function waits(db)
  local found, seen, connection = {}, {}, db.connection --[[@as benchbox.ServiceConnection]]
  for _, state in ipairs({ "QUEUED", "PLANNING", "RUNNING" }) do
    for _, query in ipairs(connection:request({ path = "/v1/query", query = { state = state } }).json) do
      local is_blocked = state == "RUNNING" and service.dig(query, "queryStats", "fullyBlocked") == true
      if not seen[query.queryId] then
        evidence.add_wait(found, is_blocked and "other" or WAIT_CLASSES[state], is_blocked and "BLOCKED" or state, 1)
      end
      seen[query.queryId] = true
    end
  end
  return found
end

---Only rows, and only where the connector has statistics. Each table takes a statement, so only the first are asked about.
---@param db benchbox.Db
---@param tables? { schema?: string, name: string }[]
---@return benchbox.TableSize[]
local function sizes(db, tables)
  local found, quote = {}, db.dialect.quote
  local listed = db:query(TABLES:format(evidence.about_tables(db, evidence.in_lower_case(tables), CATALOG)))
  for index, row in ipairs(listed) do
    found[index] = { table = row[2] }
  end
  evidence.for_a_while(function()
    for index = 1, math.min(#listed, MOST_STATISTICS) do
      local row = listed[index]
      local statistics = db:try(("SHOW STATS FOR %s.%s"):format(quote(row[1]), quote(row[2])))
      found[index].rows = statistics and number(statistics[#statistics].row_count)
      assert(clock.check())
    end
  end)
  return found
end

return { explain = explain, waits = waits, sizes = sizes }
