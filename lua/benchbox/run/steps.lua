---What a side does before and after it is measured: set-up, the shared settings and context, `verify` and teardown.
local contexts = require("benchbox.run.context")
local errors = require("benchbox.util.errors")
local finally = require("benchbox.util.finally")
local frozen = require("benchbox.frozen")
local fs = require("benchbox.fs")
local interrupt = require("benchbox.interrupt")
local load_parts = require("benchbox.run.part_loaders")
local null = require("benchbox.system").null
local paths = require("benchbox.util.paths")
local progress = require("benchbox.run.progress")
local settings_of = require("benchbox.db.settings")
local sharing = require("benchbox.run.sharing")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")

local steps = {}

---@param side benchbox.Side
---@param path string From the working folder, whereas `db:script` starts at the scenario's.
---@param may_be_trimmed? boolean
local function run_script(side, path, may_be_trimmed)
  local is_same = side.session.folder == "."
  side.session:run_script(is_same and path or paths.resolve(fs.real_path(".") or ".", path), may_be_trimmed)
end

---@param side benchbox.Side
---@param section "setup"|"teardown"
local function run_sql(side, section)
  local db, file = side.session.db, side.executor.sql_file
  for _, statement in ipairs(file and file[section] or {}) do
    if statement.is_dump then
      run_script(side, statement.file, statement.may_be_trimmed)
    else
      local count, problem = db:send(statement.sql)
      if not count then
        problem.where = statement.file .. ":" .. statement.line
        error(problem)
      end
    end
  end
end

---@param side benchbox.Side
---@param section "setup"|"teardown"
---@return string[] paths From the command line.
local function scripts_of(side, section) return (side.run_spec.source.scripts or {})[section] or {} end

---@param side benchbox.Side
---@param section "setup"|"teardown"
---@return boolean
local function has_work(side, section)
  local file = side.executor.sql_file
  return (side.definition[section] or file and file[section][1] or scripts_of(side, section)[1]) ~= nil
end

---Raises on failure, as does the next.
---@param side benchbox.Side
function steps.run_set_up(side)
  for _, path in ipairs(scripts_of(side, "setup")) do
    run_script(side, path)
  end
  if side.definition.setup then side.definition.setup(side.session.db, side:context_for("setup")) end
  run_sql(side, "setup")
end

---@param side benchbox.Side
function steps.run_teardown(side)
  run_sql(side, "teardown")
  if side.definition.teardown then side.definition.teardown(side.session.db, side:context_for("teardown")) end
  for _, path in ipairs(scripts_of(side, "teardown")) do
    run_script(side, path)
  end
end

---What stands in for set-up's settings when set-up is skipped.
---@param side benchbox.Side
---@return benchbox.Setting[]
local function settings_in_file(side)
  local file, found = side.executor.sql_file, {}
  for _, statement in ipairs(file and file.setup or {}) do
    found[#found + 1] = side.adapter.dialect.is_setting(statement.sql) and { set = statement.sql } or nil
  end
  return found
end

---@param side benchbox.Side
local function warn_of_lost_settings(side)
  local repeated, lost = table.concat(tables.pluck(settings_in_file(side), "set"), "\n"):lower(), {}
  for _, change in ipairs(side.run_spec.session_settings) do
    if not repeated:find((change.name or change.set):lower(), 1, true) then
      lost[#lost + 1] = change.name or "a setting"
    end
  end
  local text = "set-up changed %s, which a later run without set-up will not have; do that in the 'session' hook"
  if lost[1] then terminal.report("warning", side:prefixed(text:format(table.concat(lost, ", ")))) end
end

---@param side benchbox.Side
---@return boolean ok
function steps.set_up(side)
  if not has_work(side, "setup") then
    side.is_set_up = side:attempt("setup", function() end)
    return true
  end
  progress.show(side:prefixed("setting up"), true)
  side.is_set_up = side:attempt("setup", function()
    local changes = side.session.log:watch()
    function side.session.load_parts(...)
      return load_parts(tables.merge(side.run_spec, { session_settings = changes() }), ...)
    end
    steps.run_set_up(side)
    if side.session:state() == "transaction" then errors.fault("set-up left a transaction open") end
    side.run_spec.session_settings = changes()
  end)
  side.session.load_parts = nil
  side.tables_set_up, side.scripts_hash = tables.merge(side.session.ledger.tables), side.session.ledger.scripts_hash
  side.observation_is_stale = not side.adapter.billed
  if not side.run_spec.settings.phases.run then warn_of_lost_settings(side) end
  return side.is_set_up
end

---A setting made in set-up reaches only one connection. This gives it to the others, and to the bundle.
---@param side benchbox.Side
---@return boolean ok
function steps.share_settings(side)
  local run_spec, first = side.run_spec, side.shares_database_with or side
  run_spec.session_settings = run_spec.settings.phases.setup and first.run_spec.session_settings
    or settings_in_file(side)
  side.observation_is_stale = first.observation_is_stale or run_spec.session_settings[1] ~= nil
  return side:attempt("settings", function()
    local db, changes = side.session.db, run_spec.session_settings
    local made_them = first == side and run_spec.settings.phases.setup
    settings_of.apply(db, made_them and settings_of.pending(changes) or changes)
    if changes[1] then settings_of.apply(db, side.hook_settings) end -- The variant's must win.
    sharing.warn_if_evened_out(side)
    sharing.check_pooling(side)
  end)
end

---@param side benchbox.Side
---@return boolean ok
function steps.share_context(side)
  local _ <close> = side.definition.context and finally(frozen.release_originals)
  return not side.definition.context
    or side:attempt("context", function()
      local changes, run_spec = side.session.log:watch(), side.run_spec
      local data = side.definition.context(side.session.db, side:context_for("context"))
      local made = changes()
      run_spec.session_settings = tables.append(tables.merge(run_spec.session_settings), made)
      side.observation_is_stale = side.observation_is_stale or made[1] ~= nil
      sharing.check_pooling(side)
      local ok, shared = pcall(frozen.new, data == nil and {} or data)
      if not ok then
        errors.fault("%s: what 'context' returned cannot be shared: %s", side.run_spec.source.path, shared)
      end
      local scale_of = (side.definition.internals or {}).scale_of
      if scale_of then run_spec.settings = tables.merge(run_spec.settings, { scale = scale_of(data) + 0.0 }) end
      side.run_spec.data = shared
      side.executor.ctx.data = contexts.shared_data(shared)
    end)
end

---@param side benchbox.Side
function steps.verify(side)
  if not side.definition.verify or interrupt.reason() then return end
  progress.show(side:prefixed("verifying"), true)
  local problems_before = #side.problems
  side.verified = side:clean_up("verify", function()
    local answer = table.pack(side.definition.verify(side.session.db, side:context_for("verify")))
    -- Where a platform has no booleans, a false condition is 0.
    local wrong = answer[1] == null and "NULL" or (not answer[1] or answer[1] == 0) and tostring(answer[1])
    if answer.n > 0 and wrong then
      error(errors.new("wrong_answer", tostring(answer[2] or ("the hook returned %s"):format(wrong))))
    end
  end)
  if interrupt.reason() and #side.problems == problems_before and not side.verified then
    side.verified, side.cut_short = nil, side.cut_short or interrupt.reason()
  end
end

---@param side benchbox.Side
function steps.tear_down(side)
  if not has_work(side, "teardown") then return end
  progress.show(side:prefixed("tearing down"), true)
  side:clean_up("teardown", function() steps.run_teardown(side) end)
end

return steps
