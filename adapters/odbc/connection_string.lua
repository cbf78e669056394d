---ODBC's KEY=VALUE;KEY={VALUE}, and what in it must stay out of bundles.
local privacy = require("benchbox.privacy")
local url = require("benchbox.url")

local connection_string = {}

local KINDS = {
  host = { "server", "servername", "host", "hostname", "address" },
  user = { "uid", "user", "username" },
  database = { "database", "db", "dbq" },
  service = { "dsn" },
  path = { "socket", "filedsn" },
}

---@param text string
---@return { key: string, value: string }[] attributes Keys are in lower case.
local function parse(text)
  local attributes, at = {}, 1
  while true do
    local key, start = text:match("([^;=]*)=%s*()", at)
    if not key then return attributes end
    local value, after = text:match("^([^;]*)()", start)
    if value:find("^{") then
      local close = text:find("}", start, true)
      while close and text:sub(close + 1, close + 1) == "}" do
        close = text:find("}", close + 2, true)
      end
      after = close or #text + 1
      value = text:sub(start + 1, after - 1):gsub("}}", "}")
    end
    attributes[#attributes + 1], at = { key = key:lower():match("^%s*(.-)%s*$"), value = value }, after + 1
  end
end

---@param key string
---@param value? string
---@return string text Empty without a value.
function connection_string.attribute(key, value)
  if not value then return "" end
  local needs_braces = value:find("[;{}=]") or value:find("^%s") or value:find("%s$")
  return ("%s=%s;"):format(key, needs_braces and "{" .. value:gsub("}", "}}") .. "}" or value)
end

---@param server string Such as db1, tcp:db1,1433, db1\instance or db1:1521/service.
---@return string? host
---@return string? port
local function split_server(server)
  if server:find("^/") or server:find("^[%x:]*:[%x:]*:%x*$") then return server end
  local host, rest = server:gsub("^tcp:", ""):match("^([%w_.-]+)(.*)")
  return host, rest and rest:match("^[,:](%d+)")
end

---Registers the string's secrets and names, and gives where it leads. A shard's bundle holds a few bits of a hash of
---`target`, against which guesses at a password could be tried, so it has none.
---@param text string
---@return { host?: string, port?: string, target: string }
function connection_string.register(text)
  local values, place, target = {}, {}, ""
  for _, attribute in ipairs(parse(text)) do
    local key = attribute.key
    values[key] = values[key] or attribute.value
    if key:find("pwd$") or privacy.is_secret_key(key) then
      privacy.secret(attribute.value)
      privacy.secret(url.decode(attribute.value)) -- PostgreSQL's driver reads and writes %5f for _.
    else
      target = ("%s%s=%s;"):format(target, key, (attribute.value:gsub("password%s*=%s*%S+", "")))
    end
    for kind, keys in pairs(KINDS) do
      for _, known in ipairs(keys) do
        if key == known then privacy.identifier(kind, attribute.value) end
      end
    end
  end
  for _, key in ipairs(KINDS.host) do
    if values[key] and not place.host then
      place.host, place.port = split_server(values[key])
    end
  end
  privacy.identifier("host", place.host)
  return { host = place.host or values.socket, port = place.port or (values.port or ""):match("^%d+$"), target = target }
end

return connection_string
