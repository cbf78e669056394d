-- Derived from TPC-C: results are unaudited, and not comparable with published TPC-C results.
local check_consistency = require("consistency")
local dataset = require("benchbox.dataset")
---@module "scenarios.tpcc.rules"
local rules = require("rules")
---@module "scenarios.tpcc.schema"
local schema = require("schema")
local statements = require("statement_texts")
local transactions = require("transaction_profiles")

local company = dataset.define({
  name = "tpcc",
  tables = schema,
  rows = require("population"),
  depends_on = function() return {} end,
})

---@param ctx benchbox.Context
---@return fun(sql: string): string
local function qualifier(ctx)
  return function(sql) return company:sql(ctx, sql) end
end

---@type benchbox.Scenario
return {
  name = "tpcc",
  title = "TPC-C-like",
  description = "TPC-C's five transactions; --scale is the number of warehouses",
  options = {
    waits = { default = false, help = "Ten terminals a warehouse, with keying and think times." },
    isolation = {
      default = "read_committed",
      choices = { "read_committed", "repeatable_read", "serializable" },
      help = "Order-Status always reads one snapshot.",
    },
    schema = dataset.SCHEMA_OPTION,
  },
  warmup = "2s",

  setup = function(db, ctx) company:build(db, ctx) end,

  load = function(ctx)
    assert(ctx.scale % 1 == 0, "TPC-C's scale is a whole number of warehouses")
    local waits = ctx.options.waits
    -- Without waits a connection is a terminal, and every warehouse should have one.
    local connections = waits and 8 or math.min(math.max(8, ctx.scale), 64)
    return {
      duration = waits and "5m" or "10s",
      prepared = true,
      groups = {
        terminals = {
          connections = connections,
          users = waits and rules.TERMINALS_PER_WAREHOUSE * ctx.scale or nil,
          mix = "deck",
        },
        deliveries = { queries = { "deferred_delivery" }, deferred = true, connections = connections // 4 },
      },
    }
  end,

  queries = function(ctx)
    local run, list = transactions(ctx, statements(qualifier(ctx))), {}
    for index, kind in ipairs(rules.TRANSACTIONS) do
      list[index] = { id = kind.id, weight = kind.share, run = run[kind.id] }
      if kind.id == "delivery" then list[index].expect = { rows = 0 } end -- It only queues the work.
      if ctx.options.waits then
        list[index].keying, list[index].think = kind.keying, { mean = kind.think, max = 10 * kind.think }
      end
    end
    list[#list + 1] = { id = "deferred_delivery", run = run.deferred_delivery }
    return list
  end,

  metrics = {
    new_orders = { unit = "/min", better = "higher", headline = true, merge = "sum", value = rules.new_orders_a_minute },
    rolled_back = { kind = "count" },
    skipped_districts = { kind = "count" },
  },
  notes = rules.notes,
  verify = function(db, ctx) return check_consistency(db, qualifier(ctx)) end,
}
