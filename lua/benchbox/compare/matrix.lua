---Queries by sides, with totals that are fair: over the queries that every side answered rightly and in time.
local likeness = require("benchbox.result.likeness")
local statistics = require("benchbox.util.statistics")
local tables = require("benchbox.util.tables")

local matrix = {}

---@alias benchbox.CellState "wrong"|"timed_out"|"failed"|"missing"|"unmeasured"|"differs"|"errors"|"ok"

---The worst first.
local STATES = { "wrong", "timed_out", "failed", "missing", "unmeasured", "differs", "errors", "ok" }

---Cautions under which a side's times may be too good.
matrix.DOUBTS = {
  failed = "failed a check",
  incomplete = "cut short",
  result_cache = "result cache on",
  load = "limited by its rate or client",
  outage = "outage",
  shard = "one shard's figures",
}

---States in which a query did other work than was meant. That tells on a side's metrics, and on the rest of a mix.
local FLAWS = { wrong = "wrong answers", timed_out = "timeouts", failed = "failed", differs = "other answers" }

---@class benchbox.MatrixCell
---@field state benchbox.CellState
---@field value? number In the row's unit. Only with "ok", "errors" and "differs".
---@field cost? number Less is better.
---@field relative? number Its cost over the row's least that counts. Only with "ok".
---@field is_best? boolean
---@field timing? benchbox.Timing Of the side's first run.

---@class benchbox.MatrixRow
---@field id string
---@field unit? string
---@field is_metric? boolean
---@field cells benchbox.MatrixCell[] By side.

---@class benchbox.MatrixColumn
---@field side benchbox.Lineup
---@field answered integer Its queries that are "ok".
---@field flaws string[] Of its queries, in words.
---@field doubts string[] What casts doubt on its times as a whole, in words.
---@field is_trusted boolean It has no doubts.
---@field is_complete boolean It is trusted, and answered every query.
---@field total_ms? number This and the next are over the queries that are not left out.
---@field mean_ms? number Geometric.
---@field load_ms? number
---@field is_by_insert boolean Rows of that load went by INSERT, in place of a bulk path.
---@field is_reused boolean That load was an earlier run's.
---@field bytes? number Of its tables and indexes.

---@class benchbox.Matrix
---@field columns benchbox.MatrixColumn[]
---@field queries benchbox.MatrixRow[]
---@field metrics benchbox.MatrixRow[]
---@field is_load boolean Then it has no totals.
---@field left_out string[]

