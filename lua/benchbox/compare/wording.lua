---A comparison in words and cells, for any kind of page.
local compare = require("benchbox.compare")
local gate = require("benchbox.compare.gate")
local metrics = require("benchbox.summary.metrics")
local rules = require("benchbox.compare.rules")
local strings = require("benchbox.util.strings")
local tables = require("benchbox.util.tables")
local tags = require("benchbox.result.tags")
local units = require("benchbox.util.units")
local warnings = require("benchbox.compare.warnings")

local wording = {}

local STYLES = { faster = "green", slower = "red", better = "green", worse = "red", inconclusive = "dim" }

---@class benchbox.Note
---@field label string
---@field text string
---@field style? benchbox.Style

---@param ratio? number
---@return string
function wording.ratio(ratio)
  if not ratio then return "-" end
  if ratio >= 1e6 or ratio < 1e-4 then return ("%.2g"):format(ratio) end
  if ratio < 0.1 then return ("%." .. 1 - math.floor(math.log(ratio, 10)) .. "f"):format(ratio) end
  return (ratio >= 99.95 and "%.0f" or ratio >= 9.995 and "%.1f" or "%.2f"):format(ratio)
end

---@param ratio number
---@return string
function wording.factor(ratio) return wording.ratio(ratio) .. "×" end

---@param ratio? number Of the times between completions.
---@return string
local function format_throughput_change(ratio) return ratio and units.format_change(1 / ratio) or "-" end

---@param value? number
---@param unit? string
---@return string
function wording.figure(value, unit)
  return value and unit == "per_s" and units.format_rate(value) or units.format_ms(value)
end

