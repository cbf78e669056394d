---TPC-H's own index design, and the one that each engine gets unless told. The manual has the measurements.
---@module "scenarios.tpch.schema"
local schema = require("schema")

-- The specification allows an index on a key, on a foreign key, or on one date.
local DATE_OF = { orders = "o_orderdate", lineitem = "l_shipdate" }

local with_dates = {}
for _, spec in ipairs(schema) do
  local indexes = { table.unpack(spec.indexes) }
  indexes[#indexes + 1] = DATE_OF[spec.name] and { DATE_OF[spec.name] }
  with_dates[spec.name] = indexes
end

return {
  own = { dates = with_dates },
  by_platform = {
    sqlite = "dates",
    duckdb = "none",
    postgres = "dates",
    mariadb = "dates",
    mysql = "dates",
    clickhouse = "keys",
  },
}
