---Usage: tally.lua FOLDER TRIALS. Compares the bundles of each trial, and prints the counts as a Markdown table.
local compare = require("benchbox.compare")
local profile = require("benchbox.compare.profile")
local reader = require("benchbox.result.read")
local statistics = require("benchbox.util.statistics")

local folder, trials = arg[1], tonumber(arg[2])

---@param ... string|integer The path below the folder.
---@return benchbox.Profile[] runs In order of time, and of side.
local function runs_in(...)
  local runs, order = {}, {}
  for index, file in ipairs(reader.find({ table.concat({ folder, ... }, "/") })) do
    local view = assert(reader.read(file))
    runs[index] = profile.of(view)
    order[runs[index]] = view.run.timestamp .. (runs[index].side or "")
  end
  table.sort(runs, function(a, b) return order[a] < order[b] end)
  return runs
end

---@param name string
---@return fun(trial: integer, side: string): benchbox.Profile[], benchbox.Profile[]
local function interleaved(name)
  return function(trial, side)
    local runs = runs_in(trial, name, side)
    return { runs[1] }, { runs[2] }
  end
end

---@param name string
---@param count integer
---@return fun(trial: integer, side: string): benchbox.Profile[], benchbox.Profile[]
local function stored(name, count)
  return function(trial, side)
    return table.move(runs_in(trial, name, "baseline"), 1, count, 1, {}),
      table.move(runs_in(trial, name, side), 1, count, 1, {})
  end
end

local METHODS = {
  { "Interleaved, default rounds", interleaved("interleaved"), without_large = true },
  { "Interleaved, 10 rounds", interleaved("ten-rounds") },
  { "Stored, 5 runs a side", stored("stored", 5) },
  { "Stored, 3 runs a side", stored("stored", 3) },
  { "Stored, 1 run a side", stored("stored", 1) },
  { "Stored, 1 run of 1 iteration", stored("one-iteration", 1) },
}

---@param a table
---@param b table
---@return table<string, boolean> findings
---@return number ratio Of the query that may have been slowed.
local function examine(a, b)
  a.name, b.name = "A", "B"
  local compared, findings, ratio = compare.sides({ a, b }, 0.1)[1], {}, 0
  for _, row in ipairs({ compared.geometric_mean, table.unpack(compared.queries) }) do
    assert(row.ratio and (row.reason or "samples") == "samples", "a query was not measured")
    findings.alarm = findings.alarm or row.verdict == "faster" or row.verdict == "slower"
    findings.plain = findings.plain or math.max(row.a / row.b, row.b / row.a) > 1.1
    if row.id == "target" then
      findings.named, ratio = row.verdict == "slower", row.ratio --[[@as number]]
    end
  end
  findings.gate = compared.gate.status == "failed"
  return findings, ratio
end

print(
  "| Method | A against A: false alarms | gate failed | a plain 10% rule | 30% more: named | gate failed | ratio "
    .. "| 5 times: named | gate failed |"
)
print("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
for _, method in ipairs(METHODS) do
  local counts, ratios = { usual = {}, slowed = {}, large = not method.without_large and {} or nil }, {}
  for side, tally in pairs(counts) do
    for trial = 1, trials do
      local findings, ratio = examine(method[2](trial, side))
      for name, found in pairs(findings) do
        tally[name] = (tally[name] or 0) + (found and 1 or 0)
      end
      ratios[#ratios + 1] = side == "slowed" and ratio or nil
    end
  end
  local usual, slowed, large = counts.usual, counts.slowed, counts.large or { named = "-", gate = "-" }
  local cells = { method[1], usual.alarm, usual.gate, usual.plain, slowed.named, slowed.gate }
  print(
    ("| %s | %.2f | %s | %s |"):format(table.concat(cells, " | "), statistics.median(ratios), large.named, large.gate)
  )
end
