local adapter = require("spec.support.adapter")
local direct = require("spec.support.direct")
local gzip = require("benchbox.gzip")
local json = require("benchbox.json")
local mysql = require("spec.support.mysql")
local null = require("benchbox.system").null
local postgres = require("spec.support.postgres")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

local function open_duckdb(major)
  local library = os.getenv("BENCHBOX_TEST_DUCKDB_" .. major)
  return direct.open({ platform = "duckdb", options = { library = library, install_extensions = false } })
end

local function rows_of(db, sql)
  local lines = {}
  for index, row in ipairs(db:query(sql or "SELECT * FROM t ORDER BY 1")) do
    for position, value in ipairs(row) do
      row[position] = value == null and "-" or tostring(value)
    end
    lines[index] = table.concat(row, "|")
  end
  return table.concat(lines, "\n")
end

local function gzipped(content) return gzip.compressor():finish(content) end

---One frame with one block, which is stored as it is.
local function zstd_frame(content) return ("<I4BBI3"):pack(0xFD2FB528, 0x20, #content, #content << 3 | 1) .. content end

---Loads into SQLite. Gives the table's rows, or the message.
local function load(files, given, options)
  local dir <close> = shell.folder()
  for name, content in pairs(files) do
    dir:write(name, content)
  end
  local db = assert(adapter.connect("sqlite", {}))
  local _ <close> = db.connection
  db:execute("CREATE TABLE t (id INTEGER, note TEXT DEFAULT 'none')")
  local ok, result = pcall(db.load, db, "t", dir.path .. "/" .. (given or next(files)), options)
  if not ok then return tostring(result) end
  assert.equal(result, db:value("SELECT count(*) FROM t"))
  return rows_of(db, "SELECT * FROM t ORDER BY rowid")
end

local function says(expected, ...) assert.matches(expected, load(...), 1, true) end

describe("db:load of several files", function()
  local PARTS = {
    ["d/p10.csv.zst"] = zstd_frame("id,note\n3,c\n") .. zstd_frame("4,d\n"),
    ["d/p2.csv.gz"] = gzipped("note,id\n") .. gzipped("b,2\n"),
    ["d/p1.csv"] = "id,note\n1,a\n",
    ["d/p3.csv"] = "",
    ["d/_SUCCESS"] = "done",
    ["d/.p1.csv.crc"] = "\0",
  }

  it("takes a folder or a glob in natural order, and unpacks", function()
    for _, given in ipairs({ "d", "d/", "d/p*", "*/p[0-9]*" }) do
      assert.equal("1|a\n2|b\n3|c\n4|d", load(PARTS, given))
    end
    assert.equal("1|a", load({ ["a[1].csv"] = "1,a", ["a1.csv"] = "2,b" }, "a[1].csv"))
  end)

  it("stops rather than lose rows, or load them twice", function()
    says("no file matches", PARTS, "d/*.tsv")
    says("d is a folder", PARTS, ".")
    says("may hold the same rows", { a = "1,a", ["a.gz"] = gzipped("1,a") }, ".")
    says("b: its first row is not the header", { a = "x,y\n1,a", b = "2,b\n3,c" }, ".", { header = true })
    says("b: it has no header", { a = "note,id\n1,1", b = "2,3" }, ".")
    assert.equal("1|a\n2|b", load({ a = "id,note\n1,a", b = "2,b" }, "."))
    says("its gzip data is cut off", { f = gzipped("1,a\n2,b\n"):sub(1, -5) })
    says("its gzip data is damaged", { f = gzipped("1,a\n") .. "2,b\n" })
    says("its zstd data is cut off", { f = zstd_frame("1,a\n2,b\n"):sub(1, -5) })
    says("b.gz is cut off", { a = "1,a", ["b.gz"] = "" }, ".")
  end)
end)

describe("db:load of a file", function()
  it("shows the path and the value that it stops at, and keeps them out of the bundle", function()
    local dir <close> = shell.folder()
    dir:write("payroll/a.csv", "i\nsmith\n")
    dir:write("payroll/b.jsonl", '{"smith": 1}')
    for _, given in ipairs({ "payroll/a.csv", "payroll/b.*" }) do
      local scenario = [[return { setup = function(db)
        db:execute("CREATE TABLE t (i INT)") db:load("t", os.getenv("DATA"))
      end, queries = { { id = "q", sql = "SELECT 1" } } }]]
      local result = run.inside(dir, scenario, { "-p", "sqlite" }, { DATA = given })
      assert.matches("payroll.*smith", result.stderr)
      assert.matches("a data file could not be loaded", result.bundle.errors[1].message)
      direct.assert_absent({ "payroll", "smith" }, json.encode(result.bundle))
    end
  end)

  it("believes a named encoding rather than its guess", function()
    local looks_little_endian = "\0001\0," .. ("\x4E\0"):rep(10)
    assert.equal("1|" .. ("一"):rep(10), load({ f = looks_little_endian }, "f", { encoding = "UTF-16BE" }))
  end)

  it("fills MySQL's BOOLEAN from words and from integers #mariadb", function()
    local dir <close> = shell.folder()
    local database <close> = mysql.database("mariadb")
    local db = assert(adapter.connect(database.url, {}))
    local _ <close> = db.connection
    db:execute("CREATE TABLE t (b BOOLEAN, i TINYINT)")
    db:load("t", dir:write("f.csv", "true,\nNo,\n7,\n"))
    db:load("t", dir:write("f.jsonl", '{"b": "yes"}'))
    assert.equal("0\n1\n1\n7", rows_of(db, "SELECT b FROM t ORDER BY b"))
    assert.matches("is not a number", tostring(direct.failure(db.load, db, "t", dir:write("f.csv", "i\nyes\n"))))
  end)

  it("warns of rows that the table did not take, and of having none #postgres", function()
    local dir <close> = shell.folder()
    local database <close> = postgres.database()
    database:psql([[CREATE TABLE t (i INT);
      CREATE FUNCTION odd() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN CASE WHEN NEW.i = 1 THEN NEW END; END';
      CREATE TRIGGER odd BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION odd()]])
    dir:write("two.csv", "1\n2\n")
    dir:write("none.jsonl", "")
    local result = run.inside(
      dir,
      [[return { setup = function(db)
      db:load("t", "two.csv") db:load("t", "none.jsonl")
    end, queries = { { id = "q", sql = "SELECT 1" } } }]],
      { "-p", database.url }
    )
    assert.matches("t took 1 of the 2 rows.*none.jsonl gave t no rows", result.stderr)
    assert.equal(1, result.bundle.tables.t.rows)
  end)
end)

describe("db:load of JSON Lines", function()
  it("matches keys to columns, and keeps every digit", function()
    local lines = '{"ID": 1, "note": "a\\"\\n"}\r\n\n{"note": 0.12345678901234567890, "id": "2"}\n{"id": 3}\n'
      .. '{"id": null, "note": {"a": [1.5, null]}}'
    assert.equal(
      '1|a"\n\n2|0.12345678901234567890\n3|-\n-|{"a": [1.5, null]}',
      load({ ["f.jsonl.gz"] = gzipped(lines) })
    )
    local nested = [=[[{"z": 0.12345678901234567890, "a": "]\"}\\"}, 12345678901234567890123, {}]]=]
    assert.equal("1|" .. nested, load({ ["f.jsonl"] = '{"note": ' .. nested .. ' , "id": 1}' }))
    assert.equal("1|none", load({ f = '{"id": 1}' }, "f", { format = "jsonl" }))
    assert.equal("1|none", load({ ["f.json"] = '{"id": 1, "note": "a", "x": 2}' }, nil, { columns = { "id" } }))
  end)

  it("names the line that it cannot load", function()
    for line, message in pairs({
      ['{"id": 2} {"id": 3}'] = "this line is not a whole JSON object",
      ['{"id": 2'] = "this line is not a whole JSON object",
      ["[2]"] = "this line is not a JSON object",
      ['{"id": 2, "id": 3}'] = "two keys name the column id",
      ['{"id": null, "ID": 3}'] = "two keys name the column id",
      ['{"id": 2.5}'] = "'2.5' in the column id is not an integer",
      ['{"notes": 2}'] = "the table has no column 'notes'; did you mean 'note'?",
    }) do
      says("f.ndjson:2: " .. message, { ["f.ndjson"] = '{"id": 1}\n' .. line })
    end
    says("a JSON Lines file has no option header", { ["f.jsonl"] = "" }, nil, { header = true })
  end)
end)

describe("an empty value for TEXT NOT NULL is empty text", function()
  local function check(db)
    local dir <close> = shell.folder()
    db:execute("CREATE TABLE t (id INTEGER, a TEXT NOT NULL, b TEXT)")
    db:load("t", dir:write("f.csv", "1,,\n2,x,y\n"))
    assert.equal("1||-\n2|x|y", rows_of(db))
    db.connection:close()
  end

  it("on SQLite", function() check(adapter.connect("sqlite", {})) end)
  it("on DuckDB #duckdb", function() check(open_duckdb(1)) end)
  it("on PostgreSQL #postgres", function()
    local database <close> = postgres.database()
    check(adapter.connect(database.url, {}))
  end)
  it("on MariaDB #mariadb", function()
    local database <close> = mysql.database("mariadb")
    check(adapter.connect(database.url, {}))
  end)
end)

describe("COPY's text form #postgres", function()
  it("loads as PostgreSQL wrote it", function()
    local database <close>, dir = postgres.database(), shell.folder()
    database:psql([[CREATE TABLE s AS SELECT i, nullif(repeat(chr(i % 300 + 1) || '\', i % 3), 'a\') AS v,
      decode(md5(i::text), 'hex') AS b FROM generate_series(1, 3000) i; CREATE TABLE t (LIKE s)]])
    local db = assert(adapter.connect(database.url, {}))
    db:load("t", dir:write("f", database:psql("COPY s TO STDOUT")), { format = "text" })
    db.connection:close()
    assert.equal("3000", database:psql("SELECT count(*) FROM (TABLE s INTERSECT TABLE t) same"))
  end)
end)

for major = 1, 2 do
  describe(("DuckDB %d's own reader #duckdb #postgres"):format(major), function()
    it("is given only files of which it makes the same rows", function()
      local db, _ <close> = open_duckdb(major)
      local dir <close>, execute, was_direct = shell.folder(), db.execute, false
      function db.execute(_, sql)
        was_direct = was_direct or sql:find(dir.path .. "/f.csv", 1, true) ~= nil
        return execute(db, sql)
      end
      local function loaded(content)
        was_direct = false
        db:execute("CREATE OR REPLACE TABLE t (i BIGINT, n DOUBLE, b BOOLEAN, d DATE, s TIMESTAMP, v TEXT, u TIME)")
        db:load("t", dir:write("f.csv", content))
        return rows_of(db), was_direct
      end
      local row = "-1,1.5e-3,t,2024-02-29,2024-01-31 01:02:03.25, #é\\ ,01:02:03\n"
      for content, is_clean in pairs({
        [row .. '2,,,,,"",\n"3","4","0",,,"a,""b""",'] = true,
        [("i,n,b,d,s,v,u\n" .. row .. row):gsub("\n", "\r\n")] = true,
        [(row .. "2,,,,,,\n"):gsub("\n", ",\n"):gsub(",", "|")] = true,
        ["\u{FEFF}v\ti\n'a'\t1\n"] = true,
        ["v,i,\na,1,\n"] = true,
        ["v,i\n"] = true,
        [row .. '2,,,,, "a",\n'] = false,
        [row .. '2,,,,,"a\r\nb",\n'] = false,
        [row .. "\n,,,,,,\n"] = false,
        ["Title\ni,v\n1,a\n"] = false,
        ["i, v\n1, a\n"] = false,
        ["i,d\n1,31/01/2024\n"] = false,
      }) do
        local ours = loaded(gzipped(content))
        assert.same({ ours, is_clean }, { loaded(content) })
      end
      assert.matches("f.csv:3: '1.5' in the column i", tostring(direct.failure(loaded, "i\n1\n1.5\n")))
      assert.equal(1, db:load("t", dir:write("latin-\xE9.csv", "i\n1\n")))
    end)

    it("reads Parquet for itself and for other platforms alike", function()
      local db, _ <close> = open_duckdb(major)
      local dir <close>, database = shell.folder(), postgres.database()
      local function loaded(query, columns, options, read)
        dir:write("k=1/f[1].parquet", "")
        db:execute(("COPY (%s) TO '%s/k=1/f[1].parquet' (ROW_GROUP_SIZE 50000)"):format(query, dir.path))
        local scenario = [[return { setup = function(db)
          db:execute("DROP TABLE IF EXISTS t") db:execute("CREATE TABLE t (%s)") db:load("t", "k=1", { %s })
          for _, row in ipairs(db:query("%s")) do io.stderr:write("<", row[1], ">") end end, queries = { { id = "q", sql = "SELECT 1" } } }]]
        scenario = scenario:format(columns, options, read)
        local results = {}
        for index, platform in ipairs({ "duckdb", database.url }) do
          local variables = { BENCHBOX_DUCKDB_LIBRARY = db.options.library }
          local result = run.inside(dir, scenario, { "-p", platform, "--phases", "setup" }, variables)
          results[index] = result.status == 0 and result.stderr:match("<.*>") or result.stderr
        end
        return results[1], results[2]
      end
      local function gives(expected, ...)
        local own, other = loaded(...)
        assert.matches(expected, own, 1, true)
        assert.matches(expected, other, 1, true)
      end
      gives(
        '<1|a\r\n"b||0.1|12345678901234567890.12|2024-01-31 00:02:03|2|[1,2]|é|1970-01-03|1970-01-01 00:01:00>',
        [[SELECT 1.0 AS "Order ID", e'a\r\n"b' AS a, '' AS e, NULL::TEXT AS z, 0.1::FLOAT AS f, 12345678901234567890.12 AS n,
          TIMESTAMPTZ '2024-01-31 01:02:03+01' AS s, '\x00\xFF'::BLOB AS b, [1, 2] AS l, encode('é') AS u, 2 AS d, 60 AS m]],
        "m TIMESTAMP, order_id INT, a TEXT, e TEXT, z TEXT, f FLOAT8, n DECIMAL(30, 2), s TIMESTAMP, b BYTEA, l TEXT, u TEXT, d DATE",
        'epoch = "s"',
        "SELECT concat_ws('|', order_id, a, e, z, f, n, s, octet_length(b), l, u, d, m) FROM t"
      )
      local sums = "SELECT concat(count(*), ' ', sum(i)) FROM t"
      gives(
        "<250000 31249875000>",
        "SELECT nullif(range, 0) AS i, 1 AS x FROM range(250000)",
        "i INT",
        'columns = { "i" }',
        sums
      )
      gives("a value in the column i is not an integer", "SELECT 1.5 AS i", "i INT", "", sums)
      gives("a value in the column i is not an integer", "SELECT '1.5' AS i", "i INT", "", sums)
      gives("a value in the column i is not true or false", "SELECT 2 AS i", "i BOOLEAN", "", sums)
      gives("a value in the column i is not a date", "SELECT '2024-01-02 03:04' AS i", "i DATE", "", sums)
      gives("a value in the column i does not start", "SELECT '01/02/2024 03:04' AS i", "i TIMESTAMP", "", sums)
      gives(
        "<-7|2024-01-02|2024-01-02 03:04:05|0>",
        "SELECT '-7' AS i, '2024-01-02' AS d, '2024-01-02T03:04:05' AS s, 0 AS b, NULL::TEXT AS z",
        "i INT, d DATE, s TIMESTAMP, b BOOLEAN, z INT",
        "",
        "SELECT concat_ws('|', i, d, s, CAST(b AS INT), z) FROM t"
      )
      gives("the table has no column 'x'", "SELECT 1 AS i, 2 AS x", "i INT", "", sums)
      gives('set epoch = "s"', "SELECT 1 AS i", "i DATE", "", sums)
      database:close()
    end)
  end)
end

describe("Parquet's binary values #duckdb #mariadb", function()
  it("reach binary columns whole, and text columns as text", function()
    local duck, _ <close> = open_duckdb(1)
    local dir <close>, database = shell.folder(), mysql.database("mariadb")
    duck:execute(("COPY (SELECT unhex('00ff') AS b, encode('é') AS v) TO '%s/f.parquet'"):format(dir.path))
    local scenario =
      [[return { setup = function(db) db:execute("CREATE TABLE t (b BLOB, v TEXT)") db:load("t", "f.parquet") end,
      queries = { { id = "q", sql = "SELECT hex(b) FROM t WHERE v = 'é'", expect = { value = "00FF" } } } }]]
    for _, platform in ipairs({ "sqlite", database.url }) do
      local result = run.inside(dir, scenario, { "-p", platform }, { BENCHBOX_DUCKDB_LIBRARY = duck.options.library })
      assert.message(result.stderr .. result.stdout).equal(0, result.status)
    end
    database:close()
  end)
end)

describe("a scenario's own COPY #duckdb", function()
  it("counts as loading, once, with the library found in ~/.local/lib", function()
    local dir <close> = shell.folder()
    dir:write("f.csv", "1,a\n2,b\n")
    dir:sh("mkdir -p .local/lib && ln -s " .. os.getenv("BENCHBOX_TEST_DUCKDB_1") .. " .local/lib/")
    local result = run.inside(
      dir,
      [[return { setup = function(db)
      db:execute("CREATE TABLE t (i INT, v TEXT); CREATE TABLE u (i INT, v TEXT)")
      db:execute("/* rows */ COPY t(i, v) FROM 'f.csv'")
      db:execute("COPY (SELECT * FROM t) TO 'g.csv'")
      db:execute("COPY t TO ' from .csv'")
      db:load("u", "f.csv")
    end, queries = { { id = "more", sql = "COPY t FROM 'f.csv'" } } }]],
      { "-p", "duckdb" },
      { HOME = dir.path }
    )
    assert.message(result.stderr).equal(0, result.status)
    assert.same(
      { 2, 2, 4 },
      { result.bundle.tables.t.rows, result.bundle.tables.u.rows, result.bundle.summary.data.rows_loaded }
    )
    assert.equal("SUCCESS", result.bundle.phases.data_loading.status)
  end)
end)
