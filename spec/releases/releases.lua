---The frozen releases: each folder beside this file that is named for a version.
local json = require("benchbox.json")
local shell = require("spec.support.shell")

local releases = {}

local function names_in(folder)
  local listing <close> = assert(io.popen("ls " .. shell.quote(folder)))
  local names = {}
  for name in listing:lines() do
    names[#names + 1] = name
  end
  assert(#names > 0, folder .. " is empty")
  return names
end

local Release = {}
Release.__index = Release

function Release:path(name) return ("%s/spec/releases/%s/%s"):format(shell.root, self.version, name) end

function Release:list(folder) return names_in(self:path(folder)) end

function Release:json(name) return assert(json.decode(shell.read(self:path(name)))) end

---A user's home as the release left it: their scenarios and adapters, bundles, profiles and salt.
function Release:home()
  local dir = shell.folder()
  local copied = dir:sh(
    [[set -e
    cp -r "$FROM"/user/* "$FROM"/scenarios "$FROM"/stored/bundles .
    install -D -m 600 "$FROM"/stored/submission_salt .benchbox/submission_salt
    install -D -m 600 "$FROM"/stored/profiles.ini .config/benchbox/profiles.ini]],
    { FROM = self:path("") }
  )
  assert(copied.status == 0, copied.stderr)
  return dir
end

---Declares the same specs for every release.
function releases.describe(title, declare)
  for _, version in ipairs(names_in("spec/releases")) do
    if version:find("^%d") then
      local release = setmetatable({ version = version }, Release)
      require("busted").describe(("release %s: %s"):format(version, title), function() declare(release) end)
    end
  end
end

return releases
