local json = require("benchbox.json")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

local function scenario(options, rest)
  local text = 'return { iterations = 1, options = { %s }, queries = { { id = "a", sql = "SELECT 1" } }, %s }'
  return text:format(options, rest or "")
end

local function shape(value) return type(value) == "string" and value:gsub("_" .. ("%x"):rep(12) .. "$", "_#") or value end

describe("a scenario's option in a public bundle", function()
  -- A name, what the scenario has, and what the bundle has.
  local CASES = {
    { "db_pass", '"madeUpPw123"', "<redacted>" },
    { "sessionCookie", '"oatmeal"', "<redacted>" },
    { "license_key", '"abcdef"', "<redacted>" },
    { "api_token", '"tokenish"', "<redacted>" },
    { "pin", "4711", "<redacted>" },
    { "db_password", "918273", "<redacted>" },
    { "account_id", "123456789012", "account_#" },
    { "conninfo", '"host=db1.corp.test user=jane"', "option_#" },
    { "dsn2", '"host=h password=x1"', "<redacted>" },
    { "src", '"/srv/corp-finance/events.csv"', "path_#" },
    { "peer", '"db2.corp.test"', "option_#" },
    { "phrase", '"two words"', "option_#" },
    { "nonce", '"qW3rTy9zXk"', "option_#" },
    { "schema", '"payroll"', "schema_#" },
    { "max_tokens", "50", 50 },
    { "warehouse", "10", 10 },
    { "work_dir", '"/srv/x"', nil },
    { "use_password", "true", true },
    { "mode", '"read_committed"', "read_committed" },
    { "zone", '"us-east-1"', "us-east-1" },
    { "buffer", '"64MB"', "64MB" },
    { "engine", '{ default = "innodb", choices = { "innodb", "rocksdb" } }', "innodb" },
    { "auth", '{ default = "scram", choices = { "scram", "md5" } }', "scram" },
    { "filter", '{ default = "a > 1", identifying = false }', "a > 1" },
    { "sort_key", '{ default = "day", secret = false }', "day" },
    { "note", '{ default = "with help only", help = "Any." }', "option_#" },
    { "word", '{ default = "sesame", secret = true }', "<redacted>" },
    { "code", "{ default = 77, secret = true }", "<redacted>" },
    { "customer", '{ default = "acme", identifying = true }', "customer_#" },
    { "shop", '{ default = 7, identifying = "tenant" }', "tenant_#" },
    { "pause", '{ default = "250ms", type = "duration" }', 0.25 },
  }

  it("follows its declaration, or else its name and form; now and later", function()
    local written, expected, found = {}, {}, {}
    for index, case in ipairs(CASES) do
      written[index], expected[case[1]] = case[1] .. " = " .. case[2], case[3]
    end
    local dir <close> = shell.folder()
    local text = scenario(table.concat(written, ", "))
    local public = assert(run.inside(dir, text).bundle)
    for name, value in pairs(public.config.scenario_options) do
      found[name] = shape(value)
    end
    assert.same(expected, found)
    assert.equal(dir:read("out.json"), dir:benchbox({ "anonymize", "out.json", "-o", "-" }).stdout)
    assert.not_matches("config", dir:benchbox({ "validate", "--submission", "out.json" }).stderr)

    local private = run.inside(dir, text, { "--private" }).bundle
    assert.equal("db2.corp.test", private.config.scenario_options.peer)
    for _, secret in ipairs({ "madeUpPw123", "oatmeal", "sesame", "x1" }) do
      assert.not_matches(secret, dir:read("out.json"))
    end
    assert.same(public.config, json.decode(dir:benchbox({ "anonymize", "out.json", "-o", "-" }).stdout).config)
  end)

  it("still compares as a pseudonym", function()
    local dir <close> = shell.folder()
    local function source(path)
      return run.inside(dir, scenario('src = ""'), { "--set", "src=" .. path }).bundle.config.scenario_options.src
    end
    assert.equal(source("a/b.csv"), source("a/b.csv"))
    assert.not_equal(source("a/b.csv"), source("a/c.csv"))
  end)

  it("is gone from messages, as are the parts of a connection string and a variant's secret", function()
    local result = run.scenario(
      [[return {
      options = { conninfo = "host=db1.corp.test user=jane", word = { default = "", secret = true } },
      variants = { { name = "a", options = { word = "sesame" } }, { name = "b" } },
      queries = { { id = "a", run = function(db) db:execute("SELECT [jane at db1.corp.test: sesame]") end } },
    }]],
      { "--queries", "a", "--iterations", "1", "-o", "/dev/stdout" }
    )
    assert.matches("no such column: user_%x+ at host_%x+: <redacted>", result.stdout)
    assert.not_matches("sesame", result.stdout .. result.stderr)
  end)
end)

describe("a declared option", function()
  it("takes its type and choices from the declaration", function()
    local options = 'size = { type = "integer" }, engine = { default = "a", choices = { "a", "b" } }'
    local bundle = run.passing(scenario(options), { "--set", "size=5", "--set", "engine=b" })
    assert.same({ size = 5, engine = "b" }, bundle.config.scenario_options)
    assert.same({ engine = "a" }, run.passing(scenario(options)).config.scenario_options)
    local refused = run.scenario(scenario(options), { "--set", "engine=c" })
    assert.equal(2, refused.status)
    assert.matches("--set engine must be one of a, b, not 'c'", refused.stderr, 1, true)
  end)

  for message, text in pairs({
    ["unknown key 'choises' in option 'e'"] = scenario("e = { choises = {} }"),
    ["the default of option 'e' must be one of b"] = scenario('e = { default = "a", choices = { "b" } }'),
    ["option 'e' has an unknown type"] = scenario('e = { type = "float" }'),
    ["'e' in the options of variant 'y' must be one of a"] = scenario(
      'e = { default = "a", choices = { "a" } }',
      'variants = { { name = "x" }, { name = "y", options = { e = "b" } } }'
    ),
  }) do
    it("is refused: " .. message, function()
      local result = run.scenario(text)
      assert.equal(2, result.status)
      assert.matches(message, result.stderr, 1, true)
    end)
  end

  it("is listed, for a built-in, a file or a folder", function()
    local dir <close> = shell.folder()
    assert.matches("distribution=uniform .* One of uniform, zipfian, gaussian", dir:benchbox({ "list", "oltp" }).stdout)
    dir:write("shop/init.lua", scenario('rows = 5, db_pass = "madeUpPw123"'))
    for _, name in ipairs({ "./shop", "shop/init.lua" }) do
      assert.matches("%-%-set db_pass +Secret.\n +%-%-set rows=5\n", dir:benchbox({ "list", name }).stdout)
    end
    dir:write("mine/init.lua", 'return { api = 1, name = "mine", extends = "sqlite" }')
    assert.matches("journal_mode", dir:benchbox({ "list", "./mine" }).stdout)
  end)
end)

describe("an undeclared option whose name ends like a password's", function()
  it("is redacted, unless the name is an ordinary word", function()
    local bundle = run.passing(
      [[return { options = { adminpass = "hunter2", pgpw = "swordfish", psw = "letmein", cache_bypass = "never" },
        queries = { { id = "q", sql = "SELECT 1" } } }]],
      { "-p", "sqlite" }
    )
    assert.same(
      { adminpass = "<redacted>", pgpw = "<redacted>", psw = "<redacted>", cache_bypass = "never" },
      bundle.config.scenario_options
    )
  end)
end)
