-- Prints scenarios/tpch/figures.lua from a folder of answers (sf0.01/q01.csv to sf1/q22.csv).
-- Usage: build/spec-host spec/scenarios/tpch/derive_figures.lua FOLDER | stylua -
local part = require("benchbox.input.script").built_in_part
local answer_files = require("spec.scenarios.tpch.answer_files")
local fingerprint = part("scenarios/tpch", "fingerprint")
local shapes = part("scenarios/tpch", "result_shapes")

print("---Fingerprints of the right answers, by scale and query. Written by spec/scenarios/tpch/derive_figures.lua.")
print("---@type table<number, { rows: integer, [integer]: benchbox.tpch.Figure }[]>\nreturn {")
for _, scale in ipairs({ 0.01, 0.1, 1 }) do
  print(("[%s] = {"):format(scale))
  for number, shape in ipairs(shapes) do
    local rows = answer_files.read(arg[1], scale, number)
    local figures = assert(fingerprint.take(rows, shape))
    for index, figure in ipairs(figures) do
      figures[index] = figure[1] and ("{ %.15g, %.15g }"):format(figure[1], figure[2]) or ("%q"):format(figure)
    end
    print(("[%d] = { rows = %d, %s },"):format(number, #rows, table.concat(figures, ", ")))
  end
  print("},")
end
print("}")
