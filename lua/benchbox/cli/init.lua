---The command line: picks the command, parses its arguments, and turns errors into messages and exit statuses.
local argparse = require("argparse")
local built_ins = require("benchbox.util.built_ins")
local credentials = require("benchbox.util.credentials")
local exit = require("benchbox.util.exit")
local system = require("benchbox.system")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")

local cli = {}

local OPTION_FLAGS = { ["--set"] = true, ["--platform-option"] = true, ["--vs-option"] = true }

---A file in commands/.
---@class benchbox.Command
---@field summary string
---@field examples? string[]
---@field peer? string[] Another tool's flags. The words before `--` are that tool's, and arrive unparsed as `args.peer`.
---@field configure fun(parser: any) Declares the arguments on an argparse parser.
---@field run fun(args: table): integer? Gives the exit status; nothing means 0.

---@param name string
---@return benchbox.Command
function cli.command(name) return (require("benchbox.cli.commands." .. name)) end

---@param status integer
---@return integer status A success whose output was lost is none.
local function finish(status)
  local flushed, why = system.flush_output()
  if flushed then return status end
  terminal.report("error", "cannot write to standard output: " .. tostring(why))
  return status == 0 and exit.FAILED or status
end

---@param name string
---@return any parser
function cli.parser(name)
  local command = cli.command(name)
  local parser = argparse("benchbox " .. name, command.summary):help_max_width(110):usage_max_width(110)
  parser:help_description_margin(30)
  parser:add_help({
    action = function()
      io.stdout:write(parser:get_help(), "\n")
      os.exit(finish(0))
    end,
  })
  command.configure(parser)
  parser:flag("--verbose", "Show stack traces.")
  if command.examples then parser:epilog("Examples:\n   " .. table.concat(command.examples, "\n   ")) end
  return parser
end

---@return string
local function overview()
  local rows = tables.map(
    built_ins.command_names(),
    function(name) return { "  " .. name, cli.command(name).summary } end
  )
  return table.concat({
    "benchbox: a database benchmark engine, scripted in Lua\n",
    "Usage: benchbox [run] SCENARIO [options]\n       benchbox COMMAND [arguments]\n",
    "Commands:",
    table.concat(terminal.columns(rows, "ll", terminal.painter("stdout")), "\n"),
    "\nExamples:\n  " .. table.concat(cli.command("run").examples, "\n  "),
    "\n'benchbox COMMAND --help' lists a command's options; 'benchbox run --help' those of a run.\n",
  }, "\n")
end

---mysql takes a password as -pPASSWORD, which no message may then repeat as the name of a platform.
---@param words string[]
---@param platform string?
local function refuse_joined_password(words, platform)
  if not (platform and tables.find(words, "-p" .. platform)) then return end
  if require("benchbox.platform.target").is_platform(platform) then return end
  exit.usage(
    "what is joined to -p is no platform, and is not shown as it may be a password; "
      .. "give -p a name or a URL, and see 'benchbox list'"
  )
end

---@param words string[]
---@return integer? status
local function dispatch(words)
  local first = words[1]
  if first == "--version" then
    io.stdout:write("benchbox ", system.version, "\n")
    return 0
  end
  if first == "help" and words[2] then return dispatch({ words[2], "--help" }) end
  if not first or first == "help" or first == "--help" or first == "-h" then
    (first and io.stdout or io.stderr):write(overview())
    return first and 0 or exit.USAGE
  end
  local name = "run"
  if tables.find(built_ins.command_names(), first) then name = table.remove(words, 1) end
  local theirs
  if cli.command(name).peer then
    words, theirs = require("benchbox.import.peer").split(words)
  end
  local parsed, args = cli.parser(name):pparse(words)
  if not parsed then exit.usage("%s\nSee 'benchbox %s --help'.", args, name) end
  refuse_joined_password(words, args.platform)
  args.peer = theirs
  return cli.command(name).run(args)
end

---@param arguments string[]
---@return integer status
function cli.main(arguments)
  local words = table.move(arguments, 1, #arguments, 1, {})
  for index, word in ipairs(words) do
    -- The name before the first = may be an option's, whose declaration says whether it is a secret.
    local is_option = OPTION_FLAGS[word:match("^(%-%-[%w-]+)=") or words[index - 1]]
    credentials.register(is_option and word:gsub("^%-%-[%w-]+=", ""):gsub("^[%w_.-]+=", "") or word)
  end
  local verbose = tables.find(words, "--verbose")
  local ok, status = xpcall(dispatch, function(problem)
    terminal.report("error", verbose and debug.traceback(tostring(problem), 2) or problem)
    return exit.is(problem) and problem.status or exit.FAILED
  end, words)
  if not ok and math.type(status) ~= "integer" then
    terminal.report("error", status) -- Lua skips the handler when memory runs out.
    return exit.FAILED
  end
  return finish(status or 0)
end

return cli
