---Compiles a pgbench script to Lua. Each command keeps its line, so that an error names the script's own.
local commands = require("benchbox.import.pgbench.commands")
local exit = require("benchbox.util.exit")
local expression = require("benchbox.import.pgbench.expression")
local suggest = require("benchbox.util.suggest")
local tables = require("benchbox.util.tables")

local compile = {}

local NAME <const> = "[%a_\128-\255][%w_\128-\255]*"
local MOST_VALUES <const> = 255
local MOST_COMMANDS <const> = 10000
local UNITS_IN_SECOND = { us = 1e6, ms = 1e3, s = 1 }

---Plain data. The Lua returns a function of (client, variables, generator, sends), and finds the rest in its globals.
---@class benchbox.PgbenchProgram
---@field lua string
---@field constants any[] Its global `constants`.
---@field timed string[] With -r: the metric of each command that waits.
---@field statements benchbox.VerbatimStatement[]

---@class benchbox.PgbenchCompiler
---@field command benchbox.PgbenchCommand
---@field number integer The command's, from 1.
---@field protocol string
---@field constants any[]
---@field statements benchbox.VerbatimStatement[]
---@field has_pipelines boolean
---@field branches ("if"|"else")[] Those that are open.
---@field refuse fun(format: string, ...: any): any

---@param name string
---@return boolean
function compile.is_name(name) return name:find("^" .. NAME .. "$") ~= nil end

