local arguments = require("benchbox.import.pgbench.arguments")
local built_in = require("benchbox.import.pgbench.built_in")
local exit = require("benchbox.util.exit")
local peer = require("benchbox.import.peer")
local pgbench = require("benchbox.import.pgbench")
local run = require("benchbox.cli.commands.run")
local system = require("benchbox.system")
local tables = require("benchbox.util.tables")

---@param given benchbox.PgbenchArguments
---@return string? text If that is all that was asked for.
local function answer(given)
  if given.help then
    return "'pgbench --help' lists its arguments, and 'benchbox pgbench --help' what may follow --.\n"
  end
  if given.version then return ("benchbox %s\n"):format(system.version) end
  if given.show_script then return ("-- %s\n%s"):format(built_in.find(given.show_script)) end
  local lists = tables.map(
    given.scripts,
    function(script) return script.flag == "builtin" and script.name == "list" or nil end
  )
  return lists[1] and table.concat(built_in.NAMES, "\n") .. "\n"
end

local SWEPT_FLAGS = { connections = "client", rate = "rate" }

---@param args table Translated.
---@param given benchbox.PgbenchArguments
---@return fun(kind: benchbox.SweptKind, name: string, text: string): benchbox.Source source_with As if pgbench had been given that value.
local function sweeper(args, given)
  if args.sweep and given.log then
    exit.usage("-l logs one run, so it takes no --sweep; -- --request-log FILE.csv does")
  end
  return function(kind, name, text)
    local flag = kind == "run" and SWEPT_FLAGS[name]
    if not (flag or kind == "scenario" and given.variables[name]) then
      exit.usage("for pgbench, --sweep takes connections, rate, a variable that -D gives, or an option of the platform")
    end
    if given.typed[flag] then exit.usage("--sweep and pgbench's --%s would both set '%s'", flag, name) end
    local word = flag and ("--%s=%s"):format(flag, text) or ("--define=%s=%s"):format(name, text)
    local own = arguments.parse(tables.merge(args.peer, { [#args.peer + 1] = word }))
    own.is_dry = given.is_dry
    return tables.merge(args.source, { data = tables.merge(args.source.data, { given = own }) })
  end
end

---@type benchbox.Command
return {
  summary = "Run a pgbench command, with its own arguments",
  peer = arguments.FLAGS,
  examples = {
    "benchbox pgbench -i -s 10 bench",
    "benchbox pgbench -c 8 -j 2 -T 30 -M prepared bench",
    "benchbox pgbench -f read.sql@9 -f write.sql -T 60 -h old-host app -- --vs postgres://new-host/app",
  },

  configure = function(parser) peer.declare(parser, "pgbench", pgbench.REFUSED_FLAGS) end,

  run = function(args)
    local given = arguments.parse(args.peer)
    local text = answer(given)
    if text then return io.stdout:write(text) and 0 end
    pgbench.translate(args, given)
    args.source_with = sweeper(args, given)
    return run.run(args)
  end,
}
