---Finds the passwords in URLs and connection strings, wherever they were typed, so that no message can echo one.
local gate = require("benchbox.bundle")
local privacy = require("benchbox.privacy")
local urls = require("benchbox.url")
local validate = require("benchbox.util.validate")

local credentials = {}

---Which of these ends a value depends on who reads the string, so each reading is taken.
local VALUE_FORMS = { "^'(.-[^\\])'", '^"(.-)"', "^{(.-)}", "^[^%s&;]+", "^[^&]+", "^[^;]+", "^%S+" }

---@param name string
---@param value string
---@return boolean
local function is_password(name, value)
  local plain = tonumber(value)
  if not plain then plain = validate.convert(value, "boolean") end
  return gate.is_secret_option(name, plain) and (privacy.is_secret_key(name) or gate.is_secret_option(name, true))
end

---@param text string
---@return string[] passwords
function credentials.find(text)
  local found = {}
  local with_ends = text:gsub("://", "\0%0")
  -- People leave "/" and "@" unescaped in passwords, so the last "@" before any other URL ends one.
  for password in with_ends:gmatch("://[^:/@%s\0]*:([^\0]+)@") do
    found[#found + 1] = password
  end
  -- Without a scheme, as in ann:pw@host/db, ann:pw@host:5432 and ann:pw@tcp(host).
  local bare, host = text:match("^[%w_.-]+:([^/].*)@([%w.-]+)[/:(]")
  if host and host ~= "sha256" and not text:find("://", 1, true) then found[#found + 1] = bare end
  for name, start in text:gmatch("([%w_-]+)%s*=%s*()") do
    if is_password(name, text:match("^[^%s&;]*", start)) then
      for _, form in ipairs(VALUE_FORMS) do
        found[#found + 1] = text:match(form, start)
      end
    end
  end
  return found
end

---@param text string
function credentials.register(text)
  for _, password in ipairs(credentials.find(text)) do
    privacy.secret(password)
    privacy.secret(urls.decode(password))
  end
end

return credentials
