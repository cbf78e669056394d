---The simulated users of one thread. A user is a few entries in arrays, and takes a connection only for a request.
local random = require("benchbox.random")

local crowd = {}

---Cycles drawn to spread the users' starts.
local LEAST_CYCLES <const>, MOST_CYCLES <const> = 1000, 20000

---@class benchbox.Crowd
---@field package number_of fun(user: integer): integer Gives its `ctx.user`.
---@field states table<integer, table> They last from window to window.
---@field package count integer
---@field package seeds any[]
---@field package randoms table<integer, benchbox.Random>
---@field package heap integer[] The users that hold no connection, with the first to be due on top.
---@field due_ns table<integer, number> From the window's start.
---@field query table<integer, integer> Each one's next.
local Crowd = {}
Crowd.__index = Crowd

---@param count integer
---@param number_of fun(user: integer): integer
---@return benchbox.Crowd
function crowd.new(count, number_of) return setmetatable({ count = count, number_of = number_of, states = {} }, Crowd) end

---@param user integer
---@param due_ns number
---@param query integer
function Crowd:put(user, due_ns, query)
  local heap, due = self.heap, self.due_ns
  due[user], self.query[user] = due_ns, query
  local place = #heap + 1
  while place > 1 and due[heap[place // 2]] > due_ns do
    heap[place], place = heap[place // 2], place // 2
  end
  heap[place] = user
end

---Each free connection claims the first user that is due, and waits for it. Whoever puts an earlier one back is
---free too and claims it, so no user waits while a connection sleeps.
---@return integer? user
function Crowd:claim()
  local heap, due = self.heap, self.due_ns
  local first, last = heap[1], table.remove(heap)
  local place, size = 1, #heap
  if size == 0 then return first end
  while place * 2 <= size do
    local child = place * 2
    if child < size and due[heap[child + 1]] < due[heap[child]] then child = child + 1 end
    if due[heap[child]] >= due[last] then break end
    heap[place], place = heap[child], child
  end
  heap[place] = last
  return first
end

---Makes `ctx` the user's.
---@param user integer
---@param ctx benchbox.Context
function Crowd:enter(user, ctx)
  ctx.user = self.number_of(user)
  if self.randoms[user] then
    ctx.random:copy_from(self.randoms[user])
  else
    ctx.random:seed("user", ctx.user, table.unpack(self.seeds))
  end
  self.states[user] = self.states[user] or {}
  ctx.state = self.states[user]
end

---@param user integer
---@param ctx benchbox.Context
function Crowd:leave(user, ctx)
  self.randoms[user] = self.randoms[user] or random.new()
  self.randoms[user]:copy_from(ctx.random)
end

---Starts everyone at a random point of their cycle. The points are spread over drawn cycles laid end to end, as a
---long cycle is likelier to be under way than a short one; otherwise the test would open with a rush.
---@param ctx benchbox.Context
---@param pacing benchbox.Pacing
---@param seeds any[] For the users' random values.
function Crowd:begin(ctx, pacing, seeds)
  self.seeds, self.randoms, self.heap, self.due_ns, self.query = seeds, {}, {}, {}, {}
  local ends_ns, keyed, total_ns = {}, {}, 0
  for index = 1, pacing.has_pauses and math.max(LEAST_CYCLES, math.min(self.count, MOST_CYCLES)) or 0 do
    local user = (index - 1) % self.count + 1
    self:enter(user, ctx)
    ctx.random:seed("cycle", index, ctx.user, table.unpack(seeds))
    local think_ns, following = pacing.think_ns(pacing.pick_by_weight()), pacing.pick_by_weight()
    local keying_ns = pacing.keying_ns(following)
    total_ns = total_ns + think_ns + keying_ns
    -- A query with long keying is likelier to be the one under way, so it stays with its cycle.
    ends_ns[index], keyed[index] = total_ns, pacing.has_keying and following or 0
  end
  local cycle = 1
  for user = 1, self.count do
    local point_ns = total_ns * (user - 1 + pacing.random:float()) / self.count
    while ends_ns[cycle + 1] and ends_ns[cycle] < point_ns do
      cycle = cycle + 1
    end
    self:put(user, (ends_ns[cycle] or 0) - point_ns, keyed[cycle] or 0)
  end
end

return crowd
