local bundle = require("benchbox.bundle")
local json = require("benchbox.json")
local sample = require("spec.support.sample")
local shell = require("spec.support.shell")

---The public form, which a second pass must leave alone.
local function public(changes)
  local once = bundle.sanitize(sample.bundle(changes))
  assert.same(once, bundle.sanitize(once))
  return once
end

local function shape(text) return (tostring(text):gsub("(%l)_" .. ("%x"):rep(12), "%1_#")) end
local function option(key, value)
  return public({ ["config.platform_options"] = { [key] = value } }).config.platform_options[key]
end
local function message(text, options)
  return shape(public({ errors = { { message = text } }, ["config.platform_options"] = options }).errors[1].message)
end

describe("anonymizing by key", function()
  it("gives each kind of identifier its prefix", function()
    local kinds = {
      Host = "host",
      server_hostname = "endpoint",
      workspaceUrl = "endpoint",
      http_path = "path",
      account_id = "account",
      project = "project",
      storage_bucket = "bucket",
      s3_prefix = "prefix",
      dbname = "database",
      schema = "schema",
      warehouse = "warehouse",
      workgroup = "workgroup",
      cluster_id = "cluster",
      container_name = "container",
      ["pg-user"] = "user",
      role_arn = "role",
      staging_location = "path",
      sslrootcert = "path",
      database_path = "path",
    }
    for key, kind in pairs(kinds) do
      assert.equal(kind .. "_#", shape(option(key, "acme")), key)
    end
    assert.equal("account_#", shape(option("account", 123456789012)))
    assert.equal("host_#", shape(option("host", { "one", "two" })[2]))
    assert.equal("cluster_#", shape(option("cluster", { name = "acme", size = 3 }).name))
  end)

  it("redacts secrets whole, and drops what nobody needs", function()
    assert.equal("<redacted>", option("credentials", { nested = { "x" } }))
    assert.equal("<redacted>", option("password", 1234))
    assert.equal("", option("password", ""))
    assert.is_nil(option("working_dir", "/srv/x"))
    local environment = public({ environment = { machine_id = "m", client_host = { machine_id = "m" } } }).environment
    assert.same({}, environment)
  end)

  it("keeps what identifies nobody", function()
    for key, value in pairs({
      host = "localhost",
      database = ":memory:",
      profile = "fast",
      sort_key = "day",
      region = "us-east-1",
    }) do
      assert.equal(value, option(key, value))
    end
  end)

  it("takes neither tables, option sources nor measurements for identifiers", function()
    local changes = {
      tables = { warehouse = { rows = 1 }, user = { rows = 2 }, path = { rows = 3 }, tokens = { rows = 4 } },
      ["config.platform_option_sources"] = {
        password = "environment_variable",
        host = "cli_option",
        path = "saved_config",
      },
      ["phases.throughput_test"] = {
        stages = { { queries = { { id = "password", bucket = { 1, 2 }, errors = { timeout = 1 } } } } },
      },
    }
    assert.same(sample.bundle(changes), public(changes))
  end)

  it("hides a private registry and keeps a public image", function()
    local function image(name)
      return shape(public({ ["environment.container.image"] = name }).environment.container.image)
    end
    assert.equal("registry_#/postgres:16", image("registry.acme.example:5000/data-team/postgres:16"))
    assert.equal("docker.io/library/postgres:16", image("docker.io/library/postgres:16"))
    assert.equal("clickhouse/clickhouse-server:24.1.2.5", image("clickhouse/clickhouse-server:24.1.2.5"))
  end)

  it("hashes the names in tuning data and drops its statements", function()
    local tuning = { table_tunings = { payroll = { columns = { "salary" } } }, statements = { "ALTER TABLE payroll" } }
    local text = shape(json.encode(public({ ["platform.tuning"] = tuning }).platform.tuning, { compact = true }))
    assert.equal('{"table_tunings":{"table_#":{"columns":["column_#"]}}}', text)
  end)

  it("closes client_link, in every client too, and keeps its nulls", function()
    local function leaky()
      return sample.with(sample.client_link(), { ip = "10.0.0.1", ["statement_overhead_ms.via"] = "x" })
    end
    local result =
      public({ ["environment.client_link"] = leaky(), ["execution.clients"] = { { client_link = leaky() } } })
    assert.same(sample.client_link(), result.environment.client_link)
    assert.same(sample.client_link(), result.execution.clients[1].client_link)
    local link = sample.with(sample.client_link(), { client_region = "vm1.acme.example" })
    assert.equal(json.null, public({ ["environment.client_link"] = link }).environment.client_link.client_region)
  end)
end)

