---Finds AWS keys where the AWS command line would, except that a metadata service is asked only by option.
local cjson = require("cjson")
local clock = require("benchbox.clock")
local errors = require("benchbox.errors")
local fs = require("benchbox.fs")
local privacy = require("benchbox.privacy")
local process = require("benchbox.process")
local service = require("benchbox.service")

local credentials = {}

local REPLY_BYTES <const> = 64 << 10

---@class benchbox.AwsKeys
---@field id string
---@field secret string
---@field token? string
---@field seconds? number How long they still hold.

---@param format string
---@param ... any
local function refuse(format, ...) errors.raise("permission", format, ...) end

---@param name string
---@return string?
function credentials.variable(name) return (os.getenv(name) or ""):match(".+") end

local variable = credentials.variable

---@param override string A variable that names the file.
---@param name string
---@return benchbox.IniSections
local function read_shared(override, name)
  local home = variable("HOME") or "/nonexistent"
  local path = (variable(override) or ("~/.aws/" .. name)):gsub("^~%f[/]", function() return home end)
  if not fs.stat(path) or path == "/dev/null" then return {} end
  privacy.identifier("path", path)
  local sections, message = fs.read_ini(path, "AWS " .. name .. " file")
  return sections or error(errors.new("permission", tostring(message)))
end

---The chosen profile's settings, from both shared files.
---@param options table
---@return table<string, string> settings
---@return string name
function credentials.profile(options)
  local named = options.aws_profile or variable("AWS_PROFILE") or variable("AWS_DEFAULT_PROFILE")
  local name = named or "default"
  if name ~= "default" then privacy.identifier("profile", name) end
  local found = nil
  for title, section in pairs(read_shared("AWS_CONFIG_FILE", "config")) do
    local own = title:match('^profile%s+"(.*)"$') or title:match("^profile%s+(.*)$") or title:match("^default$")
    if own == name then found = benchbox.merge(found, section) end
  end
  local keys = read_shared("AWS_SHARED_CREDENTIALS_FILE", "credentials")[name]
  if named and not (found or keys) then refuse("AWS's config and credentials files have no profile '%s'", name) end
  return benchbox.merge(found, keys), name
end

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

---@param kind "ec2"|"ecs"
---@return benchbox.AwsKeys
local function from_metadata(kind)
  local function ask(method, path, headers)
    return service.ask_metadata(kind == "ecs" and "ecs" or "aws", method, path, headers).body
  end
  if kind == "ecs" then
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
---@return benchbox.AwsKeys
local function from_profile(options)
  local profile, name = credentials.profile(options)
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
  if not profile.credential_process then
    refuse(
      "no AWS keys: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE; "
        .. "or, for the machine's own role, give --platform-option aws_metadata=ec2 or ecs"
    )
  end
  return from_process(profile.credential_process)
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
end

return credentials
