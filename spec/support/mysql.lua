---Real MariaDB and MySQL for specs, which are tagged #mariadb or #mysql. `product` is one of those two words.
local fs = require("benchbox.fs")
local server = require("spec.support.server")
local shell = require("spec.support.shell")

local mysql = {}

local Server = {}
Server.__index = Server

---Runs SQL as root, and raises if it fails. Gives rows as lines, with | between values.
function Server:sql(sql, database)
  local folder <close> = shell.folder()
  folder:write("input.sql", sql)
  local command = "mariadb --no-defaults --skip-ssl --default-character-set=utf8mb4 -BNr -u root -S %s %s <input.sql"
  local result = folder:sh(command:format(shell.quote(self.socket), database or ""))
  if result.status ~= 0 then error("mariadb failed: " .. result.stderr, 2) end
  return (result.stdout:gsub("\n$", ""):gsub("\t", "|"))
end

---Starts it, also after stop or kill: on the same port and with the same data. `options` are the server's own.
function Server:start(options)
  local prefix = assert(os.getenv("BENCHBOX_TEST_" .. self.product:upper()), "the spec needs the product's tag")
  local script = shell.root .. "/spec/support/mysql.sh"
  local command = { script, self.product, prefix, self.folder, self.port, table.unpack(options or {}) }
  self.process = server.start(command, {
    timeout = 180,
    ready = function(process) return process:output():find("ready for connections") end,
  })
end

---An orderly shutdown: clients are told.
function Server:stop() self.process:stop() end

function Server:kill() self.process:stop("KILL") end

---Connections stay open, and nothing answers.
function Server:freeze() self.process:signal("STOP") end

function Server:thaw() self.process:signal("CONT") end

function Server:close()
  self:kill()
  fs.remove_tree(self.folder)
end

Server.__close = Server.close

local Database = {}
Database.__index = Database

function Database:sql(sql) return self.server:sql(sql, self.name) end

---The URL with another port, such as a relay's.
function Database:url_at(port)
  return ("%s://%s:%s@%s:%d/%s"):format(self.server.product, self.user, self.password, self.host, port, self.name)
end

---Also drops what the built-in scenarios have loaded, which is in databases of their own.
function Database:close()
  local drops = [[SELECT concat('DROP DATABASE ', schema_name, ';') FROM information_schema.schemata
    WHERE schema_name LIKE 'benchbox%%' OR schema_name = '%s']]
  self.server:sql("SET lock_wait_timeout = 10;" .. self.server:sql(drops:format(self.name)))
end

Database.__close = Database.close

---A new database, and a new user with every right. It has `url`, `host`, `port`, `user`, `password`, `name`, `socket`,
---`certificate` (for the name localhost) and `server`.
function Server:database()
  local made = { server = self, host = "127.0.0.1", port = self.port, socket = self.socket }
  made.name, made.user, made.password = server.unique_name("db"), server.unique_name("owner"), server.unique_name("pw")
  made.url, made.certificate = Database.url_at(made, self.port), self.folder .. "/server.crt"
  local sql = "CREATE DATABASE %s; CREATE USER %s IDENTIFIED BY '%s'; GRANT ALL ON *.* TO %s"
  self:sql(sql:format(made.name, made.user, made.password, made.user))
  return setmetatable(made, Database)
end

---A running server that a spec may break: `local own <close> = mysql.private_server("mariadb")`.
function mysql.private_server(product, options)
  local folder = assert(fs.temporary_directory())
  local self = { product = product, folder = folder, socket = folder .. "/socket", port = server.free_port() }
  setmetatable(self, Server):start(options)
  return self
end

local shared = {}

require("busted").subscribe({ "suite", "end" }, function()
  for _, running in pairs(shared) do
    running:close()
  end
  return nil, true
end)

---A database on the spec file's server, which starts on first use: `local db <close> = mysql.database("mariadb")`.
function mysql.database(product)
  shared[product] = shared[product] or mysql.private_server(product)
  return shared[product]:database()
end

return mysql
