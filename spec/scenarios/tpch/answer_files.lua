---Reads answers kept as CSV with a header row, in which NULL is a null and no field holds a quote or a line break.
local null = require("benchbox.system").null

local answer_files = {}

function answer_files.parse(line)
  local row, position = {}, 1
  while position <= #line + 1 do
    local field, after = line:match('^"([^"]*)"()', position)
    if not field then
      field, after = line:match("^([^,]*)()", position)
    end
    row[#row + 1], position = field == "NULL" and null or field, after + 1
  end
  return row
end

function answer_files.read(folder, scale, number)
  local rows = {}
  for line in io.lines(("%s/sf%s/q%02d.csv"):format(folder, scale, number)) do
    rows[#rows + 1] = answer_files.parse((line:gsub("\r$", "")))
  end
  table.remove(rows, 1)
  return rows
end

return answer_files
