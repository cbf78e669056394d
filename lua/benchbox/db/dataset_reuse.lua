---Whether a data set's earlier load can be used again, and whether its tables are ours to replace.
local bulk = require("benchbox.db.bulk")
local data_files = require("benchbox.input.data_files")
local errors = require("benchbox.util.errors")
local fs = require("benchbox.fs")
local parts = require("benchbox.db.parts")
local random = require("benchbox.random")
local receipt = require("benchbox.db.dataset_receipt")
local session_of = require("benchbox.db.session_of")
local tables = require("benchbox.util.tables")
local value_digest = require("benchbox.util.value_digest")

---@class benchbox.Dataset
local Dataset = {}

local reuse = { methods = Dataset }

---@class benchbox.DatasetOrigin
---@field mark string The receipt's row for it.
---@field is_fixed boolean The schema's name alone decides the rows.

---As it was at the hook's first data set: that one draws from the generator when it is loaded, and not when it is reused.
---@type table<benchbox.Context, benchbox.Random>
local first_generator = setmetatable({}, { __mode = "k" })

---@private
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
function reuse.stamp_of(db, source)
  if type(source) ~= "string" then return nil end
  local marks = { source }
  for _, path in ipairs(data_files.list(session_of(db).folder, source) or {}) do
    local facts = fs.stat(path) or {}
    marks[#marks + 1] = facts.size
    marks[#marks + 1] = facts.modified_ns
  end
  return stamp_of_value(marks)
end

---@private
---@param db benchbox.Db
---@param ctx benchbox.Context
---@param spec benchbox.DatasetTable
---@return integer? stamp Changes with the table's files, if it has any.
function Dataset:stamp(db, ctx, spec)
  if not spec.parts then return reuse.stamp_of(db, self.rows(spec.name, ctx)) end
  local stamp
  for _, part in ipairs(parts.of(spec, ctx, spec.name)) do
    local source = parts.source(self.rows, ctx, part)
    local own = reuse.stamp_of(db, source)
    if type(source) == "table" and source.close then source:close() end
    stamp = own and own ~ (stamp or 0) or stamp
  end
  return stamp
end

---@private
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
    if not recorded[spec.name] then return nil end
    if not present[spec.name] then return nil, ("its table %s is gone"):format(spec.name) end
    local stamp = recorded[receipt.stamp_of(spec.name)]
    if stamp and stamp ~= self:stamp(db, ctx, spec) then return nil, "a file of it has changed" end
    local count = math.tointeger(tonumber(db:value("SELECT count(*) FROM " .. db.dialect.qualify(schema, spec.name))))
    if count ~= recorded[spec.name] and not spec.grows then
      return nil, ("its table %s has gained or lost rows"):format(spec.name)
    end
    counts[spec.name] = { rows = count, initial_rows = recorded[spec.name] }
  end
  return counts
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

---Raises if a table that is there may be someone else's.
---@param db benchbox.Db
---@param schema string
---@param specs benchbox.DatasetTable[]
---@param present table<string, boolean>
---@param claims table<string, integer> The receipt's. Gets one for each table.
---@param owns_all? boolean The schema is ours alone.
function reuse.claim_tables(db, schema, specs, present, claims, owns_all)
  for _, spec in ipairs(specs) do
    local name, claim = db.dialect.qualify(schema, spec.name), receipt.claim_of(spec.name)
    if present[spec.name] and not (owns_all or is_claimed(db, name, claims[claim])) then
      errors.raise("other", "%s exists, but benchbox did not make it; rename it or use another database", name)
    end
    claims[claim] = stamp_of_columns(spec.columns)
  end
end

return reuse
