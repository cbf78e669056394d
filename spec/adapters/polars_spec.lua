local conformance = require("spec.support.conformance")
local manual = require("spec.support.manual")
local json = require("benchbox.json")
local server = require("spec.support.server")
local shell = require("spec.support.shell")

local function run(folder, scenario, arguments, env)
  folder:write("s.lua", scenario)
  local words = { "s.lua", "-p", "polars", "--warmup", "0", "--iterations", "1", "-o", "-", table.unpack(arguments) }
  local result = folder:benchbox(words, env)
  return result, json.decode(result.stdout)
end

describe("the Polars adapter #polars", function()
  local python = os.getenv("BENCHBOX_TEST_POLARS_PYTHON")
  local with_python = { "--platform-option", "python=" .. tostring(python) }

  it("runs the example of its page", function()
    local options =
      { replace = { ["pip install[^\n]*"] = "" }, variables = { BENCHBOX_POLARS_PYTHON = python }, small = true }
    assert.equal(1, manual.run("docs/platforms/polars.md", options))
  end)

  it("runs from a user's copy of its folder, with that copy's worker", function()
    local folder <close> = shell.folder()
    folder:write("one.sql", "SELECT 1")
    local result = folder:sh(
      [[cp -r "$ROOT/adapters/polars" copy
        { echo 'open("started", "w").close()'; cat "$ROOT/adapters/polars/worker.py"; } > copy/worker.py
        "$BENCHBOX" one.sql -p ./copy --platform-option "python=$PYTHON" -o - && test -f started]],
      { ROOT = shell.root, PYTHON = python }
    )
    assert.message(result.stderr).equal(0, result.status)
  end)

  it(
    "conforms",
    function() conformance.passes({ platform = "polars", options = { python = python } }, { "transactions" }) end
  )

  it(
    "keeps its paths private",
    function() conformance.keeps_secrets({ platform = "polars:zq7frames", options = { python = python } }) end
  )

  it("makes, fills and drops tables, refuses other writes, and leaves no files", function()
    local folder <close> = shell.folder()
    folder:sh("mkdir tmp")
    local result, bundle = run(
      folder,
      [[return { queries = { { id = "q", sql = "SELECT 1" } }, setup = function(db)
        local function class(sql) return select(2, db:try(sql)).class end
        db:execute("CREATE TABLE t (id INTEGER, at TIMESTAMP, ok BOOLEAN, x DOUBLE)")
        db:load("t", function(i) if i <= 2 then return i, "2020-01-02 03:04:05", true, 2 end end)
        db:load("T", function(i) if i == 1 then return 9 end end, { columns = { "ID" } })
        assert(db:execute("CREATE TABLE IF NOT EXISTS t (other INTEGER)") == 0)
        assert(db:execute("/* copy */ CREATE TABLE u AS SELECT * FROM t WHERE id > 1") == 2)
        assert(class("CREATE TABLE t (other INTEGER)") == "syntax")
        assert(class("-- all\nDELETE FROM t") == "unsupported")
        assert(not db:try("WITH w AS (SELECT 1) DELETE FROM t"))
        local rows = db:query("SELECT * FROM u ORDER BY id")
        assert(rows[1].at == "2020-01-02 03:04:05" and rows[1].ok == true and math.type(rows[1].x) == "float")
        assert(rows[2].id == 9 and rows[2].at == benchbox.null)
        assert(not pcall(db.load, db, "t", function(i) if i == 1 then return "nine", nil, nil, nil end end))
        assert(not pcall(db.load, db, "t", function(i) if i == 1 then return 1, nil, nil, nil, 5 end end))
        db:execute("DROP TABLE u")
        assert(class("SELECT * FROM u") == "syntax" and db:value("SELECT count(*) FROM t") == 3)
      end }]],
      { "--platform-option", "threads=1", table.unpack(with_python) },
      { TMPDIR = folder.path .. "/tmp" }
    )
    assert.message(result.stderr).equal(0, result.status)
    assert.equal("dataframe", bundle.config.mode)
    assert.equal("dataframe_process", bundle.environment.platform_runtime.runtime_type)
    assert.equal("2.2.0", bundle.platform.version)
    assert.equal(1, bundle.platform.raw_metadata.settings.threads)
    assert.same({ 1, "memory" }, { bundle.platform.compute.threads, bundle.platform.storage.medium })
    assert.equal("", folder:sh("ls tmp").stdout)
  end)

  it("says how to get Polars", function()
    local folder <close> = shell.folder()
    folder:write("hidden/polars.py", "raise ImportError('No module named polars')")
    local result = folder:benchbox({ "link", "-p", "polars", table.unpack(with_python) }, { PYTHONPATH = "hidden" })
    assert.equal(1, result.status)
    assert.matches("pip install polars", result.stderr)
  end)
end)

describe("another engine's worker", function()
  local WORKER = [[
    echo $$ >>pids
    read -r _
    sleep "${START:-0}"
    echo '{"protocol": 1, "engine": "Abacus", "version": "0.3"}'
    while read -r line; do
      case $line in
        *crash*) echo "a bead fell off" >&2; exit 7 ;;
        *babble*) echo "hello" ;;
        *hang*) echo >hanging; sleep 600 ;;
        *) echo '{"rows": 4, "ms": 0.25}' ;;
      esac
    done]]
  local with_worker = { "--platform-option", "command=exec sh worker.sh" }

  local function folder_with_worker()
    local folder = shell.folder()
    folder:write("worker.sh", WORKER)
    return folder
  end

  local function all_ended(folder)
    for pid in folder:read("pids"):gmatch("%d+") do
      local stat <close> = io.open("/proc/" .. pid .. "/stat")
      if stat and not (stat:read("a") or ") Z"):find("%) Z") then return false end
    end
    return true
  end

  it("is replaced after a crash, a stray line or a timeout, and its start is in no timing", function()
    local folder <close> = folder_with_worker()
    local result, bundle = run(
      folder,
      [[local queries = {}
      for i, sql in ipairs({ "first", "crash", "a", "babble", "b", "hang", "c" }) do queries[i] = { id = sql, sql = sql } end
      return { queries = queries }]],
      { "--timeout", "400ms", table.unpack(with_worker) },
      { START = "0.5" } -- Longer than the timeout, which a statement that included it would exceed.
    )
    assert.equal(1, result.status)
    local outcomes = {}
    for index, row in ipairs(bundle.queries) do
      outcomes[index] = row.rows or row.status
      assert.is_true((row.ms or 0) < 500)
    end
    assert.same({ 4, "FAILED", 4, "FAILED", 4, "FAILED", 4 }, outcomes)
    assert.matches("status 7.*a bead fell off", bundle.errors[1].message)
    assert.matches("not in the protocol: hello", bundle.errors[2].message)
    assert.equal("timeout", bundle.errors[3].type)
    assert.equal("Abacus 0.3", bundle.platform.version)
    assert.equal(0.25, bundle.phases.power_test.query_details[1].samples[1].server_ms)
    assert.is_true(all_ended(folder))
  end)

  for signal, status in pairs({ TERM = 143, KILL = 137 }) do
    it("does not outlive a run that gets SIG" .. signal, function()
      local folder <close> = folder_with_worker()
      folder:write("s.sql", "SELECT hang")
      local result = folder:sh([[
        "$BENCHBOX" s.sql -p polars --platform-option 'command=exec sh worker.sh' &
        until [ -e hanging ]; do sleep 0.01; done
        kill -]] .. signal .. " $!; wait $!")
      assert.equal(status, result.status)
      assert.is_true(server.wait_until(function() return all_ended(folder) end, 10))
    end)
  end
end)
