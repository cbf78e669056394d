---Readings of an adapter's counters, on the connections of whichever thread holds them.
local ask = require("benchbox.run.evidence.ask")
local evidence = require("benchbox.result.evidence")
local lazy_connection = require("benchbox.run.lazy_connection")
local shape = require("benchbox.run.evidence.shape")
local tables = require("benchbox.util.tables")
local threads = require("benchbox.threads")

local readings = {}

---@class benchbox.Reading: benchbox.Counters
---@field connection? benchbox.Connection The one that was asked.

---@type table<benchbox.Session, benchbox.Reading>
local marks = setmetatable({}, { __mode = "k" })

---A server may hold back a connection's counts until it is told to publish them.
---@param session benchbox.Session
---@return benchbox.Lack? failure
function readings.flush(session)
  local flush = session.adapter.flush_counters
  if not flush or lazy_connection.is(session.connection) or session:state() == "lost" then return nil end
  return (select(2, ask.within(session, flush)))
end

---@param session benchbox.Session
---@return benchbox.Reading
function readings.take(session)
  local counters = session.adapter.counters
  if not counters then return ask.not_told() end
  local found, failure = ask.within(session, function(db)
    local values, scope = counters(db)
    return {
      collection_status = "available",
      scope = scope == "connection" and scope or "server",
      values = shape.amounts(values, "counters"),
      connection = session.connection,
    }
  end)
  return found or failure
end

---@param before benchbox.Reading
---@param after benchbox.Reading
---@return benchbox.Counters
function readings.difference(before, after)
  if not (before.values and after.values) then return before.values and after or before end
  -- Its counts went with it; or the new one may lead to another server.
  if before.connection ~= after.connection then return ask.unavailable("the connection that read them was replaced") end
  local values = {}
  for name, value in pairs(after.values) do
    local change = evidence.GAUGES[name] and value or before.values[name] and value - before.values[name]
    if change and change < 0 then return ask.unavailable("the counters were reset during the measurement") end
    values[name] = shape.amount(change)
  end
  return { collection_status = "available", scope = before.scope, values = values }
end

---The part of a load test's thread.
---@param executors benchbox.Executor[]
---@param step "flush"|"mark"|"subtract"
---@return benchbox.Counters? counters After "subtract": what its connections have counted since "mark". Or a failure.
function readings.on_thread(executors, step)
  local sessions, parts = tables.map(executors, function(own) return own.peers[""] and own.peers[""].session end), {}
  threads.interleave(sessions, function(session)
    if step == "flush" then
      local failure = readings.flush(session)
      parts[#parts + 1] = failure
      return
    end
    local reading = lazy_connection.is(session.connection) and ask.unavailable("the connections are not kept")
      or readings.take(session)
    if step == "mark" then
      marks[session] = reading
    else
      parts[#parts + 1] = readings.difference(marks[session] or ask.unavailable("a connection came late"), reading)
    end
  end)
  return parts[1] and evidence.add_counters(parts)
end

return readings
