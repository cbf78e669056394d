---@meta benchbox.text_scan

---@class benchbox.text_scan
local text_scan = {}

---@param bytes string
---@param byte string
---@return integer
function text_scan.count(bytes, byte) end

---@param bytes string
---@return boolean is_utf8_without_nul
function text_scan.is_text(bytes) end

---@param text string
---@return string text With LF for each CRLF and CR.
function text_scan.with_lf(text) end

return text_scan
