---The life of a thread that carries out the coordinator's orders.
local clock = require("benchbox.clock")
local protect = require("benchbox.util.protect")
local serialize = require("benchbox.util.serialize")

---@param actions table<string, fun(order: table): any>
---@param close fun()
---@return fun(channel: benchbox.Channel)
return function(actions, close)
  return function(channel)
    io.output(io.stderr)
    while true do
      local message = clock.clean_up(math.huge, channel.receive, channel)
      if not message then break end
      local order = serialize.decode(message)
      protect.verbose = protect.verbose or order.verbose
      local ok, result = protect.call(actions[order.action], order)
      channel:send(serialize.encode({ ok = ok, result = result }))
    end
    close()
  end
end
