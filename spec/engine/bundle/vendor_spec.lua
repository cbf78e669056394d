local fs = require("benchbox.fs")
local json = require("benchbox.json")
local sample = require("spec.support.sample")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")

local DECLARED = "--plan-tier paid --self-run --vendor-notice-date 2026-01-05 --vendor-notice-ref CASE-81"

local function on(name, changes) return tables.merge({ ["platform.name"] = name }, changes) end

local function submit(dir, changes, flags)
  dir:write("b.json", json.encode(sample.bundle(changes)))
  fs.remove_tree(dir.path .. "/out")
  return dir:sh('"$BENCHBOX" submit b.json -o out ' .. flags)
end

local function manifest_in(dir) return json.decode(dir:read("out/b.manifest.json")) end

---The places that lines with this label name.
local function places(result, label)
  local found = {}
  for place in result.stderr:gmatch(label .. ": %S*b%.json: ([%w_.]+): ") do
    found[#found + 1] = place
  end
  return table.concat(found, " ")
end

describe("what a vendor's service needs declared #slow", function()
  local ALL, PERMISSION = "manifest.plan_tier manifest.vendor_notice manifest.self_run", "manifest.vendor_permission"

  for title, case in pairs({
    Snowflake = { on("Snowflake"), "", ALL },
    BigQuery = { on("Google Big Query"), "", ALL },
    Databricks = { on("Databricks"), "", ALL },
    ["an adapter that extends one"] = { { ["platform.lineage"] = { "mine", "snowflake" } }, "", ALL },
    ["a tier that says nothing"] = { on("Snowflake"), DECLARED .. " --plan-tier unspecified", "manifest.plan_tier" },
    ["free-trial funding"] = { {}, "--funding free-trial", PERMISSION },
    ["the bundle's own funding"] = { { ["provenance.funding"] = "free-trial" }, "--funding grant", PERMISSION },
    ["a free plan"] = { {}, "--plan-tier free", PERMISSION },
    ["a trial"] = { {}, "--plan-tier trial", PERMISSION },
    ["a preview"] = { on("Snowflake"), DECLARED .. " --preview-feature x", PERMISSION },
    ["a preview of Databricks"] = {
      on("Databricks"),
      DECLARED .. " --preview-feature x --vendor-permission P-1",
      "manifest.preview_features",
    },
    ["a run for another"] = { on("BigQuery", { provenance = { self_run = false } }), DECLARED, "manifest.self_run" },
    ["a lone shard"] = { { ["config.shard"] = { index = 2, count = 2 } }, "", "config.shard" },
    Redshift = { on("Redshift"), DECLARED, "platform.name" },
    Athena = { on("Athena"), "", "platform.name" },
    ["ClickHouse Cloud"] = { on("ClickHouse Cloud"), "", "platform.name" },
  }) do
    it("is a warning, and a refusal with --strict: " .. title, function()
      local dir <close> = shell.folder()
      local refused = submit(dir, case[1], case[2] .. " --strict")
      assert.same({ 1, case[3] }, { refused.status, places(refused, "error") })
      assert.is_nil(fs.stat(dir.path .. "/out"))
      local warned = submit(dir, case[1], case[2])
      assert.same({ 0, case[3] }, { warned.status, places(warned, "warning") })
      warned, refused =
        dir:sh('"$BENCHBOX" validate --submission out'), dir:sh('"$BENCHBOX" validate --submission --strict out')
      assert.same({ 0, case[3] }, { warned.status, places(warned, "warning") })
      assert.same({ 1, case[3] }, { refused.status, places(refused, "error") })
    end)
  end

  it("is never attested for the user, who is told the flags and warned of the terms", function()
    local dir <close> = shell.folder()
    local result = submit(dir, on("Snowflake"), "--funding free-trial")
    for field, flag in pairs({
      plan_tier = "--plan-tier",
      self_run = "--self-run",
      vendor_notice = "--vendor-notice-date and --vendor-notice-ref",
      vendor_permission = "--vendor-permission",
    }) do
      assert.is_nil(manifest_in(dir)[field])
      assert.matches(flag, result.stderr, 1, true)
    end
    assert.matches("warning: [^\n]*terms of service may restrict publishing", result.stderr)
  end)

  it("is written as given", function()
    local dir <close> = shell.folder()
    local more =
      " --strict --preview-feature 'fast joins' --preview-feature b --vendor-permission https://example.org/7"
    local result = submit(dir, on("Snowflake"), DECLARED .. more)
    assert.equal(0, result.status, result.stderr)
    local manifest = manifest_in(dir)
    assert.same({ "paid", true }, { manifest.plan_tier, manifest.self_run })
    assert.same({ sent_on = "2026-01-05", reference = "CASE-81" }, manifest.vendor_notice)
    assert.same({ "fast joins", "b" }, manifest.preview_features)
    assert.equal("https://example.org/7", manifest.vendor_permission)
  end)

  it("is nothing for a server of your own", function()
    local dir <close> = shell.folder()
    assert.equal(0, submit(dir, on("ClickHouse"), "--strict").status)
  end)

  it("holds nothing private", function()
    local dir <close> = shell.folder()
    for _, text in ipairs({
      "/home/leak/letter.pdf",
      "https://example.org/?token=leak",
      "leak@acme.example",
      "https://example.org/7 and /home/leak/letter.pdf",
      "https://example.org/?from=leak@acme.example",
      "https://example.org/?from=leak%40acme.example",
    }) do
      local result = submit(
        dir,
        {},
        ("--vendor-permission '%s' --vendor-notice-date 2026-01-05 --vendor-notice-ref '%s'"):format(text, text)
      )
      assert.equal(1, result.status)
      assert.matches("manifest.vendor_permission", result.stderr, 1, true)
      assert.matches("manifest.vendor_notice.reference", result.stderr, 1, true)
      assert.not_matches("leak", result.stderr)
    end
  end)

  it("refuses a flag that says nothing true", function()
    local dir <close> = shell.folder()
    for flags, message in pairs({
      ["--vendor-notice-ref A"] = "go together",
      ["--vendor-notice-date 2026-01-05"] = "go together",
      ["--vendor-notice-ref A --vendor-notice-date 2026-02-30"] = "takes a date",
      ["--vendor-notice-ref A --vendor-notice-date today"] = "takes a date",
      ["--vendor-notice-ref A --vendor-notice-date 2200-01-01"] = "in the future",
      ["--vendor-permission ' '"] = "cannot be empty",
    }) do
      local result = submit(dir, {}, flags)
      assert.equal(2, result.status)
      assert.matches(message, result.stderr, 1, true)
    end
  end)

  it("must have the right form in a manifest that another tool wrote", function()
    local dir <close> = shell.folder()
    submit(dir, {}, "")
    local original = manifest_in(dir)
    for field, value in pairs({
      plan_tier = "gold",
      self_run = "yes",
      vendor_notice = { sent_on = "5 May", reference = "A" },
      vendor_permission = "",
      preview_features = "x",
    }) do
      dir:write("out/b.manifest.json", json.encode(sample.with(sample.copy(original), { [field] = value })))
      assert.equal("manifest." .. field, places(dir:sh('"$BENCHBOX" validate --submission --strict out'), "error"))
    end
  end)
end)
