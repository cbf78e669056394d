---Signs in to Snowflake as its drivers do, and keeps the session's token fresh.
local clock = require("benchbox.clock")
local crypto = require("benchbox.crypto")
local errors = require("benchbox.errors")
local json = require("benchbox.json")
local privacy = require("benchbox.privacy")
local service = require("benchbox.service")

local session = {}

local JWT_SECONDS <const> = 300
local TOKEN_EXPIRED <const> = "390112"

session.QUERY_PATH = "/queries/v1/query-request"

---Codes whose SQLSTATE says too little.
---@type table<string, benchbox.ErrorClass>
local CLASSES = {
  ["000625"] = "timeout", -- Waited too long for a lock.
  ["000630"] = "timeout", -- STATEMENT_TIMEOUT_IN_SECONDS.
  ["002003"] = "syntax", -- No such object.
  ["002043"] = "syntax",
  ["100072"] = "constraint", -- NULL in a column that takes none.
  ["390104"] = "connection", -- The session is gone, or its master token has expired.
  ["390111"] = "connection",
  ["390113"] = "connection",
  ["390114"] = "connection",
  ["390115"] = "connection",
}

---Most failures come with HTTP 200.
---@param reply benchbox.Reply
---@return benchbox.Error?
---@return benchbox.Again?
local function judge(reply)
  local document, status = reply.json, reply.status
  if status >= 500 then
    local problem = assert(service.judge(reply))
    problem.class = "connection" -- The statement may be running, so it is aborted.
    return problem, "unknown"
  end
  if not document or document.success ~= false or status == 408 or status == 429 then return service.judge(reply) end
  local code = tostring(document.code)
  local class = CLASSES[code]
    or code:find("^39") and "permission"
    or service.class_of_state(type(document.data) == "table" and document.data.sqlState)
  return service.failure(class, document.message, document.code), code == TOKEN_EXPIRED and "expired" or nil
end

---@param reply benchbox.Reply
---@return table data
function session.data_of(reply)
  local data = reply.json.data
  return type(data) == "table" and data or error(errors.new("connection", "the reply is not one of Snowflake's"))
end

---Registers the names that a reply gives the session's place.
---@param data table
---@param form string Such as "final%sName".
function session.note_names(data, form)
  for _, kind in ipairs({ "Database", "Schema", "Warehouse", "Role" }) do
    privacy.identifier(kind:lower(), service.text(data[form:format(kind):gsub("^%u", string.lower)]))
  end
end

---A reply may name the service that later requests are to be routed to.
---@param self benchbox.SnowflakeSession
---@param data table
function session.note_service(self, data)
  for _, parameter in ipairs(type(data.parameters) == "table" and data.parameters or {}) do
    if service.dig(parameter, "name") == "SERVICE_NAME" then
      self.headers["X-Snowflake-Service"] = service.text(parameter.value)
    end
  end
end

---@param options table
---@return string
local function signed_token(options)
  local key, passphrase = options.private_key, options.private_key_passphrase
  local public, message = crypto.public_key_der(key, passphrase)
  if not public then error(errors.new("permission", "the private key cannot be used: " .. message)) end
  local subject, now = (options.account .. "." .. options.user):upper(), clock.unix_ns() // 1000000000
  local issuer = subject .. ".SHA256:" .. crypto.base64(crypto.sha256(public))
  local claims = json.encode({ iss = issuer, sub = subject, iat = now, exp = now + JWT_SECONDS }, { compact = true })
  local text = crypto.base64url('{"alg":"RS256","typ":"JWT"}') .. "." .. crypto.base64url(claims)
  local token = text .. "." .. crypto.base64url(assert(crypto.rs256(key, text, passphrase)))
  privacy.secret(token)
  return token
end

---@param options table
---@return table fields
local function credentials(options)
  local method = options.authenticator
    or options.private_key and "snowflake_jwt"
    or options.token and "programmatic_access_token"
    or "snowflake"
  method = method:upper()
  local fields, needed
  if method == "SNOWFLAKE" then
    fields, needed = options.password and { PASSWORD = options.password }, "a private key, a token or a password"
  elseif method == "SNOWFLAKE_JWT" then
    fields, needed = options.private_key and { AUTHENTICATOR = method, TOKEN = signed_token(options) }, "a private key"
  elseif method == "OAUTH" or method == "PROGRAMMATIC_ACCESS_TOKEN" then
    fields, needed = options.token and { AUTHENTICATOR = method, TOKEN = options.token }, "a token"
  else
    local known = "snowflake, snowflake_jwt, programmatic_access_token or oauth"
    error(errors.new("unsupported", "Snowflake's authenticator must be one that needs no browser: " .. known))
  end
  return fields or error(errors.new("permission", "signing in to Snowflake needs " .. needed))
