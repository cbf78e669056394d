-- With way=psql, the table is left empty for psql to fill.
return {
  options = { file = "", way = { default = "load", choices = { "load", "copy", "psql" } } },
  setup = function(db, ctx)
    db:execute("DROP TABLE IF EXISTS loaded")
    db:execute([[CREATE TABLE loaded (
      l_orderkey BIGINT, l_partkey BIGINT, l_suppkey BIGINT, l_linenumber INTEGER, l_quantity DECIMAL(15, 2),
      l_extendedprice DECIMAL(15, 2), l_discount DECIMAL(15, 2), l_tax DECIMAL(15, 2), l_returnflag TEXT,
      l_linestatus TEXT, l_shipdate DATE, l_commitdate DATE, l_receiptdate DATE, l_shipinstruct TEXT, l_shipmode TEXT,
      l_comment TEXT)]])
    if db.platform == "postgres" then db:execute("CHECKPOINT") end
    if ctx.options.way == "load" then
      db:load("loaded", ctx.options.file)
    elseif ctx.options.way == "copy" then
      db:execute(("COPY loaded FROM %s (HEADER, AUTO_DETECT false)"):format(db.dialect.literal(ctx.options.file)))
    end
  end,
  queries = { { id = "rows", sql = "SELECT count(*) FROM loaded" } },
}
