---A thread that loads parts of a data set, from its own copy of the scenario and on its own connection.
local dataset = require("benchbox.db.dataset")
local executors = require("benchbox.run.executor")
local finally = require("benchbox.util.finally")
local parts = require("benchbox.db.parts")
local random = require("benchbox.random")
local tables = require("benchbox.util.tables")
local value_digest = require("benchbox.util.value_digest")
local worker_loop = require("benchbox.run.load.worker_loop")

---@type benchbox.Executor, benchbox.RowsOf?
local executor, rows

local actions = {}

---@return boolean is_ready False if set-up defined `rows` or changed its variables, or no connection is to be had.
function actions.connect(order)
  executor = executors.new(order.run_spec, order.thread + 1)
  rows = dataset.rows_of(order.dataset)
  return rows ~= nil
    and value_digest(rows) == order.digest
    and executor:connect()
    and executor.session:state() == "idle"
end

---@return benchbox.LoadedPart[]
function actions.load(order)
  local take, loaded = random.counter(order.counter), {}
  local ctx = tables.merge(executor.ctx, order.ctx)
  -- After a failure, it leaves the other threads nothing to begin.
  local _ <close> = finally(function()
    repeat
    until take() >= #order.parts
  end)
  for part in function() return order.parts[take() + 1] end do
    local db = executor.session.db
    if part.step then
      db.dialect[part.step](db, part.schema, part.spec)
    else
      loaded[#loaded + 1] = parts.load_one(db, assert(rows), ctx, part)
    end
  end
  return loaded
end

return worker_loop(actions, function()
  if executor then executor:close() end
end)
