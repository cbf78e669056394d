---A file with a JSON object on each line, as a row source of load CSV.
local cells = require("benchbox.input.csv.cells")
local column_names = require("benchbox.input.column_names")
local json = require("benchbox.json")
local json_stream = require("benchbox.json_stream")
local tables = require("benchbox.util.tables")
local text = require("benchbox.input.text")

local json_lines = {}

local HEAD_BYTES <const> = 1024 * 1024
local LINE_LIMIT_MIB <const> = 16
local EXACT <const> = { numbers_as_text = true, as_members = true }

---@param line string
---@return any[]? members Keys and values in turn. Fractions, objects and arrays are text, so that no digit is lost.
---@return string? fault
local function decode(line)
  if not line:find("^%s*{") then return nil, "this line is not a JSON object; JSON Lines has one on each line" end
  local reader <close> = json_stream.reader("", nil, EXACT)
  reader:feed(line)
  local members, fault = reader:finish()
  return members, not members and ("this line is not a whole JSON object (%s)"):format(fault) or nil
end

---@param value string|integer|boolean
---@param column benchbox.TableColumn
---@return string cell As in a CSV file.
local function cell_of(value, column)
  if type(value) == "string" then return '"' .. value:gsub('"', '""') .. '"' end
  if type(value) == "boolean" and column.kind == "integer" then return value and "1" or "0" end
  return tostring(value)
end

---@param head string
---@param table_columns benchbox.TableColumn[]
---@param options benchbox.DataOptions
---@return benchbox.TableColumn[] columns Those that are filled. The others get their defaults.
---@return string? fault
local function choose_columns(head, table_columns, options)
  local find, named = column_names.finder(table_columns), {}
  for _, name in ipairs(options.columns or {}) do
    if not find(name) then return {}, column_names.unknown(name, table_columns) end
    named[find(name)] = true
  end
  for line in (options.columns and "" or head):gmatch("[^\n]+") do
    local members = decode(line) or {}
    for index = 1, #members, 2 do
      named[find(members[index]) or members[index]] = true
    end
  end
  local columns = tables.map(table_columns, function(column) return named[column] and column end)
  return columns[1] and columns or table_columns
end

---@param columns benchbox.TableColumn[]
---@param table_columns benchbox.TableColumn[]
---@param options benchbox.DataOptions
---@return fun(line: string): string?, string? convert Gives a line of load CSV, or nil and what is wrong.
local function line_converter(columns, table_columns, options)
  local find, readers, positions = column_names.finder(table_columns), {}, {}
  local as_written = { null = false, date_order = options.date_order }
  for position, column in ipairs(columns) do
    readers[position], positions[column] = cells.column_reader(column, as_written, {}), position
  end
  local position_of = setmetatable({}, {
    __index = function(known, key)
      known[key] = positions[find(key) or false]
      return rawget(known, key)
    end,
  })
  return function(line)
    local members, fault = decode(line)
    if not members then return nil, fault end
    local fields = {}
    for index = 1, #members, 2 do
      local key, value = members[index], members[index + 1]
      local position = position_of[key]
      if position and fields[position] then
        return nil, ("two keys name the column %s"):format(columns[position].name)
      end
      if position and value == json.null then
        fields[position] = ""
      elseif position then
        local cell = cell_of(value, columns[position])
        if cell:find("\0", 1, true) then return nil, "a value holds a NUL" end
        fields[position], fault = readers[position](cell)
        if not fields[position] then
          return nil, ("%s in the column %s %s"):format(cells.show(cell), columns[position].name, fault)
        end
      elseif not options.columns then
        fault = find(key) and ("no line in the first MiB has the key %s"):format(cells.show(key))
        return nil, (fault or column_names.unknown(key, table_columns)) .. " (columns = { ... } names the keys to load)"
      end
    end
    for position = 1, #columns do
      fields[position] = fields[position] or ""
    end
    return table.concat(fields, ",") .. "\n"
  end
end

---@param path string
---@param table_columns benchbox.TableColumn[]
---@param options benchbox.DataOptions
---@return benchbox.FileSource?
---@return string? message
function json_lines.open(path, table_columns, options)
  local stream, unread = text.open(path, "JSON Lines file", { is_data = true, encoding = options.encoding })
  if not stream then return nil, unread end
  local head, message = stream:read_head(HEAD_BYTES)
  local columns, unknown = choose_columns(head or "", table_columns, options)
  if not head or unknown then
    stream:close()
    return nil, unknown or tostring(message)
  end
  local convert, line_number = line_converter(columns, table_columns, options), 0
  local unfinished = head ---@type string?
  local source = { columns = tables.map(columns, function(column) return column.name end), row_count = 0 }

  function source.close() stream:close() end

  function source.next()
    local rows = {}
    while unfinished and not rows[1] do
      local chunk, fault = stream:read()
      if fault then error(fault, 0) end
      local lines, at = unfinished .. (chunk or "\n"), 1
      for after in function() return lines:find("\n", at, true) end do
        local line = lines:sub(at, after - 1)
        line_number, at = line_number + 1, after + 1
        if line:find("%S") then
          rows[#rows + 1], fault = convert(line)
        end
        if fault then error(("%s:%d: %s"):format(path, line_number, fault), 0) end
      end
      if #lines - at > LINE_LIMIT_MIB << 20 then
        error(("%s:%d: this line is larger than the limit of %d MiB"):format(path, line_number + 1, LINE_LIMIT_MIB), 0)
      end
      unfinished = chunk and lines:sub(at)
    end
    source.row_count = source.row_count + #rows
    return rows[1] and table.concat(rows)
  end

  return source
end

return json_lines
