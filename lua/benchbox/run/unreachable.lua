local errors = require("benchbox.util.errors")

---@return benchbox.Error problem For a lost connection that could not be made again.
return function() return errors.new("connection", "the platform cannot be reached") end
