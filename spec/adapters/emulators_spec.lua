-- Counterparts that others wrote, as a check on our reading of the vendors' specifications.
local part = require("benchbox.input.script").built_in_part
local aws = part("adapters/redshift", "_aws")
local cloud = require("spec.support.cloud")
local conformance = require("spec.support.conformance")
local http = require("benchbox.http")
local json = require("benchbox.json")
local postgres = require("spec.support.postgres")
local server = require("spec.support.server")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")
local urls = require("benchbox.url")
local warehouse = require("spec.support.warehouse")

describe("moto #moto #postgres", function()
  local moto, url, keys

  local function post(path, headers, body)
    local client <close> = http.client()
    local reply = assert(client:request({ url = url .. path, headers = headers, body = body }))
    assert.message(reply.body).is_true(reply.status < 300)
    return reply.body
  end

  ---The header only routes it: moto checks no signature until it is told to.
  local function prepare(service, version, form)
    local route = "AWS4-HMAC-SHA256 Credential=a/20260101/us-east-1/%s/aws4_request, SignedHeaders=host, Signature=0"
    local headers = { ["Content-Type"] = "application/x-www-form-urlencoded", Authorization = route:format(service) }
    return post("/", headers, urls.query(tables.merge(form, { Version = version })))
  end

  lazy_setup(function()
    local port = server.free_port()
    local env = { AWS_ACCESS_KEY_ID = "madeup", AWS_SECRET_ACCESS_KEY = "madeup", AWS_EC2_METADATA_DISABLED = "true" }
    moto = warehouse.emulator(
      { os.getenv("BENCHBOX_TEST_MOTO"), "-H", "127.0.0.1", "-p", port },
      { port = port, env = env }
    )
    url = "http://127.0.0.1:" .. port
    local policy =
      json.encode({ Version = "2012-10-17", Statement = { { Effect = "Allow", Action = "*", Resource = "*" } } })
    local function iam(action, more)
      return prepare("iam", "2010-05-08", tables.merge({ Action = action, UserName = "u" }, more))
    end
    iam("CreateUser")
    iam("PutUserPolicy", { PolicyName = "all", PolicyDocument = policy })
    local made = iam("CreateAccessKey")
    keys = {
      AWS_ENDPOINT_URL = url,
      AWS_REGION = "us-east-1",
      AWS_ACCESS_KEY_ID = aws.elements(made, "AccessKeyId")[1],
      AWS_SECRET_ACCESS_KEY = aws.elements(made, "SecretAccessKey")[1],
    }
    prepare("redshift", "2012-12-01", {
      Action = "CreateCluster",
      ClusterIdentifier = "amber",
      NodeType = "ra3.xlplus",
      ClusterType = "multi-node",
      NumberOfNodes = 3,
      MasterUsername = "admin",
      MasterUserPassword = "MadeUp1234",
    })
    post("/moto-api/reset-auth", { ["Content-Type"] = "text/plain" }, "0")
  end)
  lazy_teardown(function() moto:close() end)

  it("takes Athena's calls and their signatures, and its answers are read", function()
    local function row(...)
      local data = {}
      for index, value in ipairs({ ... }) do
        data[index] = { VarCharValue = value or nil }
      end
      return { Data = data }
    end
    local columns = { { Name = "n", Type = "bigint" }, { Name = "s", Type = "varchar" } }
    local answer = { column_info = columns, rows = { row("n", "s"), row("7", "x"), row(false, "") } }
    local queued = json.encode({ region = "us-east-1", results = { answer, answer } })
    post("/moto-api/static/athena/query-results", { ["Content-Type"] = "application/json" }, queued)
    local platform = { platform = "athena", env = keys }
    local result = warehouse.script(0, platform, [[say(db:query("SELECT n, s FROM t"))]])
    assert.same({ { { 7, "x" }, { json.null, "" } } }, result.said)
    assert.is_true(result.bundle.platform.compute.cache_control.validated)
    local wrong = warehouse.with(platform, nil, { AWS_SECRET_ACCESS_KEY = "wrong-secret" })
    assert.matches("SignatureDoesNotMatch", warehouse.run(1, wrong, warehouse.of("SELECT 1")).stderr)
  end)

  it("gives a Redshift cluster's size, and a temporary password that is then tried", function()
    local database <close> = postgres.database()
    local options =
      { host = "127.0.0.1", port = database.port, database = database.name, cluster = "amber", user = "reader" }
    local platform = { platform = "redshift", options = options, env = keys }
    assert.matches(
      'authentication failed for user "IAM:reader"',
      warehouse.run(1, platform, warehouse.of("SELECT 1")).stderr
    )
    local body =
      [[say(require("benchbox.input.script").built_in_part("adapters/redshift", "data_api").size({ cluster = "amber", region = "us-east-1" }))]]
    assert.same(
      { { node_type = "ra3.xlplus", node_count = 3 } },
      warehouse.script(0, { platform = "sqlite", env = keys }, body).said
    )
  end)
end)

