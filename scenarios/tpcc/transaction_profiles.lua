-- The five transactions of clauses 2.4 to 2.8. Each updates a row before it reads it, so that the row is locked, and
-- all take their locks in one order: customer or stock, then district, then warehouse.
local draw = require("draw")

local UNUSED_ITEM <const> = draw.ITEMS + 1
local MOST_LINES <const> = 15
local LINE_VALUES <const> = 9

---@alias benchbox.tpcc.Line { item: integer, supplier: integer, quantity: integer, stock?: any[] }

---@type fun(a: benchbox.tpcc.Line, b: benchbox.tpcc.Line): boolean
local function in_lock_order(a, b) return a.supplier < b.supplier or a.supplier == b.supplier and a.item < b.item end

---@param plan benchbox.Context
---@param sql table<string, any>
---@return table<string, fun(db: benchbox.Db, ctx: benchbox.Context, ...: any)>
return function(plan, sql)
  local warehouses, constants, run = math.floor(plan.scale), draw.constants(plan.seed), {}
  local isolation = plan.options.isolation:gsub("_", " ")
  local writing, reading = { isolation = isolation }, { isolation = isolation, read_only = true }
  local snapshot = { isolation = isolation == "serializable" and isolation or "repeatable read", read_only = true }
  local items, values = {}, {} -- For the longest statements. Filling them costs less than making them.

  ---A terminal keeps its warehouse, and for Stock-Level its district.
  ---@type fun(ctx: benchbox.Context): integer, integer
  local function home(ctx) return (ctx.user - 1) % warehouses + 1, (ctx.user - 1) // warehouses % draw.DISTRICTS + 1 end

  ---60% are found by last name: the middle one of those who have it.
  ---@type fun(db: benchbox.Db, random: benchbox.Random, w: integer, d: integer): integer
  local function find_customer(db, random, w, d)
    if random:int(1, 100) > 60 then return draw.customer(random, constants) end
    local named = db:query(sql.customers_named, w, d, draw.last_name(random, constants))
    return assert(named[(#named + 1) // 2], "no customer has a name that was loaded")[1]
  end

  ---Gives each line its item and stock, with a statement for each warehouse that supplies any.
  ---@type fun(db: benchbox.Db, d: integer, sorted: benchbox.tpcc.Line[])
  local function read_stock(db, d, sorted)
    local first = 1
    while sorted[first] do
      local supplier, found = sorted[first].supplier, {}
      local last = first
      while sorted[last + 1] and sorted[last + 1].supplier == supplier do
        last = last + 1
      end
      for place = 1, MOST_LINES do -- The last is repeated, so that one statement serves every length.
        items[place] = sorted[math.min(first + place - 1, last)].item
      end
      for _, row in ipairs(db:query(sql.read_stock[d], supplier, table.unpack(items))) do
        found[row[1]] = row
      end
      for place = first, last do
        sorted[place].stock = found[sorted[place].item]
      end
      first = last + 1
    end
  end

  function run.new_order(db, ctx)
    local random, w = ctx.random, home(ctx)
    local d, c, lines, all_local = random:int(1, draw.DISTRICTS), draw.customer(random, constants), {}, 1
    for number = 1, random:int(5, MOST_LINES) do
      local supplier = draw.warehouse(random, 1, w, warehouses)
      lines[number] = { item = draw.item(random, constants), supplier = supplier, quantity = random:int(1, 10) }
      if supplier ~= w then all_local = 0 end
    end
    if random:int(1, 100) == 1 then lines[#lines].item = UNUSED_ITEM end
    local sorted = table.move(lines, 1, #lines, 1, {})
    table.sort(sorted, in_lock_order)

    local outcome = db:transaction(function()
      db:pipeline(function()
        for _, line in ipairs(sorted) do
          local quantity, remote = line.quantity, line.supplier == w and 0 or 1
          db:execute(sql.take_stock, quantity, quantity, quantity, remote, line.supplier, line.item)
        end
        db:execute(sql.take_order_id, w, d)
      end)
      local o = assert(db:value(sql.read_order_terms, w, d, c), "a customer is missing")
      read_stock(db, d, sorted)
      local count = 0
      for number, line in ipairs(lines) do
        if not line.stock then break end
        local at = count * LINE_VALUES
        values[at + 1], values[at + 2], values[at + 3], values[at + 4] = o, d, w, number
        values[at + 5], values[at + 6], values[at + 7] = line.item, line.supplier, line.quantity
        values[at + 8], values[at + 9] = line.quantity * line.stock[2], line.stock[3] -- The amount, and s_dist.
        count = number
      end
      assert(count == #lines or lines[count + 1].item == UNUSED_ITEM, "an item or its stock is missing")
      -- An order with an unused item does all its other work first (clause 2.4.2.3).
      db:pipeline(function()
        db:execute(sql.add_order, o, d, w, c, #lines, all_local)
        db:execute(sql.add_new_order, o, d, w)
        db:execute(sql.add_lines[count], table.unpack(values, 1, count * LINE_VALUES))
      end)
      return count < #lines and benchbox.rollback
    end, writing)
    if outcome == benchbox.rollback then ctx:count("rolled_back") end
  end

  function run.payment(db, ctx)
    local random, w = ctx.random, home(ctx)
    local d, cents = random:int(1, draw.DISTRICTS), random:int(100, 500000)
    local c_w, c_d = w, d
    if random:int(1, 100) > 85 then
      c_w, c_d = draw.warehouse(random, 100, w, warehouses), random:int(1, draw.DISTRICTS)
    end
    db:transaction(function()
      local c = find_customer(db, random, c_w, c_d)
      db:execute(sql.charge_customer, cents, cents, c_w, c_d, c)
      local receipt = assert(db:query(sql.read_receipt, w, d, c_w, c_d, c)[1], "a customer is missing")
      local w_name, d_name, bad_credit = receipt[1], receipt[2], receipt[3]
      db:pipeline(function()
        if bad_credit ~= benchbox.null then
          local note = ("%d %d %d %d %d %.2f %s"):format(c, c_d, c_w, d, w, cents / 100, bad_credit)
          db:execute(sql.note_bad_credit, note:sub(1, 500), c_w, c_d, c)
        end
        db:execute(sql.add_history, c, c_d, c_w, d, w, cents, w_name .. "    " .. d_name)
        db:execute(sql.pay_district, cents, w, d)
        db:execute(sql.pay_warehouse, cents, w)
      end)
    end, writing)
  end

  function run.order_status(db, ctx)
    local w, d = home(ctx), ctx.random:int(1, draw.DISTRICTS)
    db:transaction(function()
      local c = find_customer(db, ctx.random, w, d)
      db:execute(sql.read_balance, w, d, c)
      db:execute(sql.read_lines, w, d, (assert(db:value(sql.read_last_order, w, d, c), "a customer has no order")))
    end, snapshot)
  end

  ---The terminal only queues it.
  function run.delivery(_, ctx) ctx:defer("deferred_delivery", home(ctx), ctx.random:int(1, 10)) end

  ---@type fun(db: benchbox.Db, w: integer, d: integer): integer?
  local function take_oldest_order(db, w, d)
    local o = 0
    repeat -- Another delivery may get there first.
      o = db:value(sql.oldest_new_order, w, d, o)
    until not o or db:execute(sql.remove_new_order, w, d, o) == 1
    return o
  end

  function run.deferred_delivery(db, ctx, w, carrier)
    w, carrier = w or home(ctx), carrier or 1 -- A warm-up of passes runs it without a request.
    db:transaction(function()
      local orders = {}
      for d = 1, draw.DISTRICTS do
        orders[d] = take_oldest_order(db, w, d) or false
        if not orders[d] then ctx:count("skipped_districts") end
      end
      db:pipeline(function()
        for d, o in ipairs(orders) do
          if o then
            db:execute(sql.set_carrier, carrier, w, d, o)
            db:execute(sql.date_lines, w, d, o)
            db:execute(sql.bill_customer, w, d, o, w, d, w, d, o)
          end
        end
      end)
    end, writing)
  end

  function run.stock_level(db, ctx)
    local w, d = home(ctx)
    local threshold = ctx.random:int(10, 20)
    db:transaction(function()
      local next_id = assert(db:value(sql.next_order_id, w, d), "a district is missing")
      db:execute(sql.count_low_stock, w, d, next_id - 20, next_id, threshold)
    end, reading)
  end

  return run
end
