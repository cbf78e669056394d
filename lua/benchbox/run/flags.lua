---The flags of a run, each with the reading of its value.
local exit = require("benchbox.util.exit")
local extra_files = require("benchbox.run.extra_files")
local tables = require("benchbox.util.tables")
local targets = require("benchbox.platform.target")
local traffic = require("benchbox.scenario.traffic")
local units = require("benchbox.util.units")
local validate = require("benchbox.util.validate")

local flags = {}

---@alias benchbox.FlagReader fun(text: string): any, string? The value; or nil and what is wanted.

---@param kind "integer"|"number"|"duration"
---@param wanted string
---@return benchbox.FlagReader
local function above_zero(kind, wanted)
  return function(text)
    local value = validate.convert(text, kind)
    return value and value > 0 and value or nil, wanted
  end
end

local count = above_zero("integer", "a whole number from 1")
local amount = above_zero("number", "a number above 0")
local duration = above_zero("duration", "a duration such as 30s, 500ms or 10m")

---@param choices string[]
---@return benchbox.FlagReader
local function one_of(choices)
  return function(text)
    return choices[tables.find(choices, text:lower():match("^%s*(.-)%s*$"))], "one of " .. table.concat(choices, ", ")
  end
end

---@param text string
---@return string[]?
---@return string
local function words(text)
  local list = {}
  for word in text:gmatch("[^,]+") do
    list[#list + 1] = word:match("^%s*(.*%S)")
  end
  return list[1] and list or nil, "a list such as a,b"
end

---@param text string
---@return table?
---@return string
local function phases(text)
  local known, chosen = { "setup", "run", "teardown" }, {}
  for _, word in ipairs(words(text) or { "" }) do
    if not tables.find(known, word) then return nil, "some of setup,run,teardown" end
    chosen[word] = true
  end
  return chosen, ""
end

---Each launcher's variables for a rank from 0 and for the number of ranks.
local LAUNCHERS = {
  { "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE" },
  { "SLURM_PROCID", "SLURM_NTASKS" },
  { "JOB_COMPLETION_INDEX", "JOB_COMPLETIONS" },
}

---@param text string
---@return { index: integer, count: integer }?
---@return string
local function shard(text)
  local index, total = text:match("^(%d+)/(%d+)$")
  if text == "auto" or text:find("^auto/%d+$") then
    for _, names in ipairs(LAUNCHERS) do
      local rank = tonumber(os.getenv(names[1]) or "")
      if rank and not index then
        index, total = rank + 1, text:match("%d+") or os.getenv(names[2])
        if not total then
          exit.usage("%s is set but %s is not; give the number of shards, as in --shard auto/4", names[1], names[2])
        end
      end
    end
    if not index then exit.usage("--shard auto found no rank from Open MPI, Slurm or a Kubernetes indexed Job") end
  end
  local chosen = { index = math.tointeger(tonumber(index or "")), count = math.tointeger(tonumber(total or "")) }
  local valid = chosen.index and chosen.count and chosen.index >= 1 and chosen.index <= chosen.count
  return valid and chosen or nil, "I/N, with I from 1 to N, or auto"
end

---@param text string
---@return string?
---@return string
local function region(text)
  text = text:lower():match("^%s*(.-)%s*$")
  return #text <= 64 and text:match("^[a-z0-9][a-z0-9-]*$") or nil, "a region such as us-east-1"
end

---@param text string
---@return string?
---@return string
local function warmup(text)
  local valid = text:find("^%d+$") or text:find("%a$") and units.seconds(text)
  return valid and text or nil, "a count such as 3, or a duration such as 5s"
end

---@param text string
---@return number|"off"|nil
---@return string
local function interval(text)
  local seconds = units.seconds(text)
  return text == "off" and text or seconds and seconds >= 1 and seconds or nil, "a duration from 1s, or off"
end

---@param text string
---@return { name: string, values: string[] }?
---@return string
local function sweep(text)
  local name, rest = text:match("^([%w_.-]+)=(.*)$")
  local values = name and words(rest)
  local is_whole = values and values[2] and #values == select(2, rest:gsub(",", "")) + 1
  return is_whole and { name = name, values = values } or nil,
    "a name and two values or more, such as connections=1,4,16"
end

---Each is the flag, its argument (false for none), its help, and how its value is read.
---@type { title: string, [integer]: { [1]: string, [2]: string|false, [3]: string, [4]: benchbox.FlagReader?, many?: true, repeats?: true, of_rival?: string } }[]
local GROUPS = {
  {
    title = "Platform",
    { "-p --platform", "NAME|URL|FILE.lua", "Where to run. The default is in-memory SQLite." },
    { "--platform-option", "K=V", "One of the platform's options; 'benchbox list NAME' shows them.", many = true },
    { "--profile", "NAME", "Options saved in ~/.config/benchbox/profiles.ini." },
    { "--target", "NAME=URL", "A further server, for the scenario's 'on'.", many = true },
  },
  {
    title = "What runs",
    { "--scale", "F", "The scale factor.", amount },
    { "--set", "K=V", "One of the scenario's options.", many = true },
    { "--queries", "A,B", "Only these queries.", words },
    { "--setup", "FILE", "A SQL file or a dump to run first, untimed. It may be repeated.", repeats = true },
    { "--teardown", "FILE", "One to run last. It may be repeated.", repeats = true },
    { "--per-file", false, "Each SQL file is one query, its statements timed together." },
    { "--save-answers", "DIR", "Save each query's rows, to judge other runs by." },
    { "--answers", "DIR", "Check each query's rows against those saved there." },
    { "--sweep", "NAME=a,b,c", "A run for each scale, connections, rate or option's value; then one table.", sweep },
    { "--iterations", "N", "Measured passes over the queries (3), or rounds of a comparison.", count },
    { "--warmup", "N|5s", "Unmeasured passes (1), or a duration.", warmup },
    { "--cold", false, "Time each query first after the 'cold' hook and a new connection; no warm-up." },
    {
      "--seed",
      "N",
      "For random values (1).",
      function(text) return validate.convert(text, "integer"), "a whole number" end,
    },
    {
      "--timeout",
      "30s",
      "The limit for each statement (10m; in a load test, its duration, from 30s to 10m).",
      duration,
    },
    { "--max-time", "10m", "The limit for the whole run.", duration },
    { "--phases", "setup,run,teardown", "Any of them.", phases },
    { "--dry-run", false, "Print what would be sent, and send nothing." },
    { "--yes", false, "Load data into a billed platform without asking." },
  },
  {
    title = "Load test",
    { "--connections", "N", "Concurrent connections.", count },
    { "--threads", "N", "Threads that drive them.", count },
    { "--duration", "30s", "How long to measure (10s).", duration },
    { "--requests", "N", "How many to send, instead of a duration.", count },
    { "--rate", "N", "Requests a second in all. Latency counts from when each was due.", amount },
    { "--users", "N", "Simulated users, who share the connections.", count },
    {
      "--think",
      "50ms",
      "A user's pause after each request.",
      function(text) return units.seconds(text), "a duration such as 50ms" end,
    },
    { "--find-rate", false, "Search for the highest rate that is achieved and meets the thresholds." },
    {
      "--prepared",
      "on|off",
      "Use prepared statements.",
      function(text) return validate.convert(text, "boolean"), "on or off" end,
    },
    { "--shard", "I/N|auto", "Be one of several clients; 'benchbox merge' adds them up.", shard },
    {
      "--start-at",
      "TIME",
      "Start then: 2030-01-31T12:00:00Z, or seconds since 1970.",
      function(text) return units.parse_timestamp(text), "a time with its zone, such as 2030-01-31T12:00:00Z" end,
    },
  },
  {
    title = "Interleaved comparison",
    { "--vs", "PLATFORM", "Alternate with this platform, and compare. It may be repeated.", of_rival = "platform" },
    { "--vs-option", "K=V", "An option of the --vs before it.", of_rival = "options" },
    { "--vs-profile", "NAME", "Its saved options.", of_rival = "profile" },
    {
      "--label",
      "A,B,...",
      "A name for each side. The default is what differs.",
      function(text) return require("benchbox.compare.labels").read(text) end,
    },
    {
      "--order",
      "interleaved|blocks",
      "Short turns, or two long ones for each side.",
      one_of({ "interleaved", "blocks" }),
    },
    {
      "--fail-on-regression",
      "10%",
      "Exit 3 if any side is slower than the first by more than this.",
      function(text) return require("benchbox.compare.gate").read_limit(text) end,
    },
  },
  {
    title = "Evidence",
    { "--explain", false, "Keep each query's plan, untimed. Reads are executed; writes are only planned." },
    {
      "--monitor",
      "on|off",
      "The server's counters and waits. On unless the platform is billed.",
      function(text) return validate.convert(text, "boolean"), "on or off" end,
    },
  },
  {
    title = "Watching",
    { "--progress", "5s|off", "A line this often, instead of the live table (1m when piped).", interval },
    { "--series", "FILE", "Write each second's figures by query, as .csv or .jsonl." },
    { "--request-log", "FILE", "Write every measured request, as CSV." },
    { "--prometheus", "URL", "Push the live figures to this Pushgateway." },
  },
  {
    title = "Client link",
    { "--client-cloud", "C", "The client's cloud: aws, gcp or azure.", one_of({ "aws", "gcp", "azure", "unknown" }) },
    { "--client-region", "R", "The client's region. Either flag stops metadata requests.", region },
    {
      "--locality",
      "auto|always|off",
      "When to ask the cloud's metadata service where the client is.",
      one_of({ "auto", "always", "off" }),
    },
    { "--no-link-probe", false, "Do not measure the round-trip floor." },
  },
  {
    title = "Output",
    { "-o --output", "FILE|DIR|-", "Where the bundle goes (results/)." },
    { "--tag", "K=V", "A label for the result, such as a commit.", many = true },
    { "--report", "FILE", extra_files.REPORT_HELP, repeats = true },
    {
      "--threshold",
      "[NAME:]KEY=VALUE",
      "A limit, such as p99_ms=20 or sales:min=1000. It may be repeated.",
      repeats = true,
    },
    { "--strict", false, "Also exit 3 when a result is in doubt: a missed rate, an unchecked answer, and so on." },
    { "--private", false, "Keep identifiers in the bundle; never passwords or tokens." },
  },
}

---Gathers --vs and its companions, in the order in which they were typed, into a list of further sides.
---@param part "platform"|"options"|"profile"
---@return fun(args: table, key: string, text: string)
local function add_to_rival(part)
  return function(args, _, text)
    args.rivals = args.rivals or {}
    local rival = args.rivals[#args.rivals] ---@type table<string, any>
    if not rival or part ~= "options" and rival[part] then
      rival = { options = {} }
      table.insert(args.rivals, rival)
    end
    if part == "options" then
      rival.options = tables.merge(rival.options, targets.parse_pairs({ text }, "--vs-option"))
    else
      rival[part] = text
    end
  end
end

---@param parser any
function flags.declare(parser)
  for _, group in ipairs(GROUPS) do
    local members = {}
    for index, flag in ipairs(group) do
      members[index] = flag[2] and parser:option(flag[1], flag[3]):argname(flag[2]) or parser:flag(flag[1], flag[3])
      if flag[4] == sweep then members[index]:overwrite(false) end
      if flag.many or flag.repeats then members[index]:count("*") end
      if flag.of_rival then members[index]:count("*"):action(add_to_rival(flag.of_rival)) end
    end
    parser:group(group.title, table.unpack(members))
  end
end

---@param text string
---@return { name: string, key: string, limit: number }
local function read_threshold(text)
  local subject, key, value = text:match("^(.-)([%w_]+)=([^=]*)$")
  local name, limit =
    subject == "" and "all" or subject and subject:match("^(.+):$"), value and validate.convert(value, "number")
  if not (name and limit) then exit.usage("--threshold takes [NAME:]KEY=NUMBER, such as p99_ms=20, not '%s'", text) end
  local complaint =
    validate.check({ [key] = limit }, tables.merge(traffic.LIMITS, traffic.METRIC_LIMITS), "--threshold")
  if complaint then exit.usage("%s", complaint) end
  return { name = name, key = key, limit = limit }
end

---Raises unless the flag takes that value.
---@param name string Such as "--scale".
---@param text string
---@param origin? string Where it was typed, if not after that flag.
---@return any value
function flags.read(name, text, origin)
  for _, group in ipairs(GROUPS) do
    for _, flag in ipairs(group) do
      if flag[1] == name then
        local value, wanted = flag[4](text)
        -- It may be an option's, and a secret.
        local quoted = flag[4] == sweep and "" or (", not '%s'"):format(text)
        if value == nil then exit.usage("%s must be %s%s", origin or name, wanted, quoted) end
        return value
      end
    end
  end
  error("no flag " .. name)
end

---Replaces each flag's text with its value.
---@param args table
function flags.convert(args)
  local variable = (os.getenv("BENCHBOX_LOCALITY") or ""):match(".+")
  args.locality = args.locality or variable or "auto"
  for _, group in ipairs(GROUPS) do
    for _, flag in ipairs(group) do
      local name = flag[1]:match("%-%-.*")
      local key = name:sub(3):gsub("-", "_")
      if flag.many then
        args[key] = targets.parse_pairs(args[key] or {}, name)
      elseif flag[4] and args[key] then
        args[key] = flags.read(flag[1], args[key])
      end
    end
  end
  args.vs, args.thresholds = args.rivals, tables.map(args.threshold or {}, read_threshold)
end

return flags
