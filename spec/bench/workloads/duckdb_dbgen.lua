-- TPC-H by DuckDB's own generator. DuckDB checks the extension's signature.
return {
  options = { extension = "" },
  setup = function(db, ctx)
    db:execute("LOAD " .. db.dialect.literal(ctx.options.extension))
    db:execute(("CALL dbgen(sf = %s)"):format(ctx.scale))
    db:execute("CHECKPOINT")
  end,
  queries = { { id = "rows", sql = "SELECT count(*) FROM lineitem" } },
}
