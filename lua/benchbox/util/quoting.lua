---The part of an error's message that may quote the user's values, and which a public bundle has in other words.
local sql = require("benchbox.sql")
local tables = require("benchbox.util.tables")
local without_values = require("benchbox.util.without_values")

local quoting = {}

local QUOTES_NOTHING <const> = { timeout = true, interrupted = true, connection = true }
---A serial run keeps every failure.
local MOST_VALUE_BYTES <const> = 1000

---Plain data. The words are worked out late, as most failures are retried or only counted.
---@class benchbox.Quoting
---@field message string As it was before anything was added to it.
---@field stand_in? string Without one, the message is cut by the statements and values.
---@field statements? string[]
---@field values? string[]
---@field syntax? benchbox.Syntax

---By Lua thread.
---@type table<thread, benchbox.Quoting>
local latest = setmetatable({}, { __mode = "k" })

---@param problem benchbox.Error
---@return boolean
function quoting.is_possible(problem) return not QUOTES_NOTHING[problem.class] end

---@param problem benchbox.Error
---@param statements benchbox.QueuedStatement[] What was sent. Any of them may be the one that failed.
---@param syntax benchbox.Syntax
function quoting.note(problem, statements, syntax)
  if not quoting.is_possible(problem) then return end
  local texts, values = {}, {}
  for index, statement in ipairs(statements) do
    texts[index] = statement.sql
    for position = 1, statement.n do
      values[#values + 1] = tostring(statement[position]):sub(1, MOST_VALUE_BYTES)
    end
  end
  problem.quoting = { message = problem.message, statements = texts, values = values, syntax = syntax }
  latest[coroutine.running()] = problem.quoting
end

---For an error of a hook, which may have caught a statement's failure and put its message in one of its own.
---@param problem benchbox.Error
function quoting.inherit(problem)
  local last = not problem.quoting and latest[coroutine.running()]
  if last and problem.message:find(last.message, 1, true) then problem.quoting = last end
end

---@param message string
---@param noted benchbox.Quoting
---@return string
local function cut(message, noted)
  local values, code = table.move(noted.values, 1, #noted.values, 1, {}), {}
  for index, statement in ipairs(noted.statements) do
    local literals
    literals, code[index] = sql.literals(statement, noted.syntax)
    tables.append(values, literals)
  end
  return values[1] and without_values(message, values, table.concat(code, " ")) or message
end

---@param problem benchbox.Error
---@return string
function quoting.public_message(problem)
  local noted, message = problem.quoting, problem.message
  if not noted then return message end
  local first, last = message:find(noted.message, 1, true)
  if not first then return noted.stand_in or cut(message, noted) end
  return message:sub(1, first - 1) .. (noted.stand_in or cut(noted.message, noted)) .. message:sub(last + 1)
end

return quoting
