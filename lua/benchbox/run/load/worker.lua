---One thread of a group in a load test, which holds some of its connections.
local capture = require("benchbox.run.evidence.capture")
local clock = require("benchbox.clock")
local collector = require("benchbox.run.collector")
local contexts = require("benchbox.run.context")
local crowds = require("benchbox.run.load.crowd")
local executors = require("benchbox.run.executor")
local participant = require("benchbox.run.load.participant")
local pipeline = require("benchbox.db.pipeline")
local probe = require("benchbox.run.probe")
local protect = require("benchbox.util.protect")
local readings = require("benchbox.run.evidence.readings")
local serialize = require("benchbox.util.serialize")
local tables = require("benchbox.util.tables")
local threads = require("benchbox.threads")
local windows = require("benchbox.window")
local worker_loop = require("benchbox.run.load.worker_loop")

---@type benchbox.Executor[]
local own = {}
---@type benchbox.Crowd?
local crowd
---@type benchbox.Round, table<benchbox.Executor, benchbox.Participant>, benchbox.Window[]
local round, participants, held

---@type table<string, fun(order: table): any>
local actions = {}

---The users are dealt round the connections, and so round their threads.
---@param group benchbox.Group
---@param thread integer
---@param shard { index: integer, count: integer }
---@return benchbox.Crowd
local function crowd_of(group, thread, shard)
  local count = #own * (group.users // group.connections)
  count = count + (group.users % group.connections - thread + group.threads) // group.threads
  return crowds.new(count, function(user)
    local in_group = (user - 1) // #own * group.connections + (user - 1) % #own * group.threads + thread
    return group.users_before + (in_group - 1) * shard.count + shard.index
  end)
end

---One at a time, so as not to overflow the server's queue of new connections.
function actions.connect(order)
  local shard, group = order.run_spec.settings.shard, order.group
  math.randomseed(order.run_spec.settings.seed, shard.index << 32 | group.first_connection + order.thread - 1)
  for place = order.thread, group.connections, group.threads do
    local number = group.first_connection + place - 1
    local executor = executors.new(
      order.run_spec,
      number,
      { on = group.on, only = order.ids, timeout = group.timeout, prepared = group.prepared }
    )
    executor.ctx.stream = (number - 1) * shard.count + shard.index
    executor.ctx.user = group.users_before + (place - 1) * shard.count + shard.index
    own[#own + 1] = executor
    local ok, problem = executor:connect()
    if problem and problem.class == "connection" and order.patient then ok = executor:keep_connecting() end
    if problem and not ok then
      problem.message = ("connection %d of %d: %s"):format(place, group.connections, problem.message)
      error(problem)
    end
  end
  crowd = group.users and crowd_of(group, order.thread, shard)
  local states = order.states and serialize.decode(order.states[order.thread])
  if crowd and states then crowd.states = states end
  for place, state in ipairs(not crowd and states or {}) do
    own[place].ctx.state = tables.merge(state, own[place].ctx.state) -- A session hook's are of the new connection.
  end
  return own[1].prepared
end

function actions.states()
  return contexts.pack_states(
    crowd and crowd.states or tables.map(own, function(executor) return executor.ctx.state end)
  )
end

---The first warm-up execution of each query named, with its values read, while no other connection runs.
function actions.inspect(order)
  local executor, verdicts = own[1], {}
  executor.ctx.random:seed(executor.ctx.seed, "inspection", executor.ctx.shard)
  for _, index in ipairs(order.indexes) do
    local query, problem = executor.queries[index], executor:run(index, 0, true).problem
    local is_wrong = problem and (problem.class == "wrong_answer" and not query.allowed.wrong_answer or problem.faulty)
    verdicts[query.id] = not problem and { inspected = true } or is_wrong and { wrong = problem } or nil
    if not executor:revive() then error(problem) end
  end
  return verdicts
end

---Any failure but the scenario's own will show again, and be counted, in the measurement.
function actions.warm_up(order)
  threads.interleave(own, function(executor)
    local ctx = executor.ctx
    ctx.random:seed(ctx.seed, order.draw, ctx.shard, ctx.connection)
    for pass = 1, order.passes do
      for index, query in ipairs(executor.queries) do
        local is_done = pass == 1 and order.thread == 1 and executor == own[1] and tables.find(order.inspected, index)
        if query.weight > 0 and not is_done then
          local problem = executor:run(index, 0).problem
          if problem and (problem.faulty or problem.lasting or problem.class == "interrupted") then error(problem) end
          if not executor:revive() then error(problem) end
        end
      end
    end
  end)
end

---All that can be done before the window opens. `windows` has each group's, and `queues` the deferred queries'.
function actions.prepare(order)
  held = tables.map(order.windows, windows.hold)
  local tally, index_of = participant.new_tally(#own[1].queries), {}
  for index, query in ipairs(own[1].queries) do
    index_of[query.id] = index
  end
  local function abort(problem)
    tally.fault = tally.fault or problem
    for _, window in ipairs(held) do
      window:abort()
    end
  end
  local function queue(id, queued_ns, values)
    if order.queues[id] then held[order.queues[id]]:defer(index_of[id], queued_ns, values) end
  end
  round = {
    window = held[order.position],
    group = order.group,
    thread = order.thread,
    draw = order.draw,
    tally = tally,
    crowd = crowd,
    abort = abort,
  }
  participants = {}
  for _, executor in ipairs(own) do
    executor.journal.noted, executor.journal.queue = tally.noted, queue
    participants[executor] = participant.new(executor, round)
  end
  collector.calm()
end

---@param member benchbox.Participant
local function take_part(member)
  if member.join() then member.stream.requests = round.window:drive(round.thread, member) end
end

function actions.drive()
  local cpu_before_ns = clock.cpu_ns("thread")
  threads.interleave(own, function(executor)
    local ok, problem = protect.call(take_part, participants[executor])
    if not ok and problem.class ~= "interrupted" then round.abort(problem) end
  end)
  round.tally.cpu_ns = clock.cpu_ns("thread") - cpu_before_ns
  for _, executor in ipairs(own) do
    executor.journal.noted, executor.journal.queue = nil, nil
    round.tally.pipelines = pipeline.how_both(round.tally.pipelines, executor:pipelines())
    for _, peer in pairs(executor.peers) do
      round.tally.partly_prepared = round.tally.partly_prepared or peer.session:ran_unprepared()
    end
  end
  for _, window in ipairs(held) do
    window:close()
  end
  return round.tally
end

function actions.wind_down()
  threads.interleave(own, function(executor)
    if executor.session.wind_down then executor.session.wind_down() end
  end)
end

function actions.observe(order) return own[1]:at(order.on):observe() end

function actions.count(order) return readings.on_thread(own, order.step) end

function actions.capture(order) return capture.on_thread(own[1], order.step) end

function actions.probe(order) return probe.run(own[1]:at(order.on)) end

return worker_loop(actions, function()
  threads.interleave(own, function(executor) executor:close() end)
end)
