---sysbench's command line: its words, and the values of its options and of a script's.
local exit = require("benchbox.util.exit")
local suggest = require("benchbox.util.suggest")
local tables = require("benchbox.util.tables")

local options = {}

---@alias benchbox.SysbenchOption { [1]: string, [2]: any, [3]: string? } As a script declares one: help, default, type.

---With the defaults of sysbench 1.0.20.
local HONOURED = {
  threads = 1,
  events = 0,
  time = 10,
  rate = 0,
  report_interval = 0,
  percentile = 95,
  rand_type = "special",
  rand_spec_iter = 12,
  rand_spec_pct = 1,
  rand_spec_res = 75,
  rand_seed = 0,
  rand_pareto_h = 0.2,
  db_driver = "mysql",
  db_ps_mode = "auto",
  mysql_host = { "localhost" },
  mysql_port = { "3306" },
  mysql_socket = {},
  mysql_user = "sbtest",
  mysql_password = "",
  mysql_db = "sbtest",
  mysql_ssl = false,
  mysql_ignore_errors = { "1213", "1020", "1205" },
  pgsql_host = "localhost",
  pgsql_port = 5432,
  pgsql_user = "sbtest",
  pgsql_password = "",
  pgsql_db = "sbtest",
  histogram = false,
}

---These may only be given their defaults.
local REFUSED = {
  forced_shutdown = "off",
  thread_stack_size = "64K",
  report_checkpoints = {},
  debug = false,
  validate = false,
  config_file = "",
  verbosity = 3,
  db_debug = false,
  mysql_ssl_cipher = "",
  mysql_compression = false,
  mysql_debug = false,
  mysql_dry_run = false,
}

local OLD_NAMES = { tx_rate = "rate", max_requests = "events", max_time = "time", num_threads = "threads" }
local CHOICES = {
  rand_type = { "uniform", "gaussian", "special", "pareto" },
  db_driver = { "mysql", "pgsql" },
  db_ps_mode = { "auto", "disable" },
}
local WHOLE_RANGES = {
  threads = { 1, 1 << 20 },
  events = { 0, math.maxinteger },
  rand_seed = { math.mininteger, math.maxinteger },
  rand_spec_iter = { 1, 1000 },
  rand_spec_pct = { 0, 100 },
  rand_spec_res = { 0, 100 },
}
local SWITCHES = { on = true, ["true"] = true, ["1"] = true, off = false, ["false"] = false, ["0"] = false }

---@param name string
---@return string
function options.flag(name) return "--" .. name:gsub("_", "-") end

---Those that work here, beside a script's own.
options.FLAGS = tables.map(tables.sorted_keys(HONOURED), options.flag)

---@param values table<string, any>
---@return table<string, any>
function options.with_old_names(values)
  local all = tables.merge(values)
  for old, name in pairs(OLD_NAMES) do
    all[old] = values[name]
  end
  return all
end

---@param words string[]
---@return table<string, string> given By name, with _ for -.
---@return string[] others The script and the command.
function options.split(words)
  local given, others = {}, {}
  for _, word in ipairs(words) do
    local name, rest = word:match("^%-%-([^=]+)(.*)$")
    if name then
      name = name:gsub("-", "_")
      given[OLD_NAMES[name] or name] = rest == "" and "on" or rest:sub(2)
    else
      others[#others + 1] = word
    end
  end
  if given.test then table.insert(others, 1, given.test) end
  given.test = nil
  return given, others
end

---@type table<string, fun(text: string): any>
local READERS = {
  string = function(text) return text end,
  boolean = function(text) return SWITCHES[text:lower()] end,
  number = function(text) return tonumber(text) and (math.tointeger(tonumber(text)) or tonumber(text)) end,
  size = function(text)
    local digits, unit = text:upper():match("^(%d+)([KMGT]?)$")
    return digits and tonumber(digits) << 10 * (unit == "" and 0 or ("KMGT"):find(unit))
  end,
  table = function(text)
    local list = {}
    for item in text:gmatch("[^,%s]+") do
      list[#list + 1] = item
    end
    return list
  end,
}
local WANTED = { boolean = "on or off", number = "a number", size = "a size such as 16K" }

---@param name string
---@param text? string
---@param default any
---@param kind? string
---@return any
local function value_of(name, text, default, kind)
  kind = kind or default == nil and "string" or type(default)
  text = text or type(default) ~= "table" and tostring(default == nil and "" or default) or table.concat(default, ",")
  local value = (READERS[kind] or READERS.string)(text)
  if value == nil then exit.usage("%s must be %s", options.flag(name), WANTED[kind]) end
  return value
end

---@param given table<string, string>
---@return table<string, any> values Of sysbench's own options.
function options.general(given)
  local values = {}
  for name, default in pairs(tables.merge(HONOURED, REFUSED)) do
    local value, range = value_of(name, given[name], default), WHOLE_RANGES[name]
    if REFUSED[name] ~= nil and value ~= default and not (type(value) == "table" and not value[1]) then
      exit.usage("benchbox cannot honour sysbench's %s", options.flag(name))
    elseif CHOICES[name] and not tables.find(CHOICES[name], value) then
      exit.usage("%s must be one of %s", options.flag(name), table.concat(CHOICES[name], ", "))
    elseif range and not (math.type(value) == "integer" and value >= range[1] and value <= range[2]) then
      exit.usage("%s must be a whole number from %d to %d", options.flag(name), range[1], range[2])
    elseif not range and type(value) == "number" and value < 0 then
      exit.usage("%s cannot be negative", options.flag(name))
    end
    values[name] = value
  end
  if values.rand_pareto_h <= 0 or values.rand_pareto_h >= 1 then
    exit.usage("--rand-pareto-h must be between 0 and 1")
  end
  return values
end

---@param given table<string, string>
---@param declared? table<string, benchbox.SysbenchOption> Without them, a script takes any option, as text.
---@return table<string, any> values Of the script's options.
function options.of_script(given, declared)
  local values = {}
  for written, option in pairs(declared or {}) do
    local name = written:gsub("-", "_")
    values[name] = value_of(name, given[name], option[2], option[3])
  end
  for _, name in ipairs(tables.sorted_keys(given)) do
    if values[name] == nil and HONOURED[name] == nil and REFUSED[name] == nil then
      if declared then
        local known = tables.map(tables.sorted_keys(tables.merge(HONOURED, values)), options.flag)
        exit.usage("unknown option %s; %s", options.flag(name), suggest.hint(options.flag(name), known))
      end
      values[name] = given[name]
    end
  end
  return values
end

return options
