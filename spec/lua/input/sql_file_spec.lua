local saved = require("spec.lua.input.saved")
local shell = require("spec.support.shell")
local sql_file = require("benchbox.input.sql_file")

---One line a statement, or the message. A string is a file, and a table a folder.
local function outline(files)
  local dir <close> = shell.folder()
  local path = type(files) == "string" and dir:write("q.sql", files) or dir.path
  for name, content in pairs(type(files) == "table" and files or {}) do
    dir:write(name, content)
  end
  local result, message = sql_file.read(path, {})
  if not result then return (message:gsub(dir.path:gsub("%p", "%%%0") .. "/?", "")) end
  local lines = {}
  for _, section in ipairs({ "setup", "queries", "teardown" }) do
    for _, statement in ipairs(result[section]) do
      lines[#lines + 1] = ("%s@%d %s"):format(statement.id or section, statement.line, statement.sql)
    end
  end
  return lines
end

describe("a SQL file", function()
  for name, save in pairs(saved) do
    it("gives the same statements when saved as " .. name, function()
      local content = "-- setup\nCREATE t;\n-- name: café\nSELECT 'a\nb';\nSELECT 2;\n\n-- teardown\nDROP t"
      assert.same(
        { "setup@2 CREATE t", "café@4 SELECT 'a\nb'", "2@6 SELECT 2", "teardown@9 DROP t" },
        outline(save(content))
      )
    end)
  end

  it("takes markers as people write them, and leaves prose alone", function()
    for _, marker in ipairs({
      "--SETUP",
      "--\u{A0}setup",
      "-- Set-up:",
      "/* setup */",
      "-- == Set up ==",
      "-- setup: the tables",
    }) do
      assert.same({ "setup@2 A", "b@4 B" }, outline(marker .. "\nA;\n--Name:b\nB"))
    end
    assert.same({ "1@3 A" }, outline("-- setup is slow\n-- names: none\nA"))
  end)

  it(
    "carries a section on over statements that prepare, and starts the queries at a read",
    function()
      assert.same({
        "setup@2 CREATE t",
        "setup@3 insert t",
        "1@4 SELECT 1",
        "2@5 INSERT t",
        "teardown@7 DROP t",
        "teardown@8 DROP u",
      }, outline("-- setup\nCREATE t;\ninsert t;\nSELECT 1;\nINSERT t;\n-- teardown\nDROP t;\nDROP u"))
    end
  )

  it("never guesses about any other statement", function()
    assert.matches("^q.sql:3: is this statement part of the `%-%- setup`", outline("-- setup\nCREATE t;\nUPDATE t;"))
    assert.matches("^q.sql:3: is this statement part", outline("-- setup\nCREATE t;\nSELECT fill_tables()"))
    assert.matches("^q.sql:4: is this statement part", outline("A;\n-- teardown\nDROP t;\nSELECT 1"))
  end)

  it("refuses a marker that is not above a statement", function()
    assert.matches("^q.sql:2: a marker goes", outline("A;\nDROP t; -- teardown\nB;"))
    assert.matches("^q.sql:3: a marker goes", outline("-- name: a\nSELECT 1\n-- name: b\nSELECT 2"))
    assert.matches("^q.sql:2: a marker goes", outline("A;\n-- name: b"))
    assert.matches("^q.sql:3: .* more than one of", outline("-- setup\n-- name: a\nA"))
    assert.matches("^q.sql:3: .* two names", outline("-- name: a\n-- name: b\nA"))
    assert.matches("^q.sql:2: a name must be", outline("-- name:\nA"))
  end)

  it("names the file and line of other faults", function()
    assert.matches("^q.sql:3: the id '2' is already that of the query at q.sql:2", outline("-- name: 2\nA;\nB"))
    assert.matches("^q.sql:2: backslash commands", outline("A;\n\\timing on\nB"))
    assert.matches("^q.sql:1: .* shell, not SQL", outline(".timer on\nA"))
    assert.equal("q.sql:2: this quote is never closed", outline("A;\nB 'c;\nD;"))
    assert.equal("q.sql: the file holds no SQL statement", outline("-- soon\n;"))
    assert.matches("nothing to time", outline("-- setup\nA"))
  end)
end)

describe("a folder of SQL files", function()
  it(
    "runs in natural order, with ids from the names",
    function()
      assert.same(
        { "q1@1 A", "q1b@1 E", "Q2_1@1 B", "c@3 C", "q10@1 D" },
        outline({
          ["q10.sql"] = "D",
          ["Q2.SQL"] = "B;\n-- name: c\nC",
          ["q1.sql"] = "A",
          ["q1b.sql"] = "E",
          ["._q1.sql"] = "\0",
          ["notes.txt"] = "'",
        })
      )
    end
  )

  it(
    "does not time setup.sql and teardown.sql",
    function()
      assert.same(
        { "setup@1 A", "setup@1 B", "q@1 C", "teardown@2 D", "teardown@2 E" },
        outline({ ["00_setup.sql"] = "A; B", ["q.sql"] = "C", ["teardown.sql"] = "-- teardown\nD; E" })
      )
    end
  )

  it("refuses an id that two files use, and a folder without SQL", function()
    assert.matches("^b.sql:2: the id 'a' .* at a.sql:1", outline({ ["a.sql"] = "A", ["b.sql"] = "-- name: a\nB" }))
    assert.matches("holds no .sql file", outline({}))
  end)
end)
