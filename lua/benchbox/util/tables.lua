local tables = {}

---@param value any
---@return boolean
function tables.is_list(value)
  if type(value) ~= "table" then return false end
  local count = 0
  for _ in pairs(value) do
    count = count + 1
    if value[count] == nil then return false end
  end
  return true
end

---A shallow copy, in which later tables win. Nil is skipped.
---@param ... table?
---@return table
function tables.merge(...)
  local merged = {}
  for index = 1, select("#", ...) do
    for key, value in pairs(select(index, ...) or {}) do
      merged[key] = value
    end
  end
  return merged
end

---@generic T
---@param list T[]
---@param items T[]
---@return T[] list
function tables.append(list, items) return table.move(items, 1, #items, #list + 1, list) end

---@generic T, U
---@param list T[]
---@param convert fun(item: T, index: integer): U? An item for which it gives nil is left out.
---@return U[]
function tables.map(list, convert)
  local converted = {}
  for index, item in ipairs(list) do
    converted[#converted + 1] = convert(item, index)
  end
  return converted
end

---@param list table[]
---@param key any
---@return any[] values Of the items that have that key.
function tables.pluck(list, key)
  return tables.map(list, function(item) return item[key] end)
end

---@param list any[]?
---@param value any
---@return integer? index
function tables.find(list, value)
  for index, item in ipairs(list or {}) do
    if item == value then return index end
  end
  return nil
end

---@param list any[]
---@param value any Is left out if the list has it, or if it is nil.
function tables.add_once(list, value)
  if not tables.find(list, value) then list[#list + 1] = value end
end

---@param set table
---@return any[]
function tables.sorted_keys(set)
  local names = {}
  for name in pairs(set) do
    names[#names + 1] = name
  end
  table.sort(names, function(a, b) return tostring(a) < tostring(b) end)
  return names
end

---@param text string
---@return string key Sorts q2 before q10.
function tables.natural_key(text)
  return (text:gsub("%d+", function(digits) return ("0"):rep(20 - #digits) .. digits end))
end

---@param list? table[]
---@param key string
---@param convert? fun(item: table): table
---@return table<string, table>
function tables.by(list, key, convert)
  local named = {}
  for _, item in ipairs(list or {}) do
    named[item[key]] = convert and convert(item) or item
  end
  return named
end

return tables
