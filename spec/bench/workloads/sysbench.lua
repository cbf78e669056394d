-- The same three workloads for sysbench.
-- luacheck: globals sysbench thread_init event
sysbench.cmdline.options = { workload = { "select1, point or tpcb", "select1" } }

local uniform = sysbench.rand.uniform

local function prepare(connection, sql, count)
  local statement, slots = connection:prepare(sql), {}
  for index = 1, count do
    slots[index] = statement:bind_create(sysbench.sql.type.INT)
  end
  if count > 0 then statement:bind_param(unpack(slots)) end -- luacheck: ignore 113
  return function(a, b, c, d)
    if a then slots[1]:set(a) end
    if b then slots[2]:set(b) end
    if c then slots[3]:set(c) end
    if d then slots[4]:set(d) end
    statement:execute()
  end
end

local workloads = {}

function workloads.select1(connection)
  return function() connection:query("SELECT 1") end
end

function workloads.point(connection)
  local read = prepare(connection, "SELECT abalance FROM accounts WHERE aid = ?", 1)
  return function() read(uniform(1, 1000000)) end
end

function workloads.tpcb(connection)
  local begin, commit = prepare(connection, "BEGIN", 0), prepare(connection, "COMMIT", 0)
  local account = prepare(connection, "UPDATE accounts SET abalance = abalance + ? WHERE aid = ?", 2)
  local read = prepare(connection, "SELECT abalance FROM accounts WHERE aid = ?", 1)
  local teller = prepare(connection, "UPDATE tellers SET tbalance = tbalance + ? WHERE tid = ?", 2)
  local branch = prepare(connection, "UPDATE branches SET bbalance = bbalance + ? WHERE bid = ?", 2)
  local log =
    prepare(connection, "INSERT INTO history (tid, bid, aid, delta, mtime) VALUES (?, ?, ?, ?, CURRENT_TIMESTAMP)", 4)
  return function()
    local aid, bid, tid, delta = uniform(1, 1000000), uniform(1, 10), uniform(1, 100), uniform(0, 10000) - 5000
    begin()
    account(delta, aid)
    read(aid)
    teller(delta, tid)
    branch(delta, bid)
    log(tid, bid, aid, delta)
    commit()
  end
end

local work

function thread_init() work = workloads[sysbench.opt.workload](sysbench.sql.driver():connect()) end

function event() work() end
