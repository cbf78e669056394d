local compare = require("benchbox.compare")
local json = require("benchbox.json")
local likeness = require("benchbox.result.likeness")
local made = require("spec.lua.compare.made")
local markdown = require("benchbox.report.markdown")
local matrix = require("benchbox.compare.matrix")
local matrix_forms = require("benchbox.compare.matrix_forms")
local reader = require("benchbox.result.read")
local render = require("benchbox.compare.render")
local report = require("benchbox.report")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")

local ONE = { { "q", made.steady(10) } }

local function plain(_, text) return text end

---Each side is its queries and the changes to its bundle.
local function line_up(...)
  return compare.line_up(
    tables.map(
      { ... },
      function(side) return { results = { reader.normalize(made.bundle(side[1] or ONE, side[2])) }, label = side.label } end
    )
  )
end

local function names(...)
  return tables.pluck(line_up(table.unpack(tables.map({ ... }, function(changes) return { ONE, changes } end))), "name")
end

local function options(given, declared, more)
  local changes = { ["config.platform_options"] = given, ["config.declared_options"] = { platform = declared or {} } }
  return tables.merge(changes, more)
end

local function sizes(indexes, more)
  local entry = { table = "t", bytes = 3000, index_bytes = 1000, indexes = indexes }
  return tables.merge({ ["execution.evidence"] = { sizes = { tables = { entry } } } }, more)
end

local function states(found, row) return tables.pluck(found.queries[row].cells, "state") end

describe("the sides' labels", function()
  it("are what differs, and no more than sets each apart", function()
    local function engine(name, version) return { ["platform.name"] = name, ["platform.version"] = version } end
    assert.same({ "A", "B" }, names({}, {}))
    assert.same({ "X 1.0", "Y", "X 2.0" }, names(engine("X", "1.0"), engine("Y", "3"), engine("X", "2.0 (Debian)")))
    assert.same({ "X (A)", "Y", "X (C)" }, names(engine("X", "1"), engine("Y", "1"), engine("X", "1")))
    assert.same({ "threads=default", "threads=4" }, names(options({ same = 1 }), options({ same = 1, threads = 4 })))
  end)

  it("hold no identifier, even of a private bundle", function()
    local declared = { host = { identifying = "host" }, account = { identifying = "account" } }
    local function side(word, number)
      local given = { host = word, account = number, port = number, role = word, address = "10.0.0." .. number }
      given.account_id, given.user = number, "100" .. number
      return options(given, declared, { ["export.anonymized"] = false })
    end
    assert.same({ "A", "B" }, names(side("alice", 1), side("bob", 2)))
  end)

  it("silence the warning of what they say, except for programs", function()
    local function side(memory, jit)
      return { ONE, { ["platform.raw_metadata"] = { settings = { a_mem = memory, jit = jit } } } }
    end
    local comparisons = compare.sides(line_up(side("4MB", "on"), side("9MB", "off")))
    local text, data = render.table(comparisons, plain), compare.data(comparisons)
    assert.matches("a_mem=9MB %(.* against a_mem=4MB .*settings differ: jit on against off%. ", text)
    assert.not_matches("4MB against 9MB", text)
    assert.same({ "B", "a_mem=9MB", "B" }, { data.sides[2].name, data.sides[2].label, data.queries[1].side })
    assert.matches(
      "a_mem 4MB against 9MB",
      tables.by(tables.map(data.warnings, function(own) return own.labelled and own end), "code").settings.message
    )
  end)

  it("stay text everywhere", function()
    local label = "=<b>100%s|`@x"
    local comparisons = compare.sides(line_up({ { ONE[1], { "more", { 1 } } } }, { label = label }), 0.1)
    local subject = { results = {}, comparisons = comparisons, matrix = matrix.of_comparisons(comparisons) }
    assert.matches(label .. " lacks: more.", render.table(comparisons, plain), 1, true)
    assert.not_matches("<b>", report.format_of("r.html").render(subject), 1, true)
    assert.matches("| =\\<b\\>100%s\\|\\`@&#8203;x |", report.format_of("r.md").render(subject), 1, true)
    assert.matches("\n'" .. label .. ",'" .. label .. ",query,q,", report.format_of("r.csv").render(subject), 1, true)
  end)
end)

