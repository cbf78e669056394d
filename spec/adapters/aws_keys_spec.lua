local cloud = require("spec.support.cloud")
local json = require("benchbox.json")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")
local warehouse = require("spec.support.warehouse")

local KEY, ONE = warehouse.KEY, warehouse.of("SELECT 1")
local LATER = { id = "AKIALATERKEY77", secret = "laterSecret91b" }

local function section(title, key)
  local token = key.token and "aws_session_token=" .. key.token or ""
  return ("[%s]\naws_access_key_id = %s\naws_secret_access_key = %s\n%s\n"):format(title, key.id, key.secret, token)
end

local function document(expiration)
  local fields = { Version = 1, AccessKeyId = KEY.id, SecretAccessKey = KEY.secret, SessionToken = KEY.token }
  return json.encode(tables.merge(fields, { Expiration = expiration }))
end

describe("AWS keys #cloud", function()
  local standin, home
  local function platform(options, env)
    return {
      platform = "athena",
      options = options,
      env = tables.merge({ HOME = home.path, AWS_ENDPOINT_URL = standin.url }, env),
    }
  end
  local function run(status, options, env) return warehouse.run(status, platform(options, env), ONE) end

  lazy_setup(function() standin = cloud.start("athena", warehouse.aws_settings({ workgroup = "primary" })) end)
  before_each(function()
    home = shell.folder()
    home:write(".aws/config", "[default]\nregion = eu-west-2\n")
    standin:control({ reset = true })
  end)
  after_each(function() local _ <close> = home end)
  lazy_teardown(function() standin:close() end)

  it("come from a profile in either file, however it was saved", function()
    local nested = "s3 =\n  region = nowhere\n  max_queue_size: 1\n[sso-session x]\nsso_region: y\n"
    home:write(".aws/config", section("profile work", KEY) .. "region=eu-west-2\n" .. nested)
    run(0, nil, { AWS_PROFILE = "work" })
    local path = home:write("other", "\239\187\191# mine\r\n" .. section("work", KEY):gsub("\n", "\r\n"))
    home:write(".aws/config", section("profile work", LATER) .. "region=eu-west-2")
    run(0, nil, { AWS_PROFILE = "work", AWS_SHARED_CREDENTIALS_FILE = path })
  end)

  it("are taken whole from the first of: options, a named profile, variables, AWS_PROFILE", function()
    home:write(".aws/credentials", section("good", KEY) .. section("bad", LATER))
    local good = warehouse.aws_variables(standin.url)
    local bad = tables.merge(good, { AWS_SESSION_TOKEN = "another-token" })
    run(
      0,
      { access_key_id = KEY.id, secret_access_key = KEY.secret, session_token = KEY.token, aws_profile = "bad" },
      bad
    )
    run(0, { aws_profile = "good" }, bad)
    run(0, nil, tables.merge(good, { AWS_PROFILE = "bad" }))
    run(1, { access_key_id = KEY.id, secret_access_key = KEY.secret }, good)
  end)

  it("go to a service's own endpoint first", function()
    home:write(".aws/credentials", section("default", KEY))
    run(0, nil, { AWS_ENDPOINT_URL = "http://127.0.0.1:1", AWS_ENDPOINT_URL_ATHENA = standin.url })
  end)

  it("are refused clearly, without showing one", function()
    for text, wanted in pairs({
      ["[default]\naws_access_key_id='A'\naws_secret_access_key='Marker1234'"] = "a quote",
      [""] = "no AWS keys: set AWS_ACCESS_KEY_ID",
      ["[default]\nMarker1234\n"] = "credentials:2: expected key = value",
      ["[default]\naws_secret_access_key=Marker1234\n"] = "must give both",
      [section("default", KEY) .. "role_arn = arn:aws:iam::1:role/r"] = "export%-credentials",
      ["[default]\ncredential_process = echo Marker1234; echo Marker1234 >&2; exit 3"] = "status 3",
      ["[default]\ncredential_process = echo Marker1234"] = "did not give a JSON object",
    }) do
      home:write(".aws/credentials", text)
      local result = run(1)
      assert.matches(wanted, result.stderr)
      assert.not_matches("Marker1234", result.stdout .. result.stderr)
    end
    home:write(".aws/credentials", "") -- The loop's last file may be one that cannot be read.
    assert.matches("no profile 'absent'", run(1, { aws_profile = "absent" }).stderr)
    assert.matches("a name such as", run(1, { region = "x.example/" }).stderr)
    assert.same({}, standin:log().requests)
  end)

  it("come from a credential_process, which is run again only as they run out", function()
    local path = home.path .. "/keys.json"
    home:write(".aws/credentials", ("[default]\ncredential_process = echo >>%s.runs; cat %s"):format(path, path))
    local function runs(expiration)
      home:write("keys.json", document(expiration))
      home:write("keys.json.runs", "")
      run(0, nil, { TZ = "EST5EDT" })
      return #home:read("keys.json.runs")
    end
    assert.equal(1, runs(os.date("!%Y-%m-%dT%H:%M:%S.5-02:00", os.time() - 3600)))
    assert.is_true(runs(os.date("!%Y-%m-%dT%H:%M:%SZ", os.time() - 5)) > 1)
  end)

  it("come from a metadata service only by option", function()
    local env = { BENCHBOX_IMDS_ENDPOINT = standin.url, AWS_CONTAINER_CREDENTIALS_RELATIVE_URI = "/v2/credentials/a1" }
    local roles, keys = "/latest/meta-data/iam/security-credentials/", document():gsub('"SessionToken"', '"Token"')
    for match, body in pairs({
      ["^PUT /latest/api/token "] = "imds-session-5",
      ["^GET " .. roles .. " "] = "runner",
      ["^GET " .. roles .. "runner "] = keys,
      ["^GET /v2/credentials/a1 "] = keys,
    }) do
      standin:fault({ match = match, status = 200, body = body })
    end
    assert.matches("aws_metadata=ec2", run(1, nil, env).stderr)
    assert.same({}, standin:log().requests)
    run(0, { aws_metadata = "ec2" }, env)
    assert.equal("imds-session-5", standin:requests("runner")[1].headers["x-aws-ec2-metadata-token"])
    run(0, { aws_metadata = "ecs" }, env)
    assert.matches("no credentials from the metadata service", run(1, { aws_metadata = "ecs" }, env).stderr)
  end)

  it("are read again when AWS says that they have expired", function()
    local path = home:write(".aws/credentials", section("default", KEY))
    local order = json.encode({ expire = true })
    local renewal = json.encode({ settings = { keys = { KEY, LATER } } })
    local body = [[for _, order in ipairs({ %q, %q }) do
        require("benchbox.http").client():request({ url = %q, body = order, headers = { ["Content-Type"] = "application/json" } })
      end
      assert(io.open(%q, "w")):write(%q):close()]]
    local text = body:format(order, renewal, standin.url .. "/_control", path, section("default", LATER))
    warehouse.script(0, platform(), text)
    local requests = standin:log().requests
    assert.matches(KEY.id, requests[1].headers.authorization)
    assert.matches(LATER.id, requests[#requests].headers.authorization)
  end)
end)
