local gate = require("benchbox.bundle")
local postgres = require("spec.support.postgres")
local relay = require("spec.support.relay")
local run = require("spec.support.run")
local server = require("spec.support.server")
local shell = require("spec.support.shell")

---Says when it reaches the phase that --set at=... names, and waits there for the file `go`.
local PAUSING = [[
  local paused
  local function reach(db, ctx, phase)
    if ctx.options.at == phase and not paused then
      paused = true
      print("reached")
      repeat require("benchbox.clock").sleep(0.01) until io.open("go")
    end
  end
  local function step(phase) return function(db, ctx) reach(db, ctx, phase) db:execute("SELECT 1") end end
  return {
    options = { at = "" },
    session = function(db) db:execute("SET application_name = 'restored'") end,
    setup = function(db, ctx)
      step("setup")(db, ctx)
      db:execute("CREATE TABLE t (x text)")
      db:load("t", function(i) reach(db, ctx, "load") if i < 5 then return "x" end end)
    end,
    queries = { { id = "q", run = function(db, ctx)
      if ctx.iteration == 2 then reach(db, ctx, "run") end
      assert(db:value("SHOW application_name") == "restored")
    end } },
    probe = { run = step("probe"), timeout = "20s" },
    teardown = step("teardown"),
  }]]

local function disturb(url, phase, action, ...)
  local job <close> =
    run.start(PAUSING:gsub('"20s"', phase == "probe" and '"2s"' or "%0"), { "-p", url, "--set", "at=" .. phase, ... })
  job:await("reached")
  action()
  job.dir:write("go", "")
  local result = job:finish()
  assert.same({}, gate.validate(result.bundle), result.output)
  return result
end

local MEASURED = { setup = 0, load = 0, run = 1, probe = 3, teardown = 3 }

for phase, measured in pairs(MEASURED) do
  describe("in the phase " .. phase .. " #postgres", function()
    it("a silent server cannot hang the run, and what was measured is kept #slow", function()
      local db <close> = postgres.database()
      local link <close> = relay.start(db.port)
      local result = disturb(db:url_at(link.port), phase, function() link:silence() end, "--timeout", "2s")
      assert.equal(1, result.status, result.output)
      assert.equal(measured, result.bundle.summary.queries.passed)
    end)

    it("a restarted server costs only the step that it broke #slow", function()
      local db <close> = postgres.private_server()
      local result = disturb(db.url, phase, function()
        db:stop()
        db:start()
      end)
      assert.equal(phase == "probe" and 0 or 1, result.status, result.output)
      assert.equal(phase == "run" and 2 or measured, result.bundle.summary.queries.passed)
    end)

    it("a killed server fails the run, and what was measured is kept #slow", function()
      local db <close> = postgres.private_server()
      local result = disturb(db.url, phase, function() db:kill() end)
      assert.equal(1, result.status, result.output)
      assert.equal(measured, result.bundle.summary.queries.passed)
    end)
  end)
end

describe("a lost connection #postgres", function()
  it("is made again with its session, and only the request that it broke fails", function()
    local db <close> = postgres.database()
    local link <close> = relay.start(db.port)
    local result = disturb(db:url_at(link.port), "run", function() link:cut() end)
    assert.same({ total = 3, passed = 2, failed = 1 }, result.bundle.summary.queries)
    assert.same({ "connection", 1 }, { result.bundle.errors[1].type, result.bundle.phases.power_test.reconnects })
  end)

  it("during the probe does not fail the run", function()
    local db <close> = postgres.database()
    local link <close> = relay.start(db.port)
    local result = disturb(db:url_at(link.port), "probe", function() link:cut() end)
    assert.equal(0, result.status, result.output)
    assert.equal("ConnectionError", result.bundle.environment.client_link.collection_error_class)
  end)

  it("under load outlasts a restart, prepares again, and never replays a write #threads", function()
    local db <close> = postgres.private_server()
    db:psql("CREATE TABLE t (k bigint)")
    local job <close> = run.start(
      [[return { warmup = 0, load = { connections = 4, duration = "1h", prepared = true },
        teardown = function(db) db:execute("CREATE TABLE torn_down ()") end,
        queries = { { id = "q", sql = "INSERT INTO t VALUES (?)", params = function(ctx) return ctx:unique() end } } }]],
      { "-p", db.url }
    )
    local function await_writers()
      local sql = "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'INSERT%'"
      assert.truthy(server.wait_until(function() return db:psql(sql) == "4" end, 30))
    end
    await_writers()
    db:stop()
    db:start()
    await_writers()
    job:signal("INT")
    local stage = run.stage(job:finish().bundle)
    assert.same({ 4, "torn_down" }, { stage.reconnects, db:psql("SELECT to_regclass('torn_down')") })
    assert.same({ { class = "connection", count = 4 } }, stage.failures)
    assert.equal(
      "t",
      db:psql(
        ("SELECT count(*) = count(DISTINCT k) AND count(*) BETWEEN %d AND %d FROM t"):format(
          stage.requests,
          stage.requests + 8
        )
      )
    )
  end)
end)