describe("bqemulator #bqemulator", function()
  local home, emulator, platform

  lazy_setup(function()
    home = shell.folder()
    local installed, port = os.getenv("BENCHBOX_TEST_BQEMULATOR"), server.free_port()
    assert.equal(0, home:sh(("mkdir .duckdb && ln -s %s/extensions .duckdb/"):format(shell.quote(installed))).status)
    local command = { installed .. "/bin/bqemulator", "start", "--ephemeral" }
    table.move({ "--rest-port", port, "--grpc-port", server.free_port() }, 1, 4, #command + 1, command)
    local env = { HOME = home.path, NO_GCE_CHECK = "true", BQEMU_ENABLE_FORMAT_EXTENSIONS = "false" }
    emulator = warehouse.emulator(command, { port = port, cwd = home.path, env = env })
    platform = {
      platform = "bigquery://made-up-project",
      options = { access_token = "made-up-token" },
      env = { BIGQUERY_EMULATOR_HOST = "http://127.0.0.1:" .. port },
    }
  end)
  lazy_teardown(function()
    local _ <close> = home
    emulator:close()
  end)

  it("gives TPC-H's answers", function()
    local flags = { "-o", "-", "--scale", "0.01", "--iterations", "1", "--yes" }
    local result = home:benchbox(cloud.arguments(platform, "tpch", flags), platform.env)
    assert.message(result.stderr).equal(0, result.status)
    local validation = json.decode(result.stdout).phases.validation
    assert.same({ "PASSED", 22 }, { validation.status, validation.checked })
  end)

  -- It ignores a load job's marker for NULL, and never answers before a query has ended. It reports a table's rows as
  -- the job's, and the tpch check loads its receipt twice.
  it("passes the checks that load no NULL, append to no table and need no waiting", function()
    local skip = "integers,floats,booleans,decimals,dates,nulls,columns,binding,load,load_file,bytes,timeout"
    local result = conformance.run(tables.merge(platform, { skip = skip .. ",tpch" }))
    assert.message(result.stdout).equal(0, result.status)
    assert.equal(skip .. ",transactions,tpch", table.concat(result.skipped, ","))
  end)

  it("gives back bound values, and values of each type", function()
    local body =
      [[say(db:query("SELECT ? AS a, ? AS b, ? AS c, ? AS d, ? AS e, NUMERIC '-0.05' AS f, DATE '2024-02-29' AS g, "
      .. "TIMESTAMP '2024-02-29 01:02:03.5' AS h", (1 << 53) + 1, 1 / 3, false, "it's \\ 日本", nil)[1])]]
    local row = warehouse.script(0, platform, body).said[1]
    row[6] = tonumber(row[6])
    local moment = "2024-02-29 01:02:03.5+00"
    assert.same({ (1 << 53) + 1, 1 / 3, false, "it's \\ 日本", json.null, -0.05, "2024-02-29", moment }, row)
  end)
end)
