---BigQuery's protocol: one request starts a query and waits for it, and long polls and pages follow.
local clock = require("benchbox.clock")
local credentials = require("identity")
local crypto = require("benchbox.crypto")
local errors = require("benchbox.errors")
local evidence = require("_evidence")
local json = require("benchbox.json")
local privacy = require("benchbox.privacy")
local service = require("benchbox.service")
local urls = require("benchbox.url")

local bigquery = {}

local dig = service.dig

local FIRST_WAIT_SECONDS <const> = 2
local POLL_MS <const> = 60000
local GRACE_SECONDS <const> = 5
local LABEL <const> = "benchbox_statement"
local SEARCHES <const> = 3
local SEARCH_PAUSE_SECONDS <const> = 0.2
local CLOCK_SKEW_MS <const> = 600000

---By reason: its class, and whether to try again.
---@type table<string, { [1]: benchbox.ErrorClass, [2]: benchbox.Again? }>
local REASONS = {
  invalidQuery = { "syntax" },
  notFound = { "syntax" },
  accessDenied = { "permission" },
  notImplemented = { "unsupported" },
  rateLimitExceeded = { "resource", "refused" },
  jobRateLimitExceeded = { "resource" },
  quotaExceeded = { "resource" },
  resourcesExceeded = { "resource" },
  responseTooLarge = { "resource" },
  billingTierLimitExceeded = { "resource" },
  bytesBilledLimitExceeded = { "resource" },
  backendError = { "other", "unknown" },
  internalError = { "other", "unknown" },
  badGateway = { "connection", "unknown" },
}

---BigQuery gives these the reason of a malformed query, or none in particular.
local WORDINGS = {
  { "^division by zero", "data" },
  { "^Bad %w+ value", "data" },
  { "^%w+ overflow", "data" },
  { "^Error while reading data", "data" },
  { "^Could not serialize access", "serialization" },
}

---@param found table An ErrorProto.
---@param otherwise benchbox.ErrorClass
---@return benchbox.Error
---@return benchbox.Again?
function bigquery.failure(found, otherwise)
  local message, meaning = tostring(found.message or found.reason), REASONS[found.reason] or {}
  local class = meaning[1] or otherwise
  for _, wording in ipairs(WORDINGS) do
    if message:find(wording[1]) then class = wording[2] end
  end
  for address in message:gmatch("[%w._+-]+@[%w.-]+%w") do
    privacy.identifier("user", address)
  end
  for kind, project, dataset in message:gmatch("(%a+) (%l[%l%d-]+):([%w_]+)") do
    if kind == "Dataset" or kind == "Table" then
      privacy.identifier("project", project)
      privacy.identifier("dataset", dataset)
    end
  end
  return service.failure(class, message, found.reason), meaning[2]
end

---@param reply benchbox.Reply
---@return benchbox.Error?
---@return benchbox.Again?
function bigquery.judge(reply)
  local plain, plain_again = service.judge(reply)
  local first = dig(reply.json, "error", "errors", 1)
  if not plain or type(first) ~= "table" or reply.status == 401 then return plain, plain_again end
  return bigquery.failure({ reason = first.reason, message = reply.json.error.message or first.message }, plain.class)
end

