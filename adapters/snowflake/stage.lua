---Bulk loading: files go to a temporary internal stage, on whichever cloud holds the account, and COPY reads them.
local aws = require("_aws")
local bulk = require("benchbox.bulk")
local clock = require("benchbox.clock")
local crypto = require("benchbox.crypto")
local errors = require("benchbox.errors")
local privacy = require("benchbox.privacy")
---@module "adapters.snowflake.query"
local query = require("query")
local service = require("benchbox.service")
local sigv4 = require("_aws.sigv4")
local urls = require("benchbox.url")

local stage = {}

local text = service.text

-- With no NULL_IF, only a bare empty field is NULL.
local FORMAT <const> = "FILE_FORMAT = (TYPE = CSV COMPRESSION = GZIP FIELD_OPTIONALLY_ENCLOSED_BY = '\"'"
  .. " ESCAPE_UNENCLOSED_FIELD = NONE EMPTY_FIELD_AS_NULL = TRUE NULL_IF = ())"

---The failures that say no, as opposed to those that say nothing or not now.
local REFUSALS = { permission = true, unsupported = true, data = true, other = true }

---Those that have been told that their stage was refused.
---@type table<benchbox.Db, true>
local warned = setmetatable({}, { __mode = "k" })

---@param value any
---@param what string
---@return string
local function needed(value, what) return text(value) or error(errors.new("other", "Snowflake's stage has no " .. what)) end

---Each gives the store, and the request that puts a file there.
---@type table<string, fun(info: table, bucket: string, path: string, digest: string): benchbox.Service, benchbox.Request>
local STORES = {}

