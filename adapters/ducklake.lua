local errors = require("benchbox.errors")
local fs = require("benchbox.fs")
local http = require("benchbox.http")
local privacy = require("benchbox.privacy")
local service = require("benchbox.service")

local duckdb = benchbox.adapter("duckdb")
local literal = duckdb.dialect.literal

local BACKING = "SELECT catalog_type, extension_version, data_path FROM ducklake_settings('lake')"
local EXTENSIONS = { postgres = "postgres_scanner", sqlite = "sqlite_scanner" }

---@param opened benchbox.Connection
---@param sql string
---@return any[]? first_row
local function send(opened, sql)
  local first
  local count, problem = opened:execute(sql, nil, function(row) first = first or row end)
  if not count then error(problem) end
  return first
end

---@param fields table<string, any>
---@return string list Such as ", KEY 'value'".
local function clauses(fields)
  local list = ""
  for _, key in ipairs(benchbox.sorted_keys(fields)) do
    list = ("%s, %s %s"):format(list, key, literal(fields[key]))
  end
  return list
end

---@param host? string A name, an address or a socket's folder. None means the usual socket.
---@return boolean
local function is_local(host) return not host or host:find("^/") ~= nil or service.is_loopback(host) end

---@param opened benchbox.Connection
---@param options table
---@param name string
local function load_extension(opened, options, name)
  local loaded, problem = opened:execute("LOAD " .. name)
  if not loaded and options.install_extensions then
    loaded, problem = opened:execute(("INSTALL %s; LOAD %s"):format(name, name))
  end
  if not loaded then errors.raise("connection", "DuckDB's extension '%s' is needed: %s", name, problem) end
end

