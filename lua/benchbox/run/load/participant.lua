---One connection's part in a window of a load test: how it picks its requests, and what it does when one fails.
local clock = require("benchbox.clock")
local errors = require("benchbox.util.errors")
local measurements = require("benchbox.result.measurements")
local pacing_of = require("benchbox.run.load.pacing")
local random = require("benchbox.random")
local sources = require("benchbox.run.load.sources")
local streams = require("benchbox.result.streams")
local tables = require("benchbox.util.tables")

local participant = {}

local RECONNECT_SECONDS <const> = 30

---What a thread's connections add up between them. Plain data.
---@class benchbox.ThreadTally
---@field failures table<string, benchbox.FailureCount>[] By query, then by class.
---@field reconnects integer
---@field skipped integer
---@field abandoned integer Connections that stayed lost.
---@field outages benchbox.Span[]
---@field streams benchbox.Stream[]
---@field noted benchbox.Noted
---@field pipelines? string
---@field partly_prepared? boolean
---@field fault? benchbox.Error What ended the window early.
---@field cpu_ns? integer

---@param query_count integer
---@return benchbox.ThreadTally
function participant.new_tally(query_count)
  local tally = { failures = {}, reconnects = 0, skipped = 0, abandoned = 0, outages = {}, streams = {}, noted = {} }
  for index = 1, query_count do
    tally.failures[index] = {}
  end
  return tally
end

---What the request loop in C is given.
---@class benchbox.Participant
---@field requests benchbox.Requests
---@field connection integer
---@field mix benchbox.Random Picks the queries by weight.
---@field next? fun(done: integer): integer?, benchbox.Requests?, integer? Picks them instead. Also gives where the query runs, and how long it has waited.
---@field quota? integer
---@field stream benchbox.Stream
---@field succeed? fun(index: integer, latency_ns: integer, rows: integer) Only with `next`.
---@field fail fun(index: integer, problem: benchbox.Error): integer, boolean, boolean Gives the position of its class, whether no answer came, and whether the connection is lost.
---@field join fun(): boolean Whether it is connected, and so can be driven.
---@field reconnect fun(index: integer): boolean

---What the connections of a thread share in one window.
---@class benchbox.Round
---@field window benchbox.Window
---@field group benchbox.Group
---@field thread integer
---@field draw string Names the random values of this window.
---@field tally benchbox.ThreadTally
---@field crowd? benchbox.Crowd
---@field abort fun(problem: benchbox.Error) Ends every window of the stage.

---@param executor benchbox.Executor
---@param round benchbox.Round
---@param mix benchbox.Random
---@return benchbox.NextRequest? next Nil if the loop can do without.
local function source_for(executor, round, mix)
  local group, ctx = round.group, executor.ctx
  local seat = { executor = executor, window = round.window, group = group, thread = round.thread }
  if group.deferred then return sources.deferred(seat) end
  local pacing = pacing_of.new(executor, group, mix)
  if round.crowd then
    if ctx.connection == group.first_connection + round.thread - 1 then
      round.crowd:begin(ctx, pacing, { ctx.seed, round.draw })
    end
    return sources.users(seat, pacing, round.crowd)
  end
  local stream = executor.definition.stream and sources.stream(executor, (group.seconds or group.requests) ~= nil)
  if pacing.has_pauses then return sources.pausing(seat, pacing, stream or pacing.pick) end
  return stream
    or (pacing.pick ~= pacing.pick_by_weight or group.per_request or executor.has_queries_elsewhere) and pacing.pick
    or nil
end

---@param executor benchbox.Executor
---@param round benchbox.Round
---@return benchbox.Participant
function participant.new(executor, round)
  local ctx, group, tally = executor.ctx, round.group, round.tally
  ctx.random:seed(ctx.seed, round.draw, ctx.shard, ctx.connection)
  local mix = random.new(ctx.seed, "mix", round.draw, ctx.shard, ctx.connection)
  local stream = { connection = ctx.connection, requests = 0 } ---@type benchbox.Stream
  tally.streams[#tally.streams + 1] = stream

  ---The request itself is never sent again: a write may have been made.
  local function revive(peer)
    local left = group.seconds and group.seconds - (clock.now_ns() - round.window:start_ns()) / 1e9
    local usable, outage = peer:revive(math.max(left or RECONNECT_SECONDS, 0))
    local counter = usable and "reconnects" or "abandoned"
    tally[counter], tally.outages[#tally.outages + 1] = tally[counter] + 1, outage
    stream.has_failed = stream.has_failed or not usable
    return usable
  end

  ---The end of a warm-up may have left it no time to connect again.
  local function join()
    if executor.session:state() ~= "lost" then return true end
    return sources.sleep_until(round.window, round.window:start_ns()) and revive(executor)
  end

  local function fail(index, problem)
    local failures, class, allowed = tally.failures[index], problem.class, executor.queries[index].allowed
    local position = tables.find(errors.CLASSES, class) or #errors.CLASSES
    if class == "interrupted" then return position, false, false end
    failures[class] = failures[class]
      or measurements.describe(problem, { class = class, count = 0, allowed = allowed[class] })
    failures[class].count = failures[class].count + 1
    stream.has_failed = stream.has_failed or not allowed[class]
    if problem.skipped then tally.skipped = tally.skipped + 1 end
    if problem.faulty or problem.lasting then round.abort(problem) end
    local is_lost = not group.per_request and executor:of(index).session:state() == "lost"
    return position, class == "timeout" or class == "connection", is_lost
  end

  local source = source_for(executor, round, mix)
  local function next_request(done)
    if group.per_request then executor:disconnect_all_until_used() end
    local index, waited_ns = assert(source)(done)
    return index, index and executor:of(index).requests, waited_ns
  end

  local is_one_pass = executor.definition.stream and not (group.seconds or group.requests or group.deferred)
  local is_timed = is_one_pass and group.connections * executor.run_spec.settings.shard.count <= streams.MOST_TIMED

  -- Fixed shares, so that the same seed gives the same requests however the threads are scheduled.
  local place = ctx.connection - group.first_connection + 1
  local share = group.requests and (group.requests + group.connections - place) // group.connections
  return {
    requests = executor.requests,
    connection = ctx.connection,
    mix = mix,
    next = source and next_request,
    quota = not group.rate and share or nil,
    stream = stream,
    succeed = is_timed and streams.timer(stream, executor.queries) or nil,
    fail = fail,
    join = join,
    reconnect = function(index) return revive(executor:of(index)) end,
  }
end

return participant
