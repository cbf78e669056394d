local fs = require("benchbox.fs")
local kept_rows = require("benchbox.scenario.kept_rows")
local null = require("benchbox.system").null
local postgres = require("spec.support.postgres")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

local SCENARIO = [[return {
  options = { odd = false },
  setup = function(db, ctx)
    db:execute("CREATE TABLE t (id integer, name char(12), price decimal(8, 2))")
    db:execute("INSERT INTO t VALUES (1, 'north', 1.10), (2, ?, 2.25), (3, NULL, 7)", ctx.options.odd and "topsecret" or "south")
  end,
  teardown = function(db) db:execute("DROP TABLE t") end,
  queries = {
    { id = "rows/all", sql = { default = "SELECT * FROM t", postgres = "SELECT * FROM t ORDER BY id DESC" } },
    { id = "mean", sql = "SELECT avg(price), min(id) = 1, ? + 0 FROM t", params = function(ctx) return ctx.random:int(1, 1e6) end },
    { id = "write", sql = "UPDATE t SET id = id" },
  },
}]]

local function saved(dir, ...)
  local result = shell.succeeded(run.inside(dir, SCENARIO, { "--save-answers", "answers", ... }))
  return result
end

local function checks(bundle)
  local found = {}
  for index, entry in ipairs(bundle.phases.validation.queries) do
    found[index] = entry.check .. " " .. (entry.judge or "-")
  end
  return table.concat(found, ", ")
end

describe("saved answers", function()
  it("make one engine the judge of another, with or without a warm-up and under load #postgres", function()
    local db <close> = postgres.database()
    local dir <close> = shell.folder()
    local result = saved(dir, "-p", db.url, "--warmup", "0")
    assert.matches("Saved 2 answers in answers", result.stdout)
    assert.matches("none was saved for write", result.stderr)
    assert.equal("not_validated", result.bundle.summary.validation)
    for _, flags in ipairs({ {}, { "--warmup", "0" }, { "--requests", "60" } }) do
      result = run.inside(dir, SCENARIO, { "--answers", "answers", table.unpack(flags) })
      assert.equal(0, result.status, result.stderr)
      assert.equal("passed", result.bundle.summary.validation)
      assert.equal("passed postgres, passed postgres, unchecked -", checks(result.bundle))
    end
  end)

  it("fail a query that differs, and show its row only on the screen", function()
    local dir <close> = shell.folder()
    saved(dir)
    for _, flags in ipairs({ {}, { "--warmup", "0" }, { "--requests", "60", "--private" } }) do
      local result = run.inside(dir, SCENARIO, { "--answers", "answers", "--set", "odd=true", table.unpack(flags) })
      assert.equal(1, result.status)
      assert.matches(
        'row 2 differs in column 2\n  saved  row 2: 2, "south", 2.25\n  got    row 2: 2, "topsecret", 2.25',
        result.stderr,
        1,
        true
      )
      assert.equal("failed", result.bundle.summary.validation)
      assert.equal("failed sqlite, passed sqlite, unchecked -", checks(result.bundle))
      assert.is_nil(run.rows(result.bundle, "rows/all")[1].ms)
      assert.is_nil((dir:read("out.json"):find("topsecret") or dir:read("out.json"):find("south")))
    end
  end)

  it("leave a read without one unchecked, and refuse what cannot judge or would be overwritten", function()
    local dir <close> = shell.folder()
    saved(dir)
    local function refusal(...)
      local result = run.inside(dir, SCENARIO, { ... })
      assert.equal(2, result.status)
      return result.stderr
    end
    assert.matches("exists already", refusal("--save-answers", "answers"))
    assert.matches("saved with --seed 1, and this run has 2", refusal("--answers", "answers", "--seed", "2"), 1, true)
    assert.matches("has no answer to any", refusal("--answers", "elsewhere"))
    dir:write("answers/mean.jsonl", dir:read("answers/mean.jsonl"):match("^.-\n"))
    assert.matches("has 0 rows, and its first line says 1", refusal("--answers", "answers"))
    fs.remove_tree(dir.path .. "/answers/mean.jsonl")
    local result = run.inside(dir, SCENARIO, { "--answers", "answers", "--strict" })
    assert.equal(3, result.status)
    assert.equal("uncertain", result.bundle.summary.validation)
  end)

  it("judge a query however it is written here, and do not pass one whose rows cannot be seen", function()
    local dir <close> = shell.folder()
    local function with(query, ...)
      return run.inside(
        dir,
        ("return { queries = { { id = 'q', %s }, { id = 'r', sql = 'SELECT 1' } } }"):format(query),
        { ... }
      )
    end
    local uncommon = "sql = '/* c */ WITH x AS (SELECT 1) SELECT length(zeroblob(%d)) FROM x'"
    assert.matches("Saved 2 answers", with(uncommon:format(1), "--save-answers", "answers").stdout)
    local function judged(query) return checks(with(query, "--answers", "answers").bundle) end
    assert.equal("failed sqlite, passed sqlite", judged(uncommon:format(2)))
    assert.equal("failed sqlite, passed sqlite", judged("sql = 'PRAGMA user_version', expect = { rows = 1 }"))
    local result =
      with("run = function(db) db:value('SELECT 2') end, expect = { rows = 1 }", "--answers", "answers", "--strict")
    assert.same({ 3, "unchecked -, passed sqlite" }, { result.status, checks(result.bundle) })
    assert.matches("--answers had none", result.stderr, 1, true)
  end)

  it("are private in a folder that is not, replace no file, and need a folder before any work", function()
    local dir <close> = shell.folder()
    dir:sh("mkdir -m 755 answers")
    saved(dir)
    assert.matches("^600", dir:sh("stat -c %a answers/mean.jsonl").stdout)
    assert.equal(2, run.inside(dir, SCENARIO, { "--save-answers", "answers/mean.jsonl/under" }).status)
    local intruding = [[return { setup = function() os.execute("echo mine >new/q.jsonl") end,
      queries = { { id = "q", sql = "SELECT 1" } } }]]
    assert.equal(1, run.inside(dir, intruding, { "--save-answers", "new" }).status)
    assert.equal("mine\n", dir:read("new/q.jsonl"))
  end)

  it("pass the same rows when padding makes them too large to keep #slow", function()
    local dir <close> = shell.folder()
    local text = [[return { iterations = 1, queries = { { id = "q", sql = "SELECT printf('%%-%ds', 'a')" } } }]]
    run.inside(dir, text:format(1), { "--save-answers", "answers" })
    assert.equal("passed sqlite", checks(run.inside(dir, text:format(17 << 20), { "--answers", "answers" }).bundle))
  end)
end)

