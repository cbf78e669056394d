---Why two sides cannot be compared, and what a reader of their comparison should know. It works on profiles alone.
local failures = require("benchbox.compare.failures")
local labels = require("benchbox.compare.labels")
local likeness = require("benchbox.result.likeness")
local rules = require("benchbox.compare.rules")
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")

local warnings = {}

local words = rules.words

---@class benchbox.Warning
---@field code string
---@field message string
---@field topic? string The trait that differs; or "floor", or "caution" for what is wrong with one side.
---@field labelled? true The sides' labels say it, so only programs are told.

---@param names string[]
---@param separator? string
---@return string
function warnings.list(names, separator)
  local shown = table.concat(names, separator or ", ", 1, math.min(#names, rules.most_named))
  return #names > rules.most_named and words.more:format(shown, #names - rules.most_named) or shown
end

---@param a benchbox.Runs
---@param b benchbox.Runs
---@return benchbox.Warning[] refusals
function warnings.refusals(a, b)
  local found = {}
  for _, rule in ipairs(rules.refusals) do
    local wanted, message = a[1].identity[rule.code], nil
    for _, side in ipairs({ b, a }) do
      for _, run in ipairs(side) do
        local value = run.identity[rule.code]
        if value ~= wanted then
          message = side == a and words.refused_within:format(rule.title, a.name, wanted, value)
            or words.refused_across:format(rule.title, wanted, a.name, value, b.name)
        end
      end
    end
    found[#found + 1] = message and { code = rule.code, message = message }
  end
  return found
end

---@param side benchbox.Runs
---@return string? message
local function mixed_message(side)
  local first = side[1]
  for _, run in ipairs(side) do
    local found = run.title ~= first.title and { first.title .. " against " .. run.title }
      or run.group and run.group == first.group and run.side ~= first.side and { words.both_sides }
      or #run.queries ~= #first.queries and { words.some_lack }
      or (likeness.differences(first, run)[1] or {}).found
    if found then return words.mixed:format(side.name, warnings.list(found, "; ")) end
  end
  return nil
end

---@param side benchbox.Runs
---@return table? floor The least that its runs measured.
local function floor_of(side)
  local least
  for _, run in ipairs(side) do
    if run.floor and (not least or run.floor.min_ms < least.min_ms) then least = run.floor end
  end
  return least
end

---@param first table
---@param second table
---@param fastest_ms number
---@return boolean
local function floors_differ(first, second, fastest_ms)
  local lesser, greater, rule = first, second, rules.floor
  if lesser.min_ms > greater.min_ms then
    lesser, greater = second, first
  end
  local gap = greater.min_ms - lesser.min_ms
  if greater.min_ms < lesser.min_ms * rule.factor or greater.min_ms <= lesser.median_ms then return false end
  return gap >= rule.gap_ms
    or gap >= fastest_ms * rule.share
      and (gap >= rule.small_gap_ms or greater.min_ms >= lesser.min_ms * rule.small_factor)
end

---@param a benchbox.Runs
---@param b benchbox.Runs
---@param rows benchbox.ComparedRow[]
---@return string? message
local function floor_message(a, b, rows)
  local first, second = floor_of(a), floor_of(b)
  if not (first and second) then return nil end
  if first.probe ~= second.probe then return words.probes end
  local gap, fastest_ms, within = math.abs(first.min_ms - second.min_ms), math.huge, {}
  for _, row in ipairs(rows) do
    if row.a and row.b and row.unit == "ms" then
      fastest_ms = math.min(fastest_ms, row.a, row.b)
      within[#within + 1] = math.abs(row.a - row.b) <= gap and row.id or nil
    end
  end
  if not floors_differ(first, second, fastest_ms) then return nil end
  return words.floors:format(
    units.format_ms(first.min_ms),
    a.name,
    units.format_ms(second.min_ms),
    b.name,
    within[1] and words.within_floors:format(table.concat(within, ", ")) or ""
  )
end

---@param a benchbox.Runs
---@param b benchbox.Runs
---@return string? message
local function label_message(a, b)
  local first, second = a[1].locality, b[1].locality
  if first.label == second.label and not (first.flagged or second.flagged) then return nil end
  local function describe(side)
    local floor = floor_of(side)
    local measured = floor and words.with_floor:format(units.format_ms(floor.min_ms)) or ""
    return ("%s: %s%s."):format(side.name, side[1].locality.label, measured)
  end
  return words.round_trips:format(describe(a), describe(b))
end

---@param a benchbox.Runs
---@param b benchbox.Runs
---@param rows benchbox.ComparedRow[]
---@return string? message
local function errors_message(a, b, rows)
  local found = tables.map(rows, function(row)
    local both = row.failures
    if not both or both.repeats or both.a.errors + both.b.errors == 0 then return nil end
    return words.error_rates:format(row.id, failures.describe(both.a), a.name, failures.describe(both.b), b.name)
  end)
  return found[1] and words.errors:format(warnings.list(found, "; "))
end

---@param a benchbox.Runs
---@param b benchbox.Runs
---@param rows benchbox.ComparedRow[]
---@return benchbox.Warning[]
function warnings.of(a, b, rows)
  local found, seen = {}, {}
  local function warn(code, message, more)
    if not message or seen[message] then return end
    found[#found + 1], seen[message] = tables.merge({ code = code, message = message }, more), true
  end
  local function name_rows(code, format, applies)
    local ids = tables.map(rows, function(row) return applies(row) and row.id or nil end)
    warn(code, ids[1] and format:format(warnings.list(ids)))
  end

  for _, side in ipairs({ a, b }) do
    name_rows(
      "queries",
      words.lacks:format(side.name:gsub("%%", "%%%%"), "%s"),
      function(row) return row.missing_in == side.name end
    )
  end
  name_rows("failed", words.failed, function(row) return row.reason == "failed" end)
  warn("errors", errors_message(a, b, rows))
  name_rows("answers", words.answers, function(row) return row.reason == "answers" end)
  name_rows("digests", words.digests, function(row) return row.digests_differ and row.reason ~= "answers" end)
  for _, labelled in ipairs({ false, true }) do
    local function counts(trait, name) return labels.tell(a, b, trait, name) == labelled end
    for _, difference in ipairs(likeness.differences(a[1], b[1], counts)) do
      local message = ("%s: %s."):format(difference.title, warnings.list(difference.found, "; "))
      warn(difference.code, message, { topic = difference.trait, labelled = labelled or nil })
    end
  end
  warn("locality", label_message(a, b))
  warn("locality", floor_message(a, b, rows), { topic = "floor" })
  for _, side in ipairs({ a, b }) do
    warn("mixed", mixed_message(side))
    for _, run in ipairs(side) do
      for _, caution in ipairs(run.cautions) do
        warn(caution.code, side.name .. " " .. caution.message, { topic = "caution" })
      end
    end
  end
  return found
end

return warnings
