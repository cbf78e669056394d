---@meta benchbox.batch

---Internal: see benchbox.run.batches.
---@class benchbox.batch
local batch = {}

---Runs the queries in turn, pass after pass. It stops early after a tenth of a second, on a request to stop, on a
---connection that is lost or not native, and after a request that failed, was retried or has details.
---@param requests benchbox.Requests
---@param first integer How many requests came before, over all passes.
---@param count integer The most to run. It runs at least one.
---@param seed? fun(index: integer, pass: integer) Called before each request that has hooks.
---@return string timings For each request, four packed integers: when it began and ended, its time and its rows.
---@return benchbox.Outcome last Without those.
function batch.run(requests, first, count, seed) end

return batch
