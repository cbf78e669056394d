---What the specs of the cloud warehouses share.
local assert = require("luassert")
local clock = require("benchbox.clock")
local cloud = require("spec.support.cloud")
local json = require("benchbox.json")
local server = require("spec.support.server")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")

local warehouse = {}

warehouse.KEY = { id = "ASIAMADEUPKEY4821XQ", secret = "madeUp/Secret+7f3a9c1e5b", token = "madeUpSessionToken6d2b==" }
warehouse.REGION, warehouse.BUCKET, warehouse.ACCOUNT = "eu-west-2", "topaz-bucket", "731942058816"

---Settings for a stand-in of AWS.
function warehouse.aws_settings(more)
  return tables.merge({ region = warehouse.REGION, bucket = warehouse.BUCKET, keys = { warehouse.KEY } }, more)
end

---The variables that lead to one.
function warehouse.aws_variables(url)
  return {
    AWS_ENDPOINT_URL = url,
    AWS_REGION = warehouse.REGION,
    AWS_ACCESS_KEY_ID = warehouse.KEY.id,
    AWS_SECRET_ACCESS_KEY = warehouse.KEY.secret,
    AWS_SESSION_TOKEN = warehouse.KEY.token,
  }
end

---A platform with more options and variables.
function warehouse.with(platform, options, env)
  return tables.merge(
    platform,
    { options = tables.merge(platform.options, options), env = tables.merge(platform.env, env) }
  )
end

---A scenario of one statement.
function warehouse.of(sql) return ("return { queries = { { id = 'q', sql = %q } } }"):format(sql) end

---Runs a scenario without the probe, and asserts its exit status.
function warehouse.run(status, platform, text, ...)
  local result = cloud.run(platform, text, { "--no-link-probe", ... })
  assert.message(result.stderr).equal(status, result.status)
  return result
end

---Runs `body`, Lua that has `db`, as a set-up. It can `say` values, which are given back in `said`.
function warehouse.script(status, platform, body, ...)
  local text =
    [[local function say(value) io.stderr:write("said ", require("benchbox.json").encode(value, { compact = true }), "\n") end
    return { queries = { { id = "q", sql = "SELECT 1" } }, setup = function(db) %s end }]]
  local result = warehouse.run(status, platform, text:format(body), ...)
  result.said = {}
  for line in result.stderr:gmatch("said ([^\n]*)") do
    result.said[#result.said + 1] = json.decode(line)
  end
  return result
end

---Starts a run, and sends it SIGINT once `ready()` is true.
function warehouse.interrupt(platform, text, ready)
  local folder <close> = shell.folder()
  folder:write("scenario.lua", text)
  local words = { shell.benchbox_path, table.unpack(cloud.arguments(platform, "scenario.lua")) }
  local run <close> =
    server.start(words, { cwd = folder.path, env = tables.merge(platform.env, { HOME = folder.path }) })
  assert.message("it never got that far").is_truthy(server.wait_until(ready, 30))
  run:signal("INT")
  assert.message(run:output()).is_truthy(server.wait_until(function() return not run:running() end, 30))
end

---Runs one query from a home that holds `files`, by name. Gives { status, stdout, stderr }.
function warehouse.run_at_home(files, platform)
  local folder <close> = shell.folder()
  for name, content in pairs(tables.merge(files, { ["one.sql"] = "SELECT 1" })) do
    folder:write(name, content)
  end
  return folder:benchbox(cloud.arguments(platform, "one.sql", { "-o", "-" }), platform.env)
end

---The public bundle of a run that does `first`, Lua that has `db`, and then fails with a message that has the names.
function warehouse.bundle_naming(platform, names, first)
  local scenario = 'return { queries = { { id = "a", run = function(db) %s error("about %s") end } } }'
  local result = cloud.run(platform, scenario:format(first or "", table.concat(names, " and ")))
  assert.matches("about ", result.bundle.errors[1].message)
  return result.stdout
end

---Three rows to load: an id, and NULL or, in the second, empty text.
function warehouse.three_rows(n)
  if n <= 3 then return n, n == 2 and "" or nil end
end

---A scenario whose set-up loads a date and a text.
function warehouse.loading(table_name)
  return ([[return { queries = { { id = "a", sql = "SELECT 1" } },
    setup = function(db) db:load(%q, function(n) if n == 1 then return "2020-01-01", "x" end end) end }]]):format(
    table_name
  )
end

---Asserts that the ten rows of range(10) arrive in order. Gives the statement's details and time.
function warehouse.reads_ten_rows(db)
  local seen = {}
  local count, elapsed_ns, details = db:send("SELECT * FROM range(10)", nil, function(row) seen[#seen + 1] = row[1] end)
  assert.same({ 10, { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9 } }, { count, seen })
  return details, elapsed_ns
end

---Asserts that a token near its end is renewed off the clock, by a request with the Lua pattern `renewal`, and that a
---statement which meets an ended one is flagged. `open()` gives a db and what closes it.
function warehouse.renews_tokens(standin, open, renewal)
  standin:control({ settings = { token_seconds = 2 } })
  local db, _ <close> = open()
  standin:control({ settings = { token_seconds = 3600 } })
  local before = #standin:requests(renewal)
  clock.sleep(1.1)
  assert.is_nil(select(3, db:send("SELECT 1")).retries)
  assert.equal(before + 1, #standin:requests(renewal))
  standin:control({ expire = true })
  assert.equal(1, select(3, db:send("SELECT 1")).retries)
  assert.equal(before + 2, #standin:requests(renewal))
end

---Asserts that a write is sent again after 429, and flagged, but never after a reply that leaves its fate open.
function warehouse.writes_once(standin, open)
  local db, _ <close> = open()
  db:execute("CREATE TABLE once (n INT)")
  standin:fault({ match = "INSERT", status = 429, count = 2 })
  assert.equal(2, select(3, db:send("INSERT INTO once VALUES (1)")).retries)
  local faults = { { cut = true }, { status = 408 }, { status = 500 }, { status = 503 } }
  for _, fault in ipairs(faults) do
    local writer, _ <close> = open()
    standin:fault(tables.merge(fault, { match = "INSERT", after = true }))
    assert.equal("connection", select(2, writer:send("INSERT INTO once VALUES (2)")).class)
  end
  assert.same({ 1 + #faults, #faults }, { db:value("SELECT count(*) FROM once"), #standin:requests("VALUES %(2%)") })
end

---Asserts that a load whose requests meet `faults`, each once, says how many it repeated.
function warehouse.remarks_on_upload_retries(standin, platform, faults)
  standin:control({ faults = json.array(faults) })
  local body = [[db:execute("CREATE OR REPLACE TABLE delayed (n INT)")
    db:load("delayed", function(n) return n == 1 and n or nil end)
    say(db:value("SELECT count(*) FROM delayed"))]]
  local result = warehouse.script(0, platform, body)
  assert.same({ { 1 } }, { result.said, result.bundle.phases.data_loading.by_insert })
  assert.matches(("load time of delayed includes %d retr"):format(#faults), result.stderr)
end

---Starts a vendor's emulator, which might ask a metadata service by itself, only where it could not reach one.
function warehouse.emulator(command, options)
  local pipe <close> = assert(io.popen("ip -o link show up"))
  local links = pipe:read("a")
  if not links:find("^%d+: lo: [^\n]*\n$") then
    error("an emulator is started only where loopback is the whole network")
  end
  return server.start(command, tables.merge({ timeout = 120 }, options))
end

return warehouse
