---Checks results against the kit's answer sets. Those are print-outs from several databases' shells, whose columns do
---not line up, so a row is read as a list of words, and the values that were found say where each column ends.
local suite = require("_suite")

local answer_sets = {}

local HAS_TWO_PARTS = { [14] = true, [23] = true, [24] = true, [39] = true }
local PARTS = { a = 1, b = 2, _1 = 1, _2 = 2 }
local NULL_MARKS = { NULL = true, ["[NULL]"] = true, ["%"] = true, ["-"] = true }
local REMARKS = {
  "^%s*$",
  "^%s*%d+ r[%a()]+ selected%.%s*$",
  "^%s*%(%d+ rows?%f[%A]",
  "^%-+ OUTPUT",
  "^Advanced Analytics and Real",
  "^Copyright %(c%)",
  "^Elapsed:",
  "^INSERT 0 %d",
  "^select ",
  "^SQL[*>]",
  "^Warning:",
  "^With the Partitioning",
}
---Some shells print eight digits.
local RELATIVE_ERROR <const> = 1e-7

---@alias benchbox.tpcds.Printed string[][] The words of each row.

---@param text string
---@return string[]
local function words_of(text)
  local words = {}
  for word in text:gmatch("[^%s|]+") do
    words[#words + 1] = word
  end
  return words
end

---@param line? string
---@return boolean
local function is_ruler(line)
  return line ~= nil and line:find("^%s*%-[-|+%s]*$") ~= nil and line:find("--", 1, true) ~= nil
end

---@param text string
---@return string[] lines Without remarks, in UTF-8.
local function lines_of(text)
  if not utf8.len(text) then text = text:gsub("[\128-\255]", function(byte) return utf8.char(byte:byte()) end) end
  local lines = {}
  for line in text:gmatch("[^\r\n]+") do
    local is_remark = false
    for _, pattern in ipairs(REMARKS) do
      is_remark = is_remark or line:find(pattern) ~= nil
    end
    lines[#lines + 1] = not is_remark and line or nil
  end
  return lines
end

---@param text string
---@param has_two_parts? boolean Otherwise a second heading only starts a new page.
---@return benchbox.tpcds.Printed[]
function answer_sets.read(text, has_two_parts)
  local lines, results, at, height = lines_of(text), {}, 1, 1
  while lines[at] do
    if at == 1 or lines[at] == lines[1] or is_ruler(lines[at + 1]) then
      if has_two_parts or at == 1 then results[#results + 1] = {} end
      height, at = 1, at + (is_ruler(lines[at + 1]) and 2 or 1)
      while is_ruler(lines[at + 1]) do -- The heading was wrapped, and so is each row.
        height, at = height + 1, at + 2
      end
    else
      table.insert(results[#results], words_of(table.concat(lines, " ", at, math.min(at + height - 1, #lines))))
      at = at + height
    end
  end
  return results
end

---A whole number is exact. Another may be rounded or cut off at its last printed digit, or at cents.
---@param found number
---@param word? string
---@return boolean
local function is_near(found, word)
  local printed = word and tonumber(word)
  if not (word and printed) or math.type(found) == "integer" then return found == printed end
  local unit = 10 ^ -math.max(#(word:match("%.(%d*)") or ""), 2)
  return math.abs(found - printed) < math.max(0.999 * unit, RELATIVE_ERROR * math.abs(printed))
end

---@param value any
---@param words string[]
---@param at integer
---@return integer? after Nil if the words there are not that value.
local function pass(value, words, at)
  if value == benchbox.null then return NULL_MARKS[words[at]] and at + 1 or at end
  local number = tonumber(value)
  if number and is_near(number, words[at]) then return at + 1 end
  for _, word in ipairs(words_of(tostring(value))) do
    if words[at] ~= word then return nil end
    at = at + 1
  end
  return at
end

---@param row any[]
---@param words string[]
---@return boolean
local function is_row(row, words)
  local at = 1 ---@type integer?
  for _, value in ipairs(row) do
    at = at and pass(value, words, at)
  end
  return at == #words + 1
end

---The order is not checked, as the queries leave ties.
---@param rows any[][]
---@param printed benchbox.tpcds.Printed
---@return string? difference
---@return integer matched How many rows came before it.
function answer_sets.difference(rows, printed)
  if #rows ~= #printed then return ("expected %d rows, got %d"):format(#printed, #rows), -1 end
  local left = table.move(printed, 1, #printed, 1, {})
  for index, row in ipairs(rows) do
    local place = 1
    while left[place] and not is_row(row, left[place]) do
      place = place + 1
    end
    if not left[place] then
      return ("row %d is not in the answer set, whose next is: %s"):format(index, table.concat(left[1], " ")), index - 1
    end
    table.remove(left, place)
  end
  return nil, #rows
end

---Either placing of NULLs is right. So is either part of a query that has two, unless the id says which it is.
---@param folder string
---@param id string Such as 07, query14_2 or q14b.
---@return benchbox.Expectation
function answer_sets.expectation(folder, id)
  local digits, suffix = id:match("^%D*(%d+)(.*)")
  local number = tonumber(digits or "")
  local paths = number and suite.files(("%s%d[._]*ans"):format(suite.within(folder), number)) or {}
  if not paths[1] then error(("%s has no answer set for the query %s"):format(folder, id)) end
  local part = HAS_TWO_PARTS[number] and PARTS[suffix]
  local function check(rows)
    local nearest, most = "its answer set holds no result", -math.huge
    for _, path in ipairs(paths) do
      local file <close> = assert(io.open(path, "rb"))
      for index, printed in ipairs(answer_sets.read(file:read("a"), HAS_TWO_PARTS[number])) do
        if index == (part or index) then
          local difference, matched = answer_sets.difference(rows, printed)
          if not difference then return true end
          if matched > most then
            nearest, most = ("%s: %s"):format(path:match("[^/]*$"), difference), matched
          end
        end
      end
    end
    return false, nearest
  end
  return { check = check }
end

return answer_sets
