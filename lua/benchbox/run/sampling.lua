---A serial run's requests on one side, and the samples that they leave.
local answers = require("benchbox.run.answers")
local batches = require("benchbox.run.batches")
local clock = require("benchbox.clock")
local interrupt = require("benchbox.interrupt")
local kept_rows = require("benchbox.scenario.kept_rows")
local progress = require("benchbox.run.progress")
local protect = require("benchbox.util.protect")
local records = require("benchbox.util.records")
local request_log = require("benchbox.run.request_log")
local terminal = require("benchbox.util.terminal")

local sampling = {}

local SLOW_NS <const> = 50000000

---@type table<benchbox.ReadyQuery, integer>
local last_ns = setmetatable({}, { __mode = "k" })

---@type table<benchbox.ReadyQuery, string>
local last_reported = setmetatable({}, { __mode = "k" })

---A query draws the same values whichever side it is on, and whichever other queries run.
---@param side benchbox.Side
---@param index integer
---@param pass integer
local function seed(side, index, pass)
  side.executor.ctx.random:seed(side.run_spec.settings.seed, side.executor.queries[index].id, pass)
end

---@param side benchbox.Side
---@param index integer The query's.
---@param pass integer From 1 when measuring; from 0 downwards when warming up. Pass 0 reads the values.
---@param is_cold? boolean It is timed instead.
---@return boolean go_on
local function begin(side, index, pass, is_cold)
  if interrupt.reason() or not side:revive() then return false end
  local query, iteration = side.executor.queries[index], math.max(pass, 0)
  local step = is_cold and "cold" or iteration == 0 and "warm-up" or "iteration " .. iteration
  progress.show(side:prefixed(("%s: query %s"):format(step, query.id)), (last_ns[query] or SLOW_NS) >= SLOW_NS)
  seed(side, index, pass)
  side.executor.ctx.iteration = iteration
  side.executor.journal.noted = pass > 0 and side.noted or nil
  return true
end

---Logs a request, and reports its failure.
---@param side benchbox.Side
---@param query benchbox.ReadyQuery
---@param pass integer
---@param outcome benchbox.Outcome
---@param started_ns integer
---@param ended_ns integer
---@param differing_rows? string
---@return benchbox.Sample? sample Nil if it was interrupted.
local function settle(side, query, pass, outcome, started_ns, ended_ns, differing_rows)
  local sample = outcome --[[@as benchbox.Sample]]
  local problem = sample.problem
  if problem and problem.class == "interrupted" then return nil end
  sample.id, sample.iteration = query.id, math.max(pass, 0)
  if pass > 0 and request_log.is_wanted(side) then
    local due_s, latency_ms = (started_ns - side.measuring_since_ns) / 1e9, (sample.ns or ended_ns - started_ns) / 1e6
    local ending = request_log.ending(problem and problem.class or "ok", nil, 1, side.label)
    request_log.tell(side, ("%.6f,%.6f,%s,1,%s"):format(due_s, latency_ms, request_log.field(query.id), ending), 0)
  end
  last_ns[query] = problem and problem.class ~= "timeout" and 0 or sample.ns
  if not problem then return sample end
  sample.unanswered_ns = (problem.class == "timeout" or problem.class == "connection") and ended_ns - started_ns or nil
  sample.allowed = query.allowed[problem.class] and not problem.faulty
  if pass == 0 and not sample.allowed and (problem.class == "wrong_answer" or problem.faulty and query.expect) then
    side.verdicts[query.id] = { wrong = problem, judge = differing_rows and side.answers.judges[query.id] }
  end
  if not sample.allowed and last_reported[query] ~= problem.class then
    last_reported[query] = problem.class
    local text = ("query %s: %s%s"):format(query.id, protect.describe(problem), differing_rows or "")
    terminal.report("error", side:prefixed(text))
  end
  return sample
end

