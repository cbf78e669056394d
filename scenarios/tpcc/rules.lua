-- The figures of clause 5.2, and how a run stands against them.
local rules = {}

rules.TERMINALS_PER_WAREHOUSE = 10

---Shares are percentages, and times seconds. Every share but New-Order's is a minimum.
rules.TRANSACTIONS = {
  { id = "new_order", share = 45, keying = 18, think = 12, p90 = 5 },
  { id = "payment", share = 43, keying = 3, think = 12, p90 = 5 },
  { id = "order_status", share = 4, keying = 2, think = 10, p90 = 5 },
  { id = "delivery", share = 4, keying = 2, think = 5, p90 = 5 },
  { id = "stock_level", share = 4, keying = 2, think = 5, p90 = 20 },
}

local DEFERRED = { id = "deferred_delivery", p90 = 80 }
local CEILING <const> = 12.86 -- New orders a minute that the waits allow a warehouse.
local LEAST_MINUTES <const> = 120
local MOST_SKIPPED <const> = 0.01
local ABSENT = { requests = 0 }

---Those that were rolled back count too (clause 5.4.2).
---@param result table
---@return number?
function rules.new_orders_a_minute(result)
  local new_order = result.queries.new_order
  return new_order and 60000 * new_order.requests / result.groups.terminals.duration_ms
end

---@param result table
---@param unmet fun(text: string, ...: any)
---@return string
local function judge_mix(result, unmet)
  local shares, all = {}, math.max(result.groups.terminals.requests, 1)
  for index, kind in ipairs(rules.TRANSACTIONS) do
    local share = ("%.1f"):format(100 * (result.queries[kind.id] or ABSENT).requests / all)
    shares[index] = ("%s %s%%"):format(kind.id, share)
    if kind.id ~= "new_order" and tonumber(share) < kind.share then
      unmet("%s was %s%% of the mix, and must be %d%%", kind.id, share, kind.share)
    end
  end
  return "Mix: " .. table.concat(shares, ", ")
end

---@param result table
---@param unmet fun(text: string, ...: any)
local function judge_answers(result, unmet)
  for _, kind in ipairs({ DEFERRED, table.unpack(rules.TRANSACTIONS) }) do
    local query = result.queries[kind.id] or ABSENT
    local p90_ms = query.requests > 0 and query.latency_ms.p90
    if not p90_ms then
      unmet("%s has no response time", kind.id)
    elseif p90_ms > 1000 * kind.p90 then
      unmet("%s took %.1f s at p90, and may take %d s", kind.id, p90_ms / 1000, kind.p90)
    end
  end
  local queued, done = (result.queries.delivery or ABSENT).requests, (result.queries[DEFERRED.id] or ABSENT).requests
  local skipped = result.metrics.skipped_districts.value
  if done < queued then unmet("%d of %d deliveries were never made", queued - done, queued) end
  if skipped > math.max(MOST_SKIPPED * done, 1) then unmet("%d deliveries skipped %d districts", done, skipped) end
  if result.failed > 0 then unmet("%d transactions failed", result.failed) end
end

---@param result table
---@param ctx benchbox.Context
---@param unmet fun(text: string, ...: any)
---@return string? efficiency
local function judge_terminals(result, ctx, unmet)
  local count = result.groups.terminals.users or result.groups.terminals.connections
  local wanted = (rules.TERMINALS_PER_WAREHOUSE * ctx.scale + ctx.shards - ctx.shard) // ctx.shards -- This shard's.
  if count ~= wanted then
    local idle = ctx.scale - count * ctx.shards
    unmet(
      "%s terminals numbered %d, not %d%s",
      ctx.shards > 1 and "a shard's" or "the",
      count,
      wanted,
      idle > 0 and ("; idle warehouses: %d"):format(idle) or ""
    )
  end
  if not ctx.options.waits then return unmet("there were no keying and think times; --set waits=true adds them") end
  local most = CEILING * count / rules.TERMINALS_PER_WAREHOUSE
  local text = "Efficiency: %.1f%% of %g new orders a minute for a warehouse's ten terminals"
  return text:format(100 * (rules.new_orders_a_minute(result) or 0) / most, CEILING)
end

---@param result table
---@param ctx benchbox.Context
---@return string[]
function rules.notes(result, ctx)
  local faults, minutes = {}, result.groups.terminals.duration_ms / 60000
  local function unmet(text, ...) faults[#faults + 1] = "Rule not met: " .. text:format(...) end
  local notes = {
    "Derived from TPC-C; unaudited, and not comparable with published results",
    judge_mix(result, unmet),
    (judge_terminals(result, ctx, unmet)),
  }
  if minutes < LEAST_MINUTES then
    unmet("it measured for %.2f minutes, not %d", math.floor(100 * minutes) / 100, LEAST_MINUTES)
  end
  judge_answers(result, unmet)
  return table.move(faults, 1, #faults, #notes + 1, notes)
end

return rules
