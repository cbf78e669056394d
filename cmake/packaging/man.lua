---The man page.
local system = require("benchbox.system")
local tables = require("benchbox.util.tables")

local PEER = [[
It takes %s's own arguments, with their meanings and defaults: %s.
The options of a run follow --; 'benchbox %s --help' lists those that apply.]]

local TEMPLATE = [[
.TH BENCHBOX 1 "" "benchbox @version@" "User Commands"
.nr HY 0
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
A threshold or a regression gate was not met, or \fB\-\-strict\fR objected.
.IP 128+N
Cut short by signal N.
.SH ENVIRONMENT
.IP BENCHBOX_<PLATFORM>_<OPTION>
A platform's option, such as BENCHBOX_POSTGRES_PASSWORD.
.IP BENCHBOX_DUCKDB_LIBRARY
The path of DuckDB's library.
.IP BENCHBOX_IMDS_ENDPOINT
A base URL that replaces every cloud's metadata address.
.IP BENCHBOX_LOCALITY
The default of \fB\-\-locality\fR.
.IP BENCHBOX_MACHINE_ID_SALT
The salt of pseudonyms, for a team whose machines should agree.
.IP NO_COLOR
Turns colour off.
.SH FILES
.IP \(ti/.config/benchbox/profiles.ini
Saved platform options, for \fB\-\-profile\fR.
.IP \(ti/.benchbox/submission_salt
This machine's salt.
.PP
Under the installation's prefix:
.IP share/doc/benchbox
The manual; start with tutorial.md.
.IP "share/benchbox/scenarios, share/benchbox/adapters"
The built-in ones, to read or copy.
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
  if command.is_peer then
    local names = tables.map(command.options, function(option) return option.names[1] end)
    lines[#lines + 1] = ".PP\n" .. escape(PEER:format(command.name, table.concat(names, ", "), command.name))
  end
  for _, parameters in ipairs(command.is_peer and {} or { command.arguments, command.options }) do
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
