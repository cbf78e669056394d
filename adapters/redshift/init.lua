local aws = require("_aws")
local bulk = require("benchbox.bulk")
local config = require("_aws.config")
local connection = require("benchbox.connection")
local credentials = require("_aws.credentials")
local crypto = require("benchbox.crypto")
local dialect = require("benchbox.platform.dialect")
local errors = require("benchbox.errors")
local redshift = require("data_api")
local s3 = require("_aws.s3")
local service = require("benchbox.service")

local OBSERVE_SECONDS <const> = 5
local INSERT_BYTES <const> = 4 << 20
local PART_BYTES <const> = 32 << 20 -- Each slice loads one file at a time.

-- No PG* variable counts: whoever set one meant another server.
local OPTIONS = benchbox.merge(aws.OPTIONS, {
  host = { env = {}, required = true, help = "The cluster's or workgroup's endpoint." },
  hostaddr = { env = {}, help = "The address to use for it, such as a tunnel's." },
  port = { env = {}, type = "integer", default = 5439, help = "The endpoint's port." },
  database = { env = {}, default = "dev", help = "The database." },
  user = { env = {}, help = "Without it and a password, the AWS identity's own user." },
  password = { env = {}, help = "Without it, AWS is asked for a temporary one." },
  sslmode = { env = {}, default = "require", help = "As in psql." },
  sslrootcert = { env = {} },
  connect_timeout = { env = {}, default = 60 },
  cluster = { identifying = "cluster", help = "The cluster's identifier, where the host does not show it." },
  workgroup = { identifying = "workgroup", help = "The same for Redshift Serverless." },
  staging_location = { identifying = "path", help = "s3://BUCKET/PREFIX to load through. Without it, INSERT is used." },
  iam_role = { default = "default", identifying = "role", help = "The ARN of the role with which COPY reads it." },
  result_cache = { default = false, help = "Whether Redshift may answer from its result cache." },
})
local UNUSED = "passfile service sslcert sslkey sslpassword channel_binding gssencmode target_session_attrs"
for name in (UNUSED .. " application_name options"):gmatch("%S+") do
  OPTIONS[name] = false
end

---libpq reads these by itself, and no setting can cancel them.
local OVERRULING_VARIABLES = { "PGHOSTADDR", "PGSERVICE", "PGOPTIONS" }

local literal = dialect.literal_with_hex(
  "from_hex(%s)",
  function(value) return dialect.STANDARD.literal(type(value) == "string" and value:gsub("\\", "\\\\") or value) end
)

---A float that came from decimal text must reach a DECIMAL column as that text.
---@param value any
---@return string
local function loaded_literal(value)
  local short = math.type(value) == "float" and ("%.15g"):format(value)
  return short and tonumber(short) == value and short or literal(value)
end

---@param options table
---@return table<string, string|number>
local function keywords(options)
  for _, name in ipairs(OVERRULING_VARIABLES) do
    if config.variable(name) then errors.raise("other", "unset %s, which libpq would apply to Redshift", name) end
  end
  local place, user, password = redshift.locate(options), options.user, options.password
  if (password or "") == "" then
    user, password = redshift.sign_in(place)
  elseif (user or "") == "" then
    errors.raise("permission", "Redshift needs the option 'user' beside the password")
  end
  if options.host == "" or options.database == "" then errors.raise("other", "the host or database is empty") end
  return {
    host = options.host,
    hostaddr = options.hostaddr,
    port = options.port,
    dbname = options.database,
    user = user,
    password = password,
    sslmode = options.sslmode,
    sslrootcert = options.sslrootcert,
    gssencmode = "disable",
    channel_binding = "prefer",
    target_session_attrs = "any",
    application_name = "benchbox",
    client_encoding = "UTF8",
    keepalives_idle = 30,
    connect_timeout = math.ceil(options.connect_timeout),
  }
end

