---Made-up bundles for the specs in this folder, and the sites that are built from them.
local connection = require("benchbox.connection")
local json = require("benchbox.json")
local sample = require("spec.support.sample")

local bundles = {}

---A TPC-H run in the client's process, whose query N takes N * 10.5 * `slowness` ms.
function bundles.serial(id, slowness, changes)
  local made = sample.bundle({ ["run.id"] = id, ["platform.deployment.deployment_type"] = "embedded" })
  for _, row in ipairs(made.queries) do
    row.ms = row.ms * slowness
  end
  return sample.with(made, changes)
end

---The same, from AWS to a managed platform in `region`.
function bundles.cloud(id, slowness, region, changes)
  return sample.with(
    bundles.serial(id, slowness, {
      ["platform.name"] = "Warehouse",
      ["platform.deployment"] = { deployment_type = "managed_cloud", metadata_source = "inferred" },
      ["platform.cloud"] = { provider = "aws", region = region, source = "observed", collection_status = "available" },
      ["environment.client_link"] = sample.client_link(),
    }),
    changes
  )
end

local function tally(per_s, p99_ms)
  return {
    requests = per_s * 2,
    failed = 0,
    rows = per_s,
    retries = 0,
    failures = json.array(),
    throughput_per_s = per_s,
    latency_ms = { min = 0.5, p50 = 1, p90 = 2, p99 = p99_ms, max = 50 },
  }
end

---A load test of two seconds and one query.
function bundles.load(id, per_s, p99_ms, stage_changes)
  local stage = sample.with(tally(per_s, p99_ms), {
    connections = 8,
    threads = 1,
    reconnects = 0,
    abandoned_connections = 0,
    client = { busiest_thread_percent = 10 },
    duration_ms = 2000,
    histogram = { values_ns = { 1010000, 1020000, 20000000 }, counts = { per_s, per_s - 5, 5 } },
    queries = { sample.with(tally(per_s, p99_ms), { id = "read" }) },
    series = {
      { at_s = 0, duration_s = 1.5, requests = per_s, failed = 0, p50_ms = 1, p99_ms = p99_ms },
      { at_s = 1.5, duration_s = 0.5, requests = per_s, failed = 0, p50_ms = json.null, p99_ms = json.null },
    },
  })
  return bundles.serial(id, 1, {
    benchmark = { id = "oltp", name = "OLTP mix", scale_factor = 1.0, test_type = "throughput" },
    queries = { { id = "read", ms = 1, status = "SUCCESS" } },
    ["phases.throughput_test"] = { status = "COMPLETED", stages = { sample.with(stage, stage_changes) } },
  })
end

local function paths_of(value, prefix, paths)
  for key, member in pairs(value) do
    if math.type(key) == nil or key <= 2 then
      paths[#paths + 1] = prefix .. key
      if type(member) == "table" then paths_of(member, prefix .. key .. ".", paths) end
    end
  end
  return paths
end

---Bundles that each have one odd value.
function bundles.spoiled(draw, count)
  local open = {
    ["phases.validation.queries"] = { { id = "read", check = "passed", digest = "00" } },
    config = { variant = "v", scenario_options = { rows = 1 }, warmup = { passes = 1 }, link_probe = "x", seed = 1 },
    execution = { interleaved = { group = "g", side = 1, label = "A" }, clients = { { shard = 1 } } },
    ["platform.storage"] = { table_format = "ducklake", catalog_backend = "duckdb", storage_location = "local" },
    ["platform.raw_metadata"] = { settings = { threads = 2 } },
  }
  local failures = { { class = "conflict", allowed = true, count = 1 } }
  local stage = { rate = { target_per_s = 9 }, ["client.bottleneck"] = false, failed = 1, failures = failures }
  local whole = sample.with(bundles.load("whole", 10, 2, stage), open)
  local paths, list = paths_of(whole, "", {}), {}
  table.sort(paths)
  local odd = { true, false, -1, 0, 1.5, 1e308, "", "text", "a\0b", {}, json.array(), { 1 }, { { a = 1 } }, json.null }
  while #list < count do
    local path, made = draw:choice(paths), sample.with(sample.copy(whole), { ["run.id"] = "r" .. #list })
    if path ~= "run" and path ~= "run.id" then list[#list + 1] = sample.with(made, { [path] = draw:choice(odd) }) end
  end
  return list
end

---Writes each as FOLDER/ID.json.
function bundles.write(dir, folder, list)
  for _, each in ipairs(list) do
    dir:write(("%s/%s.json"):format(folder, each.run.id), json.encode(each))
  end
end

---Builds `site` from `in`, after adding these to it.
function bundles.explore(dir, list)
  bundles.write(dir, "in", list or {})
  return dir:benchbox({ "explore", "in", "-o", "site" })
end

---The rows of a query on the read model, with false for NULL.
function bundles.query(dir, sql)
  local db <close> = assert(connection.open("sqlite", { path = dir.path .. "/site/results.sqlite" }))
  local rows = {}
  local ok, problem = db:execute(sql, nil, function(row)
    local copy = {}
    for index, value in ipairs(row) do
      copy[index] = value ~= json.null and value
    end
    rows[#rows + 1] = copy
  end)
  assert(ok, not ok and problem.message)
  return rows
end

return bundles