describe("anonymizing by shape", function()
  for text, expected in pairs({
    ["at 10.1.2.3:5432, (192.168.0.1)."] = "at [REDACTED]:5432, ([REDACTED]).",
    ["at [2001:db8::7]:5432 and fe80::1."] = "at [[REDACTED]]:5432 and [REDACTED].",
    ["host:2001:db8:0:0:1:2:3:4:5432 ::ffff:10.0.0.1"] = "host:[REDACTED]:5432 [REDACTED]",
    ["ask ann.lee+db@mail.acme.example."] = "ask [REDACTED].",
    ["id 123-45-6789"] = "id [REDACTED]",
    ["open '/home/ann/q.sql', ~/x; C:\\Users\\ann\\q"] = "open 'path_#', path_#; path_#",
    ["GET https://acme.example/a?b=c failed"] = "GET endpoint_# failed",
    ["cannot reach postgres://ann:p@ss/w#rd@db/x now"] = "cannot reach endpoint_# now",
    ["bad option password = 'two words' given"] = "bad option password = '<redacted>",
    ['reply {"access_token": "abc"}'] = 'reply {"access_token": "<redacted>',
    ["CREATE USER x IDENTIFIED BY 'abc'"] = "CREATE USER x IDENTIFIED BY '<redacted>",
    ["IDENTIFIED WITH caching_sha2_password\n  BY 'abc'"] = "IDENTIFIED WITH caching_sha2_password\n  BY '<redacted>",
    ["syntax to use near 'BY 'abc'' at line 1"] = "syntax to use near 'BY '<redacted>",
    ["near 'USING PASSWORD('abc')'"] = "near 'USING PASSWORD('<redacted>",
    ["near 'ORDER BY 'abc''"] = "near 'ORDER BY 'abc''",
    ["sent Bearer abcdefghijklmnopqrstuvwxyz"] = "sent Bearer <redacted>",
    ["got -----BEGIN PRIVATE KEY-----\nMIIE"] = "got -----BEGIN<redacted>",
  }) do
    it("cleans " .. text, function() assert.equal(expected, message(text)) end)
  end

  it("redacts the whole of an option that holds a credential", function()
    assert.equal("<redacted>", option("target", "postgres://ann:pw@db/x"))
    assert.equal("<redacted>", option("url", "https://x.example/?sig=abc"))
  end)

  it("leaves innocent text", function()
    for _, text in ipairs({
      "Code: 60. DB::Exception: no table (version 24.1.2.5 (official build))",
      'unrecognized token: "#"',
      'near "token": syntax error',
      "SELECT a::dec, 1::int, '12:30:45', 1.2.3.4.5, 999.1.1.1 FROM /homework",
      "password authentication failed at 127.0.0.1 and ::1",
    }) do
      assert.equal(text, message(text))
    end
    local changes = {
      ["platform.version"] = "24.1.2.5",
      ["platform.raw_metadata.server_version"] = "23.8.1.1",
      ["environment.os"] = "Linux 5.15.167.4-microsoft",
      ["queries.1.id"] = "1.2.3.4",
      errors = { { message = "ClickHouse 24.1.2.5 refused" } },
    }
    assert.same(sample.bundle(changes), public(changes))
  end)

  it("keeps both members when two keys come out the same", function()
    local hosts = public({ ["platform.raw_metadata"] = { ["10.0.0.1"] = 1, ["10.0.0.2"] = 1 } }).platform.raw_metadata
    assert.same({ ["[REDACTED]"] = 1, ["[REDACTED] (copy1)"] = 1 }, hosts)
  end)
end)

