---Compares each side with the first, and gives the exit status and the JSON form of the outcome.
local exit = require("benchbox.util.exit")
local gate = require("benchbox.compare.gate")
local json = require("benchbox.json")
local labels = require("benchbox.compare.labels")
local pair = require("benchbox.compare.pair")
local profile = require("benchbox.compare.profile")
local rules = require("benchbox.compare.rules")
local tables = require("benchbox.util.tables")
local tags = require("benchbox.result.tags")
local values = require("benchbox.result.values")

local compare = {}

---@class benchbox.Comparison: benchbox.Pair
---@field a benchbox.Runs
---@field b benchbox.Runs
---@field gate? benchbox.Gate
---@field recorded boolean `a` is the baseline that an interleaved run of both recorded.

---@param side benchbox.Runs
---@return string? groups The interleaved runs that it is one and the same side of.
---@return number? place That side's, from 1.
local function origin_of(side)
  local groups, place = {}, tonumber(side[1].side or "")
  for _, run in ipairs(side) do
    if not (run.group and place and run.side == side[1].side) then return nil end
    groups[run.group] = true
  end
  return table.concat(tables.sorted_keys(groups), " "), place
end

---File names are random, so a shell's `*` must not choose the direction. The first side and the others of its
---interleaved run change places and names, into the order that the run recorded.
---@param sides benchbox.Runs[]
---@return benchbox.Runs[]
local function in_recorded_order(sides)
  local ordered, groups, siblings = tables.merge(sides), origin_of(sides[1]), {}
  for position, side in ipairs(sides) do
    local own, place = origin_of(side)
    siblings[#siblings + 1] = own and own == groups and { position = position, place = place } or nil
  end
  local positions = tables.pluck(siblings, "position")
  table.sort(siblings, function(a, b) return a.place < b.place or a.place == b.place and a.position < b.position end)
  for index, position in ipairs(positions) do
    ordered[position] = tables.merge(sides[siblings[index].position], { name = sides[position].name })
  end
  return ordered
end

---Makes sides of results, in their order and with their labels.
---@param entrants { results: benchbox.Result[], path?: string, label?: string }[]
---@return benchbox.Lineup[]
function compare.line_up(entrants)
  local sides = tables.map(
    entrants,
    function(entrant, position)
      return tables.merge(tables.map(entrant.results, profile.of), entrant, { name = labels.letter(position) })
    end
  )
  sides = in_recorded_order(sides) --[[@as benchbox.Lineup[] ]]
  labels.give(sides)
  return sides
end

---@param side benchbox.Runs
---@return string key By which JSON and CSV know it.
function compare.key_of(side)
  return (side --[[@as benchbox.Lineup]]).key or side.name
end

---@param sides benchbox.Runs[]
---@param limit? number For the regression gate.
---@return benchbox.Comparison[]
function compare.sides(sides, limit)
  sides = in_recorded_order(sides)
  local comparisons, groups, place = {}, origin_of(sides[1])
  for index = 2, #sides do
    local compared = pair.compare(sides[1], sides[index], #sides - 1) --[[@as benchbox.Comparison]]
    local own_groups, own_place = origin_of(sides[index])
    compared.a, compared.b = sides[1], sides[index]
    compared.recorded = place == 1 and own_groups == groups and own_place ~= 1
    compared.gate = limit and compared.comparable and gate.apply(compared, limit) or nil
    comparisons[index - 1] = compared
  end
  return comparisons
end

---@param compared benchbox.Comparison
---@return string[] doubts What --strict fails it for.
function compare.doubts(compared)
  local doubts = { compared.gate and compared.gate.status == "undecided" and "The gate is undecided." or nil }
  for _, warning in ipairs(compared.warnings) do
    doubts[#doubts + 1] = warning.code == "answers" and warning.message or nil
  end
  for _, side in ipairs({ compared.a, compared.b }) do
    for _, run in ipairs(side) do
      for _, doubt in ipairs(run.doubts) do
        doubts[#doubts + 1] = ("%s reports that %s."):format(side.name, doubt)
      end
    end
  end
  return doubts
end

---@param comparisons benchbox.Comparison[]
---@param strict? boolean What is in doubt fails too.
---@return integer status
function compare.status(comparisons, strict)
  local status = 0
  for _, compared in ipairs(comparisons) do
    if not compared.comparable then return exit.FAILED end
    if compared.gate and compared.gate.status == "failed" then status = exit.GATE end
    if strict and compare.doubts(compared)[1] then status = exit.GATE end
  end
  return status
end

---@param row benchbox.ComparedRow
---@param side string
---@return table
local function row_data(row, side)
  ---@type table<string, any>
  local data = { side = side, id = row.id, unit = row.unit, verdict = row.verdict, reason = row.reason or json.null }
  for _, name in ipairs({ "a", "b", "ratio", "low", "high" }) do
    data[name] = values.short_or_null(row[name])
  end
  for _, name in ipairs({ "a", "b" }) do
    local own = row.failures and row.failures[name]
    data["error_rate_" .. name] = values.short_or_null(own and own.attempts > 0 and own.errors / own.attempts or nil)
  end
  data.needed = row.needed or json.null
  data.why =
    json.array(tables.map(row.why or {}, function(reason) return { code = reason.code, message = reason.message } end))
  data.left_out = row.left_out and json.array(row.left_out)
  return data
end

---A metric's row as it is shown: its ratio is B's value over A's, whichever is better.
---@param row benchbox.ComparedRow
---@return table
function compare.shown_metric(row)
  local shown = tables.merge(row)
  shown.verdict = row.better and rules.metric_verdicts[row.verdict]
  shown.ratio = row.a and row.b and row.a > 0 and row.b > 0 and row.b / row.a or nil
  if row.low and row.better == "higher" then
    shown.low, shown.high = 1 / row.high, 1 / row.low
  end
  return shown
end

---@param side benchbox.Runs
---@param method? benchbox.Method
---@return table
local function side_data(side, method)
  return {
    name = compare.key_of(side),
    label = side.name,
    path = side.path or json.null,
    title = side[1].title,
    runs = #side,
    tags = tags.combine(tables.pluck(side, "tags")),
    method = method or json.null,
  }
end

---@param comparisons benchbox.Comparison[]
---@return table data What --json prints.
function compare.data(comparisons)
  local data = { comparable = true, sides = json.array({ side_data(comparisons[1].a) }) }
  for _, name in ipairs({ "warnings", "queries", "metrics", "geometric_means", "gates", "why" }) do
    data[name] = json.array()
  end
  for _, compared in ipairs(comparisons) do
    local side, outcome = compare.key_of(compared.b), compared.gate
    data.comparable = data.comparable and compared.comparable
    data.sides[1].recorded_baseline = data.sides[1].recorded_baseline or compared.recorded
    table.insert(data.sides, side_data(compared.b, compared.method))
    for _, warning in ipairs(compared.warnings) do
      local own = { side = side, code = warning.code, message = warning.message, labelled = warning.labelled }
      table.insert(data.warnings, own)
    end
    for _, reason in ipairs(compared.why or {}) do
      table.insert(data.why, { side = side, code = reason.code, message = reason.message })
    end
    for _, row in ipairs(gate.rows(compared)) do
      table.insert(row == compared.geometric_mean and data.geometric_means or data.queries, row_data(row, side))
    end
    for _, row in ipairs(compared.metrics) do
      local own = row_data(compare.shown_metric(row), side)
      own.unit, own.verdict, own.better = own.unit or json.null, own.verdict or json.null, row.better or json.null
      own.a, own.b = row.a or json.null, row.b or json.null
      table.insert(data.metrics, own)
    end
    data.gates[#data.gates + 1] = outcome
      and {
        side = side,
        limit = outcome.limit,
        status = outcome.status,
        regressed = json.array(outcome.regressed),
        broken = json.array(outcome.broken),
        erring = json.array(outcome.erring),
        undecided = json.array(outcome.undecided),
        needed = outcome.needed or json.null,
      }
  end
  return data
end

return compare
