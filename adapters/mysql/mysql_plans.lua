---Plans, from either JSON form: the iterator tree of MySQL 8.3 and later, or the query blocks of MariaDB and older MySQL.
local cjson = require("cjson")
local errors = require("benchbox.errors")
local evidence = require("_evidence")

local number = evidence.number

local VERSION <const> = "explain_json_format_version"
local FUNCTIONS <const> = "SELECT routine_name FROM information_schema.routines WHERE routine_type = 'FUNCTION'"

---Objects among the query blocks that describe their parent, and are no step.
local NOT_STEPS = { cost_info = true, r_engine_stats = true, query_optimization = true }
local BLOCK_DETAILS = { "message", "attached_condition", "index_condition", "having_condition", "sort_key" }

---@param name any
---@return string? name Unless it is one that the server made up, such as <derived2>.
local function stored_name(name) return type(name) == "string" and not name:find("^<") and name or nil end

---@param step table Its `operation` is a sentence with the step's literals.
---@return benchbox.PlanNode
local function iterator_node(step)
  local loops, each_ms = number(step.actual_loops), number(step.actual_last_row_ms)
  local kind = step.access_type == "table" and "table_scan" or step.access_type
  local node = {
    operator = step.index_access_type or step.join_algorithm and step.join_algorithm .. "_join" or kind or "step",
    table = stored_name(step.table_name),
    schema = step.schema_name,
    index = stored_name(step.index_name),
    estimated_rows = number(step.estimated_rows),
    actual_rows = number(step.actual_rows),
    loops = loops,
    cost = number(step.estimated_total_cost),
    time_ms = loops and each_ms and loops * each_ms,
    detail = step.operation,
  }
  for _, list in ipairs({ "inputs", "inputs_from_select_list" }) do
    for _, input in ipairs(step[list] or {}) do
      node.children = node.children or {}
      table.insert(node.children, iterator_node(input))
    end
  end
  return node
end

---The steps are an object's keys, which have an order and may repeat. So each is given its position.
---@param text string
---@return table
local function decode_blocks(text)
  -- MariaDB writes a condition on one line, but does not escape it for JSON.
  text = text:gsub(
    '(\n *"[%w_]+": )("[^\n]*")',
    function(key, value) return key .. (pcall(cjson.decode, value) and value or cjson.encode(value:sub(2, -2))) end
  )
  return evidence.decode(
    (
      text:gsub(
        '(\n *")()([%w_-]+": [{[])',
        function(indent, position, rest) return ("%s%010d %s"):format(indent, position, rest) end
      )
    )
  )
end

---@param block table
---@param name string
---@return table
local function part_of(block, name)
  for key, value in pairs(block) do
    if key:match("^%d+ (.*)") == name then return value end
  end
  return {}
end

local block_node

