local dataset = require("benchbox.dataset")

local ROWS_PER_SCALE, RANGE = 100000, 100

---@param ctx benchbox.Context
---@return integer
local function row_count(ctx) return math.max(math.ceil(ROWS_PER_SCALE * ctx.scale), RANGE) end

local store = dataset.define({
  name = "oltp",
  tables = {
    {
      name = "items",
      key = { "id" },
      indexes = { { "k" } },
      columns = dataset.columns("id integer, k integer, body varchar(120)"),
    },
    { name = "events", grows = true, columns = dataset.columns("item integer, note varchar(60)") },
  },
  rows = function(name, ctx)
    if name == "events" then return nil end
    local last = row_count(ctx)
    return function(id)
      if id <= last then return id, ctx.random:int(1, last), ctx.random:string(120) end
    end
  end,
})

---@type benchbox.Scenario
return {
  name = "oltp",
  title = "OLTP mix",
  description = "Point reads, ranges and writes; 100,000 rows for each unit of --scale",
  options = { distribution = "uniform" }, -- or zipfian, or gaussian
  load = { connections = 8, duration = "10s", prepared = true },

  setup = function(db, ctx) store:build(db, ctx) end,

  queries = function(plan)
    local method = ({ uniform = "int", zipfian = "zipfian", gaussian = "gaussian" })[plan.options.distribution]
    local draw, last =
      assert(plan.random[method or ""], "the distribution is uniform, zipfian or gaussian"), row_count(plan)
    local function query(id, weight, rows, sql, params)
      return { id = id, weight = weight, expect = { rows = rows }, sql = store:sql(plan, sql), params = params }
    end
    return {
      query(
        "point_read",
        70,
        1,
        "SELECT body FROM {items} WHERE id = ?",
        function(ctx) return draw(ctx.random, 1, last) end
      ),
      query("range_read", 10, RANGE, "SELECT body FROM {items} WHERE id BETWEEN ? AND ?", function(ctx)
        local first = draw(ctx.random, 1, last - RANGE + 1)
        return first, first + RANGE - 1
      end),
      query(
        "update",
        15,
        1,
        "UPDATE {items} SET k = k + 1 WHERE id = ?",
        function(ctx) return draw(ctx.random, 1, last) end
      ),
      query(
        "insert",
        5,
        1,
        "INSERT INTO {events} VALUES (?, ?)",
        function(ctx) return draw(ctx.random, 1, last), ctx.random:string(60) end
      ),
    }
  end,
}
