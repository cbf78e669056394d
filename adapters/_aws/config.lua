---What AWS's variables and shared files say: the profile, the region and the services' addresses.
local errors = require("benchbox.errors")
local fs = require("benchbox.fs")
local privacy = require("benchbox.privacy")
local service = require("benchbox.service")

local config = {}

---@param name string
---@return string?
function config.variable(name) return (os.getenv(name) or ""):match(".+") end

local variable = config.variable

---@param override string A variable that names the file.
---@param name string
---@return benchbox.IniSections
local function read_shared(override, name)
  local path = service.expand_home(variable(override) or ("~/.aws/" .. name))
  if not fs.stat(path) or path == "/dev/null" then return {} end
  privacy.identifier("path", path)
  local sections, message = fs.read_ini(path, "AWS " .. name .. " file")
  return sections or error(errors.new("permission", tostring(message)))
end

---The chosen profile's settings, from both shared files.
---@param options table
---@return table<string, string> settings
---@return string name
function config.profile(options)
  local named = options.aws_profile or variable("AWS_PROFILE") or variable("AWS_DEFAULT_PROFILE")
  local name = named or "default"
  if name ~= "default" then privacy.identifier("profile", name) end
  local found = nil
  for title, section in pairs(read_shared("AWS_CONFIG_FILE", "config")) do
    local own = title:match('^profile%s+"(.*)"$') or title:match("^profile%s+(.*)$") or title:match("^default$")
    if own == name then found = benchbox.merge(found, section) end
  end
  local keys = read_shared("AWS_SHARED_CREDENTIALS_FILE", "credentials")[name]
  if named and not (found or keys) then
    errors.raise("permission", "AWS's config and credentials files have no profile '%s'", name)
  end
  return benchbox.merge(found, keys), name
end

---@param options table
---@return string
function config.region(options)
  local region = options.region or config.profile(options).region
  if not region then errors.raise("other", "no AWS region: set AWS_REGION, or give --platform-option region=NAME") end
  -- It becomes part of a host name.
  if not region:find("^[%l%d-]+$") then errors.raise("other", "an AWS region is a name such as us-east-1") end
  return region
end

---@param name string A service, such as "redshift-serverless".
---@param region string
---@return string url
---@return boolean replaced By AWS_ENDPOINT_URL_<SERVICE> or AWS_ENDPOINT_URL.
function config.endpoint(name, region)
  local given = config.variable("AWS_ENDPOINT_URL_" .. name:upper():gsub("-", "_"))
    or config.variable("AWS_ENDPOINT_URL")
  return given or ("https://%s.%s.amazonaws.com%s"):format(name, region, region:find("^cn%-") and ".cn" or ""),
    given ~= nil
end

return config
