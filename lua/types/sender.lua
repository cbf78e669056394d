---@meta benchbox.sender

---Internal: the C half of a benchbox.Session, whose methods it calls for whatever needs a decision.
---@class benchbox.sender
---@field rollback lightuserdata The result of a transaction that kept nothing.
local sender = {}

---@param session benchbox.Session
---@param random benchbox.Random The scenario's.
---@param handler function For the errors of a transaction's body.
---@return benchbox.Sender
---@return table<string, function> methods `execute`, `query`, `value`, `transaction` and `pipeline`, for `db`.
function sender.new(session, random, handler) end

---@class benchbox.Sender
---@field attach fun(self: benchbox.Sender, connection?: benchbox.Connection) Forgets what it knew of statements.
---@field set_timeout fun(self: benchbox.Sender, seconds: number)
---@field count_retries fun(self: benchbox.Sender, count: integer)
---@field count_rows fun(self: benchbox.Sender, count: integer)
---@field is_gathering fun(self: benchbox.Sender): boolean The body of a `db:pipeline` is running.
---@field note_commit fun(self: benchbox.Sender) From now on, the running hook must not be repeated.
---@field note fun(self: benchbox.Sender): integer The next place in the request's journal. A retry gives places again.
---@field share_journal fun(self: benchbox.Sender, owner: benchbox.Sender) The owner must outlive this one.
---@field set_aside fun(self: benchbox.Sender, fn: function, ...: any): ... Its statements are not the request's. It must not raise.

return sender
