---Finds and checks adapters, and gives each what it inherits.
local built_ins = require("benchbox.util.built_ins")
local exit = require("benchbox.util.exit")
local option = require("benchbox.platform.option")
local paths = require("benchbox.util.paths")
local script = require("benchbox.input.script")
local standard_dialect = require("benchbox.platform.dialect")
local suggest = require("benchbox.util.suggest")
local tables = require("benchbox.util.tables")
local validate = require("benchbox.util.validate")

local adapter = {}

---@class benchbox.OptionSpec
---@field type? "string"|"integer"|"number"|"boolean"|"duration" The default's type, or else string. A duration arrives in seconds.
---@field default? any
---@field help? string
---@field env? string|string[] The platform's own variables.
---@field choices? any[] Its value is then public.
---@field required? boolean
---@field stored? boolean A scenario's. False keeps it out of the bundle, so that runs do not differ by it.
---@field secret? boolean Never shown or stored. NAME_file is another way to give it.
---@field identifying? boolean|string Gets a pseudonym in public bundles; a string is its prefix, such as "host". False makes it public.

---What `connect` is told about the run.
---@class benchbox.ConnectContext
---@field id string The same for all connections that must see one database.
---@field shared boolean More than one connection will be made.
---@field shards? integer How many clients share the test, and so an account's quotas.
---@field sources? table<string, string> Where each option came from, as in the bundle's `platform_option_sources`.

---What `benchbox conform` cannot work out from the dialect.
---@class benchbox.ConformanceSpec
---@field lacks? table<string, string> By check, why the platform cannot pass it.
---@field float? string A type for CAST; DOUBLE PRECISION unless given.
---@field slow? string A statement that runs for minutes, instead of a cross join.
---@field question_operator? string A query that uses `??` as an operator, and gives the text bound to its one `?`.
---@field drop_schema? fun(db: benchbox.Db, schema: string) Instead of DROP SCHEMA, once the schema is empty.

---@class benchbox.Adapter
---@field api integer
---@field name string
---@field title string The name that bundles show.
---@field summary? string
---@field extends? string
---@field lineage string[] Its own name, then those it extends.
---@field schemes? string[] URL schemes besides its name.
---@field options table<string, benchbox.OptionSpec>
---@field from_url? fun(url: benchbox.Url): table<string, any> Replaces the usual reading: user, password, host, port, database.
---@field connect fun(options: table, context: benchbox.ConnectContext): benchbox.Connection?, benchbox.Error|string|nil
---@field dialect benchbox.Dialect
---@field dialect_of? fun(options: table): string|table|nil A built-in whose dialect lies under this adapter's own, or keys that do.
---@field own_dialect table What it and those that it extends have changed in the dialect.
---@field load? false|fun(db: benchbox.Db, table_name: string, source: benchbox.RowSource): integer Gives the rows loaded.
---@field classify? fun(problem: benchbox.Error): benchbox.ErrorClass? Corrects the class of a failed statement.
---@field settings? false|fun(db: benchbox.Db, names: string[]): benchbox.Setting[] Those in force on the connection. `names` may be others.
---@field observe? fun(db: benchbox.Db): benchbox.Observation
---@field observe_timeout? number Seconds; 1 unless given.
---@field explain? false|fun(db: benchbox.Db, sql: string, params: benchbox.Parameters?, how: { analyze: boolean }): benchbox.Plan
---@field counters? false|fun(db: benchbox.Db): table<string, number>, "connection"? Cumulative; the server's, unless it says so.
---@field flush_counters? false|fun(db: benchbox.Db) Makes the server publish what it has counted for this connection.
---@field waits? false|fun(db: benchbox.Db): benchbox.Wait[] One sample of the other active sessions.
---@field sizes? false|fun(db: benchbox.Db, tables?: { schema?: string, name: string }[]): benchbox.TableSize[] Nil asks for the current schema's.
---@field probe? benchbox.ProbeSpec
---@field blocking? boolean A statement occupies its thread, so each connection needs one.
---@field billed? boolean Loading data costs money.
---@field mode? "sql"|"dataframe"
---@field conformance benchbox.ConformanceSpec

local FIELDS = {
  api = "count",
  name = "name",
  title = "name",
  summary = "string",
  extends = "name",
  schemes = "list",
  options = "table",
  from_url = "function",
  connect = "function",
  dialect = "table",
  dialect_of = "function",
  load = "function|boolean",
  classify = "function",
  settings = "function|boolean",
  observe = "function",
  observe_timeout = "positive",
  explain = "function|boolean",
  counters = "function|boolean",
  flush_counters = "function|boolean",
  waits = "function|boolean",
  sizes = "function|boolean",
  probe = "table",
  blocking = "boolean",
  billed = "boolean",
  mode = "name",
  conformance = "table",
}

local CONFORMANCE_FIELDS =
  { lacks = "table", float = "name", slow = "name", question_operator = "name|boolean", drop_schema = "function" }

local OPTION_FIELDS = tables.merge(option.FIELDS, { env = "name|list", required = "boolean" })

adapter.PROBE_FIELDS = { statement = "name", run = "function", samples = "positive_count", timeout = "duration" }

