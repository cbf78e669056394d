---EXPLAIN's JSON, as the tree that all platforms share.
local evidence = require("_evidence")
local json = require("benchbox.json")

---The keys whose values hold expressions.
local DETAILS = {
  "Index Cond",
  "Recheck Cond",
  "TID Cond",
  "Hash Cond",
  "Merge Cond",
  "Join Filter",
  "One-Time Filter",
  "Filter",
  "Order By",
  "Sort Key",
  "Group Key",
  "Cache Key",
  "Sort Method",
  "Subplan Name",
  "CTE Name",
  "Function Call",
}

local AGGREGATES = { Sorted = "GroupAggregate", Hashed = "HashAggregate", Mixed = "MixedAggregate" }

---@param node table
---@return string operator As psql shows it.
local function operator_of(node)
  local name, join = node["Node Type"], node["Join Type"]
  if name == "Aggregate" then name = AGGREGATES[node.Strategy] or name end
  if name == "ModifyTable" then name = node.Operation end
  if join and join ~= "Inner" then name = ("%s %s Join"):format(name:gsub(" Join$", ""), join) end
  if (node["Partial Mode"] or "Simple") ~= "Simple" then name = node["Partial Mode"] .. " " .. name end
  return node["Parallel Aware"] and "Parallel " .. name or name
end

---@param node table
---@return string?
local function detail_of(node)
  local parts = {}
  for _, key in ipairs(DETAILS) do
    local value = node[key]
    parts[#parts + 1] = value and ("%s: %s"):format(key, type(value) == "table" and table.concat(value, ", ") or value)
  end
  return parts[1] and table.concat(parts, "; ")
end

---@param node table
---@return boolean
local function spills(node)
  for _, worker in ipairs(node.Workers or {}) do
    if spills(worker) then return true end
  end
  return node["Sort Space Type"] == "Disk"
    or node.Storage == "Disk"
    or (node["Hash Batches"] or 1) > 1
    or (node["Disk Usage"] or 0) > 0
end

---@param node table
---@param page_bytes integer
---@param processes number How many run its loops at once.
---@return benchbox.PlanNode
local function convert(node, page_bytes, processes)
  local loops, children = node["Actual Loops"], {}
  for index, child in ipairs(node.Plans or {}) do
    local is_gathered = node["Workers Launched"] and child["Parent Relationship"] == "Outer"
    local at_once = is_gathered and math.max(child["Actual Loops"] / math.max(loops, 1), 1) or processes
    children[index] = convert(child, page_bytes, at_once)
  end
  local function pages(kind) return loops and node["Shared " .. kind] + node["Local " .. kind] end
  local removed = (node["Rows Removed by Filter"] or 0) + (node["Rows Removed by Index Recheck"] or 0)
  local written = node["Temp Written Blocks"] or 0
  return {
    operator = operator_of(node),
    table = node["Relation Name"],
    schema = node.Schema,
    index = node["Index Name"],
    estimated_rows = node["Plan Rows"],
    actual_rows = node["Actual Rows"],
    removed_rows = removed > 0 and removed or nil,
    loops = loops,
    cost = node["Total Cost"],
    time_ms = loops and node["Actual Total Time"] * loops / processes,
    buffers_hit = pages("Hit Blocks"),
    buffers_read = pages("Read Blocks"),
    temp_bytes = written > 0 and written * page_bytes or nil,
    spilled = spills(node),
    detail = detail_of(node),
    children = children,
  }
end

---@param db benchbox.Db
---@param sql string
---@param params? benchbox.Parameters
---@param how { analyze: boolean }
---@return benchbox.Plan
return function(db, sql, params, how)
  local statement = ("EXPLAIN (%sVERBOSE, FORMAT JSON) %s"):format(how.analyze and "ANALYZE, BUFFERS, " or "", sql)
  local page_bytes, text = db:value("SELECT current_setting('block_size')::int"), ""
  -- The server then refuses a write that a view or a function hides. A 'before' hook may have begun a transaction.
  local is_idle = db:state() == "idle"
  db:execute(is_idle and "BEGIN READ ONLY" or "SAVEPOINT benchbox_plan; SET TRANSACTION READ ONLY")
  local _ <close> = evidence.restoring(db, is_idle and "ROLLBACK" or "ROLLBACK TO benchbox_plan; RELEASE benchbox_plan")
  local count, problem = db:send(statement, params, function(row) text = row[1] end)
  if not count then error(problem) end
  local whole = assert(json.decode(text))[1]
  if type(whole) ~= "table" then return { analyzed = false, root = { operator = "Nothing" } } end -- A rule dropped it.
  local root, jit = convert(whole.Plan, page_bytes, 1), whole.JIT or {}
  return {
    analyzed = how.analyze,
    root = root,
    figures = {
      buffers_hit = root.buffers_hit,
      buffers_read = root.buffers_read,
      temp_bytes = how.analyze and (root.temp_bytes or 0) or nil,
      planning_ms = whole["Planning Time"],
      execution_ms = whole["Execution Time"],
      jit_functions = jit.Functions or 0,
      jit_ms = how.analyze and (jit.Timing and jit.Timing.Total or 0) or nil,
    },
  }
end
