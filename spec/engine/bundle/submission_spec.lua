local fs = require("benchbox.fs")
local json = require("benchbox.json")
local sample = require("spec.support.sample")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")

local function gate(dir, ...) return dir:benchbox({ "validate", "--submission", ... }) end
local function put(dir, name, changes) return dir:write(name, json.encode(sample.bundle(changes))) end

local function assert_refused(result, finding)
  assert.equal(1, result.status, result.stdout)
  assert.matches(finding, result.stderr, 1, true)
end

local function override(changes)
  local rules = { { rule = "scale-invariant", rule_version = "1" } }
  local fields =
    { rules = rules, reason = "indexed", evidence = "https://example.org/1", approver = "ann", expires = "2999-01-01" }
  return json.encode(sample.with(fields, changes))
end

describe("benchbox validate --submission", function()
  it("accepts a clean run, and says that it has no manifest", function()
    local dir <close> = shell.folder()
    put(dir, "b.json", { ["environment.client_link"] = sample.client_link() })
    assert.same(
      { status = 0, stdout = "b.json: valid for submission, with no manifest\n", stderr = "" },
      gate(dir, "b.json")
    )
    assert_refused(gate(dir, "--require-manifest", "b.json"), "manifest: is missing")
  end)

  for _, case in ipairs(require("spec.engine.bundle.refusals")) do
    it("refuses, echoing no leak: " .. case[1], function()
      local dir <close> = shell.folder()
      put(dir, "b.json", case[2])
      local result = gate(dir, "b.json")
      assert_refused(result, case[1])
      assert.not_matches("leak", result.stdout .. result.stderr)
    end)
  end

  it("lists every finding, and only warns of a long query", function()
    local dir <close> = shell.folder()
    put(dir, "b.json", { ["run.id"] = 1, ["summary.validation"] = "failed", ["config.token"] = "x" })
    assert.equal(3, select(2, gate(dir, "b.json").stderr:gsub("error:", "")))
    put(dir, "b.json", { ["queries.1.ms"] = 8e6 })
    local result = gate(dir, "b.json")
    assert.equal(0, result.status)
    assert.matches("warning: b.json: queries[0].ms: is over two hours", result.stderr, 1, true)
  end)

  it("refuses with --strict the paths that anonymizing leaves", function()
    local dir <close> = shell.folder()
    local paths =
      { "/tmp/leak", "in /OPT/leak", "/mnt/leak", "/private/leak", "D:/leak", "D:\\leak", "//a/leak", "\\\\a\\leak" }
    local others = { "/srv/x", "a/tmp/x", "/tmp", "10 // 3", "ab:/c" }
    local function notes(texts)
      return { ["summary.notes"] = tables.map(texts, function(text) return { message = text } end) }
    end
    put(dir, "b.json", notes(paths))
    assert.equal(0, gate(dir, "b.json").status)
    local result = gate(dir, "--strict", "b.json")
    assert.equal(#paths, select(2, result.stderr:gsub("error: [^\n]*local path", "")))
    assert.not_matches("leak", result.stderr)
    put(dir, "b.json", notes(others))
    assert.same("", gate(dir, "--strict", "b.json").stderr)
  end)

  it("doubts times that ignore the scale, until sound override files accept them", function()
    local dir <close> = shell.folder()
    put(dir, "r/a.json")
    put(dir, "r/b.json", { ["benchmark.scale_factor"] = 10 })
    assert_refused(gate(dir, "r"), "r/a.json: queries: scale-invariant")
    dir:write("r/a.override.json", override())
    for finding, changes in pairs({
      ["override.expires"] = { expires = "2001-01-01" },
      ["override.bundles"] = { bundles = { "a" } },
      ["override.rules[0]"] = { ["rules.1.rule_version"] = "2" },
      ["override: must hold"] = { approver = sample.ABSENT },
    }) do
      dir:write("r/b.override.json", override(changes))
      assert_refused(gate(dir, "r"), finding)
    end
    dir:write("r/b.override.json", override())
    assert.equal(0, gate(dir, "r").status)
  end)

  it("refuses bytes that other readers would take differently, and scans companions", function()
    local dir <close> = shell.folder()
    local text = shell.read(put(dir, "b.json"))
    dir:write("marked.json", "\u{FEFF}" .. text)
    dir:write("twice.json", '{"version": "/home/ann",' .. text:sub(2))
    dir:write("b.plans.json", '{"plan": "scan /home/ann/x"}')
    dir:sh("ln -s b.json link.json")
    assert_refused(gate(dir, "marked.json"), "byte-order mark")
    assert_refused(gate(dir, "twice.json"), "duplicate object key")
    assert_refused(gate(dir, "link.json"), "regular file")
    assert_refused(gate(dir, "b.json"), "plans.plan: holds")
  end)
end)

describe("benchbox submit", function()
  local function submit(dir, ...)
    put(
      dir,
      "run é.json",
      { ["platform.raw_config"] = { host = "db1", password = "pw" }, ["export.anonymized"] = false }
    )
    return dir:benchbox({ "submit", "run é.json", "-o", "out", ... })
  end

  it("packages an anonymized bundle with its manifest, which the gate accepts", function()
    local dir <close> = shell.folder()
    dir:write("run é.override.json", override())
    assert.equal(0, submit(dir, "--submitted-by", "Ann", "--funding", "grant", "--notes", "warm cache").status)
    assert.same({ "CONTRIBUTING.md", "bundle", "run é.manifest.json" }, fs.list(dir.path .. "/out"))
    assert.not_matches("db1", dir:read("out/bundle/run é.json"))
    local function hash(name) return dir:sh("sha256sum <" .. shell.quote("out/bundle/" .. name)).stdout:sub(1, 64) end
    local manifest = json.decode(dir:read("out/run é.manifest.json"))
    assert.matches("^%d+%-%d%d%-%d%dT[%d:]+%+00:00$", manifest.submitted_at)
    assert.same({
      bundle_file = "run é.json",
      bundle_hash = hash("run é.json"),
      companion_hashes = { ["run é.override.json"] = hash("run é.override.json") },
      submission_tool_version = "benchbox/" .. require("benchbox.system").version,
      submitted_at = manifest.submitted_at,
      submitted_by = "Ann",
      benchmark = "TPC-H",
      platform = "PostgreSQL",
      scale_factor = 1.0,
      phase = 2,
      submission_path = "PR-based",
      result_source = "community",
      funding = "grant",
      submission_notes = "warm cache",
    }, manifest)
    assert.equal("out/bundle/run é.json: valid for submission\n", gate(dir, "--require-manifest", "out").stdout)
  end)

  it("makes a package in which any later change shows", function()
    local dir <close> = shell.folder()
    submit(dir)
    local original = dir:read("out/run é.manifest.json")
    for finding, changes in pairs({
      ["manifest.bundle_file"] = { bundle_file = "../other.json" },
      ["manifest.companion_hashes"] = { companion_hashes = { ["../x.json"] = "00" } },
      ["manifest.result_source"] = { result_source = "vendor" },
      ["manifest.funding"] = { funding = "lottery" },
      ["manifest.submission_notes"] = { submission_notes = ("é"):rep(501) },
    }) do
      dir:write("out/run é.manifest.json", json.encode(sample.with(json.decode(original), changes)))
      assert_refused(gate(dir, "out"), finding)
    end
    dir:write("out/run é.manifest.json", original)
    dir:write("out/bundle/run é.json", (dir:read("out/bundle/run é.json"):gsub("10%.5", "9.5")))
    assert_refused(gate(dir, "out"), "manifest.bundle_hash")
  end)

  it("writes nothing when the package would be refused", function()
    local dir <close> = shell.folder()
    assert_refused(submit(dir, "--notes", "see /home/ann/notes"), "manifest.submission_notes")
    put(dir, "unchecked.json", { ["summary.validation"] = "not_validated" })
    assert_refused(dir:benchbox({ "submit", "unchecked.json", "-o", "out" }), "summary.validation")
    assert.is_nil(fs.stat(dir.path .. "/out"))
  end)
end)
