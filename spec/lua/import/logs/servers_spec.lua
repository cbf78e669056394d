local fs = require("benchbox.fs")
local mysql = require("spec.support.mysql")
local postgres = require("spec.support.postgres")
local run = require("spec.support.run")
local server = require("spec.support.server")
local shell = require("spec.support.shell")

local TABLES = [[
CREATE TABLE items (id integer PRIMARY KEY, name varchar(50), price decimal(8, 2));
INSERT INTO items VALUES (1, 'a', 1.5), (2, 'b', 2.5), (3, 'c', 3.5);
CREATE TABLE sales (step integer, item integer, note text);]]

local LOAD = [[return {
  load = { connections = 3, requests = 1200, mix = "deck", prepared = true },
  queries = {
    { id = "a", weight = 6, sql = "SELECT name\nFROM items WHERE id = ?", params = function(ctx) return ctx.random:int(1, 3) end },
    { id = "b", weight = 3, run = function(db, ctx)
        db:execute(("SELECT round(price * 1.5, 1) FROM items WHERE id IN (1%s) GROUP BY round(price * 1.5, 1) ORDER BY 1")
          :format((", 2"):rep(ctx.random:int(0, 4))))
      end },
    { id = "c", weight = 1, run = function(db, ctx)
        local item = ctx:unique()
        db:transaction(function()
          db:execute("INSERT INTO sales VALUES (1, ?, ?)", item, "it's \"é\", ?\n\tand \\ $1")
          db:execute("INSERT INTO sales VALUES (2, ?, ?)", -item, nil)
        end)
      end },
  },
}]]

local SALES = "SELECT step, count(*), count(DISTINCT note), min(note) FROM sales GROUP BY step ORDER BY step"

local function load_known(dir, db)
  shell.succeeded(run.inside(dir, LOAD, { "-p", db.url, "--warmup", "0", "--no-link-probe" }))
end

---The weights are the load's own, the server sees that mix again, and each transaction's values stay together.
local function check_import(dir, db, ask, log, count_statements)
  fs.remove_tree(dir.path .. "/out")
  shell.succeeded(dir:benchbox({ "import", log, "--writes", "--top", "3", "-o", "out" }))
  local weights = {}
  for _, query in ipairs(assert(load(dir:read("out/init.lua")))().queries) do
    weights[query.id] = query.weight
  end
  assert.same({ select_items = 720, select_items_2 = 360, tx_insert_sales = 120 }, weights)

  ask("DELETE FROM sales")
  local before = count_statements()
  shell.succeeded(
    run.inside(dir, "./out", { "-p", db.url, "--requests", "4000", "--connections", "2", "--warmup", "0" })
  )
  local after = count_statements()
  for kind, share in ipairs({ 0.6, 0.3, 0.1 }) do
    assert.near(share, (after[kind] - before[kind]) / 4000, 0.02)
  end
  local made = after[3] - before[3]
  assert.equal(
    ('1|%d|1|it\'s "é", ?\n|and \\ $1\n2|%d|0|'):format(made, made),
    (ask(SALES):gsub("\t", "|"):gsub("NULL$", ""))
  )
  assert.equal("0", ask("SELECT sum(item) FROM sales"))
end

local function counter(read_log, start)
  return function()
    local log, counts = read_log(), {}
    for kind, text in ipairs({ "SELECT name", "SELECT round", "INSERT INTO sales VALUES %(1" }) do
      counts[kind] = select(2, log:gsub(start .. text, ""))
    end
    return counts
  end
end

local function restart_with(db, settings)
  for name, value in pairs(settings) do
    db:psql(("ALTER SYSTEM SET %s = '%s'"):format(name, value))
  end
  db:stop()
  db:start()
end

