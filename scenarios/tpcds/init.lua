-- Derived from TPC-DS: results are unaudited, and not comparable with published TPC-DS results.
local answer_sets = require("answer_sets")
local dataset = require("benchbox.dataset")
---@module "scenarios.tpcds.generate"
local generate = require("generate")
---@module "scenarios.tpcds.schema"
local schema = require("schema")
local suite = require("_suite")

local QUERIES = "a file for each query, such as extension/tpcds/dsdgen/queries of https://github.com/duckdb/duckdb"
local DATA = "the files that tpcgen-cli or dsdgen wrote"
local ANSWERS = "answer_sets of the TPC's kit, or of https://github.com/gregrahn/tpcds-kit"
local DAT = { delimiter = "|", quote = false, header = false, null = false }

---@param ctx benchbox.Context
---@return benchbox.DatasetTable[]
local function tables_of(ctx)
  local tables = {}
  for index, spec in ipairs(schema) do
    -- There a table with a key takes no NULL.
    local key = ctx.platform ~= "clickhouse" and spec.key or nil
    tables[index] = { name = spec.name, columns = spec.columns, key = key, key_unique_from_scale = key and 1 }
  end
  return tables
end

return suite.scenario("tpcds", tables_of, {
  name = "tpcds",
  title = "TPC-DS",
  description = "TPC-DS's 99 queries, from your own copy of them, on data from tpcgen-cli",
  options = {
    queries = suite.path_option("The folder with " .. QUERIES),
    data = suite.path_option("The folder with " .. DATA .. "; without it, tpcgen-cli is run."),
    encoding = { type = "string", help = "Of .dat files, such as latin1. UTF-8 unless given." },
    answer_sets = suite.path_option("At scale 1, the folder " .. ANSWERS),
    schema = dataset.SCHEMA_OPTION,
  },

  setup = function(db, ctx)
    local folder, made_from = ctx.options.data and suite.folder(ctx, "data", DATA), { encoding = ctx.options.encoding }
    local tables = tables_of(ctx)
    for _, spec in ipairs(tables) do
      spec.definition = spec.name
      made_from[spec.name] = folder and suite.note_files(spec, (suite.table_data(folder, spec.name))) or "generated"
    end
    local function rows(name)
      if not folder then return generate(name, ctx.scale) end
      local path, ending = suite.table_data(folder, name)
      return path, ending == "dat" and benchbox.merge(DAT, { encoding = ctx.options.encoding }) or nil
    end
    dataset
      .define({ name = "tpcds", tables = tables, rows = rows, depends_on = function() return made_from end })
      :build(db, ctx)
  end,

  queries = function(ctx)
    local answers = ctx.options.answer_sets and suite.folder(ctx, "answer_sets", ANSWERS)
    assert(not answers or ctx.scale == 1, "the answer sets are for --scale 1")
    if ctx.phases.setup and ctx.options.data then suite.check_data(suite.folder(ctx, "data", DATA), schema) end
    return suite.folder(ctx, "queries", QUERIES),
      function(queries)
        for _, query in ipairs(queries) do
          query.expect = answers and query.sql and answer_sets.expectation(answers, query.id) or nil
          query.read_only = query.expect and true
        end
      end
  end,
})
