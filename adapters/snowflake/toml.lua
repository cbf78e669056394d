---As much TOML as Snowflake's connection files use. Arrays and inline tables are skipped.
---Text is decoded; a number, boolean or date is kept as it is written.
local toml = {}

local ESCAPES = { b = "\b", t = "\t", n = "\n", f = "\f", r = "\r", ['"'] = '"', ["\\"] = "\\" }

---@class (private) benchbox.TomlScanner
---@field text string
---@field at integer
local Scanner = {}
Scanner.__index = Scanner

---@param pattern string
---@return string? matched
function Scanner:take(pattern)
  local matched = self.text:match("^" .. pattern, self.at)
  self.at = self.at + #(matched or "")
  return matched
end

---What follows a backslash.
---@param multiline boolean
---@return string?
function Scanner:escape(multiline)
  if multiline and self:take("[ \t]*\n%s*") then return "" end
  local digits = self:take("u%x%x%x%x") or self:take("U00[01]%x%x%x%x%x")
  return digits and utf8.char(tonumber(digits:sub(2), 16)) or ESCAPES[self:take("[^\n]") or ""]
end

---@return string?
function Scanner:quoted()
  local quote = self:take('"""') or self:take("'''") or self:take("[\"']")
  if not quote then return nil end
  local multiline, pieces = #quote == 3, {}
  if multiline then self:take("\n") end
  while not self:take(multiline and quote .. "%f[^" .. quote:sub(1, 1) .. "]" or quote) do
    local piece = self:take(multiline and "." or "[^\n]")
    if piece == "\\" and quote:find('"') then piece = self:escape(multiline) end
    if not piece then return nil end
    pieces[#pieces + 1] = piece
  end
  return table.concat(pieces)
end

---@return string[]? names Those of a dotted key.
function Scanner:key()
  local names = {}
  repeat
    self:take("[ \t]*")
    local name = self:take("[%w_-]+") or self:quoted()
    if not name then return nil end
    names[#names + 1] = name
    self:take("[ \t]*")
  until not self:take("%.")
  return names
end

---@return string|false|nil value False for one that is skipped.
function Scanner:value()
  if self.text:find("^[\"']", self.at) then return self:quoted() end
  if not self:take("[[{]") then return self:take("[%w_.:+-]+ ?[%d.:+Z-]*") end
  local depth = 1
  while depth > 0 do
    if self:take("[[{]") then
      depth = depth + 1
    elseif self:take("[]}]") then
      depth = depth - 1
    elseif not (self:take("#[^\n]*") or self:take("[^][{}#\"']+") or self:quoted()) then
      return nil
    end
  end
  return false
end

---@param root table
---@param names string[]
---@return table?
local function descend(root, names)
  for _, name in ipairs(names) do
    root[name] = root[name] or {}
    root = root[name]
    if type(root) ~= "table" then return nil end
  end
  return root
end

---@param root table
---@param section table
---@return table? section The one that the next line is in.
function Scanner:line(root, section)
  if self:take("%[%[") then return self:key() and self:take("%]%]") and {} end
  if self:take("%[") then
    local names = self:key()
    return names and self:take("%]") and descend(root, names)
  end
  local names = self:key()
  if not (names and self:take("=[ \t]*")) then return nil end
  local bare = not self.text:find("^[\"']", self.at)
  local name, value = table.remove(names), self:value()
  local owner = descend(section, names)
  if value == nil or not owner or owner[name] then return nil end
  owner[name] = value and (bare and value:match("^(.-) ?$") or value) or nil
  return section
end

---@param text string
---@return table? document
---@return integer? line Where it stopped making sense. Its text is not given, since it may be a password.
function toml.parse(text)
  local scanner, root = setmetatable({ text = text:gsub("\r\n", "\n") .. "\n", at = 1 }, Scanner), {}
  ---@type table?
  local section = root
  while scanner:take("%s*") and scanner.at <= #scanner.text do
    local start = scanner.at
    if not scanner.text:find("^#", start) then section = scanner:line(root, section or root) end
    if not (section and (scanner:take("[ \t]*\n") or scanner:take("[ \t]*#[^\n]*"))) then
      return nil, select(2, scanner.text:sub(1, start):gsub("\n", "")) + 1
    end
  end
  return root
end

return toml
