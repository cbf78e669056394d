local clock = require("benchbox.clock")
local container = require("benchbox.environment.container")
local crypto = require("benchbox.crypto")
local docker = require("benchbox.environment.docker")
local json = require("benchbox.json")
local script = require("spec.support.script")
local shell = require("spec.support.shell")
local web = require("spec.support.web")

local LIST, DETAILS, IMAGE =
  "GET /v1.47/containers/json", "GET /v1.47/containers/c0ffee/json", "GET /v1.47/images/sha256:1a/json"

local function listed(id, ...)
  local ports = {}
  for index, ip in ipairs({ ... }) do
    ports[index] = { IP = ip, PrivatePort = 8123, PublicPort = 18123, Type = "tcp" }
  end
  return { Id = id, Names = { "/analytics" }, Image = "1a", ImageID = "sha256:1a", State = "running", Ports = ports }
end

---A daemon with one container that publishes port 18123 on those addresses.
local function publishing(...)
  local bindings = {}
  for index, ip in ipairs({ ... }) do
    bindings[index] = { HostIp = ip, HostPort = "18123" }
  end
  return {
    ["GET /_ping"] = { headers = { ["Api-Version"] = "1.47", Server = "Docker/27.3.1 (linux)" }, body = "OK" },
    [LIST] = { body = { listed("c0ffee", ...), { Id = "idle", State = "running", Ports = json.null } } },
    [DETAILS] = {
      body = {
        State = { Running = true, Paused = false },
        Config = {
          Image = "clickhouse/clickhouse-server:24.1",
          Env = { "A=marker" },
          Cmd = { "marker" },
          Labels = { a = "marker" },
        },
        HostConfig = { NanoCpus = 1500000000, Memory = 1 << 30, CpusetCpus = "" },
        NetworkSettings = { Ports = { ["8123/tcp"] = bindings, ["9000/tcp"] = json.null } },
        Mounts = { { Type = "bind", Source = "/marker", Destination = "/data", RW = false } },
      },
    },
    [IMAGE] = { body = { Os = "linux", Architecture = "amd64", RepoDigests = { "marker.example/x@sha256:2b" } } },
  }
end

describe("the container proof", function()
  local daemon
  setup(function() daemon = web.start({ unix = true }) end)
  teardown(function() daemon:close() end)

  local function find(routes, ip, port)
    daemon:answer(routes)
    return container.find({ daemon.socket }, ip or "127.0.0.1", port or 18123)
  end

  local function verdict(...)
    local block, error_class = find(...)
    return block and block.collection_status or error_class
  end

  local function changed(change)
    local routes = publishing("0.0.0.0")
    change(routes[LIST].body[1], routes[DETAILS].body, routes)
    return routes
  end

  it(
    "describes the container from its image, and takes nothing that could be a secret",
    function()
      assert.same({
        source = "observed",
        collection_status = "available",
        container_runtime = "docker",
        docker_engine_version = "27.3.1",
        container_id = "c0ffee",
        container_name = "analytics",
        state = "running",
        image = "clickhouse/clickhouse-server:24.1",
        image_digest = "sha256:2b",
        os = "Linux",
        arch = "amd64",
        cpu_limit = 1.5,
        memory_limit = 1 << 30,
        port_mappings = { ["8123/tcp"] = { { host_port = "18123" } } },
        bind_mounts = { { destination = "/data", rw = false } },
      }, (find(publishing("0.0.0.0", "::"))))
    end
  )

  it("reads each kind of processor limit", function()
    local function limit(config)
      return find(changed(function(_, details) details.HostConfig = config end)).cpu_limit
    end
    assert.equal(0.5, limit({ NanoCpus = 0, CpuQuota = 25000, CpuPeriod = 50000 }))
    assert.equal(2, limit({ CpuQuota = 200000, CpuPeriod = 0 }))
    assert.equal("0-3", limit({ CpuQuota = -1, CpusetCpus = "0-3" }))
    assert.is_nil(limit({ NanoCpus = 0, CpusetCpus = "" }))
  end)

  it("needs the port to be published on the address that was reached", function()
    for _, case in ipairs({
      { "127.0.0.1", "127.0.0.1", "available" },
      { "0.0.0.0", "::ffff:127.0.0.1", "available" },
      { "::", "::1", "available" },
      { "", "::1", "available" },
      { "127.0.0.2", "127.0.0.1", "container_not_found" },
      { "192.0.2.1", "127.0.0.1", "container_not_found" },
      { "0.0.0.0", "::1", "container_not_found" },
      { "::", "127.0.0.1", "container_not_found" },
    }) do
      assert.equal(case[3], verdict(publishing(case[1]), case[2]), case[1] .. " " .. case[2])
    end
    assert.equal("container_not_found", verdict(publishing("0.0.0.0"), "127.0.0.1", 8123))
  end)

  for name, change in pairs({
    ["a UDP port"] = function(entry) entry.Ports[1].Type = "udp" end,
    ["a port that is only exposed"] = function(entry) entry.Ports[1].PublicPort = nil end,
    ["host networking"] = function(entry) entry.Ports = json.array() end,
    ["a paused container"] = function(entry) entry.State = "paused" end,
    ["a container that has just stopped"] = function(_, details) details.State.Running = false end,
    ["a port that was only asked for"] = function(_, details)
      details.HostConfig.PortBindings, details.NetworkSettings.Ports = details.NetworkSettings.Ports, {}
    end,
  }) do
    it(
      "takes " .. name .. " for no proof",
      function() assert.equal("container_not_found", verdict(changed(change))) end
    )
  end

  it("needs exactly one container", function()
    local routes = publishing("0.0.0.0")
    table.insert(routes[LIST].body, listed("second", "127.0.0.1"))
    assert.equal("container_ambiguous", verdict(routes))
  end)

  it("is partial when only the list can be read", function()
    for _, line in ipairs({ DETAILS, IMAGE }) do
      assert.equal("partial", verdict(changed(function(_, _, routes) routes[line] = { status = 403 } end)))
    end
  end)

  it("says how a daemon failed", function()
    local function answering(reply)
      return verdict(changed(function(_, _, routes) routes[LIST] = reply end))
    end
    assert.equal("permission_denied", answering({ status = 403 }))
    assert.equal("docker_command_failed", answering({ status = 500 }))
    assert.equal("docker_command_failed", answering({ body = ("x"):rep(50000), copies = 200 }))
    assert.equal("inspect_parse_error", answering({ body = "<html>" }))
    assert.equal(
      "container_not_found",
      answering({ body = '[5, null, {"State": "running", "Ports": [7, {"Type": []}]}]' })
    )
    assert.equal("inspect_parse_error", verdict({ ["GET /_ping"] = { headers = { ["Api-Version"] = "../x" } } }))
    assert.same({ nil, "docker_not_found" }, { container.find({ daemon.socket .. ".absent" }, "127.0.0.1", 1) })
  end)

  it("has under a second for all its requests together", function()
    local routes = publishing("0.0.0.0")
    routes["GET /_ping"].delay, routes[LIST].delay = 0.5, 0.5
    assert.equal("docker_timeout", verdict(routes))
  end)

  it(
    "still works once the run's own deadline has passed",
    function() assert.equal("available", clock.within(0, verdict, publishing("0.0.0.0"))) end
  )

  it("goes on to the next daemon", function()
    local other <close> = web.start({ unix = true })
    other:answer(publishing("192.0.2.1"))
    daemon:answer(publishing("0.0.0.0"))
    assert.equal(
      "c0ffee",
      container.find({ other.socket .. ".absent", other.socket, daemon.socket }, "127.0.0.1", 18123).container_id
    )
    assert.same({ "GET /_ping", LIST }, other:lines())
  end)

  it("gives the contract's Docker-backed server, and is not tried for another machine", function()
    local function describe_at(ip)
      daemon:answer(publishing("0.0.0.0"))
      local source = [[
        local blocks, platform = require("benchbox.environment").describe({ address = %q, port = 18123 }, {})
        print(require("benchbox.json").encode({ blocks.platform_runtime, platform.deployment, blocks.container }))]]
      return table.unpack((json.decode(script.output(source:format(ip), { DOCKER_HOST = "unix://" .. daemon.socket }))))
    end
    local runtime, deployment, block = describe_at("127.0.0.1")
    assert.same({
      runtime_type = "docker_container",
      collection_status = "available",
      source = "observed",
      os = "Linux",
      arch = "amd64",
    }, runtime)
    assert.same({
      deployment_type = "self_hosted",
      connection_mode = "localhost",
      endpoint_class = "localhost_port",
      metadata_source = "observed",
      collection_status = "available",
    }, deployment)
    assert.equal("clickhouse/clickhouse-server:24.1", block.image)
    assert.equal("remote_server", describe_at("192.0.2.1").runtime_type)
    assert.same({}, daemon:lines())
  end)
end)