describe("a log of a known load, imported and run,", function()
  it("gives the same mix from each of PostgreSQL's formats #postgres #slow", function()
    local db <close> = postgres.private_server()
    local dir <close> = shell.folder()
    local logs = db.socket_dir .. "/data/log/server"
    db:psql(TABLES)
    db:psql("ALTER SYSTEM SET logging_collector = on; ALTER SYSTEM SET log_filename = 'server.log'")
    db:psql(
      "ALTER SYSTEM SET log_destination = 'stderr,csvlog,jsonlog'; ALTER SYSTEM SET log_min_duration_statement = 0"
    )
    db:stop()
    local process <close> = server.start({ shell.root .. "/spec/support/postgres.sh", db.socket_dir, db.port }, {
      ready = function() return fs.stat(logs .. ".json") and shell.read(logs .. ".json"):find("ready to accept") end,
    })
    load_known(dir, db)
    process:stop("INT")
    shell.succeeded(dir:sh(("cp %s.* ."):format(shell.quote(logs))))
    dir:sh("cat >" .. shell.quote(db.socket_dir .. "/data/postgresql.auto.conf") .. " <<<\"log_statement = 'all'\"")
    db:start()
    local count = counter(function() return shell.read(db.socket_dir .. "/log") end, ": ")
    for _, log in ipairs({ "server.log", "server.csv", "server.json" }) do
      check_import(dir, db, function(sql) return db:psql(sql) end, log, count)
    end
  end)

  for _, tag in ipairs({ "#mariadb", "#mysql" }) do
    it("gives the same mix from the slow and general logs of " .. tag, function()
      local own <close> = mysql.private_server(tag:sub(2))
      local dir <close> = shell.folder()
      local db = own:database()
      db:sql(TABLES)
      local switch = "SET GLOBAL long_query_time = 0, slow_query_log_file = '%s/slow', general_log_file = '%s/general';"
      own:sql(switch:format(own.folder, own.folder) .. "SET GLOBAL slow_query_log = 1; SET GLOBAL general_log = 1")
      load_known(dir, db)
      own:sql("SET GLOBAL slow_query_log = 0")
      shell.succeeded(dir:sh(("cp %s/{slow,general} ."):format(shell.quote(own.folder))))
      local count = counter(function() return shell.read(own.folder .. "/general") end, "Query\t")
      for _, log in ipairs({ "slow", "general" }) do
        check_import(dir, db, function(sql) return db:sql(sql) end, log, count)
      end

      db:sql("CREATE TABLE blobs (data blob)")
      dir:write("binary", "\t\t 5 Query\tINSERT INTO blobs VALUES (_binary'\xFF\\0''\\\\'), ('é')\n")
      shell.succeeded(dir:benchbox({ "import", "binary", "--writes", "-o", "blobs" }))
      shell.succeeded(
        run.inside(dir, "./blobs", { "-p", db.url, "--requests", "1", "--connections", "1", "--warmup", "0" })
      )
      assert.equal("FF00275C\nC3A9", db:sql("SELECT hex(data) FROM blobs"))
    end)
  end
end)

describe("an imported scenario #postgres", function()
  it("puts no value in the bundle, even where an error shows it changed", function()
    local db <close> = postgres.database()
    local dir <close> = shell.folder()
    db:psql([[CREATE TABLE t (a integer PRIMARY KEY); INSERT INTO t VALUES (4815163);
      CREATE FUNCTION refuse(text) RETURNS int AS $$ BEGIN RAISE 'no % here', $1; END $$ LANGUAGE plpgsql]])
    local log = ""
    for _, text in ipairs({
      "SELECT reverse('terces')::int /* secret */",
      "SELECT '{1,secret}'::int[]",
      "SELECT refuse('Secret')",
      "BEGIN; SELECT 1; INSERT INTO t VALUES (4815162 + 1); COMMIT",
      "SELECT 'secret' 4815 FROM t",
      "SELECT 1 FROM missing",
    }) do
      log = log .. "[1] LOG:  statement: " .. text .. "\n"
    end
    dir:write("server.log", log)
    shell.succeeded(dir:benchbox({ "import", "server.log", "--writes", "-o", "out" }))
    local result = run.inside(
      dir,
      "./out",
      { "-p", db.url, "--requests", "100", "--connections", "1", "--warmup", "0", "--private" }
    )
    assert.equal(6, #result.bundle.errors)
    for _, text in ipairs({ dir:read("out/init.lua"), dir:read("out.json") }) do
      assert.is_nil((text:lower():find("secret")))
      assert.is_nil((text:find("%f[%w.]4815%f[%W]") or text:find("481516")))
    end
    assert.matches('relation \\"missing\\" does not exist', dir:read("out.json"), 1, true)
  end)

  it("comes from pg_stat_statements, and runs once it has values #slow", function()
    local db <close> = postgres.private_server()
    local dir <close> = shell.folder()
    assert.matches("lacks pg_stat_statements", dir:benchbox({ "import", "-p", db.url, "-o", "out" }).stderr)
    restart_with(db, { shared_preload_libraries = "pg_stat_statements" })
    db:psql(TABLES .. "CREATE EXTENSION pg_stat_statements")
    db:psql(("SELECT name FROM items WHERE id = 1;"):rep(5) .. ("SELECT count(*) FROM sales;"):rep(3))
    local result = shell.succeeded(dir:benchbox({ "import", "-p", db.url, "-o", "out" }))
    assert.matches("select_items +5 .*select_sales +3 .*Add rows of them to the 1 file", result.stdout)
    local flags = { "-p", db.url, "--requests", "20" }
    assert.matches("select_items.csv: the CSV file has no row of values", run.inside(dir, "./out", flags).stderr)
    dir:write("out/values/select_items.csv", dir:read("out/values/select_items.csv") .. "2\n")
    shell.succeeded(run.inside(dir, "./out", flags))
  end)
end)
