local clouds = require("spec.support.clouds")
local json = require("benchbox.json")
local postgres = require("spec.support.postgres")
local shell = require("spec.support.shell")
local web = require("spec.support.web")

describe("benchbox run", function()
  local site
  setup(function() site = web.start() end)
  teardown(function() site:close() end)

  local function run(routes, arguments, variables)
    local folder <close> = shell.folder()
    folder:write("one.sql", "SELECT 1;")
    site:answer(routes)
    local result =
      folder:benchbox({ "run", "one.sql", "-o", "-", table.unpack(arguments) }, clouds.variables(site, variables))
    assert.equal(0, result.status, result.stderr)
    assert.not_matches(clouds.ACCOUNT, result.stdout .. result.stderr)
    return json.decode(result.stdout)
  end

  local function link(...)
    local block = run(...).environment.client_link
    return { block.collection_status, block.source, block.client_cloud, block.client_region }
  end

  local NOWHERE = { "partial", "unavailable", json.null, json.null }
  local AZURE = clouds.azure("eastus")

  for name, case in pairs(clouds.FOUND) do
    it(
      "discloses a client on " .. name,
      function()
        assert.same(
          { "available", "observed", case.cloud, case.region },
          link(case.routes, { "--locality", "always", "--private" })
        )
      end
    )
  end

  for name, routes in pairs(clouds.BROKEN) do
    it("discloses no region after " .. name, function()
      assert.same(NOWHERE, link(routes, { "--locality", "always" }))
      assert.is_true(#site:requests() > 0)
    end)
  end

  it("takes no region from a proxy", function()
    local proxy <close> = web.start()
    proxy:answer(AZURE)
    assert.same(NOWHERE, link({}, {}, { BENCHBOX_LOCALITY = "always", http_proxy = proxy.url }))
    assert.same({ 4, 0 }, { #site:requests(), #proxy:requests() })
  end)

  it("asks no metadata service on SQLite, or when told the region", function()
    assert.same(NOWHERE, link(AZURE, {}))
    assert.same({}, site:lines())
    local told = link(AZURE, { "--locality", "always", "--client-region", "lab-1" })
    assert.same({ "available", "cli_option", "unknown", "lab-1" }, told)
    assert.same({}, site:lines())
  end)

  it("asks no metadata service on loopback or a Unix socket, and calls neither a local process #postgres", function()
    local db <close> = postgres.database()
    local over_socket = ("postgres://%s@/%s?host=%s&port=%d"):format(db.user, db.name, db.socket_dir, db.port)
    for mode, url in pairs({ localhost = db.url, unix_socket = over_socket }) do
      local bundle = run(AZURE, { "-p", url })
      assert.same({}, site:lines())
      assert.same(
        { "unknown", mode },
        { bundle.environment.platform_runtime.runtime_type, bundle.platform.deployment.connection_mode }
      )
    end
  end)

  it("is not failed by a container daemon that hangs #postgres", function()
    local db <close> = postgres.database()
    local daemon <close> = web.start({ unix = true })
    daemon:answer({ ["*"] = { delay = 600 } })
    local bundle = run({}, { "-p", db.url }, { DOCKER_HOST = "unix://" .. daemon.socket })
    assert.equal("docker_timeout", bundle.environment.platform_runtime.collection_error_class)
  end)
end)
