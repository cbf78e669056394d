---Everything that a person reads goes through here, so that no secret and no stray control code reaches the screen.
local privacy = require("benchbox.privacy")
local strings = require("benchbox.util.strings")
local system = require("benchbox.system")

local terminal = {}

local CODES = { bold = 1, dim = 2, red = 31, green = 32, yellow = 33, cyan = 36 }

---Makes text from a user, a server or a bundle safe to print: no secrets, no control codes, valid UTF-8.
---@param value any
---@return string
function terminal.clean(value)
  local text = privacy.scrub(tostring(value), { spare_words = true })
  if not utf8.len(text) then text = text:gsub("[\128-\255]", "?") end
  return (text:gsub("[\0-\8\11-\31\127]", "?"):gsub("\194[\128-\159]", "?"))
end

---@param value any
---@return string text Clean, with spaces for tabs and line ends.
function terminal.one_line(value) return (terminal.clean(value):gsub("[\t\n]", " ")) end

---@alias benchbox.Style "bold"|"dim"|"red"|"green"|"yellow"|"cyan"
---@alias benchbox.Paint fun(style: benchbox.Style?, text: any): string

---A function that cleans text, and colours it if the stream is a terminal that wants colour.
---@param stream "stdout"|"stderr"
---@return benchbox.Paint
function terminal.painter(stream)
  local coloured = system.terminal_width(stream) and (os.getenv("NO_COLOR") or "") == "" and os.getenv("TERM") ~= "dumb"
  return function(style, text)
    text = terminal.clean(text)
    return coloured and style and ("\27[%dm%s\27[0m"):format(CODES[style], text) or text
  end
end

---@alias benchbox.Cell string|{ [1]: string, style: benchbox.Style?, shade: (integer|"best")? }

---Lays rows out in columns.
---@param rows benchbox.Cell[][]
---@param alignment string "l" or "r" for each column.
---@param paint benchbox.Paint
---@return string[] lines
function terminal.columns(rows, alignment, paint)
  local widths, lines = {}, {}
  local function text_of(cell) return terminal.one_line(type(cell) == "table" and cell[1] or cell) end
  for _, row in ipairs(rows) do
    for column, cell in ipairs(row) do
      widths[column] = math.max(widths[column] or 0, utf8.len(text_of(cell)) or 0)
    end
  end
  for index, row in ipairs(rows) do
    local parts = {}
    for column, cell in ipairs(row) do
      local text = text_of(cell)
      local padding = (" "):rep(widths[column] - utf8.len(text))
      if text ~= "" then text = paint(type(cell) == "table" and cell.style or nil, text) end
      parts[column] = alignment:sub(column, column) == "r" and padding .. text or text .. padding
    end
    lines[index] = table.concat(parts, "  "):gsub(" +$", "")
  end
  return lines
end

local status_shown, has_more_lines = false, false

---@return boolean
function terminal.can_redraw() return system.terminal_width("stderr") ~= nil and os.getenv("TERM") ~= "dumb" end

---Redraws the line of progress on a terminal. Without text, clears it.
---@param text? string
---@param below? string[] Further lines. The cursor is left above them, so that a redraw erases nothing that was printed.
function terminal.status(text, below)
  if not (terminal.can_redraw() and (text or status_shown)) then return end
  local width = system.terminal_width("stderr") --[[@as integer]]
  local function fitted(line) return strings.cut(terminal.one_line(line), width - 1) .. "\27[K" end
  local drawing = "\r" .. fitted(text or "")
  for _, line in ipairs(below or {}) do
    drawing = drawing .. "\n" .. fitted(line)
  end
  io.stderr:write(
    drawing .. ((below or has_more_lines) and "\27[J" or "") .. (below and ("\27[%dA\r"):format(#below) or "")
  )
  status_shown, has_more_lines = text ~= nil, below ~= nil
end

---Clears the progress before a script prints. On a worker's thread, that is the table that another thread has drawn.
function terminal.make_room()
  terminal.status()
  if terminal.can_redraw() then io.stderr:write("\27[J") end
end

---Writes a line to standard error, after a label such as "error" or "warning".
---@param label "error"|"warning"|"note"
---@param message any
function terminal.report(label, message)
  local paint = terminal.painter("stderr")
  terminal.status()
  local style = ({ error = "red", warning = "yellow", note = "dim" })[label]
  io.stderr:write(paint(style, label .. ":"), " ", paint(nil, privacy.scrub(tostring(message))), "\n")
end

---@param question string
---@return boolean? agreed Nil when there is nobody to ask.
function terminal.confirm(question)
  if not system.terminal_width("stdin") then return nil end
  terminal.status()
  io.stderr:write(terminal.clean(question), " [y/N] ")
  return (io.stdin:read() or ""):lower():find("^%s*y") ~= nil
end

return terminal