---@param result benchbox.Result
---@param id string
---@param timing? benchbox.Timing
---@return benchbox.CellState
local function state_of(result, id, timing)
  local stage = result.stages[timing and timing.stage or #result.stages]
  if (stage.by_id[timing and timing.query or id] or {}).check == "failed" then return "wrong" end
  if not timing then
    for _, entry in ipairs(result.distinct_errors) do
      if entry.query_id == id then return entry.type == "timeout" and "timed_out" or "failed" end
    end
    return "missing"
  end
  if timing.timeouts then return "timed_out" end
  if timing.failed then return "failed" end
  ---@cast timing benchbox.MetricTiming
  if not timing.value and (timing.ms or 0) <= 0 then return "unmeasured" end
  return timing.errors and "errors" or "ok"
end

---@param side benchbox.Lineup
---@param timings table<string, benchbox.MetricTiming>[] Of each of its runs.
---@param id string
---@return benchbox.MatrixCell
local function cell_of(side, timings, id)
  local worst, costs, values, first = #STATES, {}, {}, timings[1][id]
  for index, result in ipairs(side.results) do
    local timing = timings[index][id]
    worst = math.min(worst, tables.find(STATES, state_of(result, id, timing)) or 1)
    costs[#costs + 1], values[#values + 1] = timing and timing.ms, timing and timing.value
  end
  local state = STATES[worst]
  if state ~= "ok" and state ~= "errors" then return { state = state, timing = first } end
  local cost = #costs == #timings and statistics.median(costs) or nil
  local value = values[1] and statistics.median(values) or first.metric == "throughput" and 1000 / cost or cost
  return { state = state, value = value, cost = cost, timing = first }
end

---An answer stands if its values passed a check, or if most of the sides that gave one agree with it.
---@param row benchbox.MatrixRow
---@param sides benchbox.Lineup[]
---@param are_rivals fun(a: benchbox.Lineup, b: benchbox.Lineup): boolean
local function mark_odd_answers(row, sides, are_rivals)
  for own, cell in ipairs(row.cells) do
    local balance = 0
    for other, rival in ipairs(cell.value and not cell.timing.checked and row.cells or {}) do
      if rival.value and are_rivals(sides[own], sides[other]) then
        local differ =
          likeness.answers_differ(cell.timing, rival.timing, sides[own][1].inputs == sides[other][1].inputs)
        balance = balance + (not differ and 1 or rival.timing.checked and -#sides or -1)
      end
    end
    if cell.value and not cell.timing.checked and balance <= 0 then cell.state = "differs" end
  end
end

---@param row benchbox.MatrixRow
---@param columns benchbox.MatrixColumn[]
local function mark_best(row, columns)
  local counted = tables.map(row.cells, function(cell, place)
    local is_fit = columns[place].is_trusted and not (row.is_metric and columns[place].flaws[1])
    return is_fit and cell.state == "ok" and cell.cost and cell or nil
  end)
  local least = math.min(math.huge, table.unpack(tables.pluck(counted, "cost")))
  for _, cell in ipairs(counted[2] and counted or {}) do
    cell.relative, cell.is_best = cell.cost / least, cell.cost == least
  end
end

---@param sides benchbox.Lineup[]
---@param kind "queries"|"metrics"
---@return benchbox.MatrixRow[]
local function rows_of(sides, kind)
  local rows, known, timings = {}, {}, {}
  local function add(entry)
    if known[entry.id] then return end
    local unit = kind == "metrics" and (entry.unit or "") or entry.metric == "throughput" and "per_s" or "ms"
    rows[#rows + 1], known[entry.id] = { id = entry.id, unit = unit, is_metric = kind == "metrics" }, true
  end
  for place, side in ipairs(sides) do
    timings[place] = tables.map(side, function(run) return tables.by(run[kind], "id") end)
    for _, run in ipairs(side) do
      tables.map(run[kind], add)
    end
  end
  -- What no side got as far as measuring is not answered either.
  for _, side in ipairs(kind == "queries" and sides or {}) do
    tables.map(not side.results[1].is_load and side.results[1].stages[1].planned or {}, add)
  end
  for _, row in ipairs(rows) do
    row.cells = tables.map(sides, function(side, place) return cell_of(side, timings[place], row.id) end)
    for _, cell in ipairs(row.is_metric and row.cells or {}) do
      cell.cost = (cell.timing or {} --[[@as table]]).better and cell.cost or nil
    end
  end
  return rows
end

---@param result benchbox.Result
---@return number? ms Of loading, indexing and analyzing.
local function load_time_of(result)
  local phases, first_ms = result.phases, (result.execution.evidence or {}).first_load_ms
  if first_ms or (phases.data_loading or {}).reused then return first_ms end
  local ms = (result.summary.data or {}).load_time_ms
  if not ms or ms <= 0 or (phases.data_loading or {}).status == "FAILED" then return nil end
  return ms + ((phases.indexing or {}).duration_ms or 0) + ((phases.statistics or {}).duration_ms or 0)
end

---@param result benchbox.Result
---@return number? bytes Nil unless every table has a size, as a part would pass for a small whole.
local function size_of(result)
  local entries = ((result.execution.evidence or {}).sizes or {}).tables or {}
  local sizes = tables.pluck(entries, "bytes")
  if not sizes[1] or #sizes < #entries then return nil end
  return statistics.sum(sizes) + statistics.sum(tables.pluck(entries, "index_bytes"))
end

---@param side benchbox.Lineup
---@param cells benchbox.MatrixCell[] Of its queries.
---@return benchbox.MatrixColumn
local function column_of(side, cells)
  local function typical(figure_of)
    local found = tables.map(side.results, figure_of)
    return found[1] and statistics.median(found)
  end
  local flaws, answered = {}, 0
  for _, cell in ipairs(cells) do
    tables.add_once(flaws, FLAWS[cell.state])
    answered = answered + (cell.state == "ok" and 1 or 0)
  end
  local doubts = side.results[1].is_load and tables.merge(flaws) or {}
  for _, run in ipairs(side) do
    for _, caution in ipairs(run.cautions) do
      tables.add_once(doubts, matrix.DOUBTS[caution.code])
    end
  end
  return {
    side = side,
    answered = answered,
    flaws = flaws,
    doubts = doubts,
    is_trusted = not doubts[1],
    is_complete = not doubts[1] and answered == #cells,
    load_ms = typical(load_time_of),
    is_by_insert = tables.map(side.results, function(own) return (own.phases.data_loading or {}).by_insert or nil end)[1]
      ~= nil,
    is_reused = (side.results[1].phases.data_loading or {}).reused == true,
    bytes = typical(size_of),
  }
end

---A side that answered nothing has no total, and takes no query out of the others'.
---@param found benchbox.Matrix
local function add_totals(found)
  local shared = tables.map(found.queries, function(row)
    local is_shared = false
    for place, cell in ipairs(row.cells) do
      is_shared = is_shared or cell.state == "ok"
      if cell.state ~= "ok" and found.columns[place].answered > 0 then
        is_shared = false
        break
      end
    end
    found.left_out[#found.left_out + 1] = not is_shared and row.id or nil
    return is_shared and row or nil
  end)
  for place, column in ipairs(found.columns) do
    local times = tables.map(column.answered > 0 and shared or {}, function(row) return row.cells[place].cost end)
    if times[1] then
      column.total_ms, column.mean_ms = statistics.sum(times), statistics.geometric_mean(times)
    end
  end
end

---@param sides benchbox.Lineup[]
---@param are_rivals? fun(a: benchbox.Lineup, b: benchbox.Lineup): boolean Whether two should answer alike; all, without it.
---@return benchbox.Matrix
function matrix.of(sides, are_rivals)
  local found = {
    columns = {},
    queries = rows_of(sides, "queries"),
    metrics = rows_of(sides, "metrics"),
    is_load = sides[1].results[1].is_load,
    left_out = {},
  }
  for _, row in ipairs(found.queries) do
    mark_odd_answers(row, sides, are_rivals or function() return true end)
  end
  for place, side in ipairs(sides) do
    found.columns[place] = column_of(side, tables.map(found.queries, function(row) return row.cells[place] end))
  end
  for _, rows in ipairs({ found.queries, found.metrics }) do
    for _, row in ipairs(rows) do
      mark_best(row, found.columns)
    end
  end
  if not found.is_load then add_totals(found) end
  return found
end

---@param comparisons benchbox.Comparison[] Of sides that were lined up.
---@return benchbox.Matrix? matrix Nil if the sides ran different benchmarks, scales or kinds of test.
function matrix.of_comparisons(comparisons)
  for _, compared in ipairs(comparisons) do
    if not compared.comparable and compared.warnings[1].code ~= "queries" then return nil end
  end
  local sides = tables.pluck(comparisons, "b")
  table.insert(sides, 1, comparisons[1].a)
  return matrix.of(sides)
end

return matrix
