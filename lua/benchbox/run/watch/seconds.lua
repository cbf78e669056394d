---A second of a load test, as each way of watching needs it.
local series = require("benchbox.run.load.series")
local stage_report = require("benchbox.result.stage_report")
local tables = require("benchbox.util.tables")

local seconds = {}

local SHORTEST_SECONDS <const> = 0.25

---@class benchbox.SecondRow: benchbox.Seen
---@field id? string Nil for all queries together.
---@field group? string

---@class benchbox.SecondFigures: benchbox.SecondRow
---@field key string Tells it from the other rows of its side.
---@field requests integer
---@field per_s number
---@field p50_ms? number
---@field p99_ms? number

---@class benchbox.Second
---@field title string
---@field side? string
---@field stage integer
---@field warming_up boolean
---@field at_s number
---@field duration_s number
---@field unix_ns integer At its end.
---@field is_sliver boolean It is the last moment of a window, and too short for a rate to mean anything.
---@field seconds? number The planned length.
---@field rows benchbox.SecondFigures[]

---@param row benchbox.SecondRow|benchbox.Seen
---@return string
local function key_of(row) return ("%s\0%s"):format(row.group or "", row.id or "") end

---@param row benchbox.SecondRow|benchbox.Seen
---@param duration_s number
---@return benchbox.SecondFigures
function seconds.figures(row, duration_s)
  local point = stage_report.point(0, duration_s, row)
  return tables.merge(row, {
    key = key_of(row),
    requests = point.requests,
    per_s = point.requests / math.max(duration_s, 0.001),
    p50_ms = tonumber(point.p50_ms),
    p99_ms = tonumber(point.p99_ms),
  })
end

---A query that has stalled ends no request, and so has no row in a tick. It gets one of zeros, so that the stall shows.
---@return fun(tick: table): benchbox.Second
function seconds.completer()
  local rosters, nothing = {}, series.sum_of({})
  return function(tick)
    local place, present = ("%d %s"):format(tick.stage, tick.side or ""), {}
    local roster = rosters[place] or {}
    for _, row in ipairs(tick.rows) do
      local key = key_of(row)
      present[key], roster[key] = row, roster[key] or tables.merge(nothing, { id = row.id, group = row.group })
    end
    rosters[place] = roster
    local is_sliver = tick.at_s > 0 and tick.duration_s < SHORTEST_SECONDS
    local function figures_of(key) return seconds.figures(present[key] or roster[key], tick.duration_s) end
    local rows = tables.map(tables.sorted_keys(is_sliver and present or roster), figures_of)
    return tables.merge(tick, { rows = rows, is_sliver = is_sliver })
  end
end

return seconds
