---Enters in a session's ledger what was loaded, by `db:load` or by a script's own COPY or LOAD DATA.
local crypto = require("benchbox.crypto")
local sql = require("benchbox.sql")

local loads = {}

local TELLING_BYTES <const> = 8192

---@param ledger benchbox.Ledger
---@param table_name string
---@param rows integer
---@param elapsed_ns integer
function loads.count(ledger, table_name, rows, elapsed_ns)
  local before = ledger.tables[table_name] or { rows = 0 }
  ledger.tables[table_name] = { rows = before.rows + rows, ns = (before.ns or 0) + elapsed_ns }
end

---@param ledger benchbox.Ledger
---@param text string SQL that set-up ran, by which two runs' set-ups are compared.
function loads.note_script(ledger, text) ledger.scripts_hash = crypto.sha256((ledger.scripts_hash or "") .. text) end

---@param statement string
---@return string? table_name As it is written, if the statement loads a file into one.
local function loaded_table(statement)
  -- Masked at their own length, so that no word inside quotes is taken for a keyword.
  local function mask(quoted) return ("_"):rep(#quoted) end
  local words = statement:sub(1, TELLING_BYTES):lower():gsub("%b''", mask):gsub('%b""', mask):gsub("%b``", mask)
  local first, after = words
    :gsub("%b()", function(list) return (" "):rep(#list) end)
    :match("^copy%s+()%S+()%s+from%f[%W]")
  if not first then
    first, after = words:match("^load%s+data%s.-%sinto%s+table%s+()[^%s(]+()")
  end
  return first and statement:sub(first, after - 1)
end

---A text of several statements has one time and one count, which cannot be shared out.
---@param session benchbox.Session
---@param text string It succeeded.
---@param rows integer
---@param elapsed_ns integer
function loads.note(session, text, rows, elapsed_ns)
  local start = text:sub(1, TELLING_BYTES):lower()
  if session.loading or not (start:find("copy", 1, true) or start:find("load", 1, true)) then return end
  local statements = sql.split(text, session.adapter.dialect.syntax) or {}
  local table_name = #statements == 1 and loaded_table(statements[1].sql)
  if table_name then loads.count(session.ledger, table_name, rows, elapsed_ns) end
end

return loads
