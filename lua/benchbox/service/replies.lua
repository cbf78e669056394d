---What a reply means: success, or an error of some class and whether to try again.
local clock = require("benchbox.clock")
local connection = require("benchbox.connection")
local errors = require("benchbox.util.errors")
local null = require("benchbox.system").null
local privacy = require("benchbox.privacy")
local units = require("benchbox.util.units")

local replies = {}

local MESSAGE_BYTES <const> = 2000

---@class benchbox.Reply: benchbox.HttpResponse
---@field json? any The body, if it is a whole JSON object or array. Its nulls are benchbox.null, which counts as true.
---@field retries integer How often the request was repeated.
---@field count? integer The rows that were streamed. `json` then lacks them, and `body` is only the end of the text.

---@alias benchbox.Again
---| "refused" # The server did nothing, so any request may be sent again.
---| "unknown" # It may have acted, so only a repeatable request may.
---| "expired" # Refused for its token: sent once more, with a new one.

---@type table<integer, benchbox.ErrorClass>
local CLASSES = {
  [401] = "permission",
  [403] = "permission",
  [407] = "permission",
  [408] = "connection",
  [413] = "resource",
  [429] = "resource",
  [501] = "unsupported",
  [502] = "connection",
  [503] = "connection",
  [504] = "connection",
}

---@type table<integer, benchbox.Again>
local AGAIN = {
  [401] = "expired",
  [408] = "unknown",
  [429] = "refused",
  [502] = "unknown",
  [503] = "unknown",
  [504] = "unknown",
}

---Follows keys into a document. Gives nil for what is missing or null.
---@param document any
---@param ... string|integer
---@return any
function replies.dig(document, ...)
  for index = 1, select("#", ...) do
    if type(document) ~= "table" then return nil end
    document = document[select(index, ...)]
  end
  if document == null then return nil end
  return document
end

---@param sqlstate any
---@return benchbox.ErrorClass
function replies.class_of_state(sqlstate)
  local class = type(sqlstate) == "string" and connection.class_of_sqlstate(sqlstate) or "other"
  -- Services use these states for other faults, such as a missing warehouse, and the session lives on.
  return (class == "connection" or class == "timeout") and "other" or class
end

---@param field any Of a reply, where it may be absent, empty or null.
---@return string?
function replies.text(field) return type(field) == "string" and field ~= "" and field or nil end

---An error in a server's words, made short and free of secrets and control characters.
---@param class benchbox.ErrorClass
---@param message any
---@param code? any
---@return benchbox.Error
function replies.failure(class, message, code)
  local text = type(message) == "string" and message or "the server gave no reason"
  text = privacy.scrub(text):gsub("[%c ]+", " "):gsub("^ ", ""):gsub(" $", "")
  if #text > MESSAGE_BYTES then text = text:sub(1, MESSAGE_BYTES):gsub("[\xC0-\xFF][\x80-\xBF]*$", "") .. "..." end
  return errors.new(class, text, (type(code) == "string" or type(code) == "number") and tostring(code) or nil)
end

---@param reply benchbox.Reply
---@return string? words A web page, as a proxy would send, has none worth showing.
local function reason_in(reply)
  local found = reply.json
  if not found then return not reply.body:find("^%s*<") and reply.body:match("%S.*") or nil end
  if type(found.error) == "table" then found = found.error end
  for _, key in ipairs({ "message", "Message", "error_description", "error" }) do
    if type(found[key]) == "string" then return found[key] end
  end
  return nil
end

---Judges by the status alone. An adapter's own `judge` falls back on it.
---@param reply benchbox.Reply
---@return benchbox.Error? problem Nil for a success.
---@return benchbox.Again? again
function replies.judge(reply)
  local status = reply.status
  if status // 100 == 2 then return nil end
  local reason = status // 100 == 3 and "a redirect, which is not followed" or reason_in(reply)
  local message = ("the server answered HTTP %d%s"):format(status, reason and ": " .. reason or "")
  local problem = replies.failure(CLASSES[status] or "other", message, status)
  problem.is_unanswered = status // 100 == 5 or nil
  return problem, AGAIN[status]
end

---@param reply benchbox.Reply
---@return number seconds What Retry-After asks for; 0 without it.
function replies.retry_after(reply)
  local asked = reply.headers["retry-after"] or ""
  if asked:find("^%d+%.?%d*$") then return tonumber(asked) or 0 end
  local moment, now = units.parse_http_date(asked), units.parse_http_date(reply.headers.date) or clock.unix_ns()
  return moment and math.max(moment - now, 0) / 1e9 or 0
end

---@param timestamp any In ISO 8601, such as a credential's expiry. Without an offset it is in UTC.
---@return number? seconds From now.
function replies.seconds_until(timestamp)
  local bare = tostring(timestamp):match("^[%d-]+T[%d:.]+")
  local moment = bare and (units.parse_timestamp(timestamp) or units.parse_timestamp(bare .. "Z"))
  return moment and (moment - clock.unix_ns()) / 1e9
end

return replies
