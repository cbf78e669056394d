local releases = require("spec.releases.releases")
local run = require("spec.support.run")
local shell = require("spec.support.shell")
local web = require("spec.support.web")

local function passing(dir, scenario, arguments, variables)
  local result = shell.succeeded(run.inside(dir, scenario, arguments, variables))
  assert.equal(0, result.bundle.summary.queries.failed)
  return result.bundle, result
end

releases.describe_one("0.1.0", "a copy of the scenario", function(release)
  it("link runs", function()
    local dir <close> = release:home()
    assert.equal(200, passing(dir, "scenarios/link.lua").summary.queries.passed)
  end)

  for _, name in ipairs({ "oltp", "tpcb" }) do
    it(name .. " runs under load", function()
      local dir <close> = release:home()
      local arguments = { "--scale", "0.01", "--connections", "2", "--requests", "40", "--warmup", "1" }
      local stage = run.stage(passing(dir, ("scenarios/%s.lua"):format(name), arguments))
      assert.same({ 40, 0 }, { stage.requests, stage.failed })
    end)
  end

  it("tpch gives checked answers", function()
    local dir <close> = release:home()
    local bundle = passing(dir, "scenarios/tpch.lua", { "--iterations", "1" })
    assert.same({ "passed", 22 }, { bundle.summary.validation, bundle.phases.validation.checked })
  end)

  it("tpch runs its streams", function()
    local dir <close> = release:home()
    local stage = run.stage(passing(dir, "scenarios/tpch.lua", { "--scale", "0.001", "--connections", "2" }))
    assert.same({ 44, 0 }, { stage.requests, stage.failed })
  end)
end)

releases.describe("a user's scenario", function(release)
  it("finds every name of the documented modules", function()
    local dir <close> = release:home()
    local scenario = [[
      for line in io.lines(%q) do
        local module, name, kind = line:match("(%%S+) (%%S+) (%%S+)")
        local found = (module == "benchbox" and benchbox or require(module))[name]
        print(type(found) == kind and "kept" or "lost", line)
      end
      return { queries = { { id = "q", sql = "SELECT 1" } } }]]
    local _, result = passing(dir, scenario:format(release:path("modules.txt")))
    assert.matches("kept", result.stderr)
    assert.is_nil(result.stderr:match("lost[^\n]*"))
  end)

  it("has the documented methods and fields of db and ctx", function()
    local dir <close> = release:home()
    local bundle = passing(dir, "db_and_ctx.lua", { "--scale", "2", "--set", "rows=7", "--iterations", "2" })
    assert.equal("passed", bundle.summary.validation)
    assert.equal(3, bundle.environment.client_link.statement_overhead_ms.samples)
  end)
end)

releases.describe_one("0.1.0", "a user's adapter", function(release)
  it("wraps a native connection, and has its own load, observation and probe", function()
    local dir <close> = release:home()
    local arguments = { "-p", "wrapped_adapter.lua", "--platform-option", "site=db1.example.org" }
    local bundle, result = passing(dir, "orders.lua", arguments, { WRAPPED_FLAVOUR = "spiced" })
    assert.equal("passed", bundle.summary.validation)
    assert.matches("wrapped loaded 100 rows", result.stderr)
    assert.same({ "Wrapped SQLite", "7.7" }, { bundle.platform.name, bundle.platform.version })
    assert.same({ flavour = "spiced", answer = 42 }, bundle.platform.raw_metadata.settings)
    assert.matches("^host_%x+$", bundle.config.platform_options.site)
    assert.equal(4, bundle.environment.client_link.statement_overhead_ms.samples)
  end)

  it("passes its own errors to a scenario", function()
    local dir <close> = release:home()
    local scenario = [[return { queries = { { id = "q", run = function(db)
      local _, problem = db:try("FORBIDDEN")
      print(problem.class, problem.code, problem.message)
    end } } }]]
    local _, result = passing(dir, scenario, { "-p", "wrapped_adapter.lua" })
    assert.matches("permission%s+42%s+not here", result.stderr)
  end)

  it("runs a load test through its wrapper", function()
    local dir <close> = release:home()
    local arguments = { "-p", "wrapped_adapter.lua", "--connections", "2", "--requests", "20" }
    assert.equal(20, run.stage(passing(dir, "ping.lua", arguments)).requests)
  end)

  it("streams a load into a native connection", function()
    local dir <close> = release:home()
    local bundle, result = passing(dir, "orders.lua", { "-p", "streaming_adapter.lua" })
    assert.equal("passed", bundle.summary.validation)
    assert.matches("streaming loaded 100 rows", result.stderr)
  end)

  it("speaks HTTP through benchbox.service, and reads a load's chunks", function()
    local dir <close> = release:home()
    local site <close> = web.start()
    local body = '{"columns":[{"name":"n","type":"INT","kind":"integer"}],"result":{"rows":[["5"]]}}'
    site:answer({ ["POST /query"] = { body = body } })
    local scenario = [[return {
      setup = function(db) assert(db:load("t", function(i) if i == 1 then return 1, 'a"b', nil, true end end) == 1) end,
      queries = { { id = "q", sql = "SELECT 5", expect = { value = 5 } } },
    }]]
    local bundle, result = passing(dir, scenario, {
      "-p",
      "http_adapter.lua",
      "--platform-option",
      "endpoint=" .. site.url,
      "--platform-option",
      "token=open-sesame-1",
    })
    assert.same({ "passed", "5" }, { bundle.summary.validation, bundle.platform.version })
    assert.matches('1,"a""b",,true\n', result.stderr, 1, true)
    assert.not_matches("open-sesame-1", dir:read("out.json"), 1, true)
  end)
end)
