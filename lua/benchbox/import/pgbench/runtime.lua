---What a compiled script calls, beside the functions of expressions. Each takes the client first.
local clock = require("benchbox.clock")
local compile = require("benchbox.import.pgbench.compile")
local errors = require("benchbox.util.errors")
local null = require("benchbox.system").null
local pgbench = require("benchbox.pgbench")
local process = require("benchbox.process")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")

local runtime = { null = null, now_ns = clock.now_ns }

---One connection's part in a run.
---@class benchbox.PgbenchClient
---@field session benchbox.Session
---@field sender benchbox.Sender
---@field ctx benchbox.Context
---@field variables benchbox.PgbenchVariables
---@field generator benchbox.PgbenchGenerator
---@field script integer The one under way, from 0.
---@field statements benchbox.VerbatimStatement[]
---@field sends benchbox.SendVerbatim[] Theirs.
---@field is_dry? boolean
---@field pipeline? benchbox.QueuedStatement[]

---@param line string
local function print_aside(line)
  terminal.make_room()
  io.stderr:write(terminal.clean(line), "\n")
end

---@param client benchbox.PgbenchClient
---@param statement benchbox.VerbatimStatement
---@return benchbox.QueuedStatement
local function with_values(client, statement)
  local queued = table.pack(pgbench.texts(client.variables, statement.names))
  local parts = tables.map(
    statement.parts,
    function(part, position)
      return position % 2 == 1 and part or pgbench.texts(client.variables, { part }) or ":" .. part
    end
  )
  queued.sql = parts[2] and table.concat(parts) or statement.sql
  return queued
end

---For a statement that may not go straight out: in a pipeline, in a dry run, or before its connection is made.
---@param client benchbox.PgbenchClient
---@param number integer
---@return benchbox.LastRow[]|true|nil
function runtime.send(client, number)
  local statement = client.statements[number]
  if client.pipeline then
    if statement.keeps_results then errors.fault("\\gset and \\aset cannot be part of a pipeline") end
    client.pipeline[#client.pipeline + 1] = with_values(client, statement)
    return nil
  elseif client.is_dry then
    local queued = with_values(client, statement)
    return client.session.connection:execute(queued.sql, queued) and {}
  end
  client.session:require_connection()
  return client.sends[number]() or errors.raise("connection", "the connection was lost")
end

---@param client benchbox.PgbenchClient
---@param prefix string
---@param results benchbox.LastRow[]
function runtime.aset(client, prefix, results)
  for _, result in ipairs(results) do
    for _, column in ipairs(result.rows > 0 and result or {}) do
      local name = prefix .. column.name
      if client.variables[name] == nil and not compile.is_name(name) then
        errors.fault("'%s' cannot be a variable's name; name the column with AS", name)
      end
      client.variables[name] = column.text or ""
    end
  end
end

---@param client benchbox.PgbenchClient
---@param prefix string
---@param results benchbox.LastRow[]
function runtime.gset(client, prefix, results)
  local last = results[#results] or { rows = 0 }
  if last.rows ~= 1 then errors.raise("wrong_answer", "\\gset needs one row, and got %d", last.rows) end
  runtime.aset(client, prefix, { last })
end

---@param client benchbox.PgbenchClient
function runtime.start_pipeline(client)
  if client.pipeline then errors.fault("a pipeline is open already") end
  client.pipeline = {}
end

---@param client benchbox.PgbenchClient
---@return benchbox.QueuedStatement[]
local function open_pipeline(client) return client.pipeline or errors.fault("no pipeline is open") end

---@param client benchbox.PgbenchClient
function runtime.sync_pipeline(client)
  local queue = open_pipeline(client)
  if queue[1] then queue[#queue].then_sync = true end
end

---@param client benchbox.PgbenchClient
function runtime.end_pipeline(client)
  local queue, session = open_pipeline(client), client.session
  client.pipeline = nil
  for _, statement in ipairs(client.is_dry and queue or {}) do
    session.connection:execute(statement.sql, statement)
  end
  if client.is_dry then return end
  session:require_connection()
  local connection = session.connection --[[@as benchbox.NativeConnection]]
  local counts, problem = clock.within(session.timeout, connection.pipeline, connection, queue)
  if not counts then error(session:explain(problem, queue)) end
  session.pipelines = "together"
  for _, count in ipairs(counts) do
    client.sender:count_rows(count)
  end
end

---@param client benchbox.PgbenchClient
---@param word string `:name` stands for a variable, and `::name` for `:name`.
---@return string
local function filled(client, word)
  if not word:find("^:") then return word end
  if word:find("^::") then return word:sub(2) end
  return pgbench.texts(client.variables, { word:sub(2) }) or errors.fault("the variable '%s' is not set", word:sub(2))
end

---@param client benchbox.PgbenchClient
---@param amount string
---@param in_second integer
function runtime.sleep(client, amount, in_second)
  local whole = tonumber(filled(client, amount):match("^%s*[-+]?%d+") or errors.fault("%s is not a number", amount))
  if whole > 0 and not client.is_dry then assert(clock.sleep(whole / in_second)) end
end

---@param client benchbox.PgbenchClient
---@param words string[]
---@return string output
---@return integer status
local function run_shell(client, words)
  local command = table.concat(tables.map(words, function(word) return filled(client, word) end), " ")
  if client.is_dry then errors.raise("script", "a dry run starts no shell") end
  -- A child whose output has ended is soon killed, so a copy stays open whatever the command does with its own.
  local child <close> = assert(process.spawn({ "sh", "-c", "exec 9>&1; " .. command }))
  child:close_input()
  local chunks = {}
  for chunk in function() return child:read() end do
    chunks[#chunks + 1] = chunk
  end
  assert(clock.check())
  if child:stderr():find("%S") then print_aside((child:stderr():gsub("\n$", ""))) end
  return table.concat(chunks), child:close()
end

---@param client benchbox.PgbenchClient
---@param words string[]
function runtime.shell(client, words)
  local output, status = run_shell(client, words)
  if output ~= "" then print_aside((output:gsub("\n$", ""))) end
  if status ~= 0 then errors.raise("script", "the shell command ended with status %d", status) end
end

---@param client benchbox.PgbenchClient
---@param words string[]
---@return integer
function runtime.ask_shell(client, words)
  local digits = run_shell(client, words):match("^[^\n]*"):match("^%s*([-+]?%d+)%s*$")
  return digits and math.tointeger(tonumber(digits)) or errors.raise("script", "the shell command gave no integer")
end

---@param client benchbox.PgbenchClient
---@param command integer
---@param value benchbox.PgbenchValue
---@return benchbox.PgbenchValue
function runtime.debug(client, command, value)
  local kind = ({ integer = "int ", float = "double " })[math.type(value)] or "boolean "
  local shown = value == null and "null" or kind .. pgbench.texts({ value = value }, { "value" })
  print_aside(("debug(script=%d,command=%d): %s"):format(client.script, command, shown))
  return value
end

---@param client benchbox.PgbenchClient
---@param metric string
---@param began_ns integer
function runtime.record(client, metric, began_ns)
  -- In a pipeline, a statement has only been queued.
  if not client.pipeline then client.ctx:record(metric, (clock.now_ns() - began_ns) / 1e6) end
end

return runtime
