---BigQuery's load jobs, fed by resumable uploads. Nothing is staged in a bucket.
---@module "adapters.bigquery.api"
local bigquery = require("api")
local bulk = require("benchbox.bulk")
local clock = require("benchbox.clock")
local crypto = require("benchbox.crypto")
local csv = require("benchbox.csv")
local errors = require("benchbox.errors")
local privacy = require("benchbox.privacy")
local service = require("benchbox.service")

local JOB_BYTES <const> = 3 << 30 -- A file that may have line breaks in its values is limited to 4 GB.
local CHUNK_BYTES <const> = 8 << 20 -- A multiple of 256 KiB.
local RESUME_INCOMPLETE <const> = 308
local MOST_SETBACKS <const> = 5
local CANCEL_SECONDS <const> = 2

---@param db benchbox.Db
---@param project string
---@param table_name string
---@return { projectId: string, datasetId: string, tableId: string }
local function reference(db, project, table_name)
  local rest, name = table_name:gsub("`", ""):match("^(.-)%.?([^.]*)$")
  local owner, dataset = rest:match("^(.-)%.?([^.]*)$")
  dataset = dataset:match(".+") or db.options.dataset
  if not dataset then errors.raise("syntax", "%s names no dataset, nor does the option", table_name) end
  return { projectId = owner:match(".+") or project, datasetId = dataset, tableId = name }
end

