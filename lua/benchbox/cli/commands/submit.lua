local bundle = require("benchbox.bundle")
local crypto = require("benchbox.crypto")
local exit = require("benchbox.util.exit")
local finally = require("benchbox.util.finally")
local fs = require("benchbox.fs")
local json = require("benchbox.json")
local output = require("benchbox.run.output")
local reader = require("benchbox.result.read")
local streams = require("benchbox.result.streams")
local submission = require("benchbox.run.submission")
local system = require("benchbox.system")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")
local units = require("benchbox.util.units")

local FUNDING = { "employer", "personal", "free-trial", "vendor-sponsored", "grant", "unspecified" }
local PLAN_TIERS = { "paid", "free", "trial", "unspecified" }

---Somewhere it is already that much later than UTC.
local LATEST_ZONE_SECONDS <const> = 14 * 3600

local TERMS = "a vendor's licence or terms of service may restrict publishing benchmark results; read them first"

local INSTRUCTIONS = [[
# Submitting this result

1. Read the files here. They are anonymized, but query ids, table names and settings are as you wrote them.
2. Check that the vendor's licence or terms of service let you publish benchmark results.
3. Copy the files in `bundle/` and the `.manifest.json` file into one folder of the results repository.
   For the BenchBox project that is `results-data/bundles/`, on the `published-results` branch.
   No file there may have the same name; if one has, rename your bundle and package it again.
4. Run `benchbox validate --submission --require-manifest` on that folder, with `--strict` for the BenchBox project.
5. Open a pull request.

Do not edit or reformat the bundle: the manifest holds its SHA-256.
]]

---@return string
local function git_user_name()
  local git <close> = io.popen("git config user.name 2>/dev/null")
  return git and git:read("l") or ""
end

---@param date string
local function check_notice_date(date)
  local unix_ns = units.parse_timestamp(date .. "T00:00:00Z")
  local seconds = unix_ns and unix_ns // 1000000000
  if not seconds or os.date("!%Y-%m-%d", seconds) ~= date then
    exit.usage("--vendor-notice-date takes a date, such as 2026-03-31")
  end
  if seconds > os.time() + LATEST_ZONE_SECONDS then
    exit.usage("--vendor-notice-date is in the future; it is the day on which you sent the notice")
  end
end

---Only the submitter can attest these, so none has a default.
---@param args table
---@return table fields Of the manifest.
local function attestations(args)
  local date, reference = args.vendor_notice_date, args.vendor_notice_ref
  if (date == nil) ~= (reference == nil) then exit.usage("--vendor-notice-date and --vendor-notice-ref go together") end
  if date then check_notice_date(date) end
  for flag, texts in pairs({
    ["--vendor-notice-ref"] = { reference },
    ["--vendor-permission"] = { args.vendor_permission },
    ["--preview-feature"] = args.preview_feature,
  }) do
    for _, text in ipairs(texts) do
      if not text:find("%S") then exit.usage("%s cannot be empty", flag) end
    end
  end
  return {
    plan_tier = args.plan_tier,
    preview_features = args.preview_feature[1] and json.array(args.preview_feature),
    self_run = args.self_run or nil,
    vendor_notice = date and { sent_on = date, reference = reference },
    vendor_permission = args.vendor_permission,
  }
end

---@param args table
---@param public table The anonymized bundle.
---@param name string
---@param files table<string, string> The bytes of the bundle and its companions, by name.
---@return table
local function manifest_for(args, public, name, files)
  local view, hashes = reader.normalize(public), {}
  for file, bytes in pairs(files) do
    hashes[file] = crypto.hex(crypto.sha256(bytes))
  end
  local own_hash = hashes[name]
  hashes[name] = nil
  return {
    bundle_file = name,
    bundle_hash = own_hash,
    companion_hashes = hashes,
    submission_tool_version = "benchbox/" .. system.version,
    submitted_at = os.date("!%Y-%m-%dT%H:%M:%S+00:00"),
    submitted_by = args.submitted_by or git_user_name(),
    benchmark = view.benchmark.name,
    platform = view.platform.name,
    scale_factor = view.benchmark.scale_factor,
    phase = 2,
    submission_path = "PR-based",
    result_source = "community",
    funding = args.funding or (view.provenance or {}).funding or "unspecified",
    submission_notes = args.notes,
  }
end

---@param folder string
---@param stem string
---@param files table<string, string>
---@param manifest table
local function write_package(folder, stem, files, manifest)
  for name, bytes in pairs(files) do
    exit.unless(bundle.write_file(folder .. "/bundle/" .. name, bytes))
  end
  exit.unless(bundle.write_file(("%s/%s.manifest.json"):format(folder, stem), json.encode(manifest)))
