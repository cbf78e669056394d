---What History needs of a run: each query's time, or why it has none.
local json = require("benchbox.json")
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")

local timeline = {}

---@param record benchbox.Record
---@return table<string, boolean> ids
local function failed_queries(record)
  local failed = {}
  for _, row in ipairs(record.queries[#record.queries]) do
    failed[row.query_id] = row.failed > 0 or row.answer == "failed"
  end
  -- The profile also knows of what voids every query, such as a failed verification.
  for _, timing in ipairs(record.stages[1] and {} or record.profile.queries) do
    failed[timing.id] = failed[timing.id] or timing.failed == true
  end
  return failed
end

---A serial query does not depend on its neighbours, so it keeps its time when they are all that is wrong with the run.
---Under load, one query's failure makes the others quicker.
---@param record benchbox.Record
---@param result benchbox.Result
---@return table run `queries` holds pairs of an id and its median, "failed", "unmeasured" or "void".
function timeline.of(record, result)
  local failed, has_gaps = failed_queries(record), false
  local queries = tables.map(record.queries[#record.queries], function(row)
    local ms = (row.median_ms or 0) > 0 and units.significant(row.median_ms, 4)
    local outcome = failed[row.query_id] and "failed" or ms or "unmeasured"
    has_gaps = has_gaps or outcome ~= ms
    return { row.query_id, outcome }
  end)
  local has_data = ((result.phases.data_loading or {}).status or ""):upper() ~= "FAILED"
  local counts = not record.result.unranked_reason or has_gaps and has_data and not result.is_load
  for _, query in ipairs(counts and {} or queries) do
    query[2] = tonumber(query[2]) and "void" or query[2]
  end
  return { result_id = record.result.result_id, queries = json.array(queries) }
end

return timeline
