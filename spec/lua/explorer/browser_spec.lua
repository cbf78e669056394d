-- Builds the sites, and reports each check of browser_checks.cjs as a spec. One Chromium runs them all.
local bundles = require("spec.lua.explorer.bundles")
local checks = require("spec.lua.explorer.checks")
local random = require("benchbox.random")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")

local HOSTILE = [[=cmd|"</script><img src=x onerror=alert(1)>,]] .. ("W"):rep(60)

---One sample gives no verdict.
local function twice(bundle)
  for index = 1, #bundle.queries do
    table.insert(bundle.queries, tables.merge(bundle.queries[index], { iter = 2 }))
  end
  return bundle
end

local function marked()
  local function side(id, place, digest)
    return twice(bundles.serial(id, place, {
      ["execution.interleaved"] = { group = "g", side = place },
      ["phases.validation.queries"] = { { id = "1", digest = digest } },
    }))
  end
  local second = side("second", 2, "bb")
  second.queries[2].status = "SKIPPED"
  return { side("first", 1, "aa"), second }
end

local function tour()
  local function on(day) return ("2026-03-%02dT10:00:00Z"):format(day) end
  local staged = bundles.load("load", 1000, 9)
  table.insert(staged.phases.throughput_test.stages, bundles.load("", 3000, 9).phases.throughput_test.stages[1])
  local list = {
    bundles.cloud("near", 1, "us-east-1", { ["run.timestamp"] = on(9) }),
    twice(bundles.serial("old", 1, { ["run.timestamp"] = on(1) })),
    twice(bundles.serial("new", 3, { ["run.timestamp"] = on(5) })),
    bundles.serial("lite", 2, { ["run.timestamp"] = on(3), ["platform.name"] = "SQLite" }),
    twice(bundles.serial("broken", 0.1, { ["run.timestamp"] = on(4), ["queries.22.status"] = "FAILED" })),
    staged,
  }
  for index = 1, 30 do
    list[#list + 1] =
      bundles.serial("ssb" .. index, index, { benchmark = { id = "ssb", name = "SSB", scale_factor = 10 } })
  end
  return list
end

local function hostile(id)
  return bundles.cloud(id, 1, HOSTILE .. id, {
    ["benchmark.name"] = HOSTILE,
    ["platform.name"] = HOSTILE,
    ["platform.version"] = "@" .. id,
    ["platform.storage.catalog_backend"] = HOSTILE,
    ["platform.raw_metadata.settings"] = { [HOSTILE] = HOSTILE .. id },
    ["config.variant"] = " +1",
    ["config.tags"] = { note = HOSTILE .. id },
    ["queries.1.id"] = HOSTILE,
    errors = { { phase = "teardown", message = HOSTILE } },
  })
end

local function real_runs(dir)
  local made = dir:sh([[set -e
    "$BENCHBOX" init
    run() { "$BENCHBOX" scenario.lua --set rows=1000 "$@"; }
    run -o real/a.json
    run --client-region us-east-1 --iterations 50 -o real/b.json
    run --vs sqlite --iterations 12 -o real/
    run --connections 1 --duration 1100ms -o real/
    run --connections 2 --requests 100 --rate 1000 -o real/
    run --connections 1 --requests 300 --vs sqlite -o real/
    "$BENCHBOX" compare real/a.json real/b.json --json >printed.json]])
  assert(made.status == 0, made.stderr)
end

describe("the Explorer's page #browser", function()
  local shared = shell.shared("bundles")
  local function why_skipped(name) return name:find("upstream") and not shared and "needs the shared bundles" end

  checks.report("browser_checks.cjs", function(dir)
    checks.build(dir, "tour", tour())
    checks.build(dir, "marked", marked())
    checks.build(dir, "hostile", { hostile("a"), hostile("b") })
    checks.build(dir, "spoiled", bundles.spoiled(random.new(6), 70))
    real_runs(dir)
    checks.build(dir, "real")
    if shared then
      dir:sh(("mkdir upstream && cp %s/*.json upstream"):format(shell.quote(shared)))
      checks.build(dir, "upstream")
    end
  end, why_skipped)
end)
