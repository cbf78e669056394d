---The method by which a data set makes, loads, indexes and analyzes its tables, and completes its receipt.
local clock = require("benchbox.clock")
local parts = require("benchbox.db.parts")
local receipt = require("benchbox.db.dataset_receipt")
local reuse = require("benchbox.db.dataset_reuse")
local session_of = require("benchbox.db.session_of")
local tables = require("benchbox.util.tables")

---@class benchbox.Dataset
local Dataset = {}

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

---@private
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
      stamp = reuse.stamp_of(db, source)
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

return Dataset
