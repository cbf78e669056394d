local exit = require("benchbox.util.exit")
local modules = require("benchbox.import.sysbench.modules")
local options = require("benchbox.import.sysbench.options")
local paths = require("benchbox.util.paths")
local peer = require("benchbox.import.peer")
local privacy = require("benchbox.privacy")
local protect = require("benchbox.util.protect")
local random = require("benchbox.random")
local run = require("benchbox.cli.commands.run")
local sysbench = require("benchbox.import.sysbench")
local sysbench_threads = require("benchbox.import.sysbench.thread")
local system = require("benchbox.system")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")

local MACHINE_TESTS = { "cpu", "fileio", "memory", "mutex", "threads" }
local CONNECTION_OPTIONS = { "host", "port", "socket", "user", "password", "db", "ssl" }
local UNUSABLE_FLAGS = { "dry_run", "phases", "users", "queries", "iterations", "per_file", "prepared", "scale" }

---@param job benchbox.SysbenchJob
---@return benchbox.SysbenchThread
local function load_script(job)
  local place = { tid = 0, random = random.new(0), ctx = { seed = 0, unique = random.next_serial } }
  local ok, loaded = protect.call(sysbench_threads.new, job, place)
  return ok and loaded or exit.usage("%s", protect.describe(loaded))
end

---Turns sysbench's connection options into a platform's, unless the platform is given after `--`.
---@param args table
---@param given table<string, string>
---@param values table<string, any>
local function choose_platform(args, given, values)
  local driver, found = values.db_driver, {}
  for _, name in ipairs(CONNECTION_OPTIONS) do
    for _, prefix in ipairs((args.platform or args.profile) and { "mysql_", "pgsql_" } or {}) do
      if given[prefix .. name] then
        exit.usage("give %s or a platform after --, not both", options.flag(prefix .. name))
      end
    end
    local value = values[driver .. "_" .. name]
    if type(value) == "table" then
      if value[2] then exit.usage("benchbox takes only one value for %s", options.flag("mysql_" .. name)) end
      value = value[1]
    end
    found[name] = value ~= "" and value or nil
  end
  if args.platform or args.profile then return end
  found.database, found.ssl_mode, found.db, found.ssl = found.db, found.ssl and "required" or nil, nil, nil
  -- To sysbench's client library, localhost is the socket whatever the port.
  if driver == "mysql" and (found.host == "localhost" or found.socket) then
    found.host, found.port = "localhost", nil
  end
  args.platform = driver == "pgsql" and "postgres" or "mysql"
  for name, value in pairs(found) do
    table.insert(args.platform_option, 1, name .. "=" .. value)
  end
end

---@param args table
---@param given table<string, string>
---@param values table<string, any>
---@param main benchbox.SysbenchThread
local function check_run(args, given, values, main)
  if type(main.globals.event) ~= "function" then exit.usage("the script has no event function") end
  if main.globals.thread_run then exit.usage("the script has its own thread_run, whose events benchbox cannot time") end
  if not (args.duration or args.requests) then
    if values.events > 0 and given.time and values.time > 0 then
      exit.usage("benchbox stops at --events or at --time, not at the first of both; give one, or 0 for the other")
    end
    if values.events == 0 and values.time == 0 then exit.usage("--time=0 needs --events") end
  end
  if args.shard and not args.seed and values.rand_seed == 0 then
    exit.usage(
      "shards merge only if they have one seed; give each the same --rand-seed, and they draw different values"
    )
  end
  if given.percentile or values.histogram then
    terminal.report("warning", "--percentile and --histogram change nothing: the bundle has the whole histogram")
  end
  if main.api.hooks.report_cumulative or main.api.hooks.report_intermediate and values.report_interval > 0 then
    terminal.report("warning", "the script's report hooks are not called; see --series and --report")
  end
  args.progress = args.progress or values.report_interval > 0 and values.report_interval .. "s" or nil
end

---@param job benchbox.SysbenchJob
---@param main benchbox.SysbenchThread
local function show_help(job, main)
  local declared = main.api.cmdline.options or {}
  io.stdout:write(job.path, " options:\n")
  for _, name in ipairs(tables.sorted_keys(declared)) do
    local default = declared[name][2]
    default = type(default) == "table" and table.concat(default, ",") or default == nil and "" or default
    io.stdout:write(("  %-28s %s [%s]\n"):format(options.flag(name), declared[name][1], default))
  end
  main:call((sysbench.command_of(main, "help")))
