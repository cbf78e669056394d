---The man page.
local system = require("benchbox.system")

local TEMPLATE = [[
.TH BENCHBOX 1 "" "benchbox @version@" "User Commands"
.nh
.ad l
.SH NAME
benchbox \- database benchmark engine scripted in Lua
.SH SYNOPSIS
\fBbenchbox\fR [\fBrun\fR] \fISCENARIO\fR [\fIoptions\fR]
.br
\fBbenchbox\fR \fICOMMAND\fR [\fIarguments\fR]
.br
\fBbenchbox \-\-version\fR
.SH DESCRIPTION
Runs a scenario on a database and writes the measurements as a JSON bundle.
A scenario is a Lua file, a SQL file, a folder of SQL files, or a built-in name.
.PP
Built-in scenarios: @scenarios@.
.PP
Platforms: @platforms@.
.SH COMMANDS
@commands@
.SH EXIT STATUS
.IP 0
Success.
.IP 1
The run failed, or a file is invalid or not comparable.
.IP 2
Wrong usage, or a faulty scenario.
.IP 3
A threshold or a regression gate was not met.
.IP 128+N
Cut short by signal N.
.SH FILES
Under the installation's prefix:
.IP share/doc/benchbox
The manual.
.IP share/benchbox/scenarios
The built-in scenarios, as examples.
.IP share/benchbox/types
Annotations for lua\-language\-server; add the folder to \fBworkspace.library\fR.]]

---Keeps text from being read as roff, and keeps what is typed at a shell in ASCII.
---@param text string
---@return string
local function escape(text)
  text = text:gsub("[\\'`^~-]", {
    ["\\"] = "\\e",
    ["-"] = "\\-",
    ["'"] = "\\(aq",
    ["`"] = "\\(ga",
    ["^"] = "\\(ha",
    ["~"] = "\\(ti",
  })
  text = text:gsub("[\xC2-\xF4][\x80-\xBF]+", function(wide) return ("\\[u%04X]"):format(utf8.codepoint(wide)) end)
  return "\\&" .. text:gsub("\n", "\n\\&")
end

---@param command packaging.Command
---@return string
local function section(command)
  local lines = { ".SS benchbox " .. command.name, escape(command.summary) }
  for _, parameters in ipairs({ command.arguments, command.options }) do
    for _, parameter in ipairs(parameters) do
      local label = {}
      if parameter.names[1] then label[1] = "\\fB" .. escape(table.concat(parameter.names, ", ")) .. "\\fR" end
      if parameter.value then label[#label + 1] = "\\fI" .. escape(parameter.value) .. "\\fR" end
      lines[#lines + 1] = (".TP\n%s\n%s"):format(table.concat(label, " "), escape(parameter.description))
    end
  end
  if command.examples[1] then
    lines[#lines + 1] = (".PP\nExamples:\n.RS\n.EX\n%s\n.EE\n.RE"):format(escape(table.concat(command.examples, "\n")))
  end
  return table.concat(lines, "\n")
end

---@param program { commands: packaging.Command[], scenarios: string[], platforms: string[] }
---@return string
return function(program)
  local sections = {}
  for _, command in ipairs(program.commands) do
    table.insert(sections, command.name == "run" and 1 or #sections + 1, section(command))
  end
  local parts = {
    version = system.version,
    scenarios = escape(table.concat(program.scenarios, ", ")),
    platforms = escape(table.concat(program.platforms, ", ")),
    commands = table.concat(sections, "\n"),
  }
  return (TEMPLATE:gsub("@(%a+)@", parts))
end
