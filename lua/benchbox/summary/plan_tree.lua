---One query's plan, drawn as a tree with its costly nodes marked.
local exit = require("benchbox.util.exit")
local pages = require("benchbox.summary.page")
local plans = require("benchbox.result.plan")
local suggest = require("benchbox.util.suggest")
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")

local plan_tree = {}

---@type { title: string, of: (fun(node: benchbox.PlanNode): number?), format: fun(value: number): string }[]
local COLUMNS = {
  { title = "rows", of = function(node) return node.actual_rows end, format = units.format_count },
  { title = "estimated", of = function(node) return node.estimated_rows end, format = units.format_count },
  {
    title = "loops",
    of = function(node) return node.loops ~= 1 and node.loops or nil end,
    format = units.format_count,
  },
  { title = "cost", of = function(node) return not node.time_ms and node.cost or nil end, format = units.format_count },
  { title = "time", of = function(node) return node.time_ms end, format = units.format_ms },
  { title = "buffers", of = plans.buffers, format = units.format_count },
}

local FIGURES = {
  { "planning_ms", "planning %s", units.format_ms },
  { "execution_ms", "execution %s", units.format_ms },
  { "jit_ms", "JIT %s", units.format_ms },
  { "cpu_ms", "CPU %s", units.format_ms },
  { "bytes_scanned", "%s scanned", units.format_bytes },
  { "temp_bytes", "%s spilled", units.format_bytes },
  { "peak_memory_bytes", "%s of memory", units.format_bytes },
}

---@param result benchbox.Result
---@param id string
---@return benchbox.QueryPlan
local function find(result, id)
  local kept = (result.execution.evidence or {}).plans
  if not kept then exit.fatal("this bundle has no plans; a run keeps them with --explain") end
  local by_id = tables.by(kept, "id")
  local found = by_id[id]
    or by_id[id:match("^[Qq](%d+)$")]
    or exit.usage("--plan names the unknown query '%s'; %s", id, suggest.hint(id, tables.pluck(kept, "id")))
  if not found.root then
    local detail = found.detail and ": " .. found.detail or ""
    exit.fatal("query %s has no plan: %s%s", found.id, found.reason or "none was kept", detail)
  end
  return found
end

---@param page benchbox.Page
---@param root benchbox.PlanNode
---@return "time"|"cost"|nil basis
local function add_tree(page, root)
  local nodes, rows, shares, basis = plans.nodes(root), {}, plans.costly(root)
  local columns = tables.map(COLUMNS, function(column) return tables.map(nodes, column.of)[1] and column end)
  local function add(node, lead, indent)
    local on, using = node.table and " on " .. node.table or "", node.index and " using " .. node.index or ""
    local style, row = shares[node] and "yellow", { below = { node.detail and indent .. node.detail } }
    row[1] = { (lead .. node.operator .. on .. using):gsub("%c", " "), style = style }
    for place, column in ipairs(columns) do
      local value = column.of(node)
      row[place + 1] = value and column.format(value) or ""
    end
    local marks = { shares[node] and ("◀ %.0f%%"):format(shares[node] * 100) }
    marks[#marks + 1] = node.spilled and "spilled" or nil
    row[#row + 1], rows[#rows + 1] = { table.concat(marks, ", "), style = "yellow" }, row
    for place, child in ipairs(node.children or {}) do
      local is_last = place == #node.children
      add(child, indent .. (is_last and "└ " or "├ "), indent .. (is_last and "  " or "│ "))
    end
  end
  add(root, "", "")
  local header = { "operator", table.unpack(tables.pluck(columns, "title")) }
  header[#header + 1] = ""
  page:table(header, rows, "l" .. ("r"):rep(#columns) .. "l")
  return basis
end

---Raises if the bundle has no plan for that query.
---@param result benchbox.Result
---@param id string
---@return benchbox.Page
function plan_tree.page(result, id)
  local found, page = find(result, id), pages.new()
  local how = found.analyzed and "executed once, untimed"
    or tables.pluck(plans.nodes(found.root), "actual_rows")[1] and "partly executed once, untimed, and partly only planned"
    or "planned, not executed"
  page:heading(("Query %s on %s: %s"):format(found.id, result.platform.name, how))
  local basis = add_tree(page, found.root)
  local figures = tables.map(FIGURES, function(figure)
    local value = (found.figures or {})[figure[1]]
    return value and value > 0 and figure[2]:format(figure[3](value)) or nil
  end)
  if figures[1] then page:fact("Figures", table.concat(figures, ", ")) end
  if basis then
    local whole = basis == "time" and "time" or "estimated cost"
    page:fact("Marks", ("◀ is a node's share of the %s, without its children."):format(whole))
  end
  if found.reason then page:fact(found.collection_status == "partial" and "Partial" or "Reason", found.reason) end
  return page
end

return plan_tree
