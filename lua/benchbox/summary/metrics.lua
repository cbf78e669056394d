---The summary's lines on a scenario's own figures, and on a search for its capacity.
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")

local metrics = {}

local SPREAD = { "min", "mean", "p90", "p99", "max" }

---@param value? number
---@param unit? string
---@return string
function metrics.format(value, unit)
  if not value then return "not measured" end
  local size = math.abs(value)
  local text = size >= 1000 and size < 1e15 and (value < 0 and "-" or "") .. units.format_count(size)
    or ("%.4g"):format(value)
  return text .. ((unit or "") == "" and "" or unit and unit:find("^[/%%]") and unit or " " .. unit)
end

---@param metric table
---@return string
local function remarks_on(metric)
  local parts = {}
  if metric.count and metric.value then
    parts = tables.map(SPREAD, function(name) return metric[name] and name .. " " .. metrics.format(metric[name]) end)
    table.insert(parts, 1, "median of " .. units.format_count(metric.count))
  end
  parts[#parts + 1] = metric.better and metric.better .. " is better"
  return table.concat(parts, ", ")
end

---@param page benchbox.Page
---@param list? table[]
function metrics.add_table(page, list)
  local rows = tables.map(list or {}, function(metric)
    local value = { metrics.format(metric.value, metric.unit), style = metric.value and "bold" or "yellow" }
    return { metric.name, value, { remarks_on(metric), style = "dim" } }
  end)
  if rows[1] then page:table({ "metric", "value", "" }, rows, "lrl") end
end

---@param list? table[]
---@return table? metric
function metrics.headline(list)
  return tables.map(list or {}, function(metric) return metric.headline and metric or nil end)[1]
end

---@param page benchbox.Page
---@param result benchbox.Result
function metrics.add_headline(page, result)
  local metric = metrics.headline(result.summary.metrics)
  if not metric then return end
  page:line(metric.value and "bold" or "yellow", "%s: %s", metric.name, metrics.format(metric.value, metric.unit))
end

---@param page benchbox.Page
---@param result benchbox.Result
function metrics.add_capacity(page, result)
  if not result.config.find_rate then return end
  local search, found = (result.phases.throughput_test or {}).search, nil
  for _, metric in ipairs(result.summary.metrics or {}) do
    if metric.name == "capacity" and metric.value then found = metrics.format(metric.value, metric.unit) end
  end
  if search == "found" and found then
    page:fact("Capacity", found .. ", confirmed by the last stage", "green")
  elseif search == "client_limit" then
    local text = "%s: the client was the limit; give it more --threads or processors"
    page:fact("Capacity", text:format(found and "at least " .. found or "not found"), "red")
  else
    page:fact("Capacity", search == "none" and "no rate passed" or "the search did not finish", "red")
  end
end

return metrics
