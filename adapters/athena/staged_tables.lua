---Athena's tables: Parquet files in S3 folders of our own, filled from text that is staged beside them.
---@module "adapters.athena.api"
local athena = require("api")
local bulk = require("benchbox.bulk")
local clock = require("benchbox.clock")
local crypto = require("benchbox.crypto")
local dialect = require("benchbox.platform.dialect")
local errors = require("benchbox.errors")
local s3 = require("_aws.s3")
local service = require("benchbox.service")

local staged_tables = {}

local CLEAN_UP_SECONDS <const> = 30

---The table property that names the folder which we made for it.
local OWNED <const> = "benchbox_folder"

local ESCAPES = { ["%"] = "%25", ["+"] = "%2B", ["\\"] = "%5C", ["\r"] = "%0D", ["\n"] = "%0A", [","] = "%2C" }

---@param db benchbox.Db
---@return string bucket
---@return string prefix
local function staging_place(db)
  if not db.options.staging_location then
    errors.raise("other", "Athena keeps tables in S3: give --platform-option staging_location=s3://BUCKET/PREFIX")
  end
  return s3.split(db.options.staging_location)
end

---@return string
local function unique() return (crypto.uuid():gsub("-", "")) end

---@param db benchbox.Db
---@param schema string
---@param spec benchbox.TableSpec
function staged_tables.create(db, schema, spec)
  local bucket, prefix = staging_place(db)
  local folder = ("benchbox-%s-%s"):format(spec.name, unique())
  db:execute(
    ("CREATE EXTERNAL TABLE %s (%s) STORED AS PARQUET LOCATION 's3://%s/%s/' TBLPROPERTIES ('%s' = '%s')"):format(
      db.dialect.qualify(schema, spec.name),
      dialect.column_definitions(db, spec),
      bucket,
      prefix .. folder,
      OWNED,
      folder
    )
  )
end

---Also deletes the table's files, if they are still in the folder that `create` made up for it.
---@param db benchbox.Db
---@param schema string
---@param name string
function staged_tables.drop(db, schema, name)
  local connection = db.connection --[[@as benchbox.ServiceConnection]]
  local input = { CatalogName = db.options.catalog, DatabaseName = schema, TableName = name }
  local found = clock.within(db.timeout, connection.request, connection, athena.action("GetTableMetadata", input)).json
  local properties = service.dig(found, "TableMetadata", "Parameters") or {}
  local folder = tostring(properties.location):match("^s3://[^/]+.*/(benchbox%-[^/]+%-%x+)/?$")
  db:execute("DROP TABLE " .. db.dialect.qualify(schema, name))
  if not folder or folder ~= properties[OWNED] then return end
  local bucket_name, prefix = s3.split(properties.location)
  local ok, problem = clock.clean_up(math.max(db.timeout, CLEAN_UP_SECONDS), pcall, function()
    local bucket <close> = s3.open(db.options, bucket_name)
    for _, key in ipairs(bucket:list(prefix)) do
      bucket:delete(key)
    end
  end)
  if not ok then benchbox.warn(("files may be left in %s: %s"):format(properties.location, problem)) end
end

---Athena's text format has no quotes, and nothing dependable for a line break, so fields are escaped as in a URL.
---@param chunk string Load CSV.
---@return string
local function to_plain_text(chunk)
  local marked = service.staging.mark_nulls((chunk:gsub("[%%+\\\r]", ESCAPES)), "\\N")
  local function unquote(text, after)
    local plain = text:gsub("[,\n]", ESCAPES)
    return marked:sub(after, after) == '"' and plain .. "%22" or plain
  end
  return (marked:gsub('"([^"]*)"()', unquote))
end

---@param db benchbox.Db
---@param table_name string
---@param source benchbox.RowSource
---@return string definitions Of the staged text's columns.
---@return string values What the table's are made from. A CAST refuses a bad value, which Hive would read as NULL.
local function conversions(db, table_name, source)
  local types, names, definitions, values = {}, {}, {}, {}
  for index, column in ipairs(bulk.table_columns(db, table_name)) do
    names[index], types[column.name:lower()] = column.name, column.type == "float" and "real" or column.type
  end
  for index, name in ipairs(source.columns or names) do
    local kind = types[name:lower()] or error(errors.new("syntax", ("%s has no column '%s'"):format(table_name, name)))
    local text = ("url_decode(c%d)"):format(index)
    definitions[index] = ("c%d string"):format(index)
    values[index] = (kind:find("char") or kind == "string") and text or ("CAST(%s AS %s)"):format(text, kind)
    if kind == "varbinary" then values[index] = bulk.from_marked_hex(text, "from_hex(%s)", kind) end
  end
  return table.concat(definitions, ", "), table.concat(values, ", ")
end

---@param db benchbox.Db
---@param table_name string
---@param source benchbox.RowSource
---@return integer row_count
function staged_tables.load(db, table_name, source)
  local bucket_name, prefix = staging_place(db)
  local definitions, values = conversions(db, table_name, source)
  local name = "benchbox_staged_" .. unique()
  local schema = table_name:match('([%w_]+)"?%.[^.]+$')
  local staged_table = schema and schema .. "." .. name or name

  local bucket <close> = s3.open(db.options, bucket_name)
  local format = { gzip = true, convert = to_plain_text }
  local staged <close> =
    bucket:stage(db, bulk.with_bytes(source, bulk.marked_hex), prefix .. name .. "/", ".txt.gz", format)
  if staged.rows == 0 then return 0 end
  local _ <close> = benchbox.finally(function()
    local _, problem = clock.clean_up(CLEAN_UP_SECONDS, db.try, db, "DROP TABLE IF EXISTS " .. staged_table)
    if problem then benchbox.warn(("the table %s may be left: %s"):format(staged_table, problem)) end
  end)
  local create = "CREATE EXTERNAL TABLE %s (%s) ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' LOCATION 's3://%s/%s/'"
  db:execute(create:format(staged_table, definitions, bucket_name, prefix .. name))
  local list = bulk.column_list(db, source)
  return db:execute(("INSERT INTO %s%s SELECT %s FROM %s"):format(table_name, list, values, staged_table))
end

return staged_tables
