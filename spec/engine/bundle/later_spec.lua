---Private bundles that are made public later, and the blocks that fail closed.
local bundle = require("benchbox.bundle")
local clock = require("benchbox.clock")
local json = require("benchbox.json")
local postgres = require("spec.support.postgres")
local run = require("spec.support.run")
local sample = require("spec.support.sample")
local shell = require("spec.support.shell")

local function shape(value) return type(value) == "string" and value:gsub("_" .. ("%x"):rep(12), "_#") or value end

local function leaks(value)
  local dir <close> = shell.folder()
  local paths = {}
  for index, problem in ipairs(bundle.check_submissions({ dir:write("b.json", json.encode(value)) })[1].problems) do
    paths[index] = problem.path
  end
  table.sort(paths)
  return paths
end

local SCENARIO = [[
local privacy = require("benchbox.privacy")
privacy.identifier("tenant", os.getenv("TENANT"))
privacy.identifier("path", "/srv/hunter2hunter2/x")
privacy.identifier("tenant", "unmentioned")
privacy.secret("hunter2hunter2")
return { iterations = 1, options = { customer = "acme" }, queries = {
  { id = "good", sql = "SELECT 1" },
  { id = "bad", sql = ('SELECT "%s /srv/hunter2hunter2/x payroll"'):format(os.getenv("TENANT")) },
} }]]

describe("a private bundle", function()
  it("gives what a public run would have written #postgres", function()
    local database <close> = postgres.database()
    local dir <close> = shell.folder()
    dir:write(".pg_service.conf", "[ledger]\n")
    local arguments = { "-p", database.url .. "?service=ledger&application_name=payroll&options=-c%20work_mem%3D9MB" }
    local public = run.inside(dir, SCENARIO, arguments, { TENANT = "acme" }).bundle
    local private = run.inside(dir, SCENARIO, { "--private", table.unpack(arguments) }, { TENANT = "acme" }).bundle
    assert.equal("ledger", private.config.platform_options.service)
    assert.matches("^machine_%x+$", private.environment.client_host.machine_id)
    for _, absent in ipairs({ "hunter2", database.password, "unmentioned" }) do
      assert.not_matches(absent, dir:read("out.json"), 1, true)
    end

    local text = dir:benchbox({ "anonymize", "out.json", "-o", "-" }).stdout
    local later = json.decode(text)
    assert.same({ public.config, public.platform, public.errors }, { later.config, later.platform, later.errors })
    assert.same(public.environment.client_host, later.environment.client_host)
    assert.matches("tenant_%x+ path_%x+ application_%x+", later.errors[1].message)
    assert.equal(0, dir:benchbox({ "explore", "out.json", "-o", "site" }).status)
    for _, word in ipairs({ "acme", "ledger", "payroll", "machine_id", "identifiers" }) do
      assert.not_matches(word, text)
    end
    assert.equal("", dir:sh("grep -rlE 'acme|ledger|payroll' site/data site/results.sqlite").stdout)
  end)

  it("keeps every shard's identifiers through a merge", function()
    local dir <close> = shell.folder()
    dir:write(
      "s.lua",
      [[
      local tenant = os.getenv("TENANT")
      require("benchbox.privacy").identifier("tenant", tenant)
      return { queries = { { id = "good", sql = "SELECT 1" },
        { id = "first", sql = tenant == "acme" and "SELECT acme" or "SELECT 1", allow_errors = { "syntax" } },
        { id = "second", sql = tenant == "globex" and "SELECT globex" or "SELECT 1", allow_errors = { "syntax" } } } }]]
    )
    local shard = ('"$BENCHBOX" s.lua --rate 200 --duration 1s --start-at %.3f --private -o out/ --shard'):format(
      clock.unix_ns() / 1e9 + 2
    )
    local result = dir:sh(([[TENANT=acme %s 1/2 & TENANT=globex %s 2/2; wait
      "$BENCHBOX" merge out -o public.json; "$BENCHBOX" merge out --private -o private.json
      "$BENCHBOX" anonymize private.json -o later.json]]):format(shard, shard))
    assert.matches("column: globex", dir:read("private.json"), nil, nil, result.stderr)
    for _, name in ipairs({ "public.json", "later.json" }) do
      assert.matches("column: tenant_", dir:read(name))
      assert.is_nil(dir:read(name):find("acme") or dir:read(name):find("globex"))
    end
  end)

  it("has a machine id that follows the salt", function()
    local function id(salt)
      local found = run.passing(
        'return { queries = { { id = "a", sql = "SELECT 1" } } }',
        { "--private" },
        { BENCHBOX_MACHINE_ID_SALT = salt }
      )
      return assert(found.environment.client_host.machine_id)
    end
    assert.equal(id("one"), id("one"))
    assert.not_equal(id("one"), id("two"))
  end)
end)

