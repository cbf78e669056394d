---Named sets of platform options, in the user's config folder.
local exit = require("benchbox.util.exit")
local ini = require("benchbox.input.ini")
local suggest = require("benchbox.util.suggest")
local tables = require("benchbox.util.tables")

local profiles = {}

---@return string
function profiles.path()
  local root = os.getenv("XDG_CONFIG_HOME")
  if not root or root == "" then root = (os.getenv("HOME") or "/nonexistent") .. "/.config" end
  return root .. "/benchbox/profiles.ini"
end

---@param name string
---@return table<string, string> options `platform` among them, if the profile names one.
function profiles.read(name)
  local path = profiles.path()
  local all, message = ini.read(path, { what = "profiles file" })
  if name:find("[:=@]") and not (all and all[name]) then
    exit.usage("a profile is the name of a section of %s; a URL follows -p", path)
  end
  if not all then exit.usage("cannot use the profile '%s': %s", name, message) end
  ---@cast all -nil
  if not all[name] then
    exit.usage("%s has no profile '%s'; %s", path, name, suggest.hint(name, tables.sorted_keys(all)))
  end
  return all[name]
end

return profiles
