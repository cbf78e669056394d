---The line with which a report opens: whether all is well.
local caveats = require("benchbox.result.caveats")
local exit = require("benchbox.util.exit")
local statuses = require("benchbox.result.status")
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")

local outcome = {}

---@class benchbox.ReportOutcome
---@field status "passed"|"failed"|"undecided"|"completed" "completed" when there was no threshold or gate to pass.
---@field findings string[]

---@param result benchbox.Result
---@return boolean
local function has_failed(result)
  -- Other tools' bundles lack what our exit status is made from.
  if result.export.tool ~= "benchbox-c" or not (result.phases.validation and result.phases.throughput_test) then
    return (result.summary.queries.failed or 0) > 0 or result.summary.validation == "failed"
  end
  return statuses.of(result, { measured = false }) == exit.FAILED
end

---@alias benchbox.ReportPart { prefix: string, results: benchbox.Result[], comparisons: benchbox.Comparison[] }

---@param subject benchbox.ReportSubject
---@return benchbox.ReportPart[] parts One for each value of a sweep, or else the whole.
function outcome.parts(subject)
  local sweep = subject.scaling
  if not sweep then return { { prefix = "", results = subject.results, comparisons = subject.comparisons } } end
  return tables.map(sweep.steps, function(step)
    local results = tables.map(step.sides, function(side) return side.results[1] end)
    return { prefix = ("%s=%s, "):format(sweep.name, step.value), results = results, comparisons = step.comparisons }
  end)
end

---@param part benchbox.ReportPart
---@param find fun(status: string, text: string)
local function judge(part, find)
  for place, result in ipairs(part.results) do
    local side, checks, missed = result.execution.interleaved, result.summary.thresholds or {}, 0
    local compared = part.comparisons[math.max(place - 1, 1)]
    local name = compared and compared[place == 1 and "a" or "b"].name or side and tostring(side.label)
    local prefix = name and name .. ": " or ""
    if has_failed(result) then find("failed", prefix .. "the run failed") end
    if (result.phases.throughput_test or {}).search == "none" then find("failed", prefix .. "no rate passed") end
    for _, check in ipairs(checks) do
      missed = missed + (check.passed and 0 or 1)
    end
    if checks[1] then
      local text = ("%s%d of %s met"):format(prefix, #checks - missed, units.plural(#checks, "threshold"))
      find(missed > 0 and "failed" or "passed", text)
    end
    local doubts = #caveats.of(result)
    if doubts > 0 then find("completed", prefix .. units.plural(doubts, "caveat") .. " below") end
  end
  for _, compared in ipairs(part.comparisons) do
    local pair, gate = ("%s against %s"):format(compared.b.name, compared.a.name), compared.gate
    if not compared.comparable then find("failed", pair .. " cannot be compared") end
    if gate then find(gate.status, ("the %g%% gate on %s: %s"):format(gate.limit * 100, pair, gate.status)) end
  end
end

---@param subject benchbox.ReportSubject
---@return benchbox.ReportOutcome
function outcome.of(subject)
  local findings, seen = {}, {}
  local function find(status, text)
    findings[#findings + 1], seen[status] = text, true
  end
  for _, part in ipairs(outcome.parts(subject)) do
    if subject.scaling and not part.results[1] then find("failed", part.prefix .. "not run") end
    judge(part, function(status, text) find(status, part.prefix .. text) end)
  end
  if (subject.status or 0) ~= 0 and not seen.failed then find("failed", "exit status " .. subject.status) end
  local status = seen.failed and "failed" or seen.undecided and "undecided" or seen.passed and "passed" or "completed"
  return { status = status, findings = findings }
end

local STYLES = { passed = "green", failed = "red", undecided = "yellow" }

---@param page benchbox.Page
---@param found benchbox.ReportOutcome One with findings.
function outcome.add(page, found)
  page:line(STYLES[found.status], "%s: %s.", found.status:gsub("^%l", string.upper), table.concat(found.findings, "; "))
end

return outcome
