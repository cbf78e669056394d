---@meta benchbox.sql_shape

---@class benchbox.sql_shape
local sql_shape = {}

---The next statement with `?` for each value, `??` for its own `?`, single spaces, and no comments but hints.
---@param text string
---@param syntax? benchbox.Syntax
---@param from? integer
---@return string? shape Empty if there is no code before the semicolon or the end.
---@return any values Each as it was written. On failure: "unreadable", or "large" for more than 1,000.
---@return string marks One for each value: `v` a literal, `p` a `$1`, `l` a list of those, or several rows of them.
---@return integer after Where the following statement starts.
function sql_shape.next(text, syntax, from) end

return sql_shape
