---Keeps the calls of all of the process's connections within a service's quota.
local clock = require("benchbox.clock")
local random = require("benchbox.random")

local budget = {}

---Budgets of one name and rate are one, in every thread. Time is cut into turns, and each call takes the next free one.
---@param name string
---@param per_second number Above 0.
---@param burst? integer How many calls may go at once after a lull; 1 unless given.
---@return fun(): number wait Call it before each request. Gives the seconds that it waited, and raises at the deadline.
function budget.new(name, per_second, burst)
  assert(per_second > 0, "a budget needs a rate above 0")
  local turn_ns = math.max(math.ceil(1e9 / per_second), 1)
  local take = random.counter(("budget %d %s"):format(turn_ns, name))
  return function()
    local now_ns, left = clock.now_ns(), clock.remaining()
    -- A turn after the deadline would go unused, and only delay the others.
    local turn = take(now_ns // turn_ns - (burst or 1) + 1, left and math.floor((now_ns + left * 1e9) / turn_ns))
    local seconds = turn and math.max(turn * turn_ns - now_ns, 0) / 1e9 or left + 1
    if seconds > 0 then assert(clock.sleep(seconds)) end
    return seconds
  end
end

return budget
