---Reads one side of a comparison: a bundle, or a folder of runs, each of which may be in shards.
local exit = require("benchbox.util.exit")
local json = require("benchbox.json")
local profile = require("benchbox.compare.profile")
local reader = require("benchbox.result.read")
local shards = require("benchbox.result.shards")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")

local runs = {}

---@alias benchbox.RunFile { path: string, result: benchbox.Result }

---@param path string
---@return benchbox.RunFile[][] runs The shards that share a --start-at are together.
local function files_by_run(path)
  local found, seen, by_start = {}, {}, {}
  for _, file in ipairs(reader.find({ path })) do
    local result = exit.unless(reader.read(file))
    -- A copy of a run would pass for a repeat that agrees exactly.
    local key = result.run.id .. json.encode(profile.of(result).queries, { compact = true })
    if not seen[key] then
      local start = result.is_shard and (result.config.shard.start_at or "")
      local files = by_start[start] or {}
      found[#found + 1] = not files[1] and files or nil
      files[#files + 1], seen[key] = { path = file, result = result }, true
      if start then by_start[start] = files end
    end
  end
  return found
end

---@param path string
---@param files benchbox.RunFile[]
---@return benchbox.Result? merged Nil unless they are all the shards of one test.
local function merge(path, files)
  -- Read again, as a merge changes what it is given, even one that fails.
  local given = tables.map(files, function(file)
    local result, raw = reader.read(file.path)
    return { path = file.path, result = exit.unless(result, raw), raw = raw }
  end)
  local ok, bundle, warnings = pcall(shards.merge, given)
  if not ok then
    local reason = exit.is(bundle) and tostring(bundle) or "a shard's figures are damaged"
    terminal.report("warning", ("the shards in %s cannot be merged: %s"):format(path, reason))
    return nil
  end
  terminal.report("note", ("%d shards in %s are merged into one run"):format(#files, path))
  for _, warning in ipairs(warnings) do
    terminal.report("warning", warning)
  end
  return reader.normalize(bundle)
end

---Raises if there is none, or one is invalid.
---@param path string
---@return benchbox.Result[]
function runs.read(path)
  local results = {}
  for _, files in ipairs(files_by_run(path)) do
    local merged = files[2] and merge(path, files)
    local own = merged and { merged } or tables.pluck(files, "result")
    tables.append(results, own)
  end
  return results[1] and results or exit.fatal("%s holds no bundle", path)
end

return runs
