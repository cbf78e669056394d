---One statement on its way: its clock, its polls and its rows.
local cells = require("benchbox.service.cells")
local clock = require("benchbox.clock")
local errors = require("benchbox.util.errors")
local json = require("benchbox.json")
local json_stream = require("benchbox.json_stream")

local statement = {}

local null = json.null

local PAUSE_SHARE <const> = 0.02
local SHORTEST_PAUSE_SECONDS <const> = 0.002
local LONGEST_PAUSE_SECONDS <const> = 5
local HEAD_BYTES <const> = 4 << 20
local TAIL_BYTES <const> = 32 << 10
local HELD_BYTES <const> = 128 << 20

---Where a reply keeps its rows. It may have none.
---@class benchbox.RowLayout
---@field path string The keys that lead to their array, such as "result.data_array". Empty for the top level.
---@field columns? fun(document: table): benchbox.Column[]? Asked until it gives some: first of the part before the rows, then of the whole.
---@field cells? fun(element: any): any[] Where a row is not an array of cells. NULL is benchbox.null.
---@field skip? integer Leading elements that are not rows.
---@field numbers_as_text? boolean Keeps the digits of every number with a fraction, in the whole document.

---@class benchbox.Statement
---@field connection benchbox.ServiceConnection
---@field row_count integer Of the rows streamed. Set it to the rows changed, after a write.
---@field server_ms? number Set it, if the server tells.
---@field cancel? function|false Stops it, under a short limit, if we give up on it. False while there is nothing to stop.
---@field columns? benchbox.Column[] Set it before the rows, unless their layout finds them.
---@field on_row? fun(row: any[]) Nil when rows are only counted.
---@field in_on_row? boolean
---@field package readers? function[]
---@field retries integer Add 1 if it was held back in place of being refused and sent again.
---@field package polls integer
---@field package start_ns? integer
---@field package end_ns? integer
local Statement = {}
Statement.__index = Statement

---@param connection benchbox.ServiceConnection
---@param on_row? fun(row: any[])
---@return benchbox.Statement
function statement.new(connection, on_row)
  return setmetatable({ connection = connection, on_row = on_row, row_count = 0, retries = 0, polls = 0 }, Statement)
end

---Sleeps between polls, for a fiftieth of the wait so far. Raises at the deadline.
---@param since_ns integer When the wait began.
function statement.pause(since_ns)
  local share = (clock.now_ns() - since_ns) / 1e9 * PAUSE_SHARE
  assert(clock.sleep(math.min(math.max(share, SHORTEST_PAUSE_SECONDS), LONGEST_PAUSE_SECONDS)))
end

---@param self benchbox.Statement
---@param layout benchbox.RowLayout
---@param element any
local function deliver(self, layout, element)
  local given = type(element) == "table" and layout.cells and layout.cells(element) or element
  self.readers = self.readers or cells.readers(self.columns or {})
  if type(given) ~= "table" or #given ~= #self.readers then
    errors.raise("other", "the server sent a row that does not match its columns")
  end
  local row = {}
  for index, read in ipairs(self.readers) do
    local cell = given[index]
    row[index] = (cell == null or cell == nil) and null or read(cell)
  end
  self.in_on_row = true
  self.on_row(row)
  self.in_on_row = false
end

---One reply's rows. They are handed on as they arrive, or held until the end if their columns come after them.
---@class (private) benchbox.RowPage: benchbox.Sink
---@field statement benchbox.Statement
---@field layout benchbox.RowLayout
---@field reader benchbox.JsonReader
---@field head? string The text so far, while the columns are sought.
---@field tail string
---@field bytes integer
---@field seen integer
---@field held any[]
local Page = {}
Page.__index = Page

---@param document any
function Page:find_columns(document)
  local owner, find = self.statement, self.layout.columns
  if not owner.columns and find and type(document) == "table" then owner.columns = find(document) end
end

---@param head string
---@param path string
---@return any document What comes before the rows, if its brackets can be closed.
local function before_rows(head, path)
  local _, last = head:find('"' .. path:match("[^.]*$"):gsub("%p", "%%%0") .. '"%s*:%s*%[')
  return last and json.decode(head:sub(1, last) .. "]" .. path:gsub("[^.]+%.?", "}"))
