---Athena's protocol: start a query, poll until it ends, then read its pages.
local aws = require("_aws")
local clock = require("benchbox.clock")
local crypto = require("benchbox.crypto")
local evidence = require("_evidence")
local json = require("benchbox.json")
local random = require("benchbox.random")
local service = require("benchbox.service")

local athena = {}

local PAGE_ROWS <const> = 1000
local REUSE_MINUTES <const> = 60
local NOTABLE_WAIT_SECONDS <const> = 0.1
local NOTABLE_WAIT_SHARE <const> = 0.05
local NO_LOCATION_ADVICE <const> = " Give --platform-option output_location=s3://BUCKET/PREFIX,"
  .. " or set a result location on the workgroup."

local KINDS = { boolean = "boolean", float = "float", real = "float", double = "float" }
for _, name in ipairs({ "tinyint", "smallint", "integer", "bigint" }) do
  KINDS[name] = "integer"
end

---By Athena's error type.
---@type table<integer, benchbox.ErrorClass>
local CLASSES = {}
for class, types in pairs({
  data = { 1001, 1002, 1007, 1100, 1106 },
  syntax = { 1004, 1006, 1110, 1300, 1301, 1303 },
  unsupported = { 1200, 1201, 1202 },
  resource = { 1400, 1401, 1402, 1403, 1404, 1405, 1406, 1602 },
  permission = { 1500, 1501 },
}) do
  for _, number in ipairs(types) do
    CLASSES[number] = class
  end
end

---@param name string
---@param input table
---@param more? benchbox.Request
---@return benchbox.Request
function athena.action(name, input, more) return aws.action("AmazonAthena." .. name, input, more) end

---@param status table
---@return benchbox.Error
local function failure_of(status)
  local details = status.AthenaError or {}
  local message = status.StateChangeReason or details.ErrorMessage or "the query is " .. tostring(status.State)
  aws.note_identifiers(message)
  return service.failure(CLASSES[details.ErrorType] or "other", message, details.ErrorType)
end

---@param document table
---@return benchbox.Column[]?
local function columns_of(document)
  local infos = service.dig(document, "ResultSet", "ResultSetMetadata", "ColumnInfo")
  if not infos then return nil end
  local columns = {}
  for index, info in ipairs(infos) do
    local exact = info.Type == "decimal" and ("decimal(%s,%s)"):format(info.Precision, info.Scale)
    columns[index] = { name = info.Name, type = exact or info.Type, kind = KINDS[info.Type] }
  end
  return columns
end

---@param statement benchbox.Statement
---@param id string
---@param has_header boolean
---@param wait_for_turn fun(): number
---@return number waited Seconds, for the pages' turns.
local function read_pages(statement, id, has_header, wait_for_turn)
  local layout = { path = "ResultSet.Rows", columns = columns_of, skip = has_header and 1 or 0 }
  function layout.cells(row)
    local cells = {}
    -- DESCRIBE names three columns, and gives each row as one text.
    for index = 1, #(statement.columns or {}) do
      cells[index] = service.dig(row, "Data", index, "VarCharValue") or json.null
    end
    return cells
  end
  local input, waited = { QueryExecutionId = id, MaxResults = PAGE_ROWS }, 0.0
  repeat
    waited = waited + wait_for_turn()
    local page = statement:request(athena.action("GetQueryResults", input, { rows = layout })).json
    local changed = math.tointeger(service.dig(page, "UpdateCount")) or 0
    if changed > 0 then statement.row_count = changed end
    layout.skip, input.NextToken = 0, service.dig(page, "NextToken")
  until not input.NextToken
  return waited
end

local count_warning = random.counter("athena's warning of waits")

---Such a wait stands in for Athena's refusal and our retry, so the result counts it as one.
---@param statement benchbox.Statement
---@param waited number Seconds, for the turns of the poll that found the query ended, and of the pages.
---@param since_ns integer
local function mark_long_wait(statement, waited, since_ns)
  local notable = math.max(NOTABLE_WAIT_SECONDS, (clock.now_ns() - since_ns) / 1e9 * NOTABLE_WAIT_SHARE)
  if waited < notable then return end
  statement.retries = statement.retries + 1
  if count_warning() > 0 then return end
  benchbox.warn(
    ("to keep within Athena's quota of calls, a query waited %.0f ms, which counts as latency; "):format(waited * 1e3)
      .. "each such query is counted as retried. Use fewer connections, or raise the quota and the option calls_per_second"
  )
