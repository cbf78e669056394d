---Reads pgbench's command line, as getopt would.
local compile = require("benchbox.import.pgbench.compile")
local exit = require("benchbox.util.exit")
local suggest = require("benchbox.util.suggest")
local tables = require("benchbox.util.tables")

local arguments = {}

local MOST_COUNT <const> = 0x7fffffff

---Each flag under its long name, with `_` for `-`.
---@class benchbox.PgbenchArguments
---@field [string] any
---@field scripts { flag: "builtin"|"file", name: string }[]
---@field variables table<string, string> From -D.
---@field typed table<string, true>

---@param least integer
---@param most? integer
---@return benchbox.FlagReader
local function whole(least, most)
  return function(text)
    local value = text:find("^%s*%+?%d+%s*$") and math.tointeger(tonumber(text))
    local wanted = ("a whole number from %d%s"):format(least, most and " to " .. most or "")
    return value and value >= least and value <= (most or MOST_COUNT) and value or nil, wanted
  end
end

---@param most? number
---@return benchbox.FlagReader
local function amount(most)
  return function(text)
    local value = tonumber(text)
    local wanted = "a number above 0" .. (most and ", up to " .. most or "")
    return value and value > 0 and value <= (most or 1e12) and value or nil, wanted
  end
end

---@param ... string
---@return benchbox.FlagReader
local function one_of(...)
  local choices = { ... }
  return function(text) return choices[tables.find(choices, text:lower())], "one of " .. table.concat(choices, ", ") end
end

---@type benchbox.FlagReader
local function any_text(text) return text end

---@type benchbox.FlagReader
local function steps(text) return text:match("^[dtgGvpf ]+$"), "some of the letters dtgGvpf" end

---@type benchbox.FlagReader
local function seed(text)
  if text == "time" or text == "rand" then return text end
  local value = 0 -- It wraps round, as seeds go up to 2^64.
  for digit in text:gmatch("%d") do
    value = value * 10 + tonumber(digit)
  end
  return text:find("^%-?%d+$") and (text:find("^%-") and -value or value) or nil, "a whole number, time or rand"
end

---The short name and the reading of the value. `mode` is the only one that takes it, and `instead` refuses it.
---@type table<string, { [1]?: string|false, [2]?: benchbox.FlagReader, mode?: "init"|"run", needs?: string, instead?: string }>
local FLAGS = {
  initialize = { "i" },
  ["init-steps"] = { "I", steps, mode = "init" },
  fillfactor = { "F", whole(10, 100), mode = "init" },
  quiet = { "q", mode = "init" },
  ["foreign-keys"] = { mode = "init" },
  ["index-tablespace"] = { false, any_text, mode = "init" },
  ["partition-method"] = { false, one_of("range", "hash"), mode = "init", needs = "partitions" },
  partitions = { false, whole(0), mode = "init" },
  tablespace = { false, any_text, mode = "init" },
  ["unlogged-tables"] = { mode = "init" },

  builtin = { "b", any_text, mode = "run" },
  file = { "f", any_text, mode = "run" },
  ["skip-some-updates"] = { "N", mode = "run" },
  ["select-only"] = { "S", mode = "run" },
  client = { "c", whole(1), mode = "run" },
  connect = { "C", mode = "run" },
  define = { "D", any_text, mode = "run" },
  jobs = { "j", whole(1), mode = "run" },
  log = { "l", mode = "run" },
  ["latency-limit"] = { "L", amount(), mode = "run" },
  protocol = { "M", one_of("simple", "extended", "prepared"), mode = "run" },
  progress = { "P", whole(1), mode = "run" },
  ["report-per-command"] = { "r", mode = "run" },
  ["report-latencies"] = { mode = "run" },
  rate = { "R", amount(), mode = "run" },
  transactions = { "t", whole(1), mode = "run" },
  time = { "T", whole(1), mode = "run" },
  ["vacuum-all"] = { "v", mode = "run" },
  ["continue-on-error"] = { mode = "run" },
  ["exit-on-abort"] = { mode = "run" },
  ["failures-detailed"] = { mode = "run" },
  ["log-prefix"] = { false, any_text, mode = "run", needs = "log" },
  ["max-tries"] = { false, whole(0), mode = "run" },
  ["random-seed"] = { false, seed, mode = "run" },
  ["sampling-rate"] = { false, amount(1), mode = "run", needs = "log" },
  ["verbose-errors"] = { mode = "run" },

  ["no-vacuum"] = { "n" },
  scale = { "s", whole(1) },
  ["show-script"] = { false, any_text },
  dbname = { "d", any_text },
  host = { "h", any_text },
  port = { "p", any_text },
  username = { "U", any_text },
  version = { "V" },
  help = { "?" },

  ["aggregate-interval"] = { instead = "-- --series FILE.csv writes each second's figures" },
  ["progress-timestamp"] = { instead = "-- --series FILE.csv has the time of each line" },
  debug = { instead = "-- --dry-run prints what would be sent" },
}
local SHORTHANDS = { ["skip-some-updates"] = "simple-update", ["select-only"] = "select-only" }
local SYNONYMS = { ["report-latencies"] = "report-per-command" }
local DEFAULTS = {
  client = 1,
  jobs = 1,
  scale = 1,
  protocol = "simple",
  max_tries = 1,
  init_steps = "dtgvp",
  fillfactor = 100,
  partitions = 0,
}

