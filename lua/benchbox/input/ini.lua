---INI files: benchbox's profiles, and the vendors' credential files.
local text = require("benchbox.input.text")

local ini = {}

---@alias benchbox.IniSections table<string, table<string, string>>

---Keys are put in lower case, with `_` for `-`. A message never holds a line's text, which may be a password.
---
---A vendor's file is `foreign`, and read as Python's configparser would: `key: value` is allowed, quotes are part of a
---value, and a line that is indented further than its key belongs to that key, and is skipped.
---@param content string
---@param options? { foreign?: boolean }
---@return benchbox.IniSections?
---@return string? message
---@return integer? line
local function parse(content, options)
  local foreign = options and options.foreign
  local all, section, number, key_indent = {}, nil, 0, math.huge
  for raw_line in content:gmatch("([^\n]*)\n?") do
    number = number + 1
    local indent, line = #raw_line:match("^%s*"), raw_line:match("^%s*(.*%S)") or ""
    local name = line:match("^%[%s*(.-)%s*%]$") or line:match("^%[%s*(.-)%s*%]%s*[#;]")
    local key, value = line:match(foreign and "^([%w_.-]+)%s*[=:]%s*(.*)$" or "^([%w_-]+)%s*=%s*(.*)$")
    if line ~= "" and not line:find("^[#;]") and not (foreign and indent > key_indent) then
      if name then
        if all[name] then return nil, ("the profile '%s' is defined twice"):format(name), number end
        section, key_indent = {}, math.huge
        all[name] = section
      elseif key and section then
        key, key_indent = key:lower():gsub("-", "_"), indent
        if section[key] then return nil, ("'%s' is set twice"):format(key), number end
        local quoted = not foreign and (value:match('^"(.*)"$') or value:match("^'(.*)'$"))
        if not (foreign or quoted) and value:find("%s[#;]") then
          return nil, "a comment needs a line of its own, and a value with # or ; after a space needs quotes", number
        end
        section[key] = quoted or value
      else
        return nil, "expected " .. (section and "key = value" or "a profile's [name]"), number
      end
    end
  end
  return all
end

---@param path string
---@param options { what?: string, foreign?: boolean } `what` is the kind of file, for messages.
---@return benchbox.IniSections?
---@return string? message
function ini.read(path, options)
  local content, unread = text.read(path, { what = options.what, limit = 1 << 20 })
  if not content then return nil, unread end
  local all, message, line = parse(content, options)
  if not all then return nil, ("%s:%d: %s"):format(path, line, message) end
  return all
end

return ini
