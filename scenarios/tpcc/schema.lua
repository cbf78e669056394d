-- The nine tables of clause 1.3. The year-to-date sums are wider, as a run without waits would overflow them.
local columns = require("benchbox.dataset").columns

local ADDRESS <const> = "@street_1 varchar(20), @street_2 varchar(20), @city varchar(20), @state char(2), @zip char(9)"

---@param prefix string
---@return string
local function address(prefix) return (ADDRESS:gsub("@", prefix)) end

---@param ... string
---@return { name: string, type: string }[]
local function all(...) return columns(table.concat({ ... }, ", ")) end

---@param ctx benchbox.Context
---@return number
local function by_warehouse(ctx) return ctx.scale end

---@type benchbox.DatasetTable[]
return {
  {
    name = "warehouse",
    key = { "w_id" },
    columns = all("w_id integer, w_name varchar(10)", address("w_"), "w_tax decimal(4,4), w_ytd decimal(16,2)"),
  },
  {
    name = "district",
    key = { "d_w_id", "d_id" },
    columns = all(
      "d_id integer, d_w_id integer, d_name varchar(10)",
      address("d_"),
      "d_tax decimal(4,4), d_ytd decimal(16,2), d_next_o_id integer"
    ),
  },
  {
    name = "stock",
    key = { "s_w_id", "s_i_id" },
    parts = by_warehouse,
    columns = all(
      "s_i_id integer, s_w_id integer, s_quantity integer",
      "s_dist_01 char(24), s_dist_02 char(24), s_dist_03 char(24), s_dist_04 char(24), s_dist_05 char(24)",
      "s_dist_06 char(24), s_dist_07 char(24), s_dist_08 char(24), s_dist_09 char(24), s_dist_10 char(24)",
      "s_ytd integer, s_order_cnt integer, s_remote_cnt integer, s_data varchar(50)"
    ),
  },
  {
    name = "order_line",
    key = { "ol_w_id", "ol_d_id", "ol_o_id", "ol_number" },
    parts = by_warehouse,
    grows = true,
    columns = all(
      "ol_o_id integer, ol_d_id integer, ol_w_id integer, ol_number integer, ol_i_id integer, ol_supply_w_id integer",
      "ol_delivery_d timestamp, ol_quantity integer, ol_amount decimal(6,2), ol_dist_info char(24)"
    ),
  },
  {
    name = "customer",
    key = { "c_w_id", "c_d_id", "c_id" },
    indexes = { { "c_w_id", "c_d_id", "c_last", "c_first" } },
    parts = by_warehouse,
    columns = all(
      "c_id integer, c_d_id integer, c_w_id integer, c_first varchar(16), c_middle char(2), c_last varchar(16)",
      address("c_"),
      "c_phone char(16), c_since timestamp, c_credit char(2), c_credit_lim decimal(12,2), c_discount decimal(4,4)",
      "c_balance decimal(16,2), c_ytd_payment decimal(16,2), c_payment_cnt integer, c_delivery_cnt integer",
      "c_data varchar(500)"
    ),
  },
  {
    name = "item",
    key = { "i_id" },
    parts = 1,
    columns = all("i_id integer, i_im_id integer, i_name varchar(24), i_price decimal(5,2), i_data varchar(50)"),
  },
  {
    name = "history",
    parts = by_warehouse,
    grows = true,
    columns = all(
      "h_c_id integer, h_c_d_id integer, h_c_w_id integer, h_d_id integer, h_w_id integer, h_date timestamp",
      "h_amount decimal(6,2), h_data varchar(24)"
    ),
  },
  {
    name = "orders",
    key = { "o_w_id", "o_d_id", "o_id" },
    indexes = { { "o_w_id", "o_d_id", "o_c_id", "o_id" } },
    parts = by_warehouse,
    grows = true,
    columns = all(
      "o_id integer, o_d_id integer, o_w_id integer, o_c_id integer, o_entry_d timestamp, o_carrier_id integer",
      "o_ol_cnt integer, o_all_local integer"
    ),
  },
  {
    name = "new_order",
    key = { "no_w_id", "no_d_id", "no_o_id" },
    parts = by_warehouse,
    grows = true,
    columns = all("no_o_id integer, no_d_id integer, no_w_id integer"),
  },
}
