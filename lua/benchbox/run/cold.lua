---What --cold does before each query, and finds out about it.
local clock = require("benchbox.clock")
local exit = require("benchbox.util.exit")
local settings = require("benchbox.db.settings")
local tables = require("benchbox.util.tables")

local cold = {}

local RESTART_SECONDS <const> = 120

---How often each thing was done. One that cannot be observed is absent.
---@class benchbox.ColdResets
---@field connections integer One for each query that was reached.
---@field hooks integer
---@field server_restarts? integer
---@field page_cache_drops? integer On this machine.

---Refuses, before any work, a run in which a query's first execution cannot be followed by its others.
---@param sides benchbox.Side[]
function cold.check(sides)
  if sides[2] then
    exit.usage("with --cold, one side's reset would reach the other; run each, and compare the bundles")
  end
  if sides[1].run_spec.settings.stages then exit.usage("--cold is for a serial run, not a load test") end
  local block = tables.pluck(sides[1].executor.queries, "block")[1]
  if block then
    exit.usage("--cold connects anew for each query, which would end the transaction that '%s' opens", block.first)
  end
  for _, query in ipairs(sides[1].executor.queries) do
    if query.sql and sides[1].adapter.dialect.is_setting(query.sql) then
      local text =
        "--cold connects anew for each query, which would lose the setting that '%s' makes; make it in set-up"
      exit.usage(text, query.id)
    end
  end
end

---@param side benchbox.Side Connected.
function cold.require_disk(side)
  if (side.executor:observe().storage or {}).medium ~= "memory" then return end
  exit.usage("--cold needs a database in a file or on a server, and this %s is in memory", side.adapter.title)
end

---@return number? count Since the machine started.
local function page_cache_drops()
  local file <close> = io.open("/proc/vmstat")
  return tonumber(file and file:read("a"):match("\ndrop_pagecache (%d+)") or "")
end

---@param db benchbox.Db
---@return number? seconds
local function uptime(db)
  local rows = db.dialect.uptime and db:try(db.dialect.uptime)
  return rows and rows[1] and tonumber(tostring(rows[1][#rows[1]])) or nil
end

---@param count? integer
---@param happened boolean
---@return integer
local function add(count, happened) return (count or 0) + (happened and 1 or 0) end

---Runs the scenario's hook, and connects anew. Raises on failure.
---@param side benchbox.Side
function cold.reset(side)
  local db, hook, resets = side.session.db, side.definition.cold, side.cold or { connections = 0, hooks = 0 }
  local up_before, drops_before, started_ns = uptime(db), page_cache_drops(), clock.now_ns()
  if hook then hook(db, side:context_for("cold")) end
  for _, peer in pairs(side.executor.peers) do
    peer:connect_anew(RESTART_SECONDS)
  end
  -- An embedded engine ends with its last connection, and so do the settings that set-up gave the whole of it.
  if side.session.info.embedded then
    settings.apply(
      db,
      tables.map(side.run_spec.session_settings, function(change) return change.shared and change or nil end),
      true
    )
  end
  local up, drops = uptime(db), page_cache_drops()
  if up and up_before then
    local longest = math.type(up) == "integer" and up + 1 or up -- Whole seconds are rounded down.
    resets.server_restarts =
      add(resets.server_restarts, up < up_before or longest <= (clock.now_ns() - started_ns) / 1e9)
  end
  if drops and drops_before then resets.page_cache_drops = add(resets.page_cache_drops, drops > drops_before) end
  side.cold, resets.connections, resets.hooks = resets, resets.connections + 1, add(resets.hooks, hook ~= nil)
end

return cold
