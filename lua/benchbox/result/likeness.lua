---Whether two runs are alike: the facts that compare warns of, and the cohort in which the Explorer ranks a run.
local cold = require("benchbox.result.cold")
local crypto = require("benchbox.crypto")
local locality = require("benchbox.result.locality")
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")
local values = require("benchbox.result.values")

local likeness = {}

local ALIASES = { star_schema = "ssb", standard = "power" }
local COMPUTE = { "warehouse_size", "warehouse_type", "node_type", "node_count", "rpu", "serverless_slots" }
local STORAGE = { "table_format", "catalog_backend", "storage_location", "data_path_is_cloud", "storage_tier" }
local UPSTREAM_SETTINGS = { "memory_limit", "thread_limit" }
local TRAFFIC = { "users", "think_ms", "keying_ms", "ramp", "arrivals", "mix", "connect", "on" }
local AS_WRITTEN <const> = "as written"
local STATED = { observed = true, requested = true }
local MEDIA = { ["in-memory"] = "memory", memory = "memory", file = "disk" }

---The built-in scenarios of 0.1.0, whose bundles do not say where their scenario was found.
local FIRST_BUILT_INS = {
  ["678732749d2b3e89"] = true, -- link
  ["8954b0fae40f5931"] = true, -- oltp
  ["1000f2f1d195a8c0"] = true, -- tpcb
  ["3f2f272d775a73e0"] = true, -- tpch
}

---Digests of built-in scenarios whose text changed while their work did not, each with its first release's digest.
local SAME_WORK = {
  ["1c38079d77506711"] = "8954b0fae40f5931", -- oltp
  ["6970de191ed6be5b"] = "1000f2f1d195a8c0", -- tpcb
  ["519e8439df0859a4"] = "3f2f272d775a73e0", -- tpch
}

---The design that the TPC-H of 0.1.0 always made.
local FIRST_TPCH <const> = "3f2f272d775a73e0"
local FIRST_TPCH_INDEXES = { SQLite = "all", PostgreSQL = "all" }

likeness.ALL_ROWS = "rows loaded"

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

---@alias benchbox.Trait table<string, string?>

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

---@param trait benchbox.Trait
---@param block any
---@param names? string[] Without them, all.
---@param prefix? string
---@return benchbox.Trait trait
local function add(trait, block, names, prefix)
  if type(block) ~= "table" then return trait end
  for _, name in ipairs(names or tables.sorted_keys(block)) do
    trait[(prefix or "") .. name] = values.text(block[name])
  end
  return trait
end

---@param result benchbox.Result
---@return benchbox.Trait
local function hardware_of(result)
  local host = result.environment.client_host
  local trait = add({}, host, { "arch", "cpu_model", "cpu_count" })
  -- What the kernel keeps for itself varies from boot to boot.
  trait.memory_gb = host.memory_gb and ("%.0f"):format(host.memory_gb)
  add(trait, result.environment.container, { "cpu_limit", "memory_limit" }, "container ")
  return add(trait, result.platform.compute, COMPUTE)
end

---@param result benchbox.Result
---@return benchbox.Trait
local function evidence_of(result)
  local platform, trait = result.platform, {}
  for name, source in pairs({
    runtime = result.environment.platform_runtime.source,
    deployment = platform.deployment.metadata_source,
    cloud = platform.cloud.source,
    compute = platform.compute.source,
    storage = platform.storage.source,
  }) do
    trait[name] = STATED[source] and source or nil
  end
  return trait
end

---What a search had to stay within.
---@param result benchbox.Result
---@return string
local function limits_of(result)
  local limits = {}
  for _, check in ipairs(result.summary.thresholds or {}) do
    limits[("%s %s %g"):format(check.id, check.metric, check.limit)] = true
  end
  return next(limits) and table.concat(tables.sorted_keys(limits), " and ") or "no limits"
end

