---Where bundles go.
local assemble = require("benchbox.result.assemble")
local exit = require("benchbox.util.exit")
local fs = require("benchbox.fs")
local gate = require("benchbox.bundle")
local reader = require("benchbox.result.read")
local strings = require("benchbox.util.strings")
local tables = require("benchbox.util.tables")

local output = {}

---@param destination string
---@return boolean
local function is_folder(destination)
  local facts = fs.stat(destination)
  if facts then return facts.kind == "directory" end
  return destination ~= "-" and not destination:find("[^/]%.%w+$")
end

---Upstream's name for it.
---@param bundle table
---@return string
local function file_name(bundle)
  local date, time = bundle.run.timestamp:match("^([%d-]+)T([%d:]+)")
  return ("%s_sf%s_%s_%s_%s_%s_%s.json"):format(
    strings.cut(bundle.benchmark.id, 40),
    ("%.9f"):format(bundle.benchmark.scale_factor):gsub("%.?0*$", ""):gsub("%.", ""),
    assemble.slug(bundle.platform.name),
    bundle.config.mode == "dataframe" and "df" or "sql",
    date:gsub("-", ""),
    time:gsub(":", ""),
    bundle.run.id
  )
end

---@param destination string A file.
---@param suffix? string
---@return string
function output.with_suffix(destination, suffix)
  local facts = fs.stat(destination)
  if not suffix or destination == "-" or facts and facts.kind == "other" then return destination end
  local stem, extension = destination:match("^(.*[^/])(%.%w+)$")
  return (stem or destination) .. "-" .. assemble.slug(suffix) .. (extension or "")
end

---Names that differ only in case or punctuation would share a file, so each of those gets its position too.
---@param names string[]
---@return string[] suffixes
function output.distinct(names)
  local slugs, suffixes, uses = tables.map(names, function(name) return assemble.slug(name) end), {}, {}
  for _, slug in ipairs(slugs) do
    uses[slug] = (uses[slug] or 0) + 1
  end
  for index, slug in ipairs(slugs) do
    local suffix = slug
    while uses[suffix] and (suffix ~= slug or uses[slug] > 1) do
      suffix = suffix .. "_" .. index
    end
    suffixes[index] = suffix
  end
  return suffixes
end

---@param sides benchbox.Side[]
---@return string[] suffixes By side; none for a command that writes one bundle.
function output.suffixes(sides)
  local settings = sides[1].run_spec.settings
  if settings.shard.count > 1 then return { "shard_" .. settings.shard.index } end
  local own, sweep = output.distinct(tables.pluck(sides, "label")), settings.sweep
  if not sweep then return own end
  return own[1] and tables.map(own, function(suffix) return sweep.suffix .. "_" .. suffix end) or { sweep.suffix }
end

---@param destination string A file, a folder, or "-".
---@param bundle table
---@param suffix? string Tells apart the bundles that one command writes.
---@return string path
function output.path(destination, bundle, suffix)
  -- The name comes from the public form, so that it gives away nothing that the content does not.
  if is_folder(destination) then
    local named = gate.sanitize({
      run = bundle.run,
      benchmark = bundle.benchmark,
      platform = { name = bundle.platform.name },
      config = { mode = bundle.config.mode },
    })
    return destination:gsub("/+$", "") .. "/" .. file_name(named)
  end
  return output.with_suffix(destination, suffix)
end

---Whether it is valid does not matter: a damaged result is still no other kind of file.
---@param value table
---@return boolean
local function is_bundle(value)
  return type(value.run) == "table" and type(value.benchmark) == "table" and type(value.queries) == "table"
end

---Refuses to replace a file, unless it is empty or JSON of the kind that is to be written.
---@param path string
---@param kind string For the message, such as "a bundle".
---@param is_of_kind fun(value: table): any
function output.protect(path, kind, is_of_kind)
  if not gate.would_replace(path) then return end
  local value = reader.load(path)
  if not (type(value) == "table" and is_of_kind(value)) then
    exit.usage("%s exists and is not %s, so it is not overwritten", path, kind)
  end
end

---@param path string Where a bundle is to go.
function output.protect_from_bundle(path) output.protect(path, "a bundle", is_bundle) end

---@param path string
---@return boolean
function output.holds_measurements(path)
  local value = gate.would_replace(path) and reader.load(path)
  return type(value) == "table" and is_bundle(value) and value.queries[1] ~= nil
end

---Fails before any work is done.
---@param destination string
---@param suffixes? string[] Those that `output.path` will be given.
function output.check(destination, suffixes)
  suffixes = suffixes or {}
  if destination == "" then exit.usage("--output needs a file, a folder or -") end
  if destination == "-" then
    if #suffixes > 1 then exit.usage("this run writes several bundles, so --output must be a file or a folder") end
    return
  end
  for index = 1, math.max(#suffixes, 1) do
    local path = is_folder(destination) and destination .. "/bundle.json"
      or output.with_suffix(destination, suffixes[index])
    if tables.find(suffixes, suffixes[index]) ~= (suffixes[1] and index) and not is_folder(destination) then
      exit.usage("two bundles would both be %s; give --output a folder", path)
    end
    if not is_folder(destination) then output.protect_from_bundle(path) end
    local ok, message = gate.check_writable(path)
    if not ok then exit.usage("%s", message) end
  end
end

return output
