---The turns of the sides in a comparison: their order, and a variant's own set-up and teardown around each.
local finally = require("benchbox.util.finally")
local settings_of = require("benchbox.db.settings")
local sharing = require("benchbox.run.sharing")
local unreachable = require("benchbox.run.unreachable")

local turns = {}

---The long turns of each side with --order blocks: two, so that neither is always the first.
turns.BLOCKS = 2

---Whether its variant changes the server, and so must have it to itself while it runs.
---@param side benchbox.Side
---@return boolean
function turns.are_needed(side)
  local variant = side.executor.variant or {}
  return (variant.setup or variant.teardown or side.global_settings[1]) ~= nil
end

---@param side benchbox.Side
local function enter_variant(side)
  local session, variant = side.session, side.executor.variant or {}
  settings_of.apply(session.db, side.global_settings, true)
  if not variant.setup then return end
  session:set_logging(true)
  local _ <close> = finally(function() session:set_logging(false) end)
  local changes = session.log:watch()
  variant.setup(session.db, side.executor.ctx)
  -- It may have restarted the server.
  if not side:ping() then error(unreachable()) end
  side.run_spec.variant_settings = changes()
  settings_of.apply(session.db, settings_of.pending(side.run_spec.variant_settings))
  sharing.check_pooling(side)
end

---Runs `fn` between the variant's own set-up and teardown. The settings that it made end with it.
---@param side benchbox.Side
---@param fn function
---@return boolean ok False if either of them failed.
function turns.within_variant(side, fn)
  if side.has_restless_server then side:ping() end
  if not turns.are_needed(side) then return side:attempt("run", fn) end
  local variant, db, ctx = side.executor.variant or {}, side.session.db, side.executor.ctx
  if not side:revive() then return false end
  if not side:attempt("variant setup", enter_variant, side) then
    local global = side.global_settings
    if global[1] then side:clean_up("variant teardown", function() settings_of.undo(db, global) end) end
    return false
  end
  local ok = side:attempt("run", fn)
  local changes = side.run_spec.variant_settings or {}
  side.run_spec.variant_settings = nil
  if not (variant.teardown or changes[1] or side.global_settings[1]) then return ok end
  return side:clean_up("variant teardown", function()
    if variant.teardown then variant.teardown(db, ctx) end
    settings_of.undo(db, changes)
    settings_of.undo(db, side.global_settings)
  end) and ok
end

---The order of one round. It is reversed each time, so that neither drift nor going first favours a side.
---@param sides benchbox.Side[]
---@param round integer
---@return benchbox.Side[]
function turns.order(sides, round)
  local order = {}
  for index in ipairs(sides) do
    order[index] = sides[round % 2 == 1 and index or #sides + 1 - index]
  end
  return order
end

return turns