describe("a comparison", function()
  it("puts each reason under its verdict", function()
    local compared = made.compare(made.run(ONE), made.run({ { "q", made.steady(90) } }))
    compared.queries[1].why, compared.why =
      { { code = "plan", message = "plan: <x>" } }, { { code = "wal", message = "more" } }
    assert.matches("slower\n +plan: <x>\n.*\nWhy +more\n", render.table({ compared }, plain))
    assert.matches("**slower**<br>plan: \\<x\\> |", markdown.of_page(render.page({ compared })), 1, true)
    assert.matches(">plan: &lt;x&gt;<", report.format_of("r.html").render({ results = {}, comparisons = { compared } }))
    local data = compare.data({ compared })
    assert.same(
      { compared.queries[1].why, { { side = "B", code = "wal", message = "more" } } },
      { data.queries[1].why, data.why }
    )
  end)

  it("gives a change of throughput as a percentage", function()
    local compared = made.compare(made.run(ONE), made.run(ONE))
    compared.queries[1] =
      { id = "all", unit = "per_s", a = 100, b = 277, ratio = 1 / 2.77, low = 1 / 3, high = 0.4, verdict = "faster" }
    assert.matches("277/s +%+177%% +%+150%% to %+200%% +faster", render.table({ compared }, plain))
    assert.same(
      { "-50%", "+1.2%", "0%", "-99.9%", "+1,900%" },
      tables.map({ 0.5, 1.012, 1, 1e-6, 20 }, units.format_change)
    )
  end)

  it("warns of another design on one engine, but not of an unknown one or another engine's", function()
    local indexed = made.run(ONE, sizes({ { name = "i", columns = { "a", "b" } } }))
    local function warning(changes) return made.compare(indexed, made.run(ONE, changes)).by_code.design end
    assert.equal("The physical designs differ: indexes of t (a, b) against none.", warning(sizes(json.array())))
    assert.is_nil(warning(sizes({ { name = "renamed", columns = { "a", "b" } } })))
    assert.is_nil(warning(sizes(nil)))
    assert.is_nil(warning({}))
    assert.is_nil(warning(sizes(json.array(), { ["platform.name"] = "Other" })))
    local function asked(given)
      return made.run(ONE, { ["benchmark.index_design"] = "all", ["config.scenario_options"] = given })
    end
    assert.same({}, likeness.differences(asked({ indexes = "all", x = 1 }), asked({ x = 1 })))
  end)
end)

