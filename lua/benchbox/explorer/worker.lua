---Runs on a thread of its own: receives paths, and answers for each with the parts of an entry, or why there is none.
local json = require("benchbox.json")
local marks = require("benchbox.explorer.marks")
local read_model = require("benchbox.explorer.read_model")
local reader = require("benchbox.result.read")
local record = require("benchbox.explorer.record")
local siblings = require("benchbox.explorer.siblings")
local site = require("benchbox.explorer.site")
local timeline = require("benchbox.explorer.timeline")

local COMPACT = { compact = true }

---@param result benchbox.Result
---@return string
local function packed_entry(result)
  local made = record.of(result)
  local parts =
    { made.result, made.cohort, marks.answers(made.profile), read_model.lines(made), siblings.of(made, result) }
  local history = json.encode(timeline.of(made, result), COMPACT)
  return ("s4s4s4"):pack(json.encode(parts, COMPACT), site.detail_script(made), history)
end

---One bundle's fault, of whatever kind, must not cost the site the others.
---@param file string
---@return string
local function answer_for(file)
  local result, message = reader.read(file, { public = true })
  if not result then return "-" .. message end
  local ok, outcome = pcall(packed_entry, result)
  if ok then return "+" .. outcome end
  return ("-%s: %s"):format(file, (tostring(outcome):gsub("^%S+:%d+: ", "a value cannot be stored: ")))
end

---@param channel benchbox.Channel
return function(channel)
  -- The heap is small and nearly all garbage, so collecting it less often saves time at little cost.
  collectgarbage("incremental", 400, 400)
  for file in (channel:receive() or ""):gmatch("([^\0]*)\0") do
    if not channel:send(answer_for(file)) then return end
  end
end
