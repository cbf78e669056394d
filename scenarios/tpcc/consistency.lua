-- The conditions of clause 3.3.2. Each is one statement, so it holds even while other clients run, and counts the rows
-- that break it. Money is compared in cents. Condition 11 is left out, as it holds only until the first delivery.

---Counts the keys for which the parts' `n` do not add up to zero, so a row that one side lacks counts too.
---@param key string
---@param ... string Queries that give the key and then `n`; the first names them.
---@return string
local function unbalanced(key, ...)
  local sql = "SELECT count(*) FROM (SELECT %s FROM (%s) parts GROUP BY %s HAVING sum(n) <> 0) broken"
  return sql:format(key, table.concat({ ... }, " UNION ALL "), key)
end

local W_YTD <const> = "SELECT w_id AS w, round(100 * w_ytd) AS n FROM {warehouse}"
local LAST_ORDER_ID <const> = "SELECT d_w_id AS w, d_id AS d, d_next_o_id - 1 AS n FROM {district}"
local LINES_OF_ORDER <const> = "ol_w_id = o_w_id AND ol_d_id = o_d_id AND ol_o_id = o_id"
local LESS_DELIVERED <const> = "SELECT o_w_id, o_d_id, o_c_id, -sum(round(100 * ol_amount)) FROM {orders}, {order_line} WHERE "
  .. LINES_OF_ORDER
  .. " AND ol_delivery_d IS NOT NULL AND ol_amount <> 0 GROUP BY o_w_id, o_d_id, o_c_id"

---@type { number: integer, rule: string, sql: string }[]
local CONDITIONS = {
  {
    number = 1,
    rule = "w_ytd is the sum of d_ytd",
    sql = unbalanced("w", W_YTD, "SELECT d_w_id, -round(100 * d_ytd) FROM {district}"),
  },
  {
    number = 2,
    rule = "d_next_o_id follows the last o_id",
    sql = unbalanced("w, d", LAST_ORDER_ID, "SELECT o_w_id, o_d_id, -max(o_id) FROM {orders} GROUP BY o_w_id, o_d_id"),
  },
  {
    number = 2,
    rule = "d_next_o_id follows the last no_o_id",
    sql = [[SELECT count(*) FROM {district}
      WHERE d_next_o_id - 1 <> (SELECT max(no_o_id) FROM {new_order} WHERE no_w_id = d_w_id AND no_d_id = d_id)]],
  },
  {
    number = 3,
    rule = "a district's no_o_id have no gaps",
    sql = [[SELECT count(*) FROM (SELECT no_w_id FROM {new_order} GROUP BY no_w_id, no_d_id
      HAVING max(no_o_id) - min(no_o_id) + 1 <> count(*)) broken]],
  },
  {
    number = 4,
    rule = "a district's o_ol_cnt add up to its lines",
    sql = unbalanced(
      "w, d",
      "SELECT o_w_id AS w, o_d_id AS d, sum(o_ol_cnt) AS n FROM {orders} GROUP BY o_w_id, o_d_id",
      "SELECT ol_w_id, ol_d_id, -count(*) FROM {order_line} GROUP BY ol_w_id, ol_d_id"
    ),
  },
  {
    number = 5,
    rule = "just the new orders have no carrier",
    sql = unbalanced(
      "w, d, o",
      "SELECT o_w_id AS w, o_d_id AS d, o_id AS o, 1 AS n FROM {orders} WHERE o_carrier_id IS NULL",
      "SELECT no_w_id, no_d_id, no_o_id, -1 FROM {new_order}"
    ),
  },
  {
    number = 6,
    rule = "o_ol_cnt is the count of the order's lines",
    sql = "SELECT count(*) FROM {orders} WHERE o_ol_cnt <> (SELECT count(*) FROM {order_line} WHERE "
      .. LINES_OF_ORDER
      .. ")",
  },
  {
    number = 7,
    rule = "just the lines of orders with a carrier are delivered",
    sql = "SELECT count(*) FROM {orders}, {order_line} WHERE (o_carrier_id IS NULL) <> (ol_delivery_d IS NULL) AND "
      .. LINES_OF_ORDER,
  },
  {
    number = 8,
    rule = "w_ytd is the sum of h_amount",
    sql = unbalanced("w", W_YTD, "SELECT h_w_id, -round(100 * h_amount) FROM {history}"),
  },
  {
    number = 9,
    rule = "d_ytd is the sum of h_amount",
    sql = unbalanced(
      "w, d",
      "SELECT d_w_id AS w, d_id AS d, round(100 * d_ytd) AS n FROM {district}",
      "SELECT h_w_id, h_d_id, -round(100 * h_amount) FROM {history}"
    ),
  },
  {
    number = 10,
    rule = "c_balance is what was delivered, less h_amount",
    sql = unbalanced(
      "w, d, c",
      "SELECT c_w_id AS w, c_d_id AS d, c_id AS c, round(100 * c_balance) AS n FROM {customer}",
      "SELECT h_c_w_id, h_c_d_id, h_c_id, round(100 * h_amount) FROM {history}",
      LESS_DELIVERED
    ),
  },
  {
    number = 12,
    rule = "c_balance and c_ytd_payment add up to what was delivered",
    sql = unbalanced(
      "w, d, c",
      "SELECT c_w_id AS w, c_d_id AS d, c_id AS c, round(100 * (c_balance + c_ytd_payment)) AS n FROM {customer}",
      LESS_DELIVERED
    ),
  },
}

---@param db benchbox.Db
---@param qualify fun(sql: string): string
---@return boolean holds
---@return string reason
return function(db, qualify)
  local broken = {}
  for _, condition in ipairs(CONDITIONS) do
    local count = db:value(qualify(condition.sql))
    if tonumber(count) ~= 0 then
      broken[#broken + 1] = ("condition %d (%s) fails for %s"):format(condition.number, condition.rule, count)
    end
  end
  return not broken[1], table.concat(broken, "; ")
end
