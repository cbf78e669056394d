---What AWS's replies mean, and the names in them that must not be shown.
local privacy = require("benchbox.privacy")
local service = require("benchbox.service")

local replies = {}

---By error code: its class, and whether to try again.
---@type table<string, { [1]: benchbox.ErrorClass, [2]: benchbox.Again? }>
local CODES = {}
for codes, meaning in pairs({
  ["Throttling ThrottlingException TooManyRequestsException RequestLimitExceeded SlowDown"] = { "resource", "refused" },
  ["ExpiredToken ExpiredTokenException TokenRefreshRequired"] = { "permission", "expired" },
  ["AccessDenied AccessDeniedException UnrecognizedClientException InvalidSignatureException"] = { "permission" },
  ["InvalidIdentityToken IDPRejectedClaim"] = { "permission" },
  ["IDPCommunicationError"] = { "connection", "refused" },
  ["InternalError InternalFailure InternalServerException RequestTimeout"] = { "other", "unknown" },
}) do
  for code in codes:gmatch("%S+") do
    CODES[code] = meaning
  end
end

local ENTITIES = { amp = "&", lt = "<", gt = ">", quot = '"', apos = "'" }

---@param entity string
---@return string?
local function unescape(entity)
  local point = tonumber(entity:match("^#(%d+)$") or "", 10) or tonumber(entity:match("^#x(%x+)$") or "", 16)
  return point and math.ult(point, 0x110000) and utf8.char(point) or ENTITIES[entity]
end

---The text of each element of one name, in a reply as plain as AWS's.
---@param xml string
---@param name string
---@return string[]
function replies.elements(xml, name)
  local found = {}
  for text in xml:gmatch(("<%s>([^<]*)</%s>"):format(name, name)) do
    found[#found + 1] = text:gsub("&(#?%w+);", unescape)
  end
  return found
end

---Registers the accounts, roles and buckets that a server's words name.
---@param text any
function replies.note_identifiers(text)
  if type(text) ~= "string" then return end
  for arn, account, resource in text:gmatch("(arn:aws[%w-]*:[%w-]+:[%w-]*:(%d*):([%w+=,.@_/:-]*[%w_]))") do
    privacy.identifier("arn", arn)
    privacy.identifier("account", account:match(".+"))
    local role = resource:match("^assumed%-role/([^/]+)") or resource:match("^role.*/([^/]+)$")
    privacy.identifier("role", role)
    -- This keeps it off the screen too. The name alone may be a common word.
    if role then privacy.secret(resource) end
  end
  for location, bucket in text:gmatch("(s3://([%w._-]*%w)[^%s'\"]*)") do
    privacy.identifier("path", location)
    privacy.identifier("bucket", bucket)
  end
end

---@param reply benchbox.Reply
---@return benchbox.Error?
---@return benchbox.Again?
function replies.judge(reply)
  local plain, again = service.judge(reply)
  if not plain then return nil end
  local found = reply.json or {}
  local code = found.__type or reply.headers["x-amzn-errortype"] or replies.elements(reply.body, "Code")[1]
  if type(code) ~= "string" then return plain, again end
  code = code:gsub(":.*", ""):gsub(".*#", "")
  local message = found.Message or found.message or replies.elements(reply.body, "Message")[1]
  replies.note_identifiers(message)
  local meaning = CODES[code] or { plain.class, again }
  return service.failure(meaning[1], type(message) == "string" and code .. ": " .. message or code, code), meaning[2]
end

return replies
