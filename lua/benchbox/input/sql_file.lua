---Reads a file or a folder of SQL as named queries, with untimed set-up and teardown statements.
local dump = require("benchbox.input.dump")
local fs = require("benchbox.fs")
local paths = require("benchbox.util.paths")
local sql = require("benchbox.sql")
local tables = require("benchbox.util.tables")
local text = require("benchbox.input.text")

local sql_file = {}

local LIMIT_BYTES <const> = 64 * 1024 * 1024
local LIMIT_STATEMENTS <const> = 500000
local NO_BREAK_SPACE <const> = "\u{A0}" -- As pasted from a web page.

---@class benchbox.FileStatement
---@field id? string Only a query has one.
---@field sql string
---@field weight? number
---@field steps? benchbox.FileStatement[] All of its file's, when they are one query.
---@field is_dump? boolean It stands for its whole file, which is streamed.
---@field may_be_trimmed? boolean A dump named as set-up may have been cut down by hand.
---@field file string
---@field line integer

---@class benchbox.SqlFile
---@field queries benchbox.FileStatement[]
---@field setup benchbox.FileStatement[]
---@field teardown benchbox.FileStatement[]
---@field text string All that was read.
---@field warnings string[]
---@field sequence? string The first file whose queries seem to depend on their order.

---@alias benchbox.SqlSection "queries"|"setup"|"teardown"

---@type table<string, benchbox.SqlSection>
local UNTIMED <const> = {
  ["setup"] = "setup",
  ["set-up"] = "setup",
  ["set up"] = "setup",
  ["teardown"] = "teardown",
  ["tear-down"] = "teardown",
  ["tear down"] = "teardown",
}

---Statements that carry an untimed section on without a marker of their own.
local PREPARING <const> = " alter analyze comment copy create drop grant insert pragma set truncate vacuum "

---Statements that a schema's file has round those.
local FRAMING = { begin = true, start = true, commit = true, ["end"] = true, use = true, lock = true, unlock = true }

---@param verb string In lower case.
---@return boolean
local function is_preparing(verb) return PREPARING:find(" " .. verb .. " ", 1, true) ~= nil end

---@param comment string
---@return benchbox.SqlSection? section nil for an ordinary comment.
---@return string? name
local function parse_marker(comment)
  if comment:find("^Name: .*; Type: [%u ]+; Schema: ") then return nil end -- pg_dump's heading of an object.
  local name = comment:match("^[Nn][Aa][Mm][Ee]%s*:%s*(.*)")
  if name then return "queries", name end
  -- `-- setup: the tables` and `-- == Setup ==` are markers; `-- setup is slow` is prose.
  return UNTIMED[comment:sub(1, 200):lower():gsub(NO_BREAK_SPACE, " "):match("^[-=*#%s]*(%a[%a -]-)[-=*#.%s]*%f[:\0]")]
end

---@param comments string[]
---@return benchbox.SqlSection? section
---@return string? name
---@return string? fault
local function read_markers(comments)
  local section, name
  for _, comment in ipairs(comments) do
    local marked, given = parse_marker(comment)
    if given then
      if name then return nil, nil, "this statement has two names" end
      if not given:find("^[^,%c]+$") then return nil, nil, "a name must be one line of text, with no comma" end
      name = given
    end
    if marked and section and marked ~= section then
      return nil, nil, "this statement has more than one of `-- name:`, `-- setup` and `-- teardown`"
    end
    section = marked or section
  end
  return section, name
end

---@param statement benchbox.SplitStatement
---@param before benchbox.SqlSection The section of the statement before it.
---@param syntax? benchbox.Syntax
---@return benchbox.SqlSection? section
---@return string? name_or_fault
local function classify(statement, before, syntax)
  if statement.sql:find("^[.!]%a") then return nil, "this is a command of a database's shell, not SQL" end
  local section, name, fault = read_markers(statement.comments)
  if fault then return nil, fault end
  if section or before == "queries" then return section or "queries", name end
  if is_preparing(statement.sql:match("^%a*"):lower()) then return before end
  if before == "setup" and sql.is_read(statement.sql, syntax) then return "queries" end
  -- Some would read the marker as a heading and some as a label. Either guess could time a DELETE or skip a query.
  local advice = "is this statement part of the `-- %s` above? Put `-- %s` above it too, or `-- name: ...` to time it"
  return nil, advice:format(before, before)
end

---@param comment string
---@return number? weight
---@return boolean is_near_miss As in `weight: 70%` or `weight = 7`.
local function parse_weight(comment)
  local words = comment:sub(1, 200):lower():gsub(NO_BREAK_SPACE, " ")
  local weight = tonumber(words:match("^%s*weight%s*:%s*([%d.]+)%s*$") or "")
  return weight, not weight and words:find("^%s*weight[%s:=]+[-+.]?%d") ~= nil
