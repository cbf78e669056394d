---A query's rows as JSON Lines, which cost the collector nothing while others are timed; and where two sets differ.
local answer = require("benchbox.scenario.answer")
local crypto = require("benchbox.crypto")
local digest = require("benchbox.digest")
local json = require("benchbox.json")
local strings = require("benchbox.util.strings")
local tables = require("benchbox.util.tables")

local kept_rows = {}

local MOST_BYTES <const> = 16 * 1024 * 1024
local MOST_TRIES <const> = 2000000
local LEAST_PLACES <const> = 4
local NEAR_ZERO <const> = 1e-9
local SHOWN_CHARACTERS <const> = 60
local TEXT_TYPES <const> = { "text", "varchar", "nvarchar", "char", "nchar", "bpchar", "character", "string" }
local COMPACT <const> = { compact = true }
local SPECIAL_FLOATS <const> = { inf = math.huge, ["-inf"] = -math.huge, nan = 0 / 0 }

---@class benchbox.KeptRows
---@field count integer
---@field digest string
---@field text? string Nil if the rows were too many to keep.
---@field text_columns? integer[] Those that the platform declared as text, whatever they look like.

---@param types? string[] The platform's names for the columns' types.
---@return integer[]? columns
function kept_rows.text_columns(types)
  local columns = tables.map(
    types or {},
    function(name, column) return tables.find(TEXT_TYPES, tostring(name):lower():match("^%a*")) and column or nil end
  )
  return columns[1] and columns or nil
end

---@param value any
---@return any cell One that JSON holds exactly.
local function pack(value)
  if value ~= value then return { float = "nan" } end
  if value == math.huge or value == -math.huge then return { float = tostring(value) } end
  if type(value) == "string" and not utf8.len(value) then return { hex = crypto.hex(value) } end
  if type(value) == "table" then return select(2, pcall(json.encode, value, COMPACT)) end
  return type(value) == "userdata" and value ~= json.null and pack(tostring(value)) or value
end

---@param cell any
---@return any value
local function unpack_cell(cell)
  if type(cell) ~= "table" then return cell end
  if type(cell.hex) ~= "string" then return SPECIAL_FLOATS[cell.float] end
  return crypto.from_hex(cell.hex) or cell.hex
end

