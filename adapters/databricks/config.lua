---Databricks' options, completed from ~/.databrickscfg.
local errors = require("benchbox.errors")
local fs = require("benchbox.fs")
local privacy = require("benchbox.privacy")
local service = require("benchbox.service")
local urls = require("benchbox.url")

local config = {}

config.OPTIONS = service.options({
  endpoint = false,
  connect_timeout = { default = 600, help = "The limit on signing in and starting the warehouse." },
  host = {
    env = { "DATABRICKS_HOST", "DATABRICKS_SERVER_HOSTNAME" },
    identifying = "host",
    help = "The workspace's name or URL.",
  },
  workspace_id = {
    env = "DATABRICKS_WORKSPACE_ID",
    identifying = "workspace",
    help = "For a host that serves several workspaces. Or ?o=ID after the host or path.",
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

---Takes the workspace's id out of a URL's query. Of its names, only `w` may hold more than digits.
---@param query table<string, string>
---@return string?
function config.take_workspace(query)
  local found
  for _, name in ipairs({ "w", "o", "workspace_id" }) do
    local id = service.text(query[name])
    privacy.identifier("workspace", id)
    found, query[name] = found or id and (name == "w" and id or id:match("^%d+$")), nil
  end
  return found
end

---@param address? string A host or a path, with or without a query.
---@return string?
local function workspace_in(address)
  local query = {}
  for name, value in ((address or ""):match("^[^#?]*%?([^#]*)") or ""):gmatch("([^&=]+)=([^&]*)") do
    query[name] = urls.decode(value)
  end
  return config.take_workspace(query)
end

---@param given table
---@param saved table
---@return string?
local function choose_workspace(given, saved)
  local in_path, in_host, in_saved_host =
    workspace_in(given.http_path), workspace_in(given.host), workspace_in(saved.host)
  local id = given.workspace_id or in_path or in_host or saved.workspace_id or in_saved_host
  if id and id:find("[^%w_.-]") then refuse("a Databricks workspace_id is an id such as 1234567890123456") end
  return id
end

---Databricks' command line allows quotes and a comment round a value.
---@param value? string
---@return string?
local function bare(value)
  local uncommented = (" " .. (value or "")):gsub("\u{A0}", " "):gsub("%s[#;].*", "")
  return uncommented:match("^[%s\"']*([^\"']*[^%s\"'])")
end

---@param name? string
---@return table<string, string> options
local function saved_options(name)
  local path = service.expand_home(service.text(os.getenv("DATABRICKS_CONFIG_FILE")) or "~/.databrickscfg")
  if not name and not fs.stat(path) then return {} end
  privacy.identifier("path", path)
  local profiles, message = fs.read_ini(path, "Databricks configuration file")
  if not profiles then error(errors.new("other", tostring(message))) end
  -- Databricks' own clients prefer default_profile, but a run that reached DEFAULT's workspace must go on doing so.
  if not (name or service.text(service.dig(profiles, "DEFAULT", "host"))) then
    name = bare(service.dig(profiles, "__settings__", "default_profile"))
  end
  privacy.identifier("profile", name)
  if name and not profiles[name] then
    refuse("%s has no profile '%s'; %s", path, name, errors.hint(name, benchbox.sorted_keys(profiles)))
  end
  local profile, found = profiles[name or "DEFAULT"] or {}, {}
  for _, key in ipairs({ "host", "workspace_id", "warehouse_id", "token", "client_id", "client_secret" }) do
    found[key] = (bare(profile[key]) or ""):match("%S+")
  end
  if found.workspace_id == "none" then found.workspace_id = nil end -- As its command line writes for an account.
  return service.guard(config.OPTIONS, found)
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
  options.endpoint, options.workspace_id = endpoint_of(options.host), choose_workspace(given, saved)
  options.warehouse_id = given.warehouse_id
    or given.http_path and given.http_path:match("^/?sql/[%d.]+/%a+s/(%w+)/?%f[?\0]")
    or not given.http_path and saved.warehouse_id
  if not (options.warehouse_id or ""):find("^%w+$") then
    refuse("Databricks needs a SQL warehouse: give its 'warehouse_id' or 'http_path', or set DATABRICKS_WAREHOUSE_ID")
  end
  privacy.identifier("warehouse", options.warehouse_id)
  for name in (options.volume or ""):gmatch("[^.`]+") do
    privacy.identifier("volume", name)
  end
  options.token = options.token and options.token:match("%S+")
  local as_client = options.client_id and options.client_secret
  if options.token and as_client or not (options.token or as_client) then
    errors.raise("permission", "Databricks needs either a token, or a client_id and client_secret")
  end
  return options
end

return config
