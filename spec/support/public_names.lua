---What the public modules hold, as the running program has it.
local tables = require("benchbox.util.tables")

---By module, the names in it. Of cjson, which is not ours, only these are promised.
local names = { cjson = { "decode", "encode", "null" } }
for module in pairs(require("benchbox.public")) do
  names[module] = names[module] or tables.sorted_keys(require(module))
end

return names
