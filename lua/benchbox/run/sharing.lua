---Which sides of a run stand on one database, and whether each connection can keep settings of its own.
local clock = require("benchbox.clock")
local errors = require("benchbox.util.errors")
local exit = require("benchbox.util.exit")
local fs = require("benchbox.fs")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")

local sharing = {}

local RESET_SECONDS <const> = 2

---@param side benchbox.Side Connected and observed.
---@return string? key The same for sides whose set-up would make the same tables.
local function place_of(side)
  if side.run_spec.variant then return "variants" end
  local lineage, observation = side.adapter.lineage, side.observation
  local database = observation.database_id or side.session.info.target
  return database
    and table.concat({ lineage[#lineage], database, observation.namespace or side.session.info.namespace }, "\0")
end

---A variable beats a profile, and so can send both sides to one database.
---@param first benchbox.Side
---@param second benchbox.Side
local function refuse_if_made_one(first, second)
  local a, b = first.run_spec.target, second.run_spec.target
  for _, name in ipairs(tables.sorted_keys(tables.merge(a.overridden, b.overridden))) do
    local own_a, own_b = a.overridden[name], b.overridden[name]
    local differed = (own_a and own_a.value or a.options[name]) ~= (own_b and own_b.value or b.options[name])
    if differed and a.options[name] == b.options[name] then
      local text = "%s overrides the profiles' '%s', which makes %s and %s one and the same; unset it"
      exit.usage(text, (own_a or own_b).variable, name, first.label, second.label)
    end
  end
end

---@param run_spec benchbox.RunSpec Of a side that must run its own set-up and teardown, after another has.
local function refuse_pipes(run_spec)
  for phase, paths in pairs(run_spec.source.scripts or {}) do
    for _, path in ipairs(run_spec.settings.phases[phase] and paths or {}) do
      if (fs.stat(path) or {}).kind ~= "file" then
        exit.usage("--%s %s can be read only once, and each side's database needs it; save it as a file", phase, path)
      end
    end
  end
end

---Marks each side whose database an earlier side has too.
---@param sides benchbox.Side[]
function sharing.find(sides)
  local by_place, by_database = {}, {}
  for _, side in ipairs(sides) do
    local place = place_of(side) or side
    local first = by_place[place]
    if first then
      refuse_if_made_one(first, side)
      side.shares_database_with, first.run_spec.shares_database, side.run_spec.shares_database = first, true, true
    elseif side ~= sides[1] then
      refuse_pipes(side.run_spec)
    end
    local database = side.observation.database_id or side
    if by_database[database] and not first and side.run_spec.settings.phases.setup and side.definition.setup then
      local text =
        "set-up runs again, as this side has another default schema; a table that it names in full is set up twice"
      terminal.report("warning", side:prefixed(text))
    end
    by_place[place], by_database[database] = first or side, true
  end
end

---Set-up beats a platform's options, and so can take away the difference that is being compared.
---@param side benchbox.Side
function sharing.warn_if_evened_out(side)
  local own, first = side.observation.settings or {}, (side.shares_database_with or side).observation.settings or {}
  for _, change in ipairs(side.run_spec.variant and {} or side.run_spec.session_settings) do
    if own[change.name] ~= first[change.name] then
      terminal.report("warning", ("the sides differ in %s, but set-up gives both the same"):format(change.name))
    end
  end
end

local POOLED = "a pooler passes the server's connections round, so a setting made on one does not stay with it;"
  .. " use session pooling, or set it on the server for the role or the database"

---Raises if the scenario's settings would reach only some of the measured requests.
---@param side benchbox.Side
function sharing.check_pooling(side)
  local run_spec, keeps_settings = side.run_spec, side.adapter.dialect.keeps_settings
  local has_settings = side.session.log.judged[1]
    or run_spec.session_settings[1]
    or (run_spec.variant_settings or {})[1]
  if side.pooling_checked or not (has_settings and keeps_settings) then return end
  side.pooling_checked = true
  if side.session:unlogged(keeps_settings, side.session.db) then return end
  side.is_pooled = true
  local is_alone = not run_spec.variant and run_spec.settings.shard.count == 1
  for _, stage in ipairs(run_spec.settings.stages or {}) do
    is_alone = is_alone and stage.connections == 1 and not run_spec.settings.events[1]
  end
  if not is_alone then error(errors.new("unsupported", POOLED)) end
  terminal.report("warning", side:prefixed(POOLED))
end

---The pool's other clients would get our settings.
---@param side benchbox.Side
function sharing.leave_pool_clean(side)
  local session, statement = side.session, side.adapter.dialect.reset_settings
  if side.is_pooled and statement and session:state() == "idle" then
    clock.clean_up(RESET_SECONDS, session.send, session, statement)
  end
end

return sharing
