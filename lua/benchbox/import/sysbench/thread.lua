---What sysbench calls a thread: a copy of the script with globals of its own, its API and its connections.
local errors = require("benchbox.util.errors")
local luajit = require("benchbox.import.sysbench.luajit")
local modules = require("benchbox.import.sysbench.modules")
local options = require("benchbox.import.sysbench.options")
local protect = require("benchbox.util.protect")
local rand = require("benchbox.import.sysbench.rand")
local sessions = require("benchbox.db.session")
local sql = require("benchbox.import.sysbench.sql")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")

local thread = {}

local MOST_RESTARTS <const> = 1000

---Plain data.
---@class benchbox.SysbenchJob
---@field name string
---@field path string
---@field command? string
---@field argv table<integer, string>
---@field options table<string, any> `sysbench.opt`.
---@field declared string[] The names of the script's own options.
---@field files table<string, string> The text of the script and its modules, by path.
---@field is_legacy? boolean It declares no options, and so gets them all as globals.
---@field keeps_rows? boolean It may look at the result of a prepared statement.

---@class benchbox.SysbenchPlace
---@field tid integer From 0.
---@field random benchbox.Random
---@field ctx { seed: integer, unique: fun(): integer }
---@field session? benchbox.Session What its connections are copies of.
---@field lends_session? boolean The first of them is that session itself.

---@class benchbox.SysbenchThread: benchbox.SysbenchPlace
---@field globals table
---@field api table The global `sysbench`.
---@field options table<string, any>
---@field driver_name? "pgsql"|"mysql"
---@field prepares boolean
---@field keeps_rows? boolean
---@field statements integer Since the last event, as is the next.
---@field ignored_errors integer
---@field package opened table<benchbox.Session, true>
---@field package events integer Those begun.
---@field package has_warned? boolean
---@field package is_ending? boolean
local Thread = {}
Thread.__index = Thread

---@param adapter benchbox.Adapter
---@return "pgsql"|"mysql"
local function driver_for(adapter)
  return tables.find(adapter.lineage, "postgres") and "pgsql"
    or tables.find(adapter.lineage, "mysql") and "mysql"
    or errors.fault("sysbench's scripts run on PostgreSQL, MySQL and MariaDB, not on %s", adapter.title)
end

---Replaces a session's connection.
---@param session benchbox.Session
function Thread:renew(session)
  if session == self.session then return assert(session.reconnect)() end
  if session.connection then session:close() end
  session:open(self.session.context)
  session:reuse_statements(self.prepares)
end

---@param session benchbox.Session
function Thread:release(session)
  if session ~= self.session then
    self.opened[session] = nil
    session:close()
  elseif not self.is_ending then
    self:renew(session) -- The run still needs one, for the probe.
  end
end

---@param is_lasting? boolean It is kept from one event to the next.
---@return benchbox.SysbenchConnection
function Thread:connect(is_lasting)
  local model = self.session
    or errors.fault("connect inside a function such as thread_init, not while the script loads")
  if self.lends_session and (is_lasting or self.events == 0) then
    self.lends_session = false
    return sql.connection(self, model)
  end
  local session = sessions.new({
    adapter = model.adapter,
    options = model.options,
    timeout = model.timeout,
    folder = model.folder,
    random = self.random,
    number = self.tid + 1,
  })
  self:renew(session)
  self.opened[session] = true
  return sql.connection(self, session)
end

---The first event may be preparing what the others use.
function Thread:note_preparation()
  if not (self.prepares and self.tid == 0 and self.events > 1) or self.is_ending or self.has_warned then return end
  self.has_warned = true
  terminal.report("warning", "the script prepares in its events; sysbench does each time, benchbox once a connection")
end

function Thread:__close()
  for session in pairs(self.opened) do
    session:close()
  end
end

---@param self benchbox.SysbenchThread
---@param job benchbox.SysbenchJob
---@return table
local function new_api(self, job)
  local driver = { name = function() return self.driver_name end, connect = function() return self:connect() end }
  return {
    version = "1.0.20",
    version_string = "sysbench 1.0.20",
    tid = self.tid,
    opt = self.options,
    cmdline = {
      command = job.command,
      argv = tables.merge(job.argv),
      script_path = job.path,
      PARALLEL_COMMAND = true,
      ARG_BOOL = "boolean",
      ARG_INT = "number",
      ARG_DOUBLE = "number",
      ARG_SIZE = "size",
      ARG_STRING = "string",
      ARG_LIST = "table",
    },
    hooks = {},
    error = { NONE = 0, RESTART_EVENT = sql.RESTART_EVENT },
    rand = rand.new(self.random, self.options, self.ctx),
    histogram = { new = function() errors.fault("sysbench.histogram is not provided") end },
    sql = {
      type = tables.merge(sql.TYPES),
      error = { NONE = 0, IGNORABLE = 1, FATAL = 2 },
      driver = function(name)
        if name and self.driver_name and name ~= self.driver_name then
          errors.fault("the script asks for the driver '%s', but the run is on %s", name, self.driver_name)
        end
        return driver
      end,
    },
  }
