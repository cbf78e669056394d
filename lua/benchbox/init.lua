---What scenarios and adapters see as the global `benchbox`.
local system = require("benchbox.system")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")

---@class benchbox
---@field null lightuserdata SQL's NULL in a row, and JSON's null.
---@field rollback lightuserdata Returned by the body of a `db:transaction`, to roll it back and succeed.
---@field version string
---@field read_part fun(name: string): string The text of a file beside the scenario or adapter. The loader adds it.
local benchbox = {
  null = system.null,
  rollback = require("benchbox.sender").rollback,
  bytes = require("benchbox.bytes").new,
  version = system.version,
  merge = tables.merge,
  sorted_keys = tables.sorted_keys,
  finally = require("benchbox.util.finally"),
}

---Prints a warning on standard error, without the secrets that benchbox knows of.
---@param message string
function benchbox.warn(message) terminal.report("warning", message) end

---For an adapter that calls the functions of the one that it extends.
---@param name string A built-in platform.
---@return benchbox.Adapter
function benchbox.adapter(name) return require("benchbox.platform.adapter").find(name) end

return benchbox
