---Builds a side's bundle, ready for the gate.
local client_link = require("benchbox.result.client_link")
local clock = require("benchbox.clock")
local crypto = require("benchbox.crypto")
local environment = require("benchbox.environment")
local gate = require("benchbox.bundle")
local json = require("benchbox.json")
local measurements = require("benchbox.result.measurements")
local metrics = require("benchbox.result.metrics")
local option = require("benchbox.platform.option")
local probe_policy = require("benchbox.scenario.probe_policy")
local random = require("benchbox.random")
local scenario_options = require("benchbox.scenario.options")
local statistics = require("benchbox.util.statistics")
local streams = require("benchbox.result.streams")
local strings = require("benchbox.util.strings")
local system = require("benchbox.system")
local tables = require("benchbox.util.tables")
local targets = require("benchbox.platform.target")
local thresholds = require("benchbox.result.thresholds")
local units = require("benchbox.util.units")
local work = require("benchbox.scenario.work")

local assemble = {}

local SCHEMA_VERSION <const> = "2.2"

---@return string id Eight hex digits.
function assemble.new_id() return ("%08x"):format((("<I4"):unpack(system.random_bytes(4)))) end

---@param name string
---@return string
function assemble.slug(name)
  return name:lower():gsub("[^%w\128-\255]+", "_"):match("^_?(.-)_?$"):match(".+") or "scenario"
end

---@param nanoseconds number
---@return integer
local function whole_ms(nanoseconds) return math.floor(nanoseconds / 1e6 + 0.5) end

---@param side benchbox.Side
---@return table
function assemble.benchmark(side)
  local source, definition, settings = side.run_spec.source, side.definition, side.run_spec.settings
  local file = side.executor.sql_file
  local id, main = assemble.slug(definition.name or source.name), (source.text or "") .. (file and file.text or "")
  local function digest_of(text) return crypto.hex(crypto.sha256(text)):sub(1, 16) end
  local built_in = source.path:find("^built%-in:") ~= nil
  -- Release 0.1.0 let a user's own "tpcds" be submitted at any scale.
  local is_subscale = (built_in or id == "tpch") and settings.scale < (gate.least_scale(id) or 0)
  return {
    id = id,
    name = definition.title or definition.name or source.name,
    scale_factor = settings.scale,
    test_type = settings.stages and "throughput" or "power",
    compliance_class = is_subscale and "unofficial_subscale" or nil,
    built_in = built_in,
    scenario_digest = digest_of(main .. (source.parts_digest or "")),
    index_design = side.session.ledger.index_design,
    work_digest = work.digest(source, file),
    main_digest = source.parts_digest and digest_of(main) or nil,
  }
end

---@param side benchbox.Side
---@return table
local function shown_options(side)
  local shown, specs = {}, side.adapter.options
  for name, value in pairs(side.run_spec.target.options) do
    shown[name] = targets.is_secret(name, specs[name]) and option.REDACTED or value
  end
  return shown
end

---@param side benchbox.Side
---@return table values The scenario's.
---@return table declared What the gate must know of those and of the platform's.
local function recorded_options(side)
  local definition, declared = side.definition, { scenario = {}, platform = {} }
  local values =
    tables.merge(side.run_spec.settings.options, scenario_options.of_variant(definition, side.executor.variant))
  for name, spec in pairs(scenario_options.specs(definition)) do
    declared.scenario[name] = option.declaration(name, spec)
    if spec.secret and (values[name] or "") ~= "" then values[name] = option.REDACTED end
    if spec.stored == false then values[name] = nil end
  end
  for name, value in pairs(side.run_spec.target.options) do
    local spec = side.adapter.options[name]
    -- An adapter's default is the same for everyone, so it identifies nobody.
    declared.platform[name] = (option.is_freed(spec) or value ~= spec.default) and option.declaration(name, spec) or nil
  end
  return values, declared
end

---@param side benchbox.Side
---@param options table
---@return string[]? names Of the text options that are at a default which stands in the scenario's text.
local function written_options(side, options)
  local specs, text = scenario_options.specs(side.definition), side.run_spec.source.text or ""
  local names = tables.map(tables.sorted_keys(specs), function(name)
    local value = options[name]
    local is_written = type(value) == "string"
      and value == specs[name].default
      and text:find("[\"']" .. strings.as_pattern(value) .. "[\"']")
    return is_written and name or nil
  end)
  return names[1] and json.array(names)
