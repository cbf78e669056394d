---@meta benchbox.bytes

---A binary value. `tostring` gives its content, and `#` its length.
---@class benchbox.Bytes
---@operator len: integer
local Bytes = {} -- luacheck: ignore 241 (only its type is used)

---@return string digits Two for each byte, in lower case.
function Bytes:hex() end

---@class benchbox.bytes
local bytes = {}

---@param content string|benchbox.Bytes
---@return benchbox.Bytes
function bytes.new(content) end

---@param value any
---@return boolean
function bytes.is(value) end

return bytes
