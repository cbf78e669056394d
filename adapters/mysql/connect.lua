---The options, and how they and the option files become a connection.
local connection = require("benchbox.connection")
local errors = require("benchbox.errors")
local option_files = require("option_files")
local privacy = require("benchbox.privacy")

local SSL_MODES = { "disabled", "required", "verify_ca", "verify_identity" }

local OPTIONS = {
  host = { env = "MYSQL_HOST", identifying = "host", help = "localhost, with no port, is the Unix socket." },
  port = { type = "integer", env = "MYSQL_TCP_PORT", help = "3306 unless given." },
  socket = { env = "MYSQL_UNIX_PORT", identifying = "path", help = "The Unix socket's path." },
  database = { identifying = "database", help = "The current database; none unless given." },
  user = { identifying = "user", help = "The system user unless given." },
  password = { env = "MYSQL_PWD", secret = true, help = "Or keep it in ~/.my.cnf." },
  defaults_file = { identifying = "path", help = "The one option file to read, in place of the usual ones." },
  ssl_mode = { choices = SSL_MODES, help = "Without it, TLS is used only if another ssl option is given." },
  ssl_ca = { identifying = "path", help = "The certificates to trust." },
  ssl_capath = { identifying = "path", help = "A folder of them." },
  ssl_cert = { identifying = "path", help = "The client's certificate." },
  ssl_key = { identifying = "path", help = "The file of its key." },
  init_command = { identifying = "options", help = "Run on connecting, such as SET sort_buffer_size = 8388608." },
  connect_timeout = { type = "duration", default = 10, help = "The limit on connecting." },
}

---@param text? string
---@return boolean
local function is_on(text) return text ~= nil and not ({ ["0"] = true, off = true, ["false"] = true })[text:lower()] end

---In a file, each of these makes the shell use TLS.
local TLS_KEYS = { "ssl_cipher", "ssl_crl", "ssl_crlpath", "ssl_fp", "ssl_fplist", "tls_version", "tls_ciphersuites" }

---@param file table<string, string>
---@return boolean
local function asks_for_tls(file)
  for _, key in ipairs(TLS_KEYS) do
    if (file[key] or "") ~= "" then return true end
  end
  return is_on(file.ssl)
end

---@param settings table
---@param file table<string, string>
---@return string
local function ssl_mode(settings, file)
  local has_authority = settings.ssl_ca or settings.ssl_capath
  local mode = settings.ssl_mode and settings.ssl_mode:lower():gsub("^preferred$", "required")
    or is_on(file.ssl_verify_server_cert) and "verify_identity"
    or has_authority and "verify_ca"
    or (settings.ssl_cert or settings.ssl_key or asks_for_tls(file)) and "required"
    or "disabled"
  if mode == "verify_ca" and not has_authority then errors.raise("connection", "ssl_mode=verify_ca needs ssl_ca") end
  for _, known in ipairs(SSL_MODES) do
    if mode == known then return mode end
  end
  return errors.raise("connection", "an option file has an unknown ssl-mode; %s", errors.hint(mode, SSL_MODES))
end

---@param options table
---@param sources table<string, string>
---@return table<string, string|number>
local function settle(options, sources)
  local file, settings, chosen = option_files.read(options.defaults_file), {}, {}
  privacy.secret(file.password)
  for name, spec in pairs(OPTIONS) do
    -- As in the shell, an option file comes before MySQL's own variables.
    local is_given = sources[name] and sources[name] ~= "environment_variable"
    local from_variable = not is_given and spec.env and os.getenv(spec.env) == tostring(options[name])
    chosen[name] = not from_variable and options[name] or nil
    settings[name] = chosen[name] or file[name] or options[name]
    if spec.identifying and file[name] then privacy.identifier(spec.identifying, file[name]) end
  end
  -- A file's mode must not undo the TLS that the options imply.
  local file_mode, names_authority = (file.ssl_mode or ""):lower(), chosen.ssl_ca or chosen.ssl_capath
  local is_overruled = file_mode == "disabled" and (names_authority or chosen.ssl_cert or chosen.ssl_key)
  if is_overruled then settings.ssl_mode = chosen.ssl_mode end
  settings.ssl_mode, settings.connect_timeout = ssl_mode(settings, file), math.ceil(options.connect_timeout)
  local host = chosen.socket and not chosen.host and "localhost" or settings.host or "localhost"
  local wants_tcp = not chosen.socket and (chosen.port or (file.protocol or ""):lower() == "tcp")
  settings.host = (host ~= "localhost" or wants_tcp) and host or nil
  return settings
end

return {
  OPTIONS = OPTIONS,
  open = function(options, context)
    local ok, settings = pcall(settle, options, context and context.sources or {})
    if not ok then return nil, settings end
    return connection.open("mysql", settings)
  end,
}
