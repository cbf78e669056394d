---One logged statement: its shape, what it does, and its values.
local crypto = require("benchbox.crypto")
local sql = require("benchbox.sql")
local sql_shape = require("benchbox.sql_shape")

local statement = {}

local KINDS <const> = {
  select = "read",
  with = "read",
  values = "read",
  table = "read",
  insert = "write",
  update = "write",
  delete = "write",
  merge = "write",
  replace = "write",
  call = "write",
  begin = "begin",
  start = "begin",
  commit = "commit",
  ["end"] = "commit",
  rollback = "rollback",
  abort = "rollback",
  savepoint = "savepoint",
  release = "savepoint",
  lock = "lock",
  set = "setting",
  reset = "setting",
  use = "setting",
  discard = "setting",
}
local XA_KINDS <const> = { start = "begin", begin = "begin", commit = "commit", rollback = "rollback" }
local ISOLATIONS <const> = { "read uncommitted", "read committed", "repeatable read", "serializable" }
local MYSQL_ESCAPES <const> =
  { ["0"] = "\0", b = "\b", n = "\n", r = "\r", t = "\t", Z = "\26", ["%"] = "\\%", _ = "\\_" }
local MOST_KNOWN_BYTES <const> = 4 * 1024 * 1024

---@class benchbox.LoggedShape
---@field sql string
---@field kind string A value of `KINDS`, "call", "local", "transaction_mode" or "other".
---@field options? { isolation?: string, read_only?: boolean } Of a transaction.
---@field chains? boolean It ends a transaction and starts the next.
---@field recovers? boolean It rolls back to a savepoint.

---@param lower string
---@return { isolation?: string, read_only?: boolean }
local function transaction_options(lower)
  local options = { read_only = lower:find("read only", 1, true) and true }
  for _, isolation in ipairs(ISOLATIONS) do
    if lower:find(isolation, 1, true) then options.isolation = isolation end
  end
  return options
end

---@param shape string
---@param syntax benchbox.Syntax
---@return benchbox.LoggedShape
local function classify(shape, syntax)
  local lower = shape:lower():gsub("^/%*%+.-%*/ ?", "")
  local verb, rest = lower:match("^[( ]*(%a*) ?(.*)")
  local found = { sql = shape, kind = KINDS[verb] or "other" }
  if found.kind == "read" and not sql.is_read(shape, syntax) then
    found.kind = (lower:find("%f[%w_]update%f[^%w_]") or lower:find("%f[%w_]into ") or lower:find("%f[%w_]delete "))
        and "write"
      or "call"
  elseif verb == "start" and not rest:find("^transaction") or rest:find("^not atomic") or rest:find("^prepared") then
    found.kind = "other"
  elseif verb == "prepare" and rest:find("^transaction") then
    found.kind = "commit"
  elseif found.kind == "rollback" and (" " .. rest):find(" to ") then
    found.kind, found.recovers = "savepoint", true
  elseif found.kind == "commit" or found.kind == "rollback" then
    found.chains = rest:find("and chain") ~= nil
  elseif found.kind == "begin" or verb == "set" and rest:find("^transaction ") then
    found.kind, found.options = verb == "set" and "transaction_mode" or "begin", transaction_options(rest)
  elseif verb == "xa" then
    found.kind = XA_KINDS[rest:match("%a*")] or "other"
  elseif syntax.mysql_comments then
    -- There LOCK commits, and SET LOCAL outlasts the transaction.
    if verb == "lock" then found.kind = "other" end
  elseif verb == "set" and (rest:find("^local ") or rest:find("^constraints ")) then
    found.kind = "local"
  end
  return found
end

