---The methods by which an executor makes its connections, and makes them again.
local adapters = require("benchbox.platform.adapter")
local clock = require("benchbox.clock")
local lazy_connection = require("benchbox.run.lazy_connection")
local protect = require("benchbox.util.protect")
local random = require("benchbox.random")
local settings_of = require("benchbox.db.settings")
local tables = require("benchbox.util.tables")
local unreachable = require("benchbox.run.unreachable")

---The pauses are short, as they count as part of the outage.
local FIRST_PAUSE_SECONDS <const> = 0.025
local LONGEST_PAUSE_SECONDS <const> = 0.2
local SHORTEST_OUTAGE_NS <const> = 100000000
local PING_SECONDS <const> = 5
local RECONNECT_SECONDS <const> = 10

---@class benchbox.Executor
local Connector = {}

---The session hooks and set-up's settings. The variant's come last, as they must win.
---@param self benchbox.Executor
local function prepare(self)
  local db, run_spec, variant = self.session.db, self.run_spec, self.variant or {}
  local own, main = db.adapter.lineage, adapters.of(run_spec.target).lineage
  local is_alike = own[#own] == main[#main]
  if self.definition.session then self.definition.session(db, self.ctx) end
  if is_alike then settings_of.apply(db, run_spec.session_settings) end
  if variant.session and self.around_variant then
    self.around_variant(function() variant.session(db, self.ctx) end)
  elseif variant.session then
    variant.session(db, self.ctx)
  end
  if is_alike then settings_of.apply(db, run_spec.variant_settings) end
  self.stays_in_transaction = db:state() ~= "idle"
  self:define_all()
  if self.prepared ~= nil then self.prepared = self.session:reuse_statements(self.prepared) end
end

---Connects and runs the session hooks; also on the other targets that its queries are on.
---@return boolean ok
---@return benchbox.Error? problem
---@return boolean? reached The connection was made, and it was a hook that failed.
function Connector:connect()
  local context, was_deferred = self.run_spec.context, lazy_connection.is(self.session.connection)
  context = self.on and { id = context.id .. "-" .. self.on:gsub("%W", "_"), shared = true } or context
  context = tables.merge(context, { sources = (self.run_spec.targets[self.on] or self.run_spec.target).sources })
  context.shards = self.run_spec.settings.shard.count
  local ok, problem = protect.call(self.session.open, self.session, context)
  if not ok then return false, problem end
  self.session.in_session_hook = true
  ok, problem = protect.call(prepare, self)
  self.session.in_session_hook = nil
  for index, query in ipairs(ok and self.has_queries_elsewhere and not was_deferred and self.queries or {}) do
    if ok and not query.is_elsewhere then
      ok, problem = self:of(index):connect_if_deferred()
    end
  end
  if not ok then self.session:close() end
  return ok, problem, true
end

---Closes its connection. The next statement makes it again, inside that statement's time.
function Connector:disconnect_until_used()
  if lazy_connection.is(self.session.connection) then return end
  self.session:close()
  self.session:attach(lazy_connection.new(self.session, function() return self:connect_if_deferred() end))
end

---@return boolean ok
---@return benchbox.Error? problem
function Connector:connect_if_deferred()
  if not lazy_connection.is(self.session.connection) then return true end
  local ok, problem = self.session.sender:set_aside(self.connect, self)
  if not ok then self:disconnect_until_used() end
  return ok, problem
end

---A connection that has sat idle would not know of an outage.
function Connector:look_for_loss()
  local db = self.session.db
  if db:state() == "idle" and not (self.session.info.embedded or lazy_connection.is(db.connection)) then
    self.session:unlogged(clock.within, PING_SECONDS, db.send, db, "SELECT 0")
  end
end

---Like `revive`, for a connection that has sat idle.
---@return boolean usable
function Connector:ping()
  self:look_for_loss()
  return (self:revive())
end

---`disconnect_until_used`, on every target.
function Connector:disconnect_all_until_used()
  for _, peer in pairs(self.peers) do
    peer:disconnect_until_used()
  end
end

---Closes those to the other targets too.
function Connector:close()
  for _, peer in pairs(self.peers) do
    peer.session:close()
  end
end

---Tries again and again, with growing pauses.
---@param seconds? number For how long.
---@return boolean ok
function Connector:keep_connecting(seconds)
  return clock.within(seconds or RECONNECT_SECONDS, function()
    local pause = FIRST_PAUSE_SECONDS
    while not self:connect() do
      if not clock.sleep(pause * (0.5 + (self.ctx.connection * 0.618) % 0.5)) then return false end
      pause = math.min(pause * 2, LONGEST_PAUSE_SECONDS)
    end
    return true
  end)
end

---Replaces a connection on purpose, which is no outage. Raises if the server does not come back.
---@param seconds? number How long to keep trying.
function Connector:connect_anew(seconds)
  self.session:close()
  if self.session.sender:set_aside(self.keep_connecting, self, seconds) then return end
  error(select(2, clock.check()) or unreachable())
end

---Replaces a lost connection, and restores its set-up.
---@param seconds? number How long to keep trying.
---@return boolean usable
---@return benchbox.Span? outage Unless the server was back at once.
function Connector:revive(seconds)
  if self.session:state() ~= "lost" then return true end
  self.session:close()
  -- An outage must not shift the values that the connection draws.
  local drawn, from_ns = random.new(), clock.now_ns()
  drawn:copy_from(self.ctx.random)
  local ok = self:keep_connecting(seconds)
  self.ctx.random:copy_from(drawn)
  if ok then self.reconnects = self.reconnects + 1 end
  local to_ns = clock.now_ns()
  return ok, to_ns - from_ns >= SHORTEST_OUTAGE_NS and { from_ns = from_ns, to_ns = to_ns } or nil
end

return Connector