---@param compiler benchbox.PgbenchCompiler
---@param value any
---@return string lua
local function constant(compiler, value)
  compiler.constants[#compiler.constants + 1] = value
  return ("constants[%d]"):format(#compiler.constants)
end

---@param compiler benchbox.PgbenchCompiler
---@param least integer
---@param most number
---@return string[]
local function words_of(compiler, least, most)
  local words = {}
  for word in compiler.command.rest:gmatch("%S+") do
    words[#words + 1] = word
  end
  if #words < least then compiler.refuse("\\%s lacks an argument", compiler.command.name) end
  if #words > most then compiler.refuse("\\%s has too many arguments", compiler.command.name) end
  return words
end

---@param compiler benchbox.PgbenchCompiler
---@param name string
---@return string lua
local function assigned(compiler, name)
  if not compile.is_name(name) then compiler.refuse("'%s' cannot be a variable's name", name) end
  return ("variables[%q]"):format(name)
end

---@param compiler benchbox.PgbenchCompiler
---@param text? string
---@return string lua
local function evaluated(compiler, text)
  return expression.translate(text or compiler.command.rest, compiler.number, compiler.refuse)
end

---@param compiler benchbox.PgbenchCompiler
---@param following? "if"|"else" What the innermost open branch becomes.
local function next_branch(compiler, following)
  local open = compiler.branches[#compiler.branches] or compiler.refuse("\\%s has no \\if", compiler.command.name)
  if following and open == "else" then compiler.refuse("\\%s comes after \\else", compiler.command.name) end
  compiler.branches[#compiler.branches] = following
end

---Each gives its Lua, and whether it may wait.
---@type table<string, fun(compiler: benchbox.PgbenchCompiler): string, boolean?>
local BACKSLASH = {}

BACKSLASH.set = function(compiler)
  local name = words_of(compiler, 2, math.huge)[1]
  return ("%s = %s"):format(assigned(compiler, name), evaluated(compiler, compiler.command.rest:match("%S+(.*)")))
end

BACKSLASH["if"] = function(compiler)
  compiler.branches[#compiler.branches + 1] = "if"
  return ("if truth(%s) then"):format(evaluated(compiler))
end

BACKSLASH.elif = function(compiler)
  next_branch(compiler, "if")
  return ("elseif truth(%s) then"):format(evaluated(compiler))
end

BACKSLASH["else"] = function(compiler)
  words_of(compiler, 0, 0)
  next_branch(compiler, "else")
  return "else"
end

BACKSLASH.endif = function(compiler)
  words_of(compiler, 0, 0)
  next_branch(compiler, nil)
  return "end"
end

BACKSLASH.sleep = function(compiler)
  local amount, unit = table.unpack(words_of(compiler, 1, 2))
  if not (unit or amount:find("^:")) then
    unit = amount:match("^[-+]?%d+(%D.*)")
    amount = amount:sub(1, #amount - #(unit or ""))
  end
  if not (amount:find("^:") or amount:find("^[-+]?%d+$")) then compiler.refuse("\\sleep takes a whole number") end
  local in_second = UNITS_IN_SECOND[(unit or "s"):lower()]
    or compiler.refuse("\\sleep takes a whole number of us, ms or s")
  return ("sleep(client, %q, %d)"):format(amount, in_second), true
end

BACKSLASH.shell = function(compiler)
  return ("shell(client, %s)"):format(constant(compiler, words_of(compiler, 1, math.huge))), true
end

BACKSLASH.setshell = function(compiler)
  local words = words_of(compiler, 2, math.huge)
  local target = assigned(compiler, table.remove(words, 1))
  return ("%s = ask_shell(client, %s)"):format(target, constant(compiler, words)), true
end

for name, call in pairs({
  startpipeline = "start_pipeline",
  syncpipeline = "sync_pipeline",
  endpipeline = "end_pipeline",
}) do
  BACKSLASH[name] = function(compiler)
    words_of(compiler, 0, 0)
    if compiler.protocol == "simple" then compiler.refuse("a pipeline needs -M extended or -M prepared") end
    return call .. "(client)", name == "endpipeline"
  end
end

---Like pgbench, it finds variables inside quotes and comments too.
---@param sql string
---@return string[] parts Text and names in turn.
local function cut_at_variables(sql)
  local parts, from = {}, 1
  for at, name, after in sql:gmatch("()%f[:]:(" .. NAME .. ")()") do
    parts[#parts + 1], parts[#parts + 2], from = sql:sub(from, at - 1), name, after
  end
  parts[#parts + 1] = sql:sub(from)
  return parts
end

---@param compiler benchbox.PgbenchCompiler
---@param keeping? benchbox.PgbenchCommand The \gset or \aset that follows.
---@return string lua
local function statement(compiler, keeping)
  local sql, names = compiler.command.sql, {}
  local parts = cut_at_variables(sql --[[@as string]])
  for position = 1, compiler.protocol ~= "simple" and #parts // 2 or 0 do
    names[position], parts[2 * position] = parts[2 * position], "$" .. position
  end
  if #names > MOST_VALUES then compiler.refuse("a statement takes at most %d variables", MOST_VALUES) end
  compiler.statements[#compiler.statements + 1] = {
    sql = names[1] and table.concat(parts) or sql,
    parts = names[1] and {} or parts,
    names = names,
    extended = compiler.protocol ~= "simple",
    keeps_results = keeping ~= nil,
  }
  local form = compiler.has_pipelines and "send(client, N)" or "sends[N]() or send(client, N)"
  local sent = form:gsub("N", #compiler.statements)
  if not keeping then return "_ = " .. sent end
  compiler.command = keeping
  return ("%s(client, %q, %s)"):format(keeping.name, words_of(compiler, 0, 1)[1] or "", sent)
end

---@param command? benchbox.PgbenchCommand
---@return boolean
local function keeps_row(command) return command ~= nil and (command.name == "gset" or command.name == "aset") end

---@param compiler benchbox.PgbenchCompiler
---@return string lua
---@return boolean? waits
local function backslash(compiler)
  local name = compiler.command.name
  if keeps_row(compiler.command) then compiler.refuse("\\%s must follow a SQL command", name) end
  local known = { "gset", "aset", table.unpack(tables.sorted_keys(BACKSLASH)) }
  return (BACKSLASH[name] or compiler.refuse("unknown command \\%s; %s", name, suggest.hint(tostring(name), known)))(
    compiler
  )
end

---A mistake in the script is a usage error.
---@param script benchbox.PgbenchScript
---@param protocol string
---@param times_commands? boolean
---@return benchbox.PgbenchProgram
function compile.script(script, protocol, times_commands)
  local list = commands.split(script.text, MOST_COMMANDS)
  if not list[1] or script.text:find("\0", 1, true) then exit.usage("%s holds no pgbench commands", script.path) end
  if #list > MOST_COMMANDS then exit.usage("%s has over %d commands", script.path, MOST_COMMANDS) end
  local code, line, timed_line = { "return function(client, variables, generator, sends) local _" }, 1, nil
  local compiler, timed = { number = 0, protocol = protocol, constants = {}, statements = {}, branches = {} }, {}
  compiler.has_pipelines = tables.find(tables.pluck(list, "name"), "startpipeline") ~= nil
  function compiler.refuse(format, ...) exit.usage("%s:%d: %s", script.path, compiler.command.line, format:format(...)) end
  for index, command in ipairs(list) do
    if not (keeps_row(command) and (list[index - 1] or {}).sql) then
      compiler.command, compiler.number = command, compiler.number + 1
      local lua, waits
      if command.sql then
        lua, waits = statement(compiler, keeps_row(list[index + 1]) and list[index + 1] or nil), true
      else
        lua, waits = backslash(compiler)
      end
      if waits and times_commands then
        local metric = ("%s:%d"):format(script.id, command.line)
        timed[#timed + 1] = timed_line == command.line and ("%s.%d"):format(metric, compiler.number) or metric
        timed_line = command.line
        lua = ("do local began_ns = now_ns() %s record(client, %q, began_ns) end"):format(lua, timed[#timed])
      end
      code[#code + 1], line = ("%s %s;"):format(("\n"):rep(command.line - line), lua), command.line
    end
  end
  if compiler.branches[1] then compiler.refuse("an \\if has no \\endif") end
  local lua = table.concat(code) .. " end"
  if not load(lua) then exit.usage("%s has an expression or an \\if that is nested too deeply", script.path) end
  return { lua = lua, constants = compiler.constants, timed = timed, statements = compiler.statements }
end

return compile
