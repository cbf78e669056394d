local csv = require("benchbox.csv")
local json = require("benchbox.json")
local made = require("spec.lua.compare.made")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

local ALL = { "--report", "r.md", "--report", "r.json", "--report", "r.csv", "--report", "deep/r.html" }
local STAGES = [[return {
  load = { requests = 200, stages = { { connections = 1 }, { connections = 2 }, { connections = 3 } } },
  queries = { { id = "one", sql = "SELECT 1" } },
  thresholds = { one = { p99_ms = 1e5, min_throughput = 1e12 } },
}]]

local function has(text, part) assert(text:find(part, 1, true), ("no %q in:\n%s"):format(part, text)) end

local function lacks(text, part) assert(not text:find(part, 1, true), ("%q is in:\n%s"):format(part, text)) end

describe("tags", function()
  local TAGGED =
    [[return { tags = { branch = "main", build = 7, gone = "x" }, queries = { { id = 1, sql = "SELECT 1" } } }]]
  local COMMIT = "9fceb02d0ae598e95dc970b74767f19372d61af8"

  it("come from the scenario and --tag, which wins, and are shown", function()
    local bundle, result =
      run.passing(TAGGED, { "--tag", "branch=fix", "--tag", "commit=" .. COMMIT, "--tag", "gone=" })
    assert.same({ branch = "fix", build = "7", commit = COMMIT }, bundle.config.tags)
    has(result.stdout, "Tags       branch=fix; build=7; commit=" .. COMMIT)
  end)

  it("pass the privacy gate", function()
    local dir <close> = shell.folder()
    local typed = { "--tag", "token=hunter2abc", "--tag", "where=postgres://ann:s3cr3tpw@db.corp.example/x" }
    local result = run.inside(dir, TAGGED, table.move(ALL, 1, #ALL, #typed + 1, typed))
    assert.equal(0, result.status, result.stderr)
    for _, text in ipairs({ result.stdout, dir:read("out.json"), dir:read("r.md"), dir:read("r.json") }) do
      for _, private in ipairs({ "hunter2abc", "s3cr3tpw", "db.corp.example" }) do
        lacks(text, private)
      end
    end
  end)

  it("must be named plain values", function()
    for text, message in pairs({ ['{ "a" }'] = "each tag needs a name", ["{ a = {} }"] = "the tag 'a' must be" }) do
      local result = run.scenario(("return { tags = %s, queries = { { id = 1, sql = 'SELECT 1' } } }"):format(text))
      assert.equal(2, result.status)
      has(result.stderr, message)
    end
  end)

  it("never make runs differ", function()
    local function tagged(value) return made.run({ { "q", made.steady(10) } }, { ["config.tags"] = value }) end
    local a, b = tagged({ commit = "a" }), tagged({ commit = "b" })
    assert.same({}, made.compare(a, b).warnings)
    assert.equal(a.cohort.cohort_id, b.cohort.cohort_id)
    assert.is_nil(tagged({ "another", "tool's" }).tags)
  end)

  it("of all shards reach the merged bundle, and each shard has its own report #slow", function()
    local dir <close> = shell.folder()
    dir:write("s.lua", TAGGED)
    local merged = run.shards(
      dir,
      "s.lua",
      2,
      function(index) return { "--duration", "0.5s", "--tag", "rack=r" .. index, "--report", "r.md" } end
    )
    assert.same({ branch = "main", build = "7", gone = "x", rack = "r1, r2" }, merged.bundle.config.tags)
    has(dir:read("r-shard_2.md"), "rack=r2")
    assert.equal(0, dir:benchbox({ "merge", "shards", "-o", "out.json", "--report", "r.md" }).status)
    has(dir:read("r.md"), "rack=r1, r2")
  end)
end)

describe("--report", function()
  it("gives a run's figures and thresholds in each format, and show gives the same", function()
    local dir <close> = shell.folder()
    local result = run.inside(dir, STAGES, ALL)
    assert.equal(3, result.status, result.stderr)
    local markdown, data, stage = dir:read("r.md"), json.decode(dir:read("r.json")), run.stage(result.bundle, 2)
    has(markdown, "**Failed: 3 of 6 thresholds met.**")
    assert.matches("| stage 2, one p99\\_ms | [%d.]+ | 100000 | %*%*met%*%* |", markdown)
    assert.equal("failed", data.outcome)
    assert.equal(stage.latency_ms.p99, data.results[1].stages[2].all.p99_ms)
    local rows = csv.rows((dir:read("r.csv"):gsub("[^,\n]+", '"%0"')))
    assert.same({ "2", "one", "200" }, { rows[4][2], rows[4][5], rows[4][9] })
    assert.equal(stage.latency_ms.max, tonumber(rows[4][#rows[4]]))
    local page = dir:read("deep/r.html")
    assert.equal(3, select(2, page:gsub("<circle", "")))
    for _, outside in ipairs({ "<script", "src=", "href=", "url(", "@import" }) do
      lacks(page, outside)
    end
    assert.equal(0, dir:benchbox({ "show", "out.json", table.unpack(ALL) }).status)
    assert.same({ markdown, page }, { dir:read("r.md"), dir:read("deep/r.html") })
  end)

  it("leads with the gate in a comparison", function()
    local dir <close> = shell.folder()
    dir:write("a.json", json.encode(made.bundle({ { "q", made.steady(10) } }, { ["config.tags"] = { commit = "a1" } })))
    dir:write("b.json", json.encode(made.bundle({ { "q", made.steady(30) } })))
    local words = { "compare", "a.json", "b.json", "--fail-on-regression", "10%", "--csv", table.unpack(ALL) }
    local result = dir:benchbox(words)
    assert.equal(3, result.status)
    has(dir:read("r.md"), "**Failed: the 10% gate on B against A: failed.**")
    has(dir:read("r.md"), "- **Tags:** A: commit=a1")
    has(dir:read("deep/r.html"), "Failed. Slower by more than 10%: q")
    assert.equal(result.stdout, dir:read("r.csv"))
    assert.equal("failed", json.decode(dir:read("r.json")).comparison.gates[1].status)
  end)

  it("holds the comparison and each side of an interleaved run", function()
    local dir <close> = shell.folder()
    local scenario = "return { queries = { { id = 'q', sql = 'SELECT 1' } } }"
    assert.equal(0, run.sides(dir, scenario, { "--vs", "sqlite", "--iterations", "4", table.unpack(ALL) }).status)
    assert.equal(3, select(2, dir:read("r.md"):gsub("### ", "")))
    local data = json.decode(dir:read("r.json"))
    assert.same({ "A", "B", "q" }, { data.results[1].side, data.results[2].side, data.comparison.queries[1].id })
  end)

  it("never calls a failed run passed", function()
    local dir <close> = shell.folder()
    local scenario = [[return { thresholds = { a = { max_ms = 1e5 } },
      queries = { { id = "a", sql = "SELECT 1" }, { id = "b", sql = "SELECT nothing" } } }]]
    assert.equal(1, run.inside(dir, scenario).status)
    dir:benchbox({ "show", "out.json", "--report", "r.md" })
    has(dir:read("r.md"), "**Failed: the run failed; 1 of 1 threshold met.**")
  end)

  it("keeps users' text as text", function()
    local dir <close> = shell.folder()
    local id = "=1|<img src=x>*a* @ann"
    local changes = { ["benchmark.name"] = "</title><b>", ["config.tags"] = { note = "[x](y)\n# h" } }
    dir:write("a.json", json.encode(made.bundle({ { id, made.steady(10) } }, changes)))
    assert.equal(0, dir:benchbox({ "show", "a.json", table.unpack(ALL) }).status)
    has(dir:read("r.md"), [[| =1\|\<img src=x\>\*a\* @&#8203;ann |]])
    has(dir:read("r.md"), [[note=\[x\](y) #&#8203; h]])
    has(dir:read("deep/r.html"), "=1|&lt;img src=x&gt;")
    lacks(dir:read("deep/r.html"), "<b>")
    has(dir:read("r.csv"), ",'" .. id .. ",")
    assert.equal(id, json.decode(dir:read("r.json")).results[1].stages[1].queries[1].id)
  end)

  it("is checked before any work, and replaces nothing but a report", function()
    local dir <close> = shell.folder()
    local scenario = [[return { setup = function() io.open("worked", "w"):close() end,
      queries = { { id = 1, sql = "SELECT 1" } } }]]
    local cases = { ["r.txt"] = "must end in", ["./out.json"] = "would both write", ["mine.md/r.md"] = "mine.md" }
    for _, name in ipairs({ "mine.md", "mine.csv", "mine.html", "mine.json" }) do
      cases[name] = dir:write(name, '{"mine": 1}') and "is not a report"
    end
    for path, message in pairs(cases) do
      local result = run.inside(dir, scenario, { "--report", path })
      assert.equal(2, result.status, path)
      has(result.stderr, message)
    end
    assert.is_nil(io.open(dir.path .. "/worked"))
    assert.equal('{"mine": 1}', dir:read("mine.json"))
  end)
end)

describe("a run with several stages", function()
  it("ends with a row for each, and a chart", function()
    local text = run.scenario(STAGES).stdout
    for number = 1, 3 do
      assert.matches(("\n  %d +%d +%%- +[%%d,]+ [^\n]* missed a threshold"):format(number, number), text)
    end
    local drawn = {}
    for row in text:match("p99 against throughput.-\n(.-)└"):gmatch("\226\148[\130\164]([^\n]*)") do
      for label in row:gmatch("%d") do
        drawn[tonumber(label)] = true
      end
    end
    assert.same({ true, true, true }, drawn)
  end)

  it(
    "has neither if it has one stage",
    function()
      lacks(
        run.scenario("return { queries = { { id = 1, sql = 'SELECT 1' } } }", { "--requests", "9" }).stdout,
        "stage"
      )
    end
  )
end)