end

---Only an earlier package's files may be replaced.
---@param folder string
---@param stem string
---@param files table<string, string>
local function protect_files(folder, stem, files)
  local manifest, override, packaged = ("%s/%s.manifest.json"):format(folder, stem), stem .. ".override.json", nil
  output.protect_from_bundle(("%s/bundle/%s.json"):format(folder, stem))
  output.protect(manifest, "a manifest", function(value)
    packaged = type(value.companion_hashes) == "table" and value.companion_hashes[override]
    return value.bundle_hash
  end)
  if files[override] then
    output.protect(folder .. "/bundle/" .. override, "part of a package", function() return packaged end)
  end
end

---@param args table
local function run(args)
  if args.output == "" or args.output == "-" then exit.usage("-o takes a folder") end
  local attested = attestations(args)
  local raw, problems = reader.load(args.file)
  if type(raw) ~= "table" then exit.fatal("%s", problems[1]) end
  if not problems[1] then streams.spread_into_rows(raw) end
  local source = args.file:gsub("%.[Jj][Ss][Oo][Nn]$", "")
  local stem = source:match("[^/]*$")
  local name = stem .. ".json"
  if stem:find("%.manifest$") then
    terminal.report("warning", "a host will take this name for a manifest's; rename it")
  end

  -- The package is checked where nobody looks, so that a refused one leaves nothing to send by mistake.
  local staging = exit.unless(fs.temporary_directory())
  local _ <close> = finally(function() fs.remove_tree(staging) end)
  local public, why = bundle.write(raw, staging .. "/bundle/" .. name, { copy = true })
  if not public then return exit.fatal("%s: %s", args.file, why) end
  local files = { [name] = json.encode(public) }
  if fs.stat(source .. ".override.json") then
    local override, faults = reader.load(source .. ".override.json")
    files[stem .. ".override.json"] = json.encode(exit.unless(override, faults[1]))
  end
  local manifest = tables.merge(manifest_for(args, public, name, files), attested)
  write_package(staging, stem, files, manifest)

  local report = bundle.check_submissions({ staging .. "/bundle/" .. name }, { require_manifest = true })[1]
  local refusals = submission.weigh(args.file, report, args.strict)
  for _, problem in ipairs(refusals) do
    terminal.report("error", problem)
  end
  if refusals[1] then exit.fatal("%s cannot be submitted, so nothing was written", args.file) end

  protect_files(args.output, stem, files)
  write_package(args.output, stem, files, manifest)
  local instructions = args.output .. "/CONTRIBUTING.md"
  if not fs.stat(instructions) then exit.unless(bundle.write_file(instructions, INSTRUCTIONS)) end
  terminal.report("warning", TERMS)
  local submitter = manifest.submitted_by == "" and "" or ", submitted by " .. manifest.submitted_by
  io.stdout:write(terminal.clean(("Packaged %s in %s%s. Nothing was sent."):format(name, args.output, submitter)), "\n")
end

---@type benchbox.Command
return {
  summary = "Anonymize, check and package a bundle for a results host",
  examples = {
    "benchbox submit results/run.json -o submission",
    "benchbox submit cloud.json --plan-tier paid --self-run --vendor-notice-date 2026-03-31 --vendor-notice-ref CASE-81",
  },
  configure = function(parser)
    parser:argument("file", "The bundle.")
    parser:option("-o --output", "The folder for the package.", "submission"):argname("DIR")
    parser:option("--submitted-by", "The name to publish. Default: git's user.name."):argname("NAME")
    parser:option("--funding", "Who paid for the run."):choices(FUNDING)
    parser:option("--notes", "Up to 500 characters to publish with it."):argname("TEXT")
    parser:option("--plan-tier", "The cloud service's plan that the run used."):choices(PLAN_TIERS)
    parser:flag("--self-run", "Attest that you ran it yourself, and not on behalf of a cloud provider.")
    parser:option("--vendor-notice-date", "The day on which you sent the vendor the results."):argname("YYYY-MM-DD")
    parser:option("--vendor-notice-ref", "That notice's ticket or https link."):argname("TEXT")
    parser
      :option("--vendor-permission", "The ticket or https link of the vendor's written permission to publish.")
      :argname("TEXT")
    parser:option("--preview-feature", "A beta or preview feature that the run used."):argname("NAME"):count("*")
    parser:flag("--strict", "Refuse what the BenchBox project would, instead of warning.")
  end,
  run = run,
}