describe("a matrix", function()
  local function queries(a, b, rows) return { { "a", a }, { "b", b, rows = rows } } end

  it("totals what all answered, and ranks no side that failed", function()
    local comparisons = compare.sides(
      line_up({ queries({ 10 }, { 900 }) }, { queries({ 20 }, { 800 }) }, { queries({ 1 }, { 1, "FAILED" }) })
    )
    local found = matrix.of_comparisons(comparisons)
    assert.same({ { 10, 20, 1 }, { "b" } }, { tables.pluck(found.columns, "total_ms"), found.left_out })
    local page = matrix_forms.page(found, comparisons)
    assert.matches(
      "b +900 ms +800 ms +failed\n.*against the best +1.00× +2.00× +unranked\n.* 1 of 2\n",
      page:text(plain)
    )
    assert.same(
      { 10, 20 },
      tables.map(page.blocks[2].panels[1].bars, function(bar) return bar.value and units.round(bar.value, 6) end)
    )
  end)

  it("gives no time to what is wrong, timed out, missing or unmeasured", function()
    local wrong = { ["phases.validation"] = { queries = { { id = "b", check = "failed" } } } }
    local late =
      { ["phases.power_test"] = { query_details = { { id = "b", samples = { { iter = 2, timed_out_ms = 2 } } } } } }
    local found = matrix.of(
      line_up(
        { queries({ 5 }, { 5 }) },
        { queries({ 5 }, { 1 }), wrong },
        { queries({ 5 }, { 1, "FAILED" }), late },
        { { { "a", { 5 } } } },
        { queries({ 5 }, { 0 }) }
      )
    )
    assert.same({ "ok", "wrong", "timed_out", "missing", "unmeasured" }, states(found, 2))
    assert.same({ 5 }, tables.pluck(found.queries[2].cells, "value"))
  end)

  it("marks the odd answer, or both of two", function()
    local right, odd = { queries({ 5 }, { 5 }) }, { queries({ 5 }, { 1 }, 7) }
    local found = matrix.of(line_up(odd, right, right))
    assert.same({ { "differs", "ok", "ok" }, { "b" } }, { states(found, 2), found.left_out })
    assert.is_nil(found.queries[2].cells[1].is_best)
    assert.same({ "differs", "differs" }, states(matrix.of(line_up(odd, right)), 2))
  end)

  it("keeps the others' totals when a side answered nothing, and crowns no cached run", function()
    local cached = { ["platform.compute"] = { result_cache_enabled = true } }
    local found = matrix.of(
      line_up({ queries({ 1 }, { 1 }), cached }, { queries({ "FAILED" }, { "FAILED" }) }, { queries({ 4 }, { 9 }) })
    )
    assert.same({ 2, 13 }, tables.pluck(found.columns, "total_ms"))
    assert.same({ false, false, true }, tables.pluck(found.columns, "is_complete"))
    assert.is_nil(found.queries[1].cells[1].is_best)
  end)

  it("gives no best metric to a side that failed a query", function()
    local function side(ms, score)
      return {
        queries({ 5 }, { ms }),
        { ["summary.metrics"] = { { name = "score", value = score, better = "higher" } } },
      }
    end
    local found = matrix.of(line_up(side(5, 10), side(5, 20), side("FAILED", 90)))
    assert.same({ false, true }, tables.pluck(found.metrics[1].cells, "is_best"))
    assert.equal("Query time, total of 1 of the 2 queries", matrix_forms.page(found, {}).blocks[2].panels[2].title)
  end)

  it("gives no best figure to a load test's side that had a wrong answer in its mix #slow", function()
    local dir <close> = shell.folder()
    dir:write(
      "s.lua",
      [[return { options = { n = 1 },
        variants = { { name = "a" }, { name = "b" }, { name = "c", options = { n = 2 } } },
        queries = function(ctx)
          return { { id = "q", sql = "SELECT " .. ctx.options.n, expect = { value = 1 } }, { id = "r", sql = "SELECT 0" } }
        end }]]
    )
    local result =
      dir:sh('"$BENCHBOX" s.lua --connections 1 --requests 400 --iterations 2 --warmup 0 -o out --report r.json')
    assert.equal(1, result.status, result.stderr)
    local found = json.decode(dir:read("r.json")).matrix
    assert.truthy(tables.find(found.sides[3].doubts, "wrong answers"))
    assert.equal("wrong", tables.by(found.queries, "id")["q p99"].cells[3].state)
    assert.matches("\n +in doubt [^\n]*wrong answers", result.stdout)
  end)

  it("gives the first load's time for reused data, and the size with indexes", function()
    local reused = sizes(nil, { ["phases.data_loading"] = { status = "SKIPPED", reused = true } })
    reused["execution.evidence"].first_load_ms = 700
    local loaded = { ["summary.data"] = { load_time_ms = 40 }, ["phases.indexing"] = { duration_ms = 2 } }
    local first = tables.merge(loaded, { ["execution.evidence"] = { first_load_ms = 42.4 } })
    local found = matrix.of(line_up({ ONE, reused }, { ONE, loaded }, { ONE, first }))
    assert.same(
      { { 700, 42, 42.4 }, { 4000 } },
      { tables.pluck(found.columns, "load_ms"), tables.pluck(found.columns, "bytes") }
    )
  end)

  it("marks a load time that went by INSERT, in every form", function()
    local dir <close> = shell.folder()
    for name, by_insert in pairs({ a = false, b = true }) do
      local phase = { status = "SUCCESS", duration_ms = 40, by_insert = by_insert or nil }
      local loaded = { ["summary.data"] = { load_time_ms = 40 }, ["phases.data_loading"] = phase }
      dir:write(name .. ".json", json.encode(made.bundle(ONE, loaded)))
    end
    local result = dir:sh('"$BENCHBOX" compare a.json b.json --matrix --report r.json --report r.csv --report r.html')
    assert.matches("load time +40.0 ms +40.0 ms, by INSERT\n", result.stdout)
    assert.same({ false, true }, tables.pluck(json.decode(dir:read("r.json")).matrix.sides, "load_by_insert"))
    assert.matches(",load,,ms,40[.0]*,\r?\n.*,load,,ms,40[.0]*,by_insert", dir:read("r.csv"))
    assert.equal(2, select(2, dir:read("r.html"):gsub(">40.0 ms, by INSERT<", "")))
  end)

  it("is printed by compare, which still gates each side and refuses another scale", function()
    local dir <close> = shell.folder()
    for name, ms in pairs({ a = 10, b = 10, c = 90 }) do
      dir:write(name .. ".json", json.encode(made.bundle({ { "q", made.steady(ms) } })))
    end
    dir:write("big.json", json.encode(made.bundle(ONE, { ["benchmark.scale_factor"] = 7 })))
    local result = dir:sh('"$BENCHBOX" compare ?.json --matrix --label x,y,z --fail-on-regression 50%')
    assert.equal(3, result.status, result.stderr)
    assert.matches("query +x +y +z\n +q +10.0 ms +10.0 ms +90.0 ms\n.*z against x: Failed", result.stdout)
    result = dir:sh('"$BENCHBOX" compare a.json big.json --matrix')
    assert.same({ 1, "Refused" }, { result.status, result.stdout:match("Refused") })
    assert.equal("2\n2\n", dir:sh('for l in x,y x,x,y; do "$BENCHBOX" compare ?.json --label $l; echo $?; done').stdout)
  end)

  it("ends a run of three sides, whose labels name its files", function()
    local dir <close> = shell.folder()
    dir:write("q.sql", "SELECT 1;")
    local result = dir:sh([["$BENCHBOX" q.sql --vs sqlite --vs sqlite --iterations 2 --label '../x,New,new' -o r.json \
      --report out/r.json && ls *.json]])
    assert.equal(0, result.status, result.stderr)
    assert.matches(
      "side by side\n\n +query +%.%./x +New +new\n.*\nr%-new_2.json\nr%-new_3.json\nr%-x.json\n$",
      result.stdout
    )
    assert.equal("new", json.decode(dir:read("out/r.json")).matrix.sides[3].name)
    assert.matches("New %(.* against %.%./x", dir:sh('"$BENCHBOX" compare r-*.json').stdout)
  end)
end)
