---Stand-ins for cloud warehouses, and the checks that their adapters share. For specs tagged #cloud.
---A platform is { platform = "name", options = { k = v }, env = { NAME = value } }, as in spec.support.conformance.
local part = require("benchbox.input.script").built_in_part
local assert = require("luassert")
local conformance = require("spec.support.conformance")
local http = require("benchbox.http")
local json = require("benchbox.json")
local relay = require("spec.support.relay")
local server = require("spec.support.server")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")

local cloud = {}

local function python(name, ...)
  local program = assert(os.getenv("BENCHBOX_TEST_CLOUD_PYTHON"), "this spec needs the tag #cloud, and scripts/test")
  return { program, "-B", ("%s/spec/standins/%s.py"):format(shell.root, name), ... }
end

local StandIn = {}
StandIn.__index = StandIn

---Gives the log: `requests` ({ method, path, query, headers, body, status, storage }), `statements` ({ sql, outcome })
---and the stand-in's own `state`. An order may have:
---  page_rows = 7
---  slow = { match = "regular expression", seconds = 5 }    holds such statements back; they can be cancelled
---  expire = true                                           ends every token
---  settings = { name = value }
---  reset = true                                            forgets the log, faults, `slow` and `page_rows`
function StandIn:control(order)
  local client = http.client()
  local headers = { ["Content-Type"] = "application/json" }
  local reply, problem = client:request({ url = self.url .. "/_control", headers = headers, body = json.encode(order) })
  client:close()
  local log = assert(json.decode(assert(reply, problem).body))
  assert(not log.crashes[1], log.crashes[1])
  return log
end

function StandIn:log() return self:control({}) end

---Spoils the next `count` (1) requests, after `skip` (0), whose "METHOD /path?query body" has the regular expression
---`match`. With `status` (and `headers`, `body`) it is refused, or with `after` is carried out and then refused.
---With `cut`, it is carried out and half of the reply is sent.
function StandIn:fault(fault) self:control({ faults = json.array({ fault }) }) end

---The requests whose "METHOD /path body" has this Lua pattern.
function StandIn:requests(pattern)
  local found = {}
  for _, request in ipairs(self:log().requests) do
    if ("%s %s %s"):format(request.method, request.path, request.body):find(pattern) then
      found[#found + 1] = request
    end
  end
  return found
end

---The outcomes ("ok", "running", "cancelled", "syntax", ...) of the statements that have this Lua pattern.
function StandIn:outcomes(pattern)
  local found = {}
  for _, statement in ipairs(self:log().statements) do
    if statement.sql:find(pattern) then found[#found + 1] = statement.outcome end
  end
  return found
end

function StandIn:close()
  local _ <close> = self.folder
  self.process:stop("KILL")
end

StandIn.__close = StandIn.close

---Starts spec/standins/NAME.py. It has `url`, `port`, `storage_port` and a `folder`.
function cloud.start(name, settings)
  local self = { port = server.free_port(), storage_port = server.free_port(), folder = shell.folder() }
  self.url = "http://127.0.0.1:" .. self.port
  settings = tables.merge(settings, { port = self.port, storage_port = self.storage_port, folder = self.folder.path })
  local place = { port = self.port, cwd = self.folder.path, env = { HOME = self.folder.path }, timeout = 90 }
  self.process = server.start(python(name, json.encode(settings, { compact = true })), place)
  return setmetatable(self, StandIn)
end

---The command line of one quiet pass over a scenario, with more `words`.
function cloud.arguments(platform, scenario, words)
  local all = { "run", scenario, "-p", platform.platform, "--warmup", "0", "--iterations", "1", "--locality", "off" }
  for name, value in pairs(platform.options or {}) do
    table.move({ "--platform-option", name .. "=" .. tostring(value) }, 1, 2, #all + 1, all)
  end
  return table.move(words or {}, 1, #(words or {}), #all + 1, all)
end

---Runs a scenario, given as its Lua text. Gives { status, stdout, stderr, bundle }.
function cloud.run(platform, text, words)
  local folder <close> = shell.folder()
  folder:write("scenario.lua", text)
  local arguments = cloud.arguments(platform, "scenario.lua", { "-o", "-", table.unpack(words or {}) })
  local result = folder:benchbox(arguments, platform.env)
  result.bundle = json.decode(result.stdout)
  return result
end

cloud.passes_conformance = conformance.passes
cloud.keeps_secrets = conformance.keeps_secrets

---Asserts that SQLGlot, in the dialect that it calls `dialect_name`, parses the adapter's 22 TPC-H queries.
function cloud.parses_tpch(adapter_name, dialect_name)
  local dialect = require("benchbox.platform.adapter").find(adapter_name).dialect
  local forms = tables.merge(dialect, { table = function(name) return dialect.qualify("tpch", name) end })
  local statements = json.array()
  for number = 1, 22 do
    local parameters = part("scenarios/tpch", "parameters").validation(number, 1)
    statements[number] = part("scenarios/tpch", "queries").sql(number, parameters, forms)
  end
  local folder <close> = shell.folder()
  local words = python("engine", dialect_name, folder:write("queries.json", json.encode(statements)))
  for index, word in ipairs(words) do
    words[index] = shell.quote(word)
  end
  local result = folder:sh(table.concat(words, " "))
  assert.message(result.stderr).equal("22\n", result.stdout)
end

---Asserts that 20 ms each way shows in the probe's floor, and that compare then warns about locality.
---`platform_at(port)` gives the platform as reached through that loopback port.
function cloud.shows_distance(port, platform_at)
  local folder <close> = shell.folder()
  local link <close> = relay.start(port, { delay_ms = 20 })
  folder:write("one.sql", "SELECT 1")
  local function floor_ms(platform, file)
    local result = folder:benchbox(cloud.arguments(platform, "one.sql", { "-o", file }), platform.env)
    assert.message(result.stderr).equal(0, result.status)
    return json.decode(folder:read(file)).environment.client_link.statement_overhead_ms.min
  end
  local direct, relayed = floor_ms(platform_at(port), "direct.json"), floor_ms(platform_at(link.port), "relayed.json")
  assert.message(("the floors are %s and %s ms"):format(direct, relayed)).is_true(relayed >= 40 and relayed > direct)
  local compared = folder:benchbox({ "compare", "--json", "direct.json", "relayed.json" })
  assert.message(compared.stdout .. compared.stderr).matches('"code": ?"locality"', compared.stdout)
end

---Runs the first ```sh block of a page in `folder`, with `benchbox` on the path. Gives { status, stdout, stderr }.
function cloud.run_example(page, folder, variables)
  local example = assert(shell.read(shell.root .. "/" .. page):match("```sh\n(.-)```"), "the page has no example")
  return folder:sh('set -e; benchbox() { "$BENCHBOX" "$@"; }\n' .. example, variables)
end

return cloud
