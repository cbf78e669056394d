---What is compiled into the executable.
local embedded = require("benchbox.embedded")

local built_ins = {}

---@param folder string Such as "adapters/".
---@return string[] names Of each NAME.lua and NAME/init.lua in it.
function built_ins.names(folder)
  local names = {}
  for _, file in ipairs(embedded.list(folder)) do
    names[#names + 1] = file:match("^(%a[%w_]*)%.lua$") or file:match("^(%a[%w_]*)/init%.lua$")
  end
  return names
end

---@return string[]
function built_ins.command_names() return built_ins.names("lua/benchbox/cli/commands/") end

return built_ins
