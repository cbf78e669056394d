---@meta benchbox.frozen

---@class benchbox.frozen
local frozen = {}

---Copies plain data to where every thread can read it, for the life of the process. Raises on any other value.
---@param value any
---@return integer number The copy's.
function frozen.new(value) end

---@param number integer
---@param inherited fun(face: table, name: string, columns: string[], is_row: boolean): any For a name that a row, or a list of rows, lacks.
---@param metatable table For the tables' faces. It is given `__index`, `__len`, `__pairs`, `next`, and `columns_of(face)`, which gives `columns` and `is_row`, or nothing.
---@return any value
function frozen.open(number, inherited, metatable) end

---Collects garbage and gives its memory back to the system, as neither other threads nor a large block would reuse it.
function frozen.release_originals() end

return frozen
