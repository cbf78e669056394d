---Index designs: which keys and indexes a data set's tables have, and changing them while the rows stay.
local clock = require("benchbox.clock")
local errors = require("benchbox.util.errors")
local protect = require("benchbox.util.protect")
local receipt = require("benchbox.db.dataset_receipt")
local session_of = require("benchbox.db.session_of")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")
local value_digest = require("benchbox.util.value_digest")

local indexes = {}

local STANDARD_DESIGNS = { "none", "keys", "all" }

---A note that is odd from before a change until the statistics have followed it.
local CHANGING <const> = "^changing"

local READ_ONLY_SQLSTATE <const> = "25006"

---@alias benchbox.Designs table<string, table<string, string[][]>> By name and table: the indexes beside the keys.

---The tables of one data set in one database.
---@class benchbox.IndexedTables
---@field db benchbox.Db
---@field schema string
---@field declared benchbox.DatasetTable[]
---@field designs benchbox.Designs
---@field scale number
---@field notes table<string, integer> The receipt's.
local Tables = {}
Tables.__index = Tables

---@param designs? benchbox.Designs
---@return string[]
function indexes.names(designs)
  local own = tables.sorted_keys(designs or {})
  return tables.append(tables.merge(STANDARD_DESIGNS), own)
end

---@param fields { db: benchbox.Db, schema: string, declared: benchbox.DatasetTable[], designs: benchbox.Designs, scale: number, notes: table }
---@return benchbox.IndexedTables
function indexes.of(fields) return setmetatable(fields, Tables) end

---@param declared benchbox.DatasetTable
---@param design string
---@return benchbox.TableSpec
function Tables:spec_under(declared, design)
  local spec = tables.merge(declared)
  if design ~= "all" then spec.indexes = (self.designs[design] or {})[spec.name] end
  if design == "none" then spec.key = nil end
  if spec.key and self.scale < (declared.key_unique_from_scale or 0) then
    spec.key, spec.indexes = nil, { spec.key, table.unpack(spec.indexes or {}) }
  end
  return spec
end

---@param table_name string
---@param index benchbox.Index
---@return string note Its name in the receipt.
local function id_of(table_name, index)
  return "^" .. value_digest({ table_name, table.concat(index.columns, ","):lower() })
end

