local null = require("benchbox").null
local postgres = require("spec.support.postgres")
local relay = require("spec.support.relay")
local run = require("spec.support.run")

local function with_probe(probe)
  return ([[return { queries = { { id = "q", sql = "SELECT 2" } }, probe = %s,
    teardown = function(db) db:execute("SELECT 3") end }]]):format(probe or "nil")
end

describe("the link probe", function()
  for _, flags in ipairs({ {}, { "--connections", "3", "--requests", "30", "--prepared", "on" } }) do
    it(
      "is five SELECT 1 on the working connection, after its last query #postgres " .. table.concat(flags, " "),
      function()
        local db <close> = postgres.database()
        db:log_statements()
        run.passing(with_probe(), { "-p", db.url, table.unpack(flags) })
        local order, workers, probers = "", {}, {}
        for _, entry in ipairs(db:log()) do
          local digit = entry.message:match(": SELECT (%d)%s*$")
          order = order .. (digit or "")
          if digit == "2" then workers[entry.pid] = true end
          if digit == "1" then probers[entry.pid] = true end
        end
        assert.matches("^2+111110?3$", order)
        local prober = next(probers)
        assert.is_true(workers[prober])
        assert.is_nil(next(probers, prober))
      end
    )
  end

  it("reports a slow link as it is, subtracts nothing, and suggests --locality always #postgres", function()
    local db <close> = postgres.database()
    local link <close> = relay.start(db.port, { delay_ms = 20 })
    local bundle, result = run.passing(with_probe(), { "-p", db:url_at(link.port) })
    local overhead = bundle.environment.client_link.statement_overhead_ms
    assert.is_true(overhead.min >= 40 and overhead.median >= overhead.min)
    assert.is_true(bundle.summary.timing.min_ms >= 40)
    assert.matches("%-%-locality always", result.stdout)
  end)

  for _, case in ipairs({
    { region = true, status = "available" },
    { region = true, probe = "{ statement = 'nonsense' }", status = "partial" },
    { region = true, off = true, status = "partial" },
    { status = "partial" },
    { probe = "{ statement = 'nonsense' }", status = "unavailable" },
    { off = true, status = "not_requested" },
  }) do
    it(("is %s with region %s, probe %s"):format(case.status, case.region, case.off and "off" or case.probe), function()
      local flags = case.region and { "--client-cloud", "AWS", "--client-region", "us-east-1" } or {}
      flags[#flags + 1] = case.off and "--no-link-probe" or nil
      local link = run.passing(with_probe(case.probe), flags).environment.client_link
      assert.equal(case.status, link.collection_status)
      assert.same(
        case.region and { "cli_option", "aws", "us-east-1" } or { "unavailable", null, null },
        { link.source, link.client_cloud, link.client_region }
      )
      assert.equal(
        case.probe and "StatementError: statement overhead probe failed" or null,
        link.collection_error_message
      )
      assert.equal(not (case.off or case.probe), type(link.statement_overhead_ms) == "table")
    end)
  end

  it("takes the scenario's choice for the platform first, and discloses it", function()
    local bundle = run.passing(
      with_probe(
        "{ statement = 'SELECT 8', samples = 2, platforms = { sqlite = { samples = 9 }, postgres = { samples = 3 } } }"
      )
    )
    assert.equal(9, bundle.environment.client_link.statement_overhead_ms.samples)
    assert.same({ statement = "SELECT 8", samples = 9, standard = false }, bundle.config.link_probe)
    assert.is_nil(run.passing(with_probe("{ timeout = '1m' }")).config.link_probe)
  end)

  it("has one deadline for all its samples", function()
    local bundle =
      run.passing(with_probe("{ timeout = '100ms', run = function() require('benchbox.clock').sleep(0.03) end }"))
    assert.equal("TimeoutError", bundle.environment.client_link.collection_error_class)
  end)
end)
