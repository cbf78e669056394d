---The scenario that a pgbench command stands for. Each script is a query.
local errors = require("benchbox.util.errors")
local pgbench = require("benchbox.pgbench")
local seeds = require("benchbox.import.pgbench.seeds")
local standard_tables = require("benchbox.import.pgbench.standard_tables")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")
local transaction = require("benchbox.import.pgbench.transaction")

local maker = {}

local DEFAULT_TRANSACTIONS <const> = 10

---Whatever else changes the work, so that a bundle has it and a comparison sees it.
---@param given benchbox.PgbenchArguments
---@return table<string, any>
local function options_of(given)
  local options = {
    protocol = given.protocol,
    max_tries = given.max_tries,
    latency_limit_ms = given.latency_limit,
    seed_from = math.type(given.random_seed) and "flag" or "chance",
    vacuum = given.no_vacuum and "none" or given.vacuum_all and "all" or "small",
  }
  for name, text in pairs(given.variables) do
    local number = tonumber(text)
    options[options[name] and ":" .. name or name] = number and math.abs(number) < math.huge and number or text
  end
  return options
end

---@param job benchbox.PgbenchJob
---@return table<string, benchbox.MetricSpec>?
local function metrics_of(job)
  local metrics = {}
  for _, name in ipairs(job.given.latency_limit and { "late", "skipped" } or {}) do
    metrics[name] = { kind = "count", better = "lower" }
  end
  for _, script in ipairs(job.scripts) do
    for _, name in ipairs(script.program.timed) do
      metrics[name] = { kind = "distribution", unit = "ms", better = "lower" }
    end
  end
  return next(metrics) and metrics
end

---@param job benchbox.PgbenchJob
---@return benchbox.Picker
local function picker_of(job)
  return function(ctx, weights, total)
    return function()
      local point, index = pgbench.random(seeds.state_of(job, ctx).chooser, 0, total - 1), 1
      while point >= weights[index] do
        point, index = point - weights[index], index + 1
      end
      return index
    end
  end
end

---@param job benchbox.PgbenchJob
---@return benchbox.Scenario
---@return benchbox.ScenarioInternals
function maker.scenario(job)
  local given = job.given
  local reads_scale = not (given.initialize or given.is_dry) and tables.pluck(job.scripts, "is_built_in")[1]
  local definition = {
    name = "pgbench",
    scale = given.scale,
    warmup = 0,
    options = not given.initialize and options_of(given) or nil,
    metrics = metrics_of(job),
    allow_errors = transaction.allowed_errors(given),
    queries = tables.map(
      job.scripts,
      function(script, number) return { id = script.id, weight = script.weight, run = transaction.hook(job, number) } end
    ),
  }

  function definition.load(ctx)
    return {
      connections = given.client,
      threads = given.jobs,
      duration = given.time and given.time .. "s",
      requests = not given.time and (given.transactions or DEFAULT_TRANSACTIONS) * given.client * ctx.shards or nil,
      rate = given.rate and given.rate * ctx.shards,
      arrivals = given.rate and "poisson",
      prepared = given.protocol == "prepared",
      connect = given.connect and "per_request",
    }
  end

  function definition.session(db)
    if not (given.is_dry or tables.find(db.adapter.lineage, "postgres") and type(db.connection) == "userdata") then
      errors.fault("pgbench's scripts need PostgreSQL's protocol, which %s does not speak", db.adapter.title)
    end
  end

  function definition.setup(db)
    if given.initialize then return standard_tables.initialize(db, given) end
    if reads_scale then standard_tables.scale(db) end -- Its message is more use than a failed vacuum's.
    if not given.no_vacuum then standard_tables.vacuum(db, given.vacuum_all) end
  end

  function definition.context(db)
    local scale = reads_scale and standard_tables.scale(db) or given.scale
    if given.typed.scale and scale ~= given.scale then
      terminal.report("warning", ("the scale is that of the tables, %d, and not that of -s"):format(scale))
    end
    return { scale = scale }
  end

  function definition.notes(result)
    local skipped = given.latency_limit and result.metrics.skipped.value
    local text = "-L skipped %d transactions. They count as unsent, and as timeouts."
    return { math.type(skipped) and skipped > 0 and text:format(skipped) or nil }
  end

  return definition, { picker = job.scripts[2] and picker_of(job), scale_of = function(data) return data.scale end }
end

return maker
