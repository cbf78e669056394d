---ClickHouse on loopback. Each function gives `port`, `url` and `close`.
local server = require("spec.support.server")
local shell = require("spec.support.shell")

local clickhouse = { USER = "planted_ch_user", PASSWORD = "planted-ch-p4ss:w/rd" }

local CONFIG = [[
<yandex>
  <logger><level>warning</level><console>1</console></logger>
  <listen_host>127.0.0.1</listen_host>
  <http_port>%d</http_port>
  <path>./data/</path>
  <mark_cache_size>16777216</mark_cache_size>
  <timezone>UTC</timezone>
  <users_config>users.xml</users_config>
</yandex>]]

local USERS = [[
<yandex>
  <profiles><default/><own>%s</own></profiles>
  <quotas><default/></quotas>
  <users><%s>
    <password>%s</password><networks><ip>127.0.0.1</ip></networks><profile>own</profile><quota>default</quota>
  </%s></users>
</yandex>]]

local function start(folder, port, command)
  local process = server.start(command, { port = port, cwd = folder.path, timeout = 60 })
  local password = require("benchbox.url").encode(clickhouse.PASSWORD)
  return {
    port = port,
    url = ("clickhouse://%s:%s@127.0.0.1:%d"):format(clickhouse.USER, password, port),
    close = function()
      local _ <close> = folder
      process:stop("KILL")
    end,
  }
end

---Debian's real server. `profile` is the user's settings, as XML.
function clickhouse.start_server(profile)
  local folder, port = shell.folder(), server.free_port()
  folder:write("config.xml", CONFIG:format(port))
  folder:write("users.xml", USERS:format(profile or "", clickhouse.USER, clickhouse.PASSWORD, clickhouse.USER))
  return start(folder, port, { assert(os.getenv("BENCHBOX_CLICKHOUSE")), "--config-file=config.xml" })
end

---The current engine, behind a front end of ours. It takes any password. `profile` is the user's settings, as for SET.
function clickhouse.start_engine(profile)
  local port = server.free_port()
  local command =
    { "python3", shell.root .. "/spec/support/chdb.py", assert(os.getenv("BENCHBOX_CHDB")), port, profile }
  return start(shell.folder(), port, command)
end

return clickhouse
