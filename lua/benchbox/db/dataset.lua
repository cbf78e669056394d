---Tables that a scenario keeps in a schema of its own, and reuses from run to run.
local errors = require("benchbox.util.errors")
local fill = require("benchbox.db.dataset_fill")
local indexes = require("benchbox.db.dataset_indexes")
local loads = require("benchbox.db.loads")
local protect = require("benchbox.util.protect")
local receipt = require("benchbox.db.dataset_receipt")
local reuse = require("benchbox.db.dataset_reuse")
local session_of = require("benchbox.db.session_of")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")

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
---@field private name string
---@field private tables benchbox.DatasetTable[]
---@field private rows benchbox.RowsOf Gives what db:load takes; nil for an empty table.
---@field private depends_on? fun(ctx: benchbox.Context): table All that the rows depend on, beside the scale and their code.
---@field private designs? benchbox.Designs With it, even empty, the option `indexes` chooses a design.
---@field private default_design? table<string, string> By platform.
local Dataset = tables.merge(reuse.methods, fill)
Dataset.__index = Dataset
-- Keeps our methods out of the digest of a `rows` that uses another data set, so that a new release reloads nothing.
Dataset.__metatable = "benchbox.Dataset"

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

---@private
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

---@private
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

---@private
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
    reuse.claim_tables(db, schema, self.tables, present, claims, present[RECEIPT.name] and not is_shared)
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
