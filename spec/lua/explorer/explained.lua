---Seeded random runs with plans, counters, waits and sizes, which between them reach every explanation.
local bundles = require("spec.lua.explorer.bundles")
local json = require("benchbox.json")
local sample = require("spec.support.sample")
local tables = require("benchbox.util.tables")

local explained = {}

local COUNTERS =
  [[buffers_hit buffers_read rows_read temp_bytes wal_bytes wal_syncs deadlocks lock_wait_ms bytes_scanned
  cpu_ms jit_ms]]
local SCANS = {
  { operator = "Index Scan", table = "orders", index = "orders_pkey" },
  { operator = "Index Scan", table = "constructor", index = "by_name" },
  { operator = "Seq Scan", table = "orders" },
  { operator = "Index Scan", table = "orders", index = "by_date" },
  { operator = "Seq Scan", table = "100%s" },
  { operator = "Result" },
}

---@alias spec.Vary fun(usual: any, ...: any): any Gives the usual value, or now and then one of the others.

local function figures_of(vary, scale)
  local figures = {}
  for name in COUNTERS:gmatch("%S+") do
    -- Some come to exact halves, which C and JavaScript round differently.
    local value = vary(12.25, 0, 0.00002, 30, 150.5, 1125, 99950, 4e9, false)
    figures[name] = value and value * scale or nil
  end
  return figures
end

local function plan_of(vary, id)
  if vary(false, true) then return { id = id, collection_status = "unavailable" } end
  local analyzed = vary(true, false)
  local function node(step, children)
    local rows = analyzed and vary(1, 40, 5000) or nil
    return tables.merge(step, { estimated_rows = vary(1, 30), actual_rows = rows, children = children })
  end
  local scans = tables.map(
    vary(vary({ 1, 2 }, { 2, 1 }, { 4, 2 }), { 3, 2 }, { 1 }, { 1, 2, 5 }, { 6, 5, 3, 3 }),
    function(place) return node(SCANS[place]) end
  )
  local root = node({ operator = vary("Hash Join", "Nested Loop"), spilled = vary(false, true) or nil }, scans)
  return { id = id, collection_status = "available", analyzed = analyzed, root = root, figures = figures_of(vary, 1) }
end

local function monitored(vary, requests)
  local busy = vary(1, 5000)
  local events = tables.map(
    { "cpu", "lock", "io", "wal", "client", "other" },
    function(class) return { class = class, event = class .. " event", sessions = vary(0.01, 0.03, 4, 60) * busy } end
  )
  return {
    counters = vary(true, false) and { collection_status = "available", values = figures_of(vary, requests) } or nil,
    waits = vary(true, false) and { collection_status = "available", samples = vary(200, 1), events = events } or nil,
  }
end

local function evidence_of(vary, ids)
  local sizes = tables.map({ "orders", "constructor", "100%s", "unused" }, function(name)
    local indexes = tables.map(
      vary({ "id" }, {}, { "id", "day" }),
      function(column) return { columns = { column } } end
    )
    return { table = name, rows = vary(5000, 90000), bytes = vary(2e6, 8e7), indexes = json.array(indexes) }
  end)
  return {
    plans = vary(true, false) and tables.map(ids, function(id) return plan_of(vary, id) end) or nil,
    sizes = { collection_status = "available", tables = sizes },
  }
end

local function serial_run(vary, id, ids, slowness)
  local rows, evidence = {}, tables.merge(evidence_of(vary, ids), monitored(vary, 4 * #ids))
  for iter = 1, 4 do
    for place, query in ipairs(ids) do
      rows[#rows + 1] = { id = query, iter = iter, ms = place * slowness }
    end
  end
  return bundles.serial(id, 1, { queries = rows, ["execution.evidence"] = evidence })
end

local function load_run(vary, id, ids, slowness)
  local made = bundles.load(id, 1, 1)
  for number = 1, #ids do
    local stage = bundles.load(id, 81000 // slowness, slowness).phases.throughput_test.stages[1]
    stage.latency_ms.mean, stage.series[2].p99_ms = slowness, slowness
    stage.queries = tables.map(ids, function(query) return tables.merge(stage.queries[1], { id = query }) end)
    made.phases.throughput_test.stages[number] = tables.merge(stage, monitored(vary, stage.requests))
  end
  return sample.with(made, { ["execution.evidence"] = evidence_of(vary, ids) })
end

---Load tests whose rows are each of a part: of a group, or of a shard.
local function add_parts(runs, chosen, draw)
  local function vary(usual, ...)
    if draw:float(0, 1) < 0.3 then return draw:choice({ ... }) end
    return usual
  end
  for _, kind in ipairs({ "groups", "shard" }) do
    for _, slowness in ipairs({ 1, 81 }) do
      local run = load_run(vary, kind .. slowness, { "read", "scan" }, slowness)
      for _, stage in ipairs(kind == "groups" and run.phases.throughput_test.stages or {}) do
        stage.groups = { tables.merge(stage, { name = "web" }), tables.merge(stage, { name = "batch" }) }
      end
      runs[#runs + 1] = sample.with(run, { ["config.shard"] = kind == "shard" and { index = 2, count = 2 } or nil })
    end
    chosen[#chosen + 1] = { { kind .. 1 }, { kind .. 81 } }
  end
end

---@return table[] runs
---@return string[][][] pairs For each, the runs' ids on either side.
function explained.make(draw, runs_of_a_kind, pairs_of_a_kind)
  local runs, chosen = {}, {}
  for _, make in ipairs({ serial_run, load_run }) do
    for _, ids in ipairs({ { "read" }, { "read", "scan" } }) do
      local names = {}
      for place = 1, runs_of_a_kind do
        local chance = ({ 0, 0, 0.03, 0.1, 0.2, 0.3, 0.4 })[place % 7 + 1]
        local function vary(usual, ...)
          if draw:float(0, 1) < chance then return draw:choice({ ... }) end
          return usual
        end
        names[place] = ("r%03d"):format(#runs)
        local floor, run = vary(0.05, 20), make(vary, names[place], ids, ({ 1, 9, 81 })[place % 3 + 1])
        runs[#runs + 1] = sample.with(run, {
          ["platform.name"] = place == 1 and "Other" or nil,
          ["environment.client_link"] = {
            collection_status = "partial",
            statement_overhead_ms = { samples = 5, min = floor, median = floor * 1.2 },
          },
        })
        if place == 2 then runs[#runs].execution.evidence = nil end
      end
      local function side()
        local first, second = draw:choice(names), draw:choice(names)
        return { first, second ~= first and draw:int(1, 5) == 1 and second or nil }
      end
      for _ = 1, pairs_of_a_kind do
        chosen[#chosen + 1] = { side(), side() }
      end
    end
  end
  add_parts(runs, chosen, draw)
  return runs, chosen
end

return explained
