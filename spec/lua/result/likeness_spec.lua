local cohorts = require("benchbox.result.cohorts")
local crypto = require("benchbox.crypto")
local likeness = require("benchbox.result.likeness")
local reader = require("benchbox.result.read")
local run = require("spec.support.run")
local sample = require("spec.support.sample")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")

local RELEASE = shell.root .. "/spec/releases/0.1.0/"

local function with_digest(name, digest, recorded)
  local benchmark = { id = name, name = name, scale_factor = 1.0, scenario_digest = digest }
  benchmark.built_in, benchmark.main_digest = (recorded or {}).built_in, (recorded or {}).main_digest
  benchmark.index_design = (recorded or {}).index_design
  return likeness.of(reader.normalize(sample.bundle({ benchmark = benchmark })))
end

---The codes of the warnings between the first two bundles, and a letter for the cohort of each.
local function judge(...)
  local runs = tables.map({ ... }, function(bundle) return likeness.of(reader.normalize(bundle)) end)
  local codes, letters, count = tables.pluck(likeness.differences(runs[1], runs[2]), "code"), {}, 0
  cohorts.divide(tables.pluck(runs, "cohort"))
  local names = tables.map(runs, function(each)
    local id = each.cohort.cohort_id
    count = count + (letters[id] and 0 or 1)
    letters[id] = letters[id] or string.char(96 + count)
    return letters[id]
  end)
  return { table.concat(codes, " "), table.concat(names) }
end

local LOADING = [[
  local function rows(count) return function(index) if index <= count then return index end end end
  return {
    setup = function(db)
      db:execute("CREATE TABLE t (n integer)")
      db:load("t", rows(tonumber(os.getenv("ROWS") or 10)))
    end,
    queries = { { id = "q", run = function(db) db:load("t", rows(2)) end } },
  }]]

