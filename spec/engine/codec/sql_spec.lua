local sql = require("benchbox.sql")

local function flags(names)
  local syntax = {}
  for name in names:gmatch("%S+") do
    syntax[name] = true
  end
  return syntax
end

local postgres = flags("dollar_quotes nested_comments escape_strings atomic_bodies")
local sqlite = flags("backticks brackets trigger_bodies")
local snowflake = flags("dollar_quotes backslash_escapes slash_comments script_blocks")
local bigquery = flags("backslash_escapes backticks hash_comments triple_quotes script_blocks")
local mysql = flags("backslash_escapes plain_backticks hash_comments mysql_comments delimiter_lines")

local function texts(content, syntax)
  local list = {}
  for index, statement in ipairs(assert(sql.split(content, syntax))) do
    list[index] = statement.sql
  end
  return list
end

-- Each is one statement, and has no placeholder.
local WHOLE = {
  standard = { {}, [[SELECT 'a;''?', "b;""?" /* ;? /* */ + 1]], "SELECT 1 -- ;?'\n+ 2", [[SELECT 'a\']], "SELECT (1" },
  postgres = {
    postgres,
    "DO $$ BEGIN PERFORM '?'; END $$",
    "SELECT $a$ $$;? $ab$ $a$, $é$;$é$",
    "SELECT $1, a$b$, $2$3",
    [[SELECT E'\';?', e'\\', 'a\', date'\']],
    "SELECT E'a'\n  'b\\';'",
    "SELECT /* /* ; */ ;? */ a[1] # 2, 4 // 2",
    "CREATE OR REPLACE RULE r AS ON INSERT TO t DO (DELETE FROM a; DELETE FROM b)",
    "CREATE FUNCTION f(begin int) RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; SELECT 2; END",
    "CREATE PROCEDURE p() BEGIN ATOMIC END",
    "CREATE TRIGGER t AFTER INSERT ON a EXECUTE FUNCTION f()",
    "BEGIN",
    "END",
  },
  sqlite = {
    sqlite,
    "SELECT [a;'?], `b;?`, $$",
    "create temp trigger t after insert on a when case 1 when 1 then 1 end begin\n"
      .. "update b set x = case when 1 then 2 end; select end, begin from c; /* c */ end",
    "CREATE TABLE trigger_log (begin, trigger)",
    "BEGIN IMMEDIATE",
  },
  clickhouse = {
    flags("backslash_escapes backticks hash_comments slash_comments dollar_quotes nested_comments"),
    [[SELECT 'a\';', "b\";", `c\`;`, $x$;$x$]],
    "SELECT 1 # it's;\n // it's;\n + [1]",
  },
  snowflake = {
    snowflake,
    [[SELECT 'a\';', "b\", $1]],
    "CREATE PROCEDURE p() RETURNS INT LANGUAGE SQL AS BEGIN RETURN 1; END",
    "BEGIN NAME t",
  },
  bigquery = {
    bigquery,
    [[SELECT '''a';?''', """b";""", '', r'\';', `p.d;`]],
    "BEGIN IF x THEN BEGIN SELECT 1; END; END IF; BEGIN TRANSACTION; COMMIT; EXCEPTION WHEN ERROR THEN SELECT 2; END",
    "BEGIN TRANSACTION",
    "BEGIN",
  },
  mysql = {
    mysql,
    [[SELECT 'a\';?', "b\";", `c;\`, 1 r'\';']],
    "SELECT 1 # it's;\n -- it's;\n + 1--1",
    "/*!40101 SET NAMES 'a;*/' */",
    "/*M!100100 SET @a = 1 */",
    "SELECT 1 AS\ndelimiter",
  },
  databricks = { flags("backslash_escapes backticks nested_comments"), [[SELECT r'\', "a\";", `b``;`]] },
}

describe("splitting SQL", function()
  for dialect, cases in pairs(WHOLE) do
    it("keeps each statement whole in " .. dialect .. " SQL", function()
      for index = 2, #cases do
        local one = cases[index]
        assert.same({ one, one, one }, texts(one .. ";" .. one .. "\n;;\n" .. one, cases[1]))
        assert.same({ one }, sql.fragments(one, cases[1]))
      end
    end)
  end

  it("obeys DELIMITER lines", function()
    local body = "CREATE PROCEDURE p() BEGIN SELECT '$$', 1; SELECT 2; END"
    local file =
      "/*M!999999\\- sandbox */\n-- name: a\nDELIMITER $$\r\n%s$$\ndelimiter ;;\n%s ;;\nDELIMITER ;\nDO 1; DO 2"
    assert.same({ body, body, "DO 1", "DO 2" }, texts(file:format(body, body), mysql))
    assert.same({
      { sql = "DO 1", line = 3, comments = { "name: a" } },
      loose_comments = { { text = "last", line = 4 } },
    }, sql.split("-- name: a\nDELIMITER //\nDO 1//\n-- last\nDELIMITER ;", mysql))
    for _, line in ipairs({ "DELIMITER", "DELIMITER\n//", "DELIMITER " .. ("/"):rep(16) }) do
      assert.matches("DELIMITER takes", (select(2, sql.split(line, mysql))))
    end
    assert.is_false(sql.is_read("SELECT 1 /*!50000INTO @a */", mysql))
  end)

  it("sets comments apart, but not hints", function()
    assert.same(
      {
        { sql = "/*+ SeqScan(t) */ SELECT /* in */ 1", line = 4, comments = { "name: a", "two" } },
        { sql = "SELECT 2", line = 7, comments = {} },
        loose_comments = {
          { text = "in", line = 4 },
          { text = "tail", line = 4 },
          { text = "beside", line = 5 },
          { text = "last", line = 8 },
        },
      },
      sql.split(
        "--- name: a \r\n/* two\n*/\n/*+ SeqScan(t) */ SELECT /* in */ 1 -- tail\n; -- beside\n\n\u{FEFF}SELECT 2;\n-- last"
      )
    )
    assert.same({}, texts(" ; /*+ alone */ ; -- nothing"))
  end)

  it("reports what is left open, with its line", function()
    for _, case in ipairs({
      { "'a;\n", "this quote" },
      { '"a', "this quote" },
      { "E'a\\'", "this quote" },
      { "/* /* */\n", "this comment" },
      { "$a$ $b$", "this dollar quote" },
      { "CREATE FUNCTION f() BEGIN ATOMIC\nSELECT 1;", "this BEGIN" },
      { "CREATE RULE r AS ON INSERT TO t DO (\nSELECT 1;", "parenthesis" },
      { "\\echo it's", "psql" },
    }) do
      local statements, message, line = sql.split("SELECT '\n';\n" .. case[1], postgres)
      assert.same({ nil, 3 }, { statements, line })
      assert.matches(case[2], message)
    end
  end)

  it("has a limit on statements and comments", function()
    local _, message = sql.split(("--\n"):rep(500000) .. "A")
    assert.matches("limit of 500000 statements", message)
  end)

  it("has no limit on nesting", function()
    local deep = ("("):rep(1e5) .. "SELECT " .. ("/*"):rep(1e5) .. ("*/"):rep(1e5) .. " 1" .. (")"):rep(1e5)
    assert.same({ deep }, texts(deep, postgres))
  end)
end)

describe("placeholders", function()
  it("are the question marks in code", function()
    assert.same({ "SELECT ", "::int, '12:30?' -- ?\n, ", "" }, sql.fragments("SELECT ?::int, '12:30?' -- ?\n, ?"))
    assert.same({ "" }, sql.fragments(""))
    assert.same({ "", " 'open ?" }, sql.fragments("? 'open ?"))
  end)

  it(
    "are written twice for a literal one",
    function() assert.same({ "a ? ", " AND b ?| '??' ?", "" }, sql.fragments("a ?? ? AND b ??| '??' ???")) end
  )
end)

describe("a read", function()
  it("is a single query that calls only known functions", function()
    for _, statement in ipairs({
      "/* delete */ (select 'insert', \"update\", updated_at FROM t) UNION (SELECT 1, 2, 3);",
      "WITH r (a) AS (SELECT sum(x) FROM t WHERE y IN (?, ?)) SELECT CAST(a AS number(9)) FROM (TABLE r) AS s (a)",
      "VALUES (1)",
      "SELECT * FROM (VALUES (1)) v(a)",
      'SELECT * FROM t, (VALUES (1), (2)) "v" (a) JOIN (SELECT abs(1) FROM (SELECT 1) i(n)) s(b) ON a = b',
      "SELECT * FROM generate_series(1, 3) g(i)",
      "EXPLAIN (ANALYZE) SELECT replace(a, 'b', 'c') FROM t",
    }) do
      assert.is_true(sql.is_read(statement, postgres), statement)
    end
  end)

  it("is nothing that might write or lock", function()
    for _, statement in ipairs({
      "",
      "INSERT INTO t SELECT 1",
      "WITH d AS (DELETE FROM t RETURNING *) SELECT * FROM d",
      "SELECT * INTO u FROM t",
      "SELECT * FROM t FOR UPDATE",
      "SELECT * FROM t FOR KEY SHARE",
      "SELECT NEXT VALUE FOR s",
      "EXPLAIN ANALYZE UPDATE t SET a = 1",
      "SELECT nextval('s')",
      "SELECT s.nextval",
      "SELECT new_order /* */ (1)",
      'SELECT "NewOrder"(1)',
      "SELECT shop.sum(1)",
      "SELECT DISTINCT ON (a) new_order(a) FROM t",
      "SELECT 1, (SELECT 2) EXEC('x')",
      "SELECT * FROM (t JOIN u ON a = b) EXEC('x')",
      "SELECT 1 EXEC new_order",
      "SELECT * FROM (VALUES (new_order(1))) v(a)",
      "SELECT * FROM (VALUES (1)) v(a), new_order(a)",
      "SELECT * FROM (VALUES (1)) v WHERE new_order(1)",
      "SELECT * FROM (SELECT DISTINCT ON (a) new_order(a) FROM t) v(a)",
      "SELECT 1; VACUUM",
      "SELECT 'open",
    }) do
      assert.is_false(sql.is_read(statement, postgres), statement)
    end
  end)
end)
