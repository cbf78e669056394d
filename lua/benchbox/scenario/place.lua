---Points a message at a line of the scenario.
local exit = require("benchbox.util.exit")
local script = require("benchbox.input.script")
local validate = require("benchbox.util.validate")

local place = {}

---A place in the scenario's text, for messages.
---@class benchbox.Place
---@field source benchbox.Source
---@field marks string[]
local Place = {}
Place.__index = Place

---@param source benchbox.Source
---@return benchbox.Place
function place.top(source) return setmetatable({ source = source, marks = {} }, Place) end

---@param key any
---@param mark? string A pattern, where the key itself is not what to look for.
---@return benchbox.Place
function Place:at(key, mark)
  local marks = { table.unpack(self.marks) }
  marks[#marks + 1] = mark or key and script.key_mark(key)
  return setmetatable({ source = self.source, marks = marks }, Place)
end

---@param format string
---@param ... any
function Place:refuse(format, ...)
  exit.usage("%s:%d: %s", self.source.path, script.find_line(self.source.text or "", self.marks), format:format(...))
end

---@param value any
---@param fields table<string, string>
---@param label string
function Place:check(value, fields, label)
  local complaint, key = validate.check(value, fields, label)
  if complaint then self:at(key):refuse("%s", complaint) end
end

return place
