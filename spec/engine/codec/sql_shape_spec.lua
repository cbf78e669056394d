local adapters = require("benchbox.platform.adapter")
local sql_shape = require("benchbox.sql_shape")

local POSTGRES, MYSQL = adapters.find("postgres").dialect.syntax, adapters.find("mysql").dialect.syntax

describe("a statement's shape", function()
  for _, case in ipairs({
    {
      "SELECT  a1, t.b\nFROM t2 -- 7\nWHERE x = 5 /* 'c' */ AND y='it''s'",
      "SELECT a1, t.b FROM t2 WHERE x = ? AND y=?",
      "5",
      "'it''s'",
    },
    {
      "select 1.5e-3, .5, 5., 0x1F, 1_000, -2, a -3, (a)-4",
      "select ?, ?, ?, ?, ?, ?, a -?, (a)-?",
      "1.5e-3",
      ".5",
      "5.",
      "0x1F",
      "1_000",
      "-2",
      "3",
      "4",
    },
    {
      [[select E'a\'b', $x$'$x$, x'ff', N'n', "Col 1"]],
      [[select ?, ?, ?, ?, "Col 1"]],
      [[E'a\'b']],
      "$x$'$x$",
      "x'ff'",
      "N'n'",
    },
    { "select'a'\n'b'from t", "select ? from t", "'a'\n'b'" },
    {
      "select a in (1, -2,'x') or b = any(array[3]) or c in (4, d)",
      "select a in (?) or b = any(array[?]) or c in (?, d)",
      "1, -2,'x'",
      "3",
      "4",
    },
    { "insert into t values (1, NULL), (2, default)", "insert into t values ?", "(1, NULL), (2, default)" },
    { "insert into t values (1, NULL)", "insert into t values (?, ?)", "1", "NULL" },
    {
      "select a from t where a is null order by 1 desc, 2 limit 3, 4",
      "select a from t where a is null order by 1 desc, 2 limit ?, ?",
      "3",
      "4",
    },
    { "select a--/* b */c, 2--1", "select a- - c, ?-?", "2", "-1", syntax = MYSQL },
    { "select j?'k', $12 /*+ SeqScan(t) */", "select j ?? ?, ? /*+ SeqScan(t) */", "'k'", "$12" },
    {
      [[select /*!40001 SQL_NO_CACHE */ "a\"b", _binary'c', `d 1`, 2fa # 9]],
      "select /*!40001 SQL_NO_CACHE */ ?, ?, `d 1`, 2fa",
      [["a\"b"]],
      "_binary'c'",
      syntax = MYSQL,
    },
  }) do
    it("of " .. case[2], function()
      local shape, values = sql_shape.next(case[1], case.syntax or POSTGRES)
      assert.same({ table.unpack(case, 2) }, { shape, table.unpack(values) })
    end)
  end

  it("ends at a semicolon, and marks each value", function()
    local text = "select 1, $1, a in ($2, $3); select ';'"
    local _, _, marks, after = sql_shape.next(text, POSTGRES)
    assert.equal("vpl", marks)
    assert.same({ "select ?", { "';'" }, "v", #text + 1 }, { sql_shape.next(text, POSTGRES, after) })
  end)

  it("is refused for an open quote, or too many values", function()
    assert.same({ nil, "unreadable" }, { sql_shape.next("select 'a", POSTGRES) })
    assert.same({ nil, "large" }, { sql_shape.next("select 1" .. (", 1"):rep(1000), POSTGRES) })
  end)
end)