end

---@param options table
---@return table<string, string|boolean|integer>
local function parameters(options)
  ---@type table<string, string|boolean|integer>
  local all = { AUTOCOMMIT = true, ABORT_DETACHED_QUERY = true }
  for name, value in pairs(service.settings(options.settings)) do
    local word = value:lower()
    all[name:upper()] = word == "true" or word ~= "false" and (value:find("^%d+$") and math.tointeger(value) or value)
  end
  if all.USE_CACHED_RESULT ~= nil then
    errors.raise("other", "USE_CACHED_RESULT is set by the option 'result_cache', not by 'settings'")
  end
  all.USE_CACHED_RESULT = options.result_cache
  return all
end

---@class benchbox.SnowflakeSession: benchbox.Protocol
---@field options table With those from a saved connection.
---@field sequence integer Statements so far.
---@field in_transaction? boolean
---@field warehouse? string As Snowflake last named it.

---@param self benchbox.SnowflakeSession
---@param channel benchbox.ServiceChannel
---@return table data
local function log_in(self, channel)
  local options, fields = self.options, credentials(self.options)
  fields.ACCOUNT_NAME, fields.LOGIN_NAME, fields.SESSION_PARAMETERS = options.account, options.user, parameters(options)
  fields.CLIENT_APP_ID, fields.CLIENT_APP_VERSION = "benchbox", benchbox.version
  fields.CLIENT_ENVIRONMENT = { APPLICATION = "benchbox" }
  local data = session.data_of(channel:request({
    path = "/session/v1/login-request",
    query = {
      requestId = crypto.uuid(),
      databaseName = options.database,
      schemaName = options.schema,
      warehouse = options.warehouse,
      roleName = options.role,
    },
    headers = { Accept = "application/snowflake" },
    json = { data = fields },
    anonymous = true,
    repeatable = true,
    judge = judge,
  }))
  local place = type(data.sessionInfo) == "table" and data.sessionInfo or {}
  session.note_names(place, "%sName")
  session.note_service(self, data)
  privacy.identifier("user", service.text(data.displayUserName))
  self.warehouse = service.text(place.warehouseName)
  self.info = {
    namespace = self.options.schema,
    user = options.user,
    database = service.text(place.databaseName) or options.database,
    version = service.text(data.serverVersion),
  }
  return data
end

---@param token? string
---@return string
local function authorization(token) return ('Snowflake Token="%s"'):format(token) end

---@param channel benchbox.ServiceChannel
---@param token string
---@param master? string
---@return table data
local function renew(channel, token, master)
  -- Signing in again would silently lose what the scenario has set in the session.
  if not master then errors.raise("connection", "the Snowflake session has ended") end
  return session.data_of(channel:request({
    path = "/session/token-request",
    query = { requestId = crypto.uuid() },
    headers = { Accept = "application/snowflake", Authorization = authorization(master) },
    json = { oldSessionToken = token, requestType = "RENEW" },
    anonymous = true,
    repeatable = true,
    judge = judge,
  }))
end

---@param options table From config.resolve.
---@param execute fun(statement: benchbox.Statement, sql: string, parameters?: benchbox.Parameters)
---@return benchbox.SnowflakeSession
function session.new(options, execute)
  local token, master, first_sent_ms
  ---@type benchbox.SnowflakeSession
  local self = {
    options = options,
    sequence = 0,
    endpoint = "https://" .. options.host,
    headers = { Accept = "application/snowflake" },
    judge = judge,
    execute = execute,
  }

  function self.token(channel)
    local data = token and renew(channel, token, master) or log_in(self, channel)
    token, master = service.text(data.sessionToken or data.token), service.text(data.masterToken)
    privacy.secret(master)
    return token or "", data.validityInSecondsST or data.validityInSeconds
  end

  function self.authorize(request, current, attempt)
    request.headers.Authorization = authorization(current)
    request.url = request.url .. (request.url:find("?") and "&" or "?") .. "request_guid=" .. crypto.uuid()
    if attempt == 1 then
      first_sent_ms = clock.unix_ns() // 1000000
    elseif request.url:find(session.QUERY_PATH, 1, true) then
      -- With the same requestId, these make Snowflake look for the first attempt before it runs a statement.
      request.url = ("%s&retryCount=%d&clientStartTime=%d"):format(request.url, attempt - 1, first_sent_ms)
    end
  end

  function self.open(connection) connection.channel:refresh() end

  function self.close(connection)
    if token then connection:request({ path = "/session", query = { delete = true }, json = {} }) end
  end

  function self.state() return self.in_transaction and "transaction" or "idle" end

  return self
end

return session
