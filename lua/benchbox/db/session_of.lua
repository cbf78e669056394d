local errors = require("benchbox.util.errors")

---Gives the private session behind a `db`, which keeps it under this very function.
---@param db benchbox.Db
---@return benchbox.Session
local function session_of(db)
  return type(db) == "table" and db[session_of] or errors.fault("call db's methods with a colon: db:query(...)")
end

return session_of
