---`params = { file = ... }`: the rows of a CSV file as the values of a query.
local csv = require("benchbox.csv")
local exit = require("benchbox.util.exit")
local null = require("benchbox.system").null
local paths = require("benchbox.util.paths")
local random = require("benchbox.random")
local sql = require("benchbox.sql")
local sql_text = require("benchbox.db.sql_text")
local suggest = require("benchbox.util.suggest")
local tables = require("benchbox.util.tables")
local validate = require("benchbox.util.validate")
local without_values = require("benchbox.util.without_values")

local params_file = {}

local ORDERS <const> = { "random", "cycle" }
local TYPES <const> = { "integer", "number", "boolean", "date", "timestamp", "text", "sql" }
local CSV_OPTIONS <const> = {
  delimiter = "string",
  header = "boolean",
  decimal = "string",
  null = "string|boolean",
  date_order = "string",
  quote = "string|boolean",
  escape = "string",
  encoding = "string",
}
local FIELDS <const> = tables.merge(CSV_OPTIONS, { file = "name", order = "name", types = "list" })
local NO_TYPES <const> = {}
local OFFSET_BYTES <const> = 5
local OFFSET <const> = "I" .. OFFSET_BYTES

---@class benchbox.ParamsFile: benchbox.DataOptions
---@field file string
---@field order? "random"|"cycle"
---@field types? (benchbox.ColumnKind|"sql")[]

---Two strings, however many rows there are: they are quick to send to a thread, and no work for the collector.
---@class benchbox.PackedRows
---@field text string Load CSV.
---@field ends string Packed offsets: 0, and then where each row ends.

---@param spec benchbox.ParamsFile
---@param width? integer Nil for a `run` hook that gives no types.
---@return string? complaint
local function check(spec, width)
  local complaint = validate.check(spec, FIELDS, "'params'")
  if complaint then return complaint end
  if not spec.file then return "'params' must be a function, or a table with a 'file'" end
  if width == 0 then return "its SQL has no ? for the file's values (write ? in place of $1)" end
  if not width then return "with 'run', 'params' needs 'types', one for each column of the file" end
  if spec.order and not tables.find(ORDERS, spec.order) then
    return ("unknown order '%s'; %s"):format(spec.order, suggest.hint(spec.order, ORDERS))
  end
  if spec.types and #spec.types ~= width then return ("'types' must have one for each of the %d '?'"):format(width) end
  for _, name in ipairs(spec.types or {}) do
    if not tables.find(TYPES, name) then
      return ("unknown type '%s'; %s"):format(name, suggest.hint(tostring(name), TYPES))
    end
  end
end

---@param source benchbox.FileSource
---@return benchbox.PackedRows
local function pack(source)
  local chunks, ends, size = {}, { OFFSET:pack(0) }, 0
  for chunk in source.next do
    local offsets, is_quoted = {}, false
    for mark, after in chunk:gmatch('(["\n])()') do
      if mark == '"' then
        is_quoted = not is_quoted
      elseif not is_quoted then
        offsets[#offsets + 1] = OFFSET:pack(size + after - 1)
      end
    end
    chunks[#chunks + 1], ends[#ends + 1], size = chunk, table.concat(offsets), size + #chunk
  end
  return { text = table.concat(chunks), ends = table.concat(ends) }
end

---Raises a message on bad input.
---@param path string
---@param spec benchbox.ParamsFile
---@param width integer
---@return benchbox.PackedRows
local function read(path, spec, width)
  -- Only here, as they would be a sixth of every load thread's memory.
  local csv_file, survey = require("benchbox.input.csv"), require("benchbox.input.csv.survey")
  local function open(header, column_kinds)
    local columns, options = {}, {}
    for position = 1, width do
      columns[position] = { name = "at position " .. position, kind = column_kinds[position] }
    end
    for name in pairs(CSV_OPTIONS) do
      options[name] = spec[name]
    end
    options.header = header
    local source, message = csv_file.open(path, columns, options)
    return source or error(message, 0)
  end
  local kinds = spec.types and tables.map(spec.types, function(name) return name == "sql" and "text" or name end)
  local found, doubt = survey.of(open(false, {}), spec.header, kinds)
  if not found then error(path .. ": " .. doubt, 0) end
  local rows = pack(open(found.header, found.kinds))
  if rows.text == "" then error(path .. ": the CSV file has no row of values", 0) end
  return rows
end

---A hook gets the row as one table, which is drawn outside its time.
---@param query benchbox.ReadyQuery
---@param draw fun(ctx: benchbox.Context): any[]
local function give_to_hook(query, draw)
  local before, run, row = query.before, assert(query.run), nil
  query.params = nil
  function query.before(db, ctx, ...)
    row = draw(ctx)
    if before then return before(db, ctx, ...) end
  end
  function query.run(db, ctx, ...) return run(db, ctx, row, ...) end
end

---Gives the query a `params` function, or its hook a row, in place of its table. Only the first call for a file reads it.
---@param query benchbox.ReadyQuery
---@param source benchbox.Source
---@param syntax benchbox.Syntax
---@param place { side: string, shard: { index: integer, count: integer } } A side's connections share one cycle.
function params_file.resolve(query, source, syntax, place)
  local spec = query.params --[[@as benchbox.ParamsFile]]
  local width = query.sql and #sql.fragments(query.sql, syntax) - 1 or tables.is_list(spec.types) and #spec.types or nil
  local function refuse(complaint) exit.usage("%s: query '%s': %s", source.path, query.id, complaint) end
  local complaint = check(spec, width)
  if complaint then refuse(complaint) end

  local key = { spec.file, width, table.concat(spec.types or {}, ",") }
  for _, name in ipairs(tables.sorted_keys(CSV_OPTIONS)) do
    key[#key + 1] = ("%q"):format(spec[name])
  end
  local name = table.concat(key, "\0")
  source.params_files = source.params_files or {}
  if not source.params_files[name] then
    local ok, result = pcall(read, paths.resolve(source.folder, spec.file), spec, width)
    if not ok then refuse(tostring(result)) end
    source.params_files[name] = result
  end

  local text, ends, shard = source.params_files[name].text, source.params_files[name].ends, place.shard
  local count, both_ends, row = #ends // OFFSET_BYTES - 1, OFFSET:rep(2), {}
  local next_turn = spec.order == "cycle" and random.counter(place.side .. " " .. query.id)
  local function draw(ctx)
    local index = next_turn and (next_turn() * shard.count + shard.index - 1) % count or ctx.random:int(0, count - 1)
    local before, last = both_ends:unpack(ends, index * OFFSET_BYTES + 1)
    row = csv.rows(text:sub(before + 1, last))[1]
    for position, kind in ipairs(spec.types or NO_TYPES) do
      if kind == "sql" and row[position] ~= null then row[position] = sql_text.new(row[position]) end
    end
    return row
  end
  function query.params(ctx) return table.unpack(draw(ctx)) end
  if query.run then give_to_hook(query, draw) end
  function query.hide_values(message) return without_values(message, row, query.sql or source.text or "") end
end

return params_file
