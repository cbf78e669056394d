---Turns what each second brought into a time series, overall and by query.
local histogram = require("benchbox.histogram")
local json = require("benchbox.json")
local stage_report = require("benchbox.result.stage_report")
local tables = require("benchbox.util.tables")

local series = {}

---A longer test, or one of more queries, gets wider points, so that its bundle and memory stay bounded.
local MOST_POINTS <const> = 3600
local MOST_QUERY_POINTS <const> = 20000
local SHORTEST_LAST_POINT <const> = 0.25

---@class benchbox.Seen
---@field latency benchbox.Histogram
---@field unanswered benchbox.Histogram
---@field failed integer

---@class benchbox.SeenRow: benchbox.Seen
---@field id string
---@field group? string

---@param rows benchbox.Seen[]
---@return benchbox.Seen sum It may be the only row itself.
function series.sum_of(rows)
  if #rows == 1 then return rows[1] end
  local sum = { latency = histogram.new(), unanswered = histogram.new(), failed = 0 }
  for _, row in ipairs(rows) do
    sum.latency:merge(row.latency)
    sum.unanswered:merge(row.unanswered)
    sum.failed = sum.failed + row.failed
  end
  return sum
end

---@class benchbox.Series
---@field points benchbox.Point[] Those so far.
---@field add fun(rows: benchbox.SeenRow[], now_s: number)
---@field finish fun(elapsed_s: number): benchbox.Point[]

---@param ids string[]
---@param seconds? number
---@param keeps_histograms boolean For merging.
---@return benchbox.Series
function series.new(ids, seconds, keeps_histograms)
  local most = math.max(math.min(MOST_POINTS, MOST_QUERY_POINTS // math.max(#ids, 1)), 10)
  local points, width, open, opened_s = json.array(), math.ceil((seconds or 1) / most), {}, 0
  ---@type table<"busy"|"any", { index: integer, by_id: table, from_s: number, to_s: number }>
  local latest = {}

  local function add(rows)
    for _, row in pairs(rows) do
      open[row.id] = tables.merge(series.sum_of({ row, open[row.id] }), { id = row.id })
    end
  end

  local function close(now_s)
    local by_id = open
    latest.any = { index = #points + 1, by_id = by_id, from_s = opened_s, to_s = now_s }
    latest.busy = next(by_id) and latest.any or latest.busy
    local point = stage_report.point(
      opened_s,
      now_s - opened_s,
      series.sum_of(tables.map(ids, function(id) return by_id[id] end)),
      keeps_histograms
    )
    point.queries = json.array(
      tables.map(
        ids,
        function(id)
          return by_id[id] and tables.merge(stage_report.figures_of(by_id[id], keeps_histograms), { id = id })
        end
      )
    )
    points[#points + 1], open, opened_s = point, {}, now_s
    if #points % most == 0 then width = width * 2 end
  end

  ---A sliver at the end would have a meaningless rate, so it joins the point before it. Empty ones after the end go.
  local function reopen_near(elapsed_s)
    for _, last in ipairs({ latest.busy or latest.any, latest.any }) do
      if elapsed_s - last.to_s < SHORTEST_LAST_POINT then
        for index = #points, last.index, -1 do
          points[index] = nil
        end
        opened_s = last.from_s
        return add(last.by_id)
      end
    end
  end

  return {
    points = points,
    add = function(rows, now_s)
      add(rows)
      if math.floor(now_s) - math.floor(opened_s) >= width then close(now_s) end
    end,
    finish = function(elapsed_s)
      reopen_near(elapsed_s)
      if elapsed_s > opened_s or next(open) then close(math.max(elapsed_s, opened_s + 0.001)) end
      return points
    end,
  }
end

return series
