-- docs/platforms/polars.md describes the protocol between this and the worker.
local bulk = require("benchbox.bulk")
local clock = require("benchbox.clock")
local dialect = require("benchbox.platform.dialect")
local errors = require("benchbox.errors")
local fs = require("benchbox.fs")
local json = require("benchbox.json")
local process = require("benchbox.process")

local PROTOCOL <const> = 1
local PRIVATE <const> = tonumber("700", 8)

---@class (private) benchbox.Worker: benchbox.Connection
---@field options table
---@field folder string Holds the tables, so that they outlast a child and all connections see them.
---@field owns_folder? boolean
---@field child? benchbox.Child
---@field greeting { engine: string, version: string, settings?: table }
---@field lost? boolean
local Worker = {}
Worker.__index = Worker

---@param result any
---@param message any
---@return any result
local function must(result, message) return result or error(errors.from(message, "resource")) end

---Raises if the child can no longer be relied on to answer the next request.
---@param child benchbox.Child
---@param line string
---@param on_row? fun(row: any[])
---@return table reply
local function converse(child, line, on_row)
  local sent, problem = child:write(line)
  -- A child that has ended says why when it is read.
  if not sent and problem and problem.class ~= "connection" then error(problem) end
  while true do
    local text = must(child:read_line())
    local reply = json.decode(text)
    if type(reply) ~= "table" or not (reply.batch or reply.error or reply.protocol or math.type(reply.rows)) then
      error(errors.new("connection", "the worker's reply is not in the protocol: " .. text:sub(1, 200)))
    end
    if not reply.batch then return reply end
    for _, row in ipairs(reply.batch) do
      if on_row then on_row(row) end
    end
  end
end

---@param request table
---@return string
local function line_of(request) return json.encode(request, { compact = true }):gsub("\n$", "") .. "\n" end

---@param named any
---@return benchbox.ErrorClass
local function known_class(named)
  for _, class in ipairs(errors.CLASSES) do
    if class == named then return class end
  end
  return "other"
end

function Worker:stop()
  if self.child then self.child:close(0) end
  self.child = nil
end

function Worker:start()
  local options, argv = self.options, { "sh", "-c", self.options.command }
  local scripts = must(fs.temporary_directory())
  local _ <close> = benchbox.finally(function(raised)
    fs.remove_tree(scripts)
    if raised then self:stop() end
  end)
  if not options.command then
    argv = { options.python, scripts .. "/worker.py" }
    must(fs.write(argv[2], benchbox.read_part("worker.py")))
  end
  self.child =
    must(process.spawn(argv, { env = { POLARS_MAX_THREADS = options.threads and tostring(options.threads) } }))
  self.greeting = converse(self.child, line_of({ op = "open", protocol = PROTOCOL, folder = self.folder }))
  local greeting = self.greeting --[[@as table]]
  if greeting.protocol ~= PROTOCOL or type(greeting.engine) ~= "string" then
    error(errors.new("connection", greeting.error or "the worker did not greet with its engine and protocol 1"))
  end
end

---Starting takes time that is not the statement's, so it has a deadline of its own.
---@return boolean started
---@return benchbox.Error? problem
function Worker:restart()
  local started, problem = clock.clean_up(self.options.connect_timeout, pcall, self.start, self)
  self.lost = not started
  return started, not started and errors.from(problem, "script") or nil
end

---A request that is cut short is cancelled by killing the child, the one sure way. A new child is then started.
---@param request table
---@param on_row? fun(row: any[])
---@return table? reply
---@return any elapsed_ns Or the error.
function Worker:ask(request, on_row)
  local usable, problem = clock.check()
  if usable and not self.child then
    usable, problem = self:restart()
  end
  if not usable then return nil, problem end
  local line, raised_by_caller = line_of(request), false
  local deliver = on_row
    and function(row)
      raised_by_caller = true
      on_row(row)
      raised_by_caller = false
    end
  local started_ns = clock.now_ns()
  local ok, reply = pcall(converse, self.child, line, deliver)
  local elapsed_ns = clock.now_ns() - started_ns
  if ok and not reply.error then return reply, elapsed_ns end
  if ok then return nil, errors.new(known_class(reply.class), tostring(reply.error), reply.code) end
  self:stop()
  local _, stopped = clock.check()
  if not (stopped and stopped.class == "interrupted") then self:restart() end
  if raised_by_caller then error(reply, 0) end
  return nil, reply
