---Notes the statements that a `run` hook sends while it warms up, so that it need not run again to be explained.
local finally = require("benchbox.util.finally")
local serialize = require("benchbox.util.serialize")
local sql_text = require("benchbox.db.sql_text")
local tables = require("benchbox.util.tables")

local capture = {}

local MOST_STATEMENTS <const> = 100

---@alias benchbox.SentStatement { sql: string, params?: benchbox.Parameters }

---@type table<benchbox.Executor, table<string, benchbox.SentStatement[]>>
local captured = setmetatable({}, { __mode = "k" })

---@param session benchbox.Session
---@param statements benchbox.SentStatement[] Gets each text once, with its first values.
---@return table guard Closing it ends the listening.
local function listen(session, statements)
  local usual, seen, own = getmetatable(session), {}, session --[[@as table]]
  local function note(text, params)
    if seen[text] or #statements > MOST_STATEMENTS then return end
    seen[text], statements[#statements + 1] = true, { sql = text, params = params and tables.merge(params) }
  end
  -- With no native form, a statement goes through `send`.
  function own.describe(...) return nil, select(2, usual.describe(...)) end
  function own.send(_, text, params, on_row)
    note(text, params)
    return usual.send(session, text, params, on_row)
  end
  function own.enqueue(_, text, ...)
    note(text, select("#", ...) > 0 and table.pack(...) or nil)
    return usual.enqueue(session, text, ...)
  end
  session.sender:attach(session.connection)
  return finally(function()
    own.describe, own.send, own.enqueue = nil, nil, nil
    session.sender:attach(session.connection)
  end)
end

---Call it before the warm-up.
---@param executor benchbox.Executor
function capture.start(executor)
  local found = {}
  captured[executor] = found
  for index, query in ipairs(executor.queries) do
    if query.run and not (query.is_elsewhere or executor.replacements[index]) then
      local runner = executor:of(index)
      local function run(db, ctx)
        if found[query.id] then return query.run(db, ctx) end
        local statements = {}
        local _ <close> = listen(runner.session, statements)
        query.run(db, ctx)
        found[query.id] = statements
      end
      runner:define(index, tables.merge(query, { run = run }))
    end
  end
end

---Call it before measuring: the hooks are then the scenario's own again.
---@param executor benchbox.Executor
---@return table<string, benchbox.SentStatement[]> statements By query.
function capture.stop(executor)
  local found = captured[executor]
  captured[executor] = nil
  for _, peer in pairs(found and executor.peers or {}) do
    peer:define_all()
  end
  return found or {}
end

---The part of a load test's thread.
---@param executor benchbox.Executor
---@param step "start"|"stop"
---@return table<string, benchbox.SentStatement[]>? statements Those whose values can be passed to another thread.
function capture.on_thread(executor, step)
  if step == "start" then return capture.start(executor) end
  local found = capture.stop(executor)
  for id, statements in pairs(found) do
    local has_pieces = tables.find(tables.map(tables.pluck(statements, "params"), sql_text.is_among), true)
    found[id] = not has_pieces and pcall(serialize.encode, statements) and statements or nil
  end
  return found
end

return capture
