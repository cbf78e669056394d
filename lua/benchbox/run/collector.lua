---Keeps Lua's collector out of the measurements.
local collector = {}

local STEP_MULTIPLIER <const> = 8
local STEP_SIZE_LOG2 <const> = 10

---Call it before measuring. No cycle then begins until the heap has doubled, and it goes in steps of microseconds;
---with Lua's own settings, a large heap is swept in a burst of many milliseconds.
function collector.calm()
  collectgarbage("incremental", 200, STEP_MULTIPLIER, STEP_SIZE_LOG2)
  collectgarbage()
end

return collector
