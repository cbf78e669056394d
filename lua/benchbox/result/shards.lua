---Several clients as one load test.
local assemble = require("benchbox.result.assemble")
local clock = require("benchbox.clock")
local crypto = require("benchbox.crypto")
local exit = require("benchbox.util.exit")
local json = require("benchbox.json")
local measurements = require("benchbox.result.measurements")
local metrics = require("benchbox.result.metrics")
local stage_sum = require("benchbox.result.stage_sum")
local statistics = require("benchbox.util.statistics")
local streams = require("benchbox.result.streams")
local tables = require("benchbox.util.tables")
local tags = require("benchbox.result.tags")
local thresholds = require("benchbox.result.thresholds")
local units = require("benchbox.util.units")
local values = require("benchbox.result.values")

local shards = {}

local LEAST_OVERLAP <const> = 0.9

---Not a pseudonym, as each client has its own salt. Sixteen bits catch a slip, and give nothing away.
---@param text? string|false
---@return integer?
local function check_of(text) return text and ("<I2"):unpack(crypto.sha256(text)) or nil end

---@param bundle table
---@param side benchbox.Side
function shards.mark(bundle, side)
  local settings, info = side.run_spec.settings, side.session.info
  -- Shards in memory never meant to share a database.
  local is_file = info.embedded and (side.observation.storage or {}).medium ~= "memory"
  local shard, database = settings.shard, side.observation.database_id or is_file and info.target
  bundle.config.shard = {
    index = shard.index,
    count = shard.count,
    start_at = settings.start_at_ns and units.timestamp(settings.start_at_ns),
    database_check = check_of(database and database .. "\0" .. (side.observation.namespace or "")),
    address_check = check_of(info.target),
    options_check = check_of(json.encode(bundle.config.scenario_options)),
  }
end

---What the shards of one test have in common, in the order in which a difference is best explained.
---@param result benchbox.Result
---@return { [1]: string, [2]: any }[]
local function identity(result)
  local plans = {}
  for index, stage in ipairs(result.reports) do
    local ids = tables.pluck(stage.queries, "id")
    plans[index] = { ids = ids, prepared = stage.prepared, rate = stage.rate and stage.rate.target_per_s }
  end
  return {
    { "scenario", { result.benchmark.id, result.benchmark.scenario_digest } },
    { "scale", result.benchmark.scale_factor },
    { "platform", { result.platform.name, result.platform.version } },
    { "number of shards", result.config.shard.count },
    { "--start-at", result.config.shard.start_at or false },
    { "seed", result.config.seed },
    { "scenario options", result.config.shard.options_check or result.config.scenario_options or {} },
    { "load", { result.config.load or false, plans } },
  }
end

---@alias benchbox.Shard { path: string, result: benchbox.Result, raw: table }

---@param given benchbox.Shard[]
---@return benchbox.Shard[] ordered
local function in_order(given)
  local ordered = {}
  for _, shard in ipairs(given) do
    local mark = shard.result.config.shard
    if not (mark and shard.result.is_load) then exit.fatal("%s is not a measured shard of a load test", shard.path) end
    local own = identity(shard.result)
    for index, part in ipairs(identity(given[1].result)) do
      -- A shard of release 0.1.0 has its options, and no check of them.
      local is_unknown = type(part[2]) ~= type(own[index][2]) and part[1] == "scenario options"
      if not is_unknown and json.encode(part[2]) ~= json.encode(own[index][2]) then
        exit.fatal("%s is foreign: its %s differs from that of %s", shard.path, part[1], given[1].path)
      end
    end
    local first = given[1].result.config.shard.database_check
    if first and mark.database_check and first ~= mark.database_check then
      exit.fatal("%s is foreign: it ran on another database than %s", shard.path, given[1].path)
    end
    if ordered[mark.index] then
      exit.fatal("shard %d is repeated: %s and %s", mark.index, ordered[mark.index].path, shard.path)
    end
    ordered[mark.index] = shard
  end
  local count = given[1].result.config.shard.count
  for index = 1, count do
    if not ordered[index] then exit.fatal("shard %d of %d is missing", index, count) end
  end
  return ordered
end

