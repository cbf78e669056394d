---Pushes the live figures to a Prometheus Pushgateway.
local clock = require("benchbox.clock")
local crypto = require("benchbox.crypto")
local exit = require("benchbox.util.exit")
local http = require("benchbox.http")
local json = require("benchbox.json")
local privacy = require("benchbox.privacy")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")
local threads = require("benchbox.threads")
local url = require("benchbox.url")

local prometheus = {}

---The end of a run may have to wait for one push, so they are given little time.
local PUSH_SECONDS <const> = 2
local ESCAPES = { ["\\"] = "\\\\", ['"'] = '\\"', ["\n"] = "\\n" }

---@param text string
---@param side benchbox.Side
---@return benchbox.HttpRequest
local function request_to(text, side)
  -- A group may hold an @, as in job@base64, which must not be taken for the end of a password.
  local gateway, group = text:match("^(.-)(/metrics/job[/@].-)/*$")
  gateway, group = gateway or text:gsub("/+$", ""), group or "/metrics/job/benchbox"
  local parts, shard = url.parse(gateway), side.run_spec.settings.shard
  privacy.secret(parts and parts.password)
  local address = gateway:gsub("^(%a+://).*@", "%1") .. group
  if not (parts and http.origin(address)) or parts.path:find("@") or address:find("[?#]") then
    exit.usage("--prometheus must be a URL such as http://localhost:9091")
  end
  ---@cast parts -nil
  local login = parts.user and crypto.base64(parts.user .. ":" .. (parts.password or ""))
  privacy.secret(login)
  return {
    method = "PUT",
    -- A push replaces all of its group, so each shard has its own.
    url = address .. (shard.count > 1 and "/shard/" .. shard.index or ""),
    headers = { ["Content-Type"] = "text/plain; version=0.0.4", Authorization = login and "Basic " .. login },
  }
end

---@param values table<string, string?>
---@return string
local function labels_of(values)
  local function pair(name) return ('%s="%s"'):format(name, (terminal.clean(values[name]):gsub('[\\"\n]', ESCAPES))) end
  return table.concat(tables.map(tables.sorted_keys(values), pair), ",")
end

---@param totals table<string, { requests: integer, failed: integer }> By labels.
---@param second? benchbox.Second Nil once the run has ended, so that no gauge looks live.
---@return string
local function exposition(totals, second)
  local families = {}
  local function add(name, labels, value)
    name = "benchbox_" .. name
    families[name] = families[name] or { ("# TYPE %s %s"):format(name, name:find("_total$") and "counter" or "gauge") }
    table.insert(families[name], ("%s{%s} %.15g"):format(name, labels, value))
  end
  add("running", "", second and 1 or 0)
  for _, labels in ipairs(tables.sorted_keys(totals)) do
    add("requests_total", labels, totals[labels].requests)
    add("errors_total", labels, totals[labels].failed)
  end
  if second then
    add("stage", "", second.stage)
    add("warming_up", "", second.warming_up and 1 or 0)
    for _, row in ipairs(second.rows) do
      local labels = labels_of({ query = row.id, group = row.group, side = second.side })
      add("requests_per_second", labels, row.per_s)
      if row.p50_ms and row.p99_ms then
        add("latency_p50_seconds", labels, row.p50_ms / 1000)
        add("latency_p99_seconds", labels, row.p99_ms / 1000)
      end
    end
  end
  local function text_of(name) return table.concat(families[name], "\n") .. "\n" end
  return table.concat(tables.map(tables.sorted_keys(families), text_of))
end

---@param request benchbox.HttpRequest
---@return benchbox.Outlet
local function start(request)
  local channel, totals, is_busy = exit.unless(threads.start("benchbox.run.watch.pusher")), {}, false
  local delivery = { flag = "--prometheus", noun = "pushes", delivered = 0, dropped = 0 }

  local function collect(seconds)
    local answer = is_busy and clock.clean_up(seconds, channel.receive, channel)
    if not answer then return end
    local outcome = answer == "" and "delivered" or "dropped"
    is_busy, delivery[outcome], delivery.reason = false, delivery[outcome] + 1, answer:match(".+") or delivery.reason
  end

  ---The thread is sent a text only while it waits for one, so sending cannot block.
  local function push(second, seconds)
    if is_busy then
      delivery.dropped = delivery.dropped + 1
      return
    end
    is_busy = true
    channel:send(
      json.encode({ seconds = seconds, request = tables.merge(request, { body = exposition(totals, second) }) })
    )
  end

  return {
    show = function(second)
      for _, row in ipairs(second.warming_up and {} or second.rows) do
        local labels = labels_of({ query = row.id, group = row.group, side = second.side })
        local sum = totals[labels] or { requests = 0, failed = 0 }
        totals[labels] = { requests = sum.requests + row.requests, failed = sum.failed + row.failed }
      end
      collect(0)
      if not second.is_sliver then push(second, PUSH_SECONDS) end
    end,
    finish = function(seconds)
      collect(2 * PUSH_SECONDS)
      push(nil, math.min(seconds, PUSH_SECONDS))
      collect(2 * PUSH_SECONDS)
      if is_busy then delivery.dropped = delivery.dropped + 1 end
      channel:close()
      return delivery
    end,
  }
end

---@param text string The URL.
---@param side benchbox.Side
---@return fun(): benchbox.Outlet start
function prometheus.check(text, side)
  local request = request_to(text, side)
  return function() return start(request) end
end

return prometheus
