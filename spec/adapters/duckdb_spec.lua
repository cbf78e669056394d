local clock = require("benchbox.clock")
local conformance = require("spec.support.conformance")
local manual = require("spec.support.manual")
local connection = require("benchbox.connection")
local json = require("benchbox.json")
local null = require("benchbox.system").null
local shell = require("spec.support.shell")

local function library(major) return os.getenv("BENCHBOX_TEST_DUCKDB_" .. major) end

local function variables(major)
  return { BENCHBOX_DUCKDB_LIBRARY = library(major), BENCHBOX_DUCKDB_INSTALL_EXTENSIONS = "false" }
end

---A copy that does not export the functions that match, whose names end in "ng". "oF" has the same GNU hash, so the
---library still finds them itself.
local function library_without(major, pattern, folder)
  local copy = folder.path .. "/libduckdb.so"
  local command = [[LC_ALL=C sed -z 's/^\(%s\)ng$/\1oF/' "$ORIGINAL" >"$COPY" && ! cmp -s "$ORIGINAL" "$COPY"]]
  assert.equal(0, folder:sh(command:format(pattern:sub(1, -3)), { ORIGINAL = library(major), COPY = copy }).status)
  return copy
end

local function first_row(db, sql, ...)
  local first
  local count, problem = db:execute(sql, table.pack(...), function(row) first = first or row end)
  assert(count, not count and problem.message)
  return first
end

-- An expression, and what it reads as.
local VALUES = {
  { "(-128)::TINYINT", -128 },
  { "65535::USMALLINT", 65535 },
  { "4294967295::UINTEGER", 4294967295 },
  { "18446744073709551615::UBIGINT", "18446744073709551615" },
  { "(-5)::HUGEINT", -5 },
  { "'-170141183460469231731687303715884105728'::HUGEINT", "-170141183460469231731687303715884105728" },
  { "7::UHUGEINT", 7 },
  { "'340282366920938463463374607431768211455'::UHUGEINT", "340282366920938463463374607431768211455" },
  { "0.1::FLOAT", 0.1 },
  { "'inf'::DOUBLE", math.huge },
  { "(-0.5)::DECIMAL(4,3)", "-0.500" },
  { "12::DECIMAL(9,0)", "12" },
  { "'-0.00000000000000000000000000000000000001'::DECIMAL(38,38)", "-0.00000000000000000000000000000000000001" },
  { "'twelve bytes'", "twelve bytes" },
  { "'thirteen byte'", "thirteen byte" },
  { "'\\x00\\xFF'::BLOB", "\0\255" },
  { "DATE 'infinity'", "infinity" },
  { "TIME '01:02:03.5'", "01:02:03.5" },
  { "TIMETZ '01:02:03+02'", "01:02:03+02" },
  { "TIMESTAMP '1969-12-31 23:59:59.25'", "1969-12-31 23:59:59.25" },
  { "TIMESTAMP_S '2020-01-02 03:04:05'", "2020-01-02 03:04:05" },
  { "TIMESTAMP_MS '2020-01-02 03:04:05.006'", "2020-01-02 03:04:05.006" },
  { "TIMESTAMP_NS '2020-01-02 03:04:05.123456789'", "2020-01-02 03:04:05.123456789" },
  { "TIMESTAMPTZ '2020-01-02 03:04:05+01'", "2020-01-02 02:04:05+00" },
  { "INTERVAL 14 MONTH + INTERVAL 90 SECOND", "1 year 2 months 00:01:30" },
  { "'f0e1d2c3-0000-4000-8000-0123456789ab'::UUID", "f0e1d2c3-0000-4000-8000-0123456789ab" },
  { "'b'::ENUM('a', 'b')", "b" },
  { "'10110'::BIT", "10110" },
  { "[[1, NULL], [], [3]]", "[[1, NULL], [], [3]]" },
  { "[0.1, 2]::DOUBLE[2]", "[0.1, 2]" },
  { "{a: 'it''s', b: [true]}", "{a: 'it''s', b: [true]}" },
  { "MAP {'k': DATE '2020-01-02'}", "{'k': 2020-01-02}" },
  { "union_value(n := 2)::UNION(s VARCHAR, n INTEGER)", "2" },
  { "NULL", null },
  { "NULL::INTEGER[]", null },
}

describe("DuckDB without its library", function()
  it("says how to get it", function()
    local folder <close> = shell.folder()
    for path, reason in pairs({ ["./libnone.so"] = "No such file", ["libz.so.1"] = "is not DuckDB" }) do
      local result = folder:benchbox({ "tpch", "-p", "duckdb", "--platform-option", "library=" .. path })
      assert.equal(1, result.status)
      assert.matches(reason .. ".*duckdb.org/install.*library=PATH", result.stderr)
    end
  end)
end)

