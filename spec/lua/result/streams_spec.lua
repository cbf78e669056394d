local bundle = require("benchbox.bundle")
local json = require("benchbox.json")
local run = require("spec.support.run")
local sample = require("spec.support.sample")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")

local ONE = [[return { queries = { { id = "one", sql = "SELECT 1", expect = { rows = 1 } } } }]]

-- Stream n runs the first query, and then one that gives n rows.
local STREAMS = [[return {
  queries = { { id = "a", sql = "SELECT 1", expect = { rows = 1 } }, { id = "b", sql = "SELECT 2" } },
  stream = function(ctx) return { { id = "a" }, { id = "b", sql = "VALUES (0)" .. (", (0)"):rep(ctx.stream - 1) } } end,
}]]

local function streams_of(written) return written.phases.throughput_test.stream_results end

local function rows_of_b(written)
  return tables.map(streams_of(written), function(stream) return stream.queries[2].rows end)
end

describe("stream_results", function()
  it("has each connection that sent a request, with how many", function()
    assert.same({
      { stream_id = 1, success = true, requests = 4 },
      { stream_id = 2, success = true, requests = 3 },
      { stream_id = 3, success = true, requests = 3 },
    }, streams_of(run.passing(ONE, { "--connections", "3", "--requests", "10" })))
    assert.equal(2, #streams_of(run.passing(ONE, { "--connections", "5", "--requests", "2" })))
  end)

  it("counts the last stage of every group, without the warm-up", function()
    local written = run.passing(
      [[return {
      queries = { { id = "a", sql = "SELECT 1" }, { id = "b", sql = "SELECT 2" } },
      load = { stages = { { connections = 5, requests = 50 }, { groups = {
        x = { queries = { "a" }, connections = 2, requests = 6 }, y = { queries = { "b" }, connections = 1, requests = 7 },
      } } } },
    }]],
      { "--warmup", "20ms" }
    )
    assert.same({ 3, 3, 7 }, tables.pluck(streams_of(written), "requests"))
  end)

  it("adds up the rounds of a comparison", function()
    local dir <close> = shell.folder()
    local result =
      run.sides(dir, ONE, { "--vs", "sqlite", "--connections", "2", "--requests", "40", "--iterations", "2" })
    assert.same({ 20, 20 }, tables.pluck(streams_of(result.bundles[2]), "requests"))
  end)

  it("fails the connection that had an error, unless it is allowed", function()
    local scenario = [[return { queries = { { id = "q", %s run = function(db, ctx)
      db:execute(ctx.connection == 2 and "SELEC" or "SELECT 1")
    end } } }]]
    local function successes(allowance)
      local result =
        run.scenario(scenario:format(allowance), { "--connections", "3", "--requests", "9", "--warmup", "0" })
      return tables.map(streams_of(result.bundle), function(stream) return tostring(stream.success) end)
    end
    assert.same({ "true", "false", "true" }, successes(""))
    assert.same({ "true", "true", "true" }, successes('allow_errors = { "syntax" },'))
  end)

  -- Connection 2 is lost in the warm-up, and is turned away until the measurement begins or for good.
  local function lost_in_warm_up(comes_back, ...)
    local dir <close> = shell.folder()
    dir:write(
      "flaky.lua",
      [[return { api = 1, name = "flaky", connect = function(_, context)
        local real = assert(benchbox.adapter("sqlite").connect({ path = ":memory:" }, context))
        return { execute = function(_, sql, ...)
          if sql == "LOSE" then return nil, { class = "connection", message = "gone" } end
          return real:execute(sql, ...)
        end }
      end }]]
    )
    local scenario = [[local was_lost
      return {
        session = function(_, ctx) assert(not was_lost or %s and io.open("measuring")) end,
        events = { { id = "mark", at = "0s", run = function() io.open("measuring", "w"):close() end } },
        queries = { { id = "q", run = function(db, ctx)
          local loses = ctx.connection == 2 and not was_lost
          was_lost = was_lost or loses
          db:execute(loses and "LOSE" or "SELECT 1")
        end } },
      }]]
    local flags = { "-p", "flaky.lua", "--connections", "2", "--warmup", "1s", ... }
    local written = run.inside(dir, scenario:format(comes_back), flags).bundle
    return streams_of(written)[2], run.stage(written)
  end

  it("has a connection that was lost in the warm-up, and came back #slow", function()
    local stream, stage = lost_in_warm_up(true, "--requests", "10")
    assert.same({ stream_id = 2, success = true, requests = 5 }, stream)
    assert.same({ 10, 1, 0 }, { stage.requests, stage.reconnects, stage.abandoned_connections })
  end)

  it("fails a connection that was lost in the warm-up for good #slow", function()
    local stream, stage = lost_in_warm_up(false, "--duration", "200ms")
    assert.same({ stream_id = 2, success = false, requests = 0 }, stream)
    assert.equal(1, stage.abandoned_connections)
  end)

  it("is absent from a test that was cut short #slow", function()
    local test = run.scenario(ONE, { "--duration", "60s", "--max-time", "2s" }).bundle.phases.throughput_test
    assert.not_equal("COMPLETED", test.status)
    assert.is_nil(test.stream_results)
  end)

  it("has the times of streams that ran once, which are those of the stage", function()
    local written = run.passing(STREAMS, { "--connections", "3" })
    assert.same({ 1, 2, 3 }, rows_of_b(written))
    assert.same({}, bundle.validate(written, { declared_only = true }))
    local sum_ms = 0
    for _, stream in ipairs(streams_of(written)) do
      sum_ms = sum_ms + stream.queries[1].ms + stream.queries[2].ms
    end
    assert.near(run.stage(written).histogram.sum_ns / 1e6, sum_ms, 1e-9)
  end)

  it("has no times where a query ran again", function()
    assert.is_nil(streams_of(run.passing(STREAMS, { "--requests", "4" }))[1].queries)
    local twice = STREAMS:gsub('{ id = "a" },', "%0 %0")
    assert.is_nil(streams_of(run.passing(twice, { "--connections", "1" }))[1].queries)
  end)

  it("numbers the streams of merged shards as ctx.stream does #slow", function()
    local dir <close> = shell.folder()
    dir:write("s.lua", (STREAMS:gsub('"SELECT 1",', '%0 before = function() require("benchbox.clock").sleep(1) end,')))
    local result = run.shards(dir, "s.lua", 2, { "--connections", "2" })
    assert.equal(0, result.status, result.stderr .. result.output)
    assert.same({ 1, 2, 3, 4 }, rows_of_b(result.bundle))
    assert.same({ 1, 2, 3, 4 }, tables.pluck(streams_of(result.bundle), "stream_id"))
  end)

  it("stays small at 500 connections #slow", function()
    local streams = streams_of(run.passing(STREAMS, { "--connections", "500" }))
    assert.equal(500, #streams)
    assert.is_true(#json.encode({ phases = { test = { streams = streams } } }) < 60000)
  end)
end)

describe("submitting a load test", function()
  it("packages each stream's own times as its rows, and the figures stay the same", function()
    local dir <close> = shell.folder()
    local written = run.inside(dir, STREAMS, { "--connections", "2" }).bundle
    assert.equal(0, dir:benchbox({ "submit", "out.json", "-o", "package", "--strict" }).status)
    local packaged = json.decode(dir:read("package/bundle/out.json"))
    assert.same({ 1, 1, 2, 2 }, tables.pluck(packaged.queries, "stream"))
    assert.equal(streams_of(written)[2].queries[2].ms, packaged.queries[4].ms)
    assert.same({ 2, 4 }, { packaged.run.streams, packaged.summary.queries.passed })
    local function shown(path) return (dir:benchbox({ "show", path }).stdout:gsub("Bundle [^\n]*", "")) end
    assert.equal(shown("out.json"), shown("package/bundle/out.json"))
  end)

  it("does not lose a query that no stream ran", function()
    local dir <close> = shell.folder()
    run.inside(dir, (STREAMS:gsub('{ id = "b", sql = "SELECT 2" }', '%0, { id = "c", sql = "SELECT 3" }')), {
      "--connections",
      "2",
    })
    local result = dir:benchbox({ "submit", "out.json" })
    assert.equal(1, result.status)
    assert.matches("queries[2]", result.stderr, 1, true)
  end)

  local function fine(id) return { stream_id = id, success = true } end

  local function rows_for(...)
    local rows = {}
    for _, stream in ipairs({ ... }) do
      for _, row in ipairs(sample.bundle().queries) do
        rows[#rows + 1] = tables.merge(row, { stream = stream })
      end
    end
    return rows
  end

  local function strict_problems(streams, rows, changes)
    local dir <close> = shell.folder()
    local value = sample.bundle({
      ["phases.throughput_test"] = { status = "COMPLETED", stream_results = streams },
      queries = rows,
    })
    local report = bundle.check_submissions({ dir:write("b.json", json.encode(sample.with(value, changes))) })[1]
    assert.same({}, report.problems)
    return table.concat(tables.pluck(report.strict_problems, "message"), "\n")
  end

  it("needs streams that succeeded, numbered from 1", function()
    local own = { ["benchmark.id"] = "mine" }
    assert.equal("", strict_problems({ fine(2), fine(1) }, nil, own))
    assert.matches("is needed", strict_problems(nil, nil, own))
    assert.matches("1 did not", strict_problems({ fine(1), { stream_id = 2, success = false } }, nil, own))
    for _, ids in ipairs({ { 0, 1 }, { 1, 3 }, { 1, 1 } }) do
      assert.matches("numbered from 1", strict_problems(tables.map(ids, fine), nil, own))
    end
  end)

  it("needs two whole streams of TPC-H", function()
    local two = { fine(1), fine(2) }
    assert.equal("", strict_problems(two, rows_for(0, 1, 2)))
    assert.matches("2 streams or more", strict_problems({ fine(1) }, rows_for(1)))
    assert.matches("each query of each stream", strict_problems(two, rows_for(0)))
    assert.matches("each query of each stream", strict_problems(two, rows_for(1, 2, 3)))
    assert.matches("each query of each stream", strict_problems(two, rows_for(1, 2), { ["queries.44.id"] = "1" }))
  end)
end)
