---A sysbench script and its command, as a scenario.
local errors = require("benchbox.util.errors")
local random = require("benchbox.random")
local session_of = require("benchbox.db.session_of")
local sysbench_threads = require("benchbox.import.sysbench.thread")
local tables = require("benchbox.util.tables")
local threads = require("benchbox.threads")

local sysbench = {}

---sysbench's own options that change the work, and so belong in the bundle beside the script's.
local RECORDED = { "rand_type", "rand_spec_iter", "rand_spec_pct", "rand_spec_res", "rand_pareto_h" }

---@param job benchbox.SysbenchJob
---@return table<string, any>
local function recorded_options(job)
  local options = {}
  for _, name in ipairs(table.move(RECORDED, 1, #RECORDED, #job.declared + 1, tables.merge(job.declared))) do
    local value = job.options[name]
    if value ~= "" then options[name] = type(value) == "table" and table.concat(value, ",") or value end
    -- An undeclared option may be a mistyped password.
    if job.is_legacy and type(value) == "string" and not tables.find(RECORDED, name) then
      options[name] = { default = tonumber(value) or value, identifying = true }
    end
  end
  return options
end

---A thread outside the load test, whose connections are all its own.
---@param job benchbox.SysbenchJob
---@param db benchbox.Db
---@param ctx benchbox.Context
---@param tid integer
---@return benchbox.SysbenchThread
local function thread_apart(job, db, ctx, tid)
  local place =
    { tid = tid, random = random.new(ctx.seed, job.command or "", tid), ctx = ctx, session = session_of(db) }
  return sysbench_threads.new(job, place)
end

---@param thread benchbox.SysbenchThread
---@param name string
---@return function? command
---@return boolean? is_parallel
function sysbench.command_of(thread, name)
  local declared = (thread.api.cmdline.commands or {})[name]
  if declared and declared[1] then return declared[1], declared[2] == true end
  return (name == "prepare" or name == "cleanup" or name == "help") and thread.globals[name] or nil
end

---@param job benchbox.SysbenchJob
---@param db benchbox.Db
---@param ctx benchbox.Context
local function run_command(job, db, ctx)
  local name, crew = assert(job.command), { thread_apart(job, db, ctx, 0) }
  for tid = 1, select(2, sysbench.command_of(crew[1], name)) and job.options.threads - 1 or 0 do
    crew[tid + 1] = thread_apart(job, db, ctx, tid)
  end
  threads.interleave(crew, function(thread)
    local _ <close> = thread
    if thread:call((sysbench.command_of(thread, name))) == false then
      errors.raise("script", "%s returned false", name)
    end
  end)
end

---@param job benchbox.SysbenchJob
---@return table keys
local function load_test(job)
  local main, thread ---@type benchbox.SysbenchThread?, benchbox.SysbenchThread?
  local options = job.options
  return {
    load = {
      connections = options.threads,
      requests = options.events > 0 and options.events or nil,
      duration = options.events == 0 and options.time > 0 and options.time or nil,
      rate = options.rate > 0 and options.rate or nil,
      arrivals = options.rate > 0 and "poisson" or nil,
      prepared = options.db_ps_mode ~= "disable",
    },
    metrics = {
      statements = { kind = "count" },
      ignored_errors = { kind = "count", better = "lower" },
      statement_rate = {
        unit = "/s",
        better = "higher",
        merge = "sum",
        value = function(result) return 1000 * result.metrics.statements / result.duration_ms end,
      },
    },
    context = function(db, ctx)
      main = thread_apart(job, db, ctx, 0)
      main:call(main.globals.init)
    end,
    -- Only a measuring connection has a stream. As in sysbench, reconnecting does not start a thread again.
    session = function(db, ctx)
      if thread or not ctx.stream then return end
      local session = session_of(db)
      local all = tables.merge(job, { options = tables.merge(options, { threads = options.threads * ctx.shards }) })
      local place = { tid = ctx.stream - 1, random = ctx.random, ctx = ctx, session = session, lends_session = true }
      local started = sysbench_threads.new(all, place)
      thread = started
      started:call(started.globals.thread_init)
      function session.wind_down() started:finish() end
    end,
    queries = { { id = "event", run = function(_, ctx) assert(thread):run_event(ctx) end } },
    teardown = function()
      local _ <close> = main
      if main then main:call(main.globals.done) end
    end,
  }
end

---@param job benchbox.SysbenchJob
---@return benchbox.Scenario
function sysbench.scenario(job)
  local common = { name = job.name, warmup = 0, options = recorded_options(job) }
  if job.command == "run" then return tables.merge(common, load_test(job)) end
  return tables.merge(common, {
    setup = function(db, ctx) run_command(job, db, ctx) end,
    queries = { { id = "event", run = function() errors.fault("only 'run' has events") end } },
  })
end

return sysbench
