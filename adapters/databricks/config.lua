---Databricks' options, completed from ~/.databrickscfg.
local errors = require("benchbox.errors")
local fs = require("benchbox.fs")
local privacy = require("benchbox.privacy")
local service = require("benchbox.service")

local config = {}

config.OPTIONS = service.options({
  endpoint = false,
  connect_timeout = { default = 600, help = "The limit on signing in and starting the warehouse." },
  host = {
    env = { "DATABRICKS_HOST", "DATABRICKS_SERVER_HOSTNAME" },
    identifying = "host",
    help = "The workspace's name or URL.",
  },
  warehouse_id = { env = "DATABRICKS_WAREHOUSE_ID", identifying = "warehouse", help = "The SQL warehouse." },
  http_path = { env = "DATABRICKS_HTTP_PATH", identifying = "path", help = "Or its /sql/1.0/warehouses/ID." },
  token = { env = "DATABRICKS_TOKEN", secret = true, help = "Signs in with an access token." },
  client_id = { env = "DATABRICKS_CLIENT_ID", identifying = "user", help = "Signs in as this service principal." },
  client_secret = { env = "DATABRICKS_CLIENT_SECRET", secret = true, help = "Its OAuth secret." },
  config_profile = {
    env = "DATABRICKS_CONFIG_PROFILE",
    identifying = "profile",
    help = "A profile of ~/.databrickscfg.",
  },
  catalog = { identifying = "catalog", help = "The workspace's default unless given." },
  schema = { identifying = "schema", help = "The schema named default unless given." },
  volume = { identifying = "volume", help = "CATALOG.SCHEMA.VOLUME, to stage loads in. Otherwise each makes its own." },
  result_cache = { default = false, help = "Whether Databricks may answer from earlier results." },
  external_links = { default = false, help = "Fetches every result from storage, not only those over 25 MiB." },
  settings = { identifying = "options", help = "Session settings, as NAME=VALUE,NAME=VALUE." },
})

---@param format string
---@param ... any
local function refuse(format, ...) errors.raise("other", format, ...) end

---@param host string A name, or a URL as a browser shows it.
---@return string endpoint
local function endpoint_of(host)
  local scheme, rest = host:match("^(%a+://)(.*)$")
  return ((scheme or "https://") .. (rest or host):match("^[^/?#]*")):lower()
end

---@param name? string
---@return table<string, string> options
local function saved_options(name)
  local path = (service.text(os.getenv("DATABRICKS_CONFIG_FILE")) or "~/.databrickscfg"):gsub(
    "^~%f[/]",
    function() return os.getenv("HOME") end
  )
  if not name and not fs.stat(path) then return {} end
  privacy.identifier("path", path)
  local profiles, message = fs.read_ini(path, "Databricks configuration file")
  if not profiles then error(errors.new("other", tostring(message))) end
  if name and not profiles[name] then
    refuse("%s has no profile '%s'; %s", path, name, errors.hint(name, benchbox.sorted_keys(profiles)))
  end
  local profile, found = profiles[name or "DEFAULT"] or {}, {}
  for _, key in ipairs({ "host", "warehouse_id", "token", "client_id", "client_secret" }) do
    local spec = config.OPTIONS[key]
    -- No value has a space or a quote, and Databricks' command line allows quotes and a comment round one.
    found[key] = (profile[key] or ""):gsub("\u{A0}", " "):match("^[%s\"']*([^%s\"'#;][^%s\"']*)")
    if spec.secret then privacy.secret(found[key]) end
    if spec.identifying then
      privacy.identifier(spec.identifying --[[@as string]], found[key])
    end
  end
  return found
end

---Options and variables beat a profile, which is read only if it is named or there is no host.
---@param given table
---@return table options With an endpoint, a warehouse_id and one way to sign in.
function config.resolve(given)
  local saved = (given.config_profile or not given.host) and saved_options(given.config_profile) or {}
  if given.host and saved.host and endpoint_of(given.host) ~= endpoint_of(saved.host) then
    refuse("the profile '%s' is for another host than the option or DATABRICKS_HOST names", given.config_profile)
  end
  if given.token then saved.client_secret = nil end
  if given.client_secret then saved.token = nil end
  local options = benchbox.merge(saved, given)
  if not options.host then
    refuse("Databricks needs the option 'host': give it, set DATABRICKS_HOST, or name a profile")
  end
  options.endpoint = endpoint_of(options.host)
  options.warehouse_id = given.warehouse_id
    or given.http_path and given.http_path:match("^/?sql/[%d.]+/%a+s/(%w+)/?$")
    or not given.http_path and saved.warehouse_id
  if not (options.warehouse_id or ""):find("^%w+$") then
    refuse("Databricks needs a SQL warehouse: give its 'warehouse_id' or 'http_path', or set DATABRICKS_WAREHOUSE_ID")
  end
  privacy.identifier("warehouse", options.warehouse_id)
  for name in (options.volume or ""):gmatch("[^.`]+") do
    privacy.identifier("volume", name)
  end
  local as_client = options.client_id and options.client_secret
  if options.token and as_client or not (options.token or as_client) then
    errors.raise("permission", "Databricks needs either a token, or a client_id and client_secret")
  end
  return options
end

return config
