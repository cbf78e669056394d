---Reads a file or a pipe in blocks, and unpacks it if its first bytes are those of gzip or zstd.
local unpacker = require("benchbox.unpacker")

local packed = {}

local BLOCK_BYTES <const> = 64 * 1024

---@class benchbox.Blocks
---@field package file file*
---@field package may_unpack? boolean Until the first block is read.
---@field package unpacker? benchbox.Unpacker
---@field format? "gzip"|"zstd"
local Blocks = {}
Blocks.__index = Blocks

---@param head string
---@return "gzip"|"zstd"|nil
local function format_of(head)
  if head:find("^\x1F\x8B") then return "gzip" end
  -- pzstd starts with a frame that is to be skipped.
  if head:find("^%(\xB5\x2F\xFD") or head:find("^[\x50-\x5F]\x2A\x4D\x18") then return "zstd" end
end

---@return string? block Never empty; nil at the end, and on failure.
---@return string? reason
function Blocks:read()
  while true do
    local piece, is_complete = "", true
    if self.unpacker then
      local unpacked
      unpacked, is_complete = self.unpacker:next()
      if not unpacked then return nil, ("its %s data is damaged"):format(self.format) end
      piece = unpacked
    end
    if piece ~= "" then return piece end
    local block, reason = self.file:read(BLOCK_BYTES)
    if not block then
      return nil, reason or not is_complete and ("its %s data is cut off"):format(self.format) or nil
    end
    if self.may_unpack then
      self.may_unpack, self.format = false, format_of(block)
      self.unpacker = self.format and unpacker.new(self.format)
    end
    if not self.unpacker then return block end
    self.unpacker:feed(block)
  end
end

function Blocks:close()
  if io.type(self.file) == "file" then self.file:close() end
  if self.unpacker then self.unpacker:close() end
end

---@param file file* Closed with the result.
---@param may_unpack? boolean
---@return benchbox.Blocks
function packed.blocks(file, may_unpack) return setmetatable({ file = file, may_unpack = may_unpack }, Blocks) end

return packed
