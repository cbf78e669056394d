---Shell completion. In each shell, a first word that is not a command means `run`, and so does `--` after a peer's name.
local completion = {}

---@alias packaging.Program { commands: packaging.Command[], scenarios: string[], platforms: string[] }

---Fish takes a backslash inside single quotes as an escape, so both it and the quote go outside them.
---@param text string
---@return string
local function quote(text) return "'" .. text:gsub("['\\]", "'\\%0'") .. "'" end

---@param text string
---@return string
local function first_sentence(text) return (text:gsub("%s+", " "):gsub("%. %u.*", ""):gsub("%.$", "")) end

---The words that are offered beside file names: for an option's value or, without an option, for an argument.
---@param program packaging.Program
---@param command packaging.Command
---@param option? packaging.Parameter
---@return string
local function words(program, command, option)
  if not option then
    local scenarios, platforms = table.concat(program.scenarios, " "), table.concat(program.platforms, " ")
    local built_ins = { run = scenarios, list = scenarios .. " " .. platforms }
    return built_ins[command.name] or table.concat((command.arguments[1] or {}).choices or {}, " ")
  end
  local spelled_out = (option.value or ""):match("^%l+[|,][%l|,]+$") -- As in on|off.
  if spelled_out then return (spelled_out:gsub("%p", " ")) end
  local long_name = option.names[#option.names]
  local takes_platform = long_name == "--platform" or long_name == "--vs"
  return table.concat(takes_platform and program.platforms or option.choices or {}, " ")
end

---@param program packaging.Program
---@param only_peers? boolean
---@return string
local function command_names(program, only_peers)
  local names = {}
  for _, command in ipairs(program.commands) do
    names[#names + 1] = (command.is_peer or not only_peers) and command.name or nil
  end
  return table.concat(names, " ")
end

local BASH = [=[
_benchbox() {
  local command=run current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} options words
  if ((COMP_CWORD > 1)) && [[ " %s " == *" ${COMP_WORDS[1]} "* ]]; then command=${COMP_WORDS[1]}; fi
  if [[ " %s " == *" $command "* && " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then command=run; fi
  case $command in
%s
  esac
  if ((COMP_CWORD == 1)); then words+=" %s" options+=" --version"; fi
  if [[ $current == -* ]]; then words=$options; fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
  # An empty reply falls back to file names; an empty or shared prefix should offer them too.
  if ((${#COMPREPLY[@]})) && [[ $current != -* && $previous != -* ]]; then
    compopt -o filenames 2>/dev/null
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$current")
  fi
}
complete -o default -F _benchbox benchbox]=]

---@param program packaging.Program
---@return string
function completion.bash(program)
  local lines = {}
  for _, command in ipairs(program.commands) do
    local names, values = {}, {}
    for index, option in ipairs(command.options) do
      names[index] = table.concat(option.names, " ")
      if option.value then
        local offered = quote(words(program, command, option))
        values[#values + 1] = ("        %s) words=%s ;;\n"):format(table.concat(option.names, "|"), offered)
      end
    end
    lines[#lines + 1] = ("    %s)\n      options=%s words=%s\n      case $previous in\n%s      esac\n      ;;"):format(
      command.name,
      quote(table.concat(names, " ")),
      quote(words(program, command)),
      table.concat(values)
    )
  end
  local names = command_names(program)
  return BASH:format(names, command_names(program, true), table.concat(lines, "\n"), names)
end

local ZSH = [=[
#compdef benchbox
local command=run
local -a commands=(%s)
if ((CURRENT > 2)) && [[ -n ${(M)commands:#${words[2]}:*} ]]; then
  command=$words[2]
  shift words
  ((CURRENT--))
elif ((CURRENT == 2)); then
  _describe command commands
fi
local -i dashes=${words[(i)--]}
if [[ " %s " == *" $command "* ]] && ((dashes < CURRENT)); then
  command=run
  shift $((dashes - 1)) words
  ((CURRENT -= dashes - 1))
fi
case $command in
%s
esac]=]

---@param offered string
---@return string
local function zsh_action(offered)
  return offered == "" and "_files"
    or ('_alternative "names:name:(%s)" files:file:_files'):format(offered):gsub(":", "\\:")
end

---@param program packaging.Program
---@return string
function completion.zsh(program)
  local described, cases = {}, {}
  for index, command in ipairs(program.commands) do
    described[index] = quote(command.name .. ":" .. first_sentence(command.summary))
    local specs = { quote("*:argument:" .. zsh_action(words(program, command))) }
    for _, option in ipairs(command.options) do
      local description = first_sentence(option.description):gsub("[][\\:]", "\\%0")
      local value = option.value and ":value:" .. zsh_action(words(program, command, option)) or ""
      for _, name in ipairs(option.names) do
        specs[#specs + 1] = quote(("*%s[%s]%s"):format(name, description, value))
      end
    end
    cases[index] = ("  %s) _arguments \\\n    %s ;;"):format(command.name, table.concat(specs, " \\\n    "))
  end
  return ZSH:format(table.concat(described, "\n  "), command_names(program, true), table.concat(cases, "\n"))
end

local FISH = [[
function __benchbox_is
    set -l words (commandline -opc) run
    contains -- $words[2] %s; or set words[2] run
    contains -- $words[2] %s; and contains -- -- $words; and set words[2] run
    test $words[2] = $argv[1]
end
complete -c benchbox -n __fish_use_subcommand -l version]]

---@param program packaging.Program
---@return string
function completion.fish(program)
  local lines = { FISH:format(command_names(program), command_names(program, true)) }
  local function add(condition, ...)
    lines[#lines + 1] = ("complete -c benchbox -n '%s' %s"):format(condition, table.concat({ ... }, " "))
  end
  for _, command in ipairs(program.commands) do
    local condition = "__benchbox_is " .. command.name
    add("test (count (commandline -opc)) = 1", "-a", command.name, "-d", quote(first_sentence(command.summary)))
    add(condition, "-a", quote(words(program, command)))
    for _, option in ipairs(command.options) do
      -- After --, fish offers only arguments.
      if command.name == "run" then
        add(condition .. "; and contains -- -- (commandline -opc)", "-a", quote(table.concat(option.names, " ")))
      end
      local names = (" " .. table.concat(option.names, " ")):gsub(" %-%-?", { [" -"] = " -s ", [" --"] = " -l " })
      if option.value then names = names .. " -r -a " .. quote(words(program, command, option)) end
      add(condition, names:sub(2), "-d", quote(first_sentence(option.description)))
    end
  end
  return table.concat(lines, "\n")
end

return completion
