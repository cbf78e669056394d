---AWS Signature Version 4. libcurl's own signs S3 requests and queries wrongly before version 8.10.
local crypto = require("benchbox.crypto")
local urls = require("benchbox.url")

local sigv4 = {}

local DEFAULT_PORTS = { http = ":80$", https = ":443$" }

---@param bytes string
---@return string
local function hash(bytes) return crypto.hex(crypto.sha256(bytes)) end

---@param query string
---@return string
local function canonical_query(query)
  local parameters = {}
  for name, value in query:gmatch("([^&=]+)=?([^&]*)") do
    parameters[urls.decode(name)] = urls.decode(value)
  end
  return urls.query(parameters)
end

---Adds the signature, and the headers that it needs, to a request whose body is a string.
---@param request benchbox.HttpRequest
---@param keys benchbox.AwsKeys
---@param region string
---@param service string Its signing name.
---@param unix_seconds integer
function sigv4.sign(request, keys, region, service, unix_seconds)
  local scheme, authority, path, query = request.url:match("^(%a+)://([^/?]+)([^?]*)%??(.*)$")
  local moment, headers = tostring(os.date("!%Y%m%dT%H%M%SZ", unix_seconds)), assert(request.headers)
  local body_hash = hash(request.body --[[@as string?]] or "")
  headers.Host = authority:gsub(DEFAULT_PORTS[scheme:lower()], "")
  headers["X-Amz-Date"], headers["X-Amz-Security-Token"] = moment, keys.token
  if service == "s3" then
    headers["X-Amz-Content-Sha256"] = body_hash
  else
    path = path:gsub("[^/]+", urls.encode) -- All but S3 escape it a second time.
  end

  local values, lines = {}, {}
  for name, value in pairs(headers) do
    values[name:lower()] = value and tostring(value):gsub("%s+", " "):match("^ ?(.-) ?$") or nil
  end
  local names = benchbox.sorted_keys(values)
  for index, name in ipairs(names) do
    lines[index] = name .. ":" .. values[name] .. "\n"
  end
  local signed = table.concat(names, ";")
  local canonical =
    { request.method, path == "" and "/" or path, canonical_query(query), table.concat(lines), signed, body_hash }

  local scope = ("%s/%s/%s/aws4_request"):format(moment:sub(1, 8), region, service)
  local key = "AWS4" .. keys.secret
  for step in scope:gmatch("[^/]+") do
    key = crypto.hmac_sha256(key, step)
  end
  local text = table.concat({ "AWS4-HMAC-SHA256", moment, scope, hash(table.concat(canonical, "\n")) }, "\n")
  headers.Authorization = ("AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s"):format(
    keys.id,
    scope,
    signed,
    crypto.hex(crypto.hmac_sha256(key, text))
  )
end

return sigv4
