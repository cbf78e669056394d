---A log file as lines, in bounded memory.
local exit = require("benchbox.util.exit")
local interrupt = require("benchbox.interrupt")
local terminal = require("benchbox.util.terminal")
local text = require("benchbox.input.text")

local lines = {}

local find, sub, byte = string.find, string.sub, string.byte
local HEAD_BYTES <const> = 4 * 1024 * 1024
local STATUS_BYTES <const> = 16 * 1024 * 1024

---A line or an entry is cut a little after this length, and a statement that may have been cut is left out.
lines.LONGEST = 1024 * 1024
local KEPT_BYTES <const> = lines.LONGEST + 64 * 1024

---@class benchbox.LogFile
---@field path string
---@field head string Its first few MiB.
---@field read fun(): string? The next piece, starting with the head.

---@param path string
---@return benchbox.LogFile
function lines.open(path)
  local stream, bytes = exit.unless(text.open(path, "log", { is_data = true })), 0
  stream.is_lenient = true
  local function read()
    local chunk, message = stream:read()
    if message then exit.fatal("%s", message) end
    local reason, status = interrupt.reason()
    if reason then exit.raise(status or exit.FAILED, "stopped (%s); nothing was written", reason) end
    if not chunk then return nil end
    if (bytes + #chunk) // STATUS_BYTES > bytes // STATUS_BYTES then
      terminal.status(("reading %s: %d MiB"):format(path, (bytes + #chunk) >> 20))
    end
    bytes = bytes + #chunk
    return chunk
  end
  local first = {}
  for chunk in read do
    first[#first + 1] = chunk
    if bytes >= HEAD_BYTES then break end
  end
  local function next_piece()
    local chunk = table.remove(first, 1) or read()
    if not chunk then stream:close() end
    return chunk
  end
  return { path = path, head = table.concat(first), read = next_piece }
end

---A last line without its line end may be only half written, so `visit` is told of it.
---@param file benchbox.LogFile
---@param visit fun(line: string, is_unfinished?: boolean)
function lines.each(file, visit)
  local rest = ""
  for chunk in file.read do
    local from, stop = 1, find(chunk, "\n", 1, true)
    while stop do
      local line = sub(chunk, from, stop - 1)
      if from == 1 then
        line, rest = rest .. line, ""
      end
      visit(byte(line, -1) == 13 and sub(line, 1, -2) or line)
      from, stop = stop + 1, find(chunk, "\n", stop + 1, true)
    end
    if #rest < KEPT_BYTES then rest = rest .. sub(chunk, from) end
  end
  if rest ~= "" then visit(rest, true) end
end

---Gathers the lines of one entry.
---@return fun(line: string) add
---@return fun(): string take Starts the next.
function lines.gatherer()
  local parts, count, bytes = {}, 0, 0
  local function add(line)
    if bytes > KEPT_BYTES then return end
    count, bytes = count + 1, bytes + #line + 1
    parts[count] = line
  end
  local function take()
    local entry = count == 1 and parts[1] or table.concat(parts, "\n", 1, count)
    parts, count, bytes = count > 1 and {} or parts, 0, 0
    return entry
  end
  return add, take
end

return lines
