local conformance = require("spec.support.conformance")
local fs = require("benchbox.fs")
local json = require("benchbox.json")
local manual = require("spec.support.manual")
local server = require("spec.support.server")
local service = require("benchbox.service")
local shell = require("spec.support.shell")
local web = require("spec.support.web")

local KEY = "pond-key-7f3a9c"

describe("the worked HTTP adapter #cloud #slow", function()
  local pond, kept

  local function platform(name) return { platform = kept.path .. "/" .. name, options = { key = KEY } } end

  ---A copy of the page's adapter, with each pattern replaced.
  local function changed(changes)
    assert.equal(0, kept:sh("rm -rf changed; cp -r pond changed").status)
    for _, change in ipairs(changes) do
      local text, count = kept:read("changed/" .. change[1]):gsub(change[2], change[3])
      assert.message(change[2]).equal(1, count)
      kept:write("changed/" .. change[1], text)
    end
    return platform("changed")
  end

  local function conform(changes, skip)
    local target = changed(changes)
    target.skip = skip
    return conformance.run(target)
  end

  local function run_scenario(scenario, ...)
    kept:write("scenario.lua", scenario)
    local arguments = { "scenario.lua", "-p", "./pond", "--warmup", "0", "--iterations", "1", "-o", "-", ... }
    return kept:benchbox(arguments, { POND_KEY = KEY })
  end

  lazy_setup(function()
    local port = server.free_port()
    local command = { os.getenv("BENCHBOX_TEST_CLOUD_PYTHON"), "docs/pond.py", port }
    pond, kept = server.start(command, { port = port, env = { POND_KEY = KEY } }), shell.folder()
    manual.run("docs/http-adapter.md", {
      replace = { ["8123"] = tostring(port), ["conform %-p %./pond"] = "conform -p ./pond >conform.txt" },
      variables = { POND_KEY = KEY },
      after = function(dir) assert.equal(0, dir:sh("cp -r pond conform.txt " .. shell.quote(kept.path)).status) end,
    })
  end)

  lazy_teardown(function()
    pond:stop()
    fs.remove_tree(kept.path)
  end)

  it("passes conform, with the output that the page shows", function()
    local output = kept:read("conform.txt"):gsub("conform_%x+", "")
    local shown = shell.read("docs/http-adapter.md"):match("```text\n(ok .-)```"):gsub("conform_%x+", "")
    for line in shown:gmatch("%a[^\n]+") do
      assert.matches(line, output, 1, true)
    end
  end)

  it("has polled, turned pages, cancelled, uploaded and ended every session, by the server's log", function()
    local log = pond:output()
    for _, request in ipairs({ "GET %S+/statements/[%x-]+ ", "GET %S+page=4 ", "DELETE %S+/statements/", "/uploads " }) do
      assert.matches(request, log)
    end
    assert.equal(select(2, log:gsub("POST /sessions ", "")), select(2, log:gsub("DELETE /sessions/%x+ ", "")))
  end)

  it("keeps its key secret, and says when it is wrong", function()
    conformance.keeps_secrets(platform("pond"))
    local result = kept:benchbox({ "link", "-p", "./pond" }, { POND_KEY = "another-key" })
    assert.not_equal(0, result.status)
    assert.matches("HTTP 401: wrong key", result.stderr)
  end)

  it("gives a conflict, a constraint and an ended session their classes", function()
    local result = run_scenario([[return { queries = { { id = "q", run = function(db)
      local other <close> = assert(db.adapter.connect(db.options))
      db:execute("CREATE TABLE classes AS SELECT 1 AS n; CREATE TABLE keyed (n integer NOT NULL)")
      other:query("BEGIN")
      other:query("UPDATE classes SET n = 2")
      local function class_of(sql) return select(2, db.connection:execute(sql)).class end
      print(class_of("UPDATE classes SET n = 3"), class_of("INSERT INTO keyed VALUES (NULL)"))
      other:request({ method = "DELETE", path = other.protocol.session.path })
      print(select(2, other:execute("SELECT 1")).class, other:state())
    end } } }]])
    assert.matches("serialization\tconstraint\nconnection\tlost\n", result.stderr)
    assert.equal("v", json.decode(result.stdout).platform.version:sub(1, 1))
  end)

  it("still passes with only what is required", function()
    local result = conform({
      { "init.lua", '  title = "Pond",\n', "" },
      { "init.lua", "  load = load,\n  observe = observe,\n", "" },
      { "connect.lua", "\n    state = [^\n]*", "" },
      { "connect.lua", "\n    judge = [^\n]*", "" },
      { "values.lua", " type = column.type,", "" },
      { "execute.lua", "\n  statement.server_ms[^\n]*", "" },
    }, "tpch") -- DuckDB takes long over that many INSERT statements.
    assert.message(result.stdout).equal(0, result.status)
    assert.same({ "bytes", "tpch" }, result.skipped)
  end)

  it("passes with its values written into the SQL, and no transactions", function()
    local parts = 'require("benchbox.platform.dialect")'
    local result = conform({
      { "init.lua", "placeholder = [^\n]*", ("bind = %s.bind_literals(%s.STANDARD.literal),"):format(parts, parts) },
      { "init.lua", "begin = [^\n]*", "begin = false," },
    }, "tpch,timeout")
    assert.message(result.stdout).equal(0, result.status)
    assert.same({ "bytes", "timeout", "transactions", "tpch" }, result.skipped)
  end)

  it("is told what to add when a step is left out", function()
    local result = conform({
      { "values.lua", ' BOOLEAN = "boolean",', "" },
      { "failures.lua", ' Catalog = "syntax",', "" },
      { "init.lua", ", ALLOW_QUOTED_NULLS false", "" },
    }, "tpch,timeout,load_test")
    assert.same({ "booleans", "load", "errors" }, result.FAILED)
    for _, advice in ipairs({ "kind is 'boolean'", "only an empty bare field is NULL", "Give the class 'syntax'" }) do
      assert.matches(advice, result.stdout, 1, true)
    end
  end)

  it("is not failed in other checks for what it says that it lacks", function()
    local result = conform({
      { "values.lua", "\n  DATE = [^\n]*", "" },
      { "init.lua", "  load = load,\n", '%0  conformance = { lacks = { dates = "they are numbers" } },\n' },
    }, "tpch,timeout,load_test")
    assert.message(result.stdout).equal(0, result.status)
  end)

  it("leaves no statement running after a timeout", function()
    local result = run_scenario(
      [[return { queries = {
        { id = "slow", sql = "SELECT sum(a.range * b.range) FROM range(10000000) a, range(10000000) b" },
        { id = "next", sql = "SELECT 1", expect = { value = 1 } } } }]],
      "--timeout",
      "3s"
    )
    local bundle = json.decode(result.stdout)
    assert.same({ 1, "timeout", 1 }, { #bundle.errors, bundle.errors[1].type, bundle.summary.queries.passed })
  end)
end)

describe("the example of rows in another form", function()
  it("counts and hands on each line", function()
    local site <close> = web.start()
    site:answer({ ["POST /query"] = { body = '["n","word"]\n[1,"a"]\n[2,null]\n' } })
    local execute = assert(load(shell.read("docs/service.md"):match("```lua\n(%-%- lines.lua.-)```")))()
    local connection <close> = assert(service.connect({}, { endpoint = site.url, execute = execute }))
    local count, _, details = connection:execute("SELECT")
    assert.same({ 2, { "n", "word" } }, { count, details.columns })
    assert.same({ { 1, "a" }, { 2, json.null } }, connection:query("SELECT"))
  end)
end)
