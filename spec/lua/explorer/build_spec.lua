local bundles = require("spec.lua.explorer.bundles")
local fs = require("benchbox.fs")
local json = require("benchbox.json")
local random = require("benchbox.random")
local sample = require("spec.support.sample")
local shell = require("spec.support.shell")

local serial, explore, query = bundles.serial, bundles.explore, bundles.query

local function run_ids(dir)
  return query(dir, "SELECT group_concat(run_id) FROM (SELECT * FROM results ORDER BY run_id)")[1][1]
end

local function checksums(dir) return dir:sh("find site -type f | sort | xargs cksum").stdout end

describe("benchbox explore", function()
  it("names and skips each bad file", function()
    local dir <close> = shell.folder()
    local faults = {
      cut = { "", '{"version": "2.2", "run": {' },
      other = { "not a result bundle", '{"name": "package"}' },
      date = { "run.timestamp", json.encode(serial("date", 1, { ["run.timestamp"] = "2026-13-01" })) },
      era = { "run.timestamp", json.encode(serial("era", 1, { ["run.timestamp"] = "9999-01-01" })) },
      checks = { "validation.queries", json.encode(serial("checks", 1, { ["phases.validation.queries"] = 3 })) },
      limits = { "thresholds", json.encode(serial("limits", 1, { ["summary.thresholds"] = { 1 } })) },
      stage = { "connections", json.encode(bundles.load("stage", 10, 1, { connections = "many" })) },
      twice = {
        "id of its own",
        json.encode(bundles.load("twice", 10, 1, {
          ["queries.2"] = { id = "read", requests = 1, failed = 0, rows = 1, retries = 0, failures = json.array() },
        })),
      },
    }
    for name, fault in pairs(faults) do
      dir:write("in/" .. name .. ".json", fault[2])
    end
    local result = explore(dir, { serial("good", 1) })
    assert.same({ 0, "1 result, 8 files skipped. Open site/index.html\n" }, { result.status, result.stdout })
    for name, fault in pairs(faults) do
      assert.matches(("warning: skipped in/%s.json[^\n]*%s"):format(name, fault[1]), result.stderr)
    end
    assert.equal("good", run_ids(dir))
  end)

  it("takes or skips a bundle with any value in any place", function()
    local dir <close> = shell.folder()
    local list = bundles.spoiled(random.new(5), 200)
    local result = explore(dir, list)
    assert.equal(0, result.status, result.stderr)
    local kept, skipped =
      query(dir, "SELECT count(*) FROM results")[1][1], select(2, result.stderr:gsub("skipped in/", ""))
    assert.equal(#list, kept + skipped)
    assert.is_true(kept > 30 and skipped > 30)
    assert.is_nil(result.stderr:match("[^\n]*attempt to[^\n]*"))
  end)

  it("writes nothing when no file is usable", function()
    local dir <close> = shell.folder()
    dir:write("in/bad.json", "[]")
    assert.equal(1, explore(dir).status)
    assert.is_nil(fs.stat(dir.path .. "/site"))
    assert.equal(2, dir:benchbox({ "explore", "in" }).status)
  end)

  it("shows a run once, and names a copy whose measurements differ", function()
    local dir <close> = shell.folder()
    bundles.write(dir, "in/copy", { serial("a", 1, { ["export.anonymized"] = false }) })
    bundles.write(dir, "in/edited", { serial("a", 0.5) })
    local result = explore(dir, { serial("a", 1) })
    assert.matches("^1 result, 1 repeat left out, 1 file skipped", result.stdout)
    assert.matches("in/edited/a.json: it is the same run as in/a.json", result.stderr, 1, true)
    assert.same({ { 10.5 } }, query(dir, "SELECT min(median_ms) FROM query_results"))
  end)

  it("leaks nothing from a private bundle, nor its file's name", function()
    local dir <close> = shell.folder()
    local private = serial("a", 1, {
      ["export.anonymized"] = false,
      ["platform.raw_config"] = { host = "db.MARKER.example", user = "MARKERuser", password = "MARKERpass" },
      ["platform.raw_metadata.settings"] = { data_directory = "/home/MARKER/data", api_key = "MARKERkey" },
      ["platform.storage"] = { bucket = "MARKERbucket", staging_location = "s3://MARKERbucket/x" },
      ["platform.cloud"] = { account = "MARKERaccount" },
      ["environment.client_host"] = { hostname = "MARKERlaptop", machine_id = "MARKERmachine" },
      ["config.scenario_options"] = { token = "MARKERtoken", input = "/home/MARKER/rows.csv" },
      errors = { { phase = "teardown", message = "MARKERuser cannot reach db.MARKER.example at 10.9.8.7: kept" } },
    })
    dir:write("in/MARKER.json", json.encode(private))
    assert.equal(0, explore(dir).status)
    assert.equal("", dir:sh("grep -rliE 'MARKER[a-z./]|10\\.9\\.8\\.7' site --exclude-dir assets").stdout)
    assert.equal(0, dir:sh("grep -rq 'cannot reach.*kept' site/data").status)
  end)

  it("gives the same files for the same bundles", function()
    local dir <close> = shell.folder()
    explore(dir, { serial("a", 1), serial("b", 2), bundles.load("c", 100, 3) })
    local first = checksums(dir)
    assert.equal(0, dir:benchbox({ "explore", "in/c.json", "in/b.json", "in", "-o", "site/" }).status)
    assert.equal(first, checksums(dir))
  end)

  it("removes its own stale files on a rebuild, and no others", function()
    local dir <close> = shell.folder()
    explore(dir, { serial("a", 1), serial("b", 2) })
    local stale = "site/data/" .. query(dir, "SELECT result_id FROM results WHERE run_id = 'b'")[1][1] .. ".js"
    local theirs = {
      ["site/CNAME"] = "results.example",
      ["site/data/0123456789abcdef.js"] = "mine",
      ["site/data/kept.js"] = dir:read(stale),
      ["site/assets/logo.svg"] = "<svg/>",
    }
    for name, content in pairs(theirs) do
      dir:write(name, content)
    end
    os.remove(dir.path .. "/in/b.json")
    assert.equal(0, explore(dir).status)
    assert.equal("a", run_ids(dir))
    assert.is_nil(fs.stat(dir.path .. "/" .. stale))
    assert.same({ "CNAME", "assets", "data", "index.html", "results.sqlite" }, fs.list(dir.path .. "/site"))
    for name, content in pairs(theirs) do
      assert.equal(content, dir:read(name))
    end
  end)

  it("rewrites a result whose bundle has changed", function()
    local dir <close> = shell.folder()
    explore(dir, { serial("a", 1) })
    explore(dir, { serial("a", 2) })
    assert.equal(0, dir:benchbox({ "explore", "in", "-o", "fresh" }).status)
    assert.equal(0, dir:sh("diff -r site fresh").status)
  end)

  it("refuses to replace a file that it did not write", function()
    for _, name in ipairs({ "index.html", "results.sqlite", "assets/style.css", "data/index.js" }) do
      local dir <close> = shell.folder()
      dir:write("site/" .. name, "mine")
      local before, result = checksums(dir), explore(dir, { serial("a", 1) })
      assert.equal(1, result.status)
      assert.matches("site/" .. name .. " was not written by benchbox explore", result.stderr, 1, true)
      assert.equal(before, checksums(dir))
    end
  end)

  it("leaves the earlier site whole when it cannot finish", function()
    local dir <close> = shell.folder()
    explore(dir, { serial("a", 1) })
    local before = checksums(dir)
    bundles.write(dir, "in", { serial("b", 2) })
    local result = dir:sh([[trap "" XFSZ; ulimit -f 8; "$BENCHBOX" explore in -o site]])
    assert.equal(1, result.status)
    assert.matches("cannot write", result.stderr)
    assert.equal(before, checksums(dir))
  end)

  it("builds in the folder that holds the bundles, whatever its name", function()
    local dir <close> = shell.folder()
    bundles.write(dir, "file:a b?c", { sample.bundle() })
    for _ = 1, 2 do
      local result = dir:benchbox({ "explore", "file:a b?c", "-o", "file:a b?c" })
      assert.same({ "1 result. Open file:a b?c/index.html\n", "" }, { result.stdout, result.stderr })
    end
  end)
end)
