local clock = require("benchbox.clock")
local errors = require("benchbox.errors")
local null = require("benchbox.json").null
local privacy = require("benchbox.privacy")
local service = require("benchbox.service")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")
local web = require("spec.support.web")

local LAYOUT = { path = "result.rows", columns = function(document) return document.columns end }
local COLUMNS = '"columns":[{"name":"n","type":"INT","kind":"integer"}]'
local ROWS = '"result":{"rows":[["1"],["2"],[null]]}'

describe("benchbox.service", function()
  it("counts the seconds until a timestamp, in UTC unless it has an offset", function()
    local moment = os.date("!%Y-%m-%dT%H:%M:%S", os.time() + 7200)
    for zone, seconds in pairs({ Z = 7200, [""] = 7200, UTC = 7200, [".000+01:00"] = 3600 }) do
      assert.near(seconds, service.seconds_until(moment .. zone), 5)
    end
    assert.is_nil(service.seconds_until("9999-12-31T00:00:00Z"))
    assert.is_nil(service.seconds_until(nil))
  end)

  it("shares a budget by its name, and gives no turn to a call that cannot wait for it", function()
    local HOUR = 3600
    local one, same = service.budget("spec", 1 / HOUR, 1), service.budget("spec", 1 / HOUR, 1)
    assert.same({ 0, 0 }, { one(), service.budget("another", 1 / HOUR)() })
    local ok, problem = clock.within(0.01, pcall, function() return same(), same() end)
    assert.same({ false, "timeout" }, { ok, problem.class })
    local began_ns, paced = clock.now_ns(), service.budget("paced", 200)
    for _ = 1, 12 do
      paced()
    end
    assert.is_true(clock.now_ns() - began_ns >= 50e6)
    local take = require("benchbox.random").counter("turns")
    assert.same({ 5, 6, false, 7 }, { take(5), take(5), take(0, 6) or false, take() })
  end)

  it("takes no SQLSTATE in a reply for a lost connection or a timeout", function()
    for state, class in pairs({ ["42501"] = "permission", ["22012"] = "data", ["57P03"] = "other", ["57014"] = "other" }) do
      assert.equal(class, service.class_of_state(state))
    end
  end)

  local site, other

  lazy_setup(function()
    site, other = web.start(), web.start()
  end)
  lazy_teardown(function()
    site:close()
    other:close()
  end)

  ---A statement is a request to the path that its SQL gives.
  local function connect(protocol, request)
    return assert(service.connect(
      { endpoint = site.url },
      tables.merge({
        execute = function(statement, path)
          statement.cancel = function() statement.connection:request({ path = "/cancel", text = true }) end
          statement:request(tables.merge({ path = path, body = "x", rows = LAYOUT }, request))
        end,
      }, protocol)
    ))
  end

  local function run(connection, seconds)
    local rows = {}
    local function keep(row) rows[#rows + 1] = row end
    local count, outcome, details = clock.within(seconds or 10, connection.execute, connection, "/q", nil, keep)
    return { count = count, rows = rows, details = details, [count and "ns" or "problem"] = outcome }
  end

  local function posts()
    local count = 0
    for _, line in ipairs(site:lines()) do
      count = count + (line == "POST /q" and 1 or 0)
    end
    return count
  end

  ---Makes the server answer `first` to one attempt, and give rows after that.
  local function recovering(first)
    site:answer({ ["POST /q"] = first, ["POST /q?again"] = { body = "{" .. COLUMNS .. "," .. ROWS .. "}" } })
    return function(request, _, attempt) request.url = request.url .. (attempt > 1 and "?again" or "") end
  end

  describe("rows", function()
    it("come with their columns, whichever is sent first", function()
      for _, body in ipairs({ COLUMNS .. "," .. ROWS, ROWS .. "," .. COLUMNS }) do
        site:answer({ ["*"] = { body = "{" .. body .. "}" } })
        local connection <close> = connect()
        local outcome = run(connection)
        assert.same({ { 1 }, { 2 }, { null } }, outcome.rows)
        assert.same({ columns = { "n" }, types = { "INT" } }, outcome.details)
        assert.equal(3, outcome.count)
        assert.equal(3, (connection:execute("/q")))
      end
    end)

    it("are handed on before the reply ends, and then never asked for again", function()
      site:answer({ ["*"] = { body = "{" .. COLUMNS .. ',"result":{"rows":[["1"],["2"],' } })
      local outcome = run(connect({}, { repeatable = true }))
      assert.same({ { 1 }, { 2 } }, outcome.rows)
      assert.matches("not a whole JSON document", outcome.problem.message)
      assert.equal(1, posts())
    end)

    it("are counted once when a cut-off reply is asked for again", function()
      local cut = { body = "{" .. COLUMNS .. "," .. ROWS .. "}", headers = { ["Content-Length"] = 999 }, close = 0.01 }
      local count, _, details = connect({ authorize = recovering(cut) }, { repeatable = true }):execute("/q")
      assert.same({ 3, 1 }, { count, details.retries })
    end)

    it("must be as wide as their columns", function()
      site:answer({ ["*"] = { body = "{" .. COLUMNS .. ',"result":{"rows":[[1,2]]}}' } })
      assert.matches("does not match its columns", run(connect()).problem.message)
    end)

    it("take their values from their columns' kinds", function()
      local kinds = { "integer", "integer", "float", "float", "boolean", "boolean", "text", "text", string.upper }
      local outcome = run(connect({
        execute = function(statement)
          statement.columns = {}
          for index, kind in ipairs(kinds) do
            statement.columns[index] = { name = "c", kind = kind }
          end
          statement:read(
            '[0, {"f":["-7", "18446744073709551615", "2", "-Infinity", "false", true, 1.10, [1], "a"]}]',
            { path = "", skip = 1, numbers_as_text = true, cells = function(row) return row.f end }
          )
        end,
      }))
      assert.same({ { -7, "18446744073709551615", 2, -math.huge, false, true, "1.10", "[1]", "A" } }, outcome.rows)
      assert.same({ 1, "float" }, { outcome.count, math.type(outcome.rows[1][3]) })
    end)
  end)

  describe("retries", function()
    it("never repeat a write whose outcome is unknown", function()
      for _, reply in ipairs({ { status = 503 }, { status = 504 }, { raw = true, body = "" }, { body = "{" } }) do
        site:answer({ ["POST /q"] = reply })
        local connection <close> = connect()
        assert.equal("connection", run(connection).problem.class)
        assert.same({ 1, "lost" }, { posts(), connection:state() })
      end
    end)

    it("repeat a read, and count it and time it", function()
      local outcome = run(connect({ authorize = recovering({ status = 503, delay = 0.05 }) }, { repeatable = true }))
      assert.same({ 3, 1 }, { outcome.count, outcome.details.retries })
      assert.is_true(outcome.ns > 0.1e9)
    end)

    it("repeat a write that was refused, after Retry-After", function()
      local outcome = run(connect({ authorize = recovering({ status = 429, headers = { ["Retry-After"] = "0.3" } }) }))
      assert.equal(1, outcome.details.retries)
      assert.is_true(outcome.ns > 0.3e9)
    end)

    it("give the server's refusal when Retry-After lies past the deadline", function()
      local date = "Sun, 06 Nov 1994 08:49:37 GMT"
      for _, after in ipairs({ "60", "Sun, 06 Nov 1994 08:50:37 GMT" }) do
        site:answer({ ["POST /q"] = { status = 429, headers = { ["Retry-After"] = after, Date = date } } })
        assert.same({ "resource", 1 }, { run(connect()).problem.class, posts() })
      end
    end)

    it("never repeat a body in chunks", function()
      site:answer({ ["POST /q"] = { status = 429 } })
      local outcome = run(connect({}, { repeatable = true, body = ("ab"):gmatch(".") }))
      assert.same({ "429", 1 }, { outcome.problem.code, posts() })
    end)
  end)

  describe("tokens", function()
    local function issuing(seconds, delay)
      local issued = 0
      return function()
        issued = issued + 1
        clock.sleep(delay or 0)
        return "tok3n-number-" .. issued, seconds
      end
    end

    it("are renewed before they expire, outside the clock", function()
      site:answer({ ["*"] = { body = "{}" } })
      local connection <close> = connect({ token = issuing(0.5, 0.3) })
      run(connection)
      local started_ns = clock.now_ns()
      local outcome = run(connection)
      assert.is_true(clock.now_ns() - started_ns - outcome.ns >= 0.3e9)
      assert.equal("Bearer tok3n-number-2", site:requests()[2].headers.authorization)
      assert.not_matches("tok3n", privacy.scrub("tok3n-number-1 tok3n-number-2"))
    end)

    it("are renewed once after a 401", function()
      site:answer({ ["*"] = { body = "{}", needs = { authorization = "Bearer tok3n-number-2" } } })
      assert.equal(1, run(connect({ token = issuing() })).details.retries)
      site:answer({ ["*"] = { status = 401, body = { message = "tok3n-number-2 is\n\27 wrong" } } })
      local problem = run(connect({ token = issuing() })).problem
      assert.same({ "permission", 2 }, { problem.class, posts() })
      assert.matches("^the server answered HTTP 401: %S+ is wrong$", problem.message)
      assert.not_matches("tok3n", problem.message)
    end)

    it("and headers go to the endpoint alone", function()
      site:answer({ ["*"] = { body = "{}" } })
      other:answer({ ["*"] = { body = "{}" } })
      local connection <close> = connect({ token = issuing(), headers = { ["X-Key"] = "k" } })
      connection:request({ url = other.url .. "/" })
      connection:request({ anonymous = true })
      connection:request({ url = site.url .. "/" })
      local function carried(request) return { request.headers.authorization, request.headers["x-key"] } end
      assert.same({}, carried(other:requests()[1]))
      assert.same({}, carried(site:requests()[1]))
      assert.same({ "Bearer tok3n-number-1", "k" }, carried(site:requests()[2]))
      for _, url in ipairs({
        site.url:sub(1, -2) .. "/",
        site.url:gsub("^http", "https") .. "/",
        "http://localhost:" .. site.port,
      }) do
        assert.is_false(connection.channel:owns(url))
      end
      assert.has_error(function() connection.channel:owns(site.url .. "00/") end)
      assert.has_error(function() connection.channel:owns(site.url .. "@example.invalid/") end)
    end)

    it("are not sent over plain HTTP to another machine", function()
      local protocol = { open = function(connection) connection:request({}) end }
      local _, problem = service.connect({ endpoint = "http://example.invalid" }, protocol)
      assert.matches("over plain HTTP", problem.message)
    end)
  end)

  it("names an adapter's usual mistakes", function()
    site:answer({ ["*"] = { body = "{}" } })
    other:answer({ ["*"] = { status = 401 } })
    local signing_in = connect({ token = function(channel) return channel:request({ path = "/login" }).json.token end })
    assert.matches("needs anonymous = true", select(2, pcall(run, signing_in)).message)
    assert.matches("'url' must be text", select(2, pcall(run, connect(nil, { url = null }))).message)
    assert.matches("no credentials were sent", run(connect(nil, { url = other.url })).problem.message)
  end)

  describe("cancelling", function()
    it("follows a timeout, and leaves the connection usable", function()
      site:answer({ ["POST /q"] = { delay = 5 }, ["*"] = { body = "" } })
      local connection <close> = connect()
      assert.equal("timeout", run(connection, 0.2).problem.class)
      assert.same({ "GET /cancel", "POST /q" }, site:lines())
      assert.equal("idle", connection:state())
    end)

    it("follows an error in on_row, which is raised again", function()
      site:answer({ ["*"] = { body = "{" .. COLUMNS .. "," .. ROWS .. "}" } })
      local connection <close>, mine = connect(), errors.new("wrong_answer", "enough")
      assert.same({ false, mine }, { pcall(connection.execute, connection, "/q", nil, function() error(mine) end) })
      assert.same({ "GET /cancel", "POST /q" }, site:lines())
    end)

    it("follows HTTP 500, which says nothing of the statement", function()
      site:answer({ ["POST /q"] = { status = 500 }, ["*"] = { body = "" } })
      assert.equal("other", run(connect()).problem.class)
      assert.same({ "GET /cancel", "POST /q" }, site:lines())
    end)

    for cancel, warning in pairs({
      ["nil"] = "the adapter has no way to",
      ["function() statement.connection:request({ path = '/gone' }) end"] = "cancelling it failed: the server answered HTTP 404",
      ["false"] = false,
    }) do
      it(
        ("%s statement left running, with cancel = %s"):format(warning and "warns once of a" or "knows of no", cancel),
        function()
          local slow <close> = web.start()
          local dir <close> = shell.folder()
          slow:answer({ ["GET /q"] = { delay = 30 }, ["*"] = { status = 404 } })
          dir:write("q.sql", "SELECT 1; SELECT 2;")
          dir:write(
            "a.lua",
            ([[return { api = 1, name = "a", connect = function(options)
          return require("benchbox.service").connect(options, { endpoint = %q, execute = function(statement)
            statement.cancel = %s
            statement:request({ path = "/q" })
          end })
        end }]]):format(slow.url, cancel)
          )
          local stderr =
            dir:sh('"$BENCHBOX" q.sql -p a.lua --timeout 20ms --warmup 0 --iterations 1 --no-link-probe').stderr
          assert.equal(warning and 1 or 0, select(2, stderr:gsub("may still be running", "")), stderr)
          assert.matches(warning or "query 2", stderr, 1, true)
        end
      )
    end

    it("does not follow the server's own refusal", function()
      site:answer({ ["*"] = { status = 400, body = "<html>a proxy's page</html>" } })
      assert.equal("the server answered HTTP 400", run(connect()).problem.message)
      assert.same({ "POST /q" }, site:lines())
    end)
  end)

  it("pauses between polls for a fiftieth of the wait, and counts them", function()
    site:answer({ ["*"] = { body = "{}" } })
    local sleep = stub(clock, "sleep", true)
    finally(function() sleep:revert() end)
    local outcome = run(connect({
      execute = function(statement)
        statement:poll({})
        statement:follow({})
      end,
    }))
    service.pause(clock.now_ns() - 100e9 // 1)
    assert.same({ 2, 2 }, { outcome.details.polls, #sleep.calls })
    assert.near(2, sleep.calls[2].vals[1], 0.1)
  end)

  it("refuses a reply that is too long", function()
    site:answer({ ["*"] = { body = "x", copies = 2000 } })
    assert.equal("resource", run(connect({}, { rows = false, max_body = 1000 })).problem.class)
  end)

  it("verifies TLS unless told not to", function()
    local secure <close> = web.start({ tls = true })
    secure:answer({ ["*"] = { body = "{}" } })
    local function open(options)
      options.endpoint = secure.url
      return service.connect(options, { open = function(connection) connection:request({}) end })
    end
    assert.equal("certificate", select(2, open({})).code)
    assert.truthy(open({ verify_tls = false }))
    local info = open({ ca_file = secure.certificate }):info()
    assert.same({ "127.0.0.1", secure.port, true }, { info.address, info.port, info.tls })
  end)

  it("observes what it can, and says that the rest failed", function()
    local observation = service.observe(function(try)
      return { lost = try(function() error(select(2, clock.sleep(60))) end), version = try(tostring, 7) }
    end)
    assert.same({ version = "7", error_class = "timeout" }, observation)
  end)

  it("reads a list of settings whose values may hold commas", function()
    assert.same({ a = "1", ["b.c"] = "x,y", d = "" }, service.settings("a=1, b.c = x,y,d="))
    assert.has_error(function() service.settings("a") end)
  end)

  it("brackets an IPv6 address", function() assert.equal("https://[::1]:8", service.endpoint("::1", 8, true)) end)

  it("lets what was observed of the cache beat what was requested", function()
    local function state(...)
      local found = service.cache_state(...)
      return { found.result_cache_enabled, found.cache_control.cache_disabled, found.cache_control.validated }
    end
    assert.same({ false, true, false }, state(false, nil))
    assert.same({ true, false, true }, state(false, true))
    assert.same({ false, true, true }, state(true, false))
    assert.same({ false, true, true }, state(true, "FALSE"))
    assert.same({ true, false, false }, state(true, "<undefined>"))
  end)

  it("keeps off the screen a saved value that is declared secret", function()
    local saved = service.guard({ key = { secret = true }, size = {} }, { key = "made-up-key-5521", size = "x-small" })
    assert.equal("<redacted> x-small", privacy.scrub(saved.key .. " " .. saved.size))
  end)

  it("expands only a leading ~ that stands alone", function()
    local home = os.getenv("HOME")
    assert.same({ home, home .. "/a", "~b/a", "a/~" }, tables.map({ "~", "~/a", "~b/a", "a/~" }, service.expand_home))
  end)
end)
