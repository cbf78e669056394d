---The files that a scenario's work depends on, beside its main one.
local crypto = require("benchbox.crypto")
local embedded = require("benchbox.embedded")
local fs = require("benchbox.fs")
local paths = require("benchbox.util.paths")
local tables = require("benchbox.util.tables")
local work = require("benchbox.scenario.work")

local parts = {}

---@param name string
---@return boolean
local function is_code(name) return name:lower():find("%.lua$") ~= nil or name:lower():find("%.sql$") ~= nil end

---@param texts table<string, string> Gets each, by its path below the scenario's folder.
---@param folder string
---@param prefix string
local function add_folder(texts, folder, prefix)
  for _, name in ipairs(fs.list(folder) or {}) do
    local path = folder .. "/" .. name
    local facts = name:sub(1, 1) ~= "." and fs.stat(path) or {}
    if facts.kind == "directory" and not facts.link then
      add_folder(texts, path, prefix .. name .. "/")
    elseif facts.kind == "file" and is_code(name) then
      local file <close> = io.open(path, "rb")
      texts[prefix .. name] = file and file:read("a")
    end
  end
end

---@param _ string
---@param text string
---@return string
local function as_written(_, text) return text end

---@param name string
---@param text string
---@return string
local function work_of(name, text) return name:lower():find("%.sql$") and work.of_sql(text) or work.of_lua(text) end

---@param texts table<string, string>
---@param read table<string, string>
---@param form_of fun(name: string, text: string): string
---@return string?
local function digest_of(texts, read, form_of)
  local digests = tables.map(
    tables.sorted_keys(texts),
    function(name) return crypto.sha256(name .. "\0" .. form_of(name, texts[name])) end
  )
  -- Without their names, which may be paths of this machine.
  for name, text in pairs(read) do
    digests[#digests + 1] = crypto.sha256(form_of(name, text))
  end
  table.sort(digests)
  return digests[1] and crypto.hex(crypto.sha256(table.concat(digests)))
end

---A NAME/init.lua may load any of its folder's code later, or on one platform only, so all of that counts.
---@param path string Of the main file.
---@param read table<string, string> The texts that it read as it was loaded, by the names that it gave.
---@return string? digest Nil if there are no parts.
---@return string? work The same, without their comments and layout.
function parts.digest(path, read)
  local texts, built_in = {}, path:match("^built%-in:(.*/)init%.lua$")
  if built_in then
    for _, name in ipairs(embedded.list(built_in)) do
      texts[name] = is_code(name) and embedded.read(built_in .. name) or nil
    end
  elseif ("/" .. path):find("/init%.lua$") then
    add_folder(texts, paths.folder_of(path), "")
  end
  texts["init.lua"] = nil
  return digest_of(texts, read, as_written), not built_in and digest_of(texts, read, work_of) or nil
end

return parts
