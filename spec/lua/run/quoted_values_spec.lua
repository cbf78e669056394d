local postgres = require("spec.support.postgres")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

local PLANTED <const> = "SEKRETlit42"
local LOAD <const> = { "--connections", "1", "--requests", "200" }

---`bad` is an expression that fails with a message that quotes the text in place of its %s.
local function scenario_of(bad)
  local text = [[
    local literal, bound, value = "SELECT " .. BAD:format("'VALUE'"), "SELECT " .. BAD:format("?"), "VALUE"
    return { iterations = 1, queries = {
      { id = "literal", sql = literal },
      { id = "bound", sql = bound, params = function() return value end },
      { id = "execute", run = function(db) db:execute(bound, value) end },
      { id = "query", run = function(db) db:query(literal) end },
      { id = "pipeline", run = function(db)
        db:pipeline(function() db:execute("SELECT 1") db:execute(bound, value) end)
      end },
      { id = "caught", run = function(db) error("no luck: " .. select(2, pcall(db.value, db, bound, value))) end },
      { id = "value", sql = "SELECT 'VALUE'", expect = { value = 1 } },
      { id = "values", sql = "SELECT 1", expect = { values = { { value } } } },
      { id = "check", sql = "SELECT 'VALUE'", expect = { check = function(rows) return false, "saw " .. rows[1][1] end } },
    } }]]
  return (text:gsub("VALUE", PLANTED):gsub("BAD", function() return ("(%q)"):format(bad) end))
end

local function by_query(bundle, field)
  local found = {}
  for _, entry in ipairs(bundle.errors) do
    found[entry.query_id] = entry[field]
  end
  return found
end

local function check_kept_private(bad, arguments)
  local dir <close> = shell.folder()
  local public = run.inside(dir, scenario_of(bad), arguments)
  assert.not_matches(PLANTED, dir:read("out.json") .. public.stdout)
  local messages = by_query(public.bundle, "message")
  assert.matches("no luck: .*%[value%]", messages.caught)
  assert.same(
    { "expected [value], got [value]", "row 1, column 1: expected [value], got [value]", "saw [value]..." },
    { messages.value, messages.values, messages.check }
  )

  local reports = { "--private", "--report", "r.md", "--report", "r.html", "--report", "r.json" }
  local private = run.inside(dir, scenario_of(bad), table.move(arguments, 1, #arguments, #reports + 1, reports))
  assert.not_matches(PLANTED, dir:read("r.md") .. dir:read("r.html") .. dir:read("r.json"))
  local details = by_query(private.bundle, "detail")
  for _, id in ipairs({ "literal", "bound", "execute", "query", "pipeline", "caught", "value", "values", "check" }) do
    assert.matches(PLANTED, details[id])
    assert.matches(("query %s: [^\n]*%s"):format(id, PLANTED), public.stderr)
  end
  assert.equal(0, dir:benchbox({ "anonymize", "out.json", "-o", "public.json" }).status)
  assert.not_matches(PLANTED, dir:read("public.json"))
  assert.same(public.bundle.errors, run.read_bundle(dir.path .. "/public.json").errors)
end

describe("a value that an error quotes", function()
  local SQLITE <const> = "json_extract('{}', %s)"

  it("is only on the screen and in a private bundle", function() check_kept_private(SQLITE, {}) end)

  it("is so under load too", function() check_kept_private(SQLITE, LOAD) end)

  it("is so on PostgreSQL, whose pipelines are sent together #postgres #slow", function()
    local database <close> = postgres.database()
    check_kept_private("CAST(CAST(%s AS text) AS integer)", { "-p", database.url })
    check_kept_private("CAST(CAST(%s AS text) AS integer)", { "-p", database.url, table.unpack(LOAD) })
  end)

  it("takes no name with it, nor anything from a statement without values", function()
    local result = run.scenario([[return { iterations = 1, queries = {
      { id = "name", sql = "SELECT 'x' FROM nowhere" }, { id = "plain", sql = "SELECT 1 1" },
      { id = "count", sql = "SELECT 'x'", expect = { values = { { "x" }, { "y" } } } } } }]])
    assert.same(
      { name = "no such table: nowhere", plain = 'near "1": syntax error', count = "expected 2 rows, got 1" },
      by_query(result.bundle, "message")
    )
  end)
end)
