---@meta benchbox.unpacker

---@class benchbox.Unpacker
local Unpacker = {} -- luacheck: ignore 241 (only its type is used)

---@param bytes string Given only once `next` has used up the last.
function Unpacker:feed(bytes) end

---@return string? piece At most 64 KiB. Empty once the input is used up, and nil if it is damaged.
---@return boolean is_complete The data could end here.
function Unpacker:next() end

function Unpacker:close() end

---@class benchbox.unpacker
local unpacker = {}

---@param format "gzip"|"zstd"
---@return benchbox.Unpacker
function unpacker.new(format) end

return unpacker