---A load job takes every column, in the table's order.
---@param chunk string Load CSV.
---@param positions integer[] For each of the table's columns, the field that fills it, or 0.
---@return string
local function reorder(chunk, positions)
  local lines, ordered = {}, {}
  for number, row in ipairs(csv.rows(chunk)) do
    for index, position in ipairs(positions) do
      if position > #row then errors.raise("data", "a row has fewer values than its columns") end
      ordered[index] = row[position]
    end
    lines[number] = csv.line(table.unpack(ordered, 1, #positions))
  end
  return table.concat(lines)
end

---@param reply benchbox.Reply
---@return benchbox.Error?
---@return benchbox.Again?
local function judge_chunk(reply)
  if reply.status == RESUME_INCOMPLETE then return nil end
  local problem, again = bigquery.judge(reply)
  if problem and reply.status >= 500 then problem.class = "connection" end
  return problem, again
end

---Sends `bytes`, and then whatever `more` gives. After a failure it asks how much arrived, and goes on from there.
---@param db benchbox.Db
---@param session string The upload's URL.
---@param bytes string
---@param more fun(): benchbox.StagedPart?
---@return table job
---@return integer retries
local function upload(db, session, bytes, more)
  local connection = db.connection --[[@as benchbox.ServiceConnection]]
  local offset, setbacks, retries, total = 0, 0, 0, nil
  local function put(range, body)
    local request = { url = session, method = "PUT", body = body, judge = judge_chunk, repeatable = body == "" }
    request.headers =
      { ["Content-Range"] = ("bytes %s/%s"):format(range, total or "*"), ["Content-Type"] = "application/octet-stream" }
    return clock.within(db.timeout, connection.request, connection, request)
  end
  while true do
    while not total and #bytes <= CHUNK_BYTES do
      local part = offset < JOB_BYTES and more()
      if part then
        bytes = bytes .. part.body
      else
        total = offset + #bytes
      end
    end
    local chunk = bytes:sub(1, CHUNK_BYTES)
    local ok, reply = pcall(put, ("%d-%d"):format(offset, offset + #chunk - 1), chunk)
    if not ok and not (errors.is(reply) and reply.class == "connection") then error(reply, 0) end
    if not ok then reply = put("*", "") end
    retries = retries + reply.retries + (ok and 0 or 1)
    if reply.status ~= RESUME_INCOMPLETE then return reply.json, retries end
    local taken = (math.tointeger(tonumber((reply.headers.range or ""):match("%-(%d+)$"))) or -1) + 1 - offset
    setbacks = taken > 0 and 0 or setbacks + 1
    if setbacks > MOST_SETBACKS or taken < 0 or taken >= #bytes then
      errors.raise("connection", "the upload to BigQuery makes no progress")
    end
    offset, bytes = offset + taken, bytes:sub(taken + 1)
  end
end

---@param connection benchbox.ServiceConnection
---@param job table
---@return table job Once it is done.
local function await(connection, job)
  local since_ns = clock.now_ns()
  while service.dig(job, "status", "state") ~= "DONE" do
    service.pause(since_ns)
    job = bigquery.get_job(connection, job.jobReference)
  end
  return job
end

---@param db benchbox.Db
---@param settings table A JobConfigurationLoad.
---@param bytes string
---@param more fun(): benchbox.StagedPart?
---@return integer row_count
---@return integer retries Of the upload.
local function run_job(db, settings, bytes, more)
  local connection = db.connection --[[@as benchbox.ServiceConnection]]
  local protocol = connection.protocol --[[@as benchbox.BigQueryProtocol]]
  -- With an id of our own, it cannot be run twice.
  local id = { projectId = protocol.project, jobId = "benchbox_" .. crypto.uuid(), location = db.options.location }
  local opened = clock.within(db.timeout, connection.request, connection, {
    path = "/upload" .. protocol.root .. "/jobs",
    query = { uploadType = "resumable" },
    headers = { ["X-Upload-Content-Type"] = "application/octet-stream" },
    json = { jobReference = id, configuration = { load = settings } },
    repeatable = true,
    text = true,
  })
  local session = opened.headers.location or error(errors.new("other", "BigQuery gave no address for the upload"))
  privacy.secret(session:match("upload_id=([^&]+)")) -- Whoever has it can add to the upload.

  local started, retries
  local ok, job = pcall(function()
    started, retries = upload(db, session, bytes, more)
    id = service.dig(started, "jobReference") or error(errors.new("other", "the upload started no job"))
    return clock.within(db.timeout, await, connection, started)
  end)
  if not ok then
    clock.clean_up(CANCEL_SECONDS, pcall, bigquery.cancel, connection, id)
    error(job, 0)
  end
  if job.status.errorResult then
    local summary, detail = job.status.errorResult, service.dig(job.status, "errors", 2, "message")
    local message = ("%s %s"):format(summary.message, detail or "")
    error((bigquery.failure({ reason = summary.reason, message = message }, "other")))
  end
  return math.tointeger(tonumber(service.dig(job, "statistics", "load", "outputRows"))) or 0, opened.retries + retries
end

---@param db benchbox.Db
---@param table_name string
---@param source benchbox.RowSource
---@return string header
---@return integer[]? positions Nil if the source has the table's columns, in order.
local function arrangement(db, table_name, source)
  local given, names, positions, same = {}, {}, {}, true
  for index, name in ipairs(source.columns or {}) do
    given[name:lower()] = index
  end
  for index, column in ipairs(bulk.table_columns(db, table_name)) do
    names[index], positions[index] = column.name, source.columns and (given[column.name:lower()] or 0) or index
    given[column.name:lower()], same = nil, same and positions[index] == index
  end
  if next(given) then errors.raise("syntax", "%s has no column '%s'", table_name, (next(given))) end
  return csv.line(table.unpack(names)), not same and positions or nil
end

---@param db benchbox.Db
---@param table_name string
---@param source benchbox.RowSource
---@return integer row_count
return function(db, table_name, source)
  local protocol = (db.connection --[[@as benchbox.ServiceConnection]]).protocol --[[@as benchbox.BigQueryProtocol]]
  local marker, header, positions = service.staging.new_marker(), arrangement(db, table_name, source)
  local settings = {
    destinationTable = reference(db, protocol.project, table_name),
    sourceFormat = "CSV",
    skipLeadingRows = 1,
    nullMarker = marker,
    allowQuotedNewlines = true,
    preserveAsciiControlCharacters = true,
    createDisposition = "CREATE_NEVER",
    writeDisposition = "WRITE_APPEND",
  }
  local function convert(chunk)
    return service.staging.mark_nulls(positions and reorder(chunk, positions) or chunk, marker)
  end
  local format, total, retries = { max_bytes = CHUNK_BYTES, convert = convert }, 0, 0
  local parts = service.staging.parts(bulk.with_bytes(source, crypto.base64), format)
  for first in parts do
    local rows, repeated = run_job(db, settings, header .. first.body, parts)
    total, retries = total + rows, retries + repeated
  end
  service.staging.warn_of_retries(source, retries)
  return total
end
