---What a reader must know before trusting a run's score or rank.
local caveats = require("benchbox.result.caveats")
local json = require("benchbox.json")
local likeness = require("benchbox.result.likeness")
local tables = require("benchbox.util.tables")
local thresholds = require("benchbox.result.thresholds")
local units = require("benchbox.util.units")
local warnings = require("benchbox.compare.warnings")

local marks = {}

---A load test that is shorter has no whole second in its series, and measures little but its own start.
local SHORTEST_TEST_MS <const> = 1000

local LABELS = {
  answers = "answers differ",
  client_bottleneck = "limited by its client",
  client_pause = "client paused",
  missed_rate = "missed its rate",
  result_cache = "result cache on",
  thresholds = "missed a threshold",
  unchecked = "answers unchecked",
}

---@class benchbox.Mark
---@field code string
---@field label string
---@field message string

---@class benchbox.Answers
---@field inputs string
---@field queries (benchbox.Answer|{ id: string })[]

---@param code string
---@param message string
---@return benchbox.Mark
local function mark(code, message) return { code = code, label = LABELS[code] or code, message = message } end

---@param result benchbox.Result
---@return benchbox.Mark?
local function thresholds_mark(result)
  local missed = tables.map(result.summary.thresholds or {}, function(check)
    if check.passed then return nil end
    local place = check.stage and ("in stage %d, "):format(check.stage) or ""
    return ("%s%s %s %s"):format(place, check.id, check.metric, thresholds.describe_miss(check))
  end)
  return missed[1] and mark("thresholds", ("Thresholds were missed: %s."):format(warnings.list(missed, "; ")))
end

---@param result benchbox.Result
---@return benchbox.Mark? mark Of the last stage, which is the one that is ranked.
local function brevity_mark(result)
  local ms = result.is_load and result.reports[#result.reports].duration_ms
  if not ms or ms >= SHORTEST_TEST_MS then return nil end
  local time, subject = units.format_ms(ms), result.reports[2] and "Its last stage" or "The test"
  local message = ("%s lasted only %s, too short for a steady figure."):format(subject, time)
  return { code = "short", label = "lasted " .. time, message = message }
end

---@param result benchbox.Result
---@return benchbox.Mark[] marks Those that follow from the run alone.
function marks.of(result)
  local list, errors, attempts = json.array(), 0, 0
  for _, caveat in ipairs(caveats.of(result)) do
    list[#list + 1] = mark(caveat.code, caveat.message:gsub("^%l", string.upper) .. ".")
  end
  for number = result.first_judged, #result.stages do
    local overall = result.stages[number].overall
    errors, attempts = errors + overall.allowed, attempts + overall.succeeded + overall.failed + overall.allowed
  end
  if errors > 0 then
    local message = "%s of %s ended in an error that the scenario allows."
    list[#list + 1] = mark("errors", message:format(units.format_count(errors), units.plural(attempts, "request")))
    list[#list].label = ("%s%% errors"):format(units.format_count(100 * errors / attempts))
  end
  list[#list + 1] = thresholds_mark(result)
  if result.platform.compute.result_cache_enabled == true then
    list[#list + 1] = mark("result_cache", "The result cache was on, so a repeated query may not have been run.")
  end
  list[#list + 1] = brevity_mark(result)
  return list
end

---@param profile benchbox.Profile
---@return benchbox.Answers
function marks.answers(profile)
  local queries = tables.map(profile.queries, function(timing)
    local is_evidence = (timing.rows or timing.digest) and not (timing.failed or timing.repeats)
    return is_evidence and { id = timing.id, rows = timing.rows, digest = timing.digest, checked = timing.checked }
      or nil
  end)
  return { inputs = profile.inputs, queries = json.array(queries) }
end

---The answers to one query that are enough to find any disagreement, so that not every pair of runs is tried.
---@class (private) benchbox.Witnesses
---@field fewest? benchbox.Answer
---@field most? benchbox.Answer
---@field by_inputs table<string, table<string, benchbox.Answer>> One for each digest, checked or not.

---@param witnesses benchbox.Witnesses
---@param answer benchbox.Answer
---@param inputs string
local function add_witness(witnesses, answer, inputs)
  local rows, fewest, most = answer.rows, witnesses.fewest, witnesses.most
  if rows and not (fewest and fewest.rows[2] <= rows[2]) then witnesses.fewest = answer end
  if rows and not (most and most.rows[1] >= rows[1]) then witnesses.most = answer end
  witnesses.by_inputs[inputs] = witnesses.by_inputs[inputs] or {}
  witnesses.by_inputs[inputs][("%s %s"):format(answer.digest, answer.checked)] = answer
end

---@param witnesses benchbox.Witnesses
---@param answer benchbox.Answer
---@param inputs string
---@return boolean
local function is_disputed(witnesses, answer, inputs)
  for _, other in pairs(witnesses.by_inputs[inputs]) do
    if likeness.answers_differ(answer, other, true) then return true end
  end
  return likeness.answers_differ(answer, witnesses.fewest or {}, false)
    or (likeness.answers_differ(answer, witnesses.most or {}, false))
end

---Marks each run that compare would find to disagree with another. Nothing here says which of them is right.
---@param entries benchbox.Entry[] Of one cohort.
function marks.add_disagreements(entries)
  local by_query = {}
  for _, entry in ipairs(entries) do
    for _, answer in ipairs(entry.answers.queries) do
      by_query[answer.id] = by_query[answer.id] or { by_inputs = {} }
      add_witness(by_query[answer.id], answer, entry.answers.inputs)
    end
  end
  for _, entry in ipairs(entries) do
    local ids = tables.map(
      entry.answers.queries,
      function(answer) return is_disputed(by_query[answer.id], answer, entry.answers.inputs) and answer.id or nil end
    )
    local message = "Another run of its cohort gave a different answer to: %s."
    if ids[1] then table.insert(entry.result.remarks, 1, mark("answers", message:format(warnings.list(ids)))) end
  end
end

return marks
