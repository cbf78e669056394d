---The server's counters, and what its sessions wait for.
local evidence = require("_evidence")

---Each counter is the sum of those of its status variables that the server has.
local COUNTERS = {
  buffers_hit = { "innodb_buffer_pool_read_requests" },
  buffers_read = { "innodb_buffer_pool_reads", "innodb_buffer_pool_read_ahead" },
  temp_files = { "created_tmp_files", "created_tmp_disk_tables" },
  wal_bytes = { "innodb_os_log_written" },
  wal_syncs = { "innodb_os_log_fsyncs" },
  deadlocks = { "innodb_deadlocks" },
  lock_waits = { "innodb_row_lock_waits" },
  lock_wait_ms = { "innodb_row_lock_time" },
}

local DEADLOCKS =
  "SELECT count FROM information_schema.innodb_metrics WHERE name = 'lock_deadlocks' AND status = 'enabled'"

---information_schema.processlist would put a temporary table on disk for each sample, and so into the counters.
local SESSIONS <const> = "SHOW PROCESSLIST"
local ROW_LOCK_WAITERS = [[SELECT IF(@@performance_schema, count(DISTINCT requesting_engine_transaction_id), NULL)
  FROM performance_schema.data_lock_waits]]

---Tried in order on a session's state: its pattern, the class and the event.
local STATES = {
  { "^waiting for .*metadata lock", "lock", "metadata lock" },
  { "^waiting for .*lock", "lock", "table lock" },
  { "^waiting for table flush", "lock", "table flush" },
  { "^user lock", "lock", "user lock" },
  { "^waiting for handler commit", "wal", "commit" },
  { "^commit", "wal", "commit" },
  { "^waiting for semi%-sync", "wal", "semi-synchronous replication" },
  { "^sending to client", "client", "sending" },
  { "^writing to net", "client", "sending" },
  { "^receiving from client", "client", "receiving" },
  { "^reading from net", "client", "receiving" },
  { "^user sleep", "other", "sleep" },
  { "^waiting", "other", "waiting" },
}

---@param db benchbox.Db
---@param names string[]
---@return table<string, number>
local function read_status(db, names)
  local status, sql = {}, "SHOW GLOBAL STATUS WHERE variable_name IN ('%s')"
  for _, row in ipairs(db:query(sql:format(table.concat(names, "', '")))) do
    status[row[1]:lower()] = evidence.number(row[2])
  end
  return status
end

---@param db benchbox.Db
---@return table<string, number>
local function counters(db)
  local names, found = { "innodb_rows_read", "rows_read" }, {}
  for _, variables in pairs(COUNTERS) do
    table.move(variables, 1, #variables, #names + 1, names)
  end
  local status = read_status(db, names)
  for counter, variables in pairs(COUNTERS) do
    for _, name in ipairs(variables) do
      found[counter] = status[name] and (found[counter] or 0) + status[name] or found[counter]
    end
  end
  found.buffers_hit = found.buffers_hit and found.buffers_hit - (status.innodb_buffer_pool_reads or 0)
  found.rows_read = status.innodb_rows_read or status.rows_read
  found.deadlocks = found.deadlocks or ((db:try(DEADLOCKS) or {})[1] or {})[1]
  return found
end

---A session's state does not show that it waits for a row.
---@param db benchbox.Db
---@return integer
local function row_lock_waiters(db)
  local counted = db:query("SHOW GLOBAL STATUS LIKE 'Innodb_row_lock_current_waits'")[1]
  local count = counted and math.tointeger(tonumber(counted[2])) or 0
  if count == 0 or (db.connection:info().version or ""):find("-MariaDB", 1, true) then return count end
  -- MySQL's count can drift, so its list of waits is asked where the user may read it.
  local listed = db:try(ROW_LOCK_WAITERS)
  return listed and math.tointeger(tonumber(listed[1][1])) or count
end

---@param state string
---@return string[]? rule
local function rule_for(state)
  for _, rule in ipairs(STATES) do
    if state:find(rule[1]) then return rule end
  end
  return nil
end

---@param db benchbox.Db
---@return benchbox.Wait[]
local function waits(db)
  local found, running = {}, 0
  for _, row in ipairs(db:query(SESSIONS)) do
    if (row.Command == "Query" or row.Command == "Execute") and row.Info ~= SESSIONS then
      local rule = rule_for(tostring(row.State):lower())
      running = running + (rule and 0 or 1)
      if rule then evidence.add_wait(found, rule[2], rule[3], 1) end
    end
  end
  local locked = running > 0 and math.max(math.min(row_lock_waiters(db), running), 0) or 0
  evidence.add_wait(found, "lock", "row lock", locked)
  evidence.add_wait(found, "cpu", "running", running - locked)
  return found
end

return { counters = counters, waits = waits }
