---Each query in turn on one connection; with several sides, in alternating rounds.
local answer = require("benchbox.scenario.answer")
local answers = require("benchbox.run.answers")
local clock = require("benchbox.clock")
local cold = require("benchbox.run.cold")
local collector = require("benchbox.run.collector")
local evidence = require("benchbox.run.evidence")
local exit = require("benchbox.util.exit")
local gaps = require("benchbox.result.gaps")
local interrupt = require("benchbox.interrupt")
local meter = require("benchbox.run.meter")
local metrics = require("benchbox.result.metrics")
local pauses = require("benchbox.pauses")
local plan = require("benchbox.run.load.plan")
local probe = require("benchbox.run.probe")
local progress = require("benchbox.run.progress")
local records = require("benchbox.util.records")
local sampling = require("benchbox.run.sampling")
local tables = require("benchbox.util.tables")
local turns = require("benchbox.run.turns")

local serial = {}

---Quick comparisons get more rounds than the least. The rule ignores the results, so it cannot bias the verdict.
local EXTRA_ROUNDS_NS <const> = 10000000000
local MOST_ROUNDS <const> = 200
local MOST_SAMPLES <const> = 250000
local REWARMING_NS <const> = 5000000
local MOST_REWARMINGS <const> = 50

---Whether each side must run all its queries before the next has a turn.
---@param sides benchbox.Side[]
---@return boolean
local function takes_whole_turns(sides)
  for _, side in ipairs(sides) do
    if turns.are_needed(side) or tables.pluck(side.executor.queries, "block")[1] then return true end
  end
  return #sides == 1 or meter.asks_server(sides[1])
end

---After an index is built, a lookup that does not use it is a fifth slower for its first few executions.
---The clock decides how often it is repeated, so the user's hooks run just once: the sides must stay in step.
---@param side benchbox.Side
---@param index integer
---@param pass integer
local function rewarm(side, index, pass)
  local runner, query, values = side.executor:of(index), side.executor.queries[index], nil
  local function drawn_once(ctx)
    values = values or table.pack(query.params(ctx))
    return table.unpack(values, 1, values.n)
  end
  runner:define(index, tables.merge(query, { params = query.params and drawn_once }))
  local until_ns = clock.now_ns() + REWARMING_NS
  for _ = 1, MOST_REWARMINGS do
    sampling.record(side, index, -pass)
    local would_call_hook = query.before or query.after or query.params and not values
    if would_call_hook or clock.now_ns() >= until_ns then break end
  end
  runner:define(index, query)
end

---@param side benchbox.Side
---@param pass integer
---@param save fun()
---@param unmetered? fun(work: function) If given, each read is first warmed again, through it.
local function run_queries(side, pass, save, unmetered)
  for index, query in ipairs(side.executor.queries) do
    if unmetered and answers.only_reads(side, query) then unmetered(function() rewarm(side, index, pass) end) end
    save()
    sampling.record(side, index, pass)
  end
end

---Among several sides, the server's metrics are read round each turn that is measured.
---@param side benchbox.Side
---@param is_metered boolean
---@param fn fun(unmetered: fun(work: function))
---@param warm? fun(): boolean
---@return boolean go_on
local function take_turn(side, is_metered, fn, warm)
  local ok = turns.within_variant(side, function()
    if warm and not warm() then return end
    local read_metrics, unmetered = nil, function(work) work() end
    if is_metered then
      side.noted, read_metrics, unmetered = {}, meter.start(side)
    end
    fn(unmetered)
    if read_metrics then
      local own = read_metrics(side.noted)
      side.metrics = metrics.add_up({ { metrics = side.metrics }, { metrics = own } }, false)
    end
    -- Not at the start, as a server may take a moment to read its configuration again.
    if side.observation_is_stale and side:revive() then side:observe() end
  end)
  return ok and not side.unreachable and not interrupt.reason()
end

