---A pgbench script is refused in plain words, or becomes Lua that calls nothing but our own functions.
local compile = require("benchbox.import.pgbench.compile")
local exit = require("benchbox.util.exit")
local functions = require("benchbox.pgbench")
local runtime = require("benchbox.import.pgbench.runtime")

-- Looking for the nearest name would take nearly all of the time.
require("benchbox.util.suggest").hint = function() return "" end

local function do_nothing() return 0 end

---Expressions are really worked out. Nothing sleeps, sends or starts a shell.
local function globals_for(program)
  return setmetatable({ constants = program.constants, null = runtime.null }, {
    __index = function(_, name) return functions[name] or runtime[name] and do_nothing or error({ stray = name }) end,
    __newindex = function(_, name) error({ stray = name }) end,
  })
end

local function check(text, protocol, times_commands)
  local ok, program = pcall(compile.script, { id = "s", path = "s.sql", text = text }, protocol, times_commands)
  if not ok then return assert(exit.is(program), program) end
  local sends = {}
  for index, statement in ipairs(program.statements) do
    sends[index] = do_nothing
    assert(protocol ~= "simple" or statement.sql:gsub(":", "") == table.concat(statement.parts):gsub(":", ""))
  end
  local body = assert(load(program.lua, "=s", "t", globals_for(program)))()
  local variables = { scale = "10", client_id = 0, default_seed = 1 }
  local ran, raised = pcall(body, {}, variables, functions.generator(1), sends)
  assert(ran or not (raised.stray or tostring(raised):find("^s:%d+: attempt to")), raised and raised.stray or raised)
end

return function(text)
  check(text, "simple", false)
  check(text, "prepared", true)
end