---@param block table
---@param figures table Gets the sum of the pages.
---@return benchbox.PlanNode[]
local function steps_in(block, figures)
  local steps = {}
  for _, key in ipairs(benchbox.sorted_keys(block)) do
    local name, value = key:match("^%d+ (.*)"), block[key]
    if name and not NOT_STEPS[name] and type(value[1]) == "table" then
      local children = {}
      for _, element in ipairs(value) do
        local inner = steps_in(element, figures)
        table.move(inner, 1, #inner, #children + 1, children)
      end
      steps[#steps + 1] = block_node(name, {}, children, figures)
    elseif name and not NOT_STEPS[name] and value[1] == nil and next(value) then
      steps[#steps + 1] = block_node(name, value, steps_in(value, figures), figures)
    end
  end
  return steps
end

---@param name string
---@param block table
---@param children benchbox.PlanNode[]
---@param figures table
---@return benchbox.PlanNode
function block_node(name, block, children, figures)
  local node = {
    operator = name == "table" and block.access_type or name,
    table = stored_name(block.table_name),
    index = stored_name(block.key),
    estimated_rows = number(block.rows or block.rows_examined_per_scan),
    actual_rows = number(block.r_rows or block.r_output_rows),
    loops = number(block.r_loops),
    cost = number(block.cost or part_of(block, "cost_info").query_cost),
    spilled = (number(block.r_sort_passes) or 0) > 0 or nil,
    detail = evidence.detail(block, BLOCK_DETAILS),
    children = children[1] and children,
  }
  -- The counts are of the rows read, of which the step passes on a percentage.
  if node.estimated_rows then node.estimated_rows = node.estimated_rows * (number(block.filtered) or 100) / 100 end
  if node.actual_rows and number(block.r_filtered) then
    node.removed_rows = node.actual_rows * (100 - block.r_filtered) / 100
    node.actual_rows = node.actual_rows - node.removed_rows
  end
  for _, part in ipairs({ "r_table_time_ms", "r_other_time_ms", "r_unpack_time_ms" }) do
    node.time_ms = number(block[part]) and (node.time_ms or 0) + block[part] or node.time_ms
  end
  for _, child in ipairs(children) do
    node.time_ms = child.time_ms and (node.time_ms or 0) + child.time_ms or node.time_ms
  end
  -- A sort's total may leave out the steps that feed it.
  if number(block.r_total_time_ms) then node.time_ms = math.max(block.r_total_time_ms, node.time_ms or 0) end
  local pages = part_of(block, "r_engine_stats")
  if number(pages.pages_accessed) then
    node.buffers_read = number(pages.pages_read_count) or 0
    node.buffers_hit = math.max(number(pages.pages_accessed) - node.buffers_read, 0)
    figures.buffers_hit = (figures.buffers_hit or 0) + node.buffers_hit
    figures.buffers_read = (figures.buffers_read or 0) + node.buffers_read
  end
  return node
end

---@param text string
---@param analyzed boolean
---@return benchbox.Plan
local function block_plan(text, analyzed)
  local document, figures = decode_blocks(text), {}
  local top = part_of(document, "query_block")
  local root = block_node("query_block", top, steps_in(top, figures), figures)
  figures.planning_ms, figures.execution_ms =
    number(part_of(document, "query_optimization").r_total_time_ms), root.time_ms
  return { analyzed = analyzed, root = root, figures = analyzed and figures or nil }
end

---@param db benchbox.Db
---@param ask fun(command: string): string
---@param analyze boolean
---@return benchbox.Plan
local function plan_of(db, ask, analyze)
  if (db.connection:info().version or ""):find("-MariaDB", 1, true) then
    return block_plan(ask(analyze and "ANALYZE" or "EXPLAIN"), analyze)
  end
  local found = db:try("SELECT @@" .. VERSION)
  if not found then return block_plan(ask("EXPLAIN"), false) end
  local _ <close> = evidence.restoring(db, ("SET %s = %d"):format(VERSION, found[1][1]))
  db:execute(("SET %s = 2"):format(VERSION))
  local top = evidence.decode(ask(analyze and "EXPLAIN ANALYZE" or "EXPLAIN"))
  top = top.query_plan or top
  if top.access_type or top.inputs then
    local root = iterator_node(top)
    return { analyzed = analyze, root = root, figures = analyze and { execution_ms = root.time_ms } or nil }
  end
  -- An UPDATE or DELETE of one table has no iterators.
  db:execute(("SET %s = 1"):format(VERSION))
  return block_plan(ask("EXPLAIN"), false)
end

---@param db benchbox.Db
---@param sql string
---@param parameters? benchbox.Parameters
---@param how { analyze: boolean }
---@return benchbox.Plan
return function(db, sql, parameters, how)
  local statement, verb = evidence.lone_statement(db, sql)
  -- The optimizer may call a stored function to learn its value, and that may write. A read-only transaction stops it,
  -- but cannot plan a write; and a rollback undoes nothing in a sequence or a MyISAM table.
  local is_idle, words = db:state() == "idle", {}
  for word in statement:lower():gmatch("[%w_$\128-\255]+") do
    words[word] = true
  end
  local reads = how.analyze or (verb == "select" or verb == "with") and not (words.update or words.delete)
  for _, row in ipairs(not (is_idle and reads) and db:query(FUNCTIONS) or {}) do
    if words[row[1]:lower()] then errors.raise("unsupported", "planning it could call the function %s", row[1]) end
  end
  db:execute(is_idle and "START TRANSACTION" .. (reads and " READ ONLY" or "") or "SAVEPOINT benchbox_plan")
  local _ <close> = evidence.restoring(db, is_idle and "ROLLBACK" or "ROLLBACK TO SAVEPOINT benchbox_plan")
  local function ask(command) return evidence.query(db, command .. " FORMAT=JSON " .. statement, parameters)[1][1] end
  return plan_of(db, ask, how.analyze == true)
end
