---Stretches of a measurement in which the server could not be reached, or the client stood still.
local json = require("benchbox.json")
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")

local gaps = {}

---@alias benchbox.Span { from_ns: number, to_ns: number } On the monotonic clock.
---@alias benchbox.Gap { at_s: number, duration_s: number } From the start of the measurement.

---Joins those that overlap.
---@param spans benchbox.Span[]
---@param start_ns number
---@return benchbox.Gap[]? gaps Nil for none.
function gaps.of(spans, start_ns)
  ---@type benchbox.Span[]
  local sorted = tables.map(spans, function(span) return span.to_ns > start_ns and span or nil end)
  table.sort(sorted, function(a, b) return a.from_ns < b.from_ns end)
  local joined = {}
  for _, span in ipairs(sorted) do
    local last = joined[#joined]
    if last and span.from_ns <= last.to_ns then
      last.to_ns = math.max(last.to_ns, span.to_ns)
    else
      joined[#joined + 1] = { from_ns = math.max(span.from_ns, start_ns), to_ns = span.to_ns }
    end
  end
  local function seconds(nanoseconds) return units.round(nanoseconds / 1e9, 3) end
  local function gap_of(span)
    return { at_s = seconds(span.from_ns - start_ns), duration_s = seconds(span.to_ns - span.from_ns) }
  end
  return joined[1] and json.array(tables.map(joined, gap_of))
end

---@param holders table[] Rounds or shards.
---@param field string
---@param offsets_s number[] When each began.
---@return benchbox.Gap[]?
function gaps.overlay(holders, field, offsets_s)
  local spans = {}
  for index, holder in ipairs(holders) do
    for _, gap in ipairs(holder[field] or {}) do
      local from_ns = (gap.at_s + offsets_s[index]) * 1e9
      spans[#spans + 1] = { from_ns = from_ns, to_ns = from_ns + gap.duration_s * 1e9 }
    end
  end
  return gaps.of(spans, 0)
end

return gaps
