---What platforms that speak HTTP have in common. An adapter describes its protocol, and gets a connection.
---In the protocol's functions a failure is raised, as a benchbox.Error; the connection returns it.
local address = require("benchbox.environment.address")
local budget = require("benchbox.service.budget")
local channels = require("benchbox.service.channel")
local clock = require("benchbox.clock")
local crypto = require("benchbox.crypto")
local errors = require("benchbox.util.errors")
local http = require("benchbox.http")
local metadata = require("benchbox.service.metadata")
local privacy = require("benchbox.privacy")
local random = require("benchbox.random")
local replies = require("benchbox.service.replies")
local staging = require("benchbox.service.staging")
local statements = require("benchbox.service.statement")
local system = require("benchbox.system")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")

local service = {}

local CANCEL_SECONDS <const> = 2
local OBSERVE_SECONDS <const> = 1
local SIGNATURE_BYTES <const> = 16

---The failures after which the server may still be at work.
local UNFINISHED = { timeout = true, interrupted = true, connection = true, resource = true }

local BOOLEANS = { ["true"] = true, ["false"] = false }

---@type table<string, benchbox.OptionSpec>
local OPTIONS = {
  endpoint = { identifying = "endpoint", help = "The base URL, in place of the usual one." },
  verify_tls = { default = true, help = "Whether the server's certificate is checked." },
  ca_file = { identifying = "path", help = "PEM certificates to trust instead of the system's." },
  connect_timeout = { type = "duration", default = 30, help = "The limit on connecting and signing in." },
}

---@class benchbox.Protocol: benchbox.Service
---@field execute fun(statement: benchbox.Statement, sql: string, parameters?: benchbox.Parameters)
---@field open? fun(connection: benchbox.ServiceConnection) Signs in, or wakes the compute. One request shows the address.
---@field close? fun(connection: benchbox.ServiceConnection) Its failure is ignored.
---@field state? fun(): "idle"|"transaction"|"failed" For a platform with transactions.
---@field info? benchbox.ConnectionInfo What the endpoint does not show. `open` may add to it.

---@class benchbox.ServiceConnection: benchbox.Connection
---@field protocol benchbox.Protocol
---@field channel benchbox.ServiceChannel
---@field lost? boolean Set it when the server has dropped the session: the runner then connects again.
---@field package closed? boolean
local Connection = {}
Connection.__index = Connection

---@param raised any
---@return boolean
local function is_failure(raised) return errors.is(raised) and not raised.faulty end

---A request outside any statement's clock.
---@param request benchbox.Request
---@return benchbox.Reply
function Connection:request(request) return self.channel:request(request) end

local count_warning = random.counter("the warning of a statement left running")

---@param statement benchbox.Statement
---@param raised any Why it is given up.
local function abandon(statement, raised)
  local cancelled, why = statement.cancel == false, "it could not be cancelled yet, or the adapter has no way to"
  if statement.cancel then
    local ok, problem = clock.clean_up(CANCEL_SECONDS, pcall, statement.cancel)
    cancelled, why = ok, ("cancelling it failed: %s"):format(problem)
  end
  local was_stopped = errors.is(raised) and (raised.class == "timeout" or raised.class == "interrupted")
  if cancelled or not was_stopped or count_warning() > 0 then return end
  terminal.report("warning", "a statement may still be running on the server, and slow what follows; " .. why)
end

---Runs `work` as one timed statement, and gives what `execute` gives.
---@param on_row? fun(row: any[])
---@param work fun(statement: benchbox.Statement, ...: any)
---@param ... any
---@return integer? row_count
---@return any elapsed_ns Or the error.
---@return benchbox.Details? details
function Connection:perform(on_row, work, ...)
  if self.closed then return nil, errors.new("connection", "the connection is closed") end
  local statement = statements.new(self, on_row)
  local ok, raised = pcall(work, statement, ...)
  if ok then return statement:result() end
  local failed = is_failure(raised) and not statement.in_on_row
  if not failed or UNFINISHED[raised.class] or raised.is_unanswered then abandon(statement, raised) end
  if not failed then error(raised, 0) end
  self.lost = self.lost or raised.class == "connection"
  return nil, raised
end

---@param sql string
---@param parameters? benchbox.Parameters
---@param on_row? fun(row: any[])
---@return integer? row_count
---@return any elapsed_ns Or the error.
---@return benchbox.Details? details
function Connection:execute(sql, parameters, on_row) return self:perform(on_row, self.protocol.execute, sql, parameters) end

