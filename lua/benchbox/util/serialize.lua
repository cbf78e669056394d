---Plain data as text, to pass between Lua states.
local bytes = require("benchbox.bytes")
local frozen = require("benchbox.frozen")
local null = require("benchbox.system").null
local rows = require("benchbox.util.rows")
local tables = require("benchbox.util.tables")

local serialize = {}

local MOST_LEVELS <const> = 100

local has_guarded_something = false

---@param value table
---@return string[]? columns If it is a row, or a list of rows.
---@return boolean? is_row
local function columns_of(value)
  local metatable = getmetatable(value)
  if type(metatable) ~= "table" then return nil end
  if metatable.guarded and metatable.columns_of then return metatable.columns_of(value) end
  return metatable.columns or metatable.of_rows, metatable.columns ~= nil
end

---@param value any
---@param parts string[]
---@param level integer
local function write(value, parts, level)
  local kind = type(value)
  if kind == "table" then
    if level > MOST_LEVELS then error("it holds itself, or is nested too deeply", 0) end
    local columns, is_row = columns_of(value)
    parts[#parts + 1] = columns and (is_row and "row({" or "named({") or "{"
    for key, item in pairs(value) do
      parts[#parts + 1] = "["
      write(key, parts, level + 1)
      parts[#parts + 1] = "]="
      write(item, parts, level + 1)
      parts[#parts + 1] = ","
    end
    parts[#parts + 1] = "}"
    if columns then parts[#parts + 1] = (",%q)"):format(table.concat(columns, "\0") .. "\0") end
  elseif value == null then
    parts[#parts + 1] = "null"
  elseif bytes.is(value) then
    parts[#parts + 1] = ("bytes(%q)"):format(tostring(value))
  elseif kind == "function" or kind == "userdata" or kind == "thread" then
    error(("it holds a %s, and only tables, text, numbers and booleans can be shared"):format(kind), 0)
  else
    parts[#parts + 1] = ("%q"):format(value)
  end
end

---Raises on a value that is not plain.
---@param value any
---@return string
function serialize.encode(value)
  local parts = { "return " }
  write(value, parts, 1)
  return table.concat(parts)
end

---@param text string
---@return any
function serialize.decode(text)
  local metatables = setmetatable({}, {
    __index = function(known, names)
      local columns = {}
      for name in names:gmatch("(.-)\0") do
        columns[#columns + 1] = name
      end
      known[names] = rows.metatable(columns)
      return known[names]
    end,
  })
  return assert(load(text, "=data", "t", {
    null = null,
    bytes = bytes.new,
    row = function(row, names) return setmetatable(row, metatables[names]) end,
    named = function(list, names) return rows.name(list, metatables[names].columns) end,
  }))()
end

---Puts a guard in front of every table in the value, which must be the caller's own copy.
---@param value any
---@param refuse function Called on an assignment.
---@return any
function serialize.read_only(value, refuse)
  if type(value) ~= "table" then return value end
  for key, item in pairs(value) do
    value[key], has_guarded_something = serialize.read_only(item, refuse), true
  end
  return setmetatable({}, {
    guarded = value,
    __index = value,
    __newindex = refuse,
    __len = function() return #value end,
    __pairs = function() return next, value end,
  })
end

---Opens what `frozen.new` made on any thread. Its tables are guarded, like those of `read_only`.
---@param number integer
---@param refuse function Called on an assignment.
---@return any
function serialize.open_frozen(number, refuse)
  local named = {}
  local function inherited(face, name, columns, is_row)
    local known = named[columns] or { columns = tables.merge(columns), positions = rows.positions(columns) }
    named[columns] = known
    if not is_row then return name == "columns" and known.columns or nil end
    return face[known.positions[name] or known.positions[name:lower()]]
  end
  has_guarded_something = true
  return frozen.open(number, inherited, { guarded = true, __newindex = refuse })
end

---@param value any
---@return table? metatable If it is a guard.
local function guard_of(value)
  local metatable = getmetatable(value)
  return type(metatable) == "table" and metatable.guarded and metatable or nil
end

---@param guard table From `read_only`.
---@return table
function serialize.unguarded(guard) return getmetatable(guard).guarded end

---Lua's own `next` ignores a guard's metatable.
---@param value table
---@param key? any
---@return any key
---@return any item
function serialize.next(value, key)
  local guard = guard_of(value)
  if guard and guard.next then return guard.next(value, key) end
  return next(guard and guard.guarded or value, key)
end

---@param value table
---@param level integer
---@return table plain The same table, unless it is or holds a guard.
local function without_guards(value, level)
  local plain = guard_of(value) and tables.merge(value) or value
  for key, item in next, level <= MOST_LEVELS and plain or {} do
    local own = type(item) == "table" and without_guards(item, level + 1)
    if own and own ~= item then
      plain = plain == value and setmetatable(tables.merge(value), getmetatable(value)) or plain
      plain[key] = own
    end
  end
  return plain
end

---For an encoder in C, to which a guard is an empty table.
---@param encode function
---@return function
function serialize.past_guards(encode)
  return function(value, ...)
    return encode(has_guarded_something and type(value) == "table" and without_guards(value, 1) or value, ...)
  end
end

return serialize
