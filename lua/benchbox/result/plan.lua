---What follows from a plan's tree.
local statistics = require("benchbox.util.statistics")
local tables = require("benchbox.util.tables")

local plan = {}

---A node is costly if it takes this share of the whole by itself.
local COSTLY_SHARE <const> = 0.2

---@param root benchbox.PlanNode
---@return benchbox.PlanNode[] nodes Each before its children.
function plan.nodes(root)
  local nodes = {}
  local function add(node)
    nodes[#nodes + 1] = node
    for _, child in ipairs(node.children or {}) do
      add(child)
    end
  end
  add(root)
  return nodes
end

---@param node benchbox.PlanNode
---@param field string
---@return number amount That of the nearest nodes below it that have one.
local function below(node, field)
  return statistics.sum(tables.map(node.children or {}, function(child) return child[field] or below(child, field) end))
end

---@param root benchbox.PlanNode
---@return table<benchbox.PlanNode, number> shares Of the costly nodes: each one's own, without its children's.
---@return "time"|"cost"|nil basis The cost is the planner's estimate.
function plan.costly(root)
  local nodes = plan.nodes(root)
  local field = tables.pluck(nodes, "time_ms")[1] and "time_ms" or "cost"
  local own = tables.map(nodes, function(node) return math.max((node[field] or 0) - below(node, field), 0) end)
  local whole, shares = statistics.sum(own), {}
  if whole <= 0 then return shares, nil end
  for place, node in ipairs(nodes) do
    shares[node] = own[place] >= whole * COSTLY_SHARE and own[place] / whole or nil
  end
  return shares, field == "cost" and "cost" or "time"
end

---@param holder? { buffers_hit?: number, buffers_read?: number }
---@return number? buffers All that were touched.
function plan.buffers(holder)
  if not (holder and (holder.buffers_hit or holder.buffers_read)) then return nil end
  return (holder.buffers_hit or 0.0) + (holder.buffers_read or 0.0)
end

return plan
