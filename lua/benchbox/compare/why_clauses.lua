---What differs between the evidence of two runs, each difference as a clause of a line.
local rules = require("benchbox.compare.why_rules")
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")

local clauses = {}

local words = rules.words
local FORMATS = { count = units.format_count, bytes = units.format_bytes, ms = units.format_ms }

---@class benchbox.Clause
---@field key string The same for one difference in every pair of runs, whatever its figures.
---@field code string
---@field joins? string[]
---@field text string

---@param a? number
---@param b? number
---@param least number
---@param factor? number
---@return boolean
local function differ(a, b, least, factor)
  if not (a and b) or a == b then return false end
  return math.max(a, b) >= math.min(a, b) * (factor or rules.factor) and math.abs(a - b) >= least
end

---@param name string
---@param a number
---@param b number
---@return string
local function key_of(name, a, b) return name .. (b > a and " up" or " down") end

---@param step benchbox.PlanStep
---@return string
local function name_of(step) return step.table and words.on:format(step.operator, step.table) or step.operator end

---@param step benchbox.PlanStep
---@return string
local function identity_of(step) return ("%s\n%s\n%s"):format(step.operator, step.table or "", step.index or "") end

---@generic T
---@param list T[]
---@param others T[]
---@param identify fun(item: T): string
---@return T[] rest Those that are left when each of `others` has cancelled one.
local function without(list, others, identify)
  local counts = {}
  for _, item in ipairs(others) do
    counts[identify(item)] = (counts[identify(item)] or 0) + 1
  end
  return tables.map(list, function(item)
    local key = identify(item)
    counts[key] = (counts[key] or 0) - 1
    return counts[key] < 0 and item or nil
  end)
end

