---Requests to one service: its credentials and tokens, retries, and limits on what comes back.
local address = require("benchbox.environment.address")
local clock = require("benchbox.clock")
local errors = require("benchbox.util.errors")
local http = require("benchbox.http")
local json = require("benchbox.json")
local privacy = require("benchbox.privacy")
local replies = require("benchbox.service.replies")
local system = require("benchbox.system")
local tables = require("benchbox.util.tables")
local urls = require("benchbox.url")

local channel = {}

local MAX_BODY_BYTES <const> = 32 << 20
local FIRST_PAUSE_SECONDS <const> = 0.1
local LONGEST_PAUSE_SECONDS <const> = 8
local BUSY_RETRIES <const> = 8
local BROKEN_RETRIES <const> = 2 -- Few, so that a wrong port is reported at once.
local RENEWAL_LEAD_SECONDS <const> = 300

---@class benchbox.Service
---@field endpoint? string The base URL.
---@field headers? table<string, string|number|false> For every request that is not anonymous. Read anew each time.
---@field token? fun(channel: benchbox.ServiceChannel): string, number? Gets a token, by anonymous requests, and says for how many seconds it holds.
---@field authorize? fun(request: benchbox.HttpRequest, token: string?, attempt: integer) Amends each attempt, whose `url`, `method`, `headers` and `body` are final. By default, a token is sent as a bearer's.
---@field judge? fun(reply: benchbox.Reply): benchbox.Error?, benchbox.Again? Sees every reply but those to anonymous requests, even one that was cut off. By default, service.judge.
---@field plain_http? boolean Allows http:// to another machine.

---@class benchbox.Request
---@field path? string After the endpoint.
---@field url? string Instead of `path`. Unless it has the endpoint's scheme, host and port, the request is anonymous.
---@field query? table<string, string|number|boolean>
---@field method? string GET by default, or POST with a body.
---@field headers? table<string, string|number|false>
---@field json? table The body, to be sent as JSON.
---@field form? table<string, string> The body, to be sent as a form.
---@field body? string|fun(): string? A body in chunks is never sent twice.
---@field body_size? integer
---@field anonymous? boolean Gets none of the service's headers and credentials.
---@field repeatable? boolean Sending it twice does no harm: a read, or a write with an idempotency key. By default, only GET is.
---@field patient? boolean While the server answers that it is busy, as when waking, it is tried until the deadline.
---@field text? boolean A successful reply need not be JSON.
---@field max_body? integer 32 MiB by default. Streamed rows do not count.
---@field judge? fun(reply: benchbox.Reply): benchbox.Error?, benchbox.Again? In place of the service's.
---@field rows? benchbox.RowLayout In a statement: streams the reply's rows.

---Takes the body of a successful reply as it arrives.
---@class benchbox.Sink
---@field feed fun(self: benchbox.Sink, chunk: string)
---@field finish fun(self: benchbox.Sink, reply: benchbox.Reply) Sets the reply's `json`, `count` and `body`.
---@field spent? boolean Rows were handed on, so the request cannot be made again.

---@class benchbox.ServiceChannel
---@field service benchbox.Service
---@field endpoint string Without a final slash.
---@field origin benchbox.Origin
---@field address? string The endpoint's IP address, once it has answered.
---@field package client benchbox.HttpClient
---@field package token? string
---@field package renew_at_ns? number
---@field package is_signing_in? boolean
local Channel = {}
Channel.__index = Channel

---@param url string
---@return benchbox.Origin
local function origin_of(url)
  if type(url) ~= "string" then errors.fault("a request's 'url' must be text; JSON's null is not nil") end
  return http.origin(url)
    or error(errors.new("connection", "a URL must be http:// or https:// and a host, with no user or password"))
end

---@param options table The platform's.
---@param service benchbox.Service
---@param endpoint? string In place of the service's.
---@return benchbox.ServiceChannel
function channel.new(options, service, endpoint)
  endpoint = (endpoint or service.endpoint or ""):gsub("/+$", "")
  local origin = origin_of(endpoint)
  privacy.identifier("host", origin.host) -- Before a failure can name it.
  local client = http.client({
    verify_tls = options.verify_tls,
    ca_file = options.ca_file,
    connect_timeout = options.connect_timeout,
  })
  return setmetatable({ service = service, endpoint = endpoint, origin = origin, client = client }, Channel)
end

function Channel:close() self.client:close() end

Channel.__close = Channel.close

---Whether a request to this URL would carry the credentials.
---@param url string
---@return boolean
function Channel:owns(url)
  local theirs, ours = origin_of(url), self.origin
  return theirs.host == ours.host and theirs.port == ours.port and theirs.tls == ours.tls
end

---Gets a token if there is none, or if it is near its end.
function Channel:refresh()
  if not self.service.token or self.token and clock.now_ns() < self.renew_at_ns then return end
  if self.is_signing_in then errors.fault("a request that 'token' makes needs anonymous = true") end
  local asked_ns = clock.now_ns()
  self.is_signing_in = true
  local ok, token, seconds = pcall(self.service.token, self)
  self.is_signing_in = nil
  if not ok then error(token, 0) end
  if type(token) ~= "string" or token == "" then errors.raise("permission", "signing in gave no token") end
  privacy.secret(token)
  seconds = tonumber(seconds) or math.huge
  self.token, self.renew_at_ns = token, asked_ns + (seconds - math.min(seconds / 2, RENEWAL_LEAD_SECONDS)) * 1e9
end