---@param microseconds string
---@return string
local function timestamp(microseconds)
  local count = math.tointeger(tonumber(microseconds))
  if not count then return tostring(microseconds) end
  local fraction = (".%06d"):format(count % 1000000):gsub("%.?0*$", "")
  return os.date("!%Y-%m-%d %H:%M:%S", count // 1000000) .. fraction .. "+00"
end

local KINDS = { INTEGER = "integer", FLOAT = "float", BOOLEAN = "boolean", TIMESTAMP = timestamp }
KINDS.INT64, KINDS.FLOAT64, KINDS.BOOL = KINDS.INTEGER, KINDS.FLOAT, KINDS.BOOLEAN

---@type benchbox.RowLayout
local ROWS = {
  path = "rows",
  columns = function(document)
    local columns = {}
    for index, field in ipairs(dig(document, "schema", "fields") or {}) do
      columns[index] =
        { name = field.name, type = field.type, kind = field.mode ~= "REPEATED" and KINDS[field.type] or nil }
    end
    return columns[1] and columns
  end,
  cells = function(row)
    local cells = {}
    for index, cell in ipairs(dig(row, "f") or {}) do
      cells[index] = dig(cell, "v")
      if cells[index] == nil then cells[index] = json.null end
    end
    return cells
  end,
}

local PARAMETER_TYPES = { integer = "INT64", float = "FLOAT64", boolean = "BOOL", string = "STRING" }

---@param parameters? benchbox.Parameters
---@return table[]?
local function named_parameters(parameters)
  local list = {}
  for position = 1, parameters and parameters.n or 0 do
    local value = parameters and parameters[position]
    local kind = PARAMETER_TYPES[math.type(value) or type(value)]
    if kind == "STRING" and not utf8.len(value) then errors.raise("data", "parameter %d is not UTF-8", position) end
    list[#list + 1] = kind
      and {
        name = "p" .. position,
        parameterType = { type = kind },
        parameterValue = {
          value = kind == "FLOAT64" and ("%.17g"):format(value):gsub("-?nan", "NaN") or tostring(value),
        },
      }
  end
  return list[1] and list
end

---@class benchbox.BigQueryJob
---@field jobId string
---@field location? string

---@class benchbox.BigQueryProtocol: benchbox.Protocol
---@field project string
---@field root string The project's path.
---@field last? benchbox.BigQueryJob That of the last statement.

---@param connection benchbox.ServiceConnection
---@param job benchbox.BigQueryJob
---@param collection "jobs"|"queries"
---@return benchbox.Request
local function about(connection, job, collection)
  local root = (connection.protocol --[[@as benchbox.BigQueryProtocol]]).root
  return { path = ("%s/%s/%s"):format(root, collection, urls.encode(job.jobId)), query = { location = job.location } }
end

---@param connection benchbox.ServiceConnection
---@param job benchbox.BigQueryJob
---@return table
function bigquery.get_job(connection, job) return connection:request(about(connection, job, "jobs")).json end

---@param connection benchbox.ServiceConnection
---@param job benchbox.BigQueryJob
function bigquery.cancel(connection, job)
  local request = about(connection, job, "jobs")
  request.path, request.body, request.repeatable = request.path .. "/cancel", "", true
  connection:request(request)
end

---Finds by its label a job whose id has not reached us. It may take a moment to be listed.
---@param connection benchbox.ServiceConnection
---@param root string
---@param label string
---@param since_ms integer
---@return benchbox.BigQueryJob?
local function search(connection, root, label, since_ms)
  local query = { projection = "full", minCreationTime = since_ms - CLOCK_SKEW_MS }
  for _ = 1, SEARCHES do
    local listed = connection:request({ path = root .. "/jobs?stateFilter=pending&stateFilter=running", query = query })
    for _, job in ipairs(dig(listed.json, "jobs") or {}) do
      if dig(job, "configuration", "labels", LABEL) == label then return job.jobReference end
    end
    assert(clock.sleep(SEARCH_PAUSE_SECONDS))
  end
  return nil
end

---@param options table
---@param project string
---@param sql string
---@param parameters? benchbox.Parameters
---@return table
local function query_request(options, project, sql, parameters)
  local id, remaining, bound = crypto.uuid(), clock.remaining(), named_parameters(parameters)
  return {
    query = sql,
    useLegacySql = false,
    useQueryCache = options.result_cache,
    location = options.location,
    defaultDataset = options.dataset and { projectId = project, datasetId = options.dataset },
    maximumBytesBilled = options.maximum_bytes_billed and tostring(options.maximum_bytes_billed),
    parameterMode = bound and "NAMED",
    queryParameters = bound,
    formatOptions = { useInt64Timestamp = true },
    requestId = id,
    labels = { [LABEL] = id },
    -- Short, so that the job's id is known before the deadline.
    timeoutMs = math.ceil(1000 * math.min(FIRST_WAIT_SECONDS, math.max((remaining or math.huge) / 2, 0.001))),
    -- In case we cannot cancel it.
    jobTimeoutMs = remaining and remaining < 1e6 and tostring(math.ceil(1000 * (remaining + GRACE_SECONDS))) or nil,
  }
end

---@param statement benchbox.Statement
---@param job benchbox.BigQueryJob?
---@param answer table The first that says the job is complete.
---@param result_cache boolean
local function check_outcome(statement, job, answer, result_cache)
  -- These may be mere warnings: only the job says whether it failed.
  if job and dig(answer, "errors", 1) then
    local found = dig(bigquery.get_job(statement.connection, job), "status", "errorResult")
    if found then error((bigquery.failure(found, "other"))) end
  end
  if answer.cacheHit == true and not result_cache then
    errors.raise("other", "BigQuery answered from its cache, though it was asked not to")
  end
  local changed, total = math.tointeger(tonumber(answer.numDmlAffectedRows)), tonumber(answer.totalRows)
  if changed and statement.row_count == 0 then
    statement.row_count = changed
  elseif total and total ~= statement.row_count then
    errors.raise("other", "BigQuery sent %d of %s rows", statement.row_count, answer.totalRows)
  end
end

---@param options table
---@return benchbox.BigQueryProtocol
function bigquery.protocol(options)
  local identity = credentials.find(options)
  local project = options.project
    or identity.project
    or errors.raise("other", "BigQuery needs the option 'project', or GOOGLE_CLOUD_PROJECT")
  local root = "/bigquery/v2/projects/" .. urls.encode(project)
  local protocol = {
    endpoint = "https://bigquery.googleapis.com",
    headers = { ["X-Goog-User-Project"] = identity.quota_project },
    token = identity.token,
    judge = bigquery.judge,
    info = { database = project, namespace = options.dataset },
    project = project,
    root = root,
    tally = evidence.tally({ "bytes_scanned", "bytes_billed" }),
  }

  function protocol.open(connection)
    connection:request({
      path = root .. "/datasets",
      query = { maxResults = 1 },
      judge = function(reply)
        local problem, again = bigquery.judge(reply)
        -- The right to run queries does not include this one.
        if problem and problem.code == "accessDenied" then return nil end
        return problem, again
      end,
    })
  end

  function protocol.execute(statement, sql, parameters)
    local connection, since_ms, job = statement.connection, clock.unix_ns() // 1000000, nil
    local body = query_request(options, project, sql, parameters)
    function statement.cancel()
      job = job or search(connection, root, body.requestId, since_ms)
      if job then bigquery.cancel(connection, job) end
    end
    protocol.tally:begin()
    -- Its requestId keeps a write from being carried out twice.
    local answer = statement:request({ path = root .. "/queries", json = body, repeatable = true, rows = ROWS }).json
    job = dig(answer, "jobReference", "jobId") and answer.jobReference
    local began, ended = tonumber(answer.startTime), tonumber(answer.endTime)
    statement.server_ms = began and ended and ended - (tonumber(answer.creationTime) or began) or nil

    local function results(page_token)
      if not job then errors.raise("other", "BigQuery's answer is not complete, and names no job") end
      local request = about(connection, job, "queries")
      request.query["formatOptions.useInt64Timestamp"], request.rows = true, ROWS
      request.query.timeoutMs, request.query.pageToken = POLL_MS, page_token
      return request
    end
    while answer.jobComplete ~= true do
      answer = statement:follow(results()).json
    end
    statement.cancel, protocol.last = false, job
    -- Only the reply to the first request can say what was billed.
    protocol.tally:add({ bytes_scanned = answer.totalBytesProcessed, bytes_billed = answer.totalBytesBilled })
    local page = answer
    while (dig(page, "pageToken") or "") ~= "" do
      page = statement:request(results(page.pageToken)).json
    end
    check_outcome(statement, job, answer, options.result_cache)
  end

  return protocol
end

return bigquery
