---What a run with --cold says was reset before its queries.
local cold = {}

local RESETS = {
  { "connections", "a new connection" },
  { "hooks", "a cold hook" },
  { "server_restarts", "a restart of the server" },
  { "page_cache_drops", "a drop of this machine's page cache" },
}

---@param result benchbox.Result
---@return string? done What came before every query. Nil unless the run was cold.
---@return string? undone What was not seen to.
function cold.describe(result)
  if not result.config.cold then return nil end
  local counts, done, undone = (result.phases.power_test or {}).cold or {}, {}, {}
  for _, reset in ipairs(RESETS) do
    local count = counts[reset[1]]
    table.insert(count and count == counts.connections and done or undone, reset[2])
  end
  return done[1] and table.concat(done, ", ") or "nothing", undone[1] and table.concat(undone, ", ")
end

return cold
