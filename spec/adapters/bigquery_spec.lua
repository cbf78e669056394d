local cloud = require("spec.support.cloud")
local json = require("benchbox.json")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")
local warehouse = require("spec.support.warehouse")

local of, run, script, with = warehouse.of, warehouse.run, warehouse.script, warehouse.with
local ONE = of("SELECT 1")
local PROJECT, EMAIL = "citrine-project-41", "peridot-runner@citrine-project-41.iam.gserviceaccount.com"
local USER =
  { client_id = "8841-made-up.example", client_secret = "d-MadeUpSecret55", refresh_token = "1//made-up-refresh" }
local MAKE =
  [[db:execute("CREATE SCHEMA IF NOT EXISTS s") db:execute("CREATE OR REPLACE TABLE s.t (n INT64, s STRING)") ]]
local USUAL =
  { token_seconds = 3599, cache_hit = false, lost_rows = 0, upload_bytes = json.null, job_error = json.null }

describe("BigQuery #cloud", function()
  local standin, folder, account, bigquery
  local function at(port)
    return {
      platform = "bigquery",
      options = { endpoint = "http://127.0.0.1:" .. port, location = "europe-west2" },
      env = { GOOGLE_APPLICATION_CREDENTIALS = folder.path .. "/account.json" },
    }
  end
  local function new_key(name)
    local command = "openssl genrsa -out %s.pem 2048 && openssl rsa -in %s.pem -pubout -out %s.pub"
    assert.equal(0, folder:sh(command:format(name, name, name)).status)
    return folder:read(name .. ".pem")
  end
  local function with_file(content) return with(bigquery, { credentials_file = folder:write("other.json", content) }) end

  lazy_setup(function()
    folder = shell.folder()
    account = { type = "service_account", project_id = PROJECT, client_email = EMAIL, private_key = new_key("key") }
    local settings = { project = PROJECT, email = EMAIL, public_key = folder:read("key.pub") }
    standin = cloud.start("bigquery", tables.merge(settings, USER))
    account.token_uri = ("http://127.0.0.1:%d/token"):format(standin.storage_port)
    folder:write("account.json", json.encode(account))
    bigquery = at(standin.port)
  end)
  before_each(function() standin:control({ reset = true, settings = USUAL }) end)
  lazy_teardown(function()
    local _ <close> = folder
    standin:close()
  end)

  it("conforms", function() cloud.passes_conformance(bigquery, { "transactions" }) end)

  it("sums the bytes that its replies give, and no bytes billed once a long query has given none", function()
    standin:control({ settings = { scanned_bytes = 5000000000, billed_bytes = 5000658944 } })
    local body =
      [[say((db.adapter.counters(db))) db:execute("SELECT 1") db:execute("SELECT 2") say((db.adapter.counters(db)))
      db:execute("SELECT 'tardy'") say((db.adapter.counters(db)))]]
    standin:control({ slow = { match = "tardy", seconds = 3 } })
    local first, second, third = table.unpack(script(0, bigquery, body).said)
    local scanned, billed = first.bytes_scanned, first.bytes_billed
    assert.same({ bytes_scanned = scanned + 10000000000, bytes_billed = billed + 10001317888 }, second)
    assert.same({ bytes_scanned = scanned + 15000000000 }, third)
  end)

  it("keeps secrets and identifiers", function()
    local platform = with(bigquery)
    platform.secrets = { "ya29.standin", account.private_key:match("\n(.-)\n") }
    platform.identifiers = { PROJECT, "peridot", "onyx" }
    cloud.keeps_secrets(platform)
  end)

  it("has TPC-H in its dialect", function() cloud.parses_tpch("bigquery", "bigquery") end)

  it("shows a distant link", function() cloud.shows_distance(standin.port, at) end)

  it("says where it ran, and that the cache was seen to be off", function()
    local bundle = run(0, bigquery, ONE).bundle
    local where, compute = bundle.platform.cloud, bundle.platform.compute
    assert.same({ "serverless", "ENTERPRISE" }, { bundle.environment.platform_runtime.runtime_type, compute.edition })
    assert.same({ "gcp", "europe-west2", "observed" }, { where.provider, where.region, where.source })
    assert.same({ cache_disabled = true, validated = true, source = "observed" }, compute.cache_control)
    local platform = run(0, with(bigquery, { location = "EU", result_cache = true }), ONE).bundle.platform
    assert.same(
      { "EU", true },
      { platform.cloud.location, platform.compute.result_cache_enabled, platform.cloud.region }
    )
  end)

  it("runs on when it may not look, and then says that the cache setting was only requested", function()
    local denied = { error = { message = "Access Denied", errors = { { reason = "accessDenied" } } } }
    standin:fault({ match = "^GET .*/(jobs/|datasets)", status = 403, body = denied, count = 2 })
    local compute = run(0, bigquery, ONE).bundle.platform.compute
    assert.same({ "partial", "requested" }, { compute.collection_status, compute.cache_control.source })
  end)

  it("signs in with gcloud's default credentials", function()
    local user =
      tables.merge(USER, { type = "authorized_user", quota_project_id = PROJECT, token_uri = account.token_uri })
    folder:write(".config/gcloud/application_default_credentials.json", "\239\187\191" .. json.encode(user))
    local platform = with(bigquery, nil, { HOME = folder.path, GOOGLE_APPLICATION_CREDENTIALS = "" })
    local result = run(0, platform, ONE, "--private")
    assert.equal(PROJECT, standin:requests("SELECT 1")[1].headers["x-goog-user-project"])
    assert.not_matches("made%-up%-refresh", result.stdout)
  end)

  it("asks the metadata service only by option", function()
    local env = { GOOGLE_APPLICATION_CREDENTIALS = "", GOOGLE_CLOUD_PROJECT = PROJECT }
    env.BENCHBOX_IMDS_ENDPOINT = "http://127.0.0.1:" .. standin.storage_port
    assert.matches("google_metadata=true", run(1, with(bigquery, nil, env), ONE).stderr)
    assert.same({}, standin:log().requests)
    run(0, with(bigquery, { google_metadata = true }, env), ONE)
  end)

  it("refuses bad credentials clearly, without showing them", function()
    for content, wanted in pairs({
      [json.encode(tables.merge(account, { private_key = new_key("wrong") }))] = "Google refused the credentials",
      [json.encode(tables.merge(account, { private_key = "Marker1234" }))] = "private_key cannot be used",
      ['{"type": "service_account", "private_key": "Marker1234"}'] = "has no client_email",
      ['{"type": "external_account"}'] = "give the option access_token",
      ['{"private_key": Marker1234'] = "not a JSON object",
    }) do
      local result = run(1, with_file(content), ONE)
      assert.matches(wanted, result.stderr)
      assert.not_matches("Marker1234", result.stdout .. result.stderr)
    end
  end)

  it("renews its token before it ends, and when it is refused", function()
    standin:control({ settings = { token_seconds = 2 } })
    local result = script(0, bigquery, [[require("benchbox.clock").sleep(1.1)]])
    assert.is_true(#standin:requests("/token") >= 2)
    assert.not_matches('"retries": [1-9]', result.stdout)
    standin:control({ reset = true, settings = USUAL })
    standin:fault({ match = "SELECT 5", status = 401, body = { error = { message = "expired" } } })
    assert.matches('"retries": 1', run(0, bigquery, of("SELECT 5")).stdout)
    assert.equal(2, #standin:requests("/token"))
  end)

  it("waits by long polls, and reads every page", function()
    standin:control({ page_rows = 2, slow = { match = "UNNEST", seconds = 2.5 } })
    local result = script(0, bigquery, [[say(db:query("SELECT * FROM UNNEST([1, 2, NULL, 4, 5]) AS n"))]])
    assert.same({ { { 1 }, { 2 }, { json.null }, { 4 }, { 5 } } }, result.said)
    assert.equal(3, #standin:requests("^GET %S+/queries/"))
  end)

  it("fails an answer that was cached, is short of rows, or is of a failed job; but not one with a warning", function()
    for wanted, settings in pairs({
      ["from its cache"] = { cache_hit = true },
      ["sent 1 of 2 rows"] = { lost_rows = 1 },
      ["out of slots"] = { job_error = "out of slots" },
    }) do
      standin:control({ settings = tables.merge(USUAL, settings) })
      assert.matches(wanted, run(1, bigquery, ONE).bundle.errors[1].message)
    end
    standin:control({ settings = tables.merge(USUAL, { job_error = "" }) })
    run(0, bigquery, ONE)
  end)

  it("flags a sample that met a rate limit, and makes a write once though the reply is lost", function()
    standin:fault({ match = "SELECT 7", status = 403, count = 2 })
    assert.matches('"retries": 2', run(0, bigquery, of("SELECT 7")).stdout)
    standin:fault({ match = "INSERT", status = 503, after = true })
    local result = script(0, bigquery, MAKE .. [[say(db:execute("INSERT INTO s.t VALUES (?, ?)", 1, nil))]])
    assert.same({ { 1 }, { "ok" }, 2 }, { result.said, standin:outcomes("INSERT"), #standin:requests("INSERT") })
  end)

  it("cancels on a timeout, and on Ctrl-C before it knows the job's id", function()
    standin:control({ slow = { match = "SELECT 4", seconds = 60 } })
    assert.equal("timeout", run(1, bigquery, of("SELECT 41"), "--timeout", "1s").bundle.errors[1].type)
    warehouse.interrupt(bigquery, of("SELECT 42"), function() return standin:outcomes("42")[1] end)
    standin:fault({ match = "INSERT", cut = true, count = 3 })
    run(1, bigquery, of("INSERT INTO s.t SELECT 43, ''"), "--timeout", "3s")
    assert.same({ "cancelled", "cancelled", "cancelled" }, standin:outcomes("SELECT 4"))
    assert.is_truthy(standin:requests("^GET %S+/jobs ")[1])
  end)

  it("resumes an upload that is refused, half taken, or taken without a reply", function()
    standin:control({ settings = { upload_bytes = 5 << 20 } })
    standin:fault({ match = "^PUT", status = 503 })
    standin:fault({ match = "^PUT", status = 503, after = true, skip = 1 })
    local body = [[say(db:load("`]]
      .. PROJECT
      .. [[.s.t`", function(n) if n <= 1200 then return n, ("x"):rep(10000) end end))
      say(db:query("SELECT sum(n), sum(length(s)) FROM s.t")[1])]]
    local result = script(0, bigquery, MAKE .. body)
    assert.same({ 1200, { 720600, 12000000 } }, result.said)
    assert.matches("load time of %S+ includes 2 retries", result.stderr)
    assert.same({ "ok" }, standin:outcomes("^LOAD"))
  end)

  it("loads some of the columns into the default dataset, and reports a bad value", function()
    local platform = with(bigquery, { dataset = "s" })
    local body = [[db:load("t", function(n) if n == 1 then return 'a,"\n' end end, { columns = { "S" } })
      say(db:query("SELECT * FROM t"))
      db:load("t", function(n) if n == 1 then return "seven", "" end end)]]
    script(0, bigquery, MAKE)
    local result = script(1, platform, body)
    assert.same({ { { json.null, 'a,"\n' } } }, result.said)
    assert.matches("Error while reading data.*seven", result.stderr)
  end)

  it("writes literals that it reads back, and gives timestamps as text", function()
    local body = [[say(db:value("SELECT " .. db.dialect.literal("it's \\ \"?\"")))]]
    assert.same({ 'it\'s \\ "?"' }, script(0, bigquery, body).said)
    local schema = { fields = { { name = "t", type = "TIMESTAMP" } } }
    local rows = { { f = { { v = "-1500000" } } }, { f = { { v = "1709164800000000" } } } }
    standin:fault({ match = "moments", status = 200, body = { jobComplete = true, schema = schema, rows = rows } })
    local said = script(0, bigquery, [[say(db:query("SELECT t FROM moments"))]]).said
    assert.same({ { { "1969-12-31 23:59:58.5+00" }, { "2024-02-29 00:00:00+00" } } }, said)
  end)

  it("runs the manual's example", function()
    local env = with(bigquery, nil, { PROJECT = PROJECT, BENCHBOX_BIGQUERY_ENDPOINT = standin.url }).env
    local result = cloud.run_example("docs/platforms/bigquery.md", folder, env)
    assert.message(result.stderr).equal(0, result.status)
    assert.equal(9, #standin:outcomes("^LOAD"))
  end)
end)
