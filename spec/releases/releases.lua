---The frozen releases: each folder beside this file that is named for a version.
local fs = require("benchbox.fs")
local json = require("benchbox.json")
local shell = require("spec.support.shell")

local releases = {}

local Release = {}
Release.__index = Release

---A release holds only what is new in it, and has the rest from the one before.
function Release:path(name)
  local path = ("%s/%s"):format(self.folder, name)
  return fs.stat(path) and path or assert(self.previous, "no release has " .. name):path(name)
end

function Release:list(folder)
  local names = assert(fs.list(self:path(folder)))
  assert(names[1], folder .. " is empty")
  return names
end

function Release:json(name) return assert(json.decode(shell.read(self:path(name)))) end

---A user's home as the release left it: their scenarios and adapters, bundles, profiles and salt.
function Release:home()
  local dir = shell.folder()
  local copied = dir:sh(
    [[set -e
    cp -r "$OWN"/* "$SCENARIOS" "$STORED"/bundles .
    install -D -m 600 "$STORED"/submission_salt .benchbox/submission_salt
    install -D -m 600 "$STORED"/profiles.ini .config/benchbox/profiles.ini]],
    { OWN = self:path("user"), SCENARIOS = self:path("scenarios"), STORED = self:path("stored") }
  )
  assert(copied.status == 0, copied.stderr)
  return dir
end

local all = {}
for index, folder in ipairs(assert(fs.glob(shell.root .. "/spec/releases/[0-9]*"))) do
  all[index] = setmetatable({ version = folder:match("[^/]+$"), folder = folder, previous = all[index - 1] }, Release)
end

---The quick specs have the first release alone.
local function declare_for(release, title, declare)
  local name = ("release %s: %s%s"):format(release.version, title, release.previous and " #slow" or "")
  require("busted").describe(name, function() declare(release) end)
end

---Declares the same specs for every release.
function releases.describe(title, declare)
  for _, release in ipairs(all) do
    declare_for(release, title, declare)
  end
end

---Declares specs for what one release brought.
function releases.describe_one(version, title, declare)
  for _, release in ipairs(all) do
    if release.version == version then return declare_for(release, title, declare) end
  end
  error("there is no release " .. version)
end

return releases
