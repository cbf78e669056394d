---The summary's tables for a load test.
local link = require("benchbox.summary.link")
local metrics = require("benchbox.summary.metrics")
local overview = require("benchbox.summary.stages")
local stage_report = require("benchbox.result.stage_report")
local statistics = require("benchbox.util.statistics")
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")

local load = {}

local HEADER = { "query", "requests", "per second", "p50", "p90", "p99", "p99.9", "max", "errors" }
local WRONG = { "WRONG", style = "red" }

---A percentile means little unless several samples lie beyond it.
load.LEAST_BEYOND = 5
local LONG_DRAIN <const> = 0.05

---@param name benchbox.Cell
---@param figures benchbox.Figures
---@param floor_ms? number
---@param notes table<string, boolean?>
---@return benchbox.Cell[]
local function row_of(name, figures, floor_ms, notes)
  local function tail(ms, share)
    local thin = ms and figures.succeeded * share < load.LEAST_BEYOND
    notes.thin = notes.thin or thin
    return { (thin and "~" or "") .. units.format_ms(ms), style = thin and "dim" or nil }
  end
  local errors = { units.format_count(figures.failed + figures.allowed), style = figures.failed > 0 and "red" or nil }
  if figures.check == "failed" then
    notes.wrong = true
    return { name, units.format_count(figures.succeeded), "-", "-", "-", "-", "-", "-", errors, WRONG }
  end
  local near_floor = link.is_near_floor(figures, floor_ms)
  notes.near_floor = notes.near_floor or near_floor
  return {
    name,
    units.format_count(figures.succeeded),
    { units.format_count(figures.throughput_per_s), style = "bold" },
    { units.format_ms(figures.median_ms), style = "bold" },
    tail(figures.p90_ms, 0.1),
    tail(figures.p99_ms, 0.01),
    tail(figures.p999_ms, 0.001),
    units.format_ms(figures.max_ms),
    errors,
    near_floor and "*" or "",
  }
end

---@param page benchbox.Page
---@param stage benchbox.StageReport
local function add_rate(page, stage)
  local rate, service = stage.rate, stage.service_ms
  if rate then
    local counts = ("target %s%s, achieved %s/s, %s unsent"):format(
      overview.target_of(rate),
      rate.arrivals == "poisson" and " at random times" or "",
      units.format_count(rate.achieved_per_s),
      units.format_count(rate.unsent)
    )
    page:fact("Rate", (rate.missed and "MISSED: " or "") .. counts, rate.missed and "red" or nil)
  end
  if (stage.unrun or 0) > 0 then
    page:fact("Backlog", units.plural(stage.unrun, "deferred request") .. " never ran", "red")
  end
  if not service then return end
  local start = stage.deferred and "was deferred" or "was due"
  local text = "p50 %s, p99 %s; the table counts from when each request %s"
  page:fact("Service", text:format(units.format_ms(service.p50), units.format_ms(service.p99), start))
end

