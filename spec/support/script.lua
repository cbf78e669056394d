---Runs Lua in a process of its own, for what depends on the environment or on the state of a whole process.
local shell = require("spec.support.shell")

local script = {}

script.host_path = shell.benchbox_path:gsub("benchbox$", "spec-host")

---Gives what `source` prints, without the last newline. A variable that is false is removed.
function script.output(source, variables)
  local folder <close> = shell.folder()
  folder:write("script.lua", source)
  local exported, removed = {}, ""
  for name, value in pairs(variables or {}) do
    exported[name] = value or nil
    removed = removed .. (value and "" or " -u " .. name)
  end
  local result =
    shell.succeeded(folder:sh(("env%s %s script.lua"):format(removed, shell.quote(script.host_path)), exported))
  return (result.stdout:gsub("\n$", ""))
end

return script
