---Tables that a scenario keeps in a schema of its own, and reuses from run to run.
local bulk = require("benchbox.db.bulk")
local clock = require("benchbox.clock")
local data_files = require("benchbox.input.data_files")
local errors = require("benchbox.util.errors")
local fs = require("benchbox.fs")
local indexes = require("benchbox.db.dataset_indexes")
local loads = require("benchbox.db.loads")
local parts = require("benchbox.db.parts")
local random = require("benchbox.random")
local protect = require("benchbox.util.protect")
local receipt = require("benchbox.db.dataset_receipt")
local session_of = require("benchbox.db.session_of")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")
local value_digest = require("benchbox.util.value_digest")

local dataset = {}

---For a scenario's `options.schema`.
---@type benchbox.OptionSpec
dataset.SCHEMA_OPTION = { type = "string", identifying = "schema", help = "Where its tables are kept." }

---For the `options.indexes` of a scenario whose data set has `designs`.
---@param designs? benchbox.Designs
---@return benchbox.OptionSpec
function dataset.indexes_option(designs)
  local help = "The tables' keys and indexes; unless given, what suits the platform."
  return { type = "string", choices = indexes.names(designs), help = help }
end

local RECEIPT = receipt.TABLE

---@class benchbox.DatasetTable: benchbox.TableSpec
---@field key_unique_from_scale? number Below this scale the key may repeat, and is a plain index.
---@field create? fun(db: benchbox.Db, schema: string) Makes the table, in the platform's place.
---@field definition? string What it is made from, where the scenario's own text does not say.
---@field grows? boolean The queries add or remove rows, so its count says nothing about the load.
---@field parts? integer|fun(ctx: benchbox.Context): number `rows` is asked for each, maybe on another thread.

---@class benchbox.Dataset
---@field package name string
---@field package tables benchbox.DatasetTable[]
---@field package rows benchbox.RowsOf Gives what db:load takes; nil for an empty table.
---@field package depends_on? fun(ctx: benchbox.Context): table All that the rows depend on, beside the scale and their code.
---@field package designs? benchbox.Designs With it, even empty, the option `indexes` chooses a design.
---@field package default_design? table<string, string> By platform.
local Dataset = {}
Dataset.__index = Dataset

---By name; false where several have it.
---@type table<string, benchbox.RowsOf|false>
local defined = {}

---@param definition { name: string, tables: benchbox.DatasetTable[], rows: benchbox.RowsOf, depends_on?: (fun(ctx: benchbox.Context): table), designs?: benchbox.Designs, default_design?: table<string, string> }
---@return benchbox.Dataset
function dataset.define(definition)
  if definition.name then defined[definition.name] = defined[definition.name] == nil and definition.rows end
  return setmetatable(definition, Dataset) --[[@as benchbox.Dataset]]
end

---Internal: for a thread that has loaded the scenario once.
---@param name string
---@return benchbox.RowsOf?
function dataset.rows_of(name) return defined[name] or nil end

