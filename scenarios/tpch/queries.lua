---TPC-H's 22 queries, in one text that every platform accepts. Dates and bounds are worked out here, because the
---platforms disagree on intervals, and some add 0.06 and 0.01 in floating point.
local templates = require("query_texts")

local queries = {}

---@class benchbox.tpch.Dialect
---@field table fun(name: string): string The qualified name, with no alias.
---@field date fun(iso: string): string A date literal.
---@field year fun(expression: string): string The year of a date, as a number.
---@field wide? fun(expression: string): string Widens a decimal, where avg and division keep their input's scale.

local DECEMBER_1998 = 912470400

---@param iso string
---@param months integer
---@return string
local function add_months(iso, months)
  local year, month, day = iso:match("^(%d+)-(%d+)-(%d+)$")
  local total = year * 12 + month - 1 + months
  return ("%04d-%02d-%s"):format(total // 12, total % 12 + 1, day)
end

---@type table<string, fun(parameters: benchbox.tpch.Parameters): string>
local DERIVED = {
  cutoff = function(p) return tostring(os.date("!%Y-%m-%d", DECEMBER_1998 - p.delta * 86400)) end,
  month_later = function(p) return add_months(p.date, 1) end,
  quarter_later = function(p) return add_months(p.date, 3) end,
  year_later = function(p) return add_months(p.date, 12) end,
  discount_low = function(p) return ("%.2f"):format(p.discount - 0.01) end,
  discount_high = function(p) return ("%.2f"):format(p.discount + 0.01) end,
  size_list = function(p) return table.concat(p.sizes, ", ") end,
  code_list = function(p) return "'" .. table.concat(p.codes, "', '") .. "'" end,
}

---@param number integer From 1 to 22.
---@param parameters benchbox.tpch.Parameters From benchbox.tpch.parameters.
---@param dialect benchbox.tpch.Dialect
---@return string
function queries.sql(number, parameters, dialect)
  local template = templates[number] or error(("TPC-H has no query %s"):format(number), 2)
  local calls = { date = dialect.date, year = dialect.year, wide = dialect.wide or tostring }
  local text = template:gsub("{([%w_]+)}", function(name)
    if DERIVED[name] then return DERIVED[name](parameters) end
    return parameters[name] or error(("TPC-H query %d needs the parameter '%s'"):format(number, name), 0)
  end)
  text = text:gsub("@(%a+)(%b())", function(name, argument) return calls[name](argument:sub(2, -2)) end)
  return (text:gsub("@(%a+)", dialect.table))
end

return queries
