---What `db:transaction`, which is in engine/connection/db_execute.c, asks of its session.
local errors = require("benchbox.util.errors")
local suggest = require("benchbox.util.suggest")
local tables = require("benchbox.util.tables")
local validate = require("benchbox.util.validate")

local transactions = {}

local ISOLATIONS = { "read uncommitted", "read committed", "repeatable read", "serializable" }

---@param dialect benchbox.Dialect
---@param options table
---@return string sql
local function begin_with(dialect, options)
  local complaint = validate.check(options, { isolation = "name", read_only = "boolean" }, "the transaction's options")
  if complaint then errors.fault("%s", complaint) end
  local isolation = options.isolation and options.isolation:lower():gsub("[_-]", " ")
  if isolation and not tables.find(ISOLATIONS, isolation) then
    errors.fault("unknown isolation '%s'; %s", options.isolation, suggest.hint(isolation, ISOLATIONS))
  end
  return dialect.begin({ isolation = isolation, read_only = options.read_only })
end

---@param options any
---@return string? key The same for options that are the same; nil for those that cannot be right.
local function key_of(options)
  if type(options) ~= "table" then return nil end
  for name, value in pairs(options) do
    if type(value) ~= (name == "isolation" and "string" or name == "read_only" and "boolean") then return nil end
  end
  local access = options.read_only and "r" or options.read_only == false and "w" or "-"
  return options.isolation and access .. " " .. options.isolation or access
end

---@param session benchbox.Session
---@param options? table
---@return string sql
function transactions.begin_statement(session, options)
  local adapter, key = session.adapter, key_of(options)
  if not adapter.dialect.begin then error(errors.new("unsupported", adapter.name .. " has no transactions")) end
  if not options then return adapter.dialect.begin({}) end
  local begin = session.begins[key] or begin_with(adapter.dialect, options)
  if key then session.begins[key] = begin end
  return begin
end

---@param session benchbox.Session
---@param rolls_back boolean
function transactions.finish(session, rolls_back)
  if rolls_back then
    -- Some platforms end a transaction themselves after an error, and would refuse a ROLLBACK.
    if session:state() ~= "idle" or not session:sees_transactions() then session.db:execute("ROLLBACK") end
    return
  end
  -- COMMIT would report success and keep nothing.
  if session:state() == "failed" then error(errors.new("other", "the transaction was aborted by an earlier error")) end
  session.db:execute("COMMIT")
end

return transactions
