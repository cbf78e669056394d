---Stands in a session until a statement needs the real connection, which then takes its place.
local lazy_connection = {}

local MARK <const> = {}

---@param connection? table
---@return boolean
function lazy_connection.is(connection) return type(connection) == "table" and rawget(connection, MARK) == true end

---@param session benchbox.Session
---@param connect fun(): boolean, benchbox.Error?
---@return benchbox.Connection
function lazy_connection.new(session, connect)
  return {
    [MARK] = true,
    state = function() return "idle" end,
    connect_now = connect,
    -- It gives no time of its own, so the session's clock covers the connecting.
    execute = function(_, ...)
      local ok, problem = connect()
      if not ok then return nil, problem end
      local count, failure, details = session.connection:execute(...)
      return count, not count and failure or nil, details
    end,
  }
end

return lazy_connection