describe("a server that never answers #postgres", function()
  it("cannot hang connecting", function()
    local db <close> = postgres.database()
    local link <close> = relay.start(db.port)
    link:silence()
    local result = run.scenario("link", { "-p", db:url_at(link.port), "--platform-option", "connect_timeout=300ms" })
    assert.equal(1, result.status)
    assert.matches("cannot connect to PostgreSQL: the server did not answer in time", result.stderr)
  end)
end)

describe("the machine's own faults", function()
  local QUICK = "return { queries = { { id = 'q', sql = 'SELECT 1' } } }"

  local function assert_rescued(result)
    local path = result.stderr:match("saved[^/]*(/%S+%.json)")
    assert.equal(3, assert(run.read_bundle(assert(path, result.stderr))).summary.queries.passed)
    assert.equal(tonumber("600", 8), require("benchbox.fs").stat(path).mode)
  end

  it("a full disk loses no measurement", function()
    local dir <close> = shell.folder()
    dir:write("s.lua", QUICK)
    local result = dir:benchbox({ "s.lua", "-o", "/dev/full" })
    assert.equal(1, result.status)
    assert_rescued(result)
  end)

  it("a closed pipe loses no measurement", function()
    local dir <close> = shell.folder()
    dir:write("s.lua", "repeat require('benchbox.clock').sleep(0.01) until io.open('closed') " .. QUICK)
    local result = dir:sh([[set -o pipefail; "$BENCHBOX" s.lua -o - | { exec <&-; touch closed; }]])
    assert.equal(1, result.status)
    assert_rescued(result)
  end)

  it("a missing or read-only home folder does not stop a run", function()
    for _, home in ipairs({ "/dev/null/nowhere", "/proc", "" }) do
      assert.is_true(run.passing(QUICK, {}, { HOME = home }).export.anonymized)
    end
  end)

  it("SIGKILL during a write leaves the old bundle or the new one", function()
    local text = [[local padded = %q .. (" "):rep(1 << 23)
      while true do assert(require("benchbox.bundle").write_file("out.json", padded)) print("written") end]]
    local job <close> = run.start(text:format(shell.read("spec/releases/0.1.0/stored/bundles/postgres.json")))
    job:await("written")
    job:signal("KILL")
    assert.same({}, gate.validate(job:finish().bundle))
    assert.is_true(#job.dir:read("out.json") > 1 << 23)
  end)

  it("a German locale puts no decimal comma anywhere #locale", function()
    local dir <close> = shell.folder()
    local german = { LOCPATH = dir.path, LC_ALL = "de_DE.UTF-8" }
    dir:sh("localedef -i de_DE -f UTF-8 ./de_DE.UTF-8")
    assert.equal("1,5", dir:sh("env printf %.1f 1,5", german).stdout)
    local text = [[os.setlocale("") os.setlocale("de_DE.UTF-8")
      return { setup = function(db)
          db:execute("CREATE TABLE t (x REAL)") db:load("t", function(i) if i == 1 then return 1.5 end end) end,
        queries = { { id = "q", sql = "SELECT x + " .. 0.25 .. " FROM t", expect = { values = { { 1.75 } } } } } }]]
    local result = run.inside(dir, text, { "--scale", "0.5" }, german)
    assert.same({ "passed", 0.5 }, { result.bundle.summary.validation, result.bundle.benchmark.scale_factor })
    assert.is_nil(result.stdout:find("%d,%d"))
  end)

  it("two runs at once in one folder leave two bundles", function()
    local dir <close> = shell.folder()
    dir:write("s.lua", QUICK)
    local result = dir:sh(
      [["$BENCHBOX" s.lua >/dev/null & "$BENCHBOX" s.lua >/dev/null; wait; "$BENCHBOX" validate results/* >/dev/null && ls -A results | wc -l]]
    )
    assert.equal("2\n", result.stdout, result.stderr)
  end)
end)
