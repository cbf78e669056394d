---Bulk loading: files go to a Unity Catalog volume, and COPY INTO reads them.
local bulk = require("benchbox.bulk")
local clock = require("benchbox.clock")
local crypto = require("benchbox.crypto")
local csv = require("benchbox.csv")
local errors = require("benchbox.errors")
local privacy = require("benchbox.privacy")
---@module "adapters.databricks.query"
local query = require("query")
local service = require("benchbox.service")
local urls = require("benchbox.url")

local volume = {}

local DROP_SECONDS <const> = 30

-- Spark reads "" as NULL unless NULL has another spelling. A bare empty field stays NULL.
local NULL_TEXT <const> = "benchbox-null-6f1d0c9a"
local COPY <const> = [[COPY INTO %s FROM (SELECT %s FROM %s) FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'false', ]]
  .. [['multiLine' = 'true', 'lineSep' = '\n', 'escape' = '"', 'nullValue' = '%s', 'mode' = 'FAILFAST')]]

---@param name string Such as a.`b c`.d
---@return string[]
local function parts_of(name)
  local parts = {}
  for part in name:gsub("%b``", function(quoted) return (quoted:gsub("%.", "\0")) end):gmatch("[^.]+") do
    parts[#parts + 1] = (part:match("^`(.*)`$") or part):gsub("\0", "."):gsub("``", "`")
  end
  return parts
end

---@param db benchbox.Db
---@param table_name string
---@param own_name string
---@return string[] parts Catalog, schema and volume.
local function choose(db, table_name, own_name)
  local parts = parts_of(db.options.volume or table_name)
  if not db.options.volume then
    local current = #parts < 3 and db:query("SELECT current_catalog(), current_schema()")[1] or {}
    parts = { parts[#parts - 2] or current[1], parts[#parts - 1] or current[2], own_name }
    privacy.identifier("catalog", parts[1])
  end
  if #parts ~= 3 then errors.raise("other", "the option 'volume' takes CATALOG.SCHEMA.VOLUME") end
  return parts
end

---@param db benchbox.Db
---@param table_name string
---@param names? string[]
---@return string[] casts One for each field of a row.
local function casts_for(db, table_name, names)
  local columns, by_name, casts = bulk.table_columns(db, table_name), {}, {}
  for _, column in ipairs(columns) do
    by_name[column.name:lower()] = column
  end
  for index = 1, #(names or columns) do
    local column = columns[index]
    if names then
      column = by_name[names[index]:lower()]
        or error(errors.new("syntax", ("%s has no column '%s'"):format(table_name, names[index])))
    end
    local field = "_c" .. index - 1
    local value = column.type == "BINARY" and bulk.from_marked_hex(field, "unhex(%s)", "BINARY")
      or ("CAST(%s AS %s)"):format(field, column.type)
    casts[index] = value .. " AS " .. db.dialect.quote(column.name)
  end
  return casts
end

---Spark would drop a surplus field, and skip the empty line that a lone NULL makes.
---@param width integer
---@return fun(chunk: string): string
local function converter(width)
  local checked = false
  return function(chunk)
    if checked and width > 1 then return chunk end
    for _, row in ipairs(csv.rows(chunk)) do
      if #row ~= width then errors.raise("data", "a row has %d values for %d columns", #row, width) end
    end
    checked = true
    return width == 1 and service.staging.mark_nulls(chunk, '"' .. NULL_TEXT .. '"') or chunk
  end
end

---@param db benchbox.Db
---@param folder string
---@param width integer
---@return benchbox.StagingPlan
local function plan_for(db, folder, width)
  local connection = db.connection --[[@as benchbox.ServiceConnection]]
  local path = folder:gsub("[^/]+", urls.encode)
  local function file(number) return ("/api/2.0/fs/files%s/part%05d.csv.gz"):format(path, number) end
  local function judge_removal(reply)
    if reply.status ~= 404 then return connection.protocol.judge(reply) end
  end
  local function delete(target)
    connection:request({ method = "DELETE", path = target, repeatable = true, text = true, judge = judge_removal })
  end
  return {
    gzip = true,
    convert = converter(width),
    place = folder,
    put = function(part)
      part.retries = connection:request({
        method = "PUT",
        path = file(part.number),
        query = { overwrite = true },
        headers = { ["Content-Type"] = "application/octet-stream" },
        body = part.body,
        repeatable = true,
        text = true,
      }).retries
    end,
    remove = function(count)
      for number = 1, count do
        delete(file(number))
      end
      delete("/api/2.0/fs/directories" .. path)
    end,
  }
end

---@param db benchbox.Db
---@param name string
local function drop(db, name)
  local connection = db.connection --[[@as benchbox.ServiceConnection]]
  local sessionless = benchbox.merge(connection.protocol, { id = false }) -- Ctrl-C may have closed the session.
  local function send(timed) query.execute(timed, "DROP VOLUME IF EXISTS " .. name, nil, sessionless) end
  local _, problem = clock.clean_up(DROP_SECONDS, connection.perform, connection, nil, send)
  if errors.is(problem) then benchbox.warn(("the volume %s may be left: %s"):format(name, problem)) end
end

---@param db benchbox.Db
---@param table_name string
---@param source benchbox.RowSource
---@return integer row_count
function volume.load(db, table_name, source)
  local casts, id = casts_for(db, table_name, source.columns), "benchbox_" .. crypto.uuid():gsub("-", ""):sub(-16)
  local parts, quote = choose(db, table_name, id), db.dialect.quote
  local own = not db.options.volume and ("%s.%s.%s"):format(quote(parts[1]), quote(parts[2]), id)
  local _ <close> = benchbox.finally(function() return own and drop(db, own) end)
  if own then db:execute("CREATE VOLUME " .. own) end

  local folder = ("/Volumes/%s/%s"):format(table.concat(parts, "/"), id)
  local staged <close> =
    service.staging.upload(db, bulk.with_bytes(source, bulk.marked_hex), plan_for(db, folder, #casts))
  if staged.count == 0 then return 0 end
  return db:execute(COPY:format(table_name, table.concat(casts, ", "), db.dialect.literal(folder), NULL_TEXT))
end

return volume
