---Runs a scenario through the real command, and reads back its bundle.
local clock = require("benchbox.clock")
local fs = require("benchbox.fs")
local json = require("benchbox.json")
local server = require("spec.support.server")
local shell = require("spec.support.shell")

local run = {}

function run.read_bundle(path)
  local file <close> = io.open(path, "rb")
  return file and assert(json.decode(file:read("a")))
end

---`scenario` is Lua text, or a path or built-in name. Gives { status, stdout, stderr, bundle }.
function run.inside(dir, scenario, arguments, variables)
  if scenario:find("%s") then scenario = dir:write("scenario.lua", scenario) and "scenario.lua" end
  os.remove(dir.path .. "/out.json")
  local result = dir:benchbox({ scenario, "-o", "out.json", table.unpack(arguments or {}) }, variables)
  result.bundle = run.read_bundle(dir.path .. "/out.json")
  return result
end

function run.scenario(scenario, arguments, variables)
  local dir <close> = shell.folder()
  return run.inside(dir, scenario, arguments, variables)
end

---The same, and it must succeed.
function run.passing(scenario, arguments, variables)
  local result = shell.succeeded(run.scenario(scenario, arguments, variables))
  return result.bundle, result
end

local Background = {}
Background.__index = Background

function Background:signal(name) os.execute(("kill -%s %s"):format(name, self.dir:read("pid"))) end

---Waits for a text on standard error, where a scenario's `print` goes.
function Background:await(text)
  local seen = server.wait_until(function() return self.process:output():find(text, 1, true) end, 60)
  assert(seen, ("no %q in: %s"):format(text, self.process:output()))
end

---Gives { status, output, bundle }.
function Background:finish()
  assert(
    server.wait_until(function() return not self.process:running() end, 60),
    "still running: " .. self.process:output()
  )
  local bundle = run.read_bundle(self.dir.path .. "/out.json")
  return { status = tonumber(self.dir:read("status")), output = self.process:output(), bundle = bundle }
end

function Background:__close()
  self.process:stop("KILL")
  getmetatable(self.dir).__close(self.dir)
end

---Starts a run that the spec can disturb: `local job <close> = run.start(...)`.
function run.start(scenario, arguments)
  local dir = shell.folder()
  if scenario:find("%s") then scenario = dir:write("scenario.lua", scenario) end
  local script = [[bash -c 'echo $$ >pid; exec "$@"' - "$@"; echo $? >status]]
  local words =
    { "bash", "-c", script, "-", shell.benchbox_path, scenario, "-o", "out.json", table.unpack(arguments or {}) }
  return setmetatable(
    { dir = dir, process = server.start(words, { cwd = dir.path, env = { HOME = dir.path } }) },
    Background
  )
end

---Runs a scenario with several sides. Gives the result, with their `bundles` in order.
function run.sides(dir, scenario, arguments, variables)
  if scenario:find("%s") then scenario = dir:write("scenario.lua", scenario) and "scenario.lua" end
  fs.remove_tree(dir.path .. "/sides")
  local result = dir:benchbox({ scenario, "-o", "sides/", table.unpack(arguments or {}) }, variables)
  result.bundles = {}
  for _, name in ipairs(fs.list(dir.path .. "/sides") or {}) do
    local bundle = run.read_bundle(dir.path .. "/sides/" .. name)
    result.bundles[(bundle.execution.interleaved or { side = #result.bundles + 1 }).side] = bundle
  end
  return result
end

---Runs the shards of a load test together, and merges them. Gives the result of that, with the shards' `output`.
function run.shards(dir, scenario, count, arguments_of)
  local start, lines = ("%.3f"):format(clock.unix_ns() / 1e9 + 1), { "rm -rf shards out.json" }
  for index = 1, count do
    local words = { scenario, "--shard", index .. "/" .. count, "--start-at", start, "-o", "shards/" }
    for _, word in ipairs(type(arguments_of) == "function" and arguments_of(index) or arguments_of) do
      words[#words + 1] = shell.quote(word)
    end
    lines[#lines + 1] = ('"$BENCHBOX" %s &'):format(table.concat(words, " "))
  end
  local output = dir:sh(table.concat(lines, "\n") .. "\nwait").stderr
  local result = dir:benchbox({ "merge", "shards", "-o", "out.json" })
  result.bundle, result.output = run.read_bundle(dir.path .. "/out.json"), output
  return result
end

---The measurement rows of a query.
function run.rows(bundle, id)
  local rows = {}
  for _, row in ipairs(bundle.queries) do
    if row.id == id and row.run_type == "measurement" then rows[#rows + 1] = row end
  end
  return rows
end

---The rows that each query gave, by id.
function run.row_counts(bundle)
  local counts = {}
  for _, row in ipairs(bundle.queries) do
    counts[row.id] = row.rows
  end
  return counts
end

function run.stage(bundle, number) return bundle.phases.throughput_test.stages[math.type(number) and number or 1] end

---The most memory that a run of the command took, in MiB, and its result.
function run.peak_memory(dir, arguments)
  local result = dir:sh(([[python3 -c '
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
open("peak", "w").write(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))
sys.exit(status)' "$BENCHBOX" %s]]):format(arguments))
  return tonumber(dir:read("peak")) / 1024, result
end

return run
