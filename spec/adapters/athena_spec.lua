local cloud = require("spec.support.cloud")
local json = require("benchbox.json")
local shell = require("spec.support.shell")
local warehouse = require("spec.support.warehouse")

local of, run, script, with = warehouse.of, warehouse.run, warehouse.script, warehouse.with
local STAGING = "s3://" .. warehouse.BUCKET .. "/beryl/staging"
local MAKE = [[db.dialect.create_schema(db, "s")
  db.dialect.create_table(db, "s", { name = "t", columns = require("benchbox.dataset").columns("n integer, s varchar(9)") })
  local _ <close> = setmetatable({}, { __close = function()
    require("benchbox.clock").clean_up(9, db.dialect.drop_table, db, "s", "t") end })
]]

describe("Athena #cloud", function()
  local standin, athena
  local function at(port)
    local options = { workgroup = "opal-group", staging_location = STAGING }
    return { platform = "athena", options = options, env = warehouse.aws_variables("http://127.0.0.1:" .. port) }
  end
  local function assert_nothing_left()
    local state = standin:log().state
    assert.same({ objects = {}, tables = {} }, state)
  end

  lazy_setup(function()
    standin = cloud.start("athena", warehouse.aws_settings({ workgroup = "opal-group" }))
    athena = at(standin.port)
  end)
  before_each(function()
    local settings = { denied = json.array(), reuses = false, results = "nowhere", quotas = { none = { 1, 1 } } }
    standin:control({ reset = true, settings = settings })
  end)
  lazy_teardown(function() standin:close() end)

  it("conforms, and leaves no file or table", function()
    cloud.passes_conformance(athena, { "transactions" })
    assert_nothing_left()
  end)

  it("sums the bytes that its queries scanned", function()
    standin:control({ settings = { scanned_bytes = 5000000000 } })
    local body =
      [[say({ db.adapter.counters(db) }) db:execute("SELECT 1") db:execute("SELECT 2") say({ db.adapter.counters(db) })]]
    local before, after = table.unpack(script(0, athena, body).said)
    assert.same({ { bytes_scanned = before[1].bytes_scanned + 10000000000 }, "connection" }, after)
  end)

  it("keeps secrets and identifiers", function()
    standin:control({ settings = { results = "s3" } })
    local platform = with(athena)
    platform.secrets = { warehouse.KEY.id, warehouse.KEY.secret, warehouse.KEY.token }
    platform.identifiers = { warehouse.BUCKET, "beryl", "garnet-results" }
    cloud.keeps_secrets(platform)
  end)

  it("has TPC-H in its dialect", function() cloud.parses_tpch("athena", "athena") end)

  it("shows a distant link", function() cloud.shows_distance(standin.port, at) end)

  it("says where it ran, and that reuse was seen to be off", function()
    local bundle = run(0, athena, of("SELECT 1")).bundle
    local platform = bundle.platform
    assert.same({ "serverless", "3" }, { bundle.environment.platform_runtime.runtime_type, platform.version })
    assert.same({ "aws", "eu-west-2" }, { platform.cloud.provider, platform.cloud.region })
    assert.same({ cache_disabled = true, validated = true, source = "observed" }, platform.compute.cache_control)
    assert.matches("^workgroup_%x+$", platform.compute.workgroup)
    assert.matches("^bucket_%x+ parquet$", platform.storage.bucket .. " " .. platform.storage.table_format)
    local reusing = run(0, with(athena, { result_cache = true }), of("SELECT 1")).bundle.platform.compute
    assert.same({ true, false }, { reusing.result_cache_enabled, reusing.cache_control.cache_disabled })
  end)

  it("runs on when it may not look, and then says that the cache setting was only requested", function()
    standin:control({ settings = { denied = { "GetWorkGroup" }, results = "s3" } })
    standin:fault({ match = "QueryString", status = 400, body = { __type = "AccessDeniedException" } })
    local compute = run(0, athena, of("SELECT 1")).bundle.platform.compute
    assert.same({ "partial", "requested" }, { compute.collection_status, compute.cache_control.source })
    assert.is_false(compute.cache_control.validated)
  end)

  it("hides the account and role that a refusal names", function()
    standin:control({ settings = { denied = { "GetQueryResults" } } })
    local result = run(1, athena, of("SELECT 1"))
    assert.equal("permission", result.bundle.errors[1].type)
    assert.not_matches(warehouse.ACCOUNT, result.stdout)
    assert.not_matches("quartz", result.stdout .. result.stderr)
  end)

  it("keeps results under staging_location only where they have no other place", function()
    local function sent(results, options)
      standin:control({ reset = true, settings = { results = results } })
      run(0, with(athena, options), of("SELECT 5"))
      return (json.decode(standin:requests("SELECT 5")[1].body).ResultConfiguration or {}).OutputLocation
    end
    assert.equal(STAGING .. "/benchbox-results/", sent("nowhere"))
    assert.equal("s3://elsewhere/results", sent("nowhere", { output_location = "s3://elsewhere/results" }))
    assert.is_nil(sent("s3"))
    assert.is_nil(sent("managed"))
  end)

  it("names the option that gives results a place", function()
    local bare = with(athena)
    bare.options.staging_location = nil
    assert.matches("option output_location=s3://BUCKET/PREFIX", run(1, bare, of("SELECT 1")).stderr)
  end)

  local function count_refused()
    local count = 0
    for _, request in ipairs(standin:log().requests) do
      count = count + (request.status == 200 and 0 or 1)
    end
    return count
  end

  local function load_test(...)
    standin:control({ slow = { match = "SELECT 6", seconds = 2 } })
    local folder <close> = shell.folder()
    folder:write("q.sql", "SELECT 6")
    local words = { "q.sql", "-p", "athena", "--platform-option", "staging_location=" .. STAGING, "--no-link-probe" }
    local flags = { "--locality", "off", "--warmup", "0", "--threads", "3", ... }
    local result = folder:benchbox(table.move(flags, 1, #flags, #words + 1, words), athena.env)
    assert.message(result.stderr).equal(0, result.status)
    return count_refused(), result.stderr .. result.stdout
  end

  it(
    "keeps the polls of all threads within the account's quota",
    function() assert.equal(0, (load_test("--connections", "30", "--requests", "30"))) end
  )

  it("takes only its share of the calls as a shard, and warns once of what the wait adds", function()
    standin:control({ settings = { quotas = { GetQueryExecution = { 6, 10 } } } })
    local throttled, said = load_test("--connections", "3", "--shard", "1/16", "--requests", "48")
    assert.same({ 0, 1 }, { throttled, select(2, said:gsub("which counts as latency", "")) })
    assert.matches("Errors +%d+ retr", said)
  end)

  it("reads pages within the quota too, and marks the sample that waited", function()
    standin:control({ page_rows = 1, settings = { quotas = { GetQueryResults = { 10, 20 } } } })
    local sql = "SELECT * FROM UNNEST(sequence(1, 30))"
    local result = run(0, with(athena, { calls_per_second = 10 }), of(sql))
    assert.equal(0, count_refused())
    assert.matches("which counts as latency.*Retried +q;", result.stderr)
    assert.matches("at least 1", run(1, with(athena, { calls_per_second = 0 }), of(sql)).stderr)
  end)

  it("says that a load's time includes a repeated upload", function()
    standin:fault({ match = "^PUT", status = 503, count = 2 })
    local body = [[db:load("s.t", function(n) if n == 1 then return 1, "a" end end)]]
    assert.matches("load time of s.t includes 2 retries", script(0, athena, MAKE .. body).stderr)
  end)

  it("fails a statement whose result was reused", function()
    standin:control({ settings = { reuses = true } })
    assert.matches("reused an earlier result", run(1, athena, of("SELECT 1")).bundle.errors[1].message)
  end)

  it("reads every page, drops only the header, and keeps a row that looks like it", function()
    standin:control({ page_rows = 2 })
    local result = script(0, athena, [[say(db:query("SELECT * FROM (VALUES 'a', 'a', '', NULL, 'a') AS t(a)"))]])
    assert.same({ { { "a" }, { "a" }, { "" }, { json.null }, { "a" } } }, result.said)
  end)

  it("flags a throttled sample, and starts a write once though the reply is lost", function()
    standin:fault({ match = "SELECT 7", status = 400, body = { __type = "TooManyRequestsException" }, count = 2 })
    assert.matches('"retries": 2', run(0, athena, of("SELECT 7")).stdout)
    standin:fault({ match = "INSERT", cut = true })
    local result = script(0, athena, MAKE .. [[say(db:execute("INSERT INTO s.t VALUES (?, ?)", 1, "x"))]])
    assert.same({ { 1 }, { "ok" } }, { result.said, standin:outcomes("INSERT") })
    assert.equal(2, #standin:requests("INSERT"))
  end)

  it("cancels on a timeout, on Ctrl-C, and when it never learnt the query's id", function()
    standin:control({ slow = { match = "SELECT 4", seconds = 60 } })
    assert.equal("timeout", run(1, athena, of("SELECT 41"), "--timeout", "500ms").bundle.errors[1].type)
    warehouse.interrupt(athena, of("SELECT 42"), function() return standin:outcomes("42")[1] end)
    standin:fault({ match = "SELECT 43", cut = true, count = 3 })
    run(1, athena, of("SELECT 43"))
    assert.same({ "cancelled", "cancelled", "cancelled" }, standin:outcomes("SELECT 4"))
  end)

  it("does not start, in order to cancel it, a query that was refused", function()
    local throttled = { __type = "ThrottlingException" }
    standin:fault({ match = "SELECT 44", status = 400, body = throttled, headers = { ["Retry-After"] = "9999" } })
    assert.equal("resource", run(1, athena, of("SELECT 44")).bundle.errors[1].type)
    assert.same({}, standin:outcomes("SELECT 44"))
  end)

  it("loads text that looks like its escapes", function()
    local texts = { "%2C+%", '"', '""', "\1", "\r", "a,", "\\N" }
    local body = [[local texts = require("benchbox.json").decode(%q)
      db:load("s.t", function(n) if texts[n] then return n, texts[n] end end)
      for _, row in ipairs(db:query("SELECT s FROM s.t ORDER BY n")) do say(row[1]) end]]
    assert.same(texts, script(0, athena, MAKE .. body:format(json.encode(texts))).said)
  end)

  it("refuses a value that does not fit, and cleans up after that and after Ctrl-C", function()
    local load = MAKE .. [[db:load("s.t", function(n) if n == 1 then return %q, "x" end end)]]
    assert.matches("seven", script(1, athena, load:format("seven")).stderr)
    assert_nothing_left()
    standin:control({ reset = true })
    standin:control({ slow = { match = "^INSERT", seconds = 60 } })
    local text = ("return { queries = { { id = 'q', sql = 'SELECT 1' } }, setup = function(db) %s end }"):format(load)
    warehouse.interrupt(athena, text:format("7"), function() return standin:outcomes("INSERT")[1] end)
    assert.same({ "cancelled" }, standin:outcomes("INSERT"))
    assert_nothing_left()
  end)

  it("says what is missing", function()
    local bare = with(athena, { output_location = "s3://elsewhere/results" })
    bare.options.staging_location = nil
    assert.matches("staging_location=s3://", script(1, bare, MAKE).stderr)
    assert.matches(
      "s3://BUCKET/PREFIX",
      run(1, with(athena, { staging_location = "s3://b/it's" }), of("SELECT 1")).stderr
    )
    assert.matches(
      "InvalidSignature",
      run(1, with(athena, nil, { AWS_SECRET_ACCESS_KEY = "wrong1" }), of("SELECT 1")).stderr
    )
  end)

  it("keeps the files of a table that it did not make", function()
    local body =
      [[db:execute("CREATE EXTERNAL TABLE theirs (n int) STORED AS PARQUET LOCATION '%s/benchbox-theirs-ab/'")
      db:execute("INSERT INTO theirs VALUES (1)")
      db.dialect.drop_table(db, "default", "theirs")]]
    script(0, athena, body:format(STAGING))
    assert.equal(1, #standin:log().state.objects)
    assert.same({}, standin:requests("^DELETE"))
  end)

  it("runs the manual's example", function()
    local folder <close> = shell.folder()
    local platform = with(athena, nil, { BUCKET = warehouse.BUCKET })
    local result = cloud.run_example("docs/platforms/athena.md", folder, platform.env)
    assert.message(result.stderr).equal(0, result.status)
    assert.same({ "ok" }, standin:outcomes("INSERT INTO %S+lineitem"))
  end)
end)
