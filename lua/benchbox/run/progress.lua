---The line that says what a run is doing.
local clock = require("benchbox.clock")
local exit = require("benchbox.util.exit")
local spool = require("benchbox.spool")
local terminal = require("benchbox.util.terminal")

local progress = {}

local REDRAW_NS <const> = 100000000
local BACKLOG_BYTES <const> = 65536
local LAST_LINES_SECONDS <const> = 0.5
---A load test writes its own lines, a little after each interval.
local PATIENCE_SECONDS <const> = 1.5

local drawn_ns, is_silent = 0, false

---@type { spool: benchbox.Spool, interval: number, started_ns: integer }?
local lines

function progress.silence() is_silent = true end

---From now on, progress is a line at each interval. A thread writes them, so they come during a long statement too.
---@param interval number Seconds.
function progress.start_lines(interval)
  lines = { spool = exit.unless(spool.open(nil, BACKLOG_BYTES)), interval = interval, started_ns = clock.now_ns() }
end

function progress.stop_lines()
  if lines then lines.spool:finish(LAST_LINES_SECONDS) end
  lines = nil
end

---@param text string
---@param is_due boolean Otherwise it is written only if no other line comes in time.
function progress.line(text, is_due)
  if not lines then return end
  if is_due then
    lines.spool:write(("[%.0f s] %s\n"):format((clock.now_ns() - lines.started_ns) / 1e9, terminal.one_line(text)))
  end
  lines.spool:remind(lines.interval + PATIENCE_SECONDS, terminal.one_line(text))
end

---Seldom redraws, as writing to a terminal disturbs the quick statements that follow.
---@param text string
---@param at_once? boolean What follows may take long.
function progress.show(text, at_once)
  local now_ns = clock.now_ns()
  if is_silent or not at_once and now_ns - drawn_ns < REDRAW_NS then return end
  drawn_ns = now_ns
  if lines then return lines.spool:remind(lines.interval, terminal.one_line(text)) end
  terminal.status(text)
end

---Waits for --start-at.
---@param unix_ns? integer
function progress.wait_until(unix_ns)
  if not unix_ns then return end
  local late = (clock.unix_ns() - unix_ns) / 1e9
  if late > 0 then
    return terminal.report("warning", ("--start-at had passed by %.1f s when this client was ready"):format(late))
  end
  repeat
    local left = (unix_ns - clock.unix_ns()) / 1e9
    progress.show(("starting in %.0f s"):format(left), left > 1)
  until left <= 0 or not clock.sleep(math.min(left, 1))
end

return progress
