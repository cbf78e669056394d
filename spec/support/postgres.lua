---Real PostgreSQL for specs: databases on the server that scripts/test started, and servers of a spec's own.
local fs = require("benchbox.fs")
local server = require("spec.support.server")
local shell = require("spec.support.shell")

local postgres = {}

---It refuses a server that is newer than itself.
postgres.pg_dump = shell.quote((os.getenv("BENCHBOX_TEST_POSTGRES_PREFIX") or "/usr") .. "/bin/pg_dump")

local function psql(database, user, name, sql)
  local folder <close> = shell.folder()
  folder:write("input.sql", sql)
  local command = "psql -XqAt -v ON_ERROR_STOP=1 -h %s -p %d -U %s -d %s -f input.sql"
  local result = folder:sh(command:format(shell.quote(database.socket_dir), database.port, user, name))
  if result.status ~= 0 then error("psql failed: " .. result.stderr, 3) end
  return (result.stdout:gsub("\n$", ""))
end

local function administer(database, sql) return psql(database, "postgres", "postgres", sql) end

local Database = {}
Database.__index = Database

---Runs SQL as the database's owner, and raises if it fails. Gives rows as lines, with | between values.
function Database:psql(sql) return psql(self, self.user, self.name, sql) end

---Logs each statement of the connections that are made from now on.
function Database:log_statements() administer(self, ("ALTER DATABASE %s SET log_statement = 'all'"):format(self.name)) end

---This database's entries in the server's log: { pid, level, message, statement }, the last for logged statements.
function Database:log()
  local entries = {}
  local text = shell.read(self.socket_dir .. "/log"):gsub("\n\t", "\0") -- A tab continues an entry.
  for pid, level, message in text:gmatch("\n" .. self.name .. "|(%d+)|(%u+): +([^\n]*)") do
    message = message:gsub("%z", "\n")
    local statement = message:match("^statement: (.*)") or message:match("^execute [^:]*: (.*)")
    entries[#entries + 1] = { pid = tonumber(pid), level = level, message = message, statement = statement }
  end
  return entries
end

---The URL with another port, such as a relay's.
function Database:url_at(port)
  return ("postgres://%s:%s@%s:%d/%s"):format(self.user, self.password, self.host, port, self.name)
end

---PgBouncer in front of this database, with its `url`: `local pooler <close> = db:pooler("transaction")`.
function Database:pooler(mode)
  local folder, port = assert(fs.temporary_directory()), server.free_port()
  shell.write(folder .. "/users", ('"%s" "%s"\n'):format(self.user, self.password))
  local settings = [[
[databases]
%s = host=127.0.0.1 port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = plain
auth_file = %s/users
pool_mode = %s
]]
  shell.write(folder .. "/pgbouncer.ini", settings:format(self.name, self.port, port, folder, mode))
  local as_nobody =
    'chmod -R a+rX "$0"; ((EUID)) || set -- --user nobody; exec /usr/sbin/pgbouncer "$@" "$0/pgbouncer.ini"'
  local process = server.start({ "bash", "-c", as_nobody, folder }, { port = port })
  local function close()
    process:stop("KILL")
    fs.remove_tree(folder)
  end
  return setmetatable({ url = self:url_at(port) }, { __close = close })
end

function Database:close() administer(self, ("DROP DATABASE IF EXISTS %s WITH (FORCE)"):format(self.name)) end

Database.__close = Database.close

local function create_database(self, template)
  self.host, self.name, self.user, self.password =
    "127.0.0.1", server.unique_name("db"), server.unique_name("owner"), server.unique_name("pw")
  self.url, self.certificate = self:url_at(self.port), self.socket_dir .. "/server.crt"
  local sql = "CREATE ROLE %s LOGIN SUPERUSER PASSWORD '%s'; CREATE DATABASE %s OWNER %s TEMPLATE %s"
  administer(self, sql:format(self.user, self.password, self.name, self.user, template or "DEFAULT"))
  return self
end

---A new database, owned by a new superuser: `local db <close> = postgres.database()`. It has `url`, `host`, `port`,
---`user`, `password`, `name`, `socket_dir` and `certificate`. TCP needs the password; the socket does not.
function postgres.database()
  local folder = assert(os.getenv("BENCHBOX_TEST_POSTGRES"), "this spec needs the server that scripts/test starts")
  local port = tonumber(os.getenv("BENCHBOX_TEST_POSTGRES_PORT"))
  return create_database(setmetatable({ socket_dir = folder, port = port }, Database))
end

---A new database with the same content. Nobody may be connected to this one.
function Database:copy()
  return create_database(setmetatable({ socket_dir = self.socket_dir, port = self.port }, Database), self.name)
end

local PrivateServer = setmetatable({}, { __index = Database })
PrivateServer.__index = PrivateServer

---Starts it again after stop or kill, on the same port and with the same data.
function PrivateServer:start()
  assert(not (self.process and self.process:running()), "the server is running")
  local log = self.socket_dir .. "/log"
  local earlier_bytes = (fs.stat(log) or { size = 0 }).size
  self.process = server.start({ shell.root .. "/spec/support/postgres.sh", self.socket_dir, self.port }, {
    log = log,
    timeout = 60,
    ready = function(process) return process:output():find("ready to accept [%a -]*connections", earlier_bytes + 1) end,
  })
end

---A fast shutdown: clients are told.
function PrivateServer:stop() self.process:stop("INT") end

---SIGKILL for every process: clients are not told.
function PrivateServer:kill() self.process:stop("KILL") end

---Connections stay open, and nothing answers.
function PrivateServer:freeze() self.process:signal("STOP") end

function PrivateServer:thaw() self.process:signal("CONT") end

---A streaming standby, with the same database, user and password.
function PrivateServer:replica()
  local copy = { socket_dir = assert(fs.temporary_directory()), port = server.free_port() }
  for _, field in ipairs({ "host", "name", "user", "password" }) do
    copy[field] = self[field]
  end
  local script = "cd %s && pg_basebackup -h %s -p %d -U postgres -D data -R -c fast --no-sync && chown -R --reference %s . "
    .. [[&& echo "unix_socket_directories = '$PWD'" >>data/postgresql.conf]]
  local source = shell.quote(self.socket_dir)
  assert(os.execute(script:format(shell.quote(copy.socket_dir), source, self.port, source)))
  setmetatable(copy, PrivateServer):start()
  copy.url = copy:url_at(copy.port)
  return copy
end

function PrivateServer:close()
  self.process:stop("QUIT")
  fs.remove_tree(self.socket_dir)
end

PrivateServer.__close = PrivateServer.close

---A running server that a spec may break. It has one database, and all the fields and methods of one.
function postgres.private_server()
  local self = setmetatable({ socket_dir = assert(fs.temporary_directory()), port = server.free_port() }, PrivateServer)
  self:start()
  return create_database(self)
end

return postgres
