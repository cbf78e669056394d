local postgres = require("spec.support.postgres")
local shell = require("spec.support.shell")

local FORMS = {
  "postgres://ann:%s@127.0.0.1:1/app",
  "postgres://127.0.0.1:1/app?sslmode=require;password=%s",
  "postgres://127.0.0.1:1/app;password=%s",
  "host=127.0.0.1 port=1 password='%s'",
  "ann:%s@127.0.0.1:1/app",
  "Server=127.0.0.1;PWD={%s};",
}
local PLACES = {
  'q.sql -p "$TYPED"',
  'q.sql --profile "$TYPED"',
  'q.sql --vs-profile="$TYPED"',
  'q.sql -p postgres://127.0.0.1:1 --platform-option "database=$TYPED"',
  'q.sql -p postgres://127.0.0.1:1 --platform-option "sslmode=$TYPED"',
  'q.sql -p postgres://127.0.0.1:1 --platform-option "options=$TYPED" --dry-run',
  'q.sql --iterations "$TYPED"',
  'q.sql "$TYPED"',
  '"$TYPED"',
  'tpch --set "scale=$TYPED"',
  'list "$TYPED"',
  'show "$TYPED"',
}

describe("a password", function()
  it("is not echoed from mysql's -pPASSWORD", function()
    local dir <close> = shell.folder_with({ ["q.sql"] = "SELECT 1;" })
    for _, password in ipairs({ "zq", "Zq-Zq-9", "zq:zq", "zq.lua", "zq/zq!", "zq=zq" }) do
      for _, words in ipairs({ { "q.sql" }, { "q.sql", "-p", "mysql://ann@127.0.0.1:1/app" }, { "conform" } }) do
        table.insert(words, "-p" .. password)
        local result = dir:benchbox(words)
        assert.equal(2, result.status)
        assert.not_matches("zq", (result.stderr .. result.stdout):lower())
      end
    end
    for _, platform in ipairs({ "-psqlite", "-pSQLite", "-psqlite:a.db" }) do
      shell.succeeded(dir:benchbox({ "q.sql", platform }))
    end
  end)

  for _, place in ipairs(PLACES) do
    it("is not echoed from " .. place, function()
      local dir <close> = shell.folder()
      dir:write("q.sql", "SELECT 1;")
      for number, form in ipairs(FORMS) do
        local result =
          dir:sh('"$BENCHBOX" ' .. place, { TYPED = form:format(number % 2 == 0 and "zq" or "zq7-Xy!9zq") })
        assert.not_equal("", result.stdout .. result.stderr)
        assert.not_matches("zq", result.stdout .. result.stderr)
      end
    end)
  end

  it("is not echoed from a scenario that does not compile", function()
    local dir <close> = shell.folder()
    dir:write("s.lua", 'return { a = 1 "postgres://ann:zq@h/app" }')
    assert.matches("ann:<redacted>@h", dir:benchbox({ "s.lua" }).stderr)
  end)

  it("is not echoed from a profile", function()
    local dir <close> = shell.folder()
    dir:write("q.sql", "SELECT 1;")
    for _, line in ipairs({ "%s", "platform = postgres\nsslmode = %s", "platform = %s?sslmode=x" }) do
      dir:write("benchbox/profiles.ini", "[p]\n" .. line:format("postgres://ann:zq@127.0.0.1:1/app"))
      local result = dir:benchbox({ "q.sql", "--profile", "p" }, { XDG_CONFIG_HOME = dir.path })
      assert.equal(2, result.status)
      assert.not_matches("zq", result.stderr)
    end
  end)

  it("is not sent to the server as part of a database's name #postgres", function()
    local database <close> = postgres.database()
    local dir <close> = shell.folder()
    dir:write("q.sql", "SELECT 1;")
    local typed = ("postgres://ann:%s@h/app"):format(("zq"):rep(40))
    local result = dir:benchbox({ "q.sql", "-p", database.url }, { PGDATABASE = typed })
    assert.equal(2, result.status)
    assert.matches("takes a name, not a connection string", result.stderr)
    assert.not_matches("zq", result.stderr)
  end)
end)
