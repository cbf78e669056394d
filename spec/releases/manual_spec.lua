local json = require("benchbox.json")
local manual = require("spec.support.manual")
local postgres = require("spec.support.postgres")
local releases = require("spec.releases.releases")
local sample = require("spec.support.sample")
local shell = require("spec.support.shell")

---What each page takes for granted, and what would make it slow.
local function page_options(release)
  local function copy(name, to) return ("cp -r %s %s\n"):format(shell.quote(release:path(name)), to) end
  return {
    ["comparing.md"] = {
      before = copy("user/ping.lua", "scenario.lua")
        .. "for output in before.json after.json main-runs branch-runs; do benchbox scenario.lua -o $output; done",
      replace = { ["postgres://%a+/app"] = "sqlite", ["regression 10%%"] = "regression 100000%" },
    },
    ["conformance.md"] = {
      before = [[echo 'return { api = 1, name = "mine", extends = "sqlite", options = { host = {} } }' >my_adapter.lua]],
      replace = { ["conform %-p postgres"] = "conform --skip tpch -p postgres" },
    },
    ["tutorial.md"] = {
      replace = { ["orders = 50000"] = "orders = 5000", ["--explain"] = "--explain --iterations 10" },
    },
    ["traffic.md"] = { replace = { ['at = "100ms"'] = 'at = "10ms"' } },
    ["explorer.md"] = { before = copy("stored/bundles", "results") },
    ["hosting.md"] = {
      -- A host takes no run that is small enough to be quick.
      before = "mkdir -p results-repo/bundles; echo " .. shell.quote(json.encode(sample.bundle())) .. " >sample.json",
      replace = { ["benchbox tpch %-%-scale 1 %-o"] = "cp sample.json" },
    },
    ["load.md"] = { replace = { ["benchbox oltp"] = "benchbox oltp --scale 0.01" } },
    ["platforms.md"] = { small = true, replace = { ["benchbox oltp"] = "benchbox oltp --scale=0.01" } },
    ["privacy.md"] = { before = copy("stored/bundles/private.json", "private.json") },
    ["readme.md"] = { replace = { ["100000"] = "1000", ["connections 16"] = "connections 4" } },
  }
end

releases.describe("the manual's examples #postgres", function(release)
  local options_by_page = page_options(release)

  for _, page in ipairs(release:list("manual")) do
    if page ~= "files.md" then
      it("run in " .. page, function()
        local db <close> = postgres.database()
        local options = options_by_page[page] or {}
        options.replace = options.replace or {}
        options.replace["://me@localhost/bench"] = db.url:match("://.*")
        assert.is_true(manual.run(("spec/releases/%s/manual/%s"):format(release.version, page), options) > 0)
      end)
    end
  end
end)

releases.describe_one("0.1.0", "the manual's examples", function(release)
  it("run the SQL file in files.md, which has no command", function()
    local dir <close> = shell.folder()
    dir:write("orders.sql", shell.read(release:path("manual/files.md")):match("```sql\n(.-)```"))
    local bundle = json.decode(shell.succeeded(dir:benchbox({ "orders.sql", "-o", "-" })).stdout)
    assert.equal("revenue", bundle.queries[1].id)
    assert.same({ total = 6, passed = 6, failed = 0 }, bundle.summary.queries)
  end)
end)
