---The stages of a load test: the command line, laid over each group, laid over its stage, laid over `load`.
local exit = require("benchbox.util.exit")
local system = require("benchbox.system")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")
local units = require("benchbox.util.units")

local plan = {}

---For each statement, without --timeout. A short load test has less.
plan.TIMEOUT_SECONDS = 600

local DEFAULT_DURATION_SECONDS <const> = 10
local LEAST_TIMEOUT_SECONDS <const> = 30
local MOST_DEFAULT_THREADS <const> = 16
local MOST_CONNECTIONS <const> = 100000
local MOST_USERS <const> = 10000000
local ROUNDING <const> = 1e-9

local FLAGS = { "connections", "threads", "duration", "requests", "rate", "users", "think" }
local NOT_FOR_DEFERRED = { "duration", "requests", "rate", "arrivals", "users", "think", "keying", "mix" }

---Connections that run one mix at one pace. A stage without `groups` has one, with no name.
---@class benchbox.Group
---@field name? string
---@field stage integer Its place among the scenario's stages.
---@field connections integer
---@field first_connection integer The number of the first, in the stage.
---@field threads integer
---@field seconds? number
---@field requests? integer This shard's share, as are `rate`, `ramp` and `users`.
---@field all_requests? integer
---@field rate? number A ramp's mean.
---@field ramp? { from: number, to: number }
---@field phase? number In a round: the share of a gap that is left before its first even arrival.
---@field poisson? boolean
---@field users? integer
---@field all_users? integer
---@field users_before integer In the stage's earlier groups, over all shards.
---@field think? benchbox.Pause|true True stands for the scenario's function, which cannot be sent to a thread.
---@field keying? benchbox.Pause|true
---@field deck? boolean
---@field per_request? boolean It connects for each request.
---@field queries? string[] Nil for all that are not deferred.
---@field on? string
---@field deferred? boolean
---@field prepared boolean
---@field timeout number

---@class benchbox.Stage
---@field groups benchbox.Group[]
---@field connections integer Of all groups.
---@field seconds? number The longest group's, if each has a duration.

---Later layers win, and `duration` and `requests` displace each other.
---@param ... benchbox.LoadSpec
---@return benchbox.GroupSpec
local function layer(...)
  local merged = {}
  for _, spec in ipairs({ ... }) do
    if spec.duration or spec.requests then
      merged.duration, merged.requests = nil, nil
    end
    merged = tables.merge(merged, spec)
  end
  return merged
end

---What the scenario says of one group.
---@param load? benchbox.LoadSpec
---@param number integer The stage's.
---@param name? string
---@return benchbox.GroupSpec
function plan.written(load, number, name)
  local stage = layer(load or {}, ((load or {}).stages or {})[number] or {})
  return layer(stage, (stage.groups or {})[name] or {})
end

