---Takes from an adapter's answer only what a bundle can hold, so that no answer makes one invalid.
local errors = require("benchbox.util.errors")
local evidence = require("benchbox.result.evidence")
local json = require("benchbox.json")
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")

local shape = {}

---Each level takes two of the 64 that a bundle may nest.
local DEEPEST <const> = 24
local MOST_NODES <const> = 1000
local MOST_TABLES <const> = 500
local LARGEST <const> = 1e30

local NODE_NUMBERS = {
  "estimated_rows",
  "actual_rows",
  "removed_rows",
  "loops",
  "cost",
  "time_ms",
  "buffers_hit",
  "buffers_read",
  "temp_bytes",
}

---@param value any
---@return number?
function shape.amount(value)
  if not (math.type(value) and value >= 0 and value < LARGEST) then return nil end
  return math.tointeger(value) or units.round(value, 3)
end

---@param value any
---@return string?
local function text_of(value)
  return type(value) == "string" and value ~= "" and utf8.len(value) and not value:find("\0", 1, true) and value or nil
end

---@param value any
---@param key string The adapter's.
---@return table
local function table_from(value, key)
  if type(value) ~= "table" then errors.fault("the adapter's '%s' gave a %s in place of a table", key, type(value)) end
  return value
end

---@param names any
---@return string[]?
local function texts_of(names) return type(names) == "table" and json.array(tables.map(names, text_of)) or nil end

---@param given any
---@param key string
---@return table<string, number>
function shape.amounts(given, key)
  local found = {}
  for name, value in pairs(table_from(given, key)) do
    if text_of(name) then found[name] = shape.amount(value) end
  end
  return found
end

---@param given any
---@return benchbox.Plan plan
---@return boolean is_cut Nodes were left out, or raised to a level that can be stored.
---@return { schema?: string, name: string }[] tables Those that it names.
function shape.plan(given)
  local count, is_cut, named = 0, false, {}
  local function add(siblings, node, depth)
    count = count + 1
    is_cut = is_cut or count > MOST_NODES
    if count > MOST_NODES then return end
    ---@type table<string, any>
    local own = {
      operator = text_of(table_from(node, "explain").operator) or "unknown",
      table = text_of(node.table),
      index = text_of(node.index),
      detail = text_of(node.detail),
      spilled = node.spilled and true or nil,
    }
    for _, name in ipairs(NODE_NUMBERS) do
      own[name] = shape.amount(node[name])
    end
    siblings[#siblings + 1] = own
    named[#named + 1] = own.table and { schema = text_of(node.schema), name = own.table }
    for _, child in ipairs(node.children or {}) do
      own.children, is_cut = depth < DEEPEST and (own.children or json.array()) or nil, is_cut or depth == DEEPEST
      add(own.children or siblings, child, math.min(depth + 1, DEEPEST))
    end
  end
  local roots = {}
  add(roots, table_from(given, "explain").root, 1)
  local figures = given.figures and shape.amounts(given.figures, "explain")
  return { analyzed = given.analyzed == true, root = roots[1], figures = figures }, is_cut, named
end

---@param given any
---@return benchbox.Wait[]
function shape.waits(given)
  return tables.map(
    table_from(given, "waits"),
    function(wait)
      return {
        class = tables.find(evidence.WAIT_CLASSES, wait.class) and wait.class or "other",
        event = text_of(wait.event) or "unknown",
        sessions = shape.amount(wait.sessions) or 0,
      }
    end
  )
end

---@param index table
---@return table
local function index_of(index)
  return {
    name = text_of(index.name),
    columns = texts_of(index.columns) or json.array(),
    unique = index.unique and true or nil,
    bytes = shape.amount(index.bytes),
  }
end

---@param given any
---@return benchbox.TableSize[]
function shape.sizes(given)
  return tables.map(table_from(given, "sizes"), function(size, place)
    if not text_of(size.table) or place > MOST_TABLES then return nil end
    return {
      table = size.table,
      rows = shape.amount(size.rows),
      bytes = shape.amount(size.bytes),
      index_bytes = shape.amount(size.index_bytes),
      sort_key = texts_of(size.sort_key),
      indexes = size.indexes and json.array(tables.map(size.indexes, index_of)),
    }
  end)
end

return shape
