---Finds AWS keys. A metadata service is asked only by option, or at an address that a variable gives in full.
local cjson = require("cjson")
local clock = require("benchbox.clock")
local config = require("_aws.config")
local container = require("_aws.container")
local errors = require("benchbox.errors")
local fs = require("benchbox.fs")
local privacy = require("benchbox.privacy")
local process = require("benchbox.process")
local replies = require("_aws.replies")
local service = require("benchbox.service")

local credentials = {}

local REPLY_BYTES <const> = 64 << 10
local NO_KEYS <const> = "no AWS keys: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE; "
  .. "for the machine's own role, give --platform-option aws_metadata=ec2 or ecs; for any other way to sign in, "
  .. "use a profile that says: credential_process = aws configure export-credentials --profile NAME"

local variable = config.variable

---@class benchbox.AwsKeys
---@field id string
---@field secret string
---@field token? string
---@field seconds? number How long they still hold.

---@param format string
---@param ... any
local function refuse(format, ...) errors.raise("permission", format, ...) end

---@param id any
---@param secret any
---@param token any
---@param origin string
---@return benchbox.AwsKeys
local function checked(id, secret, token, origin)
  token = type(token) == "string" and token:match(".+") or nil
  if type(id) ~= "string" or type(secret) ~= "string" or id == "" or secret == "" then
    refuse("%s must give both an AWS access key id and its secret", origin)
  end
  privacy.secret(id)
  privacy.secret(secret)
  privacy.secret(token)
  if (id .. secret .. (token or "")):find("[^!-~]") or id:find("[\"']") then
    refuse("the AWS keys from %s hold a space, a quote or another stray character", origin)
  end
  return { id = id, secret = secret, token = token }
end

---@param text string The JSON that metadata services and credential processes give.
---@param origin string
---@return benchbox.AwsKeys
local function from_document(text, origin)
  local _, document = pcall(cjson.decode, text)
  if type(document) ~= "table" then refuse("%s did not give a JSON object", origin) end
  local keys = checked(document.AccessKeyId, document.SecretAccessKey, document.SessionToken or document.Token, origin)
  replies.note_identifiers(document.RoleArn)
  keys.seconds = service.seconds_until(document.Expiration)
  return keys
end

---@param command string
---@return benchbox.AwsKeys
local function from_process(command)
  local child <close>, problem = process.spawn({ "sh", "-c", command })
  if not child then error(problem) end
  child:close_input()
  local output = ""
  repeat
    local piece = child:read()
    output = output .. (piece or "")
  until not piece or #output > REPLY_BYTES
  assert(clock.check())
  local status = child:close()
  -- Its output is not shown, since nobody knows which of it is secret.
  if status ~= 0 then refuse("the AWS profile's credential_process ended with status %d; run it to see why", status) end
  return from_document(output, "the AWS profile's credential_process")
end

---@param text string
---@param origin string
---@return string
local function checked_token(text, origin)
  local token = text:match("^%s*(.*%S)") or ""
  privacy.secret(token)
  if not token:find("^[ -~]+$") then refuse("%s must hold one line of plain text", origin) end
  return token
end

---Read anew each time, as Kubernetes replaces the token before it expires.
---@param path string
---@param what string
---@return string
local function read_token(path, what)
  privacy.identifier("path", path)
  local text, message = fs.read_text(path, { what = what, limit = REPLY_BYTES })
  return checked_token(text or error(errors.new("permission", tostring(message))), "the " .. what)
end

