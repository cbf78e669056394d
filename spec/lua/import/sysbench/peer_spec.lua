local fs = require("benchbox.fs")
local mysql = require("spec.support.mysql")
local postgres = require("spec.support.postgres")
local shell = require("spec.support.shell")
local sysbench = require("spec.support.sysbench")

local INSTALLED <const> = "/usr/share/sysbench"

---Each gives a database, and a function for what its server has logged since the last call, as "HOW: SQL".
local SERVERS = {
  ["PostgreSQL #postgres"] = function()
    local db, seen = postgres.database(), 0
    db:log_statements()
    return db,
      function()
        local entries, fresh = db:log(), {}
        for index = seen + 1, #entries do
          local name = entries[index].message:match("^execute ([^:]*)")
          local how = name == "<unnamed>" and "bound" or name and "prepared" or "text"
          fresh[#fresh + 1] = entries[index].statement and how .. ": " .. entries[index].statement
        end
        seen = #entries
        return fresh
      end
  end,
  ["MariaDB #mariadb"] = function()
    local db = mysql.database("mariadb")
    db:sql("SET GLOBAL log_output = 'TABLE', GLOBAL general_log = 1")
    return db,
      function()
        local fresh = {}
        local text = db:sql(
          ([[SELECT concat(command_type, ': ', replace(argument, '\n', ' ')) FROM mysql.general_log
          WHERE user_host LIKE '%%%s%%' AND command_type IN ('Query', 'Execute'); TRUNCATE mysql.general_log]]):format(
            db.user
          )
        )
        for line in text:gmatch("[^\n]+") do
          fresh[#fresh + 1] = line
        end
        return fresh
      end
  end,
}

---How often each statement of the script's was sent, and how. Digits are hidden, but for the lengths of quoted ones.
local function shapes(statements)
  local counts = {}
  for _, statement in ipairs(statements) do
    if statement:find("sbtest") or statement:find(": BEGIN$") or statement:find(": COMMIT$") then
      local shape = statement:gsub("'[%d-]+'", function(text) return text:gsub("%d", "#") end)
      shape = shape:gsub("%f[%d-]-?%d+", "N"):gsub("%s+", " "):gsub(" $", "")
      counts[shape] = (counts[shape] or 0) + 1
    end
  end
  return counts
end

for title, open in pairs(SERVERS) do
  describe("sysbench's own scripts #sysbench #slow on " .. title, function()
    local db, logged, dir
    lazy_setup(function()
      db, logged = open()
      dir = shell.folder()
    end)
    lazy_teardown(function()
      db:close()
      fs.remove_tree(dir.path)
    end)

    local function compare(words)
      local sent = {}
      for _, tool in ipairs({ "real", "ours" }) do
        sent[tool] = {}
        for _, command in ipairs({ "prepare", "run", "cleanup" }) do
          shell.succeeded(sysbench[tool](dir, db, ("%s --events=20 %s"):format(words, command)))
          sent[tool][command] = shapes(logged())
          assert.truthy(next(sent[tool][command]), command)
        end
      end
      assert.same(sent.real, sent.ours)
    end

    local names = assert(fs.list(INSTALLED))
    it("finds them", function() assert.is_true(#names >= 12) end)
    for _, file in ipairs(names) do
      local name = file:match("^(.*)%.lua$")
      if name and name ~= "oltp_common" then
        it("sends what sysbench sends for " .. name, function() compare(name .. " --table-size=100") end)
      end
    end

    for _, words in ipairs({
      "oltp_read_write --table-size=100 --tables=3 --db-ps-mode=disable --skip-trx --point-selects=3",
      "oltp_insert --auto-inc=off --threads=3 --tables=2",
      "select_random_points --table-size=100 --threads=3",
    }) do
      it("sends what sysbench sends for " .. words, function() compare(words) end)
    end
  end)
end

describe("the same script under sysbench and benchbox #sysbench #postgres #slow", function()
  ---The lines that start with "=".
  local function printed(text, words)
    local db <close> = postgres.database()
    local dir <close> = shell.folder()
    dir:write("test.lua", text)
    local lines = {}
    for _, tool in ipairs({ "real", "ours" }) do
      local result = shell.succeeded(sysbench[tool](dir, db, "test.lua " .. words))
      lines[tool] = {}
      for line in ("\n" .. result.stdout .. result.stderr):gmatch("\n=([^\n]*)") do
        table.insert(lines[tool], line)
      end
    end
    return lines.real, lines.ours
  end

  it("computes and prints alike", function()
    local real, ours = printed(
      [==[
      local function show(...) print("=" .. table.concat({ ... }, " ")) end
      function prepare()
        show("t" .. 10 / 2, 2 ^ 3 .. "x" .. 1 / 4, 1 .. 2, tostring(6 / 3), 9 / 3, "a..b", [[c .. 'd]]) -- it's ..
        show(string.format("%d %u %5.1f %s %x %%", 2.9, 7 / 7, 3, 8 / 2, 255.5), ("%d %s"):format(-2.9, 4 / 2))
        show(bit.bor(5, 8, 16.0), bit.bnot(0), bit.lshift(1, 31), bit.rshift(-1, 28), bit.arshift(-256, 4))
        show(bit.tohex(-2), bit.rol(0x12345678, 12), bit.bswap(0x12345678), bit.bxor(2 ^ 32 + 1, 3))
        show(math.pow(2, 10), table.getn({ 1, 2 }), string.rep("x", 5 / 2), loadstring("return 'n' .. 4 / 2")(), unpack({ 3 }))
        local date_format = function() end
        show((("a X"):gsub("X", 10 / 2)), (string.gsub("X", "X", function() return 4 / 2 end)), ("$a $b"):gsub("$(%a)", { a = 6 / 2 }))
        local con = sysbench.sql.driver():connect()
        local rs = con:query("SELECT 1, 1.50, 0.1::float8, 2::float8, true, NULL, 'x' UNION ALL SELECT 2, 2, 2, 2, false, 'y', ''")
        show(rs.nrows, rs.nfields)
        for _ = 1, rs.nrows do
          local row = rs:fetch_row()
          for column = 1, rs.nfields do show(type(row[column]), tostring(row[column])) end
        end
        show(tostring(con:query("SET work_mem = '1MB'") == nil), tostring(con:query_row("SELECT 1 WHERE false")))
        show(con:query("SELECT 1 WHERE false").nrows, con:query_row("SELECT '?', 5"))
        show(sysbench.opt.size, tostring(sysbench.opt.fast), sysbench.opt.list[2], "<" .. sysbench.opt.none .. ">")
      end
      sysbench.cmdline.options = { size = { "", 1 }, fast = { "", false }, list = { "", { "a" } }, none = { "" } }]==],
      "--size=1e3 --fast --list=p,q prepare"
    )
    assert.equal(24, #real)
    assert.same(real, ours)
  end)

  it("counts the errors that the script catches, and no restart that had none", function()
    local db <close> = postgres.database()
    local dir <close> = shell.folder()
    db:psql("CREATE TABLE t (b int UNIQUE); INSERT INTO t VALUES (1)")
    dir:write(
      "test.lua",
      [[
      function thread_init() con, n = sysbench.sql.driver():connect(), 0 end
      function event()
        n = n + 1
        con:query("SELECT 2")
        pcall(con.query, con, "INSERT INTO t VALUES (1)")
        pcall(con.query, con, "SELECT 1 / 0")
        if n == 2 then error({ errcode = sysbench.error.RESTART_EVENT }) end
        if n == 4 then con:query("INSERT INTO t VALUES (1)") end
      end]]
    )
    local real = shell.succeeded(sysbench.real(dir, db, "test.lua --events=5 run")).stdout
    local ours = shell.succeeded(sysbench.ours(dir, db, "test.lua --events=5 run"))
    assert.equal(tonumber(real:match("ignored errors: +(%d+)")), sysbench.metric(ours, "ignored_errors"))
    assert.equal(tonumber(real:match("queries: +(%d+)")), sysbench.metric(ours, "statements"))
  end)

  it("draws from the same distributions", function()
    local real, ours = printed(
      [[
      function prepare()
        for _, name in ipairs({ "default", "uniform", "gaussian", "special", "pareto" }) do
          local values = {}
          for i = 1, 40000 do values[i] = sysbench.rand[name](1, 1000) end
          table.sort(values)
          local at = 0
          for _, limit in ipairs({ 0, 1, 10, 100, 300, 400, 495, 498, 500, 502, 505, 507, 600, 700, 900, 1000 }) do
            while values[at + 1] and values[at + 1] <= limit do at = at + 1 end
            print("=" .. at / #values)
          end
        end
      end]],
      "--rand-seed=7 prepare"
    )
    assert.equal(80, #real)
    for index, share in ipairs(real) do
      assert.near(tonumber(share), tonumber(ours[index]), 0.015)
    end
  end)
end)

describe("the manual #sysbench #postgres #slow", function()
  it("has examples that run", function()
    local db <close> = postgres.database()
    local replace = { ["postgres://me@localhost/bench"] = db.url, ["%-%-time=30"] = "--events=50" }
    assert.equal(2, require("spec.support.manual").run("docs/sysbench.md", { replace = replace }))
  end)
end)
