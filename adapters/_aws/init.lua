---Signed requests to AWS's services. A failure is raised.
local clock = require("benchbox.clock")
local config = require("_aws.config")
local credentials = require("_aws.credentials")
local json = require("benchbox.json")
local replies = require("_aws.replies")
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

aws.elements, aws.note_identifiers, aws.judge = replies.elements, replies.note_identifiers, replies.judge
aws.region, aws.endpoint = config.region, config.endpoint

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
