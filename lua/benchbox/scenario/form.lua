---The form of a scenario, and the messages for one that departs from it.
local adapters = require("benchbox.platform.adapter")
local errors = require("benchbox.util.errors")
local options = require("benchbox.scenario.options")
local places = require("benchbox.scenario.place")
local strings = require("benchbox.util.strings")
local suggest = require("benchbox.util.suggest")
local tables = require("benchbox.util.tables")
local traffic = require("benchbox.scenario.traffic")
local validate = require("benchbox.util.validate")

local form = {}

---@alias benchbox.Hook fun(db: benchbox.Db, ctx: benchbox.Context, ...: any): any

---@alias benchbox.AdaptersByTarget { own: benchbox.Adapter, others: table<string, benchbox.Adapter> }

---@class benchbox.Expectation
---@field rows? integer Checked on every execution.
---@field value? any The first value of the first row.
---@field values? any[][]
---@field any_order? boolean
---@field tolerance? number Relative, for numbers that are not both whole; 1e-9 unless given.
---@field check? fun(rows: benchbox.Rows, ctx: benchbox.Context): any, string? Gives true, or false and the reason.

---@class benchbox.Query
---@field id string|integer
---@field sql? string|table<string, string> By platform, with `default` for the rest.
---@field params? benchbox.ParamsFile|fun(ctx: benchbox.Context, ...: any): ...
---@field run? benchbox.Hook
---@field before? benchbox.Hook
---@field after? benchbox.Hook
---@field expect? benchbox.Expectation
---@field read_only? boolean It may be run again, to check its values.
---@field weight? number
---@field think? benchbox.Pause
---@field keying? benchbox.Pause
---@field on? string A target.
---@field allow_errors? benchbox.ErrorClass[]

---@class benchbox.ProbeSpec
---@field statement? string
---@field run? benchbox.Hook
---@field samples? integer
---@field timeout? string|number
---@field platforms? table<string, benchbox.ProbeSpec>

---@class benchbox.Variant
---@field name string
---@field options? table<string, any>
---@field session? benchbox.Hook
---@field setup? benchbox.Hook
---@field teardown? benchbox.Hook

---@alias benchbox.Picker fun(ctx: benchbox.Context, weights: integer[], total: integer): fun(): integer

---What only a scenario that stands for another tool's command may have.
---@class benchbox.ScenarioInternals
---@field picker? benchbox.Picker Chooses each connection's queries, in place of the mix.
---@field scale_of? fun(data: table): number The scale that `context` found, which the bundle gets.

---What a scenario file returns.
---@class benchbox.Scenario
---@field internals? benchbox.ScenarioInternals Not for a file.
---@field queries benchbox.SqlPaths|benchbox.Query[]|fun(ctx: benchbox.Context): benchbox.SqlPaths|benchbox.Query[], fun(queries: benchbox.Query[])?
---@field name? string
---@field title? string
---@field description? string
---@field tags? table<string, string|number|boolean>
---@field scale? number
---@field options? table<string, string|number|boolean|benchbox.OptionSpec>
---@field platform_options? table<string, table<string, any>> By platform.
---@field setup? benchbox.Hook
---@field context? benchbox.Hook
---@field session? benchbox.Hook
---@field teardown? benchbox.Hook
---@field cold? benchbox.Hook With --cold: empties caches before each query.
---@field stream? fun(ctx: benchbox.Context): { id: string|integer, sql?: string }[] What a connection runs under load, instead of the mix.
---@field warmup? integer|string
---@field iterations? integer
---@field load? benchbox.LoadSpec|fun(ctx: benchbox.Context): benchbox.LoadSpec?
---@field thresholds? table<string, table<string, number>>|fun(ctx: benchbox.Context): table?
---@field events? benchbox.Event[]|fun(ctx: benchbox.Context): benchbox.Event[]?
---@field targets? table<string, string|{ platform?: string, profile?: string, options?: table }> Further servers.
---@field metrics? table<string, benchbox.MetricSpec>
---@field verify? fun(db: benchbox.Db, ctx: benchbox.Context): any, string? False and the reason, if the data is wrong.
---@field notes? fun(result: benchbox.HookResult, ctx: benchbox.Context): string[]? Lines for the summary.
---@field export? fun(result: benchbox.HookResult, ctx: benchbox.Context) Runs after the bundle is written.
---@field variants? benchbox.Variant[]
---@field probe? benchbox.ProbeSpec
---@field allow_errors? benchbox.ErrorClass[]

