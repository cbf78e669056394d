local cloud = require("spec.support.cloud")
local json = require("benchbox.json")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")
local warehouse = require("spec.support.warehouse")

local KEY, ONE = warehouse.KEY, warehouse.of("SELECT 1")
local LATER = { id = "AKIALATERKEY77", secret = "laterSecret91b" }

local TOKEN, ROLE = "eyJtYWRl.dXBUb2tlbg.c2lnbmVk", ("arn:aws:iam::%s:role/quartz-analyst"):format(warehouse.ACCOUNT)

local function section(title, key)
  local token = key.token and "aws_session_token=" .. key.token or ""
  return ("[%s]\naws_access_key_id = %s\naws_secret_access_key = %s\n%s\n"):format(title, key.id, key.secret, token)
end

local function document(expiration)
  local fields = { Version = 1, AccessKeyId = KEY.id, SecretAccessKey = KEY.secret, SessionToken = KEY.token }
  return json.encode(tables.merge(fields, { Expiration = expiration }))
end

describe("the address of a container's keys, with no request made,", function()
  local locate = require("benchbox.input.script").built_in_part("adapters/redshift", "_aws.container").locate

  it("is any with TLS, or else loopback or an agent of AWS's", function()
    for _, host in ipairs({
      "127.0.0.1:81",
      "127.3.2.1",
      "[::1]",
      "localhost",
      "169.254.170.2",
      "169.254.170.23",
      "[fd00:ec2::23]",
    }) do
      assert.equal("http://" .. host .. "/keys", locate("http://" .. host .. "/keys", false))
    end
    assert.equal("https://keys.example/a", locate("https://keys.example/a", false))
    for _, host in ipairs({
      "keys.example",
      "169.254.169.254",
      "169.254.170.24",
      "10.0.0.1",
      "0.0.0.0",
      "[::]",
      "127.0.0.1.example",
      "localhost@keys.example",
      "",
    }) do
      assert.matches("must be https://", select(2, locate("http://" .. host, false)))
    end
    assert.is_nil((locate("file:///keys", false)))
  end)

  it("gives way to BENCHBOX_IMDS_ENDPOINT, unless it is on loopback", function()
    local base = assert(os.getenv("BENCHBOX_IMDS_ENDPOINT"))
    assert.equal(base .. "/v1/credentials?a=b", locate("http://169.254.170.23/v1/credentials?a=b", true))
    assert.equal(base .. "/", locate("https://169.254.170.2", true))
    assert.equal("http://localhost:81/keys", locate("http://localhost:81/keys", true))
  end)

  it(
    "is refused beside BENCHBOX_IMDS_ENDPOINT if it is another server's, whose token would go astray",
    function() assert.matches("unset BENCHBOX_IMDS_ENDPOINT", select(2, locate("https://keys.example/a", true))) end
  )

  it("has a host that no bundle shows", function()
    local first = [[require("benchbox.input.script").built_in_part("adapters/redshift", "_aws.container")
      .locate("https://vault7731/a", false)]]
    local bundle = warehouse.bundle_naming({ platform = "sqlite" }, { "vault7731", "other7731" }, first)
    assert.not_matches("vault7731", bundle)
    assert.matches("other7731", bundle)
  end)
end)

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

  lazy_setup(
    function()
      standin =
        cloud.start("athena", warehouse.aws_settings({ workgroup = "primary", results = "s3", identity_token = TOKEN }))
    end
  )
  before_each(function()
    home = shell.folder()
    home:write(".aws/config", "[default]\nregion = eu-west-2\n")
    standin:control({ reset = true, settings = { identity_token = TOKEN, key_seconds = 3600, denied = json.array() } })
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
      [""] = "no AWS keys: set AWS_ACCESS_KEY_ID.*credential_process = ",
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

  local function web_identity(more)
    local env = { AWS_ENDPOINT_URL_STS = standin.url .. "/sts", AWS_ROLE_ARN = ROLE }
    return tables.merge(env, { AWS_WEB_IDENTITY_TOKEN_FILE = home:write("token", TOKEN .. "\n") }, more)
  end
  local function pod_identity(more)
    local env = { AWS_CONTAINER_CREDENTIALS_FULL_URI = standin.url .. "/v1/credentials" }
    return tables.merge(env, { AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE = home:write("token", TOKEN) }, more)
  end

  it("come from STS for a web identity, in variables or a profile", function()
    run(0, nil, web_identity({ AWS_ROLE_SESSION_NAME = "nightly" }))
    local asked = standin:requests("AssumeRoleWithWebIdentity")
    assert.same({ 1, nil }, { #asked, asked[1].headers.authorization })
    assert.matches("RoleSessionName=nightly", asked[1].body)
    standin:fault({ match = "/sts/", status = 400, body = "<Error><Code>IDPCommunicationError</Code></Error>" })
    local pod = "[pod]\nrole_arn=%s\nweb_identity_token_file=%s/token\nrole_session_name="
    home:write(".aws/credentials", pod:format(ROLE, home.path))
    run(0, { aws_profile = "pod", region = "eu-west-2" }, { AWS_ENDPOINT_URL_STS = standin.url .. "/sts" })
  end)

  it("come from a container's agent, by its token file or else its token, and through no proxy", function()
    local proxy =
      { http_proxy = "http://127.0.0.1:1", no_proxy = "127.0.0.1", AWS_CONTAINER_AUTHORIZATION_TOKEN = "stale-token" }
    proxy.AWS_CONTAINER_CREDENTIALS_FULL_URI = ("http://localhost:%d/v1/credentials"):format(standin.port)
    run(0, nil, pod_identity(proxy))
    run(
      0,
      { aws_metadata = "ecs" },
      pod_identity({ AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE = "", AWS_CONTAINER_AUTHORIZATION_TOKEN = TOKEN })
    )
  end)

  it("are a pod's only where the user has set up no others", function()
    home:write(".aws/credentials", section("default", KEY) .. "[empty]\nregion=eu-west-2")
    run(0, nil, web_identity(pod_identity()))
    assert.matches("no AWS keys", run(1, { aws_profile = "empty" }, web_identity(pod_identity())).stderr)
    assert.same({ {}, {} }, { standin:requests("/sts/"), standin:requests("/v1/credentials") })
  end)

  for name, variables in pairs({ ["a web identity"] = web_identity, ["a container"] = pod_identity }) do
    it(("of %s are renewed before they expire, with the token that is then in the file"):format(name), function()
      standin:control({ settings = { key_seconds = 2 } })
      local env, order = variables(), json.encode({ settings = { identity_token = "rotated.token.77" } })
      local body =
        [[require("benchbox.http").client():request({ url = %q, body = %q, headers = { ["Content-Type"] = "application/json" } })
        assert(io.open(%q, "w")):write("rotated.token.77"):close()
        require("benchbox.clock").sleep(1.1)]]
      warehouse.script(0, platform(nil, env), body:format(standin.url .. "/_control", order, home.path .. "/token"))
      local renewed = false
      for _, request in ipairs(standin:log().requests) do
        assert.equal(200, request.status)
        renewed = renewed or (request.body .. (request.headers.authorization or "")):find("rotated.token.77") ~= nil
      end
      assert.is_true(renewed)
    end)
  end

  it("of a pod fail clearly, and show neither the token nor the role, even in a private bundle", function()
    local function fails(wanted, env)
      local result = warehouse.run(1, platform(nil, env), ONE, "--private")
      assert.matches(wanted, result.stderr)
      for _, hidden in ipairs({ "quartz", "Marker1234", TOKEN, KEY.token }) do
        assert.is_nil((result.stdout .. result.stderr):find(hidden, 1, true), hidden)
      end
    end
    fails("AccessDenied", web_identity({ AWS_ROLE_ARN = ROLE .. "-other" }))
    fails("needs AWS_ROLE_ARN", web_identity({ AWS_ROLE_ARN = "" }))
    fails("web identity token file", web_identity({ AWS_WEB_IDENTITY_TOKEN_FILE = home.path .. "/absent" }))
    local wrong, broken = home:write("wrong", "Marker1234"), home:write("broken", "Marker1234\nmore")
    fails("InvalidIdentityToken", web_identity({ AWS_WEB_IDENTITY_TOKEN_FILE = wrong }))
    fails("FULL_URI: it answered HTTP 400", pod_identity({ AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE = wrong }))
    fails("one line", pod_identity({ AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE = broken }))
    standin:control({ settings = { denied = { "GetQueryResults" } } })
    fails("not authorized", web_identity())
    fails("not authorized", pod_identity())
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
