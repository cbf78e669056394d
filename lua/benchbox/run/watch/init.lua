---Shows a run as it goes: on the screen, in files and at a Pushgateway. None of them can hold the run up or fail it.
local clock = require("benchbox.clock")
local exit = require("benchbox.util.exit")
local files = require("benchbox.run.watch.files")
local progress = require("benchbox.run.progress")
local prometheus = require("benchbox.run.watch.prometheus")
local screen = require("benchbox.run.watch.screen")
local seconds = require("benchbox.run.watch.seconds")
local terminal = require("benchbox.util.terminal")
local units = require("benchbox.util.units")

local watch = {}

---Longer than most runs that a script starts, which therefore stay silent.
local PIPED_PROGRESS_SECONDS <const> = 60
local LAST_WRITES_SECONDS <const> = 3

---What became of the lines or pushes of one output.
---@class benchbox.Delivery
---@field flag string
---@field noun string
---@field delivered integer
---@field dropped integer
---@field reason? string

---@class benchbox.Outlet
---@field show? fun(second: benchbox.Second)
---@field requests? fun(csv_lines: string, dropped: integer)
---@field finish? fun(seconds: number): benchbox.Delivery

---@param sides benchbox.Side[]
---@param args table
---@param extra benchbox.ExtraFiles
---@return (fun(): benchbox.Outlet)[] starters So that nothing is touched until all have been checked.
local function check(sides, args, extra)
  local stray = args.series and "--series" or args.prometheus and "--prometheus"
  if stray and not sides[1].run_spec.settings.stages then
    exit.usage("%s is for a load test; add --connections or --duration", stray)
  end
  local starters = {}
  starters[#starters + 1] = args.series and files.series(args.series, extra)
  starters[#starters + 1] = args.request_log and files.request_log(args.request_log, extra)
  starters[#starters + 1] = args.prometheus and prometheus.check(args.prometheus, sides[1])
  return starters
end

---@param outlets benchbox.Outlet[]
---@return table[]? watching For the bundle.
local function finish(outlets)
  local records, until_ns = {}, clock.now_ns() + LAST_WRITES_SECONDS * 1e9
  progress.stop_lines()
  for index, outlet in ipairs(outlets) do
    local share = math.max(until_ns - clock.now_ns(), 0) / 1e9 / (#outlets - index + 1)
    local own = outlet.finish and outlet.finish(share)
    records[#records + 1] = own and { output = own.flag:sub(3), delivered = own.delivered, dropped = own.dropped }
    if own and (own.dropped > 0 or own.reason) then
      local count = ("%s of %s"):format(
        units.format_count(own.dropped),
        units.format_count(own.dropped + own.delivered)
      )
      local reason = own.reason or "it could not keep up"
      terminal.report("warning", ("%s dropped %s %s: %s"):format(own.flag, count, own.noun, reason))
    end
  end
  return records[1] and records
end

---Gives each side its `observer`.
---@param sides benchbox.Side[]
---@param args table
---@param starters (fun(): benchbox.Outlet)[]
---@return fun() finish Puts what was delivered and dropped in each side's `watching`.
local function start_all(sides, args, starters)
  local outlets, observer, complete = {}, {}, seconds.completer()
  if args.progress == "off" then
    progress.silence()
  elseif args.progress or not terminal.can_redraw() then
    outlets[1] = screen.lines(args.progress or PIPED_PROGRESS_SECONDS)
  else
    outlets[1] = screen.table()
  end
  for _, start in ipairs(starters) do
    outlets[#outlets + 1] = start()
    observer.requests = observer.requests or outlets[#outlets].requests
  end
  function observer.tick(tick)
    local second = complete(tick)
    for _, outlet in ipairs(outlets) do
      if outlet.show then outlet.show(second) end
    end
  end
  for _, side in ipairs(sides) do
    side.observer = observer
  end
  return function()
    local watching = finish(outlets)
    for _, side in ipairs(sides) do
      side.watching = watching
    end
  end
end

---Raises for a flag that cannot be followed, and touches nothing.
---@param sides benchbox.Side[]
---@param args table
---@param extra benchbox.ExtraFiles
---@return fun(): fun() start It gives the function that finishes.
function watch.prepare(sides, args, extra)
  local starters = check(sides, args, extra)
  return function() return start_all(sides, args, starters) end
end

return watch