---@param list string Such as "id integer, price decimal(15,2)".
---@return { name: string, type: string }[]
function dataset.columns(list)
  local columns = {}
  for name, kind in (list .. ", "):gmatch("([%w_]+) (%S+), ") do
    columns[#columns + 1] = { name = name, type = kind }
  end
  return columns
end

---@package
---@param scale number
---@return string
function Dataset:usual_schema(scale) return (("benchbox_%s_sf%.10g"):format(self.name, scale):gsub("[^%w_]", "_")) end

---@param ctx benchbox.Context
---@return string
function Dataset:schema(ctx) return ctx.options.schema or self:usual_schema(ctx.scale) end

---Replaces each `{name}` with that table's qualified name.
---@param ctx benchbox.Context
---@param text string
---@return string
function Dataset:sql(ctx, text)
  local schema = self:schema(ctx)
  return (text:gsub("{([%w_]+)}", function(name) return ctx.dialect.qualify(schema, name) end))
end

---@class benchbox.DatasetOrigin
---@field mark string The receipt's row for it.
---@field is_fixed boolean The schema's name alone decides the rows.

---As it was at the hook's first data set: that one draws from the generator when it is loaded, and not when it is reused.
---@type table<benchbox.Context, benchbox.Random>
local first_generator = setmetatable({}, { __mode = "k" })

---@package
---@param db benchbox.Db
---@param ctx benchbox.Context
---@return benchbox.DatasetOrigin
function Dataset:origin(db, ctx)
  local declared = self.depends_on and self.depends_on(ctx)
  if not first_generator[ctx] then
    first_generator[ctx] = random.new()
    first_generator[ctx]:copy_from(ctx.random)
  end
  local options = tables.merge(ctx.options)
  if self.designs then options.indexes = nil end
  local inputs = declared or { options, first_generator[ctx] }
  local mark = "#" .. value_digest({ self.tables, self.rows, ctx.scale + 0.0, inputs }, self, ctx, db)
  local names_scale = self:schema(ctx) == self:usual_schema(ctx.scale)
  return { mark = mark, is_fixed = names_scale and declared ~= nil and next(declared) == nil }
end

---@param value any
---@return integer stamp Fits the receipt's `row_count`, even where that is read as a float.
local function stamp_of_value(value) return tonumber(value_digest(value):sub(1, 12), 16) end

---@param db benchbox.Db
---@param source any
---@return integer? stamp Changes with the files, if the source is a file, a folder or a glob.
local function stamp_of(db, source)
  if type(source) ~= "string" then return nil end
  local marks = { source }
  for _, path in ipairs(data_files.list(session_of(db).folder, source) or {}) do
    local facts = fs.stat(path) or {}
    marks[#marks + 1] = facts.size
    marks[#marks + 1] = facts.modified_ns
  end
  return stamp_of_value(marks)
end

---@package
---@param db benchbox.Db
---@param ctx benchbox.Context
---@param spec benchbox.DatasetTable
---@return integer? stamp Changes with the table's files, if it has any.
function Dataset:stamp(db, ctx, spec)
  if not spec.parts then return stamp_of(db, self.rows(spec.name, ctx)) end
  local stamp
  for _, part in ipairs(parts.of(spec, ctx, spec.name)) do
    local source = parts.source(self.rows, ctx, part)
    local own = stamp_of(db, source)
    if type(source) == "table" and source.close then source:close() end
    stamp = own and own ~ (stamp or 0) or stamp
  end
  return stamp
end

---@param columns { name: string }[]
---@return integer
local function stamp_of_columns(columns)
  return stamp_of_value(tables.map(columns, function(column) return (column.name:lower():gsub("%W", "")) end))
end

---@param db benchbox.Db
---@param name string As it is written in SQL.
---@param claim? integer
---@return boolean
local function is_claimed(db, name, claim)
  if not claim or claim == receipt.ANY_COLUMNS then return claim ~= nil end
  local columns = bulk.table_columns(db, name)
  return not columns[1] or stamp_of_columns(columns) == claim -- An adapter need not describe an empty result.
end

---@param db benchbox.Db
---@param schema string
---@return table<string, boolean> present By name, in lower case.
local function tables_in(db, schema)
  local present = {}
  for _, name in ipairs(db.dialect.list_tables(db, schema)) do
    present[name:lower()] = true
  end
  return present
end

---@package
---@param db benchbox.Db
---@param ctx benchbox.Context
---@param notes table<string, integer>
---@return benchbox.IndexedTables
function Dataset:indexed(db, ctx, notes)
  local schema, designs = self:schema(ctx), self.designs or {}
  return indexes.of({
    db = db,
    schema = schema,
    declared = self.tables,
    designs = designs,
    scale = ctx.scale,
    notes = notes,
  })
end

---@package
---@param db benchbox.Db
---@param asked? any
---@return string? design Nil for what the platform makes of the tables as they are declared.
function Dataset:design(db, asked)
  if not self.designs then return nil end
  if asked and not db.dialect.indexes then
    errors.raise("unsupported", "%s has no choice of indexes; leave out the option 'indexes'", db.platform)
  end
  local design = asked or db.dialect.indexes and (self.default_design or {})[db.platform] or nil
  if design and not tables.find(indexes.names(self.designs), design) then
    errors.fault("the data set '%s' has no design '%s'", self.name, design)
  end
  return design
end

---@package
---@param db benchbox.Db
---@param ctx benchbox.Context
---@param origin benchbox.DatasetOrigin
---@param present table<string, boolean>
---@param recorded table<string, integer>
---@return table<string, { rows: integer }>? counts Nil unless the earlier load is complete, unchanged and of this data.
---@return string? reason For loading a complete one anew.
function Dataset:earlier_load(db, ctx, origin, present, recorded)
  local schema, counts, is_marked = self:schema(ctx), {}, false
  for name in pairs(recorded) do
    is_marked = is_marked or name:sub(1, 1) == "#"
  end
  if not next(recorded) then return nil end
  if is_marked and not recorded[origin.mark] then return nil, "it was made from another definition, options or seed" end
  if not is_marked and not origin.is_fixed then
    return nil, "it does not say which options and seed it was made from"
  end
  for _, spec in ipairs(self.tables) do
    if not (present[spec.name] and recorded[spec.name]) then return nil end
    local stamp = recorded[receipt.stamp_of(spec.name)]
    if stamp and stamp ~= self:stamp(db, ctx, spec) then return nil, "a file of it has changed" end
    local count = math.tointeger(tonumber(db:value("SELECT count(*) FROM " .. db.dialect.qualify(schema, spec.name))))
    if count ~= recorded[spec.name] and not spec.grows then return nil end
    counts[spec.name] = { rows = count, initial_rows = recorded[spec.name] }
  end
  return counts
end

---@param db benchbox.Db
---@param step? fun(db: benchbox.Db, schema: string, spec: benchbox.TableSpec)
---@param verb string
---@param schema string
---@param specs benchbox.TableSpec[]
---@return integer? elapsed_ns
local function for_each_table(db, step, verb, schema, specs)
  if not step then return nil end
  local started_ns = clock.now_ns()
  for _, spec in ipairs(specs) do
    if db.on_progress then db.on_progress(verb .. " " .. spec.name) end
    step(db, schema, spec)
  end
  return clock.now_ns() - started_ns
end

---The sum of the bundle's phases of loading, indexing and analyzing, so that every run gives one figure for it.
---@param loaded table<string, { ns?: integer }>
---@param ledger { index_ns?: integer, statistics_ns?: integer }
---@return integer? us Nil if no rows were sent.
local function load_time_us(loaded, ledger)
  local load_ns
  for _, entry in pairs(loaded) do
    load_ns = entry.ns and (load_ns or 0) + entry.ns or load_ns
  end
  return load_ns and math.floor((load_ns + (ledger.index_ns or 0) + (ledger.statistics_ns or 0)) / 1000)
end

---@package
---@param db benchbox.Db
---@param ctx benchbox.Context
---@param schema string
---@param mark string
---@param design? string
function Dataset:fill(db, ctx, schema, mark, design)
  local rows, in_parts = { { mark, 0 } }, {}
  local dialect, ledger, loaded, specs = db.dialect, session_of(db).ledger, {}, {}
  local indexed = self:indexed(db, ctx, {})
  for index, spec in ipairs(self.tables) do
    specs[index] = indexed:spec_under(spec, design or "all")
    indexed:create(spec, design or "all")
    local name = dialect.qualify(schema, spec.name)
    local stamp
    if spec.parts then
      local own = parts.of(spec, ctx, name)
      tables.append(in_parts, own)
      stamp = self:stamp(db, ctx, spec)
    else
      local source, options = self.rows(spec.name, ctx)
      stamp = stamp_of(db, source)
      if source then db:load(name, source, options) end
    end
    rows[#rows + 1] = stamp and { receipt.stamp_of(spec.name), stamp }
  end
  parts.load(db, self, ctx, in_parts)
  for _, spec in ipairs(specs) do
    loaded[spec.name] = ledger.tables[dialect.qualify(schema, spec.name)] or { rows = 0 }
    rows[#rows + 1] = { spec.name, loaded[spec.name].rows }
  end
  local function finish(step, verb)
    local step_started_ns, steps = clock.now_ns(), {}
    for index, spec in ipairs(dialect[step] and in_parts[2] and specs or {}) do
      local plain = { name = spec.name, columns = spec.columns, key = spec.key, indexes = spec.indexes }
      steps[index] = { step = step, schema = schema, spec = plain }
    end
    if parts.share_steps(db, self, ctx, steps) then return clock.now_ns() - step_started_ns end
    return for_each_table(db, dialect[step], verb, schema, specs)
  end
  ledger.index_ns = finish("index", "indexing")
  if design and design ~= "none" and not (dialect.index or dialect.indexes.sort_key_only) then
    local function add(_, _, spec) indexed:add_missing(spec, design) end
    ledger.index_ns = for_each_table(db, add, "indexing", schema, self.tables)
  end
  ledger.statistics_ns = finish("analyze", "analyzing")
  -- A later run would pass a time by INSERT off as that of the bulk path.
  local elapsed_us = not ledger.by_insert and load_time_us(loaded, ledger) or nil
  rows[#rows + 1] = elapsed_us and { receipt.LOAD_TIME, elapsed_us }
  for _, note in ipairs(indexed:notes_of_load(design or "all")) do
    rows[#rows + 1] = note
  end
  receipt.add(db, schema, rows)
  ledger.tables, ledger.first_load_ms = loaded, elapsed_us and elapsed_us / 1000
end

---@param db benchbox.Db
---@param schema string
local function start_schema(db, schema)
  local ok, problem = protect.call(function()
    db.dialect.create_schema(db, schema)
    db.dialect.create_table(db, schema, RECEIPT)
  end)
  if ok then return end
  if problem.class == "permission" then
    local advice = "cannot make tables in the schema %s: %s; or name one that you own, with --set schema=NAME"
    problem.message = advice:format(schema, problem.message)
  end
  error(problem)
end

---Loads the tables, unless a complete load of the same data is there. A table that this did not make is never touched.
---@param db benchbox.Db
---@param ctx benchbox.Context
function Dataset:build(db, ctx)
  local dialect, schema, session = db.dialect, self:schema(ctx), session_of(db)
  -- Tables are looked up by it as it is, so with capitals a load might never be found again.
  if not schema:find("^[a-z_][a-z0-9_]*$") then
    terminal.report("warning", "a schema's name should have only lower-case letters, digits and _")
  end
  for _, spec in ipairs(self.tables) do
    if type(spec.definition) == "string" then loads.note_script(session.ledger, spec.definition) end
  end
  local design = self:design(db, ctx.options.indexes)
  session.ledger.schema = schema
  dialect.exclusively(db, schema, function()
    local present, origin = tables_in(db, schema), self:origin(db, ctx)
    local earlier = present[RECEIPT.name] and receipt.read(db, schema) or receipt.empty()
    local claims, load_us = earlier.claims, earlier.notes[receipt.LOAD_TIME]
    local is_shared = schema ~= self:usual_schema(ctx.scale)
    local owns_all = present[RECEIPT.name] and not is_shared
    for _, spec in ipairs(self.tables) do
      local name, claim = dialect.qualify(schema, spec.name), receipt.claim_of(spec.name)
      if present[spec.name] and not (owns_all or is_claimed(db, name, claims[claim])) then
        errors.raise("other", "%s exists, but benchbox did not make it; rename it or use another database", name)
      end
      claims[claim] = stamp_of_columns(spec.columns)
    end
    local counts, reason = self:earlier_load(db, ctx, origin, present, earlier.recorded)
    if counts then
      local indexed = self:indexed(db, ctx, earlier.notes)
      if ctx.options.indexes and self.designs then
        indexed:change_to(design)
      else
        indexed:change_if_allowed(design)
      end
      session.ledger.tables, session.ledger.reused = counts, true
      -- The load of another design, with fewer indexes say, would flatter this one.
      session.ledger.first_load_ms = load_us and not indexed:was_changed() and load_us / 1000 or nil
      return
    end
    if reason then terminal.report("warning", ("%s is loaded anew, as %s"):format(schema, reason)) end
    if session.confirm_load then session.confirm_load(schema) end
    for _, spec in ipairs(self.tables) do
      if present[spec.name] then dialect.drop_table(db, schema, spec.name) end
    end
    if present[RECEIPT.name] then dialect.drop_table(db, schema, RECEIPT.name) end
    start_schema(db, schema)
    if is_shared then
      receipt.add(db, schema, tables.map(tables.sorted_keys(claims), function(key) return { key, claims[key] } end))
    end
    self:fill(db, ctx, schema, origin.mark, design)
  end)
  self:check_indexes(db, ctx)
end

---Records the design that is in force, and raises if it is not the one asked for. `build` does this; call it from the
---`context` hook too, for a run without set-up and for sides that share a database.
---@param db benchbox.Db
---@param ctx benchbox.Context
function Dataset:check_indexes(db, ctx)
  local session, schema = session_of(db), self:schema(ctx)
  local options = tables.merge(ctx.options, session.variant_options)
  local asked = self.designs and options.indexes
  asked = asked and self:design(db, asked)
  session.ledger.schema = schema
  if not (self.designs and db.dialect.indexes and tables_in(db, schema)[RECEIPT.name]) then return end
  session.ledger.index_design = self:indexed(db, ctx, receipt.read(db, schema).notes):in_force(asked)
end

return dataset
