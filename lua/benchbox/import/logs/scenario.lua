---Writes the groups of a mix as a scenario that people can read and edit.
local sql = require("benchbox.sql")
local tables = require("benchbox.util.tables")

local scenario = {}

local LINE_BYTES <const> = 100
local ID_BYTES <const> = 40
local MOST_ARGUMENTS <const> = 8
local TYPES_IN_A_LINE <const> = 12
local TYPE_NAMES <const> = { s = '"sql"', t = '"text"' }
local CLAUSES <const> = { "FROM", "LEFT", "INNER", "WHERE", "GROUP", "HAVING", "ORDER", "UNION", "VALUES", "RETURNING" }

---@param shape string
---@return string verb
---@return string? table_name
local function subject_of(shape)
  local lower = " " .. shape:lower():gsub('["`]', ""):gsub("^/%*%+.-%*/", "")
  -- With every bracket closed, none is searched to the end more than once.
  local verb, outer = lower:match("%a+"), (lower .. (")"):rep(#lower)):gsub("%b()", " ")
  local keyword = verb == "update" and "update"
    or verb == "call" and "call"
    or (verb == "insert" or verb == "merge" or verb == "replace") and "into"
    or "from"
  local pattern = "[ (]" .. keyword .. " ([%a_][%w_.]*)"
  local name = outer:match(pattern) or lower:match(pattern) or lower:match("^ select ([%a_][%w_.]*)%(")
  return verb, name and name:match("%f[%w_]([%w_]+)%.*$")
end

---From a verb and a table's name, and so never from a value.
---@param group benchbox.MixGroup
---@param taken table<string, boolean>
---@return string
local function id_of(group, taken)
  local verb, name
  for _, step in ipairs(group.steps) do
    local step_verb, step_name = subject_of(step.sql)
    if not name and (step_name or not verb) then
      verb, name = step_verb, step_name
    end
  end
  local stem = ((group.transaction and "tx_" or "") .. verb .. (name and "_" .. name or "")):sub(1, ID_BYTES)
  local id, number = stem, 1
  while taken[id] do
    number = number + 1
    id = stem .. "_" .. number
  end
  taken[id] = true
  return id
end

---A Lua literal for any text. A long statement gets a line for each clause, unless a quoted name might be broken.
---@param text string
---@param indent string
---@return string
local function lua_string(text, indent)
  if text:find("%c") or not text:find('["\\]') and #text <= LINE_BYTES then return ("%q"):format(text) end
  local level = ""
  while (text .. "]"):find("]" .. level .. "]", 1, true) do
    level = level .. "="
  end
  local has_spaced_name = text:gsub('"[^" ]*"', ""):gsub("`[^` ]*`", ""):find('["`]')
  if #text > LINE_BYTES and not has_spaced_name then
    text = text:gsub(
      " (%a+)%f[ ]",
      function(word) return tables.find(CLAUSES, word:upper()) and "\n" .. indent .. "  " .. word end
    )
  end
  return ("[%s[%s]%s]"):format(level, text, level)
end

---@param step { sql: string, types: string }
---@param syntax benchbox.Syntax
---@param indent string
---@return string
local function statement_text(step, syntax, indent)
  -- SQL without values is sent as written, so its ?? must be a ? again.
  return lua_string(step.types == "" and sql.fragments(step.sql, syntax)[1] or step.sql, indent)
end

---@param first integer
---@param count integer
---@return string
local function arguments(first, count)
  if count > MOST_ARGUMENTS then return (", table.unpack(row, %d, %d)"):format(first, first + count - 1) end
  local text = ""
  for position = first, first + count - 1 do
    text = ("%s, row[%d]"):format(text, position)
  end
  return text
end

---@param group benchbox.MixGroup
---@param syntax benchbox.Syntax
---@param add fun(format: string, ...: any)
---@param has_values boolean
local function add_transaction(group, syntax, add, has_values)
  local transaction, position, options = assert(group.transaction), 1, {}
  add("      run = function(%s)", has_values and "db, ctx, row" or "db")
  add("        db:transaction(function()")
  for _, step in ipairs(group.steps) do
    add("          db:execute(%s%s)", statement_text(step, syntax, (" "):rep(10)), arguments(position, #step.types))
    position = position + #step.types
  end
  if transaction.rolls_back then add("          return benchbox.rollback") end
  options[#options + 1] = transaction.isolation and ("isolation = %q"):format(transaction.isolation)
  options[#options + 1] = transaction.read_only and "read_only = true"
  add("        end%s)", options[1] and ", { " .. table.concat(options, ", ") .. " }" or "")
  add("      end,")
end

---@param types string
---@return string
local function type_list(types)
  local function names(letters)
    return (letters:gsub(".", function(letter) return " " .. TYPE_NAMES[letter] .. "," end))
  end
  if #types <= MOST_ARGUMENTS then return names(types):sub(1, -2) .. " " end
  local rows = {}
  for first = 1, #types, TYPES_IN_A_LINE do
    rows[#rows + 1] = "\n       " .. names(types:sub(first, first + TYPES_IN_A_LINE - 1))
  end
  return table.concat(rows) .. "\n      "
end

---@param width integer
---@param rows string[]
---@return string
local function values_file(width, rows)
  local names = {}
  for position = 1, width do
    names[position] = "value_" .. position
  end
  return table.concat(names, ",") .. "\n" .. table.concat(rows, "\n") .. (rows[1] and "\n" or "")
end

---@param groups benchbox.MixGroup[]
---@param syntax benchbox.Syntax
---@param remarks string[] Our own words, for the comment at the top.
---@return table<string, string> files Their texts, by path.
---@return string[] ids
function scenario.files(groups, syntax, remarks)
  local files, code, taken, ids = {}, {}, { all = true }, {}
  local function add(format, ...) code[#code + 1] = format:format(...) end
  for _, remark in ipairs(remarks) do
    add("-- %s", remark)
  end
  add("local function values(id, types)")
  add([[  return { file = "values/" .. id .. ".csv", types = types, header = true, delimiter = ",", null = "\\N" }]])
  add("end\n\n---@type benchbox.Scenario\nreturn {")
  add('  load = { connections = 8, duration = "30s" },\n\n  queries = {')
  for index, group in ipairs(groups) do
    local id, types = id_of(group, taken), table.concat(tables.pluck(group.steps, "types"))
    ids[index] = id
    add("    {\n      id = %q,\n      weight = %d,", id, group.count)
    if not group.transaction then add("      sql = %s,", statement_text(group.steps[1], syntax, (" "):rep(6))) end
    if types ~= "" then
      add("      params = values(%q, {%s}),", id, type_list(types))
      files["values/" .. id .. ".csv"] = values_file(#types, group.rows)
    end
    if group.transaction then add_transaction(group, syntax, add, types ~= "") end
    add("    },")
  end
  add("  },\n}\n")
  files["init.lua"] = table.concat(code, "\n")
  return files, ids
end

return scenario
