local bulk = require("benchbox.bulk")
local clock = require("benchbox.clock")
local connection = require("benchbox.connection")
local dialect = require("benchbox.platform.dialect")
local explain = require("postgres_plans")
---@module "adapters.postgres.observe"
local observe = require("observe")
local session = require("session_settings")
local statistics = require("postgres_statistics")

local OPTIONS = {
  host = { env = "PGHOST", identifying = "host", help = "A name, an address, a socket's folder, or a list of them." },
  hostaddr = { env = "PGHOSTADDR", identifying = "host", help = "The address, to skip the name look-up." },
  port = { env = "PGPORT", help = "5432 unless given." },
  database = { env = "PGDATABASE", identifying = "database", help = "The user's name unless given." },
  user = { env = "PGUSER", identifying = "user", help = "The system user unless given." },
  password = { env = "PGPASSWORD", secret = true, help = "Or keep it in ~/.pgpass." },
  passfile = { env = "PGPASSFILE", identifying = "path", help = "In place of ~/.pgpass." },
  service = { env = "PGSERVICE", identifying = "service", help = "An entry of pg_service.conf." },
  sslmode = {
    env = "PGSSLMODE",
    choices = { "disable", "allow", "prefer", "require", "verify-ca", "verify-full" },
    help = "As in psql: prefer unless given.",
  },
  sslrootcert = { env = "PGSSLROOTCERT", identifying = "path", help = "The certificates to trust." },
  sslcert = { env = "PGSSLCERT", identifying = "path", help = "The client's certificate." },
  sslkey = { env = "PGSSLKEY", identifying = "path", help = "The file of its key." },
  sslpassword = { secret = true, help = "That key's passphrase." },
  channel_binding = { env = "PGCHANNELBINDING", choices = { "disable", "prefer", "require" }, help = "As in psql." },
  gssencmode = { env = "PGGSSENCMODE", choices = { "disable", "prefer", "require" }, help = "As in psql." },
  target_session_attrs = { env = "PGTARGETSESSIONATTRS", help = "Which host of a list to take, such as primary." },
  application_name = { env = "PGAPPNAME", identifying = "application", help = "benchbox unless given." },
  options = { env = "PGOPTIONS", identifying = "options", help = "Server settings, such as -c work_mem=64MB." },
  connect_timeout = { type = "duration", default = 10, env = "PGCONNECT_TIMEOUT", help = "The limit on connecting." },
}

---Those of libpq's other keywords whose values say nothing of who or where.
local PLAIN = {}
for name in
  ([[keepalives keepalives_idle keepalives_interval keepalives_count tcp_user_timeout client_encoding replication
  sslcompression sslsni sslcertmode sslnegotiation ssl_min_protocol_version ssl_max_protocol_version gsslib gssdelegation
  require_auth load_balance_hosts min_protocol_version max_protocol_version]]):gmatch("%S+")
do
  PLAIN[name] = true
end

for name, is_hidden in pairs(select(2, connection.parse_conninfo(""))) do
  if not OPTIONS[name] and name ~= "dbname" then
    local is_secret = is_hidden and not PLAIN[name]
    OPTIONS[name] =
      { help = "As in libpq.", secret = is_secret, identifying = not (is_secret or PLAIN[name]) and "option" }
  end
end
OPTIONS.client_encoding.help = "Passed over: benchbox's text is always UTF-8."

