local postgres = require("spec.support.postgres")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

---Saves the answers of one list of queries, and judges another by them.
local function judged(saved, given, flags, platform)
  local dir <close> = shell.folder()
  local function with(queries, ...)
    return run.inside(dir, ("return { queries = { %s } }"):format(queries), { "-p", platform or "sqlite", ... })
  end
  assert.equal(0, with(saved, "--save-answers", "answers").status)
  return with(given, "--answers", "answers", table.unpack(flags or {}))
end

local ONE = "{ id = 'one', sql = 'SELECT 1' },"

describe("a run that is judged by saved answers", function()
  it("says which queries were checked for one set of values only", function()
    local queries = ONE .. "{ id = 'drawn', sql = 'SELECT ?', params = function(ctx) return ctx.random:int(1, 99) end }"
    assert.matches(
      "Answers +2 right; checked for one set of parameter values only: drawn\n",
      judged(queries, queries).stdout
    )
  end)

  it("gives a wrong query no rate or time in a load test's table", function()
    local result =
      judged(ONE .. "{ id = 'q', sql = 'SELECT 2' }", ONE .. "{ id = 'q', sql = 'SELECT 3' }", { "--requests", "60" })
    assert.matches("\n +q +%d+" .. (" +%-"):rep(6) .. " +0 +WRONG\n", result.stdout)
    assert.matches("\n +one +%d+ +%d", result.stdout)
    assert.matches("all includes the requests of what is WRONG", result.stdout)
  end)

  it("counts a query that the load never drew", function()
    local queries = ONE .. "{ id = 'two', sql = 'SELECT 2' }, { id = 'three', sql = 'SELECT 3' }"
    assert.matches(
      "Answers +all 3 right\n",
      judged(queries, queries, { "--requests", "1", "--connections", "1" }).stdout
    )
  end)

  it("fails --strict for any query that was measured and not judged", function()
    assert.equal(0, judged(ONE, ONE, { "--strict" }).status)
    for _, other in ipairs({
      "run = function(db) db:value('SELECT 2') end",
      "sql = 'CREATE TABLE IF NOT EXISTS t (n)'",
      "sql = 'SELECT 2', expect = { rows = 1 }",
    }) do
      local result = judged(ONE, ONE .. ("{ id = 'q', %s }"):format(other), { "--strict" })
      assert.equal(3, result.status)
      assert.matches("Unchecked +%-%-answers did not judge q:", result.stdout)
    end
  end)

  it("tells texts and short decimals apart exactly #postgres", function()
    local db <close> = postgres.database()
    local saved, given, expected = {}, {}, {}
    for index, case in ipairs({
      { "'1.10'::text", "'1.1'::text", "failed" },
      { "'1e3'::varchar", "'1000'::varchar", "failed" },
      { "'1.10'::text", "1.1", "failed" },
      { "20000000.01", "20000000.02", "failed" },
      { "20000000.01", "20000000.020", "failed" },
      { "20000000", "20000000.01", "failed" },
      { "1.10", "1.1", "passed" },
      { "100", "100.00", "passed" },
      { "20000000.01::float8", "20000000.02::float8", "passed" },
    }) do
      local query = '{ id = "q%d", sql = "SELECT %s" }'
      saved[index], given[index], expected[index] = query:format(index, case[1]), query:format(index, case[2]), case[3]
    end
    local result = judged(table.concat(saved, ","), table.concat(given, ","), {}, db.url)
    for index, check in ipairs(expected) do
      assert.equal(check, result.bundle.phases.validation.queries[index].check, given[index])
    end
  end)
end)

describe("a comparison", function()
  it("names a file of several statements as unchecked", function()
    local dir <close> = shell.folder()
    dir:sh("mkdir q")
    dir:write("q/one.sql", "SELECT 1;")
    dir:write("q/two.sql", "SELECT 1; SELECT random();")
    local result = dir:benchbox({ "./q", "--per-file", "--vs", "sqlite", "--iterations", "2" })
    assert.equal(0, result.status, result.stderr)
    assert.matches("left the answers of two unchecked", result.stdout)
  end)
end)
