---Cuts a pgbench script into its commands, where psql would.
local commands = {}

local WORD <const> = "^[%a_\128-\255][%w_$\128-\255]*"

---SQL; or a backslash command, with its `name` in lower case and the rest of its line.
---@alias benchbox.PgbenchCommand { line: integer, sql?: string, name?: string, rest: string }

---@param text string
---@param at integer After the opening quote of an E'' string.
---@return integer? after
local function after_escaped(text, at)
  while true do
    local found = text:find("['\\]", at)
    if not found then return nil end
    if text:find("^'%f[^']", found) then return found + 1 end
    at = found + 2
  end
end

---@param text string
---@param at integer After the opening of a comment.
---@return integer after
local function after_comment(text, at)
  local depth = 1
  while depth > 0 and at <= #text do
    local change = ({ ["/*"] = 1, ["*/"] = -1 })[text:sub(at, at + 1)]
    depth, at = depth + (change or 0), at + (change and 2 or 1)
  end
  return at
end

---@param text string
---@param at integer
---@return integer after The quoted text, comment, word or single character that starts there.
local function after_token(text, at)
  local quote = text:match("^['\"]", at)
    or text:match("^%$%$", at)
    or text:match("^%$[%a_\128-\255][%w_\128-\255]*%$", at)
  if quote then return (select(2, text:find(quote, at + #quote, true)) or #text) + 1 end
  if text:find("^[Ee]'", at) then return after_escaped(text, at + 2) or #text + 1 end
  if text:find("^/%*", at) then return after_comment(text, at + 2) end
  return text:match("^%-%-[^\r\n]*()", at) or text:match(WORD .. "()", at) or at + 1
end

---@param words string[] The first of a statement.
---@return boolean
local function makes_routine(words)
  local kind = words[2] == "or" and words[3] == "replace" and words[4] or words[2]
  return words[1] == "create" and (kind == "function" or kind == "procedure")
end

---Up to and with a semicolon, or up to a backslash command.
---@param text string
---@param at integer
---@return string sql
---@return integer after
local function read_sql(text, at)
  local parts, words, parentheses, blocks = {}, {}, 0, 0
  while at <= #text do
    local is_escaped = text:find("^\\[;:]", at)
    if text:find("^\\", at) and not is_escaped then break end
    local after = is_escaped and at + 2 or after_token(text, at)
    local token = text:sub(is_escaped and at + 1 or at, after - 1)
    parts[#parts + 1], at = token, after
    if token == ";" and is_escaped then
      words = {}
    elseif token == ";" and parentheses + blocks == 0 then
      break
    elseif token == "(" or token == ")" then
      parentheses = math.max(parentheses + (token == "(" and 1 or -1), 0)
    elseif token:find(WORD .. "$") then
      local word = token:lower()
      words[#words + 1] = word
      if parentheses == 0 and makes_routine(words) then
        local opens = word == "begin" or word == "case" and blocks > 0
        blocks = math.max(blocks + (opens and 1 or word == "end" and -1 or 0), 0)
      end
    end
  end
  return table.concat(parts), at
end

---@param text string
---@param at integer After the backslash.
---@return string line With those that a backslash at the end joins to it.
---@return integer after
local function read_line(text, at)
  local parts = {}
  repeat
    local line, after = text:match("^([^\n]*\n?)()", at)
    local continued = line:match("^(.*)\\\r?\n$")
    parts[#parts + 1], at = continued or line, after
  until not continued
  return table.concat(parts, " "), at
end

---@param text string
---@param most integer It stops at one more than this.
---@return benchbox.PgbenchCommand[]
function commands.split(text, most)
  local found, at, line = {}, 1, 1
  while at <= #text and #found <= most do
    local after = text:match("^%s+()", at) or text:match("^%-%-[^\r\n]*()", at)
    if not after then
      local sql
      sql, after = read_sql(text, at)
      if sql ~= "" then
        found[#found + 1] = { line = line, sql = sql, rest = "" }
      else
        local whole
        whole, after = read_line(text, at + 1)
        local name, rest = whole:match("(%S+)(.*)")
        found[#found + 1] = name and { line = line, name = name:lower(), rest = rest }
      end
    end
    line, at = line + select(2, text:sub(at, after - 1):gsub("\n", "")), after
  end
  return found
end

return commands
