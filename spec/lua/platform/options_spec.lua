local postgres = require("spec.support.postgres")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

local QUICK = "return { queries = { { id = 'q', sql = 'SELECT 1' } } }"

local ADAPTER = [[return { api = 1, name = "mine", extends = "sqlite", options = {
  a = { default = 1 }, b = { default = 1 }, c = { default = 1 }, d = { default = 1 }, e = { default = 1, env = "MINE_E" },
  f = { default = 1 }, magic = { secret = true }, cluster_label = { identifying = true } } }]]

describe("platform options", function()
  it("record where each came from, and the later source wins", function()
    local dir <close> = shell.folder()
    dir:write("mine.lua", ADAPTER)
    dir:write(
      ".config/benchbox/profiles.ini",
      "\xEF\xBB\xBF# mine\r\n[work]\r\nplatform = mine.lua\r\nb = 2\r\nc=2\r\nD = '2'\r\n"
    )
    local text = "return { platform_options = { sqlite = { f = 5 } }, queries = { { id = 'q', sql = 'SELECT 1' } } }"
    local arguments = { "--profile", "work", "--platform-option", "d=4", "--platform-option", "f=4" }
    local result = run.inside(dir, text, arguments, { BENCHBOX_MINE_C = 3, BENCHBOX_MINE_D = 3, MINE_E = 3 })
    local config = result.bundle.config
    for name, expected in pairs({
      a = { 1, "registered_default" },
      b = { 2, "saved_config" },
      c = { 3, "environment_variable" },
      d = { 4, "cli_option" },
      e = { 3, "environment_variable" },
      f = { 5, "runtime_override" },
    }) do
      assert.same(expected, { config.platform_options[name], config.platform_option_sources[name] })
    end
    assert.matches("overrides the option 'f'", result.stderr)
  end)

  it("never take a comment in a profile for part of a value", function()
    local dir <close> = shell.folder()
    dir:write(".config/benchbox/profiles.ini", "[a]\npath = a.db # scratch\n")
    assert.matches(
      "profiles.ini:2: a comment needs a line of its own",
      run.inside(dir, QUICK, { "--profile", "a" }).stderr
    )
  end)

  it("are checked by name, type and choice", function()
    for option, message in pairs({
      ["cache_sise=1"] = "did you mean 'cache_size'",
      ["cache_size=big"] = "must be a whole number",
      ["synchronous=0; DROP TABLE t"] = "must be one of off, normal",
      ["path"] = "takes KEY=VALUE",
    }) do
      local result = run.scenario(QUICK, { "--platform-option", option })
      assert.equal(2, result.status)
      assert.matches(message, result.stderr)
    end
  end)

  it("keep what an adapter declares secret or identifying out of bundles, whatever its name", function()
    local dir <close> = shell.folder()
    dir:write("mine.lua", ADAPTER)
    dir:write("magic.txt", "MarkerMagic7731\n")
    local text = [[return { options = { api_token = "MarkerToken5518" }, queries = { { id = "q", run = function(db, ctx)
      print(db.options.magic) db:execute(("SELECT %s + 1"):format(ctx.iteration == 1 and db.options.magic or ctx.iteration == 2 and db.options.cluster_label or ctx.options.api_token)) end } } }]]
    local arguments = {
      "-p",
      "mine.lua",
      "--platform-option",
      "magic_file=magic.txt",
      "--platform-option",
      "cluster_label=MarkerLabel9022",
      "--verbose",
    }
    local result = run.inside(dir, text, arguments)
    assert.equal("FAILED", result.bundle.queries[2].status)
    assert.is_nil(dir:read("out.json"):find("Marker"))
    assert.is_nil((result.stdout .. result.stderr):find("Marker[MT]"))
    run.inside(dir, text, { "--private", table.unpack(arguments) })
    assert.matches("MarkerLabel9022", dir:read("out.json"))
    assert.is_nil(dir:read("out.json"):find("Marker[MT]"))
  end)

  it("never echo a password from a URL or a profile", function()
    local dir <close> = shell.folder()
    dir:write(".config/benchbox/profiles.ini", "[work]\npassword Marker1234\n")
    for _, arguments in ipairs({
      { "-p", "postgres://u:Marker1234@127.0.0.1:1/d" },
      { "-p", "postgres://u:Marker1234@127.0.0.1:x/d" },
      { "-p", "nosuch://u:Marker1234@127.0.0.1/d" },
      { "-p", "host=127.0.0.1 password=Marker1234" },
      { "-p", "postgres:/u:Marker1234@127.0.0.1/d", "--dry-run" },
      { "--profile", "work" },
      { "postgres://u:Marker1234@127.0.0.1:1/d" },
      { "--platfrom=postgres://u:Marker1234@127.0.0.1:1/d" },
      { "--platform-option", "password", "Marker1234" },
    }) do
      local result = run.inside(dir, QUICK, arguments)
      assert.not_equal(0, result.status)
      assert.is_nil((result.stdout .. result.stderr):find("Marker"), result.stderr)
    end
  end)

  it("leave no name that libpq found by itself in a bundle #postgres", function()
    local db <close> = postgres.database()
    local dir <close> = shell.folder()
    dir:write(
      "services",
      ("[s]\nhost=%s\nport=%d\nuser=%s\ndbname=%s\npassword=%s\n"):format(
        db.host,
        db.port,
        db.user,
        db.name,
        db.password
      )
    )
    local text = ([[return { queries = { { id = "q", sql = "SELECT (current_user || ' ' || current_database() || ' %s')::int" } } }]]):format(
      db.password
    )
    local result = run.inside(
      dir,
      text,
      { "-p", "postgres" },
      { PGSERVICEFILE = dir.path .. "/services", PGSERVICE = "s", PGPORT = 1 }
    )
    assert.matches("invalid input syntax", result.bundle.errors[1].message)
    for _, name in ipairs({ db.user, db.name, db.password }) do
      assert.is_nil(dir:read("out.json"):find(name, 1, true))
    end
    assert.equal("4MB", result.bundle.platform.raw_metadata.settings.work_mem)
  end)
end)

