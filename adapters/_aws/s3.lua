---The objects of one S3 bucket. A failure is raised.
local aws = require("_aws")
local errors = require("benchbox.errors")
local privacy = require("benchbox.privacy")
local service = require("benchbox.service")
local urls = require("benchbox.url")

local s3 = {}

---Splits s3://bucket/prefix, and registers both as identifiers.
---@param location string
---@return string bucket
---@return string prefix Empty, or ending in a slash.
function s3.split(location)
  local bucket, path = (location .. "/"):match("^s3://([%w][%w._-]*)/(.*)$")
  local prefix = path and path:gsub("/+$", "")
  if not bucket or ("/" .. prefix .. "/"):find("/%.%.?/") or prefix:find("[%c'\\]") then
    errors.raise("other", "an S3 location is s3://BUCKET/PREFIX, without quotes, backslashes, '.' or '..'")
  end
  privacy.identifier("bucket", bucket)
  privacy.identifier("prefix", prefix:match(".+"))
  return bucket, prefix == "" and "" or prefix .. "/"
end

---@param location string
---@return table storage Fields for that block of a bundle.
function s3.describe(location)
  local bucket, prefix = s3.split(location)
  return { staging_location = location, bucket = bucket, prefix = prefix:match("^(.+)/"), source = "requested" }
end

---@class benchbox.Bucket
---@field name string
---@field package channel benchbox.ServiceChannel
local Bucket = {}
Bucket.__index = Bucket

---`local bucket <close> = s3.open(...)`
---@param options table With those of aws.OPTIONS, and those for TLS.
---@param name string
---@param endpoint? string The URL of a server that has buckets in its paths, in place of AWS or AWS_ENDPOINT_URL.
---@return benchbox.Bucket
function s3.open(options, name, endpoint)
  privacy.identifier("bucket", name)
  local description = aws.service(options, "s3")
  local usual, replaced = aws.endpoint("s3", aws.region(options))
  -- AWS's certificate does not cover a name with a dot.
  if endpoint or replaced or not name:find("^[%l%d-]+$") then
    description.endpoint = (endpoint or usual):gsub("/+$", "") .. "/" .. urls.encode(name)
  else
    description.endpoint = usual:gsub("//", "//" .. name .. ".")
  end
  return setmetatable({ name = name, channel = service.channel(options, description) }, Bucket)
end

function Bucket:close() self.channel:close() end

Bucket.__close = Bucket.close

---@param self benchbox.Bucket
---@param key string
---@param request benchbox.Request
---@return benchbox.Reply
local function send(self, key, request)
  local path = "/" .. key:gsub("[^/]+", urls.encode)
  return self.channel:request(benchbox.merge(request, { path = path, repeatable = true, text = true }))
end

---@param key string
---@param body string
---@param headers? table<string, string> Such as x-amz-meta-*.
---@return integer retries
function Bucket:put(key, body, headers)
  headers = benchbox.merge({ ["Content-Type"] = "application/octet-stream" }, headers)
  return send(self, key, { method = "PUT", body = body, headers = headers }).retries
end

---A key that does not exist is no failure.
---@param key string
function Bucket:delete(key) send(self, key, { method = "DELETE" }) end

---@param prefix string
---@return string[] keys
function Bucket:list(prefix)
  local keys, query = {}, { ["list-type"] = 2, prefix = prefix }
  repeat
    local body = send(self, "", { query = query }).body
    if not body:find("</ListBucketResult>") then errors.raise("connection", "S3's reply is not a whole listing") end
    local found = aws.elements(body, "Key")
    table.move(found, 1, #found, #keys + 1, keys)
    query["continuation-token"] = aws.elements(body, "NextContinuationToken")[1]
  until aws.elements(body, "IsTruncated")[1] ~= "true" or not query["continuation-token"]
  return keys
end

---Uploads a source as `stem`00001`suffix` and so on. See service.staging.upload.
---@param db benchbox.Db
---@param source benchbox.RowSource
---@param stem string
---@param suffix string
---@param format benchbox.PartFormat
---@return benchbox.Staged
function Bucket:stage(db, source, stem, suffix, format)
  local function key_of(number) return ("%s%05d%s"):format(stem, number, suffix) end
  local plan = benchbox.merge(format, { place = ("s3://%s/%s*"):format(self.name, stem) })
  function plan.put(part) part.retries = self:put(key_of(part.number), part.body) end
  function plan.remove(count)
    for number = 1, count do
      self:delete(key_of(number))
    end
  end
  return service.staging.upload(db, source, plan)
end

return s3
