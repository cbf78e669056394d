---Whether two runs are alike: the facts that compare warns of, and the cohort in which the Explorer ranks a run.
local cold = require("benchbox.result.cold")
local crypto = require("benchbox.crypto")
local locality = require("benchbox.result.locality")
local tables = require("benchbox.util.tables")
local traits = require("benchbox.result.traits")
local units = require("benchbox.util.units")
local values = require("benchbox.result.values")

local likeness = {}

local ALIASES = { star_schema = "ssb", standard = "power" }

---Each warns of the keys of one trait that have different values on the two sides.
---`one_platform`: only between runs of the same platform. `absent`: the value of a key that one side lacks; without
---it, such a key is passed over. `has_grown`: release 0.1.0 recorded fewer keys, and text where there is now a pseudonym.
likeness.aspects = {
  { code = "scenario", trait = "scenario", title = "The scenario differs", has_grown = true },
  { code = "data", trait = "data", title = "The data differs" },
  { code = "data", trait = "scripts", title = "The set-up files differ", one_platform = true },
  { code = "settings", trait = "route", title = "The queries were run in different ways" },
  { code = "version", trait = "version", title = "The versions differ", one_platform = true },
  { code = "settings", trait = "method", title = "The runs were set up differently" },
  {
    code = "settings",
    trait = "settings",
    title = "The platform's settings differ",
    one_platform = true,
    has_grown = true,
    absent = "not stated",
  },
  { code = "settings", trait = "traffic", title = "The traffic differs", absent = "none" },
  { code = "settings", trait = "cold", title = "The cold starts differ", absent = "nothing" },
  { code = "settings", trait = "targets", title = "The targets differ" },
  { code = "hardware", trait = "hardware", title = "The hardware differs" },
  { code = "storage", trait = "storage", title = "The storage backing differs", absent = "not stated" },
  { code = "storage", trait = "medium", title = "The storage differs" },
  { code = "storage", trait = "engine", title = "The table engines differ", one_platform = true },
  { code = "design", trait = "design", title = "The physical designs differ", one_platform = true },
  { code = "evidence", trait = "evidence", title = "One side observed what the other only requested" },
}

---Plain data, which the Explorer's page gets as JSON.
---@class benchbox.Likeness
---@field platform string
---@field identity { benchmark: string, scale: string, phase: string } What must agree for any comparison.
---@field cohort benchbox.Cohort What must agree for runs to be ranked together.
---@field is_first_release boolean
---@field inputs string Equal for runs whose queries should give equal digests.
---@field locality { label: string, flagged: boolean }
---@field traits table<string, benchbox.Trait> What may differ, with a warning. `likeness.aspects` names them.

---@class benchbox.Cohort
---@field cohort_id string
---@field work_id? string Equal for runs that would share an id but for their scenario's comments and layout.
---@field workload? string
---@field topology string
---@field storage_backing? string
---@field facts benchbox.Trait These must agree too, but only between runs that state them: see benchbox.result.cohorts.

---What a run says of one query's answer.
---@class benchbox.Answer
---@field rows? number[] The fewest and the most.
---@field digest? string
---@field checked? true Its values passed the scenario's check.