---For the adapter's own statements, where it has no `db`. Raises on failure.
---@param sql string
---@return any[][] rows
function Connection:query(sql)
  local rows = {}
  local count, problem = self:execute(sql, nil, function(row) rows[#rows + 1] = row end)
  return count and rows or error(problem)
end

---@return "idle"|"transaction"|"failed"|"lost"
function Connection:state()
  if self.lost or self.closed then return "lost" end
  return self.protocol.state and self.protocol.state() or "idle"
end

---@return benchbox.ConnectionInfo
function Connection:info()
  local channel, own = self.channel, self.protocol.info or {}
  return tables.merge({
    host = channel.origin.host,
    address = channel.address,
    port = channel.origin.port,
    tls = channel.origin.tls,
    target = channel.endpoint .. " " .. (own.database or ""),
    client_version = system.version,
  }, own)
end

function Connection:close()
  if self.closed then return end
  if self.protocol.close and not self.lost then clock.clean_up(CANCEL_SECONDS, pcall, self.protocol.close, self) end
  self.closed = true
  self.channel:close()
end

Connection.__close = Connection.close

---An adapter's options, with the common ones. An entry of the same name amends a common one; false removes it.
---@param own table<string, benchbox.OptionSpec|false>
---@return table<string, benchbox.OptionSpec>
function service.options(own)
  local all = tables.merge(OPTIONS)
  for name, spec in pairs(own) do
    all[name] = spec and tables.merge(OPTIONS[name], spec) or nil
  end
  return all
end

---Keeps out of all output the secrets and identifiers among options that were read from a vendor's file.
---@param specs table<string, benchbox.OptionSpec>
---@param values table<string, string>
---@return table<string, string> values
function service.guard(specs, values)
  for name, value in pairs(values) do
    local spec = specs[name] or {}
    if spec.secret then privacy.secret(value) end
    if spec.identifying then
      privacy.identifier(spec.identifying == true and "option" or tostring(spec.identifying), value)
    end
  end
  return values
end

---@param path string
---@return string path With the home folder for a leading `~`.
function service.expand_home(path)
  return (path:gsub("^~%f[/\0]", function() return replies.text(os.getenv("HOME")) or "/nonexistent" end))
end

---What an adapter's `connect` returns. The option `endpoint` beats the protocol's.
---@param options table The platform's.
---@param protocol benchbox.Protocol
---@return benchbox.ServiceConnection?
---@return benchbox.Error?
function service.connect(options, protocol)
  local connection = setmetatable({ protocol = protocol }, Connection)
  local ok, raised = pcall(function()
    connection.channel = channels.new(options, protocol, options.endpoint)
    if protocol.open then protocol.open(connection) end
    connection.misses_transactions = not protocol.state
  end)
  if ok then return connection end
  if connection.channel then connection:close() end
  if not is_failure(raised) then error(raised, 0) end
  return nil, raised --[[@as benchbox.Error]]
end

---Requests to a second service, such as an object store. Of the options, it takes only those for TLS and connecting.
---@param options table The platform's.
---@param description benchbox.Service
---@return benchbox.ServiceChannel
function service.channel(options, description) return channels.new(options, description) end

---@param host string
---@param port integer
---@param tls? boolean
---@return string endpoint
function service.endpoint(host, port, tls)
  return ("%s://%s:%d"):format(tls and "https" or "http", host:find(":") and "[" .. host .. "]" or host, port)
end

---Reads an option such as "a=1,b=2". A comma that no `name=` follows belongs to the value.
---@param text? string
---@return table<string, string>
function service.settings(text)
  local settings = {}
  for pair in (text or ""):gsub(",(%s*[%w_.]+%s*=)", "\0%1"):gmatch("[^\0]+") do
    local name, value = pair:match("^%s*([%w_.]+)%s*=%s*(.-)%s*$")
    if not name then errors.raise("other", "the option 'settings' takes NAME=VALUE,NAME=VALUE") end
    settings[name] = value
  end
  return settings
end

---A request for a pre-signed link, with the headers that came with it and none of the service's.
---@param url string
---@param headers? table<string, string>
---@param more benchbox.Request
---@return benchbox.Request
function service.link(url, headers, more)
  privacy.identifier("host", (http.origin(url) or {}).host)
  local function judge(reply)
    if reply.status // 100 == 2 then return nil end
    -- Only a refusal can echo them, and a long run has too many links to remember them all.
    for value in url:gmatch("[?&][^=&]*=([^&]+)") do
      if #value >= SIGNATURE_BYTES then privacy.secret(value) end
    end
    for _, value in pairs(headers or {}) do
      if #value >= SIGNATURE_BYTES then privacy.secret(value) end
    end
    local problem, again = replies.judge(reply)
    return problem, reply.status == 500 and "unknown" or again
  end
  return tables.merge({ url = url, headers = headers, anonymous = true, repeatable = true, judge = judge }, more)
end

---An Authorization header, kept out of all output.
---@param user string
---@param password? string
---@return string
function service.basic(user, password)
  local encoded = crypto.base64(user .. ":" .. (password or ""))
  if password then privacy.secret(encoded) end
  return "Basic " .. encoded
end

service.dig = replies.dig
service.seconds_until = replies.seconds_until
service.text = replies.text
service.class_of_state = replies.class_of_state
service.judge = replies.judge
service.failure = replies.failure
service.pause = statements.pause
service.budget = budget.new
service.staging = staging
service.ask_metadata = metadata.ask
service.is_loopback = address.is_loopback

---For an adapter's `observe`, whose `observe_timeout` should allow `seconds` for each call of `try`. That gives what
---its function gives, or nil after a failure or that time; the observation is then marked as incomplete.
---@param collect fun(try: (fun(fn: function, ...: any): any), ...: any): benchbox.Observation
---@param seconds? number 1 unless given.
---@param ... any For `collect`.
---@return benchbox.Observation
function service.observe(collect, seconds, ...)
  local error_class
  local observation = collect(function(fn, ...)
    local ok, found = clock.within(seconds or OBSERVE_SECONDS, pcall, fn, ...)
    if ok then return found end
    error_class = error_class or errors.from(found, "other").class
    return nil
  end, ...)
  observation.error_class = observation.error_class or error_class
  return observation
end

---The fields of the `compute` block that tell of the result cache.
---@param requested boolean Whether the options left it on.
---@param said? boolean|string Whether the platform says that it is on. Text counts if it is true or false, in any case.
---@return table
function service.cache_state(requested, said)
  local observed = BOOLEANS[tostring(said):lower()]
  local enabled = observed or observed == nil and requested
  return {
    result_cache_enabled = enabled,
    cache_control = {
      cache_disabled = not enabled,
      validated = observed ~= nil,
      source = observed == nil and "requested" or "observed",
    },
  }
end

return service
