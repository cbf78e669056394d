---Finds and loads a sysbench script, and what it requires.
local clock = require("benchbox.clock")
local errors = require("benchbox.util.errors")
local exit = require("benchbox.util.exit")
local fs = require("benchbox.fs")
local paths = require("benchbox.util.paths")
local script = require("benchbox.input.script")
local tables = require("benchbox.util.tables")
local translate = require("benchbox.import.sysbench.translate")

local modules = {}

local INSTALLED <const> = "/usr/local/share/sysbench/?.lua;/usr/share/sysbench/?.lua"
local NO_FFI <const> = "the script uses %s, which needs LuaJIT's ffi; benchbox runs Lua 5.4, and cannot call C"

---@param path? string The script's.
---@return string
local function search_path(path)
  local usual = "./?.lua;./?/init.lua;./src/lua/?.lua;"
    .. (path and paths.folder_of(path) .. "/?.lua;" or "")
    .. INSTALLED
  return os.getenv("LUA_PATH") and os.getenv("LUA_PATH") .. ";" .. usual or usual
end

---@param name string A path, or the name of an installed script.
---@return string path
function modules.find(name)
  if (fs.stat(name) or {}).kind == "file" then return name end
  return package.searchpath((name:gsub("%.lua$", "")), search_path(), "/")
    or exit.usage(
      "cannot find the script '%s' here or in /usr/share/sysbench, where sysbench's package puts its own",
      name
    )
end

---@param prefix string
---@param known table
---@return table
local function refusing_the_rest(prefix, known)
  return setmetatable(known, { __index = function(_, key) errors.fault(NO_FFI, prefix .. tostring(key)) end })
end

---Declarations are harmless, and scripts use these few functions of C only for want of them in sysbench's API.
---@param thread benchbox.SysbenchThread
---@return table
local function new_ffi(thread)
  local function sleep(seconds) assert(clock.sleep(seconds)) end
  return refusing_the_rest("ffi.", {
    cdef = function() end,
    C = refusing_the_rest("ffi.C.", {
      sleep = sleep,
      usleep = function(microseconds) sleep(microseconds / 1e6) end,
      SB_CNT_ERROR = 4,
      sb_counter_inc = function() thread.ignored_errors = thread.ignored_errors + 1 end,
    }),
  })
end

---@type table<string, string>
local translations = {}

---Gives the globals `require`, `dofile`, `loadfile`, `package` and `ffi`.
---@param globals table
---@param thread benchbox.SysbenchThread
---@param job benchbox.SysbenchJob Its `files` gets what is read, so that every thread has the same texts.
function modules.install(globals, thread, job)
  local loaded = { ffi = new_ffi(thread) }
  for _, name in ipairs({ "bit", "coroutine", "debug", "io", "math", "os", "string", "table" }) do
    loaded[name] = globals[name]
  end
  globals.ffi = loaded.ffi
  globals.package = tables.merge(package, { path = search_path(job.path), loaded = loaded, preload = {} })

  function globals.loadfile(path)
    local text = job.files[path] or script.read(path, "script")
    job.files[path], translations[text] = text, translations[text] or translate.source(text)
    return load(translations[text], "@" .. path, "t", globals)
  end

  local function compile(path)
    local chunk, message = globals.loadfile(path)
    return chunk or errors.fault("%s", message)
  end

  function globals.dofile(path) return compile(path)() end

  function globals.require(name)
    if loaded[name] then return loaded[name] end
    local path = package.searchpath(name, globals.package.path)
    local chunk = globals.package.preload[name]
      or path and compile(path)
      or errors.fault("cannot find the module '%s'; it must be Lua, and on package.path", name)
    loaded[name] = chunk(name) or loaded[name] or true
    return loaded[name]
  end
end

return modules
