---A scenario's text without its comments and layout, which do not change what it does. What is in doubt is kept.
local crypto = require("benchbox.crypto")
local sql_file = require("benchbox.input.sql_file")

local work = {}

local MOST_BYTES <const> = 1024 * 1024 -- A longer text is taken as it is, as scanning it would hold up the run.
local WORD <const> = "[%w_\128-\255'\"`]"

---Says where the comment or the quoted text that begins at `at` ends. Without an end, neither begins there.
---@alias benchbox.WorkScanner fun(text: string, at: integer): integer?, boolean?

---@param text string
---@param closing string
---@param from integer
---@return integer last
local function end_of(text, closing, from) return select(2, text:find(closing, from, true)) or #text end

---@type benchbox.WorkScanner
local function scan_lua(text, at)
  local is_comment = text:sub(at, at + 1) == "--"
  local level, quote = text:match("^%[(=*)%[", is_comment and at + 2 or at), text:match("^['\"]", at)
  if level then return end_of(text, "]" .. level .. "]", at), is_comment end
  if is_comment then return text:find("[\r\n]", at) or #text, true end
  if not quote then return nil end
  local last = at - 1
  repeat
    last = text:find("[\\" .. quote .. "]", last == at - 1 and at + 1 or last + 2) or #text
  until last == #text or text:sub(last, last) == quote
  return last
end

---One scenario has one digest on every platform, so this drops only what all dialects read as a comment.
---@type benchbox.WorkScanner
local function scan_sql(text, at)
  local pair = text:sub(at, at + 1)
  if pair == "--" or pair == "//" or pair:find("^#") then
    local last = text:find("[\r\n]", at) or #text
    local comment = text:sub(at, last):match("^%-%-+%s(.*)")
    return last, comment ~= nil and not sql_file.is_marker(comment)
  elseif pair == "/*" then
    local last = end_of(text, "*/", at + 2)
    local comment = text:sub(at + 2, last - 2)
    if comment:find("/*", 1, true) then return #text end
    return last, not (comment:find("^M?[+!]") or sql_file.is_marker(comment))
  end
  local opening = text:match("^%$[%a_]?[%w_]*%$", at) or text:match("^'''", at) or text:match('^"""', at)
  opening = opening or pair:match("^['\"`[]")
  if not opening then return nil end
  local last = end_of(text, opening == "[" and "]" or opening, at + #opening)
  -- Dialects disagree on where such a text ends.
  local is_unsure = text:sub(at, last):find(opening == "[" and "['\"]" or "\\['\"`]")
  return is_unsure and #text or last
end

---@param text string
---@param scan benchbox.WorkScanner
---@return string
local function essence_of(text, scan)
  local kept, at, is_apart = {}, 1, false
  while at <= #text do
    ---@type integer?, boolean?
    local last, is_dropped = select(2, text:find("^%s+", at)), true
    if not last then
      last, is_dropped = scan(text, at)
    end
    last = last or select(2, text:find("^[%w_\128-\255]+", at)) or at
    if not is_dropped then
      local is_between_words = is_apart and text:find("^" .. WORD, at) and (kept[#kept] or ""):sub(-1):find(WORD)
      kept[#kept + 1] = (is_between_words and " " or "") .. text:sub(at, last)
    end
    at, is_apart = last + 1, is_dropped or false
  end
  return table.concat(kept)
end

---@param text string
---@return string
function work.of_sql(text) return #text <= MOST_BYTES and essence_of(text, scan_sql) or text end

---@param text string Kept as it is, unless it compiles as Lua.
---@return string
function work.of_lua(text)
  local is_lua = #text <= MOST_BYTES and load((text:gsub("^#![^\n]*", "")), "scenario", "t")
  return is_lua and essence_of(text:gsub("^#![^\n]*", ""), scan_lua) or text
end

---@param source benchbox.Source
---@param file? benchbox.SqlFile That of its queries.
---@return string? digest Nil for a built-in, whose text does not decide its cohort.
function work.digest(source, file)
  if source.path:find("^built%-in:") then return nil end
  local main = source.maker and source.text or work.of_lua(source.text or "")
  local whole = ("s4s4s4"):pack(main, work.of_sql(file and file.text or ""), source.parts_work or "")
  return crypto.hex(crypto.sha256(whole)):sub(1, 16)
end

return work
