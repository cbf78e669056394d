---Snowflake's options, completed from the files that its own tools read.
local errors = require("benchbox.errors")
local fs = require("benchbox.fs")
local privacy = require("benchbox.privacy")
local service = require("benchbox.service")
local toml = require("toml")

local config = {}

config.OPTIONS = service.options({
  account = { env = "SNOWFLAKE_ACCOUNT", identifying = "account", help = "Such as myorg-myaccount." },
  host = { env = "SNOWFLAKE_HOST", identifying = "host", help = "ACCOUNT.snowflakecomputing.com unless given." },
  user = { env = "SNOWFLAKE_USER", identifying = "user", help = "The login name. A token needs none." },
  password = { env = "SNOWFLAKE_PASSWORD", secret = true, help = "Signs in with a password, where that is allowed." },
  token = { env = "SNOWFLAKE_TOKEN", secret = true, help = "Signs in with an access token." },
  private_key = { env = "SNOWFLAKE_PRIVATE_KEY_RAW", secret = true, help = "Signs in with this RSA key, in PEM." },
  private_key_file = {
    env = { "SNOWFLAKE_PRIVATE_KEY_FILE", "SNOWFLAKE_PRIVATE_KEY_PATH" },
    identifying = "path",
    help = "Signs in with the key in this file.",
  },
  private_key_passphrase = { env = "PRIVATE_KEY_PASSPHRASE", secret = true, help = "For an encrypted key." },
  authenticator = { env = "SNOWFLAKE_AUTHENTICATOR", secret = false, help = "oauth, if the token is OAuth's." },
  connection = { identifying = "profile", help = "An entry of connections.toml or config.toml." },
  role = { env = "SNOWFLAKE_ROLE", identifying = "role", help = "The user's default unless given." },
  warehouse = { env = "SNOWFLAKE_WAREHOUSE", identifying = "warehouse", help = "The user's default unless given." },
  database = { env = "SNOWFLAKE_DATABASE", identifying = "database", help = "The user's default unless given." },
  schema = { env = "SNOWFLAKE_SCHEMA", identifying = "schema", help = "The user's default unless given." },
  result_cache = { default = false, help = "Whether Snowflake may answer from earlier results." },
  settings = { identifying = "options", help = "Session parameters, as NAME=VALUE,NAME=VALUE." },
})

---By option, its keys in a file.
local PLACE = {
  account = { "account", "accountname" },
  region = { "region" },
  host = { "host" },
  user = { "user", "username" },
  role = { "role", "rolename" },
  warehouse = { "warehouse", "warehousename" },
  database = { "database", "dbname" },
  schema = { "schema", "schemaname" },
  private_key_passphrase = { "private_key_file_pwd", "private_key_passphrase" },
}
local CREDENTIALS = {
  authenticator = { "authenticator" },
  password = { "password" },
  token = { "token" },
  token_file = { "token_file_path" },
  private_key = { "private_key_raw" },
  private_key_file = { "private_key_file", "private_key_path" },
}

---@param format string
---@param ... any
local function refuse(format, ...) errors.raise("other", format, ...) end

---@param name string
---@return string?
local function variable(name) return service.text(os.getenv(name)) end

---@param path string
---@param what string
---@return string
local function read(path, what)
  privacy.identifier("path", path)
  local content, message = fs.read_text(service.expand_home(path), { what = what, limit = 1 << 20 })
  return content or error(errors.new("other", tostring(message)))
end

---@param name string
---@return table document Empty if there is no such file.
local function read_toml(name)
  local folder = service.expand_home(variable("SNOWFLAKE_HOME") or "~/.snowflake")
  if not fs.stat(folder) then
    folder = service.expand_home(variable("XDG_CONFIG_HOME") or "~/.config") .. "/snowflake"
  end
  local path = folder .. "/" .. name
  if not fs.stat(path) then return {} end
  local document, line = toml.parse(read(path, "Snowflake connections file"))
  return document or refuse("%s:%d: this is not valid TOML", path, line) --[[@as table]]
end

---@param wanted? string
---@return table<string, string> options
local function saved_options(wanted)
  local main, connections = read_toml("config.toml"), read_toml("connections.toml")
  local name = wanted
    or variable("SNOWFLAKE_DEFAULT_CONNECTION_NAME")
    or service.text(main.default_connection_name or connections.default_connection_name)
  privacy.identifier("profile", name)
  if not next(connections) and type(main.connections) == "table" then connections = main.connections end
  local entry, found = connections[name or "default"], {}
  local prefix = ("SNOWFLAKE_CONNECTIONS_%s_"):format((name or "default"):upper())
  for option, keys in pairs(benchbox.merge(PLACE, CREDENTIALS)) do
    for _, key in ipairs(keys) do
      found[option] = found[option]
        or variable(prefix .. key:upper())
        or service.text(type(entry) == "table" and entry[key])
    end
  end
  if name and not next(found) then
    refuse("Snowflake's files have no connection '%s'; %s", name, errors.hint(name, benchbox.sorted_keys(connections)))
  end
  return service.guard(config.OPTIONS, found)
end

---@param account string With its region, if it has one.
---@return string
local function host_of(account)
  local in_china = account:lower():find("^[^.]*%.cn%-")
  return account:gsub("_", "-") .. ".snowflakecomputing." .. (in_china and "cn" or "com")
end

---@param account string
---@return string name Without its region, or the suffix that a global URL adds.
local function bare_name(account) return account:match("^([^.]*)%-[^.-]*%.global%f[.\0]") or account:match("^[^.]*") end

---Options and variables beat a saved connection, which is read only if it is named or there is no account.
---@param given table
---@return table options With an account and a host, and with keys and tokens read from their files.
function config.resolve(given)
  local saved = (given.connection or not given.account) and saved_options(given.connection) or {}
  if given.account and saved.account and given.account:lower() ~= saved.account:lower() then
    refuse("the connection '%s' is for another account than the option or SNOWFLAKE_ACCOUNT names", given.connection)
  end
  if given.password or given.token or given.private_key or given.private_key_file then
    for name in pairs(CREDENTIALS) do
      saved[name] = nil
    end
  end
  local options = benchbox.merge(saved, given)
  local token_alone = (options.token or options.token_file) and not (options.private_key or options.private_key_file)
  for _, name in ipairs(token_alone and { "account" } or { "account", "user" }) do
    if not options[name] then
      refuse("Snowflake needs the option '%s': give it, set SNOWFLAKE_%s, or name a connection", name, name:upper())
    end
  end
  options.account = options.account:gsub("^https://", ""):gsub("%.snowflakecomputing%.%a+/?$", "")
  -- The oldest region has no name in a host.
  if options.region and options.region ~= "us-west-2" and not options.account:find("%.") then
    options.account = options.account .. "." .. options.region
  end
  options.host = options.host or host_of(options.account)
  if (options.account .. options.host):find("[^%w_.-]") then
    refuse("a Snowflake account is a name such as myorg-myaccount, and a host is a name without a port")
  end
  options.account = bare_name(options.account)
  privacy.identifier("account", options.account)
  options.private_key = options.private_key
    or options.private_key_file and read(options.private_key_file, "private key")
  local token = options.token or options.token_file and read(options.token_file, "token file")
  options.token = token and (token:match("%S+") or refuse("Snowflake's token is empty"))
  privacy.secret(options.private_key)
  privacy.secret(options.token)
  return options
end

return config
