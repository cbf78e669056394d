---Checks the results of TPC-H's queries, run with the validation parameters.
local fingerprint = require("fingerprint")
---@module "scenarios.tpch.figures"
local known_figures = require("figures")
local shapes = require("result_shapes")

local answers = {}

---@class benchbox.tpch.Expectation
---@field rows integer
---@field check fun(rows: any[][]): boolean, string? False comes with the reason.

---@param figure benchbox.tpch.Figure
---@return string
local function total(figure) return type(figure) == "table" and ("%.15g"):format(figure[1]) or "NULL" end

---@param number integer
---@param scale number
---@return benchbox.tpch.Expectation? expectation Nil at scales other than 0.01, 0.1 and 1.
function answers.expectation(number, scale)
  local shape = shapes[number] or error(("TPC-H has no query %s"):format(number), 2)
  local known = known_figures[scale] and known_figures[scale][number]
  if not known then return nil end

  local function check(rows)
    if #rows ~= known.rows then return false, ("expected %d rows, got %d"):format(known.rows, #rows) end
    local figures, reason = fingerprint.take(rows, shape)
    if not figures then return false, reason end
    for index, column in ipairs(shape.columns) do
      if not fingerprint.agrees(figures[index], known[index]) then
        reason = ("%s differs from the known answer"):format(column.name)
        if column.kind ~= "real" then return false, reason end
        return false, ("%s (expected a total of %s, got %s)"):format(reason, total(known[index]), total(figures[index]))
      end
    end
    return true
  end
  return { rows = known.rows, check = check }
end

return answers