end

---@param element any
function Page:take(element)
  self.seen = self.seen + 1
  if self.head then self:find_columns(before_rows(self.head, self.layout.path)) end
  self.head = nil
  if self.seen <= (self.layout.skip or 0) then return end
  if self.statement.columns then
    self.spent = true
    return deliver(self.statement, self.layout, element)
  end
  if self.bytes > HELD_BYTES then errors.raise("resource", "the server sent too many rows before their columns") end
  self.held[#self.held + 1] = element
end

---@param chunk string
function Page:feed(chunk)
  self.bytes = self.bytes + #chunk
  self.head = self.head and #self.head < HEAD_BYTES and self.head .. chunk or nil
  self.tail = #chunk >= TAIL_BYTES and chunk or self.tail:sub(-TAIL_BYTES) .. chunk
  self.reader:feed(chunk)
end

---@param reply benchbox.Reply
function Page:finish(reply)
  local document, count = self.reader:finish()
  reply.body = self.tail
  if type(document) == "table" then
    reply.json, reply.count = document, math.max(count - (self.layout.skip or 0), 0)
  end
end

---Counts the rows of a reply that proved good.
---@param reply benchbox.Reply
function Page:accept(reply)
  self:find_columns(reply.json)
  for _, element in ipairs(self.held) do
    deliver(self.statement, self.layout, element)
  end
  self.statement.row_count = self.statement.row_count + (reply.count or 0)
end

---@param owner benchbox.Statement
---@param layout benchbox.RowLayout
---@return benchbox.RowPage
local function new_page(owner, layout)
  local page = setmetatable({ statement = owner, layout = layout, tail = "", bytes = 0, seen = 0, held = {} }, Page)
  page.head = owner.on_row and not owner.columns and "" or nil
  local take = owner.on_row and function(element) page:take(element) end
  page.reader = json_stream.reader(layout.path, take, { numbers_as_text = layout.numbers_as_text })
  return page
end

---A timed request: the clock runs from the start of the first to the last byte of the last. Raises its failure.
---@param request benchbox.Request
---@return benchbox.Reply
function Statement:request(request)
  local channel, page = self.connection.channel, nil
  if not self.start_ns then
    channel:refresh()
    self.start_ns = clock.now_ns()
  end
  local reply = channel:send(request, request.rows and function()
    page = new_page(self, request.rows)
    return page
  end)
  self.retries, self.end_ns = self.retries + reply.retries, reply.end_ns
  if page then page:accept(reply) end
  return reply
end

---Forgets an attempt that gave no rows, so that the clock times only the next. The sample counts as retried.
function Statement:restart()
  self.start_ns, self.end_ns, self.polls, self.retries = nil, nil, 0, self.retries + 1
end

---A long poll: a request that the server holds until it has news.
---@param request benchbox.Request
---@return benchbox.Reply
function Statement:follow(request)
  self.polls = self.polls + 1
  return self:request(request)
end

---A short poll: a request that the server answers at once, so it follows a pause.
---@param request benchbox.Request
---@return benchbox.Reply
function Statement:poll(request)
  statement.pause(self.start_ns or clock.now_ns())
  return self:follow(request)
end

---Takes rows from JSON that is already here, such as a reply that had to be unpacked first.
---@param text string
---@param layout benchbox.RowLayout
function Statement:read(text, layout)
  local page, reply = new_page(self, layout), {}
  page:feed(text)
  page:finish(reply)
  if not reply.json then errors.raise("connection", "the server's rows are not a whole JSON document") end
  page:accept(reply)
end

---@return integer row_count
---@return integer elapsed_ns
---@return benchbox.Details details
function Statement:result()
  local details = { server_ms = self.server_ms, columns = {}, types = {} }
  details.retries, details.polls = self.retries > 0 and self.retries or nil, self.polls > 0 and self.polls or nil
  for index, column in ipairs(self.columns or {}) do
    details.columns[index], details.types[index] = column.name, column.type
  end
  return self.row_count, self.end_ns and self.end_ns - self.start_ns or 0, details
end

return statement
