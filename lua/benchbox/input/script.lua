---Loads a scenario or an adapter, the user's or a built-in one: NAME.lua, or NAME/init.lua beside its parts.
local credentials = require("benchbox.util.credentials")
local embedded = require("benchbox.embedded")
local errors = require("benchbox.util.errors")
local exit = require("benchbox.util.exit")
local fs = require("benchbox.fs")
local paths = require("benchbox.util.paths")
local protect = require("benchbox.util.protect")
local serialize = require("benchbox.util.serialize")
local strings = require("benchbox.util.strings")
local suggest = require("benchbox.util.suggest")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")
local text = require("benchbox.input.text")

local script = {}

local ENCODERS <const> = { cjson = true, ["benchbox.json"] = true }

---Goes to standard error, which keeps standard output for results.
---@param ... any
local function print_aside(...)
  local words = table.pack(...)
  for index = 1, words.n do
    words[index] = terminal.clean(words[index])
  end
  terminal.make_room()
  io.stderr:write(table.concat(words, "\t"), "\n")
end

---@param source string
---@param path string
---@param globals table
---@return function
local function compile(source, path, globals)
  local chunk, message = load(source:gsub("^#![^\n]*", ""), "@" .. path, "t", globals)
  if not chunk then
    credentials.register(tostring(message)) -- It quotes the text near the mistake.
    exit.usage("%s:%s", path, tostring(message):match("^.-:(%d+: .*)$") or (" " .. message))
  end
  return chunk --[[@as function]]
end

---@param path string
---@return string? inside Its path in the source tree, if it is compiled into the executable.
local function embedded_path(path) return path:match("^benchbox:(.*)") or path:match("^built%-in:(.*)") end

---@param stem string A path without its ending.
---@return string? path
function script.find(stem)
  for _, path in ipairs({ stem .. ".lua", stem .. "/init.lua" }) do
    local inside = embedded_path(path)
    if inside and embedded.read(inside) or fs.stat(path) then return path end
  end
  return nil
end

---@param path string
---@param what string What messages call the file.
---@return string source
function script.read(path, what)
  local inside = embedded_path(path)
  if inside then return assert(embedded.read(inside)) end
  local source, message = text.read(path, { what = what })
  return source or exit.usage("%s", message)
end

---A misspelt `benchbox.rollback` would be nil, which commits. Any other unknown name is nil, so that a script can test
---for a feature, or keep a value of its own there.
local CATCH_MISSPELLING = {
  __index = function(_, name)
    if type(name) ~= "string" or #name > 16 or name == "rollbacks" then return nil end
    if suggest.distance(name:lower(), "rollback") > 1 then return nil end
    return errors.fault("there is no benchbox.%s; did you mean benchbox.rollback?", name)
  end,
}

---Globals of its own, and a `require` that loads the modules beside the file afresh. A NAME/init.lua also finds those
---beside its folder whose names start with `_`, which several may share.
---@param path string
---@param read table<string, string> Gets the text of each part that is read, by the name that it was asked for.
---@return table
local function new_globals(path, read)
  local folder, benchbox = paths.folder_of(path), setmetatable(tables.merge(require("benchbox")), CATCH_MISSPELLING)
  function benchbox.read_part(name)
    read[name] = script.read(paths.resolve(folder, name), "file")
    return read[name]
  end
  local globals = setmetatable({ benchbox = benchbox, print = print_aside }, { __index = _G })
  local loaded = { benchbox = benchbox } ---@type table<string, any>
  local above = embedded_path(path) and paths.folder_of(folder) or folder .. "/.."
  local is_folder = ("/" .. path):find("/init%.lua$")
  globals._G = globals
  globals.next = serialize.next
  function globals.require(name)
    local stem = tostring(name):gsub("%.", "/")
    if loaded[name] == nil and not stem:find("^benchbox%f[/\0]") then
      local found = script.find(paths.resolve(folder, stem))
        or is_folder and stem:find("^_") and script.find(above .. "/" .. stem)
      read[name] = found and script.read(found, "module") or nil
      loaded[name] = found and (compile(read[name], found, globals)(name, found) or true)
    end
    if ENCODERS[name] and not (loaded[name] or embedded_path(path)) then
      loaded[name] = tables.merge(require(name), { encode = serialize.past_guards(require(name).encode) })
    end
    return loaded[name] or require(name)
  end
  return globals
end

---@param folder string Of a built-in, such as "scenarios/tpch".
---@param name string
---@return any module As that built-in's own `require` gives it.
function script.built_in_part(folder, name) return new_globals("benchbox:" .. folder .. "/init.lua", {}).require(name) end

---Runs a file that returns a table. Anything wrong with it is a usage error.
---@param source string
---@param path string
---@param what string
---@return table value
---@return table<string, string> parts The texts of those that it read, by name.
function script.load(source, path, what)
  local read = {}
  local ok, value = protect.call(compile(source, path, new_globals(path, read)))
  if not ok and value.class == "interrupted" then exit.fatal("interrupted") end
  if not ok then exit.usage("%s%s", value.where and "" or path .. ": ", protect.describe(value)) end
  if type(value) ~= "table" then
    local _, lines = source:gsub("%s+$", ""):gsub("\n", "")
    exit.usage("%s:%d: %s must end by returning a table: return { ... }", path, lines + 1, what)
  end
  return value, read
end

---Lua keeps no position for a table's keys, so the line is found in the text: each mark is sought after the last.
---@param source string
---@param marks (string|false)[] Patterns.
---@return integer line
function script.find_line(source, marks)
  local code = source:gsub("%f[^\n\0][ \t]*%-%-[^\n]*", "")
  local at = code:find("%f[^\n\0]return%f[%W]") or 1
  for _, mark in ipairs(marks) do
    at = mark and (code:find(mark, at) or code:find(mark)) or at
  end
  return select(2, code:sub(1, at):gsub("\n", "")) + 1
end

---@param key any
---@return string pattern
function script.key_mark(key) return "%f[%w_]" .. strings.as_pattern(tostring(key)) .. "[\"'%]]*%s*=" end

return script
