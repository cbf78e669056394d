---The tables of a data set that are loaded in `parts`: on several connections at once, or else one after another.
local clock = require("benchbox.clock")
local errors = require("benchbox.util.errors")
local random = require("benchbox.random")
local session_of = require("benchbox.db.session_of")
local tables = require("benchbox.util.tables")

local parts = {}

---Plain data.
---@class benchbox.TablePart
---@field table string As the data set names it.
---@field into string As it is written in SQL.
---@field number integer
---@field count integer

---Plain data too: what the dialect does to one table after the load.
---@alias benchbox.TableStep { step: "index"|"analyze", schema: string, spec: benchbox.TableSpec }

---@alias benchbox.LoadedPart { into: string, rows: integer, ns: integer, by_insert?: boolean }
---@alias benchbox.RowsOf fun(table_name: string, ctx: benchbox.Context, part?: integer, parts?: integer): any, table?

---@param spec benchbox.DatasetTable
---@param ctx benchbox.Context
---@param into string
---@return benchbox.TablePart[]
function parts.of(spec, ctx, into)
  ---@type any
  local asked = spec.parts
  if type(asked) == "function" then asked = asked(ctx) end
  local count, list = math.type(asked) and math.tointeger(asked) or 0, {}
  if count < 1 then errors.fault("'parts' of the table '%s' must be a whole number from 1", spec.name) end
  for number = 1, count do
    list[number] = { table = spec.name, into = into, number = number, count = count }
  end
  return list
end

---A part has random values of its own, so its rows do not depend on where or when it is loaded.
---@param rows benchbox.RowsOf
---@param ctx benchbox.Context
---@param part benchbox.TablePart
---@return any source
---@return table? options
function parts.source(rows, ctx, part)
  local own = tables.merge(ctx, { random = random.new(ctx.seed, "part", part.table, part.number) })
  return rows(part.table, own, part.number, part.count)
end

---@param db benchbox.Db
---@param rows benchbox.RowsOf
---@param ctx benchbox.Context
---@param part benchbox.TablePart
---@return benchbox.LoadedPart
function parts.load_one(db, rows, ctx, part)
  local started_ns, source, options = clock.now_ns(), parts.source(rows, ctx, part)
  local count = source and db:load(part.into, source, options) or 0
  return {
    into = part.into,
    rows = count,
    ns = clock.now_ns() - started_ns,
    by_insert = session_of(db).ledger.by_insert,
  }
end

---An embedded engine has one writer, and other connections would not see the tables of an open transaction.
---@param session benchbox.Session
---@param data { name: string, rows: benchbox.RowsOf }
---@param ctx benchbox.Context
---@param list benchbox.TablePart[]|benchbox.TableStep[]
---@return benchbox.LoadedPart[]? loaded Nil if they are left to the caller.
local function on_several(session, data, ctx, list)
  local connection = session.connection --[[@as benchbox.NativeConnection]]
  if not (list[2] and session.load_parts and connection.begin_load) or session.info.embedded then return nil end
  return session:state() == "idle" and session.load_parts(data, ctx, list) or nil
end

---Enters them in the ledger, where the tables share out the time that all took.
---@param db benchbox.Db
---@param data { name: string, rows: benchbox.RowsOf }
---@param ctx benchbox.Context
---@param list benchbox.TablePart[]
function parts.load(db, data, ctx, list)
  local session, started_ns, busy_ns = session_of(db), clock.now_ns(), 0
  local loaded = on_several(session, data, ctx, list)
    or tables.map(list, function(part) return parts.load_one(db, data.rows, ctx, part) end)
  local elapsed_ns = clock.now_ns() - started_ns
  for _, part in ipairs(loaded) do
    busy_ns, session.ledger.tables[part.into] = busy_ns + part.ns, { rows = 0, ns = 0 }
    session.ledger.by_insert = session.ledger.by_insert or part.by_insert
  end
  for _, part in ipairs(loaded) do
    local entry = session.ledger.tables[part.into]
    entry.rows, entry.ns = entry.rows + part.rows, entry.ns + math.floor(part.ns / math.max(busy_ns, 1) * elapsed_ns)
  end
end

---Indexes or analyzes the tables on several connections, the largest first.
---@param db benchbox.Db
---@param data { name: string, rows: benchbox.RowsOf }
---@param ctx benchbox.Context
---@param steps benchbox.TableStep[]
---@return boolean done False if they are left to the caller.
function parts.share_steps(db, data, ctx, steps)
  local session = session_of(db)
  local function rows_of(step)
    return (session.ledger.tables[db.dialect.qualify(step.schema, step.spec.name)] or {}).rows or 0
  end
  table.sort(steps, function(a, b) return rows_of(a) > rows_of(b) end)
  return on_several(session, data, ctx, steps) ~= nil
end

return parts
