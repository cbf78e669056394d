---Transactions that span several queries: BEGIN as one, and COMMIT or ROLLBACK as a later one.
local exit = require("benchbox.util.exit")

local blocks = {}

---@param sql string In lower case.
---@return boolean
local function opens(sql)
  if not (sql:find("^%s*begin%f[%W]") or sql:find("^%s*start%s+transaction")) then return false end
  return not (sql:find("%f[%w]commit%f[%W]") or sql:find("%f[%w]rollback%f[%W]") or sql:find("%f[%w]end%f[%W]"))
end

---@param sql string In lower case.
---@return boolean
local function closes(sql)
  local verb = sql:match("^%s*(%a+)")
  return verb == "commit" or verb == "end" or verb == "abort" or verb == "rollback" and not sql:find("%sto%s")
end

---Gives each query of such a transaction its `block`: the one that opens it, and the one that closes it.
---@param queries benchbox.ReadyQuery[]
function blocks.mark(queries)
  local open
  for _, query in ipairs(queries) do
    local sql = (query.sql or ""):lower()
    open = open or opens(sql) and { first = query.id } or nil
    query.block = open
    if open and closes(sql) then
      open.last, open = query.id, nil
    end
  end
  if open then exit.usage("query '%s' opens a transaction that no later query ends", open.first) end
end

---Without its BEGIN, a write that was meant to be rolled back would last.
---@param chosen benchbox.ReadyQuery[]
function blocks.check_whole(chosen)
  local present = {}
  for _, query in ipairs(chosen) do
    present[query.id] = true
  end
  for _, query in ipairs(chosen) do
    local block = query.block
    if block and not (present[block.first] and present[block.last]) then
      exit.usage("query '%s' is in a transaction, so --queries needs '%s' and '%s'", query.id, block.first, block.last)
    end
  end
end

return blocks
