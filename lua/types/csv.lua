---@meta benchbox.csv

---Load CSV, the form in which rows travel to a bulk loader: whole lines, commas, LF and no header. Text is always in
---double quotes, with "" for a quote; numbers, true and false are bare; NULL is an empty bare field. A binary value is
---bare too: `\x`, and two hexadecimal digits for each byte.
---@class benchbox.csv
local csv = {}

---One row, with its LF. Raises on NaN, infinity, a NUL byte, or a value of another type.
---@param ... number|string|boolean|benchbox.Bytes|lightuserdata|nil nil and benchbox.null are NULL.
---@return string
function csv.line(...) end

---Gathers rows into chunks, without making a string of each.
---@param chunk_bytes integer
---@return fun(...) add Takes what `line` takes. In a coroutine, it yields whenever it holds that many bytes.
---@return fun(): string?, integer? take Gives the lines since the last time, and their number; nothing if none.
function csv.collector(chunk_bytes) end

---NULL is benchbox.null. A number with more digits than a float holds stays text.
---@param chunk string
---@return any[][] rows
function csv.rows(chunk) end

return csv