---@param ordered benchbox.Shard[]
---@return benchbox.StageReport[] stages
---@return string[] warnings
local function add_stages(ordered)
  local stages, warnings = json.array(), {}
  for number in ipairs(ordered[1].result.stages) do
    local reports = tables.map(ordered, function(shard) return shard.result.reports[number] end)
    local stage, overlap = stage_sum.of_shards(reports)
    if overlap == 0 then
      exit.fatal("the shards did not run at the same time, so they are not one test; give them one --start-at")
    end
    if overlap < LEAST_OVERLAP then
      warnings[#warnings + 1] = ("all shards ran together for only %.0f%% of stage %d"):format(overlap * 100, number)
    end
    stages[number] = tables.merge(stage, { shard_overlap = units.round(overlap, 4) })
  end
  return stages, warnings
end

---@param bundle table
---@param ordered benchbox.Shard[]
local function add_outcomes(bundle, ordered)
  local wrong, others = {}, {}
  for _, shard in ipairs(ordered) do
    bundle.execution.cut_short = bundle.execution.cut_short or shard.result.execution.cut_short
    local checks = shard.result.phases.validation.status
    if checks == "FAILED" or checks == "PARTIAL" and bundle.phases.validation.status ~= "FAILED" then
      bundle.phases.validation = shard.result.phases.validation
    end
    for _, entry in ipairs(shard.result.errors or {}) do
      if entry.type == "wrong_answer" and entry.query_id then wrong[entry.query_id] = entry end
      others[#others + 1] = entry.phase ~= "query" and entry or nil
    end
  end
  bundle.queries, bundle.errors = json.array(), json.array(others)
  measurements.add_load_rows(bundle, bundle.phases.throughput_test.stages, wrong)
  measurements.summarize(bundle)
  local limits = {}
  for _, shard in ipairs(ordered) do
    for _, check in ipairs(shard.result.summary.thresholds or {}) do
      local own, stricter = limits[check.id] or {}, check.metric:find("^min") and math.max or math.min
      limits[check.id], own[check.metric] = own, stricter(own[check.metric] or check.limit, check.limit)
    end
  end
  bundle.summary.thresholds = next(limits) and thresholds.check(limits, bundle)
end

---A shard's note is about its own figures, so it names the shard unless all made it.
---@param ordered benchbox.Shard[]
---@return { message: string }[]?
local function combine_notes(ordered)
  local lists = tables.map(
    ordered,
    function(shard) return tables.pluck(shard.result.summary.notes or {}, "message") end
  )
  local common, own = {}, {}
  for index, messages in ipairs(lists) do
    for _, message in ipairs(messages) do
      if #tables.map(lists, function(list) return tables.find(list, message) and list or nil end) < #lists then
        own[#own + 1] = { message = ("Shard %d: %s"):format(index, message) }
      elseif index == 1 then
        common[#common + 1] = { message = message }
      end
    end
  end
  return tables.append(common, own)[1] and json.array(common)
end

---Raises unless these are all the shards of one test, once each. The first shard's environment stands for the whole.
---@param given benchbox.Shard[]
---@return table bundle
---@return string[] warnings
function shards.merge(given)
  local ordered = in_order(given)
  local stages, warnings = add_stages(ordered)
  for _, shard in ipairs(ordered) do
    local own, first = shard.result.config.shard, ordered[1].result.config.shard
    if not own.database_check and own.address_check ~= first.address_check then
      warnings[#warnings + 1] = ("%s and %s reached different addresses or databases"):format(
        shard.path,
        ordered[1].path
      )
    end
  end
  local function settings_of(shard) return (shard.result.platform.raw_metadata or {}).settings or {} end
  for _, shard in ipairs(ordered) do
    for _, name in ipairs(tables.sorted_keys(settings_of(shard))) do
      local own, first = settings_of(shard)[name], settings_of(ordered[1])[name]
      if own ~= first and not values.is_pseudonym(own) then
        warnings[#warnings + 1] = ("%s ran with %s = %s; the merged bundle says %s"):format(
          shard.path,
          name,
          own,
          first or "nothing"
        )
      end
    end
  end
  for _, metric in ipairs(stages[#stages].metrics or {}) do
    if metric.kind == "value" and not metric.adds_up then
      warnings[#warnings + 1] = ("the metric '%s' is left without a value, as it does not say merge = \"sum\""):format(
        metric.name
      )
    end
  end
  local bundle, clients = ordered[1].raw, json.array()
  for index, shard in ipairs(ordered) do
    local environment = shard.raw.environment
    clients[index] = {
      shard = index,
      run_id = shard.raw.run.id,
      client_host = environment.client_host,
      client_link = environment.client_link,
      watching = shard.raw.execution.watching,
    }
  end
  local duration_ms = statistics.sum(tables.pluck(stages, "duration_ms"))
  local test = bundle.phases.throughput_test
  test.stages, test.duration_ms = stages, math.floor(duration_ms + 0.5)
  test.stream_results = streams.merge(tables.pluck(ordered, "result"))
  bundle.run.id, bundle.execution.clients, bundle.config.shard = assemble.new_id(), clients, nil
  bundle.execution.watching = nil
  if ordered[1].result.execution.evidence then bundle.execution.evidence.counters = stages[#stages].counters end
  bundle.export.timestamp = units.timestamp(clock.unix_ns())
  bundle.config.tags = tags.combine(tables.map(tables.pluck(ordered, "result"), tags.of))
  bundle.summary.metrics = metrics.brief(stages[#stages].metrics)
  bundle.summary.notes = combine_notes(ordered)
  add_outcomes(bundle, ordered)
  if bundle.execution.cut_short then test.status = "FAILED" end
  return bundle, warnings
end

return shards
