local strings = {}

---@param text string
---@return string pattern Matches that text alone.
function strings.as_pattern(text) return (text:gsub("%p", "%%%0")) end

---@param text string
---@param patterns string[]
---@return boolean
function strings.matches_any(text, patterns)
  for _, pattern in ipairs(patterns) do
    if text:find(pattern) then return true end
  end
  return false
end

---@param text string In UTF-8.
---@param most integer Characters.
---@param mark? string Follows a text that was cut.
---@return string
function strings.cut(text, most, mark)
  local past = utf8.offset(text, most + 1)
  return past and past <= #text and text:sub(1, past - 1) .. (mark or "") or text
end

return strings
