---The lines of --request-log, which go to a side's observer.
local spreadsheet = require("benchbox.summary.spreadsheet")

local request_log = { field = spreadsheet.field }

---@param side benchbox.Side
---@return boolean
function request_log.is_wanted(side) return side.observer ~= nil and side.observer.requests ~= nil end

---What follows a line's due time, latency, query and connection.
---@param outcome string
---@param group? string
---@param stage integer
---@param label? string The side's.
---@return string
function request_log.ending(outcome, group, stage, label)
  return ("%s,%s,%d,%s\n"):format(outcome, spreadsheet.field(group), stage, spreadsheet.field(label))
end

---@param side benchbox.Side One that wants them.
---@param lines string
---@param dropped integer Since the last call.
function request_log.tell(side, lines, dropped)
  if lines ~= "" or dropped > 0 then side.observer.requests(lines, dropped) end
end

return request_log
