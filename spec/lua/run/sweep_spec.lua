local json = require("benchbox.json")
local postgres = require("spec.support.postgres")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")

local SCENARIO = [[return { options = { n = 1, threads = 1, cache_size = 1, token = "", account_id = 1,
    who = { default = "", identifying = "user" } },
  queries = { { id = "q", run = function(db, ctx)
    if ctx.options.n == 4 then error("unlucky") end
    if ctx.options.n == 5 then io.popen("kill -INT $PPID"):close() require("benchbox.clock").sleep(60) end
    db:value("SELECT 1")
  end } } }]]

local function folder(text)
  local dir = shell.folder()
  dir:write("s.lua", text or SCENARIO)
  return dir
end

local function sweep(dir, words, command)
  local result = dir:sh(('"$BENCHBOX" %s -o out.json --report r.json %s'):format(command or "s.lua", words))
  local ok, text = pcall(dir.read, dir, "r.json")
  result.report = ok and json.decode(text) or nil
  return result, ok and result.report.sweep.points
end

---Without a pause of the client, which a busy machine may cause.
local function remarks(point)
  return tables.map(point.remarks, function(text) return text ~= "client paused" and text or nil end)
end

local function bundle(dir, suffix) return json.decode(dir:read(("out-%s.json"):format(suffix))) end

