---The slow and general logs of MySQL and MariaDB. Both write bound values into the statement.
local lines = require("benchbox.import.logs.lines")

local find, match, sub, byte = string.find, string.match, string.sub, string.byte

local ISO_TIME <const> = "%d%d%d%d%-%d%d%-%d%dT[%d:.]+[Z+-][%d:]*"
local OLD_TIME <const> = "%d%d%d%d%d%d [ %d]%d:%d%d:%d%d"
local COMMAND <const> = "[\t ]+(%d+) (%u[%a_ ]*)\t()"
local GENERAL_STARTS <const> = { "^\t" .. COMMAND, "^" .. ISO_TIME .. COMMAND, "^" .. OLD_TIME .. COMMAND }

---What a server writes each time that it opens the file.
---@param line string
---@return boolean
local function is_banner(line) return sub(line, -13) == "started with:" and find(line, ", Version: ", 1, true) ~= nil end

---@param line string
---@return string? session
---@return string command
---@return integer text_start
local function split_general(line)
  for _, pattern in ipairs(GENERAL_STARTS) do
    local session, command, start = match(line, pattern)
    if session then return session, command, start end
  end
  return nil, "", 0
end

---@param file benchbox.LogFile
---@param sink benchbox.LogSessions
local function read_general(file, sink)
  local add, take = lines.gatherer()
  local session, command
  local function end_entry()
    local entry = take()
    if command == "Query" or command == "Execute" then
      sink:statement(session, nil, entry)
    elseif command == "Connect" or command == "Change user" then
      sink:close(session)
      sink:use(session, match(entry, " on (%S+)"))
    elseif command == "Init DB" then
      sink:use(session, entry)
    elseif command == "Quit" then
      sink:close(session)
    end
    command = nil
  end
  lines.each(file, function(line, is_unfinished)
    local next_session, next_command, start = split_general(line)
    if next_session or is_banner(line) then end_entry() end
    if is_unfinished then
      command = nil
      sink:note_cut()
    elseif next_session then
      session, command = next_session, next_command
      add(sub(line, start))
    elseif command then
      add(line)
    end
  end)
  end_entry()
end

---@param file benchbox.LogFile
---@param sink benchbox.LogSessions
local function read_slow(file, sink)
  local add, take = lines.gatherer()
  local session, database, has_failed, part = "", nil, false, nil ---@type string, string?, boolean, string?
  local function end_entry()
    local entry = take()
    if part == "statement" then
      if not find(sub(entry, -20), ";%s*$") and #entry <= lines.LONGEST then
        sink:note_cut()
      else
        sink:statement(session, database, entry, nil, true)
        if has_failed then sink:failure(session, entry) end
      end
    end
    part = nil
  end

  local function read_header(line)
    session = match(line, "^# Thread_id: (%d+)")
      or match(line, " Id: +(%d+)$")
      or match(line, " Thread_id: (%d+)")
      or session
    database = match(line, " Schema: (%S+)") or database
    has_failed = has_failed or find(line, "[Ee]rrno: [1-9]") ~= nil
  end

  lines.each(file, function(line)
    if find(line, "^# User@Host: ") then
      end_entry()
      session, has_failed, part = "", false, "header"
    elseif find(line, "^# Time: %d") or is_banner(line) then
      end_entry()
    end
    if part == "statement" then return add(line) end
    if not part then return end
    if byte(line, -1) == 32 and (byte(line) == 35 or find(line, "; +$")) then line = match(line, "^.*%S") end
    if find(line, "^# administrator command: ") then
      if find(line, "Quit;$") then sink:close(session) end
      part = nil
    elseif part == "header" and find(line, "^#") then
      read_header(line)
    elseif part == "header" and find(line, "^use [^ ]+;$") then
      database = match(line, "^use `?(.-)`?;$") -- The server writes it only when it differs from the last entry's.
    elseif part == "header" and find(line, "^SET [%w_=,]*timestamp=[%d.]+;$") then
      part = "body"
    else
      part = "statement"
      add(line)
    end
  end)
  end_entry()
end

---@type benchbox.LogFormat[]
return {
  { title = "MySQL slow log", platform = "mysql", signs = { "\n# User@Host: " }, read = read_slow },
  {
    title = "MySQL general log",
    platform = "mysql",
    signs = { "\n\t" .. COMMAND, "\n" .. ISO_TIME .. COMMAND, "\n" .. OLD_TIME .. COMMAND },
    read = read_general,
  },
}
