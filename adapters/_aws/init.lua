---Signed requests to AWS's services. A failure is raised.
local clock = require("benchbox.clock")
local credentials = require("_aws.credentials")
local errors = require("benchbox.errors")
local json = require("benchbox.json")
local privacy = require("benchbox.privacy")
local service = require("benchbox.service")
local sigv4 = require("_aws.sigv4")

local aws = {}

---@type table<string, benchbox.OptionSpec>
aws.OPTIONS = {
  region = { env = { "AWS_REGION", "AWS_DEFAULT_REGION" }, help = "The AWS profile's unless given." },
  aws_profile = { identifying = "profile", help = "A profile of ~/.aws; it beats AWS_PROFILE and keys in variables." },
  aws_metadata = {
    choices = { "ec2", "ecs" },
    help = "Takes the keys of the machine's role from its metadata service.",
  },
  access_key_id = { secret = true, help = "In place of AWS_ACCESS_KEY_ID or a profile." },
  secret_access_key = { secret = true, help = "Goes with access_key_id." },
  session_token = { secret = true, help = "Goes with a temporary access_key_id." },
}

---By error code: its class, and whether to try again.
---@type table<string, { [1]: benchbox.ErrorClass, [2]: benchbox.Again? }>
local CODES = {}
for codes, meaning in pairs({
  ["Throttling ThrottlingException TooManyRequestsException RequestLimitExceeded SlowDown"] = { "resource", "refused" },
  ["ExpiredToken ExpiredTokenException TokenRefreshRequired"] = { "permission", "expired" },
  ["AccessDenied AccessDeniedException UnrecognizedClientException InvalidSignatureException"] = { "permission" },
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
function aws.elements(xml, name)
  local found = {}
  for text in xml:gmatch(("<%s>([^<]*)</%s>"):format(name, name)) do
    found[#found + 1] = text:gsub("&(#?%w+);", unescape)
  end
  return found
end

---Registers the accounts, roles and buckets that a server's words name.
---@param text any
function aws.note_identifiers(text)
  if type(text) ~= "string" then return end
  for arn, account, resource in text:gmatch("(arn:aws[%w-]*:[%w-]+:[%w-]*:(%d*):([%w+=,.@_/:-]*[%w_]))") do
    privacy.identifier("arn", arn)
    privacy.identifier("account", account:match(".+"))
    privacy.identifier("role", resource:match("^assumed%-role/([^/]+)") or resource:match("^role.*/([^/]+)$"))
  end
  for location, bucket in text:gmatch("(s3://([%w._-]*%w)[^%s'\"]*)") do
    privacy.identifier("path", location)
    privacy.identifier("bucket", bucket)
  end
end

---@param reply benchbox.Reply
---@return benchbox.Error?
---@return benchbox.Again?
function aws.judge(reply)
  local plain, again = service.judge(reply)
  if not plain then return nil end
  local found = reply.json or {}
  local code = found.__type or reply.headers["x-amzn-errortype"] or aws.elements(reply.body, "Code")[1]
  if type(code) ~= "string" then return plain, again end
  code = code:gsub(":.*", ""):gsub(".*#", "")
  local message = found.Message or found.message or aws.elements(reply.body, "Message")[1]
  aws.note_identifiers(message)
  local meaning = CODES[code] or { plain.class, again }
  return service.failure(meaning[1], type(message) == "string" and code .. ": " .. message or code, code), meaning[2]
end

---@param options table
---@return string
function aws.region(options)
  local region = options.region or credentials.profile(options).region
  if not region then errors.raise("other", "no AWS region: set AWS_REGION, or give --platform-option region=NAME") end
  -- It becomes part of a host name.
  if not region:find("^[%l%d-]+$") then errors.raise("other", "an AWS region is a name such as us-east-1") end
  return region
end

---@param name string A service, such as "redshift-serverless".
---@param region string
---@return string url
---@return boolean replaced By AWS_ENDPOINT_URL_<SERVICE> or AWS_ENDPOINT_URL.
function aws.endpoint(name, region)
  local given = credentials.variable("AWS_ENDPOINT_URL_" .. name:upper():gsub("-", "_"))
    or credentials.variable("AWS_ENDPOINT_URL")
  return given or ("https://%s.%s.amazonaws.com%s"):format(name, region, region:find("^cn%-") and ".cn" or ""),
    given ~= nil
end

---What service.channel and service.connect take. Keys are found at the first request, and again when they run out.
---@param options table With those of aws.OPTIONS.
---@param name string The service's signing name.
---@return benchbox.Service
function aws.service(options, name)
  local region = aws.region(options)
  local keys ---@type benchbox.AwsKeys
  return {
    endpoint = aws.endpoint(name, region),
    judge = aws.judge,
    token = function()
      keys = credentials.find(options)
      return keys.secret, keys.seconds
    end,
    authorize = function(request) sigv4.sign(request, keys, region, name, clock.unix_ns() // 1000000000) end,
  }
end

---A call in AWS's JSON protocol that may be sent twice.
---@param target string Such as "AmazonAthena.GetWorkGroup".
---@param input table
---@param more? benchbox.Request
---@return benchbox.Request
function aws.action(target, input, more)
  return benchbox.merge({
    headers = { ["Content-Type"] = "application/x-amz-json-1.1", ["X-Amz-Target"] = target },
    body = json.encode(input, { compact = true }),
    repeatable = true,
  }, more)
end

return aws
