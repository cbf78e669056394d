---A stage of a load test, with its histogram and time series cut down to what a chart can show.
local json = require("benchbox.json")
local stage_report = require("benchbox.result.stage_report")
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")

local load = {}

local BINS_PER_DECADE <const> = 16
local SHORTEST_SECONDS <const> = 0.001 -- Durations are rounded to this.
local IDLE = { requests = 0, failed = 0 }

---@param histogram benchbox.HistogramExport
---@return number[][] bins Each one's bounds in milliseconds, and its count.
local function distribution(histogram)
  local bins, by_step = json.array(), {}
  for index, nanoseconds in ipairs(histogram.values_ns or {}) do
    local step = math.floor(math.log(math.max(nanoseconds, 1) / 1e6, 10) * BINS_PER_DECADE)
    if not by_step[step] then
      local from, to = 10 ^ (step / BINS_PER_DECADE), 10 ^ ((step + 1) / BINS_PER_DECADE)
      by_step[step] = { units.round(from, 9), units.round(to, 9), 0 }
      bins[#bins + 1] = by_step[step]
    end
    by_step[step][3] = by_step[step][3] + (histogram.counts[index] or 0)
  end
  return bins
end

---@param series benchbox.Point[]
---@param own_of? fun(point: benchbox.Point, index: integer): table Picks one query's figures.
---@return any[][] points Each one's end, successes and failures a second, p50 and p99.
local function points_of(series, own_of)
  local points = json.array()
  for index, point in ipairs(series) do
    local seconds, own = point.duration_s, own_of and own_of(point, index) or point
    if seconds >= SHORTEST_SECONDS then
      points[#points + 1] = {
        units.round(point.at_s + seconds, 3),
        units.round(own.requests / seconds, 3),
        units.round(own.failed / seconds, 3),
        own.p50_ms or json.null,
        own.p99_ms or json.null,
      }
    end
  end
  return points
end

---@param row any
---@param tally benchbox.Tally
local function add_service_time(row, tally)
  row.service_median_ms, row.service_p99_ms = (tally.service_ms or {}).p50, (tally.service_ms or {}).p99
end

---@param rows benchbox.QueryRow[] Completed in place.
---@param stage benchbox.StageReport Or a group, whose queries get no series, as its stage has theirs.
function load.complete_queries(rows, stage)
  local tallies = tables.by(stage.queries, "id")
  local is_split = not stage.name and stage.queries[2] and #tables.pluck(stage.series, "queries") == #stage.series
  local by_id = tables.map(is_split and stage.series or {}, function(point) return tables.by(point.queries, "id") end)
  for _, row in ipairs(rows) do
    local function own_of(_, index) return by_id[index][row.query_id] or IDLE end
    add_service_time(row, tallies[row.query_id] or {})
    row.series = by_id[1] and tallies[row.query_id] and points_of(stage.series, own_of)
  end
end

---@class benchbox.StageRow: benchbox.QueryRow
---@field connections? integer
---@field duration_ms? number
---@field target_per_s? number
---@field rate_missed boolean
---@field client_bound boolean
---@field distribution number[][]
---@field outages benchbox.Gap[]
---@field client_pauses benchbox.Gap[]
---@field users? integer
---@field events table[]
---@field groups? benchbox.StageRow[]

---@param row any The stage's overall figures, which are completed in place.
---@param stage benchbox.StageReport
---@return benchbox.StageRow
function load.complete(row, stage)
  local rate = stage.rate or {}
  row.connections = stage.connections
  row.users = stage.users
  row.duration_ms = stage.duration_ms
  row.target_per_s = rate.target_per_s
  row.rate_missed = false
  for _, part in ipairs(stage.groups or { stage }) do
    row.rate_missed = row.rate_missed or stage_report.missed_rate(part)
  end
  row.client_bound = (stage.client or {}).bottleneck == true
  row.distribution = distribution(stage.histogram or {})
  row.series = points_of(stage.series)
  row.outages, row.client_pauses = stage.outages or json.array(), stage.client_pauses or json.array()
  add_service_time(row, stage)
  row.events = json.array(
    tables.map(
      stage.events or {},
      function(event)
        return { event_id = event.id, at_s = event.at_s, duration_ms = event.duration_ms, status = event.status }
      end
    )
  )
  return row
end

return load