describe("likeness", function()
  -- When one fails, add the new digest to SAME_WORK in traits.lua, but only if the scenario still does the same work.
  for _, name in ipairs({ "link", "oltp", "tpcb", "tpch" }) do
    it("takes the built-in " .. name .. " for that of 0.1.0", function()
      local released = crypto.hex(crypto.sha256(shell.read(RELEASE .. "scenarios/" .. name .. ".lua"))):sub(1, 16)
      local current = run.passing(name, { "--scale", "0.01", "--phases", "teardown" }).benchmark
      current.index_design = name == "tpch" and "all" or nil -- The design that 0.1.0 loaded.
      local old, new = with_digest(name, released), with_digest(name, current.scenario_digest, current)
      assert.is_nil(old.cohort.workload)
      assert.same({}, likeness.differences(old, new))
      assert.same({ old.cohort, old.inputs }, { new.cohort, new.inputs })
    end)
  end

  for _, name in ipairs({ "tpcc", "tpch" }) do
    it("takes the built-in " .. name .. " for that of 0.2.0", function()
      local stored = run.read_bundle(("%s/spec/releases/0.2.0/stored/bundles/%s.json"):format(shell.root, name))
      local function scenario_of(benchmark)
        return with_digest(name, benchmark.scenario_digest, benchmark).traits.scenario
      end
      local current = run.passing(name, { "--phases", "teardown" })
      assert.same(scenario_of(stored.benchmark), scenario_of(current.benchmark))
    end)
  end

  it("tells any other text apart, and gives a user's scenario a cohort for each", function()
    assert.equal("scenario", likeness.differences(with_digest("tpch", "aa"), with_digest("tpch", "bb"))[1].code)
    assert.not_equal(with_digest("mine", "aa").cohort.cohort_id, with_digest("mine", "bb").cohort.cohort_id)
  end)

  it("does not take a copy of a built-in for the built-in, whatever its name", function()
    local dir <close> = shell.folder()
    dir:write("oltp.lua", (shell.read(shell.root .. "/scenarios/oltp.lua"):gsub("70,", "7,")))
    local function bundle_of(scenario)
      return run.inside(dir, scenario, { "--scale", "0.001", "--connections", "1", "--requests", "200" }).bundle
    end
    local own, copy = bundle_of("oltp"), bundle_of("./oltp.lua")
    assert.same({ true, false }, { own.benchmark.built_in, copy.benchmark.built_in })
    assert.same({ "scenario", "ab" }, judge(own, copy))
    copy.benchmark.built_in = nil
    assert.same({ "scenario", "ab" }, judge(own, copy))
  end)

  for scenario, main in pairs({
    ["./shop"] = 'return { queries = function() return { { id = "q", sql = require("part") } } end }',
    ["shop/main.lua"] = 'return { queries = { { id = "q", sql = require("part") } } }',
  }) do
    it("sees a change in a part of " .. scenario .. ", which a bundle of 0.1.0 knows nothing of", function()
      local dir <close> = shell.folder()
      dir:write(scenario:match(".*%.lua") or "shop/init.lua", main)
      local function bundle_of(sql)
        dir:write("shop/part.lua", ("return %q"):format(sql))
        return run.inside(dir, scenario).bundle
      end
      local first, second, again = bundle_of("SELECT 1"), bundle_of("SELECT 0 + 1"), bundle_of("SELECT 1")
      assert.same({ "scenario", "aba" }, judge(first, second, again))
      again.benchmark.built_in, again.benchmark.main_digest = nil, nil
      again.benchmark.scenario_digest = crypto.hex(crypto.sha256(main)):sub(1, 16)
      assert.same({ "", "aa" }, judge(first, again))
    end)
  end

  it("tells data apart by the rows that set-up loaded", function()
    local small, large = run.passing(LOADING), run.passing(LOADING, nil, { ROWS = "2000" })
    local longer, unstated = run.passing(LOADING, { "--iterations", "9" }), sample.copy(small)
    unstated.tables = nil
    assert.same({ "data", "aba" }, judge(small, large, longer))
    assert.same({ "", "aa" }, judge(small, unstated))
    assert.same({ "", "abc" }, judge(unstated, small, large))
  end)

  it("does not take the rows that earlier runs added for other data", function()
    local dir <close> = shell.folder()
    local arguments = { "-p", "sqlite:o.db", "--scale", "0.001", "--connections", "1", "--requests", "500" }
    local first, second = run.inside(dir, "oltp", arguments).bundle, run.inside(dir, "oltp", arguments).bundle
    assert.is_true(second.tables.events.rows > first.tables.events.rows)
    assert.same({ "", "aa" }, judge(first, second))
  end)

  it("warns of memory against disk", function()
    local memory, disk = run.passing(LOADING), run.passing(LOADING, { "-p", "sqlite:t.db" })
    assert.matches("storage", judge(memory, disk)[1])
    local function stored(storage) return sample.bundle({ ["platform.storage"] = storage }) end
    local heap = stored({ medium = "disk", table_engine = "heap" })
    assert.equal("storage", judge(heap, stored({ medium = "memory" }))[1])
    assert.equal("storage", judge(heap, stored({ table_engine = "columnar" }))[1])
    assert.same({ "", "aa" }, judge(heap, sample.bundle()))
  end)

  it("sets upstream's fetch modes, gateways and engines apart, which ours do not state", function()
    for path, choices in pairs({
      ["run.fetch_mode"] = { "arrow", "rows" },
      ["platform.gateway"] = { { name = "one", routed = true }, "two" },
      ["platform.execution_engine"] = { { requested = "streaming" }, { requested = "gpu" } },
    }) do
      local first, second = sample.bundle({ [path] = choices[1] }), sample.bundle({ [path] = choices[2] })
      assert.same({ "settings", "abca" }, judge(first, second, sample.bundle(), first))
      assert.equal("aa", judge(first, sample.bundle({ ["export.tool"] = "benchbox-c" }))[2])
    end
  end)

  it("finds one answer in a timestamptz under two time zones #postgres", function()
    local database <close> = require("spec.support.postgres").database()
    local scenario =
      [[return { queries = { { id = "q", sql = "SELECT t, ARRAY[t], to_json(t) FROM to_timestamp(1e9) t" } } }]]
    local digests = tables.map(
      { "UTC", "Asia/Kathmandu", "America/New_York" },
      function(zone)
        return run.passing(scenario, { "-p", database.url }, { PGTZ = zone }).phases.validation.queries[1].digest
      end
    )
    assert.same({ digests[1], digests[1], digests[1] }, digests)
  end)
end)

describe("text that becomes a pseudonym", function()
  local TEXT = [[return { options = { day = "2024-01-31" }, queries = { { id = "q", sql = "SELECT 1" } } }]]

  local function on_a_new_machine(...) return likeness.of(reader.normalize((run.passing(TEXT, { ... })))) end

  it("does not tell two machines' runs apart, if the scenario itself gives it", function()
    local first, second, other = on_a_new_machine(), on_a_new_machine(), on_a_new_machine("--set", "day=2025-01-01")
    assert.same(
      { {}, first.inputs, first.cohort },
      { likeness.differences(first, second), second.inputs, second.cohort }
    )
    assert.equal("scenario", likeness.differences(first, other)[1].code)
  end)

  it("is unknown beside the first release's text, as is a setting that it did not record", function()
    local bundle = run.passing(TEXT)
    local new = likeness.of(reader.normalize(bundle))
    bundle.benchmark.built_in, bundle.config.written_options, bundle.config.scenario_options.day =
      nil, nil, "2024-01-31"
    bundle.platform.raw_metadata.settings.page_size = nil
    assert.same({}, likeness.differences(likeness.of(reader.normalize(bundle)), new))
  end)
end)