end

---@param comment string Without its delimiters.
---@return boolean is_marker It gives a name, a section or a weight.
function sql_file.is_marker(comment)
  comment = comment:match("^%s*(.*%S)") or ""
  return (parse_marker(comment) or parse_weight(comment)) ~= nil
end

---@param path string
---@param content string
---@param syntax? benchbox.Syntax
---@param into benchbox.SqlFile Gets all but the queries.
---@param whole? benchbox.SqlSection The section that the file's name gives to its unmarked statements.
---@return benchbox.FileStatement[]? queries
---@return string? fault
local function read_statements(path, content, syntax, into, whole)
  local statements, message, line = sql.split(content, syntax)
  if not statements then
    local advice = content:find("\n\\.\n", 1, true) and "; a file with a COPY's rows is for --setup" or ""
    return nil, ("%s:%d: %s%s"):format(path, line, message, advice)
  end
  local function warn_of_weight(at)
    local advice = "%s:%d: a weight is ignored; write `-- weight: N`, with a lone number, on its own line above a query"
    table.insert(into.warnings, advice:format(path, at))
  end
  for _, comment in ipairs(statements.loose_comments or {}) do
    if parse_marker(comment.text) then
      local cause = "a marker goes on its own line above a statement, after the semicolon of the one before"
      return nil, ("%s:%d: %s"):format(path, comment.line, cause)
    end
    if parse_weight(comment.text) then warn_of_weight(comment.line) end
  end
  if #statements == 0 then return nil, path .. ": the file holds no SQL statement" end
  local before, queries = "queries", {}
  for _, statement in ipairs(statements) do
    local section, name = classify(statement, whole and "queries" or before, syntax)
    if not section then return nil, ("%s:%d: %s"):format(path, statement.line, name) end
    if whole and section == "queries" and not name then section = whole end
    local weights = tables.map(statement.comments, parse_weight)
    local near_misses = tables.map(statement.comments, function(each) return select(2, parse_weight(each)) or nil end)
    if weights[section == "queries" and 2 or 1] or near_misses[1] then warn_of_weight(statement.line) end
    local read = { id = name, sql = statement.sql, weight = weights[#weights], file = path, line = statement.line }
    table.insert(section == "queries" and queries or into[section], read)
    before = section
  end
  return queries
end

---@param name string
---@return string
local function natural_key(name) return tables.natural_key((name:lower():gsub("%.sql$", ""))) .. "\0" .. name end

---@alias benchbox.ListedFile { path: string, stem: string, is_alone: boolean? }

---@param folder string
---@return benchbox.ListedFile[]?
---@return string? message
local function list_folder(folder)
  local names, message = fs.list(folder)
  if not names then return nil, "cannot read the folder " .. message end
  local files = {}
  for _, name in ipairs(names) do
    local stem = name:match("^([^.].*)%.[Ss][Qq][Ll]$")
    if stem then
      files[#files + 1] = { path = folder:gsub("/$", "") .. "/" .. name, stem = stem, key = natural_key(name) }
    end
  end
  if #files == 0 then return nil, folder .. ": the folder holds no .sql file" end
  table.sort(files, function(a, b) return a.key < b.key end)
  return files
end

---@param given string|string[] Files and folders.
---@param except? string[] Files to leave out of the folders.
---@return benchbox.ListedFile[]?
---@return string? message
local function list_files(given, except)
  local files, left_out = {}, tables.map(except or {}, function(path) return (fs.real_path(path)) end)
  local named = type(given) == "table" and given or { given }
  ---@cast named string[]
  for _, path in ipairs(named) do
    if (fs.stat(path) or {}).kind == "directory" then
      local listed, message = list_folder(path)
      if not listed then return nil, message end
      for _, file in ipairs(listed) do
        files[#files + 1] = not tables.find(left_out, (fs.real_path(file.path))) and file or nil
      end
    else
      local name = paths.name_of(path)
      files[#files + 1] = { path = path, stem = name:match("^(.+)%.%a+$") or name, is_alone = path == given }
    end
  end
  return files
end

---@param queries benchbox.FileStatement[] Of one file.
---@param file benchbox.ListedFile
local function give_ids(queries, file)
  for index, query in ipairs(queries) do
    query.id = query.id or file.is_alone and tostring(index) or #queries == 1 and file.stem or file.stem .. "_" .. index
  end
end

---@param queries benchbox.FileStatement[] Of one file.
---@param file benchbox.ListedFile
---@return benchbox.FileStatement
local function as_one_query(queries, file)
  local names, weight = tables.pluck(queries, "id"), tables.pluck(queries, "weight")[1]
  local id = #names == 1 and names[1] or file.stem
  return tables.merge(queries[1], { id = id, weight = weight, steps = queries[2] and queries })
end

---Notes a file that is timed statement by statement, and looks as if it was meant otherwise.
---@param queries benchbox.FileStatement[] Of one file, before they are given ids.
---@param file benchbox.ListedFile
---@param syntax? benchbox.Syntax
---@param into benchbox.SqlFile
local function note_doubts(queries, file, syntax, into)
  if tables.pluck(queries, "id")[1] then return end
  local creates, only_prepares, writes = false, true, false
  for _, query in ipairs(queries) do
    local verb = query.sql:match("^%a*"):lower()
    creates = creates or verb == "create"
    only_prepares = only_prepares and (is_preparing(verb) or FRAMING[verb] or query.sql:find("^/%*M?!") ~= nil)
    writes = writes or not sql.is_read(query.sql, syntax)
  end
  if creates and only_prepares and not file.is_alone then
    local advice = "%s only creates and fills things, yet is timed; if it is set-up, add --setup %s"
    table.insert(into.warnings, advice:format(file.path, file.path))
  elseif queries[2] and (creates or writes and not file.is_alone) then
    into.sequence = into.sequence or file.path
  end
end

---@param queries benchbox.FileStatement[]
---@return string? fault
local function find_repeated_id(queries)
  local seen = {}
  for _, query in ipairs(queries) do
    local other = seen[query.id]
    if other then
      local message = "%s:%d: the id '%s' is already that of the query at %s:%d; give one another with `-- name: ...`"
      return message:format(query.file, query.line, query.id, other.file, other.line)
    end
    seen[query.id] = query
  end
end

---@param file benchbox.ListedFile
---@param syntax? benchbox.Syntax
---@param per_file? boolean
---@param into benchbox.SqlFile
---@return string? content Nil on failure; empty for a dump, which is not held.
---@return string? fault
local function add_file(file, syntax, per_file, into)
  local whole = not file.is_alone and UNTIMED[file.stem:lower():match("^[%d_ -]*(.*)")] or nil
  if dump.is_at(file.path) then
    if file.is_alone then
      return nil, file.path .. ": a dump has nothing to time; name your queries, and give it to --setup"
    end
    local entry = { sql = "", is_dump = true, may_be_trimmed = whole ~= nil, file = file.path, line = 1 }
    table.insert(into[whole or "setup"], entry)
    return ""
  end
  local content, fault = text.read(file.path, { limit = LIMIT_BYTES, what = "SQL file" })
  if not content then return nil, fault end
  local queries, message = read_statements(file.path, content, syntax, into, whole)
  if not queries then return nil, message end
  note_doubts(queries, file, syntax, into)
  if per_file and queries[1] then queries = { as_one_query(queries, file) } end
  give_ids(queries, file)
  tables.append(into.queries, queries)
  return content
end

---@param given string|string[] A file or a folder of .sql files, or a list of them.
---@param syntax? benchbox.Syntax
---@param options? { per_file?: boolean, except?: string[] } `except` are files to leave out of a folder.
---@return benchbox.SqlFile?
---@return string? message
function sql_file.read(given, syntax, options)
  options = options or {}
  local files, message = list_files(given, options.except)
  if not files then return nil, message end

  local path = type(given) == "table" and paths.folder_of(given[1]) or given
  local result, contents, size = { queries = {}, setup = {}, teardown = {}, warnings = {}, text = "" }, {}, 0
  for index, file in ipairs(files) do
    local content, fault = add_file(file, syntax, options.per_file, result)
    if not content then return nil, fault end
    contents[index], size = content, size + #content
    if size > LIMIT_BYTES then
      return nil, ("%s: the folder holds more than the limit of %d MiB of SQL"):format(path, LIMIT_BYTES >> 20)
    end
    if #result.queries + #result.setup + #result.teardown > LIMIT_STATEMENTS then
      return nil, ("%s: the folder holds more than the limit of %d statements"):format(path, LIMIT_STATEMENTS)
    end
  end
  if #result.queries == 0 then
    return nil, path .. ": every statement is set-up or teardown, so there is nothing to time"
  end
  local fault = find_repeated_id(result.queries)
  if fault then return nil, fault end
  result.text, result.sequence = table.concat(contents, "\n"), not options.per_file and result.sequence or nil
  return result
end

---The `text` that `read` would give, for files in a dialect that is not at hand. What cannot be read is left out.
---@param given string|string[]
---@param except? string[]
---@return string
function sql_file.text_of(given, except)
  local contents = tables.map(
    list_files(given, except) or {},
    function(file) return not dump.is_at(file.path) and text.read(file.path, { limit = LIMIT_BYTES }) or "" end
  )
  return table.concat(contents, "\n")
end

return sql_file
