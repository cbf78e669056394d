---PostgreSQL's logs: stderr, csvlog and jsonlog. All three hold the same messages.
local cjson = require("cjson")
local csv_parser = require("benchbox.csv_parser")
local exit = require("benchbox.util.exit")
local lines = require("benchbox.import.logs.lines")

local find, match, sub, byte = string.find, string.match, string.sub, string.byte

local MOST_PREFIX_BYTES <const> = 1024

local LEVELS <const> = {}
for level in
  ("LOG DETAIL ERROR FATAL PANIC STATEMENT WARNING NOTICE INFO HINT CONTEXT QUERY LOCATION DEBUG"):gmatch("%u+")
do
  LEVELS[level] = true
end

local CSV_START <const> = '"?%d%d%d%d%-%d%d%-%d%d [^,\n]+,[^\n]-,"?%x+%.%x+"?,"?%d+"?,'
local CSV <const> = { database = 3, session = 6, level = 12, message = 14, detail = 15, statement = 20 }

---@param detail? string
---@return (string|false)[]? parameters Their texts, and false for NULL.
local function parameters_of(detail)
  if not detail then return nil end
  local at, parameters = match(detail, "^[Pp]arameters: ()"), {}
  while at do
    local start = match(detail, "^%$%d+ = ()", at)
    local after = start and match(detail, "^NULL()", start)
    if after then
      parameters[#parameters + 1] = false
    else
      after = start
      while after and byte(detail, after) == 39 do
        after = match(detail, "^'[^']*'()", after)
      end
      if not after or after == start then return nil end
      parameters[#parameters + 1] = sub(detail, start + 1, after - 2):gsub("''", "'")
    end
    if after > #detail then return parameters end
    at = match(detail, "^, ()", after)
  end
end

---Parsing, binding and fetching more rows are logged too, but are not further executions.
---@param sink benchbox.LogSessions
---@param session string
---@param database? string
---@param message string Of the level LOG.
---@param detail? string
local function report(sink, session, database, message, detail)
  local timed = match(message, "^duration: [%d.]+ ms +()")
  local start = match(message, "^statement: ()", timed)
  if not start and not find(message, "^execute fetch from ", timed) then
    start = match(message, "^execute [^\n]-: ()", timed)
  end
  if start then
    sink:statement(session, database, sub(message, start), parameters_of(detail), not timed)
  elseif find(message, "^disconnection: ") then
    sink:close(session)
  end
end

---@param sink benchbox.LogSessions
---@param entry table<string, string?> With the keys of `CSV`.
local function report_entry(sink, entry)
  if type(entry.message) ~= "string" or type(entry.session) ~= "string" then return end
  if entry.level == "LOG" then
    report(sink, entry.session, entry.database, entry.message, type(entry.detail) == "string" and entry.detail or nil)
  elseif entry.level == "ERROR" then
    sink:failure(entry.session, entry.statement)
  end
end

---@param line string
---@return string? level
---@return integer prefix_end
---@return integer text_start
local function split_line(line)
  local colon = find(line, ":  ", 1, true)
  while colon and colon <= MOST_PREFIX_BYTES do
    for length = 3, 9 do
      local level = sub(line, colon - length, colon - 1)
      if LEVELS[level] then
        return level, colon - length - 1, match(line, "^[%u%d][%u%d]%w%w%w: ()", colon + 3) or colon + 3
      end
    end
    colon = find(line, ":  ", colon + 3, true)
  end
  return nil, 0, 0
end

---@alias benchbox.PrefixReader fun(prefix: string): string?, string? Gives the session and the database.

---Without the setting: a process id in brackets, a session id, or else all of the prefix but its times.
---@type benchbox.PrefixReader
local function read_unknown_prefix(prefix)
  return match(prefix, "%[(%d+)%]")
    or match(prefix, "%f[%w]%x%x%x%x%x%x%x%x%.%x+")
    or (prefix:gsub("%d+%-%d+%-%d+ %d+:%d+:[%d.]+", ""):gsub("%d%d%d%d%d%d%d%d%d%d%.%d%d%d", ""))
end

local TIME <const> = "%d+%-%d+%-%d+ [%d:.]+ [%w+-]+"
local ESCAPES <const> =
  { m = TIME, t = TIME, s = TIME, n = "[%d.]+", l = "%d+", x = "%d+", Q = "%-?%d+", e = "%w%w%w%w%w" }

---@param setting string The value of log_line_prefix.
---@return benchbox.PrefixReader
local function prefix_reader(setting)
  local captures = { p = "(%d+)", c = "(%x+%.%x+)", d = "(.-)" }
  local pattern, count, places = "^", 0, {}
  for literal, padding, letter in (setting .. "%q"):gmatch("([^%%]*)%%(%-?%d*)(.)") do
    local piece = letter == "%" and "%%" or letter == "q" and "" or ESCAPES[letter] or ".-"
    if captures[letter] then
      count, piece, captures[letter] = count + 1, captures[letter], nil
      places[letter] = count
    end
    pattern = pattern .. literal:gsub("%p", "%%%0") .. (padding == "" and piece or " *" .. piece .. " *")
  end
  pattern = pattern .. " *$"
  local session, database = places.c or places.p, places.d
  if not session then exit.usage("--prefix has neither %%p nor %%c, so it does not tell sessions apart") end
  return function(prefix)
    local found = { match(prefix, pattern) }
    return found[session], found[database]
  end
end

---@param file benchbox.LogFile
---@param sink benchbox.LogSessions
---@param options benchbox.ImportOptions
local function read_stderr(file, sink, options)
  if find(file.head, "%]: %[%d+%-2%] #011") then
    exit.fatal("%s came through syslog, which splits statements; use the server's own file", file.path)
  end
  if find(file.head, '^{"') then
    exit.fatal("%s is a log inside a service's JSON; take out its text first", file.path)
  end
  local read_prefix = options.prefix and prefix_reader(options.prefix) or read_unknown_prefix
  local add, take = lines.gatherer()
  local level, prefix, message, message_prefix, error_prefix

  -- A message waits for the next entry, which may be its parameters.
  local function report_message(detail)
    local session, database = read_prefix(message_prefix)
    if session then
      report(sink, session, database, message, detail)
    elseif find(message, "^statement: ") or find(message, "^execute ") or find(message, "^duration: ") then
      exit.usage("%s has a statement whose prefix does not fit --prefix", file.path)
    end
    message = nil
  end

  local function end_entry()
    local entry = take()
    if message then report_message(level == "DETAIL" and entry or nil) end
    if level == "LOG" then
      message, message_prefix, error_prefix = entry, prefix, nil
    elseif level == "ERROR" then
      error_prefix = prefix
    elseif level == "STATEMENT" and error_prefix then
      sink:failure(read_prefix(error_prefix) or "", entry)
      error_prefix = nil
    end
  end

  lines.each(file, function(line, is_unfinished)
    if is_unfinished then
      sink:note_cut()
      if byte(line) == 9 then level = nil end
      return
    end
    if byte(line) == 9 then return add(sub(line, 2)) end
    end_entry()
    local prefix_end, start
    level, prefix_end, start = split_line(line)
    prefix = sub(line, 1, prefix_end)
    if level then add(sub(line, start)) end
  end)
  end_entry()
  if message then report_message() end
end

---@param cell? string
---@return string?
local function unquote(cell)
  if not cell or byte(cell) ~= 34 then return cell end
  cell = sub(cell, 2, -2)
  if find(cell, "\r", 1, true) then cell = cell:gsub("\r\n", "\n") end
  return find(cell, '"', 1, true) and cell:gsub('""', '"') or cell
end

---@param file benchbox.LogFile
---@param sink benchbox.LogSessions
local function read_csv(file, sink)
  local parser <close> = csv_parser.new(",", {})
  local entry, skipped_bytes = {}, find("\n" .. file.head, "\n" .. CSV_START) - 1
  local function feed(chunk)
    local rows, fault, line = parser:feed(chunk)
    for _, row in ipairs(rows) do
      for name, column in pairs(CSV) do
        entry[name] = unquote(row[column])
      end
      if #row > CSV.statement then report_entry(sink, entry) end
    end
    if fault and chunk then exit.fatal("%s:%d: %s", file.path, line, fault) end
    if fault then sink:note_cut() end
  end
  for chunk in file.read do
    feed(sub(chunk, skipped_bytes + 1))
    skipped_bytes = math.max(skipped_bytes - #chunk, 0)
  end
  feed(nil)
end

---@param file benchbox.LogFile
---@param sink benchbox.LogSessions
local function read_json(file, sink)
  lines.each(file, function(line)
    local ok, entry = pcall(cjson.decode, line)
    if ok and type(entry) == "table" then
      entry.session, entry.level = entry.session_id, entry.error_severity
      entry.database = type(entry.dbname) == "string" and entry.dbname or nil
      report_entry(sink, entry)
    elseif find(line, "%S") then
      sink:leave_out(#line > lines.LONGEST and "large" or "unreadable")
    end
  end)
end

---@type benchbox.LogFormat[]
return {
  { title = "PostgreSQL jsonlog", platform = "postgres", signs = { '\n{[^\n]-"error_severity":' }, read = read_json },
  { title = "PostgreSQL csvlog", platform = "postgres", signs = { "\n" .. CSV_START }, read = read_csv },
  { title = "PostgreSQL log", platform = "postgres", signs = { "LOG:  ", "ERROR:  " }, read = read_stderr },
}
