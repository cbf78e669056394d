local bundle = require("benchbox.bundle")
local crypto = require("benchbox.crypto")
local exit = require("benchbox.util.exit")
local finally = require("benchbox.util.finally")
local fs = require("benchbox.fs")
local json = require("benchbox.json")
local output = require("benchbox.run.output")
local reader = require("benchbox.result.read")
local system = require("benchbox.system")
local terminal = require("benchbox.util.terminal")

local FUNDING = { "employer", "personal", "free-trial", "vendor-sponsored", "grant", "unspecified" }

local INSTRUCTIONS = [[
# Submitting this result

1. Read the files here. They are anonymized, but query ids, table names and settings are as you wrote them.
2. Copy the files in `bundle/` and the `.manifest.json` file into one folder of the results repository.
   For the BenchBox project that is `results-data/bundles/`, on the `published-results` branch.
3. Run `benchbox validate --submission --require-manifest` on that folder, and open a pull request.

Do not edit or reformat the bundle: the manifest holds its SHA-256.
]]

---@return string
local function git_user_name()
  local git <close> = io.popen("git config user.name 2>/dev/null")
  return git and git:read("l") or ""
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
  local raw, problems = reader.load(args.file)
  if type(raw) ~= "table" then exit.fatal("%s", problems[1]) end
  local source = args.file:gsub("%.[Jj][Ss][Oo][Nn]$", "")
  local stem = source:match("[^/]*$")
  local name = stem .. ".json"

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
  local manifest = manifest_for(args, public, name, files)
  write_package(staging, stem, files, manifest)

  local report = bundle.check_submissions({ staging .. "/bundle/" .. name }, { require_manifest = true })[1]
  for _, warning in ipairs(reader.describe(args.file, report.warnings)) do
    terminal.report("warning", warning)
  end
  for _, problem in ipairs(reader.describe(args.file, report.problems)) do
    terminal.report("error", problem)
  end
  if #report.problems > 0 then exit.fatal("%s cannot be submitted, so nothing was written", args.file) end

  protect_files(args.output, stem, files)
  write_package(args.output, stem, files, manifest)
  local instructions = args.output .. "/CONTRIBUTING.md"
  if not fs.stat(instructions) then exit.unless(bundle.write_file(instructions, INSTRUCTIONS)) end
  local submitter = manifest.submitted_by == "" and "" or ", submitted by " .. manifest.submitted_by
  io.stdout:write(terminal.clean(("Packaged %s in %s%s. Nothing was sent."):format(name, args.output, submitter)), "\n")
end

---@type benchbox.Command
return {
  summary = "Anonymize, check and package a bundle for a results host",
  examples = { "benchbox submit results/run.json -o submission" },
  configure = function(parser)
    parser:argument("file", "The bundle.")
    parser:option("-o --output", "The folder for the package.", "submission"):argname("DIR")
    parser:option("--submitted-by", "The name to publish. Default: git's user.name."):argname("NAME")
    parser:option("--funding", "Who paid for the run."):choices(FUNDING)
    parser:option("--notes", "Up to 500 characters to publish with it."):argname("TEXT")
  end,
  run = run,
}