-- These only make lists of paths. No spec may touch a default socket.
describe("the daemons to ask", function()
  local function sockets(variables)
    return docker.sockets(function(name) return variables[name] end)
  end

  local function add_context(folder, name, host)
    local path = (".docker/contexts/meta/%s/meta.json"):format(crypto.hex(crypto.sha256(name)))
    folder:write(path, json.encode({ Endpoints = { docker = { Host = host } } }))
  end

  it("are DOCKER_HOST alone, and none if that is remote, empty or malformed", function()
    assert.same({ "/a b/docker.sock" }, sockets({ DOCKER_HOST = "unix:///a b/docker.sock", DOCKER_CONTEXT = "other" }))
    for _, host in ipairs({ "tcp://127.0.0.1:2375", "ssh://me@db.example", "", "unix://", "/docker.sock" }) do
      assert.same({}, sockets({ DOCKER_HOST = host }))
    end
  end)

  it("are otherwise the chosen context's alone", function()
    local home <close> = shell.folder()
    home:write(".docker/config.json", '\239\187\191{"currentContext": "desktop"}\r\n')
    add_context(home, "desktop", "unix:///desktop.sock")
    add_context(home, "rootless", "unix:///rootless.sock")
    add_context(home, "far", "ssh://db.example")
    assert.same({ "/desktop.sock" }, sockets({ HOME = home.path, DOCKER_CONTEXT = "" }))
    assert.same({ "/desktop.sock" }, sockets({ DOCKER_CONFIG = home.path .. "/.docker" }))
    assert.same({ "/rootless.sock" }, sockets({ HOME = home.path, DOCKER_CONTEXT = "rootless" }))
    assert.same({}, sockets({ HOME = home.path, DOCKER_CONTEXT = "far" }))
    assert.same({}, sockets({ HOME = home.path, DOCKER_CONTEXT = "absent" }))
    assert.equal("/var/run/docker.sock", sockets({ HOME = home.path, DOCKER_CONTEXT = "default" })[1])
  end)

  it("are otherwise the usual ones of Docker and Podman", function()
    local home <close> = shell.folder()
    home:write(".docker/config.json", "{ damaged")
    assert.same(
      { "/var/run/docker.sock", "/user/docker.sock", "/user/podman/podman.sock", "/run/podman/podman.sock" },
      sockets({ HOME = home.path, XDG_RUNTIME_DIR = "/user" })
    )
  end)
end)