---The long flags that work here.
arguments.FLAGS = tables.map(
  tables.sorted_keys(FLAGS),
  function(name) return not FLAGS[name].instead and "--" .. name or nil end
)

---@param name string
---@return string
local function spelled(name) return (FLAGS[name][1] and ("-%s/"):format(FLAGS[name][1]) or "") .. "--" .. name end

---@param start string
---@return string name
local function find_long(start)
  if FLAGS[start] then return start end
  local names = tables.sorted_keys(FLAGS)
  local fitting = tables.map(
    names,
    function(name) return not SYNONYMS[name] and name:sub(1, #start) == start and name or nil end
  )
  if fitting[2] then exit.usage("--%s may be any of --%s", start, table.concat(fitting, ", --")) end
  local nearest = suggest.nearest(start, names)
  local hint = nearest and ("did you mean --%s?"):format(nearest) or "benchbox's own flags come after --"
  return fitting[1] or exit.usage("pgbench has no flag --%s; %s", start, hint)
end

---@param letter string
---@return string name
local function find_short(letter)
  for name, spec in pairs(FLAGS) do
    if spec[1] == letter then return name end
  end
  return exit.usage("pgbench has no flag -%s; benchbox's own flags come after --", letter)
end

---@param given benchbox.PgbenchArguments
---@param name string
---@param text? string
local function accept(given, name, text)
  local spec, value = FLAGS[name], true ---@type table, any
  -- Up to version 16, -d took no value and meant --debug.
  if name == "dbname" and (text or "-"):find("^%-") then
    exit.usage("-d takes a database's name; as --debug it is not supported: %s", FLAGS.debug.instead)
  end
  if spec.instead then exit.usage("pgbench's --%s is not supported; %s", name, spec.instead) end
  if (text == nil) ~= (spec[2] == nil) then exit.usage("%s takes %s value", spelled(name), text and "no" or "a") end
  if text then
    local wanted
    value, wanted = spec[2](text)
    if value == nil then exit.usage("%s must be %s, not '%s'", spelled(name), wanted, text) end
  end
  given.typed[name] = true
  if name == "builtin" or name == "file" or SHORTHANDS[name] then
    table.insert(given.scripts, { flag = name == "file" and name or "builtin", name = SHORTHANDS[name] or value })
  elseif name == "define" then
    local variable, content = value:match("^([^=]*)=(.+)$")
    if not (variable and compile.is_name(variable)) then exit.usage("%s takes NAME=VALUE", spelled(name)) end
    given.variables[variable] = content
  else
    given[(SYNONYMS[name] or name):gsub("-", "_")] = value
  end
end

---@param given benchbox.PgbenchArguments
local function check_together(given)
  for _, name in ipairs(tables.sorted_keys(given.typed)) do
    local spec = FLAGS[name]
    if spec.mode == (given.initialize and "run" or "init") then
      exit.usage("%s %s -i", spelled(name), given.initialize and "does not go with" or "needs")
    end
    if spec.needs and (given[spec.needs] or 0) == 0 then
      exit.usage("%s needs %s", spelled(name), spelled(spec.needs))
    end
  end
  if given.transactions and given.time then exit.usage("give -t or -T, not both") end
  if given.max_tries == 0 and not (given.latency_limit or given.time) then
    exit.usage("--max-tries=0 needs -L or -T")
  end
end

---@param words string[]
---@return benchbox.PgbenchArguments
function arguments.parse(words)
  local given, at, databases = tables.merge(DEFAULTS, { scripts = {}, variables = {}, typed = {} }), 0, {}
  local function take()
    at = at + 1
    return words[at]
  end
  for word in take do
    if word:find("^%-%-") then
      local name = find_long(word:match("^%-%-([^=]*)"))
      accept(given, name, word:match("=(.*)") or FLAGS[name][2] and take())
    elseif word:find("^%-.") then
      for position = 2, #word do
        local name = find_short(word:sub(position, position))
        accept(given, name, FLAGS[name][2] and (word:match(".+", position + 1) or take()))
        if FLAGS[name][2] then break end
      end
    else
      databases[#databases + 1] = word
    end
  end
  if databases[given.dbname and 1 or 2] then
    exit.usage("pgbench takes one database; benchbox's own flags come after --")
  end
  given.dbname = given.dbname or databases[1]
  local variable = os.getenv("PGBENCH_RANDOM_SEED")
  if variable and not given.random_seed then
    given.random_seed = seed(variable) or exit.usage("PGBENCH_RANDOM_SEED must be a whole number, time or rand")
  end
  check_together(given)
  return given
end

return arguments