for major, platform in ipairs({ "duckdb", "duckdb:checks.db" }) do
  describe(("DuckDB %d #duckdb"):format(major), function()
    local function open(path)
      local settings = { library = library(major), path = path, autoinstall_known_extensions = "false" }
      return assert(connection.open("duckdb", settings))
    end

    it("conforms", function() conformance.passes({ platform = platform, env = variables(major) }) end)

    it("runs the example of its page", function()
      local before = ("mkdir new; ln -s %s libduckdb.so; ln -s %s new/libduckdb.so"):format(library(major), library(2))
      assert.equal(1, manual.run("docs/platforms/duckdb.md", { before = before, small = true }))
    end)

    it("reads every common type, in any row", function()
      local db <close> = open()
      for _, case in ipairs(VALUES) do
        local rows = {}
        local sql = ("SELECT %s FROM range(3)"):format(case[1])
        assert(db:execute(sql, nil, function(row) rows[#rows + 1] = row[1] end))
        assert.message(case[1] .. " gave " .. tostring(rows[3])).same({ case[2], case[2], case[2] }, rows)
      end
      assert.same({ "a\0b", "\255" }, first_row(db, "SELECT ?, ?", "a\0b", "\255"))
      assert.equal("unsupported", select(2, db:execute("SELECT 1::BIGNUM", nil, function() end)).class)
    end)

    it("counts changed rows, and runs several statements", function()
      local db <close> = open()
      assert.equal(0, db:execute("CREATE TABLE t (n INTEGER PRIMARY KEY); -- done"))
      assert.equal(3, db:execute("INSERT INTO t VALUES (?); INSERT INTO t VALUES (?), (3)", { 1, 2 }))
      assert.equal(2, db:execute("UPDATE t SET n = n + 10 WHERE n > 1"))
      assert.equal(1, db:execute("PIVOT t ON n USING count(*)"))
      assert.equal("constraint", select(2, db:execute("INSERT INTO t VALUES (1)")).class)
      assert.equal("syntax", select(2, db:execute("SELECT ?")).class)
    end)

    it("fails when an error or the deadline comes after the first rows", function()
      local db <close> = open()
      local late = "SELECT CAST(CASE WHEN i < 3000000 THEN '1' ELSE 'x' END AS INTEGER) FROM range(3000001) t(i)"
      assert.is_nil((db:execute(late)))
      -- DuckDB 1 now and then reports the late error of another thread as an interrupt.
      assert(db:execute("SET threads = 1"))
      assert.equal("data", select(2, db:execute(late)).class)
      assert(db:execute("RESET threads"))
      local endless = "SELECT * FROM range(1000000000000000)"
      assert.equal("timeout", select(2, clock.within(0.1, db.execute, db, endless)).class)
      assert.error_matches(function()
        db:execute(endless, nil, function() error("enough") end)
      end, "enough")
      assert.same({ 1 }, first_row(db, "SELECT 1"))
    end)

    it("knows its transaction's state, and shares a file however it is spelt", function()
      local folder <close> = shell.folder()
      local one <close> = open(folder.path .. "/a.db")
      local two <close> = open(folder.path .. "/./a.db")
      assert(one:execute("CREATE TABLE t (n INTEGER PRIMARY KEY, m INTEGER); INSERT INTO t VALUES (1, 0)"))
      assert(one:execute("BEGIN; UPDATE t SET m = 1; INSERT INTO t VALUES (2, 0)"))
      assert(two:execute("BEGIN"))
      assert.is_nil(two:execute("SELEC"))
      assert.equal(two:execute("SELECT 1") and "transaction" or "failed", two:state())
      assert(two:execute("ROLLBACK; BEGIN"))
      assert.equal("serialization", select(2, two:execute("UPDATE t SET m = 2")).class)
      assert.equal("failed", two:state())
      assert(two:execute("ROLLBACK"))
      assert(two:execute("INSERT INTO t VALUES (2, 0)"))
      assert.equal("transaction", one:state())
      assert.equal("constraint", select(2, one:execute("COMMIT")).class)
      assert.same({ "idle", "idle" }, { one:state(), two:state() })
    end)

    it("streams a 1 GB result in under 300 MB, with no duckdb_execute_prepared_streaming", function()
      local folder <close> = shell.folder()
      folder:write(
        "big.lua",
        [[return { queries = { { id = "big", sql = "SELECT repeat('x', 1000) || i FROM range(1000000) t(i)" } },
          teardown = function() print(io.open("/proc/self/status"):read("a"):match("VmHWM:%s*%d+")) end }]]
      )
      local words = { "big.lua", "-p", "duckdb", "--platform-option", "threads=2", "--warmup", "0", "-o", "-" }
      local env = variables(major)
      env.BENCHBOX_DUCKDB_LIBRARY = library_without(major, "duckdb_execute_prepared_streaming", folder)
      local result = folder:benchbox({ "--iterations", "1", table.unpack(words) }, env)
      assert.message(result.stderr).equal(0, result.status)
      assert.equal(1000000, json.decode(result.stdout).queries[1].rows)
      if not os.getenv("BENCHBOX_SANITIZE") then
        assert.is_true(tonumber(result.stderr:match("VmHWM:%s*(%d+)")) < 300000)
      end
    end)

    it("counts, fails and times out alike on a library that cannot stream", function()
      local folder <close> = shell.folder()
      local path = library_without(major, "duckdb_[a-z_]*_streaming", folder)
      local db <close> = assert(connection.open("duckdb", { library = path, autoinstall_known_extensions = "false" }))
      assert.equal(100000, db:execute("SELECT * FROM range(?)", { 100000 }))
      local late, seen = "SELECT CAST(if(i < 3000000, '1', 'x') AS INTEGER) FROM range(3000001) t(i)", 0
      assert.same({ "data", 0 }, { select(2, db:execute(late, nil, function() seen = seen + 1 end)).class, seen })
      local endless = "SELECT sum(hash(i)) FROM range(1000000000000000) t(i)"
      assert.equal("timeout", select(2, clock.within(0.1, db.execute, db, endless)).class)
      assert(db:execute("BEGIN"))
      assert.error_matches(function()
        db:execute("SELECT * FROM range(5000)", nil, function() error("enough") end)
      end, "enough")
      assert.same({ { 1 }, "transaction" }, { first_row(db, "SELECT 1"), db:state() })
    end)

    it("loads many lines of quoted line breaks, lone NULLs and a long value; and nothing of a bad load", function()
      local folder <close> = shell.folder()
      folder:write(
        "load.lua",
        [[return { queries = { { id = "q", sql = "SELECT 1" } }, setup = function(db)
          db:execute("CREATE TABLE t (n INTEGER, body TEXT); CREATE TABLE lone (body TEXT)")
          local body = ('7,"x"\n8,\n'):rep(40)
          db:load("t", function(i) if i <= 100000 then return i, body end end)
          assert(db:value("SELECT count(DISTINCT n) FROM t WHERE body = ?", body) == 100000)
          db:load("lone", function(i) if i <= 4 then return i == 2 and ("y"):rep(3000000) or benchbox.null end end)
          assert(db:value("SELECT count(*) FROM lone WHERE body IS NULL") == 3)
          assert(not pcall(db.load, db, "t", function(i) if i <= 2 then return i == 1 and 0 or "two", "" end end))
          assert(db:state() == "idle" and db:value("SELECT count(*) FROM t") == 100000)
        end }]]
      )
      local result = folder:benchbox({ "load.lua", "-p", "duckdb" }, variables(major))
      assert.message(result.stderr).equal(0, result.status)
    end)
  end)
end

describe("a run on DuckDB #duckdb", function()
  it(
    "keeps its paths private",
    function() conformance.keeps_secrets({ platform = "duckdb:zq7ledger.db", options = { library = library(1) } }) end
  )

  it("compares two versions, but never in one file", function()
    local folder <close> = shell.folder()
    folder:write("q.sql", "SELECT sum(i) FROM range(1000) t(i)")
    local function compare(platform)
      local words = { "-p", platform, "--platform-option", "threads=1", "--vs-option", "library=" .. library(2) }
      return folder:benchbox({ "q.sql", "--iterations", "3", "-o", "r.json", table.unpack(words) }, variables(1))
    end
    assert.equal(0, compare("duckdb").status)
    local a, b = json.decode(folder:read("r-a.json")), json.decode(folder:read("r-b.json"))
    assert.same({ "1.5.5", "2.0.0" }, { a.platform.version, b.platform.version })
    assert.equal("local_process", a.environment.platform_runtime.runtime_type)
    assert.equal("1", a.platform.raw_metadata.settings.threads)
    assert.matches("cannot share a file", compare("duckdb:one.db").stderr)
  end)

  it("keeps TPC-B's books under conflicts, with prepared statements", function()
    local folder <close> = shell.folder()
    local words = { "tpcb", "-p", "duckdb", "--connections", "3", "--requests", "60", "--prepared", "on", "-o", "-" }
    local result = folder:benchbox(words, variables(1))
    assert.message(result.stderr).equal(0, result.status)
    assert.is_true(json.decode(result.stdout).phases.throughput_test.stages[1].prepared)
  end)

  it("is stopped in the middle of a statement by a signal", function()
    local folder <close> = shell.folder()
    folder:write(
      "slow.lua",
      [[return { queries = { { id = "slow", sql = "SELECT sum(hash(i)) FROM range(1000000000000000) t(i)",
        before = function() io.open("started", "w"):close() end } },
        teardown = function(db) print("tidied", db:value("SELECT 42")) end }]]
    )
    local script = [["$BENCHBOX" slow.lua -p duckdb & until [ -e started ]; do sleep 0.2; done; kill $!; wait $!]]
    local result = folder:sh(script, variables(1))
    assert.equal(143, result.status)
    assert.matches("tidied%s+42", result.stderr)
  end)
end)

describe("DuckDB under load #duckdb", function()
  it("has the stack for a chain of 300 CTEs", function()
    local dir <close> = shell.folder()
    local chain = { "WITH c0 AS (SELECT 1 AS n)" }
    for index = 1, 300 do
      chain[index + 1] = ("c%d AS (SELECT n + 1 AS n FROM c%d)"):format(index, index - 1)
    end
    dir:write("q.sql", table.concat(chain, ", ") .. " SELECT n FROM c300")
    local result = dir:benchbox({ "q.sql", "-p", "duckdb", "--requests", "1", "--warmup", "0" }, variables(1))
    assert.equal(0, result.status, result.stderr)
  end)
end)
