---The plans, counters, waits and sizes of a bundle, as a result's page shows them.
local json = require("benchbox.json")
local plan_tree = require("benchbox.result.plan")
local tables = require("benchbox.util.tables")

local server_evidence = {}

---Only these are copied, so no expression reaches a site, whatever a bundle holds.
local NODE_FIELDS = [[
  operator table index estimated_rows actual_rows removed_rows loops cost time_ms buffers_hit buffers_read temp_bytes
  spilled
]]
local NONE = {}

---@param node table
---@param costly table<table, number>
---@return table
local function node_of(node, costly)
  local copy = { share = costly[node] }
  for name in NODE_FIELDS:gmatch("%S+") do
    copy[name] = node[name]
  end
  copy.children = json.array(tables.map(node.children or NONE, function(child) return node_of(child, costly) end))
  return copy
end

---@param block? table<string, any>
---@return [string, number][] pairs By name.
local function numbers_in(block)
  local figures = block or NONE
  local function pair_of(name) return type(figures[name]) == "number" and { name, figures[name] } or nil end
  return json.array(tables.map(tables.sorted_keys(figures), pair_of))
end

---@param result benchbox.Result
---@return table[]
function server_evidence.plans(result)
  return json.array(tables.map((result.execution.evidence or NONE).plans or NONE, function(plan)
    local costly, measure = NONE, nil
    if plan.root then
      costly, measure = plan_tree.costly(plan.root)
    end
    return {
      id = plan.id,
      analyzed = plan.analyzed == true,
      reason = plan.reason,
      root = plan.root and node_of(plan.root, costly),
      measure = measure,
      figures = numbers_in(plan.figures),
    }
  end))
end

---@param result benchbox.Result
---@param stage integer
---@return table activity The `counters` and `waits` of that stage, each where the bundle has it.
function server_evidence.activity(result, stage)
  local whole, own = stage == #result.stages and result.execution.evidence or NONE, result.reports[stage] or NONE
  local counters, waits = own.counters or whole.counters, own.waits or whole.waits
  return {
    counters = counters and { reason = counters.reason, scope = counters.scope, values = numbers_in(counters.values) },
    waits = waits and { reason = waits.reason, events = waits.events, series = waits.series },
  }
end

---@param result benchbox.Result
---@return table? sizes
function server_evidence.sizes(result)
  local evidence = result.execution.evidence or NONE
  local sizes = evidence.sizes
  return sizes and { reason = sizes.reason, tables = sizes.tables, first_load_ms = evidence.first_load_ms }
end

return server_evidence
