---@module "adapters.bigquery.api"
local bigquery = require("api")
local clock = require("benchbox.clock")
local dialect = require("benchbox.platform.dialect")
local errors = require("benchbox.errors")
local privacy = require("benchbox.privacy")
local service = require("benchbox.service")
local urls = require("benchbox.url")

local OBSERVE_SECONDS <const> = 10

local OPTIONS = service.options({
  endpoint = { env = "BIGQUERY_EMULATOR_HOST" },
  project = { env = "GOOGLE_CLOUD_PROJECT", identifying = "project", help = "The credentials' own unless given." },
  dataset = { identifying = "dataset", help = "For names that give none." },
  location = { help = "Where jobs run and datasets are made, such as EU or europe-west1." },
  credentials_file = {
    env = "GOOGLE_APPLICATION_CREDENTIALS",
    identifying = "path",
    help = "A service account's key. Without it, gcloud's default credentials.",
  },
  access_token = { secret = true, help = "In place of credentials. It is not renewed." },
  google_metadata = { default = false, help = "Takes the machine's account from its metadata service." },
  maximum_bytes_billed = { type = "integer", help = "A query that would be billed for more fails instead." },
  result_cache = { default = false, help = "Whether BigQuery may answer from its cache." },
})

local TYPES = { integer = "INT64", bigint = "INT64", char = "STRING", varchar = "STRING", timestamp = "DATETIME" }

---@param text string
---@param mark string
---@return string
local function quoted(text, mark)
  local function escape(character)
    return character:find("%c") and ("\\x%02x"):format(character:byte()) or "\\" .. character
  end
  return mark .. text:gsub("[%c\\" .. mark .. "]", escape) .. mark
end

---@param value any
---@return string
local function literal(value) return type(value) == "string" and quoted(value, "'") or dialect.STANDARD.literal(value) end

---The API's list is free, and INFORMATION_SCHEMA is not.
---@param db benchbox.Db
---@param schema string
---@return string[]
local function list_tables(db, schema)
  local connection = db.connection --[[@as benchbox.ServiceConnection]]
  local names = {}
  local root = (connection.protocol --[[@as benchbox.BigQueryProtocol]]).root
  local request = { path = ("%s/datasets/%s/tables"):format(root, urls.encode(schema)), query = {} }
  repeat
    local ok, reply = clock.within(db.timeout, pcall, connection.request, connection, request)
    if not ok and errors.is(reply) and reply.code == "notFound" then return {} end
    if not ok then error(reply, 0) end
    for _, found in ipairs(service.dig(reply.json, "tables") or {}) do
      names[#names + 1] = service.dig(found, "tableReference", "tableId")
    end
    request.query.pageToken = service.dig(reply.json, "nextPageToken")
  until (request.query.pageToken or "") == ""
  return names
end

---@param try fun(fn: function, ...: any): any
---@param db benchbox.Db
---@return benchbox.Observation
local function observe(try, db)
  local connection = db.connection --[[@as benchbox.ServiceConnection]]
  local protocol = connection.protocol --[[@as benchbox.BigQueryProtocol]]
  -- Only a job shows the capacity and the settings that a job gets.
  local job = try(function()
    connection:query("SELECT 1")
    return protocol.last and bigquery.get_job(connection, protocol.last)
  end)
  privacy.identifier("user", service.dig(job, "user_email"))
  local reservation = service.dig(job, "statistics", "reservation_id")
  privacy.identifier("reservation", reservation)
  local compute =
    service.cache_state(db.options.result_cache, service.dig(job, "configuration", "query", "useQueryCache"))
  -- With no location given, each query runs where its tables are, which a query without tables cannot show.
  local location = db.options.location and (service.dig(job, "jobReference", "location") or db.options.location)
  return {
    runtime_type = "serverless",
    source = job and "observed" or "requested",
    cloud = {
      provider = "gcp",
      project = protocol.project,
      location = location,
      region = location and location:find("-", 1, true) and location:lower() or nil, -- US and EU are not regions.
      collection_status = not location and "partial" or nil,
    },
    compute = benchbox.merge(
      compute,
      { edition = service.dig(job, "statistics", "edition"), reservation = reservation }
    ),
  }
end

return {
  api = 1,
  name = "bigquery",
  title = "BigQuery",
  summary = "Google BigQuery",
  billed = true,
  options = OPTIONS,

  from_url = function(url) return { project = url.host, dataset = url.path:match("^/(.+)") } end,

  connect = function(options) return service.connect(options, bigquery.protocol(options)) end,

  dialect = {
    binary = "BYTES",
    syntax = { backticks = true, backslash_escapes = true, hash_comments = true, triple_quotes = true },
    begin = false,
    literal = dialect.literal_with_hex("FROM_HEX(%s)", literal),
    quote = function(name) return quoted(name, "`") end,
    -- A parameter must have a type, and NULL has none.
    bind = dialect.bind_with_hex("FROM_HEX(%s)", function(position, value)
      if value == nil or value == benchbox.null or type(value) == "table" or type(value) == "function" then
        return literal(value)
      end
      return "@p" .. position
    end),
    -- NUMERIC has nine decimal places, too few for a small average.
    wide = function(expression) return ("CAST(%s AS FLOAT64)"):format(expression) end,
    type = function(portable) return TYPES[portable:match("^%a+")] or portable:upper():gsub("^DECIMAL", "NUMERIC") end,
    list_tables = list_tables,
  },

  conformance = { float = "FLOAT64" },

  load = require("load_job"),

  observe_timeout = OBSERVE_SECONDS + 1,
  observe = function(db) return service.observe(observe, OBSERVE_SECONDS, db) end,

  counters = require("_evidence").tallied,

  probe = { timeout = "30s" },
}