---@param options table
---@return string address What follows "ducklake:".
local function catalog_address(options)
  if options.catalog ~= "postgres" then
    local folder = fs.real_path(options.path:match("^.*/") or ".")
    if not folder then errors.raise("connection", "the folder of %s does not exist", options.path) end
    return options.catalog .. ":" .. (fs.real_path(options.path) or folder .. "/" .. options.path:match("[^/]*$"))
  end
  local words = { "connect_timeout=10" }
  for _, name in ipairs({ "host", "port", "database", "user", "password", "sslmode" }) do
    if options[name] then
      local escaped = tostring(options[name]):gsub("[\\']", "\\%0")
      if name == "password" then -- An error quotes the address, in one of these forms.
        privacy.secret(escaped)
        privacy.secret((escaped:gsub("'", "''")))
      end
      words[#words + 1] = ("%s='%s'"):format(name == "database" and "dbname" or name, escaped)
    end
  end
  return "postgres:" .. table.concat(words, " ")
end

---Keys come from the options alone. DuckDB's credential chain, which would ask a metadata service, is never named.
---@param opened benchbox.Connection
---@param options table
---@return boolean remote
local function reach_s3(opened, options)
  local endpoint = options.s3_endpoint and http.origin(options.s3_endpoint)
  if options.s3_endpoint and not endpoint then
    errors.raise("connection", "s3_endpoint must be a URL, such as http://localhost:9000")
  end
  load_extension(opened, options, "httpfs")
  local secret = {
    KEY_ID = options.access_key_id,
    SECRET = options.secret_access_key,
    SESSION_TOKEN = options.session_token,
    REGION = options.region,
  }
  if endpoint then
    secret.ENDPOINT, secret.URL_STYLE = options.s3_endpoint:match("//([^/]*)"), "path"
    secret.USE_SSL = endpoint.tls
  end
  send(opened, ("CREATE SECRET IF NOT EXISTS benchbox_s3 (TYPE s3, PROVIDER config%s)"):format(clauses(secret)))
  return not (endpoint and is_local(endpoint.host))
end

---@param opened benchbox.Connection
---@param options table
---@param catalog string
---@return boolean remote
local function attach(opened, options, catalog)
  load_extension(opened, options, "ducklake")
  if EXTENSIONS[options.catalog] then load_extension(opened, options, EXTENSIONS[options.catalog]) end
  local data_path, remote_data = options.data_path, nil
  local function reach_data()
    if data_path:find("^s3://") then return reach_s3(opened, options) end
    if data_path:find("^%w+://") then
      errors.raise("connection", "the lake's data must be in a folder or under s3://")
    end
    return false
  end
  if not data_path and options.catalog ~= "postgres" and not fs.stat(options.path) then
    data_path = catalog:match(":(.*)") .. ".files"
  end
  if data_path then remote_data = reach_data() end
  local settings = { DATA_PATH = data_path, READ_ONLY = options.read_only or nil }
  local sql = "ATTACH IF NOT EXISTS %s AS lake (DATA_INLINING_ROW_LIMIT 0%s); USE lake"
  send(opened, sql:format(literal("ducklake:" .. catalog), clauses(settings)))

  data_path = assert(send(opened, BACKING))[3] -- A lake that exists remembers its own.
  privacy.identifier("path", data_path)
  privacy.identifier("bucket", data_path:match("^s3://([^/]+)"))
  if remote_data == nil then remote_data = reach_data() end
  return remote_data or options.catalog == "postgres" and not is_local(options.host)
end

return {
  api = 1,
  name = "ducklake",
  title = "DuckLake",
  summary = "DuckDB on a lake: a catalog in DuckDB, SQLite or PostgreSQL, and Parquet on disk or S3",
  extends = "duckdb",

  options = {
    catalog = { default = "duckdb", choices = { "duckdb", "sqlite", "postgres" }, help = "What holds the catalog." },
    path = { default = "benchbox.ducklake", help = "The file of a DuckDB or SQLite catalog." },
    data_path = {
      identifying = "path",
      help = "For a new lake: a folder, or s3://BUCKET/PREFIX. PATH.files unless given.",
    },
    file_cache = { default = false, help = "Let DuckDB keep the files that it has read in memory." },
    host = { env = "PGHOST", identifying = "host", help = "Of a PostgreSQL catalog, as are the next five." },
    port = { env = "PGPORT", type = "integer", help = "5432 unless given." },
    database = { env = "PGDATABASE", identifying = "database", help = "It must exist." },
    user = { env = "PGUSER", identifying = "user", help = "The system user unless given." },
    password = { env = "PGPASSWORD", secret = true, help = "Or keep it in ~/.pgpass." },
    sslmode = { env = "PGSSLMODE", help = "As in psql: prefer unless given." },
    s3_endpoint = {
      env = { "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL" },
      identifying = "endpoint",
      help = "The URL of a store other than Amazon's.",
    },
    region = { env = { "AWS_REGION", "AWS_DEFAULT_REGION" }, help = "The bucket's." },
    access_key_id = { env = "AWS_ACCESS_KEY_ID", secret = true, help = "Without one, requests are anonymous." },
    secret_access_key = { env = "AWS_SECRET_ACCESS_KEY", secret = true, help = "Its secret." },
    session_token = { env = "AWS_SESSION_TOKEN", secret = true, help = "For temporary keys." },
  },

  from_url = function(url)
    if url.opaque or not url.host then return { path = url.path:match(".+") } end
    local database = url.path:match("^/(.+)")
    return {
      catalog = "postgres",
      user = url.user,
      password = url.password,
      host = url.host,
      port = url.port,
      database = database,
    }
  end,

  connect = function(options, context)
    local catalog = catalog_address(options)
    -- Two instances in one process must not open one file, so the file names the instance.
    local instance = ":memory:"
      .. (
        options.catalog == "postgres" and context.id
        or catalog:gsub("%W", function(byte) return ("_%02x"):format(byte:byte()) end)
      )
    local start_up = {
      enable_external_file_cache = options.file_cache,
      secret_directory = "/nonexistent", -- A stored secret could name the credential chain.
    }
    local engine_options = benchbox.merge(options, { path = instance, read_only = false, start_up = start_up })
    local opened, problem = duckdb.connect(engine_options, context)
    if not opened then return nil, problem end
    local attached, remote = pcall(attach, opened, options, catalog)
    if not attached then
      opened:close()
      return nil, remote
    end
    local lake = { info = function() return benchbox.merge(opened:info(), { remote_store = remote }) end }
    for _, method in ipairs({ "execute", "state", "reuse_statements", "ran_unprepared", "close" }) do
      lake[method] = function(_, ...) return opened[method](opened, ...) end
    end
    return lake
  end,

  dialect = {
    binary = duckdb.dialect.binary,
    indexes = false,
    analyze = false, -- Here a checkpoint would expire the user's snapshots.
    -- Of two runs that build at once, the second meets a conflict, tries again and finds the tables there.
    exclusively = function(db, _, build) db:transaction(build) end,
  },

  observe_timeout = 10,
  observe = function(db)
    local observation, backing = assert(duckdb.observe)(db), db:query(BACKING)[1]
    local bucket, prefix = backing.data_path:match("^s3://([^/]+)/?(.*)")
    observation.deployment = nil
    observation.metadata = { ducklake_version = backing.extension_version }
    observation.storage = {
      table_format = "ducklake",
      medium = bucket and "object_store" or "disk",
      catalog_backend = backing.catalog_type,
      storage_location = bucket and "cloud_object_store" or "local_filesystem",
      data_path_is_cloud = bucket ~= nil,
      bucket = bucket,
      prefix = prefix,
    }
    if bucket and not db.options.s3_endpoint then
      observation.cloud = { provider = "aws", region = db.options.region, source = "requested" }
    end
    return observation
  end,
}
