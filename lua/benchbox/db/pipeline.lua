---The pipelines that engine/connection/db_queue.c hands over: long ones, and those that it cannot send as they are.
local clock = require("benchbox.clock")
local connections = require("benchbox.connection")
local errors = require("benchbox.util.errors")
local sql = require("benchbox.sql")

local pipeline = {}

---Its items are the `n` values.
---@class benchbox.QueuedStatement
---@field [integer] any
---@field n integer
---@field sql string
---@field then_sync? true

---One connection that had to send them in turn is what matters.
---@param a? string How some pipelines were sent, if there were any.
---@param b? string The same of others.
---@return string? how
function pipeline.how_both(a, b) return a ~= "in_turn" and b or a end

---@param session benchbox.Session
function pipeline.refuse_inside(session)
  if not session.sender:is_gathering() then return end
  errors.fault("inside db:pipeline nothing has been sent yet, so only db:execute can be used")
end

---@param session benchbox.Session
---@param queue benchbox.QueuedStatement[]
---@return integer[] row_counts
local function send_in_turn(session, queue)
  local counts = {}
  for index, statement in ipairs(queue) do
    counts[index] = session.db:execute(statement.sql, table.unpack(statement, 1, statement.n))
  end
  return counts
end

---@param session benchbox.Session
---@param queue benchbox.QueuedStatement[]
---@return integer[] row_counts
local function send_together(session, queue)
  local syntax, writes = session.adapter.dialect.syntax, false
  for index, statement in ipairs(queue) do
    writes = writes or not sql.is_read(statement.sql, syntax)
    if statement.n > 0 then
      local text, parameters = session:bind(statement.sql, statement)
      queue[index] = parameters or { n = 0 }
      queue[index].sql = text
    end
  end
  local connection = session.connection --[[@as benchbox.NativeConnection]]
  local counts, problem, may_have_committed = clock.within(session.timeout, connection.pipeline, connection, queue)
  if may_have_committed or counts and writes and session:state() == "idle" then session.sender:note_commit() end
  for _, statement in ipairs(session.logging and queue or {}) do
    session.log:note(statement.sql, statement.n > 0 and statement or nil, counts ~= nil)
  end
  if not counts then error(session:explain(problem, queue)) end
  local rows = 0
  for _, count in ipairs(counts) do
    rows = rows + count
  end
  session.sender:count_rows(rows)
  return counts
end

---@param session benchbox.Session
---@return integer[] row_counts
function pipeline.send_queue(session)
  local queue = assert(session.queue)
  session.queue = nil
  if not queue[1] then return {} end
  session:require_connection()
  local together = connections.has_pipelines(session.connection)
  if not session.logging then session.pipelines = together and "together" or "in_turn" end
  return (together and send_together or send_in_turn)(session, queue)
end

return pipeline
