local json = require("benchbox.json")
local postgres = require("spec.support.postgres")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

local ECHO = [[return {
  setup = function(db) print("set up") db:execute("CREATE TABLE t (a, b)") end,
  queries = { { id = "q", sql = "INSERT INTO t VALUES (?, ?)", params = { file = "ids.csv", %s } } },
  teardown = function(db) print("<" .. db:value("SELECT group_concat(quote(a) || ' ' || quote(b), '|') FROM t") .. ">") end }]]

local function echo(text, keys, iterations, seed)
  local dir <close> = shell.folder()
  dir:write("ids.csv", text)
  local arguments = { "--warmup", "0", "--iterations", tostring(iterations or 2), "--seed", seed or "1" }
  local result = run.inside(dir, ECHO:format(keys), arguments)
  return result.stderr:match("<(.*)>"), result
end

describe("values from a file", function()
  it("have the type that their whole column shares", function()
    for _, case in ipairs({
      { "id,name\n1,Ann\n2,\n", "1 'Ann'|2 NULL" },
      { '1,"two\nlines, ""quoted"""\r\n2,b\r\n', "1 'two\nlines, \"quoted\"'|2 'b'" },
      { "zip,big\n007,9223372036854775807\n123,1\n", "'007' 9223372036854775807|'123' 1" },
      {
        "due;price\n01.02.2024;1,5\n31.12.2024;2\n",
        "'2024-02-01' 1.5|'2024-12-31' 2",
        "decimal = ',', date_order = 'dmy'",
      },
      { "1.5E+03, 2\n2.5,3\n", "1500.0 2|2.5 3" },
      { "a,TRUE\nb,FALSE\n", "'a' 1|'b' 0" },
      { "a,b\nc,d\n", "'c' 'd'|'c' 'd'", "header = true" },
      { "1,2\n3,4\n", "'1' 2|'3' 4", "types = { 'text', 'integer' }" },
    }) do
      local found, result = echo(case[1], "order = 'cycle', " .. (case[3] or ""))
      assert.message(result.stderr).equal(case[2], found)
    end
  end)

  it("are drawn at random, by the seed", function()
    local text = "1,1\n2,2\n3,3\n"
    local drawn = echo(text, "", 30)
    assert.truthy(drawn:find("1 1") and drawn:find("2 2") and drawn:find("3 3"))
    assert.equal(drawn, (echo(text, "", 30)))
    assert.not_equal(drawn, (echo(text, "", 30, "2")))
  end)

  it("are checked before any work", function()
    for _, case in ipairs({
      { "a,b\nc,d\n", "set header = true or false" },
      { "1,2\n3\n", "ids.csv:2: this row has 1 value, not 2" },
      { "1,2,3\n", "ids.csv:1: this row fills 3 of the columns, not 2" },
      { "1,2\n3,4\nTotal,6\n", "column 1 holds numbers, but also 'Total'" },
      { "a;b\n1;1,5\n", "ids.csv:2: '1,5' in the column at position 2 is ambiguous" },
      { "a,b\n", "no row of values", "header = true" },
      { "1,2\n", "unknown order 'cycl'", "order = 'cycl'" },
      { "1,2\n", "unknown type 'int'", "types = { 'int', 'text' }" },
      { "1,2\n", "absent.csv", "file = 'absent.csv'" },
    }) do
      local _, result = echo(case[1], case[3] or "")
      assert.matches(case[2], result.stderr, 1, true)
      assert.same({ 2 }, { result.status, result.stderr:find("set up") })
    end
  end)

  it("are each used once in a cycle, over all connections and shards #postgres", function()
    local db <close>, lines = postgres.database(), {}
    local dir <close> = shell.folder()
    for id = 1, 600 do
      lines[id] = id
    end
    dir:write("ids.csv", table.concat(lines, "\n"))
    dir:write(
      "cycle.lua",
      [[return { queries = {
      { id = "q", sql = "INSERT INTO t VALUES (?)", params = { file = "ids.csv", order = "cycle" } } } }]]
    )
    db:psql("CREATE TABLE t (id int)")
    run.shards(
      dir,
      "cycle.lua",
      2,
      { "-p", db.url, "--connections", "4", "--threads", "2", "--requests", "600", "--warmup", "0" }
    )
    assert.equal("600 600", db:psql("SELECT count(*) || ' ' || count(DISTINCT id) FROM t"))
  end)

  it("stay out of a private bundle when the server repeats them #postgres", function()
    local db <close> = postgres.database()
    local dir <close> = shell.folder()
    dir:write("ids.csv", "zq7-customer\nzq7 a much longer value than that\n")
    local scenario = [[return { queries = {
      { id = "q", sql = "SELECT CAST(? AS integer)", params = { file = "ids.csv", order = "cycle", header = false } } } }]]
    local bundle = run.inside(dir, scenario, { "-p", db.url, "--private", "--iterations", "2" }).bundle
    assert.matches("invalid input syntax.*%[value%]", bundle.errors[1].message)
    assert.not_matches("zq7", json.encode(bundle))
  end)
end)
