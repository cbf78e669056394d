---Made-up runs, with the times that a spec chooses.
local compare = require("benchbox.compare")
local json = require("benchbox.json")
local profile = require("benchbox.compare.profile")
local reader = require("benchbox.result.read")
local sample = require("spec.support.sample")

local made = {}

local WOBBLE = { 1, 1.0013, 0.9987, 1.0021, 0.9979 }

---Times around `ms`, which vary by a fraction of a percent.
function made.steady(ms, count)
  local times = {}
  for index = 1, count or 5 do
    times[index] = ms * WOBBLE[(index - 1) % #WOBBLE + 1]
  end
  return times
end

---Each query is { id, times, rows = 1 }. A time may instead be a status such as "FAILED".
function made.bundle(queries, changes)
  local rows = json.array()
  for _, query in ipairs(queries) do
    for iter, ms in ipairs(query[2]) do
      local row = { id = query[1], iter = iter, stream = 0, run_type = "measurement", status = ms }
      if type(ms) == "number" then
        row.status, row.ms, row.rows = "SUCCESS", ms, query.rows or 1
      end
      rows[#rows + 1] = row
    end
  end
  return sample.with(sample.bundle({ queries = rows }), changes)
end

function made.run(queries, changes) return profile.of(reader.normalize(made.bundle(queries, changes))) end

---A side of an interleaved run.
function made.side(number, queries)
  return made.run(queries, { ["execution.interleaved"] = { group = "g", side = number, sides = 2 } })
end

---Compares two runs, or two lists of them. The rows are also under `by_id`, and the messages under `by_code`.
function made.compare(a, b, limit)
  a, b = a[1] and a or { a }, b[1] and b or { b }
  a.name, b.name = "A", "B"
  local compared = compare.sides({ a, b }, limit)[1]
  compared.by_id, compared.by_code = {}, {}
  for _, row in ipairs(compared.queries) do
    compared.by_id[row.id] = row
  end
  for _, warning in ipairs(compared.warnings) do
    compared.by_code[warning.code] = (compared.by_code[warning.code] or "") .. warning.message
  end
  return compared
end

function made.interleaved(a, b, limit) return made.compare(made.side(1, a), made.side(2, b), limit) end

return made
