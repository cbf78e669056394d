---Which runs of a cohort may be ranked, and in what order.
local cohorts = require("benchbox.result.cohorts")
local marks = require("benchbox.explorer.marks")
local siblings = require("benchbox.explorer.siblings")
local tables = require("benchbox.util.tables")

local ranking = {}

local RANKED_VALIDATIONS = { passed = true, not_validated = true, not_run = true, unknown = true }

---@class benchbox.CohortRow: benchbox.DividedCohort
---@field metric "geomean_ms"|"throughput_per_s"|"p99_ms"|"headline"
---@field [string] any The other columns of the read model's `cohorts`.

---@param stage benchbox.StageRow
---@return boolean
local function has_fixed_rate(stage)
  local parts = stage.groups and stage.groups[1] and stage.groups or { stage }
  return #tables.pluck(parts, "target_per_s") == #parts
end

---@param record benchbox.Record
---@return benchbox.CohortRow
function ranking.cohort(record)
  local row, last, headline = record.result, record.stages[#record.stages], record.headline or {}
  return tables.merge(record.profile.cohort, {
    benchmark_id = row.benchmark_id,
    benchmark_name = row.benchmark_name,
    scale_factor = row.scale_factor,
    test_type = row.test_type,
    query_count = #record.queries[#record.queries],
    headline_name = headline.name,
    headline_unit = headline.unit,
    headline_better = headline.better,
    -- At a fixed rate every platform that keeps up has the same throughput.
    metric = headline.name and "headline"
      or not last and "geomean_ms"
      or has_fixed_rate(last) and "p99_ms"
      or "throughput_per_s",
  })
end

---@param record benchbox.Record
---@param first_stage integer
---@return string?
local function query_fault(record, first_stage)
  local failed, unmeasured = false, false
  for _, rows in ipairs({ table.unpack(record.queries, first_stage) }) do
    for _, row in ipairs(rows) do
      if row.answer == "failed" then return "wrong answers" end
      failed, unmeasured = failed or row.failed > 0, unmeasured or row.succeeded == 0
    end
  end
  if unmeasured and not failed then return "queries not measured" end
  for _, timing in ipairs(record.profile.queries) do
    failed = failed or timing.failed == true
  end
  return failed and "queries failed" or nil
end

---A run that did less than the others, or did it wrongly, would look fast.
---@param record benchbox.Record
---@param result benchbox.Result
---@return string? reason
function ranking.unranked_reason(record, result)
  local validation, last = record.result.validation, record.stages[#record.stages]
  if result.execution.cut_short or validation == "interrupted" then return "cut short" end
  if result.is_shard then return "one shard of a test" end
  local search = result.config.find_rate and (result.phases.throughput_test or {}).search
  if result.config.find_rate and search ~= "found" then
    return search == "client_limit" and "limited by its client" or "no rate passed"
  end
  local fault = query_fault(record, result.first_judged)
  if fault then return fault end
  if (result.summary.queries.failed or 0) > 0 then return "queries failed" end
  for _, check in ipairs(result.summary.thresholds or {}) do
    -- Errors are allowed only as far as the scenario's own limit. Other limits say nothing of the figures' worth.
    if check.metric == "max_error_rate" and check.value and not check.passed then return "too many errors" end
  end
  for _, name in ipairs({ "data_loading", "power_test", "throughput_test", "validation" }) do
    if ((result.phases[name] or {}).status or ""):upper() == "FAILED" then return name:gsub("_", " ") .. " failed" end
  end
  for _, stage in ipairs(record.stages) do
    for _, event in ipairs(stage.events) do
      if event.status ~= "SUCCESS" then return "an event failed" end
    end
  end
  if not RANKED_VALIDATIONS[validation] then return "validation is " .. validation:gsub("_", " ") end
  if last and last.rate_missed then return "missed its rate" end
  if record.headline then return not record.headline.value and record.headline.name .. " not measured" or nil end
  if (record.result[record.cohort.metric] or 0) <= 0 then return "times too coarse" end
  return nil
end

---Equal scores share a rank.
---@param members benchbox.Entry[]
---@param cohort benchbox.CohortRow
local function set_ranks(members, cohort)
  ---@type benchbox.ResultRow[]
  local order = tables.map(members, function(entry) return not entry.result.unranked_reason and entry.result or nil end)
  local metric = cohort.metric
  local sign = (metric == "throughput_per_s" or cohort.headline_better == "higher") and -1 or 1
  table.sort(order, function(a, b) return sign * a[metric] < sign * b[metric] end)
  for place, result in ipairs(order) do
    local before = order[place - 1]
    result.rank = before and before[metric] == result[metric] and before.rank or place
  end
end

---Sets what depends on the other runs: each result's `cohort_id`, `rank`, `marks` and `side_name`.
---@param entries benchbox.Entry[] Newest first.
---@return benchbox.CohortRow[] cohorts
function ranking.assign(entries)
  cohorts.divide(tables.map(entries, function(_, index) return entries[#entries + 1 - index].cohort end))
  local rows, members = {}, {}
  for _, entry in ipairs(entries) do
    local id = entry.cohort.cohort_id
    if not members[id] then
      rows[#rows + 1], members[id] = entry.cohort, {}
    end
    entry.result.cohort_id, entry.cohort.facts = id, nil
    table.insert(members[id], entry)
  end
  for _, cohort in ipairs(rows) do
    set_ranks(members[cohort.cohort_id], cohort)
    marks.add_disagreements(members[cohort.cohort_id])
    siblings.name(members[cohort.cohort_id])
  end
  for _, entry in ipairs(entries) do
    local all = tables.pluck(entry.result.remarks, "label")
    local labels = tables.map(all, function(label, place) return tables.find(all, label) == place and label or nil end)
    entry.result.marks = labels[1] and table.concat(labels, ", ")
  end
  return rows
end

return ranking