end

function Worker:execute(sql, _, on_row)
  if not utf8.len(sql) then return nil, errors.new("data", "the statement is not UTF-8") end
  local reply, elapsed_ns = self:ask({ op = "query", sql = sql, values = on_row ~= nil }, on_row)
  if not reply then return nil, elapsed_ns end
  return reply.rows, elapsed_ns, { columns = reply.columns, types = reply.types, server_ms = tonumber(reply.ms) }
end

function Worker:state() return self.lost and "lost" or "idle" end

function Worker:info() return { embedded = true, version = self.greeting.version, target = self.folder } end

function Worker:close()
  if self.child then self.child:close() end
  if self.owns_folder then fs.remove_tree(self.folder) end
  self.child, self.owns_folder = nil, false
end

return {
  api = 1,
  name = "polars",
  title = "Polars",
  summary = "DataFrames in a Python process; or another engine that speaks its protocol",
  mode = "dataframe",

  options = {
    path = { identifying = "path", help = "A folder that keeps the tables between runs." },
    python = { default = "python3", identifying = "path", help = "A Python that has Polars 2 or later." },
    threads = { type = "integer", help = "For each connection's process; one for each processor unless given." },
    command = { identifying = "command", help = "A shell command that starts another engine's worker instead." },
    connect_timeout = { type = "duration", default = 120, help = "The limit on starting and reading the tables." },
  },

  connect = function(options, context)
    local folder = options.path
      or ("%s/benchbox-%s"):format((os.getenv("TMPDIR") or ""):match(".+") or "/tmp", context.id)
    -- A run's first connection is also the last to close.
    local worker = setmetatable({ options = options, owns_folder = not (options.path or fs.stat(folder)) }, Worker)
    must(fs.make_directory(folder, PRIVATE))
    worker.folder = must(fs.real_path(folder))
    local started, problem = pcall(worker.start, worker)
    if started then return worker end
    worker:close()
    return nil, problem
  end,

  dialect = {
    binary = "BYTEA",
    begin = false,
    bind = dialect.bind_literals(dialect.STANDARD.literal),
    -- There are no schemas, so a prefix stands in.
    qualify = function(schema, name) return schema .. "__" .. name end,
    create_schema = function() end,
    list_tables = function(db, schema)
      local names = {}
      for _, row in ipairs(db:query("SHOW TABLES")) do
        names[#names + 1] = row[1]:sub(1, #schema + 2) == schema .. "__" and row[1]:sub(#schema + 3) or nil
      end
      return names
    end,
  },

  conformance = { drop_schema = function() end },

  load = function(db, table_name, source)
    local worker = db.connection --[[@as benchbox.Worker]]
    return bulk.spool(bulk.with_bytes(source, bulk.marked_hex), function(path)
      local request = { op = "load", table = table_name, columns = source.columns, path = path }
      local reply, problem = clock.within(db.timeout, worker.ask, worker, request)
      return reply and reply.rows or error(db:explain(problem))
    end)
  end,

  observe = function(db)
    local worker = db.connection --[[@as benchbox.Worker]]
    local engine, version, settings = worker.greeting.engine, worker.greeting.version, worker.greeting.settings
    return {
      source = "observed",
      runtime_type = "dataframe_process",
      -- Another engine's timings must not pass for those of a version of Polars.
      version = engine ~= db.adapter.title and ("%s %s"):format(engine, version) or nil,
      settings = settings,
      compute = { threads = type(settings) == "table" and tonumber(settings.threads) or nil },
      storage = engine == "Polars" and { table_engine = "arrow", medium = "memory" } or nil,
    }
  end,
}
