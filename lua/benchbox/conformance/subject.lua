---The platform under test: one connection, a schema of its own, and the tables that several checks read.
local assemble = require("benchbox.result.assemble")
local dataset = require("benchbox.db.dataset")
local errors = require("benchbox.util.errors")
local executors = require("benchbox.run.executor")
local flags = require("benchbox.run.flags")
local null = require("benchbox.system").null
local protect = require("benchbox.util.protect")
local scenario = require("benchbox.scenario")
local settings = require("benchbox.run.settings")
local tables = require("benchbox.util.tables")

local subject = { SKIPPED = "check_skipped" }

local STATEMENT_SECONDS <const> = 120
local TABLE_ADVICE <const> = "If the platform has other types or another CREATE TABLE, give the dialect 'type',"
  .. " 'qualify' or 'create_table'."
local LOAD_ADVICE <const> = "'load' must give the number of rows loaded. Without it, rows go as INSERT statements of"
  .. " many rows, written by the dialect's 'literal'."
local DROP_ADVICE <const> = "If the platform has no DROP SCHEMA, give 'conformance.drop_schema', which may do nothing."

---@class benchbox.Check
---@field name string
---@field about string
---@field advice? string What to add to an adapter that fails it.
---@field run fun(subject: benchbox.Subject) Raises if the platform fails it.

---@class benchbox.CheckFailure: benchbox.Error
---@field advice? string In place of the check's.

---@class benchbox.Subject
---@field target benchbox.Target
---@field context benchbox.ConnectContext
---@field schema string
---@field executor benchbox.Executor
---@field db benchbox.Db
---@field hints benchbox.ConformanceSpec
---@field has_schema? boolean
---@field package made table<string, any>
local Subject = {}
Subject.__index = Subject

---@param format string
---@param ... any
function subject.fail(format, ...) error(errors.new("wrong_answer", format:format(...))) end

---Ends a check that this server cannot take.
---@param reason string
function subject.skip(reason)
  local problem = errors.new("unsupported", reason)
  problem.code = subject.SKIPPED
  error(problem)
end

---Calls `fn`, whose failure has a remedy of its own, whichever check meets it.
---@param advice string
---@param fn function
---@param ... any
---@return any result
function subject.advising(advice, fn, ...)
  local ok, result = protect.call(fn, ...)
  if ok then return result end
  result.advice = advice
  error(result)
end

---@param value any
---@return string text Different for values of different types.
local function show(value)
  if value == null then return "NULL" end
  if type(value) == "string" then return (("%q"):format(value):gsub("\\\n", "\\n")) end
  if math.type(value) == "float" then return ("%.17g (a float)"):format(value) end
  if type(value) ~= "table" then return tostring(value) end
  local items = {}
  for index, item in ipairs(value) do
    items[index] = show(item)
  end
  return "[" .. table.concat(items, ", ") .. "]"
end

---@param what string
---@param wanted any A value, or lists of them.
---@param found any
function subject.expect(what, wanted, found)
  if show(wanted) ~= show(found) then subject.fail("%s: expected %s, but got %s", what, show(wanted), show(found)) end
end

---What a run on the same database is made from.
---@param source benchbox.Source
---@param args table As on the command line of a run.
---@return benchbox.RunSpec
function Subject:run_spec(source, args)
  args = tables.merge({ set = {}, platform_option = {}, locality = "off", yes = true }, args)
  flags.convert(args)
  args.timeout = STATEMENT_SECONDS
  local settled = settings.settle(args, scenario.load(source), source, self.target)
  settled.options.schema = self.schema
  return {
    source = source,
    settings = settled,
    target = self.target,
    targets = {},
    context = self.context,
    side = 1,
    session_settings = {},
  }
end

---@param target benchbox.Target
---@param source benchbox.Source Any scenario without session hooks.
---@return benchbox.Subject subject Not yet connected.
function subject.new(target, source)
  local id = assemble.new_id()
  local fields =
    { target = target, context = { id = id, shared = true }, schema = "benchbox_conform_" .. id, made = {} }
  local self = setmetatable(fields, Subject)
  self.executor = executors.new(self:run_spec(source, {}), 1)
  self.db = self.executor.session.db
  self.hints = self.db.adapter.conformance
  return self
end

---@generic T
---@param key string
---@param make fun(): T
---@return T
function Subject:once(key, make)
  self.made[key] = self.made[key] or table.pack(pcall(make))
  if not self.made[key][1] then error(self.made[key][2], 0) end
  return self.made[key][2]
end

---@param name string
---@param columns string Such as "id integer, body varchar(20)".
---@param rows? any[][]
---@return string name As it is written in SQL.
function Subject:table(name, columns, rows)
  return self:once("table " .. name, function()
    local db = self.db
    local spec = { name = name, columns = dataset.columns(columns) }
    subject.advising(TABLE_ADVICE, db.dialect.create_table, db, self.schema, spec)
    local qualified = db.dialect.qualify(self.schema, name)
    if rows then
      subject.advising(LOAD_ADVICE, db.load, db, qualified, function(index) return table.unpack(rows[index] or {}) end)
    end
    return qualified
  end)
end

---@return string name Of a table whose `n` runs from 1 to 1,000.
function Subject:numbers()
  local rows = {}
  for n = 1, 1000 do
    rows[n] = { n, n * n }
  end
  return self:table("numbers", "n bigint, squared bigint", rows)
end

---Drops the schema and all that is in it.
function Subject:clean_up()
  local db, schema = self.db, self.schema
  for _, name in ipairs(db.dialect.list_tables(db, schema)) do
    db.dialect.drop_table(db, schema, name:lower())
  end
  subject.expect("the tables left", {}, db.dialect.list_tables(db, schema))
  if self.hints.drop_schema then return self.hints.drop_schema(db, schema) end
  subject.advising(DROP_ADVICE, db.execute, db, "DROP SCHEMA " .. schema)
end

---@param check string
---@return boolean
function Subject:lacks(check) return (self.hints.lacks or {})[check] ~= nil end

return subject
