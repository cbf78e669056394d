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
  token = "made-up-access-token-1f6b",
  client_id = "7c1d-made-up-client",
  client_secret = "made-up-client-secret-c2e8",
  warehouse_id = "9f3b1c7a5e2d4086",
  warehouse_name = "Basalt Reporting",
  user = "nougat@example.com",
  catalog = "ledgerbook",
  schema = "quarterlies",
  volume = "dropzone",
  account_id = "5b0e-made-up-account",
}
local CLIENT = { token = false, client_id = WORLD.client_id, client_secret = WORLD.client_secret }
local WORKSPACE = "6120458837194402"
local VOLUMES = { "ledgerbook/quarterlies/dropzone" }
local NO_SESSIONS = { match = "^POST \\S+/sessions", status = 404, count = 100 }

describe("Databricks #cloud", function()
  local standin

  local function platform(options, port)
    local host = "http://127.0.0.1:" .. (port or standin.port)
    return direct.platform(
      "databricks",
      { host = host, warehouse_id = WORLD.warehouse_id, token = WORLD.token },
      options
    )
  end

  local function open(options) return direct.open(platform(options)) end

  local function assert_nothing_staged()
    local state = standin:log().state
    assert.same({ {}, VOLUMES }, { state.files, state.volumes })
  end

  setup(function() standin = cloud.start("databricks", WORLD) end)
  teardown(function() standin:close() end)
  before_each(function()
    local usual = { wait_scale = 0.1, inline_bytes = 100000, token_seconds = 3600, serverless = false }
    usual.workspace_id, usual.rejected, usual.sql_state = false, false, true
    standin:control({ reset = true, settings = usual })
  end)

  it("passes the conformance checks, and leaves no file, volume or session", function()
    local before = standin:log().state.sessions
    cloud.passes_conformance(platform(CLIENT), { "transactions" })
    assert_nothing_staged()
    assert.equal(before, standin:log().state.sessions)
  end)

  it("has TPC-H queries that SQLGlot parses", function() cloud.parses_tpch("databricks", "databricks") end)

  it("shows a distant client", function()
    cloud.shows_distance(standin.port, function(port) return platform(nil, port) end)
  end)

  it("runs the example of its page", function()
    local folder <close> = shell.folder()
    folder:write("token.txt", WORLD.token .. "\n")
    standin:control({ settings = { warehouse_id = "0123456789abcdef" } })
    finally(function() standin:control({ settings = WORLD }) end)
    local result = cloud.run_example("docs/platforms/databricks.md", folder, { BENCHBOX_DATABRICKS_HOST = standin.url })
    assert.message(result.stderr).equal(0, result.status)
    assert.same({ "ok" }, standin:outcomes("^COPY INTO %S*lineitem"))
  end)

  describe("signing in", function()
    it("says why it failed", function()
      for words, options in pairs({
        ["Invalid access token"] = { token = "wrong-token-55" },
        ["Client authentication failed"] = tables.merge(CLIENT, { client_secret = "wrong-secret-55" }),
        ["either a token, or"] = tables.merge(CLIENT, { token = WORLD.token }),
        ["needs a SQL warehouse"] = { warehouse_id = false, http_path = "sql/protocolv1/o/1/cluster" },
        ["workspace_id is an id"] = { workspace_id = "1 2" },
        ["abc does not exist"] = { warehouse_id = "abc" },
        ["CONFIG_NOT_AVAILABLE"] = { settings = "nonsense=1" },
      }) do
        assert.matches(words, failure(open, options).message, 1, true)
      end
    end)

    local function run_with(file, options, variables)
      local files = { [".databrickscfg"] = file:format(standin.url) }
      return warehouse.run_at_home(files, { platform = "databricks", options = options, env = variables })
    end

    local DEFAULT = ("[DEFAULT]\nhost = %%s/?o=1\ntoken = %s\nwarehouse_id = %s\n"):format(
      WORLD.token,
      WORLD.warehouse_id
    )

    it("reads the vendor's file and variables", function()
      local named = ("[ci]\nhost: %%s\nclient_id: %s\nclient_secret: %s\n"):format(WORLD.client_id, WORLD.client_secret)
      local path = "/sql/1.0/warehouses/" .. WORLD.warehouse_id
      for _, case in ipairs({
        { DEFAULT, {} },
        { DEFAULT:gsub("= ([^\n]+)", '=\u{A0}"%1" ; ours'), {} },
        { named, {}, { DATABRICKS_CONFIG_PROFILE = "ci", DATABRICKS_HTTP_PATH = path } },
        { "broken", { http_path = path }, { DATABRICKS_HOST = standin.url, DATABRICKS_TOKEN = WORLD.token } },
        { DEFAULT, {}, { DATABRICKS_TOKEN = "\n" .. WORLD.token .. " \n " } },
        { '[__settings__]\ndefault_profile =\u{A0}"my work" # ours\n' .. DEFAULT:gsub("DEFAULT", "my work"), {} },
      }) do
        local result = run_with(table.unpack(case))
        assert.message(result.stderr).equal(0, result.status)
        direct.assert_absent({ WORLD.token, WORLD.client_id, WORLD.client_secret, WORLD.warehouse_id }, result.stdout)
      end
    end)

    it("takes the profile that the file names as its default, unless DEFAULT has a host", function()
      local settings = "[__settings__]\ndefault_profile = work\n"
      local elsewhere = "[work]\nhost = http://127.0.0.1:1\ntoken = other-token\nwarehouse_id = a\n"
      for _, profiles in ipairs({ "[DEFAULT]\n" .. DEFAULT:gsub("DEFAULT", "work"), DEFAULT .. elsewhere }) do
        local result = run_with(settings .. profiles, {})
        assert.message(result.stderr).equal(0, result.status)
      end
    end)

    it("takes the command line's workspace_id = none for no id", function()
      local file = DEFAULT:gsub("/%?o=1", "") .. "workspace_id = none"
      local result = run_with(file, {})
      assert.message(result.stderr).equal(0, result.status)
      assert.is_nil(standin:requests("statements")[1].headers["x-databricks-workspace-id"])
    end)

    it("reaches one workspace of a host that serves several, and keeps its id out of the bundle", function()
      standin:control({ settings = { workspace_id = WORKSPACE } })
      local path = "/sql/1.0/warehouses/" .. WORLD.warehouse_id
      for _, case in ipairs({
        { "", platform({ workspace_id = WORKSPACE, host = standin.url .. "/?o=1" }).options },
        { "", platform({ host = standin.url .. "/sql/editor?a=b&o=" .. WORKSPACE .. "#top" }).options },
        { "", platform({ warehouse_id = false, http_path = path .. "?o=" .. WORKSPACE }).options },
        { "", platform(CLIENT).options, { DATABRICKS_WORKSPACE_ID = WORKSPACE } },
        { DEFAULT .. "workspace_id = " .. WORKSPACE, {} },
        { (DEFAULT:gsub("o=1", "w=" .. WORKSPACE)), {} },
      }) do
        local result = run_with(table.unpack(case))
        assert.message(result.stderr).equal(0, result.status)
        direct.assert_absent({ WORKSPACE }, result.stdout)
      end
      local last = table.remove(standin:requests("statements")).headers
      assert.same({ WORKSPACE, WORKSPACE }, { last["x-databricks-org-id"], last["x-databricks-workspace-id"] })
      assert.matches("needs 'workspace_id'", failure(open).message)

      local names = { WORKSPACE, WORLD.account_id }
      local in_host = platform(tables.merge(CLIENT, { host = standin.url .. "?o=" .. WORKSPACE }))
      direct.assert_absent(names, warehouse.bundle_naming(in_host, names))
    end)

    it("sends a client's secret to no other host that a workspace names", function()
      local elsewhere = { token_endpoint = "http://127.0.0.1:" .. standin.storage_port .. "/token" }
      standin:control({ settings = { workspace_id = WORKSPACE } })
      standin:fault({ match = "oauth-authorization-server", status = 200, body = elsewhere })
      assert.equal("404", failure(open, tables.merge(CLIENT, { workspace_id = WORKSPACE })).code)
      assert.same({}, standin:requests("^POST /token"))
    end)

    it("sends a saved token to no other host", function()
      local other = { host = "http://127.0.0.1:" .. standin.storage_port, warehouse_id = "a" }
      assert.matches("either a token", run_with(DEFAULT, other).stderr)
      assert.matches("another host", run_with(DEFAULT, tables.merge(other, { config_profile = "DEFAULT" })).stderr)
      assert.same({}, standin:requests(""))
    end)

    it("reads a URL", function()
      local resolve = require("benchbox.platform.target").resolve
      local options = resolve({
        platform = "databricks://token:dapi-55aa77@w.example.com/sql/1.0/warehouses/ab12?catalog=c&o=77",
      }).options
      options = part("adapters/databricks", "config").resolve(options)
      assert.same(
        { "https://w.example.com", "ab12", "dapi-55aa77", "c", "77" },
        { options.endpoint, options.warehouse_id, options.token, options.catalog, options.workspace_id }
      )
    end)

    it("renews a token before it ends, and flags a statement that met an ended one", function()
      warehouse.renews_tokens(standin, function() return open(CLIENT) end, "^POST /oidc")
      assert.not_matches("made%-", privacy.scrub(standin:requests("statements")[1].headers.authorization))
    end)

    it("waits for a warehouse that is starting", function()
      standin:fault({ match = "sessions", status = 503, headers = { ["Retry-After"] = "0" }, count = 2 })
      local db, _ <close> = open()
      assert.equal(1, db:value("SELECT 1"))
    end)
  end)

  describe("privacy", function()
    it(
      "keeps planted secrets",
      function()
        cloud.keeps_secrets(
          platform({ catalog = WORLD.catalog, schema = WORLD.schema, volume = "ledgerbook.quarterlies.dropzone" })
        )
      end
    )

    it("hides the names that only replies gave, and the parts of a volume's", function()
      local names = { WORLD.user, WORLD.catalog, WORLD.schema, WORLD.warehouse_name, WORLD.volume }
      direct.assert_absent(names, warehouse.bundle_naming(platform({ volume = "a1.b2.dropzone" }), names))
    end)

    it("keeps a link's signature out of a refusal that echoes it", function()
      local request =
        require("benchbox.service").link("https://s.example.com/r?v=1&sig=made-up-signature-8841", nil, {})
      local problem = request.judge({ status = 403, headers = {}, body = "bad made-up-signature-8841" })
      assert.matches("bad <redacted>", problem.message)
    end)
  end)

  describe("a statement", function()
    it("is polled after the server's wait, and read from every chunk", function()
      local db, _ <close> = open()
      standin:control({ page_rows = 4, slow = { match = "range", seconds = 0.3 }, settings = { wait_scale = 0.001 } })
      assert.is_true(warehouse.reads_ten_rows(db).polls >= 1)
      assert.equal(2, #standin:requests("/chunks/"))
    end)

    it("moves to links once its result is too large, and takes no credentials there", function()
      local db, _ <close> = open()
      standin:control({ page_rows = 4, settings = { inline_bytes = 20 } })
      assert.equal(1, warehouse.reads_ten_rows(db).retries)
      assert.is_nil(warehouse.reads_ten_rows(db).retries)
      assert.equal(3, #standin:outcomes("range"))
      local downloads = standin:requests("^GET /results")
      assert.equal(6, #downloads)
      assert.is_nil(downloads[1].headers.authorization)
    end)

    it("is not run again for its large result if it may write", function()
      local db, _ <close> = open()
      db:execute("CREATE TABLE large (n INT)")
      standin:control({ settings = { inline_bytes = 5 } })
      assert.matches("external_links=true", select(2, db:send("INSERT INTO large VALUES (1)")).message)
      local linked, _ <close> = open({ external_links = true })
      assert.equal(2, linked:execute("INSERT INTO large VALUES (2), (3)"))
      assert.equal(3, linked:value("SELECT count(*) FROM large"))
    end)

    it("fails when rows are missing", function()
      local db, _ <close> = open()
      standin:control({ page_rows = 4 })
      standin:fault({ match = "/chunks/1", status = 200, body = "{}" })
      assert.matches("only 4 of", select(2, db:send("SELECT * FROM range(10)")).message)
    end)

    it(
      "is sent again after 429, but a write never after a reply was lost",
      function() warehouse.writes_once(standin, open) end
    )

    it("is flagged when a read is repeated after its reply was cut off", function()
      local db, _ <close> = open()
      standin:fault({ match = "SELECT 5", cut = true })
      assert.equal(1, select(3, db:send("SELECT 5")).retries)
    end)

    it("is cancelled at its timeout and on Ctrl-C, also without a session", function()
      local db, _ <close> = open()
      standin:control({ slow = { match = "42", seconds = 60 } })
      db.timeout = 0.1
      assert.equal("timeout", select(2, db:send("SELECT 42")).class)
      assert.same({ { "cancelled" }, "idle" }, { standin:outcomes("42"), db:state() })
      direct.interrupt(standin, platform(), warehouse.of("SELECT 43"), "43")
      standin:fault(NO_SESSIONS)
      direct.interrupt(standin, platform(), warehouse.of("SELECT 44"), "44")
      assert.same({ "cancelled", "cancelled" }, standin:outcomes("4[34]"))
    end)

    it("times out even if the server's shortest wait brought its answer", function()
      local db, _ <close> = open()
      standin:control({ slow = { match = "42", seconds = 0.2 } })
      db.timeout = 0.05
      assert.equal("timeout", select(2, db:send("SELECT 42")).class)
    end)

    it("finds that its session has ended", function()
      local db, connection <close> = open()
      connection.protocol.close(connection)
      assert.equal("connection", select(2, db:send("SELECT 1")).class)
      assert.equal("lost", db:state())
    end)

    it("knows an ended session in each form that it may take, and does not ask again", function()
      local invalid = { message = "Invalid SessionHandle: SessionHandle [01ef]" }
      for _, fault in ipairs({
        { status = 500, body = invalid },
        { status = 200, body = { status = { state = "FAILED", error = invalid } } },
        { status = 200, body = { statement_id = "01ef", status = { state = "FAILED", error = invalid } } },
        { status = 404, body = { message = "Session 01ef was not found." } },
      }) do
        local db, _ <close> = open()
        standin:fault(tables.merge(fault, { match = "SELECT 5" }))
        assert.same({ "connection", "lost" }, { select(2, db:send("SELECT 5")).class, db:state() })
      end
    end)

    it("that is rejected before it has an id fails in the server's words, and keeps its session", function()
      local db, _ <close> = open()
      standin:control({ settings = { rejected = "42" } })
      local problem = select(2, db:send("SELECT 42"))
      assert.matches("The statement was rejected", problem.message)
      assert.same({ "other", "BAD_REQUEST", "idle" }, { problem.class, problem.code, db:state() })
    end)

    it("is classed by the SQLSTATE in its message, if the reply has no other", function()
      local db, _ <close> = open()
      standin:control({ settings = { sql_state = false } })
      local problem = select(2, db:send("SELECT 'Invalid SessionHandle' FROM FROM"))
      assert.same({ "syntax", "42601", "idle" }, { problem.class, problem.code, db:state() })
    end)
  end)

  describe("a load", function()
    it("fills some columns through the user's volume", function()
      local db, _ <close> = open({ volume = "ledgerbook.`quarterlies`.dropzone" })
      db:execute("CREATE TABLE some (note STRING, extra STRING, id INT)")
      assert.equal(3, db:load("some", three, { columns = { "ID", "note" } }))
      assert.equal(2, db:value("SELECT sum(id) FROM some WHERE note = ''"))
      assert.same({}, standin:outcomes("VOLUME"))
      assert_nothing_staged()
    end)

    it(
      "says when its time includes a repeated upload",
      function() warehouse.remarks_on_upload_retries(standin, platform(), { { match = "^PUT", status = 429 } }) end
    )

    it("keeps a lone NULL, and refuses a row that is too wide", function()
      local db, _ <close> = open()
      db:execute("CREATE TABLE lone (id INT)")
      assert.equal(2, db:load("lone", function(n) return ({ 5, json.null })[n] end))
      assert.equal(1, db:value("SELECT count(id) FROM lone"))
      assert.matches("2 values for 1 columns", failure(db.load, db, "lone", three).message)
    end)

    it("removes its files and volume after a lost upload, a failed COPY and Ctrl-C", function()
      local db, _ <close> = open()
      db:execute("CREATE TABLE doomed (id DATE, note STRING)")
      standin:fault({ match = "^PUT", status = 400, after = true })
      assert.equal("400", failure(db.load, db, "doomed", three).code)
      assert.equal("data", failure(db.load, db, "doomed", three).class)
      standin:control({ reset = true })
      direct.interrupt(standin, platform(), warehouse.loading("doomed"), "COPY")
      assert.same({ "cancelled" }, standin:outcomes("COPY"))
      assert_nothing_staged()
    end)
  end)

  describe("a bundle", function()
    it("says where it ran, and that the cache was seen to be off", function()
      standin:control({ settings = { serverless = true } })
      local bundle = warehouse.run(0, platform(), ONE).bundle
      local compute, place = bundle.platform.compute, bundle.platform.cloud
      assert.same(
        { "serverless", "2026.15" },
        { bundle.environment.platform_runtime.runtime_type, bundle.platform.version }
      )
      assert.same({ "azure", "westeurope", "available" }, { place.provider, place.region, place.collection_status })
      assert.same({ "2X-Small", false }, { compute.warehouse_size, compute.result_cache_enabled })
      assert.same({ cache_disabled = true, validated = true, source = "observed" }, compute.cache_control)
      assert.matches("^warehouse_%x+$", compute.warehouse)
    end)

    it("is partial when Databricks refuses to describe itself", function()
      standin:fault({ match = "/warehouses/|metastore|SET use", status = 403, count = 3 })
      local bundle = warehouse.run(0, platform(), ONE).bundle
      local found = bundle.platform
      assert.equal("managed_cloud", bundle.environment.platform_runtime.runtime_type)
      assert.same({ "unavailable", "partial" }, { found.cloud.collection_status, found.compute.collection_status })
      assert.same({ cache_disabled = true, validated = false, source = "requested" }, found.compute.cache_control)
    end)

    it("does not claim the cache was off without a session, where SET is refused", function()
      standin:fault(NO_SESSIONS)
      local result = warehouse.run(0, platform(), ONE)
      local bundle = result.bundle
      assert.is_nil(bundle.platform.compute.result_cache_enabled)
      assert.same(
        { cache_disabled = false, validated = false, source = "unavailable" },
        bundle.platform.compute.cache_control
      )
      assert.matches("may be answered from its result cache", result.stderr)
      local db, _ <close> = open()
      assert.equal("unsupported", select(2, db:send("/* first */ set ansi_mode = false")).class)
    end)
  end)
end)
