---The checks that every adapter must pass, in order.
local clock = require("benchbox.clock")
local evidence_checks = require("benchbox.conformance.evidence_checks")
local exit = require("benchbox.util.exit")
local interrupt = require("benchbox.interrupt")
local protect = require("benchbox.util.protect")
local runs = require("benchbox.conformance.runs")
local statements = require("benchbox.conformance.statements")
local subjects = require("benchbox.conformance.subject")
local suggest = require("benchbox.util.suggest")
local tables = require("benchbox.util.tables")
local unreachable = require("benchbox.run.unreachable")
local validate = require("benchbox.util.validate")
local values = require("benchbox.conformance.values")

local conformance = {}

local RECONNECT_SECONDS <const> = 10
local CLEAN_UP_SECONDS <const> = 300

---@alias benchbox.CheckOutcome "ok"|"FAILED"|"skipped"
---@alias benchbox.CheckReporter fun(outcome: benchbox.CheckOutcome, name: string, detail: string, advice?: string)

---@type benchbox.Check[]
local CHECKS = {}
for _, list in ipairs({ values, statements, evidence_checks, runs.CHECKS }) do
  table.move(list, 1, #list, #CHECKS + 1, CHECKS)
end

---@type benchbox.Check
local CONNECT = {
  name = "connect",
  about = "connects, answers and makes a schema",
  run = function(subject)
    local db, schema = subject.db, subject.schema
    local ok, problem = subject.executor:connect()
    if not ok then error(problem) end
    subjects.advising(
      "'execute' must give the number of rows, even when it has no 'on_row'; or nil and an error."
        .. " With benchbox.service, the layout's 'path' must lead to the rows.",
      function() subjects.expect("the rows of SELECT 1", 1, db:execute("SELECT 1")) end
    )
    subjects.advising(
      "If the platform has no information_schema, give the dialect 'list_tables'. A missing schema has an empty list.",
      function() subjects.expect("the tables of a new schema", {}, db.dialect.list_tables(db, schema)) end
    )
    subjects.advising(
      "Give the dialect 'create_schema'. If there are no schemas, let that do nothing, and 'qualify' add a prefix.",
      function() db.dialect.create_schema(db, schema) end
    )
    subject.has_schema = true
  end,
}

---@param adapter benchbox.Adapter
---@param unwanted string[]
---@return table<string, string> reasons By check.
function conformance.skips(adapter, unwanted)
  local reasons = tables.merge(adapter.conformance.lacks)
  if not adapter.dialect.begin then reasons.transactions = reasons.transactions or "the dialect has none" end
  if not adapter.dialect.binary then reasons.bytes = reasons.bytes or "the dialect has no binary type" end
  for _, name in ipairs(unwanted) do
    reasons[name] = "--skip"
  end
  local names = {}
  for index, check in ipairs(CHECKS) do
    names[index] = check.name
  end
  for _, name in ipairs(tables.sorted_keys(reasons)) do
    if not tables.find(names, name) then
      exit.usage("no check '%s' can be skipped; %s", name, suggest.hint(name, names))
    end
    if validate.mismatch(reasons[name], "name") then exit.usage("the adapter must say why it lacks '%s'", name) end
  end
  return reasons
end

---@param subject benchbox.Subject
---@param check benchbox.Check
---@param report benchbox.CheckReporter
local function attempt(subject, check, report)
  local has_begun = false
  local ok, problem = protect.call(function()
    if subject.has_schema then
      if not subject.executor:revive(RECONNECT_SECONDS) then error(unreachable()) end
      subject.db:roll_back()
    end
    has_begun = true
    check.run(subject)
  end)
  if ok then return report("ok", check.name, check.about) end
  ---@cast problem benchbox.CheckFailure
  if problem.code == subjects.SKIPPED then return report("skipped", check.name, problem.message) end
  -- A check's advice is for its own findings, and would mislead after a fault in Lua or a refused sign-in.
  local has_remedy = has_begun
    and not problem.faulty
    and problem.class ~= "interrupted"
    and problem.class ~= "permission"
  report("FAILED", check.name, protect.describe(problem), has_remedy and (problem.advice or check.advice) or nil)
end

---@param target benchbox.Target
---@param skips table<string, string>
---@param report benchbox.CheckReporter Called once for each check, except those of optional keys that it lacks.
function conformance.run(target, skips, report)
  local subject = subjects.new(target, runs.SOURCE)
  local _ <close> = subject.executor.session
  attempt(subject, CONNECT, report)
  if not subject.has_schema then return end
  for _, check in ipairs(CHECKS) do
    local reason = skips[check.name] or interrupt.reason()
    local applies = not tables.find(evidence_checks, check) or subject.db.adapter[check.name]
    if applies and reason then
      report("skipped", check.name, reason)
    elseif applies then
      attempt(subject, check, report)
    end
  end
  local clean_up = { name = "clean_up", about = "the schema " .. subject.schema .. " is dropped" }
  clean_up.advice = "The dialect's 'list_tables' must give the names that 'drop_table' takes, without their schema."
  function clean_up.run()
    local ok, problem = protect.call(subject.clean_up, subject)
    if ok then return end
    problem.message = ("%s is left behind: %s"):format(subject.schema, problem.message)
    error(problem)
  end
  clock.clean_up(CLEAN_UP_SECONDS, attempt, subject, clean_up, report)
end

return conformance
