local http = require("benchbox.http")
local json = require("benchbox.json")
local run = require("spec.support.run")
local server = require("spec.support.server")
local shell = require("spec.support.shell")
local web = require("spec.support.web")

local MIX = [[return { warmup = 0, queries = { { id = "a", sql = "SELECT 1" }, { id = '=b"\\', sql = "SELECT 2" } } }]]
local SLOW = [[local clock = require("benchbox.clock")
  return { warmup = 0, iterations = 1, queries = { { id = "slow", run = function() clock.sleep(2.6) end } } }]]

local function lines_of(text)
  local lines = {}
  for line in text:gmatch("[^\n]+") do
    lines[#lines + 1] = line
  end
  return lines
end

local function watching(bundle)
  local by_output = {}
  for _, own in ipairs(bundle.execution.watching) do
    by_output[own.output] = own
  end
  return by_output
end

---`rest` is a pattern for what follows the latency in the lines to be counted.
local function assert_same_percentiles(stage, log, rest)
  local times = {}
  for ms in log:gmatch("\n[%d.]+,([%d.]+)," .. rest) do
    times[#times + 1] = tonumber(ms)
  end
  table.sort(times)
  for name, percent in pairs({ p50 = 50, p90 = 90, p99 = 99, max = 100 }) do
    assert.near(stage.latency_ms[name], times[math.ceil(#times * percent / 100)], stage.latency_ms[name] / 100, name)
  end
end

describe("watching", function()
  it("refuses what it cannot do, before any work", function()
    local dir <close> = shell.folder()
    dir:write("mine.csv", "id\n1\n")
    for message, flags in pairs({
      ["--series is for a load test"] = { "--series", "s.csv" },
      ["--prometheus is for a load test"] = { "--prometheus", "http://127.0.0.1:1" },
      ["must end in .csv or .jsonl"] = { "--requests", "1", "--series", "s.txt" },
      ["is not a series"] = { "--requests", "1", "--series", "mine.csv" },
      ["is not a request log"] = { "--request-log", "mine.csv" },
      ["would both write"] = { "--requests", "1", "--series", "s.csv", "--request-log", "./s.csv" },
      ["must be a URL"] = { "--requests", "1", "--series", "s.csv", "--prometheus", "localhost:9091" },
      ["a duration from 1s, or off"] = { "--progress", "0" },
    }) do
      local result = run.inside(dir, MIX, flags)
      assert.equal(2, result.status, message)
      assert.truthy(result.stderr:find(message, 1, true), result.stderr)
    end
    assert.equal("id\n1\n", dir:read("mine.csv"))
    assert.is_nil(io.open(dir.path .. "/s.csv"))
  end)

  it("leaves a short piped run silent, and its bundle as it was", function()
    local bundle, result = run.passing(MIX, { "--duration", "0.2s" })
    assert.equal("", result.stderr)
    assert.is_nil(bundle.execution.watching)
  end)

  it("gives a serial run a line at each --progress, in the middle of a query too #slow", function()
    local _, result = run.passing(SLOW, { "--progress", "1s" })
    assert.matches("%[%d s%] iteration 1: query slow\n%[%d s%] iteration 1: query slow\n", result.stderr)
  end)

  it("gives a load test a line of figures at each --progress #slow", function()
    local _, result = run.passing(MIX, { "--duration", "4s", "--rate", "200", "--progress", "2s" })
    local rates = {}
    for rate in result.stderr:gmatch("%[%d+ s%] load %d/4 s: ([%d.]+)/s, p50 [^\n]*, 0 errors\n") do
      rates[#rates + 1] = tonumber(rate)
    end
    assert.is_true(#rates >= 2, result.stderr)
    assert.near(200, rates[1], 40)
  end)

  it("draws a table by query on a terminal, and clears it #slow", function()
    local dir <close> = shell.folder()
    dir:write("s.lua", MIX)
    local screen = dir:sh([[TERM=xterm python3 -c '
import fcntl, os, pty, struct, sys, termios
pid, fd = pty.fork()
if pid == 0:
    fcntl.ioctl(2, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
    os.execv(sys.argv[1], sys.argv[1:])
try:
    while True: sys.stdout.buffer.write(os.read(fd, 4096))
except OSError: pass' "$BENCHBOX" s.lua --duration 2.5s --rate 200]]).stdout
    assert.matches("load 2/2.5 s\27%[K%s+query +per second +p50 +p99 +errors +throughput", screen)
    assert.matches("\n  a +[%d.]+ [^\n]* 0  \226\150.\226\150.\27%[K", screen)
    assert.matches("\n  all +[%d.]+ [^\n]*\27%[J\27%[4A", screen)
    assert.matches("\27%[J", screen:match(".*\27%[4A(.-)Bundle"))
  end)

  it("writes a series that adds up to the bundle, and replaces only an earlier one #slow", function()
    local dir <close> = shell.folder()
    for _ = 1, 2 do
      local result = run.inside(dir, MIX, { "--duration", "1.5s", "--rate", "400", "--series", "new/s.jsonl" })
      assert.equal(0, result.status, result.stderr)
      local lines, sums = lines_of(dir:read("new/s.jsonl")), {}
      for _, line in ipairs(lines) do
        local row = json.decode(line)
        sums[row.query] = (sums[row.query] or 0) + row.requests
      end
      for _, query in ipairs(run.stage(result.bundle).queries) do
        assert.equal(query.requests, sums[query.id])
      end
      assert.same({ output = "series", delivered = #lines, dropped = 0 }, watching(result.bundle).series)
    end
  end)

  it("shows a stall as seconds without requests, and keeps an id from being a formula #slow", function()
    local dir <close> = shell.folder()
    local scenario = [[local clock, count = require("benchbox.clock"), 0
      return { warmup = 0, queries = { { id = "=x", run = function()
        count = count + 1
        clock.sleep(count == 2 and 2.5 or 0.01)
      end } } }]]
    assert.equal(0, run.inside(dir, scenario, { "--duration", "3s", "--series", "s.csv" }).status)
    assert.matches(",'=x,0,0,0,,,,1,,false$", lines_of(dir:read("s.csv"))[3])
  end)

  it("logs each request of a load test and of a serial run", function()
    local dir <close> = shell.folder()
    for count, flags in pairs({ [500] = { "--requests", "500" }, [6] = { "--iterations", "3" } }) do
      local result = run.inside(dir, MIX, { "--request-log", "r.csv", table.unpack(flags) })
      assert.equal(count + 1, #lines_of(dir:read("r.csv")))
      assert.equal(count, watching(result.bundle)["request-log"].delivered)
    end
  end)

  it("logs the waits that the end cut short, which the result's percentiles hold", function()
    local dir <close> = shell.folder()
    local scenario = [[return { warmup = 0, load = { duration = 0.5, connections = 1, users = 80 },
      queries = { { id = "q", run = function() require("benchbox.clock").sleep(0.02) end } } }]]
    local stage = run.stage(run.inside(dir, scenario, { "--request-log", "r.csv" }).bundle)
    assert_same_percentiles(stage, dir:read("r.csv"), "q,")
    assert.matches(",q,0,unanswered,", dir:read("r.csv"))
  end)

  it("logs latencies that give each side's percentiles, under a rate that is missed", function()
    local dir <close> = shell.folder()
    local scenario =
      [[return { warmup = 1, load = { requests = 200, connections = 2, rate = 2000 }, options = { s = 0.001 },
      variants = { { name = "a" }, { name = "b", options = { s = 0.004 } } },
      queries = { { id = "q", run = function(_, ctx) require("benchbox.clock").sleep(ctx.random:exponential(ctx.options.s)) end } } }]]
    local bundles = run.sides(dir, scenario, { "--request-log", "r.csv", "--iterations", "2" }).bundles
    for side, label in ipairs({ "a", "b" }) do
      assert_same_percentiles(run.stage(bundles[side]), dir:read("r.csv"), "q,%d,ok,,1," .. label)
    end
  end)

  it("takes no @ in a gateway's group for the end of a password", function()
    local gateway <close> = web.start()
    gateway:answer({ ["*"] = { status = 200 } })
    run.passing(MIX, { "--requests", "10", "--prometheus", gateway.url .. "/metrics/job@base64/YS9i" })
    assert.matches("^PUT /metrics/job@base64/YS9i$", gateway:requests()[1].line)
  end)

  it("gives each shard its own files #slow", function()
    local dir <close> = shell.folder()
    dir:write("s.lua", MIX)
    local merged = run.shards(dir, "s.lua", 2, { "--duration", "0.5s", "--rate", "200", "--request-log", "r.csv" })
    local logged = #lines_of(dir:read("r-shard_1.csv") .. dir:read("r-shard_2.csv")) - 2
    assert.equal(run.stage(merged.bundle).requests, logged)
    local clients = merged.bundle.execution.clients
    assert.equal(logged, clients[1].watching[1].delivered + clients[2].watching[1].delivered)
  end)

  it("is neither held up nor failed by unread FIFOs and a silent gateway, and counts the loss #slow", function()
    local dir <close> = shell.folder()
    local gateway <close> = web.start()
    gateway:answer({ ["*"] = { delay = 60 } })
    dir:sh("mkfifo s.csv r.csv")
    local outputs = { "--series", "s.csv", "--request-log", "r.csv", "--prometheus", gateway.url }
    local result = run.inside(dir, MIX, { "--duration", "3s", "--rate", "100", table.unpack(outputs) })
    assert.equal(0, result.status, result.stderr)
    local stage, lost = run.stage(result.bundle), watching(result.bundle)
    assert.equal(3, #stage.series)
    assert.same({ 0, stage.requests }, { lost["request-log"].delivered, lost["request-log"].dropped })
    assert.is_true(lost.series.dropped >= 6 and lost.prometheus.dropped >= 4 and lost.prometheus.delivered == 0)
    assert.matches(("%%-log dropped %d of %d lines"):format(stage.requests, stage.requests), result.stderr)
    assert.matches("Dropped +%d+ lines of %-%-series", result.stdout)
  end)

  it("logs in to a gateway without showing the password, and says why it was refused", function()
    local gateway <close> = web.start()
    gateway:answer({ ["*"] = { status = 403 } })
    local address = gateway.url:gsub("://", "://ann:s3cr3tpw@") .. "/metrics/job/nightly"
    local bundle, result = run.passing(MIX, { "--requests", "10", "--prometheus", address })
    local request = gateway:requests()[1]
    assert.matches("^PUT /metrics/job/nightly", request.line)
    assert.equal("Basic YW5uOnMzY3IzdHB3", request.headers.authorization or request.headers.Authorization)
    assert.matches("pushes: it answered with status 403", result.stderr)
    assert.is_nil((result.stderr .. result.stdout .. json.encode(bundle)):find("s3cr3tpw"))
  end)
end)

describe("a Pushgateway #pushgateway", function()
  local function start()
    local port = server.free_port()
    local words = { "prometheus-pushgateway", "--web.listen-address=127.0.0.1:" .. port, "--persistence.file=" }
    local address, client = "http://127.0.0.1:" .. port, http.client()
    local function scrape() return assert(client:request({ url = address .. "/metrics" })).body end
    return server.start(words, { port = port }), address, scrape
  end

  it("is sent no secret, nor is any file or report, wherever the scenario has put it", function()
    local dir <close> = shell.folder()
    local _ <close>, address, scrape = start()
    local scenario = [[local s = "hunter2abc99"
      return { options = { key = { default = s, secret = true } }, tags = { note = "x " .. s },
        queries = { { id = "q " .. s, sql = "SELECT 1" } }, variants = { { name = "v " .. s }, { name = "w" } },
        load = { duration = 0.1, groups = { ["g " .. s] = {} } }, events = { { id = "e " .. s, at = 0, sql = s } },
        metrics = { ["m " .. s] = { sql = s, unit = s } }, verify = function() return false, s end }]]
    local flags = { "--iterations", "1", "--prometheus", address, "--series", "s.csv", "--request-log", "l.csv" }
    for _, name in ipairs({ "r.md", "r.html", "r.csv", "r.json" }) do
      table.move({ "--report", name }, 1, 2, #flags + 1, flags)
    end
    local result = run.sides(dir, scenario, flags)
    local texts = { result.stdout, result.stderr, json.encode(result.bundles), scrape() }
    for _, name in ipairs({ "s.csv", "l.csv", "r.md", "r.html", "r.csv", "r.json" }) do
      texts[#texts + 1] = dir:read(name)
    end
    for _, text in ipairs(texts) do
      assert.matches("redacted", text)
      assert.not_matches("hunter2abc99", text)
    end
  end)

  it("has the live figures during a run, and the bundle's counts after it", function()
    local _ <close>, address, scrape = start()
    local job <close> = run.start(MIX, { "--duration", "3s", "--rate", "200", "--prometheus", address })
    assert.truthy(
      server.wait_until(function() return scrape():find('benchbox_latency_p99_seconds{[^}]*query="a"} %d') end, 30)
    )
    local result, after = job:finish(), scrape()
    assert.equal(0, watching(result.bundle).prometheus.dropped, result.output)
    for index, label in ipairs({ "a", [[=b\"\\]] }) do
      local count = after:match('benchbox_requests_total{[^}]*query="' .. label .. '"} (%d+)')
      assert.equal(run.stage(result.bundle).queries[index].requests, tonumber(count))
    end
    assert.matches("benchbox_running%b{} 0", after)
    assert.is_nil(after:find("benchbox_latency"))
  end)
end)
