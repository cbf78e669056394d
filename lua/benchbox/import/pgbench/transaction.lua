---One run of a script by a client, with pgbench's rules for errors, retries and the latency limit.
local clock = require("benchbox.clock")
local errors = require("benchbox.util.errors")
local log = require("benchbox.import.pgbench.log")
local pgbench = require("benchbox.pgbench")
local protect = require("benchbox.util.protect")
local runtime = require("benchbox.import.pgbench.runtime")
local seeds = require("benchbox.import.pgbench.seeds")
local session_of = require("benchbox.db.session_of")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")
local verbatim = require("benchbox.verbatim")

local transaction = {}

local note, xpcall = protect.note, xpcall

local CONFLICTS = { "serialization", "deadlock" }
local SQL_ERRORS = { "syntax", "constraint", "data", "permission", "resource", "unsupported", "other" }

---Shared by a thread's clients, as a compiled script keeps no state.
---@type table<benchbox.PgbenchProgram, function>
local bodies = setmetatable({}, { __mode = "k" })

---@param script benchbox.PgbenchScript
---@return function
local function body_of(script)
  local program = script.program
  bodies[program] = bodies[program]
    or assert(
      load(program.lua, "@" .. script.id, "t", tables.merge(pgbench, runtime, { constants = program.constants }))
    )()
  return bodies[program]
end

---@param given benchbox.PgbenchArguments
---@return benchbox.ErrorClass[] classes Of the failures that are counted, and end nothing.
function transaction.allowed_errors(given)
  local classes = tables.merge(CONFLICTS)
  if given.continue_on_error then table.move(SQL_ERRORS, 1, #SQL_ERRORS, #classes + 1, classes) end
  -- A skipped transaction counts as one that timed out, so that skipping never improves a percentile.
  classes[#classes + 1] = (given.latency_limit or given.continue_on_error) and "timeout"
  return classes
end

---@param given benchbox.PgbenchArguments
---@param problem benchbox.Error Raised by a script.
---@return boolean
local function ends_run(given, problem)
  if problem.class == "interrupted" or tables.find(CONFLICTS, problem.class) then return false end
  -- Only the server's own timeouts have a code.
  local is_servers = tables.find(SQL_ERRORS, problem.class) or problem.class == "timeout" and problem.code
  return not (given.continue_on_error and is_servers)
end

---With -C, connecting is no part of the first command's time.
---@param body function
---@return function
local function connecting_first(body)
  return function(client, ...)
    client.session:require_connection()
    return body(client, ...)
  end
end

---@param job benchbox.PgbenchJob
---@param number integer The script's, from 1.
---@return benchbox.Hook
function transaction.hook(job, number)
  local given, script = job.given, job.scripts[number]
  local body = given.connect and connecting_first(body_of(script)) or body_of(script)
  local limit_ns = (given.latency_limit or math.huge) * 1e6
  local client ---@type benchbox.PgbenchClient
  local write_log ---@type benchbox.PgbenchLog?

  ---@param db benchbox.Db
  ---@param ctx benchbox.Context
  local function begin(db, ctx)
    local session, state = session_of(db), seeds.state_of(job, ctx)
    client = {
      session = session,
      sender = session.sender,
      ctx = ctx,
      variables = state.variables,
      generator = state.generator,
      script = number - 1,
      statements = script.program.statements,
      sends = tables.map(
        script.program.statements,
        function(statement) return verbatim.statement(session.sender, state.variables, statement) end
      ),
      is_dry = given.is_dry,
    }
    write_log = given.log and not given.is_dry and log.open(job, ctx) or nil
  end

  ---@param raised any
  ---@param tries integer
  ---@param due_ns integer
  ---@return benchbox.Error problem
  ---@return boolean again
  local function settle(raised, tries, due_ns)
    local problem = protect.problem_of(raised)
    problem.settled, problem.lasting, client.pipeline = true, problem.lasting or ends_run(given, problem), nil
    client.session:roll_back()
    local again = tables.find(CONFLICTS, problem.class) ~= nil
      and tries ~= given.max_tries
      and clock.now_ns() - due_ns <= limit_ns
      and clock.now_ns() < verbatim.end_ns(client.sender)
    if given.verbose_errors and not problem.lasting then
      local text = "client %d, try %d, %s: %s"
      terminal.report("warning", text:format(client.ctx.user - 1, tries, again and "retrying" or "giving up", problem))
    end
    return problem, again
  end

  local function refuse_open_pipeline() errors.fault("the script %s left a pipeline open", script.id) end

  -- Most commands ask for no retries, limit or log, and should not pay for them.
  if given.max_tries == 1 and not (given.latency_limit or given.log) then
    return function(db, ctx)
      if not client then begin(db, ctx) end
      local own = client
      local ok, raised = xpcall(body, note, own, own.variables, own.generator, own.sends)
      if not ok then error((settle(raised, 1, 0))) end
      if own.pipeline then refuse_open_pipeline() end
    end
  end

  return function(db, ctx)
    if not client then begin(db, ctx) end
    local sender, generator, tries = client.sender, client.generator, 1
    local lag_ns = verbatim.overdue_ns(sender)
    local due_ns = clock.now_ns() - lag_ns
    if lag_ns > limit_ns then
      ctx:count("skipped")
      if write_log then write_log(client.script, "skipped", lag_ns, 0) end
      local problem = errors.new("timeout", "skipped, as it was past the latency limit before it began")
      problem.skipped = true
      error(problem)
    end
    local first, second, rows = generator[1], generator[2], verbatim.rows(sender)
    while true do
      local ok, raised = xpcall(body, note, client, client.variables, generator, client.sends)
      if ok then break end
      local problem, again = settle(raised, tries, due_ns)
      if not again then
        local word = given.failures_detailed and (tables.find(CONFLICTS, problem.class) and problem.class or "other")
        if write_log then write_log(client.script, word or "failed", lag_ns, tries - 1) end
        error(problem)
      end
      sender:count_retries(1)
      sender:count_rows(rows - verbatim.rows(sender))
      generator[1], generator[2], tries = first, second, tries + 1
    end
    if client.pipeline then refuse_open_pipeline() end
    local latency_ns = clock.now_ns() - due_ns
    if latency_ns > limit_ns then ctx:count("late") end
    if write_log then write_log(client.script, latency_ns // 1000, lag_ns, tries - 1) end
  end
end

return transaction
