-- Derived from TPC-H: results are unaudited, and not comparable with published TPC-H results.
---@module "scenarios.tpch.answers"
local answers = require("answers")
local datagen = require("benchbox.datagen")
local dataset = require("benchbox.dataset")
local designs = require("designs")
local parameters = require("parameters")
local queries = require("queries")
---@module "scenarios.tpch.schema"
local schema = require("schema")

local tpch = dataset.define({
  name = "tpch",
  tables = schema,
  designs = designs.own,
  default_design = designs.by_platform,
  depends_on = function() return {} end,
  rows = function(table_name, ctx)
    local generator = assert(datagen.tpch(table_name, ctx.scale))
    return {
      row_count = 0,
      is_plain = true,
      next = function(source)
        local chunk, rows = generator:next()
        source.row_count = source.row_count + (rows or 0)
        return chunk
      end,
      close = function() generator:close() end,
    }
  end,
})

---@param ctx benchbox.Context
---@param number integer
---@param values benchbox.tpch.Parameters
---@return string
local function sql(ctx, number, values)
  local function qualified(name) return tpch:sql(ctx, "{" .. name .. "}") end
  local words = { table = qualified, date = ctx.dialect.date, year = ctx.dialect.year, wide = ctx.dialect.wide }
  return ctx.dialect.standard(queries.sql(number, values, words))
end

---@type benchbox.Scenario
return {
  name = "tpch",
  title = "TPC-H",
  description = "TPC-H's 22 queries; with --connections N, its throughput test",
  scale = 0.01,
  options = { schema = dataset.SCHEMA_OPTION, indexes = dataset.indexes_option(designs.own) },

  setup = function(db, ctx)
    tpch:build(db, ctx)
    datagen.release()
  end,

  context = function(db, ctx) tpch:check_indexes(db, ctx) end,

  queries = function(ctx)
    local real_scale = assert(datagen.tpch_scale(ctx.scale))
    assert(real_scale == ctx.scale, "TPC-H's scale is a whole number, or a number of thousandths below 1")
    local list = {}
    for number = 1, 22 do
      local values = parameters.validation(number, ctx.scale)
      list[number] = { id = number, sql = sql(ctx, number, values), expect = answers.expectation(number, ctx.scale) }
    end
    return list
  end,

  stream = function(ctx)
    local list = {}
    for position, number in ipairs(parameters.order(ctx.stream)) do
      list[position] = { id = number, sql = sql(ctx, number, parameters.draw(number, ctx.scale, ctx.random)) }
    end
    return list
  end,
}
