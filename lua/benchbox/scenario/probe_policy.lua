---Which statement the link probe times, and how often.
local adapters = require("benchbox.platform.adapter")
local tables = require("benchbox.util.tables")

local probe_policy = {}

---@type benchbox.ProbeSpec
local DEFAULT = { statement = "SELECT 1", samples = 5, timeout = 5 }

---@param ... benchbox.ProbeSpec|false Later ones win.
---@return benchbox.ProbeSpec
local function layer(...)
  local merged = {}
  for _, spec in ipairs({ ... }) do
    if spec and (spec.statement or spec.run) then
      merged.statement, merged.run = nil, nil
    end
    merged = tables.merge(merged, spec or nil)
  end
  return merged
end

---@param definition benchbox.Scenario
---@param adapter benchbox.Adapter
---@return benchbox.ProbeSpec chosen
---@return table? disclosure For config.link_probe, when it is not the adapter's own.
function probe_policy.choose(definition, adapter)
  local own, wanted = layer(DEFAULT, adapter.probe or false), definition.probe
  local chosen = layer(own, wanted or false, wanted and adapters.pick(wanted.platforms, adapter.lineage) or false)
  if chosen.statement == own.statement and chosen.run == own.run and chosen.samples == own.samples then
    return chosen
  end
  return chosen,
    { statement = chosen.statement, custom = chosen.run and true, samples = chosen.samples, standard = false }
end

return probe_policy