describe("--sweep", function()
  it("makes a run and a bundle of each value, and draws none that failed", function()
    local dir <close> = folder()
    local result, points = sweep(dir, "--sweep n=1,4,3 --report r.html --report r.csv --report r.md")
    assert.same({ 1, "failed" }, { result.status, result.report.outcome }, result.stderr)
    assert.same({ true, false, true }, tables.pluck(points, "sound"))
    assert.same({ json.null, json.null }, { points[2].total_ms, points[2].change })
    assert.near(points[3].total_ms / points[1].total_ms, points[3].change, 1e-9)
    assert.same({ 3, 3 }, { bundle(dir, "n_3").config.scenario_options.n, bundle(dir, "n_3").execution.sweep.place })
    assert.matches("Total time by n.*\n  4 [^\n]*answered 0 of 1", result.stdout)
    assert.equal(2, select(2, dir:read("r.html"):gsub('class="dot', "")))
    assert.matches('\nn,4,A,A,%x+,false,"?answered 0 of 1', dir:read("r.csv"))
    assert.matches("n=4, the run failed", dir:read("r.md"))
  end)

  it("remarks on a load that went by INSERT", function()
    local dir <close> = folder([[return { options = { n = 1 }, queries = { { id = "q", sql = "SELECT 1" } },
      setup = function(db, ctx)
        local chunks = { "1\n" }
        db:execute("CREATE TABLE t (n integer)")
        db:load("t", function(n) return n == 1 and n or nil end)
        local source = { next = function() return table.remove(chunks) end }
        require("benchbox.bulk").insert(db, "t", source, { is_fallback = ctx.options.n == 2 })
      end }]])
    assert.same({ {}, { "loaded by INSERT" } }, tables.map(select(2, sweep(dir, "--sweep n=1,2")), remarks))
  end)

  it("keeps what was measured before Ctrl-C", function()
    local dir <close> = folder()
    local result, points = sweep(dir, "--sweep n=1,5,2")
    assert.equal(130, result.status, result.stderr)
    assert.same({ {}, { "cut short" }, { "not run" } }, tables.map(points, remarks))
    assert.same({ "number", "SIGINT" }, { type(points[1].total_ms), bundle(dir, "n_5").execution.cut_short })
  end)

  it("keeps an identifier out of names, tables and reports #slow", function()
    local dir <close> = folder()
    local result = sweep(dir, "--sweep who=alice,robert --report r.html --report r.md --report r.csv")
    assert.equal(0, result.status, result.stderr)
    assert.equal("", dir:sh("{ ls; cat r.* out*; } | grep -e alice -e robert").stdout)
    assert.not_matches("alice", result.stdout)
    result = sweep(dir, "--sweep account_id=918273645012,918273645013 --report r.html --report r.md --report r.csv")
    assert.equal(0, result.status, result.stderr)
    assert.equal("", dir:sh("{ ls; cat r.* out*; } | grep 91827364501").stdout)
    assert.not_matches("91827364501", result.stdout)
  end)

  it("remarks on answers that the value changed #slow", function()
    local dir <close> =
      folder('return { queries = { { id = "q", sql = "SELECT cache_size > 7 FROM pragma_cache_size" } } }')
    local _, points = sweep(dir, "--sweep cache_size=6,7,8")
    assert.same({ {}, {}, { "other answers than at first" } }, tables.map(points, remarks))
  end)

  it("reaches every side's platform, and the scale #slow", function()
    local dir <close> = folder()
    assert.equal(0, sweep(dir, "--sweep platform.cache_size=7,9 --vs sqlite --iterations 2").status)
    for _, name in ipairs({ "7_a", "7_b", "9_a", "9_b" }) do
      assert.equal(
        name:sub(1, 1),
        tostring(bundle(dir, "cache_size_" .. name).platform.raw_metadata.settings.cache_size)
      )
    end
    assert.equal(0, sweep(dir, "--sweep scale=0.5,2").status)
    assert.equal(0.5, bundle(dir, "scale_0_5").benchmark.scale_factor)
  end)

  it("sweeps a load test, with sides, thresholds and a series for each value #slow", function()
    local dir <close> = folder()
    local result, points = sweep(
      dir,
      "--sweep connections=1,3 --vs sqlite --vs sqlite --requests 30 --warmup 0 --iterations 2 --threshold max_ms=1e-6 --series s.csv"
    )
    assert.equal(3, result.status, result.stderr)
    assert.same({ 6, "C", "3" }, { #points, points[6].side, points[6].value })
    assert.truthy(tables.find(points[6].remarks, "missed a threshold"))
    assert.same({ "number", json.null }, { type(points[6].p50_ms), points[6].p99_ms })
    assert.equal(3, bundle(dir, "connections_3_c").phases.throughput_test.stages[1].connections)
    assert.matches("^timestamp,", dir:read("s-connections_3.csv"))
  end)

  it("refuses what it could not do, before any work #slow", function()
    local dir <close> = folder()
    dir:write("out-n_2.json", "mine")
    dir:write(
      "own.lua",
      'return { platform_options = { sqlite = { mmap_size = 1 } }, queries = { { id = "q", sql = "SELECT 1" } } }'
    )
    for words, message in pairs({
      ["cache_size=1,2"] = "give --sweep scenario.cache_size or platform.cache_size",
      ["conections=1,2"] = "did you mean 'connections'?",
      ["n=1"] = "two values or more",
      ["n=1,,3"] = "two values or more",
      ["n=1,x"] = "must be a whole number, not 'x'",
      ["scale=1,1.0"] = "a value twice",
      ["n=1,3 --sweep scale=1,2"] = "--sweep",
      ["n=1,3 --set n=2"] = "--sweep and --set would both set 'n'",
      ["rate=1,3 --find-rate"] = "--sweep and --find-rate",
      ["connections=1,3 --users 2"] = "more connections than there are users",
      ["token=a,b"] = "is a secret",
      ["mmap_size=1,2 --vs postgres"] = "postgres has no such option",
      ["n=1,3 --save-answers a"] = "takes no --save-answers",
      ["n=1,2"] = "out-n_2.json exists and is not a bundle",
    }) do
      local result = sweep(dir, "--sweep " .. words)
      assert.same({ 2, "" }, { result.status, result.stdout }, words)
      assert.matches(message, result.stderr, 1, true)
    end
    assert.matches(
      "sets the platform's option 'mmap_size' itself",
      sweep(dir, "--sweep mmap_size=1,2", "own.lua").stderr
    )
  end)

  it("reaches the scripts of pgbench and sysbench, or refuses #slow #postgres", function()
    local dir <close>, db = shell.folder(), postgres.database()
    db:psql("CREATE TABLE seen (what text, n integer)")
    local function seen(what)
      return db:psql(("SELECT string_agg(n::text, ',' ORDER BY n) FROM seen WHERE what = '%s'"):format(what))
    end
    dir:write("p.sql", "INSERT INTO seen VALUES (':what', :client_id + :n);")
    local pgbench = "pgbench -n -t 1 -f p.sql " .. shell.quote(db.url)
    assert.equal(0, sweep(dir, "--sweep n=10,20", pgbench .. " -D n=0 -D what=variable --").status)
    assert.equal(0, sweep(dir, "--sweep connections=1,3", pgbench .. " -D n=0 -D what=clients --").status)
    assert.same({ "10,20", "0,0,1,2" }, { seen("variable"), seen("clients") })
    dir:write(
      "b.lua",
      [[sysbench.cmdline.options = { n = { "A number", 0 } }
      function thread_init()
        sysbench.sql.driver():connect():query("INSERT INTO seen VALUES ('sysbench', " .. sysbench.opt.n + sysbench.opt.threads .. ")")
      end
      function event() end]]
    )
    local sysbench = "sysbench ./b.lua --events=4 run -- -p " .. shell.quote(db.url)
    assert.equal(0, sweep(dir, "--sweep n=10,20", sysbench).status)
    assert.equal(0, sweep(dir, "--sweep connections=1,2", sysbench).status)
    assert.equal("1,2,2,11,21", seen("sysbench"))
    for _, command in ipairs({ pgbench .. " -D n=0 -D what=x --", sysbench }) do
      assert.equal(2, sweep(dir, "--sweep scale=1,2", command).status)
    end
  end)
end)
