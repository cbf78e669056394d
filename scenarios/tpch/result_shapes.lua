---The columns of each query's result, and its ORDER BY as column numbers (negative for descending).
---A column's kind says how it is compared: text (dates too), integer, cents (exactly, once rounded to cents), or
---real (within the rounding that the platform applied).

---@class benchbox.tpch.Shape
---@field columns { name: string, kind: "text"|"integer"|"cents"|"real" }[]
---@field order integer[]

---@param description string Names, each with ":kind" unless it is text.
---@param ... integer
---@return benchbox.tpch.Shape
local function shape(description, ...)
  local columns = {}
  for name, kind in description:gmatch("([%w_]+):?(%a*)") do
    columns[#columns + 1] = { name = name, kind = kind == "" and "text" or kind }
  end
  return { columns = columns, order = { ... } }
end

local PRICING_SUMMARY = "l_returnflag l_linestatus sum_qty:cents sum_base_price:real sum_disc_price:real "
  .. "sum_charge:real avg_qty:real avg_price:real avg_disc:real count_order:integer"

return {
  [1] = shape(PRICING_SUMMARY, 1, 2),
  [2] = shape("s_acctbal:cents s_name n_name p_partkey:integer p_mfgr s_address s_phone s_comment", -1, 3, 2, 4),
  [3] = shape("l_orderkey:integer revenue:real o_orderdate o_shippriority:integer", -2, 3),
  [4] = shape("o_orderpriority order_count:integer", 1),
  [5] = shape("n_name revenue:real", -2),
  [6] = shape("revenue:real"),
  [7] = shape("supp_nation cust_nation l_year:integer revenue:real", 1, 2, 3),
  [8] = shape("o_year:integer mkt_share:real", 1),
  [9] = shape("nation o_year:integer sum_profit:real", 1, -2),
  [10] = shape("c_custkey:integer c_name revenue:real c_acctbal:cents n_name c_address c_phone c_comment", -3),
  [11] = shape("ps_partkey:integer value:cents", -2),
  [12] = shape("l_shipmode high_line_count:integer low_line_count:integer", 1),
  [13] = shape("c_count:integer custdist:integer", -2, -1),
  [14] = shape("promo_revenue:real"),
  [15] = shape("s_suppkey:integer s_name s_address s_phone total_revenue:real", 1),
  [16] = shape("p_brand p_type p_size:integer supplier_cnt:integer", -4, 1, 2, 3),
  [17] = shape("avg_yearly:real"),
  [18] = shape("c_name c_custkey:integer o_orderkey:integer o_orderdate o_totalprice:cents sum_qty:cents", -5, 4),
  [19] = shape("revenue:real"),
  [20] = shape("s_name s_address", 1),
  [21] = shape("s_name numwait:integer", -2, 1),
  [22] = shape("cntrycode numcust:integer totacctbal:cents", 1),
}
