---What AWS's API says of a Redshift cluster or workgroup: temporary passwords, and its size. A failure is raised.
local aws = require("_aws")
local errors = require("benchbox.errors")
local privacy = require("benchbox.privacy")
local service = require("benchbox.service")

local redshift = {}

---The options, with the `cluster` or `workgroup`, the `region` and the `account` that the host's name gives.
---@param options table
---@return table
function redshift.locate(options)
  local name, id, region, kind = options.host:lower():match("^([%w-]+)%.(%w+)%.([%w-]+)%.([%l-]+)%.amazonaws%.com")
  local place = benchbox.merge(options)
  if kind == "redshift" or kind == "redshift-serverless" then
    privacy.identifier("account", id)
    place.region, place.account = region, kind ~= "redshift" and id or nil
    if not (place.cluster or place.workgroup) then place[kind == "redshift" and "cluster" or "workgroup"] = name end
  end
  if place.cluster and place.workgroup then errors.raise("other", "give a cluster or a workgroup, not both") end
  privacy.identifier("cluster", place.cluster)
  privacy.identifier("workgroup", place.workgroup)
  return place
end

---@param place table
---@param action string
---@param input table<string, string>
---@return fun(name: string): string? element Of the reply.
local function ask_provisioned(place, action, input)
  local channel <close> = service.channel(place, aws.service(place, "redshift"))
  local form = benchbox.merge(input, { Action = action, Version = "2012-12-01", ClusterIdentifier = place.cluster })
  local body = channel:request({ form = form, repeatable = true, text = true }).body
  return function(name) return aws.elements(body, name)[1] end
end

---@param place table
---@param action string
---@param input table<string, string>
---@return table
local function ask_serverless(place, action, input)
  local channel <close> = service.channel(place, aws.service(place, "redshift-serverless"))
  input.workgroupName = place.workgroup
  return channel:request(aws.action("RedshiftServerless." .. action, input)).json
end

---A temporary user and password. They are needed only to connect, so each connection gets its own.
---@param place table From `locate`.
---@return string user
---@return string password
function redshift.sign_in(place)
  local user, password
  if place.workgroup then
    if place.user then errors.raise("permission", "a workgroup's user needs a password; for IAM, give neither") end
    local given = ask_serverless(place, "GetCredentials", { dbName = place.database })
    user, password = given.dbUser, given.dbPassword
  elseif place.cluster then
    local action = place.user and "GetClusterCredentials" or "GetClusterCredentialsWithIAM"
    local element = ask_provisioned(place, action, { DbUser = place.user, DbName = place.database })
    user, password = element("DbUser"), element("DbPassword")
  else
    errors.raise("permission", "Redshift needs the option 'password', or for IAM 'cluster' or 'workgroup'")
  end
  if type(user) ~= "string" or type(password) ~= "string" or user == "" or password == "" then
    error(errors.new("permission", "AWS gave no user and password"))
  end
  privacy.secret(password)
  privacy.identifier("user", user)
  privacy.identifier("user", user:match(":(.+)")) -- After IAM: or IAMR:
  privacy.secret(user:match("^IAMR:.+")) -- It names a role.
  return user, password
end

---@param place table From `locate`, with a cluster or a workgroup.
---@return table compute Fields for that block.
function redshift.size(place)
  if place.workgroup then
    local found = service.dig(ask_serverless(place, "GetWorkgroup", {}), "workgroup")
    aws.note_identifiers(service.dig(found, "workgroupArn"))
    return { rpu = service.dig(found, "baseCapacity"), max_rpu = service.dig(found, "maxCapacity") }
  end
  local element = ask_provisioned(place, "DescribeClusters", {})
  return { node_type = element("NodeType"), node_count = math.tointeger(tonumber(element("NumberOfNodes"))) }
end

return redshift
