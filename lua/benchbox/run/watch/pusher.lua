---Runs on a thread of its own: PUTs each text that it receives, and answers with why that failed, or with nothing.
local clock = require("benchbox.clock")
local http = require("benchbox.http")
local json = require("benchbox.json")

---@param channel benchbox.Channel
return function(channel)
  local client <close> = http.client({ platform = false })
  while true do
    -- After Ctrl-C too, so that the gateway hears of the end.
    local message, problem = clock.clean_up(3600, channel.receive, channel)
    if message then
      local order = json.decode(message)
      local response, failure = clock.clean_up(order.seconds, client.request, client, order.request)
      local refusal = response and response.status >= 300 and "it answered with status " .. response.status
      channel:send(failure and failure.message or refusal or "")
    elseif problem.class ~= "timeout" then
      return
    end
  end
end
