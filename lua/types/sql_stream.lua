---@meta benchbox.sql_stream

---@class benchbox.SqlFinding
---@field kind "statement"|"command"|"last"|"nothing"|"fault" `last` runs to the end of the text, so more may belong to it.
---@field from integer With `to` and `line`, where the statement or command is.
---@field to integer
---@field line integer
---@field message? string Of a fault.
---@field next_position integer With `next_line` and `delimiter`, what the next call takes.
---@field next_line integer
---@field delimiter string

---@class benchbox.sql_stream
local sql_stream = {}

---@param text string
---@param syntax benchbox.Syntax
---@param position integer
---@param line integer
---@param delimiter string Empty for a semicolon.
---@return benchbox.SqlFinding
function sql_stream.next(text, syntax, position, line, delimiter) end

return sql_stream
