---Turns pgbench's command line into the arguments of a run.
local built_in = require("benchbox.import.pgbench.built_in")
local clock = require("benchbox.clock")
local compile = require("benchbox.import.pgbench.compile")
local exit = require("benchbox.util.exit")
local fs = require("benchbox.fs")
local peer = require("benchbox.import.peer")
local privacy = require("benchbox.privacy")
local system = require("benchbox.system")
local tables = require("benchbox.util.tables")
local targets = require("benchbox.platform.target")

local pgbench = {}

local MOST_SCRIPT_BYTES <const> = 1 << 24
local MOST_WEIGHT <const> = 0x7fffffff
local MOST_PREPARED <const> = 256 -- What a connection keeps.
local NO_TIMEOUT <const> = "8760h"

---Flags of a run that would contradict what the scripts are told.
local OWN_FLAGS =
  { connections = "-c", users = "-c", threads = "-j", prepared = "-M", scale = "-s", seed = "--random-seed" }

pgbench.REFUSED_FLAGS = { "set", table.unpack(tables.sorted_keys(OWN_FLAGS)) }

---@class benchbox.PgbenchScript
---@field id string
---@field path string For messages.
---@field text string
---@field weight integer
---@field is_built_in? true
---@field program benchbox.PgbenchProgram

---What every connection makes its scenario from.
---@class benchbox.PgbenchJob
---@field given benchbox.PgbenchArguments
---@field scripts benchbox.PgbenchScript[]
---@field seed integer
---@field log_path? string

---As it is, since the server must get the same bytes as from pgbench.
---@param path string
---@return string
local function read_file(path)
  if path:find("/", 1, true) then privacy.identifier("path", path) end
  local file, message = io.open(path == "-" and "/dev/stdin" or path, "rb")
  if not file then exit.usage("cannot read the script %s", message) end
  local open <close> = assert(file)
  local text, why = open:read(MOST_SCRIPT_BYTES + 1)
  if why then exit.usage("cannot read the script %s: %s", path, why) end
  if #(text or "") > MOST_SCRIPT_BYTES then
    exit.usage("%s is over %d MiB, too long for a script", path, MOST_SCRIPT_BYTES >> 20)
  end
  return text or ""
end

---@param given benchbox.PgbenchArguments
---@return benchbox.PgbenchScript[]
local function read_scripts(given)
  local taken = { all = true, late = given.latency_limit, skipped = given.latency_limit }
  return tables.map(given.scripts[1] and given.scripts or { { flag = "builtin", name = "tpcb-like" } }, function(wanted)
    local name, weight = wanted.name:match("^(.*)@(.*)$")
    local script =
      { path = name or wanted.name, weight = math.tointeger(tonumber((weight or "1"):match("^%d+$") or "")) }
    if not script.weight or script.weight > MOST_WEIGHT then
      exit.usage("the weight of %s must be a whole number from 0", script.path)
    end
    if wanted.flag == "builtin" then
      script.is_built_in, script.path, script.text = true, built_in.find(script.path)
    else
      script.text = read_file(script.path)
    end
    local base = script.path == "-" and "stdin" or script.path:match("[^/]*$")
    local stem, copies = base:match("^(.+)%.%a+$") or base, 1
    script.id = stem
    while taken[script.id] do
      copies = copies + 1
      script.id = ("%s-%d"):format(stem, copies)
    end
    taken[script.id], script.program = true, compile.script(script, given.protocol, given.report_per_command)
    return script
  end)
end

---@param args table
---@param given benchbox.PgbenchArguments
local function set_connection(args, given)
  local options = { host = given.host, port = given.port, user = given.username }
  local name = given.dbname or ""
  if name:find("^postgres://") or name:find("^postgresql://") or name:find("=", 1, true) then
    if args.platform then exit.usage("give a connection string or -- -p, not both") end
    args.platform = name
    -- In libpq, what the string says beats the flags.
    for option, source in pairs(targets.resolve({ platform = name }).sources) do
      if source == "cli_option" then options[option] = nil end
    end
  else
    options.database = name:match(".+")
  end
  args.platform = args.platform or not args.profile and "postgres" or nil
  for option, value in pairs(options) do
    table.insert(args.platform_option, 1, option .. "=" .. value)
  end
end

---@param args table
---@param given benchbox.PgbenchArguments
local function check_flags(args, given)
  for _, name in ipairs(tables.sorted_keys(OWN_FLAGS)) do
    if args[name] then exit.usage("instead of --%s, give pgbench's %s before the --", name, OWN_FLAGS[name]) end
  end
  if args.set[1] then exit.usage("instead of --set, give pgbench's -D before the --") end
  if given.initialize and (args.phases or args.shard) then exit.usage("-i takes no --phases and no --shard") end
  if given.max_tries == 0 and not given.latency_limit and args.requests then
    exit.usage("--max-tries=0 needs -L or a time to end at, so it takes no --requests")
  end
  if given.latency_limit and args.find_rate then
    exit.usage("-L would skip what is late, so give --find-rate a --threshold instead")
  end
  if given.log and (args.rivals or args.warmup or args.find_rate) then
    exit.usage("-l logs one run, so it takes no --vs, --warmup or --find-rate; -- --request-log FILE.csv does")
  end
end

---@param given benchbox.PgbenchArguments
---@return benchbox.PgbenchJob
local function job_of(given)
  local job = { given = given, scripts = read_scripts(given), seed = given.random_seed }
  if not math.type(job.seed) then
    job.seed = job.seed == "rand" and ("j"):unpack(system.random_bytes(8)) or clock.unix_ns() // 1000
  end
  local weight, statements = 0, 0
  for _, script in ipairs(job.scripts) do
    weight, statements = weight + script.weight, statements + #script.program.statements
  end
  if weight == 0 then exit.usage("every script has weight 0") end
  if given.protocol == "prepared" and statements > MOST_PREPARED then
    exit.usage("-M prepared takes at most %d statements, and the scripts have %d", MOST_PREPARED, statements)
  end
  if given.log then
    job.log_path = ("%s.%s"):format(given.log_prefix or "pgbench_log", assert(fs.real_path("/proc/self")):match("%d+$"))
  end
  return job
end

---Lays what pgbench's arguments mean under the flags of the run.
---@param args table
---@param given benchbox.PgbenchArguments
function pgbench.translate(args, given)
  check_flags(args, given)
  given.is_dry = args.dry_run
  local job = job_of(given)
  set_connection(args, given)
  args.phases, args.only_sets_up = given.initialize and "setup" or args.phases, given.initialize
  args.timeout = args.timeout or NO_TIMEOUT
  args.progress = args.progress or given.progress and given.progress .. "s" or given.quiet and "5s" or nil
  args.seed = math.type(given.random_seed) and tostring(given.random_seed) or nil
  local work = tables.map(job.scripts, function(script) return ("%d %q"):format(script.weight, script.text) end)
  args.source = peer.source("pgbench", "benchbox.import.pgbench.scenario", job, table.concat(work))
end

return pgbench