---@param options table
---@param settings table<string, string?> Under the names that a profile has for them.
---@return benchbox.AwsKeys
local function from_web_identity(options, settings)
  if not settings.role_arn then refuse("a web identity token needs AWS_ROLE_ARN, or the profile's role_arn") end
  replies.note_identifiers(settings.role_arn)
  local form = {
    Action = "AssumeRoleWithWebIdentity",
    Version = "2011-06-15",
    RoleArn = settings.role_arn,
    RoleSessionName = service.text(settings.role_session_name) or ("benchbox-%d"):format(clock.unix_ns() // 1000000000),
    WebIdentityToken = read_token(settings.web_identity_token_file --[[@as string]], "web identity token file"),
  }
  local sts <close> =
    service.channel(options, { endpoint = config.endpoint("sts", config.region(options)), judge = replies.judge })
  local body = sts:request({ form = form, repeatable = true, text = true, max_body = REPLY_BYTES }).body
  local function element(name) return replies.elements(body, name)[1] end
  replies.note_identifiers(element("Arn"))
  local keys = checked(element("AccessKeyId"), element("SecretAccessKey"), element("SessionToken"), "STS")
  keys.seconds = service.seconds_until(element("Expiration"))
  return keys
end

---@return string? url Nil beside a relative one, which AWS's clients prefer.
local function full_container_url()
  if variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") then return nil end
  return variable("AWS_CONTAINER_CREDENTIALS_FULL_URI")
end

---@param given string
---@return benchbox.AwsKeys
local function from_container(given)
  local url, message = container.locate(given, os.getenv("BENCHBOX_IMDS_ENDPOINT") ~= nil)
  if not url then error(errors.new("permission", tostring(message))) end
  local path, token = variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"), variable("AWS_CONTAINER_AUTHORIZATION_TOKEN")
  token = path and read_token(path, "container's token file")
    or token and checked_token(token, "AWS_CONTAINER_AUTHORIZATION_TOKEN")
  local body = container.ask(url, { Accept = "application/json", Authorization = token or false })
  return from_document(body, "AWS_CONTAINER_CREDENTIALS_FULL_URI")
end

---@param kind "ec2"|"ecs"
---@return benchbox.AwsKeys
local function from_metadata(kind)
  local function ask(method, path, headers)
    return service.ask_metadata(kind == "ecs" and "ecs" or "aws", method, path, headers).body
  end
  if kind == "ecs" then
    local url = full_container_url()
    if url then return from_container(url) end
    local path = (variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") or ""):match("^/.*")
    if not path then refuse("aws_metadata=ecs needs AWS_CONTAINER_CREDENTIALS_RELATIVE_URI, which ECS sets") end
    privacy.secret(path)
    return from_document(ask("GET", path), "the metadata service")
  end
  local session = ask("PUT", "/latest/api/token", { ["X-aws-ec2-metadata-token-ttl-seconds"] = 60 })
  privacy.secret(session)
  local path, headers = "/latest/meta-data/iam/security-credentials/", { ["X-aws-ec2-metadata-token"] = session }
  local role = ask("GET", path, headers):match("^[%w+=,.@_-]+")
  if not role then refuse("no AWS keys from the metadata service: the instance has no role") end
  privacy.identifier("role", role)
  return from_document(ask("GET", path .. role, headers), "the metadata service")
end

---@param options table
---@return benchbox.AwsKeys?
local function from_profile(options)
  local profile, name = config.profile(options)
  if service.text(profile.web_identity_token_file) then return from_web_identity(options, profile) end
  -- A profile with a role may have keys too, but they are for another identity than the one that it names.
  if profile.role_arn or profile.sso_session or profile.sso_start_url then
    refuse(
      "the AWS profile '%s' uses a role or single sign-on; use another profile that says: %s",
      name,
      "credential_process = aws configure export-credentials --profile " .. name
    )
  end
  if profile.aws_access_key_id or profile.aws_secret_access_key then
    local origin = ("the AWS profile '%s'"):format(name)
    return checked(profile.aws_access_key_id, profile.aws_secret_access_key, profile.aws_session_token, origin)
  end
  return profile.credential_process and from_process(profile.credential_process) or nil
end

---The role that the variables of a pod or a container give it.
---@param options table
---@return benchbox.AwsKeys?
local function from_workload(options)
  local token_file, url = variable("AWS_WEB_IDENTITY_TOKEN_FILE"), full_container_url()
  if not token_file then return url and from_container(url) or nil end
  return from_web_identity(options, {
    web_identity_token_file = token_file,
    role_arn = variable("AWS_ROLE_ARN"),
    role_session_name = variable("AWS_ROLE_SESSION_NAME"),
  })
end

---Looks anew each time, so that keys renewed in a file are found. The three parts always come from one place. Raises.
---@param options table
---@return benchbox.AwsKeys
function credentials.find(options)
  if options.access_key_id or options.secret_access_key then
    return checked(options.access_key_id, options.secret_access_key, options.session_token, "the options")
  end
  if options.aws_metadata then return from_metadata(options.aws_metadata) end
  local id, secret = variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY")
  if (id or secret) and not options.aws_profile then
    return checked(id, secret, variable("AWS_SESSION_TOKEN"), "the environment")
  end
  return from_profile(options)
    or not options.aws_profile and from_workload(options)
    or error(errors.new("permission", NO_KEYS))
end

return credentials
