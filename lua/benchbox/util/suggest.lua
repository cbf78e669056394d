---"Did you mean" for names that a person typed.
local suggest = {}

---Edit distance, with a swap of neighbours counted as one edit.
---@param a string
---@param b string
---@return integer
function suggest.distance(a, b)
  local rows = {}
  for i = 0, #a do
    rows[i] = { [0] = i }
    for j = 1, #b do
      local best = j
      if i > 0 then
        local same = a:byte(i) == b:byte(j)
        best = math.min(rows[i - 1][j] + 1, rows[i][j - 1] + 1, rows[i - 1][j - 1] + (same and 0 or 1))
        local swapped = i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j)
        if swapped then best = math.min(best, rows[i - 2][j - 2] + 1) end
      end
      rows[i][j] = best
    end
  end
  return rows[#a][#b]
end

---@param typed any
---@param names string[]
---@return string? name One that is near enough to have been meant.
function suggest.nearest(typed, names)
  local word = tostring(typed):lower():sub(1, 64)
  local nearest, least = nil, math.max(1, #word // 4) + 1
  for _, name in ipairs(names) do
    local edits = suggest.distance(word, name:lower():sub(1, 64))
    if #word >= 3 and name:find(word, 1, true) == 1 then edits = math.min(edits, 1) end
    if edits < least and edits < #word then
      nearest, least = name, edits
    end
  end
  return nearest
end

---The end of an error message: the nearest name, or else all of them.
---@param typed any
---@param names string[]
---@return string
function suggest.hint(typed, names)
  if #names == 0 then return "there are none" end
  local nearest = suggest.nearest(typed, names)
  if nearest then return ("did you mean '%s'?"):format(nearest) end
  return "choose from " .. table.concat(names, ", ", 1, math.min(#names, 30)) .. (#names > 30 and ", ..." or "")
end

return suggest
