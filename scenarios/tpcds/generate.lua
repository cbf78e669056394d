---A table's rows, straight from tpcgen-cli.
local process = require("benchbox.process")

local MISSING = "cannot run tpcgen-cli (%s); get it with 'pipx install tpcgen-cli', or give --set data=DIR"

---@param name string
---@param scale number
---@return benchbox.RowSource
return function(name, scale)
  local size = ("%.10g"):format(scale)
  -- Without --compat trino, scale 1 has 75 reasons for a return. The standard's data and its answers have 35.
  local child, problem =
    process.spawn({ "tpcgen-cli", "tpcds", "csv", "-s", size, "-T", name, "--compat", "trino", "--stdout", "--quiet" })
  if not child then error(MISSING:format(problem and problem.message)) end
  local header, failure = child:read_line()
  if not header then error(failure) end
  local columns, rest = {}, ""
  for column in header:gmatch("[^,]+") do
    columns[#columns + 1] = column
  end

  local function next_lines(source)
    while true do
      local bytes, ending = child:read()
      if not bytes then
        assert(ending)
        if ending.class ~= "connection" then error(ending) end
        if child:close() ~= 0 or rest ~= "" then
          error(("tpcgen-cli did not finish %s: %s"):format(name, ending.message))
        end
        return nil
      end
      local cut, count = bytes:match("^.*()\n"), select(2, bytes:gsub("\n", "\n"))
      if cut then
        local lines = rest .. bytes:sub(1, cut)
        rest, source.row_count = bytes:sub(cut + 1), source.row_count + count
        return lines
      end
      rest = rest .. bytes
    end
  end
  return { columns = columns, row_count = 0, next = next_lines, close = function() child:close() end }
end
