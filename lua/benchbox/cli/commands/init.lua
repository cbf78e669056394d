local exit = require("benchbox.util.exit")
local fs = require("benchbox.fs")
local gate = require("benchbox.bundle")
local paths = require("benchbox.util.paths")
local terminal = require("benchbox.util.terminal")

local STARTER <const> = [[
-- Try: benchbox FILE --set rows=5000
--      benchbox FILE -p postgres://user@host/db --connections 8 --duration 10s
---@type benchbox.Scenario
return {
  name = "orders",
  options = { rows = 100000 },

  setup = function(db, ctx)
    db:execute("CREATE TABLE demo_orders (id INTEGER PRIMARY KEY, day INTEGER, total REAL)")
    db:load("demo_orders", function(i)
      if i <= ctx.options.rows then return i, i % 365, i * 0.25 end
    end)
  end,

  -- What this returns is ctx.data in every query.
  context = function(db) return { top = db:value("SELECT max(id) FROM demo_orders") } end,

  queries = {
    { id = "by_day", sql = "SELECT day, sum(total) FROM demo_orders GROUP BY day", expect = { rows = 365 } },
    {
      id = "lookup",
      sql = "SELECT total FROM demo_orders WHERE id = ?",
      params = function(ctx) return ctx.random:int(1, ctx.data.top) end,
      expect = { rows = 1 },
      weight = 9, -- its share of a load test
    },
    {
      id = "new_order",
      run = function(db, ctx)
        db:transaction(function()
          db:execute("INSERT INTO demo_orders VALUES (?, ?, ?)", ctx.data.top + ctx:unique(), 0, 9.99)
        end)
      end,
    },
  },

  teardown = function(db) db:execute("DROP TABLE demo_orders") end,
}
]]

---@type benchbox.Command
return {
  summary = "Write a scenario to start from",
  examples = { "benchbox init", "benchbox init orders.lua" },

  configure = function(parser) parser:argument("file", "Where to write it.", "scenario.lua"):argname("FILE") end,

  run = function(args)
    local path = args.file:find("%.lua$") and args.file or args.file .. ".lua"
    if fs.stat(path) then exit.fatal("%s exists already; give another name", path) end
    local name = terminal.clean(paths.name_of(path)):gsub("\n", " ")
    exit.unless(gate.write_file(path, (STARTER:gsub("FILE", function() return name end))))
    io.stdout:write(terminal.clean(("Wrote %s. Run it with: benchbox %s\n"):format(path, path)))
  end,
}
