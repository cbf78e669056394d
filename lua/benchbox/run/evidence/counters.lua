---The change in a platform's counters over one measurement.
local ask = require("benchbox.run.evidence.ask")
local evidence = require("benchbox.result.evidence")
local protect = require("benchbox.util.protect")
local readings = require("benchbox.run.evidence.readings")
local shape = require("benchbox.run.evidence.shape")
local tables = require("benchbox.util.tables")
local usage = require("benchbox.run.evidence.usage")

local counters = {}

---@param crew benchbox.Crew
---@param step string
---@return benchbox.Counters? sum
local function order(crew, step)
  local parts = {}
  for _, team in ipairs(crew.teams) do
    local ok, found = protect.call(team.workers.order, team.workers, { action = "count", step = step })
    for _, part in pairs(ok and found or { ask.failure(found) }) do
      parts[#parts + 1] = part or nil
    end
  end
  return parts[1] and evidence.add_counters(parts)
end

---@param side benchbox.Side
---@param crew? benchbox.Crew
---@return benchbox.Reading
local function read(side, crew)
  local failure = crew and side.adapter.flush_counters and order(crew, "flush") --[[@as benchbox.Lack?]]
  failure = failure or readings.flush(side.session)
  return failure or readings.take(side.session)
end

---@param side benchbox.Side
---@param crew? benchbox.Crew
---@param shares_server? boolean
---@return fun(): benchbox.Counters
local function start_platform(side, crew, shares_server)
  -- The first reading's own look-ups in the catalog would be counted.
  if side.adapter.flush_counters then readings.take(side.session) end
  local before = side.adapter.counters and read(side, crew) or ask.not_told()
  if before.scope == "connection" and crew then
    order(crew, "mark")
    return function() return order(crew, "subtract") or ask.unavailable("no query ran on the main platform") end
  end
  if before.scope == "server" and shares_server then
    before = ask.unavailable("the sides took turns query by query on one server, which counts them together")
  end
  return function() return before.values and readings.difference(before, read(side, crew)) or before end
end

---Call it just before measuring.
---@param side benchbox.Side
---@param crew? benchbox.Crew
---@param shares { server?: boolean, time?: boolean, process?: boolean } With another side.
---@return fun(): benchbox.Counters finish Call it after the probe.
---@return fun() stop Call it when the measurement ends. It sends nothing.
function counters.start(side, crew, shares)
  local finish = start_platform(side, crew, shares.server)
  local began, ended = side.session.info.embedded and not shares.time and usage.read(), nil
  local function stop() ended = ended or began and usage.read() end
  return function()
    stop()
    local found = finish()
    if not (began and ended) then return found end
    local own = {
      cpu_ms = shape.amount(ended.cpu_ms - began.cpu_ms),
      peak_memory_bytes = not shares.process and ended.peak_memory_bytes or nil,
    }
    local is_whole = found.values or not side.adapter.counters
    return {
      collection_status = is_whole and "available" or "partial",
      reason = not is_whole and found.reason or nil,
      scope = "connection",
      values = tables.merge(found.values, own),
    }
  end,
    stop
end

return counters
