---A long list of tables that mostly differ in just two numbers, in 16 bytes an item. It is read as any list is, but
---each reading gives a new copy of the item, so changing one changes nothing. engine/bundle/rows.c knows its form.
local frozen = require("benchbox.frozen")
local json = require("benchbox.json")
local tables = require("benchbox.util.tables")

local records = {}

---The number of its shape, its count and its amount.
local ITEM <const> = "I4I4d"
local ITEM_BYTES <const> = 16
local CHUNK_ITEMS <const> = 512
local MANY_ITEMS <const> = 20000

---The list's metatable.
---@class benchbox.RecordStore
---@field count_key string Every item has this one: a whole number below 2^32.
---@field amount_key string A number, if the item has it.
---@field shapes table[] The first item of each kind.
---@field numbers table<any, integer> Of the shapes, by kind.
---@field chunks string[] Of packed items.
---@field tail string[] Those that are not yet in a chunk.
---@field length integer
local Store = {}

---@param list table
---@return benchbox.RecordStore? store Nil for a plain list.
local function store_of(list)
  local store = getmetatable(list)
  return store and store.__index == Store.__index and store or nil
end

---@param store benchbox.RecordStore
---@param index integer
---@return integer shape
---@return integer count
---@return number amount
local function unpack_item(store, index)
  local chunk, place = store.chunks[(index - 1) // CHUNK_ITEMS + 1], (index - 1) % CHUNK_ITEMS
  return string.unpack(ITEM, chunk or store.tail[place + 1], chunk and place * ITEM_BYTES + 1)
end

function Store.__index(list, index)
  local store = getmetatable(list)
  if math.type(index) ~= "integer" or index < 1 or index > store.length then return nil end
  local number, count, amount = unpack_item(store, index)
  local shape, item = store.shapes[number], {}
  for key, value in next, shape do
    item[key] = value
  end
  local kind = math.type(shape[store.amount_key] or 0)
  item[store.count_key] = count
  item[store.amount_key] = shape[store.amount_key] and (kind == "integer" and math.tointeger(amount) or amount)
  return item
end

function Store.__newindex(list, index, item)
  assert(index == #list + 1, "a list of records only grows")
  if item then records.add(list, item) end
end

function Store.__len(list) return getmetatable(list).length end

Store.__pairs = ipairs

---For benchbox.json.
function Store.as_json(list) return table.move(list, 1, #list, 1, json.array()) end

---For the gate, as is the next.
---@return string
function Store.packed(list)
  local store = getmetatable(list)
  -- The gate is about to make their text, which is too large to reuse the room of Lua's garbage.
  if store.length > MANY_ITEMS then frozen.release_originals() end
  return table.concat(store.chunks) .. table.concat(store.tail)
end

---@param shapes table[] What the gate made of the list's.
---@return table list
function Store.reshaped(list, shapes)
  local store = getmetatable(list)
  local copy = records.new(store.count_key, store.amount_key)
  local own = getmetatable(copy)
  own.shapes, own.length = shapes, store.length
  table.move(store.chunks, 1, #store.chunks, 1, own.chunks)
  table.move(store.tail, 1, #store.tail, 1, own.tail)
  return copy
end

---@param count_key string
---@param amount_key string
---@return table list
function records.new(count_key, amount_key)
  local own = { count_key = count_key, amount_key = amount_key, shapes = {}, numbers = {}, chunks = {}, tail = {} }
  return setmetatable({}, tables.merge(Store, own, { length = 0 }))
end

---@param list table
---@return boolean
function records.is(list) return store_of(list) ~= nil end

---@param list table
---@return table list An empty one, which is plain if that is.
function records.like(list)
  local store = store_of(list)
  return store and records.new(store.count_key, store.amount_key) or {}
end

---@param list table A plain one will do.
---@param item table It may be kept, so it must not change afterwards.
---@param kind? any Items of one kind must be the same but for the two numbers. Without it, the item is kept whole.
function records.add(list, item, kind)
  local store = store_of(list)
  if not store then return table.insert(list, item) end
  local number, tail = store.numbers[kind], store.tail
  if not number then
    number = #store.shapes + 1
    store.shapes[number] = item
    if kind then store.numbers[kind] = number end
  end
  tail[#tail + 1] = string.pack(ITEM, number, item[store.count_key], item[store.amount_key] or 0)
  store.length = store.length + 1
  if #tail == CHUNK_ITEMS then
    store.chunks[#store.chunks + 1], store.tail = table.concat(tail), {}
  end
end

---@param list table
---@param index integer
---@return any kind What that item shares with the others of its kind. Nil in a plain list.
function records.kind_at(list, index)
  local store = store_of(list)
  return store and (unpack_item(store, index))
end

---@param list table
---@return table[] items At least one of each kind, in order: enough for a question that ignores the two numbers.
function records.distinct(list)
  local store = store_of(list)
  return store and store.shapes or list
end

return records
