local connection = require("benchbox.connection")
local datagen = require("benchbox.datagen")
local shell = require("spec.support.shell")

local TYPES = "INTEGER;BIGINT;DECIMAL(15,2);DATE;VARCHAR"
local GOOD = '1,2,3.5,"2024-02-29","x"\n'

local function value(db, sql)
  local found
  local count, problem = db:execute(sql, nil, function(row) found = row[1] end)
  assert(count, not count and problem.message)
  return found
end

local function create(db, name, types)
  local number = 0
  local columns = types:gsub("[^;]+", function(type)
    number = number + 1
    return ("c%d %s"):format(number, type)
  end)
  value(db, ("CREATE OR REPLACE TABLE %s (%s)"):format(name, columns:gsub(";", ", ")))
end

local function load(db, types, chunks)
  assert(db:begin_load(("INSERT INTO t SELECT * FROM benchbox_rows('%s')"):format(types)))
  for _, chunk in ipairs(chunks) do
    local ok, problem = db:load_chunk(chunk)
    if not ok then return db:end_load(false) and nil, problem end
  end
  return db:end_load(true)
end

---The judge is DuckDB's own CSV reader. The order counts too.
local function loads_as_copy_does(db, types, chunks)
  local dir <close> = shell.folder()
  dir:write("rows.csv", table.concat(chunks))
  create(db, "t", types)
  create(db, "copied", types)
  local options = "AUTO_DETECT false, HEADER false, ALLOW_QUOTED_NULLS false, PARALLEL false"
  value(db, ("COPY copied FROM '%s/rows.csv' (%s)"):format(dir.path, options))
  local count = value(db, "SELECT count(*) FROM copied")
  assert.equal(count, (load(db, types, chunks)))
  assert.equal(count, value(db, "SELECT count(*) FROM t POSITIONAL JOIN copied WHERE t = copied"))
end

for major = 1, 2 do
  describe(("plain rows on DuckDB %d #duckdb"):format(major), function()
    local db
    setup(
      function()
        db = assert(
          connection.open(
            "duckdb",
            { library = os.getenv("BENCHBOX_TEST_DUCKDB_" .. major), path = ":memory:plain" .. major }
          )
        )
      end
    )
    teardown(function() db:close() end)

    it("are read as COPY reads them, at the edges of each type", function()
      local lines = {
        '-2147483648,-999999999999999999,-9999999999999.99,"0001-01-01",""\n',
        '2147483647,999999999999999999,9999999999999.99,"9999-12-31","a,\nb"\n',
        '0,12345678,-0.05,"1900-03-01","123456789012"\n007,123456789,17,"2000-02-29","1234567890123"\n',
      }
      for day = 0, 5000 do
        local date = os.date("!%Y-%m-%d", day * 13 * 86400)
        lines[#lines + 1] = ('%d,%d,%d.%d,"%s","%s"\n'):format(
          day,
          day ^ 4 // 1,
          day,
          day % 100,
          date,
          ("y"):rep(day % 30)
        )
      end
      loads_as_copy_does(db, TYPES, { lines[1], "", table.concat(lines, "", 2) })
    end)

    it("are TPC-H's line items, in more chunks than it keeps", function()
      local source <close>, chunks = assert(datagen.tpch("lineitem", 0.02)), {}
      for chunk in source.next, source do
        chunks[#chunks + 1] = chunk
      end
      assert.is_true(#chunks > 8)
      local types = "BIGINT;BIGINT;INTEGER;INTEGER;" .. ("DECIMAL(15,2);"):rep(4) .. "VARCHAR;VARCHAR;DATE;DATE;DATE"
      loads_as_copy_does(db, types .. (";VARCHAR"):rep(3), chunks)
    end)

    it("are refused, with none kept, if a value is not plain", function()
      create(db, "t", TYPES)
      for _, change in ipairs({
        { "^1", "2147483648" },
        { "^1", "" },
        { "^1", "1.0" },
        { ",2,", ",1234567890123456789," },
        { "3.5", "3.555" },
        { "3.5", "10000000000000" },
        { "2024", "2023" },
        { "2024", "0000" },
        { "%-02", "-13" },
        { "%-29", "/29" },
        { '"x"', '"a""b"' },
        { '"x"', '"é"' },
        { '"x"\n', '"x' },
        { ',"x"', "" },
        { "\n", ",6\n" },
      }) do
        local count, problem = load(db, TYPES, { GOOD, (GOOD:gsub(change[1], change[2])) })
        assert.same({ nil, "data" }, { count, problem and problem.class }, change[2])
      end
      assert.equal(0, value(db, "SELECT count(*) FROM t"))
    end)

    it("fail as their statement does", function()
      value(db, "CREATE OR REPLACE TABLE t (a INTEGER CHECK (a > 0))")
      assert.equal("constraint", select(2, load(db, "INTEGER", { "1\n", "0\n" })).class)
      assert.equal("syntax", select(2, load(db, "FLOAT", { "1\n" })).class)
      assert.equal(0, (load(db, "INTEGER", {})))
      assert.matches("only benchbox's own loads", select(2, db:execute("FROM benchbox_rows('INTEGER')")).message)
    end)
  end)
end
