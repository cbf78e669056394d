---What a result says of how it was run, as sets of named texts that benchbox.result.likeness can compare.
local cold = require("benchbox.result.cold")
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")
local values = require("benchbox.result.values")

local traits = {}

---@alias benchbox.Trait table<string, string?>

local COMPUTE = { "warehouse_size", "warehouse_type", "node_type", "node_count", "rpu", "serverless_slots" }
local STORAGE = { "table_format", "catalog_backend", "storage_location", "data_path_is_cloud", "storage_tier" }
local UPSTREAM_SETTINGS = { "memory_limit", "thread_limit" }
local TRAFFIC = { "users", "think_ms", "keying_ms", "ramp", "arrivals", "mix", "connect", "on" }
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
  ["91407f94a491a612"] = "64f8bc926508222e", -- tpcc
  ["519e8439df0859a4"] = "3f2f272d775a73e0", -- tpch
  ["3544c2ced43047ae"] = "3f2f272d775a73e0", -- tpch
}

---The design that the TPC-H of 0.1.0 always made.
local FIRST_TPCH <const> = "3f2f272d775a73e0"
local FIRST_TPCH_INDEXES = { SQLite = "all", PostgreSQL = "all" }

traits.ALL_ROWS = "rows loaded"
traits.AS_WRITTEN = "as written"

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
function traits.limits(result)
  local limits = {}
  for _, check in ipairs(result.summary.thresholds or {}) do
    limits[("%s %s %g"):format(check.id, check.metric, check.limit)] = true
  end
  return next(limits) and table.concat(tables.sorted_keys(limits), " and ") or "no limits"
end

---@param result benchbox.Result
---@return benchbox.Trait
function traits.load(result)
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
  trait.limits = is_search and traits.limits(result) or nil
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
function traits.options(result)
  local options = result.config.scenario_options and tables.merge(result.config.scenario_options)
  for _, name in ipairs(result.config.written_options or {}) do
    if values.is_pseudonym(options and options[name]) then options[name] = traits.AS_WRITTEN end
  end
  return options
end

---@param result benchbox.Result
---@return benchbox.Trait
local function scenario_of(result)
  local benchmark = result.benchmark
  local trait = add({}, traits.options(result), nil, "option ")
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
    trait["rows of " .. name], trait[traits.ALL_ROWS] = units.format_count(rows), units.format_count(total)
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
function traits.of(result)
  local platform, config = result.platform, result.config
  local method = add(traits.load(result), config, { "mode", "seed", "tuning_mode", "table_mode" })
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

return traits
