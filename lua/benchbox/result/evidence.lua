---What the platform said of a run, as a bundle holds it, and its sums over rounds and shards.
local json = require("benchbox.json")
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")

local evidence = {}

---The counters that are levels, and so are neither subtracted nor added up.
evidence.GAUGES = { peak_memory_bytes = true }
evidence.WAIT_CLASSES = { "cpu", "lock", "io", "wal", "client", "other" }

---@class benchbox.Collected
---@field collection_status "available"|"partial"|"unavailable"|"not_requested"
---@field reason? string In our own words.
---@field detail? string The platform's, which may quote a statement. Private.

---@class benchbox.PlanNode
---@field operator string The engine's word for it, with no expression or literal.
---@field table? string
---@field schema? string The table's. Not recorded.
---@field index? string
---@field estimated_rows? number For each loop, as is the next.
---@field actual_rows? number
---@field removed_rows? number Read and then filtered out, for each loop.
---@field loops? number
---@field cost? number
---@field time_ms? number Of all loops, with its children.
---@field buffers_hit? number
---@field buffers_read? number
---@field temp_bytes? number
---@field spilled? boolean
---@field detail? string Expressions and literals. Private.
---@field children? benchbox.PlanNode[]

---@class benchbox.Plan
---@field analyzed boolean The statement was executed.
---@field root benchbox.PlanNode
---@field figures? table<string, number>

---@class benchbox.QueryPlan: benchbox.Collected, benchbox.Plan
---@field id string

---@class benchbox.Counters: benchbox.Collected
---@field scope? "server"|"connection" Whether they count other clients' work too.
---@field values? table<string, number>

---@class benchbox.Wait
---@field class "cpu"|"lock"|"io"|"wal"|"client"|"other"
---@field event string
---@field sessions number In a bundle, the mean.

---@class benchbox.Waits: benchbox.Collected
---@field samples? integer
---@field events? benchbox.Wait[] The commonest first.
---@field series? { second: number, classes: table<string, number> }[]

---@class benchbox.TableSize
---@field table string
---@field rows? number
---@field bytes? number Without its indexes.
---@field index_bytes? number
---@field sort_key? string[]
---@field indexes? { name: string, columns: string[], unique?: boolean, bytes?: number }[]

---@class benchbox.Sizes: benchbox.Collected
---@field tables? benchbox.TableSize[]

---@class benchbox.Evidence
---@field plans? benchbox.QueryPlan[]
---@field counters? benchbox.Counters Of a load test's last stage, as are the waits.
---@field waits? benchbox.Waits
---@field sizes? benchbox.Sizes
---@field first_load_ms? number

---A sum that lacked a part would pass for less work, so one part without counters leaves none.
---@param parts (benchbox.Counters|false)[]
---@return benchbox.Counters?
function evidence.add_counters(parts)
  local sum = {}
  for _, part in ipairs(parts) do
    if not (part and part.values) then return part or nil end
  end
  for name in pairs(parts[1].values) do
    local each, total = tables.pluck(tables.pluck(parts, "values"), name), 0
    for _, value in ipairs(each) do
      total = evidence.GAUGES[name] and math.max(total, value) or total + value
    end
    sum[name] = #each == #parts and (math.tointeger(total) or units.round(total, 3)) or nil
  end
  return tables.merge(parts[1], { values = sum })
end

---@param waits benchbox.Wait[] Whose `sessions` are sums over the samples.
---@param samples integer
---@return benchbox.Wait[]
function evidence.mean_waits(waits, samples)
  local by_key, list = {}, json.array()
  for _, wait in ipairs(waits) do
    local key = wait.class .. " " .. wait.event
    by_key[key] = tables.merge(wait, { sessions = wait.sessions + (by_key[key] and by_key[key].sessions or 0) })
  end
  for _, key in ipairs(tables.sorted_keys(by_key)) do
    list[#list + 1] = tables.merge(by_key[key], { sessions = units.round(by_key[key].sessions / samples, 3) })
  end
  table.sort(list, function(a, b)
    if a.sessions ~= b.sessions then return a.sessions > b.sessions end
    return a.class .. a.event < b.class .. b.event
  end)
  return list
end

---@param reports benchbox.StageReport[] Rounds.
---@param offsets_s number[] When each began.
---@return benchbox.Waits?
function evidence.add_waits(reports, offsets_s)
  local sums, series, samples, flawed = {}, json.array(), 0, nil
  for index, report in ipairs(reports) do
    local waits = report.waits or {}
    flawed, samples = flawed or waits.reason, samples + (waits.samples or 0)
    for _, wait in ipairs(waits.events or {}) do
      sums[#sums + 1] = tables.merge(wait, { sessions = wait.sessions * waits.samples })
    end
    for _, point in ipairs(waits.series or {}) do
      series[#series + 1] = tables.merge(point, { second = units.round(point.second + offsets_s[index], 3) })
    end
  end
  if samples == 0 then return reports[1].waits end
  return {
    collection_status = flawed and "partial" or "available",
    reason = flawed,
    samples = samples,
    events = evidence.mean_waits(sums, samples),
    series = series,
  }
end

---@param reports benchbox.StageReport[]
---@return (benchbox.Counters|false)[]
function evidence.counters_of(reports)
  local parts = {}
  for index, report in ipairs(reports) do
    parts[index] = report.counters or false
  end
  return parts
end

return evidence