---@param sides benchbox.Side[]
---@param pass integer
---@param save fun()
---@return boolean go_on
local function run_pass(sides, pass, save)
  local order, longest, in_turns = turns.order(sides, pass), 0, takes_whole_turns(sides)
  -- A change of schema empties plan caches, which is not the difference that is being measured.
  local is_cold = sides[1].has_restless_server and pass > 0 and sides[1].run_spec.settings.warmup.passes ~= 0
  local is_metered = pass > 0 and #sides > 1 and meter.asks_server(sides[1])
  for _, side in ipairs(order) do
    longest = math.max(longest, #side.executor.queries)
    local function run(unmetered) run_queries(side, pass, save, is_cold and unmetered or nil) end
    if in_turns and not take_turn(side, is_metered, run) then return false end
  end
  for index = 1, in_turns and 0 or longest do
    save()
    for _, side in ipairs(order) do
      sampling.record(side, index, pass)
    end
  end
  for _, side in ipairs(sides) do
    if side.unreachable then return false end
  end
  return not interrupt.reason()
end

---@param settings benchbox.Settings
---@param run fun(pass: integer): boolean
---@return boolean go_on
local function warm_up(settings, run)
  local passes, until_ns = 0, clock.now_ns() + (settings.warmup.seconds or 0) * 1e9
  while passes < (settings.warmup.passes or 0) or clock.now_ns() < until_ns do
    if not run(-passes) then return false end
    passes = passes + 1
  end
  return true
end

local function do_not_save() end

---@param sides benchbox.Side[]
---@param save fun()
---@return boolean complete
---@return function? catch_up Call it after the probe.
local function run_interleaved(sides, save)
  local settings, round, complete = sides[1].run_spec.settings, 0, true
  if #sides == 1 and not (sides[1].has_restless_server or settings.open_ended) then
    local catch_up
    complete = take_turn(sides[1], false, function() catch_up = sampling.record_all(sides[1], save) end)
    return complete, catch_up
  end
  local function wants_more()
    if round < settings.iterations then return true end
    local is_quick = clock.now_ns() - sides[1].measuring_since_ns < EXTRA_ROUNDS_NS
    return settings.open_ended and (round % 2 == 1 or round < MOST_ROUNDS and is_quick)
  end
  while complete and wants_more() do
    round = round + 1
    complete = run_pass(sides, round, save)
  end
  return complete
end

---Each side has two long turns, and warms up in each.
---@param sides benchbox.Side[]
---@param save fun()
---@return boolean complete
local function run_in_blocks(sides, save)
  local settings = sides[1].run_spec.settings
  local blocks = math.min(turns.BLOCKS, settings.iterations)
  for block = 1, blocks do
    for _, side in ipairs(turns.order(sides, block)) do
      local function run(pass, saving)
        run_queries(side, pass, saving)
        return not (side.unreachable or interrupt.reason())
      end
      local function measure()
        for pass = settings.iterations * (block - 1) // blocks + 1, settings.iterations * block // blocks do
          if not run(pass, save) then return end
        end
      end
      local function warm()
        return warm_up(settings, function(pass) return run(pass - (block - 1) * MOST_SAMPLES, do_not_save) end)
      end
      if not take_turn(side, meter.asks_server(side), measure, warm) then return false end
    end
  end
  return true
end

---A query's hot executions follow its cold one at once, as the next reset would cool them.
---@param sides benchbox.Side[] Just one.
---@param save fun()
---@param unmetered fun(work: function)
---@return boolean complete
local function run_from_cold(sides, save, unmetered)
  local side = sides[1]
  for index, query in ipairs(side.executor.queries) do
    save()
    progress.show("resetting for query " .. query.id, true)
    local is_reset
    unmetered(function()
      is_reset = not interrupt.reason() and side:revive() and side:attempt("cold", cold.reset, side)
      if is_reset then sampling.record_cold(side, index) end
    end)
    if not is_reset then return false end
    for pass = 1, side.run_spec.settings.iterations do
      sampling.record(side, index, pass)
    end
  end
  return not (side.unreachable or interrupt.reason())
end

---Refuses, before any work, a run whose bundle would be too large to read.
---@param sides benchbox.Side[]
function serial.check(sides)
  if sides[1].run_spec.settings.iterations > MOST_SAMPLES / #sides[1].executor.queries then
    exit.usage("a bundle holds at most %d executions; for more, use a load test with --requests", MOST_SAMPLES)
  end
end

---@param side benchbox.Side
---@return boolean
local function may_change_settings(side)
  for _, query in ipairs(side.executor.queries) do
    if query.before or query.run or side.adapter.dialect.is_setting(query.sql) then return true end
  end
  return false
end

---@param side benchbox.Side
---@param run_probe fun(): benchbox.ProbeResult
local function probe_links(side, run_probe)
  side.probe = run_probe()
  -- A variant's hook may have restarted the server since this side's last turn.
  if side.has_restless_server and side.session:state() == "lost" and not interrupt.reason() and side:ping() then
    side.probe = run_probe()
  end
  for name, target in pairs(side.targets) do
    target.probe = probe.run(side.executor:at(name))
  end
end

---@param sides benchbox.Side[]
---@param save benchbox.Save
---@return boolean complete
function serial.run(sides, save)
  local settings = sides[1].run_spec.settings
  for _, side in ipairs(sides) do
    side.samples = records.new("iteration", "ns")
    if side.observation_is_stale and not turns.are_needed(side) then side:observe() end
  end
  collector.calm()
  progress.wait_until(settings.start_at_ns)
  local complete = settings.in_blocks or warm_up(settings, function(pass) return run_pass(sides, pass, do_not_save) end)
  local finish_counting = complete and evidence.count_serial(sides)
  local read_metrics, unmetered
  if complete and #sides == 1 then
    read_metrics, unmetered = meter.start(sides[1])
  end
  local probes = tables.map(settings.link_probe and sides or {}, function(side) return probe.prepare(side.executor) end)
  local started_ns = clock.now_ns()
  for _, side in ipairs(complete and sides or {}) do
    side.durations_ns.measure, side.measuring_since_ns, side.noted = 0, started_ns, {}
  end
  local measure = settings.cold and run_from_cold or settings.in_blocks and run_in_blocks or run_interleaved
  local catch_up
  if complete then
    complete, catch_up = measure(sides, save, unmetered)
  end
  local ended_ns, paused = clock.now_ns(), pauses.since(started_ns)
  for index, run_probe in ipairs(probes) do
    probe_links(sides[index], run_probe)
  end
  if catch_up then catch_up() end
  for _, side in ipairs(sides[1].measuring_since_ns and sides or {}) do
    side.durations_ns.measure = ended_ns - started_ns
    side.outages, side.client_pauses = gaps.of(side.waits, started_ns), gaps.of(paused, started_ns)
  end
  if finish_counting then finish_counting() end
  for _, side in ipairs(sides[1].measuring_since_ns and sides or {}) do
    side.metrics = read_metrics and read_metrics(side.noted) or side.metrics or meter.list(side, side.noted)
    -- A query or its hooks may have changed a setting.
    if complete and side.adapter.settings and not turns.are_needed(side) and may_change_settings(side) then
      side:observe()
    end
    if complete then serial.check_remaining(side) end
  end
  return complete and not interrupt.reason()
end

---@param side benchbox.Side
---@return integer[] indexes Of the queries whose values are still to be checked.
function serial.unchecked(side)
  local timed_out = side:timed_out()
  return tables.map(side.executor.queries, function(query, index)
    local is_wanted = answer.needs_values(query.expect)
      or answers.is_wanted(side, query.id) and answers.only_reads(side, query)
    return is_wanted and not side.verdicts[query.id] and not timed_out[query.id] and index or nil
  end)
end

---Only a group knows where such a query runs, or with which values.
---@param side benchbox.Side
---@param query benchbox.ReadyQuery
---@return boolean
local function needs_its_group(side, query)
  for _, stage in ipairs(side.run_spec.settings.stages or {}) do
    for _, group in ipairs(stage.groups) do
      if plan.runs(stage, group, query.id) and (group.deferred or group.on and not query.on) then return true end
    end
  end
  return false
end

---Checks the values that no warm-up has seen, with one more execution. A write is never run an extra time.
---@param side benchbox.Side
function serial.check_remaining(side)
  local pending = tables.map(serial.unchecked(side), function(index)
    local query = side.executor.queries[index]
    return answers.only_reads(side, query) and not query.block and not needs_its_group(side, query) and index or nil
  end)
  if not pending[1] or interrupt.reason() then return end
  turns.within_variant(side, function()
    for _, index in ipairs(pending) do
      sampling.take(side, index, 0)
    end
  end)
end

return serial