---@param compared benchbox.Comparison
---@return string
function wording.heading(compared)
  local function describe(side)
    local title, runs = side[1].title, #side > 1 and units.plural(#side, "run") or nil
    local details =
      { title:match("^" .. strings.as_pattern(side.name) .. ",? (.*)") or title ~= side.name and title or nil }
    details[#details + 1] = runs
    return details[1] and ("%s (%s)"):format(side.name, table.concat(details, ", ")) or side.name
  end
  return describe(compared.b) .. " against " .. describe(compared.a)
end

---@param row benchbox.ComparedRow
---@param format fun(value: number?, unit: string?): string
---@return benchbox.Row
local function cells_of(row, format)
  local reason = row.reason and rules.reasons[row.reason]:format(row.missing_in or row.needed)
  local show, low, high = wording.ratio, row.low, row.high
  if row.unit == "per_s" and not row.is_metric then
    show, low, high = format_throughput_change, high, low
  end
  return {
    below = tables.pluck(row.why or {}, "message"),
    { row.id, style = row.left_out and "bold" or nil },
    format(row.a, row.unit),
    format(row.b, row.unit),
    show(row.ratio),
    low and show(low) .. " to " .. show(high) or "-",
    row.verdict
        and { row.verdict .. (reason and ": " .. reason or ""), style = reason and "yellow" or STYLES[row.verdict] }
      or "-",
  }
end

---@param compared benchbox.Comparison
---@return string[] header
---@return benchbox.Row[] rows
function wording.cells(compared)
  local a, b = compared.a.name, compared.b.name
  local rows = tables.map(gate.rows(compared), function(row) return cells_of(row, wording.figure) end)
  -- The rows of a load test's whole mix often have the same reasons.
  for index = #rows, 2, -1 do
    local is_repeat = table.concat(rows[index].below, "\n") == table.concat(rows[index - 1].below, "\n")
    if is_repeat and not compared.geometric_mean then rows[index].below = {} end
  end
  local has_letters = #a + #b == 2
  return { "query", a, b, has_letters and ("time %s/%s"):format(b, a) or "time ratio", "interval", "verdict" }, rows
end

---@param compared benchbox.Comparison
---@return string[] header
---@return benchbox.Row[] rows
function wording.metric_cells(compared)
  local a, b = compared.a.name, compared.b.name
  local rows = tables.map(
    compared.metrics,
    function(row) return cells_of(compare.shown_metric(row), metrics.format) end
  )
  return { "metric", a, b, #a + #b == 2 and ("%s/%s"):format(b, a) or "ratio", "interval", "verdict" }, rows
end

---@param compared benchbox.Comparison
---@return string
local function method_text(compared)
  local rounds = 0
  for _, row in ipairs(compared.queries) do
    rounds = math.max(rounds, row.count or 0)
  end
  local basis = ({
    paired = "Paired over " .. units.plural(rounds, "interleaved round"),
    runs = rules.words.runs,
    blocks = rules.words.blocks:format(("%g"):format((rules.single_run - 1) * 100)),
    single = rules.words.single:format(("%g"):format((rules.single_run - 1) * 100)),
  })[compared.method]
  return rules.words.confidence:format(basis, ("%g"):format((1 - rules.alpha) * 100))
end

---@param compared benchbox.Comparison
---@param need? benchbox.Need
---@param what string
---@return string?
local function more_text(compared, need, what)
  if not need then return nil end
  local amount = units.format_count(need.count) .. " " .. need.of
  if need.of ~= "rounds" then return ("About %s on each side would decide %s."):format(amount, what) end
  local flags = ("--iterations %d%s"):format(
    need.count,
    compared.geometric_mean and "" or ", and a --duration to match"
  )
  if compared.method == "paired" then return ("About %s (%s) would decide %s."):format(amount, flags, what) end
  if compared.method == "blocks" then
    return ("Long turns cannot decide %s. About %s would (--order interleaved, %s)."):format(what, amount, flags)
  end
  return ("Single runs cannot decide %s. About %s, interleaved, would (--vs, %s)."):format(what, amount, flags)
end

---@param compared benchbox.Comparison
---@param note fun(label: string, text: string?, style: benchbox.Style?)
function wording.add_gate(compared, note)
  local outcome = compared.gate --[[@as benchbox.Gate]]
  local limit = ("%g%%"):format(outcome.limit * 100)
  local slower = tables.pluck(compared.metrics, "better")[1] and "slower or worse" or "slower"
  if outcome.status == "passed" then
    return note("Gate", ("Passed: nothing is %s by more than %s."):format(slower, limit), "green")
  end
  local function name(ids, format, style) note("Gate", ids[1] and format .. warnings.list(ids) .. ".", style) end
  name(outcome.regressed, ("Failed. %s by more than %s: "):format(slower:gsub("^s", "S"), limit), "red")
  name(outcome.broken, "Failed. Missing, failed or not measured: ", "red")
  name(outcome.erring, ("Failed. More errors or timeouts than in %s: "):format(compared.a.name), "red")
  if outcome.status ~= "undecided" then return end
  name(outcome.undecided, ("Undecided. The data cannot rule out a slowdown of %s in: "):format(limit), "yellow")
  local otherwise = compared.geometric_mean and "More iterations would not decide it."
    or "A longer test may decide it: raise --duration or --requests."
  note("Gate", more_text(compared, outcome.needed, "it") or otherwise, "yellow")
end

---Says which side has a letter, as messages, files and JSON call it by that, and where it was read from.
---@param side benchbox.Runs
---@return string label
---@return string? text
function wording.identify(side)
  local key = compare.key_of(side)
  if key ~= side.name then return key, side.name .. (side.path and ", from " .. side.path or "") end
  if key:find("^%u%u?$") then return key, side.path end
  return "Read", side.path and key .. ": " .. side.path
end

---@param compared benchbox.Comparison
---@return benchbox.Note[]
function wording.notes(compared)
  local notes, mean = {}, compared.geometric_mean
  local function note(label, text, style) notes[#notes + 1] = text and { label = label, text = text, style = style } end
  for _, reason in ipairs(compared.why or {}) do
    note("Why", reason.message, "cyan")
  end
  for _, side in ipairs({ compared.a, compared.b }) do
    note(wording.identify(side))
  end
  for _, side in ipairs({ compared.a, compared.b }) do
    local labels = tags.describe(tags.combine(tables.pluck(side, "tags")))
    note("Tags", labels and side.name .. ": " .. labels)
  end
  if compared.a.path and compared.recorded then note("Baseline", rules.words.baseline:format(compared.a.name)) end
  if compared.comparable then note("Intervals", method_text(compared)) end
  if mean and mean.left_out[1] then
    note("Left out", ("The geometric mean is without: %s."):format(warnings.list(mean.left_out)))
  end
  for _, warning in ipairs(compared.warnings) do
    local label = compared.comparable and "Warning" or "Refused"
    local text = not warning.labelled and ("%s [%s]"):format(warning.message, warning.code) or nil
    note(label, text, compared.comparable and "yellow" or "red")
  end
  if compared.gate then
    wording.add_gate(compared, note)
  elseif compared.comparable then
    note("To decide", more_text(compared, gate.needed_for_a_verdict(compared), "one more row"))
  end
  return notes
end

return wording