describe("anonymizing by value", function()
  it("uses one pseudonym under the key and in text, in any case or encoding", function()
    local result = public({
      ["config.platform_options.database"] = "ventes été",
      errors = { { message = "»VENTES été« db=ventes%20%C3%A9t%C3%A9 \\nventes \\u00e9t\\u00e9" } },
    })
    local name = result.config.platform_options.database
    assert.equal(("»%s« db=%s \\n%s"):format(name, name, name), result.errors[1].message)
  end)

  it("learns the parts of a URL", function()
    local options = { target = "postgres://ann:s3cr%40t@dbhost/x" }
    assert.equal("user_# at host_#: <redacted>, <redacted>", message("ann at dbhost: s3cr%40t, s3cr@t", options))
  end)

  it("does not let a common word hide a pattern, nor a known path hide what is below it", function()
    assert.equal("path_#", message("/home/ann/x", { user = "home" }))
    assert.equal("<redacted>=<redacted>", message("password=other", { password = "password" }))
    assert.equal("path_#", message("/srv/bench data/acme/q.sql", { work_root = "/srv/bench data" }))
  end)

  local function full_bundle()
    return sample.bundle({
      ["queries.2.id"] = "default",
      ["queries.3.row_count_validation"] = { status = "PASSED", expected = 4, actual = 4 },
      ["benchmark.scenario_digest"] = "abc123",
      ["environment.client_link"] = sample.client_link(),
      ["environment.platform_runtime"] = { runtime_type = "docker_container", source = "observed" },
      ["environment.container"] = { image = "postgres:16", collection_status = "not_requested" },
      ["platform.deployment"] = { deployment_type = "self_hosted", endpoint_class = "localhost_port" },
      ["platform.raw_metadata"] = { server_version = "16", settings = { fsync = "on", workers = "1" } },
      ["config.platform_option_sources"] = { port = "environment_variable" },
      ["summary.thresholds"] = { { id = "default", metric = "median_ms", status = "passed" } },
      ["phases.power_test.query_details"] = { { id = "1", histogram = { 1, 2 } } },
      errors = { { phase = "query", query_id = "1", type = "timeout" } },
    })
  end

  it("changes only free text when a user, database or password is any word of the bundle", function()
    local words = { a = true, redacted = true, user = true, ["1"] = true }
    for word in json.encode(full_bundle()):gmatch("[%w_]+") do
      words[word] = true
    end
    words["0a1b2c3d"] = nil -- The run's id is as distinctive as a password.
    for word in pairs(words) do
      for key, stand_in in pairs({ user = "user_#", database = "database_#", password = "<redacted>" }) do
        local value = full_bundle()
        value.config.platform_options, value.errors[1].message = { [key] = word, note = word }, ("(%s)"):format(word)
        local result = bundle.sanitize(value)
        assert.equal(("(%s)"):format(stand_in), shape(result.errors[1].message))
        assert.equal(stand_in, shape(result.config.platform_options.note))
        result.config.platform_options, result.errors[1].message = nil, nil
        assert.same(full_bundle(), result, key .. " = " .. word)
      end
    end
  end)

  it("keeps a query id that is a long database name, but no distinctive secret or host", function()
    local result = public({
      ["config.platform_options"] = {
        database = "customer_orders",
        password = "Tr0ub4dor&3",
        host = "db1.acme.example",
      },
      ["queries.1.id"] = "customer_orders",
      ["queries.2.id"] = "qTr0ub4dor&3",
      ["queries.3.id"] = "db1.acme.example",
      tables = { ["Tr0ub4dor&3"] = { rows = 1 } },
    })
    assert.equal(
      "customer_orders q<redacted> host_#",
      shape(("%s %s %s"):format(result.queries[1].id, result.queries[2].id, result.queries[3].id))
    )
    assert.same({ ["<redacted>"] = { rows = 1 } }, result.tables)
  end)

  it("loses markers planted in random nested values, and settles in one pass", function()
    math.randomseed(7)
    local function pick(list) return list[math.random(#list)] end
    local function percent(text)
      return (text:gsub("%W", function(c) return ("%%%02X"):format(c:byte()) end))
    end
    local noise = {
      " ",
      "/",
      "@",
      "://",
      "=",
      ":",
      ".",
      '"',
      "\\",
      "%",
      "é",
      "<redacted>",
      "10.1.2.3",
      "/home/x",
      "token",
      "::",
      "'",
    }
    local keys =
      { "id", "name", "status", "message", "host", "user", "note", "version", "image", "path", "settings", "token" }
    for round = 1, 300 do
      local secret, host = ('MARK%d"p@ss/ é'):format(round), ("mark%d.acme.example"):format(round)
      local markers = { secret, percent(secret), json.encode(secret):sub(2, -3), host, host:upper(), percent(host) }
      local function text()
        local parts = {}
        for index = 1, math.random(5) do
          parts[index] = pick(math.random(3) == 1 and markers or noise)
        end
        return table.concat(parts)
      end
      local function nested(depth)
        if depth == 0 or math.random(4) == 1 then return text() end
        local value, is_array = {}, math.random(3) == 1
        for index = 1, math.random(4) do
          value[is_array and index or math.random(2) == 1 and pick(keys) or text()] = nested(depth - 1)
        end
        return value
      end
      local place =
        pick({ "config.scenario_options", "platform.raw_metadata", "execution", "phases.power_test", "tables" })
      local result = public({ ["platform.raw_config"] = { password = secret, host = host }, [place] = nested(4) })
      assert.not_matches("mark%d", json.encode(result):lower())
    end
  end)
end)

describe("benchbox anonymize", function()
  local function prepare(dir)
    dir:write("in.json", json.encode(sample.bundle({ ["platform.raw_config.host"] = "DataFusion" })))
  end
  local function host(text) return json.decode(text).platform.raw_config.host end
  local COMMAND = '"$BENCHBOX" anonymize in.json -o '

  it("hashes salt|prefix|value, and keeps pseudonyms under another salt", function()
    local dir <close> = shell.folder()
    prepare(dir)
    assert.equal(0, dir:sh(COMMAND .. "out.json", { BENCHBOX_MACHINE_ID_SALT = "pepper" }).status)
    assert.equal(
      "host_" .. dir:sh("printf 'pepper|host|DataFusion' | sha256sum").stdout:sub(1, 12),
      host(dir:read("out.json"))
    )
    assert.equal(
      dir:read("out.json"),
      dir:benchbox({ "anonymize", "out.json", "-o", "-" }, { BENCHBOX_MACHINE_ID_SALT = "other" }).stdout
    )
  end)

  it("makes one private salt, even when first runs race", function()
    local dir <close> = shell.folder()
    prepare(dir)
    dir:sh("for i in 1 2 3 4 5 6 7 8; do " .. COMMAND .. "$i.json & done; wait", { BENCHBOX_MACHINE_ID_SALT = "" })
    assert.matches("^" .. ("%x"):rep(64) .. "$", dir:read(".benchbox/submission_salt"))
    assert.equal("600 .benchbox/submission_salt\n", dir:sh("stat -c '%a %n' $(find .benchbox -type f)").stdout)
    for index = 2, 8 do
      assert.equal(dir:read("1.json"), dir:read(index .. ".json"))
    end
  end)

  it("uses a salt of its own when there is no usable home", function()
    local dir <close> = shell.folder()
    prepare(dir)
    local seen = {}
    for _, prefix in ipairs({ "env -u HOME ", "HOME=/proc ", "HOME=$PWD/missing " }) do
      local pseudonym = host(dir:sh(prefix .. COMMAND .. "-", { BENCHBOX_MACHINE_ID_SALT = "" }).stdout)
      assert.equal("host_#", shape(pseudonym))
      assert.is_nil(seen[pseudonym])
      seen[pseudonym] = true
    end
  end)

  it("names a file that is no bundle, and writes nothing", function()
    local dir <close> = shell.folder()
    dir:write("in.json", '{"a": 1}')
    local result = dir:sh(COMMAND .. "out.json", { TMPDIR = dir.path })
    assert.equal(1, result.status)
    assert.matches("in.json.*not a result bundle", result.stderr)
    assert.equal("in.json\n", dir:sh("ls").stdout)
  end)
end)
