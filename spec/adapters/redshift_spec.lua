local cloud = require("spec.support.cloud")
local json = require("benchbox.json")
local postgres = require("spec.support.postgres")
local server = require("spec.support.server")
local shell = require("spec.support.shell")
local warehouse = require("spec.support.warehouse")

local of, run, script, with = warehouse.of, warehouse.run, warehouse.script, warehouse.with
local ONE = of("SELECT 1")
local STAGING = "s3://" .. warehouse.BUCKET .. "/beryl"
local ROLE = "arn:aws:iam::" .. warehouse.ACCOUNT .. ":role/jasper-loader"
local PROVISIONED = "amber-cluster.c9x2kq7wz1ab.eu-west-2.redshift.amazonaws.com"
local SERVERLESS = "opal-group." .. warehouse.ACCOUNT .. ".eu-west-2.redshift-serverless.amazonaws.com"
local USER, PASSWORD = "zircon_user", "Planted-pw-83c1"

describe("Redshift #cloud #postgres", function()
  local database, standin, wire_port, by_password
  local function by_iam(host)
    local options =
      { host = host, hostaddr = "127.0.0.1", port = wire_port, database = database.name, sslmode = "disable" }
    local env = warehouse.aws_variables(standin.url)
    env.AWS_REGION = "us-east-1" -- The host's name knows better.
    return { platform = "redshift", options = options, env = env }
  end
  local function at(port)
    return {
      platform = ("redshift://%s:%s@127.0.0.1:%d/%s?sslmode=disable"):format(USER, PASSWORD, port, database.name),
    }
  end
  local function count(pattern)
    local found = 0
    for _, sql in ipairs(standin:log().state.statements) do
      found = found + (sql:find(pattern) and 1 or 0)
    end
    return found
  end

  lazy_setup(function()
    database, wire_port = postgres.database(), server.free_port()
    -- Kept as the hexadecimal digits that Redshift's COPY reads.
    database:psql("CREATE DOMAIN varbyte AS text CHECK (VALUE ~ '^([0-9a-f]{2})*$')")
    database:psql("CREATE FUNCTION from_hex(text) RETURNS varbyte RETURN $1")
    standin = cloud.start(
      "redshift",
      warehouse.aws_settings({
        wire_port = wire_port,
        socket = ("%s/.s.PGSQL.%d"):format(database.socket_dir, database.port),
        owner = database.user,
        database = database.name,
        user = USER,
        password = PASSWORD,
        cluster = "amber-cluster",
        workgroup = "opal-group",
        role = ROLE,
      })
    )
    by_password = at(wire_port)
  end)
  before_each(function() standin:control({ reset = true, settings = { denied = json.array() } }) end)
  lazy_teardown(function()
    standin:close()
    database:close()
  end)

  it("conforms with temporary credentials and COPY, sends no key, and leaves no file", function()
    cloud.passes_conformance(with(by_iam(PROVISIONED), { staging_location = STAGING, iam_role = ROLE }))
    local state = standin:log().state
    assert.same({}, state.objects)
    assert.equal(1, count("^COPY %S+lineitem"))
    assert.equal(0, count(warehouse.KEY.id))
    assert.equal(#state.logins, count("^SET enable_result_cache_for_session TO false"))
  end)

  it("conforms with a password and INSERT, and then asks nothing of AWS", function()
    local platform = with(by_password)
    platform.skip = "tpch"
    cloud.passes_conformance(platform, { "tpch" })
    assert.same({}, standin:log().requests)
    local body = [[db:execute("CREATE TEMP TABLE t (d decimal(30,20))")
      db:load("t", function(n) if n == 1 then return 0.1 end end)
      say(db:value("SELECT d FROM t"))]]
    local result = script(0, by_password, body)
    assert.same({ "0.10000000000000000000" }, result.said)
    assert.is_true(result.bundle.phases.data_loading.by_insert)
  end)

  it("says that a load's time includes a repeated upload", function()
    local platform = with(by_iam(PROVISIONED), { staging_location = STAGING, iam_role = ROLE })
    standin:fault({ match = "^PUT", status = 503 })
    local body = [[db:execute("CREATE TEMP TABLE t (n int)") db:load("t", function(n) return n == 1 and n or nil end)]]
    assert.matches("load time of t includes 1 retry", script(0, platform, body).stderr)
  end)

  it("gets TPC-H's averages wrong unless they are widened", function()
    local body = [[db:execute("CREATE TEMP TABLE t AS SELECT 0.01 AS d UNION SELECT 0.02")
      say(db:query("SELECT avg(d), avg(" .. db.dialect.wide("d") .. ") FROM t")[1])]]
    assert.same({ { "0.01", 0.015 } }, script(0, by_password, body).said)
  end)

  it("keeps secrets and identifiers", function()
    cloud.keeps_secrets(by_password)
    local platform = with(by_iam(SERVERLESS), { staging_location = STAGING, iam_role = ROLE })
    platform.secrets = { warehouse.KEY.id, warehouse.KEY.secret, warehouse.KEY.token, "temporary+" }
    platform.identifiers = { warehouse.ACCOUNT, warehouse.BUCKET, "beryl", "opal-group", "quartz", "jasper" }
    cloud.keeps_secrets(platform)
  end)

  it("has TPC-H in its dialect", function() cloud.parses_tpch("redshift", "redshift") end)

  it("shows a distant link", function() cloud.shows_distance(wire_port, at) end)

  it("describes a cluster and a workgroup, and signs in to each", function()
    local bundle = run(0, with(by_iam(PROVISIONED), { user = "reader" }), ONE).bundle
    local platform, compute = bundle.platform, bundle.platform.compute
    assert.same(
      { "managed_cloud", "1.0.77467" },
      { bundle.environment.platform_runtime.runtime_type, platform.version }
    )
    assert.same({ "eu-west-2", "ra3.4xlarge", 4 }, { platform.cloud.region, compute.node_type, compute.node_count })
    assert.same({ cache_disabled = true, validated = true, source = "observed" }, compute.cache_control)
    assert.matches("^cluster_%x+$", compute.cluster_id)
    bundle = run(0, with(by_iam(SERVERLESS), { result_cache = true }), ONE).bundle
    compute = bundle.platform.compute
    assert.same({ "serverless", 32 }, { bundle.environment.platform_runtime.runtime_type, compute.rpu })
    assert.same({ cache_disabled = false, validated = true, source = "observed" }, compute.cache_control)
    assert.same({ "IAM:reader", "IAMR:quartz-analyst" }, standin:log().state.logins)
  end)

  it("runs on when AWS will not give the size", function()
    standin:control({ settings = { denied = { "DescribeClusters" } } })
    local compute = run(0, by_iam(PROVISIONED), ONE).bundle.platform.compute
    assert.same({ "partial", true }, { compute.collection_status, compute.cache_control.validated })
  end)

  it("is not led astray by PostgreSQL's variables", function()
    local env = { PGHOST = "/nonexistent", PGPORT = "1", PGUSER = "x", PGPASSWORD = "x", PGSSLMODE = "require" }
    env.PGDATABASE, env.PGTARGETSESSIONATTRS, env.PGCHANNELBINDING = "x", "standby", "require"
    run(0, with(by_iam(PROVISIONED), nil, env), ONE)
    assert.matches("needs the option 'host'", run(2, { platform = "redshift", env = env }, ONE).stderr)
    for _, name in ipairs({ "PGHOSTADDR", "PGSERVICE", "PGOPTIONS" }) do
      assert.matches("unset " .. name, run(1, with(by_password, nil, { [name] = "127.0.0.1" }), ONE).stderr)
    end
  end)

  it("refuses a server without TLS, and one that is not Redshift", function()
    local plain = by_iam(PROVISIONED)
    plain.options.sslmode = nil
    assert.matches("SSL", run(1, plain, ONE).stderr)
    local result = run(1, { platform = database.url:gsub("^postgres", "redshift") }, ONE)
    assert.matches("enable_result_cache_for_session", result.stderr)
  end)

  it("retries a transaction after Redshift's own error for a conflict", function()
    local body = [[local tries = 0
      db:transaction(function()
        tries = tries + 1
        if tries == 1 then db:execute("DO $$BEGIN RAISE EXCEPTION '1023' USING ERRCODE = 'XX000'; END$$") end
      end)
      say(tries)]]
    assert.same({ 2 }, script(0, by_password, body).said)
  end)

  it("removes its files when COPY fails, and hides what the failure names", function()
    local platform = with(by_iam(PROVISIONED), { staging_location = STAGING, iam_role = ROLE .. "-2" })
    local text = [[return { queries = { { id = "q", run = function(db)
      db:load("t", function(n) if n == 1 then return n end end) end } } }]]
    local result = run(1, platform, text)
    assert.matches("may not assume", result.stderr)
    assert.not_matches(warehouse.ACCOUNT, result.stdout)
    assert.same({ 1, {} }, { #standin:requests("^PUT"), standin:log().state.objects })
  end)

  it("runs the manual's example", function()
    local folder <close> = shell.folder()
    local env = with(by_iam(SERVERLESS), nil, { ENDPOINT = SERVERLESS, BUCKET = warehouse.BUCKET }).env
    for name, value in pairs(by_iam(SERVERLESS).options) do
      env["BENCHBOX_REDSHIFT_" .. name:upper()] = name ~= "host" and value or nil
    end
    local result = cloud.run_example("docs/platforms/redshift.md", folder, env)
    assert.message(result.stderr).equal(0, result.status)
    assert.equal(1, count("^COPY %S+lineitem.* IAM_ROLE default"))
  end)
end)
