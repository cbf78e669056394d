---pgbench's built-in scripts. Their statements are pgbench's to the letter, as the server must see the same.
local exit = require("benchbox.util.exit")
local tables = require("benchbox.util.tables")

local built_in = {}

local ACCOUNT <const> = "\\set aid random(1, 100000 * :scale)\n"
local BALANCE <const> = "SELECT abalance FROM pgbench_accounts WHERE aid = :aid;\n"
local OPENING <const> = ACCOUNT
  .. "\\set bid random(1, 1 * :scale)\n\\set tid random(1, 10 * :scale)\n\\set delta random(-5000, 5000)\nBEGIN;\n"
  .. "UPDATE pgbench_accounts SET abalance = abalance + :delta WHERE aid = :aid;\n"
  .. BALANCE
local TOTALS <const> = "UPDATE pgbench_tellers SET tbalance = tbalance + :delta WHERE tid = :tid;\n"
  .. "UPDATE pgbench_branches SET bbalance = bbalance + :delta WHERE bid = :bid;\n"
local CLOSING <const> = "INSERT INTO pgbench_history (tid, bid, aid, delta, mtime)"
  .. " VALUES (:tid, :bid, :aid, :delta, CURRENT_TIMESTAMP);\nEND;\n"

local TEXTS = {
  ["tpcb-like"] = OPENING .. TOTALS .. CLOSING,
  ["simple-update"] = OPENING .. CLOSING,
  ["select-only"] = ACCOUNT .. BALANCE,
}

built_in.NAMES = tables.sorted_keys(TEXTS)

---@param start string Of just one's name.
---@return string name
---@return string text
function built_in.find(start)
  local fitting = tables.map(built_in.NAMES, function(name) return name:sub(1, #start) == start and name or nil end)
  if #fitting ~= 1 then exit.usage("'%s' must name one of %s", start, table.concat(built_in.NAMES, ", ")) end
  return fitting[1], TEXTS[fitting[1]]
end

return built_in