---@param side benchbox.Side
---@param index integer
---@param pass integer
---@param is_cold? boolean
---@return benchbox.Sample? sample Nil if the run cannot go on.
function sampling.take(side, index, pass, is_cold)
  if not begin(side, index, pass, is_cold) then return nil end
  local query, started_ns = side.executor.queries[index], clock.now_ns()
  local reads_values = pass == 0 and not is_cold
  local has_answer = reads_values and answers.has_answer(side, query)
  local keeper = has_answer and side.answers and kept_rows.keeper() or nil
  local outcome, digest = side.executor:run(index, math.max(pass, 0), reads_values, keeper)
  local differing_rows
  if keeper and digest then
    local text_columns = kept_rows.text_columns(outcome.details and outcome.details.types)
    outcome.problem, differing_rows = answers.take(
      side,
      query,
      { count = outcome.rows, digest = digest, text = keeper.text(), text_columns = text_columns }
    )
  end
  if digest and not outcome.problem then
    local judge = keeper and side.answers.judges[query.id]
    side.verdicts[query.id] = { inspected = true, digest = has_answer and digest or nil, judge = judge }
  end
  return settle(side, query, pass, outcome, started_ns, clock.now_ns(), differing_rows)
end

---Measured successes of one query with the same row count share all but their numbers.
---@param side benchbox.Side
---@param sample? benchbox.Sample
local function keep(side, sample)
  if not sample then return end
  local details = sample.details or {}
  local is_usual = not (sample.problem or details.server_ms or details.polls) and sample.retries == 0
  records.add(side.samples, sample, is_usual and sample.iteration > 0 and sample.rows .. " " .. sample.id or nil)
end

---@param side benchbox.Side
---@param index integer
---@param pass integer
function sampling.record(side, index, pass)
  local query = side.executor.queries[index]
  if not query then return end
  local failed_before = last_reported[query]
  local sample = sampling.take(side, index, pass)
  -- A long warm-up leaves only its first pass in the bundle, and each query's first failure.
  local is_news = sample and sample.problem and not sample.allowed and not failed_before
  if pass >= 0 or is_news then keep(side, sample) end
end

---@param side benchbox.Side
---@param index integer
function sampling.record_cold(side, index) keep(side, sampling.take(side, index, 0, true)) end

---@param side benchbox.Side
---@param done integer How many requests have been measured, over all passes.
---@return integer count How many of the next may run in one batch.
local function quick_stretch(side, done)
  local queries = side.executor.queries
  local left = side.run_spec.settings.iterations * #queries - done
  for ahead = 0, math.min(#queries, left) - 1 do
    local query = queries[(done + ahead) % #queries + 1]
    if query.block or query.on or (last_ns[query] or SLOW_NS) >= SLOW_NS then return ahead end
  end
  return left
end

---Runs all the passes of a side that need not make way for another, with its quick queries in batches.
---@param side benchbox.Side
---@param save fun()
---@return function? catch_up Records the last batch, which can wait until the probe is over.
function sampling.record_all(side, save)
  local queries, done = side.executor.queries, 0
  local total = side.run_spec.settings.iterations * #queries
  local function place_of(before) return before % #queries + 1, before // #queries + 1 end
  local function seed_own(index, pass) seed(side, index, pass) end
  local function record_batch(outcomes)
    for outcome, started_ns, ended_ns in outcomes do
      local index, pass = place_of(done)
      keep(side, settle(side, queries[index], pass, outcome, started_ns, ended_ns))
      done = done + 1
    end
  end
  while done < total and not (side.unreachable or interrupt.reason()) do
    save()
    -- An adapter's own kind of connection runs Lua for each statement in any case.
    local most = type(side.session.connection) == "userdata" and quick_stretch(side, done) or 0
    if most == 0 then
      sampling.record(side, place_of(done))
      done = done + 1
    elseif begin(side, place_of(done)) then
      local outcomes, count, ok = batches.run(side.executor.requests, done, most, seed_own)
      -- Later hooks must find the same ctx, wherever the batch began.
      local index, pass = place_of(done + count - 1)
      local last = queries[index]
      if not (last.before or last.params or last.run or last.after) then seed(side, index, pass) end
      side.executor.ctx.iteration = pass
      if ok and done + count == total then
        return function() record_batch(outcomes) end
      end
      record_batch(outcomes)
    end
  end
  return nil
end

return sampling