local SCENARIO = {
  queries = "name|table|function",
  name = "name",
  title = "name",
  description = "string",
  tags = "table",
  scale = "positive",
  options = "table",
  platform_options = "table",
  setup = "function",
  context = "function",
  session = "function",
  teardown = "function",
  cold = "function",
  stream = "function",
  warmup = "count|duration",
  iterations = "positive_count",
  load = "table|function",
  thresholds = "table|function",
  events = "list|function",
  targets = "table",
  metrics = "table",
  verify = "function",
  notes = "function",
  export = "function",
  variants = "list",
  probe = "table",
  allow_errors = "list",
}
local QUERY = {
  id = "name|count",
  sql = "name|table",
  params = "function|table",
  run = "function",
  before = "function",
  after = "function",
  expect = "table",
  read_only = "boolean",
  weight = "amount",
  on = "name",
  allow_errors = "list",
}
local EXPECT =
  { rows = "count", value = "any", values = "list", any_order = "boolean", tolerance = "amount", check = "function" }
local VARIANT = { name = "name", options = "table", session = "function", setup = "function", teardown = "function" }

---@param place benchbox.Place
---@param classes? any[]
local function check_error_classes(place, classes)
  for _, class in ipairs(classes or {}) do
    if not tables.find(errors.CLASSES, class) then
      place:at("allow_errors"):refuse("unknown error class '%s'; %s", class, suggest.hint(class, errors.CLASSES))
    end
  end
end

---A name that is not built in may be a user's adapter, so only a near miss is taken for a slip.
---@param place benchbox.Place
---@param by_platform table
---@param kinds string
---@param lineage string[]
local function check_platform_keys(place, by_platform, kinds, lineage)
  local known = { "default", table.unpack(adapters.names()) }
  for _, name in ipairs(tables.sorted_keys(by_platform)) do
    if type(name) ~= "string" then place:refuse("each entry here needs a platform's name as its key") end
    local complaint = validate.mismatch(by_platform[name], kinds)
    if complaint then place:at(name):refuse("the entry for '%s' %s", name, complaint) end
    if not tables.find(known, name) and not tables.find(lineage, name) then
      local meant = adapters.name_for(name) ~= name and adapters.name_for(name) or suggest.nearest(name, known)
      if meant then place:at(name):refuse("unknown platform '%s'; did you mean '%s'?", name, meant) end
    end
  end
end

---@param place benchbox.Place
---@param definition benchbox.Scenario
local function check_variants(place, definition)
  if #definition.variants < 2 then place:refuse("'variants' needs at least two entries to compare") end
  local seen = {}
  for index, variant in ipairs(definition.variants) do
    place:check(variant, VARIANT, "variant " .. index)
    if not variant.name or seen[variant.name] then place:refuse("variant %d needs a name of its own", index) end
    seen[variant.name] = true
    local specs, names = options.specs(definition), {}
    for name in pairs(specs) do
      names[name] = "any"
    end
    local label = ("the options of variant '%s'"):format(variant.name)
    place:check(variant.options or {}, names, label)
    for name, value in pairs(variant.options or {}) do
      local complaint = options.check_value(specs[name], value)
      if complaint then place:at(name):refuse("'%s' in %s %s", name, label, complaint) end
    end
  end
end

---@param place benchbox.Place
---@param probe benchbox.ProbeSpec
---@param label string
---@param fields table<string, string>
local function check_probe(place, probe, label, fields)
  place:check(probe, fields, label)
  if probe.statement and probe.run then place:at("run"):refuse("give %s 'statement' or 'run', not both", label) end
end

---Everything that does not depend on the platform.
---@param definition benchbox.Scenario
---@param source benchbox.Source
function form.check(definition, source)
  local top = places.top(source)
  top:check(definition, SCENARIO, "the scenario")
  if not definition.queries then top:refuse("the scenario has no 'queries'") end
  if type(definition.warmup) == "number" and validate.mismatch(definition.warmup, "count") then
    top:at("warmup"):refuse("'warmup' is a whole number of passes, or a duration such as \"5s\"")
  end
  for name, written in pairs(definition.options or {}) do
    local complaint = options.check(name, written)
    if complaint then top:at("options"):at(name):refuse("%s", complaint) end
  end
  for name, value in pairs(definition.tags or {}) do
    if type(name) ~= "string" then top:at("tags"):refuse('each tag needs a name: tags = { branch = "main" }') end
    local complaint = validate.mismatch(value, "string|number|boolean")
    if complaint then top:at("tags"):at(name):refuse("the tag '%s' %s", name, complaint) end
  end
  check_error_classes(top, definition.allow_errors)
  traffic.check(definition, source)
  if definition.variants then check_variants(top:at("variants"), definition) end
  if definition.probe then
    local place = top:at("probe")
    check_probe(place, definition.probe, "the probe", tables.merge(adapters.PROBE_FIELDS, { platforms = "table" }))
    for name, probe in pairs(definition.probe.platforms or {}) do
      check_probe(place:at(name), probe, ("the probe for '%s'"):format(name), adapters.PROBE_FIELDS)
    end
  end
  for name, given in pairs(definition.platform_options or {}) do
    if type(given) ~= "table" then
      top:at("platform_options"):at(name):refuse("platform_options go by platform: postgres = { ... }")
    end
  end
