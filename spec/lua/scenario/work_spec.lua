local work = require("benchbox.scenario.work")

describe("a scenario's work", function()
  it("is the same under other comments and layout", function()
    for _, texts in ipairs({
      { "return {a=1,b='x'}", "#!/bin/x\n-- it's new\nreturn {\n  a = 1, --[==[ ]] ]==]\n  b = 'x'\n}\n" },
      { [[local s="a\\" return s]], [[local s = "a\\" -- "]] .. "\r\nreturn  s" },
      { "local a return a", "local--[[ ]]a return a --" },
    }) do
      assert.equal(work.of_lua(texts[1]), work.of_lua(texts[2]))
    end
    for _, texts in ipairs({
      { "SELECT a,b FROM t;", "-- it's new\n--\nSELECT a, /* why */ b\n  FROM t ; -- done" },
      { "SELECT $$'$$,$1,a[1];", "SELECT $$'$$, $1, a[1]; -- done\n" },
      { "-- name: a\nSELECT 1;", "-- name: a\n-- setup is slow\n\nSELECT 1;" },
    }) do
      assert.equal(work.of_sql(texts[1]), work.of_sql(texts[2]))
    end
  end)

  it("differs with anything that may change what is run", function()
    for _, texts in ipairs({
      { "return 'a b'", "return 'a  b'" },
      { "return '-- a'", "return '-- b'" },
      { [[return 'a\' -- a']], [[return 'a\' -- b']] },
      { "return [=[]] -- a]=]", "return [=[]] -- b]=]" },
      { "local a b = 1", "local ab = 1" },
      { "not Lua -- a", "not Lua -- b" },
    }) do
      assert.not_equal(work.of_lua(texts[1]), work.of_lua(texts[2]))
    end
    for _, form in ipairs({
      "-- weight: %d\nSELECT 1",
      "/* name: q%d */ SELECT 1",
      "SELECT /*+ PARALLEL(%d) */ 1",
      "SELECT /*!8 %d */",
      "SELECT 1--%d",
      "SELECT '-- %d'",
      "SELECT $q$ -- %d $q$",
      "SELECT [a -- %d]",
      [[SELECT 'a\' -- %d']],
      "SELECT 1 /* /* */ -- */ + %d",
      "SELECT 1 # it's\n, '-- %d'",
    }) do
      assert.not_equal(work.of_sql(form:format(1)), work.of_sql(form:format(2)))
    end
    assert.not_equal(work.of_sql("SELECT 'a' 'b'"), work.of_sql("SELECT 'a''b'"))
    assert.not_equal(work.of_sql("-- setup\nSELECT 1"), work.of_sql("SELECT 1"))
  end)
end)
