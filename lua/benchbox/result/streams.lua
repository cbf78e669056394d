---The connections of a load test as the BenchBox project's streams: `phases.throughput_test.stream_results`.
local json = require("benchbox.json")
local measurements = require("benchbox.result.measurements")
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")

local streams = {}

---More streams than this keep no times of their own, so that the bundle stays small.
streams.MOST_TIMED = 64

---What one connection did. Plain data.
---@class benchbox.Stream
---@field connection integer
---@field requests integer Sent, whatever came of them.
---@field has_failed? boolean It had an error that is not allowed, or stayed lost.
---@field queries? { id: string, ms: number, rows: integer }[] Its successes in order, unless it repeated a query.

---@param stream benchbox.Stream
---@param queries benchbox.ReadyQuery[]
---@return fun(index: integer, latency_ns: integer, rows: integer) succeed
function streams.timer(stream, queries)
  local seen = {}
  stream.queries = {}
  return function(index, latency_ns, rows)
    if seen[index] then stream.queries = nil end
    if not stream.queries then return end
    seen[index] = true
    table.insert(stream.queries, { id = queries[index].id, ms = units.ms(latency_ns), rows = rows })
  end
end

---@param by_connection table<integer, benchbox.Stream> Of a stage, which may have several rounds.
---@param more benchbox.Stream[]
function streams.add(by_connection, more)
  for _, stream in ipairs(more) do
    local earlier = by_connection[stream.connection]
    by_connection[stream.connection] = not earlier and stream
      or {
        connection = stream.connection,
        requests = earlier.requests + stream.requests,
        has_failed = earlier.has_failed or stream.has_failed,
      }
  end
end

---@param entries table[]
---@return table[]? entries
local function numbered(entries)
  for number, entry in ipairs(entries) do
    entry.stream_id = number
  end
  return entries[1] and json.array(entries)
end

---A connection that sent nothing has not succeeded, and is no stream.
---@param by_connection table<integer, benchbox.Stream>
---@return table[]? stream_results
function streams.results(by_connection)
  local connections = tables.sorted_keys(by_connection)
  table.sort(connections)
  return numbered(tables.map(connections, function(connection)
    local stream = by_connection[connection]
    if stream.requests == 0 and not stream.has_failed then return nil end
    return {
      success = not stream.has_failed,
      requests = stream.requests,
      queries = stream.queries and json.array(stream.queries),
    }
  end))
end

---Takes from each shard in turn, as `ctx.stream` counts.
---@param shards benchbox.Result[] In order.
---@return table[]? stream_results Nil if a shard has none.
function streams.merge(shards)
  local lists, longest, entries = {}, 0, {}
  for index, shard in ipairs(shards) do
    lists[index] = shard.phases.throughput_test.stream_results
    if not lists[index] then return nil end
    longest = math.max(longest, #lists[index])
  end
  for position = 1, longest do
    for _, list in ipairs(lists) do
      entries[#entries + 1] = list[position]
    end
  end
  return numbered(entries)
end

---Gives a passed test a row for each query of each stream, in place of the medians, if every request's time was kept
---and no query would be left without a row.
---@param bundle table A valid one, which is changed.
function streams.spread_into_rows(bundle)
  local function object(value) return type(value) == "table" and value or {} end
  local test, rows, has_run = object(object(bundle.phases).throughput_test), json.array(), {}
  if object(bundle.export).tool ~= "benchbox-c" or bundle.summary.validation ~= "passed" then return end
  for _, stream in ipairs(object(test.stream_results)) do
    if #object(stream.queries) ~= stream.requests then return end
    for _, query in ipairs(object(stream.queries)) do
      has_run[query.id] = true
      rows[#rows + 1] =
        tables.merge(query, { stream = stream.stream_id, iter = 1, run_type = "measurement", status = "SUCCESS" })
    end
  end
  if not rows[1] then return end
  for _, median in ipairs(bundle.queries) do
    if not has_run[median.id] then return end
  end
  bundle.queries, test.row_statistic = rows, "Each row of queries is one execution by one stream in the last stage."
  measurements.count_rows(bundle)
  bundle.run.streams = #test.stream_results
end

return streams
