---@meta benchbox.iconv

---@class benchbox.Decoder
local Decoder = {} -- luacheck: ignore 241 (only its type is used)

---@param bytes string? nil at the end, for what the decoder holds back.
---@return string decoded At a fault it ends with the byte FF, which is never valid in UTF-8.
---@return string rest The start of a character that is cut off, or all from the fault on.
function Decoder:decode(bytes) end

function Decoder:close() end

---@class benchbox.iconv
local iconv = {}

---@param encoding string Such as "UTF-16LE".
---@return benchbox.Decoder?
---@return string? message
function iconv.decoder(encoding) end

return iconv
