---The log of -l, in pgbench's form: a file for each thread, and a line for each transaction.
local clock = require("benchbox.clock")
local errors = require("benchbox.util.errors")
local random = require("benchbox.random")

local log = {}

---Shared by a thread's clients. They are closed, and so flushed, with its Lua state.
---@type table<string, file*>
local files = {}

---@alias benchbox.PgbenchLog fun(script: integer, outcome: string|integer, lag_ns: integer, retries: integer)

---@param job benchbox.PgbenchJob
---@param ctx benchbox.Context
---@return benchbox.PgbenchLog write The outcome is the latency in microseconds, or a word.
function log.open(job, ctx)
  local given, thread = job.given, (ctx.connection - 1) % job.given.jobs
  local path, sampler = job.log_path .. (thread > 0 and "." .. thread or ""), random.new(job.seed, "log", ctx.user)
  files[path] = files[path] or io.open(path, "w") or errors.fault("cannot write the log of -l; check --log-prefix")
  return function(script, outcome, lag_ns, retries)
    if given.sampling_rate and sampler:float() > given.sampling_rate then return end
    local now_us = clock.unix_ns() // 1000
    local fields = { ctx.user - 1, ctx.iteration, outcome, script, now_us // 1000000, now_us % 1000000 }
    fields[#fields + 1] = given.rate and lag_ns // 1000
    fields[#fields + 1] = given.max_tries ~= 1 and retries or nil
    local written, message = files[path]:write(table.concat(fields, " "), "\n")
    if not written then errors.fault("cannot write the log of -l: %s", message) end
  end
end

return log
