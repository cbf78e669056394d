-- ClickBench, from the user's own copy of its queries and data.
local dataset = require("benchbox.dataset")
local fs = require("benchbox.fs")
local results = require("results")
local suite = require("_suite")

local CHECKOUT = "a checkout of https://github.com/ClickHouse/ClickBench, or one system's folder in it"
local DATA = "hits.parquet, hits.tsv.gz or hits.csv.gz from https://datasets.clickhouse.com/hits_compatible/"
local ROWS <const> = 99997497

local FOLDERS = {
  clickhouse = "clickhouse",
  duckdb = "duckdb",
  ducklake = "duckdb",
  mariadb = "mariadb",
  mysql = "mysql",
  postgres = "postgresql",
  redshift = "redshift",
  sqlite = "sqlite",
}
local LOAD_OPTIONS = {
  parquet = { epoch = "s" },
  tsv = { format = "text" },
  csv = { delimiter = ",", quote = '"', header = false, null = false },
}

---@param ctx benchbox.Context
---@return string folder With the platform's create.sql and queries.sql.
---@return table<string, string> queries By platform, so that one checkout is one scenario on them all.
local function system_of(ctx)
  local root, queries = suite.folder(ctx, "queries", CHECKOUT), {}
  if fs.stat(root .. "/queries.sql") then return root, { default = root .. "/queries.sql" } end
  for platform, folder in pairs(FOLDERS) do
    local path = ("%s/%s/queries.sql"):format(root, folder)
    queries[platform] = fs.stat(path) and path or nil
  end
  if not queries[ctx.platform] then
    error(("%s has no queries.sql for %s; it should be %s"):format(ctx.options.queries, ctx.platform, CHECKOUT))
  end
  return root .. "/" .. FOLDERS[ctx.platform], queries
end

---@param ctx benchbox.Context
---@return string pattern
---@return string first Of its files.
local function data_of(ctx)
  local given = ctx.options.data or error("give --set data=PATH: " .. DATA)
  local path = fs.real_path(given) or given:find("^/") and given or suite.within(assert(fs.real_path("."))) .. given
  return path, suite.files(path)[1] or error(("nothing is at %s; --set data takes %s"):format(given, DATA))
end

return suite.scenario("clickbench", function() return { { name = "hits" } } end, {
  name = "clickbench",
  title = "ClickBench",
  description = "ClickBench's 43 queries, from your own copy of them and of the data",
  options = {
    queries = suite.path_option("The folder of " .. CHECKOUT),
    data = suite.path_option("A file, folder or glob: " .. DATA),
    reset = { type = "string", help = "With --cold, a shell command that empties the caches before each query." },
    results = { type = "string", stored = false, help = "A file to write in the form of ClickBench's results." },
    machine = { default = "unknown", stored = false, help = "The machine's name in that file." },
    schema = dataset.SCHEMA_OPTION,
  },
  iterations = results.HOT_RUNS,

  setup = function(db, ctx)
    local tables, path, first = suite.tables(ctx, system_of(ctx) .. "/create.sql"), data_of(ctx)
    local made_from = suite.note_files(tables[1] or error("create.sql makes no table"), path)
    local hits = dataset.define({
      name = "clickbench",
      tables = tables,
      rows = function() return path, LOAD_OPTIONS[suite.ending(first)] end,
      depends_on = function() return made_from end,
    })
    hits:build(db, ctx)
  end,

  cold = function(_, ctx)
    assert(not ctx.options.reset or os.execute("exec >&2\n" .. ctx.options.reset), "the reset command failed")
  end,

  queries = function(ctx)
    assert(ctx.scale == 1, "ClickBench has one size, so it takes no --scale")
    local _, paths = system_of(ctx)
    if ctx.phases.setup then data_of(ctx) end
    return paths,
      function(queries)
        for index, query in ipairs(queries) do
          query.id, query.read_only = "Q" .. index - 1, true
        end
      end
  end,

  metrics = {
    hits = { sql = "SELECT count(*) FROM hits", unit = "rows" },
    hot_score = { unit = "ms", better = "lower", value = results.hot_score },
  },
  notes = function(result, ctx)
    local rows, notes = result.metrics.hits.value, results.cold_notes(result, ctx)
    if rows and rows ~= ROWS then notes[#notes + 1] = ("hits has %d rows, not ClickBench's %d."):format(rows, ROWS) end
    return notes
  end,
  export = function(result, ctx)
    if ctx.options.results then results.write(result, ctx, system_of(ctx)) end
  end,
})
