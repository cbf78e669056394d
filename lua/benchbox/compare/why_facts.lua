---The part of a profile that holds a run's evidence.
local evidence = require("benchbox.result.evidence")
local json = require("benchbox.json")
local plans = require("benchbox.result.plan")
local statistics = require("benchbox.util.statistics")
local tables = require("benchbox.util.tables")
local values = require("benchbox.result.values")

local why_facts = {}

local COUNTED = {
  "rows_read",
  "buffers_read",
  "temp_bytes",
  "wal_bytes",
  "wal_syncs",
  "deadlocks",
  "lock_wait_ms",
  "bytes_scanned",
  "cpu_ms",
  "jit_ms",
}
local LARGEST <const> = 1e30

---@alias benchbox.PlanStep { operator: string, table?: string, index?: string }

---@class benchbox.PlanFacts
---@field id string
---@field steps benchbox.PlanStep[] Each before its children.
---@field figures table<string, number>
---@field spill? string The first operator that spilled.
---@field estimate? { step: benchbox.PlanStep, expected: number, actual: number, factor: number } The furthest too low.

---@class benchbox.StageFacts
---@field figures table<string, number> For one request.
---@field events table<string, string> By figure, the commonest wait.
---@field requests number
---@field queries integer How many ran.
---@field grouped? boolean It has several groups, and so no row for the whole.
---@field seconds number
---@field ms? number A request's mean.
---@field sample_ms? number The time that one sample of the waits stands for.
---@field counted? boolean

---@class benchbox.Facts
---@field platform string
---@field explained? boolean
---@field of_shard? boolean
---@field plans benchbox.PlanFacts[]
---@field stages benchbox.StageFacts[] A serial run has one.
---@field tables { table: string, rows?: number, bytes?: number, indexes?: string[] }[]

---@param value? number
---@return number?
local function short(value) return value and value >= 0 and value < LARGEST and values.short(value + 0.0) or nil end

---@param given? table<string, number>
---@param count number Of executions.
---@return table<string, number?>
local function figures_of(given, count)
  local figures, buffers = {}, plans.buffers(given)
  for _, name in ipairs(COUNTED) do
    figures[name] = given and given[name] and short(given[name] / count)
  end
  figures.buffers = buffers and short(buffers / count)
  return figures
end

---@param plan benchbox.QueryPlan
---@return benchbox.PlanFacts?
local function plan_facts(plan)
  if not plan.root then return nil end
  local facts, rows_read = { id = plan.id, steps = json.array(), figures = figures_of(plan.figures, 1) }, nil
  for place, node in ipairs(plans.nodes(plan.root)) do
    local step, actual = { operator = node.operator, table = node.table, index = node.index }, short(node.actual_rows)
    facts.steps[place], facts.spill = step, facts.spill or node.spilled and node.operator or nil
    if actual and node.table then
      rows_read = (rows_read or 0) + (actual + (node.removed_rows or 0)) * (node.loops or 1)
    end
    local expected = short(node.estimated_rows)
    local factor = actual and expected and actual / math.max(expected, 1)
    -- Of equals the later wins, as an error is passed up from where it was made.
    if factor and factor >= (facts.estimate and facts.estimate.factor or 0) * 0.99 then
      facts.estimate = { step = step, expected = expected, actual = actual, factor = short(factor) }
    end
  end
  facts.figures.rows_read, facts.figures.rows = short(rows_read), short(plan.root.actual_rows)
  return facts
end

---@param facts benchbox.StageFacts
---@param waits benchbox.Waits
local function add_waits(facts, waits)
  facts.sample_ms = short(facts.seconds * 1000 / waits.samples)
  for _, class in ipairs(evidence.WAIT_CLASSES) do
    local own = tables.map(waits.events or {}, function(wait) return wait.class == class and wait or nil end)
    local sessions = statistics.sum(tables.pluck(own, "sessions"))
    facts.figures[class .. "_wait"] = short(sessions * facts.seconds * 1000 / facts.requests)
    facts.events[class .. "_wait"] = class ~= "cpu" and own[1] and own[1].event or nil
  end
end

---@param result benchbox.Result
---@param number integer
---@return benchbox.StageFacts
local function stage_facts(result, number)
  local measured, report = result.stages[number], result.reports[number]
  local all, source = measured.overall, report or result.execution.evidence
  local requests = all.succeeded + all.failed + all.allowed
  local facts = { figures = {}, events = {}, requests = requests, queries = #measured.queries }
  if report then
    facts.grouped = #(report.groups or {}) > 1 or nil
    facts.seconds = short(report.duration_ms / 1000) or 0
    facts.ms = short((report.service_ms or report.latency_ms or {}).mean)
  else
    facts.seconds = short(result.run.query_time_ms / 1000) or 0
    facts.ms = short(result.summary.timing.avg_ms)
  end
  -- One shard's requests are only a part of what the server counted.
  local is_part = result.is_shard
  local counters, waits = source.counters or {}, source.waits or {}
  if requests == 0 then return facts end
  if counters.values and not (is_part and counters.scope ~= "connection") then
    facts.figures, facts.counted = figures_of(counters.values, requests), true
  end
  -- Sampling breaks off just when the server is in trouble, so a part does not stand for the whole.
  if waits.collection_status == "available" and (waits.samples or 0) > 0 and not is_part then
    add_waits(facts, waits)
  end
  return facts
end

---@param size benchbox.TableSize
---@return table
local function table_facts(size)
  local indexes = size.indexes
    and tables.map(size.indexes, function(index) return table.concat(index.columns, ", ") end)
  return {
    table = size.table,
    rows = short(size.rows),
    bytes = short(size.bytes),
    indexes = indexes and json.array(indexes),
  }
end

---@param result benchbox.Result
---@return benchbox.Facts?
function why_facts.of(result)
  local found = result.execution.evidence
  if not found then return nil end
  return {
    platform = result.platform.name,
    explained = found.plans and true,
    of_shard = result.is_shard or nil,
    plans = json.array(tables.map(found.plans or {}, plan_facts)),
    stages = json.array(tables.map(result.stages, function(_, number) return stage_facts(result, number) end)),
    tables = json.array(tables.map((found.sizes or {}).tables or {}, table_facts)),
  }
end

return why_facts
