---What a request counts, records and defers. It is kept only once the request is over, so a retry leaves no trace.
local clock = require("benchbox.clock")
local distribution = require("benchbox.result.distribution")
local errors = require("benchbox.util.errors")
local serialize = require("benchbox.util.serialize")
local suggest = require("benchbox.util.suggest")
local tables = require("benchbox.util.tables")

local journal = {}

---By metric. Plain data.
---@alias benchbox.Noted table<string, number|benchbox.Distribution>

---@class benchbox.Journal
---@field noted? benchbox.Noted Where counts and records go. Outside a measurement, nowhere.
---@field queue? fun(id: string, queued_ns: integer, values: string) Where deferred requests go; likewise.
---@field keep fun(count: integer)

---@param into benchbox.Noted
---@param from benchbox.Noted
function journal.add(into, from)
  for name, found in pairs(from) do
    if type(found) == "number" then
      into[name] = (into[name] or 0) + found
    else
      into[name] = into[name] or distribution.new()
      distribution.add(into[name] --[[@as benchbox.Distribution]], found)
    end
  end
end

---Gives `ctx` its methods `count`, `record` and `defer`.
---@param ctx benchbox.Context
---@param sender benchbox.Sender
---@param specs table<string, benchbox.MetricSpec>
---@param deferrable table<string, true> The queries of the deferred groups.
---@return benchbox.Journal
function journal.new(ctx, sender, specs, deferrable)
  local self, names, values, times = {}, {}, {}, {}

  ---@param kind string
  ---@param default? number
  local function noting(kind, default)
    local method = kind == "count" and "count" or "record"
    return function(caller, name, value)
      if type(caller) ~= "table" then errors.fault("call it with a colon: ctx:%s(...)", method) end
      if (specs[name] or self).kind ~= kind then
        local known = tables.map(
          tables.sorted_keys(specs),
          function(key) return specs[key].kind == kind and key or nil end
        )
        local hint = known[1] and "; " .. suggest.hint(tostring(name), known) or ""
        errors.fault("ctx:%s names '%s', but 'metrics' has no such %s%s", method, name, kind, hint)
      end
      value = value == nil and default or value
      if not (math.type(value) and math.abs(value) < math.huge) then
        errors.fault(
          "ctx:%s takes a finite number for '%s', not %s",
          method,
          name,
          math.type(value) and value or type(value)
        )
      end
      local place = sender:note()
      names[place], values[place] = name, value
    end
  end
  ctx.count, ctx.record = noting("count", 1), noting("distribution")

  function ctx.defer(_, id, ...)
    if not deferrable[tostring(id)] then
      errors.fault("ctx:defer names '%s', but no group with deferred = true has that query", id)
    end
    local ok, encoded = pcall(serialize.encode, table.pack(...))
    if not ok then errors.fault("ctx:defer cannot pass on a value: %s", encoded) end
    local place = sender:note()
    names[place], values[place], times[place] = tostring(id), encoded, clock.now_ns()
  end

  function self.keep(count)
    local noted = self.noted
    for place = 1, count do
      local name, value = names[place], values[place]
      if type(value) == "string" then
        if self.queue then self.queue(name, times[place], value) end
      elseif noted and specs[name].kind == "count" then
        noted[name] = (noted[name] or 0) + value
      elseif noted then
        noted[name] = noted[name] or distribution.new()
        distribution.record(noted[name], value)
      end
    end
  end

  return self
end

return journal
