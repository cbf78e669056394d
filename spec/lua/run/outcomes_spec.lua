local digest = require("benchbox.digest")
local null = require("benchbox").null
local run = require("spec.support.run")

describe("a failing or wrong query", function()
  it("has no time, lets the others run, and fails the run", function()
    local result = run.scenario([[return { queries = {
      { id = "broken", sql = "SELECT * FROM nowhere" },
      { id = "few", sql = "SELECT 1", expect = { rows = 2 } },
      { id = "wrong", sql = "SELECT 1", expect = { value = 2 } },
      { id = "asserted", run = function() assert(false, "no good") end },
      { id = "unbound", sql = "SELECT 1 WHERE 1 = ?" },
      { id = "fine", sql = "SELECT 1", expect = { value = 1 } } } }]])
    assert.equal(1, result.status)
    for _, id in ipairs({ "broken", "few", "wrong", "asserted", "unbound" }) do
      assert.equal(3, #run.rows(result.bundle, id))
      for _, row in ipairs(run.rows(result.bundle, id)) do
        assert.same({ "FAILED" }, { row.status, row.ms })
      end
    end
    assert.same({ total = 18, passed = 3, failed = 15 }, result.bundle.summary.queries)
    assert.equal("failed", result.bundle.summary.validation)
    assert.matches("without broken, few, wrong, asserted, unbound", result.stdout)
    assert.matches("query wrong: expected 2, got 1", result.stderr)
    assert.matches("wrong answer): expected [value], got [value]", result.stdout, 1, true)
  end)

  it("is counted without failing the run when its class is allowed", function()
    local bundle = run.passing([[return {
      setup = function(db) db:execute("CREATE TABLE t (k INTEGER PRIMARY KEY)") end,
      queries = { { id = "q", sql = "INSERT INTO t VALUES (? / 2)", params = function(ctx) return ctx.iteration end,
        allow_errors = { "constraint" } } } }]])
    assert.same({ total = 3, passed = 1, failed = 0, skipped = 2 }, bundle.summary.queries)
  end)

  local function flaky(allowed)
    return run.scenario(([[return { iterations = 10, allow_errors = %s, queries = {
      { id = "fine", sql = "SELECT 1" },
      { id = "flaky", run = function(db, ctx)
        if ctx.iteration == 1 then error({ class = "timeout", message = "slow" }) end
        if ctx.iteration > 6 then db:execute("nonsense") end
      end } } }]]):format(allowed))
  end

  it("has no time even if only some executions failed", function()
    local output = flaky("nil").stdout
    assert.matches("\n +flaky +%- +%- +%- +%- +0 +5 FAILED %(1 timed out%)", output)
    assert.matches("of 1 median, 10 iterations each; without flaky", output)
  end)

  it("keeps its time after allowed errors and timeouts, all of which the summary counts", function()
    assert.matches("\n +flaky +%d[^\n]* 5 allowed errors %(1 timed out%)", flaky("{ 'syntax', 'timeout' }").stdout)
    assert.matches("\n +flaky +%d[^\n]* 1 FAILED, 4 allowed errors %(1 timed out%)", flaky("{ 'syntax' }").stdout)
  end)

  it("counts in any pass of the warm-up", function()
    local result = run.scenario(
      [[local calls = 0
      return { warmup = 3, queries = { { id = "q", run = function() calls = calls + 1 assert(calls ~= 2) end } } }]]
    )
    assert.same({ 1, "partial" }, { result.status, result.bundle.summary.validation })
  end)

  it("exits 2 when its check has a bug, with or without a warm-up", function()
    local text =
      "return { queries = { { id = 'q', sql = 'SELECT 1', expect = { check = function(r) return r.x.y end } } } }"
    assert.same({ 2, 2 }, { run.scenario(text).status, run.scenario(text, { "--warmup", "0" }).status })
  end)

  it("leaves no zero where nothing was measured", function()
    local bundle = run.scenario([[return { queries = { { id = "q", sql = "nonsense" } } }]]).bundle
    assert.is_nil(bundle.summary.timing.min_ms)
    assert.is_nil(bundle.summary.timing.geometric_mean_ms)
  end)
end)

describe("an expectation", function()
  local function verdict(sql, expect)
    local text = ("return { iterations = 1, queries = { { id = 'q', sql = %q, expect = %s } } }"):format(sql, expect)
    return run.scenario(text).bundle.phases.validation.queries[1].check
  end
  local TWO = "SELECT 1 AS n, 'a' UNION ALL SELECT 2, NULL"

  for _, case in ipairs({
    { "SELECT 0.1 + 0.2", "{ value = 0.3 }", "passed" },
    { "SELECT '12.50'", "{ value = 12.5 }", "passed" },
    { "SELECT 9007199254740993", "{ value = 9007199254740992 }", "failed" },
    { "SELECT '007'", "{ value = '7' }", "failed" },
    { "SELECT 100.4", "{ value = 100, tolerance = 0.01 }", "passed" },
    { "SELECT 1 WHERE 0", "{ value = benchbox.null }", "failed" },
    { "SELECT 1e999", "{ value = 5 }", "failed" },
    { TWO, "{ check = function(rows) if #rows == 3 then return true end end }", "failed" },
    { "SELECT 0", "{ value = false }", "passed" },
    { TWO, "{ values = { { 1, 'a' }, { 2, benchbox.null } } }", "passed" },
    { TWO, "{ values = { { 1, 'a' } } }", "failed" },
    { TWO, "{ values = { { 2, benchbox.null }, { 1, 'a' } } }", "failed" },
    { TWO, "{ values = { { 2, benchbox.null }, { 1, 'a' } }, any_order = true }", "passed" },
    { TWO, "{ values = { { 1, 'a' }, { 1, 'a' } }, any_order = true }", "failed" },
    { TWO, "{ check = function(rows) return rows[2].N == 2 end }", "passed" },
    { TWO, "{ check = function(rows) return rows[3] end }", "failed" },
    { TWO, "{ check = function(rows) assert(#rows == 3) end }", "failed" },
  }) do
    it(
      ("%s of %s has %s"):format(case[2], case[1], case[3]),
      function() assert.equal(case[3], verdict(case[1], case[2])) end
    )
  end

  it("without a warm-up costs a read one more execution, and a write none", function()
    local result = run.scenario([[return { warmup = 0, iterations = 2,
      setup = function(db) db:execute("CREATE TABLE t (x)") end,
      queries = { { id = "read", sql = "SELECT 1", expect = { value = 2 } },
        { id = "write", sql = "INSERT INTO t VALUES (1) RETURNING x", expect = { value = 1 } } },
      teardown = function(db) print("rows", db:value("SELECT count(*) FROM t")) end }]])
    assert.matches("rows\t2", result.stderr)
    assert.equal("FAILED", run.rows(result.bundle, "read")[1].status)
    assert.equal("unchecked", result.bundle.phases.validation.queries[2].check)
  end)
end)

describe("the summary", function()
  it("flags a query that always comes back empty, and one that is mostly the floor", function()
    local _, result = run.passing([[local clock = require("benchbox.clock")
      return { probe = { run = function() clock.sleep(0.05) end }, queries = {
        { id = "none", sql = "SELECT 1 WHERE 0" }, { id = "slow", run = function() clock.sleep(0.15) end } } }]])
    assert.matches("none always came back empty", result.stdout)
    assert.matches("\n  none [^\n]*%*\n.*mostly the round%-trip floor", result.stdout)
  end)
end)

describe("a row's digest", function()
  it("is the same however a platform types the values", function()
    assert.equal(digest.row({ 3, 0.1 + 0.2, "ab", true }), digest.row({ "3.00", "0.30", "ab  ", 1 }))
    assert.equal(digest.row({ 1234567.895 - 1e-8 }), digest.row({ "1234567.8950" }))
    assert.equal(digest.row({ 12345678901234 }), digest.row({ 12345678901234.0 }))
    assert.equal(digest.row({ 999.9999999999 }), digest.row({ 1000 }))
  end)

  it("is the same for an instant in any time zone", function()
    for _, texts in ipairs({
      {
        "2024-01-01 00:30:00+00",
        "2023-12-31 19:30:00-05",
        "2024-01-01 06:15:00+05:45",
        "2024-01-01 01:30:00.000 +01:00",
      },
      { "1880-03-01 00:00:00.25+00", "1880-02-29 19:03:58.25-04:56:02" },
      { '["2024-01-01 00:00:00+00","2024-07-01 00:00:00+00")', '["2024-01-01 01:00:00+01","2024-07-01 02:00:00+02")' },
      { '{"at":"2024-01-01T00:00:00+00:00"}', '{"at":"2024-01-01T09:00:00+09:00"}' },
    }) do
      for _, text in ipairs(texts) do
        assert.equal(digest.row({ texts[1] }), digest.row({ text }), text)
      end
    end
    for _, text in ipairs({ "2024-01-01 00:30:00+01", "2024-01-01 00:30:00", "2024-01-01 00:30:00.1+00" }) do
      assert.not_equal(digest.row({ "2024-01-01 00:30:00+00" }), digest.row({ text }), text)
    end
  end)

  it("tells different answers apart", function()
    local seen = {}
    for _, row in ipairs({
      { 1, 2 },
      { 2, 1 },
      { 10, 2 },
      { null, 2 },
      { "", 2 },
      { 0, 2 },
      { "01", 2 },
      { 1.0000001, 2 },
      { -1, 2 },
    }) do
      assert.is_nil(seen[digest.row(row)])
      seen[digest.row(row)] = true
    end
  end)
end)

describe("thresholds", function()
  local function status(thresholds, ...)
    local text = [[return { thresholds = %s, queries = {
      { id = "slow", run = function() require("benchbox.clock").sleep(0.01) end }, { id = "other", sql = "SELECT 1" } } }]]
    return run.scenario(text:format(thresholds), { ... }).status
  end

  it("exit 3 when one is missed, and 0 when all are met", function()
    assert.equal(3, status("{ slow = { median_ms = 5 } }"))
    assert.equal(3, status("{ all = { max_ms = 5 } }"))
    assert.equal(0, status("{ slow = { median_ms = 60000, max_error_rate = 0 } }"))
    assert.equal(3, status("{ all = { min_throughput = 1000 } }", "--requests", "20"))
    assert.equal(0, status("{ all = { min_throughput = 0.01, p99_ms = 60000 } }", "--requests", "20"))
  end)

  it("fail on what was never measured", function()
    assert.equal(3, status("{ slow = { median_ms = 60000 } }", "--queries", "other"))
    assert.equal(3, status("{ slow = { min_throughput = 0 } }"))
  end)

  it("judge the errors of a query that has max_error_rate", function()
    local text = [[return { thresholds = { q = { max_error_rate = %s } }, warmup = 0, load = { requests = 10 },
      queries = { { id = "q", run = function(db, ctx) db:execute(ctx.iteration == 1 and "nonsense" or "SELECT 1") end } } }]]
    assert.equal("partial", run.passing(text:format(0.1)).summary.validation)
    assert.equal(3, run.scenario(text:format(0.09)).status)
  end)
end)