---@param self benchbox.ServiceChannel
---@param request benchbox.Request
---@return benchbox.HttpRequest wire Without credentials.
---@return boolean to_endpoint
local function compose(self, request)
  local url = request.url or self.endpoint .. (request.path or "/")
  local origin = request.url and origin_of(url) or self.origin
  if not (origin.tls or self.service.plain_http or address.is_loopback(origin.host)) then
    errors.raise("permission", "credentials are not sent to %s over plain HTTP; use TLS", origin.host)
  end
  if request.query and next(request.query) then
    url = url .. (url:find("?") and "&" or "?") .. urls.query(request.query)
  end
  local body, content_type = request.body, nil
  if request.json then
    body, content_type = json.encode(request.json, { compact = true }), "application/json"
  elseif request.form then
    body, content_type = urls.query(request.form), "application/x-www-form-urlencoded"
  end
  return {
    url = url,
    method = request.method or body and "POST" or "GET",
    headers = { ["Content-Type"] = content_type },
    body = body,
    body_size = request.body_size,
  },
    not request.url or self:owns(url)
end

---One attempt. A reply that was cut off is given beside the failure.
---@param client benchbox.HttpClient
---@param wire benchbox.HttpRequest
---@param max_body integer
---@param sink? benchbox.Sink
---@return benchbox.Reply?
---@return benchbox.HttpError?
local function exchange(client, wire, max_body, sink)
  local pieces, size, begun = {}, 0, nil
  function wire.on_body(chunk, response)
    begun = response
    if sink and response.status // 100 == 2 then return sink:feed(chunk) end
    pieces[#pieces + 1], size = chunk, size + #chunk
    if size > max_body then errors.raise("resource", "the reply is longer than %d bytes", max_body) end
  end
  local response, problem = client:request(wire)
  local reply = response or begun --[[@as benchbox.Reply?]]
  if not reply or problem and problem.class ~= "connection" then return nil, problem end
  if sink and reply.status // 100 == 2 then
    sink:finish(reply)
  else
    reply.body = table.concat(pieces)
    reply.json = reply.body:find("^%s*[{[]") and json.decode(reply.body) or nil
  end
  return reply, problem
end

---@param request benchbox.Request
---@param judge function
---@param reply? benchbox.Reply
---@param broken? benchbox.HttpError
---@return benchbox.Error? problem
---@return benchbox.Again? again
---@return integer? most_retries
local function find_failure(request, judge, reply, broken)
  if reply then
    local problem, again = judge(reply)
    if problem then return problem, again, request.patient and math.maxinteger or BUSY_RETRIES end
  end
  if broken then
    if broken.class ~= "connection" or broken.code == "invalid_request" or broken.code == "certificate" then
      return broken
    end
    return broken, broken.sent and "unknown" or "refused", BROKEN_RETRIES
  end
  ---@cast reply -nil
  if reply.json or request.text or reply.status // 100 ~= 2 then return nil end
  return errors.new("connection", "the server's reply is not a whole JSON document"), "unknown", BROKEN_RETRIES
end

---@param attempt integer The one that failed.
---@param reply? benchbox.Reply
---@return boolean waited False when the deadline leaves no time for another.
local function back_off(attempt, reply)
  local jitter = 0.5 + system.random_bytes(1):byte() / 512
  local pause = math.min(FIRST_PAUSE_SECONDS * 2 ^ (attempt - 1), LONGEST_PAUSE_SECONDS) * jitter
  pause = math.max(pause, reply and replies.retry_after(reply) or 0)
  return pause < (clock.remaining() or RENEWAL_LEAD_SECONDS) and assert(clock.sleep(pause))
end

---@param request benchbox.HttpRequest
---@param token? string
local function as_bearer(request, token)
  if token then request.headers.Authorization = "Bearer " .. token end
end

---Sends a request, again if need be, and raises its failure. Only a first token is fetched.
---@param request benchbox.Request
---@param open_sink? fun(): benchbox.Sink
---@return benchbox.Reply
function Channel:send(request, open_sink)
  local service, base, to_endpoint = self.service, compose(self, request)
  local signed = to_endpoint and not request.anonymous
  local judge = request.judge or signed and service.judge or replies.judge
  local repeatable, renewed, attempt =
    request.repeatable or request.repeatable == nil and base.method == "GET", false, 1
  while true do
    local wire, sink = tables.merge(base), open_sink and open_sink()
    wire.headers = tables.merge(base.headers, signed and service.headers or nil, request.headers)
    if signed then
      if not self.token then self:refresh() end
      (service.authorize or as_bearer)(wire, self.token, attempt)
    end
    local reply, broken = exchange(self.client, wire, request.max_body or MAX_BODY_BYTES, sink)
    if reply and to_endpoint then self.address = reply.address end
    local problem, again, most_retries = find_failure(request, judge, reply, broken)
    if not problem then
      ---@cast reply -nil
      reply.retries = attempt - 1 + (reply.retries or 0)
      return reply
    end
    if not (to_endpoint or request.anonymous) and problem.class == "permission" then
      problem.message = problem.message
        .. " (no credentials were sent, as the URL is not on the endpoint's host and port)"
    end
    local used_up = sink and sink.spent or type(base.body) == "function" and not (broken and not broken.sent)
    if not again or used_up or again == "unknown" and not repeatable then error(problem) end
    if again == "expired" then
      if renewed or not (signed and service.token) then error(problem) end
      renewed, self.token = true, nil
    elseif attempt > most_retries or not back_off(attempt, reply) then
      error(problem)
    end
    attempt = attempt + 1
  end
end

---A request that is not timed. Raises its failure.
---@param request benchbox.Request
---@return benchbox.Reply
function Channel:request(request)
  if not request.anonymous and (not request.url or self:owns(request.url)) then self:refresh() end
  return self:send(request)
end

return channel
