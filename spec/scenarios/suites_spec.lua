local clickhouse = require("spec.support.clickhouse")
local fs = require("benchbox.fs")
local json = require("benchbox.json")
local mysql = require("spec.support.mysql")
local null = require("benchbox.system").null
local postgres = require("spec.support.postgres")
local run = require("spec.support.run")
local script = require("benchbox.input.script")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")

local function start(dir, line, variables)
  local words = {}
  for word in line:gmatch("%S+") do
    words[#words + 1] = word
  end
  return run.inside(dir, table.remove(words, 1), words, variables)
end

local function passing(dir, line, variables)
  local result = shell.succeeded(start(dir, line, variables))
  return result.bundle, result
end

describe("clickbench", function()
  local CREATE =
    "CREATE TABLE hits\n(\n  Id BIGINT NOT NULL, -- a, b\n  Page TEXT,\n  Seen TIMESTAMP,\n  PRIMARY KEY (Id)\n);\n"
  local QUERIES = "SELECT Id FROM hits;\nSELECT Id FROM hits WHERE Page = '';\n"
  local RUN = "clickbench --set queries=bench "
  local function checkout()
    return shell.folder_with({
      ["bench/sqlite/create.sql"] = CREATE,
      ["bench/sqlite/queries.sql"] = QUERIES .. "SELECT 1 FROM sqlite_master LIMIT 1;\n",
      ["bench/sqlite/template.json"] = '{"system": "Mine", "tuned": "no", "tags": ["C", "lukewarm-cold-run"]}',
      ["bench/postgresql/create.sql"] = CREATE,
      ["bench/postgresql/queries.sql"] = QUERIES .. "SELECT 1 FROM pg_class LIMIT 2;\n",
      ["hits_1.tsv"] = '1\t"a\\tb\t2020-01-02 03:04:05\n2\t\t2020-01-02 03:04:05\n',
      ["hits.csv"] = '1,"NULL","2020-01-02 03:04:05"\n2,"","2020-01-02 03:04:05"\n3,"","2020-01-02 03:04:05"\n',
    })
  end

  it("runs the platform's files as one scenario, beside a table of the same name #postgres", function()
    local dir <close>, db = checkout(), postgres.database()
    local _ <close> = db
    db:psql("CREATE TABLE hits AS SELECT 7 AS id")
    local there = passing(dir, RUN .. "--set data=hits_1.tsv --cold -p " .. db.url)
    assert.same({ Q0 = 2, Q1 = 1, Q2 = 2 }, run.row_counts(there))
    assert.equal('"a\tb|7', db:psql("SELECT page, (TABLE hits) FROM benchbox_clickbench_sf1.hits WHERE id = 1"))
    local here = passing(dir, RUN .. "--set data=hits.csv")
    assert.same({ Q0 = 3, Q1 = 2, Q2 = 1 }, run.row_counts(here))
    assert.equal(there.benchmark.scenario_digest, here.benchmark.scenario_digest)
    dir:write("bench/sqlite/queries.sql", QUERIES)
    assert.not_equal(
      here.benchmark.scenario_digest,
      passing(dir, RUN .. "--set data=hits.csv").benchmark.scenario_digest
    )
    local own = passing(dir, RUN .. "--set schema=public --phases run --queries Q0 -p " .. db.url)
    assert.same({ Q0 = 1 }, run.row_counts(own))
  end)

  it("reuses a load until a file joins the glob", function()
    local dir <close> = checkout()
    local line = RUN .. "--set data=hits_*.tsv --set schema=mine -p sqlite:a.db"
    passing(dir, line)
    assert.is_true(passing(dir, line).phases.data_loading.reused)
    dir:write("hits_2.tsv", "9\tz\t2020-01-02 03:04:05\n")
    local bundle, result = passing(dir, line)
    assert.equal(3, run.row_counts(bundle).Q0)
    assert.matches("hits has 3 rows, not ClickBench's", result.stdout)
  end)

  it("resets before each query, and writes no time for a failure or for a first run that was not cold", function()
    local dir <close> = checkout()
    dir:write("bench/sqlite/queries.sql", QUERIES .. "SELECT missing FROM hits;\n")
    local line = RUN .. "--set data=hits.csv -p sqlite:a.db --cold --set results=r.json --set reset="
    local result = start(dir, line .. "echo>>resets")
    assert.same({ 1, "\n\n\n" }, { result.status, dir:read("resets") })
    local written = json.decode(dir:read("r.json"))
    assert.same({ "Mine", { "C" }, { null, null, null } }, { written.system, written.tags, written.result[3] })
    assert.equal(null, written.result[2][1])
    assert.same({ "reset" }, tables.sorted_keys(result.bundle.config.scenario_options))
    for index, row in ipairs(run.rows(result.bundle, "Q1")) do
      assert.near(row.ms / 1000, written.result[2][index + 1], 2e-6)
    end
    assert.matches("hot_score +not measured", result.stdout)
    assert.matches("the reset command failed", start(dir, line .. "false").stderr)
  end)

  it("scores the lesser hot time, and tags a cold run without a restart", function()
    local dir <close> = checkout()
    local results = script.built_in_part("scenarios/clickbench", "results")
    local result = {
      queries = {
        Q0 = { failed = 0, cold_ms = 900, times_ms = { 50, 30, 1 } },
        Q2 = { failed = 0, times_ms = { 0, 5 } },
      },
      bundle = {
        platform = { name = "PostgreSQL", deployment = {} },
        phases = { data_loading = { status = "SKIPPED" } },
      },
    }
    assert.near(20, results.hot_score(result), 1e-9)
    local ctx = { platform = "postgres", dialect = { syntax = {} }, options = { results = dir.path .. "/r.json" } }
    for restarts, tags in pairs({ [1] = { "C", "lukewarm-cold-run" }, [2] = { "C" } }) do
      result.cold = { connections = 2, page_cache_drops = 2, server_restarts = restarts }
      results.write(result, ctx, dir.path .. "/bench/sqlite")
      local written = json.decode(dir:read("r.json"))
      assert.same({ tags, { 0.9, 0.05, 0.03 }, null }, { written.tags, written.result[1], written.load_time })
      assert.same({ null, null, null }, written.result[2])
    end
    result.bundle.platform.deployment.endpoint_class = "remote_host"
    results.write(result, ctx, dir.path .. "/bench/sqlite")
    assert.same({ null, 0.05, 0.03 }, json.decode(dir:read("r.json")).result[1])
  end)

  it("loads Parquet whose times are integers #duckdb", function()
    local dir <close> = shell.folder_with({
      ["duckdb/create.sql"] = CREATE,
      ["duckdb/queries.sql"] = "SELECT Id FROM hits WHERE Seen = '1970-01-02 00:00:01' AND Page = 'a';",
      ["make.sql"] = "COPY (SELECT 1 AS Id, 'a'::BLOB AS Page, 86401 AS Seen) TO 'hits.parquet'",
    })
    local variables = { BENCHBOX_DUCKDB_LIBRARY = os.getenv("BENCHBOX_TEST_DUCKDB_1") }
    passing(dir, "make.sql -p duckdb --warmup 0 --iterations 1", variables)
    local line = "clickbench --set queries=duckdb --set data=hits.parquet -p duckdb:a.duckdb --cold"
    assert.same({ Q0 = 1 }, run.row_counts(passing(dir, line, variables)))
  end)
end)

describe("job", function()
  local RUN = "job --set queries=job --set data=imdb "
  local function checkout()
    return shell.folder_with({
      ["job/schema.sql"] = "CREATE TABLE film (id integer NOT NULL PRIMARY KEY, name character varying(12));\n"
        .. "CREATE TABLE film_part (id integer NOT NULL PRIMARY KEY, film_id integer);\n",
      ["job/fkindexes.sql"] = "create index by_film on film_part(film_id);\n",
      ["job/2a.sql"] = [[SELECT 1 FROM film AS f, film_part AS p WHERE f.id = p.film_id AND f.name = 'say "a",';]],
      ["job/10b.sql"] = "SELECT id FROM film WHERE name IS NULL OR name = 'NULL';",
      ["imdb/film.csv"] = '1,"say \\"a\\","\n2,\n3,NULL\n',
      ["imdb/film_part.csv"] = "1,1\n2,1\n3,1\n4,\n",
    })
  end
  local COUNTS = { ["2a"] = 3, ["10b"] = 2 }

  it("loads the CSV with its backslashes, and indexes it unless told not to #postgres", function()
    local dir <close>, db = checkout(), postgres.database()
    local _ <close> = db
    local indexes = "SELECT count(*) FROM pg_indexes WHERE tablename = 'film_part'"
    assert.same(COUNTS, run.row_counts(passing(dir, RUN .. "-p " .. db.url)))
    assert.equal("2", db:psql(indexes))
    passing(dir, RUN .. "--set indexes=false --connections 2 --requests 20 -p " .. db.url)
    assert.equal("1", db:psql(indexes))
  end)

  it("takes doubled quotes when told to", function()
    local dir <close> = checkout()
    dir:write("imdb/film.csv", '1,"say ""a"","\n2,\n3,NULL\n4,"a,\\"\n')
    assert.same(COUNTS, run.row_counts(passing(dir, RUN .. "--set escape=quote")))
  end)

  it("runs on MariaDB #mariadb #slow", function()
    local dir <close>, db = checkout(), mysql.database("mariadb")
    local _ <close> = db
    assert.same(COUNTS, run.row_counts(passing(dir, RUN .. "-p " .. db.url)))
  end)

  it("says what is missing, and where to get it", function()
    local dir <close> = checkout()
    for name, source in pairs({ job = "gregrahn", clickbench = "ClickHouse/ClickBench", tpcds = "duckdb/duckdb" }) do
      local result = start(dir, name)
      assert.equal(2, result.status)
      assert.matches("%-%-set queries=DIR.*" .. source, result.stderr)
    end
    os.remove(dir.path .. "/imdb/film.csv")
    dir:write("job/queries.sql", "SELECT 1")
    for line, complaint in pairs({
      ["job --set queries=job"] = "%-%-set data=DIR.*imdb.tgz",
      ["clickbench --set queries=job"] = "%-%-set data=PATH",
      ["clickbench --set queries=job --set data=*.tsv"] = "nothing is at",
      ["tpcds --set queries=job --set data=imdb"] = "for the table",
      [RUN] = "for the table film, and has 0",
    }) do
      local result = start(dir, line .. " -p sqlite:a.db")
      assert.matches(complaint, result.stderr)
      assert.same({ 2 }, { result.status, (fs.stat(dir.path .. "/a.db")) })
    end
  end)

  it("is compared by what its files hold, wherever they are", function()
    local dir <close> = checkout()
    dir:write("first.json", json.encode((passing(dir, RUN .. "-p sqlite:a.db"))))
    dir:sh("cp -r job other && cp -r imdb copy")
    local function compared()
      dir:write("next.json", json.encode((passing(dir, "job --set queries=other --set data=copy -p sqlite:a.db"))))
      local result = dir:benchbox({ "compare", "first.json", "next.json" })
      return result.stdout .. result.stderr
    end
    local alike = compared()
    assert.matches("2a", alike)
    assert.not_matches("scenario differs", alike)
    assert.not_matches("files differ", alike)
    for name, text in pairs({
      ["other/schema.sql"] = dir:read("job/schema.sql"):gsub("12", "13"),
      ["other/fkindexes.sql"] = "",
      ["copy/film.csv"] = "1,a\n2,b\n3,c\n",
    }) do
      local before = dir:read(name)
      dir:write(name, text)
      assert.matches("set-up files differ", compared(), 1, true)
      dir:write(name, before)
    end
    dir:write("other/2a.sql", "SELECT 1")
    assert.matches("scenario differs", compared())
  end)

  it("hides a folder's name in a message, unless it is a word such as data", function()
    local dir <close> = checkout()
    dir:write("job/2a.sql", "SELECT data.acme")
    dir:sh("mv job acme && mv imdb data")
    local bundle = start(dir, "job --set queries=acme --set data=data").bundle
    assert.matches("no such column: data%.path_%x+", json.encode(bundle.errors))
  end)
end)

describe("tpcds", function()
  local schema = script.built_in_part("scenarios/tpcds", "schema")
  local RUN = "tpcds --set queries=q --set answer_sets=answers "
  local function kit()
    local files = {
      ["q/01.sql"] = "SELECT r_reason_sk, r_reason_desc FROM reason",
      ["q/query14.sql"] = "SELECT count(r_reason_desc) FROM reason; SELECT count(*) FROM reason;",
      ["answers/1_NULLS_FIRST.ans"] = "SK|DESC\n2|\n1|Other\n",
      ["answers/1_NULLS_LAST.ans"] = "SK DESC\n-- ----\n 1 Too\tbig\n 2 NULL\n\n2 rows selected.\n",
      ["answers/14.ans"] = "N\n--\n1\n\nN\n--\n2\n",
    }
    for _, spec in ipairs(schema) do
      local values = tables.map(spec.columns, function(column) return column.type == "date" and "2000-01-02" or "1" end)
      files["data/" .. spec.name .. ".dat"] = table.concat(values, "|") .. "|\n"
    end
    files["data/reason.dat"] = "1|A|Too big|\n2|B||\n"
    return shell.folder_with(files)
  end

  it("has 24 tables with 425 columns", function()
    local count = 0
    for _, spec in ipairs(schema) do
      count = count + #spec.columns
    end
    assert.same({ 24, 425 }, { #schema, count })
  end)

  it("checks each part of a query against its answer set", function()
    local dir <close> = kit()
    assert.same({ ["01"] = 2, query14_1 = 1, query14_2 = 1 }, run.row_counts(passing(dir, RUN .. "--set data=data")))
    dir:write("answers/14.ans", "N\n--\n2\n\nN\n--\n1\n")
    local result = start(dir, RUN .. "--set data=data")
    assert.equal(1, result.status)
    assert.matches("query14_1.*14.ans: row 1 is not in the answer set", result.stderr)
    assert.matches("for %-%-scale 1", start(dir, RUN .. "--scale 2").stderr)
    os.remove(dir.path .. "/answers/14.ans")
    assert.matches("no answer set for the query query14_1", start(dir, RUN).stderr)
  end)

  it("keeps its NULLs on ClickHouse #clickhouse #slow", function()
    local dir <close>, server = kit(), clickhouse.start_engine()
    local _ <close> = require("benchbox.util.finally")(server.close)
    passing(dir, RUN .. "--set data=data -p " .. server.url)
  end)

  it("loads what the generator prints, unless that fails", function()
    local dir <close> = kit()
    dir:write(
      "tpcgen-cli",
      [[#!/bin/sh
[ "$1 $2 $3 $4 $5 $7 $8" = "tpcds csv -s 1 -T --compat trino" ] || exit 9
cat "$6.csv"
[ ! -e broken ] || [ "$6" != reason ] || { echo "no room" >&2; exit 3; }
]]
    )
    for _, spec in ipairs(schema) do
      dir:write(spec.name .. ".csv", table.concat(tables.pluck(spec.columns, "name"), ",") .. "\n")
    end
    dir:write("reason.csv", 'r_reason_desc,r_reason_id,r_reason_sk\n"Too big",A,1\n,B,2\n')
    dir:sh("chmod +x tpcgen-cli")
    local variables = { PATH = dir.path .. ":" .. os.getenv("PATH") }
    assert.equal(2, passing(dir, RUN, variables).tables.reason.rows)
    dir:write("broken", "")
    assert.matches("did not finish reason.*no room", start(dir, RUN, variables).stderr)
  end)
end)

describe("tpcds's answer sets", function()
  local answer_sets = script.built_in_part("scenarios/tpcds", "answer_sets")
  local function agrees(rows, text) return answer_sets.difference(rows, answer_sets.read(text)[1]) == nil end

  it("are read in each shell's form", function()
    local rows = { { "CÔTE  X", null, 0.612 }, { "007", 3, "-20.50" } }
    for _, text in ipairs({
      "INSERT 0 6\nA|B|C\nC\212TE X||.612\n007|3|-20.5\n(2 rows)\nWarning: a NULL\n",
      "select a from b\n\nA B C\r\n-- -- --\r\n007 3 -20.500000\r\nCÔTE X - 0.61\r\n\r\n  2 record(s) selected.\r\n",
      "A B\n-- --\n C\n--\nCÔTE X\t%\n .612\n007 3\n -20.5\n",
      "A B C\n-- -- --\nCÔTE X [NULL] .612\n\nA B C\n-- -- --\n007 3 -20.5\n\nElapsed: 00:01\n",
    }) do
      assert.is_true(agrees(rows, text), text)
    end
  end)

  it("allow for rounding, and for nothing else", function()
    assert.is_true(agrees({ { "674173362.51", 1 / 3 } }, "A|B\n674173363|.333333333"))
    for _, row in ipairs({ { 100000001, 0.5 }, { 100000000, 0.52 }, { 100000000, null }, { 100000000 }, { null, 0.5 } }) do
      assert.is_false(agrees({ row }, "A|B\n100000000|.5"))
    end
    assert.is_false(agrees({ { 0.9 } }, "A\n--\n0"))
    assert.is_false(agrees({ { 1 }, { 1 } }, "A\n--\n1\n2"))
    assert.is_false(agrees({ { 1 } }, "A\n--\n1\n1"))
  end)
end)
