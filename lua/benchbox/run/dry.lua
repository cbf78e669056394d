---Prints what a run would send, without connecting.
local contexts = require("benchbox.run.context")
local frozen = require("benchbox.frozen")
local probe_policy = require("benchbox.scenario.probe_policy")
local option = require("benchbox.platform.option")
local protect = require("benchbox.util.protect")
local steps = require("benchbox.run.steps")
local tables = require("benchbox.util.tables")
local targets = require("benchbox.platform.target")
local terminal = require("benchbox.util.terminal")
local traffic = require("benchbox.scenario.traffic")

local dry = {}

---@param format string
---@param ... any
local function say(format, ...) io.stdout:write(terminal.clean(format:format(...)), "\n") end

---@param session benchbox.Session
local function disconnect(session)
  local db = session.db
  db.dialect = tables.merge(db.dialect, {
    list_tables = function() return {} end,
    exclusively = function(_, _, build) build() end,
  })
  session:attach({
    execute = function(_, sql, parameters)
      say("%s;", sql:match("^%s*(.*[^%s;])") or "")
      local values = {}
      for index = 1, parameters and parameters.n or 0 do
        values[index] = db.dialect.literal(parameters and parameters[index])
      end
      if values[1] then say("-- with %s", table.concat(values, ", ")) end
      return 0, 0
    end,
    close = function() end,
  })
  function session.run_script(_, path) say("-- the statements of %s", path) end
  function db.load(_, table_name, source)
    if type(source) == "table" and source.close then source:close() end
    say("-- bulk load into %s", table_name)
    return 0
  end
end

---With no answers to work from, a hook may stop short; that is said, and the rest goes on.
---@param title string
---@param fn? function
---@param ... any
local function section(title, fn, ...)
  if not fn then return end
  say("\n-- %s", title)
  local ok, problem = protect.call(fn, ...)
  if not ok then say("-- the rest depends on the platform's answers (%s)", tostring(problem):gsub("\n", " ")) end
end

---@param side benchbox.Side
local function show_queries(side)
  local session, executor = side.session, side.executor
  section(
    "context",
    side.definition.context
      and function()
        executor.ctx.data =
          contexts.shared_data(frozen.new(side.definition.context(session.db, side:context_for("context")) or {}))
      end
  )
  section("variant setup", executor.variant and executor.variant.setup, session.db, executor.ctx)
  -- Its hook is not called: it may well restart the server.
  if side.run_spec.settings.cold then say("\n-- before each query: the cold hook, if any, and a new connection") end
  for index, query in ipairs(executor.queries) do
    section("query " .. query.id, function()
      executor:of(index):define(index, tables.merge(query, { expect = false }))
      local problem = executor:run(index, 0).problem
      if problem and query.sql then say("%s;", query.sql) end
      if problem then error(problem) end
    end)
  end
  for _, event in ipairs(traffic.resolve(side.definition, "events", side.run_spec.source, executor.ctx) or {}) do
    -- Its hook is not called: it may well do something outside the database.
    say("\n-- event %s, at %s\n%s", event.id, event.at, event.sql and event.sql .. ";" or "-- a hook")
  end
  section("variant teardown", executor.variant and executor.variant.teardown, session.db, executor.ctx)
  local chosen = probe_policy.choose(side.definition, session.db.adapter)
  if side.run_spec.settings.link_probe then
    section(
      ("link probe, %d times"):format(chosen.samples),
      chosen.run or function(db) db:execute(chosen.statement) end,
      session.db,
      executor.ctx
    )
  end
end

---@param side benchbox.Side
function dry.run(side)
  local db, definition, settings, target =
    side.session.db, side.definition, side.run_spec.settings, side.run_spec.target
  disconnect(side.session)
  for name in pairs(side.run_spec.targets) do
    disconnect(side.executor:at(name).session)
  end
  say("-- %s: a dry run, in which nothing is sent", side:prefixed(db.adapter.title))
  for _, name in ipairs(tables.sorted_keys(target.options)) do
    local value = option.shown(target.options[name], targets.is_secret(name, db.adapter.options[name]))
    say("-- %s = %s (%s)", name, value:gsub("\n", " "), target.sources[name])
  end
  section("session", definition.session, db, side.executor.ctx)
  section("variant session", side.executor.variant and side.executor.variant.session, db, side.executor.ctx)
  section("setup", settings.phases.setup and steps.run_set_up or nil, side)
  if settings.phases.run then show_queries(side) end
  section("teardown", settings.phases.teardown and steps.run_teardown or nil, side)
end

return dry