---@param declared benchbox.DatasetTable
---@param design string
---@return benchbox.Index[] As many as the platform has a use for, with the key first.
function Tables:wanted(declared, design)
  local spec = self:spec_under(declared, design)
  local list = { spec.key and { columns = spec.key, is_key = true } or nil }
  for _, columns in ipairs(spec.indexes or {}) do
    list[#list + 1] = { columns = columns }
  end
  if not self.db.dialect.indexes.sort_key_only then return list end
  return { design ~= "none" and declared.key and { columns = declared.key, is_key = true } or list[1] }
end

---@param declared benchbox.DatasetTable
---@param design string
---@return table<string, benchbox.Index>
function Tables:wanted_by_id(declared, design)
  local by_id = {}
  for _, index in ipairs(self:wanted(declared, design)) do
    by_id[id_of(declared.name, index)] = index
  end
  return by_id
end

---Odd while the index is ours. A load that says nothing of one, as 0.1.0's, made those that the table declares.
---@param declared benchbox.DatasetTable
---@param id string
---@return integer
function Tables:claim(declared, id) return self.notes[id] or self:wanted_by_id(declared, "all")[id] and 1 or 0 end

---@param name string
---@param number integer
function Tables:note(name, number)
  receipt.add(self.db, self.schema, { { name, number } })
  self.notes[name] = number
end

---@param declared benchbox.DatasetTable
---@return benchbox.Index[]
function Tables:present(declared) return self.db.dialect.indexes.list(self.db, self.schema, declared.name) end

---@param design string
---@return any[][] rows For the receipt of a new load: where it differs from what a silent one is taken to have made.
function Tables:notes_of_load(design)
  local rows = {}
  for _, declared in ipairs(self.db.dialect.indexes and self.declared or {}) do
    local usual, made = self:wanted_by_id(declared, "all"), self:wanted_by_id(declared, design)
    for _, id in ipairs(tables.sorted_keys(tables.merge(usual, made))) do
      if not (usual[id] and made[id]) then rows[#rows + 1] = { id, made[id] and 1 or 2 } end
    end
  end
  return rows
end

---@param declared benchbox.DatasetTable
---@param design string
---@return benchbox.Index[] missing
---@return benchbox.Index[] unwanted Only ours.
function Tables:differences(declared, design)
  local wanted, seen, ours, unwanted = self:wanted_by_id(declared, design), {}, {}, {}
  for _, index in ipairs(self:present(declared)) do
    local id = id_of(declared.name, index)
    if index.has_our_name and not ours[id] and self:claim(declared, id) % 2 == 1 then
      ours[id], unwanted[#unwanted + 1] = true, not wanted[id] and index or nil
    end
    seen[id] = true
  end
  local function if_missing(index) return not seen[id_of(declared.name, index)] and index or nil end
  return tables.map(self:wanted(declared, design), if_missing), unwanted
end

---For a table of a load under way, whose receipt comes later.
---@param declared benchbox.DatasetTable
---@param design string
function Tables:add_missing(declared, design)
  for _, index in ipairs((self:differences(declared, design))) do
    self.db.dialect.indexes.add(self.db, self.schema, declared, index)
  end
end

---Some platforms store rows by their key, and take a table that has none for one whose columns may be NULL.
---@param declared benchbox.DatasetTable
---@param design string
function Tables:create(declared, design)
  local db, sorts = self.db, self.db.dialect.indexes and self.db.dialect.indexes.sort_key_only
  local create = declared.create or db.dialect.create_table
  create(db, self.schema, self:spec_under(declared, sorts and "all" or design))
  if sorts and next(self:wanted_by_id(declared, design)) ~= next(self:wanted_by_id(declared, "all")) then
    for _, index in ipairs(select(2, self:differences(declared, design))) do
      db.dialect.indexes.drop(db, self.schema, declared, index)
    end
    self:add_missing(declared, design)
  end
end

---@param self benchbox.IndexedTables
---@return boolean
local function is_changing(self) return (self.notes[CHANGING] or 0) % 2 == 1 end

---@return boolean changed Since the load.
function Tables:was_changed() return self.notes[CHANGING] ~= nil end

---Claims an index before it is made and gives it up after it is dropped, so that any step may be the last.
---@param self benchbox.IndexedTables
---@param declared benchbox.DatasetTable
---@param design string
---@return boolean changed
local function change_table(self, declared, design)
  local db, missing, unwanted = self.db, self:differences(declared, design)
  if missing[1] or unwanted[1] then
    if not is_changing(self) then self:note(CHANGING, (self.notes[CHANGING] or 0) + 1) end
    if db.on_progress then db.on_progress("indexing " .. declared.name) end
  end
  for _, index in ipairs(unwanted) do
    db.dialect.indexes.drop(db, self.schema, declared, index)
    local id = id_of(declared.name, index)
    self:note(id, self:claim(declared, id) + 1)
  end
  for _, index in ipairs(missing) do
    local id = id_of(declared.name, index)
    local claim = self:claim(declared, id)
    if claim % 2 == 0 then self:note(id, claim + 1) end
    db.dialect.indexes.add(db, self.schema, declared, index)
  end
  return (missing[1] or unwanted[1]) ~= nil
end

---Gives a complete load the design, and enters in the ledger what that took.
---@param design? string Without one, it only completes the statistics of a change that was cut short.
function Tables:change_to(design)
  local db, was_cut_short, started_ns = self.db, is_changing(self), clock.now_ns()
  local stale = tables.map(
    self.declared,
    function(declared) return (design and change_table(self, declared, design) or was_cut_short) and declared or nil end
  )
  if not stale[1] then return end
  local ledger, indexed_ns = session_of(db).ledger, clock.now_ns()
  for _, declared in ipairs(db.dialect.analyze and stale or {}) do
    if db.on_progress then db.on_progress("analyzing " .. declared.name) end
    db.dialect.analyze(db, self.schema, self:spec_under(declared, design or "all"))
  end
  ledger.index_ns, ledger.statistics_ns =
    indexed_ns - started_ns, db.dialect.analyze and clock.now_ns() - indexed_ns or nil
  self:note(CHANGING, self.notes[CHANGING] + 1)
end

---For a design that nobody asked for: whoever may only read the tables can still measure them as they are.
---@param design? string
function Tables:change_if_allowed(design)
  local ok, problem = protect.call(self.change_to, self, design)
  if ok then return end
  if problem.class ~= "permission" and problem.code ~= READ_ONLY_SQLSTATE then error(problem) end
  terminal.report("warning", ("the indexes of %s stay as they are: %s"):format(self.schema, problem.message))
end

---@param design string
---@param present table<string, benchbox.Index[]> By table.
---@return integer? others How many indexes there are beside the design's; nil if one of those is missing.
function Tables:count_beyond(design, present)
  local others = 0
  for _, declared in ipairs(self.declared) do
    local missing = self:wanted_by_id(declared, design)
    for _, index in ipairs(present[declared.name]) do
      local id = id_of(declared.name, index)
      others, missing[id] = others + (missing[id] and 0 or 1), nil
    end
    if next(missing) then return nil end
  end
  return others
end

---Names what the platform's catalog shows: the fullest design that is all there, and of equal ones the first.
---@param asked? string Raises unless it is all there, and nothing else of ours is.
---@return string design Such as "keys", or "keys and 2 more".
function Tables:observe(asked)
  local present = {}
  for _, declared in ipairs(self.declared) do
    present[declared.name] = self:present(declared)
  end
  local best, fewest = "none", math.maxinteger
  for _, design in ipairs(indexes.names(self.designs)) do
    local others = self:count_beyond(design, present)
    if others and others < fewest then
      best, fewest = design, others
    end
  end
  local found = fewest > 0 and ("%s and %d more"):format(best, fewest) or best
  for _, declared in ipairs(asked and self.declared or {}) do
    local missing, unwanted = self:differences(declared, asked --[[@as string]])
    if missing[1] or unwanted[1] then
      local text = "%s has the indexes '%s', not '%s'; only set-up changes them, and once for all sides on one database"
      errors.raise("other", text, self.schema, found, asked)
    end
  end
  if is_changing(self) then
    terminal.report("warning", ("a change of the indexes of %s was cut short; run set-up again"):format(self.schema))
  end
  return found
end

---@param asked? string
---@return string? design Nil where the platform cannot tell.
function Tables:in_force(asked)
  if asked then return self:observe(asked) end
  local ok, found = protect.call(self.observe, self)
  return ok and found or nil -- An adapter may have inherited its way of listing them from another engine.
end

return indexes
