---Checks of the optional keys that give evidence. Each is named after its key.
local errors = require("benchbox.util.errors")
local subjects = require("benchbox.conformance.subject")
local tables = require("benchbox.util.tables")
local validate = require("benchbox.util.validate")

local expect, fail = subjects.expect, subjects.fail

local LITERAL <const> = 73519
local WAIT_CLASSES = { "cpu", "lock", "io", "wal", "client", "other" }

local PLAN = { analyzed = "boolean", root = "table", figures = "table" }
local NODE = { operator = "name", schema = "name", table = "name", index = "name", detail = "string" }
NODE.spilled, NODE.children = "boolean", "list"
local NODE_AMOUNTS = "estimated_rows actual_rows removed_rows loops cost time_ms buffers_hit buffers_read temp_bytes"
local WAIT = { class = "name", event = "name" }
local SIZE = { table = "name", sort_key = "list", indexes = "list" }
local INDEX = { name = "name", columns = "list", unique = "boolean" }

---@param what string
---@param value any
local function expect_amount(what, value)
  if not (math.type(value) and value >= 0 and value < math.huge) then
    fail("%s must be a number of 0 or more, not %s", what, value)
  end
end

---@param what string
---@param given any
---@param fields table<string, string>
---@param amounts string The names of its numbers.
---@param required string[]
local function expect_shape(what, given, fields, amounts, required)
  if type(given) ~= "table" then fail("%s must be a table", what) end
  local others = tables.merge(given)
  for name in amounts:gmatch("%S+") do
    if given[name] ~= nil then expect_amount(("the %s of %s"):format(name, what), given[name]) end
    others[name] = nil
  end
  local complaint = validate.check(others, fields, what)
  if complaint then fail("%s", complaint) end
  for _, name in ipairs(required) do
    if given[name] == nil then fail("%s has no '%s'", what, name) end
  end
end

---@param node any
local function check_node(node)
  expect_shape("a plan's node", node, NODE, NODE_AMOUNTS, { "operator" })
  for _, name in ipairs({ "operator", "table", "index" }) do
    if (node[name] or ""):find("%f[%w]" .. LITERAL .. "%f[%W]") then
      fail("a node's '%s' is published, and holds a literal: %s", name, node[name])
    end
  end
  for _, child in ipairs(node.children or {}) do
    check_node(child)
  end
end

---@param plan any
local function check_plan(plan)
  expect_shape("a plan", plan, PLAN, "", { "analyzed", "root" })
  check_node(plan.root)
  for name, value in pairs(plan.figures or {}) do
    expect_amount("the figure " .. name, value)
  end
end

---A run goes on without evidence that the platform refuses, so that skips the check. A fault of the adapter fails it.
---@param subject benchbox.Subject
---@param key string
---@param ... any
---@return any ...
local function ask(subject, key, ...)
  local ok, found, more = pcall(subject.db.adapter[key], subject.db, ...)
  if ok then return found, more end
  if errors.is(found) and not found.faulty then subjects.skip(found.message) end
  error(found, 0)
end

---@param key string
---@return string
local function advice_for(key) return ("The key is optional: mend it, or set '%s = false'."):format(key) end

---@type benchbox.Check[]
return {
  {
    name = "explain",
    about = "plans have the common shape, keep literals to their detail, and execute no write",
    advice = advice_for("explain"),
    run = function(subject)
      local db, numbers = subject.db, subject:numbers()
      local read = ("SELECT sum(n) FROM %s WHERE squared > ? AND squared <> %d"):format(numbers, LITERAL)
      for _, analyze in ipairs({ false, true }) do
        local plan = ask(subject, "explain", read, table.pack(LITERAL), { analyze = analyze })
        check_plan(plan)
        if plan.analyzed and not analyze then fail("the plan was analyzed, though that was not asked for") end
      end
      local target = subject:table("planned", "n bigint")
      local write = ("INSERT INTO %s SELECT n FROM %s"):format(target, numbers)
      local ok, plan = pcall(db.adapter.explain --[[@as function]], db, write, nil, { analyze = false })
      if ok then check_plan(plan) end
      expect("the rows that planning a write added", 0, db:execute("SELECT n FROM " .. target))
    end,
  },
  {
    name = "counters",
    about = "counters are numbers that do not fall",
    advice = advice_for("counters"),
    run = function(subject)
      local numbers = subject:numbers()
      local before = ask(subject, "counters")
      subject.db:execute("SELECT n FROM " .. numbers)
      local after, scope = ask(subject, "counters")
      if type(before) ~= "table" or type(after) ~= "table" then fail("the counters must be a table") end
      if scope ~= nil and scope ~= "connection" then fail('the second result must be "connection" or nil') end
      for name, value in pairs(after) do
        expect_amount("the counter " .. name, value)
        if name ~= "peak_memory_bytes" and value < (before[name] or 0) then fail("the counter %s fell", name) end
      end
    end,
  },
  {
    name = "waits",
    about = "waits have a class, an event and their sessions",
    advice = advice_for("waits"),
    run = function(subject)
      local waits = ask(subject, "waits")
      if validate.mismatch(waits, "list") then fail("the waits must be a list") end
      for _, wait in ipairs(waits) do
        expect_shape("a wait", wait, WAIT, "sessions", { "class", "event", "sessions" })
        if not tables.find(WAIT_CLASSES, wait.class) then fail("a wait has the unknown class '%s'", wait.class) end
      end
    end,
  },
  {
    name = "sizes",
    about = "sizes have the common shape, and are of the tables asked for",
    advice = advice_for("sizes"),
    run = function(subject)
      subject:numbers()
      local wanted = { { schema = subject.schema, name = "numbers" }, { schema = subject.schema, name = "absent" } }
      local sizes = ask(subject, "sizes", wanted)
      if validate.mismatch(sizes, "list") then fail("the sizes must be a list") end
      expect("the tables that have a size", 1, #sizes)
      expect_shape("a table's size", sizes[1], SIZE, "rows bytes index_bytes", { "table" })
      expect("the table's name", "numbers", sizes[1].table:lower():sub(-#"numbers"))
      for _, index in ipairs(sizes[1].indexes or {}) do
        expect_shape("an index", index, INDEX, "bytes", { "name", "columns" })
      end
    end,
  },
}
