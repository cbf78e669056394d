---Where a connection's next request comes from, when that takes more than a draw by weight.
local clock = require("benchbox.clock")
local errors = require("benchbox.util.errors")
local serialize = require("benchbox.util.serialize")
local tables = require("benchbox.util.tables")

local sources = {}

---An abort wakes nobody.
local LONGEST_NAP_SECONDS <const> = 0.5
local DRAWN_CYCLES <const> = 64
---As in window.c: how long after the end a rate may still send what was due before it.
local CLOSING_GRACE_NS <const> = 50000000

---Gives the query's index and how long the request has waited already; or nothing, at the end.
---@alias benchbox.NextRequest fun(done: integer): integer?, integer?

---@param window benchbox.Window
---@param until_ns number
---@param nap? number Seconds.
---@return boolean reached False if the window was stopped first.
function sources.sleep_until(window, until_ns, nap)
  while not window:is_stopped() do
    local left = (until_ns - clock.now_ns()) / 1e9
    if left <= 0 then return true end
    clock.sleep(math.min(left, nap or LONGEST_NAP_SECONDS))
  end
  return false
end

---Follows the scenario's `stream` hook: once, or again and again until the window closes.
---@param executor benchbox.Executor
---@param repeats boolean
---@return fun(done: integer): integer?
function sources.stream(executor, repeats)
  local index_of = {}
  for index, query in ipairs(executor.queries) do
    index_of[query.id] = index
  end
  local function next_list()
    local chosen = {}
    for _, entry in ipairs(executor.definition.stream(executor.ctx) or {}) do
      local known = type(entry) == "table" and index_of[tostring(entry.id)]
      if not known and not executor.run_spec.settings.queries then
        errors.fault("each entry of a stream needs the id of a query")
      end
      chosen[#chosen + 1] = known and not executor.queries[known].is_elsewhere and entry or nil
    end
    return chosen
  end
  local list, position = next_list(), 0 -- Before the window opens.
  return function(done)
    executor.ctx.iteration = done
    if position == #list and repeats then
      list, position = next_list(), 0
    end
    position = position + 1
    local entry = list[position]
    local index = entry and index_of[tostring(entry.id)]
    if not index then return nil end
    -- Other SQL has another answer.
    local other = entry.sql and { sql = entry.sql, expect = false, run = false }
    executor:of(index):define(index, tables.merge(executor.queries[index], other))
    return index
  end
end

---@class benchbox.Seat
---@field executor benchbox.Executor
---@field window benchbox.Window
---@field group benchbox.Group
---@field thread integer

---@param seat benchbox.Seat
---@return number
local function length_ns(seat) return (seat.group.seconds or math.huge) * 1e9 end

---What is left of a cycle at a random moment. A long cycle is likelier to be under way than a short one.
---@param pacing benchbox.Pacing
---@return number
local function first_pause_ns(pacing)
  local ends_ns, cycle = { [0] = 0 }, 1
  for index = 1, DRAWN_CYCLES do
    local query = pacing.pick_by_weight()
    ends_ns[index] = ends_ns[index - 1] + pacing.think_ns(query) + pacing.keying_ns(query)
  end
  local point_ns = ends_ns[DRAWN_CYCLES] * pacing.random:float()
  while ends_ns[cycle] < point_ns do
    cycle = cycle + 1
  end
  return ends_ns[cycle] - point_ns
end

---The connection is one user, who pauses before and after each request.
---@param seat benchbox.Seat
---@param pacing benchbox.Pacing
---@param pick fun(done: integer): integer?
---@return benchbox.NextRequest
function sources.pausing(seat, pacing, pick)
  local first_ns, last = first_pause_ns(pacing), nil
  return function(done)
    local index = pick(done)
    if not index then return nil end
    local pause_ns = last and pacing.keying_ns(index) + pacing.think_ns(last) or first_ns
    last = index
    -- The end must not cut a pause short, or a rate's whole backlog would go out in the last moment.
    local due_ns, end_ns = clock.now_ns() + pause_ns, seat.window:start_ns() + length_ns(seat) + CLOSING_GRACE_NS
    return sources.sleep_until(seat.window, math.min(due_ns, end_ns)) and due_ns < end_ns and index or nil
  end
end

---The connection serves whichever of its thread's users is due first.
---@param seat benchbox.Seat
---@param pacing benchbox.Pacing
---@param crowd benchbox.Crowd
---@return benchbox.NextRequest
function sources.users(seat, pacing, crowd)
  local window, ctx, last_ns, user = seat.window, seat.executor.ctx, length_ns(seat), nil
  return function()
    local start_ns = window:start_ns()
    local free_ns = clock.now_ns() - start_ns
    if user then
      local following = pacing.pick()
      crowd:put(user, free_ns + pacing.think_ns(crowd.query[user]) + pacing.keying_ns(following), following)
      crowd:leave(user, ctx)
    end
    user = crowd:claim()
    -- A wait that the end cuts short is still a wait.
    while user and free_ns >= last_ns and crowd.due_ns[user] < last_ns and not seat.group.rate do
      local index = crowd.query[user] > 0 and crowd.query[user] or pacing.pick_by_weight()
      window:note_unanswered(index, seat.thread, math.floor(free_ns - crowd.due_ns[user]))
      user = crowd:claim()
    end
    local due_ns = user and crowd.due_ns[user] or last_ns
    if not sources.sleep_until(window, start_ns + math.min(due_ns, last_ns)) or due_ns >= last_ns then return nil end
    ---@cast user -nil
    if due_ns > free_ns and not seat.group.rate then
      window:note_lateness(seat.thread, math.floor(clock.now_ns() - start_ns - due_ns))
    end
    if crowd.query[user] == 0 then crowd.query[user] = pacing.pick() end
    crowd:enter(user, ctx)
    return crowd.query[user], math.floor(math.max(free_ns - due_ns, 0))
  end
end

---The connection runs what `ctx:defer` has queued. The values go to the statement, or follow the hook's own arguments.
---@param seat benchbox.Seat
---@return benchbox.NextRequest
function sources.deferred(seat)
  local executor, values = seat.executor, { n = 0 }
  for index, query in ipairs(executor.queries) do
    local own = query.run
        and { run = function(db, ctx) return query.run(db, ctx, table.unpack(values, 1, values.n)) end }
      or {
        params = function(ctx)
          if query.params then return query.params(ctx, table.unpack(values, 1, values.n)) end
          return table.unpack(values, 1, values.n)
        end,
      }
    executor.replacements[index] = tables.merge(query, own)
    executor:of(index):define(index, executor.replacements[index])
  end
  return function()
    local index, queued_ns, encoded = seat.window:take_deferred()
    if not index then return nil end
    values = serialize.decode(encoded)
    return index, clock.now_ns() - queued_ns
  end
end

return sources
