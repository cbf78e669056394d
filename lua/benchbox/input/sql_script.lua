---Reads a SQL script of any size, a statement at a time, with the rows that follow a COPY.
local dump = require("benchbox.input.dump")
local errors = require("benchbox.util.errors")
local sql_stream = require("benchbox.sql_stream")
local strings = require("benchbox.util.strings")
local terminal = require("benchbox.util.terminal")
local text_scan = require("benchbox.text_scan")

local sql_script = {}

local STATEMENT_BYTES <const> = 1 << 30 -- No server takes more.
local END_OF_ROWS <const> = "\n\\.\n"

---Those of psql that change nothing in the database.
local IDLE_COMMANDS =
  { "^\\restrict%s", "^\\unrestrict%s", "^\\timing%f[%W]", "^\\echo%f[%W]", "^\\set%s+ON_ERROR_STOP%s" }

---Its methods raise a fault that names the file and the line.
---@class benchbox.SqlScript
---@field path string
---@field dump? benchbox.Dump
---@field may_be_trimmed? boolean Set it if a dump may lack its closing comment.
---@field package stream benchbox.TextStream
---@field syntax benchbox.Syntax
---@field package buffer string
---@field package position integer
---@field line integer How far it has been read.
---@field package delimiter string
---@field package ended? boolean The buffer holds all that is left.
---@field package is_closed? boolean A dump's closing comment has been read.
local Script = {}
Script.__index = Script

function Script:__close() self.stream:close() end

---@param line integer
---@param message string
function Script:refuse(line, message) errors.fault("%s:%d: %s", self.path, line, message) end

---Drops what has been used, and at least doubles the rest, so that a long statement is not scanned too often.
---@param self benchbox.SqlScript
local function refill(self)
  local chunks, size = { self.buffer:sub(self.position) }, 0
  if #chunks[1] > STATEMENT_BYTES then self:refuse(self.line, "the statement after this line is longer than 1 GiB") end
  while size <= #chunks[1] and not self.ended do
    local chunk, message = self.stream:read()
    if message then errors.fault("%s", message) end
    chunks[#chunks + 1], size, self.ended = chunk or "\n", size + #(chunk or ""), not chunk
  end
  self.buffer, self.position = table.concat(chunks), 1
end

---Dumps may be joined, as when schema and data were dumped apart, and then the last must be whole too.
---@param self benchbox.SqlScript
---@param comments string
local function follow_closing(self, comments)
  for line in comments:gmatch("%-%- [^\n]*\n") do
    if line:find(self.dump.closing, 1, true) then
      self.is_closed = true
    elseif self.is_closed and dump.of(line) then
      self.is_closed = false
    end
  end
end

---@param self benchbox.SqlScript
---@return benchbox.SqlFinding
local function scan(self)
  while true do
    local found = sql_stream.next(self.buffer, self.syntax, self.position, self.line, self.delimiter)
    local is_settled = found.kind ~= "last" and found.kind ~= "nothing" and found.next_position < #self.buffer
    if is_settled or self.ended then
      if self.dump and self.dump.closing then
        follow_closing(self, self.buffer:sub(self.position, (found.from or found.next_position) - 1))
      end
      self.position, self.line, self.delimiter = found.next_position, found.next_line, found.delimiter
      return found
    end
    refill(self)
  end
end

---@param command string
---@return boolean
local function is_idle(command) return strings.matches_any(command, IDLE_COMMANDS) end

---@return string? statement Nil at the end.
---@return integer line
function Script:next()
  local found = scan(self)
  while found.kind == "command" do
    local command = self.buffer:sub(found.from, found.to)
    if not is_idle(command) then
      self:refuse(found.line, ("%s is a command of psql, not SQL"):format(command:match("^.%a*")))
    end
    found = scan(self)
  end
  if found.message then self:refuse(found.line, found.message) end
  if found.kind ~= "statement" and self.dump and self.dump.closing and not self.is_closed then
    local lack = ("it does not end with `%s`"):format(self.dump.closing)
    if found.kind == "last" or not self.may_be_trimmed then
      self:refuse(self.line - 1, "the dump is cut short: " .. lack)
    end
    terminal.report("warning", ("%s may be a dump that was cut short: %s"):format(self.path, lack))
  end
  if found.kind == "nothing" then return nil, self.line end
  local statement = self.buffer:sub(found.from, found.to)
  if statement:find("^[.!]%a") then self:refuse(found.line, "this is a command of a database's shell, not SQL") end
  return statement, found.line
end

---The rows after the COPY that `next` has just given.
---@return fun(): string? next_chunk Chunks need not end where rows do.
function Script:rows()
  local first_line, is_first, is_over = self.line, true, false
  while not self.buffer:find("\n", self.position, true) do
    refill(self)
  end
  -- From here on, the position is at the last byte that was given, so that an end at a chunk's start is seen.
  local rest, line_end = self.buffer:match("^([^\n]*)()", self.position)
  if rest:find("%S") and not rest:find("^%s*%-%-") then
    self:refuse(first_line, "COPY's rows start on the next line")
  end
  self.position = line_end
  return function()
    while not is_over do
      local stop = self.buffer:find(END_OF_ROWS, self.position, true)
      local last = stop or #self.buffer - #END_OF_ROWS
      if stop or last > self.position then
        local chunk = self.buffer:sub(self.position + 1, last)
        self.line = self.line + text_scan.count(chunk, "\n") + (is_first and 1 or 0)
        self.position, is_first, is_over = stop and stop + #END_OF_ROWS - 1 or last, false, stop ~= nil
        return chunk
      end
      if self.ended then self:refuse(first_line, "the file is cut short: no line `\\.` ends the rows of this COPY") end
      refill(self)
    end
  end
end

---@param path string A file or a pipe.
---@param syntax benchbox.Syntax
---@return benchbox.SqlScript
function sql_script.open(path, syntax)
  local stream, message = dump.open(path)
  if not stream then errors.fault("%s", message) end
  local self = { path = path, stream = stream, syntax = syntax, buffer = "", position = 1, line = 1, delimiter = "" }
  refill(setmetatable(self, Script))
  self.dump = dump.of(self.buffer)
  if self.dump and self.dump.refusal then errors.fault("%s: %s", path, self.dump.refusal) end
  return self
end

return sql_script