end

---@param args table
---@param words string[] The script and the command.
---@param given table<string, string>
---@return benchbox.SysbenchJob
---@return benchbox.SysbenchThread
local function read_job(args, words, given)
  local name, command = words[1], words[2]
  if not command or words[3] then
    exit.usage("give a script and a command, as in: benchbox sysbench oltp_read_write run")
  end
  if tables.find(MACHINE_TESTS, name) then exit.usage("sysbench's %s test measures no database; use sysbench", name) end
  given.threads = args.connections or given.threads
  local path = modules.find(name)
  if name:find("/", 1, true) then privacy.identifier("path", name) end
  local job = { ---@type benchbox.SysbenchJob
    name = "sysbench_" .. paths.name_of(path):gsub("%.lua$", ""),
    path = path,
    command = command,
    argv = { [0] = "sysbench", table.unpack(args.peer) },
    options = options.general(given),
    declared = {},
    files = {},
  }
  local main = load_script(job)
  local own = options.of_script(given, main.api.cmdline.options)
  job.options, job.declared, job.is_legacy =
    tables.merge(job.options, own), tables.sorted_keys(own), main.api.cmdline.options == nil
  return job, main
end

---@param job benchbox.SysbenchJob
---@return benchbox.Source
local function source_of(job)
  local texts = tables.map(tables.sorted_keys(job.files), function(path) return job.files[path] end)
  table.sort(texts)
  local identity = table.concat(texts, "\0")
  -- Making Lua values of rows costs more than the rest of a request, so it is left out where nothing could ask.
  job.keeps_rows = (identity:find("fetch_row", 1, true) or identity:find("nfields", 1, true)) ~= nil
  return peer.source(job.name, "benchbox.import.sysbench", job, identity)
end

---@type benchbox.Command
return {
  summary = "Run a sysbench script as it is",
  peer = options.FLAGS,
  examples = {
    "benchbox sysbench oltp_read_write --db-driver=pgsql --pgsql-user=me --pgsql-db=bench prepare",
    "benchbox sysbench oltp_read_write --threads=16 --time=60 run -- -p mysql://me@db1/bench --vs mysql://me@db2/bench",
  },

  configure = function(parser) peer.declare(parser, "sysbench", { "set", table.unpack(UNUSABLE_FLAGS) }) end,

  run = function(args)
    protect.verbose = args.verbose
    io.output(io.stderr)
    local given, words = options.split(args.peer)
    privacy.secret(given.mysql_password)
    privacy.secret(given.pgsql_password)
    for _, name in ipairs(UNUSABLE_FLAGS) do
      if args[name] then
        exit.usage("%s does not apply to a sysbench script; see its options before --", options.flag(name))
      end
    end
    if args.set[1] then exit.usage("give the script's options before --, as sysbench takes them") end
    if given.help then
      given.help, words[2] = nil, "help"
    end
    local job, main = read_job(args, words, given)
    if job.command == "help" then return show_help(job, main) end
    if job.command == "run" then
      check_run(args, given, job.options, main)
    elseif sysbench.command_of(main, job.command) then
      args.phases, args.only_sets_up, args.timeout = "setup", true, args.timeout or "168h"
    else
      exit.usage("the script has no command '%s'", job.command)
    end
    choose_platform(args, given, job.options)
    local seed = job.options.rand_seed ~= 0 and job.options.rand_seed or string.unpack("I4", system.random_bytes(4))
    args.seed = args.seed or tostring(seed)
    args.source = source_of(job)
    function args.source_with(kind, name, text)
      local own = kind == "run" and name == "connections" and "threads" or name
      if kind == "run" and name == "scale" then
        exit.usage("a sysbench script has no scale; sweep one of its options")
      end
      if given[own] then exit.usage("--sweep and sysbench's %s would both set '%s'", options.flag(own), name) end
      return source_of((read_job(args, words, tables.merge(given, { [own] = text }))))
    end
    return run.run(args)
  end,
}