---@param list string Such as "a:5432,[::1]:5433".
---@return string hosts
---@return string ports
local function split_hosts(list)
  local hosts, ports = {}, {}
  for entry in list:gmatch("[^,]+") do
    hosts[#hosts + 1] = entry:match("^%[(.*)%]") or entry:match("^[^:]*")
    ports[#ports + 1] = entry:match(":(%d+)$") or ""
  end
  return table.concat(hosts, ","), table.concat(ports, ",")
end

---@param options table
---@return table<string, string|number>
local function keywords(options)
  local settings = { fallback_application_name = "benchbox", keepalives_idle = 30 }
  for name, spec in pairs(OPTIONS) do
    -- libpq reads its own variables, and knows that a service file comes before them.
    local from_variable = spec.env and os.getenv(spec.env) == options[name]
    if options[name] and not from_variable then settings[name == "database" and "dbname" or name] = options[name] end
  end
  settings.client_encoding = "UTF8"
  -- libpq counts this for each host, so a share of the whole lets it reach the last.
  local _, commas = (options.host or ""):gsub(",", "")
  settings.connect_timeout = math.ceil(options.connect_timeout / (commas + 1))
  return settings
end

---Reads the parameters that libpq takes under another name, or as no choice at all.
---@param query table<string, string>
local function settle_aliases(query)
  if query.ssl == "true" then
    query.ssl, query.sslmode = nil, query.sslmode or "require"
  end
  if query.requiressl then
    query.requiressl, query.sslmode = nil, query.sslmode or query.requiressl:find("^1") and "require" or "prefer"
  end
  if (tonumber(query.connect_timeout or "") or 1) <= 0 then query.connect_timeout = nil end
  for name, spec in pairs(OPTIONS) do
    if query[name] == "" and (spec.choices or spec.type) then query[name] = nil end
  end
end

return {
  api = 1,
  name = "postgres",
  title = "PostgreSQL",
  summary = "A server, through libpq",
  schemes = { "postgresql" },
  options = OPTIONS,

  from_url = function(url)
    local given = { user = url.user, password = url.password, host = url.host, port = url.port }
    if url.host and url.host:find(",") then
      given.host, given.port = split_hosts(url.host)
    end
    given.database, url.query.dbname = url.query.dbname or url.path:match("^/?([^/].*)"), nil
    settle_aliases(url.query)
    return given
  end,

  connect = function(options) return connection.open("postgres", keywords(options)) end,

  dialect = {
    binary = "BYTEA",
    literal = dialect.literal_with_hex("decode(%s, 'hex')"),
    syntax = {
      dollar_quotes = true,
      nested_comments = true,
      escape_strings = true,
      atomic_bodies = true,
      inline_copy = true,
    },
    placeholder = function(position) return "$" .. position end,
    is_setting = session.is_setting,
    keeps_settings = session.keeps_settings,
    reset_settings = "RESET ALL; RESET SESSION AUTHORIZATION",
    uptime = "SELECT extract(epoch FROM clock_timestamp() - pg_postmaster_start_time())::numeric(20, 6)",
    empty_table = function(db, schema, name) db:execute("TRUNCATE " .. db.dialect.qualify(schema, name)) end,
    list_tables = function(db, schema)
      -- information_schema would hide the tables of other users.
      local sql = "SELECT relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE nspname = ?"
      return dialect.first_column(db:query(sql .. " AND relkind NOT IN ('i', 'I')", schema))
    end,
    required_columns = function(db, table_name)
      local sql = "SELECT attname FROM pg_attribute WHERE attnotnull AND attrelid = CAST(%s AS regclass)"
      return dialect.first_column(db:try(sql:format(db.dialect.literal(table_name))) or {})
    end,
    create_schema = function(db, schema)
      -- IF NOT EXISTS would need the right to create schemas even when an administrator has made this one.
      if not db:value("SELECT oid FROM pg_namespace WHERE nspname = ?", schema) then
        local made, problem = db:try("CREATE SCHEMA " .. schema)
        if made or not problem then return end
        if problem.class == "permission" then
          problem.message = problem.message .. " (it takes GRANT CREATE ON DATABASE ... TO ...)"
        end
        error(problem)
      end
    end,
    index = function(db, schema, spec)
      local name = db.dialect.qualify(schema, spec.name)
      if spec.key then
        db:execute(("ALTER TABLE %s ADD PRIMARY KEY (%s)"):format(name, table.concat(spec.key, ", ")))
      end
      for _, columns in ipairs(spec.indexes or {}) do
        db:execute(("CREATE INDEX ON %s (%s)"):format(name, table.concat(columns, ", ")))
      end
    end,
    indexes = require("postgres_indexes"),
    -- Otherwise the first queries would pay for marking the new rows as visible.
    analyze = function(db, schema, spec) db:execute("VACUUM ANALYZE " .. db.dialect.qualify(schema, spec.name)) end,
    exclusively = function(db, schema, build)
      while not db:value("SELECT pg_try_advisory_lock(hashtext(?))", schema) do
        if db.on_progress then db.on_progress("waiting for another run to load " .. schema) end
        assert(clock.sleep(0.2))
      end
      local _ <close> = benchbox.finally(function() db:try("SELECT pg_advisory_unlock(hashtext(?))", schema) end)
      build()
    end,
  },

  conformance = { question_operator = [[SELECT ? WHERE '{"a": 1}'::jsonb ?? 'a']] },

  load = function(db, table_name, source)
    return bulk.stream(
      db,
      ("COPY %s%s FROM STDIN (FORMAT csv)"):format(table_name, bulk.column_list(db, source)),
      bulk.with_bytes(source)
    )
  end,

  settings = session.settings,
  observe = observe,
  explain = explain,
  counters = statistics.counters,
  flush_counters = statistics.flush,
  waits = statistics.waits,
  sizes = statistics.sizes,
}
