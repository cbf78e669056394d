-- The transactions' SQL, which is the same on every platform. `{name}` is a table.
local STOCK <const> = [[SELECT i_id, i_price, s_dist_%02d, i_name, i_data, s_data, s_quantity FROM {stock}, {item}
  WHERE s_w_id = ? AND s_i_id IN (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) AND i_id = s_i_id]]

local statements = {
  customers_named = "SELECT c_id FROM {customer} WHERE c_w_id = ? AND c_d_id = ? AND c_last = ? ORDER BY c_first",

  -- New-Order
  take_stock = [[UPDATE {stock} SET s_quantity = s_quantity - ? + CASE WHEN s_quantity - ? < 10 THEN 91 ELSE 0 END,
    s_ytd = s_ytd + ?, s_order_cnt = s_order_cnt + 1, s_remote_cnt = s_remote_cnt + ? WHERE s_w_id = ? AND s_i_id = ?]],
  take_order_id = "UPDATE {district} SET d_next_o_id = d_next_o_id + 1 WHERE d_w_id = ? AND d_id = ?",
  read_order_terms = [[SELECT d_next_o_id - 1, w_tax, d_tax, c_discount, c_last, c_credit
    FROM {warehouse}, {district}, {customer}
    WHERE w_id = ? AND d_w_id = w_id AND d_id = ? AND c_w_id = w_id AND c_d_id = d_id AND c_id = ?]],
  add_order = "INSERT INTO {orders} VALUES (?, ?, ?, ?, CURRENT_TIMESTAMP, NULL, ?, ?)",
  add_new_order = "INSERT INTO {new_order} VALUES (?, ?, ?)",

  -- Payment. Amounts are bound in cents, and rounding keeps the long sums exact where decimals are floats.
  charge_customer = [[UPDATE {customer} SET c_balance = c_balance - ? / 100.0, c_ytd_payment = c_ytd_payment + ? / 100.0,
    c_payment_cnt = c_payment_cnt + 1 WHERE c_w_id = ? AND c_d_id = ? AND c_id = ?]],
  read_receipt = [[SELECT w_name, d_name, CASE WHEN c_credit = 'BC' THEN c_data END,
    w_street_1, w_street_2, w_city, w_state, w_zip, d_street_1, d_street_2, d_city, d_state, d_zip,
    c_first, c_middle, c_last, c_street_1, c_street_2, c_city, c_state, c_zip, c_phone, c_since,
    c_credit, c_credit_lim, c_discount, c_balance FROM {warehouse}, {district}, {customer}
    WHERE w_id = ? AND d_w_id = w_id AND d_id = ? AND c_w_id = ? AND c_d_id = ? AND c_id = ?]],
  note_bad_credit = "UPDATE {customer} SET c_data = ? WHERE c_w_id = ? AND c_d_id = ? AND c_id = ?",
  add_history = "INSERT INTO {history} VALUES (?, ?, ?, ?, ?, CURRENT_TIMESTAMP, ? / 100.0, ?)",
  pay_district = "UPDATE {district} SET d_ytd = round(d_ytd + ? / 100.0, 2) WHERE d_w_id = ? AND d_id = ?",
  pay_warehouse = "UPDATE {warehouse} SET w_ytd = round(w_ytd + ? / 100.0, 2) WHERE w_id = ?",

  -- Order-Status
  read_balance = [[SELECT c_balance, c_first, c_middle, c_last FROM {customer}
    WHERE c_w_id = ? AND c_d_id = ? AND c_id = ?]],
  read_last_order = [[SELECT o_id, o_entry_d, o_carrier_id FROM {orders}
    WHERE o_w_id = ? AND o_d_id = ? AND o_c_id = ? ORDER BY o_id DESC LIMIT 1]],
  read_lines = [[SELECT ol_i_id, ol_supply_w_id, ol_quantity, ol_amount, ol_delivery_d FROM {order_line}
    WHERE ol_w_id = ? AND ol_d_id = ? AND ol_o_id = ?]],

  -- Delivery
  oldest_new_order = [[SELECT no_o_id FROM {new_order} WHERE no_w_id = ? AND no_d_id = ? AND no_o_id > ?
    ORDER BY no_o_id LIMIT 1]],
  remove_new_order = "DELETE FROM {new_order} WHERE no_w_id = ? AND no_d_id = ? AND no_o_id = ?",
  set_carrier = "UPDATE {orders} SET o_carrier_id = ? WHERE o_w_id = ? AND o_d_id = ? AND o_id = ?",
  date_lines = [[UPDATE {order_line} SET ol_delivery_d = CURRENT_TIMESTAMP
    WHERE ol_w_id = ? AND ol_d_id = ? AND ol_o_id = ?]],
  bill_customer = [[UPDATE {customer} SET c_delivery_cnt = c_delivery_cnt + 1, c_balance = c_balance +
    (SELECT sum(ol_amount) FROM {order_line} WHERE ol_w_id = ? AND ol_d_id = ? AND ol_o_id = ?)
    WHERE c_w_id = ? AND c_d_id = ?
    AND c_id = (SELECT o_c_id FROM {orders} WHERE o_w_id = ? AND o_d_id = ? AND o_id = ?)]],

  -- Stock-Level
  next_order_id = "SELECT d_next_o_id FROM {district} WHERE d_w_id = ? AND d_id = ?",
  count_low_stock = [[SELECT count(DISTINCT s_i_id) FROM {order_line}, {stock}
    WHERE ol_w_id = ? AND ol_d_id = ? AND ol_o_id >= ? AND ol_o_id < ?
    AND s_w_id = ol_w_id AND s_i_id = ol_i_id AND s_quantity < ?]],
}

---@param qualify fun(sql: string): string
---@return table<string, any> sql `read_stock` is a list by district, and `add_lines` by their count.
return function(qualify)
  local sql = { read_stock = {}, add_lines = {} } ---@type table<string, any>
  for name, text in pairs(statements) do
    sql[name] = qualify(text)
  end
  for district = 1, 10 do
    sql.read_stock[district] = qualify(STOCK:format(district))
  end
  for count = 1, 15 do
    sql.add_lines[count] = qualify("INSERT INTO {order_line} VALUES ")
      .. ("(?, ?, ?, ?, ?, ?, NULL, ?, ?, ?)"):rep(count, ", ")
  end
  return sql
end
