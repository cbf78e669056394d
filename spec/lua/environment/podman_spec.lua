local connection = require("benchbox.connection")
local json = require("benchbox.json")
local podman = require("spec.lua.environment.podman")
local postgres = require("spec.support.postgres")
local server = require("spec.support.server")
local shell = require("spec.support.shell")

local function wait_for(db)
  local settings = { host = db.host, port = db.port, user = db.user, password = db.password, dbname = db.name }
  local link, failure
  server.wait_until(function()
    link, failure = connection.open("postgres", settings)
    return link
  end, 30)
  assert(link, failure):close()
end

---Starts the stopped server's own program, on its own data and port, in a container.
local function move_into_container(engine, db)
  shell.write(db.socket_dir .. "/data/pg_hba.conf", "local all all trust\nhost all all 127.0.0.0/8 scram-sha-256\n")
  local program = shell.read(db.socket_dir .. "/data/postmaster.opts"):match("^%S+")
  local folder = shell.quote(db.socket_dir)
  local options = "--name orders-marker --user nobody --env KEY=marker --publish 127.0.0.1:%d:5432 --volume %s:%s"
  local command = ("%s -D %s/data -p 5432 -h %s"):format(program, folder, podman.INNER_ADDRESS)
  local id = engine:run(options:format(db.port, folder, folder), command)
  wait_for(db)
  return id
end

describe("PostgreSQL on a local port #container", function()
  it("is called a container while Podman runs it, and not when the same server runs outside", function()
    local db <close> = postgres.private_server()
    local engine <close> = podman.start()
    local folder <close> = shell.folder()
    folder:write("one.sql", "SELECT 1;")
    local function run()
      local result = folder:benchbox(
        { "run", "one.sql", "-p", db.url, "-o", "-" },
        { DOCKER_HOST = engine.docker_host }
      )
      assert.equal(0, result.status, result.stderr)
      return json.decode(result.stdout).environment, result.stdout
    end

    db:stop()
    local id = move_into_container(engine, db)
    local inside, text = run()
    local runtime, block = inside.platform_runtime, inside.container
    assert.same({ "docker_container", "observed", "Linux" }, { runtime.runtime_type, runtime.source, runtime.os })
    assert.same({ "available", "podman" }, { block.collection_status, block.container_runtime })
    assert.matches("^%d+%.%d+", block.docker_engine_version)
    assert.same({ ["5432/tcp"] = { { host_port = tostring(db.port) } } }, block.port_mappings)
    for _, private in ipairs({ id:sub(1, 12), "marker", "registry.corp.example", db.socket_dir }) do
      assert.is_nil(text:find(private, 1, true), private)
    end

    engine:remove_containers()
    db:start()
    engine:run(("--publish 127.0.0.1:%d:%d"):format(server.free_port(), db.port), "/usr/bin/sleep 600")
    local outside = run()
    runtime = outside.platform_runtime
    assert.same({ "unknown", "container_not_found" }, { runtime.runtime_type, runtime.collection_error_class })
    assert.equal("unavailable", outside.container.collection_status)
  end)
end)
