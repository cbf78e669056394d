---The one reader of bundles. It gives old and new ones as the same typed result.
local bundle = require("benchbox.bundle")
local figures = require("benchbox.result.figures")
local fs = require("benchbox.fs")
local json = require("benchbox.json")
local records = require("benchbox.util.records")
local tables = require("benchbox.util.tables")
local text = require("benchbox.input.text")

local reader = {}

---A valid bundle's blocks, with the types of engine/bundle/fields.c and without null fields, and what follows from them.
---@class benchbox.Result
---@field document table The blocks alone.
---@field stages benchbox.Measured[] A serial run has one.
---@field reports benchbox.StageReport[] A load test's stages, as the bundle holds them.
---@field is_load boolean
---@field is_shard boolean One of several, not yet merged.
---@field first_judged integer The first stage that counts. A search overloads the server on purpose, until its last.
---@field distinct_errors { phase: string?, query_id: string?, type: string?, message: string? }[] The first of each kind.
---@field [string] any The blocks, by name.

local NULL = json.null
local HOST_KEYS =
  { "os", "arch", "cpu_count", "memory_gb", "python", "cpu_model", "cpu_vendor", "cpu_identity_provenance" }
local COMPANIONS = { manifest = true, plans = true, override = true, tuning = true, applied = true }

---A deep copy in which a null field is absent, so that `if block.x then` means what it says.
---@param value table
---@return table
local function without_nulls(value)
  if records.is(value) then return value end -- Our own rows, which have no null and lack nothing.
  local is_array = getmetatable(value) and json.is_array(value)
  local copy = is_array and json.array() or {}
  for key, member in pairs(value) do
    if type(member) == "table" then
      copy[key] = without_nulls(member)
    elseif member ~= NULL or is_array then
      copy[key] = member
    end
  end
  return copy
end

---@param environment table
---@param profile any The oldest bundles' `system_profile`.
---@return table
local function legacy_host(environment, profile)
  profile = type(profile) == "table" and profile or {}
  local host = { arch = profile.architecture, python = profile.python_version }
  if type(profile.os_type) == "string" then
    host.os = profile.os_type .. (type(profile.os_release) == "string" and " " .. profile.os_release or "")
  end
  for _, key in ipairs(HOST_KEYS) do
    host[key] = environment[key] or host[key] or profile[key]
  end
  host.cpu_count, host.memory_gb = tonumber(host.cpu_count), tonumber(host.memory_gb)
  return host
end

---Makes sure of a block and of its evidence. What a bundle does not say is never guessed.
---@param parent table
---@param name string
---@param defaults table<string, string>
local function complete(parent, name, defaults)
  local block = parent[name] or {}
  parent[name], defaults.collection_status = block, "unavailable"
  for key, default in pairs(defaults) do
    block[key] = block[key] or default
  end
end

---The oldest bundles have no status in their rows, and may name a failed query only under `errors`.
---@param document table
local function complete_rows(document)
  local stated, untimed = {}, {}
  for _, row in ipairs(records.distinct(document.queries)) do
    stated[row.id] = stated[row.id] or row.status ~= nil
    if not row.status and (row.ms or 0) == 0 then
      untimed[row.id] = untimed[row.id] or {}
      table.insert(untimed[row.id], row)
    end
    row.status = row.status or "SUCCESS"
    row.run_type = row.run_type or (row.iter == 0 and "warmup" or "measurement")
    row.iter = row.iter or (row.run_type == "warmup" and 0 or 1)
  end
  for _, entry in ipairs(document.errors or {}) do
    local id = entry.query_id
    if id and entry.phase == "query" and not stated[id] then
      local row = untimed[id] and table.remove(untimed[id])
      if not row then
        row = { id = id, run_type = "measurement", iter = 1 }
        table.insert(document.queries, row)
      end
      row.status = "FAILED"
    end
  end
end

