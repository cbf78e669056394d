---Counts a log's work by shape, and keeps an even sample of each one's values, in bounded memory.
local random = require("benchbox.random")
local tables = require("benchbox.util.tables")

local mix = {}

local MOST_SHAPE_BYTES <const> = 24 * 1024 * 1024
local MOST_ROW_BYTES <const> = 40 * 1024 * 1024
local MOST_ROW_BYTES_EACH <const> = 16 * 1024 * 1024
local GROUP_BYTES <const> = 700
local STEP_BYTES <const> = 200
local ROW_BYTES <const> = 56
local NAMED_SAVEPOINTS <const> = { "^([%a ]+ )([%w_]+)$", '^([%a ]+ )("[^"]*")$', "^([%a ]+ )(`[^`]*`)$" }

---Statements, or transactions, of one shape.
---@class benchbox.MixGroup
---@field steps { sql: string, types: string }[]
---@field transaction? { isolation?: string, read_only?: boolean, rolls_back?: boolean }
---@field count integer
---@field rows string[] Lines of CSV.
---@field order integer Of first appearance.
---@field package chance number That an execution's values are among the rows.
---@field package row_bytes integer
---@field package shape_bytes integer

---@class benchbox.Mix
---@field left_out table<string, integer> Statements, by reason.
---@field package groups table<string, benchbox.MixGroup>
---@field package made integer
---@field package shape_bytes integer
---@field package row_bytes integer
---@field package row_bytes_each integer
---@field package random benchbox.Random
local Mix = {}
Mix.__index = Mix

---@return benchbox.Mix
function mix.new()
  return setmetatable({
    groups = {},
    left_out = {},
    made = 0,
    shape_bytes = 0,
    row_bytes = 0,
    row_bytes_each = MOST_ROW_BYTES_EACH,
    random = random.new("import"),
  }, Mix)
end

---@param reason string
---@param count integer
function Mix:leave_out(reason, count)
  if count > 0 then self.left_out[reason] = (self.left_out[reason] or 0) + count end
end

---@return benchbox.MixGroup[] groups The most frequent first.
function Mix:ranked()
  local ranked = {}
  for _, group in pairs(self.groups) do
    ranked[#ranked + 1] = group
  end
  table.sort(ranked, function(a, b) return a.count > b.count or a.count == b.count and a.order < b.order end)
  return ranked
end

---Keeps about half of the rows, and never none.
---@param self benchbox.Mix
---@param group benchbox.MixGroup
local function thin(self, group)
  local kept = tables.map(group.rows, function(row) return self.random:int(0, 1) == 1 and row or nil end)
  kept[1] = kept[1] or group.rows[self.random:int(1, #group.rows)]
  self.row_bytes, group.row_bytes = self.row_bytes - group.row_bytes, 0
  for _, row in ipairs(kept) do
    group.row_bytes = group.row_bytes + #row + ROW_BYTES
  end
  group.rows, group.chance, self.row_bytes = kept, group.chance / 2, self.row_bytes + group.row_bytes
end

---Forgets the rarer half of the shapes.
---@param self benchbox.Mix
local function forget_rare(self)
  local ranked, forgotten = self:ranked(), {}
  for index = #ranked // 2 + 1, #ranked do
    local group = ranked[index]
    forgotten[group] = true
    self.shape_bytes, self.row_bytes = self.shape_bytes - group.shape_bytes, self.row_bytes - group.row_bytes
    self:leave_out("rare", group.count * #group.steps)
  end
  for key, group in pairs(self.groups) do
    if forgotten[group] then self.groups[key] = nil end
  end
end

---@param self benchbox.Mix
local function shrink_samples(self)
  self.row_bytes_each = self.row_bytes_each // 4 * 3
  for _, group in ipairs(self:ranked()) do
    if group.row_bytes > self.row_bytes_each and group.rows[2] then thin(self, group) end
  end
  if self.row_bytes_each < ROW_BYTES then forget_rare(self) end
end

---Frameworks give each savepoint a new name, which would make each transaction a shape of its own.
---@param logged benchbox.LoggedStatement
---@param names table<string, string>
---@return string sql
local function sql_of(logged, names)
  if logged.shape.kind ~= "savepoint" then return logged.shape.sql end
  for _, pattern in ipairs(NAMED_SAVEPOINTS) do
    local words, name = logged.shape.sql:match(pattern)
    if name then
      if not names[name] then
        names[#names + 1] = name
        names[name] = "point_" .. #names
      end
      return words .. names[name]
    end
  end
  return logged.shape.sql
end

---@param work benchbox.LoggedTransaction|benchbox.LoggedStatement[]
---@return string key
local function key_of(work)
  local options = work.options
  if not options then return work[1].types .. " " .. work[1].shape.sql end
  local parts, names = { ("%s %s %s"):format(options.isolation, options.read_only, work.rolls_back) }, {}
  for index, logged in ipairs(work) do
    parts[index + 1] = logged.types .. " " .. sql_of(logged, names)
  end
  return table.concat(parts, "\0")
end

---@param work benchbox.LoggedStatement[]
---@return string? row
local function row_of(work)
  local cells = {}
  for _, logged in ipairs(work) do
    for _, value in ipairs(logged.values) do
      local is_plain = value and (value:find("^[%w.-]+$") and value ~= "NULL" or value:find("^'[%w.-]*'$"))
      cells[#cells + 1] = is_plain and value or value and '"' .. value:gsub('"', '""') .. '"' or "\\N"
    end
  end
  return cells[1] and table.concat(cells, ",")
end

---@param self benchbox.Mix
---@param key string
---@param work benchbox.LoggedTransaction|benchbox.LoggedStatement[]
---@return benchbox.MixGroup
local function add_group(self, key, work)
  if self.shape_bytes > MOST_SHAPE_BYTES then forget_rare(self) end
  local names, bytes = {}, GROUP_BYTES + 2 * #key + STEP_BYTES * #work
  self.made, self.shape_bytes = self.made + 1, self.shape_bytes + bytes
  self.groups[key] = {
    steps = tables.map(work, function(logged) return { sql = sql_of(logged, names), types = logged.types } end),
    transaction = work.options and tables.merge(work.options, { rolls_back = work.rolls_back }),
    count = 0,
    order = self.made,
    rows = {},
    chance = 1,
    row_bytes = 0,
    shape_bytes = bytes,
  }
  return self.groups[key]
end

---@param work benchbox.LoggedTransaction|benchbox.LoggedStatement[] A transaction, or a list of one statement.
---@param count? integer For work that is known only by its count, without values.
function Mix:add(work, count)
  local key = key_of(work)
  local group = self.groups[key] or add_group(self, key, work)
  group.count = group.count + (count or 1)
  local row = not count and (group.chance == 1 or self.random:float(0, 1) < group.chance) and row_of(work)
  if not row then return end
  group.rows[#group.rows + 1] = row
  group.row_bytes, self.row_bytes = group.row_bytes + #row + ROW_BYTES, self.row_bytes + #row + ROW_BYTES
  if group.row_bytes > self.row_bytes_each and group.rows[2] then thin(self, group) end
  while self.row_bytes > MOST_ROW_BYTES do
    shrink_samples(self)
  end
end

return mix
