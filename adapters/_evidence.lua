---What the adapters' `explain`, `counters`, `waits` and `sizes` have in common.
local cjson = require("cjson")
local clock = require("benchbox.clock")
local errors = require("benchbox.errors")
local sql_text = require("benchbox.sql")

local evidence = {}

---Stands for a key that is not a plain column, whose text may hold a literal.
evidence.EXPRESSION = "(expression)"

---After EXPLAIN, another first word could be taken for an option, or have its effect as it is parsed.
local PLANNED_VERBS <const> = " select with values table from pivot unpivot insert update delete replace merge "

local RESTORING_SECONDS <const> = 5

---EXPLAIN covers only the first statement of a text, and the others would be executed.
---@param db benchbox.Db
---@param sql string
---@return string statement
---@return string verb In lower case.
function evidence.lone_statement(db, sql)
  local statements = sql_text.split(sql, db.dialect.syntax) or {}
  if #statements ~= 1 then errors.raise("unsupported", "only a single statement has a plan") end
  local verb = statements[1].sql:gsub("^/%*%+.-%*/", ""):match("^[%s(]*(%a*)"):lower()
  if not PLANNED_VERBS:find(" " .. verb .. " ", 1, true) then
    errors.raise("unsupported", "only a query, or a statement that changes rows, has a plan")
  end
  return statements[1].sql, verb
end

---@param db benchbox.Db
---@param sql string
---@param parameters? benchbox.Parameters
---@return benchbox.Rows
function evidence.query(db, sql, parameters)
  return db:query(sql, table.unpack(parameters or {}, 1, parameters and parameters.n or 0))
end

---Runs a read, and drops its rows.
---@param db benchbox.Db
---@param sql string
---@param parameters? benchbox.Parameters
---@return number milliseconds
function evidence.execute(db, sql, parameters)
  local count, elapsed_ns = db:send(sql, parameters and parameters.n > 0 and parameters or nil)
  return count and elapsed_ns / 1e6 or error(elapsed_ns)
end

---@param db benchbox.Db
---@param sql string Sent when the result is closed, even after the time has run out.
---@return table guard
function evidence.restoring(db, sql)
  return benchbox.finally(function() clock.clean_up(RESTORING_SECONDS, db.connection.execute, db.connection, sql) end)
end

---With cjson, since a plan may be deeper than benchbox.json allows, and may repeat a key.
---@param text any
---@return table
function evidence.decode(text)
  local ok, document = pcall(cjson.decode, text)
  if not ok or type(document) ~= "table" then errors.raise("unsupported", "the server's plan is not JSON") end
  return document
end

---@param value any A number, or its text.
---@param factor? number
---@return number? number An integer if it is whole; nil unless it is finite.
function evidence.number(value, factor)
  local number = tonumber(value)
  if not number or number ~= number or math.abs(number) == math.huge then return nil end
  number = number * (factor or 1)
  return math.tointeger(number) or number
end

---@param fields table<string, any>
---@param names? string[] Those to show; all unless given.
---@return string? detail Such as "Filter: a = 1; Keys: b, c".
function evidence.detail(fields, names)
  local parts = {}
  for _, name in ipairs(names or benchbox.sorted_keys(fields)) do
    local value = fields[name]
    if type(value) == "table" then value = type(value[1]) == "string" and table.concat(value, ", ") end
    if type(value) == "string" and value ~= "" then parts[#parts + 1] = name .. ": " .. value end
  end
  return parts[1] and table.concat(parts, "; ")
end

---@param text string A key as SQL, such as "a, lower(b), `c d` DESC".
---@param is_column table<string, true> The table's columns.
---@return string[] columns
function evidence.key_columns(text, is_column)
  local columns = {}
  -- Only the commas that are outside quotes and brackets remain.
  for part in text:gsub("\\.", ""):gsub("%b''", "''"):gsub("%b()", "()"):gsub("%b[]", "[]"):gmatch("[^,]+") do
    local name = part:match("^%s*(.-)%s*$"):gsub(" DESC$", ""):gsub('^(["`])(.*)%1$', "%2")
    columns[#columns + 1] = is_column[name] and name or evidence.EXPRESSION
  end
  return columns
end

---@param db benchbox.Db
---@param tables { schema?: string, name: string }[]?
---@param columns { schema: string, name: string, current_schema: string } The catalog's SQL for each.
---@return string condition True for the catalog's rows about those tables, or else about the current schema.
function evidence.about_tables(db, tables, columns)
  if not tables then return columns.schema .. " = " .. columns.current_schema end
  local terms, literal = {}, db.dialect.literal
  for index, wanted in ipairs(tables) do
    local schema = wanted.schema and literal(wanted.schema) or columns.current_schema
    terms[index] = ("%s = %s AND %s = %s"):format(columns.schema, schema, columns.name, literal(wanted.name))
  end
  return terms[1] and "(" .. table.concat(terms, " OR ") .. ")" or "1 = 0"
end

---@param waits benchbox.Wait[]
---@param class string
---@param event string
---@param sessions integer
function evidence.add_wait(waits, class, event, sessions)
  if sessions <= 0 then return end
  for _, wait in ipairs(waits) do
    if wait.class == class and wait.event == event then
      wait.sessions = wait.sessions + sessions
      return
    end
  end
  waits[#waits + 1] = { class = class, event = event, sessions = sessions }
end

---@param tables? { schema?: string, name: string }[]
---@return { schema?: string, name: string }[]?
function evidence.in_lower_case(tables)
  local lowered = {}
  for index, wanted in ipairs(tables or {}) do
    lowered[index] = { schema = wanted.schema and wanted.schema:lower(), name = wanted.name:lower() }
  end
  return tables and lowered
end

---Does as much optional work as fits in half of the time that is left. Its failure is ignored.
---@param work function
---@return boolean finished
function evidence.for_a_while(work)
  local seconds = clock.remaining()
  if seconds then return clock.within(seconds / 2, pcall, work) end
  return pcall(work)
end

---Sums what a connection's replies say of its statements.
---@class benchbox.Tally
---@field package sums table<string, number>
---@field package untold table<string, integer> The statements since the last reading that gave no such figure.
---@field package was_read? boolean
local Tally = {}
Tally.__index = Tally

---@param names string[]
---@return benchbox.Tally
function evidence.tally(names)
  local tally = setmetatable({ sums = {}, untold = {} }, Tally)
  for _, name in ipairs(names) do
    tally.sums[name], tally.untold[name] = 0, 0
  end
  return tally
end

---Before each statement is sent.
function Tally:begin()
  for name, count in pairs(self.untold) do
    self.untold[name] = count + 1
  end
end

---@param figures table<string, any> Numbers or their text.
function Tally:add(figures)
  for name, value in pairs(figures) do
    local number = evidence.number(value)
    if number then
      self.sums[name], self.untold[name] = self.sums[name] + number, self.untold[name] - 1
    end
  end
end

---The `counters` of an adapter whose protocol has a `tally`. A sum that has missed a statement since the last reading
---is left out, since the change in it would be too small.
---@param db benchbox.Db
---@return table<string, number>
---@return "connection"
function evidence.tallied(db)
  local protocol, found = (db.connection --[[@as benchbox.ServiceConnection]]).protocol, {}
  local tally = protocol and protocol["tally"] or errors.raise("unsupported", "this connection keeps no sums")
  for name, sum in pairs(tally.sums) do
    found[name], tally.untold[name] = (tally.untold[name] == 0 or not tally.was_read) and sum or nil, 0
  end
  tally.was_read = true
  return found, "connection"
end

return evidence