---Only for a platform whose catalog or data may be kept in more than one kind of place.
---@param storage benchbox.Trait
---@return string?
local function storage_backing(storage)
  local catalog, parts = storage.catalog_backend, { storage.table_format }
  local location = storage.storage_location or storage.data_path_is_cloud == "true" and "cloud_object_store" or nil
  if not (catalog or location) then return nil end
  parts[#parts + 1] = catalog and catalog .. " catalog"
  parts[#parts + 1] = location and (location:gsub("_", " "))
  return table.concat(parts, ", ")
end

---@param class string Of the deployment.
---@param label string Of the locality.
---@return string
local function topology_of(class, label)
  local relation = label:find("^Client in") and "platform region unknown" or label:lower():match("^[^(:]*%w")
  if relation == "local" then return class == "local" and "local" or "unknown topology" end
  return class == "unavailable" and relation or class .. ", " .. relation
end

---What else sets the amount of work: the load, the scenario's options, and the text of a scenario that is the user's.
---@param result benchbox.Result
---@param run benchbox.Likeness
---@return string?
local function workload_of(result, run)
  local parts, last, options = {}, result.reports[#result.reports], traits.options(result) or {}
  if last then
    local rate = last.rate and (" at %s/s"):format(units.format_count(last.rate.target_per_s)) or ""
    local stage = #result.stages > 1 and ("stage %d, "):format(#result.stages) or ""
    if result.config.find_rate then
      stage, rate = "", " at the highest rate with " .. traits.limits(result)
    end
    parts[1] = stage .. units.plural(last.connections, "connection") .. rate
  elseif run.identity.phase == "throughput" and result.run.streams then
    parts[1] = units.plural(result.run.streams, "stream")
  end
  for _, name in ipairs(tables.sorted_keys(run.traits.traffic)) do
    parts[#parts + 1] = name .. " " .. run.traits.traffic[name]
  end
  parts[#parts + 1] = result.config.cold and ("cold (%s)"):format(cold.describe(result)) or nil
  for _, name in ipairs(tables.sorted_keys(options)) do
    parts[#parts + 1] = ("%s=%s"):format(name, values.text(options[name]) or "")
  end
  local digest = run.traits.scenario.scenario_digest
  if digest and run.traits.scenario.built_in ~= "true" then
    parts[#parts + 1] = "scenario " .. (digest:match("^%x%x%x%x%x%x%x%x") or digest)
  end
  return parts[1] and table.concat(parts, ", ")
end

---@param parts string[]
---@return string id The same in every build and release, so that links last.
function likeness.short_id(parts) return crypto.hex(crypto.sha256(table.concat(parts, "\0")):sub(1, 8)) end

---@param result benchbox.Result
---@param run benchbox.Likeness
---@return benchbox.Cohort
local function cohort_of(result, run)
  local identity, storage, label = run.identity, run.traits.storage, run.locality.label
  local workload, backing = workload_of(result, run), storage_backing(storage)
  local topology = topology_of(locality.deployment_class(result), label)
  local in_object_store = storage.storage_location == "cloud_object_store" or storage.data_path_is_cloud == "true"
  local kind = table.concat({
    identity.benchmark,
    identity.scale,
    identity.phase,
    values.text(traits.load(result)),
    in_object_store and "object store" or "",
    label:match("^[^(:,]*%w"),
  }, "|")
  for _, metric in ipairs(result.summary.metrics or {}) do
    if metric.headline then kind = kind .. values.text({ metric.name, metric.unit or "", metric.better or "" }) end
  end
  local query_ids = table.concat(tables.sorted_keys(result.stages[#result.stages].by_id), "\0")
  local id = likeness.short_id({ kind, workload or "", topology, backing or "", query_ids })
  local facts = tables.merge(run.traits.data, run.traits.route, { parts = run.traits.scenario.parts })
  -- Each engine has a design of its own, and engines are still ranked together.
  for name, text in pairs(run.traits.design) do
    facts[run.platform .. " " .. name] = values.text(text)
  end
  local work, rest = values.text(result.benchmark.work_digest), (workload or ""):gsub("scenario %x+", "")
  local work_id = work and likeness.short_id({ kind, rest, topology, backing or "", query_ids, work })
  return {
    cohort_id = id,
    work_id = work_id,
    workload = workload,
    topology = topology,
    storage_backing = backing,
    facts = facts,
  }
end

---All that decides whether a run is like another.
---@param result benchbox.Result
---@return benchbox.Likeness
function likeness.of(result)
  local benchmark, phase = result.benchmark.id:lower(), (values.text(result.benchmark.test_type) or "power"):lower()
  local own, label, flagged = traits.of(result), locality.label(result)
  local options = traits.options(result)
  if options and result.benchmark.index_design then options.indexes = nil end -- They change no answer.
  local run = {
    platform = result.platform.name,
    is_first_release = result.export.tool == "benchbox-c" and result.benchmark.built_in == nil,
    identity = {
      benchmark = ALIASES[benchmark] or benchmark,
      scale = values.text(result.benchmark.scale_factor),
      phase = result.is_load and "load" or ALIASES[phase] or phase,
    },
    inputs = table.concat(
      { own.method.seed or "", own.scenario.scenario_digest or "", values.text(options) or "" },
      "|"
    ),
    locality = { label = label, flagged = flagged },
    traits = own,
  }
  run.cohort = cohort_of(result, run)
  return run
end

---@param a benchbox.Likeness
---@param b benchbox.Likeness
---@param counts? fun(trait: string, name: string): boolean Chooses among the facts.
---@return { code: string, trait: string, title: string, found: string[] }[] differences One for each aspect in which they differ.
function likeness.differences(a, b, counts)
  local differences = {}
  for _, aspect in ipairs(likeness.aspects) do
    local first, second, found = a.traits[aspect.trait], b.traits[aspect.trait], {}
    for name in pairs(tables.merge(first, second)) do
      local from, to = first[name] or aspect.absent, second[name] or aspect.absent
      local old, new = first[name], second[name]
      if b.is_first_release then
        old, new = new, old
      end
      local is_unknown = aspect.has_grown
        and a.is_first_release ~= b.is_first_release
        and (not old or new == traits.AS_WRITTEN or values.is_pseudonym(new))
      if from and to and from ~= to and not is_unknown and (not counts or counts(aspect.trait, name)) then
        found[#found + 1] = ("%s %s against %s"):format(name, from, to)
      end
    end
    table.sort(found)
    if found[1] and (a.platform == b.platform or not aspect.one_platform) then
      differences[#differences + 1] = { code = aspect.code, trait = aspect.trait, title = aspect.title, found = found }
    end
  end
  return differences
end

---@param a benchbox.Answer
---@param b benchbox.Answer
---@param same_inputs boolean Of their runs.
---@return boolean differ
---@return boolean digests_differ Though that may prove nothing.
function likeness.answers_differ(a, b, same_inputs)
  local rows = a.rows ~= nil and b.rows ~= nil and (a.rows[2] < b.rows[1] or b.rows[2] < a.rows[1])
  local digests = a.digest ~= nil and b.digest ~= nil and a.digest ~= b.digest
  return rows or digests and same_inputs and not (a.checked and b.checked), digests
end

return likeness
