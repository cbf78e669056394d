---Checks that make whole runs, and judge their bundles.
local assemble = require("benchbox.result.assemble")
local clock = require("benchbox.clock")
local embedded = require("benchbox.embedded")
local gate = require("benchbox.bundle")
local run = require("benchbox.run")
local scenario = require("benchbox.scenario")
local sides = require("benchbox.run.side")
local subjects = require("benchbox.conformance.subject")
local tables = require("benchbox.util.tables")

local expect, fail = subjects.expect, subjects.fail

local runs = {}

---@type benchbox.Source
runs.SOURCE = {
  path = "built-in:conformance",
  name = "conformance",
  folder = ".",
  text = embedded.read("lua/benchbox/conformance/scenario.lua"),
  sql_files = {},
}

---@param failure table One of a bundle's `errors`.
---@return boolean
local function is_slow_query(failure) return failure.query_id ~= nil and failure.type == "timeout" end

---@param subject benchbox.Subject
---@param source benchbox.Source
---@param args table
---@param if_slow? string The reason to skip the check, if its only failures are queries that timed out.
---@return table bundle Of a run in which nothing failed.
---@return benchbox.Side
local function bundle_of(subject, source, args, if_slow)
  local side = sides.new(subject:run_spec(source, args))
  local facts = run.execute({ side }, function() end)
  assert(clock.check())
  local bundle = assemble.bundle(side, facts, { source = "unavailable" })
  local failures = bundle.errors or {}
  local first = failures[1]
  if if_slow and first then
    local others = tables.map(failures, function(each) return not is_slow_query(each) and each or nil end)
    first = others[1] or subjects.skip(("query %s timed out; %s"):format(first.query_id, if_slow))
  end
  if first then
    fail("%s: %s", first.query_id and "query " .. first.query_id or first.phase, first.detail or first.message)
  end
  if side.cut_short then fail("the run was cut short (%s)", side.cut_short) end
  return bundle, side
end

---@param subject benchbox.Subject
---@return { bundle: table, side: benchbox.Side }
local function serial_run(subject)
  subject:numbers()
  return subject:once("serial run", function()
    local bundle, side = bundle_of(subject, runs.SOURCE, { iterations = "1" })
    return { bundle = bundle, side = side }
  end)
end

---@param subject benchbox.Subject
local function check_load_test(subject)
  subject:numbers()
  for _, prepared in ipairs({ "off", "on" }) do
    local args = { connections = "3", threads = "2", requests = "12", prepared = prepared, no_link_probe = true }
    local stage = bundle_of(subject, runs.SOURCE, args).phases.throughput_test.stages[1]
    expect("the requests that succeeded", 12, stage.queries[1].requests)
    expect("the connections that were made again", 0, stage.reconnects)
  end
end

---@param subject benchbox.Subject
local function check_probe(subject)
  local made = serial_run(subject)
  if made.side.probe.problem then error(made.side.probe.problem) end
  local floor = made.bundle.environment.client_link.statement_overhead_ms
  if floor.min <= 0 then fail("a statement took %s ms", floor.min) end
end

---@param subject benchbox.Subject
local function check_environment(subject)
  local made = serial_run(subject)
  local error_class, platform = made.side.observation.error_class, made.bundle.platform
  if error_class then fail("observing the platform failed (%s)", error_class) end
  if platform.deployment.endpoint_class == "unknown" then
    subjects.skip(
      "bundles will not say where it runs; give the connection an 'info' with 'address' or 'embedded', or with"
        .. " benchbox.service an 'open' that makes a request"
    )
  end
end

---@param subject benchbox.Subject
local function check_bundle(subject)
  local public = gate.sanitize(serial_run(subject).bundle)
  local problem = gate.validate(public)[1]
  if problem then fail("%s: %s", problem.path, problem.message) end
  expect("the validation", "passed", public.summary.validation)
end

---@param subject benchbox.Subject
local function check_tpch(subject)
  local source, args = scenario.read("tpch"), { scale = "0.01", warmup = "1", iterations = "1", no_link_probe = true }
  local if_slow = not subject.db.dialect.index and "give the dialect 'index' and 'analyze'" or nil
  local first = bundle_of(subject, source, args, if_slow)
  expect("the answers checked", { "PASSED", 22 }, { first.phases.validation.status, first.phases.validation.checked })
  args.queries = "6"
  local second = bundle_of(subject, source, args)
  if not second.phases.data_loading.reused then fail("a second run loaded the tables again") end
end

---@type benchbox.Check[]
runs.CHECKS = {
  {
    name = "load_test",
    about = "three connections at once each get their own answers",
    advice = "Connections with one 'context.id' must see one database. Keep each one's state inside 'connect'.",
    run = check_load_test,
  },
  {
    name = "probe",
    about = "the link probe measures a floor",
    advice = "'execute' must give its time in nanoseconds, or nil. If SELECT 1 will not do, give 'probe.statement'.",
    run = check_probe,
  },
  {
    name = "environment",
    about = "the adapter says where the platform runs",
    advice = "'observe' must return a table. If it needs more than 1 s, give 'observe_timeout'.",
    run = check_environment,
  },
  {
    name = "bundle",
    about = "a run gives a valid public bundle",
    advice = "Look for that field in what 'observe' and 'info' return.",
    run = check_bundle,
  },
  {
    name = "tpch",
    about = "TPC-H at scale 0.01 has 22 right answers, and is then reused",
    advice = "Its SQL is written with the dialect's 'date', 'year', 'wide' and 'standard', its tables are indexed by"
      .. " 'index', and they are found again by 'list_tables'. 'benchbox tpch --dry-run' shows what is sent.",
    run = check_tpch,
  },
}

return runs
