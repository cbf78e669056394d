---Samples what the server's sessions wait for during a load test, on the connection that did the set-up.
local ask = require("benchbox.run.evidence.ask")
local clock = require("benchbox.clock")
local evidence = require("benchbox.result.evidence")
local finally = require("benchbox.util.finally")
local json = require("benchbox.json")
local random = require("benchbox.random")
local shape = require("benchbox.run.evidence.shape")
local tables = require("benchbox.util.tables")
local threads = require("benchbox.threads")
local units = require("benchbox.util.units")

local waits = {}

local SHORTEST_PAUSE_SECONDS <const> = 0.2
local LONGEST_PAUSE_SECONDS <const> = 1
---The pause is this many times the quickest sample, so that many sessions do not make sampling costly.
local PAUSE_FACTOR <const> = 200
local SLOW_FIRST_SAMPLES <const> = 3
local NAP_SECONDS <const> = 0.05
local GLANCE_SECONDS <const> = 0.001

---@alias benchbox.WaitSample { unix_ns: integer, waits: benchbox.Wait[] }

---@param session benchbox.Session
---@param samples benchbox.WaitSample[]
---@param state { is_over?: boolean, is_asking?: boolean }
---@return benchbox.Lack? failure What ended it early.
local function keep_sampling(session, samples, state)
  local function sample(db) return shape.waits(session.adapter.waits(db)) end
  local jitter, pause, quickest = random.new(1), SHORTEST_PAUSE_SECONDS, math.huge
  while true do
    -- Uneven, so as not to fall into step with a rate.
    local due_ns = clock.now_ns() + pause * jitter:float(0.5, 1.5) * 1e9
    while not state.is_over and clock.now_ns() < due_ns do
      if not clock.sleep(math.min(NAP_SECONDS, math.max(due_ns - clock.now_ns(), 0) / 1e9)) then return nil end
    end
    if state.is_over then return nil end
    local unix_ns, started_ns = clock.unix_ns(), clock.now_ns()
    state.is_asking = true
    local found, failure = ask.within(session, sample)
    state.is_asking = false
    if not found then return failure end
    samples[#samples + 1] = { unix_ns = unix_ns, waits = found }
    quickest = math.min(quickest, (clock.now_ns() - started_ns) / 1e9)
    local fair_pause = #samples < SLOW_FIRST_SAMPLES and 0 or quickest * PAUSE_FACTOR
    pause = math.min(math.max(fair_pause, SHORTEST_PAUSE_SECONDS), LONGEST_PAUSE_SECONDS)
  end
end

---@param samples benchbox.WaitSample[]
---@param report benchbox.StageReport
---@return benchbox.Waits? waits Of the samples that fell inside its window.
local function sum_up(samples, report)
  local start_ns, all, seconds, count = units.parse_timestamp(report.timestamp), {}, {}, 0
  for _, sample in ipairs(samples) do
    local at_s = (sample.unix_ns - start_ns) / 1e9
    if at_s >= 0 and at_s * 1000 < report.duration_ms then
      if not seconds[1] or seconds[#seconds].second ~= math.floor(at_s) then
        seconds[#seconds + 1] = { second = math.floor(at_s), samples = 0, sums = {} }
      end
      local own = seconds[#seconds]
      count, own.samples = count + 1, own.samples + 1
      for _, wait in ipairs(sample.waits) do
        all[#all + 1], own.sums[wait.class] = wait, (own.sums[wait.class] or 0) + wait.sessions
      end
    end
  end
  if count == 0 then return nil end
  local series = tables.map(seconds, function(own)
    local classes = {}
    for class, sum in pairs(own.sums) do
      classes[class] = units.round(sum / own.samples, 3)
    end
    return { second = own.second, classes = classes }
  end)
  return { samples = count, events = evidence.mean_waits(all, count), series = json.array(series) }
end

---@param side benchbox.Side
---@param measure fun(stop: fun()): benchbox.StageReport It calls `stop` when its window has closed.
---@return benchbox.Waits
function waits.during(side, measure)
  local samples, state, report, failure = {}, {}, nil, nil
  local function stop()
    state.is_over = true
    -- The probe must not compete with a sample, and may need its connection.
    while state.is_asking do
      if not clock.sleep(GLANCE_SECONDS) then break end
    end
  end
  if not side.adapter.waits then
    measure(stop)
    return ask.not_told()
  end
  threads.interleave({
    function()
      local _ <close> = finally(function() state.is_over = true end)
      report = measure(stop)
    end,
    function() failure = keep_sampling(side.session, samples, state) end,
  }, function(work) work() end)
  local found = report and sum_up(samples, report)
  if not found then return failure or ask.unavailable("the test ended before the first sample") end
  return tables.merge(found, failure, { collection_status = failure and "partial" or "available" })
end

return waits
