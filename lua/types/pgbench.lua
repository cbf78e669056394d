---@meta benchbox.pgbench

---An integer, a float, a boolean or null. A variable may also hold text.
---@alias benchbox.PgbenchValue number|boolean|lightuserdata|string
---@alias benchbox.PgbenchVariables table<string, benchbox.PgbenchValue>
---@alias benchbox.PgbenchGenerator [integer, integer]

---pgbench's operators and functions, by the names in import/pgbench/expression.lua. They raise on a bad value.
---@class benchbox.pgbench
---@field [string] fun(...: any): any
local pgbench = {}

---@param seed integer
---@return benchbox.PgbenchGenerator
function pgbench.generator(seed) end

---@param generator benchbox.PgbenchGenerator
---@return integer bits
function pgbench.next(generator) end

---@param generator benchbox.PgbenchGenerator
---@param low integer
---@param high integer
---@return integer
function pgbench.random(generator, low, high) end

---@param variables benchbox.PgbenchVariables
---@param names string[]
---@return string? ... Nil for one that is not set.
function pgbench.texts(variables, names) end

return pgbench
