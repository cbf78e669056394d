local clouds = require("spec.support.clouds")
local script = require("spec.support.script")
local web = require("spec.support.web")

local DISCOVER = 'print(require("benchbox.imds").discover())'

describe("metadata", function()
  local site
  setup(function() site = web.start() end)
  teardown(function() site:close() end)

  local function output(source, routes, variables)
    site:answer(routes)
    return script.output(source, clouds.variables(site, variables))
  end

  describe("discovery", function()
    for name, case in pairs(clouds.FOUND) do
      it(
        "finds " .. name,
        function() assert.equal(case.cloud .. "\t" .. case.region, output(DISCOVER, case.routes)) end
      )
    end

    for name, routes in pairs(clouds.BROKEN) do
      it("finds nothing in " .. name, function()
        assert.equal("nil", output(DISCOVER, routes))
        assert.is_true(#site:requests() >= 4)
      end)
    end

    it("asks the services at once, so that one that hangs hides no other", function()
      local routes = clouds.azure("eastus2")
      routes["*"] = { delay = 60 }
      assert.equal("azure\teastus2", output(DISCOVER, routes))
      assert.same({ clouds.ZONE, clouds.LOCATION, clouds.TASK, clouds.TOKEN }, site:lines())
    end)

    it("does not wait beyond 250 ms for an answer", function()
      local routes = clouds.azure("eastus2")
      routes[clouds.LOCATION].delay = 0.25
      assert.equal("nil", output(DISCOVER, routes))
    end)

    it("takes only a token of the contract's pattern for a region", function()
      for _, text in ipairs({ "-east", "east us", "10.0.0.1", "east\0us", ("a"):rep(65), "" }) do
        for _, routes in ipairs({ clouds.aws(text), clouds.ecs(text), clouds.gcp(text .. "-x-a"), clouds.azure(text) }) do
          assert.equal("nil", output(DISCOVER, routes), text)
        end
      end
      assert.equal("azure\t" .. ("a"):rep(64), output(DISCOVER, clouds.azure(("a"):rep(64) .. "\n")))
    end)

    it("is not taken in by imitators", function()
      local tokenless = { [clouds.IDENTITY] = { body = { region = "us-east-1" } } }
      local flavourless = { [clouds.ZONE] = { body = "projects/1/zones/us-central1-a" } }
      local page = { [clouds.LOCATION] = { headers = { ["Content-Type"] = "text/html" }, body = "blocked" } }
      for _, routes in ipairs({ tokenless, flavourless, page, clouds.ecs("us-east-1", "EXTERNAL") }) do
        assert.equal("nil", output(DISCOVER, routes))
      end
    end)

    it("does not put a token with a line break into a header", function()
      local routes = clouds.aws("us-east-1")
      routes[clouds.TOKEN].body = "AQAE-token==\r\nInjected: 1"
      assert.equal("nil", output(DISCOVER, routes))
    end)

    it("uses no proxy", function()
      local proxy <close> = web.start()
      proxy:answer({ ["*"] = { body = "wrong" } })
      assert.equal(
        "azure\teastus",
        output(DISCOVER, clouds.azure("eastus"), { http_proxy = proxy.url, all_proxy = proxy.url })
      )
      assert.same({}, proxy:lines())
    end)

    it("leaves EC2 alone when that is disabled, and ECS outside a task", function()
      local variables = { AWS_EC2_METADATA_DISABLED = "True", ECS_CONTAINER_METADATA_URI_V4 = false }
      assert.equal("nil", output(DISCOVER, clouds.aws("us-east-1"), variables))
      assert.same({ clouds.ZONE, clouds.LOCATION }, site:lines())
    end)
  end)

  -- These only make strings. No spec may send a request to a default address.
  describe("URLs", function()
    local function urls(endpoint, path)
      local source =
        'for _, name in ipairs({ "aws", "gcp", "ecs" }) do print((require("benchbox.imds").url(name, %q))) end'
      return script.output(source:format(path or "/p"), { BENCHBOX_IMDS_ENDPOINT = endpoint })
    end

    it(
      "are link-local by default",
      function() assert.equal("http://169.254.169.254/p\nhttp://169.254.169.254/p\nhttp://169.254.170.2/p", urls(false)) end
    )

    it(
      "all follow the override",
      function() assert.equal(("http://127.0.0.1:1/base/p"):rep(3, "\n"), urls("http://127.0.0.1:1/base/")) end
    )

    it("never fall back from an override that is empty or malformed", function()
      for _, endpoint in ipairs({
        "",
        " ",
        "127.0.0.1:1",
        "http://",
        "http:///",
        "file:///x",
        "http://a:b",
        "http://a/?",
      }) do
        assert.equal("nil\nnil\nnil", urls(endpoint), endpoint)
      end
    end)

    it(
      "cannot be led to another host by the path",
      function() assert.equal("nil\nnil\nnil", urls("http://127.0.0.1:1", "@localhost/")) end
    )
  end)

  describe("locality", function()
    local function find(arguments, prelude, variables)
      local source = [[%s
        local found = require("benchbox.environment.locality").find(%s)
        print(found.source, found.cloud, found.region)]]
      return output(source:format(prelude or "", arguments), clouds.azure("eastus"), variables), #site:requests() > 0
    end

    it("asks nothing when the user has said where the client is", function()
      assert.same({ "cli_option\tgcp\tnil", false }, { find('{ mode = "always", cloud = "gcp" }') })
      assert.same({ "cli_option\tunknown\tlab-1", false }, { find('{ mode = "always", region = "lab-1" }') })
      assert.same(
        { "cli_option\taws\tus-east-1", false },
        { find('{ mode = "off", cloud = "aws", region = "us-east-1" }') }
      )
    end)

    it("asks nothing when it is off, or when the run has stayed on this machine", function()
      for _, arguments in ipairs({
        '{ mode = "off" }, { address = "192.0.2.1" }',
        "{}, {}",
        "{}, { embedded = true }",
        '{}, { socket = "/run/socket" }',
        '{}, { host = "db.example", address = "127.0.1.1" }',
        '{}, { address = "::1" }',
        '{ mode = "auto" }, { address = "::ffff:127.0.0.1" }',
      }) do
        assert.same({ "unavailable\tnil\tnil", false }, { find(arguments) }, arguments)
      end
    end)

    it("asks when told to, or once the run has left this machine", function()
      for _, arguments in ipairs({
        '{ mode = "always" }, { embedded = true }',
        '{}, { address = "192.0.2.1" }',
        '{}, { address = "2001:db8::1" }',
        "{}, { embedded = true, remote_store = true }",
      }) do
        assert.equal("observed\tazure\teastus", (find(arguments)), arguments)
      end
      local request = 'require("benchbox.http").client():request({ url = "http://warehouse.invalid/" })'
      assert.equal("observed\tazure\teastus", (find("{}, {}", request, { http_proxy = site.url })))
    end)
  end)
end)