end

---@param place benchbox.Place
---@param query benchbox.Query
---@param label string
---@param by_target benchbox.AdaptersByTarget
local function check_query(place, query, label, by_target)
  place:check(query, tables.merge(QUERY, traffic.PAUSE_FIELDS), label)
  traffic.check_pauses(place, query, label)
  traffic.require_known(place, label, "target", query.on, tables.sorted_keys(by_target.others))
  local lineage = (by_target.others[query.on] or by_target.own).lineage
  if not query.id then place:refuse("%s needs an 'id'", label) end
  if (query.sql == nil) == (query.run == nil) then place:refuse("%s needs either 'sql' or 'run'", label) end
  if query.run and type(query.params) == "function" then
    place:at("params"):refuse("%s has 'params', which only go with 'sql' unless they are a file", label)
  end
  check_error_classes(place, query.allow_errors)
  local sql, expect = query.sql, query.expect
  if type(sql) == "table" then
    check_platform_keys(place:at("sql"), sql, "name", lineage)
    if not (adapters.pick(sql, lineage) or sql.default) then
      place:at("sql"):refuse("%s has no SQL for %s, and no 'default'", label, lineage[1])
    end
  end
  if not expect then return end
  place = place:at("expect")
  place:check(expect, EXPECT, "the expectation of " .. label)
  local checks_values = expect.value ~= nil or expect.values or expect.check
  if not (checks_values or expect.rows) then place:refuse("the expectation of %s checks nothing", label) end
  if query.run and checks_values then place:refuse("a 'run' hook checks its own values, with assert") end
  for _, row in ipairs(expect.values or {}) do
    if not tables.is_list(row) then
      place:at("values"):refuse("'values' is a list of rows, with benchbox.null for NULL")
    end
  end
end

---@param by_platform table Of paths, or of lists of them.
---@param source benchbox.Source
---@param lineage string[]
function form.check_paths(by_platform, source, lineage)
  local place = places.top(source):at("queries")
  check_platform_keys(place, by_platform, "name|list", lineage)
  for _, given in pairs(by_platform) do
    for index = 1, type(given) == "table" and math.max(#given, 1) or 0 do
      if type(given[index]) ~= "string" or not given[index]:find("[./]") then
        place:refuse("a list holds either queries, as in { id = ..., sql = ... }, or the paths of SQL files")
      end
    end
  end
  if not (adapters.pick(by_platform, lineage) or by_platform.default) then
    place:refuse("'queries' has no files for %s, and no 'default'", lineage[1])
  end
end

---@param queries any
---@param definition benchbox.Scenario
---@param source benchbox.Source
---@param by_target benchbox.AdaptersByTarget
function form.check_queries(queries, definition, source, by_target)
  local top, lineage = places.top(source), by_target.own.lineage
  local place = top:at("queries")
  if not tables.is_list(queries) or #queries == 0 then
    place:refuse("'queries' must be a list of at least one query")
  end
  local seen = {}
  for index, query in ipairs(queries) do
    local id = type(query) == "table" and query.id and tostring(query.id)
    local here = place:at(nil, id and "id%s*=%s*[\"']?" .. strings.as_pattern(id) .. "%f[^%w_]" or nil)
    check_query(here, query, id and ("query '%s'"):format(id) or "query " .. index, by_target)
    if seen[id] then here:refuse("two queries have the id '%s'", id) end
    seen[tostring(id)] = true
  end
  check_platform_keys(top:at("probe"), definition.probe and definition.probe.platforms or {}, "table", lineage)
  check_platform_keys(top:at("platform_options"), definition.platform_options or {}, "table", lineage)
end

return form
