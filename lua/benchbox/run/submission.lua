---What the user is told of a results host's rules: before a run, and after the gate's check.
local assemble = require("benchbox.result.assemble")
local gate = require("benchbox.bundle")
local reader = require("benchbox.result.read")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")

local submission = {}

---Only for a whole run of a benchmark whose scale the gate judges, and not for a comparison or a shard.
---@param sides benchbox.Side[]
function submission.note_scale(sides)
  local side = sides[1]
  local settings, benchmark = side.run_spec.settings, assemble.benchmark(side)
  local least = gate.least_scale(benchmark.id)
  if not least or sides[2] or settings.queries or settings.shard.count > 1 or not settings.phases.run then return end
  local is_checked = tables.pluck(side.executor.queries, "expect")[1]
    or side.definition.verify
    or (side.answers or {}).judge_by
  local reason = benchmark.compliance_class and ("that takes --scale %g or more"):format(least)
    or not is_checked and "it has no answers to check, unless --answers gives them"
  if reason then
    terminal.report("note", ("%s at scale %g cannot be submitted: %s"):format(benchmark.name, settings.scale, reason))
  end
end

---Shows a report's warnings.
---@param file string
---@param report benchbox.SubmissionReport
---@param strict? boolean
---@return string[] refusals
function submission.weigh(file, report, strict)
  local refusals, findings = reader.describe(file, report.problems), reader.describe(file, report.strict_problems)
  for _, warning in ipairs(reader.describe(file, report.warnings)) do
    terminal.report("warning", warning)
  end
  if strict then return tables.append(refusals, findings) end
  for _, finding in ipairs(findings) do
    terminal.report("warning", finding)
  end
  if findings[1] then
    terminal.report("warning", ("%s: the BenchBox project would refuse it for that, as --strict does"):format(file))
  end
  return refusals
end

return submission
