---The lines of --request-log, for those of a side's observers that want them.
local spreadsheet = require("benchbox.summary.spreadsheet")

local request_log = { field = spreadsheet.field }

---@param side benchbox.Side
---@return boolean
function request_log.is_wanted(side)
  for _, observer in ipairs(side.observers or {}) do
    if observer.requests then return true end
  end
  return false
end

---What follows a line's due time, latency, query and connection.
---@param outcome string
---@param group? string
---@param stage integer
---@param label? string The side's.
---@return string
function request_log.ending(outcome, group, stage, label)
  return ("%s,%s,%d,%s\n"):format(outcome, spreadsheet.field(group), stage, spreadsheet.field(label))
end

---@param side benchbox.Side
---@param lines string
---@param dropped integer Since the last call.
function request_log.tell(side, lines, dropped)
  for _, observer in ipairs((lines ~= "" or dropped > 0) and side.observers or {}) do
    if observer.requests then observer.requests(lines, dropped) end
  end
end

return request_log