---@param page benchbox.Page
---@param stage benchbox.StageReport
---@param checks { id: string, check: string }[]
local function add_problems(page, stage, checks)
  local parts = {}
  for index, entry in ipairs(stage.failures) do
    parts[index] = ("%s %s%s"):format(
      units.format_count(entry.count),
      entry.class:gsub("_", " "),
      entry.allowed and " (allowed)" or ""
    )
  end
  parts[#parts + 1] = stage.retries > 0 and units.plural(stage.retries, "retry", "retries") or nil
  parts[#parts + 1] = stage.reconnects > 0 and units.plural(stage.reconnects, "reconnect") or nil
  parts[#parts + 1] = stage.abandoned_connections > 0
      and units.plural(stage.abandoned_connections, "connection") .. " lost for good"
    or nil
  if parts[1] then page:fact("Errors", table.concat(parts, ", "), "yellow") end
  if (stage.drain_ms or 0) > LONG_DRAIN * stage.duration_ms then
    local text = "the last %s only waited for slow requests to end, which lowers the throughput"
    page:fact("Drain", text:format(units.format_ms(stage.drain_ms)), "yellow")
  end
  if stage.partly_prepared then
    local text = "only the first 256 distinct statements of each connection; write ? for the values that vary"
    page:fact("Prepared", text, "yellow")
  end
  local expected = tables.map(checks, function(entry) return entry.check == "passed" and entry.id or nil end)
  local function id_if_empty(query)
    return query.requests > 0 and query.rows == 0 and not tables.find(expected, query.id) and query.id or nil
  end
  local empty = tables.map(stage.queries, id_if_empty)
  if empty[1] then page:fact("No rows", table.concat(empty, ", ") .. " never returned or changed a row", "yellow") end
end

---@param page benchbox.Page
---@param client table
local function add_client(page, client)
  local cpu = client.cpu_us_per_request and units.format_ms(client.cpu_us_per_request / 1000) or "-"
  local late = client.lateness_ms and "; late by " .. units.format_ms(client.lateness_ms.p99) .. " at p99" or ""
  local text = "%s of CPU a request%s; busiest thread %.0f%%%s"
  page:fact(
    "Client",
    text:format(cpu, client.embedded and ", with the engine's" or "", client.busiest_thread_percent, late)
  )
  if not client.bottleneck then return end
  local cure = stage_report.is_busy(client) and "give it more --threads or processors, or use --shard"
    or "it sent requests late, so give it a quieter machine, or use --shard"
  page:fact("Client", ("The client was the bottleneck: %s."):format(cure), "red")
end

---@param page benchbox.Page
---@param events? table[]
local function add_events(page, events)
  local ids, by_id = {}, {}
  for _, event in ipairs(events or {}) do
    ids[#ids + 1], by_id[event.id] = not by_id[event.id] and event.id or nil, by_id[event.id] or {}
    table.insert(by_id[event.id], event)
  end
  for _, id in ipairs(ids) do
    local fired, lengths_ms = by_id[id], tables.pluck(by_id[id], "duration_ms")
    local failed = #tables.map(fired, function(event) return event.status ~= "SUCCESS" or nil end)
    local text = ("%s %s second %.1f, %s %s%s"):format(
      id,
      fired[2] and #fired .. " times from" or "at",
      fired[1].at_s or 0,
      fired[2] and "the longest for" or "for",
      units.format_ms(lengths_ms[1] and statistics.percentile(lengths_ms, 100)),
      failed > 0 and ("; %d did not succeed"):format(failed) or ""
    )
    page:fact("Events", text, failed > 0 and "red" or nil)
  end
end

---@param report benchbox.StageReport
---@return string
local function crowd_of(report)
  local connections = units.plural(report.connections, "connection")
  return report.users and not report.groups and units.plural(report.users, "user") .. " on " .. connections
    or connections
end

---@param page benchbox.Page
---@param report benchbox.StageReport A stage without groups, or a group.
---@param measured benchbox.Measured
---@param floor_ms? number
local function add_traffic(page, report, measured, floor_ms)
  local notes = {}
  local rows = tables.map(measured.queries, function(own) return row_of(own.id, own, floor_ms, notes) end)
  if rows[2] then rows[#rows + 1] = row_of({ "all", style = "bold" }, measured.overall, floor_ms, notes) end
  page:table(HEADER, rows, "lrrrrrrrrl")
  if notes.wrong and rows[2] then page:line("red", "  all includes the requests of what is WRONG") end
  if notes.thin then page:line("dim", "  ~ too few requests for this percentile") end
  if notes.near_floor then page:line("dim", link.NEAR_FLOOR_NOTE) end
  page:gap()
  add_rate(page, report)
end

---@param page benchbox.Page
---@param result benchbox.Result
---@param number integer
local function add_stage(page, result, number)
  local stage, floor_ms, is_alone = result.reports[number], link.floor_ms(result), #result.stages == 1
  if not is_alone then page:gap() end
  page:line(
    nil,
    "%s%s on %s for %s%s",
    is_alone and "" or ("Stage %d: "):format(number),
    crowd_of(stage),
    units.plural(stage.threads, "thread"),
    units.format_ms(stage.duration_ms),
    stage.partly_prepared and ", partly prepared" or stage.prepared and ", prepared" or ""
  )
  local shard = result.config.shard
  if result.is_shard then
    page:line("yellow", "Shard %d of %d alone; 'benchbox merge' gives the whole test", shard.index, shard.count)
  end
  for _, group in ipairs(stage.groups or {}) do
    page:gap()
    page:line("bold", "Group %s: %s%s", group.name, crowd_of(group), group.on and " to " .. group.on or "")
    add_traffic(page, group, result.stages[number].groups[group.name], floor_ms)
    local backlog_ms = stage_report.backlog_ms(stage, group)
    if backlog_ms then
      page:fact(
        "Backlog",
        ("it fell behind, and worked on for %s after the others"):format(units.format_ms(backlog_ms)),
        "yellow"
      )
    end
    overview.add_series(page, group, stage.events)
  end
  if stage.groups then
    page:gap()
  else
    add_traffic(page, stage, result.stages[number], floor_ms)
  end
  add_problems(page, stage, (result.phases.validation or {}).queries or {})
  add_events(page, stage.events)
  add_client(page, stage.client)
  if not stage.groups then overview.add_series(page, stage, stage.events) end
  metrics.add_table(page, result.stages[number].metrics)
end

---@param page benchbox.Page
---@param result benchbox.Result
function load.add(page, result)
  for number = result.first_judged, #result.stages do
    add_stage(page, result, number)
  end
  if #result.stages > 1 then overview.add(page, result) end
  metrics.add_capacity(page, result)
end

return load
