---@meta benchbox.verbatim

---Statements that must reach PostgreSQL exactly as pgbench would send them.
---@class benchbox.verbatim
local verbatim = {}

---A result's columns, each with its text in the last row; none for NULL.
---@alias benchbox.LastRow { rows: integer, [integer]: { name: string, text: string? } }

---@class benchbox.VerbatimStatement
---@field sql string With the driver's own placeholders. The connection remembers the statement by it.
---@field parts string[] Text and names in turn. If there are names, this is sent instead, with the variables pasted in.
---@field names string[] The variables to bind.
---@field extended boolean By the extended protocol, even without values.
---@field keeps_results boolean

---Raises on failure, and never retries. Gives nil, having sent nothing, if the session has no native connection.
---@alias benchbox.SendVerbatim fun(): benchbox.LastRow[]|true|nil

---@param sender benchbox.Sender
---@param variables benchbox.PgbenchVariables Read each time that it is sent.
---@param spec benchbox.VerbatimStatement
---@return benchbox.SendVerbatim
function verbatim.statement(sender, variables, spec) end

---@param sender benchbox.Sender
---@return integer nanoseconds With a rate: how long after it was due the request under way began.
function verbatim.overdue_ns(sender) end

---@param sender benchbox.Sender
---@return integer nanoseconds On the monotonic clock: when the load test's time is up.
function verbatim.end_ns(sender) end

---@param sender benchbox.Sender
---@return integer rows Returned or changed so far, by all requests.
function verbatim.rows(sender) end

return verbatim
