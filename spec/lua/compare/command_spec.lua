local bundle = require("benchbox.bundle")
local compare = require("benchbox.compare")
local json = require("benchbox.json")
local made = require("spec.lua.compare.made")
local profile = require("benchbox.compare.profile")
local reader = require("benchbox.result.read")
local record = require("benchbox.explorer.record")
local render = require("benchbox.compare.render")
local report = require("benchbox.report")
local sample = require("spec.support.sample")
local shell = require("spec.support.shell")
local summary = require("benchbox.summary")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")

local function save(dir, name, ms, changes, id)
  dir:write(name, json.encode(made.bundle({ { id or "q", made.steady(ms) } }, changes)))
end

describe("benchbox compare", function()
  it("prints JSON, with each further side against the first", function()
    local dir <close> = shell.folder()
    save(dir, "a.json", 10)
    save(dir, "b.json", 20)
    save(dir, "c.json", 5, { ["platform.version"] = "17.0" })
    local result = dir:benchbox({ "compare", "a.json", "b.json", "c.json", "--json" })
    assert.equal(0, result.status, result.stderr)
    local data = json.decode(result.stdout)
    local b, c = data.queries[1], data.queries[2]
    assert.same({ true, "B", "q", 2, "slower" }, { data.comparable, b.side, b.id, b.ratio, b.verdict })
    assert.same({ "C", 0.5, "faster" }, { c.side, c.ratio, c.verdict })
    assert.same({ "C", "version" }, { data.warnings[1].side, data.warnings[1].code })
    assert.equal(2, data.geometric_means[1].ratio)
  end)

  it("takes the recorded baseline of an interleaved run for A, in any order", function()
    local dir <close> = shell.folder()
    for _, group in ipairs({ "g", "h" }) do
      for side, ms in ipairs({ 10, 45, 10 }) do
        save(
          dir,
          ("%d/%s.json"):format(side, group),
          ms,
          { execution = { interleaved = { group = group, side = side } }, ["run.id"] = group }
        )
      end
    end
    for _, files in ipairs({
      "1/g.json 2/g.json",
      "2/g.json 1/g.json",
      "2/g.json 3/g.json 1/g.json",
      "2/g.json 2/h.json 1/g.json",
      "2 1",
    }) do
      local result = dir:sh('"$BENCHBOX" compare --fail-on-regression 10% ' .. files)
      assert.equal(3, result.status, files)
      assert.matches("\nA +1.*A is the baseline that the interleaved run recorded", result.stdout)
    end
    local unrelated = json.decode(dir:benchbox({ "compare", "2/g.json", "1/h.json", "--json" }).stdout)
    assert.same({ "2/g.json", false }, { unrelated.sides[1].path, unrelated.sides[1].recorded_baseline })
  end)

  it("fails the gate of a real run whose second side hangs now and then", function()
    local dir <close> = shell.folder()
    dir:write(
      "hangs.lua",
      [[
      local calls, SQL = 0, "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c WHERE x < ?) SELECT max(x) FROM c"
      return {
        allow_errors = { "timeout" },
        options = { longest = 1 },
        variants = { { name = "steady" }, { name = "hangs", options = { longest = 1e12 } } },
        queries = { { id = "q", run = function(db, ctx)
          calls = calls + 1
          db:query(SQL, calls % 10 == 0 and ctx.options.longest or 1)
        end } },
      }]]
    )
    local result = dir:sh('"$BENCHBOX" hangs.lua --timeout 500ms --iterations 10 --fail-on-regression 10% -o r/')
    assert.equal(3, result.status, result.stderr)
    assert.matches(
      "1 of 10 %(10.0%%, 1 timed out%) in hangs.*%[timeouts%].*More errors or timeouts than in steady: q",
      result.stdout
    )
  end)

  it("fails with --strict on differing answers, and says why", function()
    local dir <close> = shell.folder()
    save(dir, "a.json", 10, { ["phases.validation.queries"] = { { id = "q", digest = "aa" } } })
    save(dir, "b.json", 10, { ["phases.validation.queries"] = { { id = "q", digest = "bb" } } })
    assert.equal(0, dir:benchbox({ "compare", "a.json", "b.json" }).status)
    assert.equal(0, dir:benchbox({ "compare", "a.json", "a.json", "--strict" }).status)
    local result = dir:benchbox({ "compare", "a.json", "b.json", "--strict" })
    assert.equal(3, result.status)
    assert.matches("strict, B against A: The answers differ", result.stderr)
    save(dir, "c.json", 10, { ["phases.validation.queries"] = { { id = "q", check = "unchecked", by_value = true } } })
    result = dir:benchbox({ "compare", "c.json", "a.json", "--strict" })
    assert.equal(3, result.status)
    assert.matches("A reports that the values of q were not checked.*%[unchecked%]", result.stdout)
  end)

  it("tells a regression, a refusal, a bad file and a usage mistake apart", function()
    local dir <close> = shell.folder()
    save(dir, "a.json", 10)
    save(dir, "slow.json", 20)
    save(dir, "large.json", 20, { ["benchmark.scale_factor"] = 10.0 })
    dir:write("bad/run.json", "{")
    dir:write("empty/notes.txt", "")
    for _, case in ipairs({
      { 0, "slow.json", "slower" },
      { 3, "slow.json --fail-on-regression 10%", "Slower by more than 10%%: q" },
      { 0, "a.json --fail-on-regression 10%", "Undecided.*About %d+ rounds" },
      { 0, "a.json --fail-on-regression 50%", "Passed" },
      { 1, "large.json --fail-on-regression 10%", "scale factors differ: 1 in A, 10 in B" },
      { 1, "large.json --json", '"comparable": false' },
      { 1, "large.json --csv", "error: B against A: The scale" },
      { 1, "bad", "bad/run.json" },
      { 1, "empty", "empty holds no bundle" },
      { 1, "absent.json", "absent.json" },
      { 2, "slow.json --fail-on-regression 0.1", "a percentage such as 10%%" },
      { 2, "slow.json --json --csv", "can not be used together" },
      { 2, "", "missing argument" },
    }) do
      local result = dir:sh('"$BENCHBOX" compare a.json ' .. case[2])
      assert.equal(case[1], result.status, case[2])
      assert.matches(case[3], result.stdout .. result.stderr)
    end
  end)

  it("reads folders as repeated runs, and counts a copy once", function()
    local dir <close> = shell.folder()
    for index, ms in ipairs({ 10, 10.05, 9.95, 10 }) do
      save(dir, ("old/%d.json"):format(index), ms)
      save(dir, ("new/%d.json"):format(index), ms * 1.15)
    end
    local data = json.decode(dir:benchbox({ "compare", "old", "new/", "--json" }).stdout)
    assert.same({ 3, "runs", "slower" }, { data.sides[2].runs, data.sides[2].method, data.queries[1].verdict })
  end)

  it("keeps a bundle's text as text", function()
    local dir <close> = shell.folder()
    save(dir, "a.json", 10, { ["platform.name"] = "<img src=x>\n# @all" }, '=SUM(1,"2")|[x](http://y)\27[31m')
    local function output(...) return dir:benchbox({ "compare", "a.json", "a.json", ... }).stdout end
    assert.matches('\nB,"\'=SUM(1,""2"")|[x](http://y)?[31m",ms,10,10,1,', output("--csv"), 1, true)
    local markdown = output("--markdown")
    assert.matches("### B (\\<img src=x\\> #&#8203; @&#8203;all", markdown, 1, true)
    assert.matches('| =SUM(1,"2")\\|\\[x\\](http:&#8203;//y)?\\[31m | 10.0 ms |', markdown, 1, true)
    assert.not_matches("\27", output())
  end)

  it("warns of locality between upstream's DuckDB and Databricks runs", function()
    local folder = shell.shared("bundles")
    if not folder then return pending("needs the shared folder") end
    local dir <close> = shell.folder()
    local result =
      dir:sh('"$BENCHBOX" compare --json "$F"/amplab*duckdb*9.json "$F"/amplab*bricks*b.json', { F = folder })
    assert.equal(0, result.status, result.stderr)
    local data = json.decode(result.stdout)
    assert.equal("locality", data.warnings[#data.warnings].code)
    assert.matches(
      "DuckDB: Local. Databricks: Unknown client locality, with a floor of 150 ms",
      data.warnings[#data.warnings].message
    )
    assert.same({ 8, "slower" }, { #data.queries, data.geometric_means[1].verdict })
  end)
end)

describe("an interleaved run", function()
  local SCENARIO = [[return { options = { sleep = 0 },
    queries = { { id = "nap", run = function(_, ctx)
      if ctx.options.sleep > 0 then require("benchbox.clock").sleep(0.02) end end } },
    variants = { { name = "quick" }, { name = "slow", options = { sleep = 1 } } } }]]

  it("prints the comparison and applies the gate, as compare does on its bundles", function()
    local dir <close> = shell.folder()
    dir:write("s.lua", SCENARIO)
    local result = dir:sh('"$BENCHBOX" s.lua --iterations 20 --fail-on-regression 10% -o out.json')
    assert.equal(3, result.status, result.stdout .. result.stderr)
    assert.matches("slow %(on SQLite.*against quick %(on SQLite.*Paired over 20 interleaved rounds", result.stdout)
    local again = dir:benchbox({ "compare", "out-quick.json", "out-slow.json" })
    assert.matches(again.stdout:match("  nap [^\n]*slower\n"), result.stdout, 1, true)
  end)

  it("refuses a bad limit before any work", function()
    local dir <close> = shell.folder()
    dir:write("s.lua", SCENARIO)
    local result = dir:sh('"$BENCHBOX" s.lua --fail-on-regression lots; echo $? *')
    assert.equal("2 s.lua\n", result.stdout)
    assert.matches("--fail-on-regression must be a percentage", result.stderr, 1, true)
  end)

  it("voids the verdict when a variant changes the answer", function()
    local dir <close> = shell.folder()
    dir:write(
      "s.lua",
      [[return { queries = { { id = "q", sql = "SELECT foreign_keys FROM pragma_foreign_keys" } }, variants = {
        { name = "off", session = function(db) db:execute("PRAGMA foreign_keys = 0") end },
        { name = "on", session = function(db) db:execute("PRAGMA foreign_keys = 1") end } } }]]
    )
    assert.matches("inconclusive: answers differ", dir:benchbox({ "s.lua", "--iterations", "4" }).stdout)
  end)
end)

describe("a bundle with odd values that is still valid #slow", function()
  local REPORTS = { "r.md", "r.html", "r.json", "r.csv", "r.html" }
  local ODD = { "text", 0, 1.5, 1e300, 5e-324, true, json.array({ 1, json.null, "x" }), sample.ABSENT }

  ---Calls back with each table and key, taking only the first item of a list.
  local function walk(value, visit)
    for _, key in ipairs(json.is_array(value) and { value[1] and 1 } or tables.sorted_keys(value)) do
      visit(value, key)
      if type(value[key]) == "table" and key ~= "histogram" then walk(value[key], visit) end
    end
  end

  for kind, words in pairs({
    serial = "s.sql --vs sqlite -o o.json --iterations 2",
    load = "s.sql --vs sqlite -o o.json --iterations 2 --requests 80",
    grouped = "day.lua -o o-a.json --series s.csv && cp o-a.json o-b.json",
  }) do
    it("is shown, compared and explored, as a " .. kind .. " run", function()
      local dir <close> = shell.folder()
      dir:write("s.sql", "SELECT 1;")
      dir:write("day.lua", require("spec.lua.report.day"))
      assert.equal(0, dir:sh('"$BENCHBOX" ' .. words).status)
      local first, raw = profile.of((reader.read(dir.path .. "/o-a.json"))), json.decode(dir:read("o-b.json"))
      local paint, tried = terminal.painter("stdout"), 0
      walk(raw, function(holder, key)
        local before = holder[key]
        for _, odd in ipairs(ODD) do
          if odd == sample.ABSENT then odd = nil end
          holder[key] = odd
          if (odd ~= nil or key ~= 1) and #bundle.validate(raw) == 0 then
            local result = reader.normalize(raw)
            local second = record.of(result).profile
            summary.render(result, paint)
            local comparisons = compare.sides({ { first, name = "A" }, { second, name = "B" } }, 0.1)
            assert(
              not render.table(comparisons, paint):find("%f[%w]nan%f[%W]") and json.encode(compare.data(comparisons))
            )
            local format = report.format_of(REPORTS[tried % #REPORTS + 1])
            format.render({ results = { result }, comparisons = {} })
            tried = tried + 1
          end
        end
        holder[key] = before
      end)
      assert.is_true(tried > 200)
    end)
  end
end)