---@param result benchbox.Result
---@return benchbox.Trait
local function load_of(result)
  if not result.is_load then
    return add({}, result.run, result.benchmark.test_type == "throughput" and { "streams" } or {})
  end
  local trait, is_search = {}, result.config.find_rate
  local function add_traffic(report, prefix)
    add(trait, report, { "connections", "prepared" }, prefix)
    trait[prefix .. "rate"] = is_search and "searched"
      or report.rate and values.text(report.rate.target_per_s)
      or "unlimited"
  end
  -- A search takes as many stages as it needs.
  local stages = is_search and { result.reports[#result.reports] } or result.reports
  for number, stage in ipairs(stages) do
    local prefix = #stages > 1 and ("stage %d "):format(number) or ""
    add_traffic(stage, prefix)
    for _, group in ipairs(stage.groups or {}) do
      add_traffic(group, ("%sgroup %s "):format(prefix, group.name))
    end
  end
  trait.limits = is_search and limits_of(result) or nil
  return trait
end

---What a load test has beyond connections and a rate. 0.1.0 had none of it, so its silence is a fact too.
---@param result benchbox.Result
---@return benchbox.Trait
local function traffic_of(result)
  local trait, plans = {}, result.config.load
  local function list_in(value) return type(value) == "table" and value or {} end
  for number, plan in ipairs(list_in(plans)) do
    local prefix = plans[2] and not result.config.find_rate and ("stage %d "):format(number) or ""
    add(trait, plan, TRAFFIC, prefix)
    for _, group in ipairs(list_in(list_in(plan).groups)) do
      add(trait, group, TRAFFIC, ("%sgroup %s "):format(prefix, values.text(list_in(group).name)))
    end
  end
  return trait
end

---@param result benchbox.Result
---@return benchbox.Trait
local function targets_of(result)
  local trait = {}
  for _, target in ipairs(result.execution.targets or {}) do
    add(trait, target.platform, { "name", "version" }, target.name .. " ")
  end
  return trait
end

---A pseudonym differs from machine to machine, even for a value that the scenario's own text gives.
---@param result benchbox.Result
---@return table? options
local function options_of(result)
  local options = result.config.scenario_options and tables.merge(result.config.scenario_options)
  for _, name in ipairs(result.config.written_options or {}) do
    if values.is_pseudonym(options and options[name]) then options[name] = AS_WRITTEN end
  end
  return options
end

---@param result benchbox.Result
---@return benchbox.Trait
local function scenario_of(result)
  local benchmark = result.benchmark
  local trait = add({}, options_of(result), nil, "option ")
  -- It is only the request for the design that was then observed.
  if benchmark.index_design then trait["option indexes"] = nil end
  add(trait, benchmark, { "built_in", "dataset_version", "data_generation_version" })
  -- 0.1.0 digested the main file alone, so that is compared apart from the rest.
  local main = values.text(benchmark.main_digest or benchmark.scenario_digest)
  trait.scenario_digest = SAME_WORK[main] or main
  trait.built_in = trait.built_in or main and tostring(FIRST_BUILT_INS[main] == true)
  trait.parts = benchmark.main_digest and trait.built_in == "false" and values.text(benchmark.scenario_digest) or nil
  return trait
end

---Platforms qualify, quote and fold one name differently.
---@param name string
---@return string
local function plain_name(name) return (name:match("[^.]*$"):gsub('["`%[%]]', ""):lower()) end

---The indexes and sort keys that were seen to be in force. An index is known by its columns, as its name changes nothing.
---@param result benchbox.Result
---@return benchbox.Trait
local function design_of(result)
  local function key_of(columns) return "(" .. table.concat(columns or {}, ", ") .. ")" end
  local function index_of(index) return (index.unique and "unique " or "") .. key_of(index.columns) end
  local trait = { indexes = values.text(result.benchmark.index_design) }
  local benchmark = result.benchmark
  if benchmark.built_in == nil and benchmark.scenario_digest == FIRST_TPCH then
    trait.indexes = FIRST_TPCH_INDEXES[result.platform.name]
  end
  for _, entry in ipairs(((result.execution.evidence or {}).sizes or {}).tables or {}) do
    local name, indexes, sort_key =
      plain_name(entry.table or ""), tables.map(entry.indexes or {}, index_of), entry.sort_key
    table.sort(indexes)
    trait["indexes of " .. name] = entry.indexes and (indexes[1] and table.concat(indexes, " ") or "none")
    trait["sort key of " .. name] = sort_key and (sort_key[1] and key_of(sort_key) or "none")
  end
  return trait
end

---The rows that each table had when it was loaded.
---@param result benchbox.Result
---@return benchbox.Trait
local function data_of(result)
  -- 0.1.0 counted a reused table with the rows that earlier runs had added to it.
  if (result.phases.data_loading or {}).reused and result.benchmark.built_in == nil then return {} end
  local by_name, total, trait = {}, 0, {}
  for name, entry in pairs(result.tables or {}) do
    local plain, rows = plain_name(name), entry.initial_rows or entry.rows
    if rows and entry.initial_rows ~= 0 then
      by_name[plain], total = (by_name[plain] or 0) + rows, total + rows
    end
  end
  if total == 0 and result.benchmark.built_in == nil then return {} end -- Upstream writes 0 where it did not count.
  for name, rows in pairs(by_name) do
    trait["rows of " .. name], trait[likeness.ALL_ROWS] = units.format_count(rows), units.format_count(total)
  end
  return trait
end

---Upstream's choices of how a query reaches the engine and how its rows come back. Its bundles leave out a default.
---@param result benchbox.Result
---@return benchbox.Trait
local function route_of(result)
  local gateway, engine = result.platform.gateway, result.platform.execution_engine
  if type(gateway) == "table" then gateway = gateway.routed == false and "none" or gateway.name or gateway end
  if type(engine) == "table" then engine = engine.applied or engine.requested or engine end
  local defaults = { fetch_mode = "not stated", gateway = "none", execution_engine = "default" }
  local stated = { fetch_mode = result.run.fetch_mode, gateway = gateway, execution_engine = engine }
  return tables.merge(result.export.tool ~= "benchbox-c" and defaults or nil, add({}, stated))
end

---@param result benchbox.Result
---@return table<string, benchbox.Trait>
local function traits_of(result)
  local platform, config = result.platform, result.config
  local method = add(load_of(result), config, { "mode", "seed", "tuning_mode", "table_mode" })
  add(method, config.warmup, nil, "warm-up ")
  add(method, platform.compute, { "result_cache_enabled" })
  method.tuning_mode = method.tuning_mode or values.text(result.execution.tuning_mode)
  -- It only matters when it cuts requests off.
  method.timeout_ms = result.stages[#result.stages].overall.timeouts > 0 and values.text(config.timeout_ms) or nil
  method.tool = values.text(result.export.tool)
  local version = add({}, platform, { "version", "client_version" })
  for name, text in pairs(version) do
    version[name] = text ~= "unknown" and text or nil
  end
  return {
    scenario = scenario_of(result),
    data = data_of(result),
    scripts = add({}, result.benchmark, { "setup_digest" }),
    route = route_of(result),
    medium = { ["data in"] = values.text(platform.storage.medium) or MEDIA[platform.deployment.connection_mode] },
    engine = add({}, platform.storage, { "table_engine" }),
    design = design_of(result),
    version = version,
    method = method,
    traffic = traffic_of(result),
    cold = { ["reset by"] = (cold.describe(result)) },
    targets = targets_of(result),
    settings = add(add({}, (platform.raw_metadata or {}).settings), platform.config, UPSTREAM_SETTINGS),
    hardware = hardware_of(result),
    storage = add({}, platform.storage, STORAGE),
    evidence = evidence_of(result),
  }
end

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
  local parts, last, options = {}, result.reports[#result.reports], options_of(result) or {}
  if last then
    local rate = last.rate and (" at %s/s"):format(units.format_count(last.rate.target_per_s)) or ""
    local stage = #result.stages > 1 and ("stage %d, "):format(#result.stages) or ""
    if result.config.find_rate then
      stage, rate = "", " at the highest rate with " .. limits_of(result)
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
    values.text(load_of(result)),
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
  add(facts, run.traits.design, nil, run.platform .. " ")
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
  local traits, label, flagged = traits_of(result), locality.label(result)
  local options = options_of(result)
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
      { traits.method.seed or "", traits.scenario.scenario_digest or "", values.text(options) or "" },
      "|"
    ),
    locality = { label = label, flagged = flagged },
    traits = traits,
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
        and (not old or new == AS_WRITTEN or values.is_pseudonym(new))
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
