---The worker threads of one stage, as the coordinator sees them.
local clock = require("benchbox.clock")
local errors = require("benchbox.util.errors")
local interrupt = require("benchbox.interrupt")
local serialize = require("benchbox.util.serialize")
local tables = require("benchbox.util.tables")
local threads = require("benchbox.threads")

local worker_pool = {}

local WATCH_SECONDS <const> = 0.25

---@class benchbox.Workers
---@field package channels benchbox.Channel[]
---@field package asked integer How many of them owe an answer.
local Workers = {}
Workers.__index = Workers

function Workers:__close()
  for _, channel in ipairs(self.channels) do
    channel:close()
  end
end

---@param count integer
---@param module string What each runs.
---@return benchbox.Workers
function worker_pool.start(count, module)
  local self = setmetatable({ channels = {}, asked = 0 }, Workers)
  for index = 1, count do
    local channel, message = threads.start(module)
    if not channel then
      self:__close()
      error(errors.new("resource", ("cannot start thread %d of %d: %s"):format(index, count, message)))
    end
    self.channels[index] = channel
  end
  return self
end

---An error loses its type on the way between threads.
---@param fields table
---@return benchbox.Error
function worker_pool.restore_error(fields) return setmetatable(fields, getmetatable(errors.new("other", ""))) end

---@param channel benchbox.Channel
---@param pause fun(): number
---@return { ok: boolean, result: any }
local function await(channel, pause)
  while true do
    local message, problem = clock.clean_up(math.min(pause(), WATCH_SECONDS), channel.receive, channel)
    if message then return serialize.decode(message) end
    if problem.class ~= "timeout" then
      return { ok = false, result = errors.new("resource", "a worker thread died") }
    end
    if interrupt.reason() then channel:break_script() end
  end
end

---@param order table With its `action`.
---@param options? { only_first?: boolean }
function Workers:send(order, options)
  self.asked = options and options.only_first and 1 or #self.channels
  for index = 1, self.asked do
    self.channels[index]:send(serialize.encode(tables.merge(order, { thread = index })))
  end
end

---Waits for all the answers, and raises the first error among them.
---@param meanwhile? fun(): number Gives the seconds until it is next due.
---@return any[] results By thread.
function Workers:collect(meanwhile)
  local results, problem = {}, nil
  for index = 1, self.asked do
    local reply = await(self.channels[index], meanwhile or function() return WATCH_SECONDS end)
    results[index], problem = reply.result, problem or not reply.ok and reply.result or nil
  end
  if problem then error(worker_pool.restore_error(problem)) end
  return results
end

---@param order table
---@param options? { only_first?: boolean }
---@return any[] results By thread.
function Workers:order(order, options)
  self:send(order, options)
  return self:collect()
end

return worker_pool
