---What the specs of Athena, Redshift and BigQuery share.
local assert = require("luassert")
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
