---TPC-H's tables, each after those that it refers to. No column is ever NULL.
local dataset = require("benchbox.dataset")

---@class benchbox.tpch.Table
---@field name string
---@field columns { name: string, type: string }[]
---@field key string[]
---@field key_unique_from_scale? number Below this scale the data can repeat a key, which then must be a plain index.
---@field indexes string[][] On foreign keys that the key does not begin with.

---@type benchbox.tpch.Table[]
return {
  {
    name = "region",
    columns = dataset.columns("r_regionkey integer, r_name char(25), r_comment varchar(152)"),
    key = { "r_regionkey" },
    indexes = {},
  },
  {
    name = "nation",
    columns = dataset.columns("n_nationkey integer, n_name char(25), n_regionkey integer, n_comment varchar(152)"),
    key = { "n_nationkey" },
    indexes = { { "n_regionkey" } },
  },
  {
    name = "supplier",
    columns = dataset.columns(
      "s_suppkey integer, s_name char(25), s_address varchar(40), s_nationkey integer, s_phone char(15), "
        .. "s_acctbal decimal(15,2), s_comment varchar(101)"
    ),
    key = { "s_suppkey" },
    indexes = { { "s_nationkey" } },
  },
  {
    name = "customer",
    columns = dataset.columns(
      "c_custkey bigint, c_name varchar(25), c_address varchar(40), c_nationkey integer, c_phone char(15), "
        .. "c_acctbal decimal(15,2), c_mktsegment char(10), c_comment varchar(117)"
    ),
    key = { "c_custkey" },
    indexes = { { "c_nationkey" } },
  },
  {
    name = "part",
    columns = dataset.columns(
      "p_partkey bigint, p_name varchar(55), p_mfgr char(25), p_brand char(10), p_type varchar(25), "
        .. "p_size integer, p_container char(10), p_retailprice decimal(15,2), p_comment varchar(23)"
    ),
    key = { "p_partkey" },
    indexes = {},
  },
  {
    name = "partsupp",
    columns = dataset.columns(
      "ps_partkey bigint, ps_suppkey integer, ps_availqty integer, ps_supplycost decimal(15,2), "
        .. "ps_comment varchar(199)"
    ),
    key = { "ps_partkey", "ps_suppkey" },
    key_unique_from_scale = 0.022, -- With few suppliers, a part can get the same one twice.
    indexes = { { "ps_suppkey" } },
  },
  {
    name = "orders",
    columns = dataset.columns(
      "o_orderkey bigint, o_custkey bigint, o_orderstatus char(1), o_totalprice decimal(15,2), o_orderdate date, "
        .. "o_orderpriority char(15), o_clerk char(15), o_shippriority integer, o_comment varchar(79)"
    ),
    key = { "o_orderkey" },
    indexes = { { "o_custkey" } },
  },
  {
    name = "lineitem",
    columns = dataset.columns(
      "l_orderkey bigint, l_partkey bigint, l_suppkey integer, l_linenumber integer, l_quantity decimal(15,2), "
        .. "l_extendedprice decimal(15,2), l_discount decimal(15,2), l_tax decimal(15,2), l_returnflag char(1), "
        .. "l_linestatus char(1), l_shipdate date, l_commitdate date, l_receiptdate date, l_shipinstruct char(25), "
        .. "l_shipmode char(10), l_comment varchar(44)"
    ),
    key = { "l_orderkey", "l_linenumber" },
    indexes = { { "l_partkey", "l_suppkey" } },
  },
}