---@param errors table[]
---@return table[]
local function distinct(errors)
  local firsts, seen, of_queries = {}, {}, {}
  for _, entry in ipairs(errors) do
    local key = ("%q %q"):format(entry.query_id and "query " .. entry.query_id or entry.phase, entry.type)
    -- A query's failure that ends a load test is recorded for the query, and again for the run.
    local words = ("%q %q"):format(entry.type, entry.message)
    local is_repeat = seen[key] or entry.phase == "run" and of_queries[words]
    if not is_repeat then
      firsts[#firsts + 1], seen[key], of_queries[words] = entry, true, of_queries[words] or entry.query_id
    end
  end
  return firsts
end

---@param document table A bundle without null fields, which is completed in place.
---@return benchbox.Result
local function to_result(document)
  document.version = document.result_schema_version or document.version or document.schema_version
  for _, name in ipairs({ "environment", "platform", "summary", "config", "phases" }) do
    document[name] = document[name] or {}
  end
  document.queries = document.queries or json.array()

  local environment, platform = document.environment, document.platform
  environment.client_host = environment.client_host
    or legacy_host(environment, environment.system_profile or document.system_profile)
  complete(environment, "platform_runtime", { runtime_type = "unknown", source = "unavailable" })
  complete(platform, "deployment", {
    deployment_type = "unknown",
    endpoint_class = "unknown",
    metadata_source = "unavailable",
  })
  for _, name in ipairs({ "cloud", "compute", "storage" }) do
    complete(platform, name, { source = "unavailable" })
  end

  local validation = document.summary.validation
  if type(validation) == "table" then validation = validation.status end
  document.summary.validation = type(validation) == "string" and validation:lower() or "unknown"
  complete_rows(document)
  local reports, config = (document.phases.throughput_test or {}).stages or {}, document.config
  return tables.merge({ execution = {}, export = {} }, document, {
    document = document,
    stages = figures.of(document, reports),
    reports = reports,
    is_load = reports[1] ~= nil,
    is_shard = config.shard ~= nil and config.shard.count > 1,
    first_judged = config.find_rate and math.max(#reports, 1) or 1,
    distinct_errors = distinct(document.errors or {}),
  })
end

---Fills in the blocks and fields that older bundles lack.
---@param raw table A valid bundle, which is not changed.
---@return benchbox.Result
function reader.normalize(raw) return to_result(without_nulls(raw)) end

---@param file string
---@param problems benchbox.Problem[]
---@return string[] lines
function reader.describe(file, problems)
  local lines = {}
  for index, problem in ipairs(problems) do
    lines[index] = ("%s: %s%s"):format(file, problem.path == "$" and "" or problem.path .. ": ", problem.message)
  end
  return lines
end

---Most bundles are ASCII or UTF-8 with no mark, and need none of the work that benchbox.input.text does.
---@param path string
---@return string? content
---@return string? message
local function read_text(path)
  local facts = fs.stat(path)
  local file <close> = facts and facts.kind == "file" and io.open(path, "rb") or nil
  local fits = facts and file and (facts.size <= json.max_bytes or file:read(#bundle.opening) == bundle.opening)
  local bytes = facts and file and fits and file:seek("set") and file:read(facts.size)
  if bytes and bytes:find("^{[^\0]") and utf8.len(bytes) then return bytes end
  return text.read(path, { limit = json.max_bytes, what = "bundle" })
end

---A file's JSON, valid as a bundle or not.
---@param path string
---@param options? { public: boolean? } `public` anonymizes it, and leaves out its null fields.
---@return any raw Nil if the file cannot be read or is not JSON.
---@return string[] problems Each names the file.
function reader.load(path, options)
  local content, why = read_text(path)
  if not content then return nil, { why } end
  local raw, problems = bundle.decode(content, options)
  return raw, reader.describe(path, problems)
end

---@param path string
---@param options? { public: boolean? } `public` anonymizes it.
---@return benchbox.Result? result Nil unless the file is a valid bundle.
---@return any raw The message; or, unless `public`, the bundle as it stands in the file.
function reader.read(path, options)
  local raw, problems = reader.load(path, options)
  if #problems > 1 then return nil, ("%s (and %d more; see 'benchbox validate')"):format(problems[1], #problems - 1) end
  if problems[1] then return nil, problems[1] end
  if options and options.public then return to_result(raw) end
  return reader.normalize(raw), raw
end

---@param path string
---@return boolean
local function is_companion(path)
  local name = path:match("[^/]*$"):lower()
  return COMPANIONS[name:match("%.(%a+)%.json$")]
    or name == "submission-manifest.json"
    or name == "corpus-inventory.json"
end

---Expands folders, at any depth, into their bundles. Leaves out companions such as manifests, and repeats.
---A path that is named stays even if it does not exist, so that reading it gives the reason.
---@param paths string[]
---@return string[] files
function reader.find(paths)
  local files, seen = {}, {}
  local function visit(path, is_named)
    local facts, identity = fs.stat(path), fs.real_path(path) or path
    if seen[identity] and not is_named then return end
    local names = facts and facts.kind == "directory" and fs.list(path)
    if names then
      if seen[identity] then return end
      seen[identity] = true
      for _, name in ipairs(names) do
        if name:sub(1, 1) ~= "." then visit(path:gsub("/+$", "") .. "/" .. name, false) end
      end
    elseif not seen[identity] and not is_companion(path) then
      local is_bundle = path:lower():find("%.json$") and not (facts and facts.kind == "other")
      if is_named or is_bundle then
        files[#files + 1], seen[identity] = path, true
      end
    end
  end
  for _, path in ipairs(paths) do
    visit(path, true)
  end
  return files
end

return reader
