---A run's labels. They never make two runs differ.
local tables = require("benchbox.util.tables")
local values = require("benchbox.result.values")

local tags = {}

---@alias benchbox.Tags table<string, string>

---An empty value takes a tag away, as it is what a shell gives for a variable that is not set.
---@param ... table<string, any>? Later ones win.
---@return benchbox.Tags? tags Nil if there are none.
function tags.settle(...)
  local settled = {}
  for name, value in pairs(tables.merge(...)) do
    settled[name] = values.text(value)
  end
  return next(settled) and settled or nil
end

---@param result benchbox.Result
---@return benchbox.Tags
function tags.of(result)
  local stated = result.config.tags -- Another tool's may be anything.
  return type(stated) == "table" and stated[1] == nil and tags.settle(stated) or {}
end

---@param list benchbox.Tags[] Of shards, or of repeated runs.
---@return benchbox.Tags? tags Where they disagree, a tag lists each value.
function tags.combine(list)
  local found, combined = {}, {}
  for _, own in ipairs(list) do
    for name, value in pairs(own) do
      found[name] = found[name] or {}
      tables.add_once(found[name], value)
      combined[name] = table.concat(found[name], ", ")
    end
  end
  return next(combined) and combined or nil
end

---@param own? benchbox.Tags
---@return string? text Nil if there are none.
function tags.describe(own)
  if not (own and next(own)) then return nil end
  return table.concat(tables.map(tables.sorted_keys(own), function(name) return name .. "=" .. own[name] end), "; ")
end

return tags