---@return string[]
function adapter.names() return built_ins.names("adapters/") end

---@param own table
---@return string? complaint
---@return string? key
local function find_fault(own)
  if own.api ~= 1 then return "an adapter must say api = 1, the one version that this benchbox knows", "api" end
  local complaint, key = validate.check(own, FIELDS, "the adapter")
  if complaint then return complaint, key end
  if not tostring(own.name):find("^%l[%l%d_-]*$") or not own.name then
    return "an adapter needs a name of lower-case letters, digits and underscores", "name"
  end
  if not own.connect and not own.extends then return "an adapter needs 'connect', or 'extends'" end
  for _, name in ipairs(tables.sorted_keys(own.options or {})) do
    local spec = own.options[name]
    complaint = spec and option.check(name, spec, OPTION_FIELDS) or nil
    if complaint then return complaint, name end
  end
  complaint, key = validate.check(own.dialect or {}, standard_dialect.FIELDS, "the dialect")
  if complaint then return complaint, key end
  complaint, key = validate.check(own.conformance or {}, CONFORMANCE_FIELDS, "'conformance'")
  if complaint then return complaint, key end
  return validate.check(own.probe or {}, adapter.PROBE_FIELDS, "the probe")
end

---@param own table
---@param parent? benchbox.Adapter
---@return benchbox.Adapter
local function inherit(own, parent)
  local whole = tables.merge(parent, own)
  whole.title, whole.summary, whole.schemes = own.title or own.name, own.summary, own.schemes
  whole.lineage = { own.name, table.unpack(parent and parent.lineage or {}) }
  whole.own_dialect = tables.merge(parent and parent.own_dialect, own.dialect)
  local changes = own.dialect or {}
  -- Whether its own way of sending values keeps binary ones whole, only it can say.
  if parent and (own.connect or own.load or changes.bind or changes.literal) then
    whole.own_dialect.binary = changes.binary
  end
  whole.dialect = tables.merge(standard_dialect.STANDARD, whole.own_dialect)
  whole.conformance = tables.merge(parent and parent.conformance, own.conformance)
  whole.options = tables.merge(parent and parent.options)
  for name, spec in pairs(own.options or {}) do
    whole.options[name] = spec and tables.merge(whole.options[name], spec) or nil
  end
  return whole
end

---@type table<string, benchbox.Adapter|false>
local loaded = {}

---@param reference string
---@return boolean
function adapter.is_path(reference) return reference:find("%.lua$") ~= nil or reference:find("/", 1, true) ~= nil end

---@param reference string
---@return string path
local function path_of(reference)
  if reference:find("%.lua$") then return reference end
  if adapter.is_path(reference) then return reference:gsub("/+$", "") .. "/init.lua" end
  return script.find("benchbox:adapters/" .. reference)
    or exit.usage("unknown platform '%s'; %s", reference, suggest.hint(reference, adapter.names()))
end

---@param reference string A built-in name, or the path of a .lua file or of a folder with an init.lua.
---@return benchbox.Adapter
function adapter.find(reference)
  local known = loaded[reference]
  if known ~= nil then return known or exit.usage("the adapter %s extends itself", reference) end
  local path = path_of(reference)
  local source = script.read(path, "adapter")
  local own = script.load(source, path, "an adapter")
  local complaint, key = find_fault(own)
  if complaint then
    exit.usage("%s:%d: %s", path, script.find_line(source, { key and script.key_mark(key) }), complaint)
  end
  local parent = own.extends
  if parent and adapter.is_path(parent) then parent = paths.resolve(paths.folder_of(path), parent) end
  loaded[reference] = false
  loaded[reference] = inherit(own, parent and adapter.find(parent))
  return loaded[reference] --[[@as benchbox.Adapter]]
end

---The adapter as a target's options make it: with the SQL of the platform that it reaches, if it reaches several.
---@param target benchbox.Target
---@return benchbox.Adapter
function adapter.of(target)
  local found = adapter.find(target.reference)
  local name = found.dialect_of and found.dialect_of(target.options)
  if not name then return found end
  if type(name) == "table" then return tables.merge(found, { dialect = tables.merge(name, found.dialect) }) end
  local lender = adapter.find(name)
  return tables.merge({ settings = lender.settings }, found, {
    dialect = tables.merge(lender.dialect, found.own_dialect),
    conformance = tables.merge(lender.conformance, found.conformance),
    lineage = tables.append(tables.merge(found.lineage), lender.lineage),
  })
end

---The built-in adapter that a name or URL scheme stands for; otherwise the word itself.
---@param word string
---@return string
function adapter.name_for(word)
  if tables.find(adapter.names(), word) then return word end
  for _, name in ipairs(adapter.names()) do
    if tables.find(adapter.find(name).schemes, word) then return name end
  end
  return word
end

---Picks from a table by platform: the adapter's own entry, then those of the adapters it extends.
---@generic T
---@param by_platform table<string, T>?
---@param lineage string[]
---@return T?
function adapter.pick(by_platform, lineage)
  for _, name in ipairs(lineage) do
    if by_platform and by_platform[name] ~= nil then return by_platform[name] end
  end
  return nil
end

return adapter
