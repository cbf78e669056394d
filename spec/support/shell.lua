---Runs the real command, in folders that a spec owns.
local fs = require("benchbox.fs")

local shell = {}

shell.root = assert(fs.real_path("."))
shell.benchbox_path = assert(fs.real_path(os.getenv("BENCHBOX_BUILD") or "build")) .. "/benchbox"

function shell.quote(word) return "'" .. tostring(word):gsub("'", "'\\''") .. "'" end

function shell.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read("a")
end

function shell.write(path, content)
  assert(fs.make_directory(path:match("^(.*)/") or "."))
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(content))
  return path
end

---A file beside the checkout that is not part of the project, or nil when it is absent.
function shell.shared(path) return fs.real_path(shell.root .. "/../shared/" .. path) end

---Gives back the result of a command, which must have succeeded.
function shell.succeeded(result)
  assert(result.status == 0, ("exit %d: %s%s"):format(result.status, result.stderr, result.stdout))
  return result
end

local Folder = {}
Folder.__index = Folder
Folder.__close = function(self) fs.remove_tree(self.path) end

---A temporary folder that is also the home and working folder of what runs in it: `local dir <close> = ...`
function shell.folder() return setmetatable({ path = assert(fs.temporary_directory()) }, Folder) end

---The same, holding these texts by path.
function shell.folder_with(files)
  local dir = shell.folder()
  for name, content in pairs(files) do
    dir:write(name, content)
  end
  return dir
end

function Folder:write(name, content) return shell.write(self.path .. "/" .. name, content) end

function Folder:read(name) return shell.read(self.path .. "/" .. name) end

---Runs a shell script, in which `$BENCHBOX` is the command. Gives { status, stdout, stderr }.
function Folder:sh(script, variables)
  local exports = { HOME = self.path, BENCHBOX = shell.benchbox_path }
  for name, value in pairs(variables or {}) do
    exports[name] = value
  end
  local lines = { "cd " .. shell.quote(self.path) }
  for name, value in pairs(exports) do
    lines[#lines + 1] = ("export %s=%s"):format(name, shell.quote(value))
  end
  lines[#lines + 1] = ("{\n%s\n} </dev/null >.stdout 2>.stderr"):format(script)
  local _, how, code = os.execute("bash -c " .. shell.quote(table.concat(lines, "\n")))
  return {
    status = how == "signal" and 128 + code or code,
    stdout = self:read(".stdout"),
    stderr = self:read(".stderr"),
  }
end

---Runs benchbox with a list of arguments.
function Folder:benchbox(arguments, variables)
  local words = {}
  for index, argument in ipairs(arguments) do
    words[index] = shell.quote(argument)
  end
  return self:sh('"$BENCHBOX" ' .. table.concat(words, " "), variables)
end

return shell