---@param written string
---@param at integer The opening quote of a MySQL string.
---@return string content
---@return integer after
local function unescape(written, at)
  local quote, parts = written:sub(at, at), {}
  while true do
    local plain, mark, following, after = written:match("^([^\\" .. quote .. "]*)(.)(.?)()", at + 1)
    parts[#parts + 1] = plain
    if mark ~= "\\" and following ~= quote then return table.concat(parts), after - #following end
    parts[#parts + 1], at = MYSQL_ESCAPES[following] or following, after - 1
  end
end

---A file of values holds only text, so MySQL's binary strings become hexadecimal.
---@param written string A literal, or a list of them.
---@return string
local function without_binary(written)
  if utf8.len(written) and not written:find("\0", 1, true) then return written end
  local parts, from, at = {}, 1, written:find("['\"]")
  while at do
    local content, after = unescape(written, at)
    local is_text = utf8.len(content) and not content:find("\0", 1, true)
    parts[#parts + 1] = is_text and written:sub(from, after - 1)
      or ("%s X'%s'"):format(written:sub(from, at - 1), crypto.hex(content))
    from, at = after, written:find("['\"]", after)
  end
  return table.concat(parts) .. written:sub(from)
end

---@param text string|false|nil
---@return string?
local function as_literal(text)
  if text == nil then return nil end
  return text and "'" .. text:gsub("'", "''") .. "'" or "NULL"
end

---A string may hold a `$1` too. So each gets a `?` after it, and the scanner tells which of those are code.
---@param text string
---@param syntax benchbox.Syntax
---@param literal_of fun(number: string): string?
---@return string
local function write_in(text, syntax, literal_of)
  if not text:find("%$%d") then return text end
  local pieces = sql.fragments(text:gsub("%$%d+", "%0?"), syntax)
  for index, piece in ipairs(pieces) do
    piece = piece:gsub("(%$%d+)%?", "%1")
    pieces[index] = index < #pieces and piece:gsub("%$(%d+)$", literal_of) or piece
  end
  return table.concat(pieces)
end

---Puts the logged parameters in place of `$1`. Each is bound again, except where the server could then not tell its
---type, or see that two expressions are the same.
---@param shape string
---@param values any[]
---@param marks string
---@param syntax benchbox.Syntax
---@param parameters? (string|false)[]
---@return string? types `s` for SQL text and `t` for text to bind; nil if a parameter was not logged.
local function fill_in(shape, values, marks, syntax, parameters)
  local types, uses, is_missing = {}, {}, false
  for index, value in ipairs(values) do
    if marks:byte(index) == 112 then uses[value] = (uses[value] or 0) + 1 end
  end
  local may_bind = not shape:find("%? [Ii][Ss] ")
  local function logged(number)
    local text = (parameters or {})[tonumber(number)]
    is_missing = is_missing or text == nil
    return text
  end
  for index, value in ipairs(values) do
    local mark = marks:sub(index, index)
    types[index] = mark == "p" and may_bind and uses[value] == 1 and "t" or "s"
    if types[index] == "t" then
      values[index] = logged(value:sub(2)) or false
    elseif mark ~= "v" then
      values[index] = write_in(value, syntax, function(number) return as_literal(logged(number)) end)
    end
  end
  return not is_missing and table.concat(types) or nil
end

---@class benchbox.LoggedStatement
---@field shape benchbox.LoggedShape
---@field values (string|false)[] False is a NULL to bind.
---@field types string A letter for each value, as `fill_in` gives them.
---@field flaw? string Why it cannot be run again.

---@param syntax benchbox.Syntax
---@return fun(text: string, from: integer, parameters?: table): benchbox.LoggedStatement?, integer read Nil for an empty one.
function statement.reader(syntax)
  local known, known_bytes = {}, 0
  return function(text, from, parameters)
    local shape, values, marks, after = sql_shape.next(text, syntax, from)
    if not shape then
      return { shape = { sql = "", kind = "other" }, values = {}, types = "", flaw = values }, #text + 1
    end
    if shape == "" then return nil, after end
    if not known[shape] then
      if known_bytes > MOST_KNOWN_BYTES then
        known, known_bytes = {}, 0
      end
      known[shape], known_bytes = classify(shape, syntax), known_bytes + #shape + 200
    end
    local types, flaw ---@type string?, string?
    if not syntax.dollar_quotes then
      flaw = shape:find("??", 1, true) and "no_values" or nil
    elseif text:find("$", from, true) then
      types = fill_in(shape, values, marks, syntax, parameters)
      flaw = not types and "no_values" or nil
    end
    for index, value in ipairs(values) do
      if syntax.backslash_escapes then value = without_binary(value) end
      if value and (not utf8.len(value) or value:find("\0", 1, true)) then flaw = "unreadable" end
      values[index] = value
    end
    if not utf8.len(shape) or shape:find("\0", 1, true) then flaw = "unreadable" end
    return { shape = known[shape], values = values, types = types or ("s"):rep(#marks), flaw = flaw }, after
  end
end

return statement
