---Signs in to a Databricks workspace, opens a session on the warehouse, and waits until that is running.
local errors = require("benchbox.errors")
local http = require("benchbox.http")
local privacy = require("benchbox.privacy")
local service = require("benchbox.service")

local session = {}

local SESSIONS <const> = "/api/2.0/sql/sessions"

---The statuses with which a workspace that offers no sessions may answer.
local NOT_OFFERED = { [400] = true, [403] = true, [404] = true, [405] = true, [501] = true }

---Such as after the warehouse has stopped. It comes with any status, or as a failed statement.
---@param problem benchbox.Error
---@return boolean
function session.has_ended(problem) return problem.message:find("Invalid SessionHandle", 1, true) ~= nil end

---@param reply benchbox.Reply
---@return benchbox.Error?
---@return benchbox.Again?
local function judge(reply)
  local problem, again = service.judge(reply)
  if not problem then return nil end
  local status, words = reply.status, problem.message:lower()
  if session.has_ended(problem) then return service.failure("connection", problem.message, status), nil end
  if status // 100 == 3 and (reply.headers.location or ""):find("/login", 1, true) then
    local advice =
      "Databricks answered with its sign-in page; a host that serves several workspaces needs 'workspace_id'"
    return service.failure("permission", advice, status), nil
  end
  if status == 403 and words:find("token") then return problem, "expired" end
  -- A bare 503 may come from a proxy that has passed the statement on.
  if status == 503 and reply.headers["retry-after"] then return problem, "refused" end
  if status == 500 then return service.failure("connection", problem.message, status), "unknown" end
  if (status == 400 or status == 404) and words:find("%f[%a]session%f[%A]") then problem.class = "connection" end
  return problem, again
end

---@class benchbox.DatabricksSession: benchbox.Protocol
---@field options table With those from a profile.
---@field id? string Nil if the workspace refused to open one.
---@field large table<string, true> The statements whose results have not fitted in a reply.

---@param self benchbox.DatabricksSession
---@param connection benchbox.ServiceConnection
local function create(self, connection)
  local options, settings = self.options, {}
  for name, value in pairs(service.settings(options.settings)) do
    settings[name:lower()] = value
  end
  if settings.use_cached_result then
    errors.raise("other", "use_cached_result is set by the option 'result_cache', not by 'settings'")
  end
  local optional = not next(settings)
  settings.use_cached_result = tostring(options.result_cache)
  local reply = connection:request({
    path = SESSIONS,
    json = {
      warehouse_id = options.warehouse_id,
      catalog = options.catalog,
      schema = options.schema,
      session_confs = settings,
    },
    repeatable = true,
    patient = true,
    text = true,
    judge = function(answer)
      if not (optional and NOT_OFFERED[answer.status]) then return judge(answer) end
    end,
  })
  privacy.identifier("workspace", reply.headers["x-databricks-org-id"])
  self.id = service.text(reply.json and reply.json.session_id)
  if not self.id and reply.status == 200 then errors.raise("connection", "the reply is not one of Databricks'") end
end

---A host that serves several workspaces signs clients in for their account, at a URL that it publishes.
---@param channel benchbox.ServiceChannel
---@return string? url Only one on the same host, as it is sent the secret.
local function published_token_url(channel)
  local function fetch(url)
    if not (http.origin(url) and channel:owns(url)) then return {} end
    return channel:request({ url = url, anonymous = true, text = true, judge = function() end }).json or {}
  end
  local host = fetch(channel.endpoint .. "/.well-known/databricks-config")
  local account, root = service.text(host.account_id), service.text(host.oidc_endpoint)
  privacy.identifier("account", account)
  if not root then return nil end
  root = root:gsub("{account_id}", function() return account end):gsub("/+$", "")
  local url = service.text(fetch(root .. "/.well-known/oauth-authorization-server").token_endpoint)
  return url and http.origin(url) and channel:owns(url) and url or nil
end

---The SDKs send the first, and the SQL drivers the second, which takes only a number.
---@param id? string
---@return table<string, string>? headers
local function workspace_headers(id)
  return id and { ["X-Databricks-Workspace-Id"] = id, ["X-Databricks-Org-Id"] = id:match("^%d+$") }
end

---@param options table From config.resolve.
---@param execute fun(statement: benchbox.Statement, sql: string, parameters?: benchbox.Parameters)
---@return benchbox.DatabricksSession
function session.new(options, execute)
  ---@type benchbox.DatabricksSession
  local self = { options = options, large = {}, judge = judge, execute = execute }
  self.headers = workspace_headers(options.workspace_id)

  function self.token(channel)
    if options.token then return options.token end
    local answer = channel:request({
      url = options.workspace_id and published_token_url(channel) or channel.endpoint .. "/oidc/v1/token",
      headers = { Authorization = service.basic(options.client_id, options.client_secret) },
      form = { grant_type = "client_credentials", scope = "all-apis" },
      anonymous = true,
      repeatable = true,
    }).json
    return answer.access_token, answer.expires_in
  end

  function self.open(connection)
    create(self, connection)
    -- Any statement starts a stopped warehouse, so that the first timed one does not.
    local place = connection:query("SELECT current_user(), current_catalog(), current_schema()")[1] or {}
    privacy.identifier("catalog", service.text(place[2]))
    privacy.identifier("schema", service.text(place[3]))
    self.info = { user = service.text(place[1]), database = service.text(place[2]), namespace = options.schema }
  end

  function self.close(connection)
    if not self.id then return end
    connection:request({
      method = "DELETE",
      path = SESSIONS .. "/" .. self.id,
      query = { warehouse_id = options.warehouse_id },
      repeatable = true,
      text = true,
    })
  end

  return self
end

return session
