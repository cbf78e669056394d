---Google's default credentials, except that the metadata service is asked only by option. A failure is raised.
local cjson = require("cjson")
local clock = require("benchbox.clock")
local crypto = require("benchbox.crypto")
local errors = require("benchbox.errors")
local fs = require("benchbox.fs")
local json = require("benchbox.json")
local privacy = require("benchbox.privacy")
local service = require("benchbox.service")

local credentials = {}

local TOKEN_URL <const> = "https://oauth2.googleapis.com/token"
local SCOPE <const> = "https://www.googleapis.com/auth/bigquery"
local ASSERTION_SECONDS <const> = 3600

local SECRETS = { "private_key", "private_key_id", "client_secret", "refresh_token" }
local IDENTIFIERS = {
  client_email = "user",
  account = "user",
  client_id = "client",
  project_id = "project",
  quota_project_id = "project",
}
local NEEDED = {
  service_account = { "client_email", "private_key" },
  authorized_user = { "client_id", "client_secret", "refresh_token" },
}

---@class benchbox.GoogleIdentity
---@field token fun(channel: benchbox.ServiceChannel): string, number?
---@field project? string
---@field quota_project? string

---@param format string
---@param ... any
local function refuse(format, ...) errors.raise("permission", format, ...) end

---@param options table
---@return string
local function find_file(options)
  if options.credentials_file then return options.credentials_file end
  local folder = (os.getenv("CLOUDSDK_CONFIG") or ""):match(".+") or (os.getenv("HOME") or "") .. "/.config/gcloud"
  local path = folder .. "/application_default_credentials.json"
  if not fs.stat(path) then
    refuse(
      "no Google credentials: set GOOGLE_APPLICATION_CREDENTIALS, or run gcloud auth application-default login; "
        .. "or, for the machine's own account, give --platform-option google_metadata=true"
    )
  end
  privacy.identifier("path", path)
  return path
end

---@param path string
---@return table<string, string> fields Those that hold text.
local function read_file(path)
  local content, message = fs.read_text(path, { what = "Google credentials file", limit = 1 << 20 })
  if not content then refuse("%s", message) end
  local file, _, document = {}, pcall(cjson.decode, content)
  if type(document) ~= "table" then refuse("%s is not a JSON object", path) end
  for key, value in pairs(document) do
    file[key] = type(value) == "string" and value:match(".+") or nil
  end
  for _, key in ipairs(SECRETS) do
    privacy.secret(file[key])
  end
  for key, kind in pairs(IDENTIFIERS) do
    privacy.identifier(kind, file[key])
  end
  if not NEEDED[file.type or ""] then
    refuse("%s is not of type service_account or authorized_user; for other kinds, give the option access_token", path)
  end
  for _, key in ipairs(NEEDED[file.type]) do
    if not file[key] then refuse("%s has no %s", path, key) end
  end
  return file
end

---@param file table<string, string>
---@return table<string, string> form
local function grant(file)
  if file.type == "authorized_user" then
    return {
      grant_type = "refresh_token",
      client_id = file.client_id,
      client_secret = file.client_secret,
      refresh_token = file.refresh_token,
    }
  end
  local function segment(fields) return crypto.base64url(json.encode(fields, { compact = true })) end
  local now = clock.unix_ns() // 1000000000
  local unsigned = segment({ alg = "RS256", typ = "JWT", kid = file.private_key_id })
    .. "."
    .. segment({ iss = file.client_email, scope = SCOPE, aud = TOKEN_URL, iat = now, exp = now + ASSERTION_SECONDS })
  local signature, message = crypto.rs256(file.private_key, unsigned)
  if not signature then refuse("the service account's private_key cannot be used: %s", message) end
  local assertion = unsigned .. "." .. crypto.base64url(signature --[[@as string]])
  privacy.secret(assertion)
  return { grant_type = "urn:ietf:params:oauth:grant-type:jwt-bearer", assertion = assertion }
end

---@param reply benchbox.Reply
---@return benchbox.Error?
---@return benchbox.Again?
local function judge_grant(reply)
  local problem, again = service.judge(reply)
  if problem and (reply.status == 400 or reply.status == 401) then
    return service.failure("permission", "Google refused the credentials: " .. problem.message, problem.code), nil
  end
  return problem, reply.status == 500 and "unknown" or again
end

---@return string token
---@return number? seconds
local function from_metadata()
  local path = "/computeMetadata/v1/instance/service-accounts/default/token"
  local _, given =
    pcall(cjson.decode, service.ask_metadata("gcp", "GET", path, { ["Metadata-Flavor"] = "Google" }).body)
  return service.dig(given, "access_token"), service.dig(given, "expires_in")
end

---@param options table
---@return benchbox.GoogleIdentity
function credentials.find(options)
  if options.access_token then return { token = function() return options.access_token end } end
  if options.google_metadata then return { token = from_metadata } end
  local file = read_file(find_file(options))
  return {
    project = file.project_id or file.quota_project_id,
    quota_project = file.quota_project_id,
    token = function(channel)
      local request = { url = file.token_uri or TOKEN_URL, form = grant(file), judge = judge_grant }
      request.anonymous, request.repeatable = true, true
      local given = channel:request(request).json
      privacy.secret(type(given.id_token) == "string" and given.id_token or nil)
      return given.access_token, given.expires_in
    end,
  }
end

return credentials