---@param total? number
---@param shard { index: integer, count: integer }
---@param what string
---@return integer?
local function share_of(total, shard, what)
  if total and total < shard.count then exit.usage("there are fewer %s than shards", what) end
  return total and math.tointeger((total + shard.count - shard.index) // shard.count)
end

---@param spec benchbox.GroupSpec
---@param args table
---@param streams boolean
---@param shard { index: integer, count: integer }
---@return benchbox.Group
local function settle_group(spec, args, streams, shard)
  local users, rate = share_of(spec.users, shard, "users"), spec.rate
  local connections = math.tointeger(math.min(spec.connections or spec.threads or 1, users or math.huge)) or 1
  if connections > MOST_CONNECTIONS then exit.usage("one client makes at most %d connections", MOST_CONNECTIONS) end
  if (users or 0) > MOST_USERS then exit.usage("one client simulates at most %d users", MOST_USERS) end
  if streams and (users or spec.mix == "deck") then exit.usage("a 'stream' takes no 'users' and no 'mix'") end
  local ramp = type(rate) == "table" and { from = rate.from / shard.count, to = rate.to / shard.count } or nil
  local is_open = spec.requests or spec.deferred or streams and not ramp
  local seconds = units.seconds(spec.duration) or not is_open and DEFAULT_DURATION_SECONDS or nil
  if ramp and not seconds then exit.usage("a ramp needs a duration, not a number of requests") end
  if spec.arrivals == "poisson" and not (rate or args.find_rate) then exit.usage("'arrivals' needs a 'rate'") end
  -- A silent server must not hold a short test for ten minutes.
  local timeout = seconds and not streams and math.max(seconds, LEAST_TIMEOUT_SECONDS) or plan.TIMEOUT_SECONDS
  return {
    stage = 1,
    connections = connections,
    first_connection = 1,
    threads = math.tointeger(math.min(connections, spec.threads or math.min(system.cpu_count(), MOST_DEFAULT_THREADS))),
    seconds = seconds,
    requests = share_of(spec.requests, shard, "requests"),
    all_requests = math.tointeger(spec.requests),
    rate = ramp and (ramp.from + ramp.to) / 2 or type(rate) == "number" and rate / shard.count or nil,
    ramp = ramp,
    poisson = spec.arrivals == "poisson" or nil,
    users = users,
    all_users = math.tointeger(spec.users),
    users_before = 0,
    think = type(spec.think) == "function" or spec.think,
    keying = type(spec.keying) == "function" or spec.keying,
    deck = spec.mix == "deck" or nil,
    per_request = spec.connect == "per_request" or nil,
    queries = spec.queries and tables.map(spec.queries, function(id) return tostring(id) end),
    on = spec.on,
    deferred = spec.deferred,
    prepared = spec.prepared or false,
    timeout = args.timeout or math.min(timeout, plan.TIMEOUT_SECONDS),
  }
end

---@param groups benchbox.Group[]
---@return benchbox.Stage
function plan.stage_of(groups)
  local stage, is_timed = { groups = groups, connections = 0, seconds = 0 }, true
  for _, group in ipairs(groups) do
    stage.connections, stage.seconds =
      stage.connections + group.connections, math.max(stage.seconds, group.seconds or 0)
    is_timed = is_timed and (group.seconds or group.deferred) ~= nil
  end
  stage.seconds = is_timed and stage.seconds or nil
  return stage
end

---@param written benchbox.GroupSpec[]
---@param typed table<string, any>
---@param what string
local function warn_if_flattened(written, typed, what)
  for _, name in ipairs(tables.sorted_keys(typed)) do
    for _, spec in ipairs(written) do
      if spec[name] ~= written[1][name] then
        terminal.report("warning", ("the %s differ in '%s', but --%s makes them all the same"):format(what, name, name))
        break
      end
    end
  end
end

---@param load? benchbox.LoadSpec
---@param number integer
---@param typed table<string, any>
---@param args table
---@param streams boolean
---@param shard { index: integer, count: integer }
---@return benchbox.Stage
local function settle_stage(load, number, typed, args, streams, shard)
  local names, groups, paced = tables.sorted_keys(plan.written(load, number).groups or {}), {}, {}
  local connections, users = 0, 0
  for index = 1, math.max(#names, 1) do
    local written = plan.written(load, number, names[index])
    local spec = layer(written, typed)
    for _, key in ipairs(spec.deferred and NOT_FOR_DEFERRED or {}) do
      spec[key] = nil
    end
    local group = tables.merge(settle_group(spec, args, streams, shard), { name = names[index], stage = number })
    group.first_connection, group.users_before = connections + 1, users
    groups[index], paced[#paced + 1] = group, not spec.deferred and written or nil
    connections, users = connections + group.connections, users + (group.all_users or group.connections * shard.count)
  end
  if not paced[1] then exit.usage("every group is deferred, so nothing would be sent") end
  if number == 1 then warn_if_flattened(paced, typed, "groups") end
  return plan.stage_of(groups)
end

---@param args table
---@param load? benchbox.LoadSpec The scenario's.
---@param streams boolean
---@param shard { index: integer, count: integer }
---@return benchbox.Stage[]? stages Nil for a serial run.
function plan.settle(args, load, streams, shard)
  local typed = {}
  for _, name in ipairs(FLAGS) do
    typed[name] = args[name]
  end
  if typed.duration and typed.requests then exit.usage("give --duration or --requests, not both") end
  if not (next(typed) or load or args.find_rate) then
    local stray = args.shard and "--shard" or args.prepared ~= nil and "--prepared"
    if stray then exit.usage("%s is for a load test; add --connections or --duration", stray) end
    return nil
  end
  typed.prepared = args.prepared
  local written = tables.map(load and load.stages or { {} }, function(_, number) return plan.written(load, number) end)
  warn_if_flattened(written, typed, "stages")
  return tables.map(written, function(_, number) return settle_stage(load, number, typed, args, streams, shard) end)
end

---@param stages benchbox.Stage[]
---@return table<string, true> ids Of the queries that a deferred group runs.
function plan.deferred_in(stages)
  local ids = {}
  for _, stage in ipairs(stages) do
    for _, group in ipairs(stage.groups) do
      for _, id in ipairs(group.deferred and group.queries or {}) do
        ids[id] = true
      end
    end
  end
  return ids
end

---@param stage benchbox.Stage
---@param group benchbox.Group
---@param id string A query's.
---@return boolean
function plan.runs(stage, group, id)
  if group.queries then return tables.find(group.queries, id) ~= nil end
  return not plan.deferred_in({ stage })[id]
end

---Requests with fixed shares are dealt out to rounds one for each connection, so that none sits a round out.
---@param group benchbox.Group
---@return integer
local function batch_of(group) return (group.rate or group.users) and 1 or group.connections end

---@param stage benchbox.Stage
---@param wanted integer
---@return integer rounds Fewer, if there are not the requests for them.
function plan.rounds_for(stage, wanted)
  for _, group in ipairs(stage.groups) do
    if group.requests then wanted = math.min(wanted, math.max(group.requests // batch_of(group), 1)) end
  end
  return wanted
end

---One round's part of a stage.
---@param stage benchbox.Stage
---@param round integer
---@param rounds integer
---@return benchbox.Stage
function plan.slice(stage, round, rounds)
  return plan.stage_of(tables.map(stage.groups, function(group)
    local ramp, batch = group.ramp, batch_of(group)
    local function rate_after(done) return ramp and ramp.from + (ramp.to - ramp.from) * done / rounds end
    -- Were each round to open with a request, a slow rate would be many times what was asked for.
    local due_before = group.seconds
      and group.rate
      and (rate_after((round - 1) / 2) or group.rate) * group.seconds * (round - 1) / rounds
    return tables.merge(group, {
      phase = due_before and math.max(math.ceil(due_before - ROUNDING) - due_before, 0),
      seconds = group.seconds and group.seconds / rounds,
      requests = group.requests
        and (group.requests // batch + rounds - round) // rounds * batch
          + (round == rounds and group.requests % batch or 0),
      ramp = ramp and { from = rate_after(round - 1), to = rate_after(round) },
      rate = rate_after(round - 0.5),
    })
  end))
end

---The same traffic for a time. A ramp stays at its start, or near it.
---@param stage benchbox.Stage
---@param seconds number
---@return benchbox.Stage
function plan.warm_up(stage, seconds)
  return plan.stage_of(tables.map(stage.groups, function(group)
    local warming = tables.merge(group, { seconds = not group.deferred and seconds or nil })
    warming.rate = group.ramp and math.max(group.ramp.from, group.ramp.to / 100) or group.rate
    warming.requests, warming.ramp, warming.phase = nil, nil, nil
    return warming
  end))
end

return plan
