---The files that grow as a run goes: each second's figures, and every request.
local exit = require("benchbox.util.exit")
local fs = require("benchbox.fs")
local json = require("benchbox.json")
local spool = require("benchbox.spool")
local spreadsheet = require("benchbox.summary.spreadsheet")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")
local units = require("benchbox.util.units")

local files = {}

local BACKLOG_BYTES <const> = 32 << 20
local REQUEST_HEADER <const> = "due_s,latency_ms,query,connection,outcome,group,stage,side\n"
local SERIES_COLUMNS = {
  "timestamp",
  "at_s",
  "duration_s",
  "query",
  "requests",
  "failed",
  "throughput_per_s",
  "p50_ms",
  "p99_ms",
  "group",
  "stage",
  "side",
  "warming_up",
}

---@type table<string, { header: string?, opening: string, line: fun(row: table): string }>
local SERIES_FORMATS = {
  csv = {
    header = spreadsheet.header(SERIES_COLUMNS),
    opening = spreadsheet.header(SERIES_COLUMNS),
    line = function(row) return spreadsheet.line(SERIES_COLUMNS, row) end,
  },
  jsonl = {
    opening = '{"at_s":',
    line = function(row)
      for _, name in ipairs(SERIES_COLUMNS) do
        if row[name] == nil then row[name] = json.null end
      end
      return (json.encode(row, { compact = true }):gsub("\n?$", "\n", 1))
    end,
  },
}

---@param flag string
---@param path string
---@param header? string
---@return benchbox.Spool
---@return fun(seconds: number): benchbox.Delivery finish
local function open(flag, path, header)
  local folder = path:match("^(.+)/")
  if folder then exit.unless(fs.make_directory(folder)) end
  local lines = exit.unless(spool.open(path, BACKLOG_BYTES))
  lines:write(header or "")
  return lines,
    function(seconds)
      local written, dropped, reason = lines:finish(seconds)
      if header then
        written, dropped = math.max(written - 1, 0), written > 0 and dropped or dropped - 1
      end
      return { flag = flag, noun = "lines", delivered = written, dropped = dropped, reason = reason }
    end
end

---@param second benchbox.Second
---@param row benchbox.SecondFigures
---@return table
local function series_row(second, row)
  return {
    timestamp = units.timestamp(second.unix_ns - math.floor(second.duration_s * 1e9)),
    at_s = units.round(second.at_s, 3),
    duration_s = units.round(second.duration_s, 3),
    query = terminal.clean(row.id),
    requests = row.requests,
    failed = row.failed,
    throughput_per_s = not second.is_sliver and units.round(row.per_s, 3) or nil,
    p50_ms = row.p50_ms,
    p99_ms = row.p99_ms,
    group = row.group and terminal.clean(row.group),
    stage = second.stage,
    side = second.side and terminal.clean(second.side),
    warming_up = second.warming_up == true,
  }
end

---@param path string
---@param extra benchbox.ExtraFiles
---@return fun(): benchbox.Outlet start
function files.series(path, extra)
  local format = SERIES_FORMATS[path:lower():match("%.(%w+)$")]
    or exit.usage("--series must end in .csv or .jsonl, not '%s'", path)
  path = extra:claim("--series", path, "a series", { format.opening })
  return function()
    local lines, finish = open("--series", path, format.header)
    local function show(second)
      lines:write(table.concat(tables.map(second.rows, function(row) return format.line(series_row(second, row)) end)))
    end
    return { show = show, finish = finish }
  end
end

---@param path string
---@param extra benchbox.ExtraFiles
---@return fun(): benchbox.Outlet start
function files.request_log(path, extra)
  path = extra:claim("--request-log", path, "a request log", { REQUEST_HEADER })
  return function()
    local lines, finish = open("--request-log", path, REQUEST_HEADER)
    local never_offered = 0
    return {
      requests = function(csv_lines, dropped)
        never_offered = never_offered + dropped
        lines:write(csv_lines)
      end,
      finish = function(seconds)
        local delivery = finish(seconds)
        delivery.dropped = delivery.dropped + never_offered
        return delivery
      end,
    }
  end
end

return files
