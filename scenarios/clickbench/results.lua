---ClickBench's rules for hot and cold times, and its file of results.
local fs = require("benchbox.fs")
local json = require("benchbox.json")
local suite = require("_suite")

local results = { HOT_RUNS = 2 }

local SHIFT_MS <const> = 10
local LUKEWARM <const> = "lukewarm-cold-run"
---They end with their last connection.
local EMBEDDED = { duckdb = true, ducklake = true, sqlite = true }
---This machine's page cache is not theirs.
local ELSEWHERE = { remote_host = true, cloud_endpoint = true }

---@param query? table Its figures.
---@return number[] times_ms None if any execution failed.
local function hot_times(query) return query and query.failed == 0 and query.times_ms or {} end

---The ratio of two runs' scores is the one by which ClickBench ranks them.
---@param result table
---@return number? ms Nil unless every query has its hot times.
function results.hot_score(result)
  local sum, count = 0, 0
  for _, query in pairs(result.queries) do
    local times = hot_times(query)
    if #times < results.HOT_RUNS then return nil end
    sum, count = sum + math.log(SHIFT_MS + math.min(times[1], times[2])), count + 1
  end
  return math.exp(sum / count)
end

---Goes by what was seen to happen before every query, whatever the reset command says.
---@param result table
---@param ctx benchbox.Context
---@return "cold"|"lukewarm"|"warm"
function results.coldness(result, ctx)
  local resets = result.cold
  if not resets or resets.page_cache_drops ~= resets.connections then return "warm" end
  if ELSEWHERE[result.bundle.platform.deployment.endpoint_class] then return "warm" end
  return (EMBEDDED[ctx.platform] or resets.server_restarts == resets.connections) and "cold" or "lukewarm"
end

---@param result table
---@param ctx benchbox.Context
---@return string[]
function results.cold_notes(result, ctx)
  if not result.cold then return { "ClickBench's cold times need --cold and --set reset=COMMAND." } end
  return {
    ({
      warm = "The first runs are not cold by ClickBench's rule: the database's page cache was not seen to be dropped before each.",
      lukewarm = "The first runs are lukewarm by ClickBench's rule: the server was not restarted before each.",
    })[results.coldness(result, ctx)],
  }
end

---@param ms? number
---@return any
local function seconds(ms) return ms and math.floor(ms * 1000 + 0.5) / 1e6 or benchbox.null end

---@param phases table
---@return number? ms Nil unless this run did the loading.
local function load_ms(phases)
  if (phases.data_loading or {}).status ~= "SUCCESS" then return nil end
  local sum = 0
  for _, name in ipairs({ "schema_creation", "data_loading", "indexing", "statistics" }) do
    sum = sum + (phases[name] and phases[name].duration_ms or 0)
  end
  return sum
end

---@param result table
---@param ctx benchbox.Context
---@param folder string The system's, in the checkout.
function results.write(result, ctx, folder)
  assert(not result.label, "one results file cannot hold the sides of a comparison; run each by itself")
  local path, coldness = folder .. "/template.json", results.coldness(result, ctx)
  local template = fs.stat(path) and assert(json.decode(assert(fs.read_text(path)))) or {}
  local tags, times = json.array(), json.array()
  for _, tag in ipairs(template.tags or {}) do
    tags[#tags + 1] = tag ~= LUKEWARM and tag or nil
  end
  tags[#tags + 1] = coldness == "lukewarm" and LUKEWARM or nil
  for index in ipairs(suite.statements(ctx, folder .. "/queries.sql")) do
    local query = result.queries["Q" .. index - 1]
    local hot, cold = hot_times(query), query and coldness ~= "warm" and query.cold_ms or nil
    times[index] = { seconds(cold), seconds(hot[1]), seconds(hot[2]) }
  end
  local document = benchbox.merge({ system = result.bundle.platform.name }, template, {
    date = os.date("!%Y-%m-%d"),
    machine = ctx.options.machine,
    cluster_size = 1,
    tags = tags,
    load_time = seconds(load_ms(result.bundle.phases)),
    data_size = benchbox.null,
    concurrent_qps = benchbox.null,
    concurrent_error_ratio = benchbox.null,
    result = times,
  })
  assert(fs.write(ctx.options.results, json.encode(document) .. "\n"))
end

return results