---@return benchbox.RowKeeper
function kept_rows.keeper()
  local lines, bytes = {}, 0
  return {
    add = function(row)
      if bytes > MOST_BYTES then return end
      lines[#lines + 1] = json.encode(json.array(tables.map(row, pack)), COMPACT):gsub("\n?$", "\n", 1)
      bytes = bytes + #lines[#lines]
    end,
    clear = function()
      lines, bytes = {}, 0
    end,
    text = function() return bytes <= MOST_BYTES and table.concat(lines) or nil end,
  }
end

---@param text string
---@return any[][]? rows
---@return integer? faulty The number of a line that is not a row.
function kept_rows.decode(text)
  local rows = {}
  for line in text:gmatch("[^\n]+") do
    local row = json.decode(line)
    if not json.is_array(row) then return nil, #rows + 1 end
    rows[#rows + 1] = tables.map(row, unpack_cell)
  end
  return rows
end

---PostgreSQL writes bytes as \x and hex and pads a CHAR, and SQLite has no booleans.
---@param value any
---@return any
local function plain_value(value)
  if type(value) == "boolean" then return value and 1 or 0 end
  if type(value) ~= "string" then return value end
  local hex = value:match("^\\x([%da-f]*)$")
  value = hex and crypto.from_hex(hex) or value
  return value:sub(-1) == " " and value:gsub("%f[ ] +$", "") or value
end

---@param rows any[][]
---@return any[][]
local function plain_rows(rows)
  return tables.map(rows, function(row) return tables.map(row, plain_value) end)
end

---@param value any
---@return number? number Nil for text that only Lua would take for one, such as the codes 007 and 0x10.
local function number_in(value)
  if type(value) == "string" and (value:find("[^%d.eE+-]") or value:find("^%-?0%d")) then return nil end
  return tonumber(value)
end

---@param value any
---@return integer? places Of a decimal.
local function places_of(value)
  local fraction = type(value) == "string" and value:match("^%-?%d+%.(%d+)$")
  return fraction and #fraction or nil
end

---@param value any
---@return string? digits Of an integer or a short decimal, without the zeros that say nothing.
local function exact_digits(value)
  if math.type(value) == "integer" then return tostring(value) end
  if type(value) ~= "string" then return nil end
  local places = places_of(value)
  if places then return places <= LEAST_PLACES and value:gsub("0+$", ""):gsub("%.$", "") or nil end
  return value:match("^%-?%d+$")
end

---MySQL gives an average to four more places than its terms have, where others give all that they can.
---@param short any
---@param long any
---@return boolean
local function is_rounded(short, long)
  local places = places_of(short) or 0
  return places >= LEAST_PLACES and math.abs(tonumber(short) - tonumber(long)) <= 0.5000001 * 10 ^ -places
end

---@param x any
---@param y any
---@param tolerance? number
---@param is_text? boolean
---@return boolean
local function is_same(x, y, tolerance, is_text)
  if x == y then return true end
  if x == nil or y == nil then return false end
  if is_text and type(x) == "string" and type(y) == "string" and tonumber(x) then return false end
  local a, b = number_in(x), number_in(y)
  -- The digest knows time zones, but is too coarse for numbers.
  if not (a and b) then return digest.row({ x }) == digest.row({ y }) end
  local own, other = exact_digits(x), exact_digits(y)
  -- Sums of money are exact on both sides, however large.
  if not tolerance and own and other then return own == other or a == 0 and b == 0 end
  local is_left_by_cancelling = math.max(math.abs(a), math.abs(b)) < math.min(tolerance or NEAR_ZERO, NEAR_ZERO)
  return is_left_by_cancelling
    or answer.same(x, y, tolerance)
    or is_rounded(x, y)
    or is_rounded(y, x)
    or a ~= a and b ~= b
end

---@alias benchbox.RowRules { tolerance?: number, is_text: table<integer, boolean> }

---@param a any[]
---@param b any[]
---@param rules benchbox.RowRules
---@return integer count Of the columns that differ.
---@return integer? first
local function differing_columns(a, b, rules)
  local count, first = 0, nil
  for column = 1, math.max(#a, #b) do
    if not is_same(a[column], b[column], rules.tolerance, rules.is_text[column]) then
      count, first = count + 1, first or column
    end
  end
  return count, first
end

---Pairs off the rows that their digests bring together.
---@param found any[][]
---@param expected any[][]
---@param rules benchbox.RowRules
---@return integer[] extra The numbers of the rows left in `found`.
---@return integer[] missing Of those left in `expected`.
local function unmatched(found, expected, rules)
  local waiting, is_taken = {}, {}
  for number = #expected, 1, -1 do
    local hash = digest.row(expected[number])
    waiting[hash] = waiting[hash] or {}
    table.insert(waiting[hash], number)
  end
  local extra = tables.map(found, function(row, number)
    local partner = table.remove(waiting[digest.row(row)] or {})
    if not partner or differing_columns(row, expected[partner], rules) > 0 then return number end
    is_taken[partner] = true
  end)
  return extra, tables.map(expected, function(_, number) return not is_taken[number] and number or nil end)
end

---@param rows any[][]
---@param numbers integer[]
local function sort_roughly(rows, numbers)
  local keys = {}
  for _, number in ipairs(numbers) do
    keys[number] = table.concat(
      tables.map(
        rows[number],
        function(value)
          return tonumber(value) and ("%.5g"):format(tonumber(value)) or ("%x"):format(digest.row({ value }))
        end
      ),
      " "
    )
  end
  table.sort(numbers, function(a, b) return keys[a] < keys[b] or keys[a] == keys[b] and a < b end)
end

---Pairs off rows that differ only by rounding. Sorting puts most partners side by side, so the search is short.
---@param found any[][]
---@param expected any[][]
---@param rules benchbox.RowRules
---@return integer[] extra The numbers of the rows left in `found`, in order.
---@return integer[] missing Of those left in `expected`.
local function leftovers(found, expected, rules)
  local extra, pending, candidates = {}, unmatched(found, expected, rules)
  sort_roughly(found, pending)
  sort_roughly(expected, candidates)
  local start, tries = 1, 0
  for _, number in ipairs(pending) do
    local place = start
    while
      candidates[place]
      and tries < MOST_TRIES
      and differing_columns(found[number], expected[candidates[place]], rules) > 0
    do
      place, tries = place + 1, tries + 1
    end
    if candidates[place] and differing_columns(found[number], expected[candidates[place]], rules) == 0 then
      table.move(candidates, start, place - 1, start + 1)
      start = start + 1
    else
      extra[#extra + 1] = number
    end
  end
  local missing = table.move(candidates, start, #candidates, 1, {})
  table.sort(extra)
  table.sort(missing)
  return extra, missing
end

---@param value any
---@return string
local function show(value)
  if value == json.null then return "NULL" end
  if type(value) ~= "string" then return json.encode(pack(value), COMPACT):match("[^\n]*") end
  if not utf8.len(value) then value = "\\x" .. crypto.hex(value) end
  return json.encode(strings.cut(value, SHOWN_CHARACTERS, "..."), COMPACT):match("[^\n]*")
end

---@param rows any[][]
---@param number? integer
---@return string
local function show_row(rows, number)
  if not number then return "no such row" end
  return ("row %d: %s"):format(number, table.concat(tables.map(rows[number], show), ", "))
end

---@class benchbox.RowDifference
---@field summary string Only numbers of rows and columns, so it may be published.
---@field found? string The first row without a match, for the screen alone.
---@field expected? string The one most like it.

---In any order, since SQL leaves that of ties open.
---@param found benchbox.KeptRows
---@param expected benchbox.KeptRows
---@param tolerance? number
---@return benchbox.RowDifference?
function kept_rows.difference(found, expected, tolerance)
  local counts = answer.count_difference(found.count, expected.count)
  if not (found.text and expected.text) then
    local summary = counts
      or found.digest ~= expected.digest and "the digests differ, and the rows are too many to keep"
    return summary and { summary = summary } or nil
  end
  if found.text == expected.text then return nil end
  local own_shown, other_shown = assert(kept_rows.decode(found.text)), assert(kept_rows.decode(expected.text))
  local own, other = plain_rows(own_shown), plain_rows(other_shown)
  local rules = { tolerance = tolerance, is_text = {} }
  for _, columns in pairs({ found.text_columns, expected.text_columns }) do
    for _, column in ipairs(columns) do
      rules.is_text[column] = true
    end
  end
  local extra, missing = leftovers(own, other, rules)
  if not (extra[1] or missing[1]) then return nil end
  local nearest, fewest, column = missing[1], math.huge, nil
  for _, number in ipairs(extra[1] and missing or {}) do
    local count, first = differing_columns(own[extra[1]], other[number], rules)
    if count < fewest then
      nearest, fewest, column = number, count, first
    end
  end
  return {
    summary = counts or ("row %d differs in column %d"):format(extra[1], column),
    found = show_row(own_shown, extra[1]),
    expected = show_row(other_shown, nearest),
  }
end

return kept_rows