end

---The names of sysbench 0.5, which 1.0 keeps.
---@param self benchbox.SysbenchThread
local function add_old_names(self)
  local globals, draws, connection = self.globals, self.api.rand, nil
  globals.thread_id, globals.db_driver = self.tid, self.driver_name
  globals.sb_rand, globals.sb_rand_str = draws.default, draws.string
  for _, name in ipairs({ "uniform", "gaussian", "special" }) do
    globals["sb_rand_" .. name] = draws[name]
  end
  function globals.sb_rnd() return draws.uniform(0, 0xffffffff) end
  function globals.sb_rand_uniq(low, high)
    local value = draws.unique()
    while value < (low or 0) or value > (high or math.huge) do
      value = draws.unique()
    end
    return value
  end
  function globals.db_connect() connection = connection or self:connect(true) end
  function globals.db_disconnect() connection = connection and connection:disconnect() and nil end
  for _, name in ipairs({ "query", "bulk_insert_init", "bulk_insert_next", "bulk_insert_done" }) do
    globals["db_" .. name] = function(text)
      globals.db_connect()
      return assert(connection)[name](connection, text)
    end
  end
  function globals.db_prepare() errors.fault("db_prepare is not provided; use the connection's prepare") end
end

---Loads the script.
---@param job benchbox.SysbenchJob
---@param place benchbox.SysbenchPlace
---@return benchbox.SysbenchThread
function thread.new(job, place)
  local self =
    setmetatable(tables.merge(place, { events = 0, statements = 0, ignored_errors = 0, opened = {} }), Thread)
  self.driver_name = place.session and driver_for(place.session.adapter)
  self.options = tables.merge(job.options, { db_driver = self.driver_name })
  self.prepares, self.keeps_rows = job.options.db_ps_mode ~= "disable", job.keeps_rows
  self.globals, self.api = luajit.new_globals(place.random), new_api(self, job)
  self.globals.sysbench = self.api
  modules.install(self.globals, self, job)
  add_old_names(self)
  self.globals.dofile(job.path)
  for name, value in pairs(job.is_legacy and options.with_old_names(self.options) or {}) do
    if type(self.globals[name]) ~= "function" then self.globals[name] = value end
  end
  return self
end

---Outside an event nothing restarts, so every failure is final.
---@param fn? function One of the script's.
---@return any result
function Thread:call(fn)
  if not fn then return nil end
  local ok, result = xpcall(fn, protect.note, self.tid)
  if ok then return result end
  error(type(result) == "table" and result.problem or result, 0)
end

---Runs one event to its end, restarting it with new values as sysbench does.
---@param ctx benchbox.Context
function Thread:run_event(ctx)
  self.events, self.statements, self.ignored_errors = self.events + 1, 0, 0
  for restarts = 0, MOST_RESTARTS do
    local ok, result = xpcall(self.globals.event, protect.note, self.tid)
    if ok then
      if result then
        errors.fault("event returned a value to stop its thread, which benchbox cannot do; use --events")
      end
      ctx:count("statements", self.statements)
      if self.ignored_errors > 0 then ctx:count("ignored_errors", self.ignored_errors) end
      return
    end
    if type(result) == "string" then
      local problem = protect.problem_of(result)
      problem.lasting = true
      error(problem, 0)
    end
    if type(result) ~= "table" or result.errcode ~= sql.RESTART_EVENT then error(result, 0) end
    if restarts == MOST_RESTARTS then error(result.problem or errors.new("script", "the event kept restarting"), 0) end
    self.session.sender:count_retries(1)
    if self.api.hooks.before_restart_event then
      self:call(function() self.api.hooks.before_restart_event(result) end)
    end
  end
end

function Thread:finish()
  local _ <close> = self
  self.is_ending = true
  self:call(self.globals.thread_done)
end

return thread