end

---@class benchbox.AthenaProtocol: benchbox.Protocol
---@field output_location? string Sent with each query, in place of the workgroup's.
---@field last? table The QueryExecution that last succeeded.

---@param options table
---@param shards integer
---@return benchbox.AthenaProtocol
function athena.protocol(options, shards)
  -- The quotas are the account's in one region. Saved-up polls would only make a timing depend on the one before.
  local region, rate = aws.region(options), options.calls_per_second / shards
  local wait_to_poll = service.budget("GetQueryExecution " .. region, rate)
  local wait_to_read = service.budget("GetQueryResults " .. region, rate, math.ceil(rate))
  local signing, unrefused = aws.service(options, "athena"), 0
  local protocol =
    benchbox.merge(signing, { info = { database = options.database }, tally = evidence.tally({ "bytes_scanned" }) })

  function protocol.authorize(request)
    unrefused = unrefused + 1
    signing.authorize(request, nil, 1)
  end

  function protocol.judge(reply)
    if reply.status // 100 == 4 then unrefused = unrefused - 1 end
    local problem, again = aws.judge(reply)
    -- A statement that does not parse is refused at once, and never becomes a query.
    if problem and reply.json and reply.json.AthenaErrorCode == "MALFORMED_QUERY" then problem.class = "syntax" end
    if problem and problem.message:find("No output location", 1, true) then
      problem.message = problem.message .. NO_LOCATION_ADVICE
    end
    return problem, again
  end

  function protocol.execute(statement, sql)
    local connection, id = statement.connection, nil
    local reuse = { Enabled = options.result_cache, MaxAgeInMinutes = options.result_cache and REUSE_MINUTES or nil }
    local start = athena.action("StartQueryExecution", {
      QueryString = sql,
      ClientRequestToken = crypto.uuid(),
      WorkGroup = options.workgroup,
      QueryExecutionContext = { Catalog = options.catalog, Database = options.database },
      ResultConfiguration = protocol.output_location and { OutputLocation = protocol.output_location },
      ResultReuseConfiguration = { ResultReuseByAgeConfiguration = reuse },
    })
    unrefused = 0
    function statement.cancel()
      -- The same token gives the id of the same query. One that was refused must not be started now.
      id = id or unrefused > 0 and connection:request(start).json.QueryExecutionId
      if id then connection:request(athena.action("StopQueryExecution", { QueryExecutionId = id })) end
    end
    protocol.tally:begin()
    local began_ns = clock.now_ns()
    id = statement:request(start).json.QueryExecutionId

    local ask = athena.action("GetQueryExecution", { QueryExecutionId = id })
    local execution, state, waited
    repeat
      service.pause(began_ns)
      waited = wait_to_poll()
      execution = service.dig(statement:follow(ask).json, "QueryExecution")
      state = service.dig(execution, "Status", "State")
    until state ~= "QUEUED" and state ~= "RUNNING"
    statement.cancel = false
    protocol.tally:add({ bytes_scanned = service.dig(execution, "Statistics", "DataScannedInBytes") })
    if state ~= "SUCCEEDED" then error(failure_of(service.dig(execution, "Status") or {})) end
    local reused = service.dig(execution, "Statistics", "ResultReuseInformation", "ReusedPreviousResult")
    if reused and not options.result_cache then
      error(service.failure("other", "Athena reused an earlier result, though it was asked not to"))
    end
    statement.server_ms = tonumber(service.dig(execution, "Statistics", "TotalExecutionTimeInMillis"))
    protocol.last = execution
    waited = waited + read_pages(statement, id, execution.StatementType == "DML", wait_to_read)
    mark_long_wait(statement, waited, began_ns)
  end

  return protocol
end

return athena
