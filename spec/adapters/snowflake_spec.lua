local part = require("benchbox.input.script").built_in_part
local clock = require("benchbox.clock")
local cloud = require("spec.support.cloud")
local direct = require("spec.support.direct")
local json = require("benchbox.json")
local privacy = require("benchbox.privacy")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")
local warehouse = require("spec.support.warehouse")

local failure = direct.failure

local ONE = warehouse.of("SELECT 1")
local WORLD = {
  account = "orchid-acct7",
  locator = "QX48213",
  user = "marzipan",
  password = "made-up-password-41c9",
  token = "made-up-access-token-77d0",
  oauth_token = "made-up-oauth-token-90be",
  passphrase = "made-up-passphrase-3a55",
  database = "LEDGERBOOK",
  schema = "QUARTERLIES",
  warehouse = "GRANITE_WH",
  role = "TALLYKEEPER",
  region = "PUBLIC.AWS_US_WEST_2",
}

describe("Snowflake #cloud", function()
  local standin

  local function platform(options, port)
    return direct.platform("snowflake", {
      endpoint = "http://127.0.0.1:" .. (port or standin.port),
      ca_file = standin.folder.path .. "/ca.pem",
      account = WORLD.account,
      user = WORLD.user,
      password = WORLD.password,
    }, options)
  end

  local function open(options) return direct.open(platform(options)) end

  setup(function() standin = cloud.start("snowflake", WORLD) end)
  teardown(function() standin:close() end)

  it("runs from a user's copy of its folder", function()
    local folder <close> = shell.folder()
    folder:sh('cp -r "$ROOT/adapters/snowflake" copy && cp -r "$ROOT/adapters/_aws" .', { ROOT = shell.root })
    local copy = tables.merge(platform(), { platform = folder.path .. "/copy" })
    local result = cloud.run(copy, 'return { queries = { { id = "one", sql = "SELECT 1" } } }')
    assert.message(result.stderr).equal(0, result.status)
  end)
  before_each(function()
    local usual = { stage = "S3", encrypt = false, token_seconds = 3600, wait_seconds = 45, denied = json.array() }
    standin:control({ reset = true, settings = usual })
  end)

  it("passes the conformance checks, and leaves no stage or session", function()
    local before = standin:log().state.sessions
    cloud.passes_conformance(platform())
    local state = standin:log().state
    assert.same({ {}, before }, { state.stages, state.sessions })
  end)

  it("has TPC-H queries that SQLGlot parses", function() cloud.parses_tpch("snowflake", "snowflake") end)

  it("shows a distant client", function()
    cloud.shows_distance(standin.port, function(port) return platform(nil, port) end)
  end)

  it("runs the example of its page", function()
    local folder <close> = shell.folder()
    folder:write("rsa_key.p8", standin.folder:read("key.p8"))
    standin:control({ settings = { account = "myorg-myaccount", user = "bench" } })
    finally(function() standin:control({ settings = WORLD }) end)
    local variables =
      { BENCHBOX_SNOWFLAKE_ENDPOINT = standin.url, BENCHBOX_SNOWFLAKE_CA_FILE = platform().options.ca_file }
    local result = cloud.run_example("docs/platforms/snowflake.md", folder, variables)
    assert.message(result.stderr).equal(0, result.status)
    assert.same({ "ok" }, standin:outcomes("^COPY INTO .*lineitem"))
  end)

  describe("signing in", function()
    it("takes a key, a locked key, an access token and an OAuth token", function()
      for _, way in ipairs({
        { private_key = standin.folder:read("key.p8"), account = "ORCHID-ACCT7.us-east-2.aws" },
        { private_key_file = standin.folder.path .. "/locked.p8", private_key_passphrase = WORLD.passphrase },
        { token = WORLD.token },
        { token = WORLD.oauth_token, authenticator = "oauth" },
      }) do
        local db, _ <close> = open(tables.merge(way, { password = false }))
        assert.equal(7, db:value("SELECT 7"))
      end
    end)

    it("says why it failed", function()
      for words, options in pairs({
        ["Incorrect username or password"] = { password = "wrong-password-1" },
        ["private key cannot be used"] = { private_key_file = standin.folder.path .. "/locked.p8" },
        ["needs a private key, a token or a password"] = { password = false },
        ["needs no browser"] = { authenticator = "externalbrowser" },
        ["Role 'ELSE' does not exist"] = { role = "else" },
        ["account is a name"] = { account = "example.com/x#" },
        ["option 'result_cache'"] = { settings = "use_cached_result=true" },
      }) do
        assert.matches(words, failure(open, options).message, 1, true)
      end
    end)

    local function run_with(files, options, variables)
      local folder <close> = shell.folder()
      for name, content in pairs(files) do
        folder:write(name, content)
      end
      folder:write("one.sql", "SELECT 1")
      local reached =
        { platform = options.platform or "snowflake", options = tables.merge(options, { endpoint = standin.url }) }
      reached.options.platform = nil
      return folder:benchbox(cloud.arguments(reached, "one.sql", { "-o", "-" }), variables)
    end

    local ENTRY = ("account = \"%s\"\nuser = '%s' # ours\n"):format(WORLD.account, WORLD.user)
    local PASSWORD = ('password = "%s"\n'):format(WORLD.password)

    it("reads the vendor's files and variables, and a URL", function()
      local key = { ["k.p8"] = standin.folder:read("key.p8") }
      for _, case in ipairs({
        { { [".snowflake/connections.toml"] = "[default]\n" .. ENTRY .. PASSWORD }, {} },
        {
          tables.merge(
            key,
            { [".snowflake/connections.toml"] = '["my.work"]\n' .. ENTRY .. 'private_key_file = "~/k.p8"' }
          ),
          { connection = "my.work" },
        },
        {
          { [".config/snowflake/config.toml"] = 'default_connection_name = "b"\n[connections.b]\n' .. ENTRY },
          {},
          { SNOWFLAKE_CONNECTIONS_B_PASSWORD = WORLD.password },
        },
        {
          { ["s/connections.toml"] = "[default]\n" .. ENTRY .. 'authenticator = "externalbrowser"' },
          {},
          { SNOWFLAKE_HOME = "s", SNOWFLAKE_TOKEN = WORLD.token },
        },
        {
          key,
          {},
          { SNOWFLAKE_ACCOUNT = WORLD.account, SNOWFLAKE_USER = WORLD.user, SNOWFLAKE_PRIVATE_KEY_PATH = "k.p8" },
        },
        {
          {},
          {
            platform = ("snowflake://%s:%s@%s/ledgerbook/quarterlies"):format(
              WORLD.user,
              WORLD.password,
              WORLD.account
            ),
          },
        },
      }) do
        local result = run_with(table.unpack(case))
        assert.message(result.stderr).equal(0, result.status)
        direct.assert_absent({ WORLD.account, WORLD.user, WORLD.password }, result.stdout)
      end
    end)

    it("sends a saved password to no other account, and never shows a broken line", function()
      local files = { [".snowflake/connections.toml"] = "[default]\n" .. ENTRY .. PASSWORD }
      assert.matches("another account", run_with(files, { connection = "default", account = "other" }).stderr)
      assert.matches("needs a private key", run_with(files, { account = "other", user = "x" }).stderr)
      assert.matches("no connection 'defualt'; .*default", run_with(files, { connection = "defualt" }).stderr)
      local broken = run_with({ [".snowflake/connections.toml"] = "[default]\npassword = 'open-sesame-12" }, {})
      assert.matches("connections.toml:2: ", broken.stderr)
      assert.not_matches("sesame", broken.stderr)
      assert.same({}, standin:requests("login"))
    end)

    it("renews a token before it ends, and flags a statement that met an ended one", function()
      standin:control({ settings = { token_seconds = 2 } })
      local db, _ <close> = open()
      standin:control({ settings = { token_seconds = 3600 } })
      clock.sleep(1.1)
      assert.is_nil(select(3, db:send("SELECT 1")).retries)
      assert.equal(1, #standin:requests("token%-request"))
      standin:control({ expire = true })
      assert.equal(1, select(3, db:send("SELECT 1")).retries)
      assert.same({ 2, 1 }, { #standin:requests("token%-request"), #standin:requests("login") })
    end)

    it("reports a session that cannot be renewed as lost", function()
      local db, _ <close> = open()
      standin:control({ expire = true })
      standin:fault({ match = "token-request", status = 200, body = { success = false, code = "390114" } })
      assert.equal("connection", select(2, db:send("SELECT 1")).class)
      assert.equal("lost", db:state())
    end)
  end)

  describe("privacy", function()
    it("keeps planted secrets", function()
      local planted =
        platform({ role = "tallykeeper", warehouse = "granite_wh", database = "ledgerbook", schema = "quarterlies" })
      cloud.keeps_secrets(planted)
    end)

    it("hides the names that only replies gave", function()
      local names = { WORLD.locator, WORLD.database, WORLD.schema, WORLD.warehouse, WORLD.role, "sfc-stage-7q2x" }
      local scenario = [[return { queries = { { id = "a", run = function(db)
        db:execute("CREATE TABLE named (n INTEGER)")
        db:load("named", function(n) return n == 1 and n or nil end)
        error("about %s")
      end } } }]]
      local result = cloud.run(platform(), scenario:format(table.concat(names, " and ")))
      assert.matches("about ", result.bundle.errors[1].message)
      direct.assert_absent(names, result.stdout)
    end)

    it("knows each token that it was given as a secret", function()
      local known = #standin:log().state.secrets
      local db, _ <close> = open()
      db:execute("CREATE TABLE secretive (n INTEGER)")
      db:load("secretive", function(n) return n == 1 and n or nil end)
      local given = { table.unpack(standin:log().state.secrets, known + 1) }
      assert.equal(5, #given)
      direct.assert_absent(given, privacy.scrub(table.concat(given, " ")))
    end)
  end)

  describe("a statement", function()
    it("is waited for, and read from every chunk without the session's token", function()
      local db, _ <close> = open()
      standin:control({ page_rows = 4, slow = { match = "range", seconds = 0.3 }, settings = { wait_seconds = 0.05 } })
      local seen = {}
      local count, elapsed_ns, details = db:send(
        "SELECT * FROM range(10)",
        nil,
        function(row) seen[#seen + 1] = row[1] end
      )
      assert.same({ 10, { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9 } }, { count, seen })
      assert.is_true(details.polls >= 1 and elapsed_ns >= 0.3e9)
      assert.equal(2, #standin:requests("^GET /results"))
    end)

    it("fails when rows are missing", function()
      local db, _ <close> = open()
      standin:control({ page_rows = 4 })
      standin:fault({ match = "^GET /results", status = 200, body = '["4"]' })
      assert.matches("7 of the result's 10 rows", select(2, db:send("SELECT * FROM range(10)")).message)
    end)

    it("counts the rows that a write changed, and none for a definition", function()
      local db, _ <close> = open()
      assert.equal(0, db:execute("CREATE TABLE counted (n INTEGER NOT NULL)"))
      assert.equal(3, db:execute("INSERT INTO counted VALUES (1), (2), (3)"))
      assert.equal(2, db:execute("UPDATE counted SET n = n + ? WHERE n > ?", 5, 1))
      assert.equal(0, db:execute("DELETE FROM counted WHERE n = 2"))
      assert.equal("constraint", select(2, db:try("INSERT INTO counted VALUES (NULL)")).class)
    end)

    it("is sent again after 429, but a write never after a reply was lost", function()
      local db, _ <close> = open()
      db:execute("CREATE TABLE once (n INTEGER)")
      standin:fault({ match = "INSERT", status = 429, count = 2 })
      assert.equal(2, select(3, db:send("INSERT INTO once VALUES (1)")).retries)
      standin:fault({ match = "SELECT n", status = 503, after = true })
      assert.equal(1, select(3, db:send("SELECT n FROM once")).retries)
      assert.same({ "ok" }, standin:outcomes("SELECT n"))
      for _, fault in ipairs({ { cut = true }, { status = 503, after = true } }) do
        standin:fault(tables.merge(fault, { match = "INSERT" }))
        assert.equal("connection", select(2, db:send("INSERT INTO once VALUES (2)")).class)
      end
      assert.equal(3, db:value("SELECT count(*) FROM once"))
      assert.equal(2, #standin:requests("VALUES %(2%)"))
    end)

    it("is cancelled at its timeout and on Ctrl-C", function()
      local db, _ <close> = open()
      standin:control({ slow = { match = "42", seconds = 60 } })
      db.timeout = 0.3
      assert.equal("timeout", select(2, db:send("SELECT 42")).class)
      assert.same({ "cancelled" }, standin:outcomes("42"))
      direct.interrupt(standin, platform(), warehouse.of("SELECT 43"), "43")
      assert.same({ "cancelled" }, standin:outcomes("43"))
    end)

    it("leaves the session's schema as it was when a data set makes its own", function()
      local db, _ <close> = open()
      db.dialect.create_schema(db, "elsewhere")
      assert.equal(WORLD.schema, db:value("SELECT CURRENT_SCHEMA()"))
    end)
  end)

  describe("a load", function()
    local function three(n)
      if n <= 3 then return n, n == 2 and "" or nil end
    end

    for _, kind in ipairs({ "S3", "AZURE", "GCS", "GCS_LINK" }) do
      it("reaches a stage on " .. kind, function()
        local db, _ <close> = open()
        standin:control({ settings = { stage = kind } })
        db:execute(('CREATE TABLE "on %s" (note TEXT, extra TEXT, id INTEGER)'):format(kind))
        assert.equal(3, db:load(('quarterlies."on %s"'):format(kind), three, { columns = { "id", "note" } }))
        assert.same({ { 2 } }, { table.unpack(db:query(([[SELECT id FROM "on %s" WHERE note = '']]):format(kind))) })
        assert.same({}, standin:log().state.stages)
      end)
    end

    it("drops its stage after a refused upload, a failed COPY and Ctrl-C", function()
      local db, _ <close> = open()
      db:execute("CREATE TABLE doomed (id DATE, note TEXT)")
      standin:fault({ match = "^PUT /stages", status = 403 })
      assert.equal("permission", failure(db.load, db, "doomed", three).class)
      assert.equal("data", failure(db.load, db, "doomed", three).class)
      standin:control({ settings = { encrypt = true } })
      assert.equal("unsupported", failure(db.load, db, "doomed", three).class)
      standin:control({ reset = true, settings = { encrypt = false } })
      local scenario = [[return { queries = { { id = "a", sql = "SELECT 1" } },
        setup = function(db) db:load("doomed", function(n) if n == 1 then return "2020-01-01", "x" end end) end }]]
      direct.interrupt(standin, platform(), scenario, "COPY")
      assert.same({ { "cancelled" }, {} }, { standin:outcomes("COPY"), standin:log().state.stages })
    end)

    it("does not commit the transaction that it is in", function()
      local db, _ <close> = open()
      db:execute("CREATE TABLE undone (id INTEGER, note TEXT)")
      failure(db.transaction, db, function()
        db:load("undone", function(n)
          if n == 1 then return 1, "a\\'b" end
        end, { columns = { "id", "note" } })
        assert.equal("a\\'b", db:value("SELECT note FROM undone"))
        error("undo")
      end)
      assert.same({ { "ok" }, 0 }, { standin:outcomes("SELECT note"), db:value("SELECT count(*) FROM undone") })
    end)
  end)

  describe("a bundle", function()
    it("says where it ran, and that the cache was seen to be off", function()
      local bundle = warehouse.run(0, platform(), ONE).bundle
      local compute, place = bundle.platform.compute, bundle.platform.cloud
      assert.same(
        { "managed_cloud", "9.40.1" },
        { bundle.environment.platform_runtime.runtime_type, bundle.platform.version }
      )
      assert.same({ "aws", "us-west-2", "available" }, { place.provider, place.region, place.collection_status })
      assert.same({ "XSMALL", false }, { compute.warehouse_size, compute.result_cache_enabled })
      assert.same({ cache_disabled = true, validated = true, source = "observed" }, compute.cache_control)
      assert.matches("^account_%x+$", place.account)
      assert.matches("^warehouse_%x+$", compute.warehouse)
    end)

    it("tells when a scenario turned the cache on", function()
      local result = cloud.run(
        platform(),
        [[return { queries = { { id = "a", sql = "SELECT 1" } },
        session = function(db) db:execute("ALTER SESSION SET USE_CACHED_RESULT = TRUE") end }]]
      )
      assert.is_true(result.bundle.platform.compute.result_cache_enabled)
    end)

    it("is partial when Snowflake refuses to describe itself", function()
      standin:control({ settings = { denied = json.array({ "SHOW", "CURRENT_REGION" }) } })
      local found = warehouse.run(0, platform(), ONE).bundle.platform
      assert.same({ "partial", "partial" }, { found.cloud.collection_status, found.compute.collection_status })
      assert.same({ cache_disabled = true, validated = false, source = "requested" }, found.compute.cache_control)
    end)
  end)
end)

describe("Snowflake's host", function()
  it("follows from the account, however that is written", function()
    for host, options in pairs({
      ["my-org-acct"] = { account = "my_org-acct" },
      ["xy1.eu-west-1"] = { account = "https://xy1.eu-west-1.snowflakecomputing.com/" },
      ["xy2.eu-west-1"] = { account = "xy2", region = "eu-west-1" },
      ["xy3"] = { account = "xy3", region = "us-west-2" },
    }) do
      options.user = "marzipan"
      assert.equal(host .. ".snowflakecomputing.com", part("adapters/snowflake", "config").resolve(options).host)
    end
  end)
end)

describe("Snowflake's values", function()
  it("are read from counts of days and seconds", function()
    for _, case in ipairs({
      { "date", "-719162", "0001-01-01" },
      { "time", "3723.500000000", "01:02:03.5" },
      { "timestamp_ntz", "1709164800.000000000", "2024-02-29 00:00:00" },
      { "timestamp_ntz", "-0.250000000", "1969-12-31 23:59:59.75" },
      { "timestamp_ltz", "10.000000001", "1970-01-01 00:00:10.000000001+00:00" },
      { "timestamp_tz", "0.000000000 1230", "1969-12-31 20:30:00-03:30" },
      { "date", "2024-02-29", "2024-02-29" },
    }) do
      local columns = part("adapters/snowflake", "values").columns({ data = { rowtype = { { type = case[1] } } } })
      assert.equal(case[3], columns[1].kind(case[2]))
    end
  end)
end)

describe("Snowflake's TOML", function()
  local parse = part("adapters/snowflake", "toml").parse

  it("gives text as the specification does, and skips arrays and inline tables", function()
    local text = table.concat({
      "# top",
      [[a."b.c" = "q\"#\u00e9\\" # remark]],
      "list = [ 1, # ]",
      [=[  "]", [2], { x = '}' } ]]=],
      "[ t . 'u' ]",
      [[path = 'C:\new']],
      "port = 443 # remark",
      'key = """',
      "one\\",
      '   two\n"x""""',
      "raw = '''\\n'''",
      'empty = ""',
      "[[ignored]]",
      "k = 1",
    }, "\r\n")
    local inner = { path = "C:\\new", port = "443", key = 'onetwo\n"x"', raw = "\\n", empty = "" }
    assert.same({ a = { ["b.c"] = 'q"#é\\' }, t = { u = inner } }, parse(text))
  end)

  it("gives the line of a fault", function()
    for _, line in ipairs({
      "a = ",
      'a = "x',
      'a = "\\q"',
      "a = [1",
      "[a",
      "a = 'x' y",
      "k = 2",
      "[k]",
      "a = '''x",
      "a b",
    }) do
      assert.same({ nil, 3 }, { parse("k = 1\n\n" .. line) })
    end
  end)
end)
