---The binary values in load CSV, which most loaders want in a form of their own.
local crypto = require("benchbox.crypto")

local binary_fields = {}

local HEX_MARK <const> = "benchbox-hex:"

---@param chunk string
---@param write fun(content: string): string Gives the text to load in a value's place.
---@return string
function binary_fields.rewrite(chunk, write)
  if not chunk:find("\\x", 1, true) then return chunk end
  local function as_text(digits) return '"' .. write(assert(crypto.from_hex(digits))):gsub('"', '""') .. '"' end
  -- A doubled quote reads as one text that ends and another that begins.
  return (chunk:gsub('([^"]*)("?[^"]*"?)', function(bare, quoted) return bare:gsub("\\x(%x*)", as_text) .. quoted end))
end

---@param chunk string
---@return boolean
function binary_fields.are_in(chunk)
  return chunk:find("\\x", 1, true) ~= nil and chunk:gsub('"[^"]*"', ""):find("\\x", 1, true) ~= nil
end

---For a loader that converts text in SQL. The mark tells it from text that was given for a binary column.
---@param content string
---@return string
function binary_fields.marked_hex(content) return HEX_MARK .. crypto.hex(content) end

---@param text string An expression that gives `marked_hex`, or other text.
---@param decode string Makes a binary value from hexadecimal text, such as "unhex(%s)".
---@param binary_type string
---@return string expression
function binary_fields.from_marked_hex(text, decode, binary_type)
  local decoded = decode:format(("substr(%s, %d)"):format(text, #HEX_MARK + 1))
  return ("CASE WHEN %s LIKE '%s%%' THEN %s ELSE CAST(%s AS %s) END"):format(text, HEX_MARK, decoded, text, binary_type)
end

return binary_fields
