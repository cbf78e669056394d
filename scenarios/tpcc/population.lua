-- The rows of clause 4.3.3.1. They are the same for every --seed, so that a load serves them all.
local csv = require("benchbox.csv")
local datagen = require("benchbox.datagen")
local draw = require("draw")
local seeded = require("benchbox.random").new

local ITEMS, DISTRICTS, CUSTOMERS = draw.ITEMS, draw.DISTRICTS, draw.CUSTOMERS
local ORDERS <const>, DELIVERED <const> = 3000, 2100

local CHUNK_BYTES <const> = 128 * 1024

---By length. Random letters take the place of the marks later, in a whole chunk at once.
local LETTERS = {}
for length = 0, 500 do
  LETTERS[length] = ("?"):rep(length)
end

---@type fun(random: benchbox.Random, shortest: integer, longest: integer): string
local function text(random, shortest, longest) return LETTERS[random:int(shortest, longest)] end

---@type fun(random: benchbox.Random): string, string, string, string, string
local function address(random)
  local zip = ("%04d11111"):format(random:int(0, 9999))
  return text(random, 10, 20), text(random, 10, 20), text(random, 10, 20), random:string(2):upper(), zip
end

---@type fun(random: benchbox.Random, count: integer): fun(id: integer): integer
local function shuffle(random, count)
  local order = seeded(random:int(0, 1 << 62))
  return function(id) return order:permute(id, count) end
end

---I_DATA or S_DATA, of which exactly a tenth hold the word ORIGINAL.
---@type fun(random: benchbox.Random, place: integer): string
local function brand(random, place)
  local data = text(random, 26, 50)
  if place > ITEMS // 10 then return data end
  local before = random:int(0, #data - 8)
  return data:sub(1, before) .. "ORIGINAL" .. data:sub(before + 9)
end

---Two tables must agree on these.
---@type fun(w: integer, d: integer): fun(): integer
local function line_counts(w, d)
  local random = seeded("lines", w, d)
  return function() return random:int(5, 15) end
end

---Each gives the rows of the warehouse `w`.
---@type table<string, fun(row: function, random: benchbox.Random, w: integer, now: string)>
local fill = {}

function fill.item(row, random)
  local place = shuffle(random, ITEMS)
  for i = 1, ITEMS do
    row(i, random:int(1, 10000), text(random, 14, 24), random:int(100, 10000) / 100, brand(random, place(i)))
  end
end

function fill.warehouse(row, random, w)
  local street_1, street_2, city, state, zip = address(random)
  row(w, text(random, 6, 10), street_1, street_2, city, state, zip, random:int(0, 2000) / 10000, 300000)
end

function fill.district(row, random, w)
  for d = 1, DISTRICTS do
    local street_1, street_2, city, state, zip = address(random)
    row(d, w, text(random, 6, 10), street_1, street_2, city, state, zip, random:int(0, 2000) / 10000, 30000, ORDERS + 1)
  end
end

function fill.stock(row, random, w)
  local place, info = shuffle(random, ITEMS), LETTERS[24]
  for i = 1, ITEMS do
    local quantity, data = random:int(10, 100), brand(random, place(i))
    row(i, w, quantity, info, info, info, info, info, info, info, info, info, info, 0, 0, 0, data)
  end
end

function fill.customer(row, random, w, now)
  for d = 1, DISTRICTS do
    local place = shuffle(random, CUSTOMERS)
    for c = 1, CUSTOMERS do
      local first, last = text(random, 8, 16), c <= 1000 and draw.name_of(c - 1) or draw.last_name(random, draw.AT_LOAD)
      local street_1, street_2, city, state, zip = address(random)
      local phone, credit =
        ("%016d"):format(random:int(0, 9999999999999999)), place(c) <= CUSTOMERS // 10 and "BC" or "GC"
      local discount, data = random:int(0, 5000) / 10000, text(random, 300, 500)
      -- stylua: ignore
      row(c, d, w, first, "OE", last, street_1, street_2, city, state, zip, phone, now, credit, 50000, discount,
        -10, 10, 1, 0, data)
    end
  end
end

function fill.history(row, random, w, now)
  for d = 1, DISTRICTS do
    for c = 1, CUSTOMERS do
      row(c, d, w, d, w, now, 10, text(random, 12, 24))
    end
  end
end

function fill.orders(row, random, w, now)
  for d = 1, DISTRICTS do
    local customer_of, line_count = shuffle(random, CUSTOMERS), line_counts(w, d)
    for o = 1, ORDERS do
      row(o, d, w, customer_of(o), now, o <= DELIVERED and random:int(1, 10) or nil, line_count(), 1)
    end
  end
end

function fill.order_line(row, random, w, now)
  for d = 1, DISTRICTS do
    local line_count = line_counts(w, d)
    for o = 1, ORDERS do
      local delivered = o <= DELIVERED and now or nil
      for number = 1, line_count() do
        local amount = delivered and 0 or random:int(1, 999999) / 100
        row(o, d, w, number, random:int(1, ITEMS), w, delivered, 5, amount, LETTERS[24])
      end
    end
  end
end

function fill.new_order(row, _, w)
  for d = 1, DISTRICTS do
    for o = DELIVERED + 1, ORDERS do
      row(o, d, w)
    end
  end
end

---@param name string The table's.
---@param ctx benchbox.Context
---@param part? integer A warehouse. Without it, all of them.
---@return benchbox.RowSource
return function(name, ctx, part)
  -- The start of the day, as an order and its lines are loaded apart and must have the same time.
  local now = os.date("!%Y-%m-%d 00:00:00") --[[@as string]]
  local row, take = csv.collector(CHUNK_BYTES)
  local letters, is_done = seeded("letters", name, part or 0), false
  local go_on = coroutine.wrap(function()
    for w = part or 1, part or math.floor(ctx.scale) do
      fill[name](row, seeded(name, w), w, now)
    end
    is_done = true
  end)
  return {
    row_count = 0,
    next = function(source)
      if not is_done then go_on() end
      local chunk, rows = take()
      source.row_count = source.row_count + (rows or 0)
      return chunk and datagen.fill_letters(chunk, letters:int(0, math.maxinteger))
    end,
  }
end
