---@meta benchbox.connection

---Connections through the client libraries that the engine drives itself.
---@class benchbox.connection
local connection = {}

---@param driver "duckdb"|"mysql"|"odbc"|"postgres"|"sqlite"
---@param settings table<string, string|number> libpq's keywords; the `mysql` adapter's options, with no `host` for a socket; ODBC's `connection_string`; `path` for SQLite; or `library`, `path` and start-up settings for DuckDB.
---@return benchbox.NativeConnection?
---@return benchbox.Error? error
function connection.open(driver, settings) end

---@param candidate benchbox.Connection
---@return boolean
function connection.has_pipelines(candidate) end

---Reads libpq's `host=... dbname=...`. Gives nothing if it is malformed.
---@param text string
---@return table<string, string>? values
---@return table<string, boolean> keywords All that this libpq knows; true for one that a form would hide.
function connection.parse_conninfo(text) end

---@param sqlstate string
---@return benchbox.ErrorClass
function connection.class_of_sqlstate(sqlstate) end

---Its SQL has the library's own placeholders: `$1` for libpq, `?` for the others. DuckDB's has no bulk methods.
---@class benchbox.NativeConnection: benchbox.Connection
---@field pause_reuse fun(self: benchbox.NativeConnection, paused: boolean?): boolean While paused, no statement is remembered or prepared. Gives whether it was.
local Connection = {}

---Only where `has_pipelines`.
---@param statements benchbox.QueuedStatement[]
---@return integer[]? row_counts
---@return benchbox.Error? error
---@return boolean may_have_committed Even if it then failed.
function Connection:pipeline(statements) end

---@param sql string `COPY ... FROM STDIN (FORMAT csv)`, `LOAD DATA LOCAL` (which only a transaction can undo), or for SQLite and ODBC an INSERT with a placeholder for each column.
---@return true?
---@return benchbox.Error? error
function Connection:begin_load(sql) end

---@param chunk string Load CSV.
---@return true?
---@return benchbox.Error? error
function Connection:load_chunk(chunk) end

---@param keep boolean
---@return integer? rows
---@return benchbox.Error? error
function Connection:end_load(keep) end

return connection
