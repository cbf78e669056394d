---Knows the files that pg_dump, mysqldump and mariadb-dump write, by what they say of themselves.
local fs = require("benchbox.fs")
local text = require("benchbox.input.text")

local dump = {}

local HEAD_BYTES <const> = 512

---@class benchbox.Dump
---@field header string A pattern.
---@field platform? string The adapter for the kind of server that it came from.
---@field closing? string The comment that shows it to be whole.
---@field refusal? string Why it cannot be run.
---@field leaves_database? boolean A statement on a whole database means that the rest is for another connection.

---@type benchbox.Dump[]
local KINDS = {
  {
    header = "^[-%s]*%-%- PostgreSQL database dump%s",
    closing = "-- PostgreSQL database dump complete",
    leaves_database = true,
    platform = "postgres",
  },
  {
    header = "^[-%s]*%-%- PostgreSQL database cluster dump%s",
    refusal = "this is a dump of a whole server, and a run has one database; dump that with pg_dump",
  },
  { header = "^PGDMP", refusal = "this is an archive of pg_dump; `pg_restore -f dump.sql FILE` makes SQL of it" },
  { header = "^%s*%-%- M%a+ dump %d", closing = "-- Dump completed", platform = "mysql" },
  { header = "^%s*/%*M?!999999\\%-[^\n]*%s*%-%- M%a+ dump %d", closing = "-- Dump completed", platform = "mysql" },
  -- Without their comments.
  { header = "^%s*/%*M?!999999\\%-", platform = "mysql" },
  { header = "^%s*/%*!401%d%d SET @OLD_", platform = "mysql" },
  { header = "^%s*/%*!40101 SET @saved_cs_client", platform = "mysql" },
}

---@param head string The start of a file.
---@return benchbox.Dump?
function dump.of(head)
  head = head:sub(1, HEAD_BYTES)
  for _, kind in ipairs(KINDS) do
    if head:find(kind.header) then return kind end
  end
  return nil
end

---A dump may hold binary values, carriage returns and text in its own encoding, so it is read byte for byte. One
---that was saved again with other line ends is read as text.
---@param head string
---@return boolean
local function is_untouched(head)
  local kind = dump.of(head)
  return kind ~= nil and (kind.refusal ~= nil or not head:find("^[^\n]*\r"))
end

---@param path string
---@return benchbox.TextStream?
---@return string? message
function dump.open(path) return text.open(path, "SQL file", { may_be_packed = true, keeps_bytes = is_untouched }) end

---A pipe is never looked into, as it can be read only once.
---@param path string
---@return boolean
function dump.is_at(path)
  local stream <close> = (fs.stat(path) or {}).kind == "file" and dump.open(path) or nil
  return stream ~= nil and dump.of(stream:read() or "") ~= nil
end

return dump
