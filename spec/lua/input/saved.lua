---The ways in which editors and spreadsheets save the same text.
local function utf16(order)
  return function(content)
    local units = {}
    for _, code in utf8.codes(content) do
      local above = code - 0x10000
      units[#units + 1] = above < 0 and (order .. "I2"):pack(code)
        or (order .. "I2I2"):pack(0xD800 + (above >> 10), 0xDC00 + (above & 0x3FF))
    end
    return table.concat(units)
  end
end

local function crlf(content) return (content:gsub("\n", "\r\n")) end

return {
  ["UTF-8"] = function(content) return content end,
  ["UTF-8 with a mark"] = function(content) return "\u{FEFF}" .. content end,
  ["CRLF"] = crlf,
  ["lone CR"] = function(content) return (content:gsub("\n", "\r")) end,
  ["UTF-16 LE"] = utf16("<"),
  ["UTF-16 BE"] = utf16(">"),
  ["UTF-16 LE with a mark and CRLF"] = function(content) return utf16("<")("\u{FEFF}" .. crlf(content)) end,
  ["UTF-16 BE with a mark"] = function(content) return utf16(">")("\u{FEFF}" .. content) end,
}
