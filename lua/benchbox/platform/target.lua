---Works out which platform to reach and with what options, and where each value came from.
local adapters = require("benchbox.platform.adapter")
local connection = require("benchbox.connection")
local credentials = require("benchbox.util.credentials")
local exit = require("benchbox.util.exit")
local fs = require("benchbox.fs")
local option = require("benchbox.platform.option")
local privacy = require("benchbox.privacy")
local profiles = require("benchbox.platform.profiles")
local suggest = require("benchbox.util.suggest")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")
local text = require("benchbox.input.text")
local urls = require("benchbox.url")

local target = {}

local DEFAULT_PLATFORM <const> = "sqlite"
local NAMES_SENT = { database = true, user = true, service = true, catalog = true, schema = true, host = true }

---Plain data, so that worker threads can be given it.
---@class benchbox.Target
---@field reference string What adapter.find takes.
---@field options table<string, any>
---@field sources table<string, string>
---@field overridden table<string, { value: any, variable: string }> The profile's options that a variable has beaten.

---@param name string
---@param spec benchbox.OptionSpec
---@return boolean
function target.is_secret(name, spec)
  if
    spec.secret == nil
    and not spec.identifying
    and option.type_of(spec) == "string"
    and privacy.is_secret_key(name)
  then
    return true -- Whatever its choices.
  end
  return option.is_secret(name, spec)
end

---@param adapter benchbox.Adapter
---@param name string
---@return string[] names The one that wins comes first.
function target.variables(adapter, name)
  local own = adapter.options[name].env or {}
  local ours = ("BENCHBOX_%s_%s"):format(adapter.name, name):upper():gsub("-", "_")
  return { ours, table.unpack(type(own) == "table" and own or { own }) }
end

---@param pairs_typed string[]
---@param flag string
---@return table<string, string>
function target.parse_pairs(pairs_typed, flag)
  local values = {}
  for _, pair in ipairs(pairs_typed) do
    local key, value = pair:match("^([%w_.-]+)=(.*)$")
    if not key then exit.usage("%s takes KEY=VALUE", flag) end
    values[key] = value
  end
  return values
end

---@param adapter benchbox.Adapter
---@param url benchbox.Url
---@return table<string, any>
local function options_in_url(adapter, url)
  -- After a missing slash, the password would pass for part of a database's name.
  if adapter.options.host and not url.host and url.path:find("@", 1, true) then
    exit.usage("a URL for %s starts with %s://user:password@host", adapter.name, url.scheme)
  end
  if adapter.from_url then return tables.merge(adapter.from_url(url), url.query) end
  if adapter.options.path and not adapter.options.host then
    return tables.merge({ path = ((url.host or "") .. url.path):match(".+") }, url.query)
  end
  if url.opaque then exit.usage("a URL for %s starts with %s://", adapter.name, url.scheme) end
  local parts = { user = url.user, password = url.password, host = url.host, port = url.port }
  return tables.merge(parts, { database = url.path:match("^/(.+)") }, url.query)
end

---@param platform string
---@return boolean
local function is_conninfo(platform) return platform:find("^%s*[%w_]+%s*=") ~= nil end

---Whether a word names a built-in platform or a file, or is a URL of one or a libpq connection string.
---@param word string
---@return boolean
function target.is_platform(word)
  if fs.stat(word) then return true end
  if is_conninfo(word) then return connection.parse_conninfo(word) ~= nil end
  return tables.find(adapters.names(), adapters.name_for(word:match("^[^:]*"):lower())) ~= nil
end

---@param platform string A name, a URL or a .lua file.
---@return string reference
---@return table<string, any> options Those in the URL.
local function identify(platform)
  credentials.register(platform)
  if is_conninfo(platform) and not fs.stat(platform) then
    local query = connection.parse_conninfo(platform)
      or exit.usage(
        "libpq cannot read this connection string; quote a value with spaces, and see 'benchbox list postgres'"
      )
    return "postgres", options_in_url(adapters.find("postgres"), { scheme = "postgres", path = "", query = query })
  end
  if not platform:find("^%a[%w+._-]*:") then
    if platform:find("%.lua$") or adapters.is_path(platform) and fs.stat(platform .. "/init.lua") then
      return platform, {}
    end
    if platform:find("^[%w_-]+$") then return adapters.name_for(platform:lower()), {} end
    exit.usage(
      "a platform is a name, a URL such as postgres://user@host/db or sqlite:FILE, or an adapter's .lua file or folder"
    )
  end
  local url, message = urls.parse(platform)
  if not url then exit.usage("the platform's URL is malformed: %s", message) end
  ---@cast url -nil
  privacy.secret(url.password)
  local reference = adapters.name_for(url.scheme)
  return reference, options_in_url(adapters.find(reference), url)
end