describe("an interleaved run whose answers differ", function()
  it("shows the first row that does, and keeps it out of the bundles", function()
    local dir <close> = shell.folder()
    local scenario = [[return { queries = { { id = "q", sql = "SELECT 1, 'same' UNION ALL SELECT 2, x FROM t" } },
      setup = function(db) db:execute("CREATE TABLE t AS SELECT hex(randomblob(8)) AS x") end }]]
    local result = run.sides(dir, scenario, { "--vs", "sqlite", "--iterations", "2" })
    local a, b = result.stdout:match('row 2 differs in column 2\n  A  row 2: 2, "(%x+)"\n  B  row 2: 2, "(%x+)"')
    assert.is_true(a ~= b, result.stdout)
    assert.equal(1, dir:sh(("grep -r -e %s -e %s sides"):format(a, b)).status)
  end)
end)

describe("two sets of rows", function()
  local function kept(rows)
    local keeper = kept_rows.keeper()
    for _, row in ipairs(rows) do
      keeper.add(row)
    end
    return { count = #rows, digest = tostring(rows), text = keeper.text() }
  end
  local function difference(found, expected, tolerance)
    return kept_rows.difference(kept(found), kept(expected), tolerance)
  end

  it("are alike in any order, and apart from rounding", function()
    local odd = { 0 / 0, -math.huge, "\xFF\0", null, false, "a\nb" }
    assert.is_nil(difference({ odd, { "25.5220" }, { "0.3333" } }, { { 1 / 3 }, { 25.522005853 }, odd }))
  end)

  it("are alike however a platform writes their values", function()
    for _, pair in ipairs({
      { "\\xff00", "\xFF\0" },
      { false, 0 },
      { "a", "a  " },
      { "35709", "35709     " },
      { "1.50", 1.5 },
      { "-0.00", "0.00" },
      { 1e-13, 0 },
      { "2024-01-01 00:30:00+00", "2023-12-31 19:30:00-05" },
    }) do
      assert.is_nil(difference({ { pair[1], 0 / 0 } }, { { pair[2], 0 / 0 } }))
      assert.is_nil(difference({ { pair[2] } }, { { pair[1] } }))
    end
  end)

  it("keep to a tolerance, tight or loose", function()
    assert.is_table(difference({ { 1.0 } }, { { 1.0 + 1e-10 } }, 1e-12))
    assert.is_nil(difference({ { "100.00" } }, { { "100.01" } }, 0.001))
  end)

  it("differ by any value, or by a repeated row", function()
    for _, pair in ipairs({
      { null, "" },
      { null, 0 },
      { "\xFF", "\xFE" },
      { "1.5", 1.54 },
      { "25.5220", 25.5221 },
      { 1 << 60, (1 << 60) + 1 },
      { "007", "7" },
      { "007", 7 },
      { "0x10", 16 },
      { "12345678901.23", "12345678901.24" },
      { 12345678.91, 12345678.94 },
      { false, true },
    }) do
      assert.equal("row 1 differs in column 2", difference({ { 1, pair[1] } }, { { 1, pair[2] } }).summary)
    end
    assert.same(
      { summary = "row 2 differs in column 1", found = "row 2: 1", expected = "row 2: 2" },
      difference({ { 1 }, { 1 } }, { { 1 }, { 2 } })
    )
    assert.same(
      { summary = "expected 2 rows, got 1", found = "no such row", expected = "row 1: NULL" },
      difference({ { 1 } }, { { null }, { 1 } })
    )
  end)

  it("are compared by digest when they are too large to keep", function()
    local large = kept({ { ("x"):rep(17 << 20) } })
    assert.is_nil(large.text)
    assert.is_nil(kept_rows.difference(large, large))
    assert.matches("digests differ", kept_rows.difference(large, kept({ { "x" } })).summary)
  end)
end)
