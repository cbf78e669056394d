---What the specs that report browser checks share.
local bundles = require("spec.lua.explorer.bundles")
local busted = require("busted")
local json = require("benchbox.json")
local shell = require("spec.support.shell")

local checks = {}

local FOLDER = shell.root .. "/spec/lua/explorer/"

---Builds sites/NAME from the folder NAME, after adding these bundles to it.
function checks.build(dir, name, list)
  bundles.write(dir, name, list or {})
  local built = dir:benchbox({ "explore", name, "-o", "sites/" .. name })
  assert(built.status == 0, built.stderr)
  return built
end

---Declares a spec for each check in `file`. They run once, on the sites that `build_sites(dir)` makes.
---`why_skipped(name)` may give a reason to skip one.
function checks.report(file, build_sites, why_skipped)
  local outcomes
  busted.lazy_setup(function()
    local dir <close> = shell.folder()
    build_sites(dir)
    local ran = dir:sh(shell.quote(os.getenv("BENCHBOX_TEST_NODE")) .. " " .. shell.quote(FOLDER .. file))
    outcomes = assert(json.decode(ran.stdout), ran.stderr)
  end)

  for name in shell.read(FOLDER .. file):gmatch('\ncheck%("(.-)"') do
    local reason = why_skipped and why_skipped(name)
    if reason then
      busted.pending(("%s (%s)"):format(name, reason))
    else
      busted.it(name, function() assert(outcomes[name] == true, outcomes[name]) end)
    end
  end
end

return checks
