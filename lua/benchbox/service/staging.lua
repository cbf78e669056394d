---For a platform that loads from files in a store: cuts a row source into parts, and removes them afterwards.
local clock = require("benchbox.clock")
local crypto = require("benchbox.crypto")
local gzip = require("benchbox.gzip")
local system = require("benchbox.system")
local terminal = require("benchbox.util.terminal")
local units = require("benchbox.util.units")

local staging = {}

local PART_BYTES <const> = 64 << 20
local REMOVE_SECONDS <const> = 20

---@class benchbox.PartFormat
---@field max_bytes? integer Before compression; 64 MiB by default. Only a chunk that is larger by itself exceeds it.
---@field gzip? boolean
---@field header? string The first line of each part, with its line break.
---@field convert? fun(chunk: string): string From load CSV to another format.

---@class benchbox.StagedPart
---@field number integer From 1.
---@field body string
---@field rows integer
---@field retries? integer For `put` to set: how many of its requests were repeated.

---@param chunk string Load CSV.
---@return integer
local function count_rows(chunk) return (select(2, chunk:gsub('%b""', ""):gsub("\n", ""))) end

---For a loader that would not tell a bare empty field from a quoted one.
---@param chunk string Load CSV.
---@param marker string To stand, bare, for each NULL.
---@return string
function staging.mark_nulls(chunk, marker)
  local lines = "\n" .. chunk
  local function has(text) return lines:find(text, 1, true) end
  if not (has(",,") or has(",\n") or has("\n,") or has("\n\n")) then return chunk end
  local function fill(run)
    return run:sub(1, -2):gsub(".", function(mark) return mark .. marker end) .. run:sub(-1)
  end
  local function outside_quotes(bare, quoted) return bare:gsub("[,\n][,\n]+", fill) .. quoted end
  return (lines:gsub('([^"]*)("?[^"]*"?)', outside_quotes):sub(2))
end

---@return string marker For NULL: one that no text will equal.
function staging.new_marker() return "null" .. crypto.hex(system.random_bytes(6)) end

---An iterator over parts. A source with no rows has none.
---@param source benchbox.RowSource
---@param format benchbox.PartFormat
---@return fun(): benchbox.StagedPart?
function staging.parts(source, format)
  local number, ended, waiting, waiting_rows = 0, false, nil, 0
  local function peek()
    while not waiting and not ended do
      local chunk = source:next()
      ended = not chunk
      if chunk and chunk ~= "" then
        waiting, waiting_rows = format.convert and format.convert(chunk) or chunk, count_rows(chunk)
      end
    end
    return waiting
  end
  return function()
    if not peek() then return nil end
    local compressor, pieces, size, rows = format.gzip and gzip.compressor(), {}, 0, 0
    local function add(bytes)
      pieces[#pieces + 1], size = compressor and compressor:write(bytes) or bytes, size + #bytes
    end
    add(format.header or "")
    repeat
      add(waiting)
      waiting, rows = nil, rows + waiting_rows
    until not peek() or size + #waiting > (format.max_bytes or PART_BYTES)
    pieces[#pieces + 1], number = compressor and compressor:finish() or nil, number + 1
    return { number = number, body = table.concat(pieces), rows = rows }
  end
end

---@class benchbox.StagingPlan: benchbox.PartFormat
---@field put fun(part: benchbox.StagedPart) Raises on failure. Each call has the statement timeout.
---@field remove fun(count: integer) Removes parts 1 to `count`, the last of which may not exist. Raises on failure.
---@field place string Where the parts are, for the warning if they cannot be removed.

---Closing it removes the parts, even after a timeout or Ctrl-C.
---@class benchbox.Staged
---@field count integer Parts.
---@field rows integer
---@field keep? boolean Set it once the parts have become a table's data.
---@field package plan benchbox.StagingPlan
local Staged = {}

---@package
function Staged:__close()
  if self.keep or self.count == 0 then return end
  local ok, problem = clock.clean_up(REMOVE_SECONDS + self.count, pcall, self.plan.remove, self.count)
  if not ok then terminal.report("warning", ("files may be left in %s: %s"):format(self.plan.place, problem)) end
end

---@param source benchbox.RowSource
---@param retries integer How many requests of its upload were repeated.
function staging.warn_of_retries(source, retries)
  if retries == 0 then return end
  local warning = "the load time of %s includes %s of its upload, and the pauses before them"
  terminal.report("warning", warning:format(source.table_name or "a table", units.plural(retries, "retry", "retries")))
end

---Use it as `local staged <close> = staging.upload(...)`. If it raises, it has removed what it sent.
---@param db benchbox.Db
---@param source benchbox.RowSource
---@param plan benchbox.StagingPlan
---@return benchbox.Staged
function staging.upload(db, source, plan)
  local partial <close> = setmetatable({ plan = plan, count = 0, rows = 0 }, Staged)
  local retries = 0
  for part in staging.parts(source, plan) do
    -- Counted first: an upload that we gave up on may still have arrived.
    partial.count, partial.rows = part.number, partial.rows + part.rows
    clock.within(db.timeout, plan.put, part)
    retries = retries + (part.retries or 0)
  end
  staging.warn_of_retries(source, retries)
  partial.keep = true
  return setmetatable({ plan = plan, count = partial.count, rows = partial.rows }, Staged)
end

return staging
