---Values that are pieces of SQL, such as `'abc'` or `1, 2, 3`. They are written into a statement, and not bound.
local sql_text = {}

local SqlText = { __tostring = function(self) return self[1] end }

---@param text string
---@return table value
function sql_text.new(text) return setmetatable({ text }, SqlText) end

---@param parameters benchbox.Parameters
---@return boolean
function sql_text.is_among(parameters)
  for position = 1, parameters.n do
    if getmetatable(parameters[position]) == SqlText then return true end
  end
  return false
end

---@param fragments string[] The text round each `?`.
---@param parameters benchbox.Parameters
---@return string[] fragments
---@return benchbox.Parameters parameters Those that are still to be bound.
function sql_text.write_in(fragments, parameters)
  local joined, bound, pieces = {}, { n = 0 }, { fragments[1] }
  for position = 1, parameters.n do
    local value = parameters[position]
    if getmetatable(value) == SqlText then
      -- Two minus signs would start a comment.
      pieces[#pieces + 1] = value[1]:byte() == 45 and fragments[position]:byte(-1) == 45 and " " .. value[1] or value[1]
    else
      bound.n = bound.n + 1
      joined[bound.n], bound[bound.n], pieces = table.concat(pieces), value, {}
    end
    pieces[#pieces + 1] = fragments[position + 1]
  end
  joined[bound.n + 1] = table.concat(pieces)
  return joined, bound
end

return sql_text
