---Says what changed under a verdict. It states the evidence, and leaves the conclusion to the reader.
---It works on profiles alone, and the Explorer's page does the same in JavaScript.
local clauses = require("benchbox.compare.why_clauses")
local rules = require("benchbox.compare.why_rules")
local tables = require("benchbox.util.tables")
local warnings = require("benchbox.compare.warnings")

local why = {}

local words = rules.words

---@alias benchbox.Why { code: string, message: string }

---What is to be explained: one query of a stage, or all of them.
---@class (private) benchbox.WhySubject
---@field stage integer
---@field query? string
---@field gap_ms? number
---@field whole? boolean The stage itself, and none of its rows.

---@param a benchbox.Profile
---@param b benchbox.Profile
---@return boolean
local function is_one_platform(a, b)
  return a.evidence ~= nil and b.evidence ~= nil and a.evidence.platform == b.evidence.platform
end

---@param run benchbox.Profile With evidence.
---@param query? string Nil stands for the only one.
---@return benchbox.PlanFacts?
local function plan_of(run, query)
  local plans = run.evidence.plans
  if query then return tables.by(plans, "id")[query] end
  return #plans == 1 and run.evidence.stages[1].queries == 1 and plans[1] or nil
end

---@param found benchbox.Clause[]
---@param a benchbox.Profile
---@param b benchbox.Profile
---@param plans? benchbox.PlanFacts[] If given, only their tables count.
local function add_tables(found, a, b, plans)
  local others, used, named = tables.by(b.evidence.tables, "table"), {}, 0
  for _, plan in ipairs(plans or {}) do
    for _, name in ipairs(tables.pluck(plan.steps, "table")) do
      used[name] = true
    end
  end
  -- Sizes are read afterwards, so a table that a load test writes to has grown more on the faster side.
  local with_size = a.identity.phase ~= "load" or plans ~= nil and plans[1].figures.rows ~= nil
  for _, own in ipairs(a.evidence.tables) do
    if others[own.table] and (not plans or used[own.table]) and named < rules.most_named then
      local before = #found
      clauses.add_table(found, own, others[own.table], with_size)
      named = named + (#found > before and 1 or 0)
    end
  end
end

---@param subject benchbox.WhySubject
---@param stage? benchbox.StageFacts
---@return boolean is_part Other queries or groups share in the stage's counters and waits.
local function is_part_of(subject, stage)
  if subject.whole then return false end
  if not stage then return subject.query ~= nil end
  return stage.grouped or subject.query ~= nil and stage.queries > 1
end

---@param a benchbox.Profile
---@param b benchbox.Profile
---@param subject benchbox.WhySubject
---@return benchbox.Clause[] found
---@return string[] compared The kinds of evidence that both have.
local function differences(a, b, subject)
  local found, compared, gap_ms = {}, {}, subject.gap_ms
  if is_one_platform(a, b) then
    local first, second = a.evidence.stages[subject.stage], b.evidence.stages[subject.stage]
    local stage_gap_ms = first and second and first.ms and second.ms and math.abs(first.ms - second.ms) or 0
    local old, new = plan_of(a, subject.query), plan_of(b, subject.query)
    gap_ms = gap_ms or stage_gap_ms
    if old and new then
      compared[1] = words.plan
      clauses.add_shape(found, old, new)
      clauses.add_figures(found, old, new, gap_ms)
    end
    local is_part = is_part_of(subject, first) or is_part_of(subject, second)
    if old and new or not is_part then add_tables(found, a, b, old and new and { old, new }) end
    if first and second and not is_part then
      clauses.add_figures(found, first, second, stage_gap_ms, true)
      compared[#compared + 1] = first.counted and second.counted and words.counters or nil
      compared[#compared + 1] = first.sample_ms and second.sample_ms and words.waits or nil
    end
  end
  clauses.add_link(found, a.floor, b.floor, gap_ms or 0)
  return found, compared
end

---@param found benchbox.Clause[]
---@return benchbox.Why[]
local function lines_of(found)
  local texts = {}
  for _, clause in ipairs(found) do
    local code = clause.code
    for _, other in ipairs(clause.joins or {}) do
      local is_there = #tables.map(found, function(each) return each.code == other and not each.joins or nil end) > 0
      if code == clause.code and (is_there or texts[other]) then code = other end
    end
    texts[code] = texts[code] or {}
    table.insert(texts[code], clause.text)
  end
  return tables.map(
    rules.codes,
    function(code)
      return texts[code] and { code = code, message = words.line:format(code, table.concat(texts[code], "; ")) }
    end
  )
end

---Of repeated runs it gives the first pair's figures, and only for what differs in every pair.
---@param a benchbox.Runs
---@param b benchbox.Runs
---@param subject benchbox.WhySubject
---@return benchbox.Why[] lines
---@return string[] compared
local function explain(a, b, subject)
  local found, compared = differences(a[1], b[1], subject)
  for place = 2, math.max(#a, #b) do
    local again = differences(a[(place - 1) % #a + 1], b[(place - 1) % #b + 1], subject)
    local keys, before = tables.pluck(again, "key"), #found
    found = tables.map(found, function(clause) return tables.find(keys, clause.key) and clause end)
    if #found < before then compared = {} end -- It is then not the same either.
  end
  return lines_of(found), compared
end

---@param run benchbox.Profile
---@param row benchbox.ComparedRow
---@return benchbox.WhySubject
local function subject_of(run, row)
  local timing = tables.by(run.queries, "id")[row.id] or {}
  return {
    stage = timing.stage or 1,
    query = run.identity.phase ~= "load" and row.id or timing.query,
    gap_ms = row.unit == "ms" and row.a and row.b and math.abs(row.a - row.b) or nil,
  }
end

---Whatever its verdict.
---@param a benchbox.Runs
---@param b benchbox.Runs
---@param row benchbox.ComparedRow
---@return benchbox.Why[] lines
---@return boolean has_plans
function why.of_row(a, b, row)
  local lines, compared = explain(a, b, subject_of(a[1], row))
  if not lines[1] and compared[1] then
    lines[1] = { code = "same", message = words.same:format(table.concat(compared, ", ")) }
  end
  return lines, compared[1] == words.plan
end

---@param a benchbox.Profile
---@param b benchbox.Profile
---@param unexplained string[] Queries with a verdict, and neither plans nor a difference.
---@return string?
local function what_is_lacking(a, b, unexplained)
  if not (a.evidence and b.evidence) then return words.no_evidence end
  if not is_one_platform(a, b) then return words.platforms end
  if a.evidence.of_shard or b.evidence.of_shard then return words.shards end
  if not (a.evidence.explained and b.evidence.explained) then return words.no_plans end
  return unexplained[1] and words.no_plan:format(warnings.list(unexplained))
end

---@param a benchbox.Runs
---@param b benchbox.Runs
---@param said table<integer, table<string, true>> For each stage with a verdict, the codes under its rows.
---@return benchbox.Why[] lines
local function of_stages(a, b, said)
  local lines, has_several = {}, tables.pluck(a[1].queries, "stage")[1] ~= nil
  local stages = tables.sorted_keys(said)
  table.sort(stages)
  for _, stage in ipairs(stages) do
    for _, line in ipairs((explain(a, b, { stage = stage, whole = true }))) do
      if has_several then line.message = words.in_stage:format(stage, line.message) end
      lines[#lines + 1] = not said[stage][line.code] and line or nil
    end
  end
  return lines
end

---Gives `why` to each row that is slower or faster.
---@param a benchbox.Runs
---@param b benchbox.Runs
---@param rows benchbox.ComparedRow[]
---@return benchbox.Why[] lines What changed in a stage as a whole and is under no row, and what could not be compared.
function why.add(a, b, rows)
  local said, unexplained, lacks_cause, is_lacking = {}, {}, false, false
  for _, row in ipairs(rows) do
    if row.verdict == "slower" or row.verdict == "faster" then
      local subject, own, has_plans = subject_of(a[1], row), why.of_row(a, b, row)
      row.why, said[subject.stage] = own, said[subject.stage] or {}
      for _, line in ipairs(row.why) do
        said[subject.stage][line.code] = true
      end
      local has_cause = own[1] ~= nil and own[1].code ~= "same"
      lacks_cause = lacks_cause or not has_cause
      if not (has_plans or has_cause) then
        is_lacking = true
        tables.add_once(unexplained, subject.query)
      end
    end
  end
  local lines = of_stages(a, b, said)
  if lacks_cause and a[1].identity.phase ~= "load" and is_one_platform(a[1], b[1]) then
    lines[#lines + 1] = { code = "none", message = words.no_waits }
  end
  local lacking = is_lacking and what_is_lacking(a[1], b[1], unexplained)
  lines[#lines + 1] = lacking and { code = "none", message = lacking } or nil
  return lines
end

return why
