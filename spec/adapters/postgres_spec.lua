local conformance = require("spec.support.conformance")
local direct = require("spec.support.direct")
local postgres = require("spec.support.postgres")
local relay = require("spec.support.relay")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

describe("the PostgreSQL adapter #postgres", function()
  it("conforms, and leaves no schema behind", function()
    local database <close> = postgres.database()
    conformance.passes({ platform = database.url })
    assert.equal("", database:psql("SELECT nspname FROM pg_namespace WHERE nspname LIKE 'benchbox%'"))
  end)

  it("cancels over TLS where its libpq can", function()
    local database <close> = postgres.database()
    local link <close> = relay.start(database.port)
    local db, connection <close> =
      direct.open({ platform = database:url_at(link.port), options = { sslmode = "require" } })
    local info, is_newest = connection:info(), os.getenv("BENCHBOX_TEST_POSTGRES_PREFIX") ~= nil
    local can = tonumber(info.client_version:match("%d+")) >= 17
    assert.is_true(not is_newest or can and tonumber(info.version:match("%d+")) >= 18)
    db.timeout = 0.1
    assert.same({ "timeout", "idle" }, { select(2, db:try("SELECT pg_sleep(60)")).class, db:state() })
    local clear_cancel_request = "0000001004d2162e"
    assert.equal(not can, link:saw_opening(clear_cancel_request))
  end)

  it("connects where psql does with the same string, in either form #slow", function()
    local database <close> = postgres.database()
    local dir <close> = shell.folder()
    local password, sql =
      "it's a\\ pass", "SELECT current_database() || ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
    database:psql(("CREATE ROLE %s_2 LOGIN PASSWORD $$%s$$"):format(database.user, password))
    local fields = { port = database.port, db = database.name, user = database.user, dir = database.socket_dir }
    fields.url, fields.encoded = database.url, database.socket_dir:gsub("/", "%%2F")
    for _, form in ipairs({
      "{url}?keepalives=1&keepalives_idle=30&tcp_user_timeout=9000&sslmode=disable&client_encoding=LATIN1",
      "{url}?ssl=true&connect_timeout=0&ssl_min_protocol_version=TLSv1.2&sslcrl=",
      "{url}?requiressl=1&fallback_application_name=mine&krbsrvname=other",
      "postgresql://{user}@{encoded}:{port}/{db}",
      "host={dir} port={port} user={user} dbname={db}",
      [[ host = 127.0.0.1,127.0.0.1 port=1,{port} user={user}_2 password='it\'s a\\ pass' dbname='{db}' keepalives=0]],
    }) do
      local text = form:gsub("{(%a+)}", fields)
      local found = dir:sh(("psql -XAt %s -c %s"):format(shell.quote(text), shell.quote(sql))).stdout:gsub("\n", "")
      local scenario = ("return { queries = { { id = 'q', sql = %q, expect = { value = %q } } } }"):format(sql, found)
      local result = run.inside(dir, scenario, { "-p", text })
      assert.equal(0, result.status, form .. result.stderr)
      for _, private in ipairs({ "a\\\\ pass", database.password, database.user, database.name, '"mine"' }) do
        assert.not_matches(private, dir:read("out.json"), 1, true)
      end
    end
    local result = run.inside(dir, "link", { "-p", "host=x password=two halves" })
    assert.same({ 2 }, { result.status, result.stderr:find("halves") })
  end)

  it("tells a role that cannot make a schema what to do, and runs in one that it owns #slow", function()
    local database <close> = postgres.database()
    local role = database.user .. "_2"
    database:psql(("CREATE ROLE %s LOGIN; CREATE SCHEMA mine AUTHORIZATION %s"):format(role, role))
    local text = ("host=%s port=%d user=%s dbname=%s"):format(database.socket_dir, database.port, role, database.name)
    local flags = { "-p", text, "--scale", "0.001", "--queries", "6" }
    assert.matches("GRANT CREATE ON DATABASE.*%-%-set schema=", run.scenario("tpch", flags).stderr)
    run.passing("tpch", { "--set", "schema=mine", table.unpack(flags) })
    assert.equal("25", database:psql("SELECT count(*) FROM mine.nation"))
  end)

  it("names ? for $1, and ?? for the operator", function()
    local database <close> = postgres.database()
    local db, _ <close> = direct.open({ platform = database.url, options = {} })
    assert.matches("write %? for each value", tostring(select(2, pcall(db.execute, db, "SELECT $1", 1))))
    assert.matches("write %?%? for", tostring(select(2, pcall(db.execute, db, "SELECT '{}'::jsonb ? ?", "a"))))
  end)

  it("keeps secrets", function()
    local database <close> = postgres.database()
    conformance.keeps_secrets({ platform = database.url })
  end)
end)