---@param path string
---@return string
local function read_secret(path)
  credentials.register(path)
  local content, message = text.read(path, { what = "file with the secret", limit = 1 << 20 })
  if not content then exit.usage("%s", message) end
  return (tostring(content):gsub("\n+$", ""))
end

---@param adapter benchbox.Adapter
---@param key string
---@param value any
---@param origin string For messages.
---@return string name
---@return any value
local function accept(adapter, key, value, origin)
  local name = tostring(key):gsub("-", "_")
  local stem = not adapter.options[name] and name:match("^(.+)_file$")
  if stem and adapter.options[stem] and target.is_secret(stem, adapter.options[stem]) then
    name, value = stem, read_secret(tostring(value))
  end
  local spec = adapter.options[name]
  if not spec then
    local hint = suggest.hint(name, tables.sorted_keys(adapter.options))
    exit.usage("%s has no option '%s' (%s); %s", adapter.name, name, origin, hint)
  end
  local is_secret, kind = target.is_secret(name, spec), option.kind(name, spec)
  option.guard(value, is_secret)
  local converted, wanted = option.convert(spec, value)
  if converted == nil then
    exit.usage(
      "%s's option '%s' (%s) must be %s, not '%s'",
      adapter.name,
      name,
      origin,
      wanted,
      option.shown(value, is_secret)
    )
  end
  -- A server would log it, and quote it cut short, where it could no longer be recognised.
  if NAMES_SENT[kind] and not is_secret and credentials.find(tostring(value))[1] then
    exit.usage(
      "%s's option '%s' (%s) takes a name, not a connection string; a URL follows -p",
      adapter.name,
      name,
      origin
    )
  end
  if kind and converted ~= spec.default then privacy.identifier(kind, tostring(converted)) end
  return name, converted
end

---@class benchbox.TargetRequest
---@field platform? string
---@field profile? string
---@field options? table<string, string> From the command line.
---@field overrides? table<string, table> The scenario's, by platform.

---@param request benchbox.TargetRequest
---@return string reference What adapter.find takes.
function target.reference_of(request)
  return (identify(request.platform or request.profile and profiles.read(request.profile).platform or DEFAULT_PLATFORM))
end

---@param request benchbox.TargetRequest
---@return benchbox.Target
function target.resolve(request)
  local saved = request.profile and profiles.read(request.profile) or {}
  local saved_reference, saved_url
  if saved.platform then
    saved_reference, saved_url = identify(saved.platform)
  end
  saved.platform = nil
  local reference, typed_url = identify(request.platform or saved_reference or DEFAULT_PLATFORM)
  local adapter = adapters.find(reference)
  if saved_reference and not tables.find(adapter.lineage, adapters.find(saved_reference).name) then
    exit.usage("the profile '%s' is for %s, not %s", request.profile, saved_reference, adapter.name)
  end

  local options, sources, overridden = {}, {}, {}
  local function apply(values, source, origin)
    for _, key in ipairs(tables.sorted_keys(values or {})) do
      local name, value = accept(adapter, key, values[key], origin)
      if source == "runtime_override" and sources[name] == "cli_option" and options[name] ~= value then
        terminal.report("warning", ("the scenario overrides the option '%s' of the command line"):format(name))
      end
      local beats_profile = source == "environment_variable" and sources[name] == "saved_config"
      if beats_profile and options[name] ~= value then
        terminal.report("warning", ("%s overrides '%s' of the profile '%s'"):format(origin, name, request.profile))
        overridden[name] = not target.is_secret(name, adapter.options[name])
            and { value = options[name], variable = origin }
          or nil
      elseif source ~= "environment_variable" then
        overridden[name] = nil
      end
      options[name], sources[name] = value, source
    end
  end
  for name, spec in pairs(adapter.options) do
    apply({ [name] = spec.default }, "registered_default", "its default")
  end
  apply(tables.merge(saved_url, saved), "saved_config", ("profile '%s'"):format(request.profile))
  for _, name in ipairs(tables.sorted_keys(adapter.options)) do
    for _, variable in ipairs(target.variables(adapter, name)) do
      if (os.getenv(variable) or "") ~= "" then
        apply({ [name] = os.getenv(variable) }, "environment_variable", variable)
        break
      end
    end
  end
  apply(typed_url, "cli_option", "in the URL")
  apply(request.options, "cli_option", "on the command line")
  apply(adapters.pick(request.overrides, adapter.lineage), "runtime_override", "in the scenario")

  for _, name in ipairs(tables.sorted_keys(adapter.options)) do
    if adapter.options[name].required and options[name] == nil then
      local variables = target.variables(adapter, name)
      exit.usage(
        "%s needs the option '%s': give --platform-option %s=VALUE, or set %s",
        adapter.name,
        name,
        name,
        variables[2] or variables[1]
      )
    end
  end
  return { reference = reference, options = options, sources = sources, overridden = overridden }
end

return target
