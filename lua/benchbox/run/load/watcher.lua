---Looks into a stage's windows as they run, for the stored series and for whoever watches.
local clock = require("benchbox.clock")
local errors = require("benchbox.util.errors")
local request_log = require("benchbox.run.request_log")
local series = require("benchbox.run.load.series")
local tables = require("benchbox.util.tables")

local watcher = {}

local LOG_SECONDS <const> = 0.1
local OUTCOMES <const> = tables.merge(errors.CLASSES, { [-1] = "unanswered", [0] = "ok" })

---@class benchbox.Watcher
---@field series benchbox.Series The stage's.
---@field sampled_ns number How far into the windows it has looked.
---@field look fun(): number Gives the seconds until it is next due.
---@field look_last fun()

---Gives each part its `series`.
---@param side benchbox.Side
---@param parts benchbox.Part[] With their windows open.
---@param stage benchbox.Stage
---@param turn benchbox.Turn
---@return benchbox.Watcher
function watcher.new(side, parts, stage, turn)
  local ids, start_ns = tables.pluck(side.executor.queries, "id"), parts[1].window:start_ns()
  local in_shards, looked_s = side.run_spec.settings.shard.count > 1, 0
  local self = { series = series.new(ids, stage.seconds, in_shards), sampled_ns = 0 }
  local fields = tables.map(ids, request_log.field)
  for _, part in ipairs(parts) do
    part.series = part.group.name and series.new(part.ids, part.group.seconds, in_shards)
    part.endings, part.dropped = {}, 0
    for position, outcome in pairs(OUTCOMES) do
      part.endings[position] = request_log.ending(outcome, part.group.name, turn.stage, side.label)
    end
  end

  local function pass_on_requests()
    for _, part in ipairs(turn.is_logged and parts or {}) do
      local lines, dropped = part.window:take_log(fields, part.endings, math.floor(turn.from_s * 1e9))
      request_log.tell(side, lines, dropped - part.dropped)
      part.dropped = dropped
    end
  end

  local function sample(is_last)
    self.sampled_ns = clock.now_ns() - start_ns
    local now_s, all, are_groups_over = self.sampled_ns / 1e9, {}, parts[1].series ~= nil
    for _, part in ipairs(parts) do
      local rows = tables.map(ids, function(id, index)
        local latency, unanswered, failed = part.window:sample(index)
        return latency
          and { id = id, group = part.group.name, latency = latency, unanswered = unanswered, failed = failed }
      end)
      -- Once its time is up, a second with nothing in it is no stall.
      local is_over = not rows[1] and (part.tallies or looked_s >= (part.group.seconds or math.huge))
      if part.series then part.series.add(rows, (is_last or is_over) and 0 or now_s) end
      if rows[1] or not (is_over or part.group.deferred) then are_groups_over = false end
      tables.append(all, rows)
    end
    self.series.add(all, (is_last or are_groups_over) and 0 or now_s)
    local tick = {
      title = turn.title,
      side = side.label,
      stage = turn.stage,
      warming_up = turn.is_warm_up or false,
      at_s = looked_s,
      duration_s = math.max(now_s - looked_s, 0.001),
      unix_ns = clock.unix_ns(),
      seconds = stage.seconds,
      rows = all,
    }
    if side.observer then side.observer.tick(tick) end
    looked_s = now_s
  end

  function self.look()
    pass_on_requests()
    if (clock.now_ns() - start_ns) / 1e9 >= math.floor(looked_s) + 1 then sample(false) end
    local due_s = math.max(math.floor(looked_s) + 1 - (clock.now_ns() - start_ns) / 1e9, 0)
    return turn.is_logged and math.min(due_s, LOG_SECONDS) or due_s
  end

  function self.look_last()
    pass_on_requests()
    sample(true)
  end

  return self
end

return watcher