function STORES.S3(info, bucket, path, digest)
  local region, creds = needed(info.region, "region"), info.creds
  local keys = {
    id = needed(creds.AWS_KEY_ID, "key"),
    secret = needed(creds.AWS_SECRET_KEY, "key"),
    token = text(creds.AWS_TOKEN),
  }
  local host = text(info.endPoint) or ("s3.%s.amazonaws.com%s"):format(region, region:find("^cn%-") and ".cn" or "")
  return {
    endpoint = ("https://%s.%s"):format(bucket, host),
    judge = aws.judge,
    authorize = function(request) sigv4.sign(request, keys, region, "s3", clock.unix_ns() // 1000000000) end,
  }, { path = path, headers = { ["x-amz-meta-sfc-digest"] = digest } }
end

function STORES.AZURE(info, container, path, digest)
  local account, signature = needed(info.storageAccount, "account"), needed(info.creds.AZURE_SAS_TOKEN, "token")
  privacy.identifier("account", account)
  local endpoint = ("https://%s.%s"):format(account, needed(info.endPoint, "endpoint"))
  local url = ("%s/%s%s?%s"):format(endpoint, container, path, signature:match("^%??(.*)"))
  local request =
    service.link(url, nil, { headers = { ["x-ms-blob-type"] = "BlockBlob", ["x-ms-meta-sfcdigest"] = digest } })
  return { endpoint = endpoint }, request
end

function STORES.GCS(info, bucket, path, digest)
  local headers, link = { ["x-goog-meta-sfc-digest"] = digest }, text(info.presignedUrl)
  if link then return { endpoint = link }, service.link(link, nil, { headers = headers }) end
  local region = (text(info.region) or ""):lower()
  local regional = (info.useRegionalUrl == true or region == "me-central2")
    and "storage." .. region .. ".rep.googleapis.com"
  local virtual = info.useVirtualUrl == true
  local host = text(info.endPoint)
    or virtual and bucket .. ".storage.googleapis.com"
    or regional
    or "storage.googleapis.com"
  headers.Authorization = "Bearer " .. needed(info.creds.GCS_ACCESS_TOKEN, "token")
  local url = "https://" .. host .. (virtual and "" or "/" .. bucket) .. path
  return { endpoint = "https://" .. host }, service.link(url, nil, { headers = headers })
end

---@param connection benchbox.ServiceConnection
---@param statement string
---@return table info
---@return integer retries
local function ask_where(connection, statement)
  local data
  local count, problem, details = connection:perform(nil, function(timed) data = query.put(timed, statement) end)
  if not count then error(problem) end
  local info = type(data.stageInfo) == "table" and data.stageInfo or {}
  info.creds = type(info.creds) == "table" and info.creds or {}
  for _, value in pairs(info.creds) do
    privacy.secret(text(value))
  end
  if not STORES[info.locationType] then
    errors.raise("unsupported", "benchbox cannot upload to a stage of the kind %s", text(info.locationType))
  end
  local material = type(data.encryptionMaterial) == "table" and (data.encryptionMaterial[1] or data.encryptionMaterial)
  if type(material) == "table" and text(material.queryStageMasterKey) and info.isClientSideEncrypted ~= false then
    errors.raise("unsupported", "the stage wants files that the client has encrypted, which benchbox does not do")
  end
  return info, details and details.retries or 0
end

---@param db benchbox.Db
---@param place string
---@param part benchbox.StagedPart
local function put(db, place, part)
  local name = ("part%05d.csv.gz"):format(part.number)
  local statement = "PUT 'file:///%s' %s AUTO_COMPRESS = FALSE SOURCE_COMPRESSION = GZIP OVERWRITE = TRUE"
  local info, retries = ask_where(db.connection --[[@as benchbox.ServiceConnection]], statement:format(name, place))
  local bucket, folder = needed(info.location, "location"):match("^([^/]*)/?(.-)/?$")
  privacy.identifier("bucket", bucket)
  privacy.identifier("prefix", text(folder))
  local path = ("/" .. folder .. "/" .. name):gsub("^//", "/"):gsub("[^/]+", urls.encode)
  local store, request = STORES[info.locationType](info, bucket, path, crypto.base64(crypto.sha256(part.body)))
  request.method, request.body, request.repeatable, request.text = "PUT", part.body, true, true
  local channel <close> = service.channel(db.options, store)
  part.retries = retries + channel:request(request).retries
end

---Names that were made without quotes are in upper case, however a scenario writes them.
---@param db benchbox.Db
---@param table_name string
---@param names string[]
---@return string[]
local function stored_names(db, table_name, names)
  local stored, found = {}, {}
  for _, column in ipairs(bulk.table_columns(db, table_name)) do
    stored[column.name] = true
  end
  for index, name in ipairs(names) do
    found[index] = stored[name] and name or name:upper()
  end
  return found
end

---@param db benchbox.Db
---@param table_name string
---@param source benchbox.RowSource
---@param place string
---@return integer row_count
local function copy(db, table_name, source, place)
  local fields, loaded = {}, 0
  for index in ipairs(source.columns or {}) do
    fields[index] = "$" .. index
  end
  local from = fields[1] and ("(SELECT %s FROM %s)"):format(table.concat(fields, ", "), place) or place
  local statement = "COPY INTO %s%s FROM %s %s ON_ERROR = ABORT_STATEMENT PURGE = TRUE"
  for _, file in ipairs(db:query(statement:format(table_name, bulk.column_list(db, source), from, FORMAT))) do
    loaded = loaded + (#file > 1 and math.tointeger(file.rows_loaded) or 0)
  end
  return loaded
end

---Keeps the chunks that it gives, until told to forget them, so that they can be loaded another way.
---@class (private) benchbox.RewindableSource: benchbox.RowSource
---@field kept? string[]
---@field stopped? boolean It gives no more.
---@field rewound fun(): benchbox.RowSource

---@param source benchbox.RowSource
---@return benchbox.RewindableSource
local function rewindable(source)
  local self, ended = setmetatable({ kept = {} }, { __index = source }), false
  local function pull()
    local chunk = not ended and source:next() or nil
    ended = not chunk
    return chunk
  end
  function self.next()
    local chunk = not self.stopped and pull() or nil
    if self.kept then self.kept[#self.kept + 1] = chunk end
    return chunk
  end
  function self.rewound()
    return setmetatable({ next = function() return table.remove(self.kept, 1) or pull() end }, { __index = self })
  end
  return self --[[@as benchbox.RewindableSource]]
end

---@param db benchbox.Db
---@param table_name string
---@param source benchbox.RewindableSource
---@return integer? row_count Nil if the first file was refused.
---@return benchbox.Error? refusal
local function load_through_stage(db, table_name, source)
  local schema = table_name:match('^(.*%.)"[^"]*"$') or table_name:match('^(.*%.)[^."]+$') or ""
  local name = schema .. "benchbox_" .. crypto.uuid():gsub("-", ""):sub(-16)
  local place, refusal = name:find('"') and db.dialect.literal("@" .. name) or "@" .. name, nil
  local function put_first(part)
    db:execute(("CREATE TEMPORARY STAGE %s ENCRYPTION = (TYPE = 'SNOWFLAKE_SSE')"):format(name))
    put(db, place, part)
    source.kept = nil
  end
  local staged <close> = service.staging.upload(db, bulk.with_bytes(source, crypto.hex), {
    gzip = true,
    place = "the temporary stage " .. name .. " until the session ends",
    put = function(part)
      if refusal then return end
      if part.number > 1 then return put(db, place, part) end
      local ok, problem = pcall(put_first, part)
      if ok then return end
      ---@cast problem any
      if not (errors.is(problem) and REFUSALS[problem.class]) or problem.faulty then error(problem, 0) end
      refusal, source.stopped = problem, true
    end,
    remove = function() db:execute("DROP STAGE IF EXISTS " .. name) end,
  })
  if refusal then return nil, refusal end
  return staged.count > 0 and copy(db, table_name, source, place) or 0
end

---@param db benchbox.Db
---@param table_name string
---@param given benchbox.RowSource
---@return integer row_count
function stage.load(db, table_name, given)
  local source = rewindable(given)
  source.columns = given.columns and stored_names(db, table_name, given.columns)
  -- Making a stage would commit the transaction.
  if db:state() ~= "transaction" then
    local loaded, refusal = load_through_stage(db, table_name, source)
    if loaded then return loaded end
    if not warned[db] then
      benchbox.warn(
        ("loading by INSERT, so load times are not those of COPY; the stage was refused: %s"):format(refusal)
      )
    end
    warned[db] = true
  end
  return bulk.insert(db, table_name, source.rewound(), { is_fallback = true })
end

return stage