describe("a user's adapter", function()
  it("made of the public primitives has the powers of a built-in one", function()
    local dir <close> = shell.folder()
    dir:write(
      "toy.lua",
      [[local clock, connection = require("benchbox.clock"), require("benchbox.connection")
      return { api = 1, name = "toy", title = "Toy", probe = { statement = "SELECT 'toy'", samples = 7 },
        connect = function()
          local inner = assert(connection.open("sqlite", { path = ":memory:" }))
          return { close = function() inner:close() end, execute = function(_, ...) clock.sleep(0.002) return inner:execute(...) end }
        end,
        observe = function() return { version = "9.1", settings = { speed = "slow" } } end }]]
    )
    dir:benchbox({ "init" })
    local bundle = assert(run.inside(dir, "scenario.lua", { "-p", "toy.lua", "--set", "rows=400" }).bundle)
    assert.same(
      { "Toy", "9.1", "passed", 400 },
      { bundle.platform.name, bundle.platform.version, bundle.summary.validation, bundle.tables.demo_orders.rows }
    )
    assert.equal(7, bundle.environment.client_link.statement_overhead_ms.samples)
    assert.is_nil(bundle.config.link_probe)
    assert.equal(
      20,
      run.stage(run.inside(dir, QUICK, { "-p", "toy.lua", "--connections", "4", "--requests", "20" }).bundle).requests
    )
  end)

  it("that extends another falls back to its SQL and probe", function()
    local dir <close> = shell.folder()
    dir:write("mine.lua", ADAPTER)
    local text = [[return { probe = { platforms = { sqlite = { samples = 2 } } }, queries = {
      { id = "a", sql = { default = "SELECT 0", sqlite = "SELECT 1" }, expect = { value = 1 } },
      { id = "b", sql = { sqlite = "SELECT 1", mine = "SELECT 2" }, expect = { value = 2 } } } }]]
    local bundle = run.inside(dir, text, { "-p", "mine.lua" }).bundle
    assert.same({ "passed", 2 }, { bundle.summary.validation, bundle.config.link_probe.samples })
  end)

  it("whose observe fails or hangs does not fail the run", function()
    local dir <close> = shell.folder()
    dir:write(
      "mine.lua",
      [[return { api = 1, name = "mine", extends = "sqlite", observe = function() assert(require("benchbox.clock").sleep(600)) end }]]
    )
    assert.equal(0, run.inside(dir, QUICK, { "-p", "mine.lua" }).status)
  end)

  it("that bills asks before a built-in scenario loads data", function()
    local dir <close> = shell.folder()
    dir:write("mine.lua", [[return { api = 1, name = "mine", extends = "sqlite", billed = true }]])
    local arguments = { "-p", "mine.lua", "--scale", "0.01", "--requests", "8" }
    local refused = run.inside(dir, "oltp", arguments)
    assert.equal(2, refused.status)
    assert.matches("Add %-%-yes", refused.stderr)
    assert.equal(0, run.inside(dir, "oltp", { "--yes", table.unpack(arguments) }).status)
  end)

  it("with a fault gets its file and line", function()
    local dir <close> = shell.folder()
    dir:write("mine.lua", "return { api = 1, name = 'mine',\n extends = 'sqlite',\n obsrve = print }")
    local result = run.inside(dir, QUICK, { "-p", "mine.lua" })
    assert.equal(2, result.status)
    assert.matches("mine.lua:3: unknown key 'obsrve' in the adapter; did you mean 'observe'", result.stderr)
  end)
end)

describe("the runner", function()
  it("names no platform", function()
    local embedded = require("benchbox.embedded")
    local checked = 0
    for _, folder in ipairs({ "run/", "load/", "scenario/init", "db", "bulk", "dataset", "summary/" }) do
      for _, rest in ipairs(embedded.list("lua/benchbox/" .. folder)) do
        local code = rest ~= "flags.lua" and embedded.read("lua/benchbox/" .. folder .. rest):lower() or ""
        for _, name in ipairs(require("benchbox.platform.adapter").names()) do
          assert.is_nil(code:find(name, 1, true), folder .. rest .. " names " .. name)
        end
        checked = checked + 1
      end
    end
    assert.is_true(checked > 20)
  end)
end)
