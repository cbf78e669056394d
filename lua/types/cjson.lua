---@meta cjson

---lua-cjson. It reads every number as a float, writes 14 digits, and writes an empty list as `{}`.
---@class cjson
---@field null lightuserdata
local cjson = {}

---Raises on failure.
---@param text string
---@return any
function cjson.decode(text) end

---Raises on failure.
---@param value any
---@return string
function cjson.encode(value) end

return cjson