---@param steps benchbox.PlanStep[]
---@return string names Of the first few that differ.
local function names_of(steps)
  local names = {}
  for _, name in ipairs(tables.map(steps, name_of)) do
    names[#names + 1] = #names < rules.most_named and not tables.find(names, name) and name or nil
  end
  return table.concat(names, ", ")
end

---@param a benchbox.PlanStep[]
---@param b benchbox.PlanStep[]
---@return string[] texts
local function changed_steps(a, b)
  local gone, added, texts, unpaired = without(a, b, identity_of), without(b, a, identity_of), {}, {}
  for _, old in ipairs(gone) do
    local place = old.table and tables.find(tables.map(added, function(step) return step.table or "" end), old.table)
    local new = place and table.remove(added, place)
    if not new then
      unpaired[#unpaired + 1] = old
    elseif #texts < rules.most_named then
      local function shown(step)
        local by_index = old.operator == new.operator and step.index
        return by_index and words.using:format(step.operator, step.index) or step.operator
      end
      local text = words.scan:format(shown(old), old.table, shown(new))
      tables.add_once(texts, text)
    end
  end
  if unpaired[1] and added[1] then
    texts[#texts + 1] = words.replaced:format(names_of(unpaired), names_of(added))
  elseif unpaired[1] or added[1] then
    texts[#texts + 1] = unpaired[1] and words.gone:format(names_of(unpaired)) or words.added:format(names_of(added))
  end
  local function order_of(steps) return table.concat(tables.map(steps, identity_of), "\n") end
  return not texts[1] and order_of(a) ~= order_of(b) and { words.reordered } or texts
end

---@param found benchbox.Clause[]
---@param a benchbox.PlanFacts
---@param b benchbox.PlanFacts
function clauses.add_shape(found, a, b)
  for _, text in ipairs(changed_steps(a.steps, b.steps)) do
    found[#found + 1] = { key = text, code = "plan", text = text }
  end
  if (a.spill == nil) ~= (b.spill == nil) and a.figures.rows and b.figures.rows then
    local text = b.spill and words.spilled:format(b.spill) or words.unspilled:format(a.spill)
    found[#found + 1] = { key = text, code = "spill", text = text }
  end
  if not (a.estimate and b.estimate) then return end
  local is_now = b.estimate.factor > a.estimate.factor
  local worse, better = assert((is_now and b or a).estimate), assert((is_now and a or b).estimate)
  if worse.factor >= rules.estimate.factor and worse.factor >= better.factor * rules.estimate.apart then
    local form = is_now and words.misjudged or words.misjudged_before
    local text = form:format(
      units.plural(worse.expected --[[@as integer]], "row"),
      name_of(worse.step),
      FORMATS.count(worse.actual)
    )
    found[#found + 1] = { key = form, code = "plan", text = text }
  end
end

---Whether the gap is more than other work on the server, or the luck of sampling, would make.
---@param measure table
---@param gap number
---@param stage benchbox.StageFacts The one with the greater figure.
---@return boolean
local function stands_out(measure, gap, stage)
  local noise = measure.sampled and rules.least_sightings * (stage.sample_ms or math.huge)
    or (measure.noise or 0) * math.max(stage.seconds / rules.noise_seconds, 1)
  return gap * stage.requests >= noise
end

---A figure that `found` has already is not given again.
---@param found benchbox.Clause[]
---@param a benchbox.PlanFacts|benchbox.StageFacts
---@param b benchbox.PlanFacts|benchbox.StageFacts
---@param gap_ms number
---@param of_stages? boolean
function clauses.add_figures(found, a, b, gap_ms, of_stages)
  local keys = tables.pluck(found, "key")
  for _, measure in ipairs(rules.measures) do
    local first, second = a.figures[measure.name], b.figures[measure.name]
    local greater = (first or 0) > (second or 0) and a or b
    local least = math.max(
      measure.least,
      gap_ms * (measure.share_of_time or 0),
      (greater.figures[measure.of or ""] or 0) * (measure.share or 0)
    )
    local factor = measure.exact and not of_stages and rules.exact_factor or nil
    local key = differ(first, second, least, factor) and key_of(measure.name, first, second)
    ---@cast greater benchbox.StageFacts
    if
      key
      and not tables.find(keys, key)
      and (not of_stages or stands_out(measure, math.abs(first - second), greater))
    then
      local form = not of_stages and measure.plan_words or measure.words
      local text = form:format(FORMATS[measure.unit](first), FORMATS[measure.unit](second))
      if of_stages then text = (measure.sampled and words.all_sessions or words.per_request):format(text) end
      local event = of_stages and greater.events[measure.name]
      text = event and words.mostly:format(text, event) or text
      found[#found + 1] = { key = key, code = measure.code, joins = measure.joins, text = text }
    end
  end
end

---@param found benchbox.Clause[]
---@param a table A table's facts.
---@param b table
---@param with_size boolean
function clauses.add_table(found, a, b, with_size)
  if a.indexes and b.indexes then
    for _, change in ipairs({ { words.index_gone, a, b }, { words.index_added, b, a } }) do
      for _, columns in ipairs(without(change[2].indexes, change[3].indexes, tostring)) do
        local text = change[1]:format(a.table, columns)
        found[#found + 1] = { key = text, code = "plan", text = text }
      end
    end
  end
  if with_size and differ(a.rows, b.rows, rules.tables.least_rows) then
    local text = words.table_rows:format(a.table, FORMATS.count(a.rows), FORMATS.count(b.rows))
    found[#found + 1] = { key = key_of("rows of " .. a.table, a.rows, b.rows), code = "rows", text = text }
  elseif with_size and differ(a.bytes, b.bytes, rules.tables.least_bytes) then
    local text = words.table_bytes:format(a.table, FORMATS.bytes(a.bytes), FORMATS.bytes(b.bytes))
    found[#found + 1] = { key = key_of("bytes of " .. a.table, a.bytes, b.bytes), code = "io", text = text }
  end
end

---@param found benchbox.Clause[]
---@param a? { min_ms: number, median_ms: number, probe: string }
---@param b? { min_ms: number, median_ms: number, probe: string }
---@param gap_ms number
function clauses.add_link(found, a, b, gap_ms)
  if not (a and b and a.probe == b.probe) then return end
  local is_apart = a.min_ms > b.median_ms or b.min_ms > a.median_ms
  if is_apart and differ(a.min_ms, b.min_ms, math.max(rules.link.least_ms, gap_ms * rules.link.share_of_time)) then
    local text = words.link:format(FORMATS.ms(a.min_ms), FORMATS.ms(b.min_ms))
    found[#found + 1] = { key = key_of("link", a.min_ms, b.min_ms), code = "link", text = text }
  end
end

return clauses
