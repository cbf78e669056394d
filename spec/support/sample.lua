---Small bundles for the specs in this folder.
local json = require("benchbox.json")

local sample = {}

function sample.copy(value) return json.decode(json.encode(value)) end

---The value at a path such as "queries.1.ms".
function sample.get(value, path)
  for key in path:gmatch("[^.]+") do
    value = value and value[tonumber(key) or key]
  end
  return value
end

---Sets values by path, making tables on the way. `sample.ABSENT` removes one.
function sample.with(value, changes)
  for path, change in pairs(changes or {}) do
    local holder, last = { value }, 1
    for key in path:gmatch("[^.]+") do
      holder[last] = holder[last] or {}
      holder, last = holder[last], tonumber(key) or key
    end
    if change == sample.ABSENT then change = nil end
    holder[last] = change
  end
  return value
end

sample.ABSENT = {}

---A clean public TPC-H run that a results host would take.
function sample.bundle(changes)
  local rows = {}
  for id = 1, 22 do
    rows[id] = {
      id = tostring(id),
      ms = id * 10.5,
      rows = 4,
      iter = 1,
      stream = 0,
      run_type = "measurement",
      status = "SUCCESS",
    }
  end
  return sample.with({
    version = "2.2",
    result_schema_version = "2.2",
    run = {
      id = "0a1b2c3d",
      timestamp = "2026-01-02T03:04:05.000001+00:00",
      total_duration_ms = 3000,
      query_time_ms = 2656,
    },
    benchmark = { id = "tpch", name = "TPC-H", scale_factor = 1.0, test_type = "power" },
    platform = { id = "postgres", lineage = { "postgres" }, name = "PostgreSQL", version = "16.1" },
    summary = {
      queries = { total = 22, passed = 22, failed = 0 },
      timing = { total_ms = 2656.5, geometric_mean_ms = 95.1 },
      validation = "passed",
    },
    phases = { validation = { status = "PASSED" }, power_test = { status = "COMPLETED", duration_ms = 2700 } },
    queries = rows,
    export = { tool = "benchbox", anonymized = true },
  }, changes)
end

---The contract's example.
function sample.client_link()
  return {
    collection_status = "available",
    source = "observed",
    client_cloud = "aws",
    client_region = "us-east-1",
    statement_overhead_ms = { samples = 5, min = 1.42, median = 1.68 },
    collection_error_class = json.null,
    collection_error_message = json.null,
  }
end

return sample
