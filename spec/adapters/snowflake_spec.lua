local part = require("benchbox.input.script").built_in_part
local cloud = require("spec.support.cloud")
local direct = require("spec.support.direct")
local json = require("benchbox.json")
local privacy = require("benchbox.privacy")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")
local warehouse = require("spec.support.warehouse")

local failure, three = direct.failure, warehouse.three_rows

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
    usual.early_aborts = 0
    standin:control({ reset = true, settings = usual })
  end)

  it("passes the conformance checks, and leaves no stage or session", function()
    local before = standin:log().state.sessions
    cloud.passes_conformance(platform(), { "floats" })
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
        { token = " " .. WORLD.token .. " \n ", user = false },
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
        ["token is empty"] = { token = " " },
        ["needs the option 'user'"] = { user = false },
        ["needs no browser"] = { authenticator = "externalbrowser" },
        ["Role 'ELSE' does not exist"] = { role = "else" },
        ["account is a name"] = { account = "example.com/x#" },
        ["option 'result_cache'"] = { settings = "use_cached_result=true" },
      }) do
        assert.matches(words, failure(open, options).message, 1, true)
      end
    end)

    local function run_with(files, options, variables)
      local reached =
        direct.platform(options.platform or "snowflake", options, { endpoint = standin.url, platform = false })
      return warehouse.run_at_home(files, tables.merge(reached, { env = variables }))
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
      warehouse.renews_tokens(standin, open, "token%-request")
      assert.equal(1, #standin:requests("login"))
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
      local load = [[db:execute("CREATE TABLE named (n INTEGER)")
        db:load("named", function(n) return n == 1 and n or nil end)]]
      direct.assert_absent(names, warehouse.bundle_naming(platform(), names, load))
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
      local details, elapsed_ns = warehouse.reads_ten_rows(db)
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

    it(
      "is sent again after 429, but a write never after a reply was lost",
      function() warehouse.writes_once(standin, open) end
    )

    it("is flagged, and run once, when a read is repeated after any 5xx, 408 or 429", function()
      local db, _ <close> = open()
      for _, status in ipairs({ 408, 429, 500, 501, 503, 599 }) do
        standin:fault({ match = "SELECT", status = status, after = true, body = { success = false, code = "000603" } })
        assert.equal(1, select(3, db:send("SELECT " .. status)).retries)
        assert.same({ "ok" }, standin:outcomes("SELECT " .. status))
      end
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

    it("is aborted again while Snowflake says that it is not executing, but not for ever", function()
      local db, _ <close> = open()
      standin:control({ slow = { match = "42", seconds = 60 }, settings = { early_aborts = 2 } })
      db.timeout = 0.3
      assert.equal("timeout", select(2, db:send("SELECT 42")).class)
      assert.same({ { "cancelled" }, 3 }, { standin:outcomes("42"), #standin:requests("abort") })
      standin:control({ settings = { early_aborts = 100 } })
      assert.equal("timeout", select(2, db:send("SELECT 42")).class)
      assert.equal(3 + 6, #standin:requests("abort"))
    end)

    it("gives a double as a float, rounded as it came", function()
      local db, _ <close> = open()
      assert.equal(0.3333333333, db:value("SELECT 1::DOUBLE / 3"))
      assert.equal("float", math.type(db:value("SELECT 2::DOUBLE")))
    end)

    it("is refused if it is a script's own PUT or GET, which would move nothing", function()
      local db, _ <close> = open()
      db:execute("CREATE TEMPORARY STAGE mine")
      for _, text in ipairs({ "PUT 'file:///a' @mine", " get @mine 'file:///a'", "/* c */ PUT 'file:///a' @mine" }) do
        assert.equal("unsupported", select(2, db:send(text)).class)
      end
      db:execute("DROP STAGE mine")
    end)

    it("leaves the session's schema as it was when a data set makes its own", function()
      local db, _ <close> = open()
      db.dialect.create_schema(db, "elsewhere")
      assert.equal(WORLD.schema, db:value("SELECT CURRENT_SCHEMA()"))
    end)
  end)

  describe("a load", function()
    for _, kind in ipairs({ "S3", "AZURE", "GCS", "GCS_LINK" }) do
      it("reaches a stage, though its first upload fails, on " .. kind, function()
        local db, _ <close> = open()
        standin:control({ settings = { stage = kind } })
        standin:fault({ match = "^PUT ", status = 500, body = "<Error><Code>InternalError</Code></Error>" })
        db:execute(('CREATE TABLE "on %s" (note TEXT, extra TEXT, id INTEGER)'):format(kind))
        assert.equal(3, db:load(('quarterlies."on %s"'):format(kind), three, { columns = { "id", "note" } }))
        assert.same({ { 2 } }, { table.unpack(db:query(([[SELECT id FROM "on %s" WHERE note = '']]):format(kind))) })
        assert.same({ { "ok" }, {} }, { standin:outcomes("^COPY"), standin:log().state.stages })
      end)
    end

    it("drops its stage after a failed upload, a failed COPY and Ctrl-C", function()
      local db, _ <close> = open()
      db:execute("CREATE TABLE doomed (id DATE, note TEXT)")
      standin:fault({ match = "^PUT /stages", status = 503, headers = { ["Retry-After"] = "3600" } })
      assert.equal("connection", failure(db.load, db, "doomed", three).class)
      assert.equal("data", failure(db.load, db, "doomed", three).class)
      assert.same({}, standin:outcomes("INSERT"))
      standin:control({ reset = true })
      direct.interrupt(standin, platform(), warehouse.loading("doomed"), "COPY")
      assert.same({ { "cancelled" }, {} }, { standin:outcomes("COPY"), standin:log().state.stages })
    end)

    it("repeats PUT under one requestId, and says that its time includes that", function()
      local faults = { { match = "PUT 'file", status = 503, after = true }, { match = "PUT 'file", status = 408 } }
      faults[3] = { match = "^PUT /stages", status = 503 }
      warehouse.remarks_on_upload_retries(standin, platform(), faults)
      assert.same({ 3, { "ok" } }, { #standin:requests("PUT 'file"), standin:outcomes("^PUT") })
    end)

    for what, order in pairs({
      ["CREATE STAGE is refused"] = { settings = { denied = json.array({ "^CREATE TEMPORARY STAGE" }) } },
      ["PUT is refused"] = { settings = { denied = json.array({ "^PUT" }) } },
      ["the store refuses"] = { faults = json.array({ { match = "^PUT /stages", status = 403, count = 2 } }) },
      ["the stage wants encrypted files"] = { settings = { encrypt = true } },
    }) do
      it("goes by INSERT, and says so once, when " .. what, function()
        standin:control(order)
        local result = warehouse.script(
          0,
          platform(),
          [[db:execute("CREATE OR REPLACE TABLE inserted (id INTEGER, note TEXT, body BINARY)")
          local chunks = { '1,"a\\b",\n', '2,"",\n3,,\n' }
          say(db:load("inserted", { next = function() return table.remove(chunks, 1) end }))
          say(db:load("inserted", function(n) if n == 1 then return 4, "it's", benchbox.bytes("\0") end end))
          say(db:value("SELECT sum(id) FROM inserted WHERE note IN (?, '') OR body = X'00'", "a\\b"))]]
        )
        assert.same({ 3, 1, 7 }, result.said)
        assert.equal(1, select(2, result.stderr:gsub("loading by INSERT", "")))
        assert.is_true(result.bundle.phases.data_loading.by_insert)
        assert.matches("Data .*by INSERT in place of a bulk load", result.stderr)
        assert.same({ {}, {} }, { standin:outcomes("^COPY"), standin:log().state.stages })
      end)
    end

    it("loses no row that it had not yet read when PUT was refused", function()
      local db, _ <close> = open()
      db:execute("CREATE TABLE resumed (id INTEGER)")
      standin:control({ settings = { denied = json.array({ "^PUT" }) } })
      local staging = require("benchbox.service").staging
      local parts = staging.parts
      finally(function() staging.parts = parts end)
      function staging.parts(source, format) return parts(source, tables.merge(format, { max_bytes = 4 })) end
      local chunks = { "1\n", "2\n", "3\n", "4\n", "5\n", "6\n" }
      assert.equal(6, db:load("resumed", { next = function() return table.remove(chunks, 1) end }))
      assert.same({ 21, { "denied" } }, { db:value("SELECT sum(id) FROM resumed"), standin:outcomes("^PUT") })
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
  local function resolve(options)
    return part("adapters/snowflake", "config").resolve(tables.merge(options, { user = "marzipan" }))
  end

  it("follows from the account, however that is written", function()
    for host, options in pairs({
      ["my-org-acct"] = { account = "my_org-acct" },
      ["xy1.eu-west-1"] = { account = "https://xy1.eu-west-1.snowflakecomputing.com/" },
      ["xy2.eu-west-1"] = { account = "xy2", region = "eu-west-1" },
      ["xy3"] = { account = "xy3", region = "us-west-2" },
    }) do
      assert.equal(host .. ".snowflakecomputing.com", resolve(options).host)
    end
  end)

  it("is under .cn for a region in China", function()
    for _, options in ipairs({
      { account = "xy4", region = "cn-north-1" },
      { account = "https://xy4.cn-north-1.snowflakecomputing.cn" },
    }) do
      assert.equal("xy4.cn-north-1.snowflakecomputing.cn", resolve(options).host)
    end
  end)

  it("keeps the suffix of a global URL, which the account's name loses", function()
    local options = resolve({ account = "my-acct-k3j9.global" })
    assert.same({ "my-acct-k3j9.global.snowflakecomputing.com", "my-acct" }, { options.host, options.account })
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
