---@module "adapters.athena.api"
local athena = require("api")
local aws = require("_aws")
local dialect = require("benchbox.platform.dialect")
local errors = require("benchbox.errors")
local s3 = require("_aws.s3")
local service = require("benchbox.service")
local staged_tables = require("staged_tables")

local OBSERVE_SECONDS <const> = 10

local OPTIONS = service.options(benchbox.merge(aws.OPTIONS, {
  workgroup = { default = "primary", identifying = "workgroup", help = "Where the queries run." },
  catalog = { default = "AwsDataCatalog", identifying = "catalog", help = "For names that give none." },
  database = { default = "default", identifying = "database", help = "For names that give none." },
  output_location = { identifying = "path", help = "s3://BUCKET/PREFIX for results, in place of the workgroup's." },
  staging_location = {
    identifying = "path",
    help = "s3://BUCKET/PREFIX for tables, and for results with no other place.",
  },
  result_cache = { default = false, help = "Whether results of the last hour may be reused." },
  calls_per_second = { default = 80, help = "The most polls, and the most pages, of all connections and shards." },
}))

---@param options table
---@param workgroup? table Its configuration, if we may read it.
---@return string? location Nil leaves it to the workgroup.
local function output_location(options, workgroup)
  local own = service.text(service.dig(workgroup, "ResultConfiguration", "OutputLocation"))
  aws.note_identifiers(own)
  local has_none = workgroup and not own and not service.dig(workgroup, "ManagedQueryResultsConfiguration", "Enabled")
  if options.output_location or not (has_none and options.staging_location) then return options.output_location end
  return ("s3://%s/%sbenchbox-results/"):format(s3.split(options.staging_location))
end

---@param try fun(fn: function, ...: any): any
---@param db benchbox.Db
---@return benchbox.Observation
local function observe(try, db)
  local options, connection = db.options, db.connection --[[@as benchbox.ServiceConnection]]
  -- Only a query shows the engine and the settings that a query gets.
  local execution = try(function()
    connection:query("SELECT 1")
    return (connection.protocol --[[@as benchbox.AthenaProtocol]]).last
  end)
  aws.note_identifiers(service.dig(execution, "ResultConfiguration", "OutputLocation"))
  local reuse = service.dig(execution, "ResultReuseConfiguration", "ResultReuseByAgeConfiguration", "Enabled")
  local observation = {
    runtime_type = "serverless",
    source = execution and "observed" or "requested",
    version = tostring(service.dig(execution, "EngineVersion", "EffectiveEngineVersion")):match("%d+$"),
    cloud = { provider = "aws", region = aws.region(options), source = "requested" },
    compute = benchbox.merge(service.cache_state(options.result_cache, reuse), { workgroup = options.workgroup }),
  }
  if options.staging_location then
    observation.storage = s3.describe(options.staging_location)
    observation.storage.table_format = "parquet"
  end
  return observation
end

return {
  api = 1,
  name = "athena",
  title = "Athena",
  summary = "Amazon Athena, with tables in S3",
  billed = true,
  options = OPTIONS,

  from_url = function(url) return { workgroup = url.host, database = url.path:match("^/(.+)") } end,

  connect = function(options, context)
    if options.calls_per_second < 1 then errors.raise("other", "the option 'calls_per_second' must be at least 1") end
    for _, location in pairs({ options.output_location, options.staging_location }) do
      s3.split(location)
    end
    local protocol = athena.protocol(options, context and context.shards or 1)
    function protocol.open(connection)
      local ask = athena.action("GetWorkGroup", { WorkGroup = options.workgroup })
      function ask.judge(reply)
        local problem, again = aws.judge(reply)
        -- The keys are good, and may well be allowed to run queries.
        if problem and problem.code == "AccessDeniedException" then return nil end
        return problem, again
      end
      local settings = service.dig(connection:request(ask).json, "WorkGroup", "Configuration")
      protocol.output_location = output_location(options, settings)
    end
    return service.connect(options, protocol)
  end,

  dialect = {
    binary = "binary",
    begin = false,
    -- Athena's own parameters are SQL literals too, but only of up to 1,024 characters and only in WHERE.
    bind = dialect.bind_literals(dialect.STANDARD.literal),
    wide = function(expression) return ("CAST(%s AS double)"):format(expression) end,
    type = function(portable) return portable:find("char") and "string" or portable:gsub("^integer$", "int") end,
    create_table = staged_tables.create,
    drop_table = staged_tables.drop,
  },

  conformance = { float = "double" },

  load = staged_tables.load,

  observe_timeout = OBSERVE_SECONDS + 1,
  observe = function(db) return service.observe(observe, OBSERVE_SECONDS, db) end,

  counters = require("_evidence").tallied,

  -- Each statement waits in a queue, and writes its result to S3.
  probe = { timeout = "30s" },
}
