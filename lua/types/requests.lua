---@meta benchbox.requests

---Internal: the C half of a benchbox.Executor, whose `settle_failure` and `refuse_` methods it calls.
---@class benchbox.requests
local requests = {}

---@param executor benchbox.Executor|{ settle_failure: function }
---@param sender benchbox.Sender
---@param ctx benchbox.Context
---@param handler function For the errors of hooks.
---@param db benchbox.Db
---@param query_count integer
---@return benchbox.Requests
function requests.new(executor, sender, ctx, handler, db, query_count) end

---@class benchbox.Outcome
---@field ns? integer
---@field rows? integer
---@field details? benchbox.Details
---@field problem? benchbox.Error
---@field retries integer

---@class benchbox.Requests
---@field define fun(self: benchbox.Requests, index: integer, query: benchbox.ReadyQuery, expected_rows?: integer, must_end_idle?: boolean)
---@field run fun(self: benchbox.Requests, index: integer, iteration: integer, on_row?: fun(row: any[])): benchbox.Outcome

return requests
