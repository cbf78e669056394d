---The parts of a bundle that hold what the queries did: rows, errors, checks and their summary.
local answer = require("benchbox.scenario.answer")
local json = require("benchbox.json")
local paths = require("benchbox.util.paths")
local quoting = require("benchbox.util.quoting")
local records = require("benchbox.util.records")
local statistics = require("benchbox.util.statistics")
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")

local measurements = {}

local MOST_MESSAGE_BYTES <const> = 4000

---@alias benchbox.FailureText { message: string?, detail: string? } Only a private bundle keeps the `detail`.

---@param problem benchbox.Error
---@param fields? table Of the same entry.
---@return benchbox.FailureText text With a `detail` if the message lacks values that the error quoted.
function measurements.describe(problem, fields)
  -- The folders are the user's business. An overlong message is dropped whole, as half a secret would go unrecognized.
  local function placed(text)
    if #text > MOST_MESSAGE_BYTES then text = "(the message is too long to keep)" end
    return (problem.where and paths.name_of(problem.where) .. ": " or "") .. text
  end
  local message = placed(problem.recorded or quoting.public_message(problem))
  local whole = placed(problem.recorded or problem.message)
  return tables.merge(fields, { message = message, detail = whole ~= message and whole or nil })
end

---@param bundle table
---@param id string
---@param class string
---@param text benchbox.FailureText
local function add_error(bundle, id, class, text)
  bundle.errors[#bundle.errors + 1] =
    { phase = "query", query_id = id, type = class, message = text.message or class, detail = text.detail }
end

---A failed row has no time, so that nothing can take it for a fast one.
---@param bundle table
---@param side benchbox.Side
local function add_serial_rows(bundle, side)
  local expected_rows = {}
  for _, query in ipairs(side.executor.queries) do
    expected_rows[query.id] = query.expect and query.expect.rows
  end
  if side.samples[1] and not bundle.queries[1] then bundle.queries = records.new("iter", "ms") end
  for index, sample in ipairs(side.samples) do
    local verdict = side.verdicts[sample.id] or {}
    local problem = sample.problem or verdict.wrong
    local row = {
      id = sample.id,
      iter = sample.iteration,
      stream = 0,
      run_type = sample.iteration == 0 and "warmup" or "measurement",
    }
    if problem then
      row.status = sample.allowed and "SKIPPED" or "FAILED"
      if not sample.allowed then add_error(bundle, sample.id, problem.class, measurements.describe(problem)) end
    else
      row.status, row.ms, row.rows = "SUCCESS", units.ms(sample.ns), sample.rows
      row.digest = sample.iteration == 0 and verdict.digest or nil
      local expected = expected_rows[sample.id]
      row.row_count_validation = expected
        and { status = "PASSED", expected = math.tointeger(expected), actual = sample.rows }
    end
    records.add(bundle.queries, row, records.kind_at(side.samples, index))
  end
end

---One row for each query, from the last stage. It fails if any stage had an error that the scenario does not allow.
---@param bundle table
---@param stages benchbox.StageReport[]
---@param wrong table<string, benchbox.FailureText> By the id of a query whose values were wrong.
function measurements.add_load_rows(bundle, stages, wrong)
  for position, last in ipairs(stages[1] and stages[#stages].queries or {}) do
    local class, text = wrong[last.id] and "wrong_answer", wrong[last.id]
    for number, stage in ipairs(stages) do
      -- A search overloads the server on purpose.
      for _, failure in ipairs(bundle.config.find_rate and number < #stages and {} or stage.queries[position].failures) do
        if not failure.allowed and not class then
          class, text = failure.class, failure
        end
      end
    end
    for number = #stages, 1, -1 do -- A stage with groups of its own may leave a query out.
      last = last.requests == 0 and stages[#stages].groups and stages[number].queries[position] or last
    end
    local row = { id = last.id, iter = 1, stream = 0, run_type = "measurement" }
    row.status = class and "FAILED" or last.requests > 0 and "SUCCESS" or "SKIPPED"
    if row.status == "SUCCESS" then
      row.ms, row.rows = last.latency_ms.p50, math.floor(last.rows / last.requests + 0.5)
    end
    if class then add_error(bundle, last.id, class, text) end
    bundle.queries[#bundle.queries + 1] = row
  end
end

---@param side benchbox.Side
---@return table<string, { succeeded?: boolean, drawn?: boolean, wrong?: boolean, extras: table }>
local function outcomes_by_id(side)
  local outcomes = {}
  for _, query in ipairs(side.executor.queries) do
    outcomes[query.id] = { extras = {} }
  end
  for _, sample in ipairs(records.distinct(side.samples)) do
    local outcome = outcomes[sample.id]
    outcome.wrong = outcome.wrong or sample.problem and not sample.allowed and sample.problem.class == "wrong_answer"
    outcome.succeeded = outcome.succeeded or sample.ns and sample.iteration > 0
    local details = sample.details or {}
    if sample.retries > 0 or details.server_ms or details.polls or sample.unanswered_ns then
      table.insert(outcome.extras, {
        iter = sample.iteration,
        retries = sample.retries > 0 and sample.retries or nil,
        [sample.problem and sample.problem.class == "timeout" and "timed_out_ms" or "lost_after_ms"] = sample.unanswered_ns
          and units.ms(sample.unanswered_ns),
        server_ms = details.server_ms,
        polls = details.polls,
      })
    end
  end
  for _, stage in ipairs(side.stages) do
    for _, query in ipairs(stage.queries) do
      local outcome = outcomes[query.id]
      outcome.succeeded = outcome.succeeded or query.requests > 0
      outcome.drawn = outcome.drawn or query.requests + query.failed > 0
      for _, failure in ipairs(query.failures) do
        outcome.wrong = outcome.wrong or failure.class == "wrong_answer" and not failure.allowed
      end
    end
  end
  return outcomes
end

---@param bundle table
---@param side benchbox.Side
local function add_checks(bundle, side)
  local outcomes, entries, extras = outcomes_by_id(side), json.array(), json.array()
  local counts, passed = { passed = 0, failed = 0, unchecked = 0 }, "PASSED"
  local has_steps = {}
  for _, query in ipairs(side.executor.sql_file and side.executor.sql_file.queries or {}) do
    has_steps[query.id] = query.steps and true
  end
  for index, query in ipairs(side.executor.queries) do
    local outcome, verdict = outcomes[query.id], side.verdicts[query.id] or {}
    -- A load test need not draw every query that was checked before it.
    local has_run = outcome.succeeded or side.stages[1] and not outcome.drawn and verdict.inspected
    local seen = query.expect and has_run and (verdict.inspected or not answer.needs_values(query.expect))
    local awaits_judge = side.answers and side.answers.awaited[query.id]
    if awaits_judge then seen = has_run and verdict.judge ~= nil end
    local check = (verdict.wrong or outcome.wrong) and "failed" or seen and "passed" or "unchecked"
    counts[check] = counts[check] + 1
    local by_value = (answer.needs_values(query.expect) or awaits_judge) and true or nil
    if by_value and outcome.succeeded and check == "unchecked" then passed = "PARTIAL" end
    local lacks_judge = side.answers and side.answers.judge_by and not verdict.judge
    entries[index] = {
      id = query.id,
      check = check,
      by_value = by_value,
      digest = verdict.digest,
      judge = verdict.judge,
      one_draw = verdict.judge and query.params and true or nil,
      unjudged = lacks_judge and outcome.succeeded and check ~= "failed" or nil,
      several_statements = has_steps[query.id],
    }
    if outcome.extras[1] then extras[#extras + 1] = { id = query.id, samples = outcome.extras } end
  end
  bundle.phases.validation = {
    status = (counts.failed > 0 or side.verified == false) and "FAILED"
      or (counts.passed > 0 or side.verified) and passed
      or "NOT_RUN",
    verify = side.verified ~= nil and (side.verified and "passed" or "failed") or nil,
    checked = counts.passed + counts.failed,
    unchecked = counts.unchecked,
    queries = entries,
  }
  if extras[1] then bundle.phases.power_test.query_details = extras end
end

---@param times number[]
---@return table
local function timing_of(times)
  if not times[1] then return { total_ms = 0.0 } end
  local function rounded(value) return value and units.round(value, 6) end
  return {
    total_ms = rounded(statistics.sum(times)),
    avg_ms = rounded(statistics.mean(times)),
    min_ms = statistics.percentile(times, 0),
    max_ms = statistics.percentile(times, 100),
    geometric_mean_ms = rounded(statistics.geometric_mean(times)),
    stdev_ms = #times >= 3 and rounded(statistics.deviation(times)) or nil,
    p90_ms = #times >= 10 and statistics.percentile(times, 90) or nil,
    p95_ms = #times >= 10 and statistics.percentile(times, 95) or nil,
    p99_ms = #times >= 10 and statistics.percentile(times, 99) or nil,
  }
end

---@param bundle table
---@param successes number
---@return string
local function validation_of(bundle, successes)
  local cut_short, checks = bundle.execution.cut_short, bundle.phases.validation.status
  if cut_short then return cut_short == "failure" and "error" or "interrupted" end
  if checks == "FAILED" then return "failed" end
  for _, entry in ipairs(bundle.errors) do
    if entry.phase == "query" then return successes > 0 and "partial" or "failed" end
  end
  if not bundle.queries[1] then return "not_run" end
  return checks == "PASSED" and "passed" or checks == "PARTIAL" and "uncertain" or "not_validated"
end

---Fills in the counts and times that follow from the rows.
---@param bundle table
function measurements.count_rows(bundle)
  local times, counts, iterations = {}, { SUCCESS = 0, FAILED = 0, SKIPPED = 0 }, 0
  for _, row in ipairs(bundle.queries) do
    if row.run_type == "measurement" then
      counts[row.status], iterations = counts[row.status] + 1, math.max(iterations, row.iter)
      times[#times + 1] = row.ms
    end
  end
  bundle.summary.queries = {
    total = counts.SUCCESS + counts.FAILED + counts.SKIPPED,
    passed = counts.SUCCESS,
    failed = counts.FAILED,
    skipped = counts.SKIPPED > 0 and counts.SKIPPED or nil,
  }
  bundle.summary.timing = timing_of(times)
  bundle.run.query_time_ms = math.floor(bundle.summary.timing.total_ms + 0.5)
  bundle.run.iterations, bundle.run.streams = iterations, 1
end

---The same, and the verdict.
---@param bundle table
function measurements.summarize(bundle)
  measurements.count_rows(bundle)
  local successes = bundle.summary.queries.passed
    + statistics.sum(tables.pluck(bundle.phases.throughput_test.stages or {}, "requests"))
  bundle.summary.validation = validation_of(bundle, successes)
  if not bundle.errors[1] then bundle.errors = nil end
end

---@param bundle table
---@param side benchbox.Side
function measurements.add(bundle, side)
  local wrong = {}
  for id, verdict in pairs(side.verdicts) do
    wrong[id] = verdict.wrong and measurements.describe(verdict.wrong)
  end
  measurements.add_load_rows(bundle, side.stages, wrong)
  add_serial_rows(bundle, side)
  add_checks(bundle, side)
  for _, entry in ipairs(side.problems) do
    local problem = entry.problem
    table.insert(bundle.errors, measurements.describe(problem, { phase = entry.phase, type = problem.class }))
  end
  measurements.summarize(bundle)
end

return measurements
