---Made-up runs for the checks of History and of a result's page.
local bundles = require("spec.lua.explorer.bundles")
local json = require("benchbox.json")
local random = require("benchbox.random")
local sample = require("spec.support.sample")

local view_sites = {}

view_sites.LITERAL = "PLANTED_LITERAL"

---Ten daily runs with about 3% of noise. `change(bundle, day)` may alter each.
local function daily(platform, slowness, draw, change)
  local list = {}
  for day = 1, 10 do
    list[day] = bundles.serial(platform .. day, slowness, {
      ["platform.name"] = platform,
      ["run.timestamp"] = ("2026-03-%02dT02:00:00Z"):format(day),
      ["config.tags"] = { branch = "main", commit = ("%07x"):format(day * 0x13579bd) },
      ["summary.metrics"] = { { name = "drift", kind = "sql", value = day - 4 } },
    })
    for _, row in ipairs(list[day].queries) do
      row.ms = row.ms * (1 + draw:int(-50, 50) / 1000)
    end
    change(list[day], day)
  end
  return list
end

function view_sites.daily()
  local draw = random.new(3)
  local function scale(bundle, query, factor) bundle.queries[query].ms = bundle.queries[query].ms * factor end
  local list = daily("Spike", 1, draw, function(bundle, day) scale(bundle, 9, day == 7 and 2 or 1) end)
  local stepped = daily("Step", 1.6, draw, function(bundle, day)
    scale(bundle, 4, day >= 6 and 0.5 or 1)
    if day == 3 then sample.with(bundle, { ["queries.17.status"] = "FAILED", ["queries.17.ms"] = 0.01 }) end
    if day == 9 then sample.with(bundle, { ["summary.validation"] = "failed", ["queries.2.ms"] = 0.01 }) end
  end)
  table.move(stepped, 1, 10, 11, list)
  list[31] = bundles.serial("lone", 5, { ["platform.name"] = "Lone" })
  return table.move(daily("Quiet", 2.5, draw, function() end), 1, 10, 21, list)
end

---Two comparisons and a sweep, each of two runs on one platform, of which the second is the slower.
function view_sites.together()
  local list = {}
  for place = 1, 2 do
    local started = ("2026-03-01T10:00:0%dZ"):format(place)
    list[place] = bundles.serial("side" .. place, place, {
      ["run.timestamp"] = started,
      ["execution.interleaved"] = { group = "g", side = place, label = ("AB"):sub(place, place) },
    })
    list[place + 4] = bundles.serial("tuned" .. place, place, {
      ["run.timestamp"] = "2026-03-02T10:00:00Z",
      ["platform.raw_metadata"] = { settings = { jit = "on", work_mem = place .. "MB" } },
      ["execution.interleaved"] = { group = "h", side = place, label = ("AB"):sub(place, place) },
    })
    list[place + 2] = bundles.serial("swept" .. place, place, {
      ["run.timestamp"] = started,
      ["platform.name"] = "DuckDB",
      ["platform.config"] = { threads = place },
      ["execution.sweep"] = { group = "s", name = "threads", place = place, places = 2 },
    })
  end
  return list
end

---Six noisy runs, of which the fifth lacks an index.
function view_sites.moved()
  local list = {}
  for day = 1, 6 do
    local indexes = day ~= 5 and { { name = "orders_day", columns = { "day" } } } or json.array()
    list[day] = bundles.serial("day" .. day, day % 2 == 0 and 1.3 or 1, {
      ["run.timestamp"] = ("2026-03-%02dT02:00:00Z"):format(day),
      ["execution.evidence.sizes"] = {
        collection_status = "available",
        tables = { { table = "orders", indexes = indexes } },
      },
    })
  end
  return list
end

local function stage_of(connections, per_s, p99_ms)
  local stage = bundles.load("", per_s, p99_ms, { connections = connections }).phases.throughput_test.stages[1]
  local tail = { ["latency_ms.p999"] = 48, service_ms = { p50 = 0.7, p99 = 1.5 } }
  stage.queries[2] = sample.with(sample.copy(stage.queries[1]), { id = "write", requests = 100, throughput_per_s = 50 })
  for _, tally in ipairs({ stage, table.unpack(stage.queries) }) do
    sample.with(tally, tail)
  end
  stage.series, stage.duration_ms = {}, 10000
  local waits = {}
  for second = 0, 9 do
    local requests = second == 6 and 0 or per_s - second % 3 * 20
    local function figures(id, count, ms)
      local p99 = count > 0 and ms * (second == 3 and 4 or 1) or json.null
      return { id = id, requests = count, failed = 0, p50_ms = count > 0 and 1 or json.null, p99_ms = p99 }
    end
    local queries = requests > 0 and { figures("read", requests - 50, 2), figures("write", 50, p99_ms) } or json.array()
    stage.series[second + 1] =
      sample.with(figures(nil, requests, p99_ms), { at_s = second, duration_s = 1, queries = queries })
    waits[second + 1] = { second = second, classes = { cpu = second == 6 and 0 or 2, lock = second == 3 and 5 or 0 } }
  end
  return sample.with(stage, {
    outages = { { at_s = 6, duration_s = 1 } },
    events = { { id = "vacuum", at_s = 3, duration_ms = 900, status = "SUCCESS" } },
    counters = { collection_status = "available", values = { commits = connections, wal_bytes = 3 << 20 } },
    waits = {
      collection_status = "available",
      samples = 100,
      events = {
        { class = "cpu", event = "CPU", sessions = 1.8 },
        { class = "lock", event = "relation", sessions = 0.5 },
      },
      series = waits,
    },
  })
end

local function with_plan(id, scan)
  local secret = ("(note = '%s')"):format(view_sites.LITERAL)
  local customers =
    { operator = "Index Scan", table = "customer", index = "customer_pkey", time_ms = 1, actual_rows = 1, loops = 40 }
  local join = {
    operator = "Nested Loop",
    time_ms = scan.time_ms + 2,
    children = { sample.with(scan, { detail = secret }), customers },
  }
  local root =
    { operator = "Sort", time_ms = scan.time_ms + 3, spilled = true, temp_bytes = 2 << 20, children = { join } }
  local indexes = { { name = "orders_pkey", columns = { "id" }, unique = true, bytes = 1 << 20 } }
  return bundles.serial(id, 1, {
    ["execution.evidence"] = {
      plans = {
        { id = "1", collection_status = "available", analyzed = true, root = root, figures = { planning_ms = 0.2 } },
        { id = "2", collection_status = "unavailable", reason = "it is not one statement", detail = secret },
      },
      sizes = {
        collection_status = "available",
        tables = { { table = "orders", rows = 1500, bytes = 5 << 20, indexes = indexes } },
      },
      first_load_ms = 1200,
    },
  })
end

---Of the two load tests, `early` wins the first stage and `late` the last.
function view_sites.results()
  local function staged(id, rates)
    local stages = { stage_of(1, rates[1], 3), stage_of(8, rates[2], 9), stage_of(64, rates[3], 45) }
    return sample.with(bundles.load(id, 1, 1), { ["phases.throughput_test.stages"] = stages })
  end
  return {
    staged("early", { 1000, 3000, 3200 }),
    staged("late", { 500, 2500, 4000 }),
    with_plan("scanned", {
      operator = "Seq Scan",
      table = "orders",
      time_ms = 97,
      actual_rows = 40,
      estimated_rows = 9,
      buffers_hit = 8334,
    }),
    with_plan(
      "indexed",
      { operator = "Index Scan", table = "orders", index = "orders_day", time_ms = 1, actual_rows = 40 }
    ),
  }
end

return view_sites
