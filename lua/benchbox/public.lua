---The modules that scenarios and adapters may require. Every name here keeps resolving in every later release.

---By name: the module that stands behind it, or true where that has the same name.
---@type table<string, string|true>
local PUBLIC = {
  ["benchbox"] = true,
  ["benchbox.bulk"] = "benchbox.db.bulk",
  ["benchbox.clock"] = true,
  ["benchbox.connection"] = true,
  ["benchbox.crypto"] = true,
  ["benchbox.csv"] = true,
  ["benchbox.datagen"] = true,
  ["benchbox.dataset"] = "benchbox.db.dataset",
  ["benchbox.errors"] = "benchbox.util.errors",
  ["benchbox.fs"] = true,
  ["benchbox.gzip"] = true,
  ["benchbox.histogram"] = true,
  ["benchbox.http"] = true,
  ["benchbox.imds"] = true,
  ["benchbox.json"] = true,
  ["benchbox.json_stream"] = true,
  ["benchbox.platform.dialect"] = true,
  ["benchbox.privacy"] = true,
  ["benchbox.process"] = true,
  ["benchbox.random"] = true,
  ["benchbox.service"] = true,
  ["benchbox.sql"] = true,
  ["benchbox.statistics"] = "benchbox.util.statistics",
  ["benchbox.url"] = true,
  ["cjson"] = true,
}

for name, module in pairs(PUBLIC) do
  if type(module) == "string" then package.preload[name] = function() return require(module) end end
end

-- The readers of text are written in Lua, over the C module that they join.
local open_native_fs = package.preload["benchbox.fs"]
package.preload["benchbox.fs"] = function()
  local fs = open_native_fs()
  function fs.read_text(path, options) return require("benchbox.input.text").read(path, options) end
  function fs.read_ini(path, what) return require("benchbox.input.ini").read(path, { what = what, foreign = true }) end
  return fs
end

-- Users' copies of 0.1.0's tpch.lua require its parts under these names.
for _, part in ipairs({ "answers", "parameters", "queries", "schema" }) do
  package.preload["benchbox.tpch." .. part] = function()
    return require("benchbox.input.script").built_in_part("scenarios/tpch", part)
  end
end

return PUBLIC