end

---@param pause? benchbox.Pause|true
---@return number? ms Its mean, unless a function draws it.
local function pause_ms(pause)
  local seconds = units.seconds(type(pause) == "table" and pause.mean or pause)
  return seconds and units.ms(seconds * 1e9)
end

---What was asked for, the same in every shard.
---@param settings benchbox.Settings
---@return table[]
local function load_plan(settings)
  local function whole(share) return share and units.round(share * settings.shard.count, 6) end
  local function plan_of(group)
    return {
      name = group.name,
      queries = group.queries and json.array(tables.merge(group.queries)),
      on = group.on,
      connections = group.connections,
      duration_ms = group.seconds and units.ms(group.seconds * 1e9),
      requests = group.all_requests,
      rate_per_s = whole(group.rate),
      ramp = group.ramp and { from_per_s = whole(group.ramp.from), to_per_s = whole(group.ramp.to) },
      arrivals = group.poisson and "poisson",
      users = group.all_users,
      think_ms = pause_ms(group.think),
      keying_ms = pause_ms(group.keying),
      mix = group.deck and "deck",
      connect = group.per_request and "per_request",
    }
  end
  return json.array(tables.map(settings.stages, function(stage)
    if not stage.groups[1].name then return plan_of(stage.groups[1]) end
    return tables.merge(plan_of(stage), { groups = json.array(tables.map(stage.groups, plan_of)) })
  end))
end