describe("a bundle of 0.1.0", function()
  local function old(is_anonymized, changes)
    local value = sample.bundle({
      export = { tool = "benchbox-c", anonymized = is_anonymized },
      config = {
        platform_options = {
          service = "ledger",
          options = "-c a=b",
          sslmode = "require",
          site = "acme",
          flavour = "plain",
        },
        platform_option_sources = { flavour = "registered_default" },
        scenario_options = { customer = "globex", rows = 5, distribution = "zipfian" },
      },
    })
    return sample.with(value, changes)
  end

  it("that is private loses whatever may have been declared identifying", function()
    local public = bundle.sanitize(old(false, {
      errors = { { type = "syntax", message = "no table initech" } },
      ["platform.id"] = "mine",
      ["platform.raw_metadata"] = { owner = "initech", settings = { fsync = "on", place = "initech" } },
    }))
    assert.equal(
      '{"flavour":"plain","options":"options_#","service":"service_#","site":"option_#","sslmode":"require"}',
      shape(json.encode(public.config.platform_options, { compact = true }))
    )
    local options = public.config.scenario_options
    assert.same({ "option_#", 5, "zipfian" }, { shape(options.customer), options.rows, options.distribution })
    assert.not_matches("initech", json.encode(public))
    assert.equal("on", public.platform.raw_metadata.settings.fsync)
    assert.same(public, bundle.sanitize(public))
  end)

  it("that is public is refused for what still leaks, until it is anonymized again", function()
    local value = old(true, {
      ["config.platform_options.peer"] = "db1.corp.test",
      ["config.scenario_options"] = { db_pass = "madeUpPw123", src = "/srv/corp/events.csv", mode = "fast" },
    })
    assert.same({
      "config.platform_options.options",
      "config.platform_options.peer",
      "config.platform_options.service",
      "config.scenario_options.db_pass",
      "config.scenario_options.src",
    }, leaks(value))
    assert.same({}, leaks(bundle.sanitize(value)))
  end)
end)

describe("the submission gate", function()
  it("refuses a private bundle that only claims to be public", function()
    local value = sample.bundle({
      ["export.identifiers"] = { { kind = "tenant", value = "acme" } },
      ["config.scenario_options"] = { customer = "acme" },
      ["environment.client_host.machine_id"] = "machine_0123456789ab",
    })
    local found = table.concat(leaks(value), " ")
    assert.matches("scenario_options.customer .*machine_id .*export.identifiers", found)
  end)
end)

describe("a platform's setting", function()
  local function published(settings)
    local public = bundle.sanitize(sample.bundle({ ["platform.raw_metadata.settings"] = settings }))
    assert.same({}, leaks(public))
    return public.platform.raw_metadata.settings
  end

  it("is kept if it is a quantity, a boolean or a word of an enumeration", function()
    local settings = {
      work_mem = "64MB",
      memory_limit = "6.2 GiB",
      checkpoint_timeout = "5min",
      log_temp_files = "-1",
      cost = "1e+06",
      log_hostname = "on",
      max_threads = "'auto(2)'",
      join_algorithm = "direct,parallel_hash",
      DateStyle = "ISO, MDY",
      ["pg_stat_statements.track"] = "all",
      ["app.limit"] = "25",
      python = "3.11.2",
      threads = 4,
    }
    assert.same(settings, published(settings))
  end)

  it("is otherwise a pseudonym that still compares, or is redacted", function()
    local found = published({
      data_directory = "/srv/pg",
      archive_command = "rsync %p backup1:/wal",
      primary_conninfo = "host=db1 user=jane",
      search_path = "finance",
      cluster_name = "payroll",
      ["app.tenant"] = "acme",
      ["app.other"] = "acme",
      ["app.third"] = "globex",
      listed = { "fine", "not.fine" },
      address = "10.1.2.3",
      standby = "host=db2 password=abc",
      ["app.pin"] = "1234",
      ["app.jwt"] = "a.b.c",
    })
    assert.same({ "fine", "setting_#" }, { found.listed[1], shape(found.listed[2]) })
    assert.equal(found["app.tenant"], found["app.other"])
    assert.not_equal(found["app.tenant"], found["app.third"])
    local secrets = { standby = true, ["app.pin"] = true, ["app.jwt"] = true }
    found.listed = nil
    for name, value in pairs(found) do
      assert.matches(secrets[name] and "^<redacted>$" or "^%l+_#$", shape(value), nil, nil, name)
    end
  end)

  it("does not weaken the search for a host of the same name", function()
    local public = bundle.sanitize(sample.bundle({
      ["platform.raw_metadata.settings"] = { a = "db1.corp.test", b = "DB1.corp.test" },
      ["platform.raw_config.host"] = "db1.corp.test",
      ["queries.1.id"] = "db1.corp.test",
    }))
    assert.equal(public.platform.raw_config.host, public.queries[1].id)
  end)

  it("follows the type that PostgreSQL gives it #postgres", function()
    local database <close> = postgres.database()
    local sql = "SELECT name, value FROM pg_settings, unnest(coalesce(enumvals, ARRAY[current_setting(name)])) value"
    for name, value in database:psql(sql .. " WHERE vartype <> 'string'"):gmatch("([^|\n]+)|([^\n]*)") do
      assert.equal(value, published({ [name] = value })[name], name)
    end
    -- Text settings whose one word cannot be a name of the user's choosing, or is that of an extension.
    local words = "^lc_ encoding$ Style$ [Tt]ime[Zz]one _libraries$ _library$ ^ssl_ _provider$ ^log_destination$ "
      .. "^backtrace_ _checking$ _method$ _config$ ^recovery_target ^server_version$ _kind$ ^debug_ _grant$"
      .. " ^log_connections$"
    local kept = {}
    for name in database:psql("SELECT name FROM pg_settings WHERE vartype = 'string'"):gmatch("[^\n]+") do
      local is_named = true
      for pattern in words:gmatch("%S+") do
        is_named = is_named and not name:find(pattern)
      end
      kept[#kept + 1] = is_named and published({ [name] = "payroll" })[name] == "payroll" and name or nil
    end
    assert.same({}, kept)
  end)
end)
