---@meta _

---What an adapter's file returns. It needs `connect` or `extends`, and false removes an inherited key.
---@class (partial) benchbox.AdapterForm: benchbox.Adapter
---@field api 1
---@field name string
---@field options? table<string, benchbox.OptionSpec|false>
---@field dialect? benchbox.DialectForm

---The keys in which a platform differs from standard SQL.
---@class (partial) benchbox.DialectForm: benchbox.Dialect

---What an adapter's `connect` gives: one of benchbox.connection's, or a Lua object with the same methods.
---Every wait obeys the deadline of benchbox.clock. A statement that outlives it is cancelled before `execute` returns.
---@class benchbox.Connection
---@field execute fun(self: benchbox.Connection, sql: string, parameters?: benchbox.Parameters, on_row?: fun(row: any[])): integer?, (integer|benchbox.Error)?, benchbox.Details? Gives the rows returned or changed, the elapsed nanoseconds and details; or nil and an error. Without `on_row`, rows are counted and dropped.
---@field close fun(self: benchbox.Connection)
---@field info? fun(self: benchbox.Connection): benchbox.ConnectionInfo
---@field state? fun(self: benchbox.Connection): "idle"|"transaction"|"failed"|"lost" Without it, an error of class `connection` means lost.
---@field reuse_statements? fun(self: benchbox.Connection, prepared: boolean): boolean Called in a load test. Gives whether statements will be prepared.
---@field misses_transactions? boolean Internal: its `state` says idle inside a transaction too.
---@field keep_statement? fun(self: benchbox.Connection, sql: string) Internal: exempts it from the limit on prepared statements.
---@field ran_unprepared? fun(self: benchbox.Connection): boolean Internal: a statement was beyond that limit.

---Values to bind; NULL is nil or benchbox.null.
---@alias benchbox.Parameters { n: integer, [integer]: any }

---@class benchbox.Details
---@field columns? string[] Needed when `on_row` was given, even with no rows.
---@field types? string[] The platform's name for each column's type.
---@field server_ms? number The server's own account of the time.
---@field retries? integer Requests that had to be sent again.
---@field polls? integer

---@class benchbox.ConnectionInfo
---@field embedded? boolean The engine runs in this process or a child of it.
---@field host? string As the user named it.
---@field address? string The IP address that was reached.
---@field port? integer
---@field socket? string The Unix socket that was reached.
---@field tls? boolean
---@field user? string
---@field database? string
---@field password? string One that the library found by itself, so that it can be kept out of all output.
---@field target? string Equal for two connections that see the same tables.
---@field backend_pid? string What the server, or a pooler, said at the start.
---@field namespace? string The default schema, where that is not part of `target`.
---@field remote_store? boolean An embedded engine has reached a catalog or store that is not on loopback.
---@field product? string The server's name for itself, through ODBC.
---@field version? string
---@field client_version? string