---@param db benchbox.Db
---@param table_name string
---@param source benchbox.RowSource
---@return integer row_count
local function copy(db, table_name, source)
  local name, prefix = s3.split(db.options.staging_location)
  local stem, marker = ("%sbenchbox-staged-%s/"):format(prefix, crypto.uuid()), service.staging.new_marker()
  local format = { gzip = true, max_bytes = PART_BYTES }
  function format.convert(chunk) return service.staging.mark_nulls(chunk, marker) end
  local bucket <close> = s3.open(redshift.locate(db.options), name)
  local staged <close> = bucket:stage(db, bulk.with_bytes(source, crypto.hex), stem, ".csv.gz", format)
  if staged.rows == 0 then return 0 end
  -- A role, and never keys: Redshift keeps the text of its statements.
  db:execute(
    ("COPY %s%s FROM %s IAM_ROLE %s CSV GZIP NULL AS '%s' DATEFORMAT 'auto' TIMEFORMAT 'auto'"):format(
      table_name,
      bulk.column_list(db, source),
      literal(("s3://%s/%s"):format(name, stem)),
      db.options.iam_role == "default" and "default" or literal(db.options.iam_role),
      marker
    )
  )
  return db:value("SELECT pg_last_copy_count()")
end

---@param try fun(fn: function, ...: any): any
---@param db benchbox.Db
---@return benchbox.Observation
local function observe(try, db)
  local place = redshift.locate(db.options)
  local version = try(db.value, db, "SELECT version()")
  local cache = try(db.value, db, "SHOW enable_result_cache_for_session")
  -- Someone who signs in with a password may have no AWS keys, and that is no failure.
  local can_ask = (place.cluster or place.workgroup) and try(pcall, credentials.find, place)
  local size = can_ask and try(redshift.size, place)
  local compute = service.cache_state(place.result_cache, ({ on = true, off = false })[cache or ""])
  compute.cluster_id, compute.workgroup = place.cluster, place.workgroup
  compute.collection_status = not size and "partial" or nil
  local known, region = pcall(aws.region, place)
  return {
    runtime_type = place.workgroup and "serverless" or "managed_cloud",
    source = version and "observed" or "requested",
    version = version and version:match("Redshift ([%d.]+)"),
    cloud = { provider = "aws", region = known and region or nil, account = place.account, source = "requested" },
    compute = benchbox.merge(compute, size or nil),
    storage = place.staging_location and s3.describe(place.staging_location),
  }
end

return {
  api = 1,
  name = "redshift",
  title = "Redshift",
  summary = "Amazon Redshift, provisioned or serverless",
  extends = "postgres",
  billed = true,
  settings = false, -- Its pg_settings does not say where a value came from.
  -- It has none of PostgreSQL's statistics views, and no plans in JSON.
  explain = false,
  counters = false,
  flush_counters = false,
  waits = false,
  sizes = false,
  options = OPTIONS,

  connect = function(options)
    if options.staging_location then s3.split(options.staging_location) end
    aws.note_identifiers(options.iam_role)
    local native, problem = connection.open("postgres", keywords(options))
    if not native then return nil, problem end
    for _, setting in ipairs({
      "enable_result_cache_for_session TO " .. tostring(options.result_cache),
      "extra_float_digits TO 2",
    }) do
      local count, refusal = native:execute("SET " .. setting)
      if not count then
        native:close()
        return nil, refusal --[[@as benchbox.Error]]
      end
    end
    return native
  end,

  classify = function(problem)
    aws.note_identifiers(problem.message)
    -- Redshift gives a conflict its own number, under the SQLSTATE of an internal error.
    if problem.code == "XX000" and problem.message:find("^1023%f[%D]") then return "serialization" end
  end,

  dialect = {
    binary = "VARBYTE",
    bind = dialect.bind_with_hex("from_hex(%s)", function(position) return "$" .. position end), -- It has no bytea.
    keeps_settings = false,
    syntax = { dollar_quotes = true, nested_comments = true, backslash_escapes = true },
    literal = literal,
    -- AVG of a DECIMAL keeps its scale: an average of prices would be cut to cents.
    wide = function(expression) return ("CAST(%s AS double precision)"):format(expression) end,
    index = false,
    indexes = false,
    analyze = function(db, schema, spec) db:execute("ANALYZE " .. db.dialect.qualify(schema, spec.name)) end,
    exclusively = dialect.STANDARD.exclusively,
  },

  conformance = { question_operator = false },

  load = function(db, table_name, source)
    if db.options.staging_location then return copy(db, table_name, source) end
    return bulk.insert(
      db,
      table_name,
      source,
      { max_bytes = INSERT_BYTES, literal = loaded_literal, is_fallback = true }
    )
  end,

  observe_timeout = 4 * OBSERVE_SECONDS + 1,
  observe = function(db) return service.observe(observe, OBSERVE_SECONDS, db) end,
}
