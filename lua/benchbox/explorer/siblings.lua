---Names the runs that one comparison or sweep made on one platform. They differ on purpose, so none is another's repeat.
local labels = require("benchbox.compare.labels")
local tables = require("benchbox.util.tables")
local values = require("benchbox.result.values")

local siblings = {}

---@class benchbox.Sibling
---@field key string Shared by the runs that must be told apart.
---@field facts [string, string][] What may do that, the most telling first: a key and its text.

---@param record benchbox.Record
---@param result benchbox.Result
---@return benchbox.Sibling?
function siblings.of(record, result)
  local row, run, facts = record.result, record.profile, {}
  local sweep = type(result.execution.sweep) == "table" and result.execution.sweep or {}
  local group, swept = values.text(sweep.group) or run.group, values.text(sweep.name)
  if not group then return nil end
  local function add(key, prefix, value)
    facts[#facts + 1] = values.text(value) and { key, prefix .. values.text(value) } or nil
  end
  local is_letter = labels.is_letter(row.interleaved_side, run)
  if swept then
    add("swept", swept .. "=", type(result.platform.config) == "table" and result.platform.config[swept] or nil)
  end
  if not is_letter then add("label", "", row.interleaved_side) end
  for _, name in ipairs(tables.sorted_keys(run.traits.settings)) do
    add("setting " .. name, name .. "=", run.traits.settings[name])
  end
  if swept then add("place", swept .. " no. ", sweep.place) end
  add("side", "side ", is_letter and row.interleaved_side or run.side)
  return { key = values.text({ group, row.platform_name, row.variant or "" }), facts = facts }
end

---@param sibling benchbox.Sibling
---@param fact [string, string]
---@return boolean
local function states(sibling, fact)
  for _, own in ipairs(sibling.facts) do
    if own[1] == fact[1] then return own[2] == fact[2] end
  end
  return false
end

---Gives a `side_name` to each run that has siblings: the facts that set it apart from them.
---@param entries benchbox.Entry[] Of one cohort.
function siblings.name(entries)
  local by_key = {}
  for _, sibling in ipairs(tables.pluck(entries, "sibling")) do
    by_key[sibling.key] = by_key[sibling.key] or {}
    table.insert(by_key[sibling.key], sibling)
  end
  for _, entry in ipairs(entries) do
    local texts, rivals = {}, entry.sibling and by_key[entry.sibling.key] or {}
    for _, fact in ipairs(entry.sibling and entry.sibling.facts or {}) do
      local alike = tables.map(rivals, function(rival) return states(rival, fact) and rival or nil end)
      texts[#texts + 1], rivals = #alike < #rivals and fact[2] or nil, alike
    end
    entry.result.side_name = texts[1] and table.concat(texts, ", ")
  end
end

return siblings
