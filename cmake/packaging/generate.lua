---Usage: spec-host cmake/packaging/generate.lua FOLDER
---Writes the man page and shell completion from the command line's own parsers, so that they cannot drift.
local built_ins = require("benchbox.util.built_ins")
local cli = require("benchbox.cli")
local completion = require("cmake.packaging.completion")
local fs = require("benchbox.fs")
local man = require("cmake.packaging.man")
local tables = require("benchbox.util.tables")

---An argument or an option.
---@class packaging.Parameter
---@field names string[] An option's spellings; none for an argument.
---@field value? string What stands for its value; nil for a flag.
---@field description string
---@field choices? string[]

---@class packaging.Command
---@field name string
---@field summary string
---@field examples string[]
---@field arguments packaging.Parameter[]
---@field options packaging.Parameter[]
---@field is_peer boolean Its options are another tool's, and those of a run follow `--`.

---argparse has no public way to list what a parser takes, so this reads its fields.
---@param elements table[]
---@return packaging.Parameter[]
local function parameters(elements)
  local found = {}
  for _, element in ipairs(elements) do
    if not element._hidden then
      found[#found + 1] = {
        names = element._public_aliases or {},
        value = element._maxargs > 0 and table.concat(element:_get_argument_list(), " ") or nil,
        description = element:_get_description(),
        choices = element._choices,
      }
    end
  end
  return found
end

---@param flag string
---@return packaging.Parameter
local function peer_option(flag) return { names = { flag }, description = "" } end

---@return packaging.Command[]
local function commands()
  local found = {}
  for index, name in ipairs(built_ins.command_names()) do
    local command, parser = cli.command(name), cli.parser(name)
    found[index] = {
      name = name,
      summary = command.summary,
      examples = command.examples or {},
      arguments = parameters(parser._arguments),
      options = command.peer and tables.map(command.peer, peer_option) or parameters(parser._options),
      is_peer = command.peer ~= nil,
    }
  end
  return found
end

local folder = assert(arg[1], "usage: generate.lua FOLDER")
local program =
  { commands = commands(), scenarios = built_ins.names("scenarios/"), platforms = built_ins.names("adapters/") }
assert(fs.make_directory(folder))
for extension, render in pairs({ ["1"] = man, bash = completion.bash, zsh = completion.zsh, fish = completion.fish }) do
  local file = assert(io.open(folder .. "/benchbox." .. extension, "w"))
  assert(file:write(render(program), "\n"))
  assert(file:close())
end
