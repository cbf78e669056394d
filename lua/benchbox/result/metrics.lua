---A scenario's own figures, as a bundle holds them, and how those of rounds and shards add up.
local distribution = require("benchbox.result.distribution")
local json = require("benchbox.json")
local tables = require("benchbox.util.tables")

local metrics = {}

---@class benchbox.Metric
---@field name string
---@field kind "count"|"distribution"|"sql"|"value"
---@field value? number|lightuserdata Null if it was not measured. A distribution's median.
---@field unit? string
---@field better? "higher"|"lower"
---@field headline? boolean
---@field adds_up? boolean Of the kinds `sql` and `value`: the whole is the sum of its parts.
---@field count? integer This and the rest are of a distribution.
---@field sum? number
---@field min? number
---@field max? number
---@field values? number[]
---@field counts? integer[]

---@param name string
---@param spec benchbox.MetricSpec
---@param found? number|benchbox.Distribution
---@return benchbox.Metric
function metrics.entry(name, spec, found)
  local entry = {
    name = name,
    kind = spec.kind or spec.sql and "sql" or "value",
    value = type(found) == "number" and found or json.null,
    unit = spec.unit,
    better = spec.better,
    headline = spec.headline or nil,
    adds_up = spec.delta or spec.merge == "sum" or nil,
  }
  return tables.merge(entry, type(found) == "table" and distribution.describe(found) or nil)
end

---@param specs table<string, benchbox.MetricSpec>
---@return boolean
function metrics.ask_server(specs)
  for _, spec in pairs(specs) do
    if spec.sql then return true end
  end
  return false
end

---@param parts benchbox.Metric[] Of one name.
---@param in_shards boolean
---@return benchbox.Metric
local function add(parts, in_shards)
  local first = parts[1]
  if first.kind == "distribution" then
    local values = distribution.new()
    for _, part in ipairs(parts) do
      distribution.add(values, distribution.of(part))
    end
    return metrics.entry(first.name, first --[[@as benchbox.MetricSpec]], values)
  end
  -- Only the first shard reads the server, which sees the work of all.
  if first.kind == "sql" and (in_shards or not first.adds_up) then return in_shards and first or parts[#parts] end
  ---@type number|false
  local sum = (first.kind == "count" or first.adds_up or false) and 0
  for _, part in ipairs(parts) do
    sum = sum and type(part.value) == "number" and sum + part.value
  end
  return tables.merge(first, { value = sum or json.null })
end

---@param holders { metrics?: benchbox.Metric[] }[] Rounds or shards.
---@param in_shards boolean
---@return benchbox.Metric[]?
function metrics.add_up(holders, in_shards)
  local lists = tables.pluck(holders, "metrics")
  local function total_of(first)
    local parts = tables.map(lists, function(list) return list[tables.find(tables.pluck(list, "name"), first.name)] end)
    -- A shard that was killed has none, and the sum of the rest would pass for the whole.
    if in_shards and #parts < #holders and first.kind ~= "sql" then
      return tables.merge(metrics.entry(first.name, first), { adds_up = first.adds_up })
    end
    return add(parts, in_shards)
  end
  return lists[1] and json.array(tables.map(lists[1], total_of))
end

---@param list? benchbox.Metric[]
---@return benchbox.Metric[]? list Without what is there only for adding up.
function metrics.brief(list)
  return list
    and json.array(tables.map(list, function(metric)
      local brief = tables.merge(metric)
      brief.values, brief.counts, brief.sum = nil, nil, nil
      return brief
    end))
end

return metrics