---@param side benchbox.Side
---@return table
local function config_of(side)
  local settings, adapter, phases = side.run_spec.settings, side.adapter, json.array()
  for _, name in ipairs({ "setup", "run", "teardown" }) do
    phases[#phases + 1] = settings.phases[name] and name or nil
  end
  local options, declared = recorded_options(side)
  return {
    mode = adapter.mode or "sql",
    seed = settings.seed,
    tags = settings.tags,
    phases = phases,
    query_subset = settings.queries and json.array(tables.pluck(side.executor.queries, "id")),
    warmup = settings.warmup,
    load = settings.stages and load_plan(settings),
    timeout_ms = units.ms((settings.stages and settings.stages[1].groups[1] or settings).timeout * 1e9),
    find_rate = settings.find_rate,
    cold = settings.cold,
    scenario_options = options,
    declared_options = declared,
    written_options = written_options(side, options),
    variant = side.executor.variant and side.executor.variant.name,
    distributions = json.array(random.distributions()),
    platform_options = shown_options(side),
    platform_option_sources = side.run_spec.target.sources,
    link_probe = settings.link_probe and select(2, probe_policy.choose(side.definition, adapter)) or nil,
  }
end

---@param bundle table
---@param side benchbox.Side The one that did the set-up.
local function add_preparation(bundle, side)
  local ledger, phases = side.session.ledger, bundle.phases
  local rows, load_ns = 0, nil
  for name, entry in pairs(ledger.tables) do
    bundle.tables = bundle.tables or {}
    local initial_rows = entry.initial_rows or ((side.tables_set_up or {})[name] or { rows = 0 }).rows
    bundle.tables[name] = {
      rows = entry.rows,
      initial_rows = initial_rows ~= entry.rows and initial_rows or nil,
      load_ms = entry.ns and units.ms(entry.ns),
    }
    rows, load_ns = rows + entry.rows, entry.ns and (load_ns or 0) + entry.ns or load_ns
  end
  if bundle.tables then bundle.summary.data = { rows_loaded = rows, load_time_ms = load_ns and units.ms(load_ns) } end
  bundle.benchmark.setup_digest = side.scripts_hash and crypto.hex(side.scripts_hash):sub(1, 16)
  local rest_ns = side.durations_ns.setup
  if not rest_ns then return end
  local status = side.is_set_up and "SUCCESS" or "FAILED"
  for name, nanoseconds in pairs({
    data_loading = load_ns,
    indexing = ledger.index_ns,
    statistics = ledger.statistics_ns,
  }) do
    phases[name], rest_ns = { status = status, duration_ms = whole_ms(nanoseconds) }, rest_ns - nanoseconds
  end
  phases.schema_creation = { status = status, duration_ms = whole_ms(math.max(rest_ns, 0)) }
  if phases.data_loading then phases.data_loading.by_insert = ledger.by_insert end
  if ledger.reused then phases.data_loading = { status = "SKIPPED", reused = true } end
end

---@param bundle table
---@param side benchbox.Side
local function add_test_phase(bundle, side)
  local settings, elapsed_ns = side.run_spec.settings, side.durations_ns.measure
  if not elapsed_ns then return end
  local test = { status = side.cut_short and "FAILED" or "COMPLETED", duration_ms = whole_ms(elapsed_ns) }
  if settings.stages then
    test.stages, test.search = json.array(side.stages), side.search
    test.stream_results = not side.cut_short and streams.results(side.streams) or nil
    test.row_statistic = "Each row of queries is the median of its query in the last stage."
    test.percentile_method = "Nearest rank in a histogram, within 0.4%."
  else
    test.reconnects, test.outages, test.client_pauses = side.executor.reconnects, side.outages, side.client_pauses
    test.pipelines, test.cold = side.executor:pipelines(), side.cold
  end
  bundle.phases[settings.stages and "throughput_test" or "power_test"] = test
end

---@param reached benchbox.FurtherTarget|benchbox.Side
---@param locality benchbox.Locality
---@return table environment
---@return table platform
local function describe(reached, locality)
  local adapter, info, observation = reached.session.adapter, reached.session.info, reached.observation
  local blocks, platform = environment.describe(info, observation)
  blocks.client_link = client_link.of(reached.probe, locality)
  return blocks,
    tables.merge(platform, {
      name = tostring(observation.title or adapter.title),
      id = adapter.name,
      lineage = adapter.lineage,
      version = tostring(observation.version or info.version or "unknown"),
      client_version = tostring(observation.client_version or info.client_version or "unknown"),
    })
end

---@param bundle table
---@param side benchbox.Side
---@param locality benchbox.Locality
local function add_environment(bundle, side, locality)
  bundle.environment, bundle.platform = describe(side, locality)
  bundle.platform.raw_config = shown_options(side)
  local further = tables.map(tables.sorted_keys(side.targets), function(name)
    local blocks, platform = describe(side.targets[name], locality)
    local own =
      { platform_runtime = blocks.platform_runtime, container = blocks.container, client_link = blocks.client_link }
    return { name = name, platform = platform, environment = own }
  end)
  bundle.execution.targets = further[1] and json.array(further)
end

---@param side benchbox.Side
---@return benchbox.Evidence?
local function evidence_of(side)
  local last, ledger = side.stages[#side.stages] or {}, (side.shares_database_with or side).session.ledger
  local found =
    tables.merge(side.evidence, { counters = last.counters, waits = last.waits, first_load_ms = ledger.first_load_ms })
  return next(found) and found
end

---@param side benchbox.Side
---@param facts benchbox.RunFacts
---@param locality benchbox.Locality
---@return table bundle
function assemble.bundle(side, facts, locality)
  local settings, phases = side.run_spec.settings, {}
  for _, name in ipairs({ "data_generation", "schema_creation", "data_loading", "power_test", "throughput_test" }) do
    phases[name] = { status = "NOT_RUN" }
  end
  local config, probe_ns = config_of(side), statistics.sum(side.probe and side.probe.times_ns or {})
  local bundle = {
    version = SCHEMA_VERSION,
    result_schema_version = SCHEMA_VERSION,
    run = {
      id = side.id,
      timestamp = units.timestamp(facts.started_unix_ns),
      total_duration_ms = whole_ms(facts.elapsed_ns - probe_ns - (side.durations_ns.evidence or 0)),
      query_subset = config.query_subset,
    },
    benchmark = assemble.benchmark(side),
    config = config,
    execution = { entry_point = "cli", mode = config.mode, cut_short = side.cut_short, evidence = evidence_of(side) },
    export = { tool = "benchbox-c", benchbox_version = system.version, timestamp = units.timestamp(clock.unix_ns()) },
    phases = phases,
    summary = {},
    queries = json.array(),
    errors = json.array(),
  }
  add_preparation(bundle, side.shares_database_with or side)
  add_test_phase(bundle, side)
  add_environment(bundle, side, locality)
  measurements.add(bundle, side)
  bundle.summary.metrics = metrics.brief((side.stages[#side.stages] or side).metrics)
  bundle.summary.notes = side.notes
  if next(settings.thresholds) and settings.phases.run then
    bundle.summary.thresholds = thresholds.check(settings.thresholds, bundle)
  end
  return bundle
end

return assemble
