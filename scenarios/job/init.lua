-- The Join Order Benchmark, from the user's own copy of its queries and data.
local dataset = require("benchbox.dataset")
local suite = require("_suite")

local CHECKOUT = "a checkout of https://github.com/gregrahn/join-order-benchmark"
local DATA = "the CSV files of http://event.cwi.nl/da/job/imdb.tgz, unpacked"

---@param ctx benchbox.Context
---@return string
local function checkout(ctx) return suite.folder(ctx, "queries", CHECKOUT) end

---@param ctx benchbox.Context
---@return benchbox.DatasetTable[]
local function tables_of(ctx)
  local tables, by_name = suite.tables(ctx, checkout(ctx) .. "/schema.sql"), {}
  for _, spec in ipairs(tables) do
    by_name[spec.name], spec.indexes = spec, {}
  end
  local path = checkout(ctx) .. "/fkindexes.sql"
  for _, statement in ipairs(ctx.options.indexes and suite.statements(ctx, path) or {}) do
    local name, column = statement.sql:lower():match("^create%s+index%s+%S+%s+on%s+([%w_]+)%s*%(([%w_]+)%)$")
    local spec = by_name[name]
      or error(("%s:%d: expected an index on one column of a table"):format(path, statement.line))
    table.insert(spec.indexes, { column })
    spec.definition = spec.definition .. "\n" .. statement.sql
  end
  return tables
end

return suite.scenario("job", tables_of, {
  name = "job",
  title = "Join Order Benchmark",
  description = "The Join Order Benchmark's 113 queries, from your own copy of them and of the IMDb data",
  options = {
    queries = suite.path_option("The folder of " .. CHECKOUT),
    data = suite.path_option("The folder with " .. DATA),
    indexes = { default = true, help = "Adds the indexes of fkindexes.sql." },
    escape = { default = "backslash", choices = { "backslash", "quote" }, help = "What the CSV puts before a quote." },
    schema = dataset.SCHEMA_OPTION,
  },

  setup = function(db, ctx)
    local folder, tables = suite.folder(ctx, "data", DATA), tables_of(ctx)
    local csv =
      { delimiter = ",", header = false, null = false, escape = ctx.options.escape == "backslash" and "\\" or nil }
    local made_from = { ctx.options.escape }
    for index, spec in ipairs(tables) do
      made_from[index + 1] = suite.note_files(spec, (suite.table_data(folder, spec.name)))
    end
    local function rows(name)
      local path, ending = suite.table_data(folder, name)
      return path, ending == "csv" and csv or nil
    end
    dataset
      .define({ name = "job", tables = tables, rows = rows, depends_on = function() return made_from end })
      :build(db, ctx)
  end,

  queries = function(ctx)
    assert(ctx.scale == 1, "the Join Order Benchmark has one size, so it takes no --scale")
    local paths = suite.files(suite.within(checkout(ctx)) .. "[0-9]*.sql")
    assert(paths[1], ("%s has no files such as 1a.sql; it should be %s"):format(ctx.options.queries, CHECKOUT))
    if ctx.phases.setup then suite.check_data(suite.folder(ctx, "data", DATA), tables_of(ctx)) end
    return paths
  end,
})
